//! What an agent's budget takes from the skills, and how to win it back.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use crate::catalog::Skill;
use crate::diagnostic::{Code, Diagnostic};
use crate::library::AgentView;
use crate::runtime::{Cap, Installation, Room, Visibility, largest};
use crate::text::{count, listed, thousands};

/// A description that is cut to fewer characters no longer says when to use its skill.
const SHORTEST_DESCRIPTION: usize = 100;

/// One finding for each installation that does not fit, and one for the descriptions that are too long by themselves.
pub(super) fn over_budget(agent: &AgentView) -> Vec<Diagnostic> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for (skill, shown) in agent.skills() {
        let overflow = shown.is_over_budget.then_some(&shown.installation);
        groups.entry(overflow).or_default().push((skill, shown.visibility));
    }
    let installations = &agent.sent().installations;
    let findings = groups.into_iter().filter_map(|(overflow, skills)| {
        finding(agent, installations.iter().find(|part| Some(&part.plugin) == overflow), &skills)
    });
    findings.collect()
}

fn finding(
    agent: &AgentView,
    overflow: Option<&Installation>,
    skills: &[(&Skill, Visibility)],
) -> Option<Diagnostic> {
    let with = |wanted: Visibility| -> Vec<&Skill> {
        skills.iter().filter(|(_, visibility)| *visibility == wanted).map(|(skill, _)| *skill).collect()
    };
    let [dropped, bare, cut] = [Visibility::Dropped, Visibility::Squeezed, Visibility::Cut].map(with);
    let losses = [
        (dropped.len(), format!("leaves out {}", count(dropped.len(), "skill"))),
        (bare.len(), format!("lists {} by name alone", count(bare.len(), "skill"))),
        (cut.len(), format!("cuts {} short", count(cut.len(), "description"))),
    ];
    let losses: Vec<_> =
        losses.into_iter().filter(|(number, _)| *number > 0).map(|(_, words)| words).collect();
    let losers = [dropped, bare, cut].concat();
    let source = losers.first()?.source_of("description");
    let names = listed(losers.iter().map(|skill| skill.name.to_string()), losers.len());
    let plugin = overflow.and_then(|part| part.plugin.as_ref());
    let alone =
        plugin.map(|plugin| format!("even with only the plugin `{plugin}` installed, ")).unwrap_or_default();
    let message = format!("{alone}{} {}: {names}", agent.name(), losses.join(" and "));
    let help = match overflow.and_then(|part| part.room).filter(|room| room.needed > room.limit) {
        Some(room) if plugin.is_some() => for_a_plugin(agent, skills.iter().map(|(skill, _)| *skill), room),
        Some(room) => format!(
            "Take {} {} out of the manifest: `routeval cost` shows the longest, `routeval suggest --shorten --router AGENT` \
             has an agent redraft them, and `routeval tier` plans a split.",
            thousands(room.needed - room.limit),
            room.unit
        ),
        None => format!(
            "The agent allows {}. Shorten what is longer, and say first when to use the skill.",
            agent.sent().budget
        ),
    };
    let about = losers.iter().filter(|_| losers.len() > 1).map(|skill| skill.name.clone()).collect();
    Some(Diagnostic { about, ..Diagnostic::warning(Code::LostDescription, source, message, help) })
}

/// A plugin cannot ship the settings that put skills in tiers, so it has to be split or shortened.
fn for_a_plugin<'a>(agent: &'a AgentView, skills: impl Iterator<Item = &'a Skill>, room: Room) -> String {
    let split = format!("Split the plugin into at least {} plugins", room.needed.div_ceil(room.limit.max(1)));
    let length = |skill: &'a Skill| {
        let entries = agent.runtime.list(&agent.catalog, [skill], Cap::Budgeted).entries;
        (entries.iter().map(|entry| entry.description.chars().count()).sum::<usize>(), skill)
    };
    let mut lengths: Vec<_> = skills.map(length).collect();
    lengths.sort_by_key(|(length, _)| Reverse(*length));
    let excess = (room.needed - room.limit) * if room.unit == "tokens" { 4 } else { 1 };
    let saves_enough =
        |cap: usize| lengths.iter().map(|(length, _)| length.saturating_sub(cap)).sum::<usize>() >= excess;
    let longest = lengths.first().map_or(0, |(length, _)| *length);
    let Some(cap) = largest(SHORTEST_DESCRIPTION..=longest, saves_enough) else { return split + "." };
    lengths.retain(|(length, _)| *length > cap);
    let cuts =
        lengths.iter().map(|(length, skill)| format!("{} by {}", skill.bare_name(), thousands(length - cap)));
    format!(
        "{split}, or shorten {} to {} characters each ({}). `routeval suggest --shorten --router AGENT` has an agent redraft them.",
        count(lengths.len(), "description"),
        thousands(cap),
        listed(cuts, lengths.len())
    )
}
