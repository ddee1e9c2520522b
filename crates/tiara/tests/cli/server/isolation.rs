//! Every call, from a stranger, from another tenant, and from a tenant who plays the operator.

use std::collections::BTreeMap;

use prost::Message;
use prost_types::FileDescriptorSet;
use tiara_core::{ApiError, Command, Searches, Selection};
use tiara_proto::v1::*;
use tiara_rpc::Client;
use tiara_testkit::fleet::ADMIN_TOKEN;
use tiara_testkit::{Kind, Protocol, StandIn};
use tonic::Code;

use super::{Served, connect, ended, reddest, run};
use crate::harness::Tiara;

/// Makes each public call, aimed at this search and the tenant `us`.
async fn try_everything(client: &Client, id: &str, item: &str) -> BTreeMap<&'static str, Code> {
    let mut searches = client.search_service();
    let mut admin = client.admin_service();
    let id = || id.to_owned();
    let name = || "us".to_owned();
    let source = || "flickr".to_owned();
    let attach = AttachScorerRequest { message: Some(attach_scorer_request::Message::SearchId(id())) };
    let steer = Some(steer_search_request::Steer::LessLike(item.to_owned()));
    let reject = RejectPicturesRequest { id: id(), item_ids: vec![item.to_owned()], undo: false };
    fn code<T>(answer: Result<T, tonic::Status>) -> Code {
        answer.map_or_else(|status| status.code(), |_| Code::Ok)
    }
    BTreeMap::from([
        (
            "CreateSearch",
            code(searches.create_search(CreateSearchRequest::try_from(reddest("pictures", 1, 1)).unwrap()).await),
        ),
        ("GetSearch", code(searches.get_search(GetSearchRequest { id: id(), top: None, tag: None }).await)),
        ("ListSearches", code(searches.list_searches(ListSearchesRequest::default()).await)),
        ("WatchSearch", code(searches.watch_search(WatchSearchRequest { id: id(), offset: 0 }).await)),
        (
            "ExtendSearch",
            code(searches.extend_search(ExtendSearchRequest { id: id(), calls: None, images: Some(99) }).await),
        ),
        ("PauseSearch", code(searches.pause_search(PauseSearchRequest { id: id() }).await)),
        ("CancelSearch", code(searches.cancel_search(CancelSearchRequest { id: id() }).await)),
        ("SteerSearch", code(searches.steer_search(SteerSearchRequest { id: id(), steer }).await)),
        (
            "GetImage",
            code(searches.get_image(GetImageRequest { id: id(), item_id: item.to_owned(), large: false }).await),
        ),
        ("RejectPictures", code(searches.reject_pictures(reject).await)),
        ("AttachScorer", code(searches.attach_scorer(futures::stream::iter([attach])).await)),
        ("DeleteSearch", code(searches.delete_search(DeleteSearchRequest { id: id() }).await)),
        ("ListSources", code(searches.list_sources(ListSourcesRequest {}).await)),
        ("GetAccount", code(searches.get_account(GetAccountRequest {}).await)),
        (
            "SetOwnCredential",
            code(searches.set_own_credential(SetOwnCredentialRequest { source: source(), credential: None }).await),
        ),
        ("CreateTenant", code(admin.create_tenant(CreateTenantRequest { name: name(), terms: None }).await)),
        ("UpdateTenant", code(admin.update_tenant(UpdateTenantRequest { name: name(), terms: None }).await)),
        ("ListTenants", code(admin.list_tenants(ListTenantsRequest {}).await)),
        ("RotateToken", code(admin.rotate_token(RotateTokenRequest { name: name(), keep_old: false }).await)),
        ("RevokeTokens", code(admin.revoke_tokens(RevokeTokensRequest { name: name() }).await)),
        (
            "SetCredential",
            code(
                admin
                    .set_credential(SetCredentialRequest { source: source(), credential: None, tenant: Some(name()) })
                    .await,
            ),
        ),
        ("ListQuotas", code(admin.list_quotas(ListQuotasRequest {}).await)),
        ("DeleteTenant", code(admin.delete_tenant(DeleteTenantRequest { name: name() }).await)),
    ])
}

fn methods_of(service: &str) -> Vec<String> {
    let services =
        FileDescriptorSet::decode(tiara_proto::DESCRIPTORS).unwrap().file.into_iter().flat_map(|file| file.service);
    services
        .filter(|found| found.name() == service)
        .flat_map(|found| found.method)
        .map(|method| method.name().into())
        .collect()
}

async fn bring_key(client: &Client, key: &str, quota: Option<&str>) {
    let credential = Some(Credential { key: key.to_owned(), quota: quota.map(str::to_owned) });
    client
        .search_service()
        .set_own_credential(SetOwnCredentialRequest { source: "flickr".into(), credential })
        .await
        .unwrap();
}

