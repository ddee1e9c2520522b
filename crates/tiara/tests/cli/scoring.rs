//! `tiara score`, and the objective flags.

use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};

use serde_json::Value;

use crate::harness::{BY_SIZE, Ran, Tiara, eventually};

/// With `board/a.png`, `board/deeper/B.JPG`, and files that a folder's listing must leave out.
fn with_board() -> Tiara {
    let tiara = Tiara::with_pictures(2);
    let files = walkdir::WalkDir::new(tiara.path("pictures")).sort_by_file_name().into_iter();
    let contents = files.filter_map(|entry| std::fs::read(entry.unwrap().path()).ok());
    let pictures = contents.filter(|content| tiara_pictures::sniff(content).is_ok());
    for (name, picture) in ["board/a.png", "board/deeper/B.JPG"].into_iter().zip(pictures) {
        tiara.write(name, picture);
    }
    for other in ["board/._a.png", "board/.thumbnails/a.png", "board/notes.txt"] {
        tiara.write(other, "not a picture");
    }
    tiara
}

fn lines(ran: &Ran) -> Vec<Value> {
    ran.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[test]
fn each_file_gets_a_line_with_a_score_or_an_error() {
    let tiara = with_board();
    tiara.write("board/page.jpg", "\n<html>");
    let lines = lines(&tiara.run(&["score", "--exec", BY_SIZE, "--json", "board", "gone.jpg"]).succeeded());
    let paths: Vec<_> = lines.iter().map(|line| line["path"].as_str().unwrap()).collect();
    assert_eq!(paths, ["board/a.png", "board/deeper/B.JPG", "board/page.jpg", "gone.jpg"]);
    assert_eq!(lines[0]["score"], tiara.path("board/a.png").metadata().unwrap().len() as f64);
    assert!(lines[2]["error"].as_str().unwrap().starts_with("not_an_image") && lines[2].get("score").is_none());
    assert!(lines[3]["error"].as_str().unwrap().starts_with("not_found"));

    let none = tiara.run(&["score", "--exec", BY_SIZE, "board/page.jpg"]).exited(1);
    assert!(none.stdout.is_empty() && none.stderr.contains("web page"));
}

#[test]
fn examples_are_told_from_the_pictures_to_score() {
    let tiara = with_board();
    let score = |args: &[&str]| tiara.run(&[&["score", "--json", "--model", "resnet18"], args].concat());
    let natural = score(&["--like", "board/a.png", "board"]).succeeded();
    assert!((lines(&natural)[0]["score"].as_f64().unwrap() - 1.0).abs() < 1e-5);
    assert_eq!(score(&["board", "--like", "board/a.png"]).succeeded().stdout, natural.stdout);
    assert_eq!(score(&["--like", "board/a.png", "--", "board"]).succeeded().stdout, natural.stdout);
    score(&["--like", "board/a.png", "board/deeper", "board"]).refused(&["put -- between them"]);
}

#[test]
fn flags_that_cannot_work_are_explained() {
    let tiara = with_board();
    tiara.write("empty/notes.txt", "");
    for (args, words) in [
        (["board"].as_slice(), "say what to look for"),
        (&["--class", "817"], "name the pictures"),
        (&["board", "--class", "sprots car"], "did you mean \"sports car\""),
        (&["board", "--class", "817", "--like", "board"], "cannot be used with"),
        (&["board", "--class", "817", "--sigma", "10"], "goes with --like"),
        (&["board", "--class", "817", "--mean", "0.5"], "go with --onnx"),
        (&["board", "--onnx", "board/a.png", "--std", "1,2"], "three numbers"),
        (&["board", "--onnx", "board/a.png"], "not an ONNX file"),
        (&["board", "--like", "gone.jpg"], "cannot read gone.jpg"),
        (&["board", "--like", "empty"], "holds no JPEG"),
        (&["board", "--rate"], "in a search"),
        (&["board", "--class", "817", "--device", "cuda"], "GPU"),
        (&["board", "--exec", "echo no torch >&2; exit 1"], "no torch"),
    ] {
        tiara.run(&[&["score"], args].concat()).refused(&[words]);
    }
}

#[test]
fn a_wrong_runtime_library_is_named() {
    let mut tiara = with_board();
    tiara.set("ORT_DYLIB_PATH", "/no/libonnxruntime.so");
    tiara.run(&["score", "--class", "817", "board"]).refused(&["/no/libonnxruntime.so", "ORT_DYLIB_PATH"]);
}

#[test]
fn a_signal_to_our_group_spares_the_command_which_still_does_not_outlive_us() {
    for signal in ["INT", "KILL"] {
        let tiara = with_board();
        // The command holds the FIFO open, so a read of it ends only when the command has.
        let script = r#"trap 'touch signalled' INT; mkfifo held; exec 3<> held
            read -r line; echo "$line" > new; mv new request; sleep 600"#;
        let mut command = tiara.command(&["score", "--exec", script, "board/a.png"]);
        let mut child = command.process_group(0).stderr(Stdio::null()).spawn().unwrap();
        eventually("the command has a request", || tiara.path("request").exists());
        let [picture]: [std::path::PathBuf; 1] =
            serde_json::from_slice(&std::fs::read(tiara.path("request")).unwrap()).unwrap();
        let held = std::fs::File::open(tiara.path("held")).unwrap();
        let reader = std::thread::spawn(move || std::io::read_to_string(held));

        // A terminal sends Ctrl-C to the whole foreground group.
        let group = format!("kill -s {signal} -- -{}", child.id());
        assert!(Command::new("sh").args(["-c", &group]).status().unwrap().success());
        child.wait().unwrap();
        eventually("the command and its files are gone", || {
            reader.is_finished() && !picture.parent().unwrap().exists()
        });
        assert!(!tiara.path("signalled").exists());
    }
}

/// Spoils a file, and leaves its size and time as they were.
pub fn spoil_unnoticeably(path: &std::path::Path) {
    let before = path.metadata().unwrap();
    std::fs::write(path, vec![0; before.len() as usize]).unwrap();
    std::fs::File::options().write(true).open(path).unwrap().set_modified(before.modified().unwrap()).unwrap();
}

#[test]
fn a_second_question_reads_only_the_files_that_changed() {
    let tiara = with_board();
    let score = |class| lines(&tiara.run(&["score", "--json", "--class", class, "board"]).succeeded());
    let first = score("817");
    spoil_unnoticeably(&tiara.path("board/a.png"));
    assert_eq!(score("817"), first);
    assert_ne!(score("3")[0]["score"].as_f64().unwrap(), first[0]["score"]);

    tiara.write("board/a.png", std::fs::read(tiara.path("board/deeper/B.JPG")).unwrap());
    assert_eq!(score("817")[0]["score"], first[1]["score"]);
}

#[test]
fn raw_files_in_a_folder_are_counted_and_named() {
    let tiara = with_board();
    tiara.write("board/a.CR3", "raw");
    let ran = tiara.run(&["score", "--model", "resnet18", "--like", "board", "--", "board"]).succeeded();
    assert_eq!(ran.stdout.lines().count(), 2);
    let words = ["left out 1 (a camera's raw", "board/a.CR3: unsupported_format", "1 of the 3 files could not"];
    crate::harness::assert_says(&ran.stderr, &words);
}
