use std::collections::HashMap;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::{Deserialize, Serialize};

/// A summary of how a picture looks, which resizing and recompression barely change.
///
/// It is a miniature: the shape, a grid of brightness, and a coarser grid of colour. A hash of a few bits would
/// take most drawings on white, and every recoloured one, for copies. The default matches nothing.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Fingerprint(pub Vec<u8>);

const SIDE: usize = Fingerprint::SIDE as usize;
/// A cell of the colour grid covers this many cells of brightness each way.
const COLOUR_STEP: usize = 3;
const LENGTH: usize = 1 + SIDE * SIDE + 2 * (SIDE / COLOUR_STEP).pow(2);

/// The shape is stored in steps of this logarithm of the aspect ratio.
const SHAPE_STEP: f32 = 0.025;
const SHAPE_TOLERANCE: u8 = 1;
/// Colour may differ by rounding, and by a share of the picture's own saturation, which JPEG bleeds away.
const COLOUR_ROUNDING: f32 = 2.0;
const SHARE_OF_SATURATION: f32 = 0.06;
/// Brightness may differ overall by rounding and a share of the contrast. Compression changes all cells a little,
/// where another detail changes a few a lot, so each cell has a limit too.
const BRIGHTNESS_ROUNDING: f32 = 0.6;
const SHARE_OF_CONTRAST: f32 = 0.12;
const CELL_TOLERANCE: u8 = 8;

impl Fingerprint {
    /// The width and height of the miniature.
    pub const SIDE: u32 = 12;

    /// From the whole picture, reduced to `SIDE` by `SIDE` RGB pixels, and its real width and height.
    pub fn of_miniature(rgb: &[u8], (width, height): (u32, u32)) -> Self {
        let pixels = rgb.as_chunks::<3>().0;
        let mix = |weights: [f32; 3], pixel: &[u8; 3]| (0..3).map(|c| weights[c] * f32::from(pixel[c])).sum::<f32>();
        let mut values = vec![128.0 + (width as f32 / height as f32).ln() / SHAPE_STEP];
        // JPEG's own Y, Cb and Cr.
        values.extend(pixels.iter().map(|pixel| mix([0.299, 0.587, 0.114], pixel)));
        for weights in [[-0.1687, -0.3313, 0.5], [0.5, -0.4187, -0.0813]] {
            let mut cells = [128.0; (SIDE / COLOUR_STEP).pow(2)];
            for (at, pixel) in pixels.iter().enumerate() {
                let cell = at / SIDE / COLOUR_STEP * (SIDE / COLOUR_STEP) + at % SIDE / COLOUR_STEP;
                cells[cell] += mix(weights, pixel) / COLOUR_STEP.pow(2) as f32;
            }
            values.extend(cells);
        }
        Self(values.iter().map(|value| value.round() as u8).collect())
    }

    /// Whether the two are copies of one picture.
    pub fn matches(&self, other: &Self) -> bool {
        let (Some((shape, brightness, colour)), Some((other_shape, other_brightness, other_colour))) =
            (self.parts(), other.parts())
        else {
            return false;
        };
        let colour_tolerance =
            || COLOUR_ROUNDING + SHARE_OF_SATURATION * saturation(colour).min(saturation(other_colour));
        let overall_tolerance =
            || BRIGHTNESS_ROUNDING + SHARE_OF_CONTRAST * contrast(brightness).min(contrast(other_brightness));
        shape.abs_diff(other_shape) <= SHAPE_TOLERANCE
            && differences(brightness, other_brightness).all(|difference| difference <= CELL_TOLERANCE)
            && f32::from(differences(colour, other_colour).max().unwrap_or(0)) <= colour_tolerance()
            && root_mean_square(differences(brightness, other_brightness).map(f32::from)) <= overall_tolerance()
    }

    fn parts(&self) -> Option<(u8, &[u8], &[u8])> {
        (self.0.len() == LENGTH).then(|| (self.0[0], &self.0[1..=SIDE * SIDE], &self.0[1 + SIDE * SIDE..]))
    }
}

/// Finds copies among many pictures without comparing each with all the others.
///
/// Pictures are filed by the brightness of a few cells. A copy's lie within `CELL_TOLERANCE`, so few drawers can hold one.
#[derive(Default)]
pub struct FingerprintSet<'a>(HashMap<u32, Vec<&'a Fingerprint>>);

/// Far enough apart to differ, and clear of a drawing's empty margin.
const FILING_CELLS: [usize; 4] = [3 * SIDE + 4, 4 * SIDE + 8, 7 * SIDE + 3, 8 * SIDE + 7];

impl<'a> FingerprintSet<'a> {
    pub fn insert(&mut self, fingerprint: &'a Fingerprint) {
        for drawer in drawers(fingerprint, 0) {
            self.0.entry(drawer).or_default().push(fingerprint);
        }
    }

    pub fn has_copy_of(&self, fingerprint: &Fingerprint) -> bool {
        let drawers = drawers(fingerprint, CELL_TOLERANCE);
        drawers.iter().filter_map(|drawer| self.0.get(drawer)).flatten().any(|kept| kept.matches(fingerprint))
    }
}

/// Where pictures are filed whose cells are within `reach` of this one's.
fn drawers(fingerprint: &Fingerprint, reach: u8) -> Vec<u32> {
    let Some((_, brightness, _)) = fingerprint.parts() else { return Vec::new() };
    let band = |level: u8| u32::from(level / (2 * CELL_TOLERANCE));
    FILING_CELLS.iter().fold(vec![0], |drawers, &cell| {
        let bands = band(brightness[cell].saturating_sub(reach))..=band(brightness[cell].saturating_add(reach));
        drawers.iter().flat_map(|drawer| bands.clone().map(move |band| drawer << 8 | band)).collect()
    })
}

fn differences(a: &[u8], b: &[u8]) -> impl ExactSizeIterator<Item = u8> {
    a.iter().zip(b).map(|(a, b)| a.abs_diff(*b))
}

fn saturation(colour: &[u8]) -> f32 {
    colour.iter().map(|value| value.abs_diff(128)).max().unwrap_or(0).into()
}

fn contrast(brightness: &[u8]) -> f32 {
    let mean = brightness.iter().map(|&value| f32::from(value)).sum::<f32>() / brightness.len() as f32;
    root_mean_square(brightness.iter().map(|&value| f32::from(value) - mean))
}

fn root_mean_square(values: impl ExactSizeIterator<Item = f32>) -> f32 {
    let count = values.len() as f32;
    (values.map(|value| value * value).sum::<f32>() / count).sqrt()
}

impl From<Fingerprint> for String {
    fn from(fingerprint: Fingerprint) -> Self {
        STANDARD.encode(fingerprint.0)
    }
}

impl TryFrom<String> for Fingerprint {
    type Error = base64::DecodeError;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        STANDARD.decode(text).map(Self)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_set_finds_exactly_the_copies_that_comparing_finds() {
        let with_level = |level: u8| {
            let mut values: Vec<u8> = (0..LENGTH).map(|at| (at * 37) as u8).collect();
            FILING_CELLS.iter().for_each(|cell| values[1 + cell] = level);
            Fingerprint(values)
        };
        let all: Vec<_> = (0..=255).map(with_level).collect();
        assert!(all[0].matches(&all[8]) && !all[0].matches(&all[9]));
        for kept in &all {
            let mut set = FingerprintSet::default();
            set.insert(kept);
            assert!(all.iter().all(|other| set.has_copy_of(other) == kept.matches(other)));
        }
    }
}
