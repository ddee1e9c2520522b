//! `--onnx`, with small graphs whose outputs show what they were given.

use std::path::PathBuf;

use bytes::Bytes;
use image::{ImageFormat, Rgb, RgbImage};
use tempfile::{TempDir, tempdir};
use tiara_core::{Examples, Goal, ModelSpec, Preprocessing, Scorer, ScorerError};
use tiara_models::onnx::{Attribute, Element, Graph, Value};
use tiara_models::{Device, ModelSettings, OnnxModel, Runtime};
use tiara_objective::prepare;
use tiara_scorer::LocalScorer;

use crate::support::{
    SCORER, assert_near, assert_says, classes, encode, features, named, objective, plain, scores, settings, uploads,
};

pub const PLANES: [Option<usize>; 4] = [None, Some(3), Some(8), Some(8)];
pub const ORANGE: [u8; 3] = [255, 102, 0];

pub struct ModelFile {
    folder: TempDir,
}

impl ModelFile {
    pub fn new(element: Element, shape: &[Option<usize>], body: impl FnOnce(&mut Graph, Value) -> Value) -> Self {
        let mut graph = Graph::new(Element::Float);
        let input = graph.input(element, shape);
        let floats = graph.cast(input, Element::Float);
        let output = body(&mut graph, floats);
        let output = graph.apply("Flatten", &[output]);
        graph.output("out", output, &[None, None]);
        let file = Self { folder: tempdir().unwrap() };
        std::fs::write(file.path(), graph.into_bytes()).unwrap();
        file
    }

    /// The mean over these axes.
    pub fn mean(element: Element, shape: &[Option<usize>], axes: &[usize]) -> Self {
        Self::new(element, shape, |graph, x| graph.apply_with("ReduceMean", &[x], [Attribute::of_ints("axes", axes)]))
    }

    /// The input itself.
    fn echo(shape: &[Option<usize>]) -> Self {
        Self::new(Element::Float, shape, |_, x| x)
    }

    pub fn path(&self) -> PathBuf {
        self.folder.path().join("model.onnx")
    }

    pub fn with(&self, preprocessing: Preprocessing) -> ModelSpec {
        ModelSpec::Onnx { path: self.path(), output: None, preprocessing }
    }

    pub fn configured(&self, config: &str) -> ModelSpec {
        let path = self.folder.path().join(tiara_core::digest([config]));
        std::fs::write(&path, config).unwrap();
        self.with(Preprocessing { config: Some(path), ..Preprocessing::default() })
    }
}

/// Levels on a scale of 0 to 1.
pub fn unnormalised() -> Preprocessing {
    Preprocessing { mean: Some([0.0; 3]), std: Some([1.0; 3]), ..Preprocessing::default() }
}

pub fn as_for_imagenet() -> Preprocessing {
    Preprocessing { config: Some(Preprocessing::IMAGENET.into()), ..Preprocessing::default() }
}

pub async fn output(model: &ModelSpec, picture: Bytes) -> Vec<f32> {
    features(&SCORER, model, &[picture]).await.remove(0)
}

pub async fn refusal(scorer: &LocalScorer, model: &ModelSpec) -> String {
    match scorer.describe(model).await {
        Err(ScorerError::Invalid(message)) => message,
        other => panic!("{other:?}"),
    }
}

async fn layouts_are_read_from_the_model(scorer: &LocalScorer) {
    let pixels = [Some(1), Some(6), Some(9), Some(3)];
    let imagenet = [0.515 / 0.229, -0.056 / 0.224, -0.406 / 0.225];
    let bgr = || Preprocessing { bgr: true, ..Preprocessing::default() };
    for (element, shape, axes, preprocessing, expected) in [
        (Element::Float, PLANES, [2, 3], as_for_imagenet(), imagenet.as_slice()),
        (Element::Half, PLANES, [2, 3], unnormalised(), &[1.0, 0.4, 0.0]),
        (Element::Float, [None; 4], [2, 3], unnormalised(), &[1.0, 0.4, 0.0]),
        (Element::Float, pixels, [1, 2], unnormalised(), &[1.0, 0.4, 0.0]),
        (Element::Float, [Some(4), Some(1), Some(8), Some(8)], [2, 3], unnormalised(), &[136.0 / 255.0]),
        (Element::Byte, pixels, [1, 2], Preprocessing::default(), &[255.0, 102.0, 0.0]),
        (Element::Byte, PLANES, [2, 3], bgr(), &[0.0, 102.0, 255.0]),
    ] {
        let file = ModelFile::mean(element, &shape, &axes);
        assert_near(&features(scorer, &file.with(preprocessing), &[plain(ORANGE)]).await[0], expected, 1e-3);
    }
    // A whole CLIP: its first output needs text, by an operator that nothing runs.
    let file = ModelFile::new(Element::Float, &PLANES, |graph, x| {
        let text = graph.input(Element::Integer, &[None, None]);
        let logits = graph.apply("Teleport", &[x, text]);
        graph.output("logits", logits, &[None, None]);
        graph.apply_with("ReduceMean", &[x], [Attribute::of_ints("axes", &[2, 3])])
    });
    assert_near(&features(scorer, &file.with(unnormalised()), &[plain(ORANGE)]).await[0], &[1.0, 0.4, 0.0], 1e-3);
    let logits = ModelSpec::Onnx { path: file.path(), output: Some("logits".into()), preprocessing: unnormalised() };
    assert_says(refusal(scorer, &logits).await, &["takes 2 inputs", "--onnx-output out"]);

    let file = ModelFile::new(Element::Float, &PLANES, |graph, x| graph.apply("Teleport", &[x]));
    assert_says(refusal(scorer, &file.with(unnormalised())).await, &["model.onnx", "Teleport", "--exec"]);
}

