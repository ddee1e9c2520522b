//! The store's time, which never goes back.
//!
//! Permits and leases hold moments in the near future. If the machine's clock were set back, they would all last that
//! much longer. So the store notes the latest time that it has seen, and adds any step back to an offset.

use std::sync::Arc;

/// Gives milliseconds since 1970.
pub type Clock = Arc<dyn Fn() -> i64 + Send + Sync>;

/// Milliseconds between notes of the latest time. The store's time can go back by no more than this.
pub(crate) const NOTED_EVERY: i64 = 1000;

pub(crate) fn system_time() -> i64 {
    tiara_core::unix_millis() as i64
}
