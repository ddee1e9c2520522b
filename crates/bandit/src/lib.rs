//! Tiara's search policies and their evaluation. Nothing here does I/O or reads a clock, and all chance is seeded.
//!
//! A [`Planner`] says which page to list or which item to score next, and is told what came of it.

mod arms;
mod bed;
mod catalog;
mod ledger;
mod opening;
mod planner;
mod policy;
mod pool;
mod setup;
mod simd;
mod trial;
mod vectors;

pub use bed::Bed;
pub use planner::{Done, Next, Outcome, Planner};
pub use setup::{PlanError, Setup, check_policy};
pub use trial::{Find, Rewards, Run, Trial};
