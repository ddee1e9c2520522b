//! `tiara serve` with all its roles in one process.

mod api;
mod attaching;
mod commands;
mod isolation;
mod limits;
mod security;
mod steering;

use futures::TryStreamExt;
use tiara_core::{Budget, NewSearch, Report, Searches, Selection};
use tiara_proto::v1::Terms;
use tiara_rpc::Client;
use tiara_testkit::Daemon;
use tiara_testkit::fleet::{ADMIN_TOKEN, Fleet, most_of_colour};
pub use tiara_testkit::fleet::{add_tenant, connect};

use crate::harness::{Tiara, binary};

/// A server with the collection `pictures`, and a user's machine that is pointed at it as its admin.
pub struct Served {
    pub fleet: Fleet,
    pub user: Tiara,
}

impl Served {
    pub fn new(pictures: usize, mut variables: Vec<(String, String)>) -> Self {
        // A server refuses an empty collection.
        let mut user = Tiara::with_pictures(pictures.max(1));
        variables.push(("TIARA_SOURCES__PICTURES__PATH".into(), user.path("pictures").display().to_string()));
        let fleet = Fleet::single(binary(), variables);
        user.set("TIARA_SERVER", fleet.coordinators[0].url()).set("TIARA_ADMIN_TOKEN", ADMIN_TOKEN);
        Self { fleet, user }
    }

    pub fn server(&self) -> &Daemon {
        &self.fleet.coordinators[0]
    }

    /// Adds a tenant, as whom the user's commands then run.
    pub fn sign_up(&mut self, name_and_flags: &[&str]) -> String {
        let token = self.user.run(&[&["tenant", "add"], name_and_flags].concat()).succeeded().stdout.trim().to_owned();
        self.user.set("TIARA_TOKEN", &token);
        token
    }

    pub async fn tenant(&self, name: &str, terms: Terms) -> Client {
        connect(self.server(), &add_tenant(self.server(), name, terms).await)
    }
}

/// For the reddest pictures, by the cheap model.
pub fn reddest(source: &str, calls: u32, images: u32) -> NewSearch {
    let mut search = most_of_colour(source, 0);
    search.budget = Budget { calls, images }.into();
    search
}

pub async fn ended(client: &Client, id: &str) -> Report {
    client.watch(id, 0).await.unwrap().try_for_each(async |_| Ok(())).await.unwrap();
    client.get(id, Selection::default()).await.unwrap()
}

pub async fn run(client: &Client, search: NewSearch) -> Report {
    ended(client, &client.create(search).await.unwrap().id).await
}
