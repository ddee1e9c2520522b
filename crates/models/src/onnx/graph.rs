use std::collections::BTreeSet;

use prost::Message;

use super::Tensor;
use super::proto::{self, Attribute};

/// A tensor's type, by its number in ONNX.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Element {
    Float = 1,
    Byte = 2,
    SignedByte = 3,
    Integer = 7,
    Half = 10,
}

/// A large constant that is handed to the runtime apart from the model, so that it is not copied on the way.
pub(crate) struct Matrix {
    pub name: String,
    pub element: Element,
    pub shape: [usize; 2],
    pub bytes: Vec<u8>,
}

impl Matrix {
    const LEAST_BYTES: usize = 1 << 14;

    /// The file that the model names for it.
    pub fn location(&self) -> String {
        format!("{}.data", self.name)
    }
}

/// An input, a constant or an operator's result in a graph.
#[derive(Clone, Copy)]
pub struct Value(usize);

impl Value {
    fn name(self) -> String {
        format!("v{}", self.0)
    }
}

/// Writes an ONNX model, one operator at a time.
pub struct Graph {
    graph: proto::Graph,
    values: usize,
    precision: Element,
    metadata: Vec<proto::Entry>,
}

impl Graph {
    const IR_VERSION: i64 = 8;
    const OPSET: i64 = 17;

    /// `precision` is the type of the weights: `Float` or `Half`.
    pub fn new(precision: Element) -> Self {
        Self {
            graph: proto::Graph { name: "tiara".into(), ..Default::default() },
            values: 0,
            precision,
            metadata: Vec::new(),
        }
    }

    pub fn precision(&self) -> Element {
        self.precision
    }

    pub fn add_metadata(&mut self, key: &str, value: &str) {
        self.metadata.push(proto::Entry { key: key.into(), value: value.into() });
    }

    /// A size of `None` is left open.
    pub fn input(&mut self, element: Element, shape: &[Option<usize>]) -> Value {
        let value = self.next_value();
        self.graph.input.push(describe(value.name(), element, shape));
        value
    }

    pub fn output(&mut self, name: &str, value: Value, shape: &[Option<usize>]) {
        self.node("Cast", &[value], vec![name.into()], vec![Attribute::of_int("to", Element::Float as i64)]);
        self.graph.output.push(describe(name.into(), Element::Float, shape));
    }

    pub fn weights(&mut self, tensor: &Tensor) -> Value {
        let bytes: Vec<_> = tensor.values.iter().map(|value| value.to_le_bytes()).collect();
        let floats = self.constant(Element::Float, &tensor.shape, bytes.into_flattened());
        // Runtimes convert constants once, as they load the model.
        if self.precision == Element::Float { floats } else { self.cast(floats, self.precision) }
    }

    pub fn integers(&mut self, values: &[i64]) -> Value {
        self.constant(Element::Integer, &[values.len()], values.iter().flat_map(|value| value.to_le_bytes()).collect())
    }

    /// An operator outside the standard is written `DOMAIN:NAME`.
    pub fn apply(&mut self, operator: &str, inputs: &[Value]) -> Value {
        self.apply_with(operator, inputs, [])
    }

    pub fn apply_with(&mut self, operator: &str, inputs: &[Value], attributes: impl Into<Vec<Attribute>>) -> Value {
        let output = self.next_value();
        self.node(operator, inputs, vec![output.name()], attributes.into());
        output
    }

    /// An operator whose second input is a constant.
    pub fn combine(&mut self, operator: &str, input: Value, constant: &Tensor) -> Value {
        let constant = self.weights(constant);
        self.apply(operator, &[input, constant])
    }

    /// An operator with several results.
    pub(super) fn apply_many<const N: usize>(&mut self, operator: &str, inputs: &[Value]) -> [Value; N] {
        let outputs = [(); N].map(|()| self.next_value());
        self.node(operator, inputs, outputs.map(Value::name).into(), Vec::new());
        outputs
    }

    pub fn cast(&mut self, input: Value, to: Element) -> Value {
        self.apply_with("Cast", &[input], [Attribute::of_int("to", to as i64)])
    }

    /// In `shape`, 0 keeps the input's size there, and -1 takes what is left.
    pub fn reshape(&mut self, input: Value, shape: &[i64]) -> Value {
        let shape = self.integers(shape);
        self.apply("Reshape", &[input, shape])
    }

