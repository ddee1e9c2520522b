//! Folders without a manifest.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::Cursor;
use std::path::Path;

use image::{ImageFormat, RgbImage};
use tiara_core::{Filter, Oracle};
use tiara_oracle::{Collection, LocalOracle};

use crate::support::{source_at, texts, write};

/// A JPEG with these segments before its own.
fn jpeg(segments: &[(u8, Vec<u8>)]) -> Vec<u8> {
    let mut file = Cursor::new(Vec::new());
    RgbImage::new(8, 8).write_to(&mut file, ImageFormat::Jpeg).unwrap();
    let segment =
        |(marker, body): &(u8, Vec<u8>)| [&[0xff, *marker], &(body.len() as u16 + 2).to_be_bytes()[..], body].concat();
    [&file.get_ref()[..2], &segments.iter().flat_map(segment).collect::<Vec<_>>(), &file.get_ref()[2..]].concat()
}

fn xmp(property: &str, values: &[&str]) -> String {
    let values: String = values.iter().map(|value| format!("\n <rdf:li>{value}</rdf:li>")).collect();
    format!(
        "<x:xmpmeta><rdf:RDF><rdf:Description><{property}><rdf:Bag>{values}</rdf:Bag></{property}>\
         <dc:creator><rdf:Seq><rdf:li>Ada</rdf:li></rdf:Seq></dc:creator></rdf:Description></rdf:RDF></x:xmpmeta>"
    )
}

fn with_keywords(values: &[&str]) -> Vec<u8> {
    jpeg(&[(0xe1, format!("http://ns.adobe.com/xap/1.0/\0{}", xmp("dc:subject", values)).into())])
}

fn with_iptc(values: &[&[u8]]) -> Vec<u8> {
    let sets: Vec<u8> =
        values.iter().flat_map(|value| [&[0x1c, 2, 25, 0, value.len() as u8], *value].concat()).collect();
    jpeg(&[(0xed, [b"Photoshop 3.0\08BIM\x04\x04\0\0".as_slice(), &(sets.len() as u32).to_be_bytes(), &sets].concat())])
}

fn tags(collection: &Collection) -> BTreeMap<String, String> {
    collection.items().map(|item| (item.id.to_string(), texts(&item).join("/"))).collect()
}

#[track_caller]
fn assert_lists(folder: &Path, expected: &[(&str, &str)]) {
    let expected = expected.iter().map(|&(id, tags)| (id.to_owned(), tags.to_owned())).collect();
    assert_eq!(tags(&Collection::open(folder).unwrap()), expected);
}

