//! The preprocessing that a model's own metadata states.

use super::Recipe;
use super::config::{Channels, Size};
use crate::input::{Framing, Normalisation};
use crate::onnx::Signature;

/// The grey around a picture in Ultralytics' detectors.
const LETTERBOX: u8 = 114;

pub fn read(signature: &Signature) -> Option<Recipe> {
    let text = |key: &str| signature.metadata.get(key).map(|value| value.to_lowercase());
    // Python prints a tuple in round brackets.
    let json = |keys: &[&str]| Some(keys.iter().find_map(|key| text(key))?.replace('(', "[").replace(')', "]"));
    let channels = |keys| serde_json::from_str(&json(keys)?).ok().map(Channels::each);
    let mut framing = Framing::IMAGENET;
    if let Some(size) = json(&["imgsz", "image_size"]).and_then(|size| serde_json::from_str::<Size>(&size).ok()) {
        (framing.width, framing.height) = size.edges();
    }
    let bgr = text("image.bitmappixelformat").is_some_and(|format| format.starts_with("bgr"));
    if let Some((mean, std)) = channels(&["mean", "image_mean"]).zip(channels(&["std", "image_std"])) {
        return Some((framing, Normalisation { mean, std, bgr }));
    }
    if text("author").is_some_and(|author| author == "ultralytics") {
        let pad = text("task").is_some_and(|task| task != "classify").then_some([LETTERBOX; 3]);
        return Some((Framing { share: 1.0, pad, ..framing }, Normalisation::NONE));
    }
    // ONNX's own convention.
    let normalisation = match text("image.nominalpixelrange")?.as_str() {
        "nominalrange_0_255" => Normalisation::LEVELS,
        "normalized_0_1" => Normalisation::NONE,
        "normalized_1_1" => Normalisation { mean: [0.5; 3], std: [0.5; 3], bgr },
        _ => return None,
    };
    Some((Framing { share: 1.0, ..framing }, Normalisation { bgr, ..normalisation }))
}
