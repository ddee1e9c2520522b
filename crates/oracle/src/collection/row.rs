//! One item as a manifest writes it, whatever the manifest's format and whatever it calls its columns.

use serde::{Deserialize, Serialize};
use tiara_core::Item;

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Row {
    #[serde(skip)]
    pub id: String,
    #[serde(skip)]
    pub file: String,
    /// A file under another heading than `file`. Beside a URL, that may be only the name to download it under.
    #[serde(skip)]
    pub other_file: String,
    #[serde(skip)]
    pub url: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub page_url: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub title: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub creator: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub license: String,
    pub tags: Vec<String>,
    /// Tags as text that is still to be split.
    #[serde(skip)]
    pub tag_cells: Vec<(Field, String)>,
}

/// What a column holds.
#[derive(Clone, Copy, PartialEq)]
pub enum Field {
    Id,
    File,
    OtherFile,
    Url,
    PageUrl,
    Title,
    Creator,
    License,
    Tags,
    /// Tags that spaces seldom part.
    Labels,
    Caption,
}

/// The `column_key`s that each field goes by, the best first.
const SINGLE_COLUMNS: [(Field, &str); 8] = [
    (Field::Id, "id"),
    (Field::File, "file"),
    (
        Field::OtherFile,
        "sourcefile filepath path imagepath imgpath relativepath fullpath filename imagefile imagefilename imagename \
         image img photo picture fname",
    ),
    (Field::Url, "url imageurl imgurl fileurl photourl"),
    (Field::PageUrl, "pageurl"),
    (Field::Title, "title"),
    (Field::Creator, "creator"),
    (Field::License, "license licence"),
];

/// Every column of the first group that a manifest has is read for tags.
const TAG_COLUMNS: [&[(Field, &str)]; 3] = [
    &[(Field::Tags, "tags")],
    &[
        (Field::Tags, "tagstring taglist hashtags usertags labels"),
        (
            Field::Labels,
            "keywords subject subjects hierarchicalsubject xpkeywords xmpsubject xmpdcsubject dcsubject iptckeywords \
             tag keyword label labelname class classes classname category categories",
        ),
    ],
    &[(Field::Caption, "caption captions text prompt description alttext")],
];

impl Field {
    /// The field that each column fills, from their `column_key`s.
    pub fn of_columns(keys: &[String]) -> Vec<Option<Self>> {
        let named = |group: &[(Self, &str)], key: &str| {
            group.iter().find(|(_, names)| names.split(' ').any(|name| name == key)).map(|&(field, _)| field)
        };
        let group = TAG_COLUMNS.into_iter().find(|group| keys.iter().any(|key| named(group, key).is_some()));
        let mut fields: Vec<_> = keys.iter().map(|key| named(group?, key)).collect();
        for (field, names) in SINGLE_COLUMNS {
            if let Some(column) = names.split(' ').find_map(|name| keys.iter().position(|key| key == name)) {
                fields[column] = Some(field);
            }
        }
        fields
    }

    pub fn holds_tags(self) -> bool {
        matches!(self, Self::Tags | Self::Labels | Self::Caption)
    }

    pub fn locates(self) -> bool {
        matches!(self, Self::File | Self::OtherFile | Self::Url)
    }
}

pub fn lists_pictures(keys: &[String]) -> bool {
    Field::of_columns(keys).into_iter().flatten().any(Field::locates)
}

/// Whether columns have the names of Tiara's own manifests.
pub fn has_own_names(keys: &[String]) -> bool {
    let has = |name: &str| keys.iter().any(|key| key == name);
    has("tags") && ["id", "file", "url"].into_iter().any(has)
}

/// Whether columns with these keys list pictures with their tags. A bed has only `id` and `tags`.
pub fn lists_tagged_pictures(keys: &[String]) -> bool {
    lists_pictures(keys) && Field::of_columns(keys).into_iter().flatten().any(Field::holds_tags) || has_own_names(keys)
}

impl Row {
    pub fn set(&mut self, field: Field, text: String) {
        let place = match field {
            Field::Id => &mut self.id,
            Field::File => &mut self.file,
            Field::OtherFile => &mut self.other_file,
            Field::Url => &mut self.url,
            Field::PageUrl => &mut self.page_url,
            Field::Title => &mut self.title,
            Field::Creator => &mut self.creator,
            Field::License => &mut self.license,
            Field::Tags | Field::Labels | Field::Caption => return self.tag_cells.push((field, text)),
        };
        *place = text;
    }
}

/// The same for `Page URL`, `pageUrl` and `page_url`.
pub fn column_key(name: &str) -> String {
    name.chars().filter(|c| c.is_alphanumeric()).map(|c| c.to_ascii_lowercase()).collect()
}

impl From<Item> for Row {
    fn from(item: Item) -> Self {
        let [page_url, title, creator, license] =
            [item.page_url, item.title, item.creator, item.license].map(Option::unwrap_or_default);
        let tags = item.tags.iter().map(|tag| tag.text().into()).collect();
        Self { page_url, title, creator, license, tags, ..Self::default() }
    }
}
