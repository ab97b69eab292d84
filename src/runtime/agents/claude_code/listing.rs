//! Claude Code's listing: every name, and as many whole descriptions as fit.

use std::borrow::Cow;
use std::sync::LazyLock;
use std::time::{SystemTime, UNIX_EPOCH};

use foldhash::{HashMap, HashSet};
use regex::{Captures, Regex};
use serde_json::Value;
use unicode_width::UnicodeWidthStr;

use super::{CHARS_KEY, DESCRIPTION_KEY, OVERRIDES_KEY, SHARE_KEY, escape, override_of};
use crate::runtime::Runtime;
use crate::runtime::listing::{Cap, Entry, Fixed, Listing, Room, collation_key, utf16_length, utf16_prefix};
use crate::runtime::reading::is_yes;
use crate::text::thousands;

const MAX_DESCRIPTION: usize = 1536;
const SHARE_OF_WINDOW: f64 = 0.01;

/// What ships with Claude Code under an API key, and the width of each description.
/// These take room, but are not printed.
const BUILT_INS: [(&str, usize); 13] = [
    ("dataviz", 1436),
    ("update-config", 690),
    ("keybindings-help", 228),
    ("code-review", 1060),
    ("simplify", 176),
    ("fewer-permission-prompts", 163),
    ("loop", 336),
    ("claude-api", 1170),
    ("workflow-authoring", 230),
    ("run", 361),
    ("plugin-authoring", 255),
    ("init", 59),
    ("security-review", 71),
];
/// The built-ins whose descriptions wait their turn behind the library's.
const UNRESERVED: [&str; 2] = ["init", "security-review"];
const NEVER_DISABLED: &str = "plugin-authoring";

pub(super) fn list<'a>(runtime: &Runtime, mut entries: Vec<Entry<'a>>, cap: Cap) -> Listing<'a> {
    entries.sort_by_cached_key(|entry| {
        let skill = entry.skill;
        let group = match skill.plugin {
            None => (0, skill.is_command(), !entry.label.starts_with("~/"), 0),
            Some(_) => (1, skill.is_skill(), false, skill.root),
        };
        (group, collation_key(&entry.name))
    });
    let built_ins = built_ins(runtime, &entries);
    drop_taken_aliases(&mut entries, &built_ins);
    let longest = runtime.settings.budget.max_description_chars.or(runtime.host.size(DESCRIPTION_KEY));
    let longest = longest.unwrap_or(MAX_DESCRIPTION);
    for entry in &mut entries {
        let is_behind = entry.is_behind && entry.skill.plugin.is_none();
        if is_behind || override_of(runtime, entry) == Some("name-only") {
            entry.description = "".into();
        } else if let Cow::Owned(visible) = visible(&entry.description) {
            entry.description = visible.into();
        }
        if cap == Cap::Budgeted {
            cut(entry, longest);
        }
    }
    let mut listing = Listing { fixed: Fixed { chars: 65, tokens: 12 }, ..Listing::default() };
    if cap == Cap::Budgeted {
        let room = fit(runtime, &mut entries, &built_ins);
        listing.overflowed = room.needed > room.limit && entries.iter().any(Entry::lost_all);
        listing.budget =
            format!("{} characters, and {} a description", thousands(room.limit), thousands(longest));
        listing.room = Some(room);
    }
    let lines: Vec<_> = entries.iter().map(|entry| head(entry) + &tail(entry)).collect();
    Listing { text: lines.join("\n"), entries, ..listing }
}

