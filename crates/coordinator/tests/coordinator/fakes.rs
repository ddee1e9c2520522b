mod cache;
mod embedder;
pub mod pictures;
mod scorer;
mod site;
mod store;

pub use cache::MemoryCache;
pub use embedder::FakeEmbedders;
pub use scorer::FakeScorer;
pub use site::{FakeSite, PictureFault};
pub use store::{Connection, Link};
