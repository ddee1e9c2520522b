//! A picture from afar: its shape, a grid of brightness, and a coarser grid of colour. A hash of a few bits would take
//! most drawings on white, and every recoloured one, for copies.

use std::sync::LazyLock;

use super::Fingerprint;
use super::grid::{Trim, root_mean_square, shrink, triangle};

pub const SIDE: usize = 12;
/// A cell of the colour grid covers this many cells of brightness each way.
const COLOUR_STEP: usize = 3;
const COLOUR_SIDE: usize = SIDE / COLOUR_STEP;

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
pub const CELL_TOLERANCE: u8 = 8;
/// A trimmed picture's grids can only be estimated, so they may differ this many times as much.
const TRIMMED_BRIGHTNESS: f32 = 3.0;
const TRIMMED_CELLS: f32 = 7.0;
const TRIMMED_COLOUR: f32 = 4.0;

#[derive(Clone, Copy)]
pub struct Coarse<'a> {
    shape: u8,
    pub brightness: &'a [u8],
    colour: &'a [u8],
}

impl<'a> Coarse<'a> {
    pub const BYTES: usize = 1 + SIDE * SIDE + 2 * COLOUR_SIDE * COLOUR_SIDE;

    /// Also gives the miniature's own brightness.
    pub fn encode(rgb: &[u8], (width, height): (u32, u32)) -> (Vec<u8>, Vec<f32>) {
        static CELLS: LazyLock<Vec<Vec<(usize, f32)>>> =
            LazyLock::new(|| (0..SIDE).map(|cell| triangle(Fingerprint::SIDE as usize, SIDE, cell, 1.0)).collect());
        let mix = |weights: [f32; 3]| -> Vec<f32> {
            rgb.as_chunks::<3>().0.iter().map(|pixel| (0..3).map(|c| weights[c] * f32::from(pixel[c])).sum()).collect()
        };
        let mut values = vec![128.0 + (width as f32 / height as f32).ln() / SHAPE_STEP];
        // JPEG's own Y, Cb and Cr.
        let brightness = mix([0.299, 0.587, 0.114]);
        values.extend(shrink(&brightness, &CELLS));
        for weights in [[-0.1687, -0.3313, 0.5], [0.5, -0.4187, -0.0813]] {
            let mut cells = [128.0; COLOUR_SIDE * COLOUR_SIDE];
            for (at, level) in shrink(&mix(weights), &CELLS).into_iter().enumerate() {
                cells[at / SIDE / COLOUR_STEP * COLOUR_SIDE + at % SIDE / COLOUR_STEP] +=
                    level / COLOUR_STEP.pow(2) as f32;
            }
            values.extend(cells);
        }
        (values.iter().map(|value| value.round() as u8).collect(), brightness)
    }

    pub fn read(bytes: &'a [u8]) -> Option<Self> {
        let (&shape, grids) = bytes.get(..Self::BYTES)?.split_first()?;
        let (brightness, colour) = grids.split_at(SIDE * SIDE);
        Some(Self { shape, brightness, colour })
    }

    /// `slack` is a further difference in brightness to allow.
    pub fn matches(self, other: Self, slack: f32) -> bool {
        let differences = |a: &'a [u8], b: &'a [u8]| a.iter().zip(b).map(|(a, b)| a.abs_diff(*b));
        let brightness = || differences(self.brightness, other.brightness);
        self.shape.abs_diff(other.shape) <= SHAPE_TOLERANCE
            && brightness().all(|difference| difference <= CELL_TOLERANCE)
            && f32::from(differences(self.colour, other.colour).max().unwrap_or(0)) <= self.colour_tolerance(other)
            && root_mean_square(brightness().map(f32::from)) <= self.brightness_tolerance(other) + slack
    }

    /// A quick test that most other pictures fail: trimming moves the middle of a picture least.
    pub fn may_hold(self, part: Self) -> bool {
        const SHAPE_CHANGE: u8 = 6;
        const MIDDLE_CHANGE: u32 = 30;
        let middle = (SIDE / 4..SIDE * 3 / 4).flat_map(|row| row * SIDE + SIDE / 4..row * SIDE + SIDE * 3 / 4);
        let change = || middle.map(|at| u32::from(self.brightness[at].abs_diff(part.brightness[at]))).sum::<u32>();
        let difference = || self.brightness.iter().zip(part.brightness).map(|(a, b)| f32::from(a.abs_diff(*b)));
        self.shape.abs_diff(part.shape) <= SHAPE_CHANGE
            && change() <= MIDDLE_CHANGE * (SIDE * SIDE / 4) as u32
            && root_mean_square(difference()) <= 2.0 * BRIGHTNESS_ROUNDING + self.contrast()
    }

    /// Whether `part` looks like this picture after `trim`.
    pub fn matches_trimmed(self, part: Self, trim: Trim) -> bool {
        let differences = |whole: &[u8], part: &[u8]| {
            let estimate = trim.apply(&whole.iter().map(|&level| f32::from(level)).collect::<Vec<_>>());
            estimate.into_iter().zip(part).map(|(a, &b)| (a - f32::from(b)).abs()).collect::<Vec<_>>()
        };
        let shape = f32::from(self.shape) + trim.stretch().ln() / SHAPE_STEP;
        if (shape - f32::from(part.shape)).abs() > f32::from(SHAPE_TOLERANCE) + 0.5 {
            return false;
        }
        let brightness = differences(self.brightness, part.brightness);
        let colours = self.colour.chunks(COLOUR_SIDE * COLOUR_SIDE).zip(part.colour.chunks(COLOUR_SIDE * COLOUR_SIDE));
        let mut colour = colours.flat_map(|(whole, part)| differences(whole, part));
        let is_inner = |at: usize| [at / SIDE, at % SIDE].iter().all(|line| (1..SIDE - 1).contains(line));
        let mut inner = brightness.iter().enumerate().filter(|(at, _)| is_inner(*at));
        inner.all(|(_, &difference)| difference <= TRIMMED_CELLS * f32::from(CELL_TOLERANCE))
            && root_mean_square(brightness.iter().copied()) <= TRIMMED_BRIGHTNESS * self.brightness_tolerance(part)
            && colour.all(|difference| difference <= TRIMMED_COLOUR * self.colour_tolerance(part))
    }

    fn colour_tolerance(self, other: Self) -> f32 {
        let saturation = |view: Self| view.colour.iter().map(|value| value.abs_diff(128)).max().unwrap_or(0);
        COLOUR_ROUNDING + SHARE_OF_SATURATION * f32::from(saturation(self).min(saturation(other)))
    }

    fn brightness_tolerance(self, other: Self) -> f32 {
        BRIGHTNESS_ROUNDING + SHARE_OF_CONTRAST * self.contrast().min(other.contrast())
    }

    fn contrast(self) -> f32 {
        let levels = || self.brightness.iter().map(|&level| f32::from(level));
        let mean = levels().sum::<f32>() / self.brightness.len() as f32;
        root_mean_square(levels().map(|level| level - mean))
    }
}
