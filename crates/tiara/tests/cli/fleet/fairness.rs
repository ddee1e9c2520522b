use std::time::Duration;

use serde_json::json;
use tiara_core::{PolicyKind, Searches};
use tiara_proto::v1::Terms;
use tiara_testkit::redis::Redis;
use tiara_testkit::{Kind, busiest_window, synthetic};

use super::Setting;
use crate::harness::Tiara;
use crate::server::{add_tenant, connect, reddest};

const TENANTS: usize = 20;
const QUOTA: usize = 156;
const PERIOD: Duration = Duration::from_secs(10);

fn weight(tenant: usize) -> usize {
    1 + tenant % 3
}

/// The first tenant opens 50 searches. Each search has a tag of its own, which tells the site's log whose call it is.
fn tags(tenant: usize) -> impl Iterator<Item = String> {
    (0..if tenant == 0 { 50 } else { 1 }).map(move |search| format!("t{tenant}s{search}"))
}

#[tokio::test]
#[ignore = "needs redis-server"]
async fn twenty_tenants_share_one_key_by_weight_and_use_nearly_all_of_it() {
    let pictures = Tiara::new();
    let store = Redis::start("");
    let listed =
        (0..TENANTS).flat_map(|tenant| tags(tenant).flat_map(move |tag| vec![tag; if tenant == 0 { 20 } else { 400 }]));
    synthetic::collection_of(
        &pictures.path("pictures"),
        listed.enumerate().map(|(id, tag)| json!({ "id": id, "tags": [tag] })),
    );
    let quota = format!("{QUOTA}/{}s", PERIOD.as_secs());
    let variables = [
        ("TIARA_STORE__URL", &*store.url()),
        ("TIARA_SOURCES__FLICKR__QUOTA", &quota),
        ("TIARA_SOURCES__FLICKR__PAGE_SIZE", "1"),
    ];
    let Setting { fleet, site, .. } = &Setting::new(pictures, &variables);

    for tenant in 0..TENANTS {
        let terms = Terms { weight: Some(weight(tenant) as u32), ..Terms::default() };
        let token = add_tenant(&fleet.coordinators[0], &format!("t{tenant}"), terms).await;
        for (replica, tag) in fleet.coordinators.iter().cycle().skip(tenant).zip(tags(tenant)) {
            let mut search = reddest("flickr", 1000, 1000);
            (search.spec.tags, search.spec.policy.kind) = (vec![tag], PolicyKind::Random);
            connect(replica, &token).create(search).await.unwrap();
        }
    }
    // The first to start had the quota to themselves, so the five windows begin once those permits have left.
    let start = site.requests(Kind::Api).last().unwrap().at + PERIOD;
    let later_calls = || site.requests(Kind::Api).into_iter().filter(|call| call.at >= start).collect::<Vec<_>>();
    while later_calls().len() <= 5 * QUOTA {
        tokio::time::sleep(Duration::from_millis(500)).await;
    }

    assert!(busiest_window(&site.requests(Kind::Api), PERIOD) <= QUOTA);
    // Calls come in bursts, which a fixed stretch of time would cut anywhere. So this times five windows' worth of them.
    let calls = later_calls();
    let measured = &calls[..5 * QUOTA];
    let taken = calls[5 * QUOTA].at - calls[0].at;
    let share = |tenant| {
        let own = measured.iter().filter(|call| call.tag.as_ref().unwrap().starts_with(&format!("t{tenant}s")));
        (own.count() * (0..TENANTS).map(weight).sum::<usize>()) as f64 / (measured.len() * weight(tenant)) as f64
    };
    let used = (5 * PERIOD).div_duration_f64(taken);
    let shares = (0..TENANTS).map(share).collect::<Vec<_>>();
    println!("quota used: {used:.3}; calls against each tenant's share: {shares:.2?}");
    assert!(used >= 0.95 && shares.iter().all(|share| (share - 1.).abs() <= 0.1));
}
