//! `--exec`, with shell scripts as the user's command.

use std::path::Path;
use std::time::Duration;

use bytes::Bytes;
use tempfile::tempdir;
use tiara_core::{Cause, Examples, Goal, Head, ModelSpec, Output, Scorer, ScorerError};
use tiara_models::ModelSettings;
use tiara_scorer::LocalScorer;

use crate::support::{
    ALL_ONES, analyse_all, answering, assert_says, drawing, encode, exec, in_project, objective, plain, scores,
};

fn scorer() -> LocalScorer {
    LocalScorer::new(ModelSettings::default())
}

/// Answers with each file's size in bytes.
fn sizes() -> String {
    answering(r#"echo "[$(for f in $(echo "$line" | tr -d '[]"' | tr , ' '); do wc -c < "$f"; done | paste -sd, -)]""#)
}

fn value(output: &Output) -> f64 {
    Head::Given.apply(output).unwrap().value
}

async fn score_one(scorer: &LocalScorer, model: &ModelSpec) -> f64 {
    value(&scorer.analyse(model, plain([0; 3])).await.unwrap().unwrap().output)
}

async fn until(condition: impl Fn() -> bool) {
    let wait = async {
        while !condition() {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    };
    tokio::time::timeout(Duration::from_secs(30), wait).await.expect("the condition never held");
}

async fn breakage(command: &str) -> String {
    match scorer().analyse(&exec(command, Path::new("/")), plain([0; 3])).await {
        Err(ScorerError::Broken(message)) => message,
        other => panic!("{other:?}"),
    }
}

#[tokio::test]
async fn the_command_starts_once_and_gets_only_pictures_that_decode() {
    let folder = tempdir().unwrap();
    let scorer = scorer();
    let model = exec(&format!("echo started >> log; {}", sizes()), folder.path());
    assert!(!scorer.describe(&model).await.unwrap().cacheable);
    let good = [plain([1, 2, 3]), drawing("transportation/airplane")];
    for _ in 0..2 {
        let files = vec![good[0].clone(), Bytes::from("<html>"), good[1].clone()];
        let answers = analyse_all(&scorer, &model, files).await.unwrap();
        let answers: Vec<_> =
            answers.into_iter().map(|answer| answer.map(|a| value(&a.output)).map_err(|f| f.cause)).collect();
        assert_eq!(answers, [Ok(good[0].len() as f64), Err(Cause::NotAnImage), Ok(good[1].len() as f64)]);
    }
    assert_eq!(std::fs::read_to_string(folder.path().join("log")).unwrap(), "started\n");
}

#[tokio::test]
async fn a_score_comes_back_as_it_was_written() {
    let spec = objective(
        Goal::Output { index: None },
        Some(exec(&answering(r"printf '\n[ 1000.000000001 ]\r\n'"), Path::new("/"))),
    );
    assert_eq!(scores(&scorer(), &spec, &Examples::default(), &[plain([0; 3])]).await, [1000.000000001]);
}

#[tokio::test]
async fn null_and_what_is_not_finite_are_no_score() {
    for word in ["null", "NaN", "-Infinity"] {
        let model = exec(&answering(&format!("echo '[{word}]'")), Path::new("/"));
        let answer = scorer().analyse(&model, plain([0; 3])).await.unwrap();
        assert_eq!(answer.unwrap_err().cause, Cause::NoScore, "{word}");
    }
}

#[tokio::test]
async fn a_faulty_command_is_explained_with_its_stderr() {
    assert_says(breakage("read -r line; echo 'out of memory' >&2; exit 3").await, &["exit status: 3", "out of memory"]);
    assert_says(breakage("no-such-program").await, &["127", "not found"]);
    assert_says(breakage("sleep 600 & exit 4").await, &["exit status: 4"]);
    assert_says(breakage(&answering("echo why >&2; echo Loading...")).await, &["\"Loading...\"", "JSON array", "why"]);
    assert_says(breakage(&answering("echo '[1, 2]'")).await, &["2 scores for 1 paths"]);
    assert_says(breakage("yes | tr -d '\\n'").await, &["yyy"]);
    let noisy = breakage(r"seq 100000 >&2; printf '\033[2Jthe end' >&2; exit 1").await;
    assert!(noisy.ends_with("the end") && noisy.len() < 3000 && !noisy.contains('\x1b'), "{noisy}");
}

#[tokio::test]
async fn a_hung_command_times_out() {
    let folder = tempdir().unwrap();
    let scorer = scorer();
    // The signal is what the terminal sends to a command that reads it, as for a password.
    let command = "echo loading >&2; touch started; kill -s TTIN 0; sleep 600".into();
    let model = ModelSpec::Exec { command, folder: folder.path().into(), timeout: Duration::from_millis(500) };
    scorer.describe(&model).await.unwrap();
    until(|| folder.path().join("started").exists()).await;
    let error = scorer.analyse(&model, plain([0; 3])).await.unwrap_err();
    assert_says(error, &["no answer", "flush", "--exec-timeout", "loading"]);
}

#[tokio::test]
async fn after_a_crash_the_next_call_starts_the_command_again() {
    let folder = tempdir().unwrap();
    let scorer = scorer();
    let model = exec(&format!("[ -e ran ] || {{ touch ran; exit 1; }}; {}", answering("echo [7]")), folder.path());
    assert!(scorer.analyse(&model, plain([0; 3])).await.is_err());
    assert_eq!(score_one(&scorer, &model).await, 7.0);
}

#[tokio::test]
async fn work_that_nobody_awaits_is_dropped_and_its_answer_is_not_mistaken() {
    let folder = tempdir().unwrap();
    let scorer = scorer();
    let log = folder.path().join("log");
    let gated = format!(r#"echo "$line" >> log; until [ -e open ]; do sleep 0.01; done; echo "$line" | {ALL_ONES}"#);
    let model = exec(&answering(&format!(r#"{gated} | sed "s/1/$(wc -l < log | tr -d ' ')/g""#)), folder.path());
    tokio::select! {
        _ = analyse_all(&scorer, &model, vec![plain([0; 3]); 100]) => panic!("the gate is shut"),
        () = until(|| log.exists()) => {}
    }
    std::fs::write(folder.path().join("open"), "").unwrap();
    assert_eq!(score_one(&scorer, &model).await, 2.0, "the answer to the second request");
}

#[tokio::test]
async fn no_process_or_file_outlives_the_scorer() {
    let folder = tempdir().unwrap();
    let scorer = scorer();
    let note = folder.path().join("note");
    // The grandchild holds the FIFO open, so a read of it ends only when that process has.
    let script = r#"mkfifo held; sleep 600 1<> held & read -r line; echo "$line" > new; mv new note; sleep 600"#;
    let model = exec(script, folder.path());
    tokio::select! {
        _ = scorer.analyse(&model, plain([0; 3])) => panic!("the command never answers"),
        () = until(|| note.exists()) => {}
    }
    let [picture]: [std::path::PathBuf; 1] = serde_json::from_slice(&std::fs::read(note).unwrap()).unwrap();
    assert!(picture.exists() && picture.extension().unwrap() == "png");
    let held = std::fs::File::open(folder.path().join("held")).unwrap();
    let reader = std::thread::spawn(move || std::io::read_to_string(held));
    drop(scorer);
    until(|| reader.is_finished() && !picture.parent().unwrap().exists()).await;
}

#[tokio::test]
async fn a_format_that_few_programs_open_is_sent_as_a_png() {
    let folder = tempdir().unwrap();
    let model = exec(&answering(r#"cp "$(echo "$line" | tr -d '[]"')" .; echo "[1]""#), folder.path());
    let pixels = image::RgbImage::from_fn(5, 3, |x, y| [x as u8 * 50, y as u8 * 99, 7].into());
    let avif = std::fs::read(in_project("crates/pictures/tests/pictures/fixtures/clear.avif")).unwrap();
    let bmp = encode(pixels.clone(), image::ImageFormat::Bmp);
    let scorer = scorer();
    for file in [encode(pixels.clone(), image::ImageFormat::Tiff), avif.into(), bmp.clone()] {
        scorer.analyse(&model, file).await.unwrap().unwrap();
    }
    assert_eq!(image::open(folder.path().join("1.png")).unwrap().into_rgb8(), pixels);
    image::open(folder.path().join("2.png")).unwrap();
    assert_eq!(std::fs::read(folder.path().join("3.bmp")).unwrap(), bmp);
}
