//! Short texts.

use std::time::Duration;

use tiara_core::{Examples, Goal, License, ObjectiveSpec, Quota, ScorerError};
use tiara_models::ModelSettings;
use tiara_objective::prepare_to_score;
use tiara_scorer::LocalScorer;
use tokio::runtime::Runtime;

use super::fuzz;

#[test]
fn a_quota_prints_as_it_was_read_and_fits_a_clock() {
    fuzz("20/1m, 200/1d,5/2h 30m", 1, |bytes| {
        let Ok(quota) = String::from_utf8_lossy(bytes).parse::<Quota>() else { return false };
        assert_eq!(quota.to_string().parse::<Quota>().unwrap(), quota);
        assert!(quota.0.iter().all(|window| window.requests > 0 && window.period < Duration::from_secs(1 << 25)));
        true
    });
}

#[test]
fn a_licence_prints_as_it_was_read_and_keeps_its_restrictions() {
    fuzz("CC BY-NC-SA 3.0 de", 1, |bytes| {
        let text = String::from_utf8_lossy(bytes);
        let Some(license) = License::parse(&text) else { return false };
        assert_eq!(License::parse(&license.to_string()), Some(license.clone()));
        let says_nc = text.split(|c: char| !c.is_alphabetic()).any(|word| word == "NC");
        assert!(!says_nc || license.family.to_string().contains("nc"), "read as {license}");
        true
    });
}

#[test]
fn a_class_is_found_or_refused_in_plain_text() {
    let runtime = Runtime::new().unwrap();
    let scorer = LocalScorer::new(ModelSettings::default());
    for sample in ["sports car", "817"] {
        fuzz(sample, 8, |bytes| {
            let goal = Goal::Classes(vec![String::from_utf8_lossy(bytes).into()]);
            let spec = ObjectiveSpec { goal, model: None, minimize: false };
            match runtime.block_on(prepare_to_score(&scorer, &spec, &Examples::default())) {
                Ok(objective) => !objective.hints.is_empty(),
                Err(ScorerError::Invalid(message)) if !message.contains(char::is_control) => false,
                Err(other) => panic!("{other:?}"),
            }
        });
    }
}
