//! `report.html`: the page's grid and figures in one file, with their data and pictures.

use std::collections::BTreeMap;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use maud::{DOCTYPE, PreEscaped, html};
use sha2::{Digest, Sha256};
use tiara_core::{ImageSize, ItemId, Report, Searches, State};

use crate::view::View;
use crate::{assets, thumbnail};

/// Keeps the file to about ten megabytes.
pub const MOST_RESULTS: usize = 300;

pub type Thumbnails = BTreeMap<ItemId, Vec<u8>>;

pub async fn page(searches: &dyn Searches, report: &Report, mut thumbnails: Thumbnails) -> String {
    let mut view = View::new(report.clone());
    view.report.results.truncate(MOST_RESULTS);
    for milestone in &view.milestones {
        if !thumbnails.contains_key(&milestone.id)
            && let Ok(picture) = searches.image(&report.summary.id, &milestone.id, ImageSize::Scored).await
            && let Ok(small) = thumbnail::of(picture, thumbnail::TILE).await
        {
            thumbnails.insert(milestone.id.clone(), small);
        }
    }
    // A report is made to be passed on, so it does not say where on this machine a collection is.
    if let Some(name) = std::path::Path::new(&report.summary.source).file_name() {
        view.report.summary.source = name.to_string_lossy().into_owned();
    }
    // Nor does it repeat a user's command line or what the command printed, either of which may hold a secret.
    let summary = &mut view.report.summary;
    summary.message.take_if(|_| summary.state == State::Failed);
    if !report.ratable && !summary.attached {
        summary.objective = "your own scorer".to_owned();
    }
    view.report.results.iter_mut().chain(&mut view.report.questions).for_each(|hit| hit.url.clear());
    let data = serde_json::json!({ "view": view, "exported": report.results.len() });
    let results = view.report.results.iter().map(|hit| (&hit.id, &hit.credit));
    let shown = results.chain(view.milestones.iter().map(|point| (&point.id, &point.credit)));
    let pictures = shown.filter_map(|(id, credit)| Some((id, credit, BASE64_STANDARD.encode(thumbnails.remove(id)?))));

    let style = joined(".css");
    let script = joined(".js");
    let policy = format!(
        "default-src 'none'; img-src data:; style-src '{}'; script-src '{}'; base-uri 'none'; form-action 'none'",
        hash(&style),
        hash(&script)
    );
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta http-equiv="Content-Security-Policy" content=(policy);
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { "Tiara: " (view.report.summary.objective) }
                style { (PreEscaped(style)) }
            }
            body {
                // The script takes its pictures from this list, which is what a viewer without scripts shows.
                main data-report=(data) {
                    h1 { (view.report.summary.objective) }
                    ol.plain-results {
                        @for (id, credit, jpeg) in pictures {
                            li { img data-item=(id) alt="" src={ "data:image/jpeg;base64," (jpeg) }; p { (credit) } }
                        }
                    }
                    @for notice in &report.notices { p { (notice) } }
                }
                script type="module" { (PreEscaped(script)) }
            }
        }
    };
    page.into_string()
}

/// The files of one kind as one text. Modules that are joined need no imports.
fn joined(extension: &str) -> String {
    let files = assets::SHARED.iter().chain(assets::REPORT).filter(|asset| asset.name.ends_with(extension));
    let lines = files.flat_map(|asset| asset.text.lines()).filter(|line| !line.starts_with("import "));
    lines.collect::<Vec<_>>().join("\n")
}

fn hash(text: &str) -> String {
    format!("sha256-{}", BASE64_STANDARD.encode(Sha256::digest(text)))
}
