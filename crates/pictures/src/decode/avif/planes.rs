//! From an AV1 frame's planes of brightness and colour to RGB.

use image::RgbImage;
use re_rav1d::pixel::YUVRange;
use re_rav1d::{Picture, PixelLayout, PlanarImageComponent, Plane};

use crate::colour::Profile;

/// The shares of red and of blue in brightness.
#[derive(Clone, Copy)]
pub struct Matrix(f32, f32);

impl Matrix {
    pub const BT601: Self = Self(0.299, 0.114);

    /// By its code point in ITU-T H.273. `None` where the planes are green, blue and red themselves.
    fn coded(code: u16) -> Option<Self> {
        match code {
            0 => None,
            1 => Some(Self(0.2126, 0.0722)),
            7 => Some(Self(0.212, 0.087)),
            9 | 10 => Some(Self(0.2627, 0.0593)),
            _ => Some(Self::BT601),
        }
    }

    /// Brightness runs from 0 to 1, and the colour differences from -0.5 to 0.5.
    pub fn rgb(self, luma: f32, blue_difference: f32, red_difference: f32) -> [u8; 3] {
        let Self(of_red, of_blue) = self;
        let red = luma + 2.0 * (1.0 - of_red) * red_difference;
        let blue = luma + 2.0 * (1.0 - of_blue) * blue_difference;
        [red, (luma - of_red * red - of_blue * blue) / (1.0 - of_red - of_blue), blue].map(level)
    }
}

fn level(share: f32) -> u8 {
    (share * 255.0 + 0.5) as u8
}

/// One plane, read at the size of the whole frame.
struct Samples {
    plane: Plane,
    stride: usize,
    is_wide: bool,
    size: (u32, u32),
    halved: (bool, bool),
    zero: f32,
    span: f32,
}

impl Samples {
    fn new(frame: &Picture, component: PlanarImageComponent, is_difference: bool) -> Self {
        let halved = match frame.pixel_layout() {
            _ if component == PlanarImageComponent::Y => (false, false),
            PixelLayout::I420 => (true, true),
            PixelLayout::I422 => (true, false),
            PixelLayout::I400 | PixelLayout::I444 => (false, false),
        };
        let scale = (1 << (frame.bit_depth() - 8)) as f32;
        let span = match frame.color_range() {
            YUVRange::Full => 256.0 * scale - 1.0,
            YUVRange::Limited => scale * if is_difference { 224.0 } else { 219.0 },
        };
        let black = if frame.color_range() == YUVRange::Full { 0.0 } else { 16.0 };
        let edge = |whole: u32, is_halved| if is_halved { whole.div_ceil(2) } else { whole };
        Self {
            plane: frame.plane(component),
            stride: frame.stride(component) as usize,
            is_wide: frame.bit_depth() > 8,
            size: (edge(frame.width(), halved.0), edge(frame.height(), halved.1)),
            halved,
            zero: scale * if is_difference { 128.0 } else { black },
            span,
        }
    }

    fn stored_row(&self, y: u32) -> Vec<f32> {
        let bytes = &self.plane[y as usize * self.stride..];
        let width = self.size.0 as usize;
        let share = |sample: u16| (f32::from(sample) - self.zero) / self.span;
        if self.is_wide {
            bytes.as_chunks().0[..width].iter().map(|&sample| share(u16::from_ne_bytes(sample))).collect()
        } else {
            bytes[..width].iter().map(|&sample| share(sample.into())).collect()
        }
    }

    /// A halved plane is enlarged bilinearly: each pixel lies a quarter of the way to the next sample.
    fn row(&self, y: u32) -> Vec<f32> {
        let other = |at: u32, count: u32| {
            if at.is_multiple_of(2) { (at / 2).saturating_sub(1) } else { (at / 2 + 1).min(count - 1) }
        };
        let mix = |near: f32, far: f32| 0.75 * near + 0.25 * far;
        let row = if self.halved.1 {
            let far = self.stored_row(other(y, self.size.1));
            self.stored_row(y / 2).into_iter().zip(far).map(|(near, far)| mix(near, far)).collect()
        } else {
            self.stored_row(y)
        };
        if !self.halved.0 {
            return row;
        }
        (0..2 * self.size.0).map(|x| mix(row[x as usize / 2], row[other(x, self.size.0) as usize])).collect()
    }
}

/// `stated` is the container's matrix, which overrules the frame's own.
pub fn rgb(frame: &Picture, stated: Option<u16>) -> RgbImage {
    let matrix = Matrix::coded(stated.unwrap_or(frame.matrix_coefficients() as u16));
    let brightness = Samples::new(frame, PlanarImageComponent::Y, false);
    let colour = (frame.pixel_layout() != PixelLayout::I400).then(|| {
        [PlanarImageComponent::U, PlanarImageComponent::V].map(|plane| Samples::new(frame, plane, matrix.is_some()))
    });
    let mut image = RgbImage::new(frame.width(), frame.height());
    for (y, pixels) in (0..).zip(image.chunks_mut(3 * frame.width() as usize)) {
        let colour = colour.as_ref().map(|planes| planes.each_ref().map(|plane| plane.row(y)));
        for (x, (pixel, luma)) in pixels.as_chunks_mut().0.iter_mut().zip(brightness.row(y)).enumerate() {
            *pixel = match (&colour, matrix) {
                (None, _) => [level(luma); 3],
                (Some([blue, red]), None) => [red[x], luma, blue[x]].map(level),
                (Some([blue, red]), Some(matrix)) => matrix.rgb(luma, blue[x], red[x]),
            };
        }
    }
    image
}

pub fn profile(frame: &Picture) -> Profile {
    Profile::Coded { primaries: frame.color_primaries() as u16, transfer: frame.transfer_characteristic() as u16 }
}

pub fn blend_over_white(image: &mut RgbImage, alpha: &Picture, is_premultiplied: bool) {
    let opacities = Samples::new(alpha, PlanarImageComponent::Y, false);
    let width = image.width() as usize;
    for (y, pixels) in (0..alpha.height()).zip(image.chunks_mut(3 * width)) {
        for (pixel, opacity) in pixels.as_chunks_mut::<3>().0.iter_mut().zip(opacities.row(y)) {
            let kept = if is_premultiplied { 1.0 } else { opacity };
            *pixel = pixel.map(|sample| level(f32::from(sample) / 255.0 * kept + 1.0 - opacity));
        }
    }
}
