//! Tiara as its users meet it: through the binary.

mod comparing;
mod fleet;
mod harness;
mod resuming;
mod scoring;
mod searching;
mod server;
mod settings;
mod sites;
mod web;
