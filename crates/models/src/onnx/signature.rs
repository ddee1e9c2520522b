use std::collections::{BTreeMap, BTreeSet, HashSet};

use bytes::Bytes;
use prost::Message;

use super::extract::{self, extract, needed_for};
use super::{Element, proto};
use crate::input::Layout;

const NOT_ONNX: &str =
    "it is not an ONNX file, or is cut short: export the model with torch.onnx.export, or run it with --exec";

/// What an ONNX file says of its input and output.
pub(crate) struct Signature {
    pub layout: Layout,
    /// Each size is `None` where the model takes any.
    pub batch: Option<usize>,
    pub height: Option<usize>,
    pub width: Option<usize>,
    pub output: String,
    /// Files beside the model that hold its weights.
    pub external_files: BTreeSet<String>,
    /// With the keys in lower case.
    pub metadata: BTreeMap<String, String>,
    /// The model to run and its output's name, where the file's has other inputs or is not in float32.
    pub extract: Option<(Vec<u8>, &'static str)>,
}

impl Signature {
    /// An error is a cause and a remedy.
    pub fn read(file: Bytes, output: Option<&str>) -> Result<Self, String> {
        let model = proto::Model::decode(file.clone()).map_err(|_| NOT_ONNX)?;
        let graph = model.graph.as_ref().ok_or(NOT_ONNX)?;
        let weights: HashSet<_> = graph.initializer.iter().map(|tensor| &tensor.name).collect();
        let inputs: Vec<_> = graph.input.iter().filter(|input| !weights.contains(&input.name)).collect();
        let wanted: Vec<_> = graph.output.iter().filter(|value| output.is_none_or(|name| name == value.name)).collect();
        if wanted.is_empty() {
            return Err(format!(
                "it has no output {:?}: choose among {}",
                output.unwrap_or_default(),
                names(&graph.output)
            ));
        }
        let Some((input, chosen)) = picture_and_output(graph, &inputs, wanted) else {
            let remedy = match picture_and_output(graph, &inputs, &graph.output) {
                Some((_, other)) => format!("choose --onnx-output {}, which needs no more", other.name),
                None => "export just the part that takes the picture, or run it with --exec".into(),
            };
            let count = inputs.len();
            return Err(format!(
                "it takes {count} inputs ({}), and only a picture can be given: {remedy}",
                names(inputs)
            ));
        };
        let element = [Element::Float, Element::Half, Element::Byte]
            .into_iter()
            .find(|&element| holds(input, element))
            .ok_or("its input is not float32, float16 or uint8: export it with one of those")?;
        let fixed = |dimension: &proto::Dimension| usize::try_from(dimension.size?).ok().filter(|size| *size > 0);
        let shape: Vec<_> = dimensions(input).iter().map(fixed).collect();
        let (batch, channels, channels_last, height, width) = match shape[..] {
            [batch, Some(3), height, width] => (batch, 3, false, height, width),
            [batch, height, width, Some(channels @ (1 | 3))] => (batch, channels, true, height, width),
            [batch, Some(1), height, width] => (batch, 1, false, height, width),
            // Hugging Face's exporter leaves every size open.
            [batch, None, height, width] => (batch, 3, false, height, width),
            _ => {
                let sizes: Vec<_> =
                    shape.iter().map(|size| size.map_or("any".into(), |size| size.to_string())).collect();
                return Err(format!(
                    "its input has the shape [{}]: export it to take [batch, 3, height, width] or [batch, height, width, 3]",
                    sizes.join(", ")
                ));
            }
        };
        let entries = graph.initializer.iter().flat_map(|tensor| &tensor.external_data);
        let is_usual = inputs.len() == 1 && element != Element::Half && holds(chosen, Element::Float);
        let extract = (!is_usual).then(|| extract(file, graph, input, &chosen.name).ok_or(NOT_ONNX)).transpose()?;
        Ok(Self {
            metadata: model
                .metadata_props
                .iter()
                .map(|entry| (entry.key.to_lowercase(), entry.value.clone()))
                .collect(),
            extract: extract.map(|model| (model, extract::OUTPUT)),
            layout: Layout { element, channels, channels_last },
            batch,
            height,
            width,
            output: chosen.name.clone(),
            external_files: entries.filter(|entry| entry.key == "location").map(|entry| entry.value.clone()).collect(),
        })
    }
}

fn tensor_type(value: &proto::ValueInfo) -> Option<&proto::TensorType> {
    value.value_type.as_ref()?.tensor.as_ref()
}

fn holds(value: &proto::ValueInfo, element: Element) -> bool {
    tensor_type(value).is_some_and(|tensor| tensor.element == element as i32)
}

fn dimensions(value: &proto::ValueInfo) -> &[proto::Dimension] {
    tensor_type(value).and_then(|tensor| tensor.shape.as_ref()).map_or(&[], |shape| &shape.dim)
}

/// The first of `outputs` that is computed from a picture alone, after that input.
fn picture_and_output<'a>(
    graph: &'a proto::Graph,
    inputs: &[&'a proto::ValueInfo],
    outputs: impl IntoIterator<Item = &'a proto::ValueInfo>,
) -> Option<(&'a proto::ValueInfo, &'a proto::ValueInfo)> {
    outputs.into_iter().find_map(|output| {
        let needed = needed_for(graph, &output.name);
        let used: Vec<_> = inputs.iter().copied().filter(|input| needed.contains(&*input.name)).collect();
        match (inputs, &used[..]) {
            (&[only], _) => Some((only, output)),
            (_, &[only]) if dimensions(only).len() == 4 => Some((only, output)),
            _ => None,
        }
    })
}

fn names<'a>(values: impl IntoIterator<Item = &'a proto::ValueInfo>) -> String {
    values.into_iter().map(|value| format!("{:?}", value.name)).collect::<Vec<_>>().join(", ")
}
