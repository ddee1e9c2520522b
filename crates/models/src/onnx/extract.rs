//! Cuts a model down to what one output needs, and gives it float32 at both ends, so that any runtime takes it.

use std::collections::{HashMap, HashSet};

use bytes::Bytes;
use prost::Message;

use super::proto::{self, Attribute, Node, ValueInfo};
use super::{Element, graph};

/// The names of the values that `output` is computed from, and its own.
pub fn needed_for<'a>(graph: &'a proto::Graph, output: &'a str) -> HashSet<&'a str> {
    let outputs = |node: &'a Node| node.output.iter().map(move |name| (name.as_str(), node));
    let makers: HashMap<_, _> = graph.node.iter().flat_map(outputs).collect();
    let mut needed = HashSet::new();
    let mut pending = vec![output];
    while let Some(name) = pending.pop() {
        // An empty name is an optional value that was left out.
        if !name.is_empty() && needed.insert(name) {
            makers.get(name).into_iter().for_each(|node| add_inputs(node, &mut pending));
        }
    }
    needed
}

/// A branch or a loop's body may use any value around it.
fn add_inputs<'a>(node: &'a Node, names: &mut Vec<&'a str>) {
    names.extend(node.input.iter().map(String::as_str));
    for inner in node.attribute.iter().filter_map(|attribute| attribute.graph.as_ref()) {
        names.extend(inner.output.iter().map(|output| output.name.as_str()));
        inner.node.iter().for_each(|node| add_inputs(node, names));
    }
}

/// A model whose parts stay encoded, so that nothing in them is lost.
#[derive(Message)]
struct EncodedModel {
    #[prost(int64, tag = "1")]
    ir_version: i64,
    #[prost(message, required, tag = "7")]
    graph: EncodedGraph,
    #[prost(bytes = "bytes", repeated, tag = "8")]
    opset_import: Vec<Bytes>,
    #[prost(bytes = "bytes", repeated, tag = "25")]
    functions: Vec<Bytes>,
}

#[derive(Message)]
struct EncodedGraph {
    #[prost(bytes = "bytes", repeated, tag = "1")]
    node: Vec<Bytes>,
    #[prost(string, tag = "2")]
    name: String,
    #[prost(bytes = "bytes", repeated, tag = "5")]
    initializer: Vec<Bytes>,
    #[prost(message, repeated, tag = "11")]
    input: Vec<ValueInfo>,
    #[prost(message, repeated, tag = "12")]
    output: Vec<ValueInfo>,
    #[prost(bytes = "bytes", repeated, tag = "15")]
    sparse_initializer: Vec<Bytes>,
}

pub const OUTPUT: &str = "tiara output";
const FLOAT_INPUT: &str = "tiara input";

/// `graph` is the one in `file`. The new model's one output is named `OUTPUT`.
pub fn extract(file: Bytes, graph: &proto::Graph, input: &ValueInfo, output: &str) -> Option<Vec<u8>> {
    let needed = needed_for(graph, output);
    let mut model = EncodedModel::decode(file).ok()?;
    let part = &mut model.graph;
    let mut nodes = graph.node.iter();
    part.node.retain(|_| nodes.next().is_some_and(|node| node.output.iter().any(|name| needed.contains(&**name))));
    let mut weights = graph.initializer.iter();
    part.initializer.retain(|_| weights.next().is_some_and(|tensor| needed.contains(&*tensor.name)));
    let is_weight = |name: &str| graph.initializer.iter().any(|tensor| tensor.name == name);
    part.input.retain(|value| value.name == input.name || needed.contains(&*value.name) && is_weight(&value.name));

    let picture = part.input.iter_mut().find(|value| value.name == input.name)?;
    let tensor = picture.value_type.as_mut()?.tensor.as_mut()?;
    if tensor.element == Element::Half as i32 {
        tensor.element = Element::Float as i32;
        picture.name = FLOAT_INPUT.into();
        part.node.insert(0, cast(FLOAT_INPUT, &input.name, Element::Half));
    }
    part.node.push(cast(output, OUTPUT, Element::Float));
    let mut result = graph::describe(OUTPUT.into(), Element::Float, &[]);
    result.value_type.as_mut()?.tensor.as_mut()?.shape = None;
    part.output = vec![result];
    Some(model.encode_to_vec())
}

fn cast(from: &str, to: &str, element: Element) -> Bytes {
    let attribute = vec![Attribute::of_int("to", element as i64)];
    let node = Node {
        input: vec![from.into()],
        output: vec![to.into()],
        op_type: "Cast".into(),
        attribute,
        ..Node::default()
    };
    node.encode_to_vec().into()
}
