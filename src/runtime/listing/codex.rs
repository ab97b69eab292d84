//! Codex's layout. It renders paths in full and under aliases, and keeps whichever loses less.

use std::cmp::Reverse;

use super::{Cap, Entry, Fixed, Listing, Runtime};
use crate::text::thousands;

const MAX_DESCRIPTION: usize = 1024;
const MAX_CHARS: usize = 8000;
const MAX_CONFIGURED_TOKENS: usize = 10_000;

const ABSOLUTE_INTRO: Fixed = Fixed { chars: 418 + 1, tokens: 89 };
const ALIASED_INTRO: Fixed = Fixed { chars: 261 + 1, tokens: 59 };

#[derive(Clone, Copy)]
enum Budget {
    Tokens(usize),
    Chars(usize),
}

/// A text's bytes and characters.
#[derive(Clone, Copy)]
struct Size(usize, usize);

impl Size {
    /// With its line end.
    fn of_line(line: &str) -> Self {
        Self(line.len() + 1, line.chars().count() + 1)
    }
}

impl Budget {
    fn cost(self, Size(bytes, chars): Size) -> usize {
        match self {
            Self::Tokens(_) => bytes.div_ceil(4),
            Self::Chars(_) => chars,
        }
    }
}

pub(super) fn list<'a>(runtime: &Runtime<'_>, mut entries: Vec<Entry<'a>>, cap: Cap) -> Listing<'a> {
    let scope = |entry: &Entry<'_>| (!entry.root.ends_with("/.system"), entry.root.starts_with("/home/"));
    entries.sort_by_cached_key(|entry| (scope(entry), entry.name, entry.path()));
    let own = runtime.settings.budget;
    let configured =
        runtime.host.size("skills.max_context_tokens").map(|tokens| tokens.min(MAX_CONFIGURED_TOKENS));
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

fn line(entry: &Entry<'_>, description: &str) -> String {
    let space = if description.is_empty() { "" } else { " " };
    format!("- {}: {description}{space}(file: {})", entry.name, entry.path())
}

fn render<'a>(entries: Vec<Entry<'a>>, roots: &str, intro: Fixed, budget: Budget) -> Listing<'a> {
    let (Budget::Tokens(limit) | Budget::Chars(limit)) = budget;
    let overhead = (roots.len() + intro.chars).saturating_sub(ABSOLUTE_INTRO.chars);
    let mut room = limit.saturating_sub(budget.cost(Size(overhead, overhead)));
    let whole: usize =
        entries.iter().map(|entry| budget.cost(Size::of_line(&line(entry, &entry.description)))).sum();
    let mut listing = Listing { fixed: intro, overflowed: whole > room, entries, ..Listing::default() };
    if listing.overflowed {
        let mut sizes = Vec::new();
        listing.entries.retain(|entry| {
            let bare = Size::of_line(&line(entry, ""));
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
fn grant(entries: &[Entry<'_>], mut sizes: Vec<Size>, mut room: usize, budget: Budget) -> Vec<usize> {
    let mut granted = vec![0; entries.len()];
    let mut waiting: Vec<_> = entries.iter().map(|entry| entry.description.chars()).enumerate().collect();
    while !waiting.is_empty() {
        waiting.retain_mut(|(index, rest)| {
            let Some(next) = rest.next() else { return false };
            let (size, space) = (sizes[*index], usize::from(granted[*index] == 0));
            let grown = Size(size.0 + next.len_utf8() + space, size.1 + 1 + space);
            let Some(left) = room.checked_sub(budget.cost(grown) - budget.cost(size)) else { return false };
            (room, sizes[*index]) = (left, grown);
            granted[*index] += 1;
            true
        });
    }
    granted
}
