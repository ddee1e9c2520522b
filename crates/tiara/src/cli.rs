//! The commands. Each one's flags are beside the code that runs it.

use std::path::PathBuf;

use clap::{Parser, Subcommand};

use crate::{cache, compare, doctor, key, manage, score, search, serve, tenant, ui};

const EXAMPLES: &str = "\
Examples:
  tiara search --source examples/clipart.zip --class \"sports car\" --out cars
  tiara search --like board/ --out moodboard
  tiara resume 3fa94c1e07b2 --calls 100 --images 1000
  tiara score --prompt \"a foggy harbour\" photos/

Exit status: 0 with results, 1 with none, 2 for trouble.";

/// Finds the pictures that you want on an image site or in a collection, in few API calls.
#[derive(Parser)]
#[command(name = "tiara", version, before_help = search::WAYS_TO_ASK, after_help = EXAMPLES, max_term_width = 110)]
pub struct Cli {
    /// A TOML file of settings. TIARA_* variables override it
    #[arg(long, global = true, env = "TIARA_CONFIG", value_name = "FILE", help_heading = "Settings")]
    pub config: Option<PathBuf>,
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Search a site or a collection for the images that score highest
    Search(Box<search::SearchArgs>),
    /// Continue a search, or raise its totals and go on
    Resume(manage::ResumeArgs),
    /// List searches, newest first
    List(manage::ListArgs),
    /// Show a search and its results
    Show(manage::ShowArgs),
    /// Follow a search until it ends
    Watch(manage::ShowArgs),
    /// Stop a search and keep its results
    Cancel(manage::Named),
    /// Hide pictures from a search's results, so that the next best take their places
    Reject(manage::RejectArgs),
    /// Delete a search and its results
    Delete(manage::Named),
    /// Write a search's top images, results and credits to a folder
    Export(manage::ExportArgs),
    /// Score local files or folders
    Score(Box<score::ScoreArgs>),
    /// Compare search policies on a bed or a collection, as the paper does
    Compare(Box<compare::CompareArgs>),
    /// Show or clear the cached pages, images, features and tag vectors
    Cache(cache::CacheArgs),
    /// Check a source and its key, the store, the cache and a model
    Doctor(doctor::DoctorArgs),
    /// Open the web page on this machine, to start, watch and steer searches
    Ui(ui::UiArgs),
    /// Serve tenants over gRPC and the web, or be a worker of a fleet
    Serve(serve::ServeArgs),
    /// Manage a server's tenants, their tokens and their limits
    Tenant(tenant::TenantArgs),
    /// Show your limits and usage at a server
    Usage(tenant::UsageArgs),
    /// Give a server a site's key: your own, or as its operator the shared one
    Key(key::KeyArgs),
    /// Download the built-in models now, into TIARA_MODELS__FOLDER if that is set
    Models {
        /// Also the model for prompts, which is 815 MB
        #[arg(long)]
        all: bool,
    },
    /// Print a completion script for a shell
    #[command(after_help = "Example:\n  source <(tiara completions bash)")]
    Completions { shell: clap_complete::Shell },
}
