//! OpenClaw: XML sorted by name. Over its budget it shortens descriptions, then drops skills.

use std::path::Path;

use rayon::prelude::*;
use serde_json::{Map, Value, json};

use super::{Agent, Cap, Catalog, Entry, Fixed, Listing, Profile, Runtime, SettingsPatch, Skill};
use crate::runtime::discover::expand;
use crate::runtime::listing::{Room, collation_key, largest, on_one_line, utf16_length, xml};
use crate::runtime::reading::{LoadResult, MANUAL_KEY, MANUAL_ONLY, Reading};
use crate::text::{escape_xml, thousands};
use crate::yaml::Node;

/// Each limit's setting, and its default.
const MAX_SKILLS: (&str, usize) = ("skills.limits.maxSkillsInPrompt", 150);
const MAX_CHARS: (&str, usize) = ("skills.limits.maxSkillsPromptChars", 18_000);
const MAX_FILE_BYTES: (&str, usize) = ("skills.limits.maxSkillFileBytes", 256_000);
/// From one folder, before it looks at which are enabled.
const MAX_LOADED: (&str, usize) = ("skills.limits.maxSkillsLoadedPerSource", 200);

const MAX_DESCRIPTION: usize = 220;
const MIN_DESCRIPTION: usize = 4;

/// A small context window shortens descriptions no further than this.
const MIN_DESCRIPTION_FOR_WINDOW: usize = 64;

/// OpenClaw's section header stands outside its budget, so `chars` leaves it out. It is paid for all the same.
const HEADER_TOKENS: usize = 60;

pub(super) struct OpenClaw;

impl Agent for OpenClaw {
    fn profile(&self) -> Profile {
        Profile {
            name: "openclaw",
            describes: "OpenClaw 2026.9.6",
            workspace: Some("~/.openclaw/workspace"),
            usual_folder: "skills",
            marks: &[".openclaw", "openclaw.json", "openclaw.plugin.json"],
            folders: &["skills", ".agents/skills", "~/.agents/skills", "~/.openclaw/skills"],
            settings_files: &["~/.openclaw/openclaw.json", ".openclaw/openclaw.json", "openclaw.json"],
            number_keys: &[MAX_SKILLS.0, MAX_CHARS.0, MAX_FILE_BYTES.0, MAX_LOADED.0],
            folders_key: Some("skills.load.extraDirs"),
            load_limit: Some(MAX_LOADED),
            home: Some("~"),
            ..Profile::default()
        }
    }

    fn unread_sessions(&self) -> Vec<std::path::PathBuf> {
        vec![crate::service::with_home("~/.openclaw/agents".into())]
    }

