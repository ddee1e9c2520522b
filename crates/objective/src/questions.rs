//! Chooses the pictures to ask a person about.

use std::sync::Arc;

use tiara_core::{Head, dot, evenly, moments, unit};

use crate::themes::mean;

/// Exploring compares every pair of these, so they are a sample.
const MAX_EXPLORED: usize = 512;
/// How much a picture's likeness to one already asked about counts against it, in standard deviations of the score.
const REDUNDANCY: f32 = 3.0;

/// The positions of up to `count` candidates whose ratings would teach `head` the most, the best first.
///
/// Until something is wanted, they are typical of the kinds of picture not yet asked about. After that they are the
/// likeliest to be wanted, unlike each other: wanted pictures are rare, so that is where the head is least sure.
pub fn most_informative(
    head: &Head,
    rated: &[(Arc<[f32]>, bool)],
    candidates: &[Arc<[f32]>],
    count: usize,
) -> Vec<usize> {
    let open: Vec<_> =
        (0..candidates.len()).filter(|&at| rated.iter().all(|(features, _)| *features != candidates[at])).collect();
    let centre = mean(evenly(candidates, MAX_EXPLORED).map(|features| unit(features)));
    let direction =
        |features: &[f32]| unit(&unit(features).iter().zip(&centre).map(|(a, b)| a - b).collect::<Vec<_>>());
    let directions = |positions: &[usize]| positions.iter().map(|&at| direction(&candidates[at])).collect::<Vec<_>>();
    if rated.iter().any(|(_, wanted)| *wanted) {
        let score = |at: usize| head.score(&candidates[at]).map(|score| (at, score.value));
        let (open, scores): (Vec<_>, Vec<_>) = open.into_iter().filter_map(score).unzip();
        exploit(&scores, &directions(&open), count).into_iter().map(|at| open[at]).collect()
    } else {
        let open: Vec<_> = evenly(&open, MAX_EXPLORED.max(count)).copied().collect();
        let asked: Vec<_> = rated.iter().map(|(features, _)| direction(features)).collect();
        explore(&asked, &directions(&open), count).into_iter().map(|at| open[at]).collect()
    }
}

/// Greedy facility location: each choice is the picture that stands best for those that none stands for yet.
fn explore(asked: &[Vec<f32>], pictures: &[Vec<f32>], count: usize) -> Vec<usize> {
    let likeness_to = |other: &Vec<f32>| pictures.iter().map(|picture| dot(picture, other)).collect::<Vec<_>>();
    let likeness: Vec<_> = pictures.iter().map(likeness_to).collect();
    let mut covered = vec![0.0; pictures.len()];
    asked.iter().for_each(|asked| raise(&mut covered, likeness_to(asked)));
    let gain =
        |at: usize, covered: &[f32]| likeness[at].iter().zip(covered).map(|(new, old)| (new - old).max(0.0)).sum();
    choose(covered, count, gain, |at| likeness[at].clone())
}

fn exploit(scores: &[f64], pictures: &[Vec<f32>], count: usize) -> Vec<usize> {
    let (centre, spread) = moments(scores);
    let merit = |at: usize, covered: &[f32]| {
        ((scores[at] - centre) / spread.max(f64::MIN_POSITIVE)) as f32 - REDUNDANCY * covered[at]
    };
    choose(vec![0.0; pictures.len()], count, merit, |at| {
        pictures.iter().map(|other| dot(other, &pictures[at])).collect()
    })
}

/// Takes the picture of most merit, `count` times. `covered` is each picture's likeness to the nearest one taken.
fn choose(
    mut covered: Vec<f32>,
    count: usize,
    merit: impl Fn(usize, &[f32]) -> f32,
    likeness_to: impl Fn(usize) -> Vec<f32>,
) -> Vec<usize> {
    let mut chosen = Vec::new();
    while chosen.len() < count {
        let merits = (0..covered.len()).filter(|at| !chosen.contains(at)).map(|at| (at, merit(at, &covered)));
        let Some((best, _)) = merits.max_by(|(_, a), (_, b)| a.total_cmp(b)) else { break };
        raise(&mut covered, likeness_to(best));
        chosen.push(best);
    }
    chosen
}

fn raise(levels: &mut [f32], to: Vec<f32>) {
    levels.iter_mut().zip(to).for_each(|(level, to)| *level = level.max(to));
}
