//! `tiara compare`.

use std::collections::HashSet;
use std::fs;

use npyz::{Order, WriterBuilder};
use serde_json::Value;
use tiara_testkit::synthetic;

use crate::harness::{BY_SIZE, Tiara, repository};

const ITEMS: usize = 240;

/// Item `n`'s scores: `class-100`, the black swan, likes the birds, and `plain` is `n` itself.
fn scores(n: usize) -> [f32; 2] {
    [f32::from(n.is_multiple_of(8)) * 5.0 + (n * 37 % 100) as f32 / 100.0, n as f32]
}

fn write_scores(tiara: &Tiara, shape: [usize; 2], order: Order, values: impl Iterator<Item = f32>) {
    let file = fs::File::create(tiara.path("bed/scores.npy")).unwrap();
    let options = npyz::WriteOptions::new().default_dtype().shape(&shape.map(|size| size as u64)).order(order);
    let mut writer = options.writer(file).begin_nd().unwrap();
    writer.extend(values).and_then(|()| writer.finish()).unwrap();
}

/// With a bed in the folder `bed`, and word vectors in `glove.txt`.
pub fn with_bed() -> Tiara {
    let tiara = Tiara::new();
    tiara.write("bed/items.jsonl", (0..ITEMS).map(|n| format!("{}\n", synthetic::item(n))).collect::<String>());
    tiara.write("bed/objectives.txt", "class-100\nplain\n");
    write_scores(&tiara, [ITEMS, 2], Order::C, (0..ITEMS).flat_map(scores));
    tiara.write("glove.txt", "bird 1 0 0\nduck 1 0.2 0\nswan 1 0 0.2\ncar 0 1 0\ntruck 0 1 0.2\nfood 0 0 1\n");
    tiara
}

fn command(flags: &str) -> Vec<&str> {
    ["compare"].into_iter().chain(flags.split(' ')).collect()
}

