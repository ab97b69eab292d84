//! Reads a `marketplace.json`: which plugins a repository offers, and where each is.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::manifest::{Manifest, name_in, path_within};
use crate::diagnostic::{Code, Diagnostic};
use crate::{file, text};

/// Claude Code takes a marketplace of one of these names only from Anthropic's own repositories.
const RESERVED_NAMES: [&str; 19] = [
    "agent-skills",
    "anthropic-agent-skills",
    "anthropic-marketplace",
    "anthropic-plugin-directory",
    "anthropic-plugins",
    "claude-code-marketplace",
    "claude-code-plugins",
    "claude-community",
    "claude-for-financial-services",
    "claude-for-legal",
    "claude-plugin-directory",
    "claude-plugins-community",
    "claude-plugins-official",
    "claude-tag-plugins",
    "financial-services-plugins",
    "first-party-plugins",
    "healthcare",
    "knowledge-work-plugins",
    "life-sciences",
];

const SOURCE_REMEDY: &str = "Write its `source` as \"./FOLDER\", from the top of the repository.";

pub(crate) struct Marketplace {
    pub(super) manifest: Manifest,
    /// The folder that its paths start from.
    pub(super) top: PathBuf,
}

/// One plugin of a marketplace.
#[derive(Clone, Copy)]
pub(crate) struct Offer<'a> {
    pub(super) marketplace: &'a Marketplace,
    pub(super) name: &'a str,
    pub(super) json: &'a Value,
}

impl Marketplace {
    pub(crate) fn read(top: &Path, relative: &str) -> Result<Self, Diagnostic> {
        let manifest = Manifest::read(&top.join(relative), Code::UnloadablePlugin)?;
        if !manifest.json["plugins"].is_array() {
            let help = "Add \"plugins\": [{\"name\": \"NAME\", \"source\": \"./FOLDER\"}].";
            let message = "this marketplace has no list of `plugins`";
            return Err(Diagnostic::warning(Code::UnloadablePlugin, manifest.source, message, help));
        }
        Ok(Self { manifest, top: top.to_owned() })
    }

    fn entries(&self) -> impl Iterator<Item = &Value> {
        self.manifest.json["plugins"].as_array().into_iter().flatten()
    }

    pub(crate) fn offers(&self) -> impl Iterator<Item = Offer<'_>> {
        self.entries().filter_map(|json| Some(Offer { marketplace: self, name: name_in(json)?, json }))
    }

    pub(crate) fn offer(&self, name: &str) -> Option<Offer<'_>> {
        self.offers().find(|offer| offer.name == name)
    }

    /// Why `agent` refuses the whole marketplace. One that `is_strict` wants an owner.
    pub(super) fn refusal(&self, agent: &str, is_strict: bool) -> Option<Diagnostic> {
        let (key, help) = match &self.manifest.json {
            json if name_in(json).is_none() => ("name", "Add \"name\": \"NAME\"."),
            json if is_strict && name_in(&json["owner"]).is_none() => {
                ("owner", "Write \"owner\": {\"name\": \"NAME\"}.")
            }
            _ => return None,
        };
        let message = format!("{agent} refuses this marketplace, which has no valid `{key}`");
        let source = if key == "name" { self.manifest.source.clone() } else { self.manifest.place_of(key) };
        Some(Diagnostic::warning(Code::UnloadablePlugin, source, message, help))
    }

    /// Only a warning, since the files do not say where the repository is hosted.
    pub(super) fn reserved_name(&self, agent: &str) -> Option<Diagnostic> {
        let json = &self.manifest.json;
        let is_anthropics =
            json["owner"]["email"].as_str().is_some_and(|email| email.ends_with("@anthropic.com"));
        let name = name_in(json).filter(|name| RESERVED_NAMES.contains(name) && !is_anthropics)?;
        let message = format!(
            "{agent} refuses a marketplace named `{name}`, unless it is in one of Anthropic's repositories"
        );
        Some(Diagnostic::warning(
            Code::ReservedPrefix,
            self.manifest.place_of(name),
            message,
            "Rename the marketplace.",
        ))
    }

    /// The plugins that are said to be in the repository, each with its folder or with why it has none.
    pub(super) fn local(
        &self,
        reads_plugin_root: bool,
        diagnostics: &mut Vec<Diagnostic>,
    ) -> Vec<(Offer<'_>, Result<PathBuf, Diagnostic>)> {
        let source = &self.manifest.source;
        for (index, _) in self.entries().enumerate().filter(|(_, json)| name_in(json).is_none()) {
            let message = format!("plugin {} in the list has no `name`", index + 1);
            diagnostics.push(Diagnostic::warning(
                Code::UnloadablePlugin,
                source.clone(),
                message,
                "Give it one.",
            ));
        }
        let (mut local, mut remote) = (Vec::new(), Vec::new());
        for offer in self.offers() {
            match offer.folder(reads_plugin_root) {
                Ok(Some(folder)) => local.push((offer, Ok(folder))),
                // A clone of the repository itself, whose own manifest stands for it.
                Ok(None) if matches!(offer.json["source"]["url"].as_str(), Some("." | "./")) => {}
                Ok(None) => remote.push(offer.name),
                Err(fault) => local.push((offer, Err(fault))),
            }
        }
        if let Some(first) = remote.first() {
            let message = format!(
                "the marketplace fetches {} from elsewhere, so only a copy in this repository is tested",
                text::listed(remote.iter().map(|name| format!("`{name}`")), remote.len())
            );
            let help = "To test a plugin that is not here, check it out and pass it as PATH.";
            diagnostics.push(self.manifest.passed_over(first, message, help));
        }
        local
    }
}

