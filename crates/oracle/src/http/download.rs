//! Fetching a picture from a URL that a stranger chose.

use std::time::Duration;

use bytes::Bytes;
use reqwest::header::{ACCEPT, LOCATION};
use reqwest::{Method, Response};
use tiara_core::{Cause, Failure, OracleError, Secret, Source};
use url::Url;

use super::opt_out::opts_out;
use super::{Http, address, body, check_available, send, status_failure};

/// No image host may hold up a search for longer than this at a time.
const LONGEST_PAUSE: Duration = Duration::from_secs(3600);
/// Formats that we decode. Openverse's thumbnails are refused to a client that lacks the `*/*`.
const ACCEPTED: &str = "image/jpeg, image/png, image/webp, image/gif, */*;q=0.5";

fn failed(cause: Cause, detail: impl ToString) -> OracleError {
    OracleError::Failed(Failure::new(cause, detail))
}

impl Http {
    pub async fn download(&self, source: &Source, url: &str, token: Option<&Secret>) -> Result<Bytes, OracleError> {
        let url = Url::parse(url).map_err(|error| failed(Cause::BlockedAddress, format!("not a URL: {error}")))?;
        let route = check(&url, source)?;
        let mut request = self.request(route, Method::GET, url, source)?.header(ACCEPT, ACCEPTED);
        if let Some(token) = token {
            request = request.bearer_auth(token.expose());
        }
        let response = send(request).await?;
        check_available(&response, LONGEST_PAUSE)?;
        match response.status().as_u16() {
            200..300 if !source.settings.ignore_opt_outs && opts_out(response.headers()) => {
                Err(failed(Cause::OptedOut, "its host asks that it be left out of indexes and data sets"))
            }
            200..300 => picture(body(response).await?),
            300..400 => {
                let target = redirect_target(&response).ok_or(failed(Cause::NotFound, "a redirect to nowhere"))?;
                check(&target, source)?;
                Err(OracleError::Moved(target.into()))
            }
            404 | 410 => Err(OracleError::Failed(status_failure(Cause::NotFound, &response))),
            _ => Err(OracleError::Failed(status_failure(Cause::Refused, &response))),
        }
    }
}

fn check(url: &Url, source: &Source) -> Result<super::Route, OracleError> {
    // Flickr sends deleted photos here, also those that Openverse or a manifest lists.
    if url.path().rsplit('/').next().is_some_and(|name| name.starts_with("photo_unavailable")) {
        return Err(failed(Cause::Placeholder, "the photo is no longer available"));
    }
    address::route(url, &source.settings).map_err(|blocked| (&blocked).into())
}

fn redirect_target(response: &Response) -> Option<Url> {
    response.url().join(str::from_utf8(response.headers().get(LOCATION)?.as_bytes()).ok()?).ok()
}

/// Judges by the bytes, since hosts label their error pages as pictures. The rest is the decoder's to judge.
fn picture(bytes: Bytes) -> Result<Bytes, OracleError> {
    let start = String::from_utf8_lossy(&bytes[..bytes.len().min(1024)]).to_lowercase();
    match start.trim_start_matches('\u{feff}').trim_start().chars().next() {
        None => Err(failed(Cause::NotAnImage, "the reply is empty")),
        Some('<') if start.contains("<svg") && !start.contains("<html") => Err(failed(Cause::UnsupportedFormat, "SVG")),
        Some('<' | '{') => Err(failed(Cause::NotAnImage, "the host sent a page in place of the picture")),
        Some(_) => Ok(bytes),
    }
}
