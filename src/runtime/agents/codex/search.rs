//! Which files it loads as skills.

use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

use crate::catalog::{Catalog, Plugin, PluginRules, Reach, Skill, files_in};
use crate::diagnostic::{Code, Diagnostic};
use crate::runtime::Runtime;
use crate::runtime::discover::Search;
use crate::{file, text};

const REACH: Reach = Reach {
    depth: 6,
    takes_own_file: true,
    enters_skills: true,
    enters_node_modules: true,
    names_links_by_target: true,
    lists_shared_files_twice: true,
    ..Reach::of("codex")
};

const PLUGINS: PluginRules = PluginRules {
    marketplaces: &[".agents/plugins/marketplace.json", ".claude-plugin/marketplace.json"],
    manifests: &[".codex-plugin/plugin.json", ".claude-plugin/plugin.json"],
    needs_manifest: true,
    paths_replace: true,
    takes_own_folder: false,
    reads_plugin_root: false,
    is_strict: false,
    is_lenient: false,
    loads_subagents: false,
    reach: Some(Reach { skips_linked_folders: true, ..REACH }),
};

/// Installing turns each command into a skill of this prefix, with this much text of its own.
const COMMAND_PREFIX: &str = "source-command-";
const COMMAND_FRAME: usize = 134;
const MAX_COMMAND_NAME: usize = 64;
const MAX_COMMAND_BYTES: usize = 4000;

pub(super) struct Rules;

impl Search for Rules {
    fn reach(&self, _: &str) -> Option<Reach> {
        Some(REACH)
    }

    fn plugin_rules(&self) -> Option<PluginRules> {
        Some(PLUGINS)
    }

    fn prefixing_manifests(&self) -> &'static [&'static str] {
        &[".codex-plugin/plugin.json", ".claude-plugin/plugin.json", ".cursor-plugin/plugin.json"]
    }

    fn installed(&self, runtime: &Runtime, home: &Path, _: &mut Vec<Diagnostic>) -> Vec<Plugin> {
        let tables = runtime.host.get("plugins").as_object().into_iter().flatten();
        let enabled = tables.filter(|(_, table)| table["enabled"] != false).filter_map(|(key, _)| {
            let (name, market) = key.split_once('@')?;
            let cache = home.join(".codex/plugins/cache").join(market).join(name);
            let versions = files_in(&cache, |version| !version.starts_with('.')).into_iter();
            let newest = versions.filter(|folder| folder.is_dir()).max_by_key(|folder| {
                let version = file::name(folder);
                (
                    version == "local",
                    version.split('.').map(|part| part.parse::<u64>().ok()).collect::<Vec<_>>(),
                )
            })?;
            Some(Plugin::installed(newest, name, None, &PLUGINS))
        });
        enabled.collect()
    }

    /// Commands that installing does not turn into skills. They are meant for another agent, so it is no fault.
    fn passes_over(&self, catalog: &Catalog, diagnostics: &mut Vec<Diagnostic>) -> Vec<std::path::PathBuf> {
        let commands: Vec<_> = catalog.with_shadowed().filter(|skill| skill.is_command()).collect();
        let mut uses = foldhash::HashMap::<_, usize>::default();
        commands.iter().for_each(|command| *uses.entry((&command.plugin, slug(command))).or_default() += 1);
        let is_skipped =
            |command: &&Skill| !is_converted(command) || uses[&(&command.plugin, slug(command))] > 1;
        let skipped: Vec<_> = commands.into_iter().filter(is_skipped).collect();
        diagnostics.extend(skipped.first().map(|first| {
            Diagnostic::note(
                Code::UnlistedSkill,
                first.source.clone(),
                format!("codex makes no skill of {}, starting with this one", text::count(skipped.len(), "command")),
                "It takes only a short command with a description, and with no arguments, @files or shell lines.",
            )
        }));
        skipped.into_iter().map(|command| command.path.clone()).collect()
    }
}

fn slug(command: &Skill) -> String {
    let words =
        command.bare_name().split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join("-").to_ascii_lowercase()
}

fn is_converted(command: &Skill) -> bool {
    static TEMPLATING: LazyLock<Option<Regex>> =
        LazyLock::new(|| Regex::new(r"\$ARGUMENTS|\$[0-9]|! ?`|(?:^|\s)@\S").ok());
    let (body, name) = (command.body().trim(), COMMAND_PREFIX.len() + slug(command).len());
    let bytes = COMMAND_FRAME + 2 * name + command.description.len() + command.bare_name().len() + body.len();
    let is_template =
        (body.contains("{{") && body.contains("}}")) || TEMPLATING.iter().any(|it| it.is_match(body));
    let is_described = !command.recovered && !command.description.is_empty();
    is_described
        && !is_template
        && file::name(&command.path) != "README.md"
        && name <= MAX_COMMAND_NAME
        && bytes <= MAX_COMMAND_BYTES
}
