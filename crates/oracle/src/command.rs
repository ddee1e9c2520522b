//! The user's own source: a command that is sent a line with tags and a page's number, and answers with a line of items.

mod conversation;

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use parking_lot::Mutex;
use serde_json::{Value, json};
use tiara_core::{
    ApiTerms, Cause, Cursor, Failure, Item, LicenseFamily, OracleError, Page, Source, SourceInfo, Tag, digest,
};

use self::conversation::Conversation;
use crate::collection::{listed_file, listed_item};
use crate::local::{limits, off_thread};
use crate::site::{DAY, Listing, page_of, read_cursor, tidied};
use crate::sites::{domain_limits, photo_tags};

const TAGS_AT_ONCE: u32 = 8;
const MAX_PAGE_SIZE: usize = 10_000;
/// The command decides how long its pages are. This is what the policy expects.
const USUAL_PAGE_SIZE: u32 = 50;
const IMAGE_CONCURRENCY: u32 = 8;
/// Longer than a site's, because the first answer also waits for the command to start.
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(60);

/// The commands that have been started, by their sources' identities.
#[derive(Default)]
pub struct Commands(Mutex<HashMap<String, Arc<tokio::sync::Mutex<Conversation>>>>);

#[derive(Clone)]
pub struct CommandSource {
    name: String,
    line: String,
    folder: PathBuf,
    timeout: Duration,
    /// The variable that raises the timeout.
    timeout_setting: String,
}

impl CommandSource {
    /// `None` for a source of another kind.
    pub fn of(source: &Source) -> Result<Option<Self>, OracleError> {
        let settings = &source.settings;
        let Some(line) = settings.command.clone() else { return Ok(None) };
        let invalid = |setting, why: &str| OracleError::Invalid(format!("{} {why}", source.variable(setting)));
        if settings.path.is_some() || settings.site.is_some() {
            return Err(invalid("command", "cannot be set together with a path or a site: keep one of them"));
        }
        if line.trim().is_empty() {
            return Err(invalid("command", "is empty: give a command, such as \"python3 source.py\""));
        }
        let folder = std::path::absolute(settings.folder.clone().unwrap_or_else(|| ".".into()))
            .map_err(|error| invalid("folder", &format!("cannot be used: {error}")))?;
        let timeout = settings.timeout.unwrap_or(DEFAULT_TIMEOUT);
        Ok(Some(Self { name: source.name.clone(), line, folder, timeout, timeout_setting: source.variable("timeout") }))
    }

    fn identity(&self) -> String {
        digest([self.line.as_bytes(), self.folder.as_os_str().as_encoded_bytes()])
    }

    pub fn describe(&self, source: &Source) -> SourceInfo {
        let settings = &source.settings;
        let identity = self.identity();
        let image_concurrency = settings.image_concurrency.unwrap_or(IMAGE_CONCURRENCY);
        SourceInfo {
            api: Some(ApiTerms {
                account: format!("command-{}", &identity[..16]),
                limits: limits(settings.quota.clone().unwrap_or_default(), settings.concurrency.unwrap_or(1)),
                ..ApiTerms::default()
            }),
            listing: identity.clone(),
            identity,
            tags_at_once: TAGS_AT_ONCE,
            image_limits: limits(settings.image_quota.clone().unwrap_or_default(), image_concurrency),
            domain_limits: domain_limits(settings),
            keep_for: source.keep_for(DAY),
            page_size: settings.page_size.unwrap_or(USUAL_PAGE_SIZE).max(1),
            starting_tags: photo_tags::STARTING_TAGS.split(',').map(|words| Tag::new(words.trim())).collect(),
            open_vocabulary: true,
            ..SourceInfo::default()
        }
    }

    /// With no `families`, any licence or none will do.
    pub async fn list(
        self,
        commands: &Commands,
        families: Vec<LicenseFamily>,
        tag: &Tag,
        cursor: Option<&Cursor>,
    ) -> Result<Page, OracleError> {
        let tags: Vec<&str> = tag.parts().collect();
        if tags.len() > TAGS_AT_ONCE as usize {
            let detail = format!("a command is sent at most {TAGS_AT_ONCE} tags in one request");
            return Err(OracleError::Failed(Failure::new(Cause::Refused, detail)));
        }
        if tags.iter().any(|tag| tag.trim().is_empty()) {
            return Ok(Page::default());
        }
        let (page, previous_mark) = cursor.map(read_cursor).transpose()?.unzip();
        let page = page.unwrap_or(0);
        let previous_mark = previous_mark.map(str::to_owned);
        let request = json!({ "tags": tags, "page": page }).to_string();
        let conversation = commands.0.lock().entry(self.identity()).or_default().clone();
        let mut conversation = conversation.lock_owned().await;
        let caller = Arc::new(());
        let still_calling = Arc::downgrade(&caller);
        off_thread(move || {
            let items = conversation.ask(&self, request, || still_calling.strong_count() > 0)?;
            let listing = Listing { entries: entries(&items)?, next: page.checked_add(1) };
            Ok(page_of(listing, Some(page), previous_mark.as_deref(), |item| licensed(tidied(item)?, &families)))
        })
        .await?
    }

    /// A picture that an item gives as a file.
    pub async fn read(self, file: &str) -> Result<Bytes, OracleError> {
        let file = file.to_owned();
        off_thread(move || listed_file(&self.folder, &file)).await?
    }
}

/// A bad item among good ones is only counted. If all are bad, the command is at fault, and the user must hear why.
fn entries(items: &[Value]) -> Result<Vec<Result<Item, Cause>>, OracleError> {
    let failed = |cause, detail: String| Err(OracleError::Failed(Failure::new(cause, detail)));
    if items.len() > MAX_PAGE_SIZE {
        let detail = format!("{} items in one answer, and the most is {MAX_PAGE_SIZE}: use pages", items.len());
        return failed(Cause::TooLarge, detail);
    }
    let items: Vec<_> = items.iter().map(listed_item).collect();
    match items.first() {
        Some(Err(why)) if items.iter().all(Result::is_err) => failed(Cause::Unreadable, why.clone()),
        _ => Ok(items.into_iter().map(|item| item.map_err(|_| Cause::Unreadable)).collect()),
    }
}

fn licensed(item: Item, families: &[LicenseFamily]) -> Result<Item, Cause> {
    if item.is_licensed_under(families) { Ok(item) } else { Err(Cause::License) }
}