impl Offer<'_> {
    /// `plugin@marketplace`, as settings name it.
    pub(super) fn id(&self) -> Option<String> {
        Some(format!("{}@{}", self.name, name_in(&self.marketplace.manifest.json)?))
    }

    /// What is wrong with the form of a `source` that leads to a folder, and the remedy.
    pub(super) fn source_fault(
        &self,
        is_strict: bool,
        reads_plugin_root: bool,
    ) -> Option<(&'static str, String)> {
        let has_root =
            reads_plugin_root && self.marketplace.manifest.json["metadata"]["pluginRoot"].is_string();
        let problem = match &self.json["source"] {
            Value::String(path) if path == "." || path.starts_with("./") => return None,
            Value::String(name) if has_root && !name.contains('/') => return None,
            Value::String(_) => "its `source` does not start with ./",
            source if source["source"] == "local" && !is_strict => return None,
            _ => "its `source` is an object of no type that this agent knows",
        };
        Some((problem, SOURCE_REMEDY.to_owned()))
    }

    /// Its folder is the whole repository, which it may share with other plugins.
    pub(super) fn is_at_top(&self) -> bool {
        self.folder(true).is_ok_and(|folder| folder.as_ref() == Some(&self.marketplace.top))
    }

    /// `None` for a plugin that is kept elsewhere.
    fn folder(&self, reads_plugin_root: bool) -> Result<Option<PathBuf>, Diagnostic> {
        let Marketplace { manifest, top } = self.marketplace;
        let fault = |at: &str, problem: String, help: &str| {
            let message = format!("the plugin `{}` cannot be installed: {problem}", self.name);
            manifest.unloadable(at, message, help)
        };
        let (source, remedy) = (&self.json["source"], SOURCE_REMEDY);
        let is_fetched = source["path"].is_null() || !source["url"].is_null() || !source["repo"].is_null();
        let written = match source {
            Value::String(path) if path.contains("://") || path.starts_with("git@") => return Ok(None),
            Value::Object(_) if source["source"].is_string() && source["source"] != "local" && is_fetched => {
                return Ok(None);
            }
            _ => source.as_str().or(source["path"].as_str()),
        };
        let written =
            written.ok_or_else(|| fault(self.name, "it has no valid `source`".to_owned(), remedy))?;
        let relative = match manifest.json["metadata"]["pluginRoot"].as_str() {
            Some(root) if reads_plugin_root && !written.starts_with('.') && !written.contains('/') => {
                format!("{root}/{written}")
            }
            _ => written.to_owned(),
        };
        match path_within(top, &relative, top) {
            Some(folder) if folder.is_dir() => Ok(Some(folder)),
            Some(folder) => {
                let remedy = format!("{remedy} If the plugin is gone, remove its entry.");
                Err(fault(written, format!("there is no folder {}", file::display(&folder)), &remedy))
            }
            None => Err(fault(written, "its `source` leaves the repository".to_owned(), remedy)),
        }
    }
}
