//! What a search knows of its source: the tags and items that it has met, and how far each tag has been listed.

use std::borrow::Borrow;
use std::hash::{Hash, Hasher};

use rustc_hash::{FxHashMap, FxHashSet};
use tiara_core::{Cursor, Item, ItemId, Page, Tag, tag_name};

pub type TagIndex = usize;
pub type ItemIndex = usize;

/// A tag is given up after this many calls in a row that failed or whose items were all left out.
const FRUITLESS_CALLS: u8 = 3;
const NO_TAG: u32 = u32::MAX;

pub struct KnownTag {
    pub tag: Tag,
    /// Whether the policy counts it among its choices.
    pub arm: bool,
    pub blocked: bool,
    /// It has no more pages worth asking for.
    pub retired: bool,
    pub in_flight: bool,
    pub pages: u32,
    fruitless: u8,
}

impl KnownTag {
    /// Whether it may be asked for, once no page of it is on its way.
    pub fn is_open(&self) -> bool {
        self.arm && !self.blocked && !self.retired
    }

    pub fn askable(&self) -> bool {
        self.is_open() && !self.in_flight
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Status {
    Listed,
    Blocked,
    /// In flight, failed, or its score was withdrawn.
    Taken,
    Scored,
}

pub struct KnownItem {
    pub id: ItemId,
    tags: Box<[u32]>,
    /// The tag that led to it. Taught items have `NO_TAG`, which is smaller than an `Option`.
    via: u32,
    pub status: Status,
    pub theme: u16,
    pub reward: f64,
}

impl KnownItem {
    pub fn tags(&self) -> impl ExactSizeIterator<Item = TagIndex> + Clone {
        self.tags.iter().map(|&tag| tag as TagIndex)
    }

    pub fn via(&self) -> Option<TagIndex> {
        (self.via != NO_TAG).then_some(self.via as TagIndex)
    }
}

/// What one page added.
pub struct Listing {
    pub tag: TagIndex,
    /// The items that this tag had not listed before, in the page's order.
    pub items: Vec<ItemIndex>,
    /// How many of them had never been met.
    pub new_items: usize,
}

#[derive(Default)]
pub struct Catalog {
    tags: Vec<KnownTag>,
    items: Vec<KnownItem>,
    /// The items whose rewards the policy may see, in the order that it saw them.
    scored: Vec<ItemIndex>,
    tag_index: FxHashMap<ByQuery, u32>,
    item_index: FxHashMap<ItemId, u32>,
    /// Apart from the tags, since few of those are ever listed.
    cursors: FxHashMap<TagIndex, Option<Cursor>>,
    /// Pairs of a tag and an item that it listed, which show when a tag repeats itself.
    listed: FxHashSet<(u32, u32)>,
    has_listed: bool,
    blocked_texts: FxHashSet<String>,
    askable: usize,
    unscored: usize,
}

impl Catalog {
    pub fn tags(&self) -> &[KnownTag] {
        &self.tags
    }

    pub fn items(&self) -> &[KnownItem] {
        &self.items
    }

    pub fn scored(&self) -> &[ItemIndex] {
        &self.scored
    }

    pub fn askable(&self) -> usize {
        self.askable
    }

    pub fn unscored(&self) -> usize {
        self.unscored
    }

    pub fn has_listed(&self) -> bool {
        self.has_listed
    }

    pub fn find_item(&self, id: &str) -> Option<ItemIndex> {
        self.item_index.get(id).map(|&item| item as ItemIndex)
    }

    /// The known tags that a request asks for together. A plain tag is its only part.
    pub fn parts(&self, request: TagIndex) -> impl Iterator<Item = TagIndex> {
        self.tags[request].tag.parts().filter_map(|part| Some(*self.tag_index.get(part)? as TagIndex))
    }

    /// Where the tag's next page starts.
    pub fn cursor(&self, tag: TagIndex) -> Option<Cursor> {
        self.cursors.get(&tag).cloned().flatten()
    }

    pub fn meet_tag(&mut self, tag: &Tag) -> TagIndex {
        if let Some(&index) = self.tag_index.get(tag.query()) {
            return index as TagIndex;
        }
        self.tag_index.insert(ByQuery(tag.clone()), self.tags.len() as u32);
        self.tags.push(KnownTag {
            tag: tag.clone(),
            arm: false,
            blocked: is_blocked(&self.blocked_texts, tag),
            retired: false,
            in_flight: false,
            pages: 0,
            fruitless: 0,
        });
        self.tags.len() - 1
    }

    pub fn add_arm(&mut self, tag: &Tag) -> TagIndex {
        let index = self.meet_tag(tag);
        self.change_tag(index, |tag| tag.arm = true);
        index
    }

    pub fn change_tag(&mut self, index: TagIndex, change: impl FnOnce(&mut KnownTag)) {
        let tag = &mut self.tags[index];
        self.askable -= usize::from(tag.askable());
        change(tag);
        self.askable += usize::from(tag.askable());
    }

    fn change_item(&mut self, index: ItemIndex, change: impl FnOnce(&mut KnownItem)) {
        let item = &mut self.items[index];
        self.unscored -= usize::from(item.status == Status::Listed);
        change(item);
        self.unscored += usize::from(item.status == Status::Listed);
    }

    pub fn meet_item(&mut self, item: &Item, via: Option<TagIndex>) -> ItemIndex {
        if let Some(index) = self.find_item(&item.id) {
            return index;
        }
        let index = self.items.len();
        let tags = item.tags.iter().map(|tag| self.meet_tag(tag) as u32).collect();
        let via = via.map_or(NO_TAG, |tag| tag as u32);
        self.item_index.insert(item.id.clone(), index as u32);
        self.items.push(KnownItem { id: item.id.clone(), tags, via, status: Status::Blocked, theme: 0, reward: 0.0 });
        self.apply_blocks(index);
        index
    }

    pub fn take_item(&mut self, index: ItemIndex, via: TagIndex) {
        self.change_item(index, |item| (item.status, item.via) = (Status::Taken, via as u32));
    }

    pub fn set_reward(&mut self, index: ItemIndex, reward: f64, theme: u16) {
        self.change_item(index, |item| (item.status, item.reward, item.theme) = (Status::Scored, reward, theme));
    }

    /// Lets the policy see an item's reward, unless it has been withdrawn.
    pub fn reveal(&mut self, index: ItemIndex) {
        if self.items[index].status == Status::Scored {
            self.scored.push(index);
        }
    }

    pub fn replace_rewards(&mut self, rewards: &[(ItemId, Option<f64>)]) {
        for (id, reward) in rewards {
            let Some(index) = self.find_item(id) else { continue };
            let item = &mut self.items[index];
            match reward.filter(|reward| reward.is_finite()) {
                _ if item.status != Status::Scored => {}
                Some(reward) => item.reward = reward,
                None => item.status = Status::Taken,
            }
        }
        self.scored.retain(|&item| self.items[item].status == Status::Scored);
    }

    pub fn add_page(&mut self, tag: TagIndex, page: Page) -> Listing {
        let known = self.items.len();
        let mut items = Vec::with_capacity(page.items.len());
        for item in &page.items {
            let item = self.meet_item(item, Some(tag));
            if self.listed.insert((tag as u32, item as u32)) {
                items.push(item);
            }
        }
        self.has_listed |= !items.is_empty();
        let repeats = items.is_empty() && !page.items.is_empty();
        self.end_call(tag, !items.is_empty());
        self.change_tag(tag, |tag| {
            tag.retired |= repeats || page.next.is_none();
            tag.pages += 1;
        });
        self.cursors.insert(tag, page.next);
        Listing { tag, items, new_items: self.items.len() - known }
    }

    pub fn end_call(&mut self, tag: TagIndex, fruitful: bool) {
        self.change_tag(tag, |tag| {
            tag.in_flight = false;
            tag.fruitless = if fruitful { 0 } else { tag.fruitless.saturating_add(1) };
            tag.retired |= tag.fruitless >= FRUITLESS_CALLS;
        });
    }

    /// Undoes the giving up of a tag whose calls failed.
    pub fn reopen_tag(&mut self, tag: &Tag) -> TagIndex {
        let index = self.add_arm(tag);
        self.change_tag(index, |tag| (tag.retired, tag.fruitless) = (false, 0));
        index
    }

    /// Lets an item that failed be chosen again, if it is one.
    pub fn reopen_item(&mut self, id: &str) -> Option<ItemIndex> {
        let index = self.find_item(id).filter(|&index| self.items[index].status == Status::Taken)?;
        self.change_item(index, |item| item.status = Status::Listed);
        self.apply_blocks(index);
        Some(index)
    }

    /// Forgets how far these tags have been listed. Their items stay known.
    pub fn restart_listings(&mut self, restarts: impl Fn(TagIndex) -> bool) {
        self.listed.retain(|&(tag, _)| !restarts(tag as TagIndex));
        let restarted: Vec<_> = self.cursors.extract_if(|&tag, _| restarts(tag)).map(|(tag, _)| tag).collect();
        restarted.into_iter().for_each(|tag| self.change_tag(tag, |tag| (tag.retired, tag.fruitless) = (false, 0)));
    }

    /// Blocks or unblocks every tag that goes by this name.
    pub fn set_blocked(&mut self, text: &str, blocked: bool) {
        let text = tag_name(text);
        let changed = if blocked { self.blocked_texts.insert(text) } else { self.blocked_texts.remove(&text) };
        if !changed {
            return;
        }
        for index in 0..self.tags.len() {
            let blocked = is_blocked(&self.blocked_texts, &self.tags[index].tag);
            self.change_tag(index, |tag| tag.blocked = blocked);
        }
        (0..self.items.len()).for_each(|item| self.apply_blocks(item));
    }

    fn apply_blocks(&mut self, index: ItemIndex) {
        let item = &self.items[index];
        if matches!(item.status, Status::Listed | Status::Blocked) {
            let blocked = item.tags().chain(item.via()).any(|tag| self.tags[tag].blocked);
            self.change_item(index, |item| item.status = if blocked { Status::Blocked } else { Status::Listed });
        }
    }
}

fn is_blocked(texts: &FxHashSet<String>, tag: &Tag) -> bool {
    !texts.is_empty() && tag.names().into_iter().chain(tag.parts().map(tag_name)).any(|name| texts.contains(&name))
}

/// Two tags with one query are one arm, however they read.
struct ByQuery(Tag);

impl Borrow<str> for ByQuery {
    fn borrow(&self) -> &str {
        self.0.query()
    }
}

impl Hash for ByQuery {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.query().hash(state);
    }
}

impl PartialEq for ByQuery {
    fn eq(&self, other: &Self) -> bool {
        self.0.query() == other.0.query()
    }
}

impl Eq for ByQuery {}
