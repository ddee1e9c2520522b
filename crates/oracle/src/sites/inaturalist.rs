//! iNaturalist's observations. Taxa are the tags: they are queried by number and read by name.

use serde_json::Value;
use tiara_core::LicenseFamily::{self, By, ByNc, ByNcNd, ByNcSa, ByNd, BySa, Cc0};
use tiara_core::{Cause, Item, OracleError, SourceSettings, Tag};

use crate::site::{Ask, DAY, Fields, Listing, Profile, Reply, Site};
use crate::text::fold;

/// Words that occur in many species' common names.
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
            // An observation takes tens of kilobytes.
            page_size: 100,
            max_page_size: 200,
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

    fn query(&self, ask: &Ask) -> Vec<(&'static str, String)> {
        let code = |family: &LicenseFamily| if *family == Cc0 { family.to_string() } else { format!("cc-{family}") };
        let taxon = ask.tag.query();
        let mut query = vec![
            (if taxon.bytes().all(|byte| byte.is_ascii_digit()) { "taxon_id" } else { "taxon_name" }, taxon.into()),
            ("photos", "true".into()),
            ("photo_license", ask.licenses.iter().map(code).collect::<Vec<_>>().join(",")),
            ("order_by", "id".into()),
            ("order", "desc".into()),
            ("per_page", ask.page_size.to_string()),
        ];
        // Numbered pages end at 10,000 results, and walking down by id never does.
        query.extend(ask.position.map(|id| ("id_below", id.to_string())));
        query
    }

    fn read(&self, ask: &Ask, reply: &Reply) -> Result<Listing, OracleError> {
        let body = reply.json(&ask.source)?;
        let found = body["results"].as_array().ok_or_else(|| reply.unreadable())?;
        let more = body.number("total_results").is_some_and(|total| total > found.len() as u64);
        let next = found.iter().filter_map(|observation| observation.number("id")).min().filter(|_| more);
        Ok(Listing { entries: found.iter().map(|observation| item(observation, ask)).collect(), next })
    }
}

/// An observation's photos are of one organism, so only the first that has an acceptable licence is used.
fn item(observation: &Value, ask: &Ask) -> Result<Item, Cause> {
    let id = observation.id("id")?;
    let acceptable = |photo: &&Value| photo.text("license_code").is_some_and(|code| ask.accepts(&code));
    let photo = observation.list("photos").iter().find(acceptable).ok_or(Cause::License)?;
    let square = photo.text("url").ok_or(Cause::Unreadable)?;
    let (taxon, user) = (&observation["taxon"], &observation["user"]);
    Ok(Item {
        tags: lineage(observation),
        url: square.replace("/square.", "/medium."),
        large_url: Some(square.replace("/square.", "/large.")),
        page_url: Some(format!("https://www.inaturalist.org/observations/{id}")),
        title: name(taxon),
        creator: user.text("name").or(user.text("login")),
        license: photo.text("license_code"),
        size: photo["original_dimensions"].size("width", "height"),
        id,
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
    let tag = |taxon: &Value| Some(Tag::with_text(&taxon.number("id")?.to_string(), &fold(&name(taxon)?)));
    std::iter::once(taxon).chain(above).filter_map(tag).collect()
}
