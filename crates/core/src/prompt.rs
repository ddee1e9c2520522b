//! The words of a prompt that say what is in the picture.

/// From this score up, about nine in ten pictures show what a prompt asks for.
pub const MATCH_SCORE: f64 = 0.5;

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

#[cfg(test)]
mod tests {
    use super::*;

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
