use std::io::Read;

use bytes::Bytes;
use image::imageops::FilterType;
use image::{DynamicImage, ImageFormat};
use tiara_core::Fingerprint;

use crate::support::{ALL_ONES, SCORER, analyse_all, answering, clipart, encode, exec, in_project, jpeg};

async fn fingerprints(files: Vec<Bytes>) -> Vec<Fingerprint> {
    let cheap = exec(&answering(&format!("echo \"$line\" | {ALL_ONES}")), &in_project(""));
    analyse_all(&SCORER, &cheap, files)
        .await
        .unwrap()
        .into_iter()
        .map(|analysis| analysis.unwrap().fingerprint)
        .collect()
}

/// The share of the pictures that match their altered selves.
async fn share_matching(files: &[Bytes], alter: impl Fn(DynamicImage) -> Bytes) -> f64 {
    let altered = files.iter().map(|file| alter(image::load_from_memory(file).unwrap())).collect();
    let (before, after) = (fingerprints(files.to_vec()).await, fingerprints(altered).await);
    before.iter().zip(&after).filter(|(before, after)| before.matches(after)).count() as f64 / files.len() as f64
}

fn half_size_jpeg(image: DynamicImage) -> Bytes {
    jpeg(&image.resize(image.width() / 2, image.height() / 2, FilterType::Triangle).into_rgb8(), 75)
}

async fn matching_pairs(files: Vec<Bytes>) -> usize {
    let all = fingerprints(files).await;
    (0..all.len()).map(|at| all[..at].iter().filter(|earlier| earlier.matches(&all[at])).count()).sum()
}

fn drawings() -> Vec<Bytes> {
    let mut archive = clipart();
    let read = |index| {
        let (mut entry, mut content) = (archive.by_index(index).unwrap(), Vec::new());
        entry.read_to_end(&mut content).unwrap();
        content.starts_with(b"RIFF").then(|| content.into())
    };
    (0..clipart().len()).filter_map(read).collect()
}

#[tokio::test]
async fn copies_of_a_drawing_match_and_recoloured_ones_do_not() {
    let sample: Vec<_> = drawings().into_iter().step_by(30).collect();
    assert!(share_matching(&sample, half_size_jpeg).await >= 0.9);
    let is_colourful = |file: &Bytes| {
        let image = image::load_from_memory(file).unwrap().into_rgb8();
        image.pixels().filter(|pixel| pixel[0].abs_diff(pixel[2]) > 60).count() * 50 > image.pixels().len()
    };
    let colourful: Vec<_> = sample.into_iter().filter(is_colourful).collect();
    assert_eq!(share_matching(&colourful, |image| encode(image.huerotate(60), ImageFormat::Bmp)).await, 0.0);
}

#[tokio::test]
async fn different_drawings_on_white_do_not_match() {
    // The collection files some drawings twice, and holds three blank pages.
    assert!((30..=40).contains(&matching_pairs(drawings()).await));
}

#[tokio::test]
#[ignore = "needs ../shared"]
async fn photos_match_their_copies_and_no_other() {
    let read = |number| std::fs::read(in_project(&format!("../shared/photos/images/{number}.jpg"))).unwrap().into();
    let photos: Vec<Bytes> = (0..5000).map(read).collect();
    assert_eq!(share_matching(&photos[..100], half_size_jpeg).await, 1.0);
    assert_eq!(matching_pairs(photos).await, 0);
}

#[tokio::test]
async fn a_fingerprint_is_a_short_string_in_json() {
    let fingerprint = fingerprints(drawings()[..1].to_vec()).await.remove(0);
    let json = serde_json::to_string(&fingerprint).unwrap();
    assert!(json.len() < 240);
    assert_eq!(serde_json::from_str::<Fingerprint>(&json).unwrap(), fingerprint);
    assert!(!Fingerprint::default().matches(&Fingerprint::default()));
}
