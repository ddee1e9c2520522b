use std::error::Error;
use std::path::{Path, PathBuf};

use protox::prost::Message;

fn main() -> Result<(), Box<dyn Error>> {
    // `proto` is a link, which packaging follows and a Windows checkout may not.
    let root = if Path::new("proto").is_dir() { "proto" } else { "../../proto" };
    println!("cargo::rerun-if-changed={root}");
    let files = ["search", "admin", "worker"].map(|name| format!("tiara/v1/{name}.proto"));
    let descriptors = protox::compile(files, [root])?;
    std::fs::write(PathBuf::from(std::env::var("OUT_DIR")?).join("descriptors.bin"), descriptors.encode_to_vec())?;
    let holders_of_secrets = ["Credential", "SourceConfig"].map(|name| format!(".tiara.v1.{name}"));
    Ok(tonic_prost_build::configure().bytes(".").skip_debug(holders_of_secrets).compile_fds(descriptors)?)
}
