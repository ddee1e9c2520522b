//! Turns what the user asked for into an objective that can score.

use std::sync::Arc;

use tiara_core::{
    Classifier, Examples, Goal, Head, ModelInfo, ModelSpec, Objective, ObjectiveSpec, Picture, Scorer, ScorerError,
    digest, imagenet_classes, subject_words, unit,
};

use crate::classes::Classes;
use crate::examples::features_of;
use crate::{CLASSIFIER, EMBEDDING, hints, prompt, refit, themes};

/// The most example pictures in one objective.
pub const MAX_EXAMPLES: usize = 20_000;

/// The objective, with hints for the policy. It asks only the `Scorer` seam, so the models may be on other machines.
pub async fn prepare(scorer: &dyn Scorer, spec: &ObjectiveSpec, examples: &Examples) -> Result<Objective, ScorerError> {
    let (mut objective, typical) = build(scorer, spec, examples).await?;
    if !spec.minimize && !typical.is_empty() {
        objective.hints = hints::predict(scorer, &typical).await;
    }
    Ok(objective)
}

/// For scoring without a search: it spares the second model that hints for examples come from.
pub async fn prepare_to_score(
    scorer: &dyn Scorer,
    spec: &ObjectiveSpec,
    examples: &Examples,
) -> Result<Objective, ScorerError> {
    Ok(build(scorer, spec, examples).await?.0)
}

struct Draft {
    head: Head,
    label: String,
    hints: Vec<String>,
    /// Examples that stand for the board.
    typical: Vec<Picture>,
}

impl Draft {
    fn new(head: Head, label: String) -> Self {
        Self { head, label, hints: Vec::new(), typical: Vec::new() }
    }
}

async fn build(
    scorer: &dyn Scorer,
    spec: &ObjectiveSpec,
    examples: &Examples,
) -> Result<(Objective, Vec<Picture>), ScorerError> {
    check(spec, examples)?;
    let default = match spec.goal {
        Goal::Classes(_) | Goal::Output { .. } => CLASSIFIER,
        Goal::Like { .. } | Goal::Rate => EMBEDDING,
        Goal::Prompt(_) => ModelSpec::FASTEST_SIGLIP,
    };
    let model = spec.model.clone().unwrap_or_else(|| ModelSpec::Named(default.to_owned()));
    // First, so that a model which reads no text is refused before it is loaded.
    let text = match &spec.goal {
        Goal::Prompt(words) => scorer.analyse_text(&model, words).await?.features,
        _ => Arc::default(),
    };
    let info = scorer.describe(&model).await?;
    let model = prompt::settled(model, &info);
    if info.features < 2 && matches!(spec.goal, Goal::Like { .. } | Goal::Rate) {
        return invalid("--like and --rate need a model that gives an embedding, and this one gives one number");
    }
    let Draft { head, label, hints, typical } = match &spec.goal {
        Goal::Classes(wanted) => classes(&info, wanted)?,
        Goal::Like { sigma } => likeness(scorer, (&model, &info), examples, *sigma).await?,
        Goal::Prompt(words) => by_words(scorer, (&model, &info), words, text, examples).await?,
        Goal::Output { index } => output(&info, &model, *index)?,
        Goal::Rate => Draft::new(Head::Indifferent, "your ratings".into()),
    };
    let head_text = serde_json::to_string(&head).expect("a head is plain data");
    let identity = digest([&info.weights, &head_text, &spec.minimize.to_string()]);
    let (label, hints) = if spec.minimize { (format!("lowest {label}"), Vec::new()) } else { (label, hints) };
    Ok((Objective { model, head, minimize: spec.minimize, label, hints, identity }, typical))
}

/// What can be refused before a model is loaded.
fn check(spec: &ObjectiveSpec, examples: &Examples) -> Result<(), ScorerError> {
    let count = examples.like.len() + examples.unlike.len();
    match &spec.goal {
        Goal::Classes(wanted) if wanted.is_empty() => invalid("name at least one class"),
        Goal::Classes(wanted) if spec.model.is_none() => {
            let classes = Classes::imagenet();
            wanted.iter().try_for_each(|name| classes.find(name).map(drop))
        }
        Goal::Like { .. } if examples.like.is_empty() => invalid("--like needs at least one example picture"),
        Goal::Like { .. } | Goal::Prompt(_) if count > MAX_EXAMPLES => {
            invalid(format!("{count} example pictures are over the limit of {MAX_EXAMPLES}: choose fewer"))
        }
        Goal::Like { sigma: Some(sigma) } if !(sigma.is_finite() && *sigma > 0.0) => {
            invalid("--sigma must be a number above 0")
        }
        Goal::Prompt(words) => prompt::check(words),
        Goal::Rate if spec.minimize => invalid("--minimize does not go with --rate: rate up what you want to find"),
        _ => Ok(()),
    }
}

fn classes(info: &ModelInfo, wanted: &[String]) -> Result<Draft, ScorerError> {
    let classes = match &info.classifier {
        Some(classifier) => Classes::new(classifier.labels.iter().map(String::as_str)),
        None if info.weights.starts_with(&format!("{EMBEDDING}-")) => {
            return invalid("dinov2 has no classes: use it with --like, or leave --model out");
        }
        None if info.weights.starts_with("siglip-") => {
            return invalid("siglip has no classes: give the words with --prompt, or leave --model out");
        }
        None if info.features == 0 => return invalid("a command gives one score, and has no classes"),
        None if info.features == imagenet_classes().count() => Classes::imagenet(),
        None => Classes::new(vec![""; info.features]),
    };
    let found = wanted.iter().map(|name| classes.find(name)).collect::<Result<Vec<_>, _>>()?;
    let mut weights = vec![0.0; info.features];
    let mut bias = 0.0;
    for &class in &found {
        match &info.classifier {
            Some(Classifier { weights: rows, bias: biases, .. }) if !rows.is_empty() => {
                weights.iter_mut().zip(&rows[class * info.features..]).for_each(|(sum, weight)| *sum += weight);
                bias += biases[class];
            }
            // The features are the logits themselves.
            _ => weights[class] += 1.0,
        }
    }
    let titles: Vec<_> = found.iter().map(|&class| classes.title(class)).collect();
    let draft = Draft::new(Head::Linear { weights: weights.into(), bias }, format!("class {}", titles.join(" + ")));
    Ok(Draft { hints: hints::in_turn(found.iter().map(|&class| classes.names(class).collect())), ..draft })
}

