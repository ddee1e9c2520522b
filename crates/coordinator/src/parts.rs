use std::sync::Arc;
use std::time::Duration;

use serde::Deserialize;
use tiara_core::{Embedders, Oracle, Scorer, Secret, Sources};
use tiara_store::{Cache, Store};

use crate::threads::cores;

/// What a coordinator is made of.
pub struct Parts {
    pub store: Arc<dyn Store>,
    pub cache: Arc<dyn Cache>,
    pub sources: Arc<dyn Sources>,
    pub oracle: Arc<dyn Oracle>,
    pub scorer: Arc<dyn Scorer>,
    pub embedders: Arc<dyn Embedders>,
    pub settings: CoordinatorSettings,
    /// Seals the site keys that are kept in the store.
    pub sealing_key: Option<Secret>,
}

/// The `coordinator` table of the settings.
#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct CoordinatorSettings {
    /// Images at the scorers at once. More keep many workers or a GPU busy; the rest queue here, fairly.
    pub scoring_slots: usize,
    /// Mebibytes of images between download and score.
    pub image_memory: usize,
    /// How long a server keeps a search after it has stopped.
    #[serde(with = "humantime_serde")]
    pub keep_searches: Duration,
}

impl Default for CoordinatorSettings {
    fn default() -> Self {
        Self { scoring_slots: 32.max(4 * cores()), image_memory: 256, keep_searches: Duration::from_secs(30 * 86_400) }
    }
}
