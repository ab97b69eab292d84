//! What it takes to put one request to a real agent: a copy of the library, and a way to read the choice.

mod copy;
mod paths;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use foldhash::HashMap;
use serde_json::Value;

pub(super) use copy::Copied;
pub(super) use paths::Files;

use super::host::{HostSettings, Scope};
use super::{Cap, Runtime, Settings};
use crate::Error;
use crate::catalog::{Catalog, Layout, Skill, SkillId, Tier};
use crate::file::real;
use crate::service::agent::Launch;

/// The runtimes that have a [`Driver`].
pub(crate) const DRIVEN: [&str; 3] = ["claude-code", "codex", "pi"];

/// In place of an agent's own system prompt, which is long and about code.
pub(super) const WRITER_ROLE: &str = "Write what the user asks for, in the form that they ask for.";

/// How one agent's program is run.
pub(super) trait Driver: Sync {
    /// `model` is a plain name, and the only thing in the arguments that a settings file gives.
    fn launch(
        &self,
        runtime: &Runtime,
        skills: &mut [Copied<'_>],
        model: Option<&str>,
    ) -> Result<Launch, Error>;

    /// Turns a launch with no skills into one in which the model has only words to answer with.
    fn take_tools_away(&self, launch: &mut Launch);

    /// Whether the agent would take `intent` for an order to run a skill or a command. `names` are the skills'.
    fn is_manual(&self, intent: &str, _names: &[String]) -> bool {
        let first = intent.trim_start_matches(|c: char| c.is_whitespace() || c == '\u{feff}');
        let command = first.strip_prefix('/').and_then(|rest| rest.split(char::is_whitespace).next());
        // With a second slash it is a path.
        command.is_some_and(|command| !command.contains('/'))
    }
}

/// How the copy that an agent is given stands to the library under test.
pub(crate) struct Stage {
    driver: &'static dyn Driver,
    pub title: &'static str,
    /// The skills that the library under test lists, and that this agent will not.
    pub unlisted: usize,
    names: Vec<String>,
    skills: HashMap<String, SkillId>,
}

impl Stage {
    /// The skill that was copied to `file`. `None` for one that only this agent loads, such as a user's.
    pub(crate) fn skill(&self, file: &str) -> Option<SkillId> {
        self.skills.get(file).copied()
    }

    /// Why `intent` must not be put to the agent.
    pub(crate) fn refusal(&self, intent: &str) -> Option<String> {
        let reason =
            "would run this intent as a command, and its model would choose nothing. Put it in plain words";
        self.driver.is_manual(intent, &self.names).then(|| format!("{} {reason}", self.title))
    }
}

fn names_agent(settings: &Settings, name: &str) -> bool {
    settings.name.as_deref().is_some_and(|named| named.eq_ignore_ascii_case(name))
}

/// `settings` as they apply to the agent `name`.
fn settings_for(name: &str, settings: &Settings) -> Settings {
    let config = settings.config.clone().filter(|_| names_agent(settings, name));
    Settings { name: Some(name.to_owned()), config, ..settings.clone() }
}

fn driver(runtime: &Runtime) -> &'static dyn Driver {
    runtime.agent.driver().expect("each agent in DRIVEN has a driver")
}

/// The agent's title, and how to run it with no skills and no tools, to have its model write.
pub(crate) fn bare(
    name: &str,
    layout: &Layout,
    settings: &Settings,
    model: Option<&str>,
) -> Result<(&'static str, Launch), Error> {
    let own = settings_for(name, settings);
    let runtime = Runtime::new(layout, &own)?;
    let mut launch = driver(&runtime).launch(&runtime, &mut [], model)?;
    driver(&runtime).take_tools_away(&mut launch);
    Ok((runtime.profile.title(), launch))
}

