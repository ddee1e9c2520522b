//! Each record is stored as `[version, record]`, and migrated when it is read. So an upgrade rewrites nothing, and a
//! journal can go on in a later format than it began in. Format 1 stored the bare record.

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use tiara_store::{FORMAT_VERSION, StoreError, StoreResult};

use crate::codec::{damaged, decompress, encode};

/// Changes a record of one format into the next.
pub type Migration = fn(&mut Value);

pub trait Versioned: Serialize + DeserializeOwned {
    /// Starting from format 1.
    const MIGRATIONS: [Migration; FORMAT_VERSION as usize - 1];

    fn encode(&self) -> Vec<u8> {
        encode(&(FORMAT_VERSION, self))
    }

    fn decode(stored: &[u8]) -> StoreResult<Self> {
        let json = decompress(stored)?;
        let (version, mut record): (u32, Value) = match version_of(&json) {
            Some(FORMAT_VERSION) => return Ok(serde_json::from_slice::<(u32, Self)>(&json).map_err(damaged)?.1),
            Some(_) => serde_json::from_slice(&json).map_err(damaged)?,
            None => (1, serde_json::from_slice(&json).map_err(damaged)?),
        };
        let newer = || StoreError::Unusable(format!("a record has format version {version}: upgrade Tiara"));
        let migrations = Self::MIGRATIONS;
        let due = migrations.get((version as usize).saturating_sub(1)..).ok_or_else(newer)?;
        due.iter().for_each(|migrate| migrate(&mut record));
        serde_json::from_value(record).map_err(damaged)
    }
}

fn version_of(json: &[u8]) -> Option<u32> {
    serde_json::Deserializer::from_slice(json.strip_prefix(b"[")?).into_iter().next()?.ok()
}
