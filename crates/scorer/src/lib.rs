//! Runs models and users' commands on pictures, in this process.

mod command;
mod frame;
mod lanes;
mod loaded;
mod local;

pub use local::LocalScorer;
