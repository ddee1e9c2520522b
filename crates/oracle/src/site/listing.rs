//! Asking a site for one page.

use moka::sync::Cache;
use reqwest::{Method, StatusCode};
use tiara_core::{Cause, Cursor, Failure, Filter, LicenseFamily, OracleError, Page, Secret, Tag};

use super::page::{checked_page, read_cursor};
use super::{DAY, Lookup, PageRequest, SignIn, SiteSource};
use crate::local::off_thread;
use crate::text::MAX_TAG_CHARS;

/// What each name stands for at each endpoint. It stays in memory, and a new process asks again.
pub struct Lookups(Cache<(String, Tag), Option<Tag>>);

impl Default for Lookups {
    fn default() -> Self {
        Self(Cache::builder().max_capacity(10_000).time_to_live(DAY).build())
    }
}

impl SiteSource<'_> {
    pub async fn list(
        &self,
        wanted: &[LicenseFamily],
        filter: &Filter,
        tag: &Tag,
        cursor: Option<&Cursor>,
        lookups: &Lookups,
    ) -> Result<Page, OracleError> {
        let licenses = self.check(wanted)?;
        let (position, previous_mark) = cursor.map(read_cursor).transpose()?.unzip();
        // Taken now, because a refused token is forgotten before its error is written.
        let token = self.tokens.get(&self.account());
        let page = async {
            let tags = self.with_numbers(self.own_tags(tag)?, lookups).await?;
            if tags.is_empty() {
                return Ok(Page::default());
            }
            let ask = PageRequest {
                source: self.source.clone(),
                tags,
                position,
                page_size: self.page_size().into(),
                licenses,
                min_size: filter.min_size,
                orientation: filter.orientation,
            };
            self.ask(ask, token.as_ref(), previous_mark.map(str::to_owned)).await
        };
        page.await.map_err(|error| self.without_secrets(error, token.as_ref()))
    }

    /// The request's tags in the site's form, or none if no item can match them all.
    fn own_tags(&self, request: &Tag) -> Result<Vec<Tag>, OracleError> {
        let tags: Option<Vec<_>> = request.parts().map(|part| self.site.tag(part)).collect();
        let tags = tags.unwrap_or_default();
        let most = self.profile.tags_at_once;
        if tags.len() > most as usize {
            let detail = format!("{} takes at most {most} tags in one request", self.profile.title);
            return Err(OracleError::Failed(Failure::new(Cause::Refused, detail)));
        }
        // Sites cut a long query short, which would widen it. Each tag may gain two quotes and a space.
        let length: usize = tags.iter().map(|tag| tag.query().chars().count() + 3).sum();
        Ok(if length <= MAX_TAG_CHARS { tags } else { Vec::new() })
    }

    /// Replaces the names that the site has numbers for, and gives no tag if it knows none of them.
    async fn with_numbers(&self, tags: Vec<Tag>, lookups: &Lookups) -> Result<Vec<Tag>, OracleError> {
        let mut known = Vec::new();
        let mut unknown = Vec::new();
        let mut has_asked = false;
        for tag in tags {
            let Some(lookup) = self.site.lookup(&tag) else {
                known.push(tag);
                continue;
            };
            let key = (self.endpoint.to_string(), tag.clone());
            let found = match lookups.0.get(&key) {
                Some(found) => found,
                None if has_asked => return Err(OracleError::Again),
                None => {
                    has_asked = true;
                    let found = self.look_up(&tag, lookup).await?;
                    lookups.0.insert(key, found.clone());
                    found
                }
            };
            match found {
                Some(number) => known.push(number),
                None => unknown.push(tag),
            }
        }
        match (known.is_empty(), has_asked) {
            (true, _) => Ok(Vec::new()),
            (false, true) => Err(OracleError::Again),
            (false, false) => Ok([known, unknown].concat()),
        }
    }

    async fn look_up(&self, name: &Tag, lookup: Lookup) -> Result<Option<Tag>, OracleError> {
        let url = self.endpoint.join(lookup.path).expect("a site's lookup path is valid");
        let reply = self.send(self.request(Method::GET, url)?.query(&lookup.query), None).await?;
        let body = reply.json(&self.source)?;
        Ok((lookup.choose)(name, body["results"].as_array().ok_or_else(|| reply.unreadable())?))
    }

    async fn ask(
        &self,
        ask: PageRequest,
        token: Option<&Secret>,
        previous_mark: Option<String>,
    ) -> Result<Page, OracleError> {
        let request = self.request(Method::GET, self.endpoint.clone())?.query(&self.site.query(&ask));
        let request = match (self.profile.sign_in, self.key_pair()?, token) {
            (SignIn::Parameter { name, .. }, ..) => request.query(&[(name, self.key())]),
            (SignIn::Basic, Some((name, key)), _) => request.basic_auth(name, Some(key)),
            (SignIn::ClientCredentials { token_path }, Some(client), None) => {
                self.sign_in(token_path, client).await?;
                return Err(OracleError::Again);
            }
            _ => request,
        };
        let reply = self.send(request, token).await?;
        let site = self.site;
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
}
