//! What the boorus' tags have in common: lower case, with `_` for a space.

use html_escape::decode_html_entities;
use tiara_core::Tag;

use crate::site::Site;
use crate::text::{fold, spaced};

pub const STARTING_TAGS: &str = "1girl, 1boy, no_humans, scenery, animal, outdoors, indoors, food, sky, flower, water, \
    smile, long_hair, short_hair, multiple_girls, multiple_boys, chibi, monochrome, comic, portrait, dress, hat, \
    glasses, school_uniform, kimono, suit, armor, helmet, mask, wings, animal_ears, cat, dog, bird, fish, rabbit, horse, \
    butterfly, dragon, monster, robot, mecha, weapon, sword, gun, car, motorcycle, bicycle, train, aircraft, \
    watercraft, building, city, road, ruins, tree, forest, mountain, beach, ocean, underwater, snow, rain, cloud, night, \
    sunset, moon, space, fire, fruit, cake, cup, book, umbrella, instrument, guitar, phone, computer, clock, chair, \
    table, bed, window, stuffed_toy, ball, pixel_art, sketch, realistic, abstract, red_hair, blue_hair, blonde_hair";

/// `None` for what a search reads as an operator: `-cat`, `~cat`, `cat*`, `(cat`, `or`, and `NAME:VALUE` where
/// `is_operator` says so.
pub fn tag(words: &str, is_operator: fn(&str, &str) -> bool) -> Option<Tag> {
    let query = fold(words).replace(' ', "_");
    let operator = query.starts_with(['-', '~', '(', ')', '{', '}', '/', '"'])
        || query.ends_with('~')
        || query.contains('*')
        || query.split_once(':').is_some_and(|(name, value)| is_operator(name, value))
        || matches!(query.as_str(), "" | "and" | "or");
    // Emoticons such as `^_^` have no words to part.
    let text = if query.contains(char::is_alphanumeric) { spaced(&query) } else { query.clone() };
    (!operator).then(|| Tag::with_text(&query, &text))
}

/// The tags in a post's list that describe its picture.
pub fn tags(list: &str, site: &dyn Site) -> Vec<Tag> {
    const UPLOADS: &str = "highres absurdres lowres incredibly_absurdres tagme translated commentary animated \
        animated_gif jpeg_artifacts md5_mismatch resolution_mismatch duplicate revision third-party_edit scan";
    let is_housekeeping = |name: &str| {
        UPLOADS.split(' ').any(|word| word == name)
            || ["_request", "_commentary", "_commission", "_filesize", "_translation"]
                .iter()
                .any(|end| name.ends_with(end))
            || (name.starts_with("bad_") && name.ends_with("id"))
    };
    let list = decode_html_entities(list);
    list.split_whitespace().filter(|name| !is_housekeeping(name)).filter_map(|name| site.tag(name)).collect()
}
