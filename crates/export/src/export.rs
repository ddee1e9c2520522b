//! A search's results as files: the pictures, the tables that list them, their credits and the report.

use std::collections::{BTreeSet, HashMap};
use std::path::PathBuf;

use bytes::Bytes;
use futures::future::OptionFuture;
use futures::{Stream, StreamExt, stream};
use tiara_core::{ApiError, ApiResult, Hit, ImageSize, ItemId, Report, Searches, remote_url};
use tiara_pictures::inspect_bytes;

use crate::tables::{Row, csv, json_lines};
use crate::{report, thumbnail};

pub(crate) const RESULTS: &str = "results.jsonl";
/// What an export writes after the pictures.
pub(crate) const DOCUMENTS: [&str; 5] = [RESULTS, "results.csv", "metadata.jsonl", "CREDITS.md", "report.html"];
pub(crate) const CREDITS_TITLE: &str = "# Credits\n\n";
const DOWNLOADS_AT_ONCE: usize = 8;
const LONGEST_STEM: usize = 60;
/// Hugging Face's loaders put a file into a split if its name holds one of these words in lower case.
const SPLIT_WORDS: [&str; 10] =
    ["train", "training", "validation", "valid", "dev", "val", "test", "testing", "eval", "evaluation"];

/// Yields the pictures one by one, so that memory does not grow with their number, and then the files about them.
pub struct Export<'a> {
    searches: &'a dyn Searches,
    pub(crate) report: &'a Report,
    /// Each result, with its file and that file's own size if its picture came.
    written: Vec<(Hit, Option<String>)>,
    thumbnails: report::Thumbnails,
    /// A sentence for each picture that did not.
    pub problems: Vec<String>,
}

impl<'a> Export<'a> {
    pub fn new(searches: &'a dyn Searches, report: &'a Report) -> Self {
        Self { searches, report, written: Vec::new(), thumbnails: Default::default(), problems: Vec::new() }
    }

    /// Whether there are results, and none has its picture.
    pub fn has_failed(&self) -> bool {
        !self.problems.is_empty() && self.problems.len() == self.written.len()
    }

    /// `spares` are files from an earlier export, for pictures that the source no longer delivers.
    pub fn pictures(&mut self, spares: &HashMap<ItemId, PathBuf>) -> impl Stream<Item = (String, Bytes)> + Send {
        let Self { searches, report, .. } = *self;
        let fetch = move |index: usize| async move {
            let hit = &report.results[index];
            let picture = largest(searches, &report.summary.id, hit, spares.get(&hit.id)).await?;
            let is_in_report = index < report::MOST_RESULTS;
            let small = if is_in_report { thumbnail::of(picture.clone(), thumbnail::TILE).await.ok() } else { None };
            let size = measured(hit, &picture).await;
            ApiResult::Ok((picture, size, small))
        };
        stream::iter(0..report.results.len()).map(fetch).buffered(DOWNLOADS_AT_ONCE).filter_map(move |download| {
            let mut hit = report.results[self.written.len()].clone();
            let rank = self.written.len() + 1;
            let file = download.map(|(picture, size, small)| {
                (hit.width, hit.height) = size;
                self.thumbnails.extend(small.map(|small| (hit.id.clone(), small)));
                (file_name(rank, report.results.len(), &hit, &picture), picture)
            });
            let id = hit.id.clone();
            self.written.push((hit, file.as_ref().ok().map(|(name, _)| name.clone())));
            std::future::ready(file.map_err(|error| self.problems.push(format!("no picture for {id}: {error}"))).ok())
        })
    }

    /// Call this after `pictures`.
    pub async fn documents(&mut self) -> impl Iterator<Item = (&'static str, String)> + use<> {
        let page = report::page(self.searches, self.report, std::mem::take(&mut self.thumbnails)).await;
        // Hugging Face's `imagefolder` looks for the name metadata.jsonl, and refuses a row that has no file.
        let metadata = json_lines(self.rows().filter(|row| row.file_name.is_some()));
        DOCUMENTS.into_iter().zip([json_lines(self.rows()), csv(self.rows()), metadata, self.credits(), page])
    }