    fn list<'a>(&self, runtime: &Runtime, mut entries: Vec<Entry<'a>>, cap: Cap) -> Listing<'a> {
        entries.par_sort_by_cached_key(|entry| collation_key(&entry.name));
        let total = entries.len();
        if cap == Cap::Uncapped {
            let fixed = Form::Full.fixed(total, total);
            return Listing { text: xml(&entries), fixed, entries, ..Listing::default() };
        }
        let own = runtime.settings.budget;
        let max_skills = own.max_skills.unwrap_or(runtime.host.limit(MAX_SKILLS));
        let max_chars = own.max_chars.unwrap_or(runtime.host.limit(MAX_CHARS));
        let max_description = own.max_description_chars.unwrap_or(MAX_DESCRIPTION).min(1 << 16);
        let in_form = |listed: usize, form: Form| {
            let mut shown = entries[..listed].to_vec();
            shown.iter_mut().for_each(|entry| form.apply(entry));
            shown
        };
        let length =
            |listed, form: Form| utf16_length(&xml(&in_form(listed, form))) + form.fixed(listed, total).chars;
        let (mut listed, mut form) = (total.min(max_skills), Form::Full);
        if length(listed, form) > max_chars {
            listed =
                largest(1..=listed, |listed| length(listed, Form::Shortened(0)) <= max_chars).unwrap_or(0);
            let fits = |limit| length(listed, Form::Shortened(limit)) <= max_chars;
            form = Form::Shortened(largest(MIN_DESCRIPTION..=max_description, fits).unwrap_or(0));
        }
        let mut budget = format!("{} skills and {} characters", thousands(max_skills), thousands(max_chars));
        if let Some(target) = runtime.settings.context_window.map(|window| window.get() / 5)
            && length(listed, form) > target
        {
            let longest = if let Form::Shortened(limit) = form { limit } else { max_description };
            let fits = |limit| length(listed, Form::Shortened(limit)) <= target;
            if longest > MIN_DESCRIPTION_FOR_WINDOW {
                let limit = largest(MIN_DESCRIPTION_FOR_WINDOW..=longest, fits);
                form = Form::Shortened(limit.unwrap_or(MIN_DESCRIPTION_FOR_WINDOW));
                budget += &format!(", aiming at {} for this window", thousands(target));
            }
        }
        let shown = in_form(listed, form);
        Listing {
            text: xml(&shown),
            fixed: form.fixed(listed, total),
            entries: shown,
            dropped: entries[listed..].iter().map(|entry| entry.skill).collect(),
            overflowed: form != Form::Full || listed < total,
            budget,
            room: Some(Room { needed: length(total, Form::Full), limit: max_chars, unit: "characters" }),
            ..Listing::default()
        }
    }

    fn read<'a>(&self, skill: &'a Skill) -> Reading<'a> {
        match skill.frontmatter.get(MANUAL_KEY).and_then(Node::text) {
            Some(flag) if flag.eq_ignore_ascii_case("true") => Reading {
                load_result: LoadResult::Unlisted(MANUAL_ONLY.to_owned()),
                ..Reading::as_loaded(skill)
            },
            _ => Reading::if_described(skill),
        }
    }

    fn escape(&self, text: &str) -> String {
        escape_xml(text)
    }

    fn obstacle(&self, runtime: &Runtime, catalog: &Catalog, skill: &Skill) -> Option<String> {
        runtime.is_named().then(|| gate(runtime, catalog, skill)).flatten()
    }

    fn keep_enabled(&self, runtime: &Runtime, entries: &mut Vec<Entry<'_>>) {
        let (agents, agent) =
            (runtime.host.get("agents"), runtime.settings.agent.as_deref().unwrap_or("main"));
        let allowlist =
            agents["entries"][agent]["skills"].as_array().or(agents["defaults"]["skills"].as_array());
        entries.retain(|entry| {
            runtime.host.get("skills.entries")[key(entry.skill)]["enabled"] != false
                && allowlist.is_none_or(|list| list.iter().any(|allowed| *allowed == *entry.name))
        });
    }

    fn patch(&self, runtime: &Runtime, catalog: &Catalog, all: &[Entry<'_>]) -> Option<SettingsPatch> {
        let switch = |entry: &Entry<'_>| (key(entry.skill).to_owned(), json!({"enabled": entry.is_listed()}));
        let mut settings = json!({"skills": {"entries": all.iter().map(switch).collect::<Map<_, _>>()}});
        if runtime.load_limit_passed(catalog).is_some() {
            let count = catalog.with_shadowed().count();
            settings["skills"]["limits"] =
                json!({"maxCandidatesPerRoot": count.max(300), "maxSkillsLoadedPerSource": count});
        }
        Some(SettingsPatch::json("openclaw.fragment.json", "~/.openclaw/openclaw.json", &settings))
    }
}

fn metadata(skill: &Skill) -> Option<&Node> {
    let metadata = skill.frontmatter.get("metadata")?;
    metadata.get("openclaw").or_else(|| metadata.get("clawdbot"))
}

/// The key of the skill's entry in `openclaw.json`.
fn key(skill: &Skill) -> &str {
    metadata(skill)
        .and_then(|metadata| metadata.get("skillKey")?.text())
        .unwrap_or(skill.alias.as_deref().unwrap_or(skill.name()))
}

