//! The pictures in the files and folders that a command names.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use tiara_core::some_of;
use tiara_pictures::{is_hidden_name, is_picture_name, unsupported_by_name};
use walkdir::{DirEntry, WalkDir};

use crate::output;

/// Each folder's files that look like pictures, at any depth and by name, and every other path as it is.
pub fn pictures_in(paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let mut pictures = Vec::new();
    for path in paths {
        pictures.extend(if path.is_dir() { in_folder(path)? } else { vec![path.clone()] });
    }
    Ok(pictures)
}

/// The same for pictures that must all be usable. A folder's files in formats that are not read, such as the raw file
/// beside each JPEG, are left out with a warning.
pub fn readable_pictures_in(paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let mut pictures = pictures_in(paths)?;
    let mut left_out = BTreeMap::<_, Vec<_>>::new();
    pictures.retain(|path| {
        let name = path.display().to_string();
        let why = unsupported_by_name(&name).filter(|_| !paths.contains(path));
        why.map(|why| left_out.entry(why).or_default().push(name)).is_none()
    });
    for (why, names) in left_out {
        output::note(format_args!("warning: left out {} ({why}): {}", names.len(), some_of(&names)));
    }
    ensure!(paths.is_empty() || !pictures.is_empty(), "none of these pictures can be read");
    Ok(pictures)
}

fn in_folder(folder: &Path) -> Result<Vec<PathBuf>> {
    let visible = |entry: &DirEntry| entry.depth() == 0 || !is_hidden_name(&entry.file_name().to_string_lossy());
    let mut pictures = Vec::new();
    for entry in WalkDir::new(folder).sort_by_file_name().into_iter().filter_entry(visible) {
        let path = entry.with_context(|| format!("cannot read the folder {}", folder.display()))?.into_path();
        pictures.extend(Some(path).filter(|path| is_picture_name(&path.to_string_lossy()) && !path.is_dir()));
    }
    ensure!(!pictures.is_empty(), "{} holds no JPEG, PNG or other picture", folder.display());
    Ok(pictures)
}