    /// Equal parts along an axis.
    pub fn split(&mut self, input: Value, axis: i64, parts: usize) -> Vec<Value> {
        let parts: Vec<_> = (0..parts).map(|_| self.next_value()).collect();
        self.node(
            "Split",
            &[input],
            parts.iter().map(|part| part.name()).collect(),
            vec![Attribute::of_int("axis", axis)],
        );
        parts
    }

    pub fn transpose(&mut self, input: Value, order: &[usize]) -> Value {
        self.apply_with("Transpose", &[input], [Attribute::of_ints("perm", order)])
    }

    pub fn convolve(&mut self, input: Value, kernel: &Tensor, bias: &Tensor, stride: usize, padding: usize) -> Value {
        let inputs = [input, self.weights(kernel), self.weights(bias)];
        self.apply_with("Conv", &inputs, Self::window(kernel.shape[2], stride, padding))
    }

    /// The attributes of a square, sliding window.
    pub fn window(size: usize, stride: usize, padding: usize) -> [Attribute; 3] {
        [
            Attribute::of_ints("kernel_shape", &[size; 2]),
            Attribute::of_ints("strides", &[stride; 2]),
            Attribute::of_ints("pads", &[padding; 4]),
        ]
    }

    pub fn into_bytes(self) -> Vec<u8> {
        let domains: BTreeSet<_> = self.graph.node.iter().map(|node| node.domain.clone()).collect();
        let operator_set = |domain: String| {
            let version = if domain.is_empty() { Self::OPSET } else { 1 };
            proto::OperatorSet { domain: Some(domain), version }
        };
        let opset_import = domains.into_iter().map(operator_set).collect();
        proto::Model {
            ir_version: Self::IR_VERSION,
            graph: Some(self.graph),
            opset_import,
            metadata_props: self.metadata,
        }
        .encode_to_vec()
    }

    /// The model, and its large matrices as external data.
    pub(crate) fn into_parts(mut self) -> (Vec<u8>, Vec<Matrix>) {
        let mut matrices = Vec::new();
        for tensor in &mut self.graph.initializer {
            let (&[rows, columns], Matrix::LEAST_BYTES..) = (&tensor.dims[..], tensor.raw_data.len()) else { continue };
            let matrix = Matrix {
                name: tensor.name.clone(),
                element: if tensor.data_type == Element::Float as i32 { Element::Float } else { Element::SignedByte },
                shape: [rows as usize, columns as usize],
                bytes: std::mem::take(&mut tensor.raw_data).into(),
            };
            let place =
                [("location", matrix.location()), ("offset", "0".into()), ("length", matrix.bytes.len().to_string())];
            tensor.external_data = place.map(|(key, value)| proto::Entry { key: key.into(), value }).into();
            tensor.data_location = 1;
            matrices.push(matrix);
        }
        (self.into_bytes(), matrices)
    }

    fn next_value(&mut self) -> Value {
        self.values += 1;
        Value(self.values)
    }

    fn node(&mut self, operator: &str, inputs: &[Value], output: Vec<String>, attribute: Vec<Attribute>) {
        let (domain, operator) = operator.split_once(':').unwrap_or(("", operator));
        self.graph.node.push(proto::Node {
            input: inputs.iter().map(|input| input.name()).collect(),
            name: format!("{operator}_{}", self.graph.node.len()),
            output,
            op_type: operator.into(),
            attribute,
            domain: domain.into(),
        });
    }

    pub(super) fn constant(&mut self, element: Element, shape: &[usize], bytes: Vec<u8>) -> Value {
        let value = self.next_value();
        self.graph.initializer.push(proto::Tensor {
            dims: shape.iter().map(|&size| size as i64).collect(),
            data_type: element as i32,
            name: value.name(),
            raw_data: bytes.into(),
            ..Default::default()
        });
        value
    }
}

pub(super) fn describe(name: String, element: Element, shape: &[Option<usize>]) -> proto::ValueInfo {
    let dimension = |(axis, size): (usize, &Option<usize>)| proto::Dimension {
        size: size.map(|size| size as i64),
        symbol: size.is_none().then(|| format!("axis{axis}")),
    };
    let shape = Some(proto::Shape { dim: shape.iter().enumerate().map(dimension).collect() });
    let tensor = Some(proto::TensorType { element: element as i32, shape });
    proto::ValueInfo { name, value_type: Some(proto::Type { tensor }) }
}
