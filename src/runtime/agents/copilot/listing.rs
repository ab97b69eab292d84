//! Copilot's listing. The first skill that does not fit, and all after it, keep only their names, as far as those fit.

use foldhash::HashMap;

use crate::runtime::Runtime;
use crate::runtime::listing::{Cap, Entry, Fixed, Listing, Room, utf16_length};
use crate::text::{escape_xml, thousands};

const BUDGET: usize = 15_000;
/// Its own skills and the room that each takes. They follow all other skills, precede the commands, and are not printed.
const BUILT_INS: [(&str, usize); 2] = [("customize-cloud-agent", 444), ("github-pr-media", 325)];
const BEFORE_NAMES: &str = "Additional skills available (invoke by name): ";
/// The most that the line of names takes, on top of the budget.
const NAMES_BUDGET: usize = 5000;

pub(super) fn list<'a>(runtime: &Runtime, mut entries: Vec<Entry<'a>>, cap: Cap) -> Listing<'a> {
    prefix_namesakes(&mut entries);
    entries.sort_by_cached_key(|entry| {
        (entry.skill.is_command(), entry.skill.plugin.is_some(), location(entry), entry.name.to_string())
    });
    let mut listing = Listing { fixed: Fixed { chars: 17, tokens: 6 }, ..Listing::default() };
    if cap == Cap::Budgeted {
        let of_shell = std::env::var("SKILL_CHAR_BUDGET").ok().filter(|_| runtime.settings.user);
        let limit = runtime.settings.budget.max_chars.or_else(|| of_shell?.parse().ok()).unwrap_or(BUDGET);
        let (needed, named) = fit(&mut entries, limit);
        listing.overflowed = entries.iter().any(|entry| entry.shortened);
        listing.dropped = entries.drain(named..).map(|entry| entry.skill).collect();
        listing.budget = format!("{} characters", thousands(limit));
        listing.room = Some(Room { needed, limit, unit: "characters" });
    }
    let (named, described): (Vec<_>, Vec<_>) = entries.iter().partition(|entry| entry.shortened);
    let mut text: String = described.into_iter().map(block).collect();
    if !named.is_empty() {
        let names: Vec<_> = named.iter().map(|entry| &*entry.name).collect();
        let more =
            Some(listing.dropped.len()).filter(|more| *more > 0).map(|more| format!("... and {more} more"));
        text += &format!("{BEFORE_NAMES}{}{}\n", names.join(", "), more.unwrap_or_default());
    }
    Listing { text: format!("<available_skills>\n{text}</available_skills>"), entries, ..listing }
}

/// Takes the descriptions that do not fit. Returns the room that all would need, and how many entries keep a name.
fn fit(entries: &mut [Entry<'_>], limit: usize) -> (usize, usize) {
    let commands = entries.partition_point(|entry| !entry.skill.is_command());
    let mut sizes: Vec<_> = entries
        .iter()
        .enumerate()
        .map(|(at, entry)| (Some(at), entry.name.len(), utf16_length(&block(entry))))
        .collect();
    sizes.splice(commands..commands, BUILT_INS.map(|(name, size)| (None, name.len(), size)));
    let (mut needed, mut line, mut named) = (0, BEFORE_NAMES.len() - ", ".len(), 0);
    for (at, name, size) in sizes {
        needed += size;
        line += if needed > limit { ", ".len() + name } else { 0 };
        let Some(at) = at else { continue };
        named += usize::from(line <= NAMES_BUDGET);
        if needed > limit {
            (entries[at].description, entries[at].shortened) = ("".into(), true);
        }
    }
    (needed, named)
}

/// A plugin's skill has its prefix only where another plugin has a skill of that name.
fn prefix_namesakes(entries: &mut [Entry<'_>]) {
    let mut times = HashMap::<String, usize>::default();
    for entry in entries.iter().filter(|entry| entry.skill.plugin.is_some()) {
        *times.entry(entry.name.to_string()).or_default() += 1;
    }
    for entry in entries {
        if let Some(plugin) = entry.skill.plugin.as_ref().filter(|_| times[&*entry.name] > 1) {
            entry.name = format!("{plugin}:{}", entry.name).into();
        }
    }
}

fn location(entry: &Entry<'_>) -> &'static str {
    match entry.skill.plugin {
        Some(_) => "plugin",
        None if entry.label.starts_with("~/") => "user",
        None => "project",
    }
}

fn block(entry: &Entry<'_>) -> String {
    let (name, description, location) = (&entry.name, escape_xml(&entry.description), location(entry));
    format!(
        "<skill>\n  <name>{name}</name>\n  <description>{description}</description>\n  \
         <location>{location}</location>\n</skill>\n"
    )
}
