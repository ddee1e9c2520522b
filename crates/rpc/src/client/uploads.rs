//! Turns the user's files into uploads. They go as they are if they fit, so that scores equal a local search's.

use std::path::Path;

use futures::{StreamExt, TryStreamExt, stream};
use tiara_core::{ApiError, ApiResult, NewSearch, Picture};

/// The long edge of a reduced picture: enough for a model to see an example, or for a copy to be recognised.
const EXAMPLE_EDGE: u32 = 448;
const EXCLUDED_EDGE: u32 = 192;
const AT_ONCE: usize = 8;

fn path(picture: &Picture) -> Option<&Path> {
    match picture {
        Picture::File(path) => Some(path),
        Picture::Upload { .. } => None,
    }
}

fn paths(search: &NewSearch) -> impl Iterator<Item = &Path> {
    search.examples.like.iter().chain(&search.examples.unlike).chain(&search.exclude).filter_map(path)
}

pub fn has_files(search: &NewSearch) -> bool {
    paths(search).next().is_some()
}

pub async fn read_files(search: &mut NewSearch, room: u64) -> ApiResult<()> {
    let must_reduce = paths(search).filter_map(|path| path.metadata().ok()).map(|file| file.len()).sum::<u64>() > room;
    let examples = &mut search.examples;
    for (pictures, edge) in
        [(&mut examples.like, EXAMPLE_EDGE), (&mut examples.unlike, EXAMPLE_EDGE), (&mut search.exclude, EXCLUDED_EDGE)]
    {
        let reads = std::mem::take(pictures).into_iter().map(|picture| read(picture, must_reduce.then_some(edge)));
        *pictures = stream::iter(reads.collect::<Vec<_>>()).buffered(AT_ONCE).try_collect().await?;
    }
    Ok(())
}

async fn read(picture: Picture, edge: Option<u32>) -> ApiResult<Picture> {
    let Picture::File(path) = picture else { return Ok(picture) };
    let read = move || {
        let unusable = |cause: String| ApiError::Invalid(format!("cannot use {}: {cause}", path.display()));
        let mut content = std::fs::read(&path).map_err(|error| unusable(error.to_string()))?;
        if let Some(edge) = edge {
            content = tiara_pictures::thumbnail(&content, edge).map_err(|failure| unusable(failure.to_string()))?;
        }
        Ok(Picture::Upload {
            name: path.file_name().unwrap_or_default().display().to_string(),
            content: content.into(),
        })
    };
    tokio::task::spawn_blocking(read).await.map_err(|error| ApiError::Internal(error.to_string()))?
}
