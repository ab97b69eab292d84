//! `learned`, with each text's sentence embedding among its features.

use serde::Deserialize;

use super::build::BuildContext;
use super::kind::{Kind, factory};
use super::learned::{self, Embed, Learned};
use super::refusal::NegationFilter;
use super::semantic;
use crate::Error;
use crate::service::embed::DEFAULT_MODEL;

pub(super) const KIND: Kind = Kind::learner("learned-semantic", |table| factory(table, new));

#[derive(Debug, Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Settings {
    threshold: f32,
    folds: u8,
    /// As for `semantic`.
    model: String,
    revision: Option<String>,
}

impl Default for Settings {
    fn default() -> Self {
        let learned::Settings { threshold, folds } = learned::Settings::default();
        Self { threshold, folds, model: DEFAULT_MODEL.to_owned(), revision: None }
    }
}

fn new(site: BuildContext<'_>, settings: Settings) -> Result<NegationFilter<Learned>, Error> {
    let Settings { threshold, folds, model, revision } = settings;
    let _turn = semantic::TURN.lock();
    let embedder = semantic::embedder(site, &model, revision.as_deref(), None, None)?;
    let embed: Embed = Box::new(move |texts, label, progress| {
        let inputs: Vec<_> =
            texts.iter().map(|(text, private)| semantic::input("", text, *private)).collect();
        let embedded = embedder.embed(&inputs, label, progress)?;
        Ok(embedded.iter().map(|embedding| embedding.vector.to_vec()).collect())
    });
    let learned = Learned::new(site, KIND.name, learned::Settings { threshold, folds }, Some(embed))?;
    Ok(NegationFilter::new(site.context.catalog, learned))
}
