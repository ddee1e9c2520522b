//! What a prompt's words and its scores mean, apart from any model.

/// From this score up, about nine in ten pictures show what a prompt asks for.
pub const MATCH_SCORE: f64 = 0.5;

const MOST_SUBJECT_WORDS: usize = 12;

/// Words that join or qualify subjects, and words for pictures themselves. Nobody tags a picture with them.
const NOT_SUBJECTS: &str = "a an the this that these those some any each every another other its his her their my our \
    your it he she they them i me we you one two three few several many much lots lot of in on at to for from by with \
    into onto over under above below behind beside between near next against across along around through towards \
    toward inside outside among during up down off out and or but while as like than is are was were be being has \
    have having who which where when there very quite really just covered full filled \
    photo photos photograph photographs picture pictures image images shot close closeup showing show find";
/// What follows one of these is what the picture should lack.
const NEGATIONS: [&str; 6] = ["no", "not", "without", "nobody", "nothing", "except"];

/// The runs of subject words in an English prompt, in lower case and in order: `a red bus on a bridge` gives
/// `[red, bus]` and `[bridge]`. In another language every word counts as a subject.
pub fn subject_phrases(prompt: &str) -> Vec<Vec<String>> {
    let text = prompt.to_lowercase().replace('’', "'").replace("'s ", " ");
    let words: Vec<_> = text.split(|letter: char| !letter.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let is_subject = |word: &&str| !NEGATIONS.contains(word) && !NOT_SUBJECTS.split(' ').any(|other| other == *word);
    let mut is_negated = false;
    let mut phrases = Vec::new();
    for run in words.chunk_by(|a, b| is_subject(a) == is_subject(b)) {
        if !is_subject(&run[0]) {
            is_negated = run.iter().any(|word| NEGATIONS.contains(word));
        } else if !is_negated {
            phrases.push(run.iter().map(|&word| word.to_owned()).collect());
        }
    }
    phrases
}

/// A prompt's first few subject words, each once.
pub fn subject_words(prompt: &str) -> Vec<String> {
    let mut seen = std::collections::HashSet::new();
    let words = subject_phrases(prompt).into_iter().flatten();
    words.filter(|word| seen.insert(word.clone())).take(MOST_SUBJECT_WORDS).collect()
}

pub(crate) fn match_notice(scores: impl ExactSizeIterator<Item = f64>) -> Option<String> {
    let results = scores.len();
    let count = match (scores.filter(|&score| score >= MATCH_SCORE).count(), results) {
        (matches, _) if matches == results => return None,
        (_, 1) => "This does not look like a match".to_owned(),
        (0, _) => format!("None of these {results} looks like a match"),
        (1, _) => format!("Only 1 of these {results} looks like a match"),
        (matches, _) => format!("Only {matches} of these {results} look like a match"),
    };
    Some(format!("{count}. A picture that scores under {MATCH_SCORE} may fit the words only in part."))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_notice_counts_the_matches_unless_all_are() {
        let notice = |scores: &[f64]| match_notice(scores.iter().copied());
        assert_eq!((notice(&[]), notice(&[0.9, 0.5])), (None, None));
        for (scores, start) in [
            ([0.9, 0.5, 0.49].as_slice(), "Only 2 of these 3 look like a match."),
            (&[0.9, 0.1], "Only 1 of these 2 looks"),
            (&[0.2, 0.1], "None of these 2"),
            (&[0.2], "This does not"),
        ] {
            assert!(notice(scores).unwrap().starts_with(start), "{scores:?}");
        }
    }

    #[test]
    fn subjects_are_what_is_left_between_the_small_words() {
        for (prompt, expected) in [
            ("a dog on a surfboard", "dog / surfboard"),
            ("A photo of a Red double-decker bus!", "red double decker bus"),
            ("a close-up of a giraffe’s face", "giraffe face"),
            ("a beach without any people, at night", "beach / night"),
            ("чёрный лебедь", "чёрный лебедь"),
            ("of the", ""),
        ] {
            let phrases: Vec<_> = subject_phrases(prompt).iter().map(|phrase| phrase.join(" ")).collect();
            assert_eq!(phrases.join(" / "), expected);
        }
    }
}
