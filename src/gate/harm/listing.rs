//! Skills that leave an agent's listing or lose their description there, with one finding for each cause.

use std::collections::BTreeMap;
use std::path::Path;

use super::pairs::Pair;
use super::{harm_to, list_of};
use crate::diagnostic::{Code, Diagnostic, Severity, Source};
use crate::file;
use crate::gate::inspection::Inspection;
use crate::gate::snapshot::{Facts, HOOK, ONCE_INSTALLED, RESOLVER, SkillState, bare_name};
use crate::record::Harm;
use crate::runtime::Visibility;
use crate::text::{count, shorten};

/// Why a listing lost a skill.
struct Cause {
    source: Source,
    why: Option<String>,
    fix: String,
    /// The finding that `why` quotes.
    finding: Option<Diagnostic>,
}

/// The skills that one cause takes from some listings.
#[derive(Default)]
struct Losses<'a> {
    skills: Vec<&'a str>,
    listings: Vec<&'a str>,
    /// Some of them lose their name too.
    is_unlisted: bool,
}

/// `before` holds the facts of the older side.
pub(super) fn harms(pairs: &[Pair<'_>], before: &Facts, now: &Inspection) -> Vec<Harm> {
    let (mut harms, mut by_place) = (Vec::new(), BTreeMap::<Source, (Cause, Losses<'_>)>::new());
    for pair in pairs {
        let (Some(old), Some(new)) = pair.states() else { continue };
        let mut has_fallen = false;
        for (listing, was) in &old.listed {
            let Some(is) = visibility(old, new, listing, before, now) else { continue };
            if !is.is_below(*was) || is.is_by_budget() {
                continue;
            }
            let cause = cause(old, new, listing, before, now);
            let (_, losses) = by_place.entry(cause.source.clone()).or_insert((cause, Losses::default()));
            losses.skills.extend((losses.skills.last() != Some(&&*new.skill)).then_some(&*new.skill));
            losses.listings.extend((!losses.listings.contains(&&**listing)).then_some(&**listing));
            (losses.is_unlisted, has_fallen) = (losses.is_unlisted || !is.is_listed(), true);
        }
        harms.extend(cut_short(old, new, now).filter(|_| !has_fallen));
    }
    let (cuts, falls) =
        (merged_cuts(harms, now), by_place.into_values().map(|(cause, losses)| fall(cause, &losses)));
    falls.chain(cuts).collect()
}

/// How `listing` has the skill now; `None` when that cannot be held against how it was.
fn visibility(
    old: &SkillState,
    state: &SkillState,
    listing: &str,
    before: &Facts,
    now: &Inspection,
) -> Option<Visibility> {
    let today = state.listed.get(listing).copied();
    let is_described = state.listed.values().any(|visibility| visibility.is_described());
    // Users copy such a skill to their agent from whichever plain folder holds it, so a move takes it from no one.
    let is_only_moved = old.file != state.file
        && !old.file.starts_with('.')
        && bare_name(&old.skill) == old.skill
        && is_described;
    match (listing, before.agents.get(listing), now.snapshot.facts.agents.get(listing)) {
        (RESOLVER, ..) => today.or(Some(Visibility::Absent)),
        // The hook matters to a skill only while no agent describes it.
        (HOOK, ..) if is_described => None,
        (HOOK, ..) => Some(Visibility::Absent),
        (_, Some(was), _) if !was.loads_in_place && is_only_moved => None,
        // What an agent was only shown as if installed, it never had.
        (_, Some(was), Some(is)) if was.loads_in_place != is.loads_in_place => {
            was.loads_in_place.then_some(Visibility::Absent)
        }
        (_, Some(was), None) if was.loads_in_place && was.mark.is_some() && !now.is_agent_named => {
            Some(Visibility::Absent)
        }
        _ => today,
    }
}

fn cause(old: &SkillState, new: &SkillState, listing: &str, before: &Facts, now: &Inspection) -> Cause {
    let in_base = |path: &str| Source::of(&now.base.join(path));
    let because =
        |source, why: String, fix: &str| Cause { source, why: Some(why), fix: fix.to_owned(), finding: None };
    let mark = before.agents.get(listing).and_then(|agent| agent.mark.as_deref());
    let has_mark = now.snapshot.facts.agents.get(listing).is_some_and(|agent| agent.mark.as_deref() == mark);
    let is_detected = now.snapshot.facts.agents.contains_key(listing);
    // The folder that holds the skill's own.
    let folder = |state: &SkillState| file::display(&file::parent(&file::parent(Path::new(&state.file))));
    if let Some(obstacle) = now.obstacles.get(&(listing.to_owned(), new.skill.clone())) {
        // What an author chose to hide has no remedy of its own.
        let fix = if obstacle.code == Code::UnlistedSkill { "Undo that change." } else { &obstacle.help };
        let cause = because(obstacle.source.clone(), obstacle.message.clone(), fix);
        return Cause { finding: Some(obstacle.clone()), ..cause };
    }
    match (listing, mark) {
        (RESOLVER, _) if !new.listed.contains_key(RESOLVER) => {
            because(in_base(&folder(new)), "the library no longer has a resolver".into(), "Restore it.")
        }
        (RESOLVER, _) => because(
            now.source_of(&new.skill),
            "no row of the resolver leads to it".into(),
            "Give it a row again.",
        ),
        (HOOK, _) => {
            let fix = "Install it again with `routeval hook install`, or list these skills.";
            because(in_base(&folder(new)), "the hook is gone, and no manifest describes them".into(), fix)
        }
        (ONCE_INSTALLED, _) => Cause {
            source: now.source_of(&new.skill),
            why: None,
            fix: "Undo what hides it.".into(),
            finding: None,
        },
        (_, Some(mark)) if !has_mark && (!is_detected || folder(old) == folder(new)) => {
            because(in_base(mark), format!("{mark} is gone"), "Restore it.")
        }
        _ if folder(old) != folder(new) => {
            let why = format!("{listing} does not look in {}", folder(new));
            because(
                in_base(&folder(new)),
                why,
                &format!("Move them back to {}, or link to them there.", folder(old)),
            )
        }
        _ => {
            let fix = format!(
                "Undo what hides it: `routeval list --runtime {listing}` shows what that agent loads."
            );
            Cause { source: now.source_of(&new.skill), why: None, fix, finding: None }
        }
    }
}

fn fall(Cause { source, why, fix, finding }: Cause, losses: &Losses<'_>) -> Harm {
    let listings = list_of(&losses.listings);
    let mut message = match (&losses.skills[..], losses.is_unlisted) {
        ([skill], true) => format!("{skill} leaves the manifest of {listings}"),
        ([skill], false) => format!("{skill} loses its description in the manifest of {listings}"),
        (skills, true) => format!("{} leave the manifest of {listings}", several(skills)),
        (skills, false) => {
            format!("{} lose their descriptions in the manifest of {listings}", several(skills))
        }
    };
    message.extend(why.map(|why| format!(". Cause: {why}")));
    Harm {
        cause: finding,
        ..harm_to(Code::LeftListing, Severity::Error, &losses.skills, source, message, &fix)
    }
}

fn several(skills: &[&str]) -> String {
    let noun = if skills.iter().all(|id| id.starts_with("agent:")) { "subagent" } else { "skill" };
    format!("{} ({})", count(skills.len(), noun), list_of(skills))
}

/// A description that an agent now cuts to less than half of what it showed, and of what is written.
fn cut_short(old: &SkillState, new: &SkillState, now: &Inspection) -> Option<Harm> {
    // Another line of the file may stand in for it.
    let kept = |shown: &str| shown.split(' ').filter(|word| new.description.contains(word)).count();
    let words = old.text().split(' ').count().min(new.description.split(' ').count());
    let shown = new.shown.as_ref().filter(|shown| 2 * kept(shown) < words && old.shown != new.shown)?;
    let mut obstacles =
        new.listed.keys().filter_map(|agent| now.obstacles.get(&(agent.clone(), new.skill.clone())));
    let obstacle = obstacles.find(|obstacle| obstacle.code == Code::LostDescription);
    let mut message =
        format!("the agent now shows only \"{}\" of the description of {}", shorten(shown, 60), new.skill);
    message.extend(obstacle.map(|obstacle| format!(". Cause: {}", obstacle.message)));
    let source = obstacle.map_or_else(|| now.source_of(&new.skill), |obstacle| obstacle.source.clone());
    let fix = obstacle
        .map_or("Raise the limit on descriptions in the agent's settings again.", |obstacle| &obstacle.help);
    let harm = harm_to(Code::LeftListing, Severity::Error, &[&new.skill], source, message, fix);
    Some(Harm { cause: obstacle.cloned(), ..harm })
}

/// The cuts that no skill's own file explains have one cause, which is a setting.
fn merged_cuts(cuts: Vec<Harm>, now: &Inspection) -> Vec<Harm> {
    let is_its_own = |cut: &Harm| {
        now.obstacles
            .iter()
            .any(|((_, skill), cause)| *skill == cut.skill && cause.code == Code::LostDescription)
    };
    let (mut own, by_setting): (Vec<_>, Vec<_>) = cuts.into_iter().partition(is_its_own);
    if let Some((first, others)) = by_setting.split_first() {
        let mut all =
            Harm { skills: by_setting.iter().map(|cut| cut.skill.clone()).collect(), ..first.clone() };
        if !others.is_empty() {
            all.diagnostic.message += &format!(", and as little of {}", count(others.len(), "other"));
        }
        all.diagnostic.source = now.agent_settings.clone().unwrap_or(all.diagnostic.source);
        own.push(all);
    }
    own
}
