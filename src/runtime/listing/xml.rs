//! The `<available_skills>` layouts: OpenClaw's, pi's and the reference implementation's.

use std::cmp::Reverse;
use std::fmt::Write;

use rayon::prelude::*;
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

use super::{Cap, Entry, Fixed, Listing, Runtime, largest, on_one_line, utf16_length};
use crate::text::{escape_xml, thousands};

const MAX_SKILLS: usize = 150;
const MAX_CHARS: usize = 18_000;
const MAX_DESCRIPTION: usize = 220;
const MIN_DESCRIPTION: usize = 4;

/// A small context window shortens descriptions no further than this.
const MIN_DESCRIPTION_FOR_WINDOW: usize = 64;

/// OpenClaw's section header stands outside its budget, so `chars` leaves it out. It is paid for all the same.
const HEADER_TOKENS: usize = 60;

/// How much of each description OpenClaw shows.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Form {
    Full,
    Shortened(usize),
    NameOnly,
}

impl Form {
    /// The preamble, and the notice with its line end when anything is cut.
    fn fixed(self, listed: usize, total: usize) -> Fixed {
        let digits = listed.to_string().len() + total.to_string().len();
        let ((chars, tokens), (notice_chars, notice_tokens)) = match (self, listed < total) {
            (Self::Full, false) => ((332, 63), (0, 0)),
            (Self::Full, true) => ((332, 63), (73 + digits + 1, 21)),
            (Self::Shortened(_), false) => ((340, 65), (102 + 1, 24)),
            (Self::Shortened(_), true) => ((340, 65), (114 + digits + 1, 28)),
            (Self::NameOnly, false) => ((325, 63), (100 + 1, 24)),
            (Self::NameOnly, true) => ((325, 63), (112 + digits + 1, 28)),
        };
        Fixed { chars: chars + notice_chars, tokens: tokens + notice_tokens + HEADER_TOKENS }
    }

    fn apply(self, entry: &mut Entry<'_>) {
        let limit = match self {
            Self::Full => return,
            Self::Shortened(limit) => limit,
            Self::NameOnly => 0,
        };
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

pub(super) fn openclaw<'a>(runtime: &Runtime<'_>, mut entries: Vec<Entry<'a>>, cap: Cap) -> Listing<'a> {
    entries.par_sort_by_cached_key(|entry| collation_key(entry.name));
    let total = entries.len();
    if cap == Cap::Uncapped {
        return Listing {
            text: blocks(&entries),
            fixed: Form::Full.fixed(total, total),
            entries,
            ..Listing::default()
        };
    }
    let (own, host) = (runtime.settings.budget, &runtime.host);
    let max_skills = own.max_skills.or(host.size("skills.limits.maxSkillsInPrompt")).unwrap_or(MAX_SKILLS);
    let max_chars = own.max_chars.or(host.size("skills.limits.maxSkillsPromptChars")).unwrap_or(MAX_CHARS);
    let max_description = own.max_description_chars.unwrap_or(MAX_DESCRIPTION).min(1 << 16);
    let in_form = |listed: usize, form: Form| {
        let mut shown = entries[..listed].to_vec();
        shown.iter_mut().for_each(|entry| form.apply(entry));
        shown
    };
    let length =
        |listed, form: Form| utf16_length(&blocks(&in_form(listed, form))) + form.fixed(listed, total).chars;
    let (mut listed, mut form) = (total.min(max_skills), Form::Full);
    if length(listed, form) > max_chars {
        listed = largest(1..=listed, |listed| length(listed, Form::NameOnly) <= max_chars).unwrap_or(0);
        let fits = |limit| length(listed, Form::Shortened(limit)) <= max_chars;
        form = largest(MIN_DESCRIPTION..=max_description, fits).map_or(Form::NameOnly, Form::Shortened);
    }
    let mut budget = format!("{} skills and {} characters", thousands(max_skills), thousands(max_chars));
    if let Some(target) = runtime.settings.context_window.map(|window| window.get() / 5)
        && length(listed, form) > target
    {
        let longest = match form {
            Form::Full => max_description,
            Form::Shortened(limit) => limit,
            Form::NameOnly => 0,
        };
        let fits = |limit| length(listed, Form::Shortened(limit)) <= target;
        if longest > MIN_DESCRIPTION_FOR_WINDOW {
            let limit = largest(MIN_DESCRIPTION_FOR_WINDOW..=longest, fits);
            form = Form::Shortened(limit.unwrap_or(MIN_DESCRIPTION_FOR_WINDOW));
            let _ = write!(budget, ", aiming at {} for this window", thousands(target));
        }
    }
    let shown = in_form(listed, form);
    Listing {
        text: blocks(&shown),
        fixed: form.fixed(listed, total),
        entries: shown,
        dropped: entries[listed..].iter().map(|entry| entry.skill).collect(),
        overflowed: form != Form::Full || listed < total,
        budget,
    }
}

/// English collation, near enough for names: signs, digits, then letters; accents and case only break ties.
fn collation_key(name: &str) -> (Vec<u32>, String, Reverse<String>) {
    const SIGNS: &str = " _-,;:!?.'\"()[]{}@*/\\&#%`^+<=>|~$";
    let weight = |c: char| {
        if c.is_alphanumeric() { None } else { SIGNS.find(c) }.map_or(c as u32 + 64, |at| at as u32)
    };
    let lower = name.to_lowercase();
    (lower.nfd().filter(|c| !is_combining_mark(*c)).map(weight).collect(), lower, Reverse(name.to_owned()))
}

pub(super) fn pi(mut entries: Vec<Entry<'_>>) -> Listing<'_> {
    entries.sort_by(|a, b| (a.skill.root, &a.skill.path).cmp(&(b.skill.root, &b.skill.path)));
    let text = format!("<skills>\n{}\n</skills>", blocks(&entries));
    Listing { text, fixed: Fixed { chars: 264, tokens: 49 }, entries, ..Listing::default() }
}

fn blocks(entries: &[Entry<'_>]) -> String {
    if entries.is_empty() {
        return String::new();
    }
    let block = |entry: &Entry<'_>| {
        let description = match &*entry.description {
            "" => String::new(),
            text => format!("    <description>{}</description>\n", escape_xml(text)),
        };
        let (name, path) = (escape_xml(entry.name), escape_xml(&entry.path()));
        format!(
            "  <skill>\n    <name>{name}</name>\n{description}    <location>{path}</location>\n  </skill>\n"
        )
    };
    let blocks: String = entries.par_iter().with_min_len(1024).map(block).collect();
    format!("<available_skills>\n{blocks}</available_skills>")
}

/// What `skills-ref to-prompt` prints.
pub(super) fn reference(entries: Vec<Entry<'_>>) -> Listing<'_> {
    let escape = |text: &str| escape_xml(text).replace("&apos;", "&#x27;");
    let mut text = "<available_skills>\n".to_owned();
    for entry in &entries {
        let (name, description, path) = (escape(entry.name), escape(&entry.description), entry.path());
        let _ = write!(
            text,
            "<skill>\n<name>\n{name}\n</name>\n<description>\n{description}\n</description>\n\
             <location>\n{path}\n</location>\n</skill>\n"
        );
    }
    Listing { text: text + "</available_skills>", entries, ..Listing::default() }
}
