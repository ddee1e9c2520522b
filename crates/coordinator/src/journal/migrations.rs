//! From each released format to the next. These work on JSON, so that later changes to the types do not touch them.

use serde_json::{Value, json};

pub fn event_to_format_2(event: &mut Value) {
    let Some((name, body)) = event.as_object_mut().and_then(|event| event.iter_mut().next()) else { return };
    match name.as_str() {
        "started" => start(body),
        "taught" => {
            body.as_array_mut().into_iter().flatten().for_each(known_score);
            *event = json!({ "warm_started": body.take() });
        }
        "scored" => body["picture"] = body["look"].take(),
        // A null voided the score of a picture that could not be fetched again. It now keeps its earlier score.
        "rescored" => body["scores"].as_array_mut().into_iter().for_each(|all| all.retain(|pair| !pair[1].is_null())),
        "stopped" => *body = stop(&body["state"], &body["reason"], &body["message"]),
        _ => {}
    }
}

fn start(start: &mut Value) {
    start["source"]["listing"] = start["source"]["identity"].clone();
    // A user's model with no config file was taken to want ImageNet's preprocessing.
    for model in ["/spec/objective/model", "/objective/model"] {
        if let Some(config @ Value::Null) = start.pointer_mut(&format!("{model}/onnx/preprocessing/config")) {
            *config = json!("imagenet");
        }
    }
}

fn known_score(known: &mut Value) {
    // Pictures of another source had ids that began with its identity.
    let is_foreign = known["item"]["id"]
        .as_str()
        .and_then(|id| id.split_once('/'))
        .is_some_and(|(identity, _)| identity.len() == 32 && identity.bytes().all(|byte| byte.is_ascii_hexdigit()));
    known["standing"] = match (known["eligible"] == true, is_foreign) {
        (true, _) => json!("candidate"),
        (false, true) => json!("example"),
        (false, false) => json!("delivered"),
    };
    known["picture"] = known["look"].take();
}

/// Format 1 told its two kinds of waiting apart by their messages.
fn stop(state: &Value, reason: &Value, message: &Value) -> Value {
    let kind = match (reason.as_str(), state.as_str(), message.as_str()) {
        (Some(reason), ..) => reason,
        (None, Some("waiting"), Some("waiting for its scorer to attach")) => "awaits_scorer",
        (None, Some("waiting"), _) => "awaits_ratings",
        (None, ..) => "paused",
    };
    json!({ "kind": kind, "message": message })
}

pub fn status_to_format_2(status: &mut Value) {
    let mut summary = status["summary"].take();
    let is_waiting = summary["state"] == "waiting" && summary["awaits_scorer"] != true;
    if is_waiting {
        summary["wait"] = json!({ "reason": summary["message"], "until": summary["waiting_until"] });
    } else if summary["state"] != "running" {
        summary["stop"] = stop(&summary["state"], &summary["stop_reason"], &summary["message"]);
    }
    summary["by_ratings"] = json!(summary["objective"] == "your ratings");
    summary["source_identity"] = status["scope"].take();
    for name in ["messages_read", "goal", "model"] {
        summary[name] = status[name].take();
    }
    *status = summary;
}

pub fn observation_to_format_2(observation: &mut Value) {
    let mut known = observation["known"].take();
    known["delivered"] = json!(known["eligible"] != true);
    known["picture"] = known["look"].take();
    *observation = known;
}

#[cfg(test)]
mod tests {
    use tiara_core::State;

    use super::*;
    use crate::codec::encode;
    use crate::journal::{Event, Standing, StopKind, Versioned};

    fn read(stored: Value) -> Event {
        Event::decode(&encode(&stored)).unwrap()
    }

    #[test]
    fn every_way_of_stopping_keeps_its_state() {
        for (state, reason, message, kind) in [
            (State::Finished, Some("images"), "the image budget is spent", StopKind::Images),
            (State::Finished, Some("exhausted"), "every known tag is exhausted", StopKind::Exhausted),
            (State::Cancelled, Some("cancelled"), "it was cancelled", StopKind::Cancelled),
            (State::Failed, Some("credential"), "the key was refused", StopKind::Credential),
            (State::Failed, Some("error"), "5 pages in a row failed", StopKind::Error),
            (State::Paused, None, "it was interrupted", StopKind::Paused),
            (State::Waiting, None, "waiting for its scorer to attach", StopKind::AwaitsScorer),
            (State::Waiting, None, "waiting for more ratings", StopKind::AwaitsRatings),
        ] {
            let stored = json!({ "stopped": { "state": state, "reason": reason, "message": message } });
            let Event::Stopped(stop) = read(stored) else { panic!("another event") };
            assert_eq!((stop.kind, stop.kind.state(), stop.message.as_str()), (kind, state, message));
        }
        assert_eq!(read(json!("resumed")), Event::Resumed);
    }

    #[test]
    fn a_rating_no_longer_voids_the_scores_that_it_could_not_renew() {
        let scores = json!([["kept", null], ["renewed", { "value": 1.5, "theme": 0 }]]);
        let event = read(json!({ "rescored": { "head": "indifferent", "scores": scores } }));
        assert!(matches!(event, Event::Rescored { scores, .. } if scores.len() == 1 && &*scores[0].0 == "renewed"));
    }

    #[test]
    fn a_profiles_pictures_keep_their_standing() {
        let known = |id: &str, eligible: bool| {
            json!({
                "item": { "id": id, "tags": [], "url": "a.png" },
                "score": { "value": 1.0, "theme": 0 },
                "look": { "digest": "d", "size": [1, 1], "fingerprint": "" },
                "eligible": eligible,
            })
        };
        let foreign = format!("{}/7", "ab".repeat(16));
        let stored = json!({ "taught": [known("7", true), known("cats/7", false), known(&foreign, false)] });
        let Event::WarmStarted(known) = read(stored) else { panic!("another event") };
        let standings: Vec<_> = known.iter().map(|known| known.standing).collect();
        assert_eq!(standings, [Standing::Candidate, Standing::Delivered, Standing::Example]);
    }

    #[test]
    fn a_record_from_a_later_release_is_refused_with_the_remedy() {
        let error = Event::decode(&encode(&json!([99, "resumed"]))).unwrap_err();
        assert!(error.to_string().contains("upgrade Tiara"), "{error}");
    }
}
