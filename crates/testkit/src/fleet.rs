//! Tiara's own processes, on loopback.

use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;
use tiara_core::{Budget, Goal, ModelSpec, NewSearch, ObjectiveSpec, SearchSpec, Secret};
use tiara_models::onnx::{Attribute, Element, Graph};
use tiara_proto::v1::{CreateTenantRequest, Terms};
use tiara_rpc::{Client, Transport};

use crate::process::{Daemon, free_port};

pub const ADMIN_TOKEN: &str = "admin-canary";
/// The name of a registered model that costs next to nothing. Its three features are a picture's mean colour.
pub const CHEAP_MODEL: &str = "colour";
/// The other model of `Fleet::restart_scorer` scores above this, and the usual one below.
pub const OTHER_MODELS_SCORES: f64 = 100.;
const MODEL_FILE: &str = "colour.onnx";

/// The binary with none of the caller's settings, and with every site pointed at a closed port on loopback.
pub fn isolated(binary: &Path) -> Command {
    let mut command = Command::new(binary);
    for (name, _) in std::env::vars().filter(|(name, _)| name.starts_with("TIARA_") || name.starts_with("OTEL_")) {
        command.env_remove(name);
    }
    for site in tiara_oracle::site_names() {
        command.env(format!("TIARA_SOURCES__{site}__BASE_URL").to_uppercase(), "http://127.0.0.1:9/");
    }
    command
}

pub fn write_cheap_model(path: &Path) {
    write_colour_model(path, "[0.485, 0.456, 0.406]", "[0.229, 0.224, 0.225]");
}

fn write_colour_model(path: &Path, mean: &str, std: &str) {
    let mut graph = Graph::new(Element::Float);
    graph.add_metadata("mean", mean);
    graph.add_metadata("std", std);
    let input = graph.input(Element::Float, &[None, Some(3), Some(8), Some(8)]);
    let means = graph.apply_with("ReduceMean", &[input], [Attribute::of_ints("axes", &[2, 3])]);
    let output = graph.apply("Flatten", &[means]);
    graph.output("colour", output, &[None, Some(3)]);
    std::fs::write(path, graph.into_bytes()).expect("the folder is writable");
}

/// A default search for the pictures with most of one colour channel, by the cheap model.
pub fn most_of_colour(source: &str, channel: usize) -> NewSearch {
    let goal = Goal::Output { index: Some(channel) };
    let model = Some(ModelSpec::Named(CHEAP_MODEL.to_owned()));
    let spec = SearchSpec::new(source, ObjectiveSpec { goal, model, minimize: false });
    NewSearch { spec, budget: Budget::DEFAULT.into(), examples: Default::default(), exclude: Vec::new(), key: None }
}

pub fn connect(server: &Daemon, token: &str) -> Client {
    Client::new(&server.url(), &Transport::default(), &Secret::new(token)).expect("the server is on loopback")
}

/// Returns its token.
pub async fn add_tenant(server: &Daemon, name: &str, terms: Terms) -> String {
    let request = CreateTenantRequest { name: name.to_owned(), terms: Some(terms) };
    let added = connect(server, ADMIN_TOKEN).admin_service().create_tenant(request).await;
    added.expect("the tenant is new").into_inner().token
}

pub struct Fleet {
    pub coordinators: Vec<Daemon>,
    pub oracles: Vec<Daemon>,
    pub scorers: Vec<Daemon>,
    binary: PathBuf,
    variables: Vec<(String, String)>,
    folder: TempDir,
}

impl Fleet {
    /// One process with all the roles.
    pub fn single(binary: &Path, variables: Vec<(String, String)>) -> Self {
        let mut fleet = Self::empty(binary, variables);
        fleet.coordinators = fleet.spawn("all", 1);
        fleet.coordinators[0].await_listening();
        fleet
    }

    /// `workers` of each kind. Every process gets `variables`, and a home of its own.
    pub fn start(binary: &Path, variables: Vec<(String, String)>, coordinators: usize, workers: usize) -> Self {
        let mut fleet = Self::empty(binary, variables);
        (fleet.oracles, fleet.scorers) = (fleet.spawn("oracle", workers), fleet.spawn("scorer", workers));
        fleet.oracles.iter_mut().chain(&mut fleet.scorers).for_each(Daemon::await_listening);
        for (name, workers) in [("ORACLES", &fleet.oracles), ("SCORERS", &fleet.scorers)] {
            let urls: Vec<String> = workers.iter().map(Daemon::url).collect();
            fleet.variables.push((format!("TIARA_WORKERS__{name}"), urls.join(",")));
        }
        fleet.coordinators = fleet.spawn("coordinator", coordinators);
        fleet.coordinators.iter_mut().for_each(Daemon::await_listening);
        fleet
    }

    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    /// Restarts the first scoring worker with another file behind `CHEAP_MODEL`, or with the usual one again.
    pub fn restart_scorer(&mut self, with_other_model: bool) {
        let model = self.folder.path().join(MODEL_FILE);
        if with_other_model {
            write_colour_model(&model, "[0, 0, 0]", "[0.001, 0.001, 0.001]");
        }
        self.scorers[0].restart();
        write_cheap_model(&model);
    }

    pub fn processes(&self) -> impl Iterator<Item = &Daemon> {
        self.coordinators.iter().chain(&self.oracles).chain(&self.scorers)
    }

    fn empty(binary: &Path, variables: Vec<(String, String)>) -> Self {
        let folder = TempDir::new().expect("there is a scratch folder");
        let model = folder.path().join(MODEL_FILE);
        write_cheap_model(&model);
        let own = [
            ("TIARA_ADMIN_TOKEN".to_owned(), ADMIN_TOKEN.to_owned()),
            (format!("TIARA_MODELS__ONNX__{CHEAP_MODEL}__PATH").to_uppercase(), model.display().to_string()),
        ];
        let (coordinators, oracles, scorers) = Default::default();
        let variables = own.into_iter().chain(variables).collect();
        Self { coordinators, oracles, scorers, binary: binary.to_owned(), variables, folder }
    }

    fn spawn(&self, role: &str, count: usize) -> Vec<Daemon> {
        let spawn = |index| {
            let port = free_port();
            let home = self.folder.path().join(format!("{role}-{index}"));
            let mut command = isolated(&self.binary);
            command.args(["serve", "--role", role, "--listen", &format!("127.0.0.1:{port}")]);
            command.env("TIARA_HOME", &home).envs(self.variables.iter().cloned());
            Daemon::spawn(command, port, home.with_extension("log"))
        };
        (0..count).map(spawn).collect()
    }
}
