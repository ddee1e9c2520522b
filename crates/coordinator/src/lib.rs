//! Runs Tiara's searches: budgets, quotas and fair shares.
//!
//! A [`Coordinator`] is the same on a laptop and in a fleet; only the [`Parts`] behind its seams differ.

mod access;
mod coordinator;
mod credentials;
mod event;
mod fair;
mod gateway;
mod metrics;
mod outages;
mod prior;
mod progress;
mod readers;
mod report;
mod runner;
mod services;
mod session;
mod stop;
mod stowed;
mod tenants;
mod threads;
mod trace;
mod turns;

pub use access::{Access, Caller};
pub use coordinator::{Coordinator, Role};
pub use services::{CoordinatorSettings, Parts, open_embedder};
pub use session::{Examination, Probe, Session};
pub use tenants::Tenants;
pub use trace::{current_traceparent, follow_traceparent};
pub use turns::Turns;
