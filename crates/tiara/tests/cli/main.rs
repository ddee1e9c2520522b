//! Tiara as its users meet it: through the binary.

mod harness;
mod resuming;
mod searching;
mod settings;
mod sites;
