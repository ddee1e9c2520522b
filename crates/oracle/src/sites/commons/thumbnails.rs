//! A file's sizes. Thumbnails are served at a few fixed widths only, and none is wider than the original.

use serde_json::Value;
use tiara_core::{Cause, Item};

use crate::site::{Fields, Rendition, item_with_pictures};

/// The width that the API is asked for.
pub const SMALL: u32 = 500;
const LARGE: u32 = 1280;
const LARGER: [u32; 2] = [1920, 3840];

/// An item with the pictures of a file's `imageinfo`.
pub fn pictures(info: &Value, min_size: Option<u32>) -> Result<Item, Cause> {
    let small = info.text("thumburl").or(info.text("url")).ok_or(Cause::Unreadable)?;
    let size = info.size("width", "height");
    let thumbnail = |width: u32| {
        let url = small.replace(&format!("{SMALL}px-"), &format!("{width}px-"));
        Rendition::shrunk(url, size, |width, _| width, width)
    };
    // Any other original can be a TIFF of hundreds of megabytes.
    let original = info.text("url").filter(|_| matches!(info["mime"].as_str(), Some("image/jpeg" | "image/png")));
    let widths = [LARGE].into_iter().chain(LARGER).filter(|&wanted| size.is_some_and(|(width, _)| wanted < width));
    let mut larger = widths.map(thumbnail).chain(original.map(|url| Rendition::new(url, size)));
    let usual = match larger.next() {
        Some(large) => vec![thumbnail(SMALL).taken_as_usable(), large],
        None => vec![thumbnail(SMALL)],
    };
    item_with_pictures(&usual, &larger.collect::<Vec<_>>(), min_size)
}

/// The path of the small thumbnail of a JPEG or PNG, from its original's: `/wikipedia/commons/4/4a/Name.jpg`.
pub fn small_path(original: &str) -> Option<String> {
    let file = original.strip_prefix("/wikipedia/commons/").filter(|file| !file.starts_with("thumb/"))?;
    let (_, name) = file.rsplit_once('/')?;
    let keeps_format = [".jpg", ".jpeg", ".png"].iter().any(|extension| name.to_lowercase().ends_with(extension));
    keeps_format.then(|| format!("/wikipedia/commons/thumb/{file}/{SMALL}px-{name}"))
}
