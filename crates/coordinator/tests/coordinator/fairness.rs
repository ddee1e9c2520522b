//! Tenants who wait for the same thing get it by their weights.

use std::time::Duration;

use tiara_coordinator::{Role, Session};
use tiara_core::{Credential, Searches, Secret, TenantChange};
use tokio::time::sleep;

use crate::world::{Steps, World, limits, request};

/// Its pictures are no other search's, so that none comes from the cache.
async fn begin_on_own_pictures(tenant: &Session, source: &str, kind: u32, images: u32) -> String {
    let mut request = request(source, 20, images);
    request.spec.tags = vec![format!("kind{kind}")];
    request.spec.policy.kind = tiara_core::PolicyKind::Keyword;
    request.spec.policy.window = Some(16);
    request.spec.cold = true;
    tenant.begin(request).await
}

/// The images of a tenant of weight 1 and of one of weight 3, after some time.
async fn shares(world: &World, source: &str, time: Duration) -> [u32; 2] {
    world.site.0.lock().page_size = 300;
    let process = world.start(Role::Replica).await;
    let mut tenants = Vec::new();
    for weight in [1, 3] {
        let change = TenantChange { weight: Some(weight), ..TenantChange::default() };
        let tenant = process.tenant(&format!("weight-{weight}"), change).await;
        begin_on_own_pictures(&tenant, source, weight / 2, 300).await;
        tenants.push(tenant);
    }
    sleep(time).await;
    let images = async |tenant: &Session| tenant.account().await.unwrap().usage.images as u32;
    [images(&tenants[0]).await, images(&tenants[1]).await]
}

#[tokio::test(start_paused = true)]
async fn an_image_hosts_quota_is_shared_by_weight() {
    let world = World::new(900).await;
    world.site.0.lock().image_limits = limits("4/1s");
    let [light, heavy] = shares(&world, "site", Duration::from_secs(25)).await;
    assert!(light + heavy >= 90 && heavy.abs_diff(3 * light) <= 12, "{light} and {heavy}");
}

#[tokio::test(start_paused = true)]
async fn scoring_is_shared_by_weight() {
    let mut world = World::new(900).await;
    world.settings.scoring_slots = 1;
    let [light, heavy] = shares(&world, "folder", Duration::from_millis(2500)).await;
    assert!(light + heavy >= 90 && heavy.abs_diff(3 * light) <= 12, "{light} and {heavy}");
}

#[tokio::test(start_paused = true)]
async fn pictures_fetched_with_a_tenants_own_key_leave_the_others_their_quota() {
    let world = World::new(200).await;
    world.site.0.lock().image_limits = limits("20/1d");
    let process = world.start(Role::Replica).await;
    let signed_in = process.tenant("signed-in", TenantChange::default()).await;
    let credential = Credential { key: Secret::new("own key"), quota: None };
    process.coordinator.set_credential(Some("signed-in"), "site", Some(credential)).await.unwrap();
    signed_in.ended(&begin_on_own_pictures(&signed_in, "site", 0, 20).await).await;

    let anonymous = process.session().await;
    let report = anonymous.ended(&begin_on_own_pictures(&anonymous, "site", 1, 20).await).await;
    assert_eq!((report.summary.images, world.site.0.lock().downloads.len()), (20, 40));
}
