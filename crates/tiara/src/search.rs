//! `tiara search`.

use std::path::{Path, PathBuf};
use std::process::{ExitCode, Stdio};
use std::time::Duration;

use anyhow::{Context, Result};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use strum::VariantNames;
use tiara_core::{
    Budget, Filter, NewSearch, Orientation, Picture, PolicyKind, PolicySpec, SearchSpec, Selection, Shape,
    SourceCommand, State, WantedBudget,
};

use crate::backend::{Backend, Place};
use crate::follow::{Delivery, Ending, Interest, follow};
use crate::objective_args::{NOT_WITH_A_PROMPT, ObjectiveArgs};
use crate::own_scorer::OwnScorer;
use crate::pictures::readable_pictures_in;
use crate::settings::Settings;
use crate::{output, ui};

pub const WAYS_TO_ASK: &str = "\
Say what you are looking for:
  in words            tiara search \"a dog on a surfboard\"
  with examples       tiara search --like a.jpg b.jpg
  with your own code  tiara search --exec \"python3 score.py\"";

const EXAMPLES: &str = "\
Examples:
  tiara search \"a dog on a surfboard\" --top 10 --out dogs
  tiara search \"misty forest\" --source ~/Pictures --out picks
  tiara search --source examples/clipart.zip --class \"sports car\" --out cars
  tiara search --source openverse --like a.jpg b.jpg --license cc0,pdm --top 50
  tiara search --source flickr --exec \"python3 score.py\" --tags harbour,boat --calls 20 --json";

#[derive(clap::Args)]
#[command(before_help = WAYS_TO_ASK, after_help = EXAMPLES)]
pub struct SearchArgs {
    /// What the pictures should show, as with --prompt
    #[arg(conflicts_with = "prompt", conflicts_with_all = NOT_WITH_A_PROMPT)]
    words: Vec<String>,
    /// openverse, commons, flickr, safebooru, danbooru, inaturalist, a configured name, or a collection's path
    /// [default: openverse]
    #[arg(long)]
    source: Option<String>,
    /// Your own source: a command that reads {"tags": [...], "page": 0} on each line and prints a JSON array of items
    #[arg(long, value_name = "COMMAND", conflicts_with = "source")]
    source_exec: Option<String>,
    /// The most requests to the source's API [default: 50; without --images, what the quotas allow in a minute]
    #[arg(long, value_name = "N")]
    calls: Option<u32>,
    /// The most images to score, or all of a collection [default: all of a plain folder, and otherwise 500; without
    /// --calls, what the quotas allow in a minute]
    #[arg(long, value_name = "N|all", value_parser = images_or_all)]
    images: Option<u32>,
    /// Tags to start from, in place of the source's own
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    tags: Vec<String>,
    /// Start from all the pictures that this earlier search listed. With --calls 0 that costs no call
    #[arg(long, value_name = "ID")]
    from: Option<String>,
    /// Start the search and return at once
    #[arg(long, conflicts_with = "out")]
    detach: bool,
    #[command(flatten)]
    place: Place,
    #[command(flatten, next_help_heading = "Objective")]
    objective: ObjectiveArgs,
    #[command(flatten, next_help_heading = "Results")]
    results: ResultArgs,
    #[command(flatten, next_help_heading = "Results")]
    delivery: Delivery,
    #[command(flatten, next_help_heading = "Policy")]
    policy: PolicyArgs,
}

