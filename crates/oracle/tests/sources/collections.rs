//! Folders and zips, and what may be read from them.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::Write;
use std::path::Path;

use serde_json::json;
use tiara_core::{Cause, Filter, Oracle, SourceSettings, Tag};
use tiara_oracle::{Collection, LocalOracle, resolve};
use tiara_testkit::synthetic;
use zip::write::SimpleFileOptions;

use crate::support::{Subject, Verdict, source_at, verdict, write};

fn refusal(path: &Path) -> String {
    Collection::open(path).err().expect("it is refused").to_string()
}

#[test]
fn the_example_collection_opens() {
    let clipart = Collection::open(concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples/clipart.zip")).unwrap();
    assert_eq!(clipart.items().len(), 1895);
    assert!(clipart.items().all(|item| clipart.read(&item.url).unwrap().starts_with(b"RIFF")));
}

#[test]
fn a_zip_may_wrap_everything_in_one_folder() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("Pictures.ZIP");
    let mut zip = zip::ZipWriter::new(File::create(&path).unwrap());
    for (name, content) in [
        ("__MACOSX/top/._items.csv", "junk"),
        ("top/Items.csv", "id,file,tags\n1,.\\sub\\a.png,cat\n2,gone.png,cat\n"),
        ("top\\sub\\a.png", "picture"),
    ] {
        zip.start_file(name, SimpleFileOptions::default()).unwrap();
        zip.write_all(content.as_bytes()).unwrap();
    }
    zip.finish().unwrap();
    let collection = Collection::open(&path).unwrap();
    let read: Vec<_> = collection.items().map(|item| collection.read(&item.url)).collect();
    assert_eq!(read[0], Ok("picture".into()));
    assert_eq!(verdict(read[1].clone()), Verdict::GiveUp(Cause::NotFound));
}

#[tokio::test]
async fn pages_are_a_shuffle_that_does_not_depend_on_the_order_of_the_lines() {
    let items: Vec<_> = (0..120).map(|n| json!({"id": n, "file": "a.png", "tags": ["cat"]})).collect();
    let order = async |items: Vec<_>| {
        let pages = Subject::of(None, items).all_pages(&Tag::new("cat")).await;
        assert_eq!(pages.iter().map(|page| page.items.len()).collect::<Vec<_>>(), [50, 50, 20]);
        pages.iter().flat_map(|page| &page.items).map(|item| item.id.parse().unwrap()).collect::<Vec<u32>>()
    };
    let forwards = order(items.clone()).await;
    assert_eq!(forwards, order(items.into_iter().rev().collect()).await);
    let from_the_first_half = forwards[..50].iter().filter(|&&id| id < 60).count();
    assert!((15..=35).contains(&from_the_first_half), "{forwards:?}");
}

#[tokio::test]
async fn starting_tags_are_the_commonest_first() {
    let tags =
        [json!(["rare", "Common"]), json!(["COMMON", "black_swan"]), json!(["common", "Black Swan", "black swan"])];
    let subject = Subject::of(None, tags.map(|tags| json!({"tags": tags})));
    let info = subject.oracle.describe(&subject.source, &subject.filter).await.unwrap();
    assert_eq!(info.starting_tags.iter().map(Tag::text).collect::<Vec<_>>(), ["common", "black swan", "rare"]);
}

#[tokio::test]
async fn an_edited_manifest_is_read_again_and_has_a_new_listing_and_the_same_identity() {
    let subject = Subject::of(None, (0..2).map(synthetic::item));
    let describe = async |oracle: &LocalOracle| oracle.describe(&subject.source, &subject.filter).await.unwrap();
    let before = describe(&subject.oracle).await;
    assert_eq!(before, describe(&LocalOracle::new()).await);
    synthetic::collection(subject.folder.path(), 9);
    let after = describe(&subject.oracle).await;
    assert_ne!(before.listing, after.listing);
    assert_eq!(before.identity, after.identity);
    assert_eq!(subject.ids(&Tag::new("bird")).await, ["item-0", "item-8"]);
}

