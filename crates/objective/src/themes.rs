//! Sorts a board of examples into themes, so that results resemble one of them and not their average.

use std::sync::Arc;

use tiara_core::{Floats, dot, unit};

/// Groups are one theme when their pictures' features correlate this much, on average.
const SAME_THEME: f32 = 0.2;
const MAX_THEMES: usize = 10;
/// The groups kept while examples are added. A limit makes the time linear in the size of the board.
const MAX_GROUPS: usize = 64;

/// The examples of each theme by their positions, the largest theme first.
pub(crate) fn find(examples: &[Arc<[f32]>]) -> Vec<Vec<usize>> {
    let mut groups = Groups::default();
    for (position, example) in examples.iter().enumerate() {
        // Centring makes unrelated pictures score near 0 also where features are never negative, as a ResNet's are.
        let average = example.iter().sum::<f32>() / example.len() as f32;
        groups.add(vec![position], unit(&example.iter().map(|value| value - average).collect::<Vec<_>>()));
        if groups.0.len() > MAX_GROUPS {
            groups.merge_once(MAX_GROUPS);
        }
    }
    while groups.merge_once(MAX_THEMES) {}
    let mut themes: Vec<_> = groups.0.into_iter().map(|group| group.members).collect();
    themes.iter_mut().for_each(|members| members.sort_unstable());
    themes.sort_by_key(|members| (std::cmp::Reverse(members.len()), members[0]));
    themes
}

/// The mean of each theme's examples, as `view` shows them.
pub(crate) fn centres(examples: &[Arc<[f32]>], themes: &[Vec<usize>], view: fn(&[f32]) -> Vec<f32>) -> Vec<Floats> {
    themes.iter().map(|members| mean(members.iter().map(|&member| view(&examples[member]))).into()).collect()
}

/// The mean of some vectors of one length.
pub(crate) fn mean<V: AsRef<[f32]>>(vectors: impl ExactSizeIterator<Item = V>) -> Vec<f32> {
    let count = vectors.len() as f32;
    let mut sum = Vec::new();
    for vector in vectors {
        sum.resize(vector.as_ref().len(), 0.0);
        sum.iter_mut().zip(vector.as_ref()).for_each(|(sum, value)| *sum += value / count);
    }
    sum
}

#[derive(Default)]
struct Groups(Vec<Group>);

struct Group {
    members: Vec<usize>,
    centre: Vec<f32>,
    /// The centre's product with that of each earlier group, which is their members' mean correlation, and last
    /// with itself.
    products: Vec<f32>,
}

impl Groups {
    fn add(&mut self, members: Vec<usize>, centre: Vec<f32>) {
        let centres = self.0.iter().map(|group| &group.centre).chain([&centre]);
        let products = centres.map(|other| dot(other, &centre)).collect();
        self.0.push(Group { members, centre, products });
    }

    fn remove(&mut self, index: usize) -> Group {
        self.0[index + 1..].iter_mut().for_each(|later| _ = later.products.remove(index));
        self.0.remove(index)
    }

    /// Merges the two most alike if they are one theme. Failing that, if there are more than `limit`, it merges the
    /// two that lose the least by it (Ward's rule), so that strays join up before large themes do.
    fn merge_once(&mut self, limit: usize) -> bool {
        let pairs = || (0..self.0.len()).flat_map(|later| (0..later).map(move |earlier| (earlier, later)));
        let product = |(earlier, later): (usize, usize)| self.0[later].products[earlier];
        let loss = |(a, b): (usize, usize)| {
            let sizes = [a, b].map(|index| self.0[index].members.len() as f32);
            (product((a, a)) + product((b, b)) - 2.0 * product((a, b))) * sizes[0] * sizes[1] / (sizes[0] + sizes[1])
        };
        let alike =
            pairs().max_by(|&a, &b| product(a).total_cmp(&product(b))).filter(|&pair| product(pair) >= SAME_THEME);
        let forced = || pairs().filter(|_| self.0.len() > limit).min_by(|&a, &b| loss(a).total_cmp(&loss(b)));
        let Some((earlier, later)) = alike.or_else(forced) else { return false };
        let (b, a) = (self.remove(later), self.remove(earlier));
        let share = b.members.len() as f32 / (a.members.len() + b.members.len()) as f32;
        let centre = a.centre.iter().zip(&b.centre).map(|(a, b)| a + share * (b - a)).collect();
        self.add([a.members, b.members].concat(), centre);
        true
    }
}
