//! An item's first tag is its taxon, and the others are that taxon's ancestors. Quirks: ancestors are named only in the
//! identifications, the licence filter passes an observation if any one of its photos matches, a hidden photo keeps
//! its licence, `taxon_name` does not reach descendants, and names are completed loosely.

use serde_json::{Value, json};

use super::{Exchange, Post};

/// Clear of the real site's small numbers.
const FIRST_TAXON: usize = 1_000_000;

fn license_code(post: &Post) -> Option<String> {
    match post.license_family().as_str() {
        "" => None,
        "cc0" | "pdm" => Some("cc0".into()),
        family => Some(format!("cc-{family}")),
    }
}

fn taxon(number: usize, tag: &str) -> Value {
    json!({"id": FIRST_TAXON + number, "name": format!("{tag} vulgaris"), "preferred_common_name": tag})
}

/// The taxa with a word that starts with the query, the most observed first.
pub fn autocomplete(exchange: &Exchange) -> Value {
    let start = format!(" {}", exchange.request.param("q"));
    let mut found: Vec<_> = exchange.posts.tags().filter(|(_, tag, _)| format!(" {tag}").contains(&start)).collect();
    found.sort_by_key(|&(_, _, count)| std::cmp::Reverse(count));
    let result = |&(number, tag, count): &(usize, &str, usize)| {
        let mut taxon = taxon(number, tag);
        taxon["observations_count"] = count.into();
        taxon["matched_term"] = tag.into();
        taxon
    };
    let results: Vec<_> = found.iter().take(exchange.request.numeric("per_page", 10).min(30)).map(result).collect();
    json!({"total_results": found.len(), "page": 1, "per_page": results.len(), "results": results})
}

pub fn search(exchange: &Exchange) -> Value {
    let request = exchange.request;
    let mut posts = match request.query.get("taxon_id") {
        Some(taxa) => exchange.posts.matching(|number, _| lists(taxa, number)),
        None => exchange.posts.matching(|_, _| true),
    };
    let holds = |post: &Post, name: &str, value: &str| match name {
        "ident_taxon_id" => {
            post.tags.iter().filter_map(|tag| exchange.posts.tag_number(tag)).any(|tag| lists(value, tag))
        }
        "taxon_name" => post.tags.first().is_some_and(|own| own.split(' ').any(|word| word == value)),
        "q" => post.mentions(value) || post.title().to_lowercase().contains(value),
        "spam" => !exchange.filters || post.has("spam") == (value == "true"),
        _ => true,
    };
    posts.retain(|post| request.query.iter().all(|(name, value)| holds(post, name, value)));
    let below = request.numeric("id_below", usize::MAX);
    posts.retain(|post| post.id < below && exchange.allows("photo_license", &license_code(post).unwrap_or_default()));
    let size = request.numeric("per_page", 30).min(200);
    let results: Vec<_> = posts.iter().take(size).map(|post| observation(exchange, post)).collect();
    json!({"total_results": posts.len(), "page": 1, "per_page": size, "results": results})
}

fn observation(exchange: &Exchange, post: &Post) -> Value {
    let lineage: Vec<_> =
        post.tags.iter().rev().filter_map(|tag| Some(taxon(exchange.posts.tag_number(tag)?, tag))).collect();
    let mut own = lineage.last().cloned().unwrap_or(json!({}));
    own["ancestor_ids"] = lineage.iter().map(|taxon| taxon["id"].clone()).collect();
    let mut identified = own.clone();
    identified["ancestors"] = lineage[..lineage.len().saturating_sub(1)].into();
    let closed = json!({"id": 0, "license_code": null, "url": format!("http://{}/images/0/square.jpg", exchange.host)});
    let photo = json!({
        "id": post.id,
        "license_code": license_code(post),
        "url": exchange.picture_url(post, if post.withdrawn { "assets/media-hidden-square.png" } else { "square.jpg" }),
        "hidden": post.withdrawn,
        "flags": [],
        "original_dimensions": {"width": 2048, "height": 1365},
    });
    json!({
        "id": post.id,
        "uri": format!("https://www.inaturalist.org/observations/{}", post.id),
        "tags": [],
        "spam": post.has("spam"),
        "taxon": own,
        "identifications": [{"taxon": identified}],
        "user": {"login": post.creator(), "name": null},
        "photos": [closed, photo],
    })
}

/// Whether a list of taxa, parted by commas, has the tag with this number.
fn lists(taxa: &str, number: usize) -> bool {
    taxa.split(',').any(|taxon| taxon.parse() == Ok(FIRST_TAXON + number))
}
