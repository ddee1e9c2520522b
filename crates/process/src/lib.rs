//! A user's command as a child process that answers line by line, and leaves nothing behind however we end.

mod pipes;
#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

use std::path::Path;
use std::process::{ExitStatus, Stdio};
use std::sync::Arc;
use std::time::{Duration, Instant};
use std::{io, thread};

use crossbeam_channel::{Receiver, RecvTimeoutError, Sender};
use parking_lot::Mutex;
use process_wrap::std::ChildWrapper;
use tempfile::TempDir;

#[cfg(unix)]
use self::unix::Group;
#[cfg(windows)]
use self::windows::Group;

/// Advice for a command that printed something else than an answer.
pub const ONLY_ANSWERS: &str = "print one line on stdout for each line read, and anything else on stderr";
/// Advice for a command that printed nothing.
pub const MUST_FLUSH: &str = "it must answer each line and flush (in Python, print(..., flush=True))";
/// How long the command has to end by itself once its stdin is closed.
const GRACE: Duration = Duration::from_secs(1);

pub enum Stdout {
    Line(String),
    /// Nothing came in the time given.
    Pending,
    /// How it ended, such as "ended (exit status: 1)".
    End(String),
}

pub struct Process {
    command: String,
    child: Box<dyn ChildWrapper>,
    /// `None` once closed.
    stdin: Option<Sender<String>>,
    stdout: Receiver<String>,
    stderr_tail: Arc<Mutex<Vec<u8>>>,
    /// Disconnects when stderr has been read to its end.
    stderr_open: Receiver<()>,
    _group: Group,
    scratch: TempDir,
}

impl Process {
    /// Runs `command` in the system's shell. A line of output that is longer than `max_line_bytes` comes in pieces.
    pub fn start(command: &str, folder: &Path, max_line_bytes: u64) -> io::Result<Self> {
        let scratch = tempfile::Builder::new().prefix("tiara-exec-").tempdir()?;
        let group = Group::new(scratch.path())?;
        let mut shell = group.shell(command);
        shell.command_mut().current_dir(folder).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = shell.spawn()?;
        let pipes = (child.stdin().take(), child.stdout().take(), child.stderr().take());
        let (Some(stdin), Some(stdout), Some(stderr)) = pipes else { unreachable!("all three are piped") };
        let stderr_tail = Arc::default();
        Ok(Self {
            command: command.to_owned(),
            child,
            stdin: Some(pipes::write_lines(stdin)),
            stdout: pipes::read_lines(stdout, max_line_bytes),
            stderr_open: pipes::keep_tail(stderr, Arc::clone(&stderr_tail)),
            stderr_tail,
            _group: group,
            scratch,
        })
    }

    /// A private folder for files that the command is to read.
    pub fn scratch(&self) -> &Path {
        self.scratch.path()
    }

    /// Never blocks. That the command has stopped reading shows in the next `read`.
    pub fn write(&self, line: String) {
        self.stdin.iter().for_each(|stdin| drop(stdin.send(line.clone())));
    }

    pub fn read(&mut self, timeout: Duration) -> Stdout {
        // Asked first, so that a line written just before the end is still read.
        let running = matches!(self.child.try_wait(), Ok(None));
        match self.stdout.recv_timeout(timeout) {
            Ok(line) => Stdout::Line(line),
            Err(RecvTimeoutError::Timeout) if running => Stdout::Pending,
            Err(_) => {
                Stdout::End(self.finish().map_or("closed its stdout".into(), |status| format!("ended ({status})")))
            }
        }
    }

    /// Whether the shell has ended because it could not find or run the program.
    pub fn could_not_run(&mut self) -> bool {
        let status = self.child.try_wait().ok().flatten();
        status.and_then(|status| status.code()).is_some_and(|code| Group::COULD_NOT_RUN.contains(&code))
    }

    /// Closes the command's stdin, and completes "the command ..." with `fault` and the end of its stderr.
    pub fn explain(&mut self, fault: &str) -> String {
        self.stdin = None;
        self.stderr_open.recv_timeout(GRACE / 4).ok();
        let stderr = String::from_utf8_lossy(&self.stderr_tail.lock()).trim_end().to_owned();
        let stderr = if stderr.is_empty() { stderr } else { format!("\nIts stderr ended with:\n{stderr}") };
        // What a command wrote must not steer the terminal that shows it.
        format!("the command `{}` {fault}{stderr}", self.command).replace(|c: char| c.is_control() && c != '\n', " ")
    }

    fn finish(&mut self) -> Option<ExitStatus> {
        self.stdin = None;
        let deadline = Instant::now() + GRACE;
        loop {
            match self.child.try_wait() {
                Ok(None) if Instant::now() < deadline => thread::sleep(Duration::from_millis(5)),
                status => return status.ok().flatten(),
            }
        }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        if self.finish().is_none() {
            self.child.kill().ok();
        }
    }
}

/// The start of a line of output, for a message.
pub fn quoted(line: &str) -> String {
    format!("{:?}", line.trim().chars().take(200).collect::<String>())
}

/// A line of output as strict JSON would have it: Python's `json` module writes `NaN` and `Infinity`, which become
/// `null`, and some shells write a byte-order mark.
pub fn strict_json(line: &str) -> String {
    let mut json = String::with_capacity(line.len());
    let mut is_in_string = false;
    for piece in line.trim_start_matches('\u{feff}').split_inclusive('"') {
        if is_in_string {
            json.push_str(piece);
        } else {
            json.push_str(&piece.replace("-Infinity", "null").replace("Infinity", "null").replace("NaN", "null"));
        }
        let backslashes = piece.bytes().rev().skip(1).take_while(|&byte| byte == b'\\').count();
        is_in_string ^= backslashes % 2 == 0;
    }
    json
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pythons_words_for_numbers_become_null_outside_strings_only() {
        let line = r#"[NaN, {"a \"NaN\" \\": -Infinity, "title": "To Infinity"}, Infinity]"#;
        assert_eq!(strict_json(line), r#"[null, {"a \"NaN\" \\": null, "title": "To Infinity"}, null]"#);
    }
}
