//! What does the library cost on every turn? Text is rendered, then counted.

mod figures;
mod headline;
pub(crate) mod offer;
pub(crate) mod plan;
pub(crate) mod shortlist;
pub(crate) mod statement;
mod strategy;
pub(crate) mod subagents;
pub(crate) mod sweep;
mod tokens;
pub(crate) mod tools;
mod turns;
mod usage;
mod view;

use std::num::{NonZeroU16, NonZeroUsize};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

pub(crate) use figures::{HookCost, StrategyPoint};
pub(crate) use headline::headline;
pub(crate) use strategy::{Strategy, measure};
pub(crate) use tokens::{Tokenizer, most_tokens};
pub(crate) use usage::Usage;
pub(crate) use view::PricedView;

use crate::catalog::{Catalog, Tier};
use crate::fixture::Case;
use crate::record::Record;
use crate::{Error, file};

/// The length of a conversation, unless the user gives one.
const USUAL_TURNS: u16 = 20;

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
    /// Nothing names an agent, so `runtime` is only the usual one.
    #[serde(skip)]
    pub is_assumed: bool,
    /// Always false: every profile is checked against its agent. Released reports have the field.
    estimate: bool,
    pub tokenizer: Tokenizer,
}

impl Basis {
    fn of(PricedView { runtime, catalog, settings, .. }: PricedView<'_>) -> Self {
        let profile = &runtime.profile;
        Self {
            version: 1,
            path: file::display(&catalog.layout.path),
            skills: catalog.skills.len(),
            runtime: profile.name,
            profile: profile.describes,
            is_assumed: !runtime.is_named(),
            estimate: false,
            tokenizer: settings.tokenizer,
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
