//! Square grids of levels: shrinking one, and reading a part of one as if it were the whole.

/// The shares that are tried as lost at each edge. One between two of them is near enough to either.
const SHARES: [f32; 3] = [0.0, 0.025, 0.05];

/// The shares of a picture that were cut off at its left and right, and at its top and bottom.
#[derive(Clone, Copy, PartialEq)]
pub struct Trim([f32; 2], [f32; 2]);

impl Trim {
    pub const NONE: Self = Self([0.0; 2], [0.0; 2]);

    pub fn all() -> impl Iterator<Item = Self> {
        let ends = || SHARES.into_iter().flat_map(|start| SHARES.map(|end| [start, end]));
        ends().flat_map(move |across| ends().map(move |down| Self(across, down)))
    }

    /// What it multiplies the aspect ratio by.
    pub fn stretch(self) -> f32 {
        let kept = |[start, end]: [f32; 2]| 1.0 - start - end;
        kept(self.0) / kept(self.1)
    }

    /// The grid that the trimmed picture would have, by cubic interpolation.
    pub fn apply(self, grid: &[f32]) -> Vec<f32> {
        let side = grid.len().isqrt();
        let taps = |[start, end]: [f32; 2], cell: usize| {
            let place = start * side as f32 + (cell as f32 + 0.5) * (1.0 - start - end) - 0.5;
            [-1.0, 0.0, 1.0, 2.0].map(|step| {
                let at = place.floor() + step;
                ((at as usize).min(side - 1), catmull_rom((at - place).abs()))
            })
        };
        let turned = resample(grid, side, (0..side).map(|cell| taps(self.0, cell)));
        resample(&turned, side, (0..side).map(|cell| taps(self.1, cell)))
    }
}

fn catmull_rom(distance: f32) -> f32 {
    match distance {
        ..1.0 => (1.5 * distance - 2.5) * distance * distance + 1.0,
        _ => ((2.5 - 0.5 * distance) * distance - 4.0) * distance + 2.0,
    }
}

/// Filters each row of `width` levels by each cell's weighted places. The result is transposed, so that a second
/// call does the columns.
pub fn resample<T: AsRef<[(usize, f32)]>>(grid: &[f32], width: usize, cells: impl Iterator<Item = T>) -> Vec<f32> {
    let mut result = Vec::with_capacity(grid.len());
    for taps in cells {
        let filter = |row: &[f32]| taps.as_ref().iter().map(|&(at, weight)| row[at] * weight).sum::<f32>();
        result.extend(grid.chunks_exact(width).map(filter));
    }
    result
}

/// The places and weights that average a row of `from` levels around one of `to` cells, `reach` cells each way.
pub fn triangle(from: usize, to: usize, cell: usize, reach: f32) -> Vec<(usize, f32)> {
    let step = from as f32 / to as f32;
    let weight = |at: usize| 1.0 - (at as f32 + 0.5 - (cell as f32 + 0.5) * step).abs() / (reach * step);
    let mut taps: Vec<_> = (0..from).map(|at| (at, weight(at))).filter(|(_, weight)| *weight > 0.0).collect();
    let total: f32 = taps.iter().map(|(_, weight)| weight).sum();
    taps.iter_mut().for_each(|(_, weight)| *weight /= total);
    taps
}

/// Filters a square grid by the same cells across and down.
pub fn shrink(grid: &[f32], cells: &[Vec<(usize, f32)>]) -> Vec<f32> {
    let side = grid.len().isqrt();
    resample(&resample(grid, side, cells.iter()), side, cells.iter())
}

pub fn root_mean_square(values: impl ExactSizeIterator<Item = f32>) -> f32 {
    let count = values.len() as f32;
    (values.map(|value| value * value).sum::<f32>() / count).sqrt()
}
