//! The inputs in `../shared/cases`, each through its own command. They were made from reports against similar tools.

use std::process::Command;

use serde_json::Value;

use crate::harness::{Tiara, binary, repository};

enum Expected {
    /// Each search's results by their tags, in any order.
    Tags(&'static [&'static str]),
    /// This many scores, all this near to each other.
    Alike(usize, f64),
    Score(f64),
}

fn expected(case: &str) -> Expected {
    use Expected::*;
    match case {
        "columns-imagefolder" | "layout-json-array" | "path-letter-case" | "path-nfd-folder" | "zip-deflate64" => {
            Tags(&["swan", "car", "heron"])
        }
        "columns-own-export" => Tags(&["swan/lake", "car", "heron"]),
        "pages-folded" => Tags(&["letter"; 3]),
        "layout-coco-json" => Tags(&["bird", "car", "bird"]),
        "layout-folder-per-class" => Tags(&["sports car", "sports car", "black swan"]),
        "layout-row-per-tag" => Tags(&["swan/lake", "car", "heron/lake"]),
        "tags-booru-semicolon" => Tags(&["smile/;d/long hair", "red car/street/night", "black swan/lake"]),
        "tags-flickr-quoted" => Tags(&["black swan/lake", "new york/car", "heron/lake"]),
        "tags-lightroom-hierarchy" => Tags(&["animals/birds/swan/places/lake", "things/car/night", "heron/lake"]),
        "tags-one-label" => Tags(&["golden/retriever", "sports/car", "hot/dog"]),
        "tags-set-tuple" => Tags(&["swan/lake", "car/street", "heron/salt marsh"]),
        "text-cp1252" => Tags(&["café/crème", "car", "heron"]),
        "text-tsv-stray-quote" => Tags(&["swan/lake", "car/street", "heron/lake"]),
        "format-mpo-folder" => Alike(3, 0.3),
        "format-one-heic-example" | "phone-200-megapixels" | "settings-device-case" => Alike(1, 0.0),
        "format-avif" | "format-heic" | "format-tiff" | "jpeg-samsung-panorama" => Alike(2, 0.3),
        "icc-prophoto" => Alike(2, 0.1),
        "webp-exif-prefixed" => Alike(2, 0.01),
        "onnx-config-beside" | "onnx-open-clip-config" => Score(0.6),
        "onnx-fp16" | "onnx-own-class-names" | "onnx-ultralytics-default" => Score(0.8),
        "onnx-wd14-padding" => Score(127.5),
        "onnx-whole-clip" => Score(1.0),
        _ => Tags(&["black swan/lake", "red car/street", "heron/lake"]),
    }
}

fn tags(report: &str) -> Vec<String> {
    let report: Value = serde_json::from_str(report).unwrap();
    assert_eq!(report["failures"], serde_json::json!({}));
    let joined = |hit: &Value| serde_json::from_value::<Vec<String>>(hit["tags"].clone()).unwrap().join("/");
    report["results"].as_array().unwrap().iter().map(joined).collect()
}

fn is_met(expected: Expected, output: &str) -> bool {
    let scores = || output.lines().map(|line| line.split_whitespace().next().unwrap().parse::<f64>().unwrap());
    match expected {
        Expected::Tags(wanted) => output.lines().map(tags).all(|found| {
            let count = |tags: &str| found.iter().filter(|found| *found == tags).count();
            found.len() == wanted.len()
                && wanted.iter().all(|tags| count(tags) == wanted.iter().filter(|other| *other == tags).count())
        }),
        Expected::Alike(count, spread) => {
            scores().count() == count && scores().all(|one| scores().all(|other| (one - other).abs() <= spread))
        }
        Expected::Score(wanted) => scores().all(|score| (score - wanted).abs() < 0.005),
    }
}

#[test]
#[ignore = "needs ../shared and libheif"]
fn each_case_gives_its_result() {
    let tiara = Tiara::new();
    let copied = Command::new("cp")
        .args(["-RL", "--no-preserve=mode"])
        .arg(repository("../shared/cases"))
        .arg(tiara.path("cases"))
        .status();
    assert!(copied.unwrap().success());
    let mut failed = Vec::new();
    let cases: Vec<_> = std::fs::read_dir(tiara.path("cases")).unwrap().map(Result::unwrap).collect();
    for case in &cases {
        let name = case.file_name().into_string().unwrap();
        // This case leaves it to us to name the flag.
        let script = std::fs::read_to_string(case.path().join("cmd")).unwrap().replace("--crop $crop", "--pad white");
        let mut shell = tiara_testkit::fleet::isolated("sh".as_ref());
        shell.arg("-ec").arg(format!("tiara() {{ \"$0\" \"$@\"; }}\n{script}")).arg(binary());
        let ran = shell.env("TIARA_HOME", tiara.path("home")).current_dir(case.path()).output().unwrap();
        let output = String::from_utf8(ran.stdout).unwrap();
        if !(ran.status.success() && !output.is_empty() && is_met(expected(&name), &output)) {
            failed.push(format!("{name}: {output}{}", String::from_utf8_lossy(&ran.stderr)));
        }
    }
    assert!(cases.len() >= 39 && failed.is_empty(), "{}", failed.join("\n"));
}
