//! One cap on the bytes of the pixels that the whole process is decoding.

use parking_lot::{Condvar, Mutex};

/// Room for the largest picture, and for ordinary ones beside it.
const MAX_BYTES_AT_ONCE: u64 = super::MAX_BYTES + 120_000_000;

static RESERVED: Mutex<u64> = Mutex::new(0);
static RELEASED: Condvar = Condvar::new();
/// Held by the one who waits for room, so that small pictures cannot keep passing a large one.
static TURN: Mutex<()> = Mutex::new(());

pub(super) struct Reservation(u64);

impl Reservation {
    pub fn wait_for(bytes: u64) -> Self {
        let _turn = TURN.lock();
        let mut reserved = RESERVED.lock();
        RELEASED.wait_while(&mut reserved, |reserved| *reserved + bytes > MAX_BYTES_AT_ONCE);
        *reserved += bytes;
        Self(bytes)
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        *RESERVED.lock() -= self.0;
        RELEASED.notify_one();
    }
}
