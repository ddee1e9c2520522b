//! The fleet, with real processes, judged by the stand-in site's own log.

mod fairness;
mod faults;
mod telemetry;
mod workers;

use std::sync::{Mutex, MutexGuard};

use tiara_testkit::fleet::Fleet;
use tiara_testkit::redis::Redis;
use tiara_testkit::{Daemon, Protocol, StandIn};

use crate::harness::{Tiara, binary};

/// Two coordinators and two workers of each kind, before a stand-in Flickr.
pub struct Setting {
    pub fleet: Fleet,
    pub site: StandIn,
    _cache: Redis,
    _pictures: Tiara,
    _alone: MutexGuard<'static, ()>,
}

impl Setting {
    pub fn new(pictures: Tiara, variables: &[(&str, &str)]) -> Self {
        // Two fleets at once would be a test of the machine.
        static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());
        let alone = ONE_AT_A_TIME.lock().unwrap_or_else(|earlier_failure| earlier_failure.into_inner());
        let site = StandIn::start(Protocol::Flickr, pictures.path("pictures"));
        let cache = Redis::cache();
        let own = variables.iter().map(|(name, value)| (name.to_string(), value.to_string()));
        let variables = site.env().into_iter().chain([("TIARA_CACHE__URL".to_owned(), cache.url())]).chain(own);
        Self {
            fleet: Fleet::start(binary(), variables.collect(), 2, 2),
            site,
            _cache: cache,
            _pictures: pictures,
            _alone: alone,
        }
    }
}

/// The page at `/metrics`, or the HTTP status of a refusal.
pub async fn scrape(server: &Daemon, token: &str) -> Result<String, u16> {
    crate::harness::prepare_http_clients();
    let client = reqwest::Client::builder().no_proxy().build().unwrap();
    let reply = client.get(format!("{}/metrics", server.url())).bearer_auth(token).send().await.unwrap();
    if reply.status().is_success() { Ok(reply.text().await.unwrap()) } else { Err(reply.status().as_u16()) }
}

/// The sum of a metric's series that have this label.
pub async fn metric(server: &Daemon, name: &str, label: &str) -> f64 {
    let page = scrape(server, tiara_testkit::fleet::ADMIN_TOKEN).await.unwrap();
    let series = page.lines().filter(|line| line.starts_with(&format!("{name}{{")) && line.contains(label));
    series.map(|line| line.rsplit(' ').next().unwrap().parse::<f64>().unwrap()).sum()
}