#[tokio::test]
async fn only_what_the_manifest_lists_can_be_fetched() {
    let subject = Subject::of(None, [synthetic::item(0)]);
    let listed = subject.folder.path().join("images/0.png");
    for file in ["items.jsonl", "../x", "", listed.to_str().unwrap()] {
        assert_eq!(
            verdict(subject.oracle.fetch(&subject.source, file).await),
            Verdict::GiveUp(Cause::Removed),
            "{file}"
        );
    }
    let as_url = subject.oracle.fetch(&subject.source, &format!("file://{}", listed.display())).await;
    assert_eq!(verdict(as_url), Verdict::GiveUp(Cause::BlockedAddress));
}

#[test]
fn only_a_manifest_that_was_named_may_hold_absolute_paths() {
    let folder = tempfile::tempdir().unwrap();
    let elsewhere = tempfile::NamedTempFile::new().unwrap();
    fs::write(&elsewhere, "picture").unwrap();
    let manifest = folder.path().join("items.jsonl");
    fs::write(&manifest, json!({"id": 1, "file": elsewhere.path(), "tags": ["cat"]}).to_string()).unwrap();
    assert!(refusal(folder.path()).contains("line 1: the file"));
    let named = Collection::open(&manifest).unwrap();
    assert_eq!(named.read(&named.items().next().unwrap().url).unwrap(), "picture");

    fs::write(&manifest, json!({"id": 1, "file": "a/../../b.png", "tags": ["cat"]}).to_string()).unwrap();
    assert!(refusal(&manifest).contains("outside the collection"));
}

#[test]
fn files_past_the_limits_are_refused_unread() {
    let subject = Subject::of(None, [synthetic::item(0)]);
    let grow =
        |name, size| File::options().write(true).open(subject.folder.path().join(name)).unwrap().set_len(size).unwrap();
    grow("images/0.png", 257 << 20);
    assert_eq!(
        verdict(Collection::open(subject.folder.path()).unwrap().read("images/0.png")),
        Verdict::GiveUp(Cause::TooLarge)
    );
    grow("items.jsonl", 2 << 20);
    assert!(refusal(subject.folder.path()).contains("line 2: longer than 1 MiB"));
    grow("items.jsonl", 5 << 30);
    assert!(refusal(subject.folder.path()).contains("at most 4 GiB"));
}

