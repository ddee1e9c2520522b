use std::collections::HashSet;

use tiara_core::{Command, Filter, Oracle, OracleError, PolicyKind, Report, Searches, Secret, State, Tag};
use tiara_proto::v1::{
    self, Terms, oracle_worker_service_client::OracleWorkerServiceClient,
    scoring_worker_service_client::ScoringWorkerServiceClient,
};
use tiara_rpc::{RemoteOracle, Tokens, Transport};
use tiara_testkit::fleet::{ADMIN_TOKEN, Fleet, OTHER_MODELS_SCORES};
use tiara_testkit::redis::Redis;
use tiara_testkit::{Kind, Protocol, StandIn, command_for, synthetic};
use tonic::{Code, Request};

use super::{Setting, metric};
use crate::harness::{Tiara, binary};
use crate::server::{add_tenant, connect, ended, reddest, run};

#[tokio::test]
async fn workers_serve_only_the_coordinator_and_only_with_a_live_permit() {
    let pictures = Tiara::with_pictures(8);
    let site = StandIn::start(Protocol::Flickr, pictures.path("pictures"));
    let fleet = Fleet::start(binary(), vec![], 1, 1);
    let tenant = add_tenant(&fleet.coordinators[0], "us", Terms::default()).await;
    let own = Tokens { admin: Some(Secret::new(ADMIN_TOKEN)), ..Tokens::default() }.for_workers().unwrap();
    let list = async |token: &Secret| {
        let oracle = RemoteOracle::new(&fleet.oracles[0].url(), &Transport::default(), token).unwrap();
        oracle.list(&site.source(), &Filter::default(), &Tag::new("bird"), None).await
    };
    assert!(
        matches!(list(&Secret::new(tenant)).await, Err(OracleError::Invalid(cause)) if cause.contains("only its coordinator"))
    );
    let mut scorer = ScoringWorkerServiceClient::connect(fleet.scorers[0].url()).await.unwrap();
    assert_eq!(
        scorer.describe_model(v1::DescribeModelRequest::default()).await.unwrap_err().code(),
        Code::Unauthenticated
    );

    let source = Some((&site.source()).into());
    let tag = Some((&Tag::new("bird")).into());
    let not_after = Some(tiara_proto::timestamp(tiara_core::unix_millis() - 1));
    let mut late = Request::new(v1::ListPageRequest { source, tag, not_after, ..Default::default() });
    late.metadata_mut().insert("authorization", format!("Bearer {}", own.expose()).parse().unwrap());
    let mut oracle = OracleWorkerServiceClient::connect(fleet.oracles[0].url()).await.unwrap();
    assert_eq!(oracle.list_page(late).await.unwrap_err().code(), Code::Unavailable);
    assert_eq!(site.log().len(), 0);
    assert_eq!(list(&own).await.unwrap().items.len(), 1);
}

#[tokio::test]
async fn a_picture_over_four_mebibytes_passes_through_every_hop() {
    let pictures = Tiara::with_pictures(4);
    pictures.write("pictures/images/0.png", [synthetic::picture(0, 64), vec![0; 5 << 20]].concat());
    let source = ("TIARA_SOURCES__PICTURES__PATH".to_owned(), pictures.path("pictures").display().to_string());
    let fleet = Fleet::start(binary(), vec![source], 1, 1);
    let us = connect(&fleet.coordinators[0], &add_tenant(&fleet.coordinators[0], "us", Terms::default()).await);
    let report = run(&us, reddest("pictures", 50, 50)).await;
    assert_eq!(report.summary.images, 4);
    let image = tiara_core::Searches::image(&us, &report.summary.id, "item-0", tiara_core::ImageSize::Large).await;
    assert!(image.unwrap().len() > 5 << 20);
}

#[tokio::test]
#[ignore = "needs redis-server"]
async fn tenants_on_two_replicas_share_each_request_and_forward_pass_and_all_workers_get_work() {
    let store = Redis::start("");
    let Setting { fleet, site, .. } = &Setting::new(Tiara::with_pictures(400), &[("TIARA_STORE__URL", &store.url())]);
    site.set_latency(std::time::Duration::from_millis(20));
    let searches = (0..4).map(async |tenant| {
        let replica = &fleet.coordinators[tenant % 2];
        let mut search = reddest("flickr", 3, 60);
        (search.spec.tags, search.spec.policy.kind) = (vec!["sky".into(), "water".into()], PolicyKind::Random);
        search.spec.objective.goal = tiara_core::Goal::Output { index: Some(tenant % 3) };
        run(&connect(replica, &add_tenant(replica, &format!("t{tenant}"), Terms::default()).await), search).await
    });
    assert!(futures::future::join_all(searches).await.iter().all(|report| report.summary.images == 60));

    let log = site.log();
    assert_eq!(log.iter().map(|request| (&request.path, &request.query)).collect::<HashSet<_>>().len(), log.len());
    let mut passes = 0.;
    for process in fleet.processes() {
        assert!(
            metric(process, "tiara_worker_work_total", "").await + metric(process, "tiara_images_total", "").await > 0.
        );
        passes += metric(process, "tiara_worker_work_total", "analyses").await;
    }
    assert_eq!(passes, site.requests(Kind::Image).len() as f64);
}

#[tokio::test]
async fn a_worker_that_restarts_with_another_model_mixes_no_scores() {
    let pictures = Tiara::with_pictures(40);
    let source = ("TIARA_SOURCES__PICTURES__PATH".to_owned(), pictures.path("pictures").display().to_string());
    let mut fleet = Fleet::start(binary(), vec![source], 1, 1);
    let us = connect(&fleet.coordinators[0], &add_tenant(&fleet.coordinators[0], "us", Terms::default()).await);
    let from_other_model =
        |report: &Report| report.results.iter().filter(|hit| hit.score > OTHER_MODELS_SCORES).count();
    let id = run(&us, reddest("pictures", 50, 10)).await.summary.id;
    let extended = async || {
        us.command(&id, Command::Extend { calls: None, images: Some(20) }).await.unwrap();
        ended(&us, &id).await
    };

    fleet.restart_scorer(true);
    assert_eq!(from_other_model(&run(&us, reddest("pictures", 50, 40)).await), 20);
    let refused = extended().await;
    assert_eq!((refused.summary.state, refused.results.len(), from_other_model(&refused)), (State::Failed, 10, 0));

    fleet.restart_scorer(false);
    for report in [run(&us, reddest("pictures", 50, 40)).await, extended().await] {
        assert_eq!((report.results.len(), from_other_model(&report)), (20, 0));
    }
}

#[tokio::test]
async fn an_oracle_worker_runs_a_registered_command_and_reads_its_files() {
    let operator = Tiara::with_pictures(16);
    let folder = operator.path("pictures");
    let settings = [("COMMAND", command_for(&folder, 5)), ("FOLDER", folder.display().to_string())];
    let settings = settings.map(|(name, value)| (format!("TIARA_SOURCES__ARCHIVE__{name}"), value));
    let fleet = Fleet::start(binary(), settings.into(), 1, 1);
    let server = &fleet.coordinators[0];
    let us = connect(server, &add_tenant(server, "us", Terms::default()).await);
    let mut search = reddest("archive", 5, 5);
    (search.spec.tags, search.spec.policy.kind) = (vec!["bird".into()], PolicyKind::Ucb);
    let report = run(&us, search).await;
    assert_eq!((report.summary.calls, report.results.len()), (2, 2));
}