/// Those that neither a setting nor a skill of the same name removes.
fn built_ins(runtime: &Runtime, entries: &[Entry<'_>]) -> Vec<(&'static str, usize)> {
    let disabled = runtime.host.get("disableBundledSkills") == true;
    let listed = BUILT_INS.into_iter().filter_map(|(name, width)| {
        let is_gone = (disabled && name != NEVER_DISABLED) || entries.iter().any(|entry| entry.name == name);
        match runtime.host.get(OVERRIDES_KEY)[name].as_str().filter(|_| !is_gone) {
            Some("off" | "user-invocable-only") => None,
            Some("name-only") => Some((name, 0)),
            _ => (!is_gone).then_some((name, width)),
        }
    });
    listed.collect()
}

fn drop_taken_aliases(entries: &mut [Entry<'_>], built_ins: &[(&str, usize)]) {
    let names = entries.iter().map(|entry| &*entry.name).chain(built_ins.iter().map(|(name, _)| *name));
    let names: HashSet<_> = names.map(str::to_owned).collect();
    let mut owners = HashMap::default();
    for entry in entries {
        let path = &entry.skill.path;
        entry
            .alias
            .take_if(|alias| names.contains(alias) || *owners.entry(alias.clone()).or_insert(path) != path);
    }
}

/// Terminal codes go, and each run of invisible characters becomes a space, unless an emoji or a script needs them.
fn visible(text: &str) -> Cow<'_, str> {
    static PARTS: LazyLock<Regex> = LazyLock::new(|| {
        let tone = r"[\x{fe0f}\p{Emoji_Modifier}]?";
        let emoji = format!(r"\p{{Emoji}}{tone}(?:\x{{200d}}\p{{Extended_Pictographic}}{tone})*");
        // Arabic, Syriac and the scripts of India.
        let letter = r"[[\x{600}-\x{dff}]&&[\p{L}\p{M}]]";
        let joined = format!(r"{letter}(?:[\x{{200c}}\x{{200d}}]{letter})+");
        let invisible = r"[\p{C}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}\x{2800}]+";
        Regex::new(&format!(r"\x1b\[[0-?]*[ -/]*[@-~]|({emoji}|{joined})|({invisible})"))
            .expect("a valid pattern")
    });
    // Ordinary text, dashes and quotes included, is spared the pattern's compilation.
    if text.chars().all(|c| matches!(c, ' '..='~' | '\u{ae}'..='\u{2ff}' | '\u{2010}'..='\u{2027}')) {
        return text.into();
    }
    PARTS.replace_all(text, |found: &Captures<'_>| {
        found.get(1).map_or(if found.get(2).is_some() { " " } else { "" }, |emoji| emoji.as_str()).to_owned()
    })
}

/// The limit applies to the escaped text.
fn cut(entry: &mut Entry<'_>, longest: usize) {
    let escaped = escape(&entry.description);
    if utf16_length(&escaped) > longest {
        let kept = utf16_prefix(&escaped, longest.saturating_sub(1), '\u{fffd}');
        entry.description = (kept.replace("&lt;", "<").replace("&gt;", ">") + "…").into();
        entry.shortened = true;
    }
}

fn head(entry: &Entry<'_>) -> String {
    match &entry.alias {
        Some(alias) => format!("- {} ({alias})", entry.name),
        None => format!("- {}", entry.name),
    }
}

fn tail(entry: &Entry<'_>) -> String {
    if entry.description.is_empty() { String::new() } else { format!(": {}", escape(&entry.description)) }
}

