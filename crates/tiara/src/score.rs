//! `tiara score`: an objective's scores for local files.

mod cached;

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, bail, ensure};
use clap::Args;
use futures::TryStreamExt;
use serde_json::json;
use tiara_core::{Failure, Picture};
use tiara_objective::prepare_to_score;
use tiara_scorer::LocalScorer;

use self::cached::CachedScorer;
use crate::backend;
use crate::objective_args::ObjectiveArgs;
use crate::output::{self, printable};
use crate::pictures::pictures_in;
use crate::settings::Settings;

const EXAMPLES: &str = "\
Examples:
  tiara score --prompt \"a dog on a surfboard\" photos/
  tiara score --class airliner photos/
  tiara score --like cat.jpg photos/
  tiara score --like cat.jpg lynx.jpg -- a.jpg b.jpg
  tiara score --exec \"python3 examples/entropy.py\" --json photos/";

#[derive(Args, Debug)]
#[command(after_help = EXAMPLES)]
pub struct ScoreArgs {
    /// Pictures, or folders of them
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,

    /// Print a line of JSON for each file
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    objective: ObjectiveArgs,
}

/// Prints a line for each file, in order. The status is 0 if any has a score, and 1 if none has.
pub async fn run(mut args: ScoreArgs, mut settings: Settings) -> Result<ExitCode> {
    ensure!(!args.objective.rate, "--rate has no scores until you rate pictures in a search: use --like and --unlike");
    args.reclaim_paths()?;
    args.objective.apply(&mut settings.models);
    let (spec, examples) = args.objective.resolve()?;
    let pictures: Vec<_> = pictures_in(&args.paths)?.into_iter().map(Picture::File).collect();
    let scorer = CachedScorer { cache: backend::cache(&settings).await?, scorer: LocalScorer::new(settings.models) };
    let objective = prepare_to_score(&scorer, &spec, &examples).await?;

    let mut analyses = std::pin::pin!(scorer.analyse_files(&objective.model, &pictures));
    let mut failed = 0;
    for picture in &pictures {
        let Some(analysis) = analyses.try_next().await? else { break };
        let features = analysis.as_ref().ok().and_then(|analysis| analysis.output.features());
        let cosine = features.and_then(|features| objective.head.cosine(features));
        let score = analysis.and_then(|analysis| objective.score(&analysis.output));
        failed += usize::from(score.is_err());
        match print(&picture.name(), score, cosine, args.json) {
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => return Ok(ExitCode::SUCCESS),
            written => written?,
        }
    }
    if failed > 0 && pictures.len() > 1 {
        output::note(format_args!("{failed} of the {} files could not be scored", pictures.len()));
    }
    Ok(if failed < pictures.len() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

impl ScoreArgs {
    /// `--like` and `--unlike` take all the paths that follow them, and so also those meant to be scored. Where only
    /// one reading is possible, it is taken.
    fn reclaim_paths(&mut self) -> Result<()> {
        let ObjectiveArgs { like, unlike, .. } = &mut self.objective;
        match (self.paths.len(), like.len(), unlike.len()) {
            (1.., _, _) => {}
            (0, 2, ..=1) => self.paths.extend(like.pop()),
            (0, ..=1, 2) => self.paths.extend(unlike.pop()),
            (0, ..=1, ..=1) => bail!("name the pictures or folders to score"),
            _ => bail!(
                "cannot tell the examples from the pictures to score: put -- between them, as in \
                 `tiara score --like a.jpg b.jpg -- photos/`"
            ),
        }
        Ok(())
    }
}

fn print(path: &str, score: Result<f64, Failure>, cosine: Option<f32>, json: bool) -> io::Result<()> {
    match (score, json) {
        (Ok(score), true) => {
            let mut line = json!({ "path": path, "score": score });
            if let Some(cosine) = cosine {
                line["cosine"] = cosine.into();
            }
            writeln!(io::stdout(), "{line}")
        }
        (Err(failure), true) => writeln!(io::stdout(), "{}", json!({ "path": path, "error": failure.to_string() })),
        (Ok(score), false) if score != 0.0 && score.abs() < 1e-3 => {
            writeln!(io::stdout(), "{score:>10.3e}  {}", printable(path))
        }
        (Ok(score), false) => writeln!(io::stdout(), "{score:>10.4}  {}", printable(path)),
        (Err(failure), false) => writeln!(io::stderr(), "{}", printable(&format!("{path}: {failure}"))),
    }
}
