//! What does the library cost on every turn? Text is rendered, then counted.

mod hook_option;
pub(crate) mod offer;
mod padding;
pub(crate) mod plan;
pub(crate) mod shortlist;
pub(crate) mod statement;
mod strategy;
pub(crate) mod sweep;
mod tokens;
mod turns;
mod usage;

use std::num::{NonZeroU16, NonZeroUsize};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

pub(crate) use hook_option::hook_option;
pub(crate) use strategy::{Strategy, TokenCounter};
pub(crate) use tokens::{Tokenizer, most_tokens};
pub(crate) use usage::Usage;

use crate::catalog::{Catalog, Tier};
use crate::fixture::Case;
use crate::record::{Cost, Record};
use crate::runtime::{self, Cap};
use crate::text::{count, percent, thousands};
use crate::{Error, file};

/// The length of a conversation, unless the user gives one.
const USUAL_TURNS: u16 = 20;

const ASSUMED_WINDOW: usize = 200_000;

const NOT_A_PRICE: &str = "a price is a number from 0 up, such as 2.50, for a million tokens";

/// The `[cost]` table of the configuration.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Settings {
    pub tokenizer: Tokenizer,
    /// A file of skills and how many turns each answered.
    pub usage: Option<PathBuf>,
    /// What one turn adds to the conversation.
    pub turn_tokens: Option<NonZeroUsize>,
    /// The length of a conversation.
    pub turns: Option<NonZeroU16>,
    /// The router that the hook is given, if not its usual one.
    pub shortlist_router: Option<String>,
    pub price: Option<Price>,
    pub cached_price: Option<Price>,
    pub cache_write_price: Option<Price>,
}

impl Settings {
    pub(crate) fn turns(&self) -> u16 {
        self.turns.map_or(USUAL_TURNS, NonZeroU16::get)
    }

    pub(crate) fn resolve_paths(&mut self, config_folder: &Path) {
        self.usage = self.usage.take().map(|relative| config_folder.join(relative));
    }
}

/// The model's context window, in tokens.
pub(crate) fn window(runtime: &runtime::Settings) -> usize {
    runtime.context_window.map_or(ASSUMED_WINDOW, NonZeroUsize::get)
}

/// For a million input tokens, in any currency.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
#[serde(try_from = "f64")]
pub(crate) struct Price(pub f64);

impl TryFrom<f64> for Price {
    type Error = &'static str;

    fn try_from(price: f64) -> Result<Self, Self::Error> {
        if (0.0..1e12).contains(&price) { Ok(Self(price)) } else { Err(NOT_A_PRICE) }
    }
}

impl std::str::FromStr for Price {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        text.parse::<f64>().map_err(|_| NOT_A_PRICE)?.try_into()
    }
}

/// Replays cases against the project's routers, built over a variant of its library.
pub(crate) type Replayer<'a> = &'a dyn Fn(&Catalog, Vec<Case>) -> Result<Record, Error>;

/// What was counted, and how: the opening of every report here.
#[derive(Debug, Serialize)]
pub(crate) struct Basis {
    version: u32,
    pub path: String,
    pub skills: usize,
    pub runtime: &'static str,
    /// The release that the profile describes.
    pub profile: &'static str,
    /// Always false: every profile is checked against its agent. Released reports have the field.
    estimate: bool,
    pub tokenizer: Tokenizer,
}

impl Basis {
    fn of(counter: &TokenCounter<'_>, catalog: &Catalog) -> Self {
        let profile = &counter.runtime.profile;
        Self {
            version: 1,
            path: file::display(&catalog.layout.path),
            skills: catalog.skills.len(),
            runtime: profile.name,
            profile: profile.describes,
            estimate: false,
            tokenizer: counter.tokenizer,
        }
    }
}

#[derive(Debug, Clone, Copy, Serialize)]
pub(crate) struct TierCounts {
    pub a: usize,
    pub b: usize,
    pub c: usize,
}

impl TierCounts {
    fn of(catalog: &Catalog) -> Self {
        let count = |tier| catalog.skills.iter().filter(|skill| skill.tier == tier).count();
        Self { a: count(Tier::A), b: count(Tier::B), c: count(Tier::C) }
    }
}

/// The figures that `run` shows beside accuracy.
pub(crate) fn headline(
    catalog: &Catalog,
    cases: &[Case],
    runtime: &runtime::Settings,
    settings: &Settings,
) -> Result<Cost, Error> {
    let counter = TokenCounter::new(catalog, runtime, settings)?;
    let usage = Usage::find(catalog, cases, settings)?;
    let whole = counter.runtime.manifest(catalog, Cap::Uncapped);
    let capped = (counter.runtime.usual_cap() == Cap::Budgeted)
        .then(|| counter.runtime.manifest(catalog, Cap::Budgeted))
        .filter(|listing| !listing.dropped.is_empty() || listing.entries.iter().any(|entry| entry.shortened));
    let (uncapped, resolver) =
        rayon::join(|| counter.listing(&whole), || counter.load(catalog, Strategy::Resolver, &usage));
    let manifest = capped.as_ref().map_or(uncapped, |listing| counter.listing(listing));
    let share = usage.unanswered(catalog, capped.as_ref().unwrap_or(&whole));
    let tiered = counter.tiered(catalog, manifest, share);
    // The most that a turn can hold. No budget hides growth from it, and no fixture moves it.
    let tokens_per_turn = uncapped.tokens() + tiered.on_demand;

    let mut notes = Vec::from_iter(whole.notice.clone());
    let rows = match &capped {
        Some(listing) => {
            let shortened = listing.entries.iter().filter(|entry| entry.shortened).count();
            notes.push(format!(
                "The budget drops {} and shortens {} (--as-seen tests that).",
                count(listing.dropped.len(), "skill"),
                count(shortened, "description")
            ));
            vec![(Strategy::Manifest, manifest), (Strategy::ManifestUncapped, uncapped)]
        }
        None if counter.runtime.is_named() => vec![(Strategy::Manifest, manifest)],
        None => vec![(Strategy::ManifestUncapped, uncapped)],
    };
    let missing = strategy::without_triggers(catalog).count();
    if missing > 0 {
        notes.push(format!("The resolver leaves out {} with no trigger.", count(missing, "skill")));
    }
    notes.push(match tiered.on_demand {
        0 => "No skill is in tier B; `routeval tier` plans a split.".to_owned(),
        _ => format!(
            "Tiered reads the resolver on {} of turns, by {}. The gate follows the dearest turn, {}.",
            percent(Some(share)),
            usage.origin,
            thousands(tokens_per_turn)
        ),
    });
    notes.extend(counter.runtime.profile.token_caveat.map(str::to_owned));
    let rows = rows.into_iter().chain([(Strategy::Resolver, resolver), (Strategy::Tiered, tiered)]);
    Ok(Cost {
        runtime: counter.runtime.profile.name.to_owned(),
        tokenizer: counter.tokenizer.to_string(),
        estimate: false,
        tokens_per_turn,
        strategies: rows.map(|(strategy, load)| load.summary(strategy)).collect(),
        notes: vec![notes.join(" ")],
        hook: None,
    })
}