#[test]
fn tags_come_from_the_files_their_sidecars_and_their_folders() {
    let folder = tempfile::tempdir().unwrap();
    let write = |name, content: &[u8]| write(folder.path(), name, content);
    write("Trips/Lake_District/a.JPG", &with_keywords(&["Fish &amp; chips", "Paris, France"]));
    write("b.jpg", &with_iptc(&[b"caf\xe9 cr\xe8me", b"tower"]));
    for name in ["c.jpg", "d.jpg", "e.jpg", "f.jpg", "g.jpg", "h.jpg", "two  spaces.jpg", ".hidden/x.jpg"] {
        write(name, &jpeg(&[]));
    }
    write("C.XMP", xmp("lr:hierarchicalSubject", &["Animals|Swan"]).as_bytes());
    write("d.txt", b"\xef\xbb\xbfred car, a photo of the street\r\n");
    write("e.jpg.txt", b"the lord of the rings\nmap\n");
    write("f.jpg.json", br#"{"category": "site", "extension": "jpg", "id": 4, "tag_string": "long_hair ;d"}"#);
    write("g.txt", b"0 0.51 0.48 0.2 0.3\n");
    write("h.json", b"{not JSON");
    write("clip.mp4.json", br#"{"filename": "clip", "tags": "video"}"#);
    write("train/i.jpg", &jpeg(&[]));
    write("train/metadata.csv", b"file_name,label\ni.jpg,polar bear\n");
    assert_lists(
        folder.path(),
        &[
            ("Trips/Lake_District/a.JPG", "fish & chips/paris, france/lake district/trips"),
            ("b.jpg", "café crème/tower"),
            ("c.jpg", "animals/swan"),
            ("d.jpg", "red car/photo/street"),
            ("e.jpg", "the lord of the rings/map"),
            ("f.jpg", "long hair/;d"),
            ("g.jpg", ""),
            ("h.jpg", ""),
            ("train/i.jpg", "polar bear/train"),
            ("two  spaces.jpg", ""),
        ],
    );
    let collection = Collection::open(folder.path()).unwrap();
    assert_eq!(collection.items().next().unwrap().creator.as_deref(), Some("Ada"));
    assert!(collection.items().all(|item| collection.read(&item.url).is_ok()));
}

#[tokio::test]
async fn the_starting_tags_reach_every_picture() {
    let folder = tempfile::tempdir().unwrap();
    // More tags than a search starts from, each on one picture, and a picture with none.
    let rows: String = (0..2010).map(|n| format!("{n}.jpg,tag{n}\n")).collect();
    write(folder.path(), "items.csv", format!("file,tags\n{rows}bare.jpg,\n"));
    let oracle = LocalOracle::new();
    let source = source_at(folder.path());
    let mut listed = 0;
    for tag in oracle.describe(&source, &Filter::default()).await.unwrap().starting_tags {
        listed += oracle.list(&source, &Filter::default(), &tag, None).await.unwrap().items.len();
    }
    assert_eq!(listed, 2011);
}

#[test]
fn what_cannot_be_read_is_named_and_an_unrelated_table_is_no_manifest() {
    let folder = tempfile::tempdir().unwrap();
    write(folder.path(), "raw/1.CR2", "raw");
    let refusal = Collection::open(folder.path()).err().unwrap().to_string();
    assert!(refusal.contains("raw/1.CR2") && refusal.contains("export them"), "{refusal}");
    write(folder.path(), "1.jpg", jpeg(&[]));
    write(folder.path(), "notes.pdf", "no picture");
    write(folder.path(), "expenses.csv", "id,category,amount\n1,film,12\n");
    let collection = Collection::open(folder.path()).unwrap();
    assert_eq!(collection.items().len(), 1);
    let [raw, table] = collection.notices() else { panic!("{:?}", collection.notices()) };
    assert!(raw.starts_with("Left out 1 (a camera's raw") && raw.ends_with("raw/1.CR2."), "{raw}");
    assert!(table.starts_with("expenses.csv was not taken"), "{table}");
}

#[test]
fn an_export_is_a_source_and_is_skipped_inside_another() {
    let folder = tempfile::tempdir().unwrap();
    let export = |place: &str| {
        let line =
            r#"{"search": "s", "rank": 1, "file_name": "01.jpg", "id": "x", "url": "far/x.jpg", "tags": ["cat"]}"#;
        for (name, content) in [("results.jsonl", line.into()), ("metadata.jsonl", line.into()), ("01.jpg", jpeg(&[]))]
        {
            write(folder.path(), &format!("{place}{name}"), content);
        }
    };
    export("picks/");
    let exported = Collection::open(folder.path().join("picks")).unwrap();
    assert_eq!(exported.items().map(|item| item.url).collect::<Vec<_>>(), ["01.jpg"]);
    assert_lists(&folder.path().join("picks"), &[("x", "cat")]);
    write(folder.path(), "mine.jpg", jpeg(&[]));
    write(folder.path(), "picks/also mine.jpg", jpeg(&[]));
    export("");
    assert_lists(folder.path(), &[("mine.jpg", ""), ("picks/also mine.jpg", "picks")]);
}

#[test]
fn a_file_is_read_again_only_when_its_size_or_time_has_changed() {
    let folder = tempfile::tempdir().unwrap();
    let indexes = tempfile::tempdir().unwrap();
    let tag = || tags(&Collection::open_with(folder.path(), None, Some(indexes.path())).unwrap())["a.jpg"].clone();
    let save = |keyword, seconds| {
        write(folder.path(), "a.jpg", with_keywords(&[keyword]));
        let time = std::time::UNIX_EPOCH + std::time::Duration::from_secs(seconds);
        File::options().write(true).open(folder.path().join("a.jpg")).unwrap().set_modified(time).unwrap();
    };
    save("cat", 1);
    assert_eq!(tag(), "cat");
    save("dog", 1);
    assert_eq!(tag(), "cat");
    save("dog", 2);
    assert_eq!(tag(), "dog");
    write(folder.path(), "a.txt", "beach");
    assert_eq!(tag(), "beach/dog");
    fs::read_dir(indexes.path()).unwrap().for_each(|index| fs::write(index.unwrap().path(), "broken").unwrap());
    assert_eq!(tag(), "beach/dog");
}

#[test]
fn another_programs_table_is_read_from_where_its_paths_start() {
    for (table, picture) in [
        ("SourceFile,Subject\nphotos/a.jpg,oak", "a.jpg"),
        ("SourceFile,Subject\nC:\\Users\\ada\\photos\\2020\\a.jpg,oak", "2020/a.jpg"),
        ("SourceFile,Subject\nphotos/a.jpg,oak", "photos/a.jpg"),
        ("filename,label\na.jpg,oak", "images/a.jpg"),
        ("id,filename,tag\n1,a.jpg,oak\n2,a.jpg,oak", "train/a.jpg"),
    ] {
        let scratch = tempfile::tempdir().unwrap();
        let folder = scratch.path().join("photos");
        write(&folder, "train.csv", table);
        write(&folder, picture, jpeg(&[]));
        assert_lists(&folder, &[(picture, "oak")]);
    }
}

/// A folder with `a.jpg`, `trip/b.jpg` and these tables.
fn with_tables(tables: &[(&str, &str)]) -> (tempfile::TempDir, BTreeMap<String, String>, String) {
    let folder = tempfile::tempdir().unwrap();
    ["a.jpg", "trip/b.jpg"].into_iter().for_each(|name| write(folder.path(), name, jpeg(&[])));
    tables.iter().for_each(|(name, table)| write(folder.path(), name, table));
    let collection = Collection::open(folder.path()).unwrap();
    (folder, tags(&collection), collection.notices().join(" "))
}

#[test]
fn a_stray_table_gives_tags_and_never_stands_for_the_folder() {
    type Tables = &'static [(&'static str, &'static str)];
    let cases: &[(Tables, [&str; 2], &str)] = &[
        (&[("best.csv", "filename,keywords\nA.JPG,fog\n")], ["fog", "trip"], "best.csv gave tags to 1 of its 2"),
        (&[("best.json", r#"[{"file": "a.jpg", "tags": ["fog"]}]"#)], ["fog", "trip"], "best.json gave tags to 1"),
        (&[("buy.csv", "url,category\nhttp://127.0.0.1:9/x,gear\n")], ["", "trip"], "buy.csv gave tags to 0"),
        (&[("exif.csv", "SourceFile,Subject\n/old/a.jpg,fog\n")], ["", "trip"], "No tags were taken from"),
        (
            &[("x.csv", "id,file,tags\n1,a.jpg,fog\n"), ("y.csv", "file,tags\na.jpg,bay\ntrip/b.jpg,oak\n")],
            ["fog/bay", "oak/trip"],
            "y.csv gave tags to 2",
        ),
    ];
    for (tables, expected, notice) in cases {
        let (_folder, tags, notices) = with_tables(tables);
        assert_eq!(Vec::from_iter(tags.keys()), ["a.jpg", "trip/b.jpg"]);
        assert_eq!(Vec::from_iter(tags.values()), expected);
        assert!(notices.contains(notice), "{notices}");
    }
}

#[test]
fn a_table_is_the_manifest_if_it_lists_every_picture_or_is_alone_with_tiaras_own_columns() {
    let (_folder, tags, notices) = with_tables(&[("all.csv", "path,label\nA.jpg,fog\ntrip/b.jpg,oak\n")]);
    assert_eq!(Vec::from_iter(tags.values()), ["fog", "oak"]);
    assert_eq!(notices, "");
    assert_eq!(Vec::from_iter(with_tables(&[("my.csv", "file,tags\na.jpg,fog\n")]).1.keys()), ["a.jpg"]);
    for table in [("my.csv", "id,file,tags\n7,a.jpg,fog\n"), ("my.jsonl", r#"{"id":7,"file":"a.jpg","tags":[]}"#)] {
        let (_folder, tags, notices) = with_tables(&[table]);
        assert_eq!(Vec::from_iter(tags.keys()), ["7"]);
        assert!(notices.contains("does not list trip/b.jpg"), "{notices}");
    }
}

#[test]
fn rows_with_ids_of_their_own_may_each_give_one_tag() {
    let table = "id,file,tags\n1,a.jpg,old town\n2,trip/b.jpg,red fox\n3,a.jpg,fog\n";
    let (_folder, tags, notices) = with_tables(&[("items.csv", table)]);
    assert_eq!(Vec::from_iter(tags.values()), ["old town/fog", "red fox"]);
    assert_eq!(notices, "");
    let (_folder, tags, _) = with_tables(&[("items.csv", "id,file,tags\n1,a.jpg,oak;elm\n2,a.jpg,fog;bay\n")]);
    assert_eq!(Vec::from_iter(tags.keys()), ["1", "2"]);
}
