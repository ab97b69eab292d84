//! Claude Code: one `- name: description` line a skill, under its folder's name.

mod search;

use std::borrow::Cow;

use serde_json::{Map, json};

use super::{Agent, Cap, Catalog, Entry, Fixed, Listing, Profile, Runtime, SettingsPatch, Skill, Tier};
use crate::runtime::listing::{on_one_line, utf16_length};
use crate::runtime::visibility::manual_only;
use crate::text::thousands;

const MAX_DESCRIPTION: usize = 1536;
const USUAL_WINDOW: f64 = 200_000.0;
const SHARE_OF_WINDOW: f64 = 0.01;
const CHARS_PER_TOKEN: usize = 4;

const DESCRIPTION_KEY: &str = "skillListingMaxDescChars";
const SHARE_KEY: &str = "skillListingBudgetFraction";
const CHARS_KEY: &str = "env.SLASH_COMMAND_TOOL_CHAR_BUDGET";

pub(super) struct ClaudeCode;

impl Agent for ClaudeCode {
    fn profile(&self) -> Profile {
        Profile {
            name: "claude-code",
            describes: "Claude Code's documentation of 2026-08-22",
            usual_folder: ".claude/skills",
            marks: &[".claude", ".claude-plugin", "CLAUDE.md"],
            folders: &["~/.claude/skills", ".claude/skills"],
            settings_files: &[
                "~/.claude/settings.json",
                ".claude/settings.json",
                ".claude/settings.local.json",
            ],
            number_keys: &[DESCRIPTION_KEY, SHARE_KEY, CHARS_KEY],
            is_estimate: true,
            token_caveat: Some("Claude's tokenizer is not public, so these counts approximate it."),
            ..Profile::default()
        }
    }

    fn search(&self) -> &'static dyn super::Search {
        &search::Rules
    }

    fn list<'a>(&self, runtime: &Runtime<'_>, mut entries: Vec<Entry<'a>>, cap: Cap) -> Listing<'a> {
        let (own, host) = (runtime.settings.budget, &runtime.host);
        for entry in &mut entries {
            let is_name_only = host.get("skillOverrides")[entry.name] == "name-only";
            entry.description = if is_name_only { "".into() } else { description(entry.skill) };
        }
        let mut listing = Listing { fixed: Fixed { chars: 65, tokens: 12 }, ..Listing::default() };
        entries.sort_by_key(|entry| entry.name);
        if cap == Cap::Budgeted {
            let limit = own.max_description_chars.or(host.size(DESCRIPTION_KEY)).unwrap_or(MAX_DESCRIPTION);
            let window = runtime.settings.context_window.map_or(USUAL_WINDOW, |window| window.get() as f64);
            let of_window =
                window * CHARS_PER_TOKEN as f64 * host.number(SHARE_KEY).unwrap_or(SHARE_OF_WINDOW);
            let chosen =
                own.max_chars.or(own.max_tokens.map(|tokens| tokens.saturating_mul(CHARS_PER_TOKEN)));
            let max_chars = chosen.or(host.size(CHARS_KEY)).unwrap_or(of_window.round() as usize);
            let names =
                entries.iter().map(|entry| utf16_length(entry.name) + "- \n".len()).sum::<usize>() - 1;
            let mut room = max_chars.saturating_sub(names);
            // The least used skills lose their descriptions first. With no history, that is the last by name.
            for entry in entries.iter_mut().filter(|entry| !entry.description.is_empty()) {
                entry.cut(limit, "…");
                match room.checked_sub(": ".len() + utf16_length(&entry.description)) {
                    Some(left) => room = left,
                    None => {
                        entry.cut(0, "");
                        listing.overflowed = true;
                    }
                }
            }
            listing.budget =
                format!("{} characters, and {} a description", thousands(max_chars), thousands(limit));
        }
        Listing { text: entries.iter().map(Entry::line).collect::<Vec<_>>().join("\n"), entries, ..listing }
    }

    fn obstacle(&self, _: &Runtime<'_>, _: &Catalog, skill: &Skill) -> Option<String> {
        let waits = skill.frontmatter.get("paths").is_some_and(|paths| !paths.items().is_empty());
        manual_only(skill, &["true", "yes", "on", "1"])
            .or_else(|| waits.then(|| "its `paths` make it wait for a matching file".to_owned()))
            .filter(|_| !skill.recovered)
    }

    fn listed_name<'a>(&self, skill: &'a Skill) -> &'a str {
        skill.name()
    }

    fn keep_enabled(&self, runtime: &Runtime<'_>, entries: &mut Vec<Entry<'_>>) {
        let states = runtime.host.get("skillOverrides");
        entries.retain(|entry| !matches!(states[entry.name].as_str(), Some("off" | "user-invocable-only")));
    }

    fn patch(&self, _: &Runtime<'_>, _: &Catalog, entries: &[Entry<'_>]) -> Option<SettingsPatch> {
        let state = |entry: &Entry<'_>| match entry.skill.tier {
            Tier::A => "on",
            Tier::B => "user-invocable-only",
            Tier::C => "off",
        };
        let states: Map<_, _> =
            entries.iter().map(|entry| (entry.name.into(), state(entry).into())).collect();
        let settings = json!({"skillOverrides": states});
        Some(SettingsPatch::json("settings.fragment.json", ".claude/settings.json", &settings))
    }
}

/// Broken frontmatter counts as none, and the body's first paragraph stands in for a description.
fn description(skill: &Skill) -> Cow<'_, str> {
    let (written, when) = if skill.recovered { ("", "") } else { (&*skill.description, &*skill.when_to_use) };
    let description: Cow<'_, str> = match written {
        "" => {
            let first = skill.body().trim_start().split("\n\n").next().unwrap_or_default();
            on_one_line(first.trim_start_matches('#')).into()
        }
        written => written.into(),
    };
    if when.is_empty() { description } else { format!("{description} - {when}").into() }
}
