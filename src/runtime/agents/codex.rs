//! Codex. It renders paths in full and under aliases, and keeps whichever loses less.

mod search;

use std::cmp::Reverse;
use std::path::Path;

use serde_json::{Value, json};

use super::{Agent, Cap, Catalog, Entry, Fixed, Listing, Profile, Runtime, SettingsPatch, Skill};
use crate::runtime::listing::on_one_line;
use crate::runtime::visibility::no_description;
use crate::text::thousands;
use crate::{file, yaml};

const MAX_NAME: usize = 64;
const MAX_DESCRIPTION: usize = 1024;
const MAX_CHARS: usize = 8000;
const MAX_CONFIGURED_TOKENS: usize = 10_000;
const TOKENS_KEY: &str = "skills.max_context_tokens";

const ABSOLUTE_INTRO: Fixed = Fixed { chars: 418 + 1, tokens: 89 };
const ALIASED_INTRO: Fixed = Fixed { chars: 261 + 1, tokens: 59 };

pub(super) struct Codex;

impl Agent for Codex {
    fn profile(&self) -> Profile {
        Profile {
            name: "codex",
            describes: "Codex at 13f580e",
            usual_folder: ".agents/skills",
            marks: &[".codex", ".codex-plugin", ".agents/plugins", ".agents/skills"],
            folders: &[
                ".agents/skills",
                ".codex/skills",
                "~/.agents/skills",
                "~/.codex/skills/.system",
                "~/.codex/skills",
            ],
            settings_files: &["~/.codex/config.toml"],
            number_keys: &[TOKENS_KEY],
            lists_namesakes: true,
            ..Profile::default()
        }
    }

    fn search(&self) -> &'static dyn super::Search {
        &search::Rules
    }

    fn list<'a>(&self, runtime: &Runtime<'_>, mut entries: Vec<Entry<'a>>, cap: Cap) -> Listing<'a> {
        entries.iter_mut().for_each(|entry| entry.description = on_one_line(&entry.description).into());
        let scope = |entry: &Entry<'_>| (!entry.root.ends_with("/.system"), entry.root.starts_with("/home/"));
        entries.sort_by_cached_key(|entry| (scope(entry), entry.name, entry.path()));
        let own = runtime.settings.budget;
        let configured = runtime.host.size(TOKENS_KEY).map(|tokens| tokens.min(MAX_CONFIGURED_TOKENS));
        let of_window = runtime.settings.context_window.map(|window| (window.get() / 50).max(1));
        let budget = match (cap, own.max_chars, own.max_tokens.or(configured).or(of_window)) {
            (Cap::Uncapped, ..) => Budget::Chars(usize::MAX),
            (_, None, Some(tokens)) => Budget::Tokens(tokens),
            (_, chars, _) => Budget::Chars(chars.unwrap_or(MAX_CHARS)),
        };
        if cap == Cap::Budgeted {
            let limit = own.max_description_chars.unwrap_or(MAX_DESCRIPTION);
            entries.iter_mut().for_each(|entry| entry.cut(limit, "..."));
        }
        let (mut roots, mut aliased) = (Vec::new(), entries.clone());
        for entry in &mut aliased {
            let index = roots.iter().position(|root| *root == entry.root).unwrap_or_else(|| {
                roots.push(entry.root.clone());
                roots.len() - 1
            });
            entry.root = format!("r{index}");
        }
        let table: String =
            roots.iter().enumerate().map(|(index, root)| format!("- `r{index}` = `{root}`\n")).collect();
        let forms = [
            render(entries, "", ABSOLUTE_INTRO, budget),
            render(aliased, &format!("### Skill roots\n{table}"), ALIASED_INTRO, budget),
        ];
        let best = forms.into_iter().min_by_key(|listing| {
            let shown: usize = listing.entries.iter().map(|entry| entry.description.chars().count()).sum();
            (listing.dropped.len(), Reverse(shown), listing.text.len() + listing.fixed.chars)
        });
        let budget = match budget {
            Budget::Tokens(tokens) => format!("{} tokens, at 4 bytes each", thousands(tokens)),
            Budget::Chars(usize::MAX) => String::new(),
            Budget::Chars(chars) => format!("{} characters", thousands(chars)),
        };
        Listing { budget, ..best.unwrap_or_default() }
    }

    fn obstacle(&self, _: &Runtime<'_>, _: &Catalog, skill: &Skill) -> Option<String> {
        let is_long = self.listed_name(skill).chars().count() > MAX_NAME;
        no_description(skill)
            .or_else(|| forbids_implicit_use(skill))
            .or_else(|| is_long.then(|| format!("its name is over {MAX_NAME} characters")))
    }

    fn keep_enabled(&self, runtime: &Runtime<'_>, entries: &mut Vec<Entry<'_>>) {
        let skills = runtime.host.get("skills");
        entries.retain(|entry| {
            let file = entry.settings_path().trim_start_matches(['~', '/']).to_owned() + "/SKILL.md";
            let is_this_file = |path: &str| Path::new(path).ends_with(&file);
            let mut rules = skills["config"].as_array().into_iter().flatten();
            let last = rules
                .rfind(|rule| rule["name"] == entry.name || rule["path"].as_str().is_some_and(is_this_file));
            last.is_none_or(|rule| rule["enabled"] != false)
                && skills["include_instructions"] != false
                && (skills["bundled"]["enabled"] != false || !entry.label.ends_with(".system"))
        });
    }

    fn patch(&self, _: &Runtime<'_>, _: &Catalog, entries: &[Entry<'_>]) -> Option<SettingsPatch> {
        let rule = |entry: &Entry<'_>| json!({"name": entry.name, "enabled": entry.is_listed()});
        let settings = json!({"skills": {"config": entries.iter().map(rule).collect::<Value>()}});
        Some(SettingsPatch::toml("config.fragment.toml", "~/.codex/config.toml", &settings))
    }
}

