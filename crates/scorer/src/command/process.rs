//! The user's command as a child process, which leaves nothing behind however we end.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::Path;
use std::process::{Child, ChildStderr, ChildStdin, ChildStdout, Command, Stdio};
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, RecvTimeoutError, Sender};
use parking_lot::Mutex;
use tempfile::TempDir;

/// Leads the command's process group. Its stdin closes when we let go of it or die, even by `kill -9`; then it
/// removes the scratch folder and kills the group, with whatever the command has started. It must not be stopped
/// along with a command that reads the terminal.
const WATCHDOG: &str = r#"trap '' HUP TTIN TTOU; echo; read -r _; rm -rf -- "$1"; kill -s KILL 0"#;
/// How long the command has to end by itself once its stdin is closed.
const GRACE: Duration = Duration::from_secs(1);
const MAX_LINE_BYTES: u64 = 1 << 16;
const STDERR_TAIL_BYTES: usize = 2000;

pub(super) enum Heard {
    Line(String),
    Nothing,
    /// How it ended, such as "ended (exit status: 1)".
    End(String),
}

pub(super) struct Process {
    child: Child,
    /// `None` once closed.
    stdin: Option<Sender<String>>,
    stdout: Receiver<String>,
    stderr_tail: Arc<Mutex<Vec<u8>>>,
    /// Disconnects when stderr has been read to its end.
    stderr_open: Receiver<()>,
    _watchdog: Watchdog,
    scratch: TempDir,
}

struct Watchdog(Child);

impl Drop for Watchdog {
    fn drop(&mut self) {
        // Waiting closes its stdin first.
        self.0.wait().ok();
    }
}

impl Process {
    pub fn start(line: &str, folder: &Path) -> io::Result<Self> {
        let scratch = tempfile::Builder::new().prefix("tiara-exec-").tempdir()?;
        // In a group of its own, the command does not get the terminal's Ctrl-C, which would look like a crash.
        let mut watchdog = shell(WATCHDOG, 0);
        watchdog.arg("tiara-watchdog").arg(scratch.path()).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut watchdog = Watchdog(watchdog.spawn()?);
        let _is_ready = watchdog.0.stdout.take().map(|mut said| said.read_exact(&mut [0])).transpose()?;
        let mut command = shell(line, watchdog.0.id());
        let mut child = command.current_dir(folder).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
        let (Some(stdin), Some(stdout), Some(stderr)) = (child.stdin.take(), child.stdout.take(), child.stderr.take())
        else {
            unreachable!("all three are piped")
        };
        let stderr_tail = Arc::default();
        Ok(Self {
            child,
            stdin: Some(write_lines(stdin)),
            stdout: read_lines(stdout),
            stderr_open: keep_tail(stderr, Arc::clone(&stderr_tail)),
            stderr_tail,
            _watchdog: watchdog,
            scratch,
        })
    }

    /// A private folder for the pictures.
    pub fn scratch(&self) -> &Path {
        self.scratch.path()
    }

    /// Never blocks. That the command has stopped reading shows in what is heard next.
    pub fn tell(&self, line: String) {
        self.stdin.iter().for_each(|stdin| drop(stdin.send(line.clone())));
    }

    pub fn listen(&mut self, patience: Duration) -> Heard {
        // Asked first, so that a line written just before the end is still heard.
        let running = matches!(self.child.try_wait(), Ok(None));
        match self.stdout.recv_timeout(patience) {
            Ok(line) => Heard::Line(line),
            Err(RecvTimeoutError::Timeout) if running => Heard::Nothing,
            Err(_) => {
                Heard::End(self.finish().map_or("closed its stdout".into(), |status| format!("ended ({status})")))
            }
        }
    }

    /// Closes the command's stdin, and returns the end of its stderr.
    pub fn last_words(&mut self) -> String {
        self.stdin = None;
        self.stderr_open.recv_timeout(GRACE / 4).ok();
        String::from_utf8_lossy(&self.stderr_tail.lock()).trim_end().to_owned()
    }

    fn finish(&mut self) -> Option<std::process::ExitStatus> {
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
            self.child.kill().and_then(|()| self.child.wait()).ok();
        }
    }
}

/// A `group` of 0 starts a new one.
fn shell(script: &str, group: u32) -> Command {
    let mut command = Command::new("sh");
    command.arg("-c").arg(script).stdin(Stdio::piped());
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(&mut command, group.cast_signed());
    command
}

fn write_lines(mut stdin: ChildStdin) -> Sender<String> {
    let (send, lines) = crossbeam_channel::unbounded::<String>();
    thread::spawn(move || lines.iter().try_for_each(|line| stdin.write_all((line + "\n").as_bytes())));
    send
}

/// Passes over empty lines.
fn read_lines(stdout: ChildStdout) -> Receiver<String> {
    let (send, lines) = crossbeam_channel::bounded(1);
    let mut stdout = BufReader::new(stdout);
    let next = move || {
        let mut line = Vec::new();
        let length = stdout.by_ref().take(MAX_LINE_BYTES).read_until(b'\n', &mut line).ok()?;
        (length > 0).then(|| String::from_utf8_lossy(&line).into_owned())
    };
    thread::spawn(move || {
        std::iter::from_fn(next).filter(|line| !line.trim().is_empty()).try_for_each(|line| send.send(line))
    });
    lines
}

fn keep_tail(mut stderr: ChildStderr, tail: Arc<Mutex<Vec<u8>>>) -> Receiver<()> {
    let (open, closed) = crossbeam_channel::bounded(0);
    thread::spawn(move || {
        let _open = open;
        let mut buffer = [0; 4096];
        while let Ok(length @ 1..) = stderr.read(&mut buffer) {
            let mut tail = tail.lock();
            tail.extend(&buffer[..length]);
            let excess = tail.len().saturating_sub(STDERR_TAIL_BYTES);
            tail.drain(..excess);
        }
    });
    closed
}
