//! Tiara's shared nouns, and the traits at its seams.

mod budget;
mod cause;
mod embedder;
mod fingerprint;
mod head;
mod item;
mod license;
mod objective;
mod oracle;
mod policy;
mod quota;
mod scorer;
mod source;
mod step;
mod vector;

pub use budget::*;
pub use cause::*;
pub use embedder::*;
pub use fingerprint::*;
pub use head::*;
pub use item::*;
pub use license::*;
pub use objective::*;
pub use oracle::*;
pub use policy::*;
pub use quota::*;
pub use scorer::*;
pub use source::*;
pub use step::*;
pub use vector::*;

/// A short, stable name for some content. Parts are delimited, so `["ab", "c"]` differs from `["a", "bc"]`.
pub fn digest<P: AsRef<[u8]>>(parts: impl IntoIterator<Item = P>) -> String {
    let mut hasher = blake3::Hasher::new();
    for part in parts {
        hasher.update(&(part.as_ref().len() as u64).to_le_bytes()).update(part.as_ref());
    }
    hex::encode(&hasher.finalize().as_bytes()[..16])
}
