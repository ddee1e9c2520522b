//! Files that users bring.

use std::collections::HashSet;
use std::fs;

use tiara_core::Preprocessing;
use tiara_models::{ImageModel, ModelSettings, OnnxModel, open_embedder};
use tiara_oracle::Collection;
use tiara_testkit::fleet::write_cheap_model;
use tiara_testkit::synthetic;

use super::{assert_sound, fuzz};
use crate::comparing::with_bed;
use crate::harness::{BY_SIZE, Tiara};

const JSON_LINES: &str = r#"{"id": 7, "file": "images/7.jpg", "tags": ["black swan", "lake"], "license": "by-4.0"}
{"id": "8", "url": "//example.org/8.jpg", "tags": "heron; pond", "title": "A", "page_url": "https://example.org/8"}
"#;
const TABLE: &str = "Birds\n\nid,file,tags,creator\n7,images/7.jpg,\"black swan, lake\",Ada\n8,8.png,['heron'],\n";
const SAFEBOORU: &str =
    "id,rating,sample_url,preview_url,tags\n1,s,//example.org/1.jpg,//example.org/t.jpg,1girl sky\n";
const LABELS: &str = "ImageID,Source,LabelName,Confidence\na1,verification,/m/01,1\na1,verification,/m/02,0\n";

#[test]
fn a_manifest_gives_sound_items_or_says_where_it_is_wrong() {
    let tiara = Tiara::new();
    let folder = tiara.path("").components().as_path().display().to_string();
    tiara.write("class-descriptions.csv", "/m/01,Swan\n/m/02,Lake\n");
    tiara.write("a1.jpg", "");
    for (name, sample) in [
        ("items.jsonl", JSON_LINES),
        ("items.csv", TABLE),
        ("dump.csv", SAFEBOORU),
        ("test-annotations-human-imagelabels.csv", LABELS),
    ] {
        fuzz(sample, 1, |bytes| {
            tiara.write(name, bytes);
            let opened = Collection::open(tiara.path(name));
            let Ok(collection) = opened.inspect_err(|error| assert!(error.to_string().contains(&folder), "{error}"))
            else {
                return false;
            };
            let ids: HashSet<_> = collection.items().inspect(assert_sound).map(|item| item.id).collect();
            assert_eq!(ids.len(), collection.items().len());
            true
        });
    }
}

#[test]
fn word_vectors_have_one_size_and_a_finite_length() {
    let tiara = Tiara::new();
    fuzz("3 3\nbird 1 0 -0.5\nduck 1 0.2 0\nSwan 1 0 2e-1\n", 1, |bytes| {
        tiara.write("glove.txt", bytes);
        let Ok(glove) = open_embedder(tiara.path("glove.txt").to_str(), &ModelSettings::default()) else {
            return false;
        };
        for vector in glove.embed(&["bird", "duck swan", "other"]).unwrap() {
            assert_eq!(vector.len(), glove.dimensions());
            assert!(vector.iter().map(|value| value * value).sum::<f32>().is_finite());
        }
        true
    });
}

fn runs(tiara: &Tiara, config: Option<&str>) -> bool {
    let preprocessing = Preprocessing { config: config.map(|name| tiara.path(name)), ..Preprocessing::default() };
    let file = OnnxModel { path: tiara.path("model.onnx"), output: None, preprocessing };
    let Ok(model) = ImageModel::from_file(&file, &ModelSettings::default()) else { return false };
    let framing = model.framing();
    assert!(framing.width.max(framing.height) <= 4096 && (0.1..=1.0).contains(&framing.share));
    model.session().is_ok_and(|session| session.features() > 0)
}

#[test]
fn a_model_and_its_config_run_or_are_refused() {
    let tiara = Tiara::new();
    write_cheap_model(&tiara.path("model.onnx"));
    for sample in [
        r#"{"pretrained_cfg": {"input_size": [3, 8, 8], "crop_pct": 0.9, "mean": [0.5, 0.5, 0.5], "std": [1, 1, 1]}}"#,
        r#"{"size": {"shortest_edge": 10}, "crop_size": 8, "resample": 3, "rescale_factor": 0.004,
            "image_mean": [0, 0, 0], "image_std": [1, 1, 1]}"#,
    ] {
        fuzz(sample, 2, |bytes| {
            tiara.write("config.json", bytes);
            runs(&tiara, Some("config.json"))
        });
    }
    fuzz(fs::read(tiara.path("model.onnx")).unwrap(), 1, |bytes| {
        tiara.write("model.onnx", bytes);
        runs(&tiara, None)
    });
}

#[test]
fn only_a_pictures_own_signature_names_its_format() {
    fuzz(&synthetic::picture(0, 8)[..40], 1, |bytes| {
        let is_png = tiara_pictures::sniff(bytes) == Ok("png");
        assert_eq!(is_png, bytes.starts_with(b"\x89PNG\r\n\x1a\n"));
        is_png
    });
}

/// Whether it succeeded. It must not crash.
fn works(tiara: &Tiara, args: &[&str]) -> bool {
    let ran = tiara.run(args);
    assert!(matches!(ran.code, Some(0..=2)) && !ran.stderr.contains("panic"), "{:?}: {}", ran.code, ran.stderr);
    ran.code == Some(0)
}

#[test]
fn settings_work_or_are_refused() {
    let tiara = Tiara::with_pictures(2);
    tiara.write("glove.txt", "bird 1 0\ncar 0 1\n");
    let sample = "[cache]\nsize = '5 MiB'\n[coordinator]\nscoring_slots = 4\nimage_memory = 64\nkeep_searches = '3days'\n\
        [sources.mine]\npath = 'pictures'\npage_size = 9\nimage_quota = '9/1s'\ntimeout = '20s'\nkeep_for = '7days'\n";
    fuzz(sample, 16, |bytes| {
        tiara.write("t.toml", bytes);
        works(
            &tiara,
            &["search", "--config", "t.toml", "--source", "mine", "--embedding", "glove.txt", "--exec", BY_SIZE],
        )
    });
}

#[test]
fn a_bed_works_or_is_refused() {
    let tiara = with_bed();
    let scores = fs::read(tiara.path("bed/scores.npy")).unwrap();
    let (header, values) = scores.split_at(160);
    let compare = ["compare", "--bed", "bed", "--policy", "random", "--seeds", "1", "--images", "20"];
    fuzz(header, 16, |bytes| {
        tiara.write("bed/scores.npy", [bytes, values].concat());
        works(&tiara, &compare)
    });
    tiara.write("bed/scores.npy", &scores);
    fuzz("class-100\nplain\n", 16, |bytes| {
        tiara.write("bed/objectives.txt", bytes);
        works(&tiara, &compare)
    });
}
