//! The web page: over plain HTTP, in a browser, and as exported files.

mod browser;
mod exports;
mod guards;
mod serving;

use std::process::Command;

use reqwest::blocking::multipart::Form;
use reqwest::blocking::{Client, RequestBuilder, Response};
use reqwest::{Method, Url};
use serde_json::{Value, json};
use tiara_testkit::fleet::{CHEAP_MODEL, write_cheap_model};
use tiara_testkit::{Daemon, free_port, synthetic};

use crate::harness::{Tiara, eventually, repository};

/// Markup, a way out of a script, and a formula after a semicolon.
const HOSTILE: &str = "=1+1;=2</script><img src=x onerror=\"document.title='run'\">";

/// A machine with the cheap model.
fn laptop(mut tiara: Tiara) -> Tiara {
    let model = tiara.path("colour.onnx");
    write_cheap_model(&model);
    tiara.set(&format!("TIARA_MODELS__ONNX__{CHEAP_MODEL}__PATH").to_uppercase(), model.display());
    tiara
}

/// Its collection `pictures` has a stranger's worst in every field.
fn laptop_with_hostile_pictures() -> Tiara {
    let tiara = laptop(Tiara::new());
    let item = |n| {
        let page_url = if n == 0 { "https://example.org/0" } else { "javascript:document.title='run'" };
        let id = format!("{HOSTILE}/train/{n}");
        json!({ "id": id, "tags": [HOSTILE, "bird"], "title": HOSTILE, "creator": "@Zoë", "page_url": page_url })
    };
    synthetic::collection_of(&tiara.path("pictures"), (0..5).map(item));
    tiara
}

/// For the reddest of `pictures`, from the command line.
fn search_reddest(tiara: &Tiara, flags: &[&str]) -> Value {
    tiara.json(&[&["search", "--source", "pictures", "--model", CHEAP_MODEL, "--index", "0"], flags].concat())
}

/// `tiara ui`, and the link that it printed.
fn start_ui(tiara: &Tiara) -> (Daemon, String) {
    let port = free_port();
    let command = tiara.command(&["ui", "--no-open", "--source", "pictures", "--listen", &format!("127.0.0.1:{port}")]);
    let ui = Daemon::start(command, port, tiara.path("ui.log"));
    eventually("it prints its link", || ui.log().contains("Ctrl-C"));
    let link = link_in(&ui.log());
    (ui, link)
}

fn link_in(text: &str) -> String {
    text.split_whitespace().find(|word| word.starts_with("http://")).unwrap().to_owned()
}

/// Runs a script of `tests/python` in the user's folder.
#[track_caller]
fn python(tiara: &Tiara, script: &str, args: &[&str]) {
    let mut python = Command::new("python3");
    python.arg("-B").arg(repository("crates/tiara/tests/python").join(script)).args(args).current_dir(tiara.path(""));
    let output = python.output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}

/// What a browser sends, without the browser.
struct Visit {
    page: Url,
    cookie: String,
    client: Client,
}

impl Visit {
    fn stranger(page: &str) -> Self {
        crate::harness::prepare_http_clients();
        let client = Client::builder().no_proxy().timeout(std::time::Duration::from_secs(180)).build().unwrap();
        Self { page: page.parse().unwrap(), cookie: String::new(), client }
    }

    fn signed_in(page: &str, token: &str) -> Self {
        let stranger = Self::stranger(page);
        let answer = stranger.signing_in(token).send().unwrap();
        let cookie = header(&answer, "set-cookie").split(';').next().unwrap().to_owned();
        Self { cookie, ..stranger }
    }

    fn by_link(link: &str) -> Self {
        Self::signed_in(link, link.split_once("key=").unwrap().1)
    }

    fn signing_in(&self, token: &str) -> RequestBuilder {
        self.request(Method::POST, "api/session").json(&json!({ "token": token }))
    }

    fn request(&self, method: Method, path: &str) -> RequestBuilder {
        self.client.request(method, self.page.join(path).unwrap()).header("cookie", &self.cookie)
    }

    fn get(&self, path: &str) -> Response {
        self.request(Method::GET, path).send().unwrap()
    }

    #[track_caller]
    fn json(&self, path: &str) -> Value {
        self.get(path).error_for_status().unwrap().json().unwrap()
    }

    /// A search of `pictures` that waits for ratings, with these fields changed and these further parts.
    fn starting(&self, changes: Value, parts: Form) -> Response {
        let budget = json!({ "calls": 50, "images": 200 });
        let mut search = json!({ "source": "pictures", "goal": "rate", "model": CHEAP_MODEL, "budget": budget });
        search.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
        self.request(Method::POST, "api/searches").multipart(parts.text("search", search.to_string())).send().unwrap()
    }

    /// Returns the search's path once it is at rest.
    fn start(&self, changes: Value) -> String {
        let search: Value = self.starting(changes, Form::new()).error_for_status().unwrap().json().unwrap();
        let path = format!("api/searches/{}", search["id"].as_str().unwrap());
        eventually("it comes to rest", || {
            let search = self.json(&path);
            search["state"] != "running" && search["images"] != 0
        });
        path
    }

    fn command(&self, search: &str, command: Value) -> RequestBuilder {
        self.request(Method::POST, &format!("{search}/commands")).json(&command)
    }
}

fn header<'a>(answer: &'a Response, name: &str) -> &'a str {
    answer.headers()[name].to_str().unwrap()
}

fn status(request: RequestBuilder) -> u16 {
    request.send().unwrap().status().as_u16()
}
