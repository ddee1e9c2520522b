//! What a site's file must supply. It only builds queries and reads replies: the modules below do the rest.

mod call;
mod endpoint;
mod json;
mod page;
mod tokens;

use std::time::Duration;

use bytes::Bytes;
use reqwest::StatusCode;
use serde_json::Value;
use tiara_core::{Cause, Failure, Item, License, LicenseFamily, OracleError, Source, SourceSettings, Tag};

pub use self::call::SiteSource;
pub use self::json::Fields;
pub use self::tokens::Tokens;

pub const DAY: Duration = Duration::from_secs(24 * 3600);
/// The side of the square that the models take.
const MODEL_SIDE: u32 = 224;

pub trait Site: Sync {
    /// Limits can depend on whether a key or a contact is set.
    fn profile(&self, settings: &SourceSettings) -> Profile;

    /// Puts a user's words, or a tag that the site gave, in the form that the site is queried with.
    /// `None` for one that would act as a search operator.
    fn tag(&self, words: &str) -> Option<Tag>;

    /// The query string, before percent-encoding.
    fn query(&self, ask: &Ask) -> Vec<(&'static str, String)>;

    /// Reads any reply but a redirect, a 429 or a server error.
    fn read(&self, ask: &Ask, reply: &Reply) -> Result<Listing, OracleError>;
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
    pub page_size: u32,
    pub max_page_size: u32,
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
pub struct Ask {
    pub source: Source,
    /// As `Site::tag` gave it.
    pub tag: Tag,
    /// The `next` of the page before: a page number, an offset or an id, as the site likes.
    pub position: Option<u64>,
    pub page_size: u64,
    /// Those of the site's licences that are acceptable.
    pub licenses: Vec<LicenseFamily>,
}

impl Ask {
    pub fn accepts(&self, license: &str) -> bool {
        License::parse(license).is_some_and(|license| self.licenses.contains(&license.family))
    }
}

pub struct Reply {
    pub status: StatusCode,
    pub retry_after: Option<Duration>,
    pub body: Bytes,
}

impl Reply {
    pub fn text(&self) -> std::borrow::Cow<'_, str> {
        String::from_utf8_lossy(&self.body)
    }

    /// Fails unless the status is a success.
    pub fn check(&self, source: &Source) -> Result<(), OracleError> {
        let said = format!("{} answered {}", source.name, self.status);
        let keyed = source.settings.api_key.is_some();
        let check = |setting| format!("{said}: check {}", source.variable(setting));
        match self.status.as_u16() {
            200..300 => Ok(()),
            401 | 403 if keyed => Err(OracleError::Credential(check("api_key"))),
            401 | 403 => Err(OracleError::Credential(format!(
                "{said}: it may want to know who is asking, so set {} to your e-mail address or URL",
                source.variable("contact")
            ))),
            404 => Err(OracleError::Failed(Failure::new(Cause::NotFound, check("base_url")))),
            _ => Err(OracleError::Failed(Failure::new(Cause::Refused, format!("{said}: {}", self.text())))),
        }
    }

    /// The body of a successful reply.
    pub fn json(&self, source: &Source) -> Result<Value, OracleError> {
        self.check(source)?;
        serde_json::from_slice(&self.body).map_err(|_| self.unreadable())
    }

    /// Sites send error pages and half-written bodies with status 200, and then recover.
    pub fn unreadable(&self) -> OracleError {
        OracleError::Transient(Failure::new(Cause::Unreadable, format!("an unexpected reply: {}", self.text())))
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

/// One size of a picture.
pub struct Rendition {
    pub url: String,
    pub size: Option<(u32, u32)>,
}

/// Of renditions from small to large, the URL of the first that a model need not enlarge, or else of the last.
pub fn smallest_usable(renditions: &[Rendition]) -> Result<String, Cause> {
    let usable = |rendition: &&Rendition| rendition.size.is_some_and(|(width, height)| width.min(height) >= MODEL_SIDE);
    renditions.iter().find(usable).or(renditions.last()).map(|rendition| rendition.url.clone()).ok_or(Cause::Unreadable)
}
