//! Copies match, and other pictures do not. `--nocapture` prints how often each kind of error is made.

use std::io::Read;

use bytes::Bytes;
use image::imageops::{self, FilterType};
use image::{ImageFormat, Rgb, RgbImage};
use tiara_core::Fingerprint;
use tiara_pictures::{fingerprint, resize, with_pixels};

use crate::support::{encode, jpeg};

/// The length of a fingerprint that version 0.1 stored.
const OLD_LENGTH: usize = 177;

fn of_file(file: &[u8]) -> Fingerprint {
    with_pixels(file, fingerprint).unwrap()
}

fn decoded(file: &[u8]) -> RgbImage {
    with_pixels(file, |pixels| Ok((*pixels).clone())).unwrap()
}

fn of_image(image: &RgbImage) -> Fingerprint {
    of_file(&encode(image.clone(), ImageFormat::Bmp))
}

fn half_size(image: &RgbImage) -> Fingerprint {
    let half = resize(image, (image.width().div_ceil(2), image.height().div_ceil(2)), &Default::default());
    of_file(&jpeg(&half.unwrap(), 75))
}

/// Without these percentages at the left, top, right and bottom.
fn trimmed(image: &RgbImage, [left, top, right, bottom]: [u32; 4]) -> Fingerprint {
    let [left, right] = [left, right].map(|percent| (image.width() * percent + 50) / 100);
    let [top, bottom] = [top, bottom].map(|percent| (image.height() * percent + 50) / 100);
    let part = imageops::crop_imm(image, left, top, image.width() - left - right, image.height() - top - bottom);
    of_file(&jpeg(&part.to_image(), 85))
}

#[derive(Debug)]
struct Errors {
    /// Of the sampled pictures, the share whose copy was not recognised.
    missed_halved: f64,
    missed_trimmed: f64,
    missed_trimmed_unevenly: f64,
    /// Pairs of different files that were taken for copies.
    folded: Vec<(usize, usize)>,
    excluded: Vec<(usize, usize)>,
}

fn errors(name: &str, all: &[Fingerprint], sample: &[RgbImage]) -> Errors {
    let missed = |is_found: fn(&Fingerprint, &RgbImage) -> bool| {
        sample.iter().filter(|image| !is_found(&of_image(image), image)).count() as f64 / sample.len() as f64
    };
    let pairs = |matches: fn(&Fingerprint, &Fingerprint) -> bool| {
        let pairs = (0..all.len()).flat_map(|second| (0..second).map(move |first| (first, second)));
        pairs.filter(|&(first, second)| matches(&all[first], &all[second])).collect()
    };
    let errors = Errors {
        missed_halved: missed(|own, image| own.matches(&half_size(image))),
        missed_trimmed: missed(|own, image| own.matches_trimmed(&trimmed(image, [5; 4]))),
        missed_trimmed_unevenly: missed(|own, image| trimmed(image, [0, 4, 3, 1]).matches_trimmed(own)),
        folded: pairs(Fingerprint::matches),
        excluded: pairs(Fingerprint::matches_trimmed),
    };
    println!("{name}: {} pictures, {} sampled, {errors:.3?}", all.len(), sample.len());
    errors
}

fn errors_among(name: &str, images: &[RgbImage]) -> Errors {
    errors(name, &images.iter().map(of_image).collect::<Vec<_>>(), images)
}

fn numbers(seed: u32) -> impl FnMut(u32) -> u32 {
    let mut state = u64::from(seed) + 1;
    move |below| {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (state >> 33) as u32 % below
    }
}

/// Justified lines of letter-sized marks, with the same margins and heading on every page.
fn page(seed: u32) -> RgbImage {
    let mut random = numbers(seed);
    let mut page = RgbImage::from_pixel(510, 660, Rgb([255; 3]));
    imageops::replace(&mut page, &RgbImage::new(120, 14), 50, 30);
    for (top, left) in (70..600).step_by(12).flat_map(|top| (50..460).step_by(5).map(move |left| (top, left))) {
        let strokes = if random(6) == 0 { 0 } else { 12 };
        (0..strokes).for_each(|_| page[(left + random(4), top + random(7))] = Rgb([0; 3]));
    }
    page
}

fn stars(seed: u32) -> RgbImage {
    let mut random = numbers(seed);
    let mut sky = RgbImage::from_pixel(640, 480, Rgb([3, 3, 8]));
    for _ in 0..150 {
        let star = RgbImage::from_pixel(2, 2, Rgb([100 + random(155) as u8; 3]));
        imageops::replace(&mut sky, &star, random(638).into(), random(478).into());
    }
    sky
}

