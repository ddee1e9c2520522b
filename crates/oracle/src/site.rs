//! What a site's file must supply. It only builds queries and reads replies: the modules below do the rest.

mod call;
mod endpoint;
mod json;
mod listing;
mod page;
mod renditions;
mod requests;
mod response;
mod tokens;

use std::time::Duration;

use reqwest::header::HeaderMap;
use serde_json::Value;
use tiara_core::{Cause, Failure, Item, License, LicenseFamily, OracleError, Orientation, Source, SourceSettings, Tag};

pub use self::call::SiteSource;
pub use self::json::Fields;
pub use self::listing::Lookups;
pub use self::page::{page_of, read_cursor, tidied};
pub use self::renditions::{Rendition, item_with_pictures};
pub use self::response::ApiResponse;
pub use self::tokens::Tokens;

pub const DAY: Duration = Duration::from_secs(24 * 3600);

pub trait Site: Sync {
    /// Limits can depend on whether a key or a contact is set.
    fn profile(&self, settings: &SourceSettings) -> Profile;

    /// Puts a user's words, or a tag that the site gave, in the form that the site is queried with.
    /// `None` for one that would act as a search operator.
    fn tag(&self, words: &str) -> Option<Tag>;

    /// The query string, before percent-encoding.
    fn query(&self, ask: &PageRequest) -> Vec<(&'static str, String)>;

    /// Reads any reply but a redirect, a 429 or a server error.
    fn read(&self, ask: &PageRequest, reply: &ApiResponse) -> Result<Listing, OracleError>;

    /// For a site that is searched by number: how to find the number for a tag that is still a name.
    fn lookup(&self, _tag: &Tag) -> Option<Lookup> {
        None
    }

    /// What is wrong with a key that the site took, where a reply's headers show it.
    fn key_problem(&self, _source: &Source, _headers: &HeaderMap) -> Option<String> {
        None
    }
}

/// A request that turns a name into the tag that the site is queried with. It is a call of its own.
pub struct Lookup {
    /// Relative to the endpoint.
    pub path: &'static str,
    pub query: Vec<(&'static str, String)>,
    /// Picks the name's tag from the reply's `results`.
    pub choose: fn(&Tag, &[Value]) -> Option<Tag>,
}

/// A site's defaults and terms.
#[derive(Default)]
pub struct Profile {
    pub title: &'static str,
    pub endpoint: &'static str,
    pub sign_in: SignIn,
    pub quota: &'static str,
    pub concurrency: u32,
    pub quota_advice: Option<&'static str>,
    pub image_quota: &'static str,
    pub image_concurrency: u32,
    /// Where its own pictures are served, to which its image limits apply whoever lists them.
    pub image_domain: Option<&'static str>,
    pub page_size: u32,
    pub max_page_size: u32,
    /// The most tags that one request may carry, all of which must match.
    pub tags_at_once: u32,
    pub keep_for: Duration,
    /// The open licences that the site offers. Empty if it has no licences.
    pub licenses: Vec<LicenseFamily>,
    pub rates_safety: bool,
    /// Sentences that the terms ask us to show.
    pub notices: &'static [&'static str],
    pub results_per_view: Option<u32>,
    /// Parted by commas.
    pub starting_tags: &'static str,
    pub open_vocabulary: bool,
}

/// How the `api_key` setting reaches the site.
#[derive(Clone, Copy, Default)]
pub enum SignIn {
    #[default]
    Never,
    /// Required, as this query parameter.
    Parameter { name: &'static str, get_one_at: &'static str },
    /// Optional, written `name:key`, and sent by HTTP Basic.
    Basic,
    /// Optional, written `client_id:client_secret`, and traded for a token at this path relative to the endpoint.
    ClientCredentials { token_path: &'static str },
}

/// One page that is wanted.
pub struct PageRequest {
    pub source: Source,
    /// At least one, as `Site::tag` gave them. An item must match them all.
    pub tags: Vec<Tag>,
    /// The `next` of the page before: a page number, an offset or an id, as the site likes.
    pub position: Option<u64>,
    pub page_size: u64,
    /// Those of the site's licences that are acceptable.
    pub licenses: Vec<LicenseFamily>,
    /// The fewest pixels that the shorter side of an item's picture should have.
    pub min_size: Option<u32>,
    /// For a site that can filter by it. The coordinator checks each picture anyway.
    pub orientation: Option<Orientation>,
}

impl PageRequest {
    /// Each tag's query as `term` writes it, with `separator` between them.
    pub fn terms(&self, term: impl Fn(&str) -> String, separator: &str) -> String {
        self.tags.iter().map(|tag| term(tag.query())).collect::<Vec<_>>().join(separator)
    }

    pub fn accepts(&self, license: &str) -> bool {
        License::parse(license).is_some_and(|license| self.licenses.contains(&license.family))
    }
}

/// For a page that is empty although the site's own total says that it cannot be.
pub fn spuriously_empty() -> OracleError {
    OracleError::Transient(Failure::new(Cause::ServerError, "an empty page before the end of the results"))
}

/// A page as the site gave it. The default is the end of a tag.
#[derive(Default)]
pub struct Listing {
    /// Licences are checked, and text and tags tidied, afterwards.
    pub entries: Vec<Result<Item, Cause>>,
    pub next: Option<u64>,
}
