//! Danbooru, limited to posts rated "general".

use serde_json::Value;
use tiara_core::{Cause, Item, OracleError, SourceSettings, Tag};

use super::booru;
use crate::site::{
    ApiResponse, DAY, Fields, Listing, PageRequest, Profile, Rendition, SignIn, Site, item_with_pictures,
};
use crate::text::spaced;

/// What a search reads as an operator before a colon, apart from the names that end in `_count`.
const OPERATORS: &str = "active_children active_comments active_notes active_pools age ai appealer appeals approvals \
    approver artcomm arttags chartags child children collection_pools comm comment commentary commentaryupdater \
    commenter comments copytags date deleted_children deleted_comments deleted_notes deleted_pools disapprovals \
    disapproved downvote downvotes duration embedded exif fav favcount favgroup filesize filetype flagger flags gentags \
    has height id is limit md5 metatags mpixels note noter notes noteupdater order ordfav ordfavgroup ordpool ordvote \
    parent pixelhash pixiv pixiv_id pool pools random rating ratio reacted replacements score search series_pools source \
    status tagcount unaliased upvote upvotes user width";
/// The fields that `item` reads.
const FIELDS: &str = "id,rating,is_deleted,file_ext,image_width,image_height,file_url,large_file_url,media_asset,\
    tag_string_general,tag_string_character,tag_string_copyright,tag_string_artist";

pub struct Danbooru;

impl Site for Danbooru {
    fn profile(&self, _: &SourceSettings) -> Profile {
        Profile {
            title: "Danbooru",
            endpoint: "https://danbooru.donmai.us/posts.json",
            sign_in: SignIn::Basic,
            // Ten a second is the ceiling, and one a second is asked of long runs.
            quota: "10/1s,60/1m",
            concurrency: 2,
            image_quota: "10/1s",
            image_concurrency: 4,
            page_size: 200,
            max_page_size: 200,
            // Without a paid account. Operators on rating and status do not count.
            tags_at_once: 2,
            keep_for: 7 * DAY,
            rates_safety: true,
            starting_tags: booru::STARTING_TAGS,
            open_vocabulary: true,
            ..Profile::default()
        }
    }

    fn tag(&self, words: &str) -> Option<Tag> {
        booru::tag(words, |name, _| name.ends_with("_count") || OPERATORS.split(' ').any(|known| known == name))
    }

    fn query(&self, ask: &PageRequest) -> Vec<(&'static str, String)> {
        vec![
            ("tags", ask.terms(str::to_owned, " ") + " rating:g -status:deleted"),
            ("only", FIELDS.into()),
            ("limit", ask.page_size.to_string()),
            // Numbered pages end at 1,000, and walking down by id never does.
            ("page", ask.position.map_or("1".into(), |id| format!("b{id}"))),
        ]
    }

    fn read(&self, ask: &PageRequest, reply: &ApiResponse) -> Result<Listing, OracleError> {
        if reply.status == 410 {
            return Ok(Listing::default());
        }
        let body = reply.json(&ask.source)?;
        let posts = body.as_array().ok_or_else(|| reply.unreadable())?;
        // There is no total. A nearly full page counts as full, in case a few posts were withheld from it.
        let more = posts.len() as u64 * 10 >= ask.page_size * 9;
        let next = posts.iter().filter_map(|post| post.number("id")).min().filter(|_| more);
        Ok(Listing { entries: posts.iter().map(|post| item(post, ask)).collect(), next })
    }
}

fn item(post: &Value, ask: &PageRequest) -> Result<Item, Cause> {
    let id = post.id("id")?;
    // Here `s` means sensitive, not safe.
    if post["rating"] != "g" {
        return Err(Cause::Unsafe);
    }
    // The site's pages hide deleted posts, but its JSON lists them.
    if post["is_deleted"] == true {
        return Err(Cause::NotFound);
    }
    if matches!(post["file_ext"].as_str(), Some("mp4" | "webm" | "zip" | "swf")) {
        return Err(Cause::UnsupportedFormat);
    }
    let described = ["general", "character", "copyright"].map(|kind| post.text(&format!("tag_string_{kind}")));
    let described = described.into_iter().flatten().reduce(|all, more| format!("{all} {more}"));
    Ok(Item {
        tags: booru::tags(&described.or(post.text("tag_string")).unwrap_or_default(), &Danbooru),
        page_url: Some(format!("https://danbooru.donmai.us/posts/{id}")),
        creator: post.text("tag_string_artist").map(|artists| spaced(&artists.replace(' ', ", "))),
        id,
        ..pictures(post, ask)?
    })
}

/// The size that the post's page shows is saved: a sample, or the original if that is small.
fn pictures(post: &Value, ask: &PageRequest) -> Result<Item, Cause> {
    // A post that we may not view is listed without its URLs.
    let shown = post.text("large_file_url").or(post.text("file_url")).ok_or(Cause::Refused)?;
    let rendition = |variant: &Value| Some(Rendition::new(variant.text("url")?, variant.size("width", "height")));
    let mut usual: Vec<_> = post["media_asset"].list("variants").iter().filter_map(rendition).collect();
    usual.sort_by_key(Rendition::size);
    let larger = match usual.iter().position(|rendition| rendition.url == shown) {
        Some(place) => usual.split_off(place + 1),
        None => {
            usual.push(Rendition::new(shown, post.size("image_width", "image_height")));
            Vec::new()
        }
    };
    item_with_pictures(&usual, &larger, ask.min_size)
}
