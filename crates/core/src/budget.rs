use serde::{Deserialize, Serialize};

/// What a search may spend in total.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Budget {
    /// Requests to the source's API, retries included.
    pub calls: u32,
    /// Images scored successfully.
    pub images: u32,
}

impl Budget {
    pub const DEFAULT: Self = Self { calls: 50, images: 500 };

    /// With these totals, where they are given and higher.
    pub fn raised(self, calls: Option<u32>, images: Option<u32>) -> Self {
        Self { calls: self.calls.max(calls.unwrap_or(0)), images: self.images.max(images.unwrap_or(0)) }
    }

    /// Images tried, whether or not they could be scored.
    pub fn attempts(self) -> u32 {
        self.images.saturating_mul(2)
    }

    /// Pages from the cache, which cost no call.
    pub fn cached_pages(self) -> u32 {
        self.calls.saturating_mul(4)
    }
}
