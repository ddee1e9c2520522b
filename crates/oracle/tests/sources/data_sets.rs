//! The paper's two data sets, as small synthetic files of the same shape.

use std::fs;

use tiara_oracle::Collection;

use crate::support::texts;

#[test]
fn open_images_keeps_the_confirmed_labels_of_the_pictures_at_hand() {
    let folder = tempfile::tempdir().unwrap();
    let write = |name: &str, content: &str| fs::write(folder.path().join(name), content).unwrap();
    let refusal = || Collection::open(folder.path()).err().unwrap().to_string();
    let labels = "validation-annotations-human-imagelabels.csv";
    write(
        labels,
        "ImageID,Source,LabelName,Confidence\n00a1,verification,/m/01,1\n00a1,verification,/m/02,0\n\
         00b2,crowdsource-verification,/m/02,1.0\n00a1,verification,/m/03,1\n00c3,verification,/m/01,1\n\
         00d4,verification,/m/01,0\n",
    );
    assert!(refusal().contains("class-descriptions"));
    write("oidv6-class-descriptions.csv", "/m/01,Black swan\n/m/02,Cat\n/m/03,\"Lake, pond\"\n");
    assert!(refusal().contains("no ImageID.jpg"));
    fs::create_dir(folder.path().join("validation")).unwrap();
    ["00a1", "00b2", "00d4"].into_iter().for_each(|id| write(&format!("validation/{id}.jpg"), id));

    for path in [folder.path().to_owned(), folder.path().join(labels)] {
        let collection = Collection::open(path).unwrap();
        let items: Vec<_> = collection.items().collect();
        let found: Vec<_> = items.iter().map(|item| (&*item.id, texts(item))).collect();
        assert_eq!(found, [("00a1", vec!["black swan", "lake, pond"]), ("00b2", vec!["cat"])]);
        assert_eq!(collection.read(&items[1].url).unwrap(), "00b2");
    }
}

#[test]
fn the_safebooru_dump_keeps_each_safe_post_once() {
    let folder = tempfile::tempdir().unwrap();
    let post = |id: u32, rating: &str| {
        format!(
            "{id},1264803292,{rating},37,//example.org/s/{id}.jpg,850,638,//example.org/t/{id}.jpg,\" 1girl ;) black_hair a,b \"\n"
        )
    };
    let header = "id,created_at,rating,score,sample_url,sample_width,sample_height,preview_url,tags\n".to_owned();
    fs::write(folder.path().join("all_data.csv"), [header, post(1, "s"), post(2, "q"), post(1, "s")].concat()).unwrap();
    let items: Vec<_> = Collection::open(folder.path()).unwrap().items().collect();
    assert_eq!(items.len(), 1);
    assert_eq!(items[0].url, "https://example.org/s/1.jpg");
    assert_eq!(texts(&items[0]), ["1girl", ";)", "black hair", "a,b"]);
    assert!(items[0].page_url.as_ref().unwrap().ends_with("id=1"));
}
