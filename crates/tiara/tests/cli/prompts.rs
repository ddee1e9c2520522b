//! Searching and scoring by words: with a tiny model that knows three colours, and with SigLIP itself.

mod siglip;

use image::{Rgb, RgbImage};
use serde_json::{Value, json};
use tiara_testkit::fleet::{Fleet, add_tenant};
use tiara_testkit::tiny_siglip::{self, COLOURS};
use tiara_testkit::{Kind, Protocol, StandIn, synthetic};

use crate::harness::{Tiara, assert_says, binary, result_ids};

const PICTURES: usize = 12;
const VECTORS: &str = "red 1 0 0\ngreen 0 1 0\nblue 0 0 1\nball 1 1 0\ncube 0 1 1\n";

/// Picture `n` of the collection `coloured` is mostly of colour `n % 3`, with a pattern of its own.
fn laptop() -> Tiara {
    let mut tiara = Tiara::new();
    let item = |n: usize| {
        let tags = tags(n);
        json!({ "id": format!("{}-{n}", tags[0]), "tags": tags, "license": "cc0" })
    };
    synthetic::collection_of(&tiara.path("coloured"), (0..PICTURES).map(item));
    for n in 0..PICTURES {
        let path = tiara.path(&file(n));
        let pattern = image::open(&path).unwrap().into_rgb8();
        let tinted = |x, y| {
            let level = pattern.get_pixel(x, y)[0] / 3;
            Rgb(std::array::from_fn(|channel| level + if channel == n % 3 { 160 } else { 0 }))
        };
        RgbImage::from_fn(pattern.width(), pattern.height(), tinted).save(path).unwrap();
    }
    let models = tiara.path("models");
    tiny_siglip::write(&models);
    tiara.write("vectors.txt", VECTORS);
    tiara.set("TIARA_MODELS__FOLDER", models.display());
    tiara
}

fn tags(n: usize) -> [&'static str; 2] {
    [COLOURS[n % 3], ["ball", "cube"][n % 2]]
}

fn file(n: usize) -> String {
    format!("coloured/images/{n}.png")
}

