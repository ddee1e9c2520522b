use async_trait::async_trait;

use super::SqliteStore;
use crate::{Documents, StoreResult};

#[async_trait]
impl Documents for SqliteStore {
    async fn document(&self, table: &str, key: &str) -> StoreResult<Option<Vec<u8>>> {
        let name = (table.to_owned(), key.to_owned());
        let query = "SELECT value FROM documents WHERE collection = ? AND key = ?";
        self.database.read(move |sql| sql.value(query, name)).await
    }

    async fn documents(&self, table: &str) -> StoreResult<Vec<(String, Vec<u8>)>> {
        let table = table.to_owned();
        let query = "SELECT key, value FROM documents WHERE collection = ? ORDER BY key";
        self.database.read(move |sql| sql.all(query, [table])).await
    }

    async fn put_documents(&self, table: &str, documents: Vec<(String, Vec<u8>)>, replace: bool) -> StoreResult<u32> {
        let table = table.to_owned();
        let query = "INSERT INTO documents VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET value = ?3 WHERE ?4";
        self.database
            .write(move |sql| {
                documents.iter().map(|(key, value)| Ok(sql.run(query, (&table, key, value, replace))? as u32)).sum()
            })
            .await
    }

    async fn remove_document(&self, table: &str, key: &str) -> StoreResult<bool> {
        let name = (table.to_owned(), key.to_owned());
        let query = "DELETE FROM documents WHERE collection = ? AND key = ?";
        self.database.write(move |sql| Ok(sql.run(query, name)? > 0)).await
    }

    async fn remove_table(&self, table: &str) -> StoreResult<()> {
        let table = table.to_owned();
        self.database.write(move |sql| sql.run("DELETE FROM documents WHERE collection = ?", [table]).map(drop)).await
    }
}
