//! Tiara's shared nouns, and the traits at its seams.

mod api;
mod budget;
mod cause;
mod clock;
mod cost;
mod embedder;
mod fingerprint;
mod head;
mod imagenet;
mod item;
mod license;
mod objective;
mod oracle;
mod orientation;
mod policy;
mod prompt;
mod quota;
mod scorer;
mod source;
mod spec;
mod statistics;
mod step;
mod tenant;
mod vector;
mod view;

pub use api::*;
pub use budget::*;
pub use cause::*;
pub use clock::*;
pub use embedder::*;
pub use fingerprint::*;
pub use head::*;
pub use imagenet::*;
pub use item::*;
pub use license::*;
pub use objective::*;
pub use oracle::*;
pub use orientation::*;
pub use policy::*;
pub use prompt::*;
pub use quota::*;
pub use scorer::*;
pub use source::*;
pub use spec::*;
pub use statistics::*;
pub use step::*;
pub use tenant::*;
pub use vector::*;
pub use view::*;

/// A short, stable name for some content. Parts are delimited, so `["ab", "c"]` differs from `["a", "bc"]`.
pub fn digest<P: AsRef<[u8]>>(parts: impl IntoIterator<Item = P>) -> String {
    let mut hasher = blake3::Hasher::new();
    for part in parts {
        hasher.update(&(part.as_ref().len() as u64).to_le_bytes()).update(part.as_ref());
    }
    hex::encode(&hasher.finalize().as_bytes()[..16])
}
