//! The tags in a caption, which may be a list of tags, a sentence, or some of each.

use super::Mark;
use super::lists::list_tags;

/// A longer phrase is a piece of a sentence, which no other picture would share.
const MAX_WORDS_IN_TAG: usize = 4;
const ARTICLES: &str = "a an the";
const OTHER_STOP_WORDS: &str = "and are as at be by for from has have her his in into is it its of on or over some that \
                                their there these this to was were while with";

fn is_among(words: &str, word: &str) -> bool {
    words.split(' ').any(|known| known.eq_ignore_ascii_case(word))
}

pub fn caption_tags(caption: &str) -> Vec<String> {
    let pieces = list_tags(caption.trim()).unwrap_or_else(|| vec![caption.into()]);
    let lines = pieces.iter().flat_map(|piece| piece.lines());
    let phrases = lines.flat_map(|line| Mark::Comma.parts(line)).flat_map(|phrase| Mark::Semicolon.parts(phrase));
    let mut tags = Vec::new();
    for phrase in phrases {
        let words: Vec<_> = phrase.split_whitespace().collect();
        let is_prose = words.len() > MAX_WORDS_IN_TAG || words.iter().any(|word| is_among(ARTICLES, word));
        // Rows of numbers are the boxes of an object detector.
        let has_letters = |text: &&str| text.contains(char::is_alphabetic);
        if is_prose {
            let words = words.into_iter().map(|word| word.trim_matches(['.', '!', '?', ':', '"', '\'', '“', '”']));
            let says_something = |word: &&str| !is_among(ARTICLES, word) && !is_among(OTHER_STOP_WORDS, word);
            tags.extend(words.filter(has_letters).filter(says_something).map(String::from));
        } else if phrase.contains('_') {
            tags.extend(words.into_iter().map(String::from));
        } else {
            tags.push(phrase.trim_end_matches('.').to_owned());
        }
    }
    tags
}
