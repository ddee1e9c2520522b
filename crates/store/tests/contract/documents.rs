use crate::{Place, contract};

contract!(documents_merge_by_key_and_tables_stay_apart);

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
