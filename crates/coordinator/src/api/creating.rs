//! Settles all that a search needs, so that a mistake is refused at once and a resume needs only the journal.

use std::sync::Arc;

use futures::{StreamExt, TryStreamExt, stream};
use tiara_bandit::Planner;
use tiara_core::{
    ApiError, ApiResult, Fingerprint, Goal, Head, ModelSpec, NewSearch, Objective, Picture, Scorer, SearchSpec,
    Summary, digest, unix_millis,
};
use tiara_store::{Admission, NewRecord};

use super::inheriting::Parent;
use super::{Session, checks};
use crate::journal::{Event, Spec, Start, Status, Versioned, fold};
use crate::run::setup;
use crate::scheduler::Role;
use crate::trace::current_traceparent;

const ID_LENGTH: usize = 12;

impl Session {
    pub(super) async fn create_search(&self, mut search: NewSearch) -> ApiResult<Summary> {
        let api = &self.api;
        if !self.is_local() {
            checks::names_only(&search, &*api.embedders)?;
        }
        let parent = self.parent(&mut search.spec).await?;
        if search.spec.source.is_empty() {
            search.spec.source = SearchSpec::DEFAULT_SOURCE.to_owned();
        }
        let SearchSpec { source, source_command, filter, .. } = &search.spec;
        let gateway = self.gateway(source, source_command.as_ref(), filter).await?;
        search.settle(&gateway.info, &self.tenant.limits)?;
        checks::search(&search, &self.tenant.limits)?;
        self.settle_names(&mut search.spec, gateway.source.name.clone());
        let key = search.key.take().unwrap_or_else(|| rand::random::<u128>().to_string());
        let id = digest([&self.tenant.name, &key])[..ID_LENGTH].to_owned();
        let spec = Spec::from(search.spec.clone());
        if let Some(earlier) = self.earlier(&id, &spec).await? {
            return Ok(earlier);
        }
        if !self.has_room().await? {
            return Err(self.too_many_searches());
        }

        let embedder = api.embedders.open(spec.embedding.as_deref()).await?;
        let (objective, model, ratable) = self.prepare(&search).await?;
        let mut excluded = fingerprints(search.exclude).await?;
        excluded.extend(parent.iter().flat_map(Parent::hidden));
        let start = Arc::new(Start {
            id: id.clone(),
            created: unix_millis(),
            excluded,
            spec,
            objective,
            model,
            ratable,
            source: gateway.info,
            traceparent: current_traceparent(),
        });
        // Only the planner knows whether its policy needs the embedder, which may have to be downloaded.
        let trial = setup(&start, &api.sources, &gateway.source);
        api.threads
            .run(move || Planner::new(trial, embedder))
            .await
            .map_err(|error| ApiError::Invalid(error.to_string()))?;

        let started = start.clone();
        let (status, entries) = api.threads.run(move || first_entries(started, parent)).await?;
        let record = NewRecord {
            id: id.clone(),
            tenant: self.tenant.name.clone(),
            fleet: api.scheduler.role == Role::Replica,
            status: status.encode(),
            entries,
            max_active: self.tenant.limits.searches,
        };
        match api.store.create(record).await? {
            Admission::Admitted(_) => api.scheduler.wake(&id).await?,
            Admission::TooManyActive => return Err(self.too_many_searches()),
            Admission::Exists | Admission::Missing => {
                return self.earlier(&id, &start.spec).await?.ok_or_else(key_taken);
            }
        }
        Ok(Summary { message: Some(start.source.cost_in_words(start.spec.budget)), ..status.into_summary(0) })
    }

    /// A resume may come from another folder.
    fn settle_names(&self, spec: &mut SearchSpec, source: String) {
        spec.source = source;
        spec.tags.iter_mut().for_each(|tag| *tag = tag.trim().to_owned());
        spec.embedding = spec.embedding.as_deref().and_then(|name| self.api.embedders.stored_name(name));
    }

    /// The search that an earlier request with the same key made.
    async fn earlier(&self, id: &str, spec: &Spec) -> ApiResult<Option<Summary>> {
        let record = match self.record(id).await {
            Err(ApiError::NotFound(_)) => return Ok(None),
            record => record?,
        };
        if self.api.readers.read(&record).await?.start.spec != *spec {
            return Err(key_taken());
        }
        self.summary(&record).map(Some)
    }

    /// The objective, its model's weights, and whether there are features to refit it on.
    async fn prepare(&self, search: &NewSearch) -> ApiResult<(Objective, String, bool)> {
        let scorer = &self.api.scoring.for_tenant(&self.tenant.name);
        let spec = &search.spec.objective;
        if let (Some(ModelSpec::Attached(label)), Goal::Output { .. }) = (&spec.model, &spec.goal) {
            let objective = Objective {
                model: ModelSpec::Attached(label.clone()),
                head: Head::Given,
                minimize: spec.minimize,
                label: label.clone(),
                hints: Vec::new(),
                identity: digest([label]),
            };
            return Ok((objective, String::new(), false));
        }
        let objective = tiara_objective::prepare(scorer, spec, &search.examples).await?;
        let model = scorer.describe(&objective.model).await?;
        let ratable = objective.head != Head::Given && model.features > 1;
        Ok((objective, model.weights.clone(), ratable))
    }
}

fn first_entries(start: Arc<Start>, parent: Option<Parent>) -> ApiResult<(Status, Vec<Vec<u8>>)> {
    let inherited = parent.map(|parent| parent.into_steps(&start)).transpose()?;
    let events: Vec<_> = [Event::Started(start)].into_iter().chain(inherited.into_iter().flatten()).collect();
    Ok((Status::new(&fold(&events)?, None), events.iter().map(Event::encode).collect()))
}

fn key_taken() -> ApiError {
    ApiError::AlreadyExists("this key was used for a different search: use a new key".to_owned())
}

async fn fingerprints(pictures: Vec<Picture>) -> ApiResult<Vec<Fingerprint>> {
    let each = pictures.into_iter().map(|picture| async move {
        let unusable =
            |failure| ApiError::Invalid(format!("cannot exclude {} ({failure}): leave it out", picture.name()));
        tiara_pictures::inspect(&picture).await.map(|(_, fingerprint)| fingerprint).map_err(unusable)
    });
    stream::iter(each).buffered(8).try_collect().await
}
