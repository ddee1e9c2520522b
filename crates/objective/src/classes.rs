//! Finds a classifier's classes by name or index.

use tiara_core::{ScorerError, imagenet_classes};

const SUGGESTIONS: usize = 5;
/// How alike two spellings must be, from 0 to 1, for one to be suggested for the other.
const NEAR_MISS: f64 = 0.6;

/// Every name that `--class` takes with the default model, in alphabetical order.
pub fn class_names() -> Vec<&'static str> {
    static NAMES: std::sync::LazyLock<Vec<&str>> = std::sync::LazyLock::new(|| {
        let classes = Classes::imagenet();
        let mut names: Vec<_> =
            imagenet_classes().flat_map(split).filter(|name| classes.named(name).len() == 1).collect();
        names.sort_by_cached_key(|name| plain(name));
        names.dedup_by_key(|name| plain(name));
        names
    });
    NAMES.clone()
}

pub(crate) struct Classes<'a> {
    labels: Vec<&'a str>,
    /// Each class's names, as `plain` writes them.
    spellings: Vec<Vec<String>>,
}

impl<'a> Classes<'a> {
    /// A label is a class's names, parted by commas. It is empty for a class that has only its index.
    pub fn new(labels: impl IntoIterator<Item = &'a str>) -> Self {
        let labels: Vec<_> = labels.into_iter().collect();
        Self { spellings: labels.iter().map(|label| split(label).map(plain).collect()).collect(), labels }
    }

    pub fn imagenet() -> Self {
        Classes::new(imagenet_classes())
    }

    pub fn count(&self) -> usize {
        self.labels.len()
    }

    /// The class's names, the usual one first.
    pub fn names(&self, class: usize) -> impl Iterator<Item = &'a str> + use<'a> {
        split(self.labels[class])
    }

    /// The usual name in quotes, or else the index.
    pub fn title(&self, class: usize) -> String {
        self.names(class).next().map_or_else(|| class.to_string(), |name| format!("\"{name}\""))
    }

    pub fn find(&self, wanted: &str) -> Result<usize, ScorerError> {
        let last = self.count() - 1;
        let refuse = |problem: String| Err(ScorerError::Invalid(problem));
        if let Ok(index) = wanted.trim().parse::<i128>() {
            return match usize::try_from(index) {
                Ok(index) if index <= last => Ok(index),
                _ => refuse(format!("there is no class {index}: the indexes run from 0 to {last}")),
            };
        }
        match &self.named(wanted)[..] {
            [class] => Ok(*class),
            [] if self.spellings.iter().all(Vec::is_empty) => {
                refuse(format!("this model's classes have no names: give an index from 0 to {last}"))
            }
            [] => {
                let advice = format!("search by words, with --prompt {wanted:?}");
                refuse(match &self.near(wanted)[..] {
                    [] => format!("there is no class {wanted:?}: {advice}, or by examples, with --like"),
                    near => format!("there is no class {wanted:?}: {advice}, or did you mean {}?", near.join(" or ")),
                })
            }
            several => refuse(format!("{wanted:?} names several classes: choose {}", self.list(several))),
        }
    }

    /// A class whose usual name this is comes before those that also go by it.
    fn named(&self, wanted: &str) -> Vec<usize> {
        let wanted = plain(wanted);
        let usual = |names: &Vec<String>| names.first() == Some(&wanted) || (names.len() > 1 && spells(&wanted, names));
        match self.spellings.iter().position(usual) {
            Some(class) => vec![class],
            None => (0..self.count()).filter(|&class| self.spellings[class].contains(&wanted)).collect(),
        }
    }

    /// The nearest classes, each under the name that is near.
    fn near(&self, wanted: &str) -> Vec<String> {
        // No name is this long, and comparing costs the product of the lengths.
        let wanted: String = plain(wanted).chars().take(100).collect();
        let singular = wanted.strip_suffix('s').unwrap_or(&wanted);
        let likeness = |name: &String| {
            let ends_in_it = name.rsplit(' ').next().is_some_and(|word| word == wanted || word == singular);
            let holds_it = name.split(' ').any(|word| word == wanted) || wanted.split(' ').any(|word| word == name);
            let by_words = if ends_in_it {
                0.8
            } else if holds_it {
                0.7
            } else {
                0.0
            };
            let by_letters = strsim::normalized_damerau_levenshtein(name, &wanted);
            by_letters.max(by_words + 0.1 * by_letters)
        };
        // Of two classes that are as near, the one with fewer names is the likelier: "cat" is no lesser panda.
        let best = |names: &Vec<String>| names.iter().map(likeness).fold(0.0, f64::max) - 0.01 * names.len() as f64;
        let mut near: Vec<_> =
            self.spellings.iter().map(best).enumerate().filter(|(_, how)| *how >= NEAR_MISS).collect();
        near.sort_by(|(_, a), (_, b)| b.total_cmp(a));
        let suggestion = |(class, _)| {
            let name = self.names(class).min_by(|a, b| likeness(&plain(b)).total_cmp(&likeness(&plain(a))))?;
            Some(format!("\"{name}\" ({class})"))
        };
        near.into_iter().take(SUGGESTIONS).filter_map(suggestion).collect()
    }

    fn list(&self, classes: &[usize]) -> String {
        classes.iter().map(|&class| format!("{} ({class})", self.title(class))).collect::<Vec<_>>().join(" or ")
    }
}

/// Whether the text is all of the names in a row, as lists of ImageNet's classes print them.
fn spells(text: &str, names: &[String]) -> bool {
    text.split(' ').eq(names.iter().flat_map(|name| name.split(' ')))
}

fn split(label: &str) -> impl Iterator<Item = &str> {
    label.split(',').map(str::trim).filter(|name| !name.is_empty())
}

/// Lower case, with single spaces for what parts the words.
fn plain(name: &str) -> String {
    let name = name.to_lowercase().replace(['\'', '’'], "");
    name.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ")
}