fn forbids_implicit_use(skill: &Skill) -> Option<String> {
    let text = file::read(&skill.folder().join("agents/openai.yaml"), file::DOCUMENT_LIMIT).ok()?.text;
    let fields = yaml::parse(&text, 1).ok()?;
    let is_forbidden =
        fields.get("policy")?.get("allow_implicit_invocation")?.text()?.eq_ignore_ascii_case("false");
    is_forbidden.then(|| "its agents/openai.yaml forbids implicit invocation".to_owned())
}

#[derive(Clone, Copy)]
enum Budget {
    Tokens(usize),
    Chars(usize),
}

impl Budget {
    /// Tokens are reckoned from bytes.
    fn size(self, c: char) -> usize {
        if matches!(self, Self::Tokens(_)) { c.len_utf8() } else { 1 }
    }

    fn cost(self, size: usize) -> usize {
        if matches!(self, Self::Tokens(_)) { size.div_ceil(4) } else { size }
    }
}

fn line(entry: &Entry<'_>, description: &str) -> String {
    let space = if description.is_empty() { "" } else { " " };
    format!("- {}: {description}{space}(file: {})", entry.name, entry.path())
}

fn render<'a>(entries: Vec<Entry<'a>>, roots: &str, intro: Fixed, budget: Budget) -> Listing<'a> {
    let (Budget::Tokens(limit) | Budget::Chars(limit)) = budget;
    let overhead = (roots.len() + intro.chars).saturating_sub(ABSOLUTE_INTRO.chars);
    let mut room = limit.saturating_sub(budget.cost(overhead));
    let with_line_end = |line: String| line.chars().map(|c| budget.size(c)).sum::<usize>() + 1;
    let whole: usize =
        entries.iter().map(|entry| budget.cost(with_line_end(line(entry, &entry.description)))).sum();
    let mut listing = Listing { fixed: intro, overflowed: whole > room, entries, ..Listing::default() };
    if listing.overflowed {
        let mut sizes = Vec::new();
        listing.entries.retain(|entry| {
            let bare = with_line_end(line(entry, ""));
            let fits = budget.cost(bare) <= room;
            if fits {
                room -= budget.cost(bare);
                sizes.push(bare);
            } else {
                listing.dropped.push(entry.skill);
            }
            fits
        });
        let granted = match listing.dropped.is_empty() {
            true => grant(&listing.entries, sizes, room, budget),
            false => vec![0; sizes.len()],
        };
        listing.entries.iter_mut().zip(granted).for_each(|(entry, chars)| entry.cut(chars, ""));
    }
    let lines: String = listing.entries.iter().map(|entry| line(entry, &entry.description) + "\n").collect();
    listing.text = format!(
        "<skills_instructions>\n## Skills\n{roots}### Available skills\n{lines}</skills_instructions>"
    );
    listing
}

/// Hands out `room` a character at a time, in turns. Returns how many each description gets.
fn grant(entries: &[Entry<'_>], mut sizes: Vec<usize>, mut room: usize, budget: Budget) -> Vec<usize> {
    let mut granted = vec![0; entries.len()];
    let mut waiting: Vec<_> = entries.iter().map(|entry| entry.description.chars()).enumerate().collect();
    while !waiting.is_empty() {
        waiting.retain_mut(|(index, rest)| {
            let Some(next) = rest.next() else { return false };
            let (size, space) = (sizes[*index], usize::from(granted[*index] == 0));
            let grown = size + budget.size(next) + space;
            let Some(left) = room.checked_sub(budget.cost(grown) - budget.cost(size)) else { return false };
            (room, sizes[*index]) = (left, grown);
            granted[*index] += 1;
            true
        });
    }
    granted
}
