//! Numbered pictures of noise, each with a known score.

use std::collections::HashMap;
use std::io::Cursor;
use std::sync::LazyLock;

use bytes::Bytes;
use image::{ImageFormat, Rgb, RgbImage};
use parking_lot::Mutex;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;
use tiara_core::{Fingerprint, Picture};

/// The number of the picture that a site serves for one that it has lost.
pub const PLACEHOLDER: u32 = 999_999;

pub fn side(number: u32) -> u32 {
    match number {
        PLACEHOLDER => 12,
        _ if number.is_multiple_of(4) => 16,
        _ => 8,
    }
}

/// Different for each number, and below 1.
pub fn quality(number: u32) -> f32 {
    (number * 389 % 1024) as f32 / 1024.
}

/// A BMP file, followed by its number.
pub fn file(number: u32) -> Bytes {
    let mut random = Pcg64Mcg::seed_from_u64(number.into());
    let mut file = Cursor::new(Vec::new());
    let image = RgbImage::from_fn(side(number), side(number), |_, _| Rgb(random.random()));
    image.write_to(&mut file, ImageFormat::Bmp).unwrap();
    [file.into_inner(), number.to_le_bytes().into()].concat().into()
}

pub fn number(file: &[u8]) -> u32 {
    u32::from_le_bytes(*file.last_chunk().unwrap())
}

pub fn upload(number: u32) -> Picture {
    Picture::Upload { name: number.to_string(), content: file(number) }
}

pub async fn fingerprint(number: u32) -> Fingerprint {
    static KNOWN: LazyLock<Mutex<HashMap<u32, Fingerprint>>> = LazyLock::new(Mutex::default);
    if let Some(known) = KNOWN.lock().get(&number) {
        return known.clone();
    }
    let (_, fingerprint) = tiara_pictures::inspect(&upload(number)).await.unwrap();
    KNOWN.lock().insert(number, fingerprint.clone());
    fingerprint
}
