use std::collections::BTreeMap;
use std::path::Path;

use serde_json::Value;
use tempfile::TempDir;
use tiara_core::{Cause, Cursor, Filter, Item, Oracle, OracleError, Page, Source, SourceCommand, Tag};
use tiara_oracle::{LocalOracle, resolve};
use tiara_testkit::{Fault, Protocol, StandIn, synthetic};

/// A source, with the oracle that asks it and whatever serves it.
pub struct Subject {
    pub oracle: LocalOracle,
    pub source: Source,
    pub filter: Filter,
    pub site: Option<StandIn>,
    pub folder: TempDir,
}

pub fn source_at(path: &Path) -> Source {
    resolve(path.to_str().unwrap(), &BTreeMap::new()).unwrap()
}

impl Subject {
    /// The items behind a site's protocol, or with none as a collection.
    pub fn of(protocol: Option<Protocol>, items: impl IntoIterator<Item = Value>) -> Self {
        let folder = tempfile::tempdir().unwrap();
        synthetic::collection_of(folder.path(), items);
        let site = protocol.map(|protocol| StandIn::start(protocol, folder.path()));
        let source = site.as_ref().map_or_else(|| source_at(folder.path()), StandIn::source);
        Self { oracle: LocalOracle::new(), source, filter: Filter::default(), site, folder }
    }

    /// The items behind a command.
    pub fn of_command(items: impl IntoIterator<Item = Value>) -> Self {
        let subject = Self::of(None, items);
        let line = tiara_testkit::command_for(subject.folder.path(), 10);
        Self {
            source: SourceCommand { line, folder: subject.folder.path().into() }.source(&BTreeMap::new()),
            ..subject
        }
    }

    pub fn is_collection(&self) -> bool {
        self.source.settings.path.is_some()
    }

    pub fn synthetic(protocol: Protocol, count: usize) -> Self {
        Self::of(Some(protocol), (0..count).map(synthetic::item))
    }

    pub fn site(&self) -> &StandIn {
        self.site.as_ref().unwrap()
    }

    /// Answers every request from now on with this fault.
    pub fn fail_with(&self, fault: Fault) {
        self.site().inject(move |_| Some(fault.clone()));
    }

    pub async fn first_page(&self, tag: &str) -> Result<Page, OracleError> {
        self.page(&Tag::new(tag), None).await
    }

    /// Asks again after a preliminary request, as the coordinator does.
    pub async fn page(&self, tag: &Tag, cursor: Option<&Cursor>) -> Result<Page, OracleError> {
        for _ in 0..4 {
            match self.oracle.list(&self.source, &self.filter, tag, cursor).await {
                Err(OracleError::Again) => {}
                answer => return answer,
            }
        }
        panic!("{} keeps asking for further requests", self.source.name)
    }

    /// The calls that it takes to look up a name before its first page.
    pub fn lookups(&self) -> usize {
        usize::from(self.source.name == "inaturalist")
    }

    pub async fn all_pages(&self, tag: &Tag) -> Vec<Page> {
        let mut pages = Vec::<Page>::new();
        while pages.last().is_none_or(|page| page.next.is_some()) {
            let cursor = pages.last().and_then(|page| page.next.as_ref());
            pages.push(self.page(tag, cursor).await.unwrap());
        }
        pages
    }

    /// The id that the manifest gave this item.
    pub fn manifest_id(&self, item: &Item) -> String {
        self.site.as_ref().map_or(&item.id, |site| &site.item(&item.id).id).to_string()
    }

    /// The manifest's ids of all that a tag lists, sorted.
    pub async fn ids(&self, tag: &Tag) -> Vec<String> {
        let pages = self.all_pages(tag).await;
        let mut ids: Vec<_> = pages.iter().flat_map(|page| &page.items).map(|item| self.manifest_id(item)).collect();
        ids.sort();
        ids
    }
}

/// What an error tells the coordinator to do, without its message.
#[derive(Debug, PartialEq)]
pub enum Verdict {
    GiveUp(Cause),
    Retry(Cause),
    Pause(Option<u64>),
    FixKey,
    FixSettings,
}

pub fn verdict<T: std::fmt::Debug>(outcome: Result<T, OracleError>) -> Verdict {
    match outcome.unwrap_err() {
        OracleError::Failed(failure) => Verdict::GiveUp(failure.cause),
        OracleError::Transient(failure) => Verdict::Retry(failure.cause),
        OracleError::Throttled { retry_after } => Verdict::Pause(retry_after.map(|wait| wait.as_secs())),
        OracleError::Credential(_) => Verdict::FixKey,
        OracleError::Invalid(_) => Verdict::FixSettings,
        other => panic!("unexpected: {other:?}"),
    }
}

pub fn texts(item: &Item) -> Vec<&str> {
    item.tags.iter().map(Tag::text).collect()
}

pub fn write(folder: &Path, name: &str, content: impl AsRef<[u8]>) {
    let path = folder.join(name);
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    std::fs::write(path, content).unwrap();
}
