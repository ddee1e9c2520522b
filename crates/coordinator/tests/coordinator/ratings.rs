//! A rating rescores what was found, and loses none of it when the pictures cannot be had again.

use tiara_coordinator::Session;
use tiara_core::{Command, Report, State};

use crate::fakes::PictureFault;
use crate::world::{RESUME, Steps, World, assert_says, has_true_scores, numbers, request};

/// A finished search whose pictures and features the cache has forgotten.
async fn forgotten() -> (World, Session, Report) {
    let world = World::new(40).await;
    let user = world.user().await;
    let report = user.run(request("site", 30, 40)).await;
    world.cache.forget_all();
    (world, user, report)
}

fn like() -> Command {
    Command::Rate { item: "0".into(), liked: true }
}

#[tokio::test(start_paused = true)]
async fn with_the_host_down_a_rating_fails_keeps_the_results_and_is_applied_on_resume() {
    for one_in in [1, 2] {
        let (world, user, before) = forgotten().await;
        let id = &before.summary.id;
        world.site.0.lock().picture_fault =
            Box::new(move |number| ((number + 1) % one_in == 0).then_some(PictureFault::ServerError));
        let failed = user.run_after(id, like()).await;
        assert_eq!(failed.summary.state, State::Failed);
        assert_says(&failed.summary, "503");
        assert!(numbers(&failed) == numbers(&before) && has_true_scores(&failed, 0));

        world.site.0.lock().fail_all_pictures(None);
        let refitted = user.run_after(id, RESUME).await;
        assert_eq!((refitted.summary.state, numbers(&refitted)), (State::Finished, numbers(&before)));
        assert!(!has_true_scores(&refitted, 0) && refitted.notices.is_empty());
    }
}

#[tokio::test(start_paused = true)]
async fn a_picture_that_is_gone_or_replaced_keeps_its_score_and_the_report_says_so() {
    let (world, user, before) = forgotten().await;
    let faults = [None, Some(PictureFault::NotFound), Some(PictureFault::Placeholder), Some(PictureFault::ServerError)];
    world.site.0.lock().picture_fault = Box::new(move |number| *faults.get(number as usize)?);
    let report = user.run_after(&before.summary.id, like()).await;
    let score = |report: &Report, id: &str| report.results.iter().find(|hit| &*hit.id == id).unwrap().score;
    assert_eq!((report.summary.state, numbers(&report)), (State::Finished, numbers(&before)));
    assert!(["1", "2", "3"].iter().all(|id| score(&report, id) == score(&before, id)));
    assert!(score(&report, "0") > score(&before, "0"));
    assert!(report.notices[0].starts_with("3 pictures could not be fetched again"), "{:?}", report.notices);

    world.site.0.lock().fail_all_pictures(None);
    assert_eq!(user.run_after(&before.summary.id, RESUME).await.notices, [""; 0]);
}

#[tokio::test(start_paused = true)]
async fn when_every_picture_seems_gone_a_rating_fails_first_and_a_resume_goes_on_without_them() {
    let (world, user, before) = forgotten().await;
    world.site.0.lock().picture_fault = Box::new(|number| (number > 1).then_some(PictureFault::NotFound));
    let failed = user.run_after(&before.summary.id, like()).await;
    assert_says(&failed.summary, "to go on without those pictures");
    assert!(has_true_scores(&failed, 0));

    let resumed = user.run_after(&before.summary.id, RESUME).await;
    assert_eq!((resumed.summary.state, numbers(&resumed)), (State::Finished, numbers(&before)));
    assert!(resumed.notices[0].starts_with("38 pictures"), "{:?}", resumed.notices);
}
