//! Leaves out the pictures that the user does not want, whatever their scores.

use std::sync::Arc;

use tiara_core::{Cause, Item};

use crate::journal::{PictureInfo, Start};

pub struct Screen {
    start: Arc<Start>,
    /// What the search's profile has delivered before.
    delivered: Vec<PictureInfo>,
}

impl Screen {
    pub fn new(start: Arc<Start>, delivered: Vec<PictureInfo>) -> Self {
        Self { start, delivered }
    }

    /// Whether any picture could be rejected.
    pub fn is_active(&self) -> bool {
        self.start.spec.shape.min_size.is_some() || !self.start.excluded.is_empty() || !self.delivered.is_empty()
    }

    pub fn rejects(&self, item: &Item, picture: &PictureInfo) -> Option<Cause> {
        if self.start.is_too_small(item.size.unwrap_or(picture.size)) {
            Some(Cause::TooSmall)
        } else if self.start.excluded.iter().any(|owned| owned.matches_trimmed(&picture.fingerprint)) {
            Some(Cause::Excluded)
        } else if self.delivered.iter().any(|delivered| delivered.is_copy_of(picture)) {
            Some(Cause::Duplicate)
        } else {
            None
        }
    }
}
