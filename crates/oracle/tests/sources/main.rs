//! Every source through the `Oracle` trait. Sites are stand-ins on loopback.

mod collections;
mod commands;
mod contract;
mod data_sets;
mod downloads;
mod folders;
mod manifests;
mod quirks;
mod recordings;
mod sites;
mod support;
mod tag_cells;
