//! From what the user asked for to a head: classes, themes, prompts, preferences and questions. No model runs here.

mod classes;
mod examples;
mod hints;
mod preference;
mod prepare;
mod prompt;
mod questions;
mod themes;

pub use classes::class_names;
pub use preference::refit;
pub use prepare::{MAX_EXAMPLES, prepare, prepare_to_score};
pub use questions::most_informative;

/// The built-in models that goals take by default.
const CLASSIFIER: &str = "resnet18";
const EMBEDDING: &str = "dinov2";
