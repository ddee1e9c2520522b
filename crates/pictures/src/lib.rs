//! Tiara's pictures: sniffing, decoding, colour, resizing, thumbnails and fingerprints.

mod colour;
mod decode;
mod embedded;
mod files;
mod format;
mod resize;

pub use decode::{Pixels, with_pixels};
pub use embedded::Embedded;
pub use files::{MAX_FILE_BYTES, MemoryLimit, file_version, inspect, inspect_bytes};
pub use format::{is_hidden_name, is_picture_name, sniff, unsupported_by_name};
pub use resize::{fingerprint, portable_copy, resize, thumbnail};

/// Raise this when a file's pixels or its fingerprint come out differently, so that cached features are made again.
pub const REVISION: u32 = 3;
