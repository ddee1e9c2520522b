//! Learning curves as SVG: mean quality against calls, and against images.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use maud::{Markup, html};
use tiara_bandit::Run;

use crate::output::printable;

const WIDTH: f64 = 560.0;
const HEIGHT: f64 = 340.0;
const LEGEND_ROW: f64 = 20.0;
/// Okabe and Ito's palette, which colour-blind readers can tell apart. Dashes tell further rounds of it apart.
const COLOURS: [&str; 7] = ["#d55e00", "#0072b2", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000"];
const DASHES: [&str; 4] = ["none", "7 3", "2 3", "9 3 2 3"];

/// The mean quality after 1, 2, 3 and so on have been spent.
struct Curve {
    label: String,
    qualities: Vec<f64>,
}

#[derive(Default)]
pub struct Curves {
    by_calls: Vec<Curve>,
    by_images: Vec<Curve>,
}

impl Curves {
    pub fn add(&mut self, label: &str, runs: &[Run]) {
        let curve = |end: fn(&Run) -> usize, finds_within: fn(&Run, usize) -> usize| {
            let quality =
                |run: &Run, spent| run.finds[..finds_within(run, spent)].last().map_or(0.0, |find| find.quality);
            let mean = |spent| runs.iter().map(|run| quality(run, spent)).sum::<f64>() / runs.len() as f64;
            Curve {
                label: printable(label),
                qualities: (1..=runs.iter().map(end).max().unwrap_or(0)).map(mean).collect(),
            }
        };
        self.by_calls.push(curve(
            |run| run.calls as usize,
            |run, calls| run.finds.partition_point(|find| find.calls as usize <= calls),
        ));
        self.by_images.push(curve(|run| run.finds.len(), |run, images| run.finds.len().min(images)));
    }

    pub fn write(&self, folder: &Path) -> Result<()> {
        for (name, title, curves) in
            [("calls", "API calls", &self.by_calls), ("images", "Images scored", &self.by_images)]
        {
            let path = folder.join(name).with_extension("svg");
            fs::write(&path, chart(title, curves).into_string())
                .with_context(|| format!("cannot write {}", path.display()))?;
        }
        Ok(())
    }
}

/// The horizontal axis is logarithmic, since policies differ tenfold in what they spend.
fn chart(spending: &str, curves: &[Curve]) -> Markup {
    let most = curves.iter().map(|curve| curve.qualities.len()).max().unwrap_or(0).max(2);
    let x = |spent: usize| format!("{:.1}", WIDTH * (spent as f64).ln() / (most as f64).ln());
    let y = |quality: f64| format!("{:.1}", HEIGHT * (1.0 - quality.max(0.0)));
    let ticks =
        (0..).flat_map(|power| [1, 2, 5].map(|digit| digit * 10_usize.pow(power))).take_while(|&tick| tick <= most);
    let legend_width = 7.5 * curves.iter().map(|curve| curve.label.chars().count()).max().unwrap_or(0) as f64;
    let (width, height) = (WIDTH + 130.0 + legend_width, HEIGHT.max(LEGEND_ROW * curves.len() as f64) + 70.0);
    html! {
        svg xmlns="http://www.w3.org/2000/svg" width=(width) height=(height) viewBox={"0 0 " (width) " " (height)}
            font-family="sans-serif" font-size="13" role="img" {
            title { "Mean quality against: " (spending) }
            rect width=(width) height=(height) fill="white" {}
            g transform="translate(60 20)" {
                @for quality in [0.0, 0.2, 0.4, 0.6, 0.8, 1.0] {
                    line x2=(WIDTH) y1=(y(quality)) y2=(y(quality)) stroke="#ddd" {}
                    text x="-8" y=(y(quality)) dy="4" text-anchor="end" { (quality) }
                }
                @for tick in ticks {
                    line x1=(x(tick)) x2=(x(tick)) y2=(HEIGHT) stroke="#ddd" {}
                    text x=(x(tick)) y=(HEIGHT + 18.0) text-anchor="middle" { (tick) }
                }
                text x=(WIDTH / 2.0) y=(HEIGHT + 40.0) text-anchor="middle" { (spending) }
                text transform="rotate(-90)" x=(-HEIGHT / 2.0) y="-40" text-anchor="middle" { "Quality" }
                @for (index, curve) in curves.iter().enumerate() {
                    @let row = LEGEND_ROW * (index as f64 + 0.5);
                    g stroke=(COLOURS[index % COLOURS.len()]) stroke-width="2" fill="none"
                        stroke-dasharray=(DASHES[index / COLOURS.len() % DASHES.len()]) {
                        polyline points={ @for (&quality, spent) in curve.qualities.iter().zip(1..) { (x(spent)) "," (y(quality)) " " } } {}
                        line x1=(WIDTH + 16.0) x2=(WIDTH + 46.0) y1=(row) y2=(row) {}
                    }
                    text x=(WIDTH + 54.0) y=(row + 4.0) { (curve.label) }
                }
            }
        }
    }
}
