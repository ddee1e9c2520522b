//! The built-in image models, whose ONNX graphs are written in memory from the hub's weights.

mod dinov2;
mod resnet18;
mod weights;
mod winograd;

use tiara_core::Classifier;

use self::weights::Weights;
use crate::catalogue::{self, locate};
use crate::hub::HubFile;
use crate::input::{Filter, Framing, InputFormat, Layout, Normalisation};
use crate::onnx::{Element, Graph, Tensor, Value};
use crate::{Device, ModelError, ModelSettings};

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::EnumString, strum::VariantArray)]
#[strum(ascii_case_insensitive)]
pub enum BuiltIn {
    /// The paper's classifier. Its features are the 512 pooled activations.
    #[strum(to_string = "resnet18", serialize = "resnet-18")]
    Resnet18,
    /// Its features are the 384 values of the class token.
    #[strum(to_string = "dinov2", serialize = "dinov2-small")]
    Dinov2,
    /// The same on the CPU in 8-bit arithmetic: faster, and a little less exact.
    #[strum(to_string = "dinov2-int8")]
    Dinov2Int8,
}

pub(crate) const OUTPUT: &str = "features";

impl BuiltIn {
    pub(crate) fn file(self) -> HubFile {
        match self {
            Self::Resnet18 => catalogue::RESNET18,
            Self::Dinov2 | Self::Dinov2Int8 => catalogue::DINOV2,
        }
    }

    pub(crate) fn input_format(self) -> InputFormat {
        let framing = match self {
            Self::Resnet18 => Framing::IMAGENET,
            Self::Dinov2 | Self::Dinov2Int8 => {
                Framing { filter: Filter::Bicubic, rounds_down: true, ..Framing::IMAGENET }
            }
        };
        InputFormat { framing, layout: Layout::RGB_BYTES, normalisation: Normalisation::IMAGENET }
    }

    /// The ONNX model, and the last layer where there is one.
    pub(crate) fn build(self, settings: &ModelSettings) -> Result<(Vec<u8>, Option<Classifier>), ModelError> {
        let path = locate(&self.file(), settings)?;
        let file = std::fs::read(&path).map_err(|cause| ModelError::unreadable(&path, cause))?;
        let weights = Weights::parse(&file, &path)?;
        let mut graph = Graph::new(if settings.device == Device::Cuda { Element::Half } else { Element::Float });
        let pictures = normalised_input(&mut graph, &self.input_format());
        let (features, count, classifier) = match self {
            Self::Resnet18 => {
                let features = match settings.device {
                    Device::Cpu => resnet18::features::<winograd::Rows>(&mut graph, &weights, pictures)?,
                    Device::Cuda => resnet18::features::<resnet18::Planes>(&mut graph, &weights, pictures)?,
                };
                (features, resnet18::FEATURES, Some(resnet18::classifier(&weights)?))
            }
            Self::Dinov2 | Self::Dinov2Int8 => {
                (dinov2::features(&mut graph, &weights, pictures, self == Self::Dinov2Int8)?, dinov2::WIDTH, None)
            }
        };
        graph.output(OUTPUT, features, &[None, Some(count)]);
        Ok((graph.into_bytes(), classifier))
    }
}

/// Takes RGB bytes, and gives floats with the channels first.
fn normalised_input(graph: &mut Graph, format: &InputFormat) -> Value {
    let (Framing { width, height, .. }, Normalisation { mean, std, .. }) = (format.framing, format.normalisation);
    let bytes = graph.input(Element::Byte, &[None, Some(height as usize), Some(width as usize), Some(3)]);
    let levels = graph.cast(bytes, graph.precision());
    let planes = graph.transpose(levels, &[0, 3, 1, 2]);
    let centred = graph.combine("Sub", planes, &Tensor::new(&[1, 3, 1, 1], mean.map(|mean| mean * 255.0)));
    graph.combine("Mul", centred, &Tensor::new(&[1, 3, 1, 1], std.map(|std| 1.0 / (std * 255.0))))
}

#[cfg(test)]
mod tests;
