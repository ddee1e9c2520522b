//! Runs the binary in a scratch folder with a home of its own.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};

use serde_json::Value;
use tempfile::TempDir;
pub use tiara_testkit::eventually;

/// An `--exec` scorer that needs only a shell: a picture's score is its file's size. It logs each picture to `scored`.
pub const BY_SIZE: &str = r#"while read -r line; do
    sizes=$(echo "$line" | tr -d '[]"' | tr , '\n' | while read -r file; do wc -c < "$file"; done)
    echo "$sizes" >> scored; echo "[$(echo $sizes | tr ' ' ,)]"
done"#;

/// The same, slowly enough to be interrupted.
pub fn slowly() -> String {
    BY_SIZE.replace("do\n", "do sleep 0.03\n")
}

pub fn binary() -> &'static Path {
    Path::new(env!("CARGO_BIN_EXE_tiara"))
}

pub fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path)
}

pub fn prepare_http_clients() {
    #[expect(deprecated, reason = "ring builds with only a C compiler")]
    let _already_installed = rustls::crypto::ring::default_provider().install_default();
}

pub struct Tiara {
    folder: TempDir,
    variables: Vec<(String, String)>,
}

pub struct Ran {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

/// A process that is killed if the test ends first.
pub struct Running(Option<Child>);

impl Tiara {
    pub fn new() -> Self {
        Self { folder: TempDir::new().unwrap(), variables: Vec::new() }
    }

    /// With a synthetic collection in the folder `pictures`.
    pub fn with_pictures(count: usize) -> Self {
        let tiara = Self::new();
        tiara_testkit::synthetic::collection(&tiara.path("pictures"), count);
        tiara
    }

    pub fn set(&mut self, name: &str, value: impl ToString) -> &mut Self {
        self.variables.push((name.to_owned(), value.to_string()));
        self
    }

    pub fn set_all(&mut self, variables: Vec<(String, String)>) -> &mut Self {
        self.variables.extend(variables);
        self
    }

    pub fn unset(&mut self, is_dropped: impl Fn(&str) -> bool) {
        self.variables.retain(|(name, _)| !is_dropped(name));
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    /// How many pictures `BY_SIZE` has been given.
    pub fn pictures_scored(&self) -> usize {
        fs::read_to_string(self.path("scored")).unwrap_or_default().lines().count()
    }

    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = tiara_testkit::fleet::isolated(binary());
        command.env("TIARA_HOME", self.path("home")).envs(self.variables.iter().cloned());
        command.args(args).current_dir(self.folder.path()).stdin(Stdio::null());
        command
    }

    pub fn spawn(&self, args: &[&str]) -> Running {
        Running(Some(self.command(args).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()))
    }

    /// Returns once the process has written `words` to stderr, with all that it has written there.
    pub fn spawn_until(&self, args: &[&str], words: &str) -> (Running, String) {
        let notes = tempfile::NamedTempFile::new().unwrap();
        let child = self.command(args).stdout(Stdio::piped()).stderr(notes.reopen().unwrap()).spawn().unwrap();
        let running = Running(Some(child));
        let said = || fs::read_to_string(&notes).unwrap();
        eventually(&format!("it says {words:?}"), || said().contains(words) && said().ends_with('\n'));
        (running, said())
    }

    pub fn run(&self, args: &[&str]) -> Ran {
        self.spawn(args).wait()
    }

    /// Adds `--json`, and expects success.
    pub fn json(&self, args: &[&str]) -> Value {
        self.run(&[args, &["--json"]].concat()).succeeded().json()
    }

    /// Newest first.
    pub fn searches(&self) -> Vec<Value> {
        let listed = self.run(&["list", "--json"]).succeeded();
        listed.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    pub fn newest_id(&self) -> String {
        self.searches()[0]["id"].as_str().unwrap().to_owned()
    }
}

impl Running {
    /// By name, such as `INT` or `KILL`.
    pub fn signal(&self, signal: &str) {
        tiara_testkit::signal(self.0.as_ref().unwrap(), signal);
    }

    pub fn wait(mut self) -> Ran {
        let Output { status, stdout, stderr } = self.0.take().unwrap().wait_with_output().unwrap();
        Ran {
            code: status.code(),
            stdout: String::from_utf8(stdout).unwrap(),
            stderr: String::from_utf8(stderr).unwrap(),
        }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        if let Some(child) = &mut self.0 {
            let _already_ended = child.kill().and_then(|()| child.wait());
        }
    }
}

impl Ran {
    #[track_caller]
    pub fn exited(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "stdout: {}\nstderr: {}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn succeeded(self) -> Self {
        self.exited(0)
    }

    /// Expects trouble, with all of these words on stderr.
    #[track_caller]
    pub fn refused(self, words: &[&str]) -> Self {
        assert_says(&self.stderr, words);
        self.exited(2)
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {}\n{}", self.stdout, self.stderr))
    }
}

pub fn result_ids(report: &Value) -> Vec<&str> {
    report["results"].as_array().unwrap().iter().map(|result| result["id"].as_str().unwrap()).collect()
}

#[track_caller]
pub fn assert_says(text: &str, words: &[&str]) {
    for word in words {
        assert!(text.contains(word), "{word:?} is not in: {text}");
    }
}

pub fn assert_nowhere_in(folder: &Path, secrets: &[&str]) {
    let files: Vec<_> =
        walkdir::WalkDir::new(folder).into_iter().flatten().filter(|entry| entry.file_type().is_file()).collect();
    assert!(files.len() > 1);
    for file in files {
        let content = String::from_utf8_lossy(&std::fs::read(file.path()).unwrap_or_default()).into_owned();
        assert!(secrets.iter().all(|secret| !content.contains(secret)), "a secret is in {}", file.path().display());
    }
}
