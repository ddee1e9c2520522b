//! Convolutions as matrix products, for the CPU.
//!
//! Winograd's method (Lavin and Gray, 2016) computes a 3 by 3 convolution on tiles, with up to a quarter of the
//! multiplications. Neither runtime has it, but it can be written in the operators that they run fastest.

use std::collections::HashMap;

use super::resnet18::{Convolution, FeatureMap};
use crate::onnx::{Attribute, Graph, Tensor, Value};

/// The three matrices of the method along one axis, for output tiles of `side` pixels.
struct Tiling {
    side: usize,
    input: &'static [f32],
    kernel: &'static [[f32; 3]],
    output: &'static [f32],
}

#[rustfmt::skip]
const SMALL_TILES: Tiling = Tiling {
    side: 2,
    input: &[
        1.0,  0.0, -1.0,  0.0,
        0.0,  1.0,  1.0,  0.0,
        0.0, -1.0,  1.0,  0.0,
        0.0,  1.0,  0.0, -1.0,
    ],
    kernel: &[[1.0, 0.0, 0.0], [0.5, 0.5, 0.5], [0.5, -0.5, 0.5], [0.0, 0.0, 1.0]],
    output: &[
        1.0, 1.0,  1.0,  0.0,
        0.0, 1.0, -1.0, -1.0,
    ],
};

#[rustfmt::skip]
const LARGE_TILES: Tiling = Tiling {
    side: 4,
    input: &[
        4.0,  0.0, -5.0,  0.0, 1.0, 0.0,
        0.0, -4.0, -4.0,  1.0, 1.0, 0.0,
        0.0,  4.0, -4.0, -1.0, 1.0, 0.0,
        0.0, -2.0, -1.0,  2.0, 1.0, 0.0,
        0.0,  2.0, -1.0, -2.0, 1.0, 0.0,
        0.0,  4.0,  0.0, -5.0, 0.0, 1.0,
    ],
    kernel: &[
        [ 1.0 / 4.0,   0.0,         0.0      ],
        [-1.0 / 6.0,  -1.0 / 6.0,  -1.0 / 6.0],
        [-1.0 / 6.0,   1.0 / 6.0,  -1.0 / 6.0],
        [ 1.0 / 24.0,  1.0 / 12.0,  1.0 / 6.0],
        [ 1.0 / 24.0, -1.0 / 12.0,  1.0 / 6.0],
        [ 0.0,         0.0,         1.0      ],
    ],
    output: &[
        1.0, 1.0,  1.0, 1.0,  1.0, 0.0,
        0.0, 1.0, -1.0, 2.0, -2.0, 0.0,
        0.0, 1.0,  1.0, 4.0,  4.0, 0.0,
        0.0, 1.0, -1.0, 8.0, -8.0, 1.0,
    ],
};

/// On a smaller map, large tiles are so few that reading their larger weights takes longer than they save.
const LARGE_TILES_FROM: usize = 14;
/// A runtime packs constant weights in advance only for a plain matrix product. From this many channels up, that is
/// worth the copying of one product for each point of a tile.
const SEPARATE_PRODUCTS_FROM: usize = 128;

/// A pixel's row and column. Those outside the map hold zeros as inputs, and are never read as outputs.
type Place = (isize, isize);

/// A square feature map as `[batch, pixels, channels]`, with its pixels in any order.
pub(super) struct Rows {
    value: Value,
    side: usize,
    places: Vec<Place>,
}

impl FeatureMap for Rows {
    fn from_planes(graph: &mut Graph, planes: Value, side: usize) -> Self {
        let flat = graph.reshape(planes, &[0, 0, -1]);
        Self { value: graph.transpose(flat, &[0, 2, 1]), side, places: square(side).collect() }
    }

    fn convolve(&self, graph: &mut Graph, convolution: &Convolution, stride: usize) -> Self {
        let outputs = convolution.kernel.shape[0];
        let taps = convolution.kernel.shape[2];
        let kernel = by_tap(&convolution.kernel);
        let product = if (taps, stride) == (3, 1) {
            self.by_tiles(graph, &kernel)
        } else {
            self.by_windows(graph, &kernel, stride)
        };
        let value = graph.reshape(product.value, &[0, -1, outputs as i64]);
        Self { value: graph.combine("Add", value, &convolution.bias), ..product }
    }

    fn add(self, graph: &mut Graph, other: &Self) -> Self {
        let other = if other.places == self.places { other.value } else { other.gather(graph, &self.places) };
        Self { value: graph.apply("Add", &[self.value, other]), ..self }
    }

    fn rectify(self, graph: &mut Graph) -> Self {
        Self { value: graph.apply("Relu", &[self.value]), ..self }
    }

    fn average(self, graph: &mut Graph) -> Value {
        let inside = self.gather(graph, &square(self.side).collect::<Vec<_>>());
        graph.apply_with("ReduceMean", &[inside], [Attribute::of_ints("axes", &[1]), Attribute::of_int("keepdims", 0)])
    }
}

