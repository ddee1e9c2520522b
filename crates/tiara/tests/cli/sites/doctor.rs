use tiara_testkit::{Fault, Protocol};

use super::keys::revoked;
use super::{Scene, assert_says};
use crate::harness::Tiara;

const DOCTOR: [&str; 3] = ["doctor", "--source", "flickr"];

#[test]
fn doctor_spends_one_call_of_the_quota_and_no_cached_page_hides_a_revoked_key() {
    let scene = Scene::new(Protocol::Flickr, 16).with("quota", "3/1h");
    scene.report(&["--tags", "nature", "--policy", "ucb"]);
    let downloads = scene.downloads();
    let healthy = scene.tiara.run(&DOCTOR).succeeded();
    assert_says(&healthy.stdout, &["2 of 3/1h used", "resnet18 ran"]);
    assert_eq!((scene.calls(), scene.downloads() - downloads), (2, 1));

    scene.site.inject(revoked);
    assert_says(&scene.tiara.run(&DOCTOR).exited(2).stdout, &["FAILED source", "TIARA_SOURCES__FLICKR__API_KEY"]);
    assert_says(&scene.tiara.run(&DOCTOR).exited(2).stdout, &["try again in ", "waiting for the quota of flickr"]);
    assert_eq!(scene.calls(), 3);
}

#[test]
fn doctor_names_each_part_that_is_wrong() {
    let mut scene = Scene::new(Protocol::Flickr, 16);
    scene.site.inject(|request| request.picture.map(|_| Fault::status(403)));
    let ran = scene.tiara.run(&[&DOCTOR[..], &["--model", "resnet19"]].concat()).exited(2);
    assert_says(&ran.stdout, &["ok     source", "FAILED picture", "403", "FAILED model", "ok     tags"]);

    scene.tiara.write("a file", "");
    let ran = scene.tiara.set("TIARA_HOME", "a file").run(&DOCTOR).exited(2);
    assert_says(&ran.stdout, &["FAILED store", "FAILED cache", "TIARA_HOME", "ok     model"]);
}

#[test]
fn doctor_checks_a_collection() {
    let ran = Tiara::with_pictures(8).run(&["doctor", "--source", "pictures"]).succeeded();
    assert_says(&ran.stdout, &["pictures listed", "resnet18 ran"]);
}
