//! The fleet, the site and the tenants of one trial.

use std::io::Cursor;
use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use futures::{StreamExt, TryStreamExt, stream};
use image::{ImageFormat, Rgb, RgbImage};
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;
use serde_json::json;
use tempfile::TempDir;
use tiara_core::{Account, Item, NewSearch, Searches, digest};
use tiara_oracle::Collection;
use tiara_proto::v1::{ListTenantsRequest, Terms};
use tiara_rpc::Client;
use tiara_testkit::fleet::{ADMIN_TOKEN, Fleet, add_tenant, connect, most_of_colour};
use tiara_testkit::redis::Redis;
use tiara_testkit::{Protocol, StandIn};

use crate::Args;
use crate::process::number_after;

const CREATES_AT_ONCE: usize = 16;

pub struct Rig {
    pub fleet: Fleet,
    pub site: StandIn,
    pub store: Redis,
    pub cache: Redis,
    /// Spread over the coordinators.
    pub tenants: Vec<Client>,
    _pictures: TempDir,
}

impl Rig {
    pub async fn new(args: &Args, (coordinators, workers): (usize, usize), settings: &[(&str, &str)]) -> Result<Self> {
        let pictures = TempDir::new()?;
        paint(&Collection::open(&args.tags)?, pictures.path())?;
        let site = StandIn::start(Protocol::Flickr, pictures.path());
        let store = Redis::start("");
        let cache = Redis::cache();
        let own = [
            ("TIARA_STORE__URL", &*store.url()),
            ("TIARA_CACHE__URL", &cache.url()),
            ("TIARA_SOURCES__FLICKR__PAGE_SIZE", "50"),
        ];
        let variables = own.iter().chain(settings).map(|(name, value)| (name.to_string(), value.to_string()));
        let binary = args.tiara.clone().unwrap_or(std::env::current_exe()?.with_file_name("tiara"));
        let fleet = Fleet::start(&binary, site.env().into_iter().chain(variables).collect(), coordinators, workers);
        let mut tenants = Vec::new();
        for (tenant, replica) in (0..args.tenants).zip(fleet.coordinators.iter().cycle()) {
            let token =
                add_tenant(replica, &format!("t{tenant}"), Terms { searches: Some(10_000), ..Terms::default() }).await;
            tenants.push(connect(replica, &token));
        }
        Ok(Self { fleet, site, store, cache, tenants, _pictures: pictures })
    }

    /// Creates searches `0..count`, dealt out to the tenants, and returns their ids.
    pub async fn create(&self, count: usize) -> Result<Vec<String>> {
        let creates =
            (0..count).map(async |number| self.tenant_of(number).create(search(number)).await.map(|made| made.id));
        Ok(stream::iter(creates).buffered(CREATES_AT_ONCE).try_collect().await?)
    }

    pub fn tenant_of(&self, search: usize) -> &Client {
        &self.tenants[search % self.tenants.len()]
    }

    pub async fn accounts(&self) -> Result<Vec<Account>> {
        let admin = connect(&self.fleet.coordinators[0], ADMIN_TOKEN);
        Ok(admin
            .admin_service()
            .list_tenants(ListTenantsRequest {})
            .await?
            .into_inner()
            .accounts
            .into_iter()
            .map(Into::into)
            .collect())
    }

    /// Returns the most that were active at once.
    pub async fn until_all_have_ended(&self) -> Result<u32> {
        let mut most = 0;
        loop {
            match self.accounts().await?.iter().map(|account| account.active_searches).sum() {
                0 => return Ok(most),
                active => most = most.max(active),
            }
            tokio::time::sleep(Duration::from_secs(2)).await;
        }
    }

    pub fn store_mebibytes(&self) -> f64 {
        number_after(&self.store.ask(&["INFO", "memory"]), "used_memory") / f64::from(1 << 20)
    }
}

/// A search with the defaults. The objective and the seed vary, so that searches take different paths.
pub fn search(number: usize) -> NewSearch {
    let mut search = most_of_colour("flickr", number % 3);
    (search.spec.seed, search.spec.objective.minimize) = (number as u64, number % 7 < 3);
    search
}

/// Gives each item a picture whose colour follows from its tags, so that there is something to learn.
fn paint(tags: &Collection, folder: &Path) -> Result<()> {
    let mut manifest = String::new();
    for (number, item) in tags.items().enumerate() {
        let file = format!("{number}.png");
        let mut random = Pcg64::seed_from_u64(number as u64);
        let colour = colour_of(&item);
        let mut png = Cursor::new(Vec::new());
        RgbImage::from_fn(8, 8, |_, _| Rgb(colour.map(|level| level + random.random_range(0..128))))
            .write_to(&mut png, ImageFormat::Png)?;
        std::fs::write(folder.join(&file), png.into_inner())?;
        let tags: Vec<&str> = item.tags.iter().map(|tag| tag.text()).collect();
        let title = tags.join(" ");
        let creator = format!("Maker {}", number % 1000);
        manifest +=
            &format!("{}\n", json!({ "id": number, "file": file, "tags": tags, "title": title, "creator": creator }));
    }
    Ok(std::fs::write(folder.join("items.jsonl"), manifest)?)
}

fn colour_of(item: &Item) -> [u8; 3] {
    ["red", "green", "blue"].map(|channel| {
        let levels =
            item.tags.iter().map(|tag| usize::from_str_radix(&digest([channel, tag.text()])[..2], 16).unwrap_or(0) / 2);
        (levels.sum::<usize>() / item.tags.len().max(1)) as u8
    })
}