    fn rows(&self) -> impl Iterator<Item = Row<'_>> {
        let results = self.written.iter().zip(1..);
        results.map(|((hit, name), rank)| Row {
            search: &self.report.summary.id,
            rank,
            file_name: name.as_deref(),
            hit,
        })
    }

    fn credits(&self) -> String {
        let credit = |row: Row| {
            let file = row.file_name.map(|name| format!("`{name}`: ")).unwrap_or_default();
            format!("- {file}{}\n", markdown_text(&row.hit.credit))
        };
        let licenses: BTreeSet<_> = self.rows().filter_map(|row| row.hit.license_in_words.as_deref()).collect();
        let licenses = (!licenses.is_empty())
            .then(|| format!("\nLicences: {}.\n", markdown_text(&Vec::from_iter(licenses).join("; "))));
        let notices = self.report.notices.iter().map(|notice| format!("\n{notice}\n"));
        [CREDITS_TITLE.to_owned()].into_iter().chain(self.rows().map(credit)).chain(licenses).chain(notices).collect()
    }
}

async fn largest(searches: &dyn Searches, search: &str, hit: &Hit, spare: Option<&PathBuf>) -> ApiResult<Bytes> {
    // If the original's host opts out, no smaller copy may stand in for it.
    if let large @ (Ok(_) | Err(ApiError::Forbidden(_))) = searches.image(search, &hit.id, ImageSize::Large).await {
        return large;
    }
    let scored = searches.image(search, &hit.id, ImageSize::Scored).await;
    let spare = OptionFuture::from(spare.map(tokio::fs::read)).await.and_then(Result::ok).map(Bytes::from);
    match (spare, scored) {
        (Some(spare), Ok(scored)) if !are_copies(&spare, &scored).await => Ok(scored),
        (Some(spare), _) => Ok(spare),
        (None, scored) => scored,
    }
}

async fn are_copies(a: &Bytes, b: &Bytes) -> bool {
    a == b
        || matches!((inspect_bytes(a.clone()).await, inspect_bytes(b.clone()).await), (Ok((_, a)), Ok((_, b))) if a.matches(&b))
}

/// A site may misstate a size. A local file is the one that was scored, so it has been measured already.
async fn measured(hit: &Hit, picture: &Bytes) -> (u32, u32) {
    let stated = (hit.width, hit.height);
    if remote_url(&hit.url).is_none() {
        return stated;
    }
    inspect_bytes(picture.clone()).await.map_or(stated, |(size, _)| size)
}

/// Ids come from strangers, so only letters and digits reach the file system. The extension follows the bytes.
fn file_name(rank: usize, count: usize, hit: &Hit, picture: &[u8]) -> String {
    let plain = |c: char| if c.is_ascii_alphanumeric() { c } else { '_' };
    let mut stem: Vec<char> = hit.id.chars().map(plain).take(LONGEST_STEM).collect();
    for word in stem.split_mut(|c| !c.is_ascii_alphabetic()) {
        if SPLIT_WORDS.contains(&String::from_iter(&*word).as_str()) {
            word[0].make_ascii_uppercase();
        }
    }
    let digits = count.to_string().len().max(2);
    format!("{rank:0digits$}-{}.{}", String::from_iter(stem), tiara_pictures::sniff(picture).unwrap_or("bin"))
}

fn markdown_text(text: &str) -> String {
    let escape = |c: char| match c {
        '\\' | '`' | '*' | '[' | ']' | '<' | '>' | '&' | '~' => format!("\\{c}"),
        c if c.is_control() => " ".to_owned(),
        c => c.to_string(),
    };
    text.chars().map(escape).collect()
}
