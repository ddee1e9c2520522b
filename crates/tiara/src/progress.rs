//! The live line on stderr. Where that is no terminal, it is a plain line now and then.

use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use tiara_core::{State, Summary, time_until};

use crate::output::{self, printable, score};

const PLAIN_LINE_EVERY: Duration = Duration::from_secs(5);
const PACE_KNOWN_AFTER: Duration = Duration::from_secs(1);

pub struct ProgressLine {
    bar: ProgressBar,
    printed: Option<Printed>,
    /// Follows the pace of the images after the first count that was seen, and is never drawn.
    pace: Option<(u32, ProgressBar)>,
}

struct Printed {
    at: Instant,
    had_score: bool,
    had_estimate: bool,
    /// The latest reason for a wait, which is news only once.
    reason: Option<String>,
}

impl ProgressLine {
    pub fn new() -> Self {
        Self { bar: ProgressBar::new_spinner().with_finish(ProgressFinish::AndClear), printed: None, pace: None }
    }

    /// How long the rest of a whole collection will take.
    fn estimate(&mut self, summary: &Summary) -> Option<Duration> {
        if !output::is_whole(summary) || summary.images == 0 || summary.state != State::Running {
            return None;
        }
        let (first, pace) = self.pace.get_or_insert_with(|| (summary.images, ProgressBar::hidden()));
        pace.set_length(summary.budget.images.saturating_sub(*first).into());
        pace.set_position(summary.images.saturating_sub(*first).into());
        let seconds = pace.eta().as_secs() + 1;
        let rounded = if seconds > 120 { seconds.next_multiple_of(60) } else { seconds };
        (pace.elapsed() > PACE_KNOWN_AFTER && pace.position() > 0).then(|| Duration::from_secs(rounded))
    }

    pub fn show(&mut self, summary: &Summary) {
        let estimate = self.estimate(summary);
        let spent = format!(
            "calls {}  images {}/{}  best {}{}",
            output::calls(summary),
            summary.images,
            summary.budget.images,
            summary.best.map_or("-".to_owned(), score),
            estimate.map(|left| format!("  about {} to go", humantime::format_duration(left))).unwrap_or_default(),
        );
        let reason = summary.message.clone().filter(|_| summary.state == State::Waiting);
        let doing =
            printable(&reason.clone().or(summary.tag.as_ref().map(|tag| format!("tag {tag}"))).unwrap_or_default());
        let until = summary.waiting_until;
        let is_new_reason = reason.is_some() && self.printed.as_ref().is_none_or(|last| last.reason != reason);
        if !self.bar.is_hidden() {
            let countdown = move |_: &_, out: &mut dyn std::fmt::Write| _ = out.write_str(&time_left(until));
            let style =
                ProgressStyle::with_template("{spinner} {prefix}  {left}{wide_msg}").expect("the template is valid");
            self.bar.set_style(style.with_key("left", countdown));
            self.bar.set_prefix(spent);
            // The advice in a long reason would be cut off at the edge of the screen.
            if is_new_reason && doing.contains(". ") {
                self.bar.println(format!("{doing}\nCtrl-C shows what has been found so far."));
            }
            self.bar.set_message(doing);
            self.bar.enable_steady_tick(Duration::from_millis(120));
        } else if is_new_reason
            || self.printed.as_ref().is_none_or(|last| {
                last.at.elapsed() > PLAIN_LINE_EVERY
                    || last.had_score != summary.best.is_some()
                    || !last.had_estimate && estimate.is_some()
            })
        {
            output::note(format_args!("{spent}  {}{doing}", time_left(until)));
        } else {
            return;
        }
        let reason = reason.or(self.printed.take().and_then(|last| last.reason));
        self.printed = Some(Printed {
            at: Instant::now(),
            had_score: summary.best.is_some(),
            had_estimate: estimate.is_some(),
            reason,
        });
    }
}

fn time_left(until: Option<u64>) -> String {
    until.map(|until| format!("{} left, ", humantime::format_duration(time_until(until)))).unwrap_or_default()
}