fn lines(tiara: &Tiara, args: &[&str]) -> Vec<Value> {
    let ran = tiara.run(&[args, &["--json"]].concat()).succeeded();
    ran.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// One field of what `score` says of a red, a green and a blue picture.
fn scored(tiara: &Tiara, field: &str, flags: &[&str]) -> Vec<f64> {
    let lines = lines(tiara, &[&["score", &file(0), &file(1), &file(2)], flags].concat());
    lines.iter().map(|line| line[field].as_f64().unwrap()).collect()
}

fn search(tiara: &Tiara, args: &[&str]) -> Value {
    tiara.json(&[&["search", "--embedding", "vectors.txt"], args].concat())
}

#[test]
fn a_prompt_scores_what_it_names_above_a_half_in_8_bits_as_in_full() {
    let tiara = laptop();
    for (colour, name) in COLOURS.iter().enumerate() {
        for (picture, score) in scored(&tiara, "score", &["--prompt", name]).into_iter().enumerate() {
            assert!((0.0..=1.0).contains(&score) && (score > 0.5) == (picture == colour), "{name}: {score}");
        }
    }
    let default = scored(&tiara, "cosine", &["--prompt", "red"]);
    assert_eq!(default, scored(&tiara, "cosine", &["--prompt", " RED!", "--model", "siglip-int8"]));
    let exact = scored(&tiara, "cosine", &["--prompt", "red", "--model", "siglip"]);
    assert!(exact != default && exact.iter().zip(default).all(|(a, b)| (a - b).abs() < 0.005), "{exact:?}");
}

#[test]
fn examples_refine_a_prompt() {
    let tiara = laptop();
    let plain = scored(&tiara, "score", &["--prompt", "red green"]);
    let liking = scored(&tiara, "score", &["--prompt", "red green", "--like", &file(4)]);
    let disliking = scored(&tiara, "score", &["--prompt", "red green", "--unlike", &file(4)]);
    let odds = |scores: &[f64]| scores[1] / (1.0 - scores[1]) / (scores[0] / (1.0 - scores[0]));
    assert!(odds(&liking) > 2.0 * odds(&plain) && odds(&disliking) < 0.5 * odds(&plain), "{liking:?} {disliking:?}");
}

#[test]
fn a_search_by_words_finds_them_and_says_how_many_match() {
    let tiara = laptop();
    let report = search(&tiara, &["green", "--source", "coloured", "--top", "6"]);
    assert!(result_ids(&report)[..4].iter().all(|id| id.starts_with("green")), "{report}");
    assert_eq!(report["matches"], 4);
    let table = |top| tiara.run(&["show", report["id"].as_str().unwrap(), "--top", top]).succeeded().stdout;
    assert_says(&table("6"), &["Only 4 of these 6 look like a match"]);
    assert!(!table("4").contains("match"));
}

#[test]
fn a_site_is_asked_for_the_subject_words_together() {
    let mut tiara = laptop();
    for protocol in [Protocol::Flickr, Protocol::Openverse, Protocol::Danbooru] {
        let site = StandIn::start(protocol, tiara.path("coloured"));
        tiara.set_all(site.env());
        let report = search(&tiara, &["red on the ball", "--source", &protocol.to_string(), "--calls", "10"]);
        assert!(!result_ids(&report).is_empty(), "{protocol}: {report}");
        let asked = format!("{:?}", site.requests(Kind::Api)[0].query);
        assert_says(&asked, &["red", "ball"]);
        let calls = format!("{:?}", site.requests(Kind::Api).iter().map(|call| &call.query).collect::<Vec<_>>());
        assert!(!calls.contains("on the"), "{protocol}: {calls}");
    }
    let report = search(&tiara, &["a red ball", "--source", "coloured", "--calls", "1", "--cold"]);
    let mut found = result_ids(&report);
    found.sort_unstable();
    assert_eq!(found, ["red-0", "red-6"]);
}

#[tokio::test]
#[ignore = "downloads the default models into a folder"]
async fn a_fleets_workers_read_the_prompt_and_give_a_laptops_scores() {
    let mut tiara = laptop();
    let flags = ["green", "--like", &file(1), "--top", "4", "--source", "coloured"];
    let scores = |report: Value| report["results"].as_array().unwrap().iter().map(|hit| hit["score"].clone()).collect();
    let alone: Vec<_> = scores(search(&tiara, &flags));
    let paths = [
        ("TIARA_MODELS__FOLDER", "models"),
        ("TIARA_SOURCES__COLOURED__PATH", "coloured"),
        ("TIARA_EMBEDDINGS__COLOURS", "vectors.txt"),
    ];
    let variables = paths.map(|(name, path)| (name.to_owned(), tiara.path(path).display().to_string()));
    // A worker loads the default models before it listens, so the folder must have them too.
    tiara.run(&["models"]).succeeded();
    let fleet = Fleet::start(binary(), variables.into(), 1, 1);
    let token = add_tenant(&fleet.coordinators[0], "us", Default::default()).await;
    tiara.set("TIARA_SERVER", fleet.coordinators[0].url()).set("TIARA_TOKEN", token);
    assert_eq!(scores(tiara.json(&[&["search", "--embedding", "colours"], &flags[..]].concat())), alone);
    assert_eq!(alone.len(), 4);
}

#[test]
fn a_beds_objective_names_its_prompt() {
    let tiara = laptop();
    let item = |n: usize| json!({ "id": n, "tags": tags(n) }).to_string() + "\n";
    tiara.write("bed/items.jsonl", (0..60).map(item).collect::<String>());
    tiara.write("bed/objectives.txt", "prompt:A red ball");
    let scores = (0..60).map(|n| f64::from(u8::from(n % 6 == 0)));
    npyz::to_file_1d(tiara.path("bed/scores.npy"), scores).unwrap();
    let flags =
        "compare --bed bed --hint --policy pool,keyword --calls 1 --images 10 --seeds 1 --embedding vectors.txt";
    let runs = lines(&tiara, &flags.split(' ').collect::<Vec<_>>());
    assert_eq!(runs.iter().map(|run| run["quality"].as_f64().unwrap()).collect::<Vec<_>>(), [1.0; 2]);
}

#[test]
fn policies_are_compared_on_a_prompt() {
    let flags = ["--prompt", "blue", "--hint", "--policy", "keyword", "--images", "4", "--seeds", "1"];
    let runs =
        lines(&laptop(), &[&["compare", "--source", "coloured", "--embedding", "vectors.txt"], &flags[..]].concat());
    assert_eq!(runs.len(), 1);
    assert!(runs.iter().all(|run| run["quality"].as_f64().unwrap() > 0.99), "{runs:?}");
}

#[test]
fn a_prompt_that_cannot_be_used_is_refused_with_the_remedy() {
    let tiara = laptop();
    let many_words = "red ".repeat(70);
    let many_letters = "x".repeat(501);
    for (args, words) in [
        (["?!"].as_slice(), "has no words"),
        (&[&many_words], "shorten"),
        (&[&many_letters], "at most 500"),
        (&["red", "--class", "817"], "cannot be used with"),
        (&["red", "--prompt", "blue"], "cannot be used with"),
        (&["red", "--model", "resnet18"], "siglip"),
        (&["red", "--model", "siglip-int8", "--device", "cuda"], "CPU only"),
        (&["coloured/"], "--source"),
        (&["--class", "horse"], "--prompt \"horse\""),
    ] {
        tiara
            .run(&[&["search", "--source", "coloured", "--embedding", "vectors.txt"], args].concat())
            .refused(&[words]);
    }
}

#[test]
fn help_starts_with_the_three_ways_and_the_short_one_has_no_jargon() {
    let help = |args: &[&str]| Tiara::new().run(args).succeeded().stdout;
    for args in [["--help"].as_slice(), &["search", "--help"], &["search", "-h"]] {
        let start: String = help(args).lines().take(4).collect();
        assert_says(&start, &["in words", "with examples", "with your own code"]);
    }
    assert_says(&help(&["search", "--help"]), &["logit", "ridge"]);
    assert!(["logit", "ridge"].iter().all(|word| !help(&["search", "-h"]).contains(word)));
}