/// `tested` was loaded with `settings`, which may name another runtime, and may since have been edited or sampled.
pub(crate) fn stage(
    name: &str,
    tested: &Catalog,
    settings: &Settings,
    model: Option<&str>,
) -> Result<(Stage, Launch), Error> {
    let own = settings_for(name, settings);
    let on_disk = super::load(&tested.layout.path, settings)?;
    let loaded =
        if names_agent(settings, name) { on_disk.clone() } else { super::load(&tested.layout.path, &own)? };
    let catalog = with_changes(loaded, &on_disk, tested);
    let runtime = Runtime::new(&catalog.layout, &own)?;
    let mut copies = copy::of(&runtime, &catalog, runtime.manifest(&catalog, Cap::Uncapped).entries);
    let launch = driver(&runtime).launch(&runtime, &mut copies, model)?;

    let by_file = by_file(tested);
    let id_of = |copy: &Copied<'_>| {
        let skill = copy.entry.skill;
        // A project may keep one copy of a skill for each agent.
        let same_name = || Some(&*skill.name).filter(|_| !copy.entry.label.starts_with("~/"));
        let name = by_file.get(&real(&skill.path)).map(|same| &*same.name).or_else(same_name)?;
        tested.find(name).filter(|id| tested.skill(*id).name() == name)
    };
    let ids: Vec<_> = copies.iter().map(id_of).collect();
    let listed: foldhash::HashSet<_> =
        copies.iter().zip(&ids).filter(|(copy, _)| copy.is_listed).flat_map(|(_, id)| *id).collect();
    let stage = Stage {
        driver: driver(&runtime),
        title: runtime.profile.title(),
        unlisted: tested.skills().filter(|(id, skill)| skill.tier == Tier::A && !listed.contains(id)).count(),
        names: copies.iter().map(|copy| copy.entry.name.to_string()).collect(),
        skills: copies.iter().zip(ids).filter_map(|(copy, id)| Some((copy.file.clone(), id?))).collect(),
    };
    Ok((stage, launch))
}

fn by_file(catalog: &Catalog) -> HashMap<PathBuf, &Skill> {
    let mut skills = HashMap::default();
    catalog.with_shadowed().for_each(|skill| _ = skills.entry(real(&skill.path)).or_insert(skill));
    skills
}

/// `loaded`, with what makes `tested` differ from `on_disk`: skills left out, edited or moved to another tier.
fn with_changes(mut loaded: Catalog, on_disk: &Catalog, tested: &Catalog) -> Catalog {
    let (before, after) = (by_file(on_disk), by_file(tested));
    let kept: foldhash::HashSet<_> = tested.skills.iter().map(|skill| &skill.name).collect();
    for skill in loaded.skills.iter_mut().chain(&mut loaded.shadowed) {
        let file = real(&skill.path);
        let Some(before) = before.get(&file) else { continue };
        let Some(after) = after.get(&file) else {
            skill.switched_off |= !kept.contains(&before.name) && before.tier != Tier::C;
            continue;
        };
        if after.text != before.text {
            skill.take_text_of(after);
        }
        if after.tier != before.tier {
            skill.tier = after.tier;
        }
    }
    loaded
}

/// The agent's folder in the user's home, unless `variable` moves it.
pub(super) fn user_folder(variable: &str, usual: &str) -> Option<PathBuf> {
    let moved = std::env::var_os(variable).filter(|folder| !folder.is_empty());
    moved.map(PathBuf::from).or_else(|| Some(std::env::home_dir()?.join(usual)))
}

/// One of the user's own settings files, which holds their model and provider whether or not `--user` is given.
pub(super) fn user_settings(folder: Option<&Path>, name: &str) -> Result<HostSettings, Error> {
    let file = folder.map(|folder| folder.join(name)).filter(|file| file.is_file());
    HostSettings::read(file.map(|file| (file, Scope::Home)).into_iter().collect(), &Default::default())
}

/// Copies those of the dotted `keys` that are set.
pub(super) fn carry(from: &HostSettings, keys: &[&str], to: &mut Value) {
    for key in keys.iter().filter(|key| !from.get(key).is_null()) {
        super::host::set(to, key, from.get(key).clone());
    }
}

/// Those of the environment's variables that are set.
pub(super) fn variables(names: &[&'static str]) -> BTreeMap<&'static str, String> {
    names.iter().filter_map(|name| Some((*name, std::env::var(name).ok()?))).collect()
}

pub(super) fn arguments(fixed: &str, model: Option<&str>) -> Vec<String> {
    let model = model.into_iter().flat_map(|model| ["--model", model]);
    fixed.split_whitespace().chain(model).map(str::to_owned).collect()
}

/// The text in a message's blocks, without its thinking.
pub(super) fn words(message: &Value) -> String {
    let blocks = message["content"].as_array().into_iter().flatten();
    blocks.filter(|block| block["type"] == "text").filter_map(|block| block["text"].as_str()).collect()
}
