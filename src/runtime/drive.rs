//! What it takes to put one request to a real agent: a copy of the library, and a way to read the choice.

mod copy;
mod loads;
mod offer;
mod paths;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use foldhash::HashMap;
use serde_json::Value;

pub(super) use copy::{Copied, place_with_plugins};
pub(super) use loads::Loads;
pub(crate) use offer::Offers;

use super::host::{HostSettings, Scope};
use super::{Cap, Runtime, Settings};
use crate::Error;
use crate::catalog::{Catalog, Layout, Skill, SkillId, Tier};
use crate::file::real;
use crate::service::agent::{Launch, Rules};
use crate::text::Redactor;

/// The runtimes that have a [`Driver`].
pub(crate) const DRIVEN: [&str; 6] = ["claude-code", "codex", "pi", "copilot", "opencode", "gemini"];

/// In place of an agent's own system prompt, which is long and about code.
pub(super) const WRITER_ROLE: &str = "Write what the user asks for, in the form that they ask for.";

/// The time of the earlier turns that an agent is given.
pub(super) const EARLIER: &str = "2026-01-01T00:00:00.000Z";

/// How one agent's program is run. Its listener only reports calls and replies: `Turn` decides what they come to.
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
    /// Of every skill that the agent is told of.
    files: Vec<String>,
    skills: HashMap<String, SkillId>,
    /// Only with the prompt hook.
    pub offers: Option<Offers>,
}

impl Stage {
    /// The skill that was copied to `file`. `None` for one that only this agent loads, such as a user's.
    pub(crate) fn skill(&self, file: &str) -> Option<SkillId> {
        self.skills.get(file).copied()
    }

    /// What ends a turn.
    pub(crate) fn rules(&self, max_replies: u32, always_on: &[SkillId]) -> Rules {
        let files = self.files.clone();
        let is_always_on = |file: &&String| self.skill(file).is_some_and(|id| always_on.contains(&id));
        let always_on = files.iter().filter(is_always_on).cloned().collect();
        Rules { max_replies, always_on, load_of: Box::new(move |path| paths::load_of(&files, path)) }
    }

