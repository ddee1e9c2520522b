//! What a search will cost, in words, before it starts.

use std::time::Duration;

use crate::{Budget, Quota, SourceInfo, counted};

const DAY: Duration = Duration::from_secs(24 * 3600);

impl SourceInfo {
    /// What the budget allows, how long the quotas make that take, and what would raise them.
    pub fn cost_in_words(&self, budget @ Budget { calls, images }: Budget) -> String {
        let quota = &self.quota();
        let image_quota = &self.image_limits.quota;
        let mut sentences = vec![match self.collection {
            Some(collection) if budget.covers(collection) => {
                format!("It scores the whole collection of {}, the likeliest first.", counted(images, "picture"))
            }
            _ => format!("It makes at most {calls} calls and scores at most {images} images."),
        }];
        if !quota.0.is_empty() || !image_quota.0.is_empty() {
            let wait = quota.time_for(calls).max(image_quota.time_for(images));
            sentences.push(format!("The source's quotas allow that in {}.", roughly(wait)));
        }
        let daily = [(quota, "calls"), (image_quota, "downloads")];
        let daily: Vec<_> =
            daily.iter().filter_map(|(quota, what)| Some(format!("{} {what}", a_day(quota)?))).collect();
        if !daily.is_empty() {
            sentences.push(format!("They allow {} a day.", daily.join(" and ")));
        }
        sentences.extend(self.api.as_ref().and_then(|api| api.quota_advice.clone()));
        sentences.join(" ")
    }
}

fn a_day(quota: &Quota) -> Option<u32> {
    quota.0.iter().find(|window| window.period == DAY).map(|window| window.requests)
}

fn roughly(time: Duration) -> String {
    let about = |unit: f64, name| format!("about {} {name}", (time.as_secs_f64() / unit).round());
    match time.as_secs() {
        0..60 => "under a minute".to_owned(),
        60..90 => "about a minute".to_owned(),
        90..5400 => about(60., "minutes"),
        5400..172_800 => about(3600., "hours"),
        _ => about(86_400., "days"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{ApiTerms, Limits};

    #[test]
    fn the_cost_names_the_wait_the_days_allowance_and_the_advice() {
        let limits = |quota: &str| Limits { quota: quota.parse().unwrap(), concurrency: None };
        let api =
            ApiTerms { limits: limits("20/1m,200/1d"), quota_advice: Some("Get a key.".into()), ..Default::default() };
        let site = SourceInfo { api: Some(api), image_limits: limits("150/1m,1000/1d"), ..SourceInfo::default() };
        assert_eq!(
            site.cost_in_words(Budget::DEFAULT),
            "It makes at most 50 calls and scores at most 500 images. The source's quotas allow that in about 3 \
             minutes. They allow 200 calls and 1000 downloads a day. Get a key."
        );
        assert!(site.cost_in_words(Budget { calls: 18, images: 115 }).contains("in under a minute."));
        assert!(site.cost_in_words(Budget { calls: 18, images: 1001 }).contains("in about 24 hours."));
        assert!(SourceInfo::default().cost_in_words(Budget::DEFAULT).ends_with("500 images."));
    }
}
