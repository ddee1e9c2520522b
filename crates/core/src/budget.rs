use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::{Quota, Shape};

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
    const SMALLEST_DEFAULT: Self = Self { calls: 10, images: 60 };

    /// The budget of a search that names none: what the quotas allow in a minute, less a tenth for failures and the
    /// downloads of an export.
    pub fn within_a_minute(api: &Quota, image_host: &Quota) -> Self {
        let usable = |quota: &Quota| {
            let allowed = quota.allows_within(Duration::from_secs(60));
            allowed - allowed / 10
        };
        let images = usable(image_host).saturating_sub(Shape::default().top);
        Self {
            calls: usable(api).clamp(Self::SMALLEST_DEFAULT.calls, Self::DEFAULT.calls),
            images: images.clamp(Self::SMALLEST_DEFAULT.images, Self::DEFAULT.images),
        }
    }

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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_default_fits_a_minute_of_the_quotas_within_its_bounds() {
        for (api, image_host, calls, images, wait) in [
            ("20/1m,200/1d", "150/1m,1000/1d", 18, 115, 0),
            ("100/1m,10000/1d", "500/1m", 50, 430, 0),
            ("4/1s,10/1m", "2/10s", 10, 60, 290),
            ("3400/1h", "3/1s", 50, 142, 47),
            ("unlimited", "unlimited", 50, 500, 0),
        ] {
            let image_host: Quota = image_host.parse().unwrap();
            assert_eq!(Budget::within_a_minute(&api.parse().unwrap(), &image_host), Budget { calls, images });
            assert_eq!(image_host.time_for(images), Duration::from_secs(wait));
        }
    }
}
