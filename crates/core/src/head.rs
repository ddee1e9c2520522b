use serde::{Deserialize, Serialize};

/// The small, pure last step from a model's features to a score.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Head {
    Output { index: usize },
    Linear { weights: Vec<f32>, bias: f32 },
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Score {
    pub value: f64,
    /// Which of a board's themes the picture is nearest; 0 where there is only one.
    pub theme: u16,
}

impl Head {
    /// `None` where the features give no finite score.
    pub fn score(&self, features: &[f32]) -> Option<Score> {
        let value = match self {
            Self::Output { index } => *features.get(*index)?,
            Self::Linear { weights, bias } => weights.iter().zip(features).map(|(w, x)| w * x).sum::<f32>() + bias,
        };
        value.is_finite().then_some(Score { value: value.into(), theme: 0 })
    }
}
