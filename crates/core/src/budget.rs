use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::{ApiError, ApiResult, CollectionInfo, Quota, Shape, SourceInfo, TenantLimits};

/// The default budget gives this many results if one picture in five is good enough.
const RESULTS_OF_A_DEFAULT_BUDGET: u32 = 100;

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
    /// In place of a number of images: all of a collection's, with no cap on the calls.
    pub const ALL: u32 = u32::MAX;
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

    /// Whether it is the budget for scoring all of this collection.
    pub fn covers(self, collection: CollectionInfo) -> bool {
        self.images == collection.items && self.calls >= collection.items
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

/// The totals that a new search names.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
pub struct WantedBudget {
    pub calls: Option<u32>,
    pub images: Option<u32>,
}

impl WantedBudget {
    /// With numbers in place of `Budget::ALL`. A collection's calls cost nothing, so they take the tenant's limit,
    /// unless none is to be made.
    pub fn in_numbers(self, source: &SourceInfo, limits: &TenantLimits) -> ApiResult<Self> {
        if self.images != Some(Budget::ALL) {
            return Ok(self);
        }
        let refuse = |message| Err(ApiError::Invalid(message));
        match source.collection.map(|collection| collection.items) {
            None => refuse("only a collection can be scored whole: give --images a number".to_owned()),
            Some(items) if items > limits.images => refuse(format!(
                "the collection has {items} pictures, and a search may score {}: give --images a number",
                limits.images
            )),
            items => Ok(Self { calls: self.calls.filter(|calls| *calls == 0).or(Some(limits.calls)), images: items }),
        }
    }

    /// Fills in totals that grow with the number of results wanted. A plain folder is still scored whole.
    pub fn for_results(self, results: u32, source: &SourceInfo, limits: &TenantLimits) -> Self {
        if source.collection.is_some_and(|collection| !collection.has_manifest) {
            return self;
        }
        let scaled =
            |total: u32, most: u32| total.saturating_mul(results.div_ceil(RESULTS_OF_A_DEFAULT_BUDGET)).min(most);
        Self {
            calls: self.calls.or(Some(scaled(Budget::DEFAULT.calls, limits.calls))),
            images: self.images.or(Some(scaled(Budget::DEFAULT.images, limits.images))),
        }
    }

    /// Whoever names one total has a larger search in mind, so the quotas set the default only if neither is named.
    /// A folder's tags are too few to go by, so all of it is scored.
    pub fn settle(self, source: &SourceInfo, limits: &TenantLimits) -> Budget {
        let is_unset = self == Self::default();
        let default = if let Some(folder) = source.collection.filter(|it| !it.has_manifest && self.images.is_none()) {
            Budget { calls: limits.calls, images: folder.items }
        } else if is_unset {
            Budget::within_a_minute(&source.quota(), &source.image_limits.quota)
        } else {
            Budget::DEFAULT
        };
        Budget {
            calls: self.calls.unwrap_or(default.calls.min(limits.calls)),
            images: self.images.unwrap_or(default.images.min(limits.images)),
        }
    }
}

impl From<Budget> for WantedBudget {
    fn from(Budget { calls, images }: Budget) -> Self {
        Self { calls: Some(calls), images: Some(images) }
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

    #[test]
    fn the_quotas_set_the_default_only_if_no_total_is_named_and_a_tenants_limits_cap_it() {
        let mut source = SourceInfo::default();
        source.image_limits.quota = "150/1m".parse().unwrap();
        let limits = TenantLimits { calls: 30, ..TenantLimits::default() };
        let settled = |calls, images| WantedBudget { calls, images }.settle(&source, &limits);
        assert_eq!(settled(None, None), Budget { calls: 30, images: 115 });
        assert_eq!(settled(Some(40), None), Budget { calls: 40, images: 500 });
        assert_eq!(settled(None, Some(7)), Budget { calls: 30, images: 7 });
    }

    #[test]
    fn all_of_a_collection_is_its_size_if_the_tenant_may_score_that_many() {
        let limits = TenantLimits { calls: 300, images: 900, ..TenantLimits::default() };
        let settled = |items: Option<u32>, has_manifest, images| {
            let collection = items.map(|items| CollectionInfo { items, has_manifest, unsupported_files: 0 });
            let source = SourceInfo { collection, ..SourceInfo::default() };
            let wanted = WantedBudget { calls: None, images }.in_numbers(&source, &limits);
            wanted.ok().map(|wanted| wanted.settle(&source, &limits)).map(|budget| (budget.calls, budget.images))
        };
        assert_eq!(settled(Some(800), true, Some(Budget::ALL)), Some((300, 800)));
        assert_eq!(settled(Some(800), true, None), Some((50, 500)));
        assert_eq!(settled(Some(800), false, None), Some((300, 800)));
        assert_eq!(settled(Some(901), false, None), Some((300, 900)));
        assert_eq!(settled(Some(901), true, Some(Budget::ALL)), None);
        assert_eq!(settled(None, false, Some(Budget::ALL)), None);
    }
}
