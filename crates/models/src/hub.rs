//! Downloads from the Hugging Face hub, into the cache that its own tools use.

use std::error::Error;
use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, thread};

use backon::{BlockingRetryable, ExponentialBuilder};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use reqwest::StatusCode;
use reqwest::blocking::Client;
use reqwest::header::{HeaderMap, RANGE};
use sha2::{Digest, Sha256};

use crate::ModelError;
use crate::thread::on_own_thread;

/// How long a transfer may stand still.
const STALL: Duration = Duration::from_secs(60);
/// The hub counts requests in windows of five minutes.
const LONGEST_WAIT: Duration = Duration::from_secs(310);
/// A download of this size is announced also where no progress bar can be drawn.
const LARGE: u64 = 200_000_000;

pub(crate) struct HubFile {
    pub repository: &'static str,
    pub revision: &'static str,
    pub path: &'static str,
    pub size: u64,
    pub sha256: &'static str,
    /// The cache names a small file by its git object, and a large one by its SHA-256.
    pub git_object: Option<&'static str>,
}

impl HubFile {
    pub fn place_in(&self, folder: &Path) -> PathBuf {
        folder.join(self.repository).join(self.path)
    }

    /// A file gets its name only once its hash is checked, so later starts need only look at its size.
    pub fn is_at(&self, path: &Path) -> bool {
        fs::metadata(path).is_ok_and(|file| file.len() == self.size)
    }
}

pub(crate) struct Hub {
    endpoint: String,
    cache: PathBuf,
    offline: bool,
    token: Option<String>,
}

