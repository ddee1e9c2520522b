//! The formats of cameras, phones and scanners, and colour profiles. `fixtures/write.py` made the files.

use image::codecs::png::PngEncoder;
use image::codecs::webp::WebPEncoder;
use image::{DynamicImage, GrayImage, ImageEncoder, ImageFormat, RgbImage};
use moxcms::{ColorProfile, Layout, TransformOptions};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use tiara_core::Cause;
use tiara_pictures::{Embedded, fingerprint, sniff, thumbnail, with_pixels};

use crate::decoding::{COLOURS, assert_shows, blocks, cause};
use crate::support::encode;

/// Colours that every colour space here holds with room to spare.
const MUTED: [[u8; 3]; 6] = [[200, 60, 50], [60, 170, 80], [70, 80, 190], [210, 190, 70], [240; 3], [40; 3]];

fn fixture(name: &str) -> Vec<u8> {
    std::fs::read(format!("{}/tests/pictures/fixtures/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

fn half_clear() -> [[u8; 3]; 6] {
    std::array::from_fn(|block| if block < 3 { MUTED[block] } else { [255; 3] })
}

#[test]
fn tiff_is_read_in_its_usual_forms() {
    for image in [DynamicImage::from(blocks()), DynamicImage::from(blocks()).into_rgb16().into()] {
        assert_shows(&encode(image, ImageFormat::Tiff), &COLOURS);
    }
    for name in ["turned.tif", "ycbcr.tif", "cmyk.tif"] {
        assert_eq!(sniff(&fixture(name)), Ok("tif"));
        assert_shows(&fixture(name), &MUTED);
    }
    assert_shows(&fixture("clear-grey.tif"), &[40, 255, 40, 255, 40, 255].map(|level| [level; 3]));
    assert_shows(&fixture("fax.tif"), &[0, 255, 0, 255, 255, 0].map(|level| [level; 3]));
}

#[test]
fn a_tiffs_palette_is_looked_up_and_a_kind_that_is_not_read_is_refused_in_plain_words() {
    use tiff::encoder::TiffEncoder;
    use tiff::tags::Tag;

    // Two rows of three pixels.
    let file = |kind: u16, bits: u16, rows: &[u8]| {
        let mut file = std::io::Cursor::new(Vec::new());
        let mut encoder = TiffEncoder::new(&mut file).unwrap();
        let levels = |channel: usize| (0..1 << bits).map(move |index| u16::from(MUTED[index % 6][channel]) * 257);
        let mut tags = encoder.image_directory().unwrap();
        let strip = tags.write_data(rows).unwrap() as u32;
        for (tag, value) in
            [(Tag::StripOffsets, strip), (Tag::StripByteCounts, rows.len() as u32), (Tag::ImageLength, 2)]
        {
            tags.write_tag(tag, value).unwrap();
        }
        tags.write_tag(Tag::ColorMap, &(0..3).flat_map(levels).collect::<Vec<_>>()[..]).unwrap();
        for (tag, value) in [(Tag::PhotometricInterpretation, kind), (Tag::BitsPerSample, bits), (Tag::ImageWidth, 3)] {
            tags.write_tag(tag, value).unwrap();
        }
        tags.finish().unwrap();
        file.into_inner()
    };
    for file in [file(3, 8, &[0, 1, 2, 3, 4, 5]), file(3, 4, &[0x01, 0x20, 0x34, 0x50])] {
        assert_eq!(with_pixels(&file, |pixels| Ok(pixels.to_vec())).unwrap(), MUTED.concat());
    }
    let lab = thumbnail(&file(8, 8, &[0; 6]), 100).unwrap_err();
    assert_eq!(lab.cause, Cause::UnsupportedFormat);
    assert!(lab.detail.ends_with("convert it to PNG") && !lab.detail.contains(['(', '[']), "{}", lab.detail);
}

#[test]
fn a_raw_files_thumbnail_is_not_taken_for_its_picture() {
    let failure = thumbnail(&fixture("thumbnail-first.tif"), 100).unwrap_err();
    assert_eq!(failure.cause, Cause::UnsupportedFormat);
    assert!(failure.detail.contains("raw"));
}

#[test]
fn avif_is_read_upright_and_on_white() {
    for name in ["limited-420.avif", "turned-444.avif", "mirrored.avif", "animated.avif"] {
        assert_eq!(sniff(&fixture(name)), Ok("avif"));
        assert_shows(&fixture(name), &MUTED);
    }
    assert_shows(&fixture("clear.avif"), &half_clear());
    let file = fixture("limited-420.avif");
    assert!([Cause::Truncated, Cause::Corrupt].contains(&cause(&file[..file.len() - 20])));
}

#[test]
#[ignore = "needs libheif"]
fn heic_is_read_upright() {
    assert_eq!(sniff(&fixture("turned.heic")), Ok("heic"));
    assert_shows(&fixture("turned.heic"), &MUTED);
}

#[test]
fn keywords_are_found_in_each_format() {
    for name in ["turned.tif", "turned-444.avif", "turned.heic", "keywords.png", "keywords.webp"] {
        let xmp = Embedded::read(std::io::Cursor::new(fixture(name))).xmp;
        assert!(String::from_utf8_lossy(&xmp).contains("<rdf:li>blocks</rdf:li>"), "{name}");
    }
}

#[test]
fn orientation_is_found_behind_jpegs_prefix() {
    let mut file = Vec::new();
    let mut encoder = WebPEncoder::new_lossless(&mut file);
    encoder
        .set_exif_metadata(b"Exif\0\0II*\0\x08\0\0\0\x01\0\x12\x01\x03\0\x01\0\0\0\x06\0\0\0\0\0\0\0".into())
        .unwrap();
    DynamicImage::from(blocks()).rotate270().write_with_encoder(encoder).unwrap();
    assert_shows(&file, &COLOURS);
}

fn with_profile(image: impl Into<DynamicImage>, profile: Vec<u8>) -> Vec<u8> {
    let mut file = Vec::new();
    let mut encoder = PngEncoder::new(&mut file);
    encoder.set_icc_profile(profile).unwrap();
    image.into().write_with_encoder(encoder).unwrap();
    file
}

#[test]
fn colours_are_converted_to_srgb_and_copies_match_with_or_without_the_profile() {
    let muted = RgbImage::from_fn(48, 32, |x, y| MUTED[(y / 16 * 3 + x / 16) as usize].into());
    let summary = |file: &[u8]| with_pixels(file, fingerprint).unwrap();
    for profile in [ColorProfile::new_pro_photo_rgb(), ColorProfile::new_adobe_rgb(), ColorProfile::new_display_p3()] {
        let mut wide = muted.clone();
        let widen = ColorProfile::new_srgb().create_transform_8bit(
            Layout::Rgb,
            &profile,
            Layout::Rgb,
            TransformOptions::default(),
        );
        widen.unwrap().transform(&muted, &mut wide).unwrap();
        let file = with_profile(wide.clone(), profile.encode().unwrap());
        assert_shows(&file, &MUTED);
        let [converted, stripped] = [&muted, &wide].map(|image| summary(&encode(image.clone(), ImageFormat::Png)));
        assert!(summary(&file).matches(&converted) && summary(&file).matches(&stripped));
        assert!(!converted.matches(&stripped));
    }
    let linear = ColorProfile::new_gray_with_gamma(1.0).encode().unwrap();
    assert_shows(&with_profile(GrayImage::from_pixel(48, 32, [55].into()), linear), &[[128; 3]; 6]);
    for harmless in [ColorProfile::new_srgb().encode().unwrap(), b"no profile".into()] {
        assert!(with_pixels(&with_profile(muted.clone(), harmless), |pixels| Ok(**pixels == muted)).unwrap());
    }
}

#[test]
fn a_phones_largest_photo_is_within_the_limit() {
    let mut file = encode(blocks(), ImageFormat::Jpeg).to_vec();
    let size = file.windows(2).position(|mark| mark == [0xff, 0xc0]).unwrap() + 5;
    file[size..size + 4].copy_from_slice(&[12_240_u16, 16_320].map(u16::to_be_bytes).concat());
    assert_ne!(cause(&file), Cause::TooLarge);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_damaged_file_gives_a_jpeg_or_a_cause(
        name in prop::sample::select(vec!["limited-420.avif", "clear.avif", "animated.avif", "turned.tif", "ycbcr.tif"]),
        damage in prop::collection::vec(any::<(prop::sample::Index, u8)>(), 1..4),
    ) {
        let mut file = fixture(name);
        for (at, byte) in damage {
            *at.get_mut(&mut file) = byte;
        }
        if let Ok(small) = thumbnail(&file, 32) {
            prop_assert_eq!(sniff(&small), Ok("jpg"));
        }
    }
}
