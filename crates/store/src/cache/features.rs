//! What a model made of a file, and which content a local file had, so that neither is worked out twice.

use std::time::Duration;

use tiara_core::{Analysis, ModelInfo, Output, bytes_to_floats, digest, floats_to_bytes};

use super::{Cache, CacheKind};

impl dyn Cache {
    /// For files with these digests.
    pub async fn analyses(&self, model: &ModelInfo, files: &[&str]) -> Vec<Option<Analysis>> {
        if !model.cacheable {
            return vec![None; files.len()];
        }
        let keys: Vec<String> = files.iter().map(|file| analysis_key(&model.identity, file)).collect();
        self.get_many(CacheKind::Features, &keys).await.iter().map(|bytes| unpack(model, bytes.as_deref()?)).collect()
    }

    /// Keeps it under the model that really made it. A bare score is not kept.
    pub async fn put_analysis(&self, file: &str, analysis: &Analysis, ttl: Duration) {
        let Some(features) = analysis.output.features() else { return };
        let line = serde_json::to_vec(&(analysis.size, &analysis.fingerprint)).unwrap_or_default();
        let packed = [line, vec![b'\n'], floats_to_bytes(features)].concat();
        self.put(CacheKind::Features, &analysis_key(&analysis.model, file), packed.into(), ttl).await;
    }

    /// The digest of a local file's content, when the file had this version: its place, size and time.
    pub async fn file_digest(&self, version: &str) -> Option<String> {
        String::from_utf8(self.get(CacheKind::Features, version).await?.into()).ok()
    }

    /// Take `version` before reading the file, so that an edit in between is seen next time.
    pub async fn put_file_digest(&self, version: &str, file: &str, ttl: Duration) {
        self.put(CacheKind::Features, version, file.to_owned().into(), ttl).await;
    }
}

/// By content, so that a changed file is scored anew and one picture by two routes is scored once.
fn analysis_key(model: &str, file: &str) -> String {
    digest([model, file])
}

/// From a line of JSON, and then the features.
fn unpack(model: &ModelInfo, packed: &[u8]) -> Option<Analysis> {
    let (line, features) = packed.split_at(packed.iter().position(|byte| *byte == b'\n')? + 1);
    let (size, fingerprint) = serde_json::from_slice(line).ok()?;
    let output = Output::Features(bytes_to_floats(features));
    Some(Analysis { output, model: model.identity.clone(), size, fingerprint })
}
