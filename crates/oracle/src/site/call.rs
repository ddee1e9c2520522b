//! A site joined with a source's settings: what is common to describing, listing and fetching from any site.

use std::time::Duration;

use bytes::Bytes;
use reqwest::{Method, RequestBuilder, StatusCode};
use tiara_core::{
    ApiTerms, Cause, Cursor, Failure, LicenseFamily, Limits, OracleError, Page, Quota, Secret, Source, SourceInfo, Tag,
    digest,
};
use url::{Position, Url};

use super::endpoint::endpoint;
use super::page::{checked_page, read_cursor};
use super::{Ask, DAY, Fields, Profile, Reply, SignIn, Site, Tokens};
use crate::http::{self, Http, Route};
use crate::local::{limits, off_thread};
use crate::sites;
use crate::text::{MAX_TAG_CHARS, excerpt};

/// A daily quota can be that far from its reset.
const LONGEST_PAUSE: Duration = DAY;

pub struct SiteSource<'a> {
    site: &'static dyn Site,
    profile: Profile,
    source: Source,
    endpoint: Url,
    http: &'a Http,
    tokens: &'a Tokens,
}

impl<'a> SiteSource<'a> {
    pub fn new(source: &Source, http: &'a Http, tokens: &'a Tokens) -> Result<Self, OracleError> {
        let name = source.settings.site.as_ref().unwrap_or(&source.name);
        let site = sites::find(name).ok_or_else(|| {
            let (path, site, known) =
                (source.variable("path"), source.variable("site"), sites::site_names().join(", "));
            OracleError::Invalid(format!("{name} is no site: set {path} to a collection, or {site} to one of {known}"))
        })?;
        // A variable that is set to nothing, or that ends in the newline of the file it came from, is a common slip.
        let mut source = source.clone();
        let settings = &mut source.settings;
        let key = settings.api_key.as_ref().map(|key| key.expose().trim());
        settings.api_key = key.filter(|key| !key.is_empty()).map(Secret::new);
        settings.contact.take_if(|contact| contact.trim().is_empty());
        if settings.base_url.as_ref().is_some_and(|url| !matches!(url.scheme(), "http" | "https")) {
            return Err(OracleError::Invalid(format!(
                "{} must start with http:// or https://",
                source.variable("base_url")
            )));
        }
        let profile = site.profile(settings);
        if matches!(profile.sign_in, SignIn::Never) {
            settings.api_key = None;
        }
        Ok(Self {
            site,
            endpoint: endpoint(profile.endpoint, settings.base_url.as_ref()),
            profile,
            source,
            http,
            tokens,
        })
    }

    fn key(&self) -> Option<&str> {
        self.source.settings.api_key.as_ref().map(Secret::expose)
    }

    fn account(&self) -> String {
        let name = digest([&self.endpoint.origin().ascii_serialization(), self.key().unwrap_or_default()]);
        format!("{}-{}", self.profile.title.to_lowercase().replace(' ', "-"), &name[..16])
    }

    fn page_size(&self) -> u32 {
        self.source.settings.page_size.unwrap_or(self.profile.page_size).clamp(1, self.profile.max_page_size)
    }

    /// The two parts of a key that is written `id:secret`, if one is set.
    fn key_pair(&self) -> Result<Option<(&str, &str)>, OracleError> {
        let form = match self.profile.sign_in {
            SignIn::Basic => "NAME:KEY",
            SignIn::ClientCredentials { .. } => "CLIENT_ID:CLIENT_SECRET",
            SignIn::Never | SignIn::Parameter { .. } => return Ok(None),
        };
        let malformed = || OracleError::Credential(format!("write {} as {form}", self.source.variable("api_key")));
        self.key().map(|key| key.split_once(':').ok_or_else(malformed)).transpose()
    }

