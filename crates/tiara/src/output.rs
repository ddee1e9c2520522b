//! What is printed. Tags and titles come from strangers, so no control character of theirs reaches the terminal.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::io::Write;

use anyhow::Result;
use comfy_table::{ContentArrangement, Table};
use serde::Serialize;
use tiara_core::{Cause, Report, Summary, TenantLimits};

const TAGS_OF_A_RESULT: usize = 6;
const BEST_TAGS: usize = 8;

/// To stdout. A closed pipe is an error that `main` takes quietly.
pub fn print(text: impl Display) -> Result<()> {
    Ok(write!(std::io::stdout().lock(), "{text}")?)
}

pub fn print_json(value: &impl Serialize) -> Result<()> {
    print(format_args!("{}\n", serde_json::to_string(value)?))
}

/// A line on stderr.
pub fn note(text: impl Display) {
    let lines: Vec<String> = text.to_string().lines().map(printable).collect();
    let _nobody_is_reading = writeln!(std::io::stderr(), "{}", lines.join("\n"));
}

pub fn printable(text: &str) -> String {
    let reorders_text = |c| matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    text.replace(|c: char| c.is_control() || reorders_text(c), " ")
}

pub fn score(value: f64) -> String {
    if value == 0. || (0.01..1e7).contains(&value.abs()) { format!("{value:.3}") } else { format!("{value:.3e}") }
}

/// Whether the search goes through a whole collection, with no cap on its calls.
pub fn is_whole(search: &Summary) -> bool {
    search.budget.calls == TenantLimits::CEILING.calls
}

/// The calls that were made, out of the budget if there is one.
pub fn calls(search: &Summary) -> String {
    if is_whole(search) { search.calls.to_string() } else { format!("{}/{}", search.calls, search.budget.calls) }
}

pub fn print_table<'a>(
    header: impl IntoIterator<Item = &'a str>,
    rows: impl IntoIterator<Item = impl IntoIterator<Item = String>>,
) -> Result<()> {
    let mut table = Table::new();
    table
        .load_style(comfy_table::presets::NOTHING)
        .set_content_arrangement(ContentArrangement::Dynamic)
        .set_header(header.into_iter().map(printable));
    table.add_rows(rows.into_iter().map(|row| row.into_iter().map(|cell| printable(&cell))));
    table.column_iter_mut().for_each(|column| _ = column.set_padding((0, 2)));
    print(format_args!("{}\n", table.trim_fmt()))
}

pub fn report(report: &Report, json: bool) -> Result<()> {
    if json {
        return print_json(report);
    }
    if !report.results.is_empty() {
        let rows = report.results.iter().zip(1..).map(|(hit, rank)| {
            let tags = hit.tags[..hit.tags.len().min(TAGS_OF_A_RESULT)].join(", ");
            let place = hit.page_url.clone().unwrap_or_else(|| hit.url.clone());
            let size = format!("{}x{}", hit.width, hit.height);
            let license = hit.license_in_words.clone();
            [format!("{rank}"), score(hit.score), place, size, license.unwrap_or_default(), tags]
        });
        print_table(["#", "score", "picture", "size", "licence", "tags"], rows)?;
        print("\n")?;
    }
    footer(report).iter().try_for_each(|line| print(format_args!("{}\n", printable(line))))
}

fn footer(report: &Report) -> Vec<String> {
    let summary = &report.summary;
    let why = summary.message.as_ref().map(|message| format!(": {message}")).unwrap_or_default();
    let best_tags = report.best_tags.iter().take(BEST_TAGS).map(|tag| format!("{} {}", tag.tag, score(tag.estimate)));
    let free = [(summary.cached_pages, "cached pages"), (report.reused, "pictures from earlier searches")];
    let lists = [
        ("Best tags", best_tags.collect()),
        ("At no cost", free.iter().filter(|free| free.0 > 0).map(|(count, what)| format!("{count} {what}")).collect()),
        ("Not scored", causes(&summary.failures)),
        ("Left out", causes(&report.skipped)),
    ];
    let lists = lists.into_iter().filter(|(_, list)| !list.is_empty());
    let mut lines = Vec::from_iter(report.match_notice(report.results.len()));
    lines.push(format!(
        "Search {} {} after {} calls and {} images{why}",
        summary.id, summary.state, summary.calls, summary.images
    ));
    lines.extend(lists.map(|(title, list): (_, Vec<String>)| format!("{title}: {}", list.join(", "))));
    if summary.failures.contains_key(&Cause::BlockedAddress) {
        lines.push("To fetch from a private address, name its host in the source's allow_hosts setting.".to_owned());
    }
    lines.extend(report.notices.iter().cloned());
    lines
}

pub fn causes(counts: &BTreeMap<Cause, u32>) -> Vec<String> {
    counts.iter().map(|(cause, count)| format!("{count} {}", cause.in_words())).collect()
}
