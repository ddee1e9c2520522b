//! Small collections, made on the spot, in which the best pictures are known.

use std::fs;
use std::io::Cursor;
use std::path::Path;

use image::{ImageFormat, Rgb, RgbImage};
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;
use serde_json::{Value, json};

/// Item `n` is about subject `n % 8`, and has its first tag and two of the others.
const SUBJECTS: [[&str; 4]; 8] = [
    ["bird", "duck", "black swan", "water"],
    ["car", "truck", "street", "road"],
    ["flower", "garden", "tree", "nature"],
    ["food", "cake", "fruit", "kitchen"],
    ["dog", "cat", "animal", "park"],
    ["building", "city", "street", "night"],
    ["boat", "beach", "water", "sky"],
    ["mountain", "snow", "sky", "nature"],
];

/// The tag of the items whose files are by far the largest, so that a file's size can serve as its score.
pub const BEST_TAG: &str = "bird";
/// The files of those items are larger than this, and all others are smaller.
pub const BEST_BYTES: usize = 10_000;

/// A PNG of about `100 * width` bytes that looks like no other seed's.
pub fn picture(seed: u64, width: u32) -> Vec<u8> {
    const HEIGHT: u32 = 32;
    let mut random = Pcg64::seed_from_u64(seed);
    let blocks: [[u8; 8]; 8] = random.random();
    let image = RgbImage::from_fn(width, HEIGHT, |x, y| {
        let block = blocks[(y * 8 / HEIGHT) as usize][(x * 8 / width) as usize];
        Rgb(random.random::<[u8; 3]>().map(|noise| block / 2 + noise / 2))
    });
    let mut png = Cursor::new(Vec::new());
    image.write_to(&mut png, ImageFormat::Png).expect("writing to memory cannot fail");
    png.into_inner()
}

/// The manifest's entry for item `n` of `collection`.
pub fn item(n: usize) -> Value {
    let subject = SUBJECTS[n % SUBJECTS.len()];
    let turn = n / SUBJECTS.len();
    json!({
        "id": format!("item-{n}"),
        "tags": [subject[0], subject[1 + turn % 3], subject[1 + (turn + 1) % 3]],
        "title": format!("Picture {n}"),
        "creator": format!("Maker {}", n % 5),
        "license": (["by-4.0", "cc0", "by-sa-4.0"][n % 3]),
    })
}

/// Writes a collection of `count` items into `folder`.
pub fn collection(folder: &Path, count: usize) {
    collection_of(folder, (0..count).map(item));
}

/// Writes a collection with these entries into `folder`. Each that has no `file` or `url` is given a picture,
/// `images/N.png` by its place in the list.
pub fn collection_of(folder: &Path, items: impl IntoIterator<Item = Value>) {
    fs::create_dir_all(folder.join("images")).expect("the folder is writable");
    let mut manifest = String::new();
    for (n, mut item) in items.into_iter().enumerate() {
        if item["file"].is_null() && item["url"].is_null() {
            let best = item["tags"].as_array().is_some_and(|tags| tags.contains(&json!(BEST_TAG)));
            let width = if best { 128 } else { 32 } + n as u32 % 31;
            let file = format!("images/{n}.png");
            fs::write(folder.join(&file), picture(n as u64, width)).expect("the folder is writable");
            item["file"] = file.into();
        }
        manifest += &format!("{item}\n");
    }
    fs::write(folder.join("items.jsonl"), manifest).expect("the folder is writable");
}
