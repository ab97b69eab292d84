//! The figures that a record holds beside accuracy.

use super::figures::Measure;
use super::{PricedView, Settings, Strategy, Usage, measure, strategy};
use crate::Error;
use crate::fixture::Case;
use crate::library::AgentView;
use crate::record::Cost;
use crate::runtime::Cap;
use crate::text::{count, percent, thousands};

/// Every run pays for this, so each listing is rendered and counted only once.
pub(crate) fn headline(agent: &AgentView, cases: &[Case], settings: &Settings) -> Result<Cost, Error> {
    let usage = Usage::find(agent.skills_alone(), cases, settings)?;
    let view = PricedView::new(agent, settings, cases, &usage);
    if view.catalog.layout.is_tools {
        return Ok(super::tools::headline(view));
    }
    let whole = view.manifest(Cap::Uncapped);
    let capped = (view.runtime.usual_cap() == Cap::Budgeted)
        .then(|| view.manifest(Cap::Budgeted))
        .filter(|listing| !listing.dropped.is_empty() || listing.entries.iter().any(|entry| entry.shortened));
    let (uncapped, resolver) =
        rayon::join(|| Measure::of_listing(view, &whole), || measure(view, Strategy::Resolver));
    let manifest =
        capped.as_ref().map_or_else(|| uncapped.clone(), |listing| Measure::of_listing(view, listing));
    let tiered = strategy::tiered(view, manifest.clone(), capped.as_ref().unwrap_or(&whole));
    // The most that a turn can hold. No budget hides growth from it, and no fixture moves it.
    let tokens_per_turn = uncapped.tokens() + tiered.on_demand;

    let mut notes = Vec::from_iter(whole.notice.clone());
    let rows = match &capped {
        Some(listing) => {
            let cut = listing.entries.iter().filter(|entry| entry.shortened);
            let (bare, shortened): (Vec<_>, Vec<_>) = cut.partition(|entry| entry.description.is_empty());
            let cuts = [
                ("drops", listing.dropped.len(), "skill"),
                ("removes", bare.len(), "description"),
                ("shortens", shortened.len(), "description"),
            ];
            let cuts = cuts.into_iter().filter(|(_, number, _)| *number > 0);
            let cuts: Vec<_> =
                cuts.map(|(verb, number, noun)| format!("{verb} {}", count(number, noun))).collect();
            notes.extend((!cuts.is_empty()).then(|| format!("The agent's budget {}.", cuts.join(" and "))));
            vec![(Strategy::Manifest, manifest), (Strategy::ManifestUncapped, uncapped)]
        }
        None if view.runtime.is_named() => vec![(Strategy::Manifest, manifest)],
        None => vec![(Strategy::ManifestUncapped, uncapped)],
    };
    let missing = strategy::without_triggers(view.catalog).count();
    // Where no skill has a trigger, reports show no resolver.
    if missing > 0 && view.catalog.with_triggers() > 0 {
        notes.push(format!("A resolver would leave out {} with no trigger.", count(missing, "skill")));
    }
    if tiered.on_demand > 0 {
        notes.push(format!(
            "The model reads the resolver on {} of turns, judging by {}. Such a turn costs up to {} tokens, \
             which is the figure that --max-tokens limits.",
            percent(Some(tiered.share)),
            usage.origin,
            thousands(tokens_per_turn)
        ));
    }
    notes.extend(view.runtime.profile.token_caveat.map(str::to_owned));
    let rows = rows.into_iter().chain([(Strategy::Resolver, resolver), (Strategy::Tiered, tiered)]);
    Ok(Cost {
        runtime: view.runtime.profile.name.to_owned(),
        tokenizer: settings.tokenizer.to_string(),
        tokens_per_turn,
        strategies: rows.map(|(strategy, load)| load.summary(strategy.name())).collect(),
        notes,
        ..Cost::default()
    })
}
