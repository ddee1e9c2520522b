use std::collections::{BTreeSet, HashSet};

use bytes::Bytes;
use prost::Message;

use super::{Element, proto};
use crate::input::Layout;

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
}

impl Signature {
    /// An error is a cause and a remedy.
    pub fn read(file: Bytes, output: Option<&str>) -> Result<Self, String> {
        let graph = proto::Model::decode(file).ok().and_then(|model| model.graph).ok_or(
            "it is not an ONNX file, or is cut short: export the model with torch.onnx.export, or run it with --exec",
        )?;
        let weights: HashSet<_> = graph.initializer.iter().map(|tensor| &tensor.name).collect();
        let inputs: Vec<_> = graph.input.iter().filter(|input| !weights.contains(&input.name)).collect();
        let [input] = inputs[..] else {
            return Err(format!(
                "it takes {} inputs ({}), and only a picture can be given: export just the part that takes the \
                 picture, or run it with --exec",
                inputs.len(),
                names(inputs)
            ));
        };
        let tensor = input.value_type.as_ref().and_then(|value_type| value_type.tensor.as_ref());
        let element = [Element::Float, Element::Byte]
            .into_iter()
            .find(|element| tensor.is_some_and(|tensor| tensor.element == *element as i32))
            .ok_or("its input is neither float32 nor uint8: export it with one of those")?;
        let dimensions = tensor.and_then(|tensor| tensor.shape.as_ref()).into_iter().flat_map(|shape| &shape.dim);
        let fixed = |dimension: &proto::Dimension| usize::try_from(dimension.size?).ok().filter(|size| *size > 0);
        let shape: Vec<_> = dimensions.map(fixed).collect();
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
        let chosen = graph.output.iter().find(|candidate| output.is_none_or(|name| name == candidate.name));
        let chosen = chosen.ok_or_else(|| {
            format!("it has no output {:?}: choose among {}", output.unwrap_or_default(), names(&graph.output))
        })?;
        let entries = graph.initializer.iter().flat_map(|tensor| &tensor.external_data);
        Ok(Self {
            layout: Layout { element, channels, channels_last },
            batch,
            height,
            width,
            output: chosen.name.clone(),
            external_files: entries.filter(|entry| entry.key == "location").map(|entry| entry.value.clone()).collect(),
        })
    }
}

fn names<'a>(values: impl IntoIterator<Item = &'a proto::ValueInfo>) -> String {
    values.into_iter().map(|value| format!("{:?}", value.name)).collect::<Vec<_>>().join(", ")
}