    /// Refuses what can be known to fail, and gives the licences to ask for.
    fn check(&self, wanted: &[LicenseFamily]) -> Result<Vec<LicenseFamily>, OracleError> {
        let Profile { title, licenses: offered, sign_in, .. } = &self.profile;
        if let (SignIn::Parameter { get_one_at, .. }, None) = (sign_in, self.key()) {
            let variable = self.source.variable("api_key");
            return Err(OracleError::Credential(format!(
                "{title} needs a key: get one at {get_one_at}, and set {variable}"
            )));
        }
        self.key_pair()?;
        let licenses: Vec<_> =
            offered.iter().copied().filter(|family| wanted.is_empty() || wanted.contains(family)).collect();
        if wanted.is_empty() || !licenses.is_empty() {
            return Ok(licenses);
        }
        let offered: Vec<_> = offered.iter().map(ToString::to_string).collect();
        Err(OracleError::Invalid(match offered.as_slice() {
            [] => format!("{title} gives no licences, so --license would leave nothing: drop it"),
            _ => format!("{title} has none of those licences: give --license some of {}", offered.join(", ")),
        }))
    }

    pub fn describe(&self, wanted: &[LicenseFamily]) -> Result<SourceInfo, OracleError> {
        self.check(wanted)?;
        let (profile, settings, title) = (&self.profile, &self.source.settings, self.profile.title);
        let limits = |quota: &Option<Quota>, usual_quota: &str, concurrency: Option<u32>, usual: u32| -> Limits {
            let usual_quota = || usual_quota.parse().expect("a site's default quota is valid");
            limits(quota.clone().unwrap_or_else(usual_quota), concurrency.unwrap_or(usual))
        };
        let mut notices: Vec<_> = profile.notices.iter().map(ToString::to_string).collect();
        if profile.licenses.is_empty() {
            notices.push(format!("{title} gives no licences: treat these pictures as copyrighted."));
        }
        if !profile.rates_safety {
            notices
                .push(format!("{title} has no safety ratings: these results are not filtered for sensitive content."));
        }
        let signs_downloads = matches!(profile.sign_in, SignIn::ClientCredentials { .. }) && self.key().is_some();
        Ok(SourceInfo {
            identity: digest([title, self.endpoint.as_str()]),
            listing: digest([title, self.endpoint.as_str(), &self.page_size().to_string()]),
            tags_at_once: 1,
            api: Some(ApiTerms {
                account: self.account(),
                limits: limits(&settings.quota, profile.quota, settings.concurrency, profile.concurrency),
                signed_in_host: signs_downloads
                    .then(|| self.endpoint[Position::BeforeHost..Position::AfterPort].into()),
                quota_advice: profile.quota_advice.map(Into::into),
            }),
            image_limits: limits(
                &settings.image_quota,
                profile.image_quota,
                settings.image_concurrency,
                profile.image_concurrency,
            ),
            keep_for: self.source.keep_for(profile.keep_for),
            page_size: self.page_size(),
            starting_tags: profile.starting_tags.split(',').filter_map(|words| self.site.tag(words.trim())).collect(),
            open_vocabulary: profile.open_vocabulary,
            notices,
            results_per_view: profile.results_per_view,
        })
    }

    pub async fn list(
        &self,
        wanted: &[LicenseFamily],
        tag: &Tag,
        cursor: Option<&Cursor>,
    ) -> Result<Page, OracleError> {
        let licenses = self.check(wanted)?;
        let Some(tag) = self.site.tag(tag.query()).filter(|tag| tag.query().chars().count() <= MAX_TAG_CHARS) else {
            return Ok(Page::default());
        };
        let (position, previous_mark) = cursor.map(read_cursor).transpose()?.unzip();
        let ask = Ask { source: self.source.clone(), tag, position, page_size: self.page_size().into(), licenses };
        // Taken now, because a refused token is forgotten before its error is written.
        let token = self.tokens.get(&self.account());
        let page = self.ask(ask, token.as_ref(), previous_mark.map(str::to_owned)).await;
        page.map_err(|error| self.without_secrets(error, token.as_ref()))
    }

    async fn ask(&self, ask: Ask, token: Option<&Secret>, previous_mark: Option<String>) -> Result<Page, OracleError> {
        let request = self.request(Method::GET, self.endpoint.clone())?.query(&self.site.query(&ask));
        let request = match (self.profile.sign_in, self.key_pair()?, token) {
            (SignIn::Parameter { name, .. }, ..) => request.query(&[(name, self.key())]),
            (SignIn::Basic, Some((name, key)), _) => request.basic_auth(name, Some(key)),
            (SignIn::ClientCredentials { .. }, _, Some(token)) => request.bearer_auth(token.expose()),
            (SignIn::ClientCredentials { token_path }, Some(client), None) => {
                self.sign_in(token_path, client).await?;
                return Err(OracleError::Again);
            }
            _ => request,
        };
        let (reply, site) = (self.send(request).await?, self.site);
        let unauthorized = reply.status == StatusCode::UNAUTHORIZED;
        let read = move || site.read(&ask, &reply).map(|listing| checked_page(listing, &ask, previous_mark.as_deref()));
        match off_thread(read).await? {
            // Signing in again tells an expired token from a revoked client.
            Err(OracleError::Credential(message)) if unauthorized && token.is_some() => {
                self.tokens.forget(&self.account());
                Err(OracleError::Transient(Failure::new(Cause::Refused, message)))
            }
            page => page,
        }
    }

