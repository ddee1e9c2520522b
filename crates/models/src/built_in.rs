//! The built-in image models, whose ONNX graphs are written in memory from the hub's weights.

mod dinov2;
mod resnet18;
mod siglip;
mod transformer;
mod weights;
mod winograd;

use tiara_core::Classifier;

use self::weights::Weights;
use crate::catalogue::{self, locate};
use crate::hub::HubFile;
use crate::input::{Filter, Framing, InputFormat, Layout, Normalisation};
use crate::onnx::{Element, Graph, Tensor, Value};
use crate::runtime::Engine;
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
    /// Its 768 features can be compared with those of a text.
    #[strum(to_string = "siglip")]
    Siglip,
    #[strum(to_string = "siglip-int8")]
    SiglipInt8,
}

pub(crate) const OUTPUT: &str = "features";

impl BuiltIn {
    pub fn is_int8(self) -> bool {
        matches!(self, Self::Dinov2Int8 | Self::SiglipInt8)
    }

    pub fn reads_text(self) -> bool {
        matches!(self, Self::Siglip | Self::SiglipInt8)
    }

    /// The features of a text, to compare with those of pictures. It blocks, and keeps nothing loaded.
    pub fn text_features(self, text: &str, settings: &ModelSettings) -> Result<Vec<f32>, ModelError> {
        // Each run holds the whole tower in memory.
        static ONE_AT_A_TIME: parking_lot::Mutex<()> = parking_lot::Mutex::new(());
        if !self.reads_text() {
            return Err(ModelError::Invalid(format!("{self} cannot read a prompt: leave --model out")));
        }
        let tokens = siglip::tokens(&locate(&catalogue::SIGLIP_TOKENIZER, settings)?, text)?;
        let weights = Weights::open(locate(&self.file(), settings)?)?;
        let _turn = ONE_AT_A_TIME.lock();
        siglip::text_features(&weights, &tokens)
    }

    pub(crate) fn file(self) -> HubFile {
        match self {
            Self::Resnet18 => catalogue::RESNET18,
            Self::Dinov2 | Self::Dinov2Int8 => catalogue::DINOV2,
            Self::Siglip | Self::SiglipInt8 => catalogue::SIGLIP,
        }
    }

    pub(crate) fn input_format(self) -> InputFormat {
        let bicubic = Framing { filter: Filter::Bicubic, rounds_down: true, ..Framing::IMAGENET };
        let (framing, normalisation) = match self {
            Self::Resnet18 => (Framing::IMAGENET, Normalisation::IMAGENET),
            Self::Dinov2 | Self::Dinov2Int8 => (bicubic, Normalisation::IMAGENET),
            Self::Siglip | Self::SiglipInt8 => (
                Framing { share: 1.0, stretch: true, ..bicubic },
                Normalisation { mean: [0.5; 3], std: [0.5; 3], ..Normalisation::IMAGENET },
            ),
        };
        InputFormat { framing, layout: Layout::RGB_BYTES, normalisation }
    }

    /// The graph that suits the device and the runtime, and the last layer where there is one.
    pub(crate) fn build(
        self,
        settings: &ModelSettings,
        engine: &Engine,
    ) -> Result<(Graph, Option<Classifier>), ModelError> {
        let weights = Weights::open(locate(&self.file(), settings)?)?;
        let on_gpu = settings.device == Device::Cuda;
        let mut graph = Graph::new(if on_gpu { Element::Half } else { Element::Float });
        let pictures = normalised_input(&mut graph, &self.input_format());
        let features = match self {
            Self::Resnet18 if on_gpu || engine.has_fast_convolutions() => {
                resnet18::features::<resnet18::Planes>(&mut graph, &weights, pictures)?
            }
            Self::Resnet18 => resnet18::features::<winograd::Rows>(&mut graph, &weights, pictures)?,
            Self::Dinov2 | Self::Dinov2Int8 => dinov2::features(&mut graph, &weights, pictures, self.is_int8())?,
            Self::Siglip | Self::SiglipInt8 => siglip::features(&mut graph, &weights, pictures, self.is_int8())?,
        };
        graph.output(OUTPUT, features, &[None, None]);
        Ok((graph, (self == Self::Resnet18).then(|| resnet18::classifier(&weights)).transpose()?))
    }
}

/// Takes RGB bytes, and gives floats with the channels first.
fn normalised_input(graph: &mut Graph, format: &InputFormat) -> Value {
    let Framing { width, height, .. } = format.framing;
    let Normalisation { mean, std, .. } = format.normalisation;
    let bytes = graph.input(Element::Byte, &[None, Some(height as usize), Some(width as usize), Some(3)]);
    let levels = graph.cast(bytes, graph.precision());
    let planes = graph.transpose(levels, &[0, 3, 1, 2]);
    let centred = graph.combine("Sub", planes, &Tensor::new(&[1, 3, 1, 1], mean.map(|mean| mean * 255.0)));
    graph.combine("Mul", centred, &Tensor::new(&[1, 3, 1, 1], std.map(|std| 1.0 / (std * 255.0))))
}

#[cfg(test)]
mod tests;
