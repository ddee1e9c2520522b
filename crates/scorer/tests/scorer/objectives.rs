//! Classes and likeness, with the built-in models on real drawings.

use tiara_core::{Examples, Goal, Head, Objective, ObjectiveSpec, Picture};
use tiara_objective::{class_names, prepare, prepare_to_score};

use crate::support::{SCORER, assert_near, assert_says, classes, drawing, features, named, objective, scores, uploads};

const APPLES: [&str; 3] = ["food/fruit/an_apple_01", "food/fruit/another_apple_01", "food/fruit/apple"];
const BUSES: [&str; 2] = ["transportation/bus1_jarno_vasamaa_01", "transportation/bus2_jarno_vasamaa_01"];
pub const CAR: &str = "transportation/redcar_marcelo_caiafa_";
const LIKE: Goal = Goal::Like { sigma: None };

fn board(like: &[&str], unlike: &[&str]) -> Examples {
    let [like, unlike] = [like, unlike].map(|names| uploads(names.iter().map(|name| drawing(name))));
    Examples { like, unlike }
}

async fn class(names: &[&str]) -> Result<Objective, tiara_core::ScorerError> {
    prepare(&*SCORER, &objective(classes(names), None), &Examples::default()).await
}

#[tokio::test]
async fn a_class_is_found_however_it_is_written() {
    let sports_car = class(&["817"]).await.unwrap();
    assert_eq!(sports_car.label, "class \"sports car\"");
    assert_eq!(sports_car.hints, ["sports car", "sport car"]);
    for spelling in ["sports car", " Sports_Car ", "sport-car", "sports car, sport car"] {
        assert_eq!(class(&[spelling]).await.unwrap(), sports_car, "{spelling}");
    }
    assert_eq!(class(&["cardigan"]).await.unwrap().identity, class(&["474"]).await.unwrap().identity);
    let names = class_names();
    assert!(names.contains(&"crane bird") && names.contains(&"airliner") && !names.contains(&"crane"));
}

#[tokio::test]
async fn a_near_miss_gets_suggestions() {
    for (name, words) in [
        ("airlnier", ["did you mean \"airliner\" (404)"].as_slice()),
        ("cat", &["\"tiger cat\" (282)", "\"tabby cat\" (281)"]),
        ("zebras", &["did you mean \"zebra\""]),
        ("crane", &["several classes", "(134)", "(517)"]),
        ("1000", &["0 to 999"]),
        ("-1", &["0 to 999"]),
        ("qqqqq", &["--like"]),
        ("horse", &["--prompt \"horse\"", "\"river horse\" (344)"]),
        ("", &["no class"]),
    ] {
        assert_says(class(&[name]).await.unwrap_err(), words);
    }
}

#[tokio::test]
async fn several_classes_add_up() {
    let logit =
        async |names| scores(&SCORER, &objective(classes(names), None), &Examples::default(), &[drawing(CAR)]).await;
    assert_near(
        &logit(&["convertible", "817"]).await,
        &[logit(&["convertible"]).await[0] + logit(&["817"]).await[0]],
        1e-4,
    );
}

#[tokio::test]
async fn minimizing_keeps_the_scores_and_drops_the_hints() {
    let highest = class(&["817"]).await.unwrap();
    let spec = ObjectiveSpec { minimize: true, ..objective(classes(&["817"]), None) };
    let lowest = prepare(&*SCORER, &spec, &Examples::default()).await.unwrap();
    assert!(lowest.head == highest.head && lowest.identity != highest.identity && lowest.hints.is_empty());
}

#[tokio::test]
async fn a_board_keeps_its_themes_apart() {
    let examples = board(&[APPLES[0], BUSES[0], APPLES[1]], &[]);
    let board = prepare(&*SCORER, &objective(LIKE, None), &examples).await.unwrap();
    assert_eq!((&board.model, board.head.themes()), (&named("dinov2"), 2));
    let found = features(&SCORER, &board.model, &[APPLES[2], BUSES[1], "animals/fish/seahorse"].map(drawing)).await;
    let [apple, bus, neither] = [0, 1, 2].map(|at| board.head.score(&found[at]).unwrap());
    assert_eq!((apple.theme, bus.theme), (0, 1));
    assert!(apple.value.min(bus.value) > neither.value + 0.2, "{apple:?} {bus:?} {neither:?}");
    assert!(board.hints.iter().any(|hint| hint == "passenger car"), "{:?}", board.hints);

    let json = serde_json::to_string(&board).unwrap();
    assert!(json.len() < 5000);
    assert_eq!(serde_json::from_str::<Objective>(&json).unwrap(), board);
}

#[tokio::test]
async fn sigma_gives_the_papers_kernel() {
    let spec = objective(Goal::Like { sigma: Some(10.0) }, Some(named("resnet18")));
    let pictures = [BUSES[0], BUSES[1]].map(drawing);
    let found = features(&SCORER, &named("resnet18"), &pictures).await;
    let distance: f64 = found[0].iter().zip(&found[1]).map(|(a, b)| f64::from(a - b).powi(2)).sum();
    assert_near(
        &scores(&SCORER, &spec, &board(&BUSES[..1], &[]), &pictures).await,
        &[1.0, (-distance / 100.0).exp()],
        1e-9,
    );
}

#[tokio::test]
async fn unlike_pushes_its_kind_down() {
    let spec = objective(LIKE, Some(named("resnet18")));
    let pictures = [BUSES[1], "transportation/dodge_neon_pink_ganson"].map(drawing);
    let lead_of_bus = async |unlike| {
        let scores = scores(&SCORER, &spec, &board(&[CAR], unlike), &pictures).await;
        scores[0] - scores[1]
    };
    assert!(lead_of_bus(&BUSES[..1]).await < lead_of_bus(&[]).await - 0.02);
}

#[tokio::test]
async fn rating_starts_with_all_pictures_alike() {
    let rate = prepare(&*SCORER, &objective(Goal::Rate, None), &Examples::default()).await.unwrap();
    assert_eq!((rate.model, rate.head), (named("dinov2"), Head::Indifferent));
}

#[tokio::test]
async fn an_objective_that_cannot_work_is_refused() {
    let like = |picture| Examples { like: vec![picture], ..Examples::default() };
    let page = Picture::Upload { name: "saved.jpg".into(), content: "<html>".into() };
    for (spec, examples, words) in [
        (objective(LIKE, None), like(page), ["saved.jpg", "web page"].as_slice()),
        (objective(LIKE, None), like(Picture::File("/no/such.jpg".into())), &["such.jpg", "not_found"]),
        (objective(LIKE, None), Examples::default(), &["at least one example"]),
        (objective(Goal::Like { sigma: Some(0.0) }, None), board(&[CAR], &[]), &["--sigma"]),
        (objective(classes(&["3"]), Some(named("dinov2"))), Examples::default(), &["no classes"]),
    ] {
        assert_says(prepare_to_score(&*SCORER, &spec, &examples).await.unwrap_err(), words);
    }
}
