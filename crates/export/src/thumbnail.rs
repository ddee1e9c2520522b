//! A browser gets only JPEGs that we made from decoded pixels, and never a stranger's file.

use bytes::Bytes;
use tiara_core::{ApiError, ApiResult};

/// The longer edge, in pixels.
pub const TILE: u32 = 480;
pub const LARGE: u32 = 1600;

pub async fn of(picture: Bytes, edge: u32) -> ApiResult<Vec<u8>> {
    let made = tokio::task::spawn_blocking(move || tiara_pictures::thumbnail(&picture, edge)).await;
    let made = made.map_err(|error| ApiError::Internal(error.to_string()))?;
    made.map_err(|failure| ApiError::NotFound(format!("the picture cannot be shown ({failure})")))
}
