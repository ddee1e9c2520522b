//! `tiara tenant`, for a server's operator, and `tiara usage`, for a tenant.

use std::process::ExitCode;

use anyhow::Result;
use bytesize::ByteSize;
use tiara_core::{Account, QuotaUse, Searches};
use tiara_proto::v1::{
    CreateTenantRequest, DeleteTenantRequest, ListQuotasRequest, ListTenantsRequest, RevokeTokensRequest,
    RotateTokenRequest, Terms, UpdateTenantRequest,
};

use crate::backend::Place;
use crate::output;
use crate::settings::Settings;

const EXAMPLES: &str = "\
These need the server's TIARA_ADMIN_TOKEN.

Examples:
  TIARA_TOKEN=$(tiara tenant add design --weight 3 --server http://127.0.0.1:7700)
  tiara tenant set design --searches 10 --upload 128MiB";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct TenantArgs {
    #[command(subcommand)]
    action: Action,
    #[command(flatten)]
    place: Place,
    /// Print a line of JSON for each row in place of a table
    #[arg(long, global = true)]
    json: bool,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Add a tenant, and print its token
    Add {
        name: String,
        #[command(flatten)]
        terms: TermArgs,
    },
    /// List the tenants with their limits and usage
    #[command(visible_alias = "usage")]
    List,
    /// Change a tenant's weight or limits
    Set {
        name: String,
        #[command(flatten)]
        terms: TermArgs,
    },
    /// Print a new token, and revoke the tenant's others
    Rotate {
        name: String,
        /// Leave the other tokens valid
        #[arg(long)]
        keep_old: bool,
    },
    /// Revoke all of a tenant's tokens
    Revoke { name: String },
    /// Remove a tenant with its searches, profiles, keys and usage
    Remove { name: String },
    /// Show how much of each site's shared quota is used, and who is waiting
    Quotas,
}

#[derive(clap::Args)]
struct TermArgs {
    /// Its share of quotas and scoring [at first: 1]
    #[arg(long, value_name = "N")]
    weight: Option<u32>,
    /// Searches at once [at first: 64]
    #[arg(long, value_name = "N")]
    searches: Option<u32>,
    /// The most calls in one search [at first: 5000]
    #[arg(long, value_name = "N")]
    calls: Option<u32>,
    /// The most images in one search [at first: 50000]
    #[arg(long, value_name = "N")]
    images: Option<u32>,
    /// Requests a second [at first: 100]
    #[arg(long, value_name = "N")]
    rate: Option<u32>,
    /// The most that one search may upload [at first: 64MiB]
    #[arg(long, value_name = "SIZE")]
    upload: Option<ByteSize>,
}

impl From<TermArgs> for Terms {
    fn from(TermArgs { weight, searches, calls, images, rate, upload }: TermArgs) -> Self {
        Self { weight, searches, calls, images, requests_per_second: rate, upload_bytes: upload.map(|size| size.0) }
    }
}

#[derive(clap::Args)]
pub struct UsageArgs {
    #[command(flatten)]
    place: Place,
    /// Print JSON in place of a table
    #[arg(long)]
    json: bool,
}

pub async fn run(args: TenantArgs, settings: Settings) -> Result<ExitCode> {
    let client = args.place.as_admin(&settings)?;
    let mut admin = client.admin_service();
    match args.action {
        Action::Add { name, terms } => {
            let added =
                client.unpack(admin.create_tenant(CreateTenantRequest { name, terms: Some(terms.into()) }).await)?;
            output::print(format_args!("{}\n", output::printable(&added.token)))?;
        }
        Action::Rotate { name, keep_old } => {
            let rotated = client.unpack(admin.rotate_token(RotateTokenRequest { name, keep_old }).await)?;
            output::print(format_args!("{}\n", output::printable(&rotated.token)))?;
        }
        Action::List => {
            let listed = client.unpack(admin.list_tenants(ListTenantsRequest {}).await)?;
            print_accounts(listed.accounts.into_iter().map(Into::into).collect(), args.json)?;
        }
        Action::Set { name, terms } => {
            let updated =
                client.unpack(admin.update_tenant(UpdateTenantRequest { name, terms: Some(terms.into()) }).await)?;
            print_accounts(updated.account.into_iter().map(Into::into).collect(), args.json)?;
        }
        Action::Revoke { name } => {
            client.unpack(admin.revoke_tokens(RevokeTokensRequest { name: name.clone() }).await)?;
            output::note(format_args!("Revoked the tokens of {name}"));
        }
        Action::Remove { name } => {
            client.unpack(admin.delete_tenant(DeleteTenantRequest { name: name.clone() }).await)?;
            output::note(format_args!("Removed {name}"));
        }
        Action::Quotas => {
            let listed = client.unpack(admin.list_quotas(ListQuotasRequest {}).await)?;
            print_quotas(listed.quotas.into_iter().map(Into::into).collect(), args.json)?;
        }
    }
    Ok(ExitCode::SUCCESS)
}

pub async fn usage(args: UsageArgs, settings: Settings) -> Result<ExitCode> {
    print_accounts(vec![args.place.as_tenant(&settings)?.account().await?], args.json).map(|()| ExitCode::SUCCESS)
}

fn print_accounts(accounts: Vec<Account>, json: bool) -> Result<()> {
    if json {
        return accounts.iter().try_for_each(output::print_json);
    }
    let row = |Account { tenant, usage, active_searches, own_keys }| {
        let limits = tenant.limits;
        [
            tenant.name,
            tenant.weight.to_string(),
            format!("{active_searches}/{}", limits.searches),
            usage.calls.to_string(),
            usage.cache_hits.to_string(),
            usage.images.to_string(),
            format!(
                "{} calls, {} images, {}/s, {}",
                limits.calls,
                limits.images,
                limits.requests_per_second,
                ByteSize(limits.upload_bytes)
            ),
            own_keys.join(", "),
        ]
    };
    let header = ["tenant", "weight", "searches", "calls", "cache hits", "images", "limits", "own keys"];
    output::print_table(header, accounts.into_iter().map(row))
}

fn print_quotas(quotas: Vec<QuotaUse>, json: bool) -> Result<()> {
    if json {
        return quotas.iter().try_for_each(output::print_json);
    }
    let row = |quota: QuotaUse| {
        let windows = quota
            .windows
            .iter()
            .map(|window| format!("{}/{} in {} s", window.used, window.limit, window.period_seconds));
        let paused = (quota.paused_seconds > 0).then(|| format!("paused for {} s", quota.paused_seconds));
        [quota.source, windows.chain(paused).collect::<Vec<_>>().join(", "), quota.queue.join(", ")]
    };
    output::print_table(["source", "used", "waiting"], quotas.into_iter().map(row))
}
