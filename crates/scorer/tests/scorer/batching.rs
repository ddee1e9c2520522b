//! The batching that a GPU relies on, run on the CPU.

use std::num::NonZeroUsize;

use futures::future::join_all;
use tiara_core::Cause;
use tiara_models::onnx::{Attribute, Element};
use tiara_models::{ModelSettings, Runtime};
use tiara_scorer::LocalScorer;

use crate::onnx::{ModelFile, PLANES, unnormalised};
use crate::support::{SCORER, analyse_all, drawing, features, named, plain, settings};

fn batching(batch: usize) -> LocalScorer {
    let threads = NonZeroUsize::new(1);
    let batch = NonZeroUsize::new(batch);
    LocalScorer::new(ModelSettings { threads, batch, ..settings(Runtime::BuiltIn) })
}

#[tokio::test]
async fn callers_share_batches_and_each_gets_its_own_answer() {
    // Each picture's row holds its own level, and the sum of the levels in its batch.
    let file = ModelFile::new(Element::Float, &[None, Some(3), Some(512), Some(512)], |graph, x| {
        let own = graph.apply_with("ReduceMax", &[x], [Attribute::of_ints("axes", &[1, 2, 3])]);
        let sum = graph.apply("ReduceSum", &[own]);
        let zeros = graph.apply("Sub", &[own, own]);
        let sums = graph.apply("Add", &[zeros, sum]);
        graph.apply_with("Concat", &[own, sums], [Attribute::of_int("axis", 1)])
    });
    let scorer = batching(8);
    let model = file.with(unnormalised());
    let call = async |level: u8| features(&scorer, &model, &[plain([level; 3])]).await.remove(0);
    let rows = join_all((1..=61).map(call)).await;
    for (level, row) in (1..).zip(&rows) {
        assert_eq!((row[0] * 255.0).round() as u32, level);
    }
    assert!(rows.iter().any(|row| row[1] > row[0]), "no batch held more than one caller's picture");
}

#[tokio::test]
async fn a_bad_picture_or_a_nan_costs_only_itself() {
    let file = ModelFile::new(Element::Float, &PLANES, |graph, x| graph.apply("Div", &[x, x]));
    let files = vec![plain([9; 3]), plain([0; 3]), "junk".into(), plain([7; 3])];
    let answers = analyse_all(&batching(4), &file.with(unnormalised()), files).await.unwrap();
    let causes: Vec<_> = answers.iter().map(|answer| answer.as_ref().err().map(|failure| failure.cause)).collect();
    assert_eq!(causes, [None, Some(Cause::NoScore), Some(Cause::NotAnImage), None]);
}

#[tokio::test]
async fn features_are_the_same_alone_and_in_company() {
    let pictures = ["transportation/airplane", "food/galette_01", "transportation/bus_lane"].map(drawing);
    let alone = features(&SCORER, &named("resnet18"), &pictures[1..2]).await;
    assert_eq!(features(&SCORER, &named("ResNet-18"), &pictures).await[1], alone[0]);
    assert_eq!(features(&batching(2), &named("resnet18"), &pictures).await[1], alone[0]);
}
