use serde::{Deserialize, Serialize};

use crate::{Floats, Output, dot, norm};

/// The small, pure last step from a model's features to a score.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Head {
    /// Scores every picture 0, as before a person has rated any.
    Indifferent,
    /// The scorer gives the score itself.
    Given,
    /// One feature as it is.
    Output { index: usize },
    /// A class's logit, or the sum of several.
    Linear { weights: Floats, bias: f32 },
    /// The mean cosine to the examples of the nearest theme. A theme is the mean of its examples' unit vectors.
    Likeness { themes: Vec<Floats> },
    /// The paper's `exp(-distance² / sigma²)` to the nearest theme. A theme is the mean of its examples.
    Kernel { themes: Vec<Floats>, sigma: f32 },
    /// Another head's score, plus a learned linear term on the features at unit length.
    Preference { base: Box<Head>, weights: Floats, bias: f32 },
    /// The log-odds that a picture fits a prompt.
    Prompt(PromptHead),
    /// Another head's log-odds, as a number from 0 to 1.
    Logistic(Box<Head>),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PromptHead {
    /// The prompt's features, at unit length.
    pub text: Floats,
    /// The log-odds are `scale * cosine + bias`, before examples count.
    pub scale: f32,
    pub bias: f32,
    /// The themes of the examples, as in `Head::Likeness`.
    pub liked: Vec<Floats>,
    pub disliked: Vec<Floats>,
    /// A cosine to the nearest theme counts `example_scale` times its excess over `neutral_likeness`.
    pub example_scale: f32,
    pub neutral_likeness: f32,
}

impl PromptHead {
    fn log_odds(&self, cosine_to: impl Fn(&[f32]) -> Option<f64> + Copy) -> Option<f64> {
        let excess =
            |themes| nearest(themes, cosine_to).map_or(0.0, |nearest| nearest.value - f64::from(self.neutral_likeness));
        // Being unlike what was turned down is no merit: most pictures are.
        let likeness = excess(&self.liked) - excess(&self.disliked).max(0.0);
        let by_words = f64::from(self.scale) * cosine_to(&self.text)? + f64::from(self.bias);
        Some(by_words + f64::from(self.example_scale) * likeness)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Score {
    pub value: f64,
    /// Which of a board's themes the picture is nearest; 0 where there is only one.
    pub theme: u16,
}

impl Head {
    /// The score for what a scorer gave, or `None` where there is no finite one.
    pub fn apply(&self, output: &Output) -> Option<Score> {
        match output {
            Output::Features(features) => self.score(features),
            Output::Score(score) => Some(*score).filter(|score| *self == Self::Given && score.value.is_finite()),
        }
    }

    /// `None` where the features give no finite score, or are not those that the head was made for.
    pub fn score(&self, features: &[f32]) -> Option<Score> {
        let project = |weights: &[f32]| (weights.len() == features.len()).then(|| f64::from(dot(weights, features)));
        let project_unit = |weights: &[f32]| Some(project(weights)? / f64::from(norm(features)));
        let plain = |value| Score { value, theme: 0 };
        let score = match self {
            Self::Indifferent => plain(0.0),
            Self::Given => return None,
            // By way of its digits, so that a model's 0.1 does not become 0.10000000149.
            Self::Output { index } => plain(features.get(*index)?.to_string().parse().ok()?),
            Self::Linear { weights, bias } => plain(weighted_sum(weights, features)? + f64::from(*bias)),
            Self::Likeness { themes } => nearest(themes, project_unit)?,
            Self::Kernel { themes, sigma } => {
                let Score { value, theme } = nearest(themes, |theme| Some(-squared_distance(theme, features)?))?;
                Score { value: (value / f64::from(*sigma).powi(2)).exp(), theme }
            }
            Self::Preference { base, weights, bias } => {
                let Score { value, theme } = base.score(features)?;
                Score { value: value + project_unit(weights)? + f64::from(*bias), theme }
            }
            Self::Prompt(prompt) => plain(prompt.log_odds(project_unit)?),
            Self::Logistic(log_odds) => {
                let Score { value, theme } = log_odds.score(features)?;
                Score { value: 1.0 / (1.0 + (-value).exp()), theme }
            }
        };
        score.value.is_finite().then_some(score)
    }

    /// Every score's `theme` is below this.
    pub fn themes(&self) -> usize {
        match self {
            Self::Likeness { themes } | Self::Kernel { themes, .. } => themes.len(),
            Self::Preference { base, .. } | Self::Logistic(base) => base.themes(),
            Self::Indifferent | Self::Given | Self::Output { .. } | Self::Linear { .. } | Self::Prompt(_) => 1,
        }
    }

    /// The model's own cosine between a picture and the prompt, where there is one.
    pub fn cosine(&self, features: &[f32]) -> Option<f32> {
        match self {
            Self::Prompt(prompt) => Some(dot(&prompt.text, features) / norm(features)),
            Self::Preference { base, .. } | Self::Logistic(base) => base.cosine(features),
            _ => None,
        }
    }
}

/// A feature without weight does not count even if it is infinite, as the log-probability of another class can be.
fn weighted_sum(weights: &[f32], features: &[f32]) -> Option<f64> {
    let terms = weights.iter().zip(features).filter(|(weight, _)| **weight != 0.0);
    (weights.len() == features.len()).then(|| terms.map(|(weight, feature)| f64::from(weight * feature)).sum())
}

fn nearest(themes: &[Floats], closeness: impl Fn(&[f32]) -> Option<f64>) -> Option<Score> {
    let scores = (0..).zip(themes).filter_map(|(theme, centre)| Some(Score { value: closeness(centre)?, theme }));
    scores.max_by(|a, b| a.value.total_cmp(&b.value))
}

fn squared_distance(a: &[f32], b: &[f32]) -> Option<f64> {
    (a.len() == b.len()).then(|| a.iter().zip(b).map(|(a, b)| f64::from(a - b).powi(2)).sum())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_class_has_a_score_although_another_is_impossible() {
        let head = Head::Linear { weights: vec![1.0, 0.0].into(), bias: 0.0 };
        assert_eq!(head.score(&[-0.5, f32::NEG_INFINITY]).map(|score| score.value), Some(-0.5));
        assert_eq!(head.score(&[f32::NEG_INFINITY, -0.5]), None);
    }
}
