//! Reads a bed: tagged items with every objective's scores.

use std::collections::HashSet;
use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use encoding_rs_io::DecodeReaderBytes;
use npyz::{NpyFile, Order};
use tiara_bandit::{Bed, Rewards, Run};
use tiara_core::subject_words;
use tiara_oracle::Collection;

const MAX_NAMES_BYTES: u64 = 1 << 20;
const MAX_SCORES: usize = 250_000_000;

/// What policies are compared on.
pub struct Arena {
    pub bed: Bed,
    pub tasks: Vec<Task>,
}

/// One objective, with every item's score.
pub struct Task {
    pub rewards: Rewards,
    pub hints: Vec<String>,
    /// The words that the hints are from.
    pub prompt: Option<String>,
    sign: f64,
}

impl Task {
    pub fn new(name: &str, scores: impl Iterator<Item = f64>, minimize: bool) -> Result<Self> {
        let sign = if minimize { -1.0 } else { 1.0 };
        let rewards = Rewards::new(name, scores.map(|score| sign * score).collect()).with_context(|| {
            format!("no item scores better than the median under {name}, so there is nothing to find")
        })?;
        Ok(Self { rewards, hints: Vec::new(), prompt: None, sign })
    }

    /// On the objective's own scale.
    pub fn best_score(&self, run: &Run) -> Option<f64> {
        run.best().map(|reward| self.sign * reward)
    }
}

/// With no `wanted` names, it has all the objectives.
pub fn read(folder: &Path, wanted: &[String], minimize: bool) -> Result<Arena> {
    let [items, objectives, scores] = ["items.jsonl", "objectives.txt", "scores.npy"].map(|name| folder.join(name));
    if let Some(missing) = [&items, &objectives, &scores].into_iter().find(|path| !path.is_file()) {
        bail!("{} is missing: a bed is a folder with items.jsonl, objectives.txt and scores.npy", missing.display());
    }
    let bed = Bed::new(Collection::open(&items)?.items().map(Arc::new).collect());
    ensure!(
        objectives.metadata()?.len() <= MAX_NAMES_BYTES,
        "{} is over 1 MiB: give one name on each line, and nothing else",
        objectives.display()
    );
    let text = File::open(&objectives)
        .and_then(|file| io::read_to_string(DecodeReaderBytes::new(file)))
        .with_context(|| format!("cannot read {} as UTF-8 or UTF-16 text", objectives.display()))?;
    let names: Vec<_> = text.split(['\r', '\n']).map(str::trim).filter(|name| !name.is_empty()).collect();
    ensure!(!names.is_empty(), "{} names no objectives: give one on each line", objectives.display());
    let mut seen = HashSet::new();
    if let Some(name) = names.iter().find(|name| !seen.insert(**name)) {
        bail!("{} names {name:?} twice", objectives.display());
    }
    if let Some(pattern) = wanted.iter().find(|pattern| !names.iter().any(|name| matches(pattern, name))) {
        bail!("the bed has no objective {pattern:?}: {} lists them, from {:?} on", objectives.display(), names[0]);
    }

    let (rows, columns) = (bed.items().len(), names.len());
    let (values, order) = read_scores(&scores, rows, columns).with_context(|| scores.display().to_string())?;
    let task = |(column, name): (usize, &&str)| {
        let at = |row| if order == Order::C { row * columns + column } else { column * rows + row };
        let task = Task::new(name, (0..rows).map(|row| values[at(row)]), minimize)?;
        Ok(match name.strip_prefix("prompt:") {
            _ if minimize => task,
            Some(words) => Task { hints: subject_words(words), prompt: Some(words.trim().to_owned()), ..task },
            None => Task { hints: class_name(name).into_iter().collect(), ..task },
        })
    };
    let is_wanted = |name: &str| wanted.is_empty() || wanted.iter().any(|pattern| matches(pattern, name));
    let tasks = names.iter().enumerate().filter(|(_, name)| is_wanted(name)).map(task).collect::<Result<_>>()?;
    Ok(Arena { bed, tasks })
}

fn read_scores(path: &Path, items: usize, objectives: usize) -> Result<(Vec<f64>, Order)> {
    ensure!(items * objectives <= MAX_SCORES, "a bed holds at most {MAX_SCORES} scores: split its objectives");
    let mut bytes = BufReader::new(File::open(path)?);
    let foreign = "it is not a file from numpy.save";
    // Later versions, which numpy never chooses for plain numbers, can claim a header of 4 GiB.
    ensure!(bytes.fill_buf()?.starts_with(b"\x93NUMPY\x01"), foreign);
    let file = NpyFile::new(bytes).context(foreign)?;
    let shape = file.shape();
    let order = file.order();
    ensure!(
        shape == [items as u64, objectives as u64] || (shape == [items as u64] && objectives == 1),
        "its shape is {shape:?}, but the bed has {items} items and {objectives} objectives: save a row for each item"
    );
    let values: io::Result<_> = match file.try_data::<f32>() {
        Ok(singles) => singles.map(|value| value.map(f64::from)).collect(),
        Err(file) => file.data::<f64>().context("save the scores as float32 or float64")?.collect(),
    };
    Ok((values.context("it is cut short")?, order))
}

fn matches(pattern: &str, name: &str) -> bool {
    pattern.strip_suffix('*').map_or(pattern == name, |start| name.starts_with(start))
}

/// An objective whose name ends in `class-N` is taken for the logit of that ImageNet class.
fn class_name(objective: &str) -> Option<String> {
    let names = tiara_core::imagenet_classes().nth(objective.rsplit_once("class-")?.1.parse().ok()?)?;
    names.split(',').next().map(str::to_owned)
}
