use std::fs::File;
use std::io::{Cursor, Read};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::time::Duration;

use bytes::Bytes;
use futures::future::try_join_all;
use image::{DynamicImage, ImageFormat, Rgb, RgbImage};
use tiara_core::{Analysis, Examples, Failure, Goal, ModelSpec, ObjectiveSpec, Picture, Scorer, ScorerError};
use tiara_models::{ModelSettings, Runtime};
use tiara_objective::prepare_to_score;
use tiara_scorer::LocalScorer;
use zip::ZipArchive;

/// On the default runtime, and shared so that each model loads once.
pub static SCORER: LazyLock<LocalScorer> = LazyLock::new(|| LocalScorer::new(settings(Runtime::BuiltIn)));

pub fn settings(runtime: Runtime) -> ModelSettings {
    ModelSettings { runtime: Some(runtime), ..ModelSettings::default() }
}

pub fn in_project(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path)
}

pub fn clipart() -> ZipArchive<File> {
    ZipArchive::new(File::open(in_project("examples/clipart.zip")).unwrap()).unwrap()
}

pub fn drawing(name: &str) -> Bytes {
    let mut content = Vec::new();
    clipart().by_name(&format!("images/{name}.webp")).unwrap().read_to_end(&mut content).unwrap();
    content.into()
}

pub fn uploads(contents: impl IntoIterator<Item = Bytes>) -> Vec<Picture> {
    (0..).zip(contents).map(|(number, content)| Picture::Upload { name: format!("{number}.webp"), content }).collect()
}

pub fn encode(image: impl Into<DynamicImage>, format: ImageFormat) -> Bytes {
    let mut file = Cursor::new(Vec::new());
    image.into().write_to(&mut file, format).unwrap();
    file.into_inner().into()
}

pub fn plain(colour: [u8; 3]) -> Bytes {
    encode(RgbImage::from_pixel(16, 16, Rgb(colour)), ImageFormat::Png)
}

pub fn named(model: &str) -> ModelSpec {
    ModelSpec::Named(model.into())
}

/// A `sed` script that answers 1 for every path.
pub const ALL_ONES: &str = r#"sed 's/"[^"]*"/1/g'"#;

/// Runs `body` for each request, which is in `$line`.
pub fn answering(body: &str) -> String {
    format!("while read -r line; do {body}; done")
}

pub fn exec(command: &str, folder: &Path) -> ModelSpec {
    ModelSpec::Exec { command: command.into(), folder: folder.into(), timeout: Duration::from_secs(300) }
}

pub fn objective(goal: Goal, model: Option<ModelSpec>) -> ObjectiveSpec {
    ObjectiveSpec { goal, model, minimize: false }
}

pub fn classes(names: &[&str]) -> Goal {
    Goal::Classes(names.iter().map(ToString::to_string).collect())
}

pub async fn analyse_all(
    scorer: &LocalScorer,
    model: &ModelSpec,
    images: Vec<Bytes>,
) -> Result<Vec<Result<Analysis, Failure>>, ScorerError> {
    try_join_all(images.into_iter().map(|image| scorer.analyse(model, image))).await
}

pub async fn features(scorer: &LocalScorer, model: &ModelSpec, images: &[Bytes]) -> Vec<Vec<f32>> {
    let analyses = analyse_all(scorer, model, images.to_vec()).await.unwrap();
    analyses.into_iter().map(|analysis| analysis.unwrap().output.features().unwrap().to_vec()).collect()
}

pub async fn scores(scorer: &LocalScorer, spec: &ObjectiveSpec, examples: &Examples, images: &[Bytes]) -> Vec<f64> {
    let objective = prepare_to_score(scorer, spec, examples).await.unwrap();
    let analyses = analyse_all(scorer, &objective.model, images.to_vec()).await.unwrap();
    analyses.into_iter().map(|analysis| objective.score(&analysis.unwrap().output).unwrap()).collect()
}

#[track_caller]
pub fn assert_near<T: Copy + Into<f64> + std::fmt::Debug>(actual: &[T], expected: &[f64], tolerance: f64) {
    let near = actual.iter().zip(expected).all(|(&actual, expected)| (actual.into() - expected).abs() <= tolerance);
    assert!(near && actual.len() == expected.len(), "{actual:?} is not within {tolerance} of {expected:?}");
}

#[track_caller]
pub fn assert_says(error: impl ToString, words: &[&str]) {
    let message = error.to_string();
    assert!(words.iter().all(|word| message.contains(word)), "{message:?} lacks some of {words:?}");
}
