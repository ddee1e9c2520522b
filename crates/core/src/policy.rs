use serde::{Deserialize, Serialize};

#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Hash,
    Serialize,
    Deserialize,
    strum::Display,
    strum::EnumString,
    strum::VariantNames,
    strum::VariantArray,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case", ascii_case_insensitive)]
pub enum PolicyKind {
    #[default]
    Pool,
    Tiara,
    TiaraS,
    Random,
    EpsilonGreedy,
    Ucb,
    AdaEpsilonGreedy,
    AdaUcb,
    Keyword,
}

/// A policy and its parameters. What is unset takes the policy's own default.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct PolicySpec {
    pub kind: PolicyKind,
    /// The weight of exploration.
    pub alpha: Option<f64>,
    /// The ridge penalty.
    pub lambda: Option<f64>,
    /// The chance of a random tag.
    pub epsilon: Option<f64>,
    /// A fixed number of steps in flight.
    pub window: Option<u32>,
}

/// What a policy believes of a tag.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TagEstimate {
    /// The tag's text.
    pub tag: String,
    /// The expected score of a picture with this tag.
    pub estimate: f64,
    /// Scored pictures that carry it.
    pub images: u32,
}
