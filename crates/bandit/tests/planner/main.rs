//! The planner as a coordinator drives it, on a small made-up source.

mod endings;
mod evaluation;
mod journals;
mod paper;
mod prompts;
mod retries;
mod steering;
mod world;
