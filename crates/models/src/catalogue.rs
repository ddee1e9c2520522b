//! The hub files behind the built-in models, pinned by revision, size and hash.

use std::path::PathBuf;

use crate::hub::{Hub, HubFile};
use crate::{ModelError, ModelSettings};

pub(crate) const RESNET18: HubFile = HubFile {
    repository: "timm/resnet18.tv_in1k",
    revision: "bbd144b3e5565108aad885f145491d11bc6ce807",
    path: "model.safetensors",
    size: 46_807_446,
    sha256: "694f673df6520a3158624e8a89af086f59923ee4cd7436fe5bc3bc71d295ad81",
    git_object: None,
};

pub(crate) const DINOV2: HubFile = HubFile {
    repository: "facebook/dinov2-small",
    revision: "ed25f3a31f01632728cabb09d1542f84ab7b0056",
    path: "model.safetensors",
    size: 88_249_960,
    sha256: "ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1",
    git_object: None,
};

pub(crate) const SIGLIP: HubFile = HubFile {
    repository: "google/siglip-base-patch16-224",
    revision: "7fd15f0689c79d79e38b1c2e2e2370a7bf2761ed",
    path: "model.safetensors",
    size: 812_672_320,
    sha256: "2c63cb7d1f2e95ba501893cbb8faeb4ea9a3af295498d35097126228659c2af8",
    git_object: None,
};

pub(crate) const SIGLIP_TOKENIZER: HubFile = HubFile {
    path: "tokenizer.json",
    size: 2_399_357,
    sha256: "c6e405cb7c670d56636a9402c81023a55bc6c3c53d89cf02b92f5c5005bfe920",
    git_object: Some("6d6fd0bd6cc263099dc98e4fa383f90c9baa3521"),
    ..SIGLIP
};

/// Full precision: the quantised file scales by the whole batch, so a text's vector would depend on its neighbours.
pub(crate) const MINILM: HubFile = HubFile {
    repository: "Xenova/all-MiniLM-L6-v2",
    revision: "751bff37182d3f1213fa05d7196b954e230abad9",
    path: "onnx/model.onnx",
    size: 90_387_606,
    sha256: "759c3cd2b7fe7e93933ad23c4c9181b7396442a2ed746ec7c1d46192c469c46e",
    git_object: None,
};

pub(crate) const MINILM_TOKENIZER: HubFile = HubFile {
    path: "tokenizer.json",
    size: 711_661,
    sha256: "da0e79933b9ed51798a3ae27893d3c5fa4a201126cef75586296df9b4d2c62a0",
    git_object: Some("c17ed520ed8438736732a54957a69306b8822215"),
    ..MINILM
};

/// Downloads the built-in models that are missing, into `models.folder` if that is set, and returns the files.
/// SigLIP is much the largest, so it comes only with `all`.
pub fn prefetch(settings: &ModelSettings, all: bool) -> Result<Vec<PathBuf>, ModelError> {
    let hub = Hub::from_environment()?;
    let fetch = |file: &HubFile| match &settings.folder {
        Some(folder) => hub.fetch_into(file, folder),
        None => hub.fetch(file),
    };
    let large: &[_] = if all { &[SIGLIP, SIGLIP_TOKENIZER] } else { &[] };
    [RESNET18, DINOV2, MINILM, MINILM_TOKENIZER].iter().chain(large).map(fetch).collect()
}

/// Whether the operator has put SigLIP in `models.folder`.
pub fn folder_has_siglip(settings: &ModelSettings) -> bool {
    settings.folder.as_ref().is_some_and(|folder| SIGLIP.is_at(&SIGLIP.place_in(folder)))
}

/// The file's place on this machine, after a download if need be.
pub(crate) fn locate(file: &HubFile, settings: &ModelSettings) -> Result<PathBuf, ModelError> {
    let Some(folder) = &settings.folder else { return Hub::from_environment()?.fetch(file) };
    let path = file.place_in(folder);
    if file.is_at(&path) {
        return Ok(path);
    }
    Err(ModelError::Invalid(format!(
        "{} is missing, or is not {} bytes long: run `tiara models --all` to fill the folder, or unset models.folder",
        path.display(),
        file.size
    )))
}
