//! The `--exec` protocol: a line with a JSON array of paths goes in, and a line with as many numbers comes out.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use tiara_core::{Output, Score, ScorerError};
use tiara_pictures::sniff;
use tiara_process::{MUST_FLUSH, ONLY_ANSWERS, Process, Stdout, quoted, strict_json};

use crate::lanes::{Backend, Job, Plan, Worker};

/// How often a wait for the command checks that anyone still wants the answer.
const POLL: Duration = Duration::from_millis(50);
const MAX_LINE_BYTES: u64 = 1 << 16;

pub(crate) struct Command {
    pub line: String,
    pub folder: PathBuf,
    /// For each answer.
    pub timeout: Duration,
}

impl Command {
    /// A job holds no more than its caller does, so a slow command need not hold up decoding for others.
    pub const PLAN: Plan = Plan { lanes: 1, warm_lanes: 1, batch: 16, linger: Duration::from_millis(2), backlog: None };
}

impl Backend for Command {
    fn worker(&self) -> Result<Box<dyn Worker + '_>, ScorerError> {
        let process = Process::start(&self.line, &self.folder, MAX_LINE_BYTES).map_err(|cause| {
            ScorerError::Broken(format!("cannot start `{}` in {}: {cause}", self.line, self.folder.display()))
        })?;
        Ok(Box::new(Conversation { command: self, process, files_written: 0, overdue: None }))
    }
}

struct Conversation<'a> {
    command: &'a Command,
    process: Process,
    /// Numbers the files, so that no path ever names two pictures.
    files_written: u64,
    /// A request whose callers left. Its answer must be read before the next is sent.
    overdue: Option<Request>,
}

struct Request {
    files: Vec<PathBuf>,
    sent: Instant,
}

impl Drop for Request {
    fn drop(&mut self) {
        self.files.iter().for_each(|file| drop(std::fs::remove_file(file)));
    }
}

impl Worker for Conversation<'_> {
    fn features(&self) -> usize {
        0
    }

    fn run(&mut self, jobs: &[Job]) -> Result<Vec<Output>, ScorerError> {
        let scores = self.exchange(jobs).map_err(|fault| ScorerError::Broken(self.process.explain(&fault)))?;
        Ok(scores
            .into_iter()
            .map(|score| Output::Score(Score { value: score.unwrap_or(f64::NAN), theme: 0 }))
            .collect())
    }
}

impl Conversation<'_> {
    /// No scores at all if every caller has left. An error completes the sentence "the command ...".
    fn exchange(&mut self, jobs: &[Job]) -> Result<Vec<Option<f64>>, String> {
        if let Some(request) = self.overdue.take()
            && self.answer(request, jobs)?.is_empty()
        {
            return Ok(Vec::new());
        }
        if let Stdout::Line(line) = self.process.read(Duration::ZERO) {
            return Err(format!("printed {} unasked: {ONLY_ANSWERS}", quoted(&line)));
        }
        let request = self.send(jobs).map_err(|cause| format!("could not be given its pictures: {cause}"))?;
        self.answer(request, jobs)
    }

    fn send(&mut self, jobs: &[Job]) -> Result<Request, Box<dyn std::error::Error>> {
        let mut files = Vec::new();
        for job in jobs {
            self.files_written += 1;
            let file = self.process.scratch().join(format!("{}.{}", self.files_written, sniff(&job.input)?));
            std::fs::write(&file, &job.input)?;
            files.push(file);
        }
        self.process.write(serde_json::to_string(&files)?);
        Ok(Request { files, sent: Instant::now() })
    }

    fn answer(&mut self, request: Request, waiting: &[Job]) -> Result<Vec<Option<f64>>, String> {
        loop {
            match self.process.read(POLL) {
                Stdout::Line(line) => return parse_answer(&line, request.files.len()),
                Stdout::End(how) => return Err(format!("{how} before it answered")),
                Stdout::Pending if request.sent.elapsed() > self.command.timeout => {
                    return Err(format!(
                        "gave no answer in {:?}: {MUST_FLUSH}; if it is just slow, raise --exec-timeout",
                        self.command.timeout
                    ));
                }
                Stdout::Pending if waiting.iter().any(Job::is_awaited) => {}
                Stdout::Pending => {
                    self.overdue = Some(request);
                    return Ok(Vec::new());
                }
            }
        }
    }
}

fn parse_answer(line: &str, expected: usize) -> Result<Vec<Option<f64>>, String> {
    let scores: Vec<_> = serde_json::from_str(&strict_json(line))
        .map_err(|_| format!("printed {}, which is not a JSON array of numbers: {ONLY_ANSWERS}", quoted(line)))?;
    if scores.len() != expected {
        return Err(format!(
            "answered {} scores for {expected} paths: answer null for a picture that cannot be scored",
            scores.len()
        ));
    }
    Ok(scores)
}