#[derive(clap::Args)]
struct ResultArgs {
    /// How many results to return
    #[arg(long, value_name = "N", default_value_t = Shape::default().top)]
    top: u32,
    /// Only results with at least this score, or with --minimize at most
    #[arg(long, value_name = "X", allow_negative_numbers = true)]
    min_score: Option<f64>,
    /// Stop when this many pictures have --min-score, which is 0.5 for words. The default budgets grow with it
    #[arg(long, value_name = "N", conflicts_with = "top")]
    until: Option<u32>,
    /// commercial (use and changes are allowed), any, or a list such as cc0,pdm [default: commercial, on sites]
    #[arg(long, value_name = "LICENCES", value_delimiter = ',', alias = "licence")]
    license: Vec<String>,
    /// Pictures that you already have, as files or folders. Copies of them are skipped
    #[arg(long, value_name = "PATH", num_args = 1..)]
    exclude: Vec<PathBuf>,
    /// The most results from one creator
    #[arg(long, value_name = "N")]
    per_creator: Option<u32>,
    /// The fewest pixels on the shorter side of the file that is saved
    #[arg(long, value_name = "PIXELS")]
    min_size: Option<u32>,
    /// Only pictures of this shape
    #[arg(long, ignore_case = true, value_parser = orientation_parser())]
    orientation: Option<Orientation>,
}

#[derive(clap::Args)]
struct PolicyArgs {
    /// How to choose tags and images
    #[arg(long, default_value_t, ignore_case = true, value_parser = policy_parser())]
    policy: PolicyKind,
    /// The weight of exploration
    #[arg(long, allow_negative_numbers = true, hide_short_help = true)]
    alpha: Option<f64>,
    /// The ridge penalty
    #[arg(long, allow_negative_numbers = true, hide_short_help = true)]
    lambda: Option<f64>,
    /// The chance of a random tag, for the epsilon-greedy policies
    #[arg(long, allow_negative_numbers = true, hide_short_help = true)]
    epsilon: Option<f64>,
    /// Keep this many steps in flight [default: the policy's own]
    #[arg(long, value_name = "N", hide_short_help = true)]
    window: Option<u32>,
    /// Tag vectors: minilm, a configured name, or a GloVe text file [default: minilm]
    #[arg(long, value_name = "MODEL|FILE")]
    embedding: Option<String>,
    /// Start from what earlier searches under this name learned, and skip what they delivered
    #[arg(long, value_name = "NAME")]
    profile: Option<String>,
    /// Do not start from the pictures that your other searches have seen
    #[arg(long)]
    cold: bool,
    /// On a collection, one seed gives one result
    #[arg(long, value_name = "N", default_value_t)]
    seed: u64,
}

pub fn policy_parser() -> impl TypedValueParser<Value = PolicyKind> {
    PossibleValuesParser::new(PolicyKind::VARIANTS).try_map(|name| name.parse::<PolicyKind>())
}

fn orientation_parser() -> impl TypedValueParser<Value = Orientation> {
    PossibleValuesParser::new(Orientation::VARIANTS).try_map(|name| name.parse::<Orientation>())
}

pub fn images_or_all(text: &str) -> Result<u32> {
    if text.eq_ignore_ascii_case("all") { Ok(Budget::ALL) } else { text.parse().ok().context("give a number, or all") }
}

fn words(list: &[String]) -> impl Iterator<Item = &str> {
    list.iter().map(|word| word.trim()).filter(|word| !word.is_empty())
}

impl SearchArgs {
    fn take_words_as_prompt(&mut self) -> Result<()> {
        if let [path] = &self.words[..] {
            let is_path = path.contains(['/', '\\', '.']) && Path::new(path).exists();
            anyhow::ensure!(!is_path, "{path} is a path: search in it with --source, or for its like with --like");
        }
        if !self.words.is_empty() {
            self.objective.prompt = Some(self.words.join(" "));
        }
        Ok(())
    }

    fn source_command(&self) -> Result<Option<SourceCommand>> {
        let Some(line) = self.source_exec.clone() else { return Ok(None) };
        anyhow::ensure!(!line.trim().is_empty(), "--source-exec needs a command, such as \"python3 source.py\"");
        Ok(Some(SourceCommand { line, folder: std::env::current_dir().context("cannot find the current folder")? }))
    }

