//! Takes a manifest's rows, and holds the first ones back until they have shown how to read them all.

use super::{Claim, is_table};
use crate::collection::catalog::CatalogBuilder;
use crate::collection::container::Container;
use crate::collection::row::Row;
use crate::collection::tags::{Separator, ids_number_rows, survey};
use crate::collection::{Problem, json, lines, table};

const SAMPLE_ROWS: usize = 1000;
/// How many pictures are looked for to tell where the paths start.
const PROBES: usize = 20;

pub struct Rows<'a> {
    pub container: &'a Container,
    pub catalog: CatalogBuilder,
    name: &'a str,
    chosen_separator: Option<&'a str>,
    sample: Vec<(u64, Row)>,
    conventions: Option<Conventions>,
}

struct Conventions {
    separator: Separator,
    /// In a table with a row for each tag, an id may number the rows and not the pictures.
    ids_number_rows: bool,
    base: Base,
}

/// Turns the paths that another program wrote into paths from the manifest's folder.
#[derive(Default)]
struct Base {
    removed: String,
    added: String,
}

impl Base {
    fn apply(&self, written: &str) -> String {
        let path = written.trim().replace('\\', "/");
        let rest = path.strip_prefix(&self.removed).filter(|rest| !rest.is_empty());
        rest.map(|rest| format!("{}{rest}", self.added)).unwrap_or(path)
    }
}

impl<'a> Rows<'a> {
    pub fn new(container: &'a Container, name: &'a str, chosen_separator: Option<&'a str>) -> Self {
        let catalog = CatalogBuilder::new(container.path_rule());
        Self { container, catalog, name, chosen_separator, sample: Vec::new(), conventions: None }
    }

    pub(super) fn read(&mut self, claim: Claim) -> Result<(), Problem> {
        let container = self.container;
        let name = self.name;
        let encoding = container.with_manifest(name, |bytes| Ok(lines::guess_encoding(bytes)?))?;
        let read = container.with_manifest(name, |bytes| {
            let text = &mut lines::decoded(bytes, encoding);
            if is_table(name) { table::read(text, claim, self) } else { json::read(text, name, claim, self) }
        });
        // A bad row in the sample comes before whatever stopped the reading.
        self.flush().and(read)?;
        if let Some(encoding) = encoding {
            let remedy = "If its accents look wrong, save it as UTF-8";
            self.catalog.notice(format!("{name} is not UTF-8, and was read as {}. {remedy}.", encoding.name()));
        }
        Ok(())
    }

    pub(in crate::collection) fn add(&mut self, line: u64, mut row: Row) -> Result<(), Problem> {
        let Some(Conventions { separator, ids_number_rows, base }) = &self.conventions else {
            self.sample.push((line, row));
            return if self.sample.len() == SAMPLE_ROWS { self.flush() } else { Ok(()) };
        };
        separator.split_cells(&mut row);
        if *ids_number_rows {
            row.id.clear();
        }
        if row.file.trim().is_empty() && !row.other_file.is_empty() {
            let file = base.apply(&row.other_file);
            if row.url.trim().is_empty() || self.container.has(&file) {
                row.file = file;
            }
        }
        self.catalog.add(line, &row)
    }

    fn flush(&mut self) -> Result<(), Problem> {
        if self.conventions.is_none() {
            let (separator, doubt) = match self.chosen_separator {
                Some(setting) => (Separator::chosen(setting), None),
                None => survey(self.sample.iter().map(|(_, row)| row)),
            };
            doubt.into_iter().for_each(|doubt| self.catalog.notice(doubt));
            let base = self.base().unwrap_or_default();
            let ids_number_rows = ids_number_rows(self.sample.iter().map(|(_, row)| row));
            self.conventions = Some(Conventions { separator, ids_number_rows, base });
        }
        std::mem::take(&mut self.sample).into_iter().try_for_each(|(line, row)| self.add(line, row))
    }

    /// ExifTool's paths start where it was run, and those of many data sets in a folder beside the table.
    fn base(&self) -> Option<Base> {
        let files = || self.sample.iter().map(|(_, row)| &row.other_file).filter(|file| !file.is_empty()).take(PROBES);
        let first = Base::default().apply(files().next()?);
        let folder = format!("{}/", self.container.root().file_name()?.display());
        let starts = first.match_indices(&folder).filter(|(at, _)| *at == 0 || first[..*at].ends_with('/'));
        let above = starts.map(|(at, _)| Base { removed: first[..at + folder.len()].into(), added: String::new() });
        let stem = self.name.split('.').next().unwrap_or_default();
        let below = [stem, "images"].map(|folder| Base { removed: String::new(), added: format!("{folder}/") });
        let mut bases = [Base::default()].into_iter().chain(above).chain(below);
        bases.find(|base| files().any(|file| self.container.has(&base.apply(file))))
    }
}
