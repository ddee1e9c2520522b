use rand_pcg::Pcg64Mcg;
use tiara_core::EmbedError;

use crate::catalog::{Catalog, ItemIndex, Listing, TagIndex};
use crate::ledger::Ledger;

#[derive(Clone, Copy)]
pub enum Move {
    List(TagIndex),
    Score { item: ItemIndex, via: TagIndex },
}

/// What the next step may be.
#[derive(Clone, Copy)]
pub struct Room {
    pub can_list: bool,
    pub can_score: bool,
    pub ledger: Ledger,
}

/// A way to choose steps. Replay calls all that a live search does except `choose`, so only that may use chance.
pub trait Policy: Send {
    /// How many steps may be in flight.
    fn window(&self, _ledger: &Ledger) -> u32 {
        1
    }

    /// Whether to see a page that is in flight before taking any step.
    fn awaits_page(&self, _catalog: &Catalog, _room: &Room) -> bool {
        false
    }

    /// Forgets how many pages have been asked for.
    fn restart_pace(&mut self) {}

    /// The user asked for this tag.
    fn steer(&mut self, catalog: &Catalog, tag: TagIndex) -> Result<(), EmbedError>;

    /// An item that failed may be chosen again.
    fn reopen(&mut self, _catalog: &Catalog, _item: ItemIndex) {}

    fn see_page(&mut self, catalog: &mut Catalog, listing: &Listing) -> Result<(), EmbedError>;

    /// Learns from the scored items, from this position on. From 0, it forgets all rewards first.
    fn learn(&mut self, catalog: &mut Catalog, from: usize) -> Result<(), EmbedError>;

    /// Runs once before each step.
    fn prepare(&mut self, catalog: &Catalog, room: &Room);

    /// Gives a move whenever the room allows one.
    fn choose(&self, catalog: &Catalog, room: &Room, chance: &mut Pcg64Mcg) -> Option<Move>;

    fn commit(&mut self, catalog: &Catalog, step: Move);

    /// The expected reward of each tag that the policy has an opinion of.
    fn estimates(&self, catalog: &Catalog) -> Vec<(TagIndex, f64)>;
}

/// The first of the highest.
pub fn best<T>(choices: impl IntoIterator<Item = (T, f64)>) -> Option<T> {
    choices.into_iter().reduce(|best, next| if next.1 > best.1 { next } else { best }).map(|(choice, _)| choice)
}
