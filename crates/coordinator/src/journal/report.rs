//! Chooses a search's results from all that it scored.

use std::collections::{BTreeMap, HashMap, HashSet};

use tiara_core::{
    Cause, Checkpoint, FingerprintSet, Hit, Item, MATCH_SCORE, Report, Score, Selection, Summary, Tag, counted,
    tag_name,
};

use super::{Found, Progress};

#[derive(Clone, Copy, PartialEq)]
pub enum Order {
    BestFirst,
    ThemesInTurn,
}

impl Progress {
    fn sort_best_first(&self, scored: &mut [(&Found, Score)]) {
        let reward = |score: Score| self.start.objective.reward(score.value);
        scored.sort_by(|a, b| reward(b.1).total_cmp(&reward(a.1)).then_with(|| a.0.item.id.cmp(&b.0.item.id)));
    }

    /// The best pictures. Copies fold into one, and a board's themes take turns, so a larger `top` only adds to the end.
    pub fn results(&self, selection: &Selection) -> Vec<(&Found, Score)> {
        self.choose(selection).0
    }

    /// Also counts the copies that would otherwise be among them.
    fn choose(&self, selection: &Selection) -> (Vec<(&Found, Score)>, u32) {
        let shape = &self.start.spec.shape;
        let threshold = self.start.threshold();
        let is_good = |(_, score): &(&Found, Score)| self.start.objective.reward(score.value) >= threshold;
        let mut ranked: Vec<_> = self.candidates().filter(is_good).collect();
        self.sort_best_first(&mut ranked);
        let mut themes = BTreeMap::<u16, Vec<_>>::new();
        for candidate in ranked.into_iter().rev() {
            themes.entry(candidate.1.theme).or_default().push(candidate);
        }

        let wanted_tag = selection.tag.as_deref().map(tag_name);
        let top = selection.top.unwrap_or(shape.top) as usize;
        let mut results: Vec<(&Found, Score)> = Vec::new();
        let mut files = HashSet::new();
        let mut fingerprints = FingerprintSet::default();
        // A rejected picture must not come back as its own copy.
        for picture in self.rejected.iter().filter_map(|item| self.find(item)).map(|found| &found.picture) {
            files.insert(&picture.digest);
            fingerprints.insert(&picture.fingerprint);
        }
        let mut folded = 0;
        let mut by_creator = HashMap::<String, u32>::new();
        while results.len() < top && !themes.is_empty() {
            themes.retain(|_, theme| {
                while results.len() < top {
                    let Some((found, score)) = theme.pop() else { return false };
                    let item = found.item.unpack();
                    let creator = item.creator.as_deref();
                    let taken = creator.and_then(|creator| by_creator.get(creator)).copied().unwrap_or(0);
                    if !self.is_wanted(&item, wanted_tag.as_deref())
                        || shape.per_creator.is_some_and(|most| taken >= most)
                    {
                        continue;
                    }
                    if fingerprints.has_copy_of(&found.picture.fingerprint) || !files.insert(&found.picture.digest) {
                        folded += 1;
                    } else {
                        by_creator.extend(creator.map(|creator| (creator.to_owned(), taken + 1)));
                        fingerprints.insert(&found.picture.fingerprint);
                        results.push((found, score));
                        break;
                    }
                }
                true
            });
        }
        (results, folded)
    }

    fn is_wanted(&self, item: &Item, wanted_tag: Option<&str>) -> bool {
        let tags = || item.tags.iter().flat_map(Tag::names);
        self.ratings.get(&item.id) != Some(&false)
            && !self.rejected.contains(&item.id)
            && !self.unlicensed.contains(&item.id)
            && (self.blocked.is_empty() || !tags().any(|tag| self.blocked.contains_key(&tag)))
            && wanted_tag.is_none_or(|wanted| tags().any(|tag| tag == wanted))
    }

    pub fn hit(&self, found: &Found, score: Score) -> Hit {
        Hit::new(&found.item.unpack(), score.value, found.picture.size, self.ratings.get(&found.item.id).copied())
    }

    fn curve(&self) -> Vec<Checkpoint> {
        let mut curve: Vec<Checkpoint> = Vec::new();
        for (found, score) in self.candidates().filter(|(found, _)| !self.rejected.contains(&found.item.id)) {
            let best = curve.last().map(|point| point.score);
            if self.better(best, score.value) != best {
                curve.pop_if(|point| point.images == found.images);
                let Found { calls, images, .. } = *found;
                let id = found.item.id.clone();
                curve.push(Checkpoint { calls, images, score: score.value, id, credit: found.item.unpack().credit() });
            }
        }
        curve
    }

    fn notices(&self) -> Vec<String> {
        let outdated = Some(self.outdated.len()).filter(|count| *count > 0).map(|count| {
            let pictures = counted(count, "picture");
            format!("{pictures} could not be fetched again, and the latest ratings have not changed their scores.")
        });
        outdated.into_iter().chain(self.collection_notices()).chain(self.start.source.notices.iter().cloned()).collect()
    }

    /// How many results the search still lacks, if it was told how many to find.
    pub fn shortfall(&self) -> Option<u32> {
        Some(self.start.spec.shape.until? - self.results(&Selection::default()).len() as u32)
    }

    /// Says so if `min_score` has left fewer results than were asked for.
    fn shortfall_notice(&self, results: usize, selection: &Selection) -> Option<String> {
        let shape = &self.start.spec.shape;
        let min_score = shape.min_score.filter(|_| self.state().has_ended() && selection.tag.is_none())?;
        let wanted = selection.top.map_or(shape.top, |top| top.min(shape.top));
        let bound = if self.start.objective.minimize { "or less" } else { "or more" };
        let found = counted(results, "picture");
        (results < wanted as usize)
            .then(|| format!("Found {found} with a score of {min_score} {bound}, of the {wanted} wanted."))
    }

    pub fn report(&self, summary: Summary, selection: &Selection, order: Order) -> Report {
        let (mut results, folded) = self.choose(selection);
        let unsupported = self.collection.map_or(0, |collection| collection.unsupported_files);
        let mut skipped = self.skipped.clone();
        for (cause, count) in [(Cause::Duplicate, folded), (Cause::UnsupportedFormat, unsupported)] {
            if count > 0 {
                *skipped.entry(cause).or_default() += count;
            }
        }
        if order == Order::BestFirst {
            self.sort_best_first(&mut results);
        }
        let unrated = self.questions.iter().filter(|item| !self.ratings.contains_key(*item));
        let matches = results.iter().filter(|(_, score)| score.value >= MATCH_SCORE).count() as u32;
        Report {
            summary,
            matches: self.start.spec.objective.prompt().map(|_| matches),
            notices: self.shortfall_notice(results.len(), selection).into_iter().chain(self.notices()).collect(),
            results: results.into_iter().map(|(found, score)| self.hit(found, score)).collect(),
            best_tags: self.estimates.clone(),
            curve: self.curve(),
            skipped,
            reused: self.found.iter().take_while(|found| found.images == 0).count() as u32,
            minimize: self.start.objective.minimize,
            results_per_view: self.start.source.results_per_view,
            ratable: self.start.ratable,
            ratings: self.ratings.len() as u32,
            questions: unrated.filter_map(|item| self.find(item)).filter_map(|f| Some(self.hit(f, f.score?))).collect(),
            blocked_tags: self.blocked.values().cloned().collect(),
            rejected: self.rejected.iter().cloned().collect(),
        }
    }
}
