//! A picture's fine pattern, however faint: what tells one page of text, or one field of stars, from another.
//!
//! It is the brightness that changes both across and down, so margins and lines that all pages share leave no trace.
//! Square roots are stored, four bits to a cell, so that one strong feature does not outweigh the rest.

use std::sync::LazyLock;

use super::Fingerprint;
use super::grid::{Trim, root_mean_square, shrink, triangle};

const SIDE: usize = 24;
/// Each cell is compared with the average of those within this many cells.
const SURROUNDINGS: f32 = 3.0;
const LARGEST: f32 = 7.0;
/// The strength is stored as a logarithm: this many steps to a doubling, from the faintest that is not rounding.
const STEPS_TO_DOUBLE: f32 = 8.0;
const FAINTEST: f32 = 1e-4;
/// Detail below this share of the contrast is compression's noise on a plain gradient or on stripes.
const NOISE: f32 = 0.002;

#[derive(Clone, Copy)]
pub struct Detail<'a> {
    strength: u8,
    cells: &'a [u8],
}

fn root(value: f32) -> f32 {
    value.abs().sqrt().copysign(value)
}

impl<'a> Detail<'a> {
    pub const BYTES: usize = 1 + SIDE * SIDE / 2;

    pub fn encode(brightness: &[f32]) -> Vec<u8> {
        static CELLS: LazyLock<Vec<Vec<(usize, f32)>>> = LazyLock::new(|| {
            let around = |cell, reach| triangle(Fingerprint::SIDE as usize, SIDE, cell, reach).into_iter();
            let less_surroundings = |cell| around(cell, SURROUNDINGS).map(|(at, weight)| (at, -weight));
            (0..SIDE).map(|cell| around(cell, 1.0).chain(less_surroundings(cell)).collect()).collect()
        });
        let cells = shrink(brightness, &CELLS);
        let strength = (root_mean_square(cells.iter().copied()) / FAINTEST).log2() * STEPS_TO_DOUBLE;
        let largest = cells.iter().map(|cell| cell.abs()).fold(FAINTEST, f32::max);
        let nibble = |cell: f32| (root(cell / largest) * LARGEST + LARGEST).round() as u8;
        let pairs = cells.as_chunks().0.iter().map(|&[first, second]| nibble(first) << 4 | nibble(second));
        [strength as u8].into_iter().chain(pairs).collect()
    }

    pub fn read(bytes: &'a [u8]) -> Option<Self> {
        bytes.get(..Self::BYTES)?.split_first().map(|(&strength, cells)| Self { strength, cells })
    }

    pub fn is_negligible_beside(self, contrast: f32) -> bool {
        self.strength == 0 || FAINTEST * (f32::from(self.strength) / STEPS_TO_DOUBLE).exp2() <= NOISE * contrast
    }

    fn roots(self) -> impl Iterator<Item = f32> {
        self.cells.iter().flat_map(|pair| [pair >> 4, pair & 15]).map(|nibble| f32::from(nibble) - LARGEST)
    }

    /// The cosine between `part`'s detail and this one's after `trim`.
    pub fn likeness(self, part: Self, trim: Trim) -> f32 {
        if trim == Trim::NONE {
            return cosine(self.roots().zip(part.roots()));
        }
        let estimate = trim.apply(&self.roots().map(|root| root * root.abs()).collect::<Vec<_>>());
        // The outer cells depend on where the picture ends.
        let is_inner = |at: &usize| [at / SIDE, at % SIDE].iter().all(|line| (1..SIDE - 1).contains(line));
        let pairs = estimate.into_iter().map(root).zip(part.roots()).enumerate();
        cosine(pairs.filter(|(at, _)| is_inner(at)).map(|(_, pair)| pair))
    }
}

fn cosine(pairs: impl Iterator<Item = (f32, f32)>) -> f32 {
    let [product, own, other] =
        pairs.fold([0.0; 3], |sums, (a, b)| [sums[0] + a * b, sums[1] + a * a, sums[2] + b * b]);
    product / (own * other).sqrt().max(1.0)
}
