//! The files that `--out` writes for other tools.

use std::fs;

use super::{HOSTILE, laptop_with_hostile_pictures, python, search_reddest};

#[test]
fn a_strangers_text_is_no_formula_in_the_csv_and_no_markup_in_the_report() {
    let tiara = laptop_with_hostile_pictures();
    let report = search_reddest(&tiara, &["--out", "out"]);
    let mut table = csv::Reader::from_path(tiara.path("out/results.csv")).unwrap();
    let rows: Vec<std::collections::HashMap<String, String>> = table.deserialize().map(Result::unwrap).collect();
    assert_eq!(rows.len(), 5);
    assert_eq!((&*rows[0]["title"], &*rows[0]["creator"]), (&*format!("'{HOSTILE}"), "'@Zoë"));
    assert_eq!(rows[0]["score"].parse::<f64>().ok(), report["results"][0]["score"].as_f64());
    let mut texts = rows.iter().flatten().filter(|(column, _)| *column != "score");
    assert!(texts.all(|(_, cell)| !cell.starts_with(['=', '+', '-', '@'])));

    let page = fs::read_to_string(tiara.path("out/report.html")).unwrap();
    assert_eq!((page.matches("</script>").count(), page.matches("data:image/jpeg").count()), (1, 5));
    assert!(!page.contains("<img src=x") && !page.contains(tiara.path("pictures").to_str().unwrap()));
}

#[test]
fn someone_elses_report_is_not_overwritten() {
    let tiara = laptop_with_hostile_pictures();
    tiara.write("out/report.html", "mine");
    tiara
        .run(&["search", "--source", "pictures", "--rate", "--out", "out"])
        .refused(&["report.html", "another folder"]);
}

#[test]
#[ignore = "needs python3 with pandas and datasets"]
fn an_export_loads_in_pandas_and_as_an_imagefolder() {
    let tiara = laptop_with_hostile_pictures();
    search_reddest(&tiara, &["--out", "out"]);
    python(&tiara, "loaders.py", &["out", "5"]);
}
