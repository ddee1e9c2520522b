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
        self.is_by_shape() || !self.start.excluded.is_empty() || !self.delivered.is_empty()
    }

    pub fn is_by_shape(&self) -> bool {
        self.start.spec.shape.min_size.is_some() || self.start.spec.filter.orientation.is_some()
    }

    pub fn rejects(&self, item: &Item, picture: &PictureInfo) -> Option<Cause> {
        // A search of format 1 scores thumbnails whatever its least size, so it must go by the source's word.
        let stated = item.size.filter(|_| self.start.spec.filter.min_size != self.start.spec.shape.min_size);
        if let Some(cause) = self.start.rejects_size(stated.unwrap_or(picture.size)) {
            Some(cause)
        } else if self.start.excluded.iter().any(|owned| owned.matches_trimmed(&picture.fingerprint)) {
            Some(Cause::Excluded)
        } else if self.delivered.iter().any(|delivered| delivered.is_copy_of(picture)) {
            Some(Cause::Duplicate)
        } else {
            None
        }
    }
}