#[derive(Debug, thiserror::Error)]
enum Fault {
    #[error("{}", causes(.0))]
    Request(#[from] reqwest::Error),
    #[error("{}", causes(.0))]
    Io(#[from] io::Error),
    #[error("the bytes that arrived are not the expected file (wrong size or SHA-256)")]
    Mismatch,
    #[error("the hub limits this machine's requests, and asks for a wait of {} s: try later, or set HF_TOKEN", .0.as_secs())]
    RateLimited(Duration),
    #[error("the hub refused the token in HF_TOKEN: renew it, or unset it")]
    BadToken,
    #[error("HF_HUB_OFFLINE is set")]
    Offline,
}

impl Fault {
    fn may_pass(&self) -> bool {
        match self {
            Self::Request(error) => error.status().is_none_or(|status| status.is_server_error()),
            Self::Io(_) | Self::Mismatch => true,
            Self::RateLimited(wait) => *wait <= LONGEST_WAIT,
            Self::BadToken | Self::Offline => false,
        }
    }
}

fn causes(error: &(dyn Error + 'static)) -> String {
    let chain = std::iter::successors(Some(error), |&error| error.source());
    chain.map(ToString::to_string).collect::<Vec<_>>().join(": ")
}

impl Hub {
    pub fn from_environment() -> Result<Self, ModelError> {
        let variable = |name| env::var(name).ok().filter(|value| !value.is_empty());
        let folder = |name| variable(name).map(PathBuf::from);
        let user_cache = || folder("XDG_CACHE_HOME").or_else(|| Some(env::home_dir()?.join(".cache")));
        let home = || folder("HF_HOME").or_else(|| Some(user_cache()?.join("huggingface")));
        let cache = folder("HF_HUB_CACHE").or_else(|| Some(home()?.join("hub")));
        let is_on = |value: String| ["1", "on", "yes", "true"].contains(&value.to_lowercase().as_str());
        Ok(Self {
            endpoint: variable("HF_ENDPOINT").unwrap_or_else(|| "https://huggingface.co".into()),
            cache: cache.ok_or_else(|| ModelError::Invalid("no home folder to keep models in: set HF_HOME".into()))?,
            offline: variable("HF_HUB_OFFLINE").is_some_and(is_on),
            token: variable("HF_TOKEN").map(|token| token.trim().to_owned()).filter(|token| !token.is_empty()),
        })
    }

    pub fn fetch(&self, file: &HubFile) -> Result<PathBuf, ModelError> {
        let repository = self.cache.join(format!("models--{}", file.repository.replace('/', "--")));
        let snapshot = repository.join("snapshots").join(file.revision).join(file.path);
        if file.is_at(&snapshot) {
            return Ok(snapshot);
        }
        let name = file.git_object.unwrap_or(file.sha256);
        let blob = repository.join("blobs").join(name);
        self.download(file, &blob)?;
        // The link is for the hub's own tools. We can do without it, as where another process has just made it.
        #[cfg(unix)]
        if let Some(parent) = snapshot.parent() {
            let up = "../".repeat(2 + file.path.matches('/').count());
            let link = |()| std::os::unix::fs::symlink(format!("{up}blobs/{name}"), &snapshot);
            fs::create_dir_all(parent).and_then(link).ok();
        }
        Ok(blob)
    }

    pub fn fetch_into(&self, file: &HubFile, folder: &Path) -> Result<PathBuf, ModelError> {
        let path = file.place_in(folder);
        self.download(file, &path).map(|()| path)
    }

    fn download(&self, file: &HubFile, destination: &Path) -> Result<(), ModelError> {
        let backoff = ExponentialBuilder::new().with_min_delay(Duration::from_millis(250)).with_max_times(3);
        let obey = |fault: &Fault, _| {
            if let Fault::RateLimited(wait) = *fault {
                tracing::warn!("the hub asks for a wait of {} s before {} downloads", wait.as_secs(), file.repository);
                thread::sleep(wait);
            }
        };
        let attempts = || (|| self.attempt(file, destination)).retry(backoff).when(Fault::may_pass).notify(obey).call();
        // The blocking client must not run on a thread that belongs to an async runtime.
        on_own_thread(attempts).map_err(|fault| {
            ModelError::Failed(format!(
                "cannot download {} of {} to {}: {fault}. Without the hub, set TIARA_MODELS__FOLDER to a folder that \
                 `tiara models --all` filled on another machine",
                file.path,
                file.repository,
                destination.display()
            ))
        })
    }

    fn attempt(&self, file: &HubFile, destination: &Path) -> Result<(), Fault> {
        if file.is_at(destination) {
            return Ok(());
        }
        if self.offline {
            return Err(Fault::Offline);
        }
        fs::create_dir_all(destination.parent().unwrap_or(destination))?;
        let lock = File::create(destination.with_added_extension("lock"))?;
        lock.lock()?;
        if file.is_at(destination) {
            return Ok(());
        }
        let partial_path = destination.with_added_extension("partial");
        // Not for appending: Windows cannot truncate a file that was opened so.
        let mut partial = File::options().read(true).write(true).create(true).truncate(false).open(&partial_path)?;
        if partial.metadata()?.len() < file.size {
            self.append_rest(file, &mut partial)?;
        }
        let is_right = sha256(&mut partial)? == file.sha256;
        partial.sync_all()?;
        drop(partial);
        if !is_right {
            fs::remove_file(&partial_path)?;
            return Err(Fault::Mismatch);
        }
        Ok(fs::rename(&partial_path, destination)?)
    }

    fn append_rest(&self, file: &HubFile, partial: &mut File) -> Result<(), Fault> {
        #[expect(deprecated, reason = "ring lacks post-quantum key exchange, but builds with only a C compiler")]
        rustls::crypto::ring::default_provider().install_default().ok();
        let client =
            Client::builder().user_agent(concat!("tiara/", env!("CARGO_PKG_VERSION"))).timeout(STALL).build()?;
        let endpoint = self.endpoint.trim_end_matches('/');
        let mut request = client.get(format!("{endpoint}/{}/resolve/{}/{}", file.repository, file.revision, file.path));
        if let have @ 1.. = partial.metadata()?.len() {
            request = request.header(RANGE, format!("bytes={have}-"));
        }
        // The client drops this header when a redirect leaves the hub, as those to its file servers do.
        if let Some(token) = &self.token {
            request = request.bearer_auth(token);
        }
        let response = request.send()?;
        match response.status() {
            StatusCode::TOO_MANY_REQUESTS => return Err(Fault::RateLimited(asked_wait(response.headers()))),
            StatusCode::UNAUTHORIZED if self.token.is_some() => return Err(Fault::BadToken),
            _ => {}
        }
        let response = response.error_for_status()?;
        if response.status() != StatusCode::PARTIAL_CONTENT {
            partial.set_len(0)?;
        }
        let have = partial.seek(SeekFrom::End(0))?;
        if file.size >= LARGE {
            tracing::warn!(
                "downloading {} ({:.0} MB), which happens only once",
                file.repository,
                file.size as f64 / 1e6
            );
        } else {
            tracing::info!(model = file.repository, file = file.path, bytes = file.size - have, "downloading");
        }
        let style = ProgressStyle::with_template("Downloading {msg} {wide_bar} {bytes}/{total_bytes}, {eta} left");
        let bar = ProgressBar::new(file.size)
            .with_style(style.expect("the template is valid"))
            .with_message(file.repository)
            .with_position(have)
            .with_finish(ProgressFinish::AndClear);
        io::copy(&mut bar.wrap_read(response.take(file.size - have)), partial)?;
        Ok(())
    }
}

/// From `Retry-After: 55`, or from the hub's own `RateLimit: "resolvers";r=0;t=55`.
fn asked_wait(headers: &HeaderMap) -> Duration {
    let header = |name| headers.get(name)?.to_str().ok();
    let retry_after = header("retry-after").and_then(|seconds| seconds.trim().parse().ok());
    let window_end = || header("ratelimit")?.split(';').find_map(|part| part.trim().strip_prefix("t=")?.parse().ok());
    Duration::from_secs(retry_after.or_else(window_end).unwrap_or(1))
}

fn sha256(file: &mut File) -> io::Result<String> {
    let mut hasher = Sha256::new();
    let mut buffer = vec![0; 1 << 20];
    file.rewind()?;
    while let length @ 1.. = file.read(&mut buffer)? {
        hasher.update(&buffer[..length]);
    }
    Ok(hex::encode(hasher.finalize()))
}

#[cfg(test)]
mod tests;
