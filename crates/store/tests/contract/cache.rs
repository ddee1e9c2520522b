use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use bytesize::ByteSize;
use tiara_store::{Cache, CacheKind, CacheSettings, open_cache};

use crate::{LONG, Place, contract};

contract!(entries_are_shared_and_expire_and_kinds_stay_apart);

pub async fn cache(place: &Place) -> Arc<dyn Cache> {
    open_cache(&CacheSettings { url: place.url(), size: ByteSize::kib(100) }, place.folder.path()).await.unwrap()
}

async fn entries_are_shared_and_expire_and_kinds_stay_apart(place: &Place) {
    let one = cache(place).await;
    let other = cache(place).await;
    assert_eq!(one.identity(), other.identity());
    one.put(CacheKind::Pages, "kept", "page".into(), LONG).await;
    one.put(CacheKind::Images, "kept", "image".into(), LONG).await;
    one.put(CacheKind::Pages, "brief", "page".into(), Duration::from_millis(1)).await;
    tokio::time::sleep(Duration::from_millis(5)).await;
    assert_eq!(other.get_many(CacheKind::Pages, &["brief".into(), "kept".into()]).await, [None, Some("page".into())]);
    assert_eq!(other.usage(CacheKind::Pages).await.unwrap().entries, 1);
    other.clear(CacheKind::Pages).await.unwrap();
    assert_eq!(
        (one.get(CacheKind::Pages, "kept").await, one.get(CacheKind::Images, "kept").await),
        (None, Some("image".into()))
    );
}

#[tokio::test]
async fn files_stay_within_their_cap_by_forgetting_the_oldest() {
    let place = Place::new(None);
    let cache = cache(&place).await;
    for n in (0..50).chain(45..50) {
        cache.put(CacheKind::Images, &n.to_string(), Bytes::from(vec![0; 10_000]), LONG).await;
    }
    assert_eq!(cache.usage(CacheKind::Images).await.unwrap().entries, 10);
    assert!(cache.get(CacheKind::Images, "39").await.is_none() && cache.get(CacheKind::Images, "40").await.is_some());
}

#[tokio::test]
async fn a_damaged_file_is_set_aside_and_made_again() {
    let cut_short: fn(&mut Vec<u8>) = |file| file.truncate(5000);
    let overwritten: fn(&mut Vec<u8>) = |file| file.fill(7);
    let damaged_past_its_header: fn(&mut Vec<u8>) = |file| file[20_000..].fill(7);
    for damage in [cut_short, overwritten, damaged_past_its_header] {
        let place = Place::new(None);
        let path = place.folder.path().join("cache.sqlite");
        cache(&place).await.put(CacheKind::Images, "old", Bytes::from(vec![0; 50_000]), LONG).await;
        let mut file = std::fs::read(&path).unwrap();
        damage(&mut file);
        std::fs::write(&path, file).unwrap();

        let cache = cache(&place).await;
        assert_eq!(cache.try_get(CacheKind::Images, &["old".into()]).await, Ok(vec![None]));
        cache.put(CacheKind::Images, "new", "kept".into(), LONG).await;
        assert_eq!(cache.get(CacheKind::Images, "new").await, Some("kept".into()));
        assert!(path.with_extension("sqlite.damaged").exists());
        cache.clear(CacheKind::Pages).await.unwrap();
        assert!(!path.with_extension("sqlite.damaged").exists());
    }
}

#[tokio::test]
async fn a_cache_that_cannot_be_opened_has_merely_forgotten() {
    let place = Place::new(None);
    std::fs::create_dir(place.folder.path().join("cache.sqlite")).unwrap();
    let cache = cache(&place).await;
    cache.put(CacheKind::Pages, "key", "page".into(), LONG).await;
    assert_eq!(cache.get(CacheKind::Pages, "key").await, None);
    assert!(cache.usage(CacheKind::Pages).await.unwrap_err().to_string().contains("cache.sqlite"));
}
