//! What does the library cost on every turn? Text is rendered, then counted.

mod tokens;

use std::path::Path;

use serde::Deserialize;

use crate::catalog::{Catalog, Tier};
use crate::fixture::Case;
use crate::record::{Cost, StrategyCost};
use crate::{Error, runtime, text};

/// The `[cost]` table of the configuration.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Settings {}

impl Settings {
    pub(crate) fn resolve_paths(&mut self, _config_folder: &Path) {}
}

/// The figures that `run` shows beside accuracy.
pub(crate) fn headline(
    catalog: &Catalog,
    _cases: &[Case],
    _always_on: &[String],
    _runtime: &runtime::Settings,
    _settings: &Settings,
) -> Result<Cost, Error> {
    let listed: Vec<_> = catalog.skills.iter().filter(|skill| skill.tier == Tier::A).collect();
    let resolvable: Vec<_> = catalog.skills.iter().filter(|skill| !skill.triggers.is_empty()).collect();
    let rows = resolvable
        .iter()
        .map(|skill| format!("- **{}**: {}\n", skill.name, skill.triggers().collect::<Vec<_>>().join(" | ")));
    let strategy = |name: &str, rendered: String, skills_listed: usize| {
        let tokens = tokens::Tokenizer::O200k.count(&rendered);
        let tokens_per_skill = crate::score::ratio(tokens, skills_listed);
        StrategyCost {
            name: name.to_owned(),
            tokens,
            chars: rendered.chars().count(),
            skills_listed,
            tokens_per_skill,
        }
    };
    let manifest = strategy("manifest-uncapped", runtime::manifest(&listed), listed.len());
    let missing = catalog.skills.len() - resolvable.len();
    let note = (missing > 0)
        .then(|| format!("The resolver leaves out {} with no trigger.", text::count(missing, "skill")));
    Ok(Cost {
        runtime: "openclaw".to_owned(),
        tokenizer: "o200k".to_owned(),
        estimate: false,
        tokens_per_turn: manifest.tokens,
        strategies: vec![manifest, strategy("resolver", rows.collect(), resolvable.len())],
        notes: note.into_iter().collect(),
    })
}
