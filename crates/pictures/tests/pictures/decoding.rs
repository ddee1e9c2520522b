//! Pictures decode as a browser shows them, and a bad one fails by its cause.

use image::codecs::gif::GifEncoder;
use image::codecs::jpeg::JpegEncoder;
use image::metadata::Orientation;
use image::{DynamicImage, Frame, ImageEncoder, ImageFormat, Rgb, RgbImage, Rgba, RgbaImage};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use tiara_core::Cause;
use tiara_pictures::{sniff, thumbnail};

use crate::support::{encode, jpeg};

pub const COLOURS: [[u8; 3]; 6] = [[255, 0, 0], [0, 255, 0], [0, 0, 255], [255, 255, 0], [255; 3], [0; 3]];
/// `blocks()` as Pillow saves it, and in the case of YCCK as ImageMagick does.
const CMYK: &[u8] = include_bytes!("fixtures/cmyk.jpg");
const YCCK: &[u8] = include_bytes!("fixtures/ycck.jpg");
const PROGRESSIVE: &[u8] = include_bytes!("fixtures/progressive.jpg");
const FORMATS: [ImageFormat; 5] =
    [ImageFormat::Jpeg, ImageFormat::Png, ImageFormat::Gif, ImageFormat::WebP, ImageFormat::Bmp];

/// Three by two blocks of colour, which no turn or flip leaves the same.
pub fn blocks() -> RgbImage {
    RgbImage::from_fn(48, 32, |x, y| Rgb(COLOURS[(y / 16 * 3 + x / 16) as usize]))
}

fn noise() -> RgbImage {
    RgbImage::from_fn(96, 96, |x, y| Rgb([3, 5, 7].map(|step| ((x * x * step + y * y * 11 + x * y) % 251) as u8)))
}

#[track_caller]
pub fn assert_shows(file: &[u8], colours: &[[u8; 3]; 6]) {
    let shown = image::load_from_memory(&thumbnail(file, 1000).unwrap()).unwrap().into_rgb8();
    assert_eq!(shown.dimensions(), (48, 32));
    for (block, colour) in (0..).zip(colours) {
        let Rgb(seen) = shown[(block % 3 * 16 + 8, block / 3 * 16 + 8)];
        assert!(seen.iter().zip(colour).all(|(a, b)| a.abs_diff(*b) <= 8), "block {block} is {seen:?}, not {colour:?}");
    }
}

pub fn cause(file: &[u8]) -> Cause {
    thumbnail(file, 100).map(drop).unwrap_err().cause
}

#[test]
fn every_format_is_known_by_its_bytes() {
    for (format, extension) in FORMATS.into_iter().zip(["jpg", "png", "gif", "webp", "bmp"]) {
        let file = encode(blocks(), format);
        assert_eq!(sniff(&file), Ok(extension));
        assert_shows(&file, &COLOURS);
    }
}

#[test]
fn print_colour_progressive_and_grey_jpegs_keep_their_colours() {
    for file in [CMYK, YCCK, PROGRESSIVE] {
        assert_shows(file, &COLOURS);
    }
    let grey = image::GrayImage::from_pixel(48, 32, [90].into());
    assert_shows(&encode(grey, ImageFormat::Jpeg), &[[90; 3]; 6]);
}

#[test]
fn all_eight_orientations_come_out_upright() {
    for value in 1..=8 {
        // Only the quarter turns are not their own inverse.
        let inverse = if value == 6 || value == 8 { 14 - value } else { value };
        let mut stored = DynamicImage::from(blocks());
        stored.apply_orientation(Orientation::from_exif(inverse).unwrap());
        let mut file = Vec::new();
        let mut encoder = JpegEncoder::new_with_quality(&mut file, 95);
        let exif = [b"II*\0\x08\0\0\0\x01\0\x12\x01\x03\0\x01\0\0\0".as_slice(), &[value, 0, 0, 0], &[0; 4]];
        encoder.set_exif_metadata(exif.concat()).unwrap();
        stored.write_with_encoder(encoder).unwrap();
        assert_shows(&file, &COLOURS);
    }
}

#[test]
fn transparency_is_blended_over_white() {
    let black = DynamicImage::from(RgbaImage::from_fn(48, 32, |x, _| Rgba([0, 0, 0, [255, 128, 0][x as usize / 16]])));
    let expected = [0, 127, 255, 0, 127, 255].map(|level| [level; 3]);
    for image in [DynamicImage::from(black.to_luma_alpha8()), black.to_rgba16().into(), black.clone()] {
        assert_shows(&encode(image, ImageFormat::Png), &expected);
    }
    assert_shows(&encode(black, ImageFormat::WebP), &expected);
    let palette = RgbaImage::from_fn(48, 32, |_, y| Rgba([0, 0, 0, if y < 16 { 255 } else { 0 }]));
    assert_shows(&encode(palette, ImageFormat::Gif), &[0, 0, 0, 255, 255, 255].map(|level| [level; 3]));
}

#[test]
fn a_file_cut_short_is_truncated() {
    let files = FORMATS.map(|format| encode(noise(), format));
    for file in files.iter().map(|file| &**file).chain([PROGRESSIVE]) {
        for percent in [20, 60, 90] {
            assert_eq!(cause(&file[..file.len() * percent / 100]), Cause::Truncated, "{percent}% of {:?}", sniff(file));
        }
    }
}

#[test]
fn a_cut_jpeg_is_not_saved_by_an_end_marker() {
    let file = jpeg(&noise(), 90);
    assert!(thumbnail(&[&file[..file.len() * 6 / 10], &[0xff, 0xd9]].concat(), 100).is_err());
}

