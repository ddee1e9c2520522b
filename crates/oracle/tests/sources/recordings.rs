//! Replies recorded from the real sites, played back by a stand-in. No URL inside them is ever fetched.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use serde::Deserialize;
use serde_json::{Value, json};
use tiara_core::{Cause, OracleError, Page};
use tiara_testkit::{Fault, Protocol};

use crate::support::{Subject, Verdict, texts, verdict};

const REPLIES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../../shared/reference/replies");

enum Expected {
    /// How many items are kept, and how many are skipped.
    Page(usize, u32),
    Error(Verdict),
    /// A reply to a request that we never make. Should it come anyway, it must give no items.
    Foreign,
}

fn expected(name: &str) -> Expected {
    use Expected::{Error, Foreign, Page};
    match name {
        "flickr/search_by_date_2020.json" => Page(30, 0),
        "flickr/search_user_all_extras_2013.json" => Page(0, 2),
        "flickr/search_tag_sunset_10.xml" => Page(0, 10),
        "flickr/search_tag_botany_page1.xml" => Page(1, 99),
        "flickr/search_tag_botany_page2.xml" => Page(1, 99),
        "flickr/search_tag_nature_100.xml" => Page(19, 81),
        "flickr/search_empty.xml" | "openverse/search_empty.json" | "inaturalist/observations_empty.json" => Page(0, 0),
        "flickr/error_100_invalid_key.json" | "flickr/error_100_invalid_key.xml" => Error(Verdict::FixKey),
        "flickr/error_112_unknown_method.json" | "flickr/error_1_photo_not_found.xml" => {
            Error(Verdict::GiveUp(Cause::Refused))
        }
        "flickr/error_201_unavailable.xml" => Error(Verdict::Retry(Cause::ServerError)),
        "flickr/error_201_malformed_json.txt" => Error(Verdict::Retry(Cause::Unreadable)),
        "flickr/error_429_html.txt" | "openverse/error_429_throttled.json" => Error(Verdict::Pause(None)),
        "flickr/cdn_404_empty.txt" => Error(Verdict::GiveUp(Cause::NotFound)),
        "openverse/search_two_results.json" | "commons/search_v2_2026.json" => Page(2, 0),
        "commons/allimages_50_v1.json" => Page(50, 0),
        "commons/allimages_last_page_v1.json" => Page(28, 0),
        "commons/continue_1_of_3.json" => Page(9, 0),
        "commons/continue_2_of_3.json" | "commons/continue_3_of_3.json" => Page(0, 9),
        "safebooru/posts_2023.xml" => Page(5, 0),
        "danbooru/posts_2023.json" => Page(0, 5),
        "danbooru/post_by_id_2025.json" | "inaturalist/observations_page1.json" => Page(1, 0),
        _ if name.starts_with("commons/error_") => Error(Verdict::GiveUp(Cause::Refused)),
        "openverse/search_empty.headers.txt"
        | "commons/category_prefix_search.xml"
        | "safebooru/post_by_id_2025.json"
        | "inaturalist/species_counts.json"
        | "inaturalist/taxa_autocomplete.json" => Foreign,
        _ if ["/tags_", "flickr/licenses_", "flickr/getinfo_", "commons/title_"]
            .iter()
            .any(|part| name.contains(part)) =>
        {
            Foreign
        }
        _ => panic!("say what {name} should give"),
    }
}

/// Flickr's two forms differ only in that an element's attributes are an object's fields.
fn flickr_json(xml: &str) -> Value {
    #[derive(Deserialize)]
    struct Response {
        photos: Option<Photos>,
        err: Option<Attributes>,
    }
    #[derive(Deserialize)]
    struct Photos {
        #[serde(rename = "@pages")]
        pages: u64,
        #[serde(default)]
        photo: Vec<Attributes>,
    }
    type Attributes = BTreeMap<String, String>;
    let fields = |attributes: Attributes| attributes.into_iter().map(|(name, value)| (name.replace('@', ""), value));
    match quick_xml::de::from_str(xml).unwrap() {
        Response { photos: Some(Photos { pages, photo }), .. } => {
            json!({"photos": {"pages": pages, "photo": photo.into_iter().map(|it| fields(it).collect()).collect::<Vec<Value>>()}})
        }
        Response { err, .. } => fields(err.unwrap_or_default()).chain([("stat".into(), "fail".into())]).collect(),
    }
}

