//! Predicts how much of a tag's next page will be new. Sources differ widely here (a large site fills every page,
//! and a small collection seldom does), so this is a Bayesian logistic regression that learns from each page.

use nalgebra::{SMatrix, SVector};

use super::tag_counts::Count;

/// The prior mean and standard deviation of each sign's weight, fitted to the pages of the tuning searches.
const PRIOR: [(f32, f32); SIGNS] = [
    (2.8, 0.7),   // a constant
    (0.45, 0.15), // unlisted items, by capture and recapture
    (0.25, 0.15), // known carriers
    (0.5, 0.4),   // routes
    (-1.1, 0.6),  // already opened
    (-1.5, 0.8),  // the share that its pages have covered
    (0.6, 0.4),   // frequency
    (0.6, 1.0),   // never seen, and our guess
    (0.5, 1.0),   // never seen, and named by the source
    (0.25, 0.12), // plainness
];
const SIGNS: usize = 10;
/// A prompt leads to rare words far more often than scores do, so in its search the two signs of a tag that was never
/// seen start from this weight.
const UNSEEN_BY_PROMPT: f32 = -0.5;
const UNSEEN_SIGNS: [usize; 2] = [7, 8];
type Signs = SVector<f32, SIGNS>;

/// What is known of a tag's size before asking for it.
#[derive(Clone, Copy)]
pub struct Evidence {
    /// An estimate of its unlisted items, from how likely each listed one was to be missed.
    pub unlisted: f32,
    pub count: Count,
    /// How common the word is said to be.
    pub frequency: f32,
    /// Whether the source named it, rather than we.
    pub from_source: bool,
    /// How near it lies to everyday words, in standard deviations.
    pub plainness: f32,
}

/// The features of one request, and the room on its page that new items compete for.
#[derive(Clone, Copy)]
pub struct Request {
    signs: Signs,
    crowding: f32,
    is_guess: bool,
}

pub struct Supply {
    page_size: f32,
    /// They give the logarithm of the number of unlisted items.
    weights: Signs,
    covariance: SMatrix<f32, SIGNS, SIGNS>,
    /// Our own words that were asked for unseen, and those that proved to be tags. A source may use other words.
    guesses: f32,
    hits: f32,
}

impl Supply {
    pub fn new(page_size: u32, by_prompt: bool) -> Self {
        let mut weights = Signs::from(PRIOR.map(|(weight, _)| weight));
        if by_prompt {
            UNSEEN_SIGNS.into_iter().for_each(|sign| weights[sign] = UNSEEN_BY_PROMPT);
        }
        let deviations = Signs::from(PRIOR.map(|(_, deviation)| deviation));
        let covariance = SMatrix::from_diagonal(&deviations.component_mul(&deviations));
        Self { page_size: page_size.max(1) as f32, weights, covariance, guesses: 0.0, hits: 0.0 }
    }

    pub fn request(&self, evidence: Evidence) -> Request {
        let Evidence { count, unlisted, frequency, from_source, plainness } = evidence;
        let is_guess = count.carriers == 0 && !from_source;
        let signs = Signs::from([
            1.0,
            (unlisted + 0.5).ln(),
            (count.carriers as f32 + 0.5).ln(),
            (count.routes as f32 + 0.5).ln(),
            f32::from(count.listed > 0),
            count.coverage(),
            frequency,
            f32::from(is_guess),
            f32::from(count.carriers == 0 && from_source),
            plainness,
        ]);
        Request { signs, crowding: self.page_size + count.duplicates() as f32, is_guess }
    }

    /// The share of a full page that is expected to be new.
    pub fn new_share(&self, request: &Request) -> f32 {
        let exists = if request.is_guess { (self.hits + 1.0) / (self.guesses + 1.0) } else { 1.0 };
        exists * self.share_if_it_exists(request)
    }

    /// The same for a request with so many unlisted items, and so many known ones that it would list again.
    pub fn share_of(&self, unlisted: f32, duplicates: u32) -> f32 {
        unlisted / (unlisted + duplicates as f32 + self.page_size)
    }

    pub fn unlisted(&self, request: &Request) -> f32 {
        self.weights.dot(&request.signs).min(30.0).exp()
    }

    fn share_if_it_exists(&self, request: &Request) -> f32 {
        1.0 / (1.0 + request.crowding * (-self.weights.dot(&request.signs)).min(30.0).exp())
    }

    /// One step of an extended Kalman filter. A page counts as a few trials, since its items come or fail together.
    pub fn learn(&mut self, request: &Request, new_items: usize) {
        const TRIALS: f32 = 3.0;
        if request.is_guess {
            self.guesses += 1.0;
            self.hits += f32::from(new_items > 0);
        }
        let expected = self.share_if_it_exists(request);
        let found = (new_items as f32 / self.page_size).min(1.0);
        let information = TRIALS * (expected * (1.0 - expected)).max(0.05);
        let gain = self.covariance * request.signs;
        let damping = 1.0 / (1.0 + information * gain.dot(&request.signs));
        self.weights += gain * (damping * TRIALS * (found - expected));
        self.covariance -= gain * gain.transpose() * (damping * information);
    }
}
