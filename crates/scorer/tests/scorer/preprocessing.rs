//! What a user's model, and the files beside it, say of its input and its classes.

use image::{ImageFormat, RgbImage};
use tiara_core::{Examples, ModelSpec, Preprocessing};
use tiara_models::onnx::{Attribute, Element};
use tiara_models::{ImageModel, ModelSettings, OnnxModel};

use crate::onnx::{ModelFile, ORANGE, PLANES, as_for_imagenet, output, refusal, unnormalised};
use crate::support::{SCORER, assert_near, assert_says, classes, encode, objective, plain, scores};

/// Gives each channel's mean.
fn model(metadata: &[(&str, &str)], beside: &[(&str, &str)]) -> ModelFile {
    let file = ModelFile::new(Element::Float, &PLANES, |graph, x| {
        metadata.iter().for_each(|(key, value)| graph.add_metadata(key, value));
        graph.apply_with("ReduceMean", &[x], [Attribute::of_ints("axes", &[2, 3])])
    });
    beside.iter().for_each(|(name, text)| std::fs::write(file.path().with_file_name(name), text).unwrap());
    file
}

/// Of an orange picture twice as wide as it is high, so that padding is half of the input.
async fn seen(model: &ModelSpec) -> Vec<f32> {
    output(model, encode(RgbImage::from_pixel(60, 30, ORANGE.into()), ImageFormat::Png)).await
}

const HALVES: &str = r#"{"image_mean": 0.5, "image_std": [0.5, 0.5, 0.5]}"#;

