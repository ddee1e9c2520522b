//! The real model, against the cosines that PyTorch and Pillow gave.

use super::lines;
use crate::harness::{Tiara, repository};

/// The largest difference from the reference, for each of its prompts on its own eight photos.
fn largest_error(runtime: &str, model: &str) -> f64 {
    let folder = repository("../shared/web-photos");
    let mut table = csv::Reader::from_path(folder.join("siglip-cosines.csv")).unwrap();
    let rows: Vec<_> = table.records().map(Result::unwrap).collect();
    let mut tiara = Tiara::new();
    tiara.set("TIARA_MODELS__RUNTIME", runtime);
    let mut errors = Vec::new();
    for ((column, prompt), rows) in table.headers().unwrap().iter().enumerate().skip(1).zip(rows.chunks(8)) {
        let photos: Vec<_> = rows.iter().map(|row| row[0].to_owned()).collect();
        photos.iter().for_each(|photo| tiara.write(photo, tiara_testkit::without_colour_profile(&folder.join(photo))));
        let mut args = vec!["score", "--prompt", prompt, "--model", model];
        args.extend(photos.iter().map(String::as_str));
        for (line, row) in lines(&tiara, &args).iter().zip(rows) {
            errors.push((line["cosine"].as_f64().unwrap() - row[column].parse::<f64>().unwrap()).abs());
        }
    }
    assert_eq!(errors.len(), 40);
    errors.into_iter().fold(0.0, f64::max)
}

#[test]
#[ignore = "needs ../shared, ONNX Runtime and SigLIP's download"]
fn cosines_agree_with_pytorch_on_both_runtimes() {
    for runtime in ["builtin", "onnxruntime"] {
        for (model, tolerance) in [("siglip", 0.003), ("siglip-int8", 0.012)] {
            let error = largest_error(runtime, model);
            assert!(error < tolerance, "{model} on {runtime}: {error}");
        }
    }
}

#[test]
#[ignore = "needs SigLIP's download"]
fn a_few_calls_find_the_clip_arts_penguins() {
    let clip_art = repository("examples/clipart.zip").display().to_string();
    let flags = ["--source", &clip_art, "--calls", "4", "--images", "30", "--top", "5"];
    let report = Tiara::new().json(&[&["search", "a cartoon penguin"], &flags[..]].concat());
    assert_eq!(report["matches"], 5, "{report}");
    let is_penguin =
        |hit: &serde_json::Value| ["penguin", "tux"].iter().any(|tag| hit["tags"].to_string().contains(tag));
    assert!(report["results"].as_array().unwrap().iter().all(is_penguin), "{report}");
}