#[tokio::test]
async fn no_call_lets_anyone_else_see_or_change_what_is_a_tenants() {
    let served = Served::new(40, vec![]);
    let us = served.tenant("us", Terms::default()).await;
    let them = served.tenant("them", Terms::default()).await;
    bring_key(&us, "ours", None).await;
    let report = run(&us, reddest("pictures", 5, 10)).await;
    let id = &report.summary.id;
    let item = &report.results[0].id;
    let account = us.account().await.unwrap();

    let by_stranger = try_everything(&connect(served.server(), "tiara_guess"), id, item).await;
    let by_neighbour = try_everything(&them, id, item).await;
    let about_themselves = ["CreateSearch", "ListSearches", "ListSources", "GetAccount", "SetOwnCredential"];
    for method in methods_of("SearchService") {
        let expected = if about_themselves.contains(&method.as_str()) { Code::Ok } else { Code::NotFound };
        assert_eq!(
            (by_stranger[method.as_str()], by_neighbour[method.as_str()]),
            (Code::Unauthenticated, expected),
            "{method}"
        );
    }
    for method in methods_of("AdminService") {
        let codes = (by_stranger[method.as_str()], by_neighbour[method.as_str()]);
        assert_eq!(codes, (Code::Unauthenticated, Code::PermissionDenied), "{method}");
    }
    assert_eq!(us.get(id, Selection::default()).await.unwrap(), report);
    assert_eq!(us.account().await.unwrap(), account);
    assert!(them.list(None, 10).await.unwrap().searches.iter().all(|search| search.id != *id));
    assert_eq!(them.account().await.unwrap().own_keys, [""; 0]);
}

#[tokio::test]
async fn profiles_and_seen_pictures_stay_with_their_tenant_and_go_with_it() {
    let served = Served::new(200, vec![]);
    let us = served.tenant("us", Terms::default()).await;
    let them = served.tenant("them", Terms::default()).await;
    let mut red = reddest("pictures", 5, 30);
    let mut green = reddest("pictures", 5, 5);
    red.spec.profile = Some("shared name".into());
    green.spec.objective.goal = tiara_core::Goal::Output { index: Some(1) };
    run(&us, red.clone()).await;
    assert_eq!((run(&them, green.clone()).await.reused, run(&us, green).await.reused), (0, 30));
    red.spec.cold = true;
    assert_eq!((run(&them, red.clone()).await.reused, run(&us, red.clone()).await.reused), (0, 30));

    connect(served.server(), ADMIN_TOKEN)
        .admin_service()
        .delete_tenant(DeleteTenantRequest { name: "us".into() })
        .await
        .unwrap();
    assert!(matches!(us.account().await, Err(ApiError::Unauthenticated(_))));
    let namesake = served.tenant("us", Terms::default()).await;
    assert_eq!(namesake.account().await.unwrap().usage, Default::default());
    assert_eq!(namesake.list(None, 10).await.unwrap().searches, []);
    assert_eq!(run(&namesake, red).await.reused, 0);
}

#[tokio::test]
async fn a_tenants_own_key_has_its_own_quota_and_is_stored_sealed() {
    let pictures = Tiara::with_pictures(80);
    let site = StandIn::start(Protocol::Flickr, pictures.path("pictures"));
    let served = Served::new(0, [site.env(), vec![("TIARA_SOURCES__FLICKR__QUOTA".into(), "1/1h".into())]].concat());
    let us = served.tenant("us", Terms::default()).await;
    let them = served.tenant("them", Terms::default()).await;
    let search = |tag: &str| {
        let mut search = reddest("flickr", 1, 5);
        search.spec.tags = vec![tag.to_owned()];
        search
    };
    run(&them, search("bird")).await;
    let stuck = us.create(search("car")).await.unwrap().id;
    bring_key(&us, "KEYCANARY", Some("2/1h")).await;
    us.command(&stuck, Command::Pause).await.unwrap();
    us.command(&stuck, Command::Extend { calls: None, images: None }).await.unwrap();
    ended(&us, &stuck).await;
    run(&us, search("dog")).await;
    let keys: Vec<_> = site.requests(Kind::Api).into_iter().filter_map(|request| request.key).collect();
    assert_eq!(keys, ["stand-in-key", "KEYCANARY", "KEYCANARY"]);
    crate::harness::assert_nowhere_in(served.fleet.folder(), &["KEYCANARY", "stand-in-key"]);
}

#[tokio::test]
async fn a_tenant_cannot_name_a_path() {
    let served = Served::new(8, vec![]);
    let us = served.tenant("us", Terms::default()).await;
    let path = served.user.path("pictures").display().to_string();
    let model = served.fleet.folder().join("colour.onnx").display().to_string();
    served.user.write("vectors.txt", "bird 1 0\ncar 0 1\n");
    let mut searches = [reddest(&path, 1, 1), reddest("pictures", 1, 1), reddest("pictures", 1, 1)];
    searches[1].spec.embedding = Some(served.user.path("vectors.txt").display().to_string());
    searches[2].spec.objective.model = Some(tiara_core::ModelSpec::Named(model));
    for search in searches {
        assert!(matches!(us.create(search).await, Err(ApiError::Invalid(_))));
    }
}
