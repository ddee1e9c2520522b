use serde::{Deserialize, Serialize};

/// A summary of how a picture looks, which resizing and recompression barely change.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fingerprint(pub u128);

impl Fingerprint {
    /// Whether the two are copies of one picture.
    pub fn matches(&self, other: &Self) -> bool {
        (self.0 ^ other.0).count_ones() <= 8
    }
}
