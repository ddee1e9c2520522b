//! Tiara's scoring: decoding pictures, running models and commands on them, and preparing objectives.

mod classes;
mod command;
mod decode;
mod hints;
mod lanes;
mod loaded;
mod local;
mod pictures;
mod preference;
mod prepare;
mod questions;
mod resize;
mod themes;

pub use classes::class_names;
pub use decode::sniff;
pub use local::LocalScorer;
pub use pictures::{analyse_in_turn, glance};
pub use preference::refit;
pub use prepare::{MAX_EXAMPLES, prepare, prepare_to_score};
pub use questions::most_informative;
pub use resize::thumbnail;
