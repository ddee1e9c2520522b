//! Real processes that a test can kill, freeze and start again.

use std::collections::BTreeSet;
use std::fs::{self, OpenOptions};
use std::net::{Ipv4Addr, TcpStream};
use std::path::PathBuf;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::net::TcpSocket;

/// Sends a signal by its name, such as `KILL` or `STOP`.
pub fn signal(child: &Child, signal: &str) {
    let sent = Command::new("sh").arg("-c").arg(format!("kill -{signal} {}", child.id())).status();
    assert!(sent.is_ok_and(|status| status.success()), "the process could not be signalled");
}

/// The deadline only keeps a broken test from hanging.
#[track_caller]
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(180);
    while !holds() {
        assert!(Instant::now() < deadline, "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(25));
    }
}

/// From below the range that outgoing connections use, so that it stays free while its process restarts.
pub fn free_port() -> u16 {
    static GIVEN_OUT: Mutex<BTreeSet<u16>> = Mutex::new(BTreeSet::new());
    // It must not listen: a child that another thread is starting would inherit it for a moment, and pass for the server.
    let bind = |port: u16| {
        let socket = TcpSocket::new_v4()?;
        socket.set_reuseaddr(true)?;
        socket.bind((Ipv4Addr::LOCALHOST, port).into())
    };
    let is_free = |port: &u16| bind(*port).is_ok() && GIVEN_OUT.lock().insert(*port);
    std::iter::repeat_with(|| rand::random_range(15_000..32_000)).find(is_free).expect("the search has no end")
}

/// A server on loopback, killed on drop.
pub struct Daemon {
    pub port: u16,
    command: Command,
    log: PathBuf,
    child: Child,
}

impl Daemon {
    /// All that it prints is added to the file `log`. It may not be listening yet.
    pub fn spawn(mut command: Command, port: u16, log: PathBuf) -> Self {
        let file = || OpenOptions::new().create(true).append(true).open(&log).expect("the log is writable");
        command.stdin(Stdio::null()).stdout(file()).stderr(file());
        let child = command.spawn().unwrap_or_else(|error| panic!("cannot start {:?}: {error}", command.get_program()));
        Self { port, command, log, child }
    }

    pub fn start(command: Command, port: u16, log: PathBuf) -> Self {
        let mut daemon = Self::spawn(command, port, log);
        daemon.await_listening();
        daemon
    }

    pub fn await_listening(&mut self) {
        eventually("a server listens", || {
            assert!(self.child.try_wait().is_ok_and(|ended| ended.is_none()), "it ended early:\n{}", self.log());
            TcpStream::connect((Ipv4Addr::LOCALHOST, self.port)).is_ok()
        });
    }

    pub fn url(&self) -> String {
        format!("http://127.0.0.1:{}", self.port)
    }

    pub fn id(&self) -> u32 {
        self.child.id()
    }

    pub fn log(&self) -> String {
        fs::read_to_string(&self.log).unwrap_or_default()
    }

    pub fn signal(&self, name: &str) {
        signal(&self.child, name);
    }

    pub fn wait(&mut self) -> ExitStatus {
        self.child.wait().expect("it is our child")
    }

    pub fn kill(&mut self) {
        let _already_ended = self.child.kill().and_then(|()| self.child.wait());
    }

    pub fn restart(&mut self) {
        self.kill();
        self.child = self.command.spawn().expect("it started before");
        self.await_listening();
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        self.kill();
        if std::thread::panicking() {
            let log = self.log();
            let last: Vec<&str> = log.lines().rev().take(12).collect();
            eprintln!("--- {}\n{}", self.log.display(), last.into_iter().rev().collect::<Vec<_>>().join("\n"));
        }
    }
}
