//! Stand-in sites and harnesses for Tiara's tests.

mod command;
pub mod fleet;
mod process;
mod protocol;
pub mod redis;
mod stand_in;
pub mod synthetic;
pub mod tiny_siglip;

pub use command::command_for;
pub use process::{Daemon, eventually, free_port, signal};
pub use protocol::Protocol;
pub use stand_in::{Fault, Kind, Request, StandIn, busiest_window, most_at_once};
