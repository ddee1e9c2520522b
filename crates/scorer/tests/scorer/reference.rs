//! The built-in models against values that PyTorch and Pillow gave.

use bytes::Bytes;
use tiara_core::{Examples, Goal, dot, unit};
use tiara_models::Runtime;
use tiara_objective::prepare;
use tiara_scorer::LocalScorer;

use crate::objectives::CAR;
use crate::support::{
    SCORER, assert_near, classes, drawing, features, in_project, named, objective, scores, settings, uploads,
};

const LOGIT_TOLERANCE: f64 = 0.05;

async fn agrees_on_drawings(scorer: &LocalScorer) {
    let pictures = [CAR, "food/fruit/banana", "transportation/bus1_jarno_vasamaa_01"].map(drawing);
    let logits = scores(scorer, &objective(classes(&["sports car"]), None), &Examples::default(), &pictures).await;
    assert_near(&logits, &[0.85, -1.072, 5.954], LOGIT_TOLERANCE);
    let class_token = features(scorer, &named("dinov2"), &pictures[..1]).await.remove(0);
    assert_near(&class_token[..6], &[9.935, 2.393, -0.238, 2.737, 2.616, -3.206], 0.1);
    let in_int8 = features(scorer, &named("dinov2-int8"), &pictures[..1]).await.remove(0);
    assert_near(&[dot(&unit(&class_token), &unit(&in_int8))], &[1.0], 0.02);
    let car = Examples { like: uploads([drawing(CAR)]), ..Examples::default() };
    let cosines = scores(scorer, &objective(Goal::Like { sigma: None }, None), &car, &pictures).await;
    assert_near(&cosines, &[1.0, 0.2199, 0.093], 0.005);
}

#[tokio::test]
async fn the_default_runtime_agrees_with_pytorch() {
    agrees_on_drawings(&SCORER).await;
}

#[tokio::test]
#[ignore = "needs ONNX Runtime"]
async fn onnx_runtime_agrees_with_pytorch() {
    agrees_on_drawings(&LocalScorer::new(settings(Runtime::OnnxRuntime))).await;
}

#[tokio::test]
#[ignore = "needs ../shared"]
async fn ten_logits_agree_with_pytorch_on_every_web_photo() {
    let folder = in_project("../shared/web-photos");
    let mut table = csv::Reader::from_path(folder.join("resnet18-logits.csv")).unwrap();
    let rows: Vec<_> = table.records().map(Result::unwrap).collect();
    assert_eq!(rows.len(), 64);
    let photos: Vec<Bytes> =
        rows.iter().map(|row| tiara_testkit::without_colour_profile(&folder.join(&row[0])).into()).collect();
    let found = features(&SCORER, &named("resnet18"), &photos).await;
    for (column, title) in table.headers().unwrap().iter().enumerate().skip(2) {
        let spec = objective(classes(&[title.trim_start_matches("class_")]), None);
        let head = prepare(&*SCORER, &spec, &Examples::default()).await.unwrap().head;
        let logits: Vec<_> = found.iter().map(|features| head.score(features).unwrap().value).collect();
        let expected: Vec<f64> = rows.iter().map(|row| row[column].parse().unwrap()).collect();
        assert_near(&logits, &expected, LOGIT_TOLERANCE);
    }
}
