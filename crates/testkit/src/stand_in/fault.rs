//! Ways in which real hosts go wrong.

use std::io;
use std::time::Duration;

use axum::body::{Body, Bytes, to_bytes};
use axum::response::{AppendHeaders, IntoResponse, Response};
use futures::{StreamExt, stream};
use tokio::time::sleep;

#[derive(Clone, Debug)]
pub enum Fault {
    /// This reply in place of the real one.
    Respond { status: u16, headers: Vec<(&'static str, String)>, body: Vec<u8> },
    /// The connection closes with no reply.
    Reset,
    /// The connection closes partway through the real reply.
    CutShort,
    /// A body that comes one byte a second, for ever.
    Drip,
    /// A fast body that never ends.
    Endless,
    /// The real reply, this much later.
    Delay(Duration),
    /// The real reply, with these headers too.
    Headers(Vec<(&'static str, &'static str)>),
}

impl Fault {
    pub fn reply(status: u16, body: impl Into<Vec<u8>>) -> Self {
        Self::Respond { status, headers: Vec::new(), body: body.into() }
    }

    /// A stock error page.
    pub fn status(status: u16) -> Self {
        Self::reply(status, format!("<html><body><h1>Error {status}</h1></body></html>"))
    }

    /// A 429, whose `Retry-After` holds seconds or a date.
    pub fn throttle(retry_after: impl ToString) -> Self {
        Self::Respond { status: 429, headers: vec![("retry-after", retry_after.to_string())], body: Vec::new() }
    }

    /// The page by which Cloudflare turns a network away.
    pub fn cloudflare_block() -> Self {
        let headers = [("server", "cloudflare"), ("cf-mitigated", "challenge"), ("content-type", "text/html")];
        let headers = headers.map(|(name, value)| (name, value.to_owned())).into();
        Self::Respond { status: 403, headers, body: "<!DOCTYPE html><title>Just a moment...</title>".into() }
    }

    pub fn redirect(location: impl ToString) -> Self {
        Self::Respond { status: 302, headers: vec![("location", location.to_string())], body: Vec::new() }
    }

    /// One of the everyday failures that a later try gets past, chosen by `turn`.
    pub fn passing(turn: usize) -> Self {
        match turn % 5 {
            0 => Self::status(500),
            1 => Self::Reset,
            2 => Self::CutShort,
            3 => Self::status(502),
            _ => Self::reply(200, "\n<!DOCTYPE html><html><body>Please try again.</body></html>"),
        }
    }

    pub(super) async fn apply(self, real: Response) -> Response {
        let broken = || Err::<Bytes, _>(io::Error::from(io::ErrorKind::ConnectionReset));
        let body = match self {
            Self::Respond { status, headers, body } => {
                let reply =
                    headers.into_iter().fold(Response::builder(), |reply, (name, value)| reply.header(name, value));
                return reply.status(status).body(body.into()).expect("a fault has a valid status and headers");
            }
            Self::Delay(_) => return real,
            Self::Headers(headers) => return (AppendHeaders(headers), real).into_response(),
            Self::Reset => Body::from_stream(stream::iter([broken()])),
            Self::CutShort => {
                let whole = to_bytes(real.into_body(), usize::MAX).await.unwrap_or_default();
                let start = stream::iter([Ok(whole.slice(..whole.len() * 3 / 5))]);
                // The pause lets the start be sent.
                let end = stream::once(sleep(Duration::from_millis(10))).map(move |()| broken());
                let reply = Response::builder().header("content-length", whole.len());
                return reply.body(Body::from_stream(start.chain(end))).expect("the header is valid");
            }
            Self::Drip => Body::from_stream(stream::iter(0..).then(|sent: u64| async move {
                sleep(Duration::from_secs(sent.min(1))).await;
                io::Result::Ok(&[0xff_u8][..])
            })),
            Self::Endless => {
                let chunk = Bytes::from(vec![0xff; 1 << 16]);
                Body::from_stream(stream::repeat_with(move || io::Result::Ok(chunk.clone())))
            }
        };
        Response::new(body)
    }
}
