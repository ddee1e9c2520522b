//! Tiara as its users meet it: through the binary.

mod cases;
mod comparing;
mod fleet;
mod folders;
mod fuzzing;
mod harness;
mod limits;
mod machine;
mod prompts;
mod resuming;
mod rounds;
mod scoring;
mod searching;
mod server;
mod settings;
mod sites;
mod stored;
mod web;
