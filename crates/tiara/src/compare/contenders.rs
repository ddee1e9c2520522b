//! The policies to compare, one for each combination of the parameters that it uses.

use std::path::Path;

use anyhow::{Result, ensure};
use strum::VariantArray;
use tiara_core::{PolicyKind, PolicySpec};

use crate::search::policy_parser;

#[derive(clap::Args)]
pub struct Sweep {
    /// The policies to run [default: all, and keyword only with --hint]
    #[arg(long, value_delimiter = ',', ignore_case = true, value_parser = policy_parser())]
    policy: Vec<PolicyKind>,
    /// Weights of exploration to try
    #[arg(long, value_name = "A,B", value_delimiter = ',', allow_negative_numbers = true)]
    alpha: Vec<f64>,
    /// Ridge penalties to try
    #[arg(long, value_name = "A,B", value_delimiter = ',', allow_negative_numbers = true)]
    lambda: Vec<f64>,
    /// Chances of a random tag to try
    #[arg(long, value_name = "A,B", value_delimiter = ',', allow_negative_numbers = true)]
    epsilon: Vec<f64>,
    /// Numbers of steps in flight to try [default: each policy's own]
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    window: Vec<u32>,
    /// Tag vectors to try: minilm, configured names or GloVe text files [default: minilm]
    #[arg(long, value_name = "MODEL|FILE", num_args = 1..)]
    embedding: Vec<String>,
}

#[derive(Clone, Default)]
pub struct Contender {
    pub label: String,
    pub policy: PolicySpec,
    pub embedding: Option<String>,
    /// Its place in `Sweep::embeddings`.
    pub embedder: usize,
}

impl Sweep {
    /// `None` is the default.
    pub fn embeddings(&self) -> Vec<Option<&str>> {
        if self.embedding.is_empty() { vec![None] } else { self.embedding.iter().map(|name| Some(&**name)).collect() }
    }

    pub fn contenders(&self, hinted: bool) -> Result<Vec<Contender>> {
        use PolicyKind::{AdaEpsilonGreedy, AdaUcb, EpsilonGreedy, Keyword, Pool, Tiara, TiaraS, Ucb};
        let by_default = PolicyKind::VARIANTS.iter().copied().filter(|&kind| hinted || kind != Keyword);
        let kinds = if self.policy.is_empty() { by_default.collect() } else { self.policy.clone() };
        let plain = |kind: PolicyKind| Contender {
            label: kind.to_string(),
            policy: PolicySpec { kind, ..PolicySpec::default() },
            ..Contender::default()
        };
        let mut field = Field(kinds.into_iter().map(plain).collect());
        field.vary("alpha", &self.alpha, &[Pool, Tiara, TiaraS, Ucb, AdaUcb], |policy| &mut policy.alpha)?;
        field.vary("lambda", &self.lambda, &[Pool, Tiara, TiaraS], |policy| &mut policy.lambda)?;
        field.vary("epsilon", &self.epsilon, &[EpsilonGreedy, AdaEpsilonGreedy], |policy| &mut policy.epsilon)?;
        field.vary("window", &self.window, PolicyKind::VARIANTS, |policy| &mut policy.window)?;
        field.multiply(self.embedding.len(), &[Pool, Tiara, TiaraS, Keyword], |contender, index| {
            let name = &self.embedding[index];
            contender.label += &format!(" {}", Path::new(name).file_stem().unwrap_or_default().display());
            (contender.embedding, contender.embedder) = (Some(name.clone()), index);
        });
        field.0.iter().try_for_each(|contender| tiara_bandit::check_policy(&contender.policy))?;
        Ok(field.0)
    }
}

struct Field(Vec<Contender>);

impl Field {
    fn vary<T: Copy + ToString>(
        &mut self,
        name: &str,
        values: &[T],
        users: &[PolicyKind],
        parameter: fn(&mut PolicySpec) -> &mut Option<T>,
    ) -> Result<()> {
        ensure!(
            values.is_empty() || self.0.iter().any(|contender| users.contains(&contender.policy.kind)),
            "none of these policies uses --{name}: it is for {}",
            users.iter().map(PolicyKind::to_string).collect::<Vec<_>>().join(", ")
        );
        self.multiply(values.len(), users, |contender, index| {
            contender.label += &format!(" {name}={}", values[index].to_string());
            *parameter(&mut contender.policy) = Some(values[index]);
        });
        Ok(())
    }

    /// Replaces each of the `users` with `count` variants of it.
    fn multiply(&mut self, count: usize, users: &[PolicyKind], change: impl Fn(&mut Contender, usize)) {
        let variants = |contender: Contender| {
            let varies = count > 0 && users.contains(&contender.policy.kind);
            let mut variants = vec![contender; if varies { count } else { 1 }];
            variants.iter_mut().enumerate().filter(|_| varies).for_each(|(index, variant)| change(variant, index));
            variants
        };
        self.0 = self.0.drain(..).flat_map(variants).collect();
    }
}
