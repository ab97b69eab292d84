//! Codex's listing. It renders paths in full and under aliases, and keeps whichever loses less.

use std::borrow::Cow;
use std::cmp::Reverse;

use super::{DESCRIPTIONS_KEY, TOKENS_KEY, WINDOW_KEY, cache};
use crate::runtime::Runtime;
use crate::runtime::listing::{Cap, Entry, Fixed, Listing, Room};
use crate::text::thousands;

const MAX_DESCRIPTION: usize = 1024;
const MAX_CONFIGURED_TOKENS: usize = 10_000;
/// Of the default model. The listing gets a fiftieth.
const USUAL_WINDOW: usize = 272_000;

const ABSOLUTE_INTRO: Fixed = Fixed { chars: 418 + 1, tokens: 89 };
const ALIASED_INTRO: Fixed = Fixed { chars: 261 + 1, tokens: 59 };
const TITLES: usize = "\n## Skills\n### Available skills\n".len();
/// What an intro loses when it has no descriptions to mention.
const MENTION: Fixed = Fixed { chars: 14, tokens: 3 };

const SYSTEM_ROOT: &str = "/home/user/.codex/skills/.system";
/// The skills that ship with Codex, and the length of each description. They take room, but are not printed.
pub(super) const SYSTEM_SKILLS: [(&str, usize); 4] =
    [("imagegen", 570), ("openai-docs", 624), ("skill-creator", 106), ("skill-installer", 225)];

const NOTICE: &str = "Codex sends only names, unless you set features.omit_skill_descriptions = false.";

#[derive(Clone, Copy)]
enum Budget {
    Tokens(usize),
    Chars(usize),
}

/// One line of the listing.
#[derive(Clone)]
struct Line<'a> {
    name: &'a str,
    description: Cow<'a, str>,
    root: Cow<'a, str>,
    folder: &'a str,
}

/// One way to write the paths, fitted to the budget.
struct Form<'a> {
    lines: Vec<Line<'a>>,
    roots: String,
    intro: Fixed,
    /// How many characters of each description fit; `None` when not even the name does.
    granted: Vec<Option<usize>>,
    needed: usize,
}

pub(super) fn list<'a>(runtime: &Runtime, mut entries: Vec<Entry<'a>>, cap: Cap) -> Listing<'a> {
    let omits = runtime.host.get(DESCRIPTIONS_KEY) != false;
    let longest = runtime.settings.budget.max_description_chars.unwrap_or(MAX_DESCRIPTION);
    for entry in &mut entries {
        if entry.skill.is_command() {
            entry.folder = entry.name.rsplit(':').next().unwrap_or_default().to_owned();
        }
        if omits {
            entry.description = "".into();
        } else if cap == Cap::Budgeted {
            entry.cut(longest, "...");
        }
    }
    let is_system = |entry: &Entry<'_>| entry.root.ends_with("/.system");
    let scope = |entry: &Entry<'_>| (!is_system(entry), entry.root.starts_with("/home/"));
    entries.sort_by_cached_key(|entry| (scope(entry), entry.name.clone(), entry.path()));

    let ships = runtime.host.get("skills.bundled.enabled") != false && !entries.iter().any(is_system);
    let system = if ships { &SYSTEM_SKILLS[..] } else { &[] };
    let stand_ins = system.iter().map(|&(name, length)| Line {
        name,
        description: " ".repeat(if omits { 0 } else { length }).into(),
        root: SYSTEM_ROOT.into(),
        folder: name,
    });
    let lines: Vec<_> = stand_ins.chain(entries.iter().map(Line::of)).collect();
    let budget = Budget::of(runtime, cap);
    let (aliased, roots) = with_aliases(lines.clone());
    let absolute = Form::fit(lines, String::new(), ABSOLUTE_INTRO, budget);
    let form = std::cmp::min_by_key(absolute, Form::fit(aliased, roots, ALIASED_INTRO, budget), Form::loss);

    let text = form.text(system.len());
    let Form { intro, granted, needed, .. } = form;
    let saved = if omits { MENTION } else { Fixed::default() };
    let mut listing = Listing {
        text,
        fixed: Fixed { chars: intro.chars - saved.chars, tokens: intro.tokens - saved.tokens },
        overflowed: needed > budget.limit(),
        notice: omits.then(|| NOTICE.to_owned()),
        ..Listing::default()
    };
    for (mut entry, granted) in entries.into_iter().zip(&granted[system.len()..]) {
        match granted {
            Some(chars) => {
                entry.cut(*chars, "");
                listing.entries.push(entry);
            }
            None => listing.dropped.push(entry.skill),
        }
    }
    if cap == Cap::Budgeted {
        let (unit, how) = match budget {
            Budget::Tokens(_) => ("tokens", ", at 4 bytes each"),
            Budget::Chars(_) => ("characters", ""),
        };
        listing.budget = format!("{} {unit}{how}", thousands(budget.limit()));
        listing.room = Some(Room { needed, limit: budget.limit(), unit });
    }
    listing
}