/// A few lines of text, under a banner and over a chart that are the same on every slide.
fn slide(seed: u32) -> RgbImage {
    let mut slide = page(seed);
    imageops::replace(&mut slide, &RgbImage::from_pixel(510, 500, Rgb([255; 3])), 0, 165);
    imageops::replace(&mut slide, &RgbImage::from_pixel(510, 25, Rgb([20, 60, 160])), 0, 0);
    imageops::replace(&mut slide, &RgbImage::from_pixel(250, 200, Rgb([200, 80, 30])), 90, 380);
    slide
}

fn stars_over_a_town(seed: u32) -> RgbImage {
    let mut sky = stars(seed);
    sky.enumerate_pixels_mut()
        .for_each(|(_, y, pixel)| pixel.0 = pixel.0.map(|level| level.saturating_add((y / 5) as u8)));
    sky
}

fn drawings() -> Vec<Bytes> {
    let file = std::fs::File::open(concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples/clipart.zip")).unwrap();
    let mut archive = zip::ZipArchive::new(std::io::BufReader::new(file)).unwrap();
    let count = archive.len();
    let read = |index| {
        let mut content = Vec::new();
        archive.by_index(index).unwrap().read_to_end(&mut content).unwrap();
        content.starts_with(b"RIFF").then(|| content.into())
    };
    (0..count).filter_map(read).collect()
}

#[test]
fn pages_and_star_fields_match_their_copies_and_no_other() {
    for (name, draw) in [
        ("pages", page as fn(u32) -> RgbImage),
        ("slides", slide),
        ("star fields", stars),
        ("glowing skies", stars_over_a_town),
    ] {
        let errors = errors_among(name, &(0..12).map(draw).collect::<Vec<_>>());
        assert_eq!((errors.folded, errors.excluded), (vec![], vec![]));
        assert_eq!((errors.missed_halved, errors.missed_trimmed), (0.0, 0.0));
    }
}

#[test]
fn drawings_match_their_copies_and_neither_others_nor_recoloured_ones() {
    let files = drawings();
    let sample: Vec<_> = files.iter().step_by(20).map(|file| decoded(file)).collect();
    let errors = errors("drawings", &files.iter().map(|file| of_file(file)).collect::<Vec<_>>(), &sample);
    assert!(errors.missed_halved <= 0.1 && errors.missed_trimmed <= 0.1);
    // The collection files some drawings twice, and holds three blank pages.
    assert!((30..=40).contains(&errors.folded.len()));
    let is_colourful = |image: &&RgbImage| {
        image.pixels().filter(|pixel| pixel[0].abs_diff(pixel[2]) > 60).count() * 50 > image.pixels().len()
    };
    for image in sample.iter().filter(is_colourful) {
        assert!(!of_image(image).matches(&of_image(&imageops::huerotate(image, 60))));
    }
}

#[test]
fn plain_pictures_match_their_copies() {
    let gradient = RgbImage::from_fn(300, 200, |x, _| Rgb([(x * 255 / 300) as u8; 3]));
    for image in [gradient, RgbImage::from_pixel(300, 200, Rgb([200, 30, 30]))] {
        assert!(of_image(&image).matches(&of_image(&imageops::resize(&image, 150, 100, FilterType::Triangle))));
    }
}

#[test]
#[ignore = "needs ../shared"]
fn photos_match_their_copies_and_no_other() {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/../../../shared/photos/images");
    let read = |number| std::fs::read(format!("{folder}/{number}.jpg")).unwrap();
    let sample: Vec<_> = (0..200).map(|number| decoded(&read(number))).collect();
    let errors = errors("photos", &(0..5000).map(|number| of_file(&read(number))).collect::<Vec<_>>(), &sample);
    assert_eq!((errors.folded.len(), errors.excluded.len(), errors.missed_halved), (0, 1, 0.0));
    assert!(errors.missed_trimmed.max(errors.missed_trimmed_unevenly) <= 0.02);

    let darken = |mut image: RgbImage| {
        image.iter_mut().for_each(|level| *level /= 16);
        image
    };
    let errors =
        errors_among("photos at a sixteenth of their brightness", &sample.into_iter().map(darken).collect::<Vec<_>>());
    assert_eq!((errors.folded, errors.excluded), (vec![], vec![]));
}

#[test]
fn a_fingerprint_that_the_first_release_stored_still_matches_its_copies() {
    let stored = Fingerprint::try_from(include_str!("fixtures/progressive.fingerprint").trim().to_owned()).unwrap();
    assert_eq!(stored.0.len(), OLD_LENGTH);
    let image = decoded(include_bytes!("fixtures/progressive.jpg"));
    assert!(stored.matches(&of_image(&image)) && of_image(&image).matches_trimmed(&stored));
    assert!(!stored.matches(&of_image(&imageops::flip_horizontal(&image))));
    assert!(!Fingerprint::default().matches(&Fingerprint::default()));
}