#[test]
fn harmless_flaws_in_a_jpeg_are_passed_over() {
    let file = jpeg(&blocks(), 95);
    let (body, end) = file.split_at(file.len() - 2);
    assert_shows(&[&file, b"a gain map".as_slice(), &jpeg(&noise(), 50)].concat(), &COLOURS);
    assert_shows(&[&file[..20], &[0; 9], &file[20..]].concat(), &COLOURS);
    assert_shows(&[body, &[0; 9], end].concat(), &COLOURS);
}

#[test]
fn a_jpeg_that_lacks_only_its_end_marker_is_whole() {
    for file in [&*jpeg(&blocks(), 95), PROGRESSIVE] {
        let body = &file[..file.len() - 2];
        for trailer in [b"".as_slice(), b"\0\0Image_UTC_Data SEFT", b"\0\x01\xff\x31video\xff\xc4\xff\xff SEFT"] {
            assert_shows(&[body, trailer].concat(), &COLOURS);
        }
    }
}

#[test]
fn an_animation_shows_its_first_frame() {
    let mut gif = Vec::new();
    let later = (1..50).map(|_| RgbaImage::from_pixel(48, 32, Rgba([9, 9, 9, 255])));
    let frames = std::iter::once(DynamicImage::from(blocks()).into_rgba8()).chain(later);
    GifEncoder::new(&mut gif).encode_frames(frames.map(Frame::new)).unwrap();
    assert_shows(&gif, &COLOURS);

    let chunk = |name: &[u8], body: &[u8]| [name, &(body.len() as u32).to_le_bytes(), body].concat();
    let frame = |colour| {
        let still = encode(RgbImage::from_pixel(16, 16, Rgb(colour)), ImageFormat::WebP);
        chunk(b"ANMF", &[&[0, 0, 0, 0, 0, 0, 15, 0, 0, 15, 0, 0, 100, 0, 0, 0], &still[12..]].concat())
    };
    let canvas = chunk(b"VP8X", &[0x12, 0, 0, 0, 47, 0, 0, 31, 0, 0]);
    let body = [b"WEBP".to_vec(), canvas, chunk(b"ANIM", &[0; 6]), frame([255, 0, 0]), frame([0, 0, 255])].concat();
    let mut small_frame_on_white = [[255; 3]; 6];
    small_frame_on_white[0] = [255, 0, 0];
    assert_shows(&chunk(b"RIFF", &body), &small_frame_on_white);
}

#[test]
fn what_is_no_picture_is_refused() {
    for body in ["\n <!DOCTYPE html><html><svg></svg></html>", "", "{\"error\": 1}"] {
        assert_eq!(cause(body.as_bytes()), Cause::NotAnImage);
    }
    for body in [b"<?xml version=\"1.0\"?><svg/>".as_slice(), b"\0\0\0\x18ftypcrx \0\0\0\0", b"FUJIFILMCCD-RAW"] {
        assert_eq!(cause(body), Cause::UnsupportedFormat);
    }
}

#[test]
fn a_huge_declared_size_is_refused_before_it_is_allocated() {
    let patched = |format, at: usize, with: &[u8]| {
        let mut file = encode(blocks(), format).to_vec();
        file[at..at + with.len()].copy_from_slice(with);
        file
    };
    let huge = 50_000_u16;
    let find = |format, mark: &[u8]| encode(blocks(), format).windows(mark.len()).position(|at| at == mark).unwrap();
    let mut png = patched(ImageFormat::Png, 16, &u32::from(huge).to_be_bytes().repeat(2));
    let checksum = crc32fast::hash(&png[12..29]);
    png[29..33].copy_from_slice(&checksum.to_be_bytes());
    let gif_frame = find(ImageFormat::Gif, b",\0\0\0\0\x30\0\x20\0") + 5;
    for file in [
        png,
        patched(ImageFormat::Jpeg, find(ImageFormat::Jpeg, &[0xff, 0xc0]) + 5, &huge.to_be_bytes().repeat(2)),
        patched(ImageFormat::Gif, 6, &huge.to_le_bytes().repeat(2)),
        patched(ImageFormat::Gif, gif_frame, &huge.to_le_bytes().repeat(2)),
    ] {
        assert_eq!(cause(&file), Cause::TooLarge, "{:?}", sniff(&file));
    }
}

#[test]
fn a_thumbnail_shrinks_to_fit_and_never_grows() {
    for (size, expected) in [((400, 100), (64, 16)), ((1, 900), (1, 64)), ((20, 30), (20, 30))] {
        let small = thumbnail(&encode(RgbImage::new(size.0, size.1), ImageFormat::Png), 64).unwrap();
        let small = image::load_from_memory_with_format(&small, ImageFormat::Jpeg).unwrap();
        assert_eq!((small.width(), small.height()), expected);
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 300, failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_damaged_file_gives_a_jpeg_or_a_cause(format in 0..FORMATS.len(), damage in prop::collection::vec(any::<(prop::sample::Index, u8)>(), 1..4)) {
        let mut file = encode(blocks(), FORMATS[format]).to_vec();
        for (at, byte) in damage {
            *at.get_mut(&mut file) = byte;
        }
        match thumbnail(&file, 32) {
            Ok(small) => prop_assert_eq!(sniff(&small), Ok("jpg")),
            Err(failure) => prop_assert_ne!(failure.detail, "the decoder gave up"),
        }
    }
}
