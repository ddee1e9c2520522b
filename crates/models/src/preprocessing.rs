//! Settles the input of a user's model: from the flags, else its config, else what the model or its folder states.

mod class_names;
mod config;
mod hugging_face;
mod metadata;

use std::path::Path;

pub(crate) use self::class_names::class_names;
use crate::OnnxModel;
use crate::input::{Filter, Framing, InputFormat, Normalisation};
use crate::onnx::{Element, Signature};

const MAX_EDGE: u32 = 4096;
const MAX_BATCH_PIXELS: u64 = 64_000_000;
/// The list of tags that comes with each of the WD14 taggers.
const TAGGER_TAGS: &str = "selected_tags.csv";
const UNSTATED: &str = "nothing says how its pictures are preprocessed, and a guess would give wrong scores. Name its \
    config with --preprocess FILE, or give --mean and --std, or --preprocess imagenet for ImageNet's usual way. In the \
    settings, that is preprocessing = { config = \"imagenet\" }";

type Recipe = (Framing, Normalisation);

/// An error is a cause and a remedy.
pub(crate) fn input_format(model: &OnnxModel, signature: &Signature) -> Result<InputFormat, String> {
    let given = &model.preprocessing;
    let usual = (Framing::IMAGENET, Normalisation::IMAGENET);
    let needs_no_more = signature.layout.element == Element::Byte || given.mean.and(given.std).is_some();
    let (mut framing, mut normalisation) = match &given.config {
        _ if given.is_imagenet() => usual,
        Some(path) => config::read(path)?.ok_or_else(|| {
            let kinds = "timm's config.json, Hugging Face's preprocessor_config.json or open_clip_config.json";
            format!("{} says nothing of preprocessing: name {kinds}", path.display())
        })?,
        None => stated(&model.path, signature)?.or(needs_no_more.then_some(usual)).ok_or(UNSTATED)?,
    };
    for (edge, fixed) in [(&mut framing.width, signature.width), (&mut framing.height, signature.height)] {
        let fixed = fixed.map(|fixed| u32::try_from(fixed).unwrap_or(u32::MAX));
        if let Some((fixed, size)) = fixed.zip(given.size).filter(|(fixed, size)| fixed != size) {
            return Err(format!("its input is fixed at {fixed} pixels, not {size}: leave the input size out"));
        }
        *edge = fixed.or(given.size).unwrap_or(*edge);
        if !(1..=MAX_EDGE).contains(edge) {
            return Err(format!("an input of {edge} pixels is outside the range of 1 to {MAX_EDGE}"));
        }
    }
    if let Some(crop) = given.crop {
        framing.stretch = crop == 0.0;
        framing.share = if framing.stretch { 1.0 } else { crop.into() };
        framing.pad = None;
    }
    if let Some(level) = given.pad {
        if given.crop.is_some() && framing.share != 1.0 {
            return Err("padding keeps the whole picture: leave the crop out".into());
        }
        framing = Framing { share: 1.0, stretch: false, pad: Some([level; 3]), ..framing };
    }
    if !(0.1..=1.0).contains(&framing.share) {
        return Err("the crop must keep a share of 0.1 to 1, or be 0 to stretch the picture".into());
    }
    if signature.layout.element == Element::Byte && given.mean.or(given.std).is_some() {
        return Err("its input is uint8, which is not normalised: leave the mean and std out".into());
    }
    normalisation.mean = given.mean.unwrap_or(normalisation.mean);
    normalisation.std = given.std.unwrap_or(normalisation.std);
    normalisation.bgr |= given.bgr;
    if !normalisation.mean.iter().all(|mean| (-1.0..=1.0).contains(mean))
        || !normalisation.std.iter().all(|&std| std > 0.0 && std <= 2.0)
    {
        return Err("the mean and std are on a scale of 0 to 1, and std is above 0: divide levels by 255".into());
    }
    let pixels = u64::from(framing.width) * u64::from(framing.height);
    if pixels.saturating_mul(signature.batch.unwrap_or(1) as u64) > MAX_BATCH_PIXELS {
        return Err(format!("its fixed batch holds over {MAX_BATCH_PIXELS} pixels: export it with a batch of 1"));
    }
    Ok(InputFormat { framing, layout: signature.layout, normalisation })
}

fn stated(model: &Path, signature: &Signature) -> Result<Option<Recipe>, String> {
    if let Some(recipe) = metadata::read(signature) {
        return Ok(Some(recipe));
    }
    // These configs describe PyTorch's models. One with channels last came by Keras, with preprocessing of its own.
    if !signature.layout.channels_last {
        return config::all_beside(model).find_map(|path| config::read(&path).transpose()).transpose();
    }
    let padded = Framing { share: 1.0, filter: Filter::Bicubic, pad: Some([u8::MAX; 3]), ..Framing::IMAGENET };
    Ok(config::beside(model, TAGGER_TAGS).map(|_| (padded, Normalisation { bgr: true, ..Normalisation::LEVELS })))
}
