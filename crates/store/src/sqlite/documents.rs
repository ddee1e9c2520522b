use async_trait::async_trait;

use super::journals::held;
use super::{Sql, SqliteStore};
use crate::{Documents, Lease, StoreResult};

fn put(sql: &Sql, table: &str, documents: &[(String, Vec<u8>)], replace: bool) -> StoreResult<u32> {
    let query = "INSERT INTO documents VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET value = ?3 WHERE ?4";
    documents.iter().map(|(key, value)| Ok(sql.run(query, (table, key, value, replace))? as u32)).sum()
}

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
        self.database.write(move |sql| put(sql, &table, &documents, replace)).await
    }

    async fn put_documents_fenced(
        &self,
        lease: &Lease,
        table: &str,
        documents: Vec<(String, Vec<u8>)>,
        replace: bool,
    ) -> StoreResult<()> {
        let lease = lease.clone();
        let table = table.to_owned();
        self.database
            .write(move |sql| held(sql, &lease).and_then(|_| put(sql, &table, &documents, replace)).map(drop))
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
