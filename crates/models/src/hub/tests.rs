use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::Arc;

use parking_lot::Mutex;
use tempfile::TempDir;

use super::*;

const CONTENT: &str = "hello world";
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
    _cache: TempDir,
}

/// `reply` gets the offset asked for, and returns a status, a declared length and a body.
fn stand_in(reply: fn(usize) -> (u16, usize, &'static str)) -> StandIn {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let endpoint = format!("http://{}/", listener.local_addr().unwrap());
    let requests = Arc::new(Mutex::new(Vec::new()));
    let log = requests.clone();
    thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let lines = BufReader::new(&stream).lines().map(Result::unwrap);
            let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
            assert_eq!(head[0], "GET /owner/name/resolve/abc/onnx/model.onnx HTTP/1.1");
            let range = head.iter().find_map(|line| line.strip_prefix("range: bytes=")?.strip_suffix('-'));
            let offset = range.map_or(0, |offset| offset.parse().unwrap());
            log.lock().push(offset);
            let (status, length, body) = reply(offset);
            write!(stream, "HTTP/1.1 {status} X\r\nconnection: close\r\ncontent-length: {length}\r\n\r\n{body}")
                .unwrap();
        }
    });
    let cache = TempDir::new().unwrap();
    StandIn { hub: Hub { endpoint, cache: cache.path().into(), offline: false }, requests, _cache: cache }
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
