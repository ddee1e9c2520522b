//! The Python scorers in `examples`, and models as PyTorch exports them.

use std::process::Command;

use tiara_core::{Examples, Goal, ModelSpec, Preprocessing};
use tiara_models::Runtime;
use tiara_scorer::LocalScorer;

use crate::objectives::CAR;
use crate::support::{SCORER, assert_near, classes, drawing, exec, in_project, objective, plain, scores, settings};

async fn sports_car(scorer: &LocalScorer, goal: Goal, model: Option<ModelSpec>) -> Vec<f64> {
    scores(scorer, &objective(goal, model), &Examples::default(), &[CAR, "food/fruit/banana"].map(drawing)).await
}

#[tokio::test]
#[ignore = "needs Python with timm"]
async fn the_timm_example_agrees_with_the_built_in_model() {
    let script = exec("python3 -B examples/timm_class.py 817", &in_project(""));
    let theirs = sports_car(&SCORER, Goal::Output { index: None }, Some(script)).await;
    assert_near(&theirs, &sports_car(&SCORER, classes(&["817"]), None).await, 0.15);
}

#[tokio::test]
#[ignore = "needs Python with timm"]
async fn the_entropy_example_finds_a_blank_picture_harder_than_a_banana() {
    let spec = objective(Goal::Output { index: None }, Some(exec("python3 -B examples/entropy.py", &in_project(""))));
    let entropy = scores(&SCORER, &spec, &Examples::default(), &[drawing("food/fruit/banana"), plain([128; 3])]).await;
    assert!(0.0 < entropy[0] && entropy[0] < entropy[1] && entropy[1] < 1000_f64.ln(), "{entropy:?}");
}

#[tokio::test]
#[ignore = "needs Python with timm, and ONNX Runtime"]
async fn an_exported_model_and_its_int8_copy_agree_with_the_built_in_one() {
    let folder = tempfile::tempdir().unwrap();
    let calibration = folder.path().join("calibration");
    std::fs::create_dir(&calibration).unwrap();
    for (number, name) in [CAR, "food/fruit/banana", "animals/fish/seahorse"].iter().enumerate() {
        std::fs::write(calibration.join(format!("{number}.webp")), drawing(name)).unwrap();
    }
    let mut export = Command::new("python3");
    export.arg("-B").arg(in_project("examples/export_onnx.py")).arg("resnet18.tv_in1k").arg(folder.path());
    let exported = export.arg("--int8").arg(calibration).output().unwrap();
    assert!(exported.status.success(), "{}", String::from_utf8_lossy(&exported.stderr));

    let expected = sports_car(&SCORER, classes(&["817"]), None).await;
    for runtime in [Runtime::BuiltIn, Runtime::OnnxRuntime] {
        let scorer = LocalScorer::new(settings(runtime));
        for (file, tolerance) in [("model.onnx", 1e-3), ("model.int8.onnx", 1.0)] {
            let preprocessing = Preprocessing::default();
            let model = ModelSpec::Onnx { path: folder.path().join(file), output: None, preprocessing };
            assert_near(&sports_car(&scorer, classes(&["sports car"]), Some(model)).await, &expected, tolerance);
        }
    }
}
