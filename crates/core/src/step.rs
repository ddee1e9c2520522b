use serde::{Deserialize, Serialize};

use crate::{Cursor, ItemId, Tag};

/// One thing for the coordinator to do.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    List {
        tag: Tag,
        cursor: Option<Cursor>,
    },
    /// `tag` is the one that led to the item.
    Score {
        item: ItemId,
        tag: Tag,
    },
}

/// A step that was decided, with all that replaying it needs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Decision {
    /// Counts from 0.
    pub step: u32,
    /// The policy had seen the reported outcomes of the steps below this one, and no others.
    pub seen: u32,
    pub action: Action,
}
