//! Runs Tiara's searches: budgets, quotas and fair shares.
//!
//! A [`Coordinator`] is the same on a laptop and in a fleet; only the [`Parts`] behind its seams differ.
//! `api` takes requests, `scheduler` holds leases, `run` runs one search, `fetch` gets its pages, pictures and
//! features, `tenants` keeps accounts and profiles, and `journal` defines what is stored. Each uses only those after it.

mod access;
mod api;
mod codec;
mod coordinator;
mod fair;
mod fetch;
mod halt;
mod housekeeping;
mod journal;
mod metrics;
mod outages;
mod parts;
mod run;
mod scheduler;
mod tenants;
mod threads;
mod trace;

pub use access::{Access, Caller};
pub use api::{Probe, Session, SourceScorer, TenantSlots};
pub use coordinator::Coordinator;
pub use parts::{CoordinatorSettings, Parts};
pub use scheduler::Role;
pub use tenants::Tenants;
pub use trace::{current_traceparent, follow_traceparent};
