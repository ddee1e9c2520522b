use tiara_core::{Budget, EmbedError, PolicyKind, PolicySpec, Tag};

const WIDEST_WINDOW: u32 = 1024;

/// All that a search's decisions depend on, apart from outcomes and the embedding.
#[derive(Clone, Debug)]
pub struct Setup {
    pub policy: PolicySpec,
    pub seed: u64,
    pub budget: Budget,
    pub page_size: u32,
    /// The user's own starting tags.
    pub tags: Vec<Tag>,
    /// The source's starting tags, commonest first. They are used when the user gave none.
    pub source_tags: Vec<Tag>,
    /// Words that probably lead to high scores, best first.
    pub hints: Vec<Tag>,
    /// The words that the objective scores by. Then the hints are its subject words, and go together.
    pub prompt: Option<String>,
    /// The most tags that one request may ask for together. Below 2, it takes one.
    pub tags_at_once: u32,
    /// Whether words that no page has shown may be asked for.
    pub open_vocabulary: bool,
    /// Whether each step waits for a round trip over a network.
    pub is_remote: bool,
}

#[derive(Clone, Debug, thiserror::Error)]
pub enum PlanError {
    #[error("{name} must be {allowed}, not {value}")]
    Parameter { name: &'static str, allowed: &'static str, value: f64 },
    #[error("the keyword policy needs words to start from: give a prompt, --class or --tags, or another policy")]
    NoHint,
    #[error("could not embed tags: {0}")]
    Embed(#[from] EmbedError),
    #[error("step {step} of the journal cannot be replayed: {reason}")]
    Replay { step: u32, reason: &'static str },
}

/// Checks a policy's parameters, so that a search can be refused before anything is loaded.
pub fn check_policy(policy: &PolicySpec) -> Result<(), PlanError> {
    let limits = [
        ("alpha", policy.alpha, 0.0..=1e6, "from 0 to 1e6"),
        ("lambda", policy.lambda, 1e-6..=1e6, "from 1e-6 to 1e6"),
        ("epsilon", policy.epsilon, 0.0..=1.0, "from 0 to 1"),
        ("window", policy.window.map(f64::from), 1.0..=f64::from(WIDEST_WINDOW), "from 1 to 1024"),
    ];
    for (name, value, range, allowed) in limits {
        if let Some(value) = value.filter(|value| !range.contains(value)) {
            return Err(PlanError::Parameter { name, allowed, value });
        }
    }
    Ok(())
}

impl Setup {
    pub(crate) fn check(&self) -> Result<(), PlanError> {
        if self.policy.kind == PolicyKind::Keyword && self.hints.is_empty() && self.tags.is_empty() {
            return Err(PlanError::NoHint);
        }
        check_policy(&self.policy)
    }
}
