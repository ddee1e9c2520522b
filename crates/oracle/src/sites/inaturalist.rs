//! iNaturalist's observations. Taxa are the tags: they are queried by number and read by name.

use serde_json::Value;
use tiara_core::LicenseFamily::{self, By, ByNc, ByNcNd, ByNcSa, ByNd, BySa, Cc0};
use tiara_core::{Cause, Item, OracleError, SourceSettings, Tag};

use crate::site::{
    ApiResponse, DAY, Fields, Listing, Lookup, PageRequest, Profile, Rendition, Site, item_with_pictures,
};
use crate::text::fold;

/// Common names of well-known groups and species.
const STARTING_TAGS: &str = "butterfly, beetle, frog, snake, spider, owl, duck, squirrel, deer, fish, orchid, oak, \
    mushroom, crab, turtle, lizard, bee, moth, hawk, eagle, heron, gull, sparrow, finch, warbler, woodpecker, \
    hummingbird, kingfisher, parrot, penguin, swan, goose, pigeon, crow, bear, fox, wolf, dog, cat, lion, monkey, \
    elephant, giraffe, zebra, horse, cattle, sheep, rabbit, mouse, bat, seal, whale, dolphin, kangaroo, salamander, \
    toad, gecko, crocodile, shark, ray, eel, octopus, snail, slug, jelly, coral, anemone, sea star, urchin, shrimp, ant, \
    wasp, fly, dragonfly, grasshopper, mantis, scorpion, centipede, rose, daisy, lily, violet, sunflower, thistle, \
    cactus, fern, moss, grass, palm, pine, maple, berry, lichen, bolete, kelp";

pub struct INaturalist;

impl Site for INaturalist {
    fn profile(&self, _: &SourceSettings) -> Profile {
        Profile {
            title: "iNaturalist",
            endpoint: "https://api.inaturalist.org/v1/observations",
            quota: "60/1m,10000/1d",
            concurrency: 2,
            // Well under the 5 GB an hour and 24 GB a day at which a client risks a block.
            image_quota: "500/1m,100000/1d",
            image_concurrency: 4,
            image_domain: Some("inaturalist-open-data.s3.amazonaws.com"),
            // An observation takes tens of kilobytes.
            page_size: 100,
            max_page_size: 200,
            tags_at_once: 2,
            keep_for: 7 * DAY,
            licenses: vec![Cc0, By, BySa, ByNd, ByNc, ByNcSa, ByNcNd],
            starting_tags: STARTING_TAGS,
            ..Profile::default()
        }
    }

    /// A comma would start another name.
    fn tag(&self, words: &str) -> Option<Tag> {
        let words = fold(words);
        (words.contains(char::is_alphanumeric) && !words.contains(',')).then(|| Tag::new(&words))
    }

    fn query(&self, ask: &PageRequest) -> Vec<(&'static str, String)> {
        let code = |family: &LicenseFamily| if *family == Cc0 { family.to_string() } else { format!("cc-{family}") };
        let mut query = vec![
            ("photos", "true".into()),
            ("spam", "false".into()),
            ("photo_license", ask.licenses.iter().map(code).collect::<Vec<_>>().join(",")),
            ("order_by", "id".into()),
            ("order", "desc".into()),
            ("per_page", ask.page_size.to_string()),
        ];
        // A list in `taxon_id` would match any of its taxa. A second taxon is looked for in the identifications, and
        // words that name none in the observer's tags and notes.
        let (taxa, words): (Vec<_>, Vec<_>) = ask.tags.iter().map(Tag::query).partition(|tag| is_number(tag));
        query.extend(["taxon_id", "ident_taxon_id"].into_iter().zip(taxa.into_iter().map(String::from)));
        query.extend(words.first().map(|words| ("q", words.to_string())));
        // Numbered pages end at 10,000 results, and walking down by id never does.
        query.extend(ask.position.map(|id| ("id_below", id.to_string())));
        query
    }

    fn read(&self, ask: &PageRequest, reply: &ApiResponse) -> Result<Listing, OracleError> {
        let body = reply.json(&ask.source)?;
        let found = body["results"].as_array().ok_or_else(|| reply.unreadable())?;
        let more = body.number("total_results").is_some_and(|total| total > found.len() as u64);
        let next = found.iter().filter_map(|observation| observation.number("id")).min().filter(|_| more);
        Ok(Listing { entries: found.iter().map(|observation| item(observation, ask)).collect(), next })
    }

