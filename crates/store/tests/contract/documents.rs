use tiara_store::StoreError;

use crate::{Place, contract, owned};

contract!(documents_merge_by_key_and_tables_stay_apart, a_deleted_search_writes_no_document);

async fn documents_merge_by_key_and_tables_stay_apart(place: &Place) {
    let store = place.store().await;
    let document = |key: &str, value: u8| (key.to_owned(), vec![value, 255]);
    assert_eq!(store.put_documents("t", vec![document("b", 1)], false).await.unwrap(), 1);
    assert_eq!(store.put_documents("t", vec![document("b", 2), document("a", 2)], false).await.unwrap(), 1);
    assert_eq!(store.documents("t").await.unwrap(), [document("a", 2), document("b", 1)]);
    assert_eq!(store.put_documents("t", vec![document("b", 3)], true).await.unwrap(), 1);
    assert_eq!(store.put_documents("u", vec![document("b", 4)], true).await.unwrap(), 1);
    assert_eq!(store.document("t", "b").await.unwrap(), Some(vec![3, 255]));
    assert!(store.remove_document("t", "b").await.unwrap() && !store.remove_document("t", "b").await.unwrap());
    store.remove_table("t").await.unwrap();
    assert_eq!(store.documents("t").await.unwrap(), []);
    assert_eq!(store.documents("u").await.unwrap(), [document("b", 4)]);
}

async fn a_deleted_search_writes_no_document(place: &Place) {
    let store = place.store().await;
    let lease = owned(&*store, "s", "a").await;
    let put = async |value: u8, replace| {
        store.put_documents_fenced(&lease, "t", vec![("k".into(), vec![value])], replace).await
    };
    assert_eq!([put(1, false).await, put(2, true).await, put(3, false).await], [Ok(()), Ok(()), Ok(())]);
    store.delete("s").await.unwrap();
    assert_eq!(put(4, true).await, Err(StoreError::Fenced));
    assert_eq!(store.document("t", "k").await.unwrap(), Some(vec![2]));
}