fn output(info: &ModelInfo, model: &ModelSpec, index: Option<usize>) -> Result<Draft, ScorerError> {
    let name = match model {
        ModelSpec::Named(name) => format!("model {name}"),
        ModelSpec::Onnx { path, .. } => format!("model {}", path.file_name().unwrap_or_default().display()),
        ModelSpec::Exec { command, .. } => return Ok(Draft::new(Head::Given, format!("command `{command}`"))),
        ModelSpec::Attached(label) => return Ok(Draft::new(Head::Given, label.clone())),
    };
    let count = info.features;
    let last = info.features - 1;
    match index {
        None if count == 1 => Ok(Draft::new(Head::Output { index: 0 }, name)),
        None => invalid(format!(
            "{name} gives {count} values for a picture: choose one with --index (0 to {last}) or --class, or use \
             them as an embedding with --like"
        )),
        Some(index) if index < count => Ok(Draft::new(Head::Output { index }, format!("output {index} of {name}"))),
        Some(index) => invalid(format!("{name} has no output {index}: the indexes run from 0 to {last}")),
    }
}

async fn likeness(
    scorer: &dyn Scorer,
    model: (&ModelSpec, &ModelInfo),
    examples: &Examples,
    sigma: Option<f32>,
) -> Result<Draft, ScorerError> {
    let liked = features(scorer, model, &examples.like).await?;
    let disliked = features(scorer, model, &examples.unlike).await?;
    let learning = tokio::task::spawn_blocking(move || learn(liked, disliked, sigma));
    let (head, themes) = learning.await.map_err(|cause| ScorerError::Broken(cause.to_string()))?;
    let mut label = format!("likeness to {}", summary(&examples.like));
    if themes.len() > 1 {
        label += &format!(" in {} themes", themes.len());
    }
    if !examples.unlike.is_empty() {
        label += &format!(", unlike {}", summary(&examples.unlike));
    }
    let typical = hints::typical(&themes).map(|position| examples.like[position].clone()).collect();
    Ok(Draft { typical, ..Draft::new(head, label) })
}

async fn by_words(
    scorer: &dyn Scorer,
    model: (&ModelSpec, &ModelInfo),
    words: &str,
    text: Arc<[f32]>,
    examples: &Examples,
) -> Result<Draft, ScorerError> {
    let liked = features(scorer, model, &examples.like).await?;
    let disliked = features(scorer, model, &examples.unlike).await?;
    let mut label = format!("\"{}\"", words.split_whitespace().collect::<Vec<_>>().join(" "));
    for (relation, pictures) in [("like", &examples.like), ("unlike", &examples.unlike)] {
        if !pictures.is_empty() {
            label += &format!(", {relation} {}", summary(pictures));
        }
    }
    let hints = subject_words(words);
    let words = words.to_owned();
    let learning = tokio::task::spawn_blocking(move || prompt::head(&words, &text, &liked, &disliked));
    let head = learning.await.map_err(|cause| ScorerError::Broken(cause.to_string()))?;
    Ok(Draft { hints, ..Draft::new(head, label) })
}

fn learn(liked: Vec<Arc<[f32]>>, disliked: Vec<Arc<[f32]>>, sigma: Option<f32>) -> (Head, Vec<Vec<usize>>) {
    let groups = themes::find(&liked);
    let head = match sigma {
        Some(sigma) => Head::Kernel { themes: themes::centres(&liked, &groups, <[f32]>::to_vec), sigma },
        None => Head::Likeness { themes: themes::centres(&liked, &groups, unit) },
    };
    if disliked.is_empty() {
        return (head, groups);
    }
    let rate = |pictures: Vec<Arc<[f32]>>, wanted| pictures.into_iter().map(move |features| (features, wanted));
    (refit(&head, false, &rate(liked, true).chain(rate(disliked, false)).collect::<Vec<_>>(), &[]), groups)
}

/// A bad example is an error, since leaving it out would change the objective without a word.
async fn features(
    scorer: &dyn Scorer,
    model: (&ModelSpec, &ModelInfo),
    pictures: &[Picture],
) -> Result<Vec<Arc<[f32]>>, ScorerError> {
    let answers = features_of(scorer, model, pictures).await?;
    let required = |(answer, picture): (Result<_, _>, &Picture)| {
        answer.or_else(|failure| {
            invalid(format!("cannot use the example {:?} ({failure}): mend it or leave it out", picture.name()))
        })
    };
    answers.into_iter().zip(pictures).map(required).collect()
}

fn summary(pictures: &[Picture]) -> String {
    match pictures {
        [only] => format!("{:?}", only.name().rsplit(['/', '\\']).next().unwrap_or_default()),
        several => format!("{} pictures", several.len()),
    }
}

fn invalid<T>(message: impl Into<String>) -> Result<T, ScorerError> {
    Err(ScorerError::Invalid(message.into()))
}