fn gate(runtime: &Runtime, catalog: &Catalog, skill: &Skill) -> Option<String> {
    let limit = runtime.host.limit(MAX_FILE_BYTES);
    if skill.text.len() > limit {
        return Some(format!("its file is over {limit} bytes"));
    }
    if escapes_its_root(runtime, catalog, skill) {
        return Some(
            "its symlink leaves the skills folder (see `skills.load.allowSymlinkTargets`)".to_owned(),
        );
    }
    let gates = metadata(skill)?;
    if !runtime.settings.allows_os(gates.get("os")) {
        return Some("its `os` names other systems".to_owned());
    }
    // What a machine has installed would make the count differ from one to the next.
    if !runtime.settings.user || gates.get("always").and_then(Node::text) == Some("true") {
        return None;
    }
    let requires = gates.get("requires")?;
    let required = |key| requires.get(key).into_iter().flat_map(Node::items).filter_map(Node::text);
    let is_installed = |program: &str| which::which(program).is_ok();
    let entry = &runtime.host.get("skills.entries")[key(skill)];
    let has_variable = |name: &str| {
        std::env::var_os(name).is_some()
            || !entry["env"][name].is_null()
            || (!entry["apiKey"].is_null() && gates.get("primaryEnv").and_then(Node::text) == Some(name))
    };
    let missing = (required("bins").find(|name| !is_installed(name)))
        .or_else(|| required("anyBins").next().filter(|_| !required("anyBins").any(is_installed)))
        .or_else(|| required("env").find(|name| !has_variable(name)))
        .or_else(|| {
            required("config").find(|key| matches!(runtime.host.get(key), Value::Null | Value::Bool(false)))
        });
    missing.map(|name| format!("it requires `{name}`, which this machine lacks"))
}

fn escapes_its_root(runtime: &Runtime, catalog: &Catalog, skill: &Skill) -> bool {
    let Some(root) = catalog.layout.roots.get(skill.root) else { return false };
    let mut steps = skill.path.ancestors().take_while(|step| *step != root.folder);
    if root.is_in_home() || !steps.any(Path::is_symlink) {
        return false;
    }
    let real = dunce::canonicalize(&skill.path).unwrap_or_default();
    let allowed = runtime
        .host
        .strings("skills.load.allowSymlinkTargets")
        .flat_map(|target| expand(target, &catalog.layout.base, runtime.settings()));
    !allowed
        .chain([root.clone()])
        .any(|root| dunce::canonicalize(root.folder).is_ok_and(|folder| real.starts_with(folder)))
}

/// How much of each description OpenClaw shows.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Form {
    Full,
    /// To so many characters. With none, the name stands alone.
    Shortened(usize),
}

impl Form {
    /// The preamble, and the notice with its line end when anything is cut.
    fn fixed(self, listed: usize, total: usize) -> Fixed {
        let digits = listed.to_string().len() + total.to_string().len();
        let ((chars, tokens), (notice_chars, notice_tokens)) = match (self, listed < total) {
            (Self::Full, false) => ((332, 63), (0, 0)),
            (Self::Full, true) => ((332, 63), (73 + digits + 1, 21)),
            (Self::Shortened(0), false) => ((325, 63), (100 + 1, 24)),
            (Self::Shortened(0), true) => ((325, 63), (112 + digits + 1, 28)),
            (Self::Shortened(_), false) => ((340, 65), (102 + 1, 24)),
            (Self::Shortened(_), true) => ((340, 65), (114 + digits + 1, 28)),
        };
        Fixed { chars: chars + notice_chars, tokens: tokens + notice_tokens + HEADER_TOKENS }
    }

    fn apply(self, entry: &mut Entry<'_>) {
        let Self::Shortened(limit) = self else { return };
        let mut line = on_one_line(&entry.description);
        entry.shortened = utf16_length(&line) > limit;
        if entry.shortened {
            let mut units = 3;
            let end = line.find(|c: char| {
                units += c.len_utf16();
                units > limit
            });
            line = line[..end.unwrap_or(0)].trim_end().to_owned() + if limit > 0 { "..." } else { "" };
        }
        entry.description = line.into();
    }
}
