use anyhow::{Context, Result};
use tracing_subscriber::EnvFilter;

use crate::settings::Settings;

pub fn start(settings: &Settings) -> Result<impl Sized + use<>> {
    let filter =
        EnvFilter::try_new(settings.log.as_deref().unwrap_or("warn")).context("TIARA_LOG is not a log filter")?;
    tracing_subscriber::fmt().with_env_filter(filter).with_writer(std::io::stderr).init();
    Ok(())
}
