//! From a picture to a model's input: which part of it at what size, and then which numbers.

use std::fmt;

use crate::onnx::Element;

/// Resize, then crop the centre, as torchvision does.
#[derive(Clone, Copy, PartialEq)]
pub struct Framing {
    pub width: u32,
    pub height: u32,
    /// The share of the resized picture's tighter side that the crop keeps.
    pub share: f64,
    /// Whether resizing ignores the aspect ratio.
    pub stretch: bool,
    pub filter: Filter,
    /// Where the centre falls between pixels, Hugging Face rounds down and torchvision to even.
    pub rounds_down: bool,
    /// With a colour, the picture's looser side is fitted instead, and this fills the rest.
    pub pad: Option<[u8; 3]>,
}

/// This text is a part of a model's identity, which stored searches are tied to, so it must never change.
impl fmt::Debug for Framing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { width, height, share, stretch, filter, rounds_down, pad } = self;
        let mut text = f.debug_struct("Framing");
        text.field("width", width).field("height", height).field("share", share).field("stretch", stretch);
        text.field("filter", filter).field("rounds_down", rounds_down);
        if let Some(pad) = pad {
            text.field("pad", pad);
        }
        text.finish()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Filter {
    Nearest,
    Bilinear,
    Bicubic,
    Lanczos,
}

impl Framing {
    /// 224 pixels from 256, which most models trained on ImageNet expect.
    pub const IMAGENET: Self = Self {
        width: 224,
        height: 224,
        share: 0.875,
        stretch: false,
        filter: Filter::Bilinear,
        rounds_down: false,
        pad: None,
    };

    /// The left, top, width and height of the part of a picture that the model sees, in the picture's own pixels.
    pub fn region(&self, (width, height): (u32, u32)) -> [f64; 4] {
        // A product that is whole in exact arithmetic may fall just short here.
        let whole = |size: f64| (size + 1e-4).floor();
        let source = [width, height].map(f64::from);
        let wanted = [self.width, self.height].map(f64::from);
        let scales = [0, 1].map(|axis| whole(wanted[axis] / self.share) / source[axis]);
        let [[left, width], [top, height]] = [0, 1].map(|axis| {
            let resized = whole(source[axis] * if self.stretch { scales[axis] } else { scales[0].max(scales[1]) });
            let margin = (resized - wanted[axis]) / 2.0;
            let margin = if self.rounds_down { margin.floor() } else { margin.round_ties_even() };
            let start = margin * source[axis] / resized;
            [start, (wanted[axis] * source[axis] / resized).min(source[axis] - start)]
        });
        [left, top, width, height]
    }

    /// The length of one framed picture as RGB bytes.
    pub fn bytes(&self) -> usize {
        self.width as usize * self.height as usize * 3
    }
}

/// What is done to each channel, on a scale of 0 to 1.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Normalisation {
    pub mean: [f32; 3],
    pub std: [f32; 3],
    pub bgr: bool,
}

impl Normalisation {
    pub const IMAGENET: Self = Self { mean: [0.485, 0.456, 0.406], std: [0.229, 0.224, 0.225], bgr: false };
    pub const NONE: Self = Self { mean: [0.0; 3], std: [1.0; 3], bgr: false };
    /// From 0 to 255.
    pub const LEVELS: Self = Self { std: [1.0 / 255.0; 3], ..Self::NONE };
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Layout {
    pub element: Element,
    pub channels: usize,
    pub channels_last: bool,
}

impl Layout {
    /// Pixels as they are decoded, a quarter of the size of floats on the way to a GPU.
    pub const RGB_BYTES: Self = Self { element: Element::Byte, channels: 3, channels_last: true };
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct InputFormat {
    pub framing: Framing,
    pub layout: Layout,
    pub normalisation: Normalisation,
}

pub(crate) struct Batch {
    pub shape: [usize; 4],
    pub elements: Elements,
}

pub(crate) enum Elements {
    Bytes(Vec<u8>),
    Floats(Vec<f32>),
}

impl InputFormat {
    /// Framed RGB pictures as one tensor, filled up with zeros to `size` pictures.
    pub fn batch(&self, pictures: &[&[u8]], size: usize) -> Batch {
        let Layout { element, channels, channels_last } = self.layout;
        let Normalisation { mean, std, bgr } = self.normalisation;
        let (height, width) = (self.framing.height as usize, self.framing.width as usize);
        let shape = if channels_last { [size, height, width, channels] } else { [size, channels, height, width] };
        let length = shape.iter().product();
        let elements =
            match element {
                Element::Byte if self.layout == Layout::RGB_BYTES && !bgr => {
                    let mut bytes = Vec::with_capacity(length);
                    pictures.iter().for_each(|picture| bytes.extend_from_slice(picture));
                    bytes.resize(length, 0);
                    Elements::Bytes(bytes)
                }
                Element::Byte => Elements::Bytes(self.arrange(pictures, length, |_, level| level)),
                _ => Elements::Floats(self.arrange(pictures, length, |channel, level| {
                    (f32::from(level) / 255.0 - mean[channel]) / std[channel]
                })),
            };
        Batch { shape, elements }
    }

    fn arrange<T: Copy + Default>(
        &self,
        pictures: &[&[u8]],
        length: usize,
        convert: impl Fn(usize, u8) -> T,
    ) -> Vec<T> {
        let Layout { channels, channels_last, .. } = self.layout;
        let area = self.framing.bytes() / 3;
        let (channel_step, pixel_step) = if channels_last { (1, channels) } else { (area, 1) };
        let mut tensor = vec![T::default(); length];
        for (picture, slots) in pictures.iter().zip(tensor.chunks_mut(area * channels)) {
            for channel in 0..channels {
                let converted: [T; 256] = std::array::from_fn(|level| convert(channel, level as u8));
                let source = if self.normalisation.bgr { 2 - channel } else { channel };
                let slots = slots[channel * channel_step..].iter_mut().step_by(pixel_step);
                for (slot, pixel) in slots.zip(picture.as_chunks::<3>().0) {
                    *slot = converted[usize::from(if channels == 1 { grey(pixel) } else { pixel[source] })];
                }
            }
        }
        tensor
    }
}

/// ITU-R 601 luma, as Pillow converts to grey.
fn grey(&[red, green, blue]: &[u8; 3]) -> u8 {
    ((299 * u32::from(red) + 587 * u32::from(green) + 114 * u32::from(blue) + 500) / 1000) as u8
}
