//! A job object, whose processes Windows ends when our handle to it closes, also if we are killed.

use std::io;
use std::os::windows::process::CommandExt;
use std::path::Path;

use process_wrap::std::{CommandWrap, JobObject, KillOnDrop};

/// The job belongs to the child, so there is nothing to hold.
pub struct Group;

impl Group {
    /// The exit status of `cmd` for a program that is not found.
    pub const COULD_NOT_RUN: &[i32] = &[9009];

    pub fn new(_scratch: &Path) -> io::Result<Self> {
        Ok(Self)
    }

    pub fn shell(&self, command: &str) -> CommandWrap {
        // With /S, `cmd` removes the outer quotes and takes the rest as it was typed.
        let mut shell = CommandWrap::with_new("cmd", |shell| {
            shell.raw_arg(format!("/D /S /C \"{command}\""));
        });
        shell.wrap(JobObject).wrap(KillOnDrop);
        shell
    }
}
