use futures::TryStreamExt;
use tiara_core::{ApiError, Searches};
use tiara_testkit::fleet::ADMIN_TOKEN;
use tonic_health::pb::{HealthCheckRequest, health_client::HealthClient};
use tonic_reflection::pb::v1::server_reflection_client::ServerReflectionClient;
use tonic_reflection::pb::v1::{ServerReflectionRequest, server_reflection_request::MessageRequest};

use super::{Served, connect, reddest};
use crate::harness::{Tiara, assert_nowhere_in};

/// Writes `cert.pem` and `key.pem`, for 127.0.0.1.
pub fn write_certificate(tiara: &Tiara) {
    let made = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
    tiara.write("cert.pem", made.cert.pem());
    tiara.write("key.pem", made.signing_key.serialize_pem());
}

#[tokio::test]
async fn tokens_are_stored_hashed_and_can_be_rotated_and_revoked() {
    let mut served = Served::new(8, vec![("TIARA_LOG".into(), "trace".into())]);
    let first = served.sign_up(&["us"]);
    let rotate = |flags: &[&str]| {
        served.user.run(&[&["tenant", "rotate", "us"], flags].concat()).succeeded().stdout.trim().to_owned()
    };
    let works = async |token| connect(served.server(), token).account().await.is_ok();
    let second = rotate(&["--keep-old"]);
    assert!(works(&first).await && works(&second).await);
    let third = rotate(&[]);
    assert!(!works(&first).await && !works(&second).await && works(&third).await);
    served.user.run(&["list"]).refused(&["TIARA_TOKEN"]);

    let us = connect(served.server(), &third);
    let mut waiting = reddest("pictures", 1, 1);
    waiting.spec.objective = tiara_proto::attached("absent".into(), false);
    let updates = us.watch(&us.create(waiting).await.unwrap().id, 0).await.unwrap();
    served.user.run(&["tenant", "revoke", "us"]).succeeded();
    assert!(matches!(updates.try_collect::<Vec<_>>().await, Err(ApiError::Unauthenticated(_))));
    assert_nowhere_in(served.fleet.folder(), &[&first, &second, &third, ADMIN_TOKEN]);
}

#[tokio::test]
async fn only_health_is_open_without_a_token() {
    let served = Served::new(0, vec![]);
    let channel = tonic::transport::Endpoint::from_shared(served.server().url()).unwrap().connect().await.unwrap();
    let health = HealthClient::new(channel.clone()).check(HealthCheckRequest::default()).await.unwrap();
    assert_eq!(health.get_ref().status(), tonic_health::pb::health_check_response::ServingStatus::Serving);

    let list = || {
        let request = ServerReflectionRequest {
            host: String::new(),
            message_request: Some(MessageRequest::ListServices(String::new())),
        };
        tonic::Request::new(futures::stream::iter([request]))
    };
    let mut reflection = ServerReflectionClient::new(channel);
    assert_eq!(reflection.server_reflection_info(list()).await.unwrap_err().code(), tonic::Code::Unauthenticated);
    let mut signed = list();
    signed.metadata_mut().insert("authorization", format!("Bearer {ADMIN_TOKEN}").parse().unwrap());
    let services = reflection.server_reflection_info(signed).await.unwrap().into_inner().message().await.unwrap();
    assert!(format!("{services:?}").contains("tiara.v1.SearchService"));

    assert_eq!(crate::fleet::scrape(served.server(), "guess").await, Err(401));
    assert!(crate::fleet::scrape(served.server(), ADMIN_TOKEN).await.is_ok());
}

#[test]
fn tls_is_a_setting_and_the_client_checks_the_certificate() {
    let files = Tiara::new();
    write_certificate(&files);
    let setting = |name: &str, file| (format!("TIARA_TLS__{name}"), files.path(file).display().to_string());
    let mut served = Served::new(0, vec![setting("CERT", "cert.pem"), setting("KEY", "key.pem")]);
    served.user.run(&["tenant", "list"]).exited(2);
    let url = served.server().url().replace("http", "https");
    served.user.set("TIARA_SERVER", url).run(&["tenant", "list"]).refused(&["certificate"]);
    served.user.set_all(vec![setting("CA", "cert.pem")]);
    served.sign_up(&["us"]);
    served.user.run(&["usage"]).succeeded();
}

#[test]
#[ignore = "needs redis-server"]
fn the_store_can_be_reached_by_tls() {
    let mut tiara = Tiara::new();
    write_certificate(&tiara);
    let [cert, key] = ["cert.pem", "key.pem"].map(|file| tiara.path(file).display().to_string());
    let tls = |port| format!("port 0\ntls-port {port}\ntls-cert-file {cert}\ntls-key-file {key}\ntls-auth-clients no");
    let redis = tiara_testkit::redis::Redis::configured(tls, &[]);
    tiara
        .set("TIARA_STORE__URL", format!("rediss://127.0.0.1:{}", redis.daemon.port))
        .run(&["list"])
        .refused(&["certificate"]);
    tiara.set("SSL_CERT_FILE", &cert).run(&["list"]).succeeded();
}
