//! `--exec` and `--onnx` with a server: they stay on this machine, which scores what the server sends.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use tiara_core::{ModelSpec, NewSearch, Objective, Scorer, Summary, digest};
use tiara_rpc::Client;
use tiara_scorer::LocalScorer;

use crate::backend::Backend;
use crate::settings::Settings;

pub struct OwnScorer {
    scorer: LocalScorer,
    recipe: Recipe,
}

/// Kept in this home and never taken from the server, which must not be able to choose what runs here.
#[derive(Serialize, Deserialize)]
struct Recipe {
    objective: Objective,
    /// Its `ModelInfo::weights`.
    model: String,
    /// False in those that version 0.1 saved, for which no config meant ImageNet's preprocessing.
    #[serde(default)]
    finds_config: bool,
}

impl OwnScorer {
    /// If the objective must run here, prepares it and leaves only its label in the request.
    pub async fn take_from(request: &mut NewSearch, backend: &Backend, settings: &Settings) -> Result<Option<Self>> {
        let spec = &mut request.spec.objective;
        if matches!(backend, Backend::Local(..))
            || !matches!(spec.model, Some(ModelSpec::Exec { .. } | ModelSpec::Onnx { .. }))
        {
            return Ok(None);
        }
        ensure!(spec.goal != tiara_core::Goal::Rate, "with --server, --rate needs one of the server's models");
        let scorer = LocalScorer::new(settings.models.clone());
        let objective =
            tiara_objective::prepare_to_score(&scorer, spec, &std::mem::take(&mut request.examples)).await?;
        let model = scorer.describe(&objective.model).await?.weights.clone();
        // A command line may hold a secret, so the server learns only enough to tell objectives apart.
        let kind = if matches!(objective.model, ModelSpec::Exec { .. }) { "own command" } else { &objective.label };
        *spec = tiara_proto::attached(format!("{kind} ({})", &digest([&objective.identity])[..8]), spec.minimize);
        Ok(Some(Self { scorer, recipe: Recipe { objective, model, finds_config: true } }))
    }

    pub fn save(&self, id: &str, settings: &Settings) -> Result<()> {
        let path = recipe_path(id, settings)?;
        let folder = path.with_file_name("");
        fs::create_dir_all(&folder)?;
        let file = tempfile::NamedTempFile::new_in(folder)?;
        fs::write(&file, serde_json::to_vec(&self.recipe)?)?;
        file.persist(&path).map(drop).with_context(|| format!("cannot write {}", path.display()))
    }

    pub fn load(search: &Summary, settings: &Settings) -> Result<Self> {
        let saved = fs::read(recipe_path(&search.id, settings)?).with_context(|| {
            format!(
                "this search is scored by {}: resume it on the machine, and with the TIARA_HOME, that started it",
                search.objective
            )
        })?;
        let mut recipe: Recipe = serde_json::from_slice(&saved)?;
        if let (ModelSpec::Onnx { preprocessing, .. }, false) = (&mut recipe.objective.model, recipe.finds_config) {
            preprocessing.config.get_or_insert_with(|| tiara_core::Preprocessing::IMAGENET.into());
        }
        Ok(Self { scorer: LocalScorer::new(settings.models.clone()), recipe })
    }

    pub fn forget(id: &str, settings: &Settings) -> Result<()> {
        let path = recipe_path(id, settings)?;
        Ok(if path.exists() { fs::remove_file(path) } else { Ok(()) }?)
    }

    /// Scores until it is dropped, or returns why it cannot.
    pub async fn attach(&self, client: &Client, id: &str) -> anyhow::Error {
        let attached = async {
            let model = self.scorer.describe(&self.recipe.objective.model).await?;
            ensure!(model.weights == self.recipe.model, "the model has changed since this search began: put it back");
            Ok(client.keep_attached(id, &self.scorer, &self.recipe.objective).await?)
        };
        let Err(error) = attached.await;
        error
    }
}

/// The id comes from the server, so it is not used as a file's name.
fn recipe_path(id: &str, settings: &Settings) -> Result<PathBuf> {
    Ok(settings.data_folder()?.join("scorers").join(digest([id])).with_extension("json"))
}