#[tokio::test]
async fn the_metadata_or_a_config_beside_the_model_is_followed() {
    let timm = r#"{"pretrained_cfg": {"input_size": [3, 8, 8], "mean": [0, 0, 0], "std": [2, 2, 2]}}"#;
    let open_clip = r#"{"preprocess_cfg": {"mean": [0, 0, 0], "std": [1, 1, 1], "resize_mode": "longest"}}"#;
    let grey = 114.0 / 255.0 / 2.0;
    for (file, expected) in [
        (model(&[], &[("preprocessor_config.json", HALVES), ("config.json", "{}")]), [1.0, -0.2, -1.0]),
        (model(&[], &[("config.json", timm)]), [0.5, 0.2, 0.0]),
        (model(&[], &[("open_clip_config.json", open_clip)]), [0.5, 0.2, 0.0]),
        (model(&[], &[("open_clip_config.json", r#"{"model_cfg": {}}"#)]), [1.930, -0.221, -1.480]),
        (model(&[("author", "Ultralytics"), ("task", "classify")], &[("config.json", timm)]), [1.0, 0.4, 0.0]),
        (model(&[("author", "Ultralytics"), ("task", "detect")], &[]), [0.5 + grey, 0.2 + grey, grey]),
        (model(&[("mean", "(0.5, 0.5, 0.5)"), ("std", "0.25")], &[]), [2.0, -0.4, -2.0]),
        (
            model(&[("Image.NominalPixelRange", "NominalRange_0_255"), ("Image.BitmapPixelFormat", "Bgr8")], &[]),
            [0.0, 102.0, 255.0],
        ),
    ] {
        assert_near(&seen(&file.with(Preprocessing::default())).await, &expected, 1e-3);
    }
}

#[tokio::test]
async fn what_a_config_leaves_out_is_its_classes_default_or_is_refused() {
    let beside = |config| model(&[], &[("preprocessor_config.json", config)]);
    for (config, expected) in [
        (r#"{"feature_extractor_type": "ViTFeatureExtractor", "do_normalize": true, "size": 8}"#, [1.0, -0.2, -1.0]),
        (r#"{"image_processor_type": "CLIPImageProcessorFast"}"#, [1.930, -0.221, -1.480]),
        (r#"{"image_processor_type": "ViTImageProcessor", "image_std": 0.25}"#, [2.0, -0.4, -2.0]),
        (r#"{"image_processor_type": "MobileViTImageProcessor", "size": 8, "crop_size": 8}"#, [0.0, 0.4, 1.0]),
        (r#"{"size": 8, "do_normalize": false, "do_flip_channels": true}"#, [0.0, 0.4, 1.0]),
    ] {
        assert_near(&seen(&beside(config).with(Preprocessing::default())).await, &expected, 1e-3);
    }
    for config in [r#"{"size": 8, "do_normalize": true}"#, r#"{"image_processor_type": "Own", "image_mean": 0.5}"#] {
        assert_says(refusal(&SCORER, &beside(config).with(Preprocessing::default())).await, &["add both"]);
    }
}

#[tokio::test]
async fn a_hub_repository_keeps_its_config_one_folder_above_the_model() {
    let file = model(&[], &[("preprocessor_config.json", HALVES)]);
    let path = file.path().with_file_name("onnx").join("model.onnx");
    std::fs::create_dir(path.parent().unwrap()).unwrap();
    std::fs::rename(file.path(), &path).unwrap();
    let moved = ModelSpec::Onnx { path, output: None, preprocessing: Preprocessing::default() };
    assert_near(&seen(&moved).await, &[1.0, -0.2, -1.0], 1e-3);
}

#[tokio::test]
async fn flags_come_before_what_is_found() {
    let file = model(&[], &[("preprocessor_config.json", HALVES)]);
    assert_near(&seen(&file.with(unnormalised())).await, &[1.0, 0.4, 0.0], 1e-3);
    assert_near(&seen(&file.with(Preprocessing { pad: Some(255), ..unnormalised() })).await, &[1.0, 0.7, 0.5], 1e-3);
    assert_near(&seen(&file.with(as_for_imagenet())).await, &[2.249, -0.25, -1.804], 1e-3);
}

#[tokio::test]
async fn nothing_is_assumed() {
    let only_a_mean = Preprocessing { mean: Some([0.5; 3]), ..Preprocessing::default() };
    let file = model(&[("author", "someone")], &[("config.json", r#"{"hidden_size": 384}"#)]);
    for given in [Preprocessing::default(), only_a_mean] {
        assert_says(refusal(&SCORER, &file.with(given)).await, &["--preprocess imagenet"]);
    }
}

#[tokio::test]
async fn a_wd14_tagger_is_known_by_its_tags_and_not_by_its_pytorch_config() {
    let file = ModelFile::mean(Element::Float, &[None, Some(8), Some(8), Some(3)], &[1, 2]);
    let spec = file.with(Preprocessing::default());
    std::fs::write(file.path().with_file_name("preprocessor_config.json"), HALVES).unwrap();
    assert_says(refusal(&SCORER, &spec).await, &["--preprocess imagenet"]);
    let tags = "tag_id,name,category\n1,blue_sky,0\n2,grass,0\n3,red_hair,0\n";
    std::fs::write(file.path().with_file_name("selected_tags.csv"), tags).unwrap();
    assert_near(&seen(&spec).await, &[127.5, 178.5, 255.0], 1e-3);
    let grass = objective(classes(&["grass"]), Some(spec));
    assert_near(&scores(&SCORER, &grass, &Examples::default(), &[plain(ORANGE)]).await, &[102.0], 1e-3);
}

#[tokio::test]
async fn classes_go_by_the_names_that_the_model_gives_them() {
    let by_index = r#"{"id2label": {"2": "c", "0": "a", "1": "cat's eye"}}"#;
    for file in [
        model(&[("names", r#"{0: 'a', 1: "cat's eye", 2: 'c'}"#)], &[]),
        model(&[("labels", r#"["a", "Cat's_Eye", "c"]"#)], &[]),
        model(&[("classes", "a,cat's eye,c")], &[]),
        model(&[], &[("config.json", by_index)]),
        model(&[], &[("config.json", r#"{"label_names": ["a", "cat's eye", "c"]}"#)]),
    ] {
        let spec = objective(classes(&["cat's eye"]), Some(file.with(unnormalised())));
        assert_near(&scores(&SCORER, &spec, &Examples::default(), &[plain(ORANGE)]).await, &[0.4], 1e-5);
    }
    let other_output = model(&[("names", "['a', 'b']")], &[]);
    let spec = objective(classes(&["a"]), Some(other_output.with(unnormalised())));
    assert_says(tiara_objective::prepare(&*SCORER, &spec, &Examples::default()).await.unwrap_err(), &["no names"]);
}

#[test]
fn imagenets_preprocessing_keeps_the_name_that_stored_searches_are_tied_to() {
    let file = model(&[], &[]);
    let own = OnnxModel { path: file.path(), output: None, preprocessing: as_for_imagenet() };
    let released = "InputFormat { framing: Framing { width: 8, height: 8, share: 0.875, stretch: false, filter: Bilinear, \
        rounds_down: false }, layout: Layout { element: Float, channels: 3, channels_last: false }, normalisation: \
        Normalisation { mean: [0.485, 0.456, 0.406], std: [0.229, 0.224, 0.225], bgr: false } }";
    let content = tiara_core::digest([std::fs::read(file.path()).unwrap()]);
    let identity = ImageModel::from_file(&own, &ModelSettings::default()).unwrap().identity;
    assert_eq!(identity, format!("onnx-{}", tiara_core::digest([&content, released, "out"])));
}