    /// `taxon_name` would match every taxon with those words in a name, and none of their descendants.
    fn lookup(&self, tag: &Tag) -> Option<Lookup> {
        let query = vec![("q", tag.query().into()), ("per_page", "30".into())];
        (!is_number(tag.query())).then_some(Lookup { path: "taxa/autocomplete", query, choose: taxon_named })
    }
}

fn is_number(tag: &str) -> bool {
    tag.bytes().all(|byte| byte.is_ascii_digit())
}

/// The most observed taxon of that name, or else of those whose name ends in it. So `owl` is "Owls", or failing that
/// "Barn Owl", and never "Owl Butterflies".
fn taxon_named(words: &Tag, candidates: &[Value]) -> Option<Tag> {
    let words = words.query();
    let plural_in_ies = words.strip_suffix('y').map(|stem| format!("{stem}ies"));
    let forms: Vec<_> = ["", "s", "es"].iter().map(|end| format!("{words}{end}")).chain(plural_in_ies).collect();
    let likeness = |name: &str| {
        let ends_in_it = || forms.iter().any(|form| name.ends_with(&format!(" {form}")));
        if forms.iter().any(|form| name == form) { Some(2) } else { ends_in_it().then_some(1) }
    };
    let rank = |taxon: &Value| {
        let names = ["name", "preferred_common_name", "matched_term"].into_iter().filter_map(|field| taxon.text(field));
        // A group's name may list its members: "Ducks, Geese, and Swans".
        let best = |name: String| {
            let name = fold(&name);
            let members = name.split(',').flat_map(|part| part.split(" and ")).map(str::trim);
            members.chain([name.as_str()]).filter_map(likeness).max()
        };
        Some((names.filter_map(best).max()?, taxon.number("observations_count")))
    };
    let ranked = candidates.iter().filter_map(|taxon| Some((rank(taxon)?, taxon)));
    ranked.max_by_key(|(rank, _)| *rank).and_then(|(_, taxon)| taxon_tag(taxon))
}

fn taxon_tag(taxon: &Value) -> Option<Tag> {
    Some(Tag::with_text(&taxon.number("id")?.to_string(), &fold(&name(taxon)?)))
}

/// A photo that was hidden or flagged keeps its licence, and its URL leads to a placeholder.
fn is_withdrawn(photo: &Value) -> bool {
    let is_placeholder = |url: String| url.contains("/assets/") || url.contains("/attachment_defaults/");
    photo["hidden"] == true
        || photo.list("flags").iter().any(|flag| flag["resolved"] != true)
        || photo.text("url").is_some_and(is_placeholder)
}

/// An observation's photos are of one organism, so only the first that has an acceptable licence is used.
fn item(observation: &Value, ask: &PageRequest) -> Result<Item, Cause> {
    let id = observation.id("id")?;
    let acceptable = |photo: &&Value| photo.text("license_code").is_some_and(|code| ask.accepts(&code));
    let mut photos = observation.list("photos").iter().filter(acceptable).peekable();
    photos.peek().ok_or(Cause::License)?;
    let photo = photos.find(|photo| !is_withdrawn(photo) && observation["spam"] != true).ok_or(Cause::Placeholder)?;
    let square = photo.text("url").ok_or(Cause::Unreadable)?;
    let original = photo["original_dimensions"].size("width", "height");
    let sized = |name, pixels| Rendition::shrunk(square.replace("/square.", name), original, u32::max, pixels);
    let usual = [sized("/medium.", 500).taken_as_usable(), sized("/large.", 1024)];
    let user = &observation["user"];
    Ok(Item {
        tags: lineage(observation),
        page_url: Some(format!("https://www.inaturalist.org/observations/{id}")),
        title: name(&observation["taxon"]),
        creator: user.text("name").or(user.text("login")),
        license: photo.text("license_code"),
        id,
        ..item_with_pictures(&usual, &[sized("/original.", 2048)], ask.min_size)?
    })
}

fn name(taxon: &Value) -> Option<String> {
    taxon.text("preferred_common_name").or(taxon.text("name"))
}

/// The taxon and those above it. It lists them by number only, and their names come with the identifications.
fn lineage(observation: &Value) -> Vec<Tag> {
    let taxon = &observation["taxon"];
    let named = observation.list("identifications").iter().flat_map(|said| said["taxon"].list("ancestors"));
    let named: Vec<_> = named.chain(taxon.list("ancestors")).collect();
    let above =
        taxon.list("ancestor_ids").iter().rev().filter_map(|id| named.iter().copied().find(|it| it["id"] == *id));
    std::iter::once(taxon).chain(above).filter_map(taxon_tag).collect()
}
