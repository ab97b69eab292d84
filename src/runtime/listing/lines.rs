//! The layouts with one `- name: description` line a skill and no path: Claude Code's and Hermes's.

use std::borrow::Cow;
use std::fmt::Write;

use super::{Cap, Entry, Fixed, Listing, Runtime, on_one_line, utf16_length};
use crate::catalog::{Skill, skill_file};
use crate::file;
use crate::text::thousands;

const CLAUDE_DESCRIPTION: usize = 1536;
const CLAUDE_CHARS: usize = 8000;
const CLAUDE_SHARE_OF_WINDOW: f64 = 0.01;
const CHARS_PER_TOKEN: usize = 4;
const HERMES_DESCRIPTION: usize = 60;

fn line(entry: &Entry<'_>) -> String {
    match &*entry.description {
        "" => format!("- {}", entry.name),
        description => format!("- {}: {description}", entry.name),
    }
}

/// Broken frontmatter counts as none, and the body's first paragraph stands in for a description.
pub(super) fn claude_code_description(skill: &Skill) -> Cow<'_, str> {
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

pub(super) fn claude_code<'a>(runtime: &Runtime<'_>, mut entries: Vec<Entry<'a>>, cap: Cap) -> Listing<'a> {
    let mut listing = Listing { fixed: Fixed { chars: 65, tokens: 12 }, ..Listing::default() };
    entries.sort_by_key(|entry| entry.name);
    if cap == Cap::Budgeted {
        let (own, host) = (runtime.settings.budget, &runtime.host);
        let limit =
            own.max_description_chars.or(host.size("skillListingMaxDescChars")).unwrap_or(CLAUDE_DESCRIPTION);
        let share = host.number("skillListingBudgetFraction").unwrap_or(CLAUDE_SHARE_OF_WINDOW);
        let max_chars = (own
            .max_chars
            .or(own.max_tokens.map(|tokens| tokens.saturating_mul(CHARS_PER_TOKEN))))
        .or(host.size("env.SLASH_COMMAND_TOOL_CHAR_BUDGET"))
        .unwrap_or_else(|| {
            // The fallback is the default share of a window of 200,000 tokens.
            let window =
                runtime.settings.context_window.map(|window| window.get() as f64 * CHARS_PER_TOKEN as f64);
            (window.unwrap_or(CLAUDE_CHARS as f64 / CLAUDE_SHARE_OF_WINDOW) * share).round() as usize
        });
        let names = entries.iter().map(|entry| utf16_length(entry.name) + "- \n".len()).sum::<usize>() - 1;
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
    Listing { text: entries.iter().map(line).collect::<Vec<_>>().join("\n"), entries, ..listing }
}

pub(super) fn hermes<'a>(runtime: &Runtime<'_>, mut entries: Vec<Entry<'a>>, cap: Cap) -> Listing<'a> {
    let mut listing = Listing { fixed: Fixed { chars: 1468 + 82, tokens: 307 + 16 }, ..Listing::default() };
    if cap == Cap::Budgeted {
        let limit = runtime.settings.budget.max_description_chars.unwrap_or(HERMES_DESCRIPTION);
        entries.iter_mut().for_each(|entry| entry.cut(limit, "..."));
        listing.budget = format!("{} characters a description", thousands(limit));
    }
    entries.sort_by(|a, b| (category(a), a.name).cmp(&(category(b), b.name)));
    let mut text = "<available_skills>\n".to_owned();
    for group in entries.chunk_by(|a, b| category(a) == category(b)) {
        let about = category_description(&group[0]).map(|about| format!(" {about}")).unwrap_or_default();
        let _ = writeln!(text, "  {}:{about}", category(&group[0]));
        for entry in group {
            let _ = writeln!(text, "    {}", line(entry));
        }
    }
    Listing { text: text + "</available_skills>", entries, ..listing }
}

/// The folder above the skill. A skill at the top is a category of its own.
fn category<'a>(entry: &'a Entry<'_>) -> &'a str {
    entry.folder.rsplit_once('/').map_or(&entry.folder, |(above, _)| above)
}

fn category_description(entry: &Entry<'_>) -> Option<String> {
    let folder = entry.skill.folder();
    let path = if entry.folder.contains('/') { file::parent(&folder) } else { folder }.join("DESCRIPTION.md");
    let text = file::read(&path, file::DOCUMENT_LIMIT).ok()?.text;
    Some(skill_file::parse(text, path, 0).0?.description).filter(|description| !description.is_empty())
}
