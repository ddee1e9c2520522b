//! Reads the pictures that a user gave, within a limit on memory.

use std::io::ErrorKind;
use std::path::Path;
use std::sync::Arc;
use std::time::UNIX_EPOCH;

use bytes::Bytes;
use tiara_core::{Cause, Failure, Fingerprint, Picture, digest};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::{fingerprint, unsupported_by_name, with_pixels};

const MAX_FILE_MEBIBYTES: u32 = 256;
pub const MAX_FILE_BYTES: u64 = (MAX_FILE_MEBIBYTES as u64) << 20;
const KIBIBYTES_AT_ONCE: u32 = 2 * MAX_FILE_MEBIBYTES * 1024;

/// Bounds the bytes of the files that are read through it and its clones.
#[derive(Clone)]
pub struct MemoryLimit(Arc<Semaphore>);

impl Default for MemoryLimit {
    fn default() -> Self {
        Self(Arc::new(Semaphore::new(KIBIBYTES_AT_ONCE as usize)))
    }
}

impl MemoryLimit {
    /// The picture's bytes, which count against the limit until the permit is dropped.
    pub async fn read(self, picture: &Picture) -> Result<(Bytes, Option<OwnedSemaphorePermit>), Failure> {
        match picture {
            Picture::Upload { content, .. } => Ok((content.clone(), None)),
            Picture::File(path) => {
                if let Some(why) = unsupported_by_name(&path.to_string_lossy()).filter(|_| path.exists()) {
                    return Err(Failure::new(Cause::UnsupportedFormat, why));
                }
                let permit = self.0.acquire_many_owned(kibibytes(path).await?).await.ok();
                Ok((tokio::fs::read(path).await.map_err(unreadable)?.into(), permit))
            }
        }
    }
}

/// A picture's upright size and its fingerprint, for which no model is needed.
pub async fn inspect(picture: &Picture) -> Result<((u32, u32), Fingerprint), Failure> {
    let (content, _) = MemoryLimit::default().read(picture).await?;
    inspect_bytes(content).await
}

/// [`inspect`] for a file that has been read already.
pub async fn inspect_bytes(content: Bytes) -> Result<((u32, u32), Fingerprint), Failure> {
    let decode = move || with_pixels(&content, |image| Ok((image.dimensions(), fingerprint(image)?)));
    tokio::task::spawn_blocking(decode).await.map_err(|error| Failure::new(Cause::Corrupt, error))?
}

async fn kibibytes(path: &Path) -> Result<u32, Failure> {
    let size = u32::try_from(tokio::fs::metadata(path).await.map_err(unreadable)?.len() / 1024).ok();
    let too_large = || Failure::new(Cause::TooLarge, format!("the file is over the limit of {MAX_FILE_MEBIBYTES} MiB"));
    size.filter(|size| *size <= MAX_FILE_MEBIBYTES * 1024).ok_or_else(too_large)
}

fn unreadable(error: std::io::Error) -> Failure {
    Failure::new(if error.kind() == ErrorKind::NotFound { Cause::NotFound } else { Cause::Unreadable }, error)
}

/// Changes when the file's place, size or time does, so that what was learned from it is found without reading it.
pub fn file_version(path: &Path) -> Option<String> {
    let metadata = path.metadata().ok()?;
    let modified = metadata.modified().ok()?.duration_since(UNIX_EPOCH).unwrap_or_else(|before| before.duration());
    let place = path.canonicalize().ok()?;
    Some(digest([
        place.as_os_str().as_encoded_bytes(),
        &metadata.len().to_le_bytes(),
        &modified.as_nanos().to_le_bytes(),
    ]))
}
