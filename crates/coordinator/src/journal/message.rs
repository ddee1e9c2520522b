use serde::{Deserialize, Serialize};
use tiara_core::{Command, ItemId};

/// A user's command, as the inbox and the journal keep it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Message {
    Extend { calls: Option<u32>, images: Option<u32> },
    Pause,
    Cancel,
    AddTag(String),
    BlockTag(String),
    Rate { item: ItemId, liked: bool },
    Reject { items: Vec<ItemId>, undo: bool },
}

impl From<Command> for Message {
    fn from(command: Command) -> Self {
        match command {
            Command::Extend { calls, images } => Self::Extend { calls, images },
            Command::Pause => Self::Pause,
            Command::Cancel => Self::Cancel,
            Command::AddTag(tag) => Self::AddTag(tag),
            Command::BlockTag(tag) => Self::BlockTag(tag),
            Command::Rate { item, liked } => Self::Rate { item, liked },
            Command::Reject { items, undo } => Self::Reject { items, undo },
        }
    }
}
