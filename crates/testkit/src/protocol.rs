//! The sites' side of each protocol, written from their documentation and recorded replies, apart from the adapters.

mod booru;
mod commons;
mod flickr;
mod inaturalist;
mod openverse;
mod posts;

use axum::Json;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use serde_json::Value;
use tiara_core::Quota;

use self::posts::Post;
pub(crate) use self::posts::Posts;
use crate::{Kind, Request};

/// It prints as the name of the source that speaks it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, clap::ValueEnum)]
#[strum(serialize_all = "lowercase")]
pub enum Protocol {
    Openverse,
    Commons,
    Flickr,
    Safebooru,
    Danbooru,
    Inaturalist,
}

impl Protocol {
    pub const ALL: [Self; 6] =
        [Self::Openverse, Self::Commons, Self::Flickr, Self::Safebooru, Self::Danbooru, Self::Inaturalist];

    pub(crate) fn api_path(self) -> &'static str {
        match self {
            Self::Openverse => "/v1/images/",
            Self::Commons => "/w/api.php",
            Self::Flickr => "/services/rest/",
            Self::Safebooru => "/index.php",
            Self::Danbooru => "/posts.json",
            Self::Inaturalist => "/v1/observations",
        }
    }

    /// The limit that the site enforces on a request such as this, where it publishes one.
    pub(crate) fn quota(self, request: &Request) -> Quota {
        let quota = match (self, request.kind) {
            (Self::Openverse, Kind::Api) if openverse::is_anonymous(request) => "20/1m,200/1d",
            (Self::Openverse, Kind::Api) => "100/1m,10000/1d",
            (Self::Openverse, Kind::Image) if !request.path.ends_with("/thumb/") => "unlimited",
            (Self::Openverse, Kind::Image) if openverse::is_anonymous(request) => "150/1m,1000/1d",
            (Self::Openverse, Kind::Image) => "500/1m",
            (Self::Commons, Kind::Api) if commons::has_contact(request) => "200/1m",
            (Self::Commons, Kind::Api) => "10/1m",
            (Self::Commons, Kind::Image) if commons::has_contact(request) => "10/10s",
            (Self::Commons, Kind::Image) => "2/10s",
            (Self::Flickr, Kind::Api) => "3600/1h",
            (Self::Danbooru, Kind::Api) => "10/1s",
            (Self::Inaturalist, Kind::Api) => "100/1m",
            _ => "unlimited",
        };
        quota.parse().expect("the quotas above are valid")
    }

    /// A collection's tag as the site would store it.
    fn stored_form(self, tag: &str) -> String {
        match self {
            Self::Flickr => flickr::clean(tag),
            Self::Safebooru | Self::Danbooru => tag.replace(' ', "_"),
            Self::Openverse | Self::Commons | Self::Inaturalist => tag.into(),
        }
    }
}

/// One request, with what is needed to answer it.
pub(crate) struct Exchange<'a> {
    pub request: &'a Request,
    pub posts: &'a Posts,
    pub host: &'a str,
    /// Where the pictures that an index links to are served.
    pub originals_host: &'a str,
    /// Whether to apply the query's licence and safety filters.
    pub filters: bool,
}

impl Exchange<'_> {
    /// `None` if there is nothing at that path.
    pub fn answer(&self) -> Option<Response> {
        let request = self.request;
        let protocol = self.posts.protocol;
        if protocol == Protocol::Commons
            && let Some(refusal) = commons::refusal(request)
        {
            return Some(refusal.into_response());
        }
        if request.kind == Kind::Image {
            return Some(self.posts.picture(request.picture?)?.into_response());
        }
        if protocol == Protocol::Openverse && request.path == "/v1/auth_tokens/token/" {
            return Some(openverse::sign_in(request));
        }
        if protocol == Protocol::Inaturalist && request.path == "/v1/taxa/autocomplete" {
            return Some(Json(inaturalist::autocomplete(self)).into_response());
        }
        (request.path == protocol.api_path()).then(|| match protocol {
            Protocol::Openverse => openverse::search(self),
            Protocol::Commons => Json(commons::search(self)).into_response(),
            Protocol::Flickr => Json(flickr::search(self)).into_response(),
            Protocol::Safebooru => booru::safebooru(self).into_response(),
            Protocol::Danbooru => booru::danbooru(self),
            Protocol::Inaturalist => Json(inaturalist::search(self)).into_response(),
        })
    }

    /// An item that the collection gives by URL keeps it, as a stranger's link.
    fn picture_url(&self, post: &Post, name: &str) -> String {
        if post.item.url.contains(':') {
            return post.item.url.clone();
        }
        format!("http://{}/images/{}/{name}", self.host, post.id)
    }

    /// Whether a parameter that lists licences, with commas, lets this one through.
    fn allows(&self, parameter: &str, license: &str) -> bool {
        let wanted = self.request.param(parameter);
        !self.filters || wanted.is_empty() || wanted.split(',').any(|code| code == license)
    }
}

/// A search's terms, parted by spaces outside quotes. A keyword stays joined to its quoted value.
fn terms(query: &str) -> Vec<String> {
    let mut is_quoted = false;
    let terms = query.split(|c| {
        is_quoted ^= c == '"';
        c == ' ' && !is_quoted
    });
    terms.filter(|term| !term.is_empty()).map(str::to_owned).collect()
}

fn error(status: StatusCode, body: Value) -> Response {
    (status, Json(body)).into_response()
}