    async fn sign_in(&self, token_path: &str, (id, secret): (&str, &str)) -> Result<(), OracleError> {
        let url = self.endpoint.join(token_path).expect("a site's token path is valid");
        let form = [("grant_type", "client_credentials"), ("client_id", id), ("client_secret", secret)];
        let mut reply = self.send(self.request(Method::POST, url)?.form(&form)).await?;
        // OAuth lets a server refuse a client with either status.
        if reply.status == StatusCode::BAD_REQUEST {
            reply.status = StatusCode::UNAUTHORIZED;
        }
        reply.check(&self.source)?;
        let grant = reply.json(&self.source).unwrap_or_default();
        // The body is not quoted, since it may hold a token.
        let no_token = OracleError::Transient(Failure::new(Cause::Unreadable, "signing in gave no token"));
        let token = grant.text("access_token").ok_or(no_token)?;
        let lifetime = Duration::from_secs(grant.number("expires_in").unwrap_or(3600));
        self.tokens.keep(self.account(), Secret::new(token), lifetime);
        Ok(())
    }

    fn request(&self, method: Method, url: Url) -> Result<RequestBuilder, OracleError> {
        self.http.request(Route::trusted(&url), method, url, &self.source)
    }

    async fn send(&self, request: RequestBuilder) -> Result<Reply, OracleError> {
        let response = http::send(request, LONGEST_PAUSE).await?;
        let (status, retry_after) = (response.status(), http::pause_asked(&response, LONGEST_PAUSE));
        if status.is_redirection() {
            let (name, variable) = (&self.source.name, self.source.variable("base_url"));
            let detail = format!("{name} answered {status}, and a key is never sent on: check {variable}");
            return Err(OracleError::Failed(Failure::new(Cause::TooManyRedirects, detail)));
        }
        Ok(Reply { status, retry_after, body: http::body(response).await? })
    }

    pub async fn fetch(&self, url: &str) -> Result<Bytes, OracleError> {
        // A token also raises the quota on thumbnails, but only the API's own host may see it.
        let at_the_api = Url::parse(url).is_ok_and(|url| url.origin() == self.endpoint.origin());
        let token = self.tokens.get(&self.account()).filter(|_| at_the_api);
        if at_the_api
            && token.is_none()
            && let (SignIn::ClientCredentials { token_path }, Some(client)) = (self.profile.sign_in, self.key_pair()?)
        {
            self.sign_in(token_path, client).await.map_err(|error| self.without_secrets(error, None))?;
            return Err(OracleError::Again);
        }
        self.http.download(&self.source, url, token.as_ref()).await
    }

    /// Error pages echo the request. A message is cut short only afterwards, so that no half of a key is left.
    fn without_secrets(&self, error: OracleError, token: Option<&Secret>) -> OracleError {
        let key = self.key_pair().ok().flatten().map(|(_, secret)| secret).or(self.key());
        let clean = |mut text: String| {
            for secret in [key, token.map(Secret::expose)].into_iter().flatten().filter(|secret| !secret.is_empty()) {
                let in_a_url: String = url::form_urlencoded::byte_serialize(secret.as_bytes()).collect();
                text = text.replace(secret, "[secret]").replace(&in_a_url, "[secret]");
            }
            excerpt(&text)
        };
        match error {
            OracleError::Failed(failure) => OracleError::Failed(Failure::new(failure.cause, clean(failure.detail))),
            OracleError::Transient(failure) => {
                OracleError::Transient(Failure::new(failure.cause, clean(failure.detail)))
            }
            OracleError::Credential(message) => OracleError::Credential(clean(message)),
            OracleError::Invalid(message) => OracleError::Invalid(clean(message)),
            other => other,
        }
    }
}
