use std::collections::HashMap;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tiara_core::Secret;

use super::DAY;

/// OAuth tokens by account. They stay in memory, and a new process signs in again.
#[derive(Default)]
pub struct Tokens(Mutex<HashMap<String, (Secret, Instant)>>);

impl Tokens {
    pub fn get(&self, account: &str) -> Option<Secret> {
        self.0.lock().get(account).filter(|(_, expiry)| *expiry > Instant::now()).map(|(token, _)| token.clone())
    }

    pub fn keep(&self, account: String, token: Secret, lifetime: Duration) {
        let mut tokens = self.0.lock();
        let now = Instant::now();
        tokens.retain(|_, (_, expiry)| *expiry > now);
        // Renewing early spares a call that would only be refused.
        tokens.insert(account, (token, now + lifetime.min(DAY).mul_f32(0.9)));
    }

    pub fn forget(&self, account: &str) {
        self.0.lock().remove(account);
    }
}
