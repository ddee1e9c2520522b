use std::sync::Arc;
use std::sync::atomic::AtomicU32;

use tiara_core::{ModelSpec, Scorer};
use tiara_store::Lease;

use super::Runner;
use crate::fetch::{Gateway, Listener, Model};
use crate::halt::Halt;
use crate::journal::{Start, Stop, Wait};
use crate::outages::retry_outages;

/// What a search's steps work with. It is made anew on each resume, so that a mended key or quota takes effect.
pub struct StepContext {
    pub gateway: Gateway,
    pub model: Model,
    pub lease: Lease,
    pub max_calls: AtomicU32,
}

impl Runner {
    pub(super) async fn step_context(
        &self,
        tenant: &str,
        lease: Lease,
        attachment: Option<Arc<dyn Scorer>>,
        start: &Start,
        listener: Listener<'_>,
    ) -> Result<StepContext, Halt> {
        let waiting = |part| listener(Some(Wait::for_part(part)));
        let spec = &start.objective.model;
        let model = match attachment {
            Some(scorer) => Model::attached(scorer, spec).await?,
            None if matches!(spec, ModelSpec::Attached(_)) => return Err(Halt::Stop(Stop::awaits_scorer())),
            None => retry_outages(|| self.scoring.model(spec), &waiting).await?,
        };
        if model.info.weights != start.model {
            return Err(Halt::model_changed());
        }
        let resolve = || self.sources.resolve(tenant, &start.spec.source, start.spec.source_command.as_ref());
        let source = retry_outages(resolve, &waiting).await?;
        let open = || self.fetcher.open(tenant, Some(&lease.search), &source, &start.spec.filter);
        let gateway = retry_outages(open, &waiting).await?;
        Ok(StepContext { gateway, model, lease, max_calls: 0.into() })
    }
}