#[test]
fn what_is_no_collection_is_refused_with_the_remedy() {
    let folder = tempfile::tempdir().unwrap();
    assert!(refusal(folder.path()).contains("no pictures that can be read, and no manifest"));
    for (name, expected) in
        [("a.xlsx", "saved as .jsonl or .csv"), ("a.zip", "cannot read the zip"), ("a.jsonl", "no items")]
    {
        fs::write(folder.path().join(name), "").unwrap();
        assert!(refusal(&folder.path().join(name)).contains(expected), "{name}");
    }
    fs::write(folder.path().join("a.jsonl"), r#"{"file": "a.png", "tags": []}"#).unwrap();
    fs::write(folder.path().join("b.csv"), "file,tags\nb.png,cat").unwrap();
    assert!(refusal(folder.path()).contains("either of a.jsonl and b.csv"));
}

#[tokio::test]
async fn items_without_pictures_can_be_listed_but_not_searched() {
    let bed = tempfile::tempdir().unwrap();
    fs::write(bed.path().join("items.jsonl"), "{\"id\":\"b\",\"tags\":[\"x\"]}\n{\"id\":\"a\",\"tags\":[]}\n").unwrap();
    assert_eq!(
        Collection::open(bed.path()).unwrap().items().map(|item| item.id.to_string()).collect::<Vec<_>>(),
        ["b", "a"]
    );
    let error = LocalOracle::new().describe(&source_at(bed.path()), &Filter::default()).await.unwrap_err();
    assert!(error.to_string().contains("line 1: the item has no file or url"), "{error}");
}

#[test]
fn a_source_is_a_configured_name_a_site_or_a_path() {
    let configured =
        BTreeMap::from([("mine".into(), SourceSettings { path: Some("src".into()), ..Default::default() })]);
    let absolute = std::env::current_dir().unwrap().join("src");
    assert_eq!(resolve("Flickr", &configured).unwrap().name, "flickr");
    assert_eq!(resolve("mine", &configured).unwrap().settings.path, Some(absolute.clone()));
    assert_eq!(resolve("src", &configured).unwrap().settings.path, Some(absolute));
    assert!(resolve("flicker", &configured).unwrap_err().to_string().contains("did you mean flickr?"));
    assert!(resolve("nowhere.zip", &configured).unwrap_err().to_string().contains("inaturalist, mine"));
}

#[tokio::test]
async fn a_folder_that_has_gone_stops_the_search_and_one_missing_file_does_not() {
    let subject = Subject::of(None, (0..2).map(synthetic::item));
    let fetch = async |file| subject.oracle.fetch(&subject.source, file).await;
    let root = subject.folder.path();
    fs::remove_file(root.join("images/1.png")).unwrap();
    assert_eq!(verdict(fetch("images/1.png").await), Verdict::GiveUp(Cause::NotFound));

    let elsewhere = tempfile::tempdir().unwrap();
    fs::rename(root, elsewhere.path().join("moved")).unwrap();
    for is_empty_mount_point in [false, true] {
        if is_empty_mount_point {
            fs::create_dir(root).unwrap();
        }
        assert!(fetch("images/0.png").await.unwrap_err().to_string().contains("put it back"));
        assert_eq!(verdict(fetch("images/0.png").await), Verdict::FixSettings);
        assert_eq!(verdict(subject.first_page("bird").await), Verdict::FixSettings);
    }
    fs::rename(elsewhere.path().join("moved"), root).unwrap();
    assert!(fetch("images/0.png").await.is_ok());
}

#[test]
fn a_file_is_found_in_another_letter_case_or_unicode_form() {
    let folder = tempfile::tempdir().unwrap();
    let manifest = "file,tags\nÉté/img_1.jpg,a\ne\u{301}te\u{301}/zoe\u{308}.JPG,a\nete/img_1.jpg,a\n";
    let files = [("items.csv", manifest), ("e\u{301}te\u{301}/IMG_1.JPG", "one"), ("e\u{301}te\u{301}/Zoë.jpg", "two")];
    let zipped = folder.path().join("all.zip");
    let mut zip = zip::ZipWriter::new(File::create(&zipped).unwrap());
    for (name, content) in files {
        write(folder.path(), name, content);
        zip.start_file(name, SimpleFileOptions::default()).unwrap();
        zip.write_all(content.as_bytes()).unwrap();
    }
    zip.finish().unwrap();
    for path in [folder.path(), &zipped] {
        let collection = Collection::open(path).unwrap();
        let read: Vec<_> = collection.items().map(|item| collection.read(&item.url).ok()).collect();
        assert_eq!(read, [Some("one".into()), Some("two".into()), None]);
    }
}

#[test]
fn a_zip_in_deflate64_is_read() {
    let folder = tempfile::tempdir().unwrap();
    let mut zip = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
    zip.start_file("cats/a.png", SimpleFileOptions::default()).unwrap();
    zip.write_all(b"a picture, a picture").unwrap();
    // Deflate's short matches are Deflate64's too, so only the method's number in the two headers differs.
    let mut bytes = zip.finish().unwrap().into_inner();
    let directory = bytes.windows(4).position(|mark| mark == b"PK\x01\x02").unwrap();
    for at in [8, directory + 10] {
        assert_eq!(std::mem::replace(&mut bytes[at], 9), 8);
    }
    write(folder.path(), "a.zip", bytes);
    let collection = Collection::open(folder.path().join("a.zip")).unwrap();
    assert_eq!(collection.read("a.png").unwrap(), "a picture, a picture");
    fs::remove_file(folder.path().join("a.zip")).unwrap();
    assert_eq!(verdict(collection.read("a.png")), Verdict::FixSettings);
}
