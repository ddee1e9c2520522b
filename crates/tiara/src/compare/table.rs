//! The results, laid out as in the paper's Table 2.

use anyhow::Result;
use tiara_bandit::Run;

use super::bed_files::Task;
use crate::output;

const OBJECTIVES_SIDE_BY_SIDE: usize = 5;

/// One policy's results.
pub struct Standing {
    label: String,
    /// The best score found, for each objective that it ran on.
    bests: Vec<(String, String)>,
    /// Calls, images, the best score and quality, over all of those.
    overall: [String; 4],
}

impl Standing {
    /// `runs` holds as many seeds for each task in turn.
    pub fn new<'a>(label: &str, tasks: impl Iterator<Item = &'a Task>, runs: &[Run]) -> Self {
        let tasks: Vec<_> = tasks.collect();
        let seeds = runs.len() / tasks.len();
        let best = |task: usize, seed: usize| tasks[task].best_score(&runs[task * seeds + seed]).unwrap_or(f64::NAN);
        let over_tasks = |measure: &dyn Fn(usize, usize) -> f64| {
            with_error((0..seeds).map(|seed| mean((0..tasks.len()).map(|task| measure(task, seed)))))
        };
        let of_task =
            |task: usize| (tasks[task].rewards.name().to_owned(), with_error((0..seeds).map(|seed| best(task, seed))));
        let overall = [
            format!("{:.1}", mean(runs.iter().map(|run| run.calls.into()))),
            format!("{:.0}", mean(runs.iter().map(|run| run.finds.len() as f64))),
            over_tasks(&best),
            over_tasks(&|task, seed| runs[task * seeds + seed].quality()),
        ];
        Self { label: label.to_owned(), bests: (0..tasks.len()).map(of_task).collect(), overall }
    }

    fn best(&self, task: &Task) -> String {
        self.bests.iter().find(|(name, _)| name == task.rewards.name()).map_or("-", |(_, best)| best).to_owned()
    }
}

pub fn print(tasks: &[Task], standings: &[Standing]) -> Result<()> {
    for group in tasks.chunks(OBJECTIVES_SIDE_BY_SIDE).filter(|_| tasks.len() > 1) {
        let header = ["best score"].into_iter().chain(group.iter().map(|task| task.rewards.name()));
        let row = |standing: &Standing| {
            [standing.label.clone()].into_iter().chain(group.iter().map(|task| standing.best(task))).collect::<Vec<_>>()
        };
        output::print_table(header, standings.iter().map(row))?;
        output::print("\n")?;
    }
    let row = |standing: &Standing| {
        let label = match standing.bests.len() {
            count if count < tasks.len() => format!("{} ({count} of {} objectives)", standing.label, tasks.len()),
            _ => standing.label.clone(),
        };
        [label].into_iter().chain(standing.overall.clone())
    };
    output::print_table(["policy", "calls", "images", "best score", "quality"], standings.iter().map(row))?;
    output::print(
        "\nMeans ± standard errors over seeds. Quality is 0 for the median item and 1 for the true ten best.\n",
    )
}

fn mean(values: impl ExactSizeIterator<Item = f64>) -> f64 {
    let count = values.len();
    values.sum::<f64>() / count as f64
}

fn with_error(values: impl ExactSizeIterator<Item = f64> + Clone) -> String {
    let count = values.len();
    let centre = mean(values.clone());
    let error = (mean(values.map(|value| (value - centre).powi(2))) / (count - 1) as f64).sqrt();
    match count {
        _ if centre.is_nan() => "-".to_owned(),
        1 => output::score(centre),
        _ if centre.abs() >= 0.01 && centre.abs() < 1e7 => format!("{centre:.3} ± {error:.3}"),
        _ => format!("{} ± {error:.1e}", output::score(centre)),
    }
}
