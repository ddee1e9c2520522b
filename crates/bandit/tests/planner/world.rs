//! A made-up source, embedding and objective, and a plain driver.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock};

use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;
use tiara_bandit::{Bed, Done, Next, Outcome, Planner, Setup};
use tiara_core::{Action, Budget, Decision, EmbedError, Embedder, Item, PolicyKind, PolicySpec, Tag, Vector};

pub const DIMENSIONS: usize = 18;
pub const SUBJECTS: usize = 12;
pub const PAGE_SIZE: u32 = 10;

/// Item `n` is about subject `n % SUBJECTS`. Its tags are that subject's, such as `s3-0`, and one of any subject.
pub static BED: LazyLock<Bed> = LazyLock::new(|| {
    let mut chance = Pcg64Mcg::seed_from_u64(0);
    let item = |n: usize| {
        let subject = n % SUBJECTS;
        let other = chance.random_range(0..SUBJECTS);
        let [first, second] = [0..2, 2..7].map(|range| chance.random_range(range));
        item(n, &[&format!("s{subject}-{first}"), &format!("s{subject}-{second}"), &format!("s{other}-7")])
    };
    Bed::new((0..1200).map(item).collect())
});

pub fn item(id: usize, tags: &[&str]) -> Arc<Item> {
    Arc::new(Item {
        id: id.to_string().into(),
        tags: tags.iter().map(|tag| Tag::new(tag)).collect(),
        ..Item::default()
    })
}

pub fn subject(id: &str) -> usize {
    id.parse::<usize>().unwrap() % SUBJECTS
}

/// From 0 to 1, and different for each item.
pub fn noise(id: &str) -> f64 {
    Pcg64Mcg::seed_from_u64(id.parse().unwrap()).random()
}

/// Subject 5 is the one to find.
pub fn reward(id: &str) -> f64 {
    3.0 * f64::from(subject(id) == 5) + noise(id)
}

/// Tags that agree up to a hyphen lie close together, and a sentence is the sum of its longer words.
#[derive(Default)]
pub struct Hyphens {
    pub embedded: AtomicUsize,
}

impl Embedder for Hyphens {
    fn identity(&self) -> &str {
        "hyphens"
    }

    fn dimensions(&self) -> usize {
        DIMENSIONS
    }

    fn embed(&self, texts: &[&str]) -> Result<Vec<Vector>, EmbedError> {
        self.embedded.fetch_add(texts.len(), Ordering::Relaxed);
        if texts.contains(&"unspeakable") {
            return Err(EmbedError("the model broke".to_owned()));
        }
        let random = |text: &str| -> [f32; DIMENSIONS] {
            let seed = text.bytes().fold(0_u64, |seed, byte| seed.wrapping_mul(257).wrapping_add(byte.into()));
            Pcg64Mcg::seed_from_u64(seed).random()
        };
        let word = |text: &str, at: usize| random(text.split('-').next().unwrap())[at] + 0.3 * random(text)[at] - 0.5;
        let vector = |text: &&str| {
            let words = || text.split(' ').filter(|word| word.len() > 2 || word == text);
            (0..DIMENSIONS).map(|at| words().map(|text| word(text, at)).sum()).collect()
        };
        Ok(texts.iter().map(vector).collect())
    }
}

pub fn setup(kind: PolicyKind, calls: u32, images: u32) -> Setup {
    Setup {
        policy: PolicySpec { kind, ..PolicySpec::default() },
        seed: 0,
        budget: Budget { calls, images },
        page_size: PAGE_SIZE,
        tags: Vec::new(),
        source_tags: (0..SUBJECTS).map(|subject| Tag::new(&format!("s{subject}-0"))).collect(),
        hints: if kind == PolicyKind::Keyword { vec![Tag::new("s5")] } else { Vec::new() },
        prompt: None,
        tags_at_once: 8,
        open_vocabulary: false,
        is_remote: false,
    }
}

pub fn planner(setup: Setup) -> Planner {
    Planner::new(setup, Arc::new(Hyphens::default())).unwrap()
}

/// What a healthy source and scorer give.
pub fn answer(action: &Action) -> Outcome {
    match action {
        Action::List { tag, cursor } => {
            Outcome::Listed { page: BED.page(tag, cursor.as_ref(), PAGE_SIZE, 0), calls: 1 }
        }
        Action::Score { item, .. } => Outcome::Scored { reward: reward(item), theme: 0 },
    }
}

#[derive(Debug, PartialEq)]
pub struct Steps(pub Vec<Decision>);

impl Steps {
    pub fn listed(&self) -> Vec<&str> {
        let tags = self.0.iter().filter_map(|decision| match &decision.action {
            Action::List { tag, .. } => Some(tag.query()),
            Action::Score { .. } => None,
        });
        tags.collect()
    }

    pub fn scored(&self) -> Vec<&str> {
        let items = self.0.iter().filter_map(|decision| match &decision.action {
            Action::Score { item, .. } => Some(&**item),
            Action::List { .. } => None,
        });
        items.collect()
    }

    pub fn share_of(&self, wanted: usize) -> f64 {
        self.scored().iter().filter(|id| subject(id) == wanted).count() as f64 / self.scored().len() as f64
    }
}

/// Reports each outcome at once, until the planner is done.
pub fn finish(planner: &mut Planner, mut answer: impl FnMut(&Action) -> Outcome) -> (Steps, Done) {
    let mut steps = Vec::new();
    loop {
        match planner.decide().unwrap() {
            Next::Step(decision) => {
                planner.report(decision.step, answer(&decision.action));
                steps.push(decision);
            }
            Next::Done(done) => return (Steps(steps), done),
            Next::Wait => panic!("it waits although nothing is in flight"),
        }
    }
}
