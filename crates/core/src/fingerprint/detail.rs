//! A picture's fine pattern, however faint: what tells one page of text, or one field of stars, from another.
//!
//! It is the brightness that changes both across and down, so margins and lines that all pages share leave no trace.
//! Square roots are stored and compared, so that one strong feature does not outweigh the rest.

use std::sync::LazyLock;

use super::Fingerprint;
use super::grid::{Trim, root_mean_square, shrink, triangle};

const SIDE: usize = 24;
/// Each cell is compared with the average of those within this many cells.
const SURROUNDINGS: f32 = 3.0;
/// The byte for the root of the largest cell.
const LARGEST: f32 = 127.0;
/// The largest cell and a cell's width are stored as logarithms, with this many steps to a doubling.
const STEPS_TO_DOUBLE: f32 = 8.0;
/// Less than this, in levels of brightness, is rounding.
const FAINTEST: f32 = 1e-3;

/// How alike the detail of copies is. Different pages of one book reach 0.4, and different photos 0.25.
const LIKENESS_OF_COPIES: f32 = 0.8;
/// Trimming moves detail between the cells, so less of it is found again.
const LIKENESS_WHEN_TRIMMED: f32 = 0.58;

/// Slides with one design are alike as a whole, so blocks of this many cells each way are compared too.
const BLOCK: usize = 4;
/// What compression leaves in a block, in levels: some in any picture, and more where a cell has few pixels.
const NOISE: f32 = 0.08;
const NOISE_IN_A_PIXEL: f32 = 3.0;
/// The share of a block's detail by which copies may differ. Unrelated blocks differ by about all of it.
const BLOCK_DIFFERENCE: f32 = 0.4;
const BLOCK_DIFFERENCE_WHEN_BARELY_TRIMMED: f32 = 0.6;
const BLOCK_DIFFERENCE_WHEN_TRIMMED: f32 = 0.8;
/// A trimmed picture's cells can only be estimated, so this share of its blocks may differ by more.
const STRAY_BLOCKS: f32 = 0.15;

#[derive(Clone, Copy)]
pub struct Detail<'a> {
    largest: u8,
    cell_width: u8,
    cells: &'a [u8],
}

/// Of one block in two pictures, in levels.
struct Block {
    detail: f32,
    difference: f32,
}

fn root(value: f32) -> f32 {
    value.abs().sqrt().copysign(value)
}

fn to_steps(ratio: f32) -> u8 {
    (ratio.log2() * STEPS_TO_DOUBLE).ceil() as u8
}

fn from_steps(steps: u8) -> f32 {
    (f32::from(steps) / STEPS_TO_DOUBLE).exp2()
}

impl<'a> Detail<'a> {
    pub const BYTES: usize = 2 + SIDE * SIDE;

    pub fn encode(brightness: &[f32], (width, height): (u32, u32)) -> Vec<u8> {
        static CELLS: LazyLock<Vec<Vec<(usize, f32)>>> = LazyLock::new(|| {
            let around = |cell, reach| triangle(Fingerprint::SIDE as usize, SIDE, cell, reach).into_iter();
            let less_surroundings = |cell| around(cell, SURROUNDINGS).map(|(at, weight)| (at, -weight));
            (0..SIDE).map(|cell| around(cell, 1.0).chain(less_surroundings(cell)).collect()).collect()
        });
        let cells = shrink(brightness, &CELLS);
        let largest = to_steps(cells.iter().map(|cell| cell.abs()).fold(0.0, f32::max) / FAINTEST);
        let cell_width = to_steps((width as f32 * height as f32).sqrt() / SIDE as f32);
        let byte = |cell: f32| ((root(cell / FAINTEST / from_steps(largest)) * LARGEST).round() as i8).cast_unsigned();
        [largest, cell_width].into_iter().chain(cells.into_iter().map(byte)).collect()
    }

    pub fn read(bytes: &'a [u8]) -> Option<Self> {
        let (&[largest, cell_width], cells) = bytes.get(..Self::BYTES)?.split_first_chunk()?;
        Some(Self { largest, cell_width, cells })
    }

    /// Whether there is none, as in a blank page or a gradient.
    pub fn is_plain(self) -> bool {
        self.largest == 0
    }

    pub fn matches(self, other: Self) -> bool {
        let is_alike = |block: Block| block.difference <= BLOCK_DIFFERENCE * block.detail + self.noise(other);
        let own = self.levels();
        let others = other.levels();
        likeness(&own, &others, 0) >= LIKENESS_OF_COPIES && blocks(&own, &others, 0).all(is_alike)
    }

    /// Whether `part` is this picture after a trim that `is_possible`.
    pub fn holds(self, part: Self, is_possible: impl Fn(Trim) -> bool) -> bool {
        let whole = self.levels();
        let levels = part.levels();
        // Two versions of one drawing fit best as they are, and so get none of the allowance for trimming.
        let untrimmed = likeness(&whole, &levels, 0);
        Trim::all().filter(|&trim| is_possible(trim)).any(|trim| {
            let estimate = trim.apply(&whole);
            let (least, difference) = match trim {
                Trim::NONE => (LIKENESS_WHEN_TRIMMED, BLOCK_DIFFERENCE_WHEN_BARELY_TRIMMED),
                _ => (LIKENESS_WHEN_TRIMMED.max(untrimmed), BLOCK_DIFFERENCE_WHEN_TRIMMED),
            };
            // The outer cells depend on where the picture ends.
            likeness(&estimate, &levels, 1) > least && {
                let detailed: Vec<_> =
                    blocks(&estimate, &levels, 2).filter(|it| it.detail > self.noise(part)).collect();
                let strays = detailed.iter().filter(|it| it.difference > difference * it.detail);
                strays.count() as f32 <= STRAY_BLOCKS * detailed.len() as f32
            }
        })
    }

    fn noise(self, other: Self) -> f32 {
        NOISE + NOISE_IN_A_PIXEL / from_steps(self.cell_width.min(other.cell_width))
    }

    fn levels(self) -> Vec<f32> {
        let largest = FAINTEST * from_steps(self.largest);
        let roots = self.cells.iter().map(|byte| f32::from(byte.cast_signed()) / LARGEST);
        roots.map(|root| root * root.abs() * largest).collect()
    }
}

/// The places of a square of cells.
fn square(top: usize, left: usize, side: usize) -> impl ExactSizeIterator<Item = usize> {
    (0..side * side).map(move |at| (top + at / side) * SIDE + left + at % side)
}

/// The cosine of the roots, without `margin` cells at each edge.
fn likeness(a: &[f32], b: &[f32], margin: usize) -> f32 {
    let add = |sums: [f32; 3], at: usize| [sums[0] + root(a[at] * b[at]), sums[1] + a[at].abs(), sums[2] + b[at].abs()];
    let [product, own, other] = square(margin, margin, SIDE - 2 * margin).fold([0.0; 3], add);
    product / (own * other).sqrt().max(FAINTEST)
}

/// They overlap by half.
fn blocks(a: &[f32], b: &[f32], margin: usize) -> impl Iterator<Item = Block> {
    let starts = move || (margin..=SIDE - margin - BLOCK).step_by(BLOCK / 2);
    starts().flat_map(move |top| starts().map(move |left| (top, left))).map(|(top, left)| Block {
        detail: root_mean_square(square(top, left, BLOCK).map(|at| (a[at] * a[at] + b[at] * b[at]).sqrt())),
        difference: root_mean_square(square(top, left, BLOCK).map(|at| a[at] - b[at])),
    })
}
