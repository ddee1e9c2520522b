//! Two sources with the same numbered items: `site`, which has an API and an image host, and `folder`.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use parking_lot::Mutex;
use tiara_core::{
    ApiTerms, Cause, CollectionInfo, Cursor, Failure, Filter, Item, ItemId, Limits, Oracle, OracleError, Page, Source,
    SourceCommand, SourceInfo, SourceSettings, Sources, Tag, digest,
};
use tokio::time::{Instant, sleep};

use super::pictures;

const HOST: &str = "pictures.test";
const LATENCY: Duration = Duration::from_millis(10);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum PictureFault {
    ServerError,
    NotFound,
    Placeholder,
}

pub struct FakeSite(pub Mutex<Site>);

pub struct Site {
    pub items: Vec<u32>,
    pub page_size: usize,
    pub api_limits: Limits,
    pub image_limits: Limits,
    /// Every page gets this answer.
    pub page_error: Option<OracleError>,
    pub picture_fault: Box<dyn Fn(u32) -> Option<PictureFault> + Send>,
    pub is_folder_missing: bool,
    /// Of the even and the odd items.
    pub licenses: [&'static str; 2],
    /// When each request for one of the site's pages came, and for which tag.
    pub calls: Vec<(Instant, String)>,
    pub downloads: Vec<(Instant, u32)>,
}

impl FakeSite {
    pub fn new(items: u32) -> Self {
        Self(Mutex::new(Site {
            items: (0..items).collect(),
            page_size: 20,
            api_limits: Limits::default(),
            image_limits: Limits::default(),
            page_error: None,
            picture_fault: Box::new(|_| None),
            is_folder_missing: false,
            licenses: ["cc0", "by-4.0"],
            calls: Vec::new(),
            downloads: Vec::new(),
        }))
    }

    pub fn server_error() -> OracleError {
        OracleError::Transient(Failure::new(Cause::ServerError, "HTTP 503"))
    }
}

impl Site {
    pub fn fail_all_pictures(&mut self, fault: Option<PictureFault>) {
        self.picture_fault = Box::new(move |_| fault);
    }

    fn item(&self, number: u32, source: &Source) -> Item {
        Item {
            id: number.to_string().into(),
            tags: vec![Tag::new("all"), Tag::new(&format!("kind{}", number % 3))],
            url: if is_site(source) { format!("http://{HOST}/{number}") } else { number.to_string() },
            license: Some(self.licenses[number as usize % 2].to_owned()),
            ..Item::default()
        }
    }

    fn check(&self, source: &Source) -> Result<(), OracleError> {
        match self.is_folder_missing && !is_site(source) {
            true => Err(OracleError::Invalid("the folder is missing".to_owned())),
            false => Ok(()),
        }
    }
}

fn is_site(source: &Source) -> bool {
    source.name == "site"
}

impl Sources for FakeSite {
    fn names(&self) -> Vec<String> {
        vec!["folder".to_owned(), "site".to_owned()]
    }

    fn resolve(&self, name: &str) -> Result<Source, OracleError> {
        Ok(Source { name: name.to_owned(), settings: SourceSettings::default() })
    }

    fn of_command(&self, command: &SourceCommand) -> Source {
        command.source(&Default::default())
    }

    fn takes_key(&self, source: &Source) -> bool {
        is_site(source)
    }

    fn typed_tag(&self, _: &Source, words: &str) -> Tag {
        Tag::new(words)
    }
}

#[async_trait]
impl Oracle for FakeSite {
    async fn describe(&self, source: &Source, _: &Filter) -> Result<SourceInfo, OracleError> {
        let site = self.0.lock();
        site.check(source)?;
        let key = source.settings.api_key.as_ref();
        let api = is_site(source).then(|| ApiTerms {
            account: digest(key.map(|key| key.expose())),
            limits: site.api_limits.clone(),
            signed_in_host: key.map(|_| HOST.to_owned()),
            quota_advice: None,
        });
        let pages =
            if is_site(source) { site.page_size.to_string() } else { format!("{:?}", (&site.items, site.licenses)) };
        let collection = CollectionInfo { items: site.items.len() as u32, unsupported_files: 0, has_manifest: true };
        Ok(SourceInfo {
            identity: digest([&source.name]),
            listing: digest([pages]),
            api,
            collection: (!is_site(source)).then_some(collection),
            image_limits: site.image_limits.clone(),
            keep_for: Duration::from_secs(3600),
            page_size: site.page_size as u32,
            starting_tags: vec![Tag::new("all")],
            ..SourceInfo::default()
        })
    }

    /// The cursor is a page's number, as on most sites.
    async fn list(
        &self,
        source: &Source,
        filter: &Filter,
        tag: &Tag,
        cursor: Option<&Cursor>,
    ) -> Result<Page, OracleError> {
        if is_site(source) {
            self.0.lock().calls.push((Instant::now(), tag.query().to_owned()));
        }
        sleep(LATENCY).await;
        let site = self.0.lock();
        site.check(source)?;
        site.page_error.clone().filter(|_| is_site(source)).map_or(Ok(()), Err)?;
        let is_licensed = filter.license_test();
        let items = site.items.iter().map(|number| site.item(*number, source));
        let items: Vec<_> = items.filter(|item| item.tags.contains(tag) && is_licensed(item)).map(Arc::new).collect();
        let page: usize = cursor.map_or(0, |cursor| cursor.parse().unwrap());
        let mut pages = items.chunks(site.page_size).skip(page);
        let items = pages.next().unwrap_or_default().to_vec();
        Ok(Page { items, next: pages.next().map(|_| (page + 1).to_string()), ..Page::default() })
    }

    async fn look_up(&self, source: &Source, ids: &[ItemId]) -> Result<Vec<Item>, OracleError> {
        let site = self.0.lock();
        site.check(source)?;
        Ok(site.items.iter().map(|number| site.item(*number, source)).filter(|item| ids.contains(&item.id)).collect())
    }

    async fn fetch(&self, source: &Source, url: &str) -> Result<Bytes, OracleError> {
        let number = url.rsplit('/').next().unwrap().parse().unwrap();
        if is_site(source) {
            self.0.lock().downloads.push((Instant::now(), number));
        }
        sleep(LATENCY).await;
        let site = self.0.lock();
        site.check(source)?;
        let failed = |cause| Err(OracleError::Failed(Failure::new(cause, "it is not there")));
        match (site.picture_fault)(number) {
            _ if !is_site(source) && !site.items.contains(&number) => failed(Cause::Removed),
            Some(PictureFault::NotFound) => failed(Cause::NotFound),
            Some(PictureFault::ServerError) if is_site(source) => Err(Self::server_error()),
            Some(PictureFault::Placeholder) if is_site(source) => Ok(pictures::file(pictures::PLACEHOLDER)),
            _ => Ok(pictures::file(number)),
        }
    }
}
