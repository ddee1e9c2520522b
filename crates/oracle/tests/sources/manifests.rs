//! Manifests as people and spreadsheets really write them.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use tiara_core::Item;
use tiara_oracle::Collection;

use crate::support::{texts, write};

fn read(name: &str, content: impl AsRef<[u8]>) -> Result<Vec<Item>, String> {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join(name), content).unwrap();
    Collection::open(folder.path().join(name))
        .map(|collection| collection.items().collect())
        .map_err(|error| error.to_string())
}

const CLEAN: &str = r#"{"id": "1", "file": "a.png", "tags": ["black swan", "café"], "page_url": "https://example.org/1"}
{"id": "2", "file": "b.png", "tags": ["cat"]}
"#;

#[test]
fn every_way_of_saving_gives_the_same_items() {
    let clean = read("items.jsonl", CLEAN).unwrap();
    assert_eq!(texts(&clean[0]), ["black swan", "café"]);
    let csv = "id,file,tags,page_url\n1,a.png,\"black swan, café\",https://example.org/1\n2,b.png,cat,\n";
    let utf16 = |text: &str| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
    let tags = |cell: &str| csv.replace("\"black swan, café\"", cell).into_bytes();
    let variants: Vec<(&str, Vec<u8>)> = vec![
        ("a.csv", csv.into()),
        ("a.csv", format!("\u{feff}{}", csv.replace('\n', "\r\n")).into()),
        ("a.csv", csv.replace('\n', "\r").into()),
        ("a.csv", csv.trim_end().trim_end_matches(',').into()),
        ("a.CSV", "sep=;\nMy pictures;;;\n;;;\n Tags ;ID;File;Page URL;Notes\n\"Black Swan;CAFE\u{301}\";1;a.png;https://example.org/1;x\n;;;\n\ncat;2; b.png\n".into()),
        ("a.txt", utf16("id\tfile\ttags\tpageUrl\r\n1\ta.png\tblack swan, café\thttps://example.org/1\r\n2\tb.png\tcat\t\r\n")),
        ("a.csv", csv.replace("2,b", "id,file,tags,page_url\n2,b").into()),
        ("a.csv", csv.replace("2,b", "2.0,b").into()),
        ("a.csv", tags("black swan|café")),
        ("a.csv", tags("['black swan' 'café']")),
        ("a.csv", tags("\"['black swan', café]\"")),
        ("a.csv", tags("\"['black swan', 'café']\"")),
        ("a.csv", tags(r#""[""black swan"", ""caf\u00e9""]""#)),
        ("a.csv", b"id;file;tags;page_url\r\n1;a.png;black swan, caf\xe9;https://example.org/1\r\n2;b.png;cat\r\n".into()),
        ("a.csv", csv.replace("file,tags", "SourceFile,Subject").replace(",a.png", ",./a.png").into()),
        ("a.csv", csv.replace("file,tags", "File Path,Keywords").into()),
        ("a.csv", "id,file,tags,page_url\n1,a.png,black swan,https://example.org/1\n2,b.png,cat\n1,a.png,café\n".into()),
        ("a.json", CLEAN.into()),
        ("a.json", format!("[\n{}]", CLEAN.replacen('\n', ",\n", 1)).into()),
        ("a.json", format!("{{\"count\": 2, \"images\": [{}]}}", CLEAN.replacen('\n', ",", 1).trim()).into()),
        ("a.jsonl", CLEAN.replace("\"file\"", "\"file_name\"").replace("[\"cat\"]", r#"[{"id": 7, "name": "cat"}]"#).into()),
        ("a.jsonl", CLEAN.replace("[\"cat\"]", r#"{"general": ["cat"], "artist": []}"#).into()),
        ("a.jsonl", CLEAN.replace("[\"cat\"]", r#"{"cat": 0.9, "dog": 0}"#).into()),
        ("a.jsonl", utf16(CLEAN)),
        ("a.jsonl", format!("\u{feff}\r\n{}", CLEAN.replace('\n', "\r\n \r\n")).into()),
        ("a.jsonl", CLEAN.replace("\"1\"", "1").replace("\"tags\"", "\"Tags\"").replace("[\"cat\"]", "\"cat\", \"title\": null").into()),
    ];
    for (name, content) in variants {
        assert_eq!(read(name, &content).as_ref(), Ok(&clean), "{}", String::from_utf8_lossy(&content));
    }
}

#[test]
fn spaces_part_tags_only_if_nothing_else_does() {
    let items = read("a.csv", "file,tags\na.png,black_swan lake\n").unwrap();
    assert_eq!((&*items[0].id, texts(&items[0])), ("a.png", vec!["black swan", "lake"]));
    assert_eq!(texts(&read("a.csv", "file,tags\na.png,black swan\nb.png,cat;dog\n").unwrap()[0]), ["black swan"]);
}

#[test]
fn a_bad_line_is_named_with_its_cause() {
    let after_clean = |line: &str| format!("{CLEAN}\n{line}\n").into_bytes();
    let cases: Vec<(&str, Vec<u8>, &str)> = vec![
        ("a.jsonl", after_clean(r#"{"id": "3", "tags": ["cat"#), "a.jsonl: line 4: invalid JSON"),
        ("a.jsonl", after_clean("[1, 2]"), "line 4: not a JSON object"),
        ("a.jsonl", after_clean(r#"{"id": [3], "tags": []}"#), "line 4: id must be text"),
        ("a.json", "[\n{\"id\": 1},\n\n7]".into(), "line 4: it holds no list of items"),
        ("a.csv", "file,title,tags\na.png,\"Hi,x\nb.png,17\",y\n".into(), "line 2: a quote is opened, and closed only"),
        ("a.jsonl", after_clean(r#"{"tags": ["cat"]}"#), "line 4: the item has no id"),
        ("a.jsonl", after_clean(r#"{"id": 1, "tags": []}"#), "line 4: the id \"1\" is already on line 1"),
        (
            "a.csv",
            "Title\r\nid,file,tags\r\n\r\n1,a,\"x\r\ny\"\r\n\r\n2,b,cat,dog\r\n".into(),
            "line 7: 4 cells under a header of 3",
        ),
        ("a.csv", "id,file,tags\n1,a,x\n\n2,b,\"cat\n3,c,dog\n".into(), "line 4: a quote is opened and never closed"),
        ("a.csv", "id,file,tags,Tags\n1,a,x,y\n".into(), "line 1: two columns are named tags"),
        ("a.csv", "id,foto,keywords\n1,a,x\n".into(), "must name the columns tags, and file or url"),
    ];
    for (name, content, expected) in cases {
        let error = read(name, content).unwrap_err();
        assert!(error.contains(expected), "{error} lacks {expected}");
    }
}

#[test]
fn a_quote_in_tab_separated_text_may_be_plain_or_a_spreadsheets() {
    let table = "file\ttitle\ttags\na.png\t\"Dusk\t\"new york\" car\nb.png\t15\" wheels\t\"\"\"red car\"\" street\"\n\
                 c.png\t\"Two\nlines\"\theron\n";
    let items = read("a.tsv", table).unwrap();
    let found: Vec<_> = items.iter().map(|item| (item.title.as_deref().unwrap(), texts(item).join("/"))).collect();
    let expected = [("\"Dusk", "new york/car"), ("15\" wheels", "red car/street"), ("Two lines", "heron")];
    assert_eq!(found, expected.map(|(title, tags)| (title, tags.to_owned())));
}

#[test]
fn old_encodings_are_read_and_named() {
    let folder = tempfile::tempdir().unwrap();
    for (encoding, tag) in
        [(encoding_rs::WINDOWS_1251, "чёрный лебедь на озере"), (encoding_rs::SHIFT_JIS, "湖の上の黒い白鳥")]
    {
        // The first accent comes long after the start.
        let filler: String = (0..5000).map(|n| format!("{n}.png,\"a, b\"\n")).collect();
        write(folder.path(), "items.csv", encoding.encode(&format!("file,tags\n{filler}z.png,{tag}\n")).0);
        let collection = Collection::open(folder.path()).unwrap();
        assert_eq!(texts(&collection.items().last().unwrap()), [tag]);
        assert!(collection.notices()[0].contains(encoding.name()));
    }
}

#[test]
fn coco_annotations_find_their_pictures_beside_their_folder() {
    let folder = tempfile::tempdir().unwrap();
    write(folder.path(), "val2017/1.jpg", "picture");
    let document = serde_json::json!({
        "images": [{"id": 1, "file_name": "1.jpg", "coco_url": "http://example.org/1.jpg", "license": 4},
                   {"id": 2, "file_name": "2.jpg", "coco_url": "http://example.org/2.jpg"}],
        "licenses": [{"id": 4, "url": "http://creativecommons.org/licenses/by/2.0/"}],
        "categories": [{"id": 9, "name": "traffic light"}],
        "annotations": [{"image_id": 1, "category_id": 9}, {"image_id": 1, "category_id": 9},
                        {"image_id": 1, "caption": "A bus at the corner."}],
    });
    write(folder.path(), "annotations/instances_val2017.json", document.to_string());
    let collection = Collection::open(folder.path().join("annotations/instances_val2017.json")).unwrap();
    let items: Vec<_> = collection.items().collect();
    assert_eq!(texts(&items[0]), ["traffic light", "bus", "corner"]);
    assert_eq!(collection.read(&items[0].url).unwrap(), "picture");
    assert!(items[0].license.as_ref().unwrap().contains("by/2.0"));
    assert_eq!((items[1].url.as_str(), items[1].tags.len()), ("http://example.org/2.jpg", 0));
}

#[test]
fn a_name_to_download_under_does_not_hide_the_url() {
    let items = read("a.csv", "url,filename,tags\nhttps://example.org/1.jpg,1.jpg,cat\n").unwrap();
    assert_eq!(items[0].url, "https://example.org/1.jpg");
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn a_table_and_json_lines_of_the_same_items_agree(
        rows in prop::collection::vec(("[a-c ,;|\"\té猫]{0,8}", prop::collection::vec("[a-cé] ?[a-c,;]{0,3}", 2..4)), 1..6),
        separator in prop::sample::select(b",;\t".as_slice()),
    ) {
        let mut table = csv::WriterBuilder::new().delimiter(separator).from_writer(Vec::new());
        table.write_record(["id", "title", "tags"]).unwrap();
        let mut lines = String::new();
        for (id, (title, tags)) in rows.iter().enumerate() {
            table.write_record([&id.to_string(), title, &tags.join("|")]).unwrap();
            lines += &format!("{}\n", serde_json::json!({"id": id, "title": title, "tags": tags}));
        }
        prop_assert_eq!(read("a.csv", table.into_inner().unwrap()).unwrap(), read("a.jsonl", lines).unwrap());
    }
}
