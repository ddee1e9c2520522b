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

/// A JPEG file as Pillow reads it, with its colour profile under a name that no reader knows.
pub fn without_colour_profile(path: &std::path::Path) -> Vec<u8> {
    let mut file = std::fs::read(path).expect("the photo is there");
    while let Some(at) = file.windows(12).position(|name| name == b"ICC_PROFILE\0") {
        file[at] = b'X';
    }
    file
}
