//! A hidden folder in which an export is put together, with the lock that keeps other exports out.
//!
//! Once all files are there, a plan of the moves is written. If the process dies, the next export either finishes
//! that plan or, if there is none, throws the files away.

use std::collections::HashSet;
use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use same_file::Handle;
use serde::{Deserialize, Serialize};

use super::earlier::is_plain;

pub const LOCK_POLL: Duration = Duration::from_millis(50);
const PREFIX: &str = ".tiara-partial-";
const LOCK: &str = ".tiara-lock";
const PLAN: &str = "plan.json";

pub struct Staging {
    folder: PathBuf,
    path: PathBuf,
    _lock: Handle,
}

#[derive(Serialize, Deserialize)]
struct Plan {
    new: Vec<String>,
    stale: HashSet<String>,
}

impl Staging {
    /// `None` while another export holds the folder.
    pub fn try_lock(folder: &Path) -> io::Result<Option<Self>> {
        fs::create_dir_all(folder)?;
        let lock = File::options().create(true).truncate(false).write(true).open(folder.join(LOCK))?;
        match lock.try_lock() {
            Err(TryLockError::WouldBlock) => return Ok(None),
            locked => locked?,
        }
        // Its holder deletes the file before letting go, so ours may no longer be the one that others open.
        let lock = Handle::from_file(lock)?;
        if !Handle::from_path(folder.join(LOCK)).is_ok_and(|current| current == lock) {
            return Ok(None);
        }
        let staging = Self { folder: folder.to_owned(), path: folder.join(format!("{PREFIX}export")), _lock: lock };
        staging.recover()?;
        fs::create_dir(&staging.path)?;
        Ok(Some(staging))
    }

    pub fn file(&self, name: &str) -> PathBuf {
        self.path.join(name)
    }

    /// Moves the `new` files into the folder, and deletes those of `replaced` that are not among them.
    pub fn commit(self, new: Vec<String>, replaced: HashSet<String>) -> io::Result<()> {
        let mut plan = Plan { new, stale: replaced };
        plan.new.iter().for_each(|name| _ = plan.stale.remove(name));
        let mut file = tempfile::NamedTempFile::new_in(&self.path)?;
        file.write_all(&serde_json::to_vec(&plan)?)?;
        file.persist(self.file(PLAN))?;
        self.carry_out(&plan)
    }

    fn carry_out(&self, plan: &Plan) -> io::Result<()> {
        // A step that was done before a crash finds its file gone.
        let unless_done = |step: io::Result<()>| {
            step.or_else(|error| if error.kind() == ErrorKind::NotFound { Ok(()) } else { Err(error) })
        };
        for name in plan.stale.iter().filter(|name| is_plain(name)) {
            unless_done(fs::remove_file(self.folder.join(name)))?;
        }
        for name in plan.new.iter().filter(|name| is_plain(name)) {
            unless_done(fs::rename(self.file(name), self.folder.join(name)))?;
        }
        fs::remove_file(self.file(PLAN))
    }

    fn recover(&self) -> io::Result<()> {
        if let Ok(plan) = fs::read(self.file(PLAN)) {
            self.carry_out(&serde_json::from_slice(&plan)?)?;
        }
        for entry in fs::read_dir(&self.folder)? {
            let entry = entry?;
            if entry.file_name().to_string_lossy().starts_with(PREFIX) {
                fs::remove_dir_all(entry.path())?;
            }
        }
        Ok(())
    }
}

impl Drop for Staging {
    fn drop(&mut self) {
        if !self.file(PLAN).exists() {
            let _the_next_export_tries_again = fs::remove_dir_all(&self.path);
        }
        let _the_next_export_reuses_it = fs::remove_file(self.folder.join(LOCK));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn names(folder: &Path) -> Vec<String> {
        let mut names: Vec<_> =
            fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    #[test]
    fn one_export_at_a_time_holds_a_folder_and_leaves_nothing_when_dropped() {
        let folder = tempfile::tempdir().unwrap();
        let first = Staging::try_lock(folder.path()).unwrap().unwrap();
        fs::write(first.file("01-a.jpg"), "half").unwrap();
        assert!(Staging::try_lock(folder.path()).unwrap().is_none());
        drop(first);
        assert_eq!(names(folder.path()), [""; 0]);
        assert!(Staging::try_lock(folder.path()).unwrap().is_some());
    }

    #[test]
    fn moves_that_were_cut_short_are_finished_by_the_next_export() {
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join("old.jpg"), "old").unwrap();
        // A folder in the second file's place makes its move fail.
        fs::create_dir(folder.path().join("b.jpg")).unwrap();
        let staging = Staging::try_lock(folder.path()).unwrap().unwrap();
        let new = ["a.jpg", "b.jpg"].map(str::to_owned);
        new.iter().for_each(|name| fs::write(staging.file(name), "new").unwrap());
        staging.commit(new.to_vec(), ["old.jpg".to_owned()].into()).unwrap_err();

        fs::remove_dir(folder.path().join("b.jpg")).unwrap();
        drop(Staging::try_lock(folder.path()).unwrap());
        assert_eq!(names(folder.path()), new);
    }
}
