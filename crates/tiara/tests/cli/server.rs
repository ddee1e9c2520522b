//! `tiara serve` with all its roles in one process.

mod api;
mod attaching;
mod commands;
mod isolation;
mod limits;
mod security;

use futures::TryStreamExt;
use tiara_core::{Budget, Goal, ModelSpec, NewSearch, ObjectiveSpec, Report, SearchSpec, Searches, Secret, Selection};
use tiara_proto::v1::{CreateTenantRequest, Terms};
use tiara_rpc::{Client, Transport};
use tiara_testkit::Daemon;
use tiara_testkit::fleet::{ADMIN_TOKEN, CHEAP_MODEL, Fleet};

use crate::harness::{Tiara, binary};

/// A server with the collection `pictures`, and a user's machine that is pointed at it as its admin.
pub struct Served {
    pub fleet: Fleet,
    pub user: Tiara,
}

impl Served {
    pub fn new(pictures: usize, mut variables: Vec<(String, String)>) -> Self {
        let mut user = Tiara::with_pictures(pictures);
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

pub fn connect(server: &Daemon, token: &str) -> Client {
    Client::new(&server.url(), &Transport::default(), &Secret::new(token)).unwrap()
}

pub async fn add_tenant(server: &Daemon, name: &str, terms: Terms) -> String {
    let request = CreateTenantRequest { name: name.to_owned(), terms: Some(terms) };
    connect(server, ADMIN_TOKEN).admin_service().create_tenant(request).await.unwrap().into_inner().token
}

/// For the reddest pictures, by the cheap model.
pub fn reddest(source: &str, calls: u32, images: u32) -> NewSearch {
    let model = Some(ModelSpec::Named(CHEAP_MODEL.to_owned()));
    let mut spec =
        SearchSpec::new(source, ObjectiveSpec { goal: Goal::Output { index: Some(0) }, model, minimize: false });
    spec.budget = Budget { calls, images };
    NewSearch { spec, examples: Default::default(), exclude: Vec::new(), key: None }
}

pub async fn ended(client: &Client, id: &str) -> Report {
    client.watch(id, 0).await.unwrap().try_for_each(async |_| Ok(())).await.unwrap();
    client.get(id, Selection::default()).await.unwrap()
}

pub async fn run(client: &Client, search: NewSearch) -> Report {
    ended(client, &client.create(search).await.unwrap().id).await
}
