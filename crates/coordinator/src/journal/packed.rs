//! Items kept compressed. A search lists thousands and needs few of them again, and as structs they would be half of
//! its memory.

use std::sync::Arc;

use tiara_core::{Item, ItemId};

/// Enough for their URLs' shared beginnings to compress, and few enough to unpack in microseconds.
const ITEMS_IN_A_BLOCK: usize = 16;

#[derive(Clone, Debug)]
pub struct PackedItem {
    pub id: ItemId,
    /// Lines of JSON, compressed.
    block: Arc<Box<[u8]>>,
    line: u8,
}

pub fn pack(items: &[&Item]) -> Vec<PackedItem> {
    let mut packed = Vec::with_capacity(items.len());
    let mut lines = Vec::new();
    for items in items.chunks(ITEMS_IN_A_BLOCK) {
        lines.clear();
        for item in items {
            serde_json::to_writer(&mut lines, item).expect("an item has only plain fields");
            lines.push(b'\n');
        }
        let block = Arc::new(Box::<[u8]>::from(lz4_flex::block::compress_prepend_size(&lines).as_slice()));
        packed.extend(items.iter().zip(0..).map(|(item, line)| PackedItem {
            id: item.id.clone(),
            block: block.clone(),
            line,
        }));
    }
    packed
}

impl PackedItem {
    pub fn unpack(&self) -> Item {
        let lines = lz4_flex::block::decompress_size_prepended(&self.block)
            .ok()
            .and_then(|lines| String::from_utf8(lines).ok());
        let item = lines.and_then(|lines| serde_json::from_str(lines.split('\n').nth(self.line.into())?).ok());
        item.expect("this process packed the block")
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use tiara_core::Tag;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), cases: 32, ..Default::default() })]
        #[test]
        fn any_items_come_back_whole(texts in prop::collection::vec("(.|\n){0,20}", 0..40)) {
            let item = |text: &String| Item {
                id: text.as_str().into(),
                tags: vec![Tag::with_text("query", text)],
                title: Some(text.clone()),
                ..Item::default()
            };
            let items: Vec<Item> = texts.iter().map(item).collect();
            let unpacked: Vec<Item> = pack(&items.iter().collect::<Vec<_>>()).iter().map(PackedItem::unpack).collect();
            prop_assert_eq!(unpacked, items);
        }
    }
}
