//! A process group that ends with us.

use std::io::{self, Read};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};

use process_wrap::std::CommandWrap;

/// Leads the group. Its stdin closes when we let go of it or die, even by `kill -9`; then it removes the scratch folder
/// and kills the group, with whatever the command has started. It must not be stopped along with a command that reads
/// the terminal.
const WATCHDOG: &str = r#"trap '' HUP TTIN TTOU; echo; read -r _; rm -rf -- "$1"; kill -s KILL 0"#;

/// In a group of its own, the command does not get the terminal's Ctrl-C, which would look like a crash.
pub struct Group {
    watchdog: Child,
}

impl Group {
    /// The exit statuses of `sh` for a program that is not executable or not found.
    pub const COULD_NOT_RUN: &[i32] = &[126, 127];

    pub fn new(scratch: &Path) -> io::Result<Self> {
        let mut watchdog = Command::new("sh");
        watchdog.args(["-c", WATCHDOG, "tiara-watchdog"]).arg(scratch).process_group(0);
        watchdog.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut group = Self { watchdog: watchdog.spawn()? };
        let _is_ready = group.watchdog.stdout.take().map(|mut said| said.read_exact(&mut [0])).transpose()?;
        Ok(group)
    }

    pub fn shell(&self, command: &str) -> CommandWrap {
        // The library's `ProcessGroup::attach_to` would signal and wait for a group with the child's own id.
        CommandWrap::with_new("sh", |shell| {
            shell.args(["-c", command]).process_group(self.watchdog.id().cast_signed());
        })
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        // Waiting closes its stdin first.
        self.watchdog.wait().ok();
    }
}