fn runs(tiara: &Tiara, args: &[&str]) -> Vec<Value> {
    let ran = tiara.run(&[args, &["--json"]].concat()).succeeded();
    ran.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn mean(runs: &[Value], field: &str) -> f64 {
    runs.iter().map(|run| run[field].as_f64().unwrap()).sum::<f64>() / runs.len() as f64
}

#[test]
fn each_run_can_be_checked_from_its_ids_and_comes_out_the_same_again() {
    let tiara = with_bed();
    let args = command("--bed bed --embedding glove.txt --seeds 2 --images 40 --page-size 5 --calls 12 --hint");
    let all = runs(&tiara, &args);
    assert_eq!(all.len(), 2 * (8 * 2 + 1), "keyword has a hint for one objective");
    for run in &all {
        let score = |n: usize| f64::from(scores(n)[usize::from(run["objective"] == "plain")]);
        let best_first = |items: &mut dyn Iterator<Item = usize>| {
            let mut found: Vec<_> = items.map(score).collect();
            found.sort_by(|a, b| b.total_cmp(a));
            found
        };
        let ids = run["ids"].as_array().unwrap();
        let found = best_first(&mut ids.iter().map(|id| id.as_str().unwrap()["item-".len()..].parse().unwrap()));
        let truth = best_first(&mut (0..ITEMS));
        let lead = |scores: &[f64]| scores[..10].iter().sum::<f64>() / 10.0 - (truth[119] + truth[120]) / 2.0;
        assert!((run["quality"].as_f64().unwrap() - lead(&found) / lead(&truth)).abs() < 1e-9, "{run}");
        assert!(run["best"] == found[0] && run["calls"].as_u64() <= Some(12) && ids.len() <= 40, "{run}");
        assert_eq!(ids.iter().collect::<HashSet<_>>().len(), ids.len());
    }
    assert_eq!(runs(&tiara, &args), all);
}

#[test]
fn only_pool_has_a_cap_on_calls_by_default() {
    let flags =
        "--bed bed --embedding glove.txt --seeds 1 --objective pl* --page-size 1 --images 200 --policy pool,random";
    let all = runs(&with_bed(), &command(flags));
    assert!(all.len() == 2 && all[0]["calls"] == 50 && all[1]["calls"].as_u64() >= Some(200), "{all:?}");
}

#[test]
fn a_sweep_gives_a_row_and_a_curve_for_each_combination() {
    let tiara = with_bed();
    fs::copy(tiara.path("glove.txt"), tiara.path("a&b.txt")).unwrap();
    let flags =
        "--bed bed --policy tiara --policy random --alpha 0.1,2 --embedding glove.txt a&b.txt --images 30 --out plots";
    let table = tiara.run(&command(flags)).succeeded().stdout;
    for label in ["tiara alpha=0.1 glove", "tiara alpha=0.1 a&b", "tiara alpha=2 glove", "tiara alpha=2 a&b", "random"]
    {
        assert_eq!(table.lines().filter(|line| line.starts_with(label) && line.contains('±')).count(), 2, "{table}");
    }
    for name in ["plots/calls.svg", "plots/images.svg"] {
        let svg = fs::read_to_string(tiara.path(name)).unwrap();
        assert!(svg.matches("<polyline").count() == 5 && svg.contains("a&amp;b") && !svg.contains("NaN"), "{svg}");
    }
}

#[test]
fn a_bed_reads_alike_however_it_was_saved() {
    let tiara = with_bed();
    let args = command("--bed bed --embedding glove.txt --seeds 1 --images 20 --policy tiara");
    let clean = runs(&tiara, &args);
    let utf16 = "\u{feff}class-100 \r\n\r\nplain".encode_utf16().flat_map(u16::to_le_bytes);
    tiara.write("bed/objectives.txt", utf16.collect::<Vec<_>>());
    write_scores(
        &tiara,
        [ITEMS, 2],
        Order::Fortran,
        (0..2).flat_map(|column| (0..ITEMS).map(move |n| scores(n)[column])),
    );
    assert_eq!(runs(&tiara, &args), clean);
}

#[test]
fn mistakes_are_named() {
    let tiara = with_bed();
    let refused = |flags: &str, words: &[&str]| {
        tiara.run(&[command(flags), vec!["--embedding", "glove.txt"]].concat()).refused(words);
    };
    refused("--bed nowhere", &["items.jsonl is missing"]);
    refused("--bed bed --objective clas-100", &["no objective \"clas-100\""]);
    refused("--bed bed --objective plain --policy keyword", &["--hint"]);
    refused("--bed bed --policy random --alpha 1", &["none of these policies uses --alpha"]);
    refused("--bed bed --lambda 0", &["lambda must be"]);
    refused("--bed bed --class 3", &["--class"]);
    refused("--source flickr --class 3", &["give a collection"]);
    write_scores(&tiara, [2, ITEMS], Order::C, (0..ITEMS).flat_map(scores));
    refused("--bed bed", &["scores.npy", "[2, 240]", "240 items and 2 objectives"]);
    write_scores(&tiara, [ITEMS, 2], Order::C, (0..2 * ITEMS).map(|_| 1.0));
    refused("--bed bed", &["nothing to find"]);
    tiara.write("bed/scores.npy", "1,2\n");
    refused("--bed bed", &["numpy.save"]);
}

#[test]
fn a_collection_is_scored_once_and_a_broken_picture_is_never_a_result() {
    let tiara = Tiara::with_pictures(24);
    tiara.write("pictures/images/3.png", "not a picture");
    let args = [command("--source pictures --policy pool,tiara --seeds 1 --minimize --exec"), vec![BY_SIZE]].concat();
    let first = runs(&tiara, &args);
    let sizes = fs::read_to_string(tiara.path("scored")).unwrap();
    let smallest = sizes.lines().map(|size| size.trim().parse::<f64>().unwrap()).fold(f64::MAX, f64::min);
    assert_eq!((tiara.pictures_scored(), mean(&first, "best"), mean(&first, "quality")), (23, smallest, 1.0));
    assert!(first.iter().all(|run| !run["ids"].as_array().unwrap().contains(&"item-3".into())));

    // Every second picture is scored again, as the sample that shows the command to be unchanged.
    assert_eq!((runs(&tiara, &args), tiara.pictures_scored()), (first, 23 + 12));
    runs(&tiara, &[&args[..], &["--rescore"]].concat());
    assert_eq!(tiara.pictures_scored(), 23 + 12 + 23);
}

#[test]
fn a_command_whose_scores_have_changed_is_asked_again() {
    let tiara = Tiara::with_pictures(24);
    let args = [command("--source pictures --policy pool --seeds 1 --exec"), vec!["sh scorer"]].concat();
    tiara.write("scorer", BY_SIZE);
    let largest = mean(&runs(&tiara, &args), "best");
    tiara.write("scorer", BY_SIZE.replace("wc -c < \"$file\"", "echo $((2 * $(wc -c < \"$file\")))"));
    assert_eq!(mean(&runs(&tiara, &args), "best"), 2. * largest);
}

#[test]
fn open_images_is_compared_as_it_is_downloaded() {
    let tiara = Tiara::new();
    let label = |n| format!("{n:04x},verification,/m/0{},1\n{n:04x},verification,/m/02,0\n", n % 2);
    let labels = "ImageID,Source,LabelName,Confidence\n".to_owned() + &(0..6).map(label).collect::<String>();
    tiara.write("data/test-annotations-human-imagelabels.csv", labels);
    tiara.write("data/oidv6-class-descriptions.csv", "/m/00,Black swan\n/m/01,Cat\n/m/02,Dog\n");
    (0..6).for_each(|n| tiara.write(&format!("data/test/{n:04x}.jpg"), synthetic::picture(n, 64)));
    let all = runs(&tiara, &command("--source data --class 100 --policy keyword --seeds 1"));
    assert!(all[0]["calls"] == 2 && all[0]["ids"].as_array().unwrap().len() == 6, "{all:?}");
    assert!(["0000", "0002", "0004"].contains(&all[0]["ids"][0].as_str().unwrap()), "the swans come first");
}

#[test]
#[ignore = "needs ../shared"]
fn pool_with_a_few_calls_equals_the_paper_with_a_hundred() {
    let tiara = Tiara::new();
    let beds = repository("../shared/beds");
    let compare = |flags: &str, embedding: &str| {
        let bed = beds.join("coco").display().to_string();
        let fixed = ["--bed", &bed, "--objective", "class-*", "--objective", "like-*", "--embedding", embedding];
        runs(&tiara, &[&command(flags)[..], &fixed].concat())
    };
    let paper = compare("--policy tiara", beds.join("glove.6B.100d.subset.txt").to_str().unwrap());
    let pool = compare("--policy pool --calls 12", "minilm");
    assert!(mean(&paper, "calls") > 80.0 && mean(&paper, "quality") > 0.74);
    assert!(
        mean(&pool, "quality") >= mean(&paper, "quality"),
        "{} {}",
        mean(&pool, "quality"),
        mean(&paper, "quality")
    );
}
