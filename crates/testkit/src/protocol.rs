//! The sites' side of each protocol, written from their documentation and recorded replies, apart from the adapters.

mod booru;
mod commons;
mod flickr;
mod inaturalist;
mod openverse;
mod shelf;

use axum::Json;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use serde_json::Value;

use self::shelf::Post;
pub(crate) use self::shelf::Shelf;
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
pub(crate) struct Asked<'a> {
    pub request: &'a Request,
    pub shelf: &'a Shelf,
    pub host: &'a str,
    /// Whether to apply the query's licence and safety filters.
    pub filters: bool,
}

impl Asked<'_> {
    /// `None` if there is nothing at that path.
    pub fn answer(&self) -> Option<Response> {
        let (request, protocol) = (self.request, self.shelf.protocol);
        if protocol == Protocol::Commons
            && let Some(refusal) = commons::refusal(request)
        {
            return Some(refusal.into_response());
        }
        if request.kind == Kind::Image {
            return Some(self.shelf.picture(request.picture?)?.into_response());
        }
        if protocol == Protocol::Openverse && request.path == "/v1/auth_tokens/token/" {
            return Some(openverse::sign_in(request));
        }
        (request.path == protocol.api_path()).then(|| match protocol {
            Protocol::Openverse => openverse::search(self),
            Protocol::Commons => Json(commons::search(self)).into_response(),
            Protocol::Flickr => Json(flickr::search(self)).into_response(),
            Protocol::Safebooru => booru::safebooru(self).into_response(),
            Protocol::Danbooru => Json(booru::danbooru(self)).into_response(),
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

fn error(status: StatusCode, body: Value) -> Response {
    (status, Json(body)).into_response()
}
