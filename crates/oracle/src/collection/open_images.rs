//! Open Images as it is downloaded: CSVs of labels and of their names, and a folder of `ImageID.jpg`.

use std::collections::{BTreeMap, HashMap};
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use walkdir::WalkDir;

use super::catalog::CatalogBuilder;
use super::container::{Container, within_limit};
use super::lines::{decoded, lines};
use super::location::PathRule;
use super::row::Row;
use super::table::{Table, cell};
use super::{CollectionError, Problem};

/// Deep enough for `images/train/train_0/ImageID.jpg`.
const MAX_PICTURE_DEPTH: usize = 4;

pub fn is_labels_file(name: &str) -> bool {
    name.contains("annotations-human-imagelabels") && name.ends_with(".csv")
}

struct Picture<'a> {
    file: String,
    labels: Vec<&'a str>,
}

/// Lists the pictures that have a verified label, from all the files like `labels` unless the user named that one.
pub fn read(container: &Container, labels: &str, catalog: &mut CatalogBuilder) -> Result<(), CollectionError> {
    let root = container.root();
    let alone = container.path_rule() == PathRule::AbsoluteAllowed;
    let whole = |cause: &str| Problem::Whole(cause.into()).at(root);
    if container.is_zip() {
        return Err(whole("Open Images is read from a folder: unpack the zip"));
    }
    let mut files = container.top_names().map_err(|error| Problem::from(error).at(root))?;
    files.sort();

    let mut names = HashMap::new();
    for file in files.iter().filter(|file| file.contains("class-descriptions") && file.ends_with(".csv")) {
        let path = root.join(file);
        read_names(&path, &mut names).map_err(|problem| problem.at(&path))?;
    }
    if names.is_empty() {
        return Err(whole("Open Images needs its class-descriptions CSV beside the labels"));
    }

    let mut pictures = find_pictures(root);
    for file in files.iter().filter(|file| if alone { *file == labels } else { is_labels_file(file) }) {
        let path = root.join(file);
        read_labels(&path, &names, &mut pictures).map_err(|problem| problem.at(&path))?;
    }
    pictures.retain(|_, picture| !picture.labels.is_empty());
    if pictures.is_empty() {
        return Err(whole("found no ImageID.jpg that has a label with confidence 1: put the pictures in this folder"));
    }
    for (number, (id, picture)) in (1..).zip(pictures) {
        let tags = picture.labels.into_iter().map(Into::into).collect();
        let row = Row { id, file: picture.file, tags, ..Row::default() };
        catalog.add(number, &row).map_err(|problem| problem.at(root))?;
    }
    Ok(())
}

fn open(path: &Path) -> Result<impl Read, Problem> {
    Ok(decoded(within_limit(File::open(path)?, path.metadata()?.len())?, None))
}

/// Only some releases give this file a header, which then does no harm as a row.
fn read_names(path: &Path, names: &mut HashMap<String, String>) -> Result<(), Problem> {
    let mut reader = csv::ReaderBuilder::new().has_headers(false).flexible(true).from_reader(lines(open(path)?));
    for cells in reader.records() {
        let cells = cells.map_err(io::Error::from)?;
        names.insert(cell(&cells, Some(0)).into(), cell(&cells, Some(1)).into());
    }
    Ok(())
}

fn find_pictures<'a>(root: &Path) -> BTreeMap<String, Picture<'a>> {
    let entries = WalkDir::new(root).follow_links(true).max_depth(MAX_PICTURE_DEPTH).sort_by_file_name();
    let picture = |entry: walkdir::DirEntry| {
        let id = entry.file_name().to_str()?.strip_suffix(".jpg")?.to_owned();
        let file = entry.path().strip_prefix(root).ok()?.to_str()?.to_owned();
        Some((id, Picture { file, labels: Vec::new() }))
    };
    entries.into_iter().flatten().filter_map(picture).collect()
}

fn read_labels<'a>(
    path: &Path,
    names: &'a HashMap<String, String>,
    pictures: &mut BTreeMap<String, Picture<'a>>,
) -> Result<(), Problem> {
    const COLUMNS: [&str; 3] = ["imageid", "labelname", "confidence"];
    let mut bytes = open(path)?;
    let mut table =
        Table::open(&mut bytes, &[|columns| COLUMNS.iter().all(|key| columns.iter().any(|found| found == key))])?
            .ok_or(Problem::Whole("found no header with the columns ImageID, LabelName and Confidence".into()))?;
    let columns = COLUMNS.map(|key| table.column(key));
    for row in table.rows() {
        let (line, cells) = row?;
        let [id, label, confidence] = columns.map(|column| cell(&cells, column));
        let Ok(confidence) = confidence.parse::<f32>() else {
            return Err(Problem::Line(line, format!("the confidence {confidence:?} is not a number")));
        };
        // 0 means that people checked the label and found it absent.
        if confidence == 1.0
            && let Some(picture) = pictures.get_mut(id)
        {
            picture.labels.extend(names.get(label).map(String::as_str));
        }
    }
    Ok(())
}
