//! A thread for each of the command's pipes, so that none of them can block the caller.

use std::io::{BufRead, BufReader, Read, Write};
use std::process::{ChildStderr, ChildStdin, ChildStdout};
use std::sync::Arc;
use std::thread;

use crossbeam_channel::{Receiver, Sender};
use parking_lot::Mutex;

const STDERR_TAIL_BYTES: usize = 2000;

pub fn write_lines(mut stdin: ChildStdin) -> Sender<String> {
    let (send, lines) = crossbeam_channel::unbounded::<String>();
    thread::spawn(move || lines.iter().try_for_each(|line| stdin.write_all((line + "\n").as_bytes())));
    send
}

/// Passes over empty lines.
pub fn read_lines(stdout: ChildStdout, max_line_bytes: u64) -> Receiver<String> {
    let (send, lines) = crossbeam_channel::bounded(1);
    let mut stdout = BufReader::new(stdout);
    let next = move || {
        let mut line = Vec::new();
        let length = stdout.by_ref().take(max_line_bytes).read_until(b'\n', &mut line).ok()?;
        (length > 0).then(|| String::from_utf8_lossy(&line).into_owned())
    };
    thread::spawn(move || {
        std::iter::from_fn(next).filter(|line| !line.trim().is_empty()).try_for_each(|line| send.send(line))
    });
    lines
}

pub fn keep_tail(mut stderr: ChildStderr, tail: Arc<Mutex<Vec<u8>>>) -> Receiver<()> {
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