async fn play(name: &str) -> Result<Page, OracleError> {
    let recorded = fs::read_to_string(Path::new(REPLIES).join(name)).unwrap();
    let (site, file) = name.split_once('/').unwrap();
    let body = match (site, file) {
        ("flickr", _) if file.ends_with(".xml") && (file.starts_with("search") || file.starts_with("error")) => {
            flickr_json(&recorded).to_string()
        }
        ("danbooru", "post_by_id_2025.json") => format!("[{recorded}]"),
        _ => recorded,
    };
    let status = [429, 404].into_iter().find(|status| file.contains(&format!("_{status}_"))).unwrap_or(200);
    let subject = Subject::synthetic(Protocol::ALL.into_iter().find(|it| it.to_string() == site).unwrap(), 1);
    subject.fail_with(Fault::reply(status, body));
    // A number, so that iNaturalist has no name to look up first.
    subject.first_page("1").await
}

#[tokio::test]
#[ignore = "needs ../shared"]
async fn every_recorded_reply_gives_what_it_should() {
    let folders = fs::read_dir(REPLIES).unwrap().map(|entry| entry.unwrap()).filter(|entry| entry.path().is_dir());
    let mut sites: Vec<_> = folders.map(|entry| entry.file_name().into_string().unwrap()).collect();
    // Gelbooru is no source of ours: it refuses hotlinks.
    sites.retain(|site| site != "gelbooru");
    assert_eq!(sites.len(), Protocol::ALL.len());
    for site in sites {
        for file in fs::read_dir(Path::new(REPLIES).join(&site)).unwrap() {
            let name = format!("{site}/{}", file.unwrap().file_name().display());
            match (expected(&name), play(&name).await) {
                (Expected::Page(kept, skipped), page) => {
                    let page = page.unwrap();
                    assert_eq!((page.items.len(), page.skipped.values().sum()), (kept, skipped), "{name}");
                    assert!(page.items.iter().all(|item| item.page_url.is_some() && item.size.is_some()), "{name}");
                }
                (Expected::Error(expected), page) => assert_eq!(verdict(page), expected, "{name}"),
                (Expected::Foreign, page) => assert!(page.unwrap_or_default().items.is_empty(), "{name}"),
            }
        }
    }
}

#[tokio::test]
#[ignore = "needs ../shared"]
async fn recorded_items_are_read_field_by_field() {
    let first = async |name| play(name).await.unwrap().items[0].clone();

    let flickr = first("flickr/search_by_date_2020.json").await;
    assert_eq!(flickr.url, "https://live.staticflickr.com/65535/49514337848_bbdbb5f761.jpg");
    assert_eq!(flickr.page_url.as_deref(), Some("https://www.flickr.com/photos/7478087@N06/49514337848"));
    assert_eq!((flickr.license.as_deref(), flickr.size), (Some("by-nc-sa-2.0"), Some((660, 1024))));

    let openverse = first("openverse/search_two_results.json").await;
    assert!(openverse.url.ends_with("/thumb/") && texts(&openverse).contains(&"castle"));
    assert!(openverse.credit().contains("by Dimitry B (CC BY 2.0, https://creativecommons.org/licenses/by/2.0/)"));

    let commons = first("commons/search_v2_2026.json").await;
    assert_eq!(texts(&commons), ["John S. Mosby", "43rd Battalion, Virginia Cavalry", "Civil War Glass Negatives"]);
    assert_eq!((commons.tags[0].query(), commons.license.as_deref()), ("Category:john s. mosby", Some("pdm")));

    let safebooru = first("safebooru/posts_2023.xml").await;
    assert_eq!(texts(&safebooru), ["1girl", "jojo no kimyou na bouken", "parody", "pose", "seseren"]);

    let danbooru = first("danbooru/post_by_id_2025.json").await;
    assert!(danbooru.url.contains("/360x360/") && !texts(&danbooru).contains(&"highres"));
    assert_eq!((danbooru.creator.as_deref(), danbooru.tags.len()), (Some("mikurumikurumi"), 14));

    let inaturalist = first("inaturalist/observations_page1.json").await;
    assert_eq!(inaturalist.url, "https://static.inaturalist.org/photos/92152429/medium.jpg?1598551272");
    assert_eq!((inaturalist.tags[0].query(), inaturalist.tags[0].text()), ("48662", "monarch"));
    assert!(texts(&inaturalist).contains(&"butterflies and moths"));
}
