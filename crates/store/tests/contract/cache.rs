use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use bytesize::ByteSize;
use tiara_store::{Cache, CacheSettings, Shelf, open_cache};

use crate::{LONG, Place, contract};

contract!(entries_are_shared_and_expire_and_shelves_stay_apart);

pub async fn cache(place: &Place) -> Arc<dyn Cache> {
    open_cache(&CacheSettings { url: place.url(), size: ByteSize::kib(100) }, place.folder.path()).await.unwrap()
}

async fn entries_are_shared_and_expire_and_shelves_stay_apart(place: &Place) {
    let (one, other) = (cache(place).await, cache(place).await);
    assert_eq!(one.identity(), other.identity());
    one.put(Shelf::Pages, "kept", "page".into(), LONG).await;
    one.put(Shelf::Images, "kept", "image".into(), LONG).await;
    one.put(Shelf::Pages, "brief", "page".into(), Duration::from_millis(1)).await;
    tokio::time::sleep(Duration::from_millis(5)).await;
    assert_eq!(other.get_many(Shelf::Pages, &["brief".into(), "kept".into()]).await, [None, Some("page".into())]);
    assert_eq!(other.usage(Shelf::Pages).await.unwrap().entries, 1);
    other.clear(Shelf::Pages).await.unwrap();
    assert_eq!(
        (one.get(Shelf::Pages, "kept").await, one.get(Shelf::Images, "kept").await),
        (None, Some("image".into()))
    );
}

#[tokio::test]
async fn files_stay_within_their_cap_by_forgetting_the_oldest() {
    let place = Place::new(None);
    let cache = cache(&place).await;
    for n in (0..50).chain(45..50) {
        cache.put(Shelf::Images, &n.to_string(), Bytes::from(vec![0; 10_000]), LONG).await;
    }
    assert_eq!(cache.usage(Shelf::Images).await.unwrap().entries, 10);
    assert!(cache.get(Shelf::Images, "39").await.is_none() && cache.get(Shelf::Images, "40").await.is_some());
}
