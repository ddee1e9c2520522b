use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use secrecy::{ExposeSecret, SecretString};
use serde::{Deserialize, Deserializer, Serialize};
use url::Url;

use crate::{ApiError, Limits, Quota, Tag};

/// A key or token. It cannot be printed, and has no `Serialize`, so that storing one is always deliberate.
#[derive(Clone, Deserialize)]
pub struct Secret(SecretString);

impl Secret {
    pub fn new(secret: impl Into<String>) -> Self {
        Self(secret.into().into())
    }

    pub fn expose(&self) -> &str {
        self.0.expose_secret()
    }
}

/// By hashes, which are compared in constant time.
impl PartialEq for Secret {
    fn eq(&self, other: &Self) -> bool {
        blake3::hash(self.expose().as_bytes()) == blake3::hash(other.expose().as_bytes())
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("[secret]")
    }
}

/// The settings under `sources.NAME`. What is unset takes the site's own default.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SourceSettings {
    /// A collection: a folder, a zip or a manifest.
    pub path: Option<PathBuf>,
    /// The user's own source: a shell command that answers requests for tags, line by line.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub command: Option<String>,
    /// Where the command runs, and where the relative paths of its items start.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub folder: Option<PathBuf>,
    /// What parts the tags in its manifest's cells: `space`, `none`, or the text itself. Unset means a guess.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tag_separator: Option<String>,
    /// The site whose protocol this source speaks, where its name is not itself a site's.
    pub site: Option<String>,
    /// Travels apart from the other settings.
    #[serde(skip_serializing)]
    pub api_key: Option<Secret>,
    /// The API endpoint. Its host may also serve images, even from a private address.
    pub base_url: Option<Url>,
    pub quota: Option<Quota>,
    pub image_quota: Option<Quota>,
    /// Requests in flight at once; 0 lifts the limit.
    pub concurrency: Option<u32>,
    pub image_concurrency: Option<u32>,
    pub page_size: Option<u32>,
    /// How a site's staff can reach whoever runs this, sent in the User-Agent.
    pub contact: Option<String>,
    /// Caches its pages, pictures and features for less time than the default.
    #[serde(with = "humantime_serde")]
    pub keep_for: Option<Duration>,
    /// The longest that one request may take, to its last byte.
    #[serde(with = "humantime_serde")]
    pub timeout: Option<Duration>,
    /// Hosts, each with an optional port, that may be fetched although their address is private.
    #[serde(deserialize_with = "list_or_commas")]
    pub allow_hosts: Vec<String>,
    /// Uses pictures whose hosts ask, by `X-Robots-Tag` or `tdm-reservation`, that they be left alone.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub ignore_opt_outs: bool,
}

/// An environment variable can only hold a list as one string.
pub fn list_or_commas<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<String>, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged, expecting = "a list of hosts, or hosts parted by commas")]
    enum Written {
        List(Vec<String>),
        Commas(String),
    }
    Ok(match Written::deserialize(deserializer)? {
        Written::List(hosts) => hosts,
        Written::Commas(hosts) => hosts.split([',', ' ']).filter(|host| !host.is_empty()).map(Into::into).collect(),
    })
}

/// A source with its settings. It goes with every request, so that oracle workers need no settings of their own.
#[derive(Clone, Debug)]
pub struct Source {
    pub name: String,
    pub settings: SourceSettings,
}

impl Source {
    /// A setting can shorten what a site's terms allow, and never lengthen it.
    pub fn keep_for(&self, most: Duration) -> Duration {
        self.settings.keep_for.map_or(most, |wanted| wanted.min(most))
    }

    /// The environment variable that holds one of this source's settings, for messages.
    pub fn variable(&self, setting: &str) -> String {
        let name = if self.name.contains(['/', '\\']) { "NAME" } else { &self.name };
        format!("TIARA_SOURCES__{name}__{setting}").to_uppercase()
    }
}

/// The command of `--source-exec`, which only the machine's own user may give.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SourceCommand {
    pub line: String,
    /// Where it runs, as an absolute path.
    pub folder: PathBuf,
}

impl SourceCommand {
    /// The name of its source, under which it finds its other settings.
    pub const SOURCE: &str = "exec";

    pub fn refusal() -> ApiError {
        let remedy = "search without --server, or ask its operator to register the command as sources.NAME.command";
        ApiError::Invalid(format!("a server does not run --source-exec: {remedy}"))
    }

    pub fn source(&self, configured: &BTreeMap<String, SourceSettings>) -> Source {
        let settings = SourceSettings {
            command: Some(self.line.clone()),
            folder: Some(self.folder.clone()),
            ..configured.get(Self::SOURCE).cloned().unwrap_or_default()
        };
        Source { name: Self::SOURCE.to_owned(), settings }
    }
}

/// What the coordinator must know of a source to search it within its limits and terms.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct SourceInfo {
    /// Equal for sources in which an id means the same item, whatever their page size or other items.
    pub identity: String,
    /// Equal for sources that give the same pages. A cursor is valid only for the listing that gave it.
    #[serde(default)]
    pub listing: String,
    /// The most tags that one request may ask for together. Below 2, it takes one.
    #[serde(default)]
    pub tags_at_once: u32,
    /// Set for a site. A collection's pages cost no request, and are neither cached nor limited.
    pub api: Option<ApiTerms>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub collection: Option<CollectionInfo>,
    /// For each host that serves this source's images.
    pub image_limits: Limits,
    /// In place of `image_limits`, for domains that have limits of their own. All of a domain's hosts share them.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub domain_limits: BTreeMap<String, Limits>,
    /// Set for a site whose items all have licences, to which the default licence filter applies.
    #[serde(default)]
    pub has_licenses: bool,
    /// How long pages, images and features may be cached.
    pub keep_for: Duration,
    pub page_size: u32,
    /// Tags known to have results, commonest first.
    pub starting_tags: Vec<Tag>,
    /// Whether nearly any common word has results, as on a large site.
    pub open_vocabulary: bool,
    /// Sentences to show with the results: what the terms ask for, and missing licences or safety ratings.
    pub notices: Vec<String>,
    /// The most results that the terms let one web page show.
    pub results_per_view: Option<u32>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct CollectionInfo {
    pub items: u32,
    /// Files that look like pictures and are no items, because their format is not read.
    pub unsupported_files: u32,
    pub has_manifest: bool,
}

impl SourceInfo {
    /// The limit on its calls. A collection has none.
    pub fn quota(&self) -> Quota {
        self.api.as_ref().map(|api| api.limits.quota.clone()).unwrap_or_default()
    }

    /// The host or domain that downloads from `host` are counted under, and its limits.
    pub fn image_host<'a>(&'a self, host: &'a str) -> (&'a str, &'a Limits) {
        let is_within =
            |domain: &str| host.strip_suffix(domain).is_some_and(|rest| rest.is_empty() || rest.ends_with('.'));
        let known = self.domain_limits.iter().find(|(domain, _)| is_within(domain));
        known.map_or((host, &self.image_limits), |(domain, limits)| (domain, limits))
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ApiTerms {
    /// Names the quota: equal for all who share a credential at one endpoint. It holds no secret.
    pub account: String,
    pub limits: Limits,
    /// The host, with any port, whose pictures are downloaded with the credential and so count against it.
    #[serde(default)]
    pub signed_in_host: Option<String>,
    /// What a user can do once the quota has run out.
    pub quota_advice: Option<String>,
}
