//! Tiara's gRPC servers and clients: the public API, and the seams between a coordinator and its workers.

mod api;
mod batcher;
mod client;
mod connection;
mod guard;
mod server;
mod workers;

pub use client::{Client, Wire};
pub use connection::Transport;
pub use guard::Tokens;
pub use server::Server;
pub use workers::{RemoteOracle, RemoteScorer};

/// The largest message. It must hold a tenant's largest upload, or one picture as large as a source may serve.
const LARGEST_MESSAGE: usize = tiara_core::TenantLimits::CEILING.upload_bytes as usize + (16 << 20);

/// Lifts gRPC's limit of 4 MiB on a generated client or server, which share no trait.
macro_rules! roomy {
    ($endpoint:expr) => {
        $endpoint.max_decoding_message_size($crate::LARGEST_MESSAGE)
    };
}
pub(crate) use roomy;
