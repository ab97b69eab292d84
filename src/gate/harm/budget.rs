//! Listings that outgrow an agent's budget. The change that takes one over fails, and later ones are warned.

use foldhash::HashMap;

use super::pairs::Pair;
use super::{harm_to, list_of};
use crate::diagnostic::{Code, Severity};
use crate::gate::inspection::{Inspection, Overflow};
use crate::gate::snapshot::{Facts, SkillState};
use crate::record::Harm;
use crate::runtime::Visibility;

pub(super) fn harms(pairs: &[Pair<'_>], before: &Facts, now: &Inspection) -> Vec<Harm> {
    let by_id: HashMap<_, _> = pairs.iter().map(|pair| (pair.id(), pair)).collect();
    let harm = |overflow: &Overflow| {
        let members: Vec<_> = overflow.skills.iter().filter_map(|id| by_id.get(&**id).copied()).collect();
        harm_of(overflow, &members, before, now)
    };
    now.overflows
        .iter()
        .filter(|overflow| before.listing_tokens.contains_key(overflow.agent))
        .filter_map(harm)
        .collect()
}

fn harm_of(overflow: &Overflow, members: &[&Pair<'_>], before: &Facts, now: &Inspection) -> Option<Harm> {
    let agent = overflow.agent;
    let under = |state: Option<&SkillState>| state?.listed.get(agent).copied();
    let was_over = members
        .iter()
        .filter_map(|pair| pair.states().0)
        .any(|old| old.over_budget.contains(agent) || under(Some(old)).is_some_and(Visibility::is_by_budget));
    let losers = |loss: Visibility| -> Vec<&str> {
        let has_lost = |pair: &&&Pair<'_>| {
            let (was, is) = (under(pair.states().0), under(pair.states().1));
            // A snapshot without its agents does not say which descriptions were cut already.
            let is_news = if loss == Visibility::Cut {
                !was_over && !before.agents.is_empty() && was.is_none_or(|was| was.is_listed())
            } else {
                was.is_none_or(|was| loss.is_below(was))
            };
            is == Some(loss) && is_news
        };
        members.iter().filter(has_lost).map(|pair| pair.id()).collect()
    };
    let losses = [
        ("leaves out", losers(Visibility::Dropped)),
        ("drops the description of", losers(Visibility::Squeezed)),
        ("cuts short the description of", losers(Visibility::Cut)),
    ];
    let skills: Vec<_> = losses.iter().flat_map(|(_, skills)| skills.iter().copied()).collect();
    let first = *skills.first()?;
    let losses = losses
        .iter()
        .filter(|(_, skills)| !skills.is_empty())
        .map(|(what, skills)| format!("{what} {}", list_of(skills)));
    // The edit to blame is the one that added most text.
    let growth = |pair: &&&Pair<'_>| {
        let length = |state: Option<&SkillState>| state.map_or(0, |state| state.description.len());
        length(pair.states().1).saturating_sub(length(pair.states().0))
    };
    let rival = members.iter().filter(|pair| growth(pair) > 0).max_by_key(growth).map(|pair| pair.id());
    // Where nothing grew, it is `--plugin` that put more skills into one budget.
    if rival.is_none() && !before.has_plugins_of(&now.snapshot.facts) {
        return None;
    }
    let source = match (rival, &now.agent_settings) {
        (None, Some(settings)) => settings.clone(),
        _ => now.source_of(rival.unwrap_or(first)),
    };
    let plugin =
        overflow.installation.as_ref().map(|plugin| format!(" for the plugin {plugin}")).unwrap_or_default();
    let state = if was_over {
        "was exceeded already. This change alters which descriptions fit"
    } else {
        "is now exceeded"
    };
    let cause = rival.map(|rival| format!(". The most text was added to {rival}")).unwrap_or_default();
    let losses = Vec::from_iter(losses).join(", and ");
    let message = format!("the budget of {agent}{plugin} {state}, so the agent {losses}{cause}");
    let fix = "Shorten descriptions: `routeval cost` shows the longest.";
    let severity = match (now.is_assumed, was_over) {
        (true, _) => Severity::Note,
        (false, true) => Severity::Warning,
        (false, false) => Severity::Error,
    };
    let harm = harm_to(Code::LeftListing, severity, &skills, source, message, fix);
    Some(Harm { rival: rival.map(str::to_owned), ..harm })
}
