//! What is stored of a search, and the fold that turns its events into its state.
//!
//! These types are the stored format. A change that older records cannot meet needs a step in `migrations`.

mod coverage;
mod event;
mod failures;
mod message;
mod migrations;
mod packed;
mod progress;
mod reader;
mod report;
mod start;
mod status;
mod stop;
mod versions;

pub use event::{Event, KnownScore, Observation, PictureInfo, Standing};
pub use message::Message;
pub use packed::PackedItem;
pub use progress::{Found, Progress};
pub use reader::{Reader, Readers, fold};
pub use report::Order;
pub use start::{Spec, Start};
pub use status::{Status, Wait};
pub use stop::{Stop, StopKind};
pub use versions::Versioned;
