//! Tiara's pictures: sniffing, decoding, resizing, thumbnails and fingerprints.

mod decode;
mod files;
mod resize;

pub use decode::{sniff, with_pixels};
pub use files::{MemoryLimit, inspect};
pub use resize::{fingerprint, resize, thumbnail};

/// Raise this when a file's pixels or its fingerprint come out differently, so that cached features are made again.
pub const REVISION: u32 = 1;
