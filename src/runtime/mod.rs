//! What does each agent runtime show its model?

mod resolver;

use std::path::Path;

use serde::Deserialize;

use crate::Error;
use crate::catalog::{Catalog, Skill, SkillId, Tier};
pub(crate) use resolver::resolver_text;

/// The `[runtime]` table of the configuration.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Settings {
    pub name: Option<String>,
    /// `--user`: also look in the home folder.
    #[serde(skip)]
    pub user: bool,
}

impl Settings {
    pub(crate) fn resolve_paths(&mut self, _config_folder: &Path) {}
}

/// Loads the library as the runtime finds it.
pub(crate) fn load(path: &Path, settings: &Settings) -> Result<Catalog, Error> {
    if settings.name.is_some() || settings.user {
        return Err(Error::usage("runtime profiles are not built yet", "Drop --runtime and --user."));
    }
    Catalog::load(path)
}

/// The library with only the text that survives the runtime's budget.
pub(crate) fn as_seen(_catalog: &Catalog, _settings: &Settings) -> Result<Catalog, Error> {
    Err(Error::usage("runtime budgets are not built yet", "Drop --as-seen."))
}

/// OpenClaw's listing, uncapped.
pub(crate) fn manifest(skills: &[&Skill]) -> String {
    let escape = |text: &str| {
        text.replace('&', "&amp;")
            .replace('<', "&lt;")
            .replace('>', "&gt;")
            .replace('"', "&quot;")
            .replace('\'', "&apos;")
    };
    let blocks = skills.iter().map(|skill| {
        let (name, description) = (escape(&skill.name), escape(&skill.description));
        format!(
            "  <skill>\n    <name>{name}</name>\n    <description>{description}</description>\n    \
             <location>~/.openclaw/workspace/skills/{name}/SKILL.md</location>\n  </skill>\n"
        )
    });
    format!("<available_skills>\n{}</available_skills>", blocks.collect::<String>())
}

/// Tier A's listing, after the runtime's budget.
pub(crate) fn manifest_text(catalog: &Catalog, settings: &Settings) -> Result<String, Error> {
    let listed = catalog.skills().filter(|(_, skill)| skill.tier == Tier::A);
    manifest_text_of(catalog, &listed.map(|(id, _)| id).collect::<Vec<_>>(), settings)
}

/// The listing of just these skills.
pub(crate) fn manifest_text_of(
    catalog: &Catalog,
    skills: &[SkillId],
    _settings: &Settings,
) -> Result<String, Error> {
    Ok(manifest(&skills.iter().map(|id| catalog.skill(*id)).collect::<Vec<_>>()))
}