#[tokio::test]
async fn users_models_run_on_the_default_runtime() {
    layouts_are_read_from_the_model(&SCORER).await;
}

#[tokio::test]
#[ignore = "needs ONNX Runtime"]
async fn users_models_run_on_onnx_runtime() {
    layouts_are_read_from_the_model(&LocalScorer::new(settings(Runtime::OnnxRuntime))).await;
}

#[tokio::test]
async fn fine_stripes_are_averaged_and_do_not_alias() {
    let stripes = RgbImage::from_fn(1024, 1024, |x, _| Rgb([if x % 2 == 0 { 0 } else { 255 }; 3]));
    let file = ModelFile::echo(&[None, Some(1), Some(224), Some(224)]);
    let seen = output(&file.with(unnormalised()), encode(stripes, ImageFormat::Bmp)).await;
    assert_near(&seen, &[0.5; 224 * 224], 0.01);
}

#[tokio::test]
async fn flags_and_config_files_choose_the_crop_and_the_normalisation() {
    // A white square between black bars: a crop sees only white, and a stretch a third of it.
    let framed =
        encode(RgbImage::from_fn(300, 100, |x, _| Rgb([if x / 100 == 1 { 255 } else { 0 }; 3])), ImageFormat::Png);
    let file = ModelFile::mean(Element::Float, &[None, Some(3), None, None], &[1, 2, 3]);
    let halves = r#""image_mean": [0.5, 0.5, 0.5], "image_std": [0.25, 0.25, 0.25]"#;
    let small = r#""rescale_factor": 0.00784314, "image_mean": [1, 1, 1], "image_std": [1, 1, 1]"#;
    let timm = r#""input_size": [3, 32, 32], "mean": [0, 0, 0], "std": [0.5, 0.5, 0.5]"#;
    for (model, expected) in [
        (file.with(unnormalised()), 1.0),
        (file.with(Preprocessing { crop: Some(0.0), size: Some(30), ..unnormalised() }), 1.0 / 3.0),
        (file.configured(&format!("\u{feff}{{\"pretrained_cfg\": {{{timm}}}}}\r\n")), 2.0),
        (file.configured(&format!(r#"{{{timm}, "crop_pct": 1.0, "crop_mode": "squash"}}"#)), 2.0 / 3.0),
        (file.configured(&format!(r#"{{"size": 30, {halves}}}"#)), -2.0 / 3.0),
        (file.configured(&format!(r#"{{"size": {{"shortest_edge": 40}}, "crop_size": 30, {halves}}}"#)), 2.0),
        (file.configured(r#"{"size": 30, "crop_pct": 0.8, "do_rescale": false, "do_normalize": false}"#), 255.0),
        (file.configured(&format!(r#"{{"size": 30, "crop_pct": 0.8, "include_top": true, {halves}}}"#)), 8.0),
        (file.configured(&format!(r#"{{"size": 30, "crop_pct": 0.8, "rescale_offset": true, {small}}}"#)), 0.0),
    ] {
        assert_near(&output(&model, framed.clone()).await, &[expected], 0.02);
    }
    let file = ModelFile::mean(Element::Float, &PLANES, &[2, 3]);
    let blue_first = file.configured(r#"{"size": 30, "do_flip_channel_order": true}"#);
    assert_near(&output(&blue_first, plain(ORANGE)).await, &[0.0, 0.4, 1.0], 1e-3);
}

#[tokio::test]
async fn pictures_of_any_shape_are_framed() {
    let file = ModelFile::mean(Element::Float, &[None, Some(3), Some(20), Some(30)], &[2, 3]);
    for (width, height) in [(1, 1), (1, 3000), (3000, 1), (30, 20), (33, 7), (299, 301)] {
        let picture = encode(RgbImage::from_pixel(width, height, Rgb(ORANGE)), ImageFormat::Bmp);
        for crop in [0.0, 0.875, 0.9, 1.0] {
            let model = file.with(Preprocessing { crop: Some(crop), ..unnormalised() });
            assert_near(&output(&model, picture.clone()).await, &[1.0, 0.4, 0.0], 1e-3);
        }
    }
}

#[tokio::test]
async fn an_output_serves_as_a_score_a_class_or_an_embedding() {
    let scalar = ModelFile::mean(Element::Float, &PLANES, &[1, 2, 3]);
    let vector = ModelFile::mean(Element::Float, &PLANES, &[2, 3]);
    let red = Examples { like: uploads([plain([255, 0, 0])]), ..Examples::default() };
    for (file, goal, expected) in [
        (&scalar, Goal::Output { index: None }, 1.4 / 3.0),
        (&vector, Goal::Output { index: Some(1) }, 0.4),
        (&vector, classes(&["0", "1"]), 1.4),
        (&vector, Goal::Like { sigma: None }, 1.0 / 1.16_f64.sqrt()),
        (&vector, Goal::Like { sigma: Some(2.0) }, (-0.16_f64 / 4.0).exp()),
    ] {
        let spec = objective(goal, Some(file.with(unnormalised())));
        assert_near(&scores(&SCORER, &spec, &red, &[plain(ORANGE)]).await, &[expected], 1e-5);
    }
    for (file, goal, words) in [
        (&vector, Goal::Output { index: None }, "choose one with --index (0 to 2)"),
        (&vector, Goal::Output { index: Some(3) }, "no output 3"),
        (&vector, classes(&["red"]), "no names"),
        (&scalar, Goal::Like { sigma: None }, "gives one number"),
    ] {
        assert_says(
            prepare(&*SCORER, &objective(goal, Some(file.with(unnormalised()))), &red).await.unwrap_err(),
            &[words],
        );
    }
}

#[tokio::test]
async fn an_unusable_model_is_refused_at_the_start_with_a_remedy() {
    let usual = ModelFile::echo(&PLANES);
    let not_onnx = ModelFile::echo(&PLANES);
    std::fs::write(not_onnx.path(), b"PK\x03\x04 a PyTorch checkpoint").unwrap();
    let two_inputs = ModelFile::new(Element::Float, &PLANES, |graph, _| graph.input(Element::Float, &[None]));
    let integers = ModelFile::new(Element::Integer, &PLANES, |_, x| x);
    let flat = ModelFile::echo(&[None, Some(784)]);
    let any_size = ModelFile::echo(&[None; 4]);
    for (model, words) in [
        (not_onnx.with(unnormalised()), "not an ONNX file"),
        (two_inputs.with(unnormalised()), "takes 2 inputs"),
        (integers.with(unnormalised()), "not float32, float16 or uint8"),
        (flat.with(unnormalised()), "[any, 784]"),
        (any_size.with(unnormalised()), "--onnx-output"),
        (usual.with(Preprocessing { size: Some(224), ..unnormalised() }), "fixed at 8 pixels"),
        (usual.with(Preprocessing { mean: Some([123.7; 3]), ..unnormalised() }), "divide levels by 255"),
        (usual.configured(r#"{"hidden_size": 384}"#), "preprocessor_config.json"),
        (
            ModelSpec::Onnx { path: usual.path(), output: Some("logits".into()), preprocessing: unnormalised() },
            "among \"out\"",
        ),
        (named("resnet19"), "choose among resnet18, dinov2"),
    ] {
        assert_says(refusal(&SCORER, &model).await, &[words]);
    }
}

#[tokio::test]
async fn a_registered_model_is_found_by_name_and_identified_by_its_preprocessing() {
    let file = ModelFile::mean(Element::Float, &PLANES, &[2, 3]);
    let registered = OnnxModel { path: file.path(), output: None, preprocessing: unnormalised() };
    let scorer = LocalScorer::new(ModelSettings {
        onnx: [("resnet-18".into(), registered)].into(),
        ..settings(Runtime::BuiltIn)
    });
    assert_near(&features(&scorer, &named("ResNet-18"), &[plain(ORANGE)]).await[0], &[1.0, 0.4, 0.0], 1e-3);
    let identity = async |model| scorer.describe(&model).await.unwrap().identity.clone();
    assert_eq!(identity(named("resnet-18")).await, identity(file.with(unnormalised())).await);
    assert_ne!(identity(named("resnet-18")).await, identity(file.with(as_for_imagenet())).await);
}

#[tokio::test]
async fn a_gpu_is_never_replaced_by_the_cpu() {
    let scorer = LocalScorer::new(ModelSettings { device: Device::Cuda, ..settings(Runtime::BuiltIn) });
    assert_says(scorer.warm_up().await.unwrap_err(), &["--device cuda", "GPU"]);
}

#[tokio::test]
#[ignore = "needs ONNX Runtime, built for the CPU alone"]
async fn onnx_runtime_does_not_fall_back_to_the_cpu() {
    let scorer = LocalScorer::new(ModelSettings { device: Device::Cuda, ..settings(Runtime::OnnxRuntime) });
    assert_says(refusal(&scorer, &ModelFile::echo(&PLANES).with(unnormalised())).await, &["cannot use a GPU"]);
}
