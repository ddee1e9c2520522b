//! A search as the page and the report are given it.

use serde::Serialize;
use tiara_core::{Checkpoint, Report};

const MILESTONES: usize = 6;
const PAGE_SIZE: usize = 30;

#[derive(Serialize)]
pub struct View {
    #[serde(flatten)]
    pub report: Report,
    /// The checkpoints whose pictures are shown.
    pub milestones: Vec<Checkpoint>,
    /// The most results to show at once.
    page_size: usize,
    /// Of the first page.
    match_notice: Option<String>,
}

impl View {
    /// A page of results, and one more to tell whether another page follows.
    pub const RESULTS_NEEDED: u32 = PAGE_SIZE as u32 + 1;

    pub fn new(report: Report) -> Self {
        // A site's limit is on all the pictures of a page. This leaves room for the figure's and the questions.
        let allowed = report.results_per_view.map_or(PAGE_SIZE, |most| most as usize * 2 / 3);
        let page_size = allowed.clamp(1, PAGE_SIZE);
        Self {
            milestones: spread(&report.curve, MILESTONES),
            page_size,
            match_notice: report.match_notice(page_size),
            report,
        }
    }
}

/// At most `count` items, evenly spaced from the first to the last.
fn spread<T: Clone>(items: &[T], count: usize) -> Vec<T> {
    let count = count.min(items.len());
    (0..count).map(|step| items[step * (items.len() - 1) / (count - 1).max(1)].clone()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn milestones_hold_the_first_and_the_best_and_nothing_twice() {
        for length in 0..100 {
            let items: Vec<usize> = (0..length).collect();
            let chosen = spread(&items, MILESTONES);
            assert_eq!(chosen.len(), length.min(MILESTONES));
            assert_eq!((chosen.first(), chosen.last()), (items.first(), items.last()));
            assert!(chosen.is_sorted_by(|a, b| a < b), "{chosen:?}");
        }
    }
}