    /// Why `intent` must not be put to the agent.
    pub(crate) fn refusal(&self, intent: &str) -> Option<String> {
        let reason =
            "would run this request as a command, and its model would choose nothing. Put it in plain words";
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
    // A writer needs no server, so it can write for a list of tools too.
    let runtime = Runtime::new(&Layout { is_tools: false, ..layout.clone() }, &own)?;
    let mut launch = driver(&runtime).launch(&runtime, &mut [], model)?;
    driver(&runtime).take_tools_away(&mut launch);
    Ok((runtime.profile.title(), launch))
}

/// The library as the agent `name` finds it.
///
/// `tested` was loaded with `settings`, which may name another runtime, and may since have been edited or sampled.
fn seen_by(name: &str, tested: &Catalog, settings: &Settings) -> Result<(Runtime, Catalog), Error> {
    let own = settings_for(name, settings);
    let on_disk = super::load(&tested.layout.path, settings)?;
    let loaded =
        if names_agent(settings, name) { on_disk.clone() } else { super::load(&tested.layout.path, &own)? };
    let catalog = with_changes(loaded, &on_disk, tested);
    let runtime = Runtime::new(&catalog.layout, &own)?;
    Ok((runtime, catalog))
}

/// What the prompt hook may offer, with no agent to run.
pub(crate) fn offers(
    name: &str,
    tested: &Catalog,
    settings: &Settings,
    redactor: &Redactor,
) -> Result<Offers, Error> {
    let (runtime, catalog) = seen_by(name, tested, settings)?;
    Offers::new(&runtime, &catalog, &[], redactor)
}

/// `hook` is given for a run with the prompt hook, and masks what that says.
pub(crate) fn stage(
    name: &str,
    tested: &Catalog,
    settings: &Settings,
    model: Option<&str>,
    hook: Option<&Redactor>,
) -> Result<(Stage, Launch), Error> {
    let (runtime, catalog) = seen_by(name, tested, settings)?;
    let mut copies = copy::of(&runtime, &catalog, runtime.manifest(&catalog, Cap::Uncapped).entries);
    let subagents = runtime.list_subagents(&catalog, catalog.subagents()).entries.into_iter();
    let subagents = subagents.filter(|entry| !entry.skill.switched_off);
    copies.extend(subagents.map(|entry| Copied { entry, is_listed: true, file: String::new() }));
    let launch = driver(&runtime).launch(&runtime, &mut copies, model)?;

    let by_file = by_file(tested);
    let id_of = |skill: &Skill, is_users: bool| {
        // A project may keep one copy of a skill for each agent.
        let same_name = || Some(&*skill.name).filter(|_| !is_users);
        let name = by_file.get(&real(&skill.path)).map(|same| &*same.name).or_else(same_name)?;
        tested.find(name).filter(|id| tested.skill(*id).name() == name)
    };
    let ids: Vec<_> = copies.iter().map(|copy| id_of(copy.entry.skill, copy.is_users())).collect();
    let mut files: BTreeMap<_, _> = copies.iter().map(|copy| copy.file.clone()).zip(ids.clone()).collect();
    let offers = hook.map(|redactor| Offers::new(&runtime, &catalog, &copies, redactor)).transpose()?;
    for (id, skill) in catalog.skills().filter(|(_, skill)| !skill.is_subagent()) {
        if let Some(file) = offers.as_ref().and_then(|offers| offers.file(id)) {
            files.entry(file.to_owned()).or_insert_with(|| id_of(skill, false));
        }
    }
    let listed: foldhash::HashSet<_> =
        copies.iter().zip(&ids).filter(|(copy, _)| copy.is_listed).flat_map(|(_, id)| *id).collect();
    let stage = Stage {
        driver: driver(&runtime),
        title: runtime.profile.title(),
        unlisted: tested
            .skills()
            .filter(|(id, skill)| skill.tier == Tier::A && !skill.is_subagent() && !listed.contains(id))
            .count(),
        names: copies.iter().map(|copy| copy.entry.name.to_string()).collect(),
        files: files.keys().cloned().collect(),
        skills: files.into_iter().filter_map(|(file, id)| Some((file, id?))).collect(),
        offers,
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

/// Links from the scratch folder `to`, to the user's files of these names.
pub(super) fn links(to: &str, folder: Option<&Path>, names: &[&str]) -> Vec<(String, PathBuf)> {
    names.iter().filter_map(|name| Some((format!("{to}/{name}"), folder?.join(name)))).collect()
}

/// Links from the scratch home `to`, since a provider may keep its credentials anywhere in the user's.
/// `left_out` has the starts of the names that get none.
pub(super) fn rest_of_home(to: &str, left_out: &[&str]) -> Vec<(String, PathBuf)> {
    let entries = std::env::home_dir().and_then(|home| home.read_dir().ok()).into_iter().flatten().flatten();
    let link = |entry: std::fs::DirEntry| {
        let name = entry.file_name().into_string().ok()?;
        let is_left_out = left_out.iter().any(|start| name.to_lowercase().starts_with(start));
        (!is_left_out).then(|| (format!("{to}/{name}"), entry.path()))
    };
    entries.filter_map(link).collect()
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

pub(super) fn complaint(status: &Value, words: &Value) -> String {
    let words = words.as_str().unwrap_or("no reason given");
    status.as_u64().map_or_else(|| words.to_owned(), |status| format!("{words} (status {status})"))
}

pub(super) fn uuid(number: usize) -> String {
    format!("00000000-0000-4000-8000-{number:012}")
}

pub(super) fn json_lines(records: impl Iterator<Item = Value>) -> String {
    records.map(|record| format!("{record}\n")).collect()
}

/// The text in a message's blocks, without its thinking.
pub(super) fn words(message: &Value) -> String {
    let blocks = message["content"].as_array().into_iter().flatten();
    blocks.filter(|block| block["type"] == "text").filter_map(|block| block["text"].as_str()).collect()
}
