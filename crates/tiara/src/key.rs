//! `tiara key`. A key is read from stdin, because a flag would show in the shell's history and in `ps`.

use std::io::IsTerminal;
use std::process::ExitCode;

use anyhow::Result;
use tiara_core::Quota;
use tiara_proto::v1::{Credential, SetCredentialRequest, SetOwnCredentialRequest};

use crate::backend::Place;
use crate::output;
use crate::settings::Settings;

const EXAMPLES: &str = "\
Without a server, set TIARA_SOURCES__FLICKR__API_KEY and the like.

Examples:
  tiara key set flickr --quota 3400/1h < my-key.txt
  tiara key set flickr --shared < operators-key.txt";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct KeyArgs {
    #[command(subcommand)]
    action: Action,
    /// As the operator: the key that all tenants share
    #[arg(long, global = true, conflicts_with = "tenant")]
    shared: bool,
    /// As the operator: this tenant's own key
    #[arg(long, global = true, value_name = "NAME")]
    tenant: Option<String>,
    #[command(flatten)]
    place: Place,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Store the key that stdin holds
    Set {
        source: String,
        /// This key's rolling windows [default: the source's]
        #[arg(long)]
        quota: Option<Quota>,
    },
    /// Remove a stored key
    Remove { source: String },
}

pub async fn run(args: KeyArgs, settings: Settings) -> Result<ExitCode> {
    let is_operator = args.shared || args.tenant.is_some();
    let client = if is_operator { args.place.as_admin(&settings) } else { args.place.as_tenant(&settings) }?;
    let (source, credential) = match args.action {
        Action::Set { source, quota } => (source, Some(Credential { key: read_key()?, quota: quota.map(Into::into) })),
        Action::Remove { source } => (source, None),
    };
    let done = format!("{} the key for {source}", if credential.is_some() { "Stored" } else { "Removed" });
    if is_operator {
        let request = SetCredentialRequest { source, credential, tenant: args.tenant };
        client.unpack(client.admin_service().set_credential(request).await)?;
    } else {
        client
            .unpack(client.search_service().set_own_credential(SetOwnCredentialRequest { source, credential }).await)?;
    }
    output::note(done);
    Ok(ExitCode::SUCCESS)
}

fn read_key() -> Result<String> {
    if std::io::stdin().is_terminal() {
        let terminal = console::Term::stderr();
        terminal.write_str("Key: ")?;
        return Ok(terminal.read_secure_line()?);
    }
    Ok(std::io::read_to_string(
        encoding_rs_io::DecodeReaderBytesBuilder::new().strip_bom(true).build(std::io::stdin()),
    )?)
}
