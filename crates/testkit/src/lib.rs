//! Stand-in sites and harnesses for Tiara's tests.

mod process;
mod protocol;
mod stand_in;
pub mod synthetic;

pub use process::signal;
pub use protocol::Protocol;
pub use stand_in::{Fault, Kind, Request, StandIn, busiest_window, most_at_once};
