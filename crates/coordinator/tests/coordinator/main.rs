//! The coordinator alone, in one process: a fake site and scorer, a real store, and a clock that skips every wait.

mod budgets;
mod failures;
mod fairness;
mod fakes;
mod identity;
mod inbox;
mod leases;
mod machine;
mod profiles;
mod ratings;
mod rounds;
mod simulation;
mod thresholds;
mod world;
