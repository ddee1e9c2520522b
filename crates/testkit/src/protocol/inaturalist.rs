//! An item's first tag is its taxon, and the others are that taxon's ancestors. Quirks: ancestors are named only in the
//! identifications, and the licence filter passes an observation if any one of its photos matches.

use serde_json::{Value, json};

use super::{Asked, Post};

/// Clear of the real site's small numbers.
const FIRST_TAXON: usize = 1_000_000;

fn license_code(post: &Post) -> Option<String> {
    match post.license_family().as_str() {
        "" => None,
        "cc0" | "pdm" => Some("cc0".into()),
        family => Some(format!("cc-{family}")),
    }
}

pub fn search(asked: &Asked) -> Value {
    let request = asked.request;
    let mut posts = match request.query.get("taxon_name") {
        Some(name) => asked.shelf.mentioning(&[name]),
        None => {
            let taxon = request.numeric("taxon_id", 0);
            asked.shelf.matching(|number, _| FIRST_TAXON + number == taxon)
        }
    };
    let below = request.numeric("id_below", usize::MAX);
    posts.retain(|post| post.id < below && asked.allows("photo_license", &license_code(post).unwrap_or_default()));
    let size = request.numeric("per_page", 30).min(200);
    let results: Vec<_> = posts.iter().take(size).map(|post| observation(asked, post)).collect();
    json!({"total_results": posts.len(), "page": 1, "per_page": size, "results": results})
}

fn observation(asked: &Asked, post: &Post) -> Value {
    let taxon = |tag: &String| {
        let id = asked.shelf.tag_number(tag).map(|number| FIRST_TAXON + number);
        json!({"id": id, "name": format!("{tag} vulgaris"), "preferred_common_name": tag})
    };
    let lineage: Vec<_> = post.tags.iter().rev().map(taxon).collect();
    let mut own = lineage.last().cloned().unwrap_or(json!({}));
    own["ancestor_ids"] = lineage.iter().map(|taxon| taxon["id"].clone()).collect();
    let mut identified = own.clone();
    identified["ancestors"] = lineage[..lineage.len().saturating_sub(1)].into();
    let closed = json!({"id": 0, "license_code": null, "url": format!("http://{}/images/0/square.jpg", asked.host)});
    let photo = json!({
        "id": post.id,
        "license_code": license_code(post),
        "url": asked.picture_url(post, "square.jpg"),
        "original_dimensions": {"width": 2048, "height": 1365},
    });
    json!({
        "id": post.id,
        "uri": format!("https://www.inaturalist.org/observations/{}", post.id),
        "tags": [],
        "taxon": own,
        "identifications": [{"taxon": identified}],
        "user": {"login": post.creator(), "name": null},
        "photos": [closed, photo],
    })
}
