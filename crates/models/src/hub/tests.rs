use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::Arc;
use std::time::Instant;

use parking_lot::Mutex;
use tempfile::TempDir;

use super::*;

const CONTENT: &str = "hello world";
const PATH: &str = "owner/name/resolve/abc/onnx/model.onnx";
const FILE: HubFile = HubFile {
    repository: "owner/name",
    revision: "abc",
    path: "onnx/model.onnx",
    size: CONTENT.len() as u64,
    sha256: "b94d27b9934d3e08a52e52d7da7dabfac484efe37a5380ee9088f7ace2efcde9",
    git_object: None,
};

struct StandIn {
    hub: Hub,
    /// The offset that each request asked for.
    requests: Arc<Mutex<Vec<usize>>>,
    /// The credentials that came with them.
    credentials: Arc<Mutex<Vec<String>>>,
    _cache: TempDir,
}

/// `reply` gets the offset asked for, and returns a status, a declared length and a body.
fn stand_in(reply: fn(usize) -> (u16, usize, &'static str)) -> StandIn {
    answering(move |offset| {
        let (status, length, body) = reply(offset);
        format!("{status} X\r\ncontent-length: {length}\r\nconnection: close\r\n\r\n{body}")
    })
}

/// `reply` returns a response from its status on.
fn answering(mut reply: impl FnMut(usize) -> String + Send + 'static) -> StandIn {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let endpoint = format!("http://{}/", listener.local_addr().unwrap());
    let cache = TempDir::new().unwrap();
    let hub = Hub { endpoint, cache: cache.path().into(), offline: false, token: None };
    let site = StandIn { hub, requests: Arc::default(), credentials: Arc::default(), _cache: cache };
    let requests = site.requests.clone();
    let credentials = site.credentials.clone();
    thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let lines = BufReader::new(&stream).lines().map(Result::unwrap);
            let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
            assert_eq!(head[0], format!("GET /{PATH} HTTP/1.1"));
            let header = |prefix| head.iter().find_map(|line| line.strip_prefix(prefix));
            let offset = header("range: bytes=").map_or(0, |range| range.trim_end_matches('-').parse().unwrap());
            requests.lock().push(offset);
            credentials.lock().extend(header("authorization: ").map(String::from));
            write!(stream, "HTTP/1.1 {}", reply(offset)).unwrap();
        }
    });
    site
}

fn empty(status: u16, header: &str) -> String {
    format!("{status} X\r\n{header}\r\ncontent-length: 0\r\nconnection: close\r\n\r\n")
}

#[test]
fn the_token_goes_to_the_hub_and_not_to_its_file_servers() {
    let files = stand_in(|_| (200, CONTENT.len(), CONTENT));
    let location = format!("location: {}{PATH}", files.hub.endpoint);
    let mut site = answering(move |_| empty(302, &location));
    site.hub.token = Some("hf_secret".into());
    assert_eq!(fs::read_to_string(site.hub.fetch(&FILE).unwrap()).unwrap(), CONTENT);
    assert_eq!(*site.credentials.lock(), ["Bearer hf_secret"]);
    assert_eq!((files.requests.lock().len(), files.credentials.lock().len()), (1, 0));
}

#[test]
fn a_refused_token_is_named_and_not_shown() {
    let mut site = stand_in(|_| (401, 0, ""));
    site.hub.token = Some("hf_secret".into());
    let error = site.hub.fetch(&FILE).unwrap_err().to_string();
    assert!(error.contains("HF_TOKEN") && !error.contains("hf_secret"), "{error}");
}

#[test]
fn a_rate_limit_is_waited_out_unless_it_is_long() {
    let mut first = None;
    let site = answering(move |_| match first.get_or_insert_with(Instant::now).elapsed().as_secs() {
        0..2 => empty(429, r#"ratelimit: "resolvers";r=0;t=2"#),
        _ => format!("200 OK\r\nconnection: close\r\n\r\n{CONTENT}"),
    });
    assert_eq!(fs::read_to_string(site.hub.fetch(&FILE).unwrap()).unwrap(), CONTENT);
    assert_eq!(site.requests.lock().len(), 2);

    let site = answering(|_| empty(429, "retry-after: 3600"));
    assert!(site.hub.fetch(&FILE).unwrap_err().to_string().contains("3600 s"));
    assert_eq!(site.requests.lock().len(), 1);
}

#[test]
fn callers_at_once_share_one_download_which_then_serves_offline() {
    let mut site = stand_in(|_| (200, CONTENT.len(), CONTENT));
    thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| assert_eq!(fs::read_to_string(site.hub.fetch(&FILE).unwrap()).unwrap(), CONTENT));
        }
    });
    assert_eq!(*site.requests.lock(), [0]);
    site.hub.offline = true;
    let path = site.hub.fetch(&FILE).unwrap();
    assert_eq!(path, site.hub.cache.join("models--owner--name/snapshots/abc/onnx/model.onnx"));
    assert_eq!(fs::read_to_string(path).unwrap(), CONTENT);
}

#[test]
fn a_broken_transfer_goes_on_from_where_it_stopped() {
    let site = stand_in(|offset| match offset {
        0 => (200, CONTENT.len(), &CONTENT[..4]),
        _ => (206, CONTENT.len() - offset, &CONTENT[offset..]),
    });
    assert_eq!(fs::read_to_string(site.hub.fetch(&FILE).unwrap()).unwrap(), CONTENT);
    assert_eq!(*site.requests.lock(), [0, 4]);
}

#[test]
fn a_server_that_ignores_ranges_starts_the_file_again() {
    let site = stand_in(|offset| (200, CONTENT.len(), if offset == 0 { &CONTENT[..4] } else { CONTENT }));
    assert_eq!(fs::read_to_string(site.hub.fetch(&FILE).unwrap()).unwrap(), CONTENT);
}

#[test]
fn other_bytes_are_refused_and_not_kept() {
    let mut site = stand_in(|_| (200, CONTENT.len(), "hello w0rld"));
    let error = site.hub.fetch(&FILE).unwrap_err().to_string();
    assert!(error.contains("SHA-256"), "{error}");
    site.hub.offline = true;
    let error = site.hub.fetch(&FILE).unwrap_err().to_string();
    assert!(error.contains("HF_HUB_OFFLINE") && error.contains("TIARA_MODELS__FOLDER"), "{error}");
}

#[test]
fn a_missing_file_is_asked_for_once() {
    let site = stand_in(|_| (404, 0, ""));
    assert!(site.hub.fetch(&FILE).unwrap_err().to_string().contains("404"));
    assert_eq!(site.requests.lock().len(), 1);
}
