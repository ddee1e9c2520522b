use std::sync::Arc;
use std::sync::atomic::AtomicU32;

use tiara_core::{ModelSpec, Scorer};
use tiara_store::Lease;

use super::Waits;
use crate::event::Start;
use crate::gateway::{Examiner, Gateway, Wait};
use crate::outages::patiently;
use crate::services::Services;
use crate::stop::{Halt, Stop};

/// What a search's steps work with. It is made anew on each resume, so that a mended key or quota takes effect.
pub struct Equipment {
    pub gateway: Gateway,
    pub examiner: Examiner,
    pub lease: Lease,
    pub max_calls: AtomicU32,
}

pub async fn equip(
    services: Arc<Services>,
    tenant: String,
    lease: Lease,
    attachment: Option<Arc<dyn Scorer>>,
    start: Arc<Start>,
    waits: Waits,
) -> Result<Equipment, Halt> {
    let waiting = |part| drop(waits.send_replace(Some(Wait::for_part(part))));
    let model = &start.objective.model;
    let is_attached = matches!(model, ModelSpec::Attached(_));
    let scorer = match attachment {
        Some(scorer) => scorer,
        None if is_attached => return Err(Halt::Stop(Stop::detached())),
        None => services.parts.scorer.clone(),
    };
    let source = patiently(|| services.source(&tenant, &start.spec.source), &waiting).await?;
    let filter = start.spec.filter.clone();
    let info = patiently(|| services.parts.oracle.describe(&source, &filter), &waiting).await?;
    let model = patiently(|| scorer.describe(model), &waiting).await?;
    if !is_attached && model.weights != start.model {
        return Err(Halt::error("the model has changed since this search began: put it back, or start a new search"));
    }
    let gateway = Gateway { services, tenant, asker: lease.search.clone(), source, filter, info };
    Ok(Equipment {
        gateway,
        examiner: Examiner { info: model, scorer, model: start.objective.model.clone(), is_attached },
        lease,
        max_calls: 0.into(),
    })
}
