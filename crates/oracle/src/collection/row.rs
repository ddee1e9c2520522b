//! One item as a manifest writes it, whatever the manifest's format.

use std::borrow::Cow;

#[derive(Default)]
pub struct Row<'a> {
    pub id: Cow<'a, str>,
    pub file: Cow<'a, str>,
    pub url: Cow<'a, str>,
    pub page_url: Cow<'a, str>,
    pub title: Cow<'a, str>,
    pub creator: Cow<'a, str>,
    pub license: Cow<'a, str>,
    pub tags: Vec<Cow<'a, str>>,
}

impl<'a> Row<'a> {
    /// The field that a column fills, by its `column_key`. Tags and unknown columns have none.
    pub fn field(&mut self, key: &str) -> Option<&mut Cow<'a, str>> {
        Some(match key {
            "id" => &mut self.id,
            "file" => &mut self.file,
            "url" => &mut self.url,
            "pageurl" => &mut self.page_url,
            "title" => &mut self.title,
            "creator" => &mut self.creator,
            "license" | "licence" => &mut self.license,
            _ => return None,
        })
    }
}

/// The same for `Page URL`, `pageUrl` and `page_url`.
pub fn column_key(name: &str) -> String {
    name.chars().filter(|c| c.is_alphanumeric()).map(|c| c.to_ascii_lowercase()).collect()
}

/// Whether a cell shows where its tags end, by brackets or by a separator.
pub fn marks_its_tags(cell: &str) -> bool {
    cell.starts_with('[') || cell.contains(TAG_SEPARATORS)
}

/// The rarer a character is inside a tag, the earlier it comes.
const TAG_SEPARATORS: [char; 4] = ['|', '\n', ';', ','];

/// The tags in one cell: a JSON, Python or NumPy list, or text parted by `|`, `;` or `,`.
pub fn split_tags(cell: &str) -> Vec<Cow<'_, str>> {
    if let Some(list) = cell.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')) {
        let unquoted = |tag| Cow::from(str::trim(tag).trim_matches(['\'', '"']));
        let printed = |_| quoted_runs(list).unwrap_or_else(|| list.split(',').map(unquoted).collect());
        return serde_json::from_str(cell).unwrap_or_else(printed);
    }
    let separator = TAG_SEPARATORS.into_iter().find(|&separator| cell.contains(separator)).unwrap_or(',');
    cell.split(separator).map(Cow::from).collect()
}

/// `None` unless the list is all quoted texts. Python puts commas between them, and NumPy only spaces.
fn quoted_runs(mut list: &str) -> Option<Vec<Cow<'_, str>>> {
    let mut runs = Vec::new();
    loop {
        list = list.trim_start_matches(|c: char| c == ',' || c.is_whitespace());
        let Some(quote) = list.chars().next() else { return Some(runs) };
        let (run, rest) = list.strip_prefix(['\'', '"'])?.split_once(quote)?;
        runs.push(run.into());
        list = rest;
    }
}
