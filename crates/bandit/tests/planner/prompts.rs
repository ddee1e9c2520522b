//! A prompt's search of a large source, where no page of one word shows what the words mean together.

use std::sync::LazyLock;

use tiara_bandit::{Bed, Outcome, Planner, Setup};
use tiara_core::{Action, Page, PolicyKind, Tag, subject_words};

use crate::world::{PAGE_SIZE, Steps, finish, item, noise, planner, setup};

const PROMPT: &str = "a dog on a surfboard";
const SURFING_DOGS: usize = 25;

/// The first items are dogs on surfboards, and the first 3 of those are in the snow.
static SITE: LazyLock<Bed> = LazyLock::new(|| {
    let item = |n: usize| {
        let other = format!("other-{}", n % 41);
        match n {
            0..3 => item(n, &["dog", "surfboard", "snow", &other]),
            3..SURFING_DOGS => item(n, &["dog", "surfboard", &other]),
            _ => item(n, &[["dog", "surfboard", "snow", "cat"][n % 4], &other]),
        }
    };
    Bed::new((0..40_000).map(item).collect())
});

fn is_wanted(id: &str) -> bool {
    id.parse::<usize>().unwrap() < SURFING_DOGS
}

fn by_words(prompt: &str, setup: Setup) -> Setup {
    let hints = subject_words(prompt).iter().map(|word| Tag::new(word)).collect();
    Setup { prompt: Some(prompt.to_owned()), hints, ..setup }
}

fn on_the_site(prompt: &str, kind: PolicyKind, calls: u32, images: u32) -> Setup {
    let source_tags = vec![Tag::new("cat")];
    by_words(prompt, Setup { open_vocabulary: true, source_tags, ..setup(kind, calls, images) })
}

fn search(mut planner: Planner) -> Steps {
    let answer = |action: &Action| match action {
        Action::List { tag, cursor } => {
            Outcome::Listed { page: SITE.page(tag, cursor.as_ref(), PAGE_SIZE, 0), calls: 1 }
        }
        Action::Score { item, .. } => Outcome::Scored { reward: f64::from(is_wanted(item)) + noise(item), theme: 0 },
    };
    finish(&mut planner, answer).0
}

fn requests(steps: &Steps) -> Vec<String> {
    steps.listed().iter().map(|query| Tag::restore(query, None).parts().collect::<Vec<_>>().join("+")).collect()
}

fn found(steps: &Steps) -> usize {
    steps.scored().into_iter().filter(|id| is_wanted(id)).count()
}

#[test]
fn a_search_scores_all_that_typing_the_words_would_have_shown() {
    for kind in [PolicyKind::Pool, PolicyKind::Keyword] {
        for (calls, images, shown) in [(1, 100, 10), (2, 20, 20), (3, 25, 25), (5, 100, 25), (50, 500, 25)] {
            let steps = search(planner(on_the_site(PROMPT, kind, calls, images)));
            let requests = requests(&steps);
            assert!(requests.iter().take(3).all(|request| request == "dog+surfboard"), "{kind}: {requests:?}");
            assert!(!requests.iter().any(|request| request.contains(' ')), "{kind}: {requests:?}");
            assert_eq!(found(&steps), shown, "{kind} with {calls} calls");
        }
    }
}

#[test]
fn a_request_that_runs_dry_is_loosened() {
    for prompt in ["a dog on a surfboard in the snow", "a dog on a surfboard at dusk", "a jolly dog surfboard contest"]
    {
        let steps = search(planner(on_the_site(prompt, PolicyKind::Pool, 12, 100)));
        let requests = requests(&steps);
        assert_eq!(requests[0].split('+').count(), subject_words(prompt).len(), "{requests:?}");
        assert!(found(&steps) >= 10, "{prompt}: {requests:?}");
    }
}

#[test]
fn no_request_has_more_tags_than_the_source_takes() {
    for kind in [PolicyKind::Pool, PolicyKind::Keyword] {
        for tags_at_once in [0, 1, 2, 6] {
            let prompt = "dog, surfboard, snow, cat, sun, sea, sand and rock";
            let steps = search(planner(Setup { tags_at_once, ..on_the_site(prompt, kind, 30, 200) }));
            let widest = requests(&steps).iter().map(|request| request.split('+').count()).max();
            assert_eq!(widest, Some(tags_at_once.max(1) as usize), "{kind}");
        }
    }
}

#[test]
fn a_blocked_word_is_in_no_request() {
    let mut planner = planner(on_the_site("a dog on a surfboard in the snow", PolicyKind::Pool, 20, 100));
    planner.block_tag("Snow");
    let steps = search(planner);
    assert!(!requests(&steps).concat().contains("snow"));
    assert_eq!(found(&steps), SURFING_DOGS - 3);
}

#[test]
fn the_users_own_tags_come_before_the_words() {
    let setup = Setup { tags: vec![Tag::new("cat")], ..on_the_site(PROMPT, PolicyKind::Pool, 10, 100) };
    assert_eq!(requests(&search(planner(setup)))[..2], ["cat", "dog+surfboard"]);
}

#[test]
fn the_papers_policies_take_the_words_as_plain_hints() {
    for kind in [PolicyKind::Tiara, PolicyKind::Ucb] {
        let setup = on_the_site(PROMPT, kind, 10, 40);
        assert_eq!(search(planner(setup.clone())), search(planner(Setup { prompt: None, ..setup })));
    }
}

#[test]
fn the_words_say_which_listed_item_to_score_first() {
    let mut planner = planner(Setup { tags_at_once: 1, ..on_the_site(PROMPT, PolicyKind::Pool, 1, 1) });
    let answer = |action: &Action| match action {
        Action::List { tag, .. } => {
            let item = |n| {
                if n == 17 { item(n, &["dog", "surfboard"]) } else { item(n, &[tag.query(), &format!("other-{n}")]) }
            };
            Outcome::Listed { page: Page { items: (0..30).map(item).collect(), ..Page::default() }, calls: 1 }
        }
        Action::Score { .. } => Outcome::Scored { reward: 0.0, theme: 0 },
    };
    assert_eq!(finish(&mut planner, answer).0.scored(), ["17"]);
}
