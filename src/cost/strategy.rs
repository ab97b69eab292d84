//! The ways to tell a model of its skills, and [`measure`], which renders and counts each of them.

use foldhash::HashMap;
use serde_json::json;
use strum::{IntoStaticStr, VariantArray};

use super::figures::Measure;
use super::shortlist;
use super::turns::Share;
use super::view::PricedView;
use crate::catalog::{Catalog, Skill, SkillId, Tier};
use crate::runtime::{self, Cap, Listing};

/// A description that a budget cuts to fewer characters says no more than a name.
const LEAST_DESCRIPTION: usize = 40;

#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    IntoStaticStr,
    VariantArray,
    strum::EnumString,
    strum::VariantNames,
)]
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

/// What `strategy` costs. Those that are compared by what they put on offer also get their shares.
pub(crate) fn measure(view: PricedView<'_>, strategy: Strategy) -> Measure {
    let (runtime, catalog) = (view.runtime, view.catalog);
    let has_row = |id: SkillId, tiers: &[Tier]| is_in_resolver(catalog.skill(id), tiers);
    match strategy {
        Strategy::FullBody => {
            let files: Vec<_> = catalog.skills.iter().map(|skill| skill.text.as_str()).collect();
            Measure::of_text(view, files.join("\n"), files.len())
        }
        Strategy::Untiered | Strategy::UntieredUncapped => {
            let cap = if strategy == Strategy::Untiered { Cap::Budgeted } else { Cap::Uncapped };
            let listable = |skill: &&Skill| {
                skill.tier == Tier::A || (skill.tier == Tier::B && runtime.is_listable(catalog, skill))
            };
            Measure::of_listing(view, &runtime.list(catalog, catalog.with_shadowed().filter(listable), cap))
        }
        Strategy::ManifestUncapped => Measure::of_listing(view, &view.manifest(Cap::Uncapped)),
        Strategy::Manifest => {
            let manifest = view.manifest(Cap::Budgeted);
            with_shares(view, Measure::of_listing(view, &manifest), &manifest, true, |_, _| false)
        }
        Strategy::Resolver => {
            let tiers = [Tier::A, Tier::B];
            with_shares(view, resolver(view, &tiers), &Listing::default(), true, |_, id| has_row(id, &tiers))
        }
        Strategy::ResolverFiles => {
            let skills = catalog.skills.iter().filter(|skill| runtime::has_resolver_row(skill)).count();
            Measure::of_text(view, resolver_files(catalog).collect::<Vec<_>>().join("\n"), skills)
        }
        Strategy::Tiered => {
            let manifest = view.manifest(Cap::Budgeted);
            let tiered = tiered(view, Measure::of_listing(view, &manifest), &manifest);
            with_shares(view, tiered, &manifest, true, |_, id| has_row(id, &[Tier::B]))
        }
        Strategy::Menu => menu(view),
        Strategy::Shortlist => {
            let (priced, named) = shortlist::price(view);
            // A request that only stands in for a case would always find its skill, so it is left out.
            with_shares(view, priced, &view.manifest(Cap::Budgeted), false, |turn, id| {
                named[turn].contains(&id)
            })
        }
        Strategy::ShortlistOnly => {
            measure(PricedView { catalog: &all_behind(catalog), ..view }, Strategy::Shortlist)
        }
    }
}

/// `listed`, which is the measure of `manifest`, with tier B's resolver on the turns that it does not answer.
pub(super) fn tiered(view: PricedView<'_>, listed: Measure, manifest: &Listing<'_>) -> Measure {
    let (resolver, share) = (resolver(view, &[Tier::B]), view.usage.unanswered(view.catalog, manifest));
    let gap = if listed.text.is_empty() || resolver.text.is_empty() { "" } else { "\n" };
    Measure {
        text: format!("{}{gap}{}", listed.text, resolver.text),
        on_demand: resolver.every_turn,
        share,
        chars: listed.chars + (share * resolver.chars as f64).round() as usize,
        skills: listed.skills + resolver.skills,
        ..listed
    }
}

fn is_in_resolver(skill: &Skill, tiers: &[Tier]) -> bool {
    tiers.contains(&skill.tier) && skill.is_resolvable()
}

fn resolver(view: PricedView<'_>, tiers: &[Tier]) -> Measure {
    let ids: Vec<_> =
        view.catalog.skills().filter(|(_, skill)| is_in_resolver(skill, tiers)).map(|(id, _)| id).collect();
    Measure::of_text(view, runtime::resolver_text(view.catalog, &ids), ids.len())
}

fn menu(view: PricedView<'_>) -> Measure {
    let names: Vec<_> =
        view.catalog.skills.iter().filter(|skill| skill.tier != Tier::C).map(Skill::name).collect();
    let name = json!({"type": "string", "enum": names});
    let tool = json!({
        "name": "load_skill",
        "description": "Load one skill's instructions by its name.",
        "input_schema": {"type": "object", "properties": {"name": name}, "required": ["name"]},
    });
    Measure::of_text(view, tool.to_string(), names.len())
}

/// The library with tier A moved to tier B.
fn all_behind(catalog: &Catalog) -> Catalog {
    let mut behind = catalog.clone();
    let listed = behind.skills.iter_mut().chain(&mut behind.shadowed).filter(|skill| skill.tier == Tier::A);
    listed.for_each(|skill| skill.tier = Tier::B);
    behind
}

/// How much the model is told of a skill.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Told {
    Nothing,
    Name,
    /// Its description, its row in the resolver, or the hook's pointer.
    Enough,
}

/// Adds how often the needed skills are on offer: in `manifest`, or where `is_offered` says so for a turn.
///
/// With `allows_stand_ins`, the turns that have no case count when no case needs a skill.
fn with_shares(
    view: PricedView<'_>,
    measure: Measure,
    manifest: &Listing<'_>,
    allows_stand_ins: bool,
    is_offered: impl Fn(usize, SkillId) -> bool,
) -> Measure {
    let entries: HashMap<_, _> = manifest.entries.iter().map(|entry| (&entry.skill.path, entry)).collect();
    let told = |turn: usize, id: SkillId| match entries.get(&view.catalog.skill(id).path) {
        _ if is_offered(turn, id) => Told::Enough,
        None => Told::Nothing,
        Some(entry) if entry.description.is_empty() => Told::Name,
        Some(entry) if entry.shortened && entry.description.chars().count() < LEAST_DESCRIPTION => Told::Name,
        Some(_) => Told::Enough,
    };
    let fitting = (view.window() as f64 / (measure.every_turn + measure.on_demand).max(1) as f64).min(1.0);
    let counts_all =
        allows_stand_ins && !view.routed.iter().any(|turn| turn.is_case && !turn.needs.is_empty());
    let least: Vec<_> = (view.routed.iter().enumerate().filter(|(_, turn)| turn.is_case || counts_all))
        .filter_map(|(index, turn)| Some((turn.needs.iter().map(|id| told(index, *id)).min()?, turn.weight)))
        .collect();
    let share =
        |level| Share::of(least.iter().map(|(told, weight)| (f64::from(*told == level) * fitting, *weight)));
    Measure {
        on_offer: share(Told::Enough),
        name_only: share(Told::Name),
        overflows: fitting < 1.0,
        ..measure
    }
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
    catalog.skills.iter().filter(|skill| skill.tier != Tier::C && !skill.is_resolvable())
}
