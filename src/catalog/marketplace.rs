//! Reads a `marketplace.json`: which plugins a repository offers, and where each is.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::manifest::{Manifest, path_within};
use crate::diagnostic::{Code, Diagnostic};
use crate::{file, text};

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

    /// The plugins whose files are in the repository, each with its folder.
    pub(super) fn local(
        &self,
        reads_plugin_root: bool,
        diagnostics: &mut Vec<Diagnostic>,
    ) -> Vec<(Offer<'_>, PathBuf)> {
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
                Ok(Some(folder)) => local.push((offer, folder)),
                // A clone of the repository itself, whose own manifest stands for it.
                Ok(None) if matches!(offer.json["source"]["url"].as_str(), Some("." | "./")) => {}
                Ok(None) => remote.push(offer.name),
                Err(fault) => diagnostics.push(fault),
            }
        }
        if let Some(first) = remote.first() {
            let message = format!(
                "not searched: {} kept in another repository or package, starting with `{first}`",
                text::count(remote.len(), "plugin")
            );
            let help = "To test one, check it out and pass it as PATH.";
            diagnostics.push(Diagnostic::note(
                Code::NotSearched,
                self.manifest.place_of(first),
                message,
                help,
            ));
        }
        local
    }
}

fn name_in(entry: &Value) -> Option<&str> {
    entry["name"].as_str().filter(|name| !name.trim().is_empty())
}

impl Offer<'_> {
    /// Its folder is the whole repository, which it may share with other plugins.
    pub(super) fn is_at_top(&self) -> bool {
        self.folder(true).is_ok_and(|folder| folder.as_ref() == Some(&self.marketplace.top))
    }

    /// `None` for a plugin that is kept elsewhere.
    fn folder(&self, reads_plugin_root: bool) -> Result<Option<PathBuf>, Diagnostic> {
        let Marketplace { manifest, top } = self.marketplace;
        let fault = |at: &str, problem: String, help: &str| {
            let message = format!("the plugin `{}` cannot be installed: {problem}", self.name);
            Diagnostic::warning(Code::UnloadablePlugin, manifest.place_of(at), message, help)
        };
        let remedy = "Write its `source` as \"./FOLDER\", from the top of the repository.";
        let source = &self.json["source"];
        let written = match source {
            Value::String(path) if path.contains("://") || path.starts_with("git@") => return Ok(None),
            Value::Object(_) if source["source"] != "local" => return Ok(None),
            _ => source.as_str().or(source["path"].as_str()),
        };
        let written = written.ok_or_else(|| fault(self.name, "it has no `source`".to_owned(), remedy))?;
        let relative = match manifest.json["metadata"]["pluginRoot"].as_str() {
            Some(root) if reads_plugin_root && !written.starts_with(['.', '/']) => {
                format!("{root}/{written}")
            }
            _ => written.to_owned(),
        };
        match path_within(top, &relative, top) {
            Some(folder) if folder.is_dir() => Ok(Some(folder)),
            Some(folder) => {
                Err(fault(written, format!("there is no folder {}", file::display(&folder)), remedy))
            }
            None => Err(fault(written, "its `source` leaves the repository".to_owned(), remedy)),
        }
    }
}
