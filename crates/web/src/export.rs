//! A search's results as files: the pictures, `results.jsonl` and `CREDITS.md`.

use bytes::Bytes;
use futures::{Stream, StreamExt, stream};
use serde::Serialize;
use tiara_core::{ApiResult, Hit, ImageSize, Report, Searches};

pub(crate) const RESULTS: &str = "results.jsonl";
pub(crate) const CREDITS: &str = "CREDITS.md";
const DOWNLOADS_AT_ONCE: usize = 8;
const LONGEST_STEM: usize = 60;

/// Yields the pictures one by one, so that memory does not grow with their number, and then the files about them.
pub struct Export<'a> {
    searches: &'a dyn Searches,
    report: &'a Report,
    /// Each result's file, if its picture came.
    names: Vec<Option<String>>,
    /// A sentence for each picture that did not.
    pub problems: Vec<String>,
}

#[derive(Serialize)]
struct Line<'a> {
    search: &'a str,
    rank: usize,
    file_name: Option<&'a str>,
    #[serde(flatten)]
    hit: &'a Hit,
}

impl<'a> Export<'a> {
    pub fn new(searches: &'a dyn Searches, report: &'a Report) -> Self {
        Self { searches, report, names: Vec::new(), problems: Vec::new() }
    }

    pub fn pictures(&mut self) -> impl Stream<Item = (String, Bytes)> + Send {
        let (searches, report) = (self.searches, self.report);
        let downloads: Vec<_> = report.results.iter().map(|hit| largest(searches, &report.summary.id, hit)).collect();
        stream::iter(downloads).buffered(DOWNLOADS_AT_ONCE).filter_map(move |download| {
            let (rank, hit) = (self.names.len() + 1, &report.results[self.names.len()]);
            let file = download.map(|picture| (file_name(rank, report.results.len(), hit, &picture), picture));
            self.names.push(file.as_ref().ok().map(|(name, _)| name.clone()));
            std::future::ready(
                file.map_err(|error| self.problems.push(format!("no picture for {}: {error}", hit.id))).ok(),
            )
        })
    }

    /// Call this after `pictures`.
    pub fn documents(&self) -> Vec<(&'static str, String)> {
        vec![(RESULTS, self.lines().map(|line| json_line(&line)).collect()), (CREDITS, self.credits())]
    }

    fn lines(&self) -> impl Iterator<Item = Line<'_>> {
        let results = self.report.results.iter().zip(&self.names).zip(1..);
        results.map(|((hit, name), rank)| Line {
            search: &self.report.summary.id,
            rank,
            file_name: name.as_deref(),
            hit,
        })
    }

    fn credits(&self) -> String {
        let credit = |line: Line| {
            let file = line.file_name.map(|name| format!("`{name}`: ")).unwrap_or_default();
            format!("- {file}{}\n", markdown_text(&line.hit.credit))
        };
        let notices = self.report.notices.iter().map(|notice| format!("\n{notice}\n"));
        ["# Credits\n\n".to_owned()].into_iter().chain(self.lines().map(credit)).chain(notices).collect()
    }
}

fn json_line(line: &Line) -> String {
    format!("{}\n", serde_json::to_string(line).expect("a result has only plain fields"))
}

async fn largest(searches: &dyn Searches, search: &str, hit: &Hit) -> ApiResult<Bytes> {
    match searches.image(search, &hit.id, ImageSize::Large).await {
        Err(_) => searches.image(search, &hit.id, ImageSize::Scored).await,
        large => large,
    }
}

/// Ids come from strangers, so only letters and digits reach the file system. The extension follows the bytes.
fn file_name(rank: usize, count: usize, hit: &Hit, picture: &[u8]) -> String {
    let plain = |c: char| if c.is_ascii_alphanumeric() { c } else { '_' };
    let stem: String = hit.id.chars().map(plain).take(LONGEST_STEM).collect();
    let digits = count.to_string().len().max(2);
    format!("{rank:0digits$}-{stem}.{}", tiara_scorer::sniff(picture).unwrap_or("bin"))
}

fn markdown_text(text: &str) -> String {
    let escape = |c: char| match c {
        '\\' | '`' | '*' | '[' | ']' | '<' | '>' | '&' | '~' => format!("\\{c}"),
        c if c.is_control() => " ".to_owned(),
        c => c.to_string(),
    };
    text.chars().map(escape).collect()
}
