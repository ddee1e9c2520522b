use std::collections::HashMap;

use super::Fingerprint;
use super::coarse::{CELL_TOLERANCE, Coarse, SIDE};

/// Finds copies among many pictures without comparing each with all the others.
///
/// Pictures are grouped by the brightness of a few cells. A copy's lie within `CELL_TOLERANCE`, so few buckets can hold one.
#[derive(Default)]
pub struct FingerprintSet<'a>(HashMap<u32, Vec<&'a Fingerprint>>);

/// Far enough apart to differ, and clear of a drawing's empty margin.
const KEY_CELLS: [usize; 4] = [3 * SIDE + 4, 4 * SIDE + 8, 7 * SIDE + 3, 8 * SIDE + 7];

impl<'a> FingerprintSet<'a> {
    pub fn insert(&mut self, fingerprint: &'a Fingerprint) {
        for bucket in fingerprint.coarse_views().flat_map(|view| buckets(view, 0)) {
            self.0.entry(bucket).or_default().push(fingerprint);
        }
    }

    pub fn has_copy_of(&self, fingerprint: &Fingerprint) -> bool {
        let buckets = fingerprint.coarse_views().flat_map(|view| buckets(view, CELL_TOLERANCE));
        buckets.filter_map(|bucket| self.0.get(&bucket)).flatten().any(|kept| kept.matches(fingerprint))
    }
}

/// The buckets of the pictures whose cells are within `reach` of this one's.
fn buckets(view: Coarse, reach: u8) -> Vec<u32> {
    let band = |level: u8| u32::from(level / (2 * CELL_TOLERANCE));
    KEY_CELLS.iter().fold(vec![0], |buckets, &cell| {
        let level = view.brightness[cell];
        let bands = band(level.saturating_sub(reach))..=band(level.saturating_add(reach));
        buckets.iter().flat_map(|bucket| bands.clone().map(move |band| bucket << 8 | band)).collect()
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_set_finds_exactly_the_copies_that_comparing_finds() {
        let with_level = |level: u8| {
            let mut values: Vec<u8> = (0..Coarse::BYTES).map(|at| (at * 37) as u8).collect();
            KEY_CELLS.iter().for_each(|cell| values[1 + cell] = level);
            Fingerprint(values)
        };
        let all: Vec<_> = (0..=255).map(with_level).collect();
        assert!(all[0].matches(&all[8]) && !all[0].matches(&all[9]));
        for kept in &all {
            let mut set = FingerprintSet::default();
            set.insert(kept);
            assert!(all.iter().all(|other| set.has_copy_of(other) == kept.matches(other)));
        }
    }
}
