//! Stored records are JSON, compressed with LZ4: pages repeat their URLs' beginnings and their tags.

use serde::Serialize;
use serde::de::DeserializeOwned;
use tiara_store::{StoreError, StoreResult};

pub fn encode(value: &impl Serialize) -> Vec<u8> {
    let json = serde_json::to_vec(value).expect("stored types have plain keys and UTF-8 paths");
    lz4_flex::block::compress_prepend_size(&json)
}

pub fn decode<T: DeserializeOwned>(stored: &[u8]) -> StoreResult<T> {
    serde_json::from_slice(&decompress(stored)?).map_err(damaged)
}

pub fn decompress(stored: &[u8]) -> StoreResult<Vec<u8>> {
    lz4_flex::block::decompress_size_prepended(stored).map_err(damaged)
}

pub fn damaged(cause: impl std::fmt::Display) -> StoreError {
    StoreError::Damaged(format!("a stored record is damaged: {cause}"))
}
