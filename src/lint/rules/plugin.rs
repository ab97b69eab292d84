//! Is every skill either bundled in the OpenClaw plugin, or left out on purpose?

use std::borrow::Cow;
use std::path::Path;

use foldhash::HashMap;
use serde_json::value::RawValue;

use super::{Rule, Topic};
use crate::catalog::{GENERATED, Manifest, name_in_label, strings};
use crate::diagnostic::Severity::{Error, Warning};
use crate::diagnostic::{Code, Diagnostic, Source};
use crate::file;
use crate::fixture::json::{Document, Object};
use crate::lint::Checker;

pub(super) const TOPIC: Topic = Topic { rules: &[UNDECIDED, BOTH, STALE, INVALID], check };

const PLUGIN: &str = "openclaw.plugin.json";
const EXCLUSIONS: &str = "skills/plugin-exclusions.json";

const UNDECIDED: Rule = Rule {
    code: Code::UnbundledSkill,
    severity: Error,
    summary: "A skill is in neither `openclaw.plugin.json` nor `skills/plugin-exclusions.json`.",
    rationale: "Those who install the plugin do not get it, and nothing says that this was meant. It applies \
                when both openclaw.plugin.json and skills/plugin-exclusions.json exist.",
    example: "{\"skills\": [\"skills/calendar\"]}    and gift-advisor is not under \"exclusions\"",
    fix: "Add it to `skills` in the plugin, or to `exclusions` with a reason.",
};

const BOTH: Rule = Rule {
    code: Code::BundledAndExcluded,
    severity: Error,
    summary: "A skill is in both `openclaw.plugin.json` and `skills/plugin-exclusions.json`.",
    rationale: "The plugin ships a skill that is on record as left out.",
    example: "{\"skills\": [\"skills/setup\"]}\n{\"exclusions\": {\"setup\": \"host only\"}}",
    fix: "Remove it from one of the two files.",
};

const STALE: Rule = Rule {
    code: Code::StalePluginEntry,
    severity: Warning,
    summary: "A plugin's file has an entry that leads to no skill or subagent.",
    rationale: "It is a slip, or the skill was renamed or removed.",
    example: "{\"skills\": [\"skills/gift-adviser\"]}",
    fix: "Correct the name, or remove the entry.",
};

const INVALID: Rule = Rule {
    code: Code::InvalidPluginFile,
    severity: Error,
    summary: "`openclaw.plugin.json` or `skills/plugin-exclusions.json` is malformed.",
    rationale: "Which skills the plugin ships cannot be checked.",
    example: "{\"exclusions\": [\"setup\"]}",
    fix: "Write {\"skills\": [\"skills/NAME\"]} in the plugin, and {\"exclusions\": {\"NAME\": \"reason\"}} in the other.",
};

fn check(lint: &mut Checker<'_>) {
    let catalog = lint.catalog;
    let base = &catalog.layout.base;
    if !base.join(PLUGIN).exists() || !base.join(EXCLUSIONS).exists() {
        let Ok(plugin) = Manifest::read(&base.join(PLUGIN), Code::InvalidPluginFile) else { return };
        let is_gone =
            |path: &&str| !base.join(path).exists() && !path.split('/').any(|part| GENERATED.contains(&part));
        strings(&plugin.json["skills"])
            .filter(is_gone)
            .for_each(|path| stale(lint, path, &plugin.place_of(path)));
        return;
    }
    let bundled = read(lint, &base.join(PLUGIN), "skills", |list| {
        let items: Vec<&RawValue> = serde_json::from_str(list.get()).ok()?;
        items.into_iter().map(|item| Some((serde_json::from_str(item.get()).ok()?, item))).collect()
    });
    let excluded = read(lint, &base.join(EXCLUSIONS), "exclusions", |map| Some(Object::of(map)?.0));
    let (Some(bundled), Some(excluded)) = (bundled, excluded) else { return };
    // An entry may also be a folder of skills, such as `./skills`.
    let bundled_folders: HashMap<_, _> =
        bundled.iter().map(|(path, source)| (base.join(path), source)).collect();
    let exclusions: HashMap<_, _> = excluded.iter().map(|(name, source)| (name.as_str(), source)).collect();
    let skills_folder = base.join("skills");
    for skill in catalog.skills.iter().filter(|skill| skill.is_skill()) {
        let path = if skill.path.starts_with(base) { skill.path.clone() } else { base.join(&skill.path) };
        let entry = path.ancestors().find_map(|folder| bundled_folders.get(folder));
        match (entry, exclusions.get(skill.bare_name())) {
            (Some(entry), Some(exclusion)) => {
                let message = format!("`{}` is excluded here, but bundled at {entry}", skill.name);
                lint.report(&BOTH, exclusion, message).about(skill);
            }
            (None, None) if path.starts_with(&skills_folder) => {
                let message = format!("`{}` is in neither {PLUGIN} nor {EXCLUSIONS}", skill.name);
                lint.report(&UNDECIDED, &skill.source, message).about(skill).merged();
            }
            _ => {}
        }
    }
    let gone = bundled.iter().filter(|(path, _)| !base.join(path).exists());
    for (label, source) in gone.chain(excluded.iter().filter(|(name, _)| catalog.find(name).is_none())) {
        stale(lint, label, source);
    }
}

fn stale(lint: &mut Checker<'_>, label: &str, source: &Source) {
    let (catalog, name) = (lint.catalog, name_in_label(label));
    let help = lint.hint(name, || catalog.did_you_mean(name)) + STALE.fix;
    lint.report(&STALE, source, format!("`{label}` is not a skill here")).help(help).skills.push(name.into());
}

type Entries<'a> = Option<Vec<(Cow<'a, str>, &'a RawValue)>>;

/// The names under `key`, with their places. `None` once it has reported why there are none.
fn read(
    lint: &mut Checker<'_>,
    path: &Path,
    key: &str,
    entries: impl Fn(&RawValue) -> Entries<'_>,
) -> Option<Vec<(String, Source)>> {
    let source = Source::of(path);
    let read = file::read(path, file::DATA_LIMIT).map_err(|error| {
        lint.add(Diagnostic::unreadable(source.clone(), &error));
    });
    let text = read.ok()?.text;
    let document = Document::parse(&text).map_err(|fault| {
        lint.report(&INVALID, &source.at(fault.line, fault.column), fault.problem);
    });
    let document = document.ok()?;
    let value = Object::of(document.root).and_then(|object| object.raw(key));
    let Some(entries) = value.and_then(entries) else {
        let source = source.at(value.map_or(1, |value| document.line_of(value)), 1);
        lint.report(&INVALID, &source, format!("`{key}` is missing, or of another shape"));
        return None;
    };
    Some(
        entries
            .into_iter()
            .map(|(name, raw)| (name.into_owned(), source.at(document.line_of(raw), 1)))
            .collect(),
    )
}
