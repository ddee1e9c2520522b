//! AVIF: one AV1 frame or a grid of them, with another for transparency.

mod planes;

use image::metadata::Orientation;
use image::{DynamicImage, RgbImage, imageops};
use re_rav1d::{Decoder, Picture, Settings};
use tiara_core::{Cause, Failure};
use zenavif_parse::{AvifParser, ColorInformation, DecodeConfig, Error, Unstoppable};

pub(super) use self::planes::Matrix;
use super::{Stored, reserve};
use crate::colour::Profile;

/// The decoder's planes of 16 bits, and then RGB.
const BYTES_IN_PIXEL: u64 = 8;

pub(super) fn decode(bytes: &[u8]) -> Result<Stored, Failure> {
    let config = DecodeConfig::default().lenient(true);
    let file = AvifParser::from_bytes_with_config(bytes, &config, &Unstoppable).map_err(failure)?;
    let (columns, tiles) = match file.grid_config() {
        Some(grid) => (grid.columns.max(1).into(), (0..file.grid_tile_count()).map(|at| file.tile_data(at)).collect()),
        None if file.animation_info().is_some() => (1, file.frame(0).map(|frame| vec![frame.data])),
        None => (1, file.primary_data().map(|data| vec![data])),
    };
    let tiles: Vec<_> = tiles.map_err(failure)?;
    let first =
        zenavif_parse::AV1Metadata::parse_av1_bitstream(tiles.first().map_or(&[], |tile| tile)).map_err(failure)?;
    let tile_size = (first.max_frame_width.get(), first.max_frame_height.get());
    let rows = (tiles.len() as u32).div_ceil(columns);
    let mut size = (tile_size.0.saturating_mul(columns), tile_size.1.saturating_mul(rows));
    let reservation = reserve(size, BYTES_IN_PIXEL)?;
    if let Some(grid) = file.grid_config().filter(|grid| grid.output_width > 0 && grid.output_height > 0) {
        size = (size.0.min(grid.output_width), size.1.min(grid.output_height));
    }

    let (mut profile, stated) = match file.color_info() {
        Some(ColorInformation::IccProfile(bytes)) => (Some(Profile::Icc(bytes.clone())), None),
        Some(&ColorInformation::Nclx { color_primaries, transfer_characteristics, matrix_coefficients, .. }) => {
            let profile = Profile::Coded { primaries: color_primaries, transfer: transfer_characteristics };
            (Some(profile), Some(matrix_coefficients))
        }
        None => (None, None),
    };
    let mut image = RgbImage::new(size.0, size.1);
    for (at, tile) in (0..).zip(&tiles) {
        let frame = decode_frame(tile, tile_size)?;
        profile.get_or_insert_with(|| planes::profile(&frame));
        let (left, top) = (at % columns * tile_size.0, at / columns * tile_size.1);
        imageops::replace(&mut image, &planes::rgb(&frame, stated), left.into(), top.into());
    }
    if let Some(alpha) = file.alpha_data().filter(|_| tiles.len() == 1) {
        let alpha = decode_frame(&alpha.map_err(failure)?, tile_size)?;
        planes::blend_over_white(&mut image, &alpha, file.premultiplied_alpha());
    }

    let mut image = DynamicImage::from(image);
    // The file turns the picture anticlockwise, and then mirrors it.
    image.apply_orientation(match file.rotation().map(|rotation| rotation.angle) {
        Some(90) => Orientation::Rotate270,
        Some(180) => Orientation::Rotate180,
        Some(270) => Orientation::Rotate90,
        _ => Orientation::NoTransforms,
    });
    let orientation = match file.mirror().map(|mirror| mirror.axis) {
        Some(0) => Orientation::FlipVertical,
        Some(_) => Orientation::FlipHorizontal,
        None => Orientation::NoTransforms,
    };
    Ok(Stored { image, orientation, profile, reservation })
}

fn decode_frame(data: &[u8], (width, height): (u32, u32)) -> Result<Picture, Failure> {
    let corrupt = |error| Failure::new(Cause::Corrupt, format!("its AV1 data cannot be decoded: {error}"));
    if data.is_empty() {
        return Err(Failure::new(Cause::Corrupt, "it holds no AV1 data"));
    }
    let mut settings = Settings::new();
    settings.set_n_threads(1);
    settings.set_max_frame_delay(1);
    settings.set_all_layers(false);
    settings.set_frame_size_limit(width * height);
    let mut decoder = Decoder::with_settings(&settings).map_err(corrupt)?;
    match decoder.send_data(data.to_vec(), None, None, None) {
        Err(error) if !error.is_again() => Err(corrupt(error)),
        _ => decoder.get_picture().map_err(corrupt),
    }
}

fn failure(error: Error) -> Failure {
    let cause = match error {
        Error::UnexpectedEOF => Cause::Truncated,
        Error::Unsupported(_) => Cause::UnsupportedFormat,
        Error::OutOfMemory | Error::ResourceLimitExceeded(_) => Cause::TooLarge,
        _ => Cause::Corrupt,
    };
    Failure::new(cause, error)
}
