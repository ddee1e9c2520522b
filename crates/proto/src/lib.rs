//! Tiara's gRPC messages and services, and their conversions to and from the core's types.

mod account;
mod results;
mod spec;
mod status;
mod worker;

use std::collections::{BTreeMap, HashMap};

pub use account::credential_from;
use prost_types::Timestamp;
pub use spec::{attached, read_orientation};
pub use status::{from_status, to_status};
use tiara_core::{ApiError, ApiResult, Cause};

#[allow(clippy::large_enum_variant)]
pub mod v1 {
    tonic::include_proto!("tiara.v1");
}

/// For reflection.
pub const DESCRIPTORS: &[u8] = tonic::include_file_descriptor_set!("descriptors");

pub fn required<T>(field: Option<T>, name: &str) -> ApiResult<T> {
    field.ok_or_else(|| ApiError::Invalid(format!("the field {name} is required")))
}

pub fn timestamp(unix_millis: u64) -> Timestamp {
    Timestamp { seconds: (unix_millis / 1000) as i64, nanos: (unix_millis % 1000 * 1_000_000) as i32 }
}

pub fn unix_millis(time: Timestamp) -> u64 {
    (time.seconds.max(0) as u64).saturating_mul(1000).saturating_add(time.nanos.max(0) as u64 / 1_000_000)
}

fn all<A: Into<B>, B>(values: Vec<A>) -> Vec<B> {
    values.into_iter().map(Into::into).collect()
}

fn name_causes(counts: BTreeMap<Cause, u32>) -> HashMap<String, u32> {
    counts.into_iter().map(|(cause, count)| (cause.to_string(), count)).collect()
}

/// A newer peer may know causes that we do not.
fn read_cause(name: &str) -> Cause {
    name.parse().unwrap_or(Cause::Unreadable)
}

fn read_causes(counts: HashMap<String, u32>) -> BTreeMap<Cause, u32> {
    counts.into_iter().map(|(name, count)| (read_cause(&name), count)).collect()
}
