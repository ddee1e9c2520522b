//! From a picture's own colour space to sRGB, which models were trained on.

use std::collections::VecDeque;
use std::sync::Arc;

use image::RgbImage;
use moxcms::{
    CicpColorPrimaries, CicpProfile, ColorProfile, DataColorSpace, Layout, MatrixCoefficients, TransferCharacteristics,
    Transform8BitExecutor, TransformOptions,
};
use parking_lot::Mutex;

/// A folder's pictures share a few profiles, and preparing one can take longer than decoding a small picture.
const KEPT_CONVERSIONS: usize = 8;
const PIXELS_AT_ONCE: usize = 4096;

/// How a file names its colour space.
#[derive(Clone, PartialEq)]
pub(crate) enum Profile {
    Icc(Vec<u8>),
    /// The code points of ITU-T H.273, as AVIF and HEIC give them.
    Coded {
        primaries: u16,
        transfer: u16,
    },
}

#[derive(Clone)]
pub(crate) struct Conversion {
    space: DataColorSpace,
    transform: Arc<Transform8BitExecutor>,
}

impl Profile {
    /// `None` for sRGB, and for a profile that is broken, which viewers ignore too.
    pub fn conversion(&self) -> Option<Conversion> {
        static KEPT: Mutex<VecDeque<(Profile, Option<Conversion>)>> = Mutex::new(VecDeque::new());
        if let Some((_, known)) = KEPT.lock().iter().find(|(profile, _)| profile == self) {
            return known.clone();
        }
        let conversion = self.parse().and_then(Conversion::new).filter(Conversion::changes_colours);
        let mut kept = KEPT.lock();
        kept.truncate(KEPT_CONVERSIONS - 1);
        kept.push_front((self.clone(), conversion.clone()));
        conversion
    }

    fn parse(&self) -> Option<ColorProfile> {
        const PQ: u16 = 16;
        const HLG: u16 = 18;
        const LINEAR: u16 = 8;
        match *self {
            Self::Icc(ref bytes) => ColorProfile::new_from_slice(bytes).ok(),
            // 0 and 2 leave the primaries unspecified.
            Self::Coded { primaries: 0 | 2, .. } => None,
            Self::Coded { primaries, transfer } => Some(ColorProfile::new_from_cicp(CicpProfile {
                color_primaries: CicpColorPrimaries::try_from(u8::try_from(primaries).ok()?).ok()?,
                // Browsers show the curves of ordinary video as sRGB's.
                transfer_characteristics: match transfer {
                    PQ | HLG | LINEAR => TransferCharacteristics::try_from(transfer as u8).ok()?,
                    _ => TransferCharacteristics::Srgb,
                },
                matrix_coefficients: MatrixCoefficients::Identity,
                full_range: true,
            })),
        }
    }
}

impl Conversion {
    fn new(profile: ColorProfile) -> Option<Self> {
        let layout = match profile.color_space {
            DataColorSpace::Rgb => Layout::Rgb,
            DataColorSpace::Gray => Layout::Gray,
            DataColorSpace::Cmyk => Layout::Rgba,
            _ => return None,
        };
        let transform =
            profile.create_transform_8bit(layout, &ColorProfile::new_srgb(), Layout::Rgb, TransformOptions::default());
        Some(Self { space: profile.color_space, transform: transform.ok()? })
    }

    /// The many profiles that describe sRGB differ only in their rounding.
    fn changes_colours(&self) -> bool {
        let level = |step: u32| (step % 4 * 85) as u8;
        let mut probe = RgbImage::from_fn(64, 1, |x, _| match self.space {
            DataColorSpace::Gray => [x as u8 * 4; 3].into(),
            _ => [x, x / 4, x / 16].map(level).into(),
        });
        let before = probe.clone();
        self.apply(&mut probe);
        self.is_for_inks() || before.iter().zip(probe.iter()).any(|(before, after)| before.abs_diff(*after) > 3)
    }

    pub fn is_for_inks(&self) -> bool {
        self.space == DataColorSpace::Cmyk
    }

    /// Leaves the pixels as they are if the profile is for another kind of pixel.
    pub fn apply(&self, image: &mut RgbImage) {
        let is_grey = || image.pixels().all(|pixel| pixel[0] == pixel[1] && pixel[1] == pixel[2]);
        let step = match self.space {
            DataColorSpace::Rgb => 1,
            DataColorSpace::Gray if is_grey() => 3,
            _ => return,
        };
        let mut source = Vec::new();
        for pixels in image.chunks_mut(3 * PIXELS_AT_ONCE) {
            source.clear();
            source.extend(pixels.iter().step_by(step));
            self.transform.transform(&source, pixels).expect("the lengths suit the layouts");
        }
    }

    /// From cyan, magenta, yellow and black, where 0 is no ink.
    pub fn print(&self, inks: &[u8], (width, height): (u32, u32)) -> Option<RgbImage> {
        let mut image = RgbImage::new(width, height);
        self.transform.transform(inks, &mut image).ok().map(|()| image)
    }
}
