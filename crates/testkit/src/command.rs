//! A collection served through the protocol of `--source-exec`.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Write};
use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};
use tiara_core::Item;
use tiara_oracle::Collection;
use unicode_normalization::UnicodeNormalization;

/// A shell command that serves the collection in `folder`, when it is run there. It only passes lines through named
/// pipes to a thread of this process, and logs the requests to `requests.jsonl`.
pub fn command_for(folder: &Path, page_size: usize) -> String {
    let items: Vec<Item> = Collection::open(folder).expect("the collection is valid").items().collect();
    let pipes = ["requests.pipe", "answers.pipe"].map(|name| folder.join(name));
    assert!(Command::new("mkfifo").args(&pipes).status().expect("mkfifo runs").success());
    let serve = move || -> io::Result<()> {
        let requests = BufReader::new(File::open(&pipes[0])?);
        let mut answers = File::options().write(true).open(&pipes[1])?;
        for request in requests.lines() {
            writeln!(answers, "{}", page(&items, &serde_json::from_str(&request?)?, page_size))?;
        }
        Ok(())
    };
    std::thread::spawn(move || while serve().is_ok() {});
    "cat answers.pipe & tee -a requests.jsonl > requests.pipe".to_owned()
}

/// Tags match whatever their letter case, spacing or Unicode form.
fn page(items: &[Item], request: &Value, size: usize) -> Value {
    let folded = |tag: &Value| {
        let tag: String = tag.as_str().expect("a tag is text").nfkc().collect();
        tag.to_lowercase().split_whitespace().collect::<Vec<_>>().join(" ")
    };
    let wanted: Vec<_> = request["tags"].as_array().expect("a request has tags").iter().map(folded).collect();
    let has_all = |item: &&Item| wanted.iter().all(|wanted| item.tags.iter().any(|tag| tag.query() == wanted));
    let entry = |item: &Item| {
        let tags: Vec<_> = item.tags.iter().map(|tag| tag.query()).collect();
        json!({"id": item.id, "file": item.url, "tags": tags, "creator": item.creator, "license": item.license})
    };
    let start = request["page"].as_u64().expect("a request has a page") as usize * size;
    items.iter().filter(has_all).skip(start).take(size).map(entry).collect()
}
