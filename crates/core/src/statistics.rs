/// The mean and the standard deviation. Both are 0 for no values.
pub fn moments(values: &[f64]) -> (f64, f64) {
    let count = values.len().max(1) as f64;
    let mean = values.iter().map(|value| value / count).sum::<f64>();
    (mean, (values.iter().map(|value| (value - mean).powi(2)).sum::<f64>() / count).sqrt())
}

/// At most `count` items, spread over the whole list.
pub fn evenly<T>(items: &[T], count: usize) -> impl ExactSizeIterator<Item = &T> {
    let count = count.min(items.len());
    (0..count).map(move |step| &items[step * items.len() / count])
}
