//! How a column of text is split into tags.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use tiara_oracle::Collection;

use crate::support::{texts, write};

/// Each cell's tags joined by slashes, which a table and JSON lines must agree on, and the notices.
fn split(column: &str, cells: &[&str], separator: Option<&str>) -> (Vec<String>, String) {
    let folder = tempfile::tempdir().unwrap();
    let mut table = csv::Writer::from_writer(Vec::new());
    table.write_record(["file", column]).unwrap();
    let mut lines = String::new();
    for (number, cell) in cells.iter().enumerate() {
        table.write_record([&format!("{number}.png"), *cell]).unwrap();
        lines += &format!("{}\n", serde_json::json!({"file": format!("{number}.png"), column: cell}));
    }
    write(folder.path(), "a.csv", table.into_inner().unwrap());
    write(folder.path(), "a.jsonl", lines);
    let [table, lines] = ["a.csv", "a.jsonl"].map(|name| {
        let collection = Collection::open_with(&folder.path().join(name), separator, None).unwrap();
        (collection.items().map(|item| texts(&item).join("/")).collect(), collection.notices().join(" "))
    });
    assert_eq!(table, lines);
    table
}

#[test]
fn each_convention_is_told_from_the_cells_without_a_word() {
    let cases: &[(&[&str], &[&str])] = &[
        (&["wink ;p blue_eyes", "cat dog", ":| ;_; sad"], &["wink/;p/blue eyes", "cat/dog", ":|/; ;/sad"]),
        (&["steins;gate lab_coat", "red_car 10,000"], &["steins;gate/lab coat", "red car/10,000"]),
        (&["wink, ;), long hair", "steins;gate, coat"], &["wink/;)/long hair", "steins;gate/coat"]),
        (&["Plants|Oak, Places|Park", "Places|Beach"], &["plants/oak/places/park", "places/beach"]),
        (&["Plants > Oak; sun", "sea; sand"], &["plants/oak/sun", "sea/sand"]),
        (&["\"san jose\" tram", "“old town” night", "fog bay"], &["san jose/tram", "old town/night", "fog/bay"]),
        (&["\"Paris, France\", tower", "a b, c"], &["paris, france/tower", "a b/c"]),
        (&["黒鳥、湖", "红色 汽车，街道", "بجعة، بحيرة"], &["黒鳥/湖", "红色 汽车/街道", "بجعة/بحيرة"]),
        (
            &["{'oak', \"o'hare\"}", "('sea',)", "{fog,\"old town\"}", "set()"],
            &["oak/o'hare", "sea", "fog/old town", ""],
        ),
        (&["c(\"a b\", \"c\")", "[{'name': 'fog'}]", "(untitled)"], &["a b/c", "fog", "(untitled)"]),
        (
            &["frozenset({'oak'})", "array(['a b', 'c'], dtype=object)", "(sea, old town)"],
            &["oak", "a b/c", "sea/old town"],
        ),
        (
            &["Plants/Oak, Places>Park", "AC/DC, b/w", "old town\tfog"],
            &["plants/oak/places/park", "ac/dc/b/w", "old town/fog"],
        ),
        (&["'san jose' o'hare", "«old town» '90s"], &["san jose/o'hare", "old town/'90s"]),
        (&["red_fox,old town,fog", "oak_tree,wet sand"], &["red fox/old town/fog", "oak tree/wet sand"]),
        (&["red_fox;old town", "DSC_01;San Jose", "fog"], &["red fox/old town", "dsc 01/san jose", "fog"]),
        (&["old town|red_fox", "fog"], &["old town/red fox", "fog"]),
        (&["red_fox、old town", "oak_tree，wet sand"], &["red fox/old town", "oak tree/wet sand"]),
        (&["fog,big red_fox,bay"], &["fog/big red fox/bay"]),
        (&["\"Paris, France\" tower"], &["paris, france/tower"]),
        (&[r#"['baker\'s shop', "a \"b\"", 'c\\']"#], &[r#"baker's shop/a "b"/c\"#]),
        (&[r#"[{'name': "o'hare", 'auto': True}, {'name': 'it\'s', 'by': None}]"#], &["o'hare/it's"]),
        (
            &[r#"[{"id": 3, "tagName": "oak", "by": "me"}]"#, r#"[{"id": 4, "displayName": "fog", "by": "me"}]"#],
            &["oak", "fog"],
        ),
        (&[r#"[{"id": 3, "en": "oak"}]"#, r#"{"fog": 0.9, "bay": 0}"#], &["oak", "fog"]),
        (&["hot dog", "ice cream;"], &["hot dog", "ice cream"]),
    ];
    for (cells, expected) in cases {
        assert_eq!(split("tags", cells, None), (expected.iter().map(|tags| tags.to_string()).collect(), String::new()));
    }
}

#[test]
fn a_doubtful_separator_is_named_and_a_setting_decides() {
    let (tags, notice) = split("tags", &["polar bear", "ice cream"], None);
    assert_eq!(tags, ["polar/bear", "ice/cream"]);
    assert!(notice.contains("\"ice cream\" whole") && notice.contains("tag_separator = \",\""), "{notice}");
    assert_eq!(split("tags", &["polar bear"], Some(",")), (vec!["polar bear".to_owned()], String::new()));
    assert_eq!(split("tags", &["a,b c"], Some("Space")).0, ["a,b/c"]);
    assert_eq!(split("tags", &["a,b c"], Some("none")).0, ["a,b c"]);

    let (tags, notice) = split("tags", &["steins;gate solo coat", "cat dog sky", "fog bay"], None);
    assert!(tags[0] == "steins;gate/solo/coat" && notice.starts_with("Spaces were taken"), "{tags:?} {notice}");
    let (tags, notice) = split("tags", &["polar bear;ice", "hot dog", "ice cream"], None);
    assert!(tags[0] == "polar bear/ice" && notice.starts_with("Spaces were not taken"), "{tags:?} {notice}");

    let (tags, notice) = split("tags", &["steins;gate lab_coat solo", "steins;gate red_car"], None);
    assert!(tags[1] == "steins;gate/red car" && notice.contains("tag_separator = \";\""), "{tags:?} {notice}");

    let hierarchies = ["Plants|Oak; Places|Park", "Things|Tram", "Plants|Elm"];
    for separator in [None, Some(";")] {
        assert_eq!(split("tags", &hierarchies, separator).0, ["plants/oak/places/park", "things/tram", "plants/elm"]);
    }

    let (tags, notice) = split("tags", &["tower|Paris, France", "a|b", "c|d"], None);
    assert_eq!(tags[0], "tower/paris, france");
    assert!(notice.contains("Only | was taken"), "{notice}");
}

#[test]
fn a_columns_name_says_whether_it_holds_labels_or_sentences() {
    assert_eq!(split("label", &["polar bear", "cat"], None), (vec!["polar bear".into(), "cat".into()], String::new()));
    assert_eq!(split("keywords", &["polar_bear ice"], None).0, ["polar bear/ice"]);
    assert_eq!(split("text", &["A heron stands in the lake, soft light."], None).0, ["heron/stands/lake/soft light"]);
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn joined_tags_come_apart_again(
        rows in prop::collection::vec(prop::collection::btree_set("[a-cé]{2,4}( [a-c]{2}|_[d-f]{2})?", 2..5), 1..5),
        separator in prop::sample::select(vec![",", ", ", ";", "; ", "|", " | ", "\n", "、", "，"]),
    ) {
        let joined = |between| rows.iter().map(|tags| Vec::from_iter(tags.clone()).join(between)).collect::<Vec<_>>();
        let cells = joined(separator);
        prop_assert_eq!(split("tags", &cells.iter().map(String::as_str).collect::<Vec<_>>(), None).0, Vec::from_iter(joined("/").iter().map(|tags| tags.replace('_', " "))));
    }

    #[test]
    fn no_cell_breaks_the_splitting(cell in "[a;|,_ \"“”、:>\\[\\]{}()'é]{0,12}") {
        prop_assert_eq!(split("tags", &[&cell, "x"], None).0.pop(), Some("x".to_owned()));
    }
}
