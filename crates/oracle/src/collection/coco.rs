//! Annotations in COCO's format: objects' categories and captions become their pictures' tags.

use std::collections::HashMap;

use serde::Deserialize;
use serde_json::Value;

use super::Problem;
use super::location::PathRule;
use super::manifest::Rows;
use super::row::Row;
use super::tags::caption_tags;

/// How many pictures are looked for to tell which folder holds them.
const PROBES: usize = 100;

#[derive(Deserialize)]
struct Document {
    images: Vec<Image>,
    annotations: Vec<Annotation>,
    #[serde(default)]
    categories: Vec<Category>,
    #[serde(default)]
    licenses: Value,
}

#[derive(Deserialize)]
struct Image {
    id: Value,
    #[serde(default)]
    file_name: String,
    coco_url: Option<String>,
    #[serde(default)]
    license: Value,
}

#[derive(Deserialize)]
struct Annotation {
    image_id: Value,
    #[serde(default)]
    category_id: Value,
    caption: Option<String>,
}

#[derive(Deserialize)]
struct Category {
    id: Value,
    name: String,
}

pub(super) fn read(bytes: &[u8], name: &str, rows: &mut Rows) -> Result<(), Problem> {
    let document: Document = serde_json::from_slice(bytes)
        .map_err(|error| Problem::Whole(format!("these are not annotations in COCO's format ({error})")))?;
    let categories: HashMap<_, _> = document.categories.iter().map(|category| (&category.id, &category.name)).collect();
    let mut tags = HashMap::<&Value, Vec<String>>::new();
    for annotation in &document.annotations {
        let tags = tags.entry(&annotation.image_id).or_default();
        tags.extend(
            categories.get(&annotation.category_id).filter(|name| !tags.contains(name)).map(|&name| name.clone()),
        );
        tags.extend(annotation.caption.iter().flat_map(|caption| caption_tags(caption)));
    }
    let licenses = document.licenses.as_array().into_iter().flatten();
    let licenses: HashMap<_, _> =
        licenses.filter_map(|license| Some((&license["id"], license["url"].as_str()?))).collect();
    let folder = picture_folder(&document.images, name, rows);
    for (number, image) in (1..).zip(&document.images) {
        let row = Row {
            id: image.id.as_str().map_or_else(|| image.id.to_string(), Into::into),
            other_file: format!("{folder}{}", image.file_name),
            url: image.coco_url.clone().unwrap_or_default(),
            license: licenses.get(&image.license).copied().unwrap_or_default().into(),
            tags: tags.remove(&image.id).unwrap_or_default(),
            ..Row::default()
        };
        rows.add(number, row)?;
    }
    Ok(())
}

/// COCO itself keeps `annotations/instances_val2017.json` beside `val2017/`, and other tools use `images/` or `data/`.
fn picture_folder(images: &[Image], name: &str, rows: &Rows) -> String {
    let split = name.trim_end_matches(".json").rsplit('_').next().unwrap_or_default();
    let mut parents = vec![String::new()];
    if rows.container.path_rule() == PathRule::AbsoluteAllowed {
        parents.extend(rows.container.root().parent().map(|parent| format!("{}/", parent.display())));
    }
    let folders = [String::new(), format!("{split}/"), format!("images/{split}/"), "images/".into(), "data/".into()];
    let mut places = parents.iter().flat_map(|parent| folders.iter().map(move |folder| format!("{parent}{folder}")));
    let probes = || images.iter().step_by(images.len().div_ceil(PROBES).max(1));
    places
        .find(|place| probes().any(|image| rows.container.has(&format!("{place}{}", image.file_name))))
        .unwrap_or_default()
}
