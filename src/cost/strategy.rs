//! The ways to tell a model of its skills, each rendered and counted.

use serde_json::json;
use strum::{IntoStaticStr, VariantArray};

use super::{Settings, Tokenizer, Usage};
use crate::catalog::{Catalog, Skill, Tier};
use crate::record::StrategyCost;
use crate::runtime::{self, Cap, Fixed, Listing, Runtime, utf16_length};
use crate::{Error, score};

#[derive(Debug, Clone, Copy, PartialEq, Eq, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "kebab-case")]
pub(crate) enum Strategy {
    FullBody,
    /// The manifest as it would be with tier B listed too.
    Untiered,
    UntieredUncapped,
    Manifest,
    ManifestUncapped,
    Resolver,
    ResolverFiles,
    Tiered,
    Menu,
    /// Tier A's manifest, and the hook.
    Shortlist,
    /// The same with every skill in tier B.
    ShortlistOnly,
}

impl Strategy {
    pub(crate) const ALL: [Self; 11] = *Self::VARIANTS.as_array().expect("there are eleven");

    /// The ways to run a large library, which are compared by what they put on offer.
    pub(crate) const RIVALS: [Self; 4] = [Self::Manifest, Self::Resolver, Self::Tiered, Self::Shortlist];

    /// Its price takes a router.
    pub(crate) fn has_hook(self) -> bool {
        matches!(self, Self::Shortlist | Self::ShortlistOnly)
    }

    pub(crate) fn name(self) -> &'static str {
        self.into()
    }
}

/// What a strategy puts in the prompt.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Load {
    /// On every turn, `fixed` included.
    pub every_turn: usize,
    /// The runtime's own instructions.
    pub fixed: usize,
    /// Read on `share` of the turns.
    pub on_demand: usize,
    pub share: f64,
    /// Of the expected turn.
    pub chars: usize,
    pub skills: usize,
    pub hooked: Hooked,
}

/// The tokens that the hook is expected to add, in a conversation of the length that it was priced for.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Hooked {
    pub first: f64,
    /// In the context at the last turn.
    pub held: f64,
    /// Summed over all turns.
    pub sent: f64,
}

impl Load {
    /// Expected on one turn.
    pub(crate) fn tokens(&self) -> usize {
        self.every_turn + (self.share * self.on_demand as f64 + self.hooked.first).round() as usize
    }

    /// Expected in the context at turn `turn`, from 1. What was read once stays.
    fn read_by(&self, turn: u16) -> f64 {
        self.every_turn as f64 + self.on_demand as f64 * (1.0 - (1.0 - self.share).powi(turn.into()))
    }

    /// Expected in the context at the end of a conversation.
    pub(crate) fn held_after(&self, turns: u16) -> f64 {
        self.read_by(turns) + self.hooked.held
    }

    /// Sent in all over a conversation.
    pub(crate) fn conversation(&self, turns: u16) -> f64 {
        (1..=turns).map(|turn| self.read_by(turn)).sum::<f64>() + self.hooked.sent
    }

    pub(crate) fn summary(&self, strategy: Strategy) -> StrategyCost {
        StrategyCost {
            name: strategy.name().to_owned(),
            tokens: self.tokens(),
            chars: self.chars,
            skills_listed: self.skills,
            tokens_per_skill: score::ratio(self.tokens().saturating_sub(self.fixed), self.skills),
        }
    }
}

/// Renders and counts for one runtime and tokenizer.
pub(crate) struct TokenCounter<'a> {
    pub runtime: Runtime<'a>,
    pub tokenizer: Tokenizer,
}

impl<'a> TokenCounter<'a> {
    pub(crate) fn new(
        catalog: &Catalog,
        runtime: &'a runtime::Settings,
        settings: &Settings,
    ) -> Result<Self, Error> {
        Ok(Self { runtime: Runtime::new(&catalog.layout, runtime)?, tokenizer: settings.tokenizer })
    }

    /// The counter for a library under a tier plan's settings.
    pub(crate) fn once_patched(&self) -> Self {
        Self { runtime: self.runtime.once_patched(), tokenizer: self.tokenizer }
    }

    /// The text that [`load`](Self::load) counts, without the runtime's fixed instructions.
    pub(crate) fn text(&self, catalog: &Catalog, strategy: Strategy) -> String {
        self.render(catalog, strategy).0
    }

    pub(crate) fn load(&self, catalog: &Catalog, strategy: Strategy, usage: &Usage) -> Load {
        if strategy == Strategy::Tiered {
            let manifest = self.runtime.manifest(catalog, Cap::Budgeted);
            return self.tiered(catalog, self.listing(&manifest), usage.unanswered(catalog, &manifest));
        }
        let (text, fixed, skills) = self.render(catalog, strategy);
        self.count(&text, fixed, skills)
    }

