//! One request to a source's command, and what each way of failing calls for.

use std::time::{Duration, Instant};

use serde::Deserialize;
use serde_json::Value;
use tiara_core::{Cause, Failure, OracleError, SourceCommand};
use tiara_process::{MUST_FLUSH, ONLY_ANSWERS, Process, Stdout, quoted, strict_json};

use super::CommandSource;
use crate::text::excerpt;

/// How often a wait for the command checks that anyone still wants the answer.
const POLL: Duration = Duration::from_millis(50);
const MAX_LINE_BYTES: u64 = 32 << 20;
/// A daily quota can be that far from its reset.
const LONGEST_PAUSE: Duration = crate::site::DAY;

#[derive(Deserialize)]
#[serde(untagged)]
enum Answer {
    Items(Vec<Value>),
    /// The service behind the command failed, or asks for a pause of `retry_after` seconds.
    Error {
        error: String,
        retry_after: Option<f64>,
    },
}

#[derive(Default)]
pub struct Conversation {
    /// `None` until the first request, and after one that went wrong.
    process: Option<Process>,
    has_answered: bool,
}

impl Conversation {
    /// Blocks until the command answers, or until the answer is no longer awaited.
    pub fn ask(
        &mut self,
        source: &CommandSource,
        request: String,
        is_awaited: impl Fn() -> bool,
    ) -> Result<Vec<Value>, OracleError> {
        let mut process = self.ready_process(source)?;
        process.write(request);
        let sent = Instant::now();
        let (cause, fault) = loop {
            match process.read(POLL) {
                Stdout::Line(line) => match serde_json::from_str(&strict_json(&line)) {
                    Ok(answer) => {
                        (self.process, self.has_answered) = (Some(process), true);
                        return items(answer);
                    }
                    Err(_) => {
                        let fault =
                            format!("printed {}, which is not a whole JSON array: {ONLY_ANSWERS}", quoted(&line));
                        break (Cause::Unreadable, fault);
                    }
                },
                Stdout::End(how) => break (Cause::ServerError, format!("{how} before it answered")),
                Stdout::Pending if sent.elapsed() > source.timeout => {
                    let timeout = source.timeout;
                    let setting = &source.timeout_setting;
                    let fault = format!("gave no answer in {timeout:?}: {MUST_FLUSH}; if it is slow, raise {setting}");
                    break (Cause::Timeout, fault);
                }
                Stdout::Pending if is_awaited() => {}
                // The process ends here, so that its late answer is not taken for the next request's.
                Stdout::Pending => return Err(OracleError::Unavailable("the caller has left".to_owned())),
            }
        };
        // Trying again would only make the user wait for the same answer.
        let is_hopeless = process.could_not_run() || (cause == Cause::Timeout && !self.has_answered);
        let message = explain(source, &mut process, &fault);
        Err(if is_hopeless {
            OracleError::Invalid(message)
        } else {
            OracleError::Transient(Failure::new(cause, message))
        })
    }

    /// The running process, or a new one if it has ended since its last answer.
    fn ready_process(&mut self, source: &CommandSource) -> Result<Process, OracleError> {
        if let Some(mut process) = self.process.take() {
            match process.read(Duration::ZERO) {
                Stdout::Pending => return Ok(process),
                Stdout::End(_) => {}
                Stdout::Line(line) => {
                    let fault = format!("printed {} unasked: {ONLY_ANSWERS}", quoted(&line));
                    return Err(OracleError::Invalid(explain(source, &mut process, &fault)));
                }
            }
        }
        Process::start(&source.line, &source.folder, MAX_LINE_BYTES).map_err(|cause| {
            let name = &source.name;
            let folder = source.folder.display();
            OracleError::Invalid(format!("cannot start the command of the source {name} in {folder}: {cause}"))
        })
    }
}

fn items(answer: Answer) -> Result<Vec<Value>, OracleError> {
    match answer {
        Answer::Items(items) => Ok(items),
        Answer::Error { retry_after: Some(seconds), .. } => Err(OracleError::Throttled {
            retry_after: Duration::try_from_secs_f64(seconds).ok().map(|pause| pause.min(LONGEST_PAUSE)),
        }),
        Answer::Error { error, .. } => Err(OracleError::Transient(Failure::new(Cause::ServerError, excerpt(&error)))),
    }
}

/// A registered command and its stderr are the operator's, so they go to the log and not to a tenant.
fn explain(source: &CommandSource, process: &mut Process, fault: &str) -> String {
    let explanation = process.explain(fault);
    if source.name == SourceCommand::SOURCE {
        return explanation;
    }
    tracing::warn!(source = source.name, "{explanation}");
    format!("the command of the source {} {fault} (the log has its stderr)", source.name)
}
