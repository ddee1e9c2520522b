//! `tiara compare`: the paper's evaluation of policies, on a bed or on any collection.

mod bed_files;
mod contenders;
mod curves;
mod survey;
mod table;

use std::fs;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use clap::{ArgGroup, value_parser};
use indicatif::ProgressBar;
use rayon::prelude::*;
use serde_json::json;
use tiara_bandit::{Run, Trial};
use tiara_core::{Budget, Embedder, Embedders, PolicyKind};

use self::bed_files::{Arena, Task};
use self::contenders::{Contender, Sweep};
use self::curves::Curves;
use self::table::Standing;
use crate::embedders::CachedEmbedders;
use crate::objective_args::ObjectiveArgs;
use crate::settings::Settings;
use crate::{backend, output};

const EXAMPLES: &str = "\
Examples:
  tiara compare --source examples/clipart.zip --class \"sports car\" --images 200 --out curves
  tiara compare --bed beds/coco --objective 'class-*' --policy pool --policy tiara
  tiara compare --bed beds/coco --policy tiara --alpha 0.01,0.1,1 --embedding minilm --embedding glove.txt";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES, group = ArgGroup::new("input").args(["bed", "source"]).required(true))]
pub struct CompareArgs {
    /// A folder with items.jsonl, objectives.txt and scores.npy
    #[arg(long, value_name = "DIR", conflicts_with_all = ["goal", "network", "prompt"])]
    bed: Option<PathBuf>,
    /// Only these of the bed's objectives. A final * stands for any ending
    #[arg(long = "objective", value_name = "NAME", conflicts_with = "source")]
    objectives: Vec<String>,
    /// A collection, by its path or configured name. All of it is scored once
    #[arg(long)]
    source: Option<String>,
    /// With --exec, ask the command again and do not use the scores that it gave before
    #[arg(long, requires = "exec")]
    rescore: bool,
    /// Runs for each policy and objective
    #[arg(long, value_name = "N", default_value_t = 10, value_parser = value_parser!(u64).range(1..=10_000))]
    seeds: u64,
    /// Items that one call lists
    #[arg(long, value_name = "N", default_value_t = 50, value_parser = value_parser!(u32).range(1..))]
    page_size: u32,
    /// The most calls in a run [default: 50 for pool; the others' are counted and not capped]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..))]
    calls: Option<u32>,
    /// The most images in a run
    #[arg(long, value_name = "N", default_value_t = Budget::DEFAULT.images, value_parser = value_parser!(u32).range(1..))]
    images: u32,
    /// Tell every policy these words, or with no words the objective's prompt or the name of its class
    #[arg(long, value_name = "A,B", value_delimiter = ',', num_args = 0..=1)]
    hint: Option<Vec<String>>,
    /// Write learning curves to calls.svg and images.svg in this folder
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Print a line of JSON for each run
    #[arg(long)]
    json: bool,
    #[command(flatten, next_help_heading = "Policies")]
    sweep: Sweep,
    #[command(flatten, next_help_heading = "Objective")]
    objective: ObjectiveArgs,
}

pub async fn run(args: CompareArgs, mut settings: Settings) -> Result<ExitCode> {
    args.objective.apply(&mut settings.models);
    let contenders = args.sweep.contenders(args.hint.is_some())?;
    if let Some(folder) = &args.out {
        fs::create_dir_all(folder).with_context(|| format!("cannot make the folder {}", folder.display()))?;
    }
    let offered = CachedEmbedders::new(&settings, backend::cache(&settings).await?);
    let mut embedders = Vec::new();
    for name in args.sweep.embeddings() {
        embedders.push(offered.open(name).await?);
    }

    let needs_hints = args.hint.is_some() || contenders.iter().any(|one| one.policy.kind == PolicyKind::Keyword);
    let mut arena = match (&args.bed, &args.source) {
        (Some(folder), _) => bed_files::read(folder, &args.objectives, args.objective.minimize)?,
        (None, source) => survey::score(source.as_deref().unwrap_or_default(), &args, needs_hints, &settings).await?,
    };
    let words = args.hint.iter().flatten().map(|word| word.trim().to_owned()).filter(|word| !word.is_empty());
    if let words @ [_, ..] = &words.collect::<Vec<_>>()[..] {
        arena.tasks.iter_mut().for_each(|task| (task.hints, task.prompt) = (words.to_vec(), None));
    }
    ensure!(
        !needs_hints || arena.tasks.iter().any(|task| !task.hints.is_empty()),
        "no objective here has a prompt or a class name to serve as a hint: give words, as in --hint boat,harbour"
    );
    tokio::task::spawn_blocking(move || args.compare(&arena, &contenders, &embedders)).await??;
    Ok(ExitCode::SUCCESS)
}

impl CompareArgs {
    fn compare(&self, arena: &Arena, contenders: &[Contender], embedders: &[Arc<dyn Embedder>]) -> Result<()> {
        let tasks_of = |contender: &Contender| {
            let by_keyword = contender.policy.kind == PolicyKind::Keyword;
            arena.tasks.iter().filter(move |task| !by_keyword || !task.hints.is_empty())
        };
        let bar = ProgressBar::new(contenders.iter().flat_map(tasks_of).count() as u64 * self.seeds);
        let mut standings = Vec::new();
        let mut curves = Curves::default();
        for contender in contenders {
            let entries: Vec<_> =
                tasks_of(contender).flat_map(|task| (0..self.seeds).map(move |seed| (task, seed))).collect();
            let run = |&(task, seed): &(&Task, u64)| {
                let embedder = embedders[contender.embedder].clone();
                self.trial(contender, task, seed).run(&arena.bed, &task.rewards, embedder).inspect(|_| bar.inc(1))
            };
            let runs: Vec<Run> = entries.par_iter().map(run).collect::<Result<_, _>>()?;
            if self.json {
                let mut lines = entries.iter().zip(&runs).map(|(&(task, seed), run)| line(contender, task, seed, run));
                bar.suspend(|| lines.try_for_each(|line| output::print_json(&line)))?;
            }
            standings.push(Standing::new(&contender.label, tasks_of(contender), &runs));
            curves.add(&contender.label, &runs);
        }
        bar.finish_and_clear();
        if let Some(folder) = &self.out {
            curves.write(folder)?;
        }
        if self.json { Ok(()) } else { table::print(&arena.tasks, &standings) }
    }

    fn trial(&self, contender: &Contender, task: &Task, seed: u64) -> Trial {
        let kind = contender.policy.kind;
        let calls = self.calls.unwrap_or(if kind == PolicyKind::Pool { Budget::DEFAULT.calls } else { u32::MAX });
        let is_hinted = self.hint.is_some() || kind == PolicyKind::Keyword;
        Trial {
            policy: contender.policy.clone(),
            seed,
            budget: Budget { calls, images: self.images },
            page_size: self.page_size,
            hints: if is_hinted { task.hints.clone() } else { Vec::new() },
            prompt: task.prompt.clone().filter(|_| is_hinted),
        }
    }
}

fn line(contender: &Contender, task: &Task, seed: u64, run: &Run) -> serde_json::Value {
    json!({
        "policy": contender.policy.kind,
        "alpha": contender.policy.alpha,
        "lambda": contender.policy.lambda,
        "epsilon": contender.policy.epsilon,
        "window": contender.policy.window,
        "embedding": contender.embedding,
        "objective": task.rewards.name(),
        "seed": seed,
        "calls": run.calls,
        "best": task.best_score(run),
        "quality": run.quality(),
        "ids": run.finds.iter().map(|find| &find.id).collect::<Vec<_>>(),
    })
}