/// The lines with `r0`, `r1`, ... for their roots, and the table of those.
fn with_aliases(mut lines: Vec<Line<'_>>) -> (Vec<Line<'_>>, String) {
    let mut sizes = foldhash::HashMap::<_, usize>::default();
    for (.., plugin) in lines.iter().filter_map(|line| cache::split(&line.root)) {
        *sizes.entry(plugin.to_owned()).or_default() += 1;
    }
    // Roots are numbered in the order of Codex's search.
    let rank = |root: &str| match root {
        _ if root.ends_with("/.system") => 2,
        _ if root.starts_with(cache::CACHE) => 3,
        _ if root.starts_with("/home/") => 1,
        _ if root.ends_with("/.codex/skills") => 0,
        _ => 4,
    };
    let mut order: Vec<_> = lines.iter_mut().collect();
    order.sort_by_cached_key(|line| {
        (rank(&line.root), cache::split(&line.root).map(|(.., plugin)| plugin.to_owned()), line.root.clone())
    });
    let (mut numbers, mut table) = (foldhash::HashMap::default(), "### Skill roots\n".to_owned());
    for line in order {
        // Plugins of one skill share their marketplace's alias.
        let shared = cache::split(&line.root).filter(|(.., plugin)| sizes[*plugin] == 1);
        let root = shared.map_or(&*line.root, |(market, ..)| market);
        let next = numbers.len();
        let number = *numbers.entry(root.to_owned()).or_insert_with(|| {
            table += &format!("- `r{next}` = `{root}`\n");
            next
        });
        line.root = format!("r{number}{}", &line.root[root.len()..]).into();
    }
    (lines, table)
}

impl Budget {
    fn of(runtime: &Runtime, cap: Cap) -> Self {
        let (settings, host) = (runtime.settings(), &runtime.host);
        let configured = host.size(TOKENS_KEY).map(|tokens| tokens.min(MAX_CONFIGURED_TOKENS));
        let window = settings.context_window.map(usize::from).or(host.size(WINDOW_KEY));
        let of_window = (window.unwrap_or(USUAL_WINDOW) / 50).max(1);
        match (cap, settings.budget.max_chars) {
            (Cap::Uncapped, _) => Self::Tokens(usize::MAX),
            (_, Some(chars)) => Self::Chars(chars),
            (_, None) => Self::Tokens(settings.budget.max_tokens.or(configured).unwrap_or(of_window)),
        }
    }

    fn limit(self) -> usize {
        let (Self::Tokens(limit) | Self::Chars(limit)) = self;
        limit
    }

    /// Tokens are reckoned from bytes.
    fn size(self, text: &str) -> usize {
        if matches!(self, Self::Tokens(_)) { text.len() } else { text.chars().count() }
    }

    fn cost(self, size: usize) -> usize {
        if matches!(self, Self::Tokens(_)) { size.div_ceil(4) } else { size }
    }
}

impl<'a> Line<'a> {
    fn of(entry: &'a Entry<'_>) -> Self {
        let Entry { name, description, root, folder, .. } = entry;
        Self { name, description: (&**description).into(), root: root.into(), folder }
    }

    fn with(&self, description: &str) -> String {
        let space = if description.is_empty() { "" } else { " " };
        let slash = if self.folder.is_empty() { "" } else { "/" };
        format!("- {}: {description}{space}(file: {}/{}{slash}SKILL.md)\n", self.name, self.root, self.folder)
    }
}

impl<'a> Form<'a> {
    fn fit(lines: Vec<Line<'a>>, roots: String, intro: Fixed, budget: Budget) -> Self {
        // Each form's heading is rounded up to whole tokens before the two are compared.
        let heading = |size: usize| budget.cost(TITLES + size);
        let overhead = heading(roots.len() + intro.chars).saturating_sub(heading(ABSOLUTE_INTRO.chars));
        let whole = |line: &Line<'_>| budget.cost(budget.size(&line.with(&line.description)));
        let needed = overhead + lines.iter().map(whole).sum::<usize>();
        let granted = match needed <= budget.limit() {
            true => lines.iter().map(|line| Some(line.description.chars().count())).collect(),
            false => share(&lines, budget.limit().saturating_sub(overhead), budget),
        };
        Self { lines, roots, intro, granted, needed }
    }

    /// Skills count first, then characters of descriptions, then the price.
    fn loss(&self) -> (Reverse<usize>, Reverse<usize>, usize) {
        let granted = || self.granted.iter().flatten();
        (Reverse(granted().count()), Reverse(granted().sum()), self.needed)
    }

    /// Without the first `system` lines.
    fn text(&self, system: usize) -> String {
        let lines = self.lines.iter().zip(&self.granted).skip(system).filter_map(|(line, chars)| {
            Some(line.with(&line.description.chars().take((*chars)?).collect::<String>()))
        });
        let (roots, lines) = (&self.roots, lines.collect::<String>());
        format!(
            "<skills_instructions>\n## Skills\n{roots}### Available skills\n{lines}</skills_instructions>"
        )
    }
}

/// Bare lines come first. If all fit, descriptions get the rest of `room` a character at a time, in turns.
fn share(lines: &[Line<'_>], mut room: usize, budget: Budget) -> Vec<Option<usize>> {
    let mut sizes: Vec<_> = lines.iter().map(|line| budget.size(&line.with(""))).collect();
    let reserve = |size: &usize| {
        room = room.checked_sub(budget.cost(*size))?;
        Some(0)
    };
    let mut granted: Vec<_> = sizes.iter().map(reserve).collect();
    if granted.contains(&None) {
        return granted;
    }
    let mut waiting: Vec<_> = lines.iter().map(|line| line.description.chars()).enumerate().collect();
    while !waiting.is_empty() {
        waiting.retain_mut(|(index, rest)| {
            let (Some(next), Some(chars)) = (rest.next(), &mut granted[*index]) else { return false };
            let (size, space) = (sizes[*index], usize::from(*chars == 0));
            let grown = size + budget.size(next.encode_utf8(&mut [0; 4])) + space;
            let Some(left) = room.checked_sub(budget.cost(grown) - budget.cost(size)) else { return false };
            (room, sizes[*index]) = (left, grown);
            *chars += 1;
            true
        });
    }
    granted
}
