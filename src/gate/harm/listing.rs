//! Skills that leave an agent's listing, or lose their description there.

use std::collections::BTreeMap;

use super::harm;
use super::pairs::Pair;
use crate::diagnostic::{Code, Source};
use crate::gate::inspection::Inspection;
use crate::gate::snapshot::SkillState;
use crate::record::Harm;
use crate::runtime::Visibility;
use crate::text::listed;

pub(super) fn harms(pairs: &[Pair<'_>], now: &Inspection) -> Vec<Harm> {
    let (mut harms, mut crowded_out) = (Vec::new(), BTreeMap::<&str, Vec<&str>>::new());
    for pair in pairs {
        match pair.states() {
            (Some(old), None) if !now.is_partial => harms.push(deleted(old, now)),
            (Some(old), Some(new)) => {
                let fell = |(agent, visibility): &(&String, &Visibility)| {
                    old.listed.get(*agent).is_some_and(|was| visibility.is_below(*was))
                };
                let (by_budget, others): (Vec<_>, Vec<_>) =
                    new.listed.iter().filter(fell).partition(|(_, visibility)| visibility.is_by_budget());
                by_budget
                    .iter()
                    .for_each(|(agent, _)| crowded_out.entry(agent).or_default().push(&new.skill));
                harms.extend(unlisted(&new.skill, &others, now));
            }
            _ => {}
        }
    }
    harms.extend(crowded_out.iter().map(|(agent, skills)| over_budget(agent, skills, pairs, now)));
    harms
}

fn deleted(old: &SkillState, now: &Inspection) -> Harm {
    let source = Source::of(&now.catalog.layout.base.join(&old.file));
    let message = format!("{} is gone, and no new skill has its description", old.skill);
    // A skill that no model could pick is no loss to routing.
    harm(Code::DeletedSkill, old.is_listed(), &old.skill, source, message, "Restore it.")
}

fn unlisted(skill: &str, fallen: &[(&String, &Visibility)], now: &Inspection) -> Option<Harm> {
    let (agent, visibility) = fallen.first()?;
    let agents = listed(fallen.iter().map(|(agent, _)| agent.to_string()), fallen.len());
    let mut message = match visibility.is_listed() {
        false => format!("{skill} leaves the listing of {agents}"),
        true => format!("{skill} loses its description in the listing of {agents}"),
    };
    let obstacle = now.obstacles.get(&(agent.to_string(), skill.to_owned()));
    message.extend(obstacle.map(|obstacle| format!(" ({})", obstacle.message)));
    let source = obstacle.map_or_else(|| now.source_of(skill), |obstacle| obstacle.source.clone());
    let fix = obstacle
        .filter(|obstacle| obstacle.code != Code::UnlistedSkill)
        .map_or("Undo what hides it.", |obstacle| &obstacle.help);
    Some(harm(Code::LeftListing, true, skill, source, message, fix))
}

/// The edit to blame is the one that added most text.
fn over_budget(agent: &str, skills: &[&str], pairs: &[Pair<'_>], now: &Inspection) -> Harm {
    let growth = |pair: &&Pair<'_>| {
        let length = |state: Option<&SkillState>| state.map_or(0, |state| state.description.len());
        length(pair.states().1).saturating_sub(length(pair.states().0))
    };
    let rival = pairs.iter().filter(|pair| growth(pair) > 0).max_by_key(growth).map(Pair::id);
    let names = listed(skills.iter().map(|skill| (*skill).to_owned()), skills.len());
    let cause = rival.map(|rival| format!(", now that {rival} takes more of it")).unwrap_or_default();
    let message = format!("the budget of {agent} no longer holds the description of {names}{cause}");
    let fix = "Shorten descriptions: `routeval cost` shows the longest.";
    let harm = harm(
        Code::LeftListing,
        !now.is_assumed,
        skills[0],
        now.source_of(rival.unwrap_or(skills[0])),
        message,
        fix,
    );
    Harm { rival: rival.map(str::to_owned), ..harm }
}