/// Removes the descriptions that do not fit. All is measured in a terminal's columns.
fn fit(runtime: &Runtime, entries: &mut [Entry<'_>], built_ins: &[(&str, usize)]) -> Room {
    let (mut reserved, mut waiting) = (0, 0);
    for (name, width) in built_ins {
        reserved += "- \n".len() + name.len();
        let description = if *width > 0 { ": ".len() + width } else { 0 };
        *(if UNRESERVED.contains(name) { &mut waiting } else { &mut reserved }) += description;
    }
    reserved += entries.iter().map(|entry| head(entry).width() + 1).sum::<usize>();
    // The last line has no line end.
    let reserved = reserved.saturating_sub(1);
    let mut queue: Vec<_> = entries.iter_mut().map(|entry| (tail(entry).width(), entry)).collect();
    let needed = reserved + waiting + queue.iter().map(|(width, _)| width).sum::<usize>();
    let limit = limit(runtime);
    if needed > limit {
        let uses = if runtime.settings.user { &*USES } else { &HashMap::default() };
        let uses = |entry: &Entry<'_>| uses.get(&*entry.name).copied().unwrap_or(0.0);
        queue.sort_by(|(_, a), (_, b)| uses(b).total_cmp(&uses(a)));
        let mut room = limit.saturating_sub(reserved);
        for (width, entry) in queue {
            match room.checked_sub(width) {
                Some(left) => room = left,
                None => entry.cut(0, ""),
            }
        }
    }
    Room { needed, limit, unit: "characters" }
}

/// A variable that the settings give, or else with `--user` the shell.
fn variable(runtime: &Runtime, name: &str) -> Option<String> {
    let value = match &runtime.host.get("env")[name] {
        Value::Null => std::env::var(name).ok().filter(|_| runtime.settings.user)?,
        value => value.to_string().trim_matches('"').to_owned(),
    };
    Some(value).filter(|value| !value.is_empty())
}

/// The chosen model, after any variable that pins its alias.
fn model(runtime: &Runtime) -> String {
    let chosen = variable(runtime, "ANTHROPIC_MODEL");
    let chosen = chosen.as_deref().or(runtime.host.get("model").as_str()).filter(|name| *name != "default");
    let chosen = chosen.unwrap_or("opus");
    let alias = chosen.trim_end_matches("[1m]");
    let pinned = variable(runtime, &format!("ANTHROPIC_DEFAULT_{}_MODEL", alias.to_uppercase()));
    pinned.map_or_else(|| chosen.to_owned(), |pinned| pinned + &chosen[alias.len()..])
}

fn limit(runtime: &Runtime) -> usize {
    let (settings, host, model) = (runtime.settings(), &runtime.host, model(runtime));
    let is_older = ["-4-6", "-4-5", "-4-1", "-4-0", "claude-3"].iter().any(|version| model.contains(version));
    let is_held_back = variable(runtime, "CLAUDE_CODE_DISABLE_1M_CONTEXT").is_some_and(|flag| is_yes(&flag));
    let is_small = is_held_back || (is_older && !model.ends_with("[1m]"));
    let window = settings.context_window.map_or(if is_small { 200_000 } else { 1_000_000 }, usize::from);
    let chars_per_token: usize = if is_older { 4 } else { 3 };
    let of_window =
        window as f64 * chars_per_token as f64 * host.number(SHARE_KEY).unwrap_or(SHARE_OF_WINDOW);
    let own = settings.budget;
    let chosen = own.max_chars.or(own.max_tokens.map(|tokens| tokens.saturating_mul(chars_per_token)));
    let fixed =
        host.size(CHARS_KEY).or_else(|| variable(runtime, "SLASH_COMMAND_TOOL_CHAR_BUDGET")?.parse().ok());
    chosen.or(fixed.filter(|chars| *chars > 0)).unwrap_or(of_window.round() as usize)
}

/// How much this user calls on each skill. A count halves each week, down to a tenth.
static USES: LazyLock<HashMap<String, f64>> = LazyLock::new(|| {
    const WEEK_MS: f64 = 7.0 * 24.0 * 3600.0 * 1000.0;
    let state = std::env::home_dir().and_then(|home| std::fs::read(home.join(".claude.json")).ok());
    let state: Value = state.and_then(|bytes| serde_json::from_slice(&bytes).ok()).unwrap_or_default();
    let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_millis() as f64;
    let scores = state["skillUsage"].as_object().into_iter().flatten().filter_map(|(name, usage)| {
        let weeks = (now - usage["lastUsedAt"].as_f64()?) / WEEK_MS;
        Some((name.clone(), usage["usageCount"].as_f64()? * 0.5_f64.powf(weeks).max(0.1)))
    });
    scores.collect()
});
