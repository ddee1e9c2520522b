//! Which of a picture's sizes is scored, and which is saved.

use tiara_core::{Cause, Item};

/// The side of the square that the models take.
const MODEL_SIDE: u32 = 224;

/// One size of a picture.
pub struct Rendition {
    pub url: String,
    size: Option<(u32, u32)>,
    /// Whether the models can use it.
    is_usable: bool,
}

impl Rendition {
    pub fn new(url: String, size: Option<(u32, u32)>) -> Self {
        Self { url, size, is_usable: reaches(size, MODEL_SIDE) }
    }

    pub fn size(&self) -> Option<(u32, u32)> {
        self.size
    }

    /// The original, shrunk if need be until the side that `limited` picks has `pixels`.
    pub fn shrunk(url: String, original: Option<(u32, u32)>, limited: fn(u32, u32) -> u32, pixels: u32) -> Self {
        let shrink = |(width, height)| {
            let scale = (f64::from(pixels) / f64::from(limited(width, height))).min(1.);
            let scaled = |side| (f64::from(side) * scale).round() as u32;
            (scaled(width), scaled(height))
        };
        Self::new(url, original.map(shrink))
    }

    /// For a site's one thumbnail, which is scored also where it is narrow or its size is not known.
    pub fn taken_as_usable(self) -> Self {
        Self { is_usable: true, ..self }
    }
}

fn reaches(size: Option<(u32, u32)>, side: u32) -> bool {
    size.is_some_and(|(width, height)| width.min(height) >= side)
}

/// An item with only its pictures filled in. Both lists go from small to large. The last of `usual` is saved, unless
/// only one of `larger` has `min_size`. What is scored has `min_size` too, so that decoding it proves the site's word.
pub fn item_with_pictures(usual: &[Rendition], larger: &[Rendition], min_size: Option<u32>) -> Result<Item, Cause> {
    let is_enough = |rendition: &Rendition| min_size.is_none_or(|least| reaches(rendition.size, least));
    let large = usual.last().ok_or(Cause::Unreadable)?;
    let is_short = large.size.is_some() && !is_enough(large);
    let (scored, saved) = match larger.iter().find(|rendition| is_short && is_enough(rendition)) {
        Some(larger) => (larger, larger),
        None => (usual.iter().find(|rendition| rendition.is_usable && is_enough(rendition)).unwrap_or(large), large),
    };
    Ok(Item { url: scored.url.clone(), large_url: Some(saved.url.clone()), size: saved.size, ..Item::default() })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_smallest_size_that_is_enough_is_scored() {
        let sized = |pixels: u32| Rendition::shrunk(pixels.to_string(), Some((2000, 3000)), u32::max, pixels);
        let usual = [240, 500, 1024].map(sized);
        let larger = [2048, 4096].map(sized);
        for (min_size, scored, saved, size) in [
            (None, "500", "1024", (683, 1024)),
            (Some(400), "1024", "1024", (683, 1024)),
            (Some(1000), "2048", "2048", (1365, 2048)),
            (Some(2000), "4096", "4096", (2000, 3000)),
            (Some(2001), "1024", "1024", (683, 1024)),
        ] {
            let item = item_with_pictures(&usual, &larger, min_size).unwrap();
            assert_eq!((item.url.as_str(), item.large_url.as_deref(), item.size), (scored, Some(saved), Some(size)));
        }
    }

    #[test]
    fn a_narrow_thumbnail_is_scored_unless_it_is_under_the_least_size() {
        let sized = |pixels: u32| Rendition::shrunk(pixels.to_string(), Some((4000, 1000)), u32::max, pixels);
        let usual = [sized(600).taken_as_usable(), sized(4000)];
        let scored = |min_size| item_with_pictures(&usual, &[], min_size).unwrap().url;
        assert_eq!([None, Some(150), Some(151)].map(scored), ["600", "600", "4000"]);
    }
}