impl Rows {
    /// The pixels at these places.
    fn gather(&self, graph: &mut Graph, wanted: &[Place]) -> Value {
        let inside = |(y, x): Place| [y, x].iter().all(|at| (0..self.side as isize).contains(at));
        let rows: HashMap<_, _> = self.places.iter().copied().zip(0..).filter(|(place, _)| inside(*place)).collect();
        let zeros = self.places.len() as i64;
        let indices: Vec<_> = wanted.iter().map(|place| rows.get(place).copied().unwrap_or(zeros)).collect();
        let mut source = self.value;
        if indices.contains(&zeros) {
            let one_row_behind = graph.integers(&[0, 0, 0, 0, 1, 0]);
            source = graph.apply("Pad", &[source, one_row_behind]);
        }
        let indices = graph.integers(&indices);
        graph.apply_with("Gather", &[source, indices], [Attribute::of_int("axis", 1)])
    }

    /// The plain way: each output pixel's window is one row of a matrix.
    fn by_windows(&self, graph: &mut Graph, kernel: &Tensor, stride: usize) -> Self {
        let side = self.side / stride;
        let taps = kernel.shape[0];
        let outputs = kernel.shape[3];
        let corners = square(side).map(|place| moved(place, stride, (0, 0), taps / 2));
        let wanted: Vec<_> = corners.flat_map(|corner| square(taps).map(move |tap| moved(corner, 1, tap, 0))).collect();
        let windows = self.gather(graph, &wanted);
        let windows = graph.reshape(windows, &[0, (side * side) as i64, -1]);
        let kernel = Tensor::new(&[kernel.values.len() / outputs, outputs], kernel.values.iter().copied());
        Self { value: graph.combine("MatMul", windows, &kernel), side, places: square(side).collect() }
    }

    fn by_tiles(&self, graph: &mut Graph, kernel: &Tensor) -> Self {
        let tiling = if self.side >= LARGE_TILES_FROM { LARGE_TILES } else { SMALL_TILES };
        let span = tiling.kernel.len();
        let channels = kernel.shape[2];
        let tiles = self.side.div_ceil(tiling.side);
        // The same point of every tile lies together, so that each step is a product of large matrices.
        let places = |side, back| -> Vec<_> {
            square(side)
                .flat_map(|point| square(tiles).map(move |tile| moved(tile, tiling.side, point, back)))
                .collect()
        };
        let mut x = self.gather(graph, &places(span, 1));
        x = transform(graph, x, &Tensor::new(&[span, span], tiling.input.iter().copied()));
        x = graph.reshape(x, &[0, (span * span) as i64, -1, channels as i64]);
        let kernels = transformed(kernel, tiling.kernel);
        x = if channels < SEPARATE_PRODUCTS_FROM {
            let shape = [span * span, channels, kernel.shape[3]];
            graph.combine("MatMul", x, &Tensor::new(&shape, kernels.flat_map(|kernel| kernel.values)))
        } else {
            let points = graph.split(x, 1, span * span).into_iter().zip(kernels);
            let products: Vec<_> = points.map(|(point, kernel)| graph.combine("MatMul", point, &kernel)).collect();
            graph.apply_with("Concat", &products, [Attribute::of_int("axis", 1)])
        };
        x = transform(graph, x, &Tensor::new(&[tiling.side, span], tiling.output.iter().copied()));
        Self { value: x, side: self.side, places: places(tiling.side, 0) }
    }
}

/// Multiplies every tile by the matrix, down its columns and then along its rows.
fn transform(graph: &mut Graph, tiles: Value, matrix: &Tensor) -> Value {
    let to = matrix.shape[0] as i64;
    let from = matrix.shape[1] as i64;
    let matrix = graph.weights(matrix);
    let mut x = graph.reshape(tiles, &[0, from, -1]);
    x = graph.apply("MatMul", &[matrix, x]);
    x = graph.reshape(x, &[0, to, from, -1]);
    graph.apply("MatMul", &[matrix, x])
}

/// For each point of a tile, a matrix of input by output channels.
fn transformed<'a>(kernel: &'a Tensor, matrix: &'a [[f32; 3]]) -> impl Iterator<Item = Tensor> + 'a {
    let length = kernel.values.len() / 9;
    matrix.iter().flat_map(move |row| {
        let down = mix(row, &kernel.values, 3 * length);
        matrix.iter().map(move |column| Tensor { shape: kernel.shape[2..].into(), values: mix(column, &down, length) })
    })
}

/// The weighted sum of the three parts of `values`.
fn mix([a, b, c]: &[f32; 3], values: &[f32], length: usize) -> Vec<f32> {
    let parts = values[..length].iter().zip(&values[length..]).zip(&values[2 * length..]);
    parts.map(|((first, second), third)| a * first + b * second + c * third).collect()
}

/// From PyTorch's `[outputs, inputs, rows, columns]` to `[rows, columns, inputs, outputs]`.
fn by_tap(kernel: &Tensor) -> Tensor {
    let [outputs, inputs, rows, columns] = kernel.shape[..] else { unreachable!("a kernel has four axes") };
    let by_input = kernel.transposed().values;
    let mut values = Vec::with_capacity(by_input.len());
    for tap in 0..rows * columns {
        by_input.chunks(outputs).skip(tap).step_by(rows * columns).for_each(|row| values.extend_from_slice(row));
    }
    Tensor { shape: vec![rows, columns, inputs, outputs], values }
}

fn square(side: usize) -> impl Iterator<Item = Place> {
    (0..side as isize).flat_map(move |y| (0..side as isize).map(move |x| (y, x)))
}

/// `place * scale + offset - back`, along both axes.
fn moved(place: Place, scale: usize, offset: Place, back: usize) -> Place {
    let along = |at: isize, offset: isize| at * scale as isize + offset - back as isize;
    (along(place.0, offset.0), along(place.1, offset.1))
}