    fn request(&self) -> Result<NewSearch> {
        let (objective, examples) = self.objective.resolve()?;
        let PolicyArgs { policy: kind, alpha, lambda, epsilon, window, cold, seed, .. } = self.policy;
        let ResultArgs { top, per_creator, min_size, min_score, until, orientation, .. } = self.results;
        let spec = SearchSpec {
            source: self
                .source_exec
                .as_ref()
                .map(|_| SourceCommand::SOURCE.to_owned())
                .or(self.source.clone())
                .unwrap_or_default(),
            source_command: self.source_command()?,
            objective,
            budget: Budget::DEFAULT,
            policy: PolicySpec { kind, alpha, lambda, epsilon, window },
            embedding: self.policy.embedding.clone(),
            tags: words(&self.tags).map(str::to_owned).collect(),
            filter: Filter {
                licenses: words(&self.results.license).map(str::to_lowercase).collect(),
                orientation,
                ..Filter::default()
            },
            shape: Shape { top, per_creator, min_size, min_score, until },
            profile: self.policy.profile.clone(),
            from: self.from.clone(),
            cold,
            seed,
        };
        let exclude = readable_pictures_in(&self.results.exclude)?.into_iter().map(Picture::File).collect();
        let budget = WantedBudget { calls: self.calls, images: self.images };
        Ok(NewSearch { spec, budget, examples, exclude, key: None })
    }
}

pub async fn run(mut args: SearchArgs, mut settings: Settings) -> Result<ExitCode> {
    args.take_words_as_prompt()?;
    args.objective.apply(&mut settings.models);
    let mut request = args.request()?;
    let backend = Backend::open(&args.place, &settings).await?;
    let source = match &args.from {
        Some(id) if args.source.is_none() => backend.source_of(id).await?,
        _ => request.spec.source.clone(),
    };
    let folder = args.delivery.folder(&source, &settings)?;
    let own_scorer = OwnScorer::take_from(&mut request, &backend, &settings).await?;
    let search = backend.searches().create(request).await?;
    let is_by_ratings = search.by_ratings;
    let id = search.id;
    own_scorer.iter().try_for_each(|scorer| scorer.save(&id, &settings))?;
    output::note(format_args!("Search {id}"));
    search.message.iter().for_each(output::note);
    if !args.detach {
        let ending = Ending { json: args.delivery.json, folder, top: None };
        return follow(&backend, &id, Interest::Owner(own_scorer.map(Box::new)), ending, &settings).await;
    }
    if matches!(backend, Backend::Local(..)) {
        continue_in_background(&backend, &id, &settings).await?;
    }
    if own_scorer.is_some() {
        output::note(format_args!("It waits until its scorer attaches: {}", backend.command("resume", &id)));
    }
    if is_by_ratings {
        output::note(format_args!("It waits for your ratings: {}", ui::way_to_rate(&backend, &id)));
    }
    if args.delivery.json {
        output::print_json(&backend.searches().get(&id, Selection::default()).await?)?;
    } else {
        output::print(format_args!("{id}\n"))?;
        output::note(format_args!("Follow it with: {}", backend.command("watch", &id)));
    }
    Ok(ExitCode::SUCCESS)
}

/// Hands the search to a `tiara resume` that outlives this process.
async fn continue_in_background(backend: &Backend, id: &str, settings: &Settings) -> Result<()> {
    backend.close().await;
    let mut resume = std::process::Command::new(std::env::current_exe()?);
    resume.args(["resume", id]).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    resume.envs(settings.file.iter().map(|file| ("TIARA_CONFIG", file)));
    resume.env("TIARA_MODELS__DEVICE", settings.models.device.to_string());
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(&mut resume, 0);
    let mut child = resume.spawn().context("cannot start the search in the background")?;
    while backend.searches().get(id, Selection::default()).await?.summary.state == State::Paused {
        let has_failed = child.try_wait()?.is_some_and(|status| status.code() == Some(crate::TROUBLE.into()));
        anyhow::ensure!(!has_failed, "the search did not start: `{}` shows why", backend.command("resume", id));
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
    Ok(())
}
