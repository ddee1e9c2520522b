//! Input past each limit is refused with its cause, within a cap on memory and CPU time.

use std::fs::{self, File};
use std::io::Write;
use std::process::Command;

use tiara_models::onnx::{Element, Graph};
use tiara_testkit::fleet::write_cheap_model;
use tiara_testkit::synthetic;
use zip::ZipWriter;
use zip::write::SimpleFileOptions;

use crate::comparing::with_bed;
use crate::harness::{BY_SIZE, Tiara};

/// 1.5 GiB of address space that can be written, of which the allocator reserves 1 at its start, and 10 s.
const CAPPED: &str = r#"ulimit -d 1572864; ulimit -t 10; exec "$0" "$@""#;

/// `line` is parted by spaces, and a final `--exec` gets a command that works.
#[track_caller]
fn assert_refused(tiara: &Tiara, line: &str, cause: &str) {
    let plain = tiara.command(&[]);
    let mut capped = Command::new("sh");
    capped.args(["-c", CAPPED]).arg(plain.get_program()).args(line.split(' ')).current_dir(tiara.path(""));
    capped.args(line.ends_with("--exec").then_some(BY_SIZE));
    for (name, value) in plain.get_envs() {
        match value {
            Some(value) => capped.env(name, value),
            None => capped.env_remove(name),
        };
    }
    // Each thread's stack counts against the cap, so it must not depend on the number of cores.
    let output = capped.env("TOKIO_WORKER_THREADS", "2").env("RAYON_NUM_THREADS", "2").output().unwrap();
    let said = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(matches!(output.status.code(), Some(1 | 2)) && said.contains(cause), "{line}: {}: {said}", output.status);
}

/// Zeros that take no room on disk.
fn write_empty(tiara: &Tiara, name: &str, mebibytes: u64) {
    File::create(tiara.path(name)).unwrap().set_len(mebibytes << 20).unwrap();
}

#[test]
fn collections() {
    let tiara = Tiara::new();
    let refused = |name: &str, cause| assert_refused(&tiara, &format!("search --source {name} --exec"), cause);
    write_empty(&tiara, "huge.jsonl", 4097);
    refused("huge.jsonl", "at most 4 GiB");
    for name in ["line.jsonl", "line.csv"] {
        write_empty(&tiara, name, 4000);
        refused(name, "line 1: longer than 1 MiB");
    }
    tiara.write("tags.csv", format!("id,file,tags\n1,1.png,{}", "a;".repeat(1001)));
    refused("tags.csv", "line 2: 1001 tags");

    let mut zip = ZipWriter::new(File::create(tiara.path("bomb.zip")).unwrap());
    zip.start_file("items.jsonl", SimpleFileOptions::default()).unwrap();
    zip.write_all(&vec![b'\n'; 17 << 20]).unwrap();
    zip.finish().unwrap();
    refused("bomb.zip", "over 100 times the size of the zip");

    tiara.write("picture.csv", "id,file,tags\n1,1.png,bird");
    tiara.write("glove.txt", "bird 1 0");
    write_empty(&tiara, "1.png", 4000);
    refused("picture.csv --embedding glove.txt --json", "too_large");
}

#[test]
fn pictures_and_examples() {
    let tiara = Tiara::with_pictures(1);
    write_empty(&tiara, "file.png", 4000);
    assert_refused(&tiara, "score file.png --exec", "256 MiB");
    tiara.write("pixels.gif", b"GIF89a\xff\xff\xff\xff\x80\0\0\0\0\0\0\0\0,\0\0\0\0\x01\0\x01\0\0\x02\x02D\x01\0;");
    assert_refused(&tiara, "score pixels.gif --exec", "210 million");
    tiara.write("a.png", synthetic::picture(0, 8));
    let examples = "a.png ".repeat(20_001);
    assert_refused(&tiara, &format!("search --like {examples}--source pictures"), "limit of 20000");
}

#[test]
fn word_vectors() {
    let tiara = Tiara::with_pictures(1);
    let refused = |cause| assert_refused(&tiara, "search --source pictures --embedding glove.txt --exec", cause);
    write_empty(&tiara, "glove.txt", 8193);
    refused("over 8 GiB");
    write_empty(&tiara, "glove.txt", 4000);
    refused("line 1 is longer than 64 KiB");
    tiara.write("glove.txt", format!("bird{}", " 1".repeat(1025)));
    refused("the limit is 1024");
    tiara.write("glove.txt", "bird 1 1e38");
    refused("line 1 holds \"1e38\"");
}

#[test]
fn settings() {
    let tiara = Tiara::new();
    let refused = |cause| assert_refused(&tiara, "list --config t.toml", cause);
    write_empty(&tiara, "t.toml", 4000);
    refused("over 1 MiB");
    tiara.write("t.toml", "[sources.'a[99999999999]']\npath = 'a'");
    refused("only letters");
    tiara.write("t.toml", "[sources.flickr]\nquota = '1/500000000000y'");
    refused("up to a year");
}

#[test]
fn models_and_commands() {
    let tiara = Tiara::with_pictures(1);
    let refused = |flags: &str, cause| assert_refused(&tiara, &format!("score pictures --onnx {flags}"), cause);
    write_empty(&tiara, "model.onnx", 2049);
    refused("model.onnx", "over 2 GiB");
    write_cheap_model(&tiara.path("model.onnx"));
    write_empty(&tiara, "config.json", 17);
    refused("model.onnx --preprocess config.json", "over 16 MiB");
    for (batch, edge, cause) in [
        (1, 5000, "range of 1 to 4096"),
        (1025, 8, "batch is fixed at over 1024"),
        (1000, 4000, "batch holds over"),
        (1, 200, "the limit is 65536"),
    ] {
        let mut graph = Graph::new(Element::Float);
        let input = graph.input(Element::Float, &[batch, 3, edge, edge].map(Some));
        let output = graph.apply("Flatten", &[input]);
        graph.output("all", output, &[Some(batch), None]);
        tiara.write("model.onnx", graph.into_bytes());
        refused("model.onnx --preprocess imagenet", cause);
    }
    assert_refused(&tiara, "score pictures --exec cat\t/dev/zero", "one line on stdout");
}

#[test]
fn beds() {
    let tiara = with_bed();
    let refused = |cause| assert_refused(&tiara, "compare --bed bed --policy random", cause);
    tiara.write("bed/scores.npy", b"\x93NUMPY\x02\0\xff\xff\xff\xff");
    refused("not a file from numpy.save");
    let lines = |count, line: fn(usize) -> String| (0..count).map(line).collect::<String>();
    fs::write(tiara.path("bed/objectives.txt"), lines(125_001, |n| format!("{n}\n"))).unwrap();
    tiara.write("bed/items.jsonl", lines(2000, |n| format!("{}\n", synthetic::item(n))));
    refused("at most 250000000 scores");
    write_empty(&tiara, "bed/objectives.txt", 4000);
    refused("over 1 MiB");
}