    pub(super) fn listing(&self, listing: &Listing<'_>) -> Load {
        self.count(&listing.text, listing.fixed, listing.in_front().count())
    }

    /// Tier A's `manifest`, and tier B's resolver on `share` of the turns.
    pub(super) fn tiered(&self, catalog: &Catalog, manifest: Load, share: f64) -> Load {
        let (text, fixed, skills) = compact_resolver(catalog, &[Tier::B]);
        let resolver = self.count(&text, fixed, skills);
        Load {
            on_demand: resolver.every_turn,
            share,
            chars: manifest.chars + (share * resolver.chars as f64).round() as usize,
            skills: manifest.skills + resolver.skills,
            ..manifest
        }
    }

    fn count(&self, text: &str, fixed: Fixed, skills: usize) -> Load {
        Load {
            every_turn: self.tokenizer.count(text) + fixed.tokens,
            fixed: fixed.tokens,
            chars: utf16_length(text) + fixed.chars,
            skills,
            ..Load::default()
        }
    }

    /// The text, what the runtime adds to it, and how many skills it tells of.
    fn render(&self, catalog: &Catalog, strategy: Strategy) -> (String, Fixed, usize) {
        let listed = |listing: Listing<'_>| {
            let skills = listing.in_front().count();
            (listing.text, listing.fixed, skills)
        };
        let untiered = |cap| {
            let listable = |skill: &&Skill| {
                skill.tier == Tier::A || (skill.tier == Tier::B && self.runtime.is_listable(catalog, skill))
            };
            listed(self.runtime.list(catalog, catalog.with_shadowed().filter(listable), cap))
        };
        let enabled = || catalog.skills.iter().filter(|skill| skill.tier != Tier::C);
        match strategy {
            Strategy::FullBody => {
                let files: Vec<_> = catalog.skills.iter().map(|skill| skill.text.as_str()).collect();
                (files.join("\n"), Fixed::default(), files.len())
            }
            Strategy::Untiered => untiered(Cap::Budgeted),
            Strategy::UntieredUncapped => untiered(Cap::Uncapped),
            // Without the hook's own text, which `Shortlists::price` adds.
            Strategy::Manifest | Strategy::Shortlist | Strategy::ShortlistOnly => {
                listed(self.runtime.manifest(catalog, Cap::Budgeted))
            }
            Strategy::ManifestUncapped => listed(self.runtime.manifest(catalog, Cap::Uncapped)),
            Strategy::Resolver => compact_resolver(catalog, &[Tier::A, Tier::B]),
            Strategy::ResolverFiles => {
                let skills = catalog.skills.iter().filter(|skill| runtime::has_resolver_row(skill)).count();
                (resolver_files(catalog).collect::<Vec<_>>().join("\n"), Fixed::default(), skills)
            }
            Strategy::Tiered => {
                let (manifest, fixed, in_a) = self.render(catalog, Strategy::Manifest);
                let (resolver, _, in_b) = compact_resolver(catalog, &[Tier::B]);
                let gap = if manifest.is_empty() || resolver.is_empty() { "" } else { "\n" };
                (format!("{manifest}{gap}{resolver}"), fixed, in_a + in_b)
            }
            Strategy::Menu => {
                let name = json!({"type": "string", "enum": enabled().map(Skill::name).collect::<Vec<_>>()});
                let tool = json!({
                    "name": "load_skill",
                    "description": "Load one skill's instructions by its name.",
                    "input_schema": {"type": "object", "properties": {"name": name}, "required": ["name"]},
                });
                (tool.to_string(), Fixed::default(), enabled().count())
            }
        }
    }
}

fn compact_resolver(catalog: &Catalog, tiers: &[Tier]) -> (String, Fixed, usize) {
    let resolvable =
        catalog.skills().filter(|(_, skill)| tiers.contains(&skill.tier) && skill.is_resolvable());
    let ids: Vec<_> = resolvable.map(|(id, _)| id).collect();
    (runtime::resolver_text(catalog, &ids), Fixed::default(), ids.len())
}

/// The user's own resolvers. An `AGENTS.md` is one only when it leads to a skill.
pub(super) fn resolver_files(catalog: &Catalog) -> impl Iterator<Item = &str> {
    let files = catalog.resolvers.iter().filter(|resolver| {
        resolver.is_dedicated() || resolver.rows.iter().any(|row| catalog.find(&row.target).is_some())
    });
    files.map(|resolver| resolver.text.as_str())
}

/// The skills that make a resolver look cheap, by having no line in it.
pub(super) fn without_triggers(catalog: &Catalog) -> impl Iterator<Item = &Skill> {
    catalog.skills.iter().filter(|skill| !skill.is_resolvable())
}
