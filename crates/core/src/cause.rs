use serde::{Deserialize, Serialize};

/// Why an image or a page was not used. Failures are counted by cause, and never scored or cached.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    strum::Display,
    strum::EnumString,
    strum::IntoStaticStr,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Cause {
    /// The file or URL does not exist.
    NotFound,
    /// The collection no longer lists it.
    Removed,
    /// The host turned us away.
    Refused,
    Timeout,
    /// A connection that failed or broke off.
    Network,
    ServerError,
    /// A URL with a scheme or an address that we do not fetch.
    BlockedAddress,
    TooManyRedirects,
    /// More bytes or pixels than the limits allow.
    TooLarge,
    /// A web page, an empty body or other bytes that are no picture.
    NotAnImage,
    UnsupportedFormat,
    Truncated,
    Corrupt,
    /// A site's "photo unavailable" picture.
    Placeholder,
    /// The same bytes as an item that was already scored.
    Duplicate,
    /// The objective answered null, NaN or infinity.
    NoScore,
    /// Each scoring worker that was given this picture died on it.
    Crashed,
    /// A reply, or one item of it, that could not be understood.
    Unreadable,
    /// A licence that is closed, unknown or not among those asked for.
    License,
    /// Rated other than safe.
    Unsafe,
    TooSmall,
    /// A picture that the user already has.
    Excluded,
    /// Not the shape that was asked for.
    Orientation,
    /// Its host asks, in the reply's headers, that it be left out of indexes and data sets.
    OptedOut,
}

impl Cause {
    /// Its name as a message shows it, such as "not found".
    pub fn in_words(self) -> String {
        self.to_string().replace('_', " ")
    }

    /// Whether asking again later, or after a setting is mended, may succeed.
    pub fn may_pass(self) -> bool {
        use Cause::*;
        matches!(
            self,
            Refused
                | Timeout
                | Network
                | ServerError
                | BlockedAddress
                | TooManyRedirects
                | NotAnImage
                | Truncated
                | Unreadable
        )
    }

    /// Whether nothing went wrong, and the picture is merely not wanted or not on offer.
    pub fn is_filter(self) -> bool {
        use Cause::*;
        matches!(self, Removed | Duplicate | License | Unsafe | TooSmall | Excluded | Orientation | OptedOut)
    }
}

/// One image that could not be used.
#[derive(Clone, Debug, PartialEq, thiserror::Error, Serialize, Deserialize)]
#[error("{cause}: {detail}")]
pub struct Failure {
    pub cause: Cause,
    pub detail: String,
}

impl Failure {
    pub fn new(cause: Cause, detail: impl ToString) -> Self {
        Self { cause, detail: detail.to_string() }
    }
}
