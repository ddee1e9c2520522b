use std::time::Duration;

use async_trait::async_trait;
use tiara_core::Usage;

use crate::StoreResult;

/// Searches: each has a journal, a status that sums it up, an inbox, and at most one owner who may write.
///
/// An owner is a process. Its leases last while it keeps calling `heartbeat`, so waiting searches cost nothing each.
#[async_trait]
pub trait Journals: Send + Sync {
    /// Adds a search that is active and has no owner yet.
    async fn create(&self, search: NewRecord) -> StoreResult<Admission>;

    async fn record(&self, id: &str) -> StoreResult<Option<Record>>;

    /// A tenant's searches, newest first, from those whose `number` is below `before`.
    async fn records(&self, tenant: &str, before: Option<u64>, count: u32) -> StoreResult<Vec<Record>>;

    async fn delete(&self, id: &str) -> StoreResult<()>;

    /// Up to `count` journal entries from offset `from`.
    async fn read(&self, id: &str, from: u32, count: u32) -> StoreResult<Vec<Vec<u8>>>;

    /// Repeating an append changes nothing. One that would leave a gap is fenced: the owner must read again.
    async fn append(&self, lease: &Lease, append: Append) -> StoreResult<()>;

    /// Puts a message in the inbox, tells the owner, and makes the search active if the tenant has room for that.
    /// `Admitted` holds the inbox's length.
    async fn send(&self, id: &str, message: Vec<u8>, max_active: u32) -> StoreResult<Admission>;

    async fn inbox(&self, lease: &Lease, from: u32) -> StoreResult<Vec<Vec<u8>>>;

    /// Takes the lease if nobody alive holds it, or in any case with `steal`.
    async fn claim(&self, id: &str, owner: &str, steal: bool) -> StoreResult<Option<Lease>>;

    /// Gives the lease up. Resting is refused, with `false`, while the inbox holds messages not yet read.
    async fn release(&self, lease: &Lease, how: Release) -> StoreResult<bool>;

    /// Keeps the owner's leases for `ttl`. With `adopt`, it also takes ownerless fleet searches up to an even share.
    async fn heartbeat(&self, owner: &str, ttl: Duration, adopt: bool) -> StoreResult<Heartbeat>;

    /// The leases that the store has down for this owner, on fleet searches.
    async fn leases(&self, owner: &str) -> StoreResult<Vec<Lease>>;

    /// Deletes, in one step, up to `count` fleet searches that have rested for longer than `age`, and says how many.
    async fn expire(&self, age: Duration, count: u32) -> StoreResult<u32>;

    /// The tenant's ledger, and how many of its searches are active.
    async fn usage(&self, tenant: &str) -> StoreResult<(Usage, u32)>;

    async fn clear_usage(&self, tenant: &str) -> StoreResult<()>;
}

#[derive(Clone, Debug)]
pub struct NewRecord {
    pub id: String,
    pub tenant: String,
    /// Whether any coordinator may run it. A search on a laptop runs only where its user says.
    pub fleet: bool,
    pub status: Vec<u8>,
    pub entries: Vec<Vec<u8>>,
    pub max_active: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Admission {
    Admitted(u32),
    /// To `create`, the id is taken.
    Exists,
    /// To `send`, there is no such search.
    Missing,
    TooManyActive,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Record {
    pub id: String,
    /// Rises with each search created.
    pub number: u64,
    pub tenant: String,
    pub status: Vec<u8>,
    /// Calls charged.
    pub calls: u32,
    /// Lengths of the journal and the inbox.
    pub entries: u32,
    pub messages: u32,
    /// Not resting: it is running, or should be.
    pub active: bool,
    /// Whether a live owner holds it.
    pub owned: bool,
}

/// The right to write to one search. A later claim raises the fence, and so voids this one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Lease {
    pub search: String,
    pub fence: u64,
}

#[derive(Clone, Debug)]
pub struct Append {
    /// The journal's length before these entries. With no entries, only the status changes.
    pub offset: u32,
    pub entries: Vec<Vec<u8>>,
    pub status: Vec<u8>,
    /// Added to the ledger. Its calls are those that needed no permit, and are charged to the search too.
    pub usage: Usage,
}

#[derive(Clone, Copy, Debug)]
pub enum Release {
    /// The search stays active, for another coordinator to adopt.
    HandOver,
    Rest {
        messages_read: u32,
    },
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Heartbeat {
    pub adopted: Vec<Lease>,
    /// Searches that have new messages, or that were taken from this owner.
    pub woken: Vec<String>,
    /// The owner was not known to be alive, so any of its searches may have gone to others.
    pub lapsed: bool,
}
