//! A site joined with a source's settings: its checks, its description and its pictures.

use bytes::Bytes;
use tiara_core::{ApiTerms, LicenseFamily, Limits, OracleError, Quota, Secret, Source, SourceInfo, digest};
use url::{Position, Url};

use super::endpoint::endpoint;
use super::{Profile, SignIn, Site, Tokens};
use crate::http::Http;
use crate::local::limits;
use crate::sites;

pub struct SiteSource<'a> {
    pub(super) site: &'static dyn Site,
    pub(super) profile: Profile,
    pub(super) source: Source,
    pub(super) endpoint: Url,
    pub(super) http: &'a Http,
    pub(super) tokens: &'a Tokens,
}

impl<'a> SiteSource<'a> {
    pub fn new(source: &Source, http: &'a Http, tokens: &'a Tokens) -> Result<Self, OracleError> {
        let name = source.settings.site.as_ref().unwrap_or(&source.name);
        let site = sites::find(name).ok_or_else(|| {
            let [path, command, site] = ["path", "command", "site"].map(|setting| source.variable(setting));
            let known = sites::site_names().join(", ");
            OracleError::Invalid(format!(
                "{name} is no site: set {path} to a collection, {command} to a command, or {site} to one of {known}"
            ))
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
        let endpoint = endpoint(profile.endpoint, settings.base_url.as_ref());
        // Pictures from the API's own host then take the same route as its pages, through a proxy if there is one.
        settings.base_url = Some(endpoint.clone());
        Ok(Self { site, profile, source, endpoint, http, tokens })
    }

    pub(super) fn key(&self) -> Option<&str> {
        self.source.settings.api_key.as_ref().map(Secret::expose)
    }

    pub(super) fn account(&self) -> String {
        let name = digest([&self.endpoint.origin().ascii_serialization(), self.key().unwrap_or_default()]);
        format!("{}-{}", self.profile.title.to_lowercase().replace(' ', "-"), &name[..16])
    }

    pub(super) fn page_size(&self) -> u32 {
        self.source.settings.page_size.unwrap_or(self.profile.page_size).clamp(1, self.profile.max_page_size)
    }

    /// The two parts of a key that is written `id:secret`, if one is set.
    pub(super) fn key_pair(&self) -> Result<Option<(&str, &str)>, OracleError> {
        let form = match self.profile.sign_in {
            SignIn::Basic => "NAME:KEY",
            SignIn::ClientCredentials { .. } => "CLIENT_ID:CLIENT_SECRET",
            SignIn::Never | SignIn::Parameter { .. } => return Ok(None),
        };
        let malformed = || OracleError::Credential(format!("write {} as {form}", self.source.variable("api_key")));
        self.key().map(|key| key.split_once(':').ok_or_else(malformed)).transpose()
    }

    /// Refuses what can be known to fail, and gives the licences to ask for.
    pub(super) fn check(&self, wanted: &[LicenseFamily]) -> Result<Vec<LicenseFamily>, OracleError> {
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
        let profile = &self.profile;
        let settings = &self.source.settings;
        let title = self.profile.title;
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
            tags_at_once: profile.tags_at_once,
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
            domain_limits: sites::domain_limits(settings),
            collection: None,
            has_licenses: !profile.licenses.is_empty(),
            keep_for: self.source.keep_for(profile.keep_for),
            page_size: self.page_size(),
            starting_tags: profile.starting_tags.split(',').filter_map(|words| self.site.tag(words.trim())).collect(),
            open_vocabulary: profile.open_vocabulary,
            notices,
            results_per_view: profile.results_per_view,
        })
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
}

/// This test opens no connection.
#[cfg(test)]
mod tests {
    use super::*;
    use crate::http::{Route, route};

    #[test]
    fn pictures_from_the_usual_endpoint_may_go_through_a_proxy_and_others_may_not() {
        let http = Http::default();
        let tokens = Tokens::default();
        let source = Source { name: "openverse".into(), settings: Default::default() };
        let settings = SiteSource::new(&source, &http, &tokens).unwrap().source.settings;
        let route = |url: &str| route(&url.parse().unwrap(), &settings);
        assert!(matches!(route("https://api.openverse.org/v1/images/1/thumb/"), Ok(Route::Trusted)));
        assert!(matches!(route("https://example.org/1.jpg"), Ok(Route::Checked)));
    }
}
