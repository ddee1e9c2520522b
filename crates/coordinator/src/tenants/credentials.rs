//! Site keys in the store: a tenant's own, or the operator's for everyone. They are sealed, so a backup leaks none.

use ring::aead::{Aad, CHACHA20_POLY1305, LessSafeKey, NONCE_LEN, Nonce, UnboundKey};
use serde::{Deserialize, Serialize};
use tiara_core::{ApiError, ApiResult, Credential, Quota, Secret};

use super::Tenants;
use crate::codec::{decode, encode};

const LONGEST_KEY: usize = 1000;

#[derive(Serialize, Deserialize)]
struct Sealed {
    nonce: [u8; NONCE_LEN],
    key: Vec<u8>,
    quota: Option<Quota>,
}

/// `None` is the operator.
pub fn table(tenant: Option<&str>) -> String {
    format!("credentials:{}", tenant.unwrap_or_default())
}

impl Tenants {
    /// Sets or, with `None`, removes a key. Running searches keep the one that they have until they are resumed.
    pub(super) async fn store_credential(
        &self,
        tenant: Option<&str>,
        source: &str,
        credential: Option<Credential>,
    ) -> ApiResult<()> {
        let table = table(tenant);
        let Some(Credential { key, quota }) = credential else {
            return Ok(self.store.remove_document(&table, source).await.map(drop)?);
        };
        let mut key = key.expose().trim().as_bytes().to_vec();
        if !(1..=LONGEST_KEY).contains(&key.len()) {
            return Err(ApiError::Invalid(format!("a site's key has 1 to {LONGEST_KEY} characters")));
        }
        let nonce = rand::random();
        let sealing = self.cipher().and_then(|cipher| {
            cipher.seal_in_place_append_tag(Nonce::assume_unique_for_key(nonce), Aad::from(&table), &mut key).ok()
        });
        sealing.ok_or_else(|| ApiError::Precondition("set TIARA_SEALING_KEY to keep keys in the store".to_owned()))?;
        self.store
            .put_documents(&table, vec![(source.to_owned(), encode(&Sealed { nonce, key, quota }))], true)
            .await?;
        Ok(())
    }

    /// The tenant's own key, else one that the operator has stored. Without either, the settings' key applies.
    pub(super) async fn credential(&self, tenant: &str, source: &str) -> ApiResult<Option<Credential>> {
        let Some(cipher) = self.cipher() else { return Ok(None) };
        for table in [table(Some(tenant)), table(None)] {
            let Some(document) = self.store.document(&table, source).await? else { continue };
            let Sealed { nonce, mut key, quota } = decode(&document)?;
            let key = cipher.open_in_place(Nonce::assume_unique_for_key(nonce), Aad::from(&table), &mut key).map_err(|_| {
                ApiError::Precondition(format!(
                    "the stored key for {source} was sealed with another TIARA_SEALING_KEY or admin token: put that back, or set the key again with `tiara key set`"
                ))
            })?;
            return Ok(Some(Credential { key: Secret::new(String::from_utf8_lossy(key)), quota }));
        }
        Ok(None)
    }

    pub(crate) async fn sources_with_keys(&self, tenant: &str) -> ApiResult<Vec<String>> {
        Ok(self.store.documents(&table(Some(tenant))).await?.into_iter().map(|(source, _)| source).collect())
    }

    fn cipher(&self) -> Option<LessSafeKey> {
        let key = blake3::derive_key("tiara site keys", self.sealing_key.as_ref()?.expose().as_bytes());
        UnboundKey::new(&CHACHA20_POLY1305, &key).ok().map(LessSafeKey::new)
    }
}
