//! What `check` says of the library's files, and which of it is certain enough to fail.

use crate::Error;
use crate::app::project::Project;
use crate::app::sight::Loaded;
use crate::catalog::{Catalog, Skill};
use crate::diagnostic::{Code, Diagnostic, Severity, Source};
use crate::fixture::Suite;
use crate::lint;
use crate::runtime::Listing;
use crate::text::{count, listed, thousands};

/// Only these can be errors. The others are a matter of judgement, or of `lint`.
pub(super) const CERTAIN: [Code; 5] = [
    Code::UnloadableSkill,
    Code::UnloadablePlugin,
    Code::UnreadableFile,
    Code::FrontmatterLimit,
    Code::PlaceholderDescription,
];

/// Each with the other places that have its cause.
pub(super) fn of(
    project: &Project,
    agents: &[Loaded],
    listings: &[Listing<'_>],
    suite: &Suite,
) -> Result<Vec<(Diagnostic, Vec<Source>)>, Error> {
    let config = &project.config;
    let certain = |catalog: &Catalog, suite: &Suite| {
        lint::certain(catalog, suite, &config.always_on, &config.lint)
            .into_iter()
            .map(|found| (found.diagnostic, found.also))
    };
    // The suite's files say which of the library's fixture files were read.
    let no_cases = Suite { files: suite.files.clone(), ..Suite::default() };
    let mut found = Vec::new();
    for (agent, listing) in agents.iter().zip(listings) {
        found.extend(certain(&agent.catalog, &no_cases).map(|(mut finding, also)| {
            if agent.because.is_none() && finding.code == Code::UnloadableSkill {
                finding.severity = finding.severity.max(Severity::Warning);
            }
            (finding, also)
        }));
        found.extend(over_budget(agent, listing)?.map(|finding| (finding, Vec::new())));
    }
    // Where an agent has read a file, its verdict replaces the general one.
    let read: foldhash::HashSet<_> = agents
        .iter()
        .flat_map(|agent| agent.catalog.with_shadowed())
        .map(|skill| &skill.source.file)
        .collect();
    found.extend(
        certain(&project.catalog, &no_cases).filter(|(finding, _)| !read.contains(&finding.source.file)),
    );
    found.retain(|(finding, _)| finding.severity != Severity::Note);
    for (finding, _) in
        found.iter_mut().filter(|(finding, _)| CERTAIN.iter().all(|code| finding.code != *code))
    {
        finding.severity = finding.severity.max(Severity::Warning);
    }
    let of_cases = suite.diagnostics.iter().filter(|finding| finding.severity != Severity::Note).cloned();
    found.extend(
        of_cases
            .chain(agents.iter().flat_map(|agent| left_out_on_purpose(agent, agents)))
            .map(|finding| (finding, Vec::new())),
    );
    found.sort_by(|(a, _), (b, _)| {
        (a.severity, &a.code, &a.source, &a.message).cmp(&(b.severity, &b.code, &b.source, &b.message))
    });
    found.dedup();
    // One fault of a file, worded for each agent that minds it.
    found.dedup_by(|(next, _), (kept, _)| {
        let is_of_a_file = next.code == Code::LostDescription || next.code == Code::UnloadableSkill;
        let is_same =
            is_of_a_file && (&next.code, &next.source, &next.help) == (&kept.code, &kept.source, &kept.help);
        let agent =
            next.message.split(' ').next().filter(|agent| is_same && !kept.message.starts_with(agent));
        agent.inspect(|agent| kept.message += &format!("; the same under {agent}")).is_some()
    });
    Ok(found)
}

/// A note for each reason why a known agent does not list some skills, or look in some folders.
fn left_out_on_purpose(agent: &Loaded, all: &[Loaded]) -> Vec<Diagnostic> {
    let roots = || all.iter().flat_map(|other| &other.catalog.layout.roots);
    let is_anothers = |found: &Diagnostic| roots().any(|root| Source::of(&root.folder) == found.source);
    let explains = |found: &&Diagnostic| {
        found.code == Code::UnlistedSkill || (found.code == Code::NotSearched && !is_anothers(found))
    };
    let mut notes: Vec<_> =
        agent.catalog.diagnostics.iter().filter(|_| agent.because.is_some()).filter(explains).collect();
    notes.sort_by_key(|note| &note.message);
    let merged = notes.chunk_by(|a, b| a.message == b.message).map(|same| match same.len() {
        1 => same[0].clone(),
        all => Diagnostic {
            message: format!("{}; likewise {} more", same[0].message, thousands(all - 1)),
            ..same[0].clone()
        },
    });
    merged.collect()
}

/// One finding for all that the agent's budget takes.
fn over_budget(agent: &Loaded, listing: &Listing<'_>) -> Result<Option<Diagnostic>, Error> {
    let runtime = agent.runtime()?;
    // An agent that sends no descriptions has said so, and loses none to its budget.
    let cut = listing.entries.iter().filter(|entry| entry.shortened && listing.notice.is_none());
    let (bare, shortened): (Vec<_>, Vec<_>) = cut.partition(|entry| entry.description.is_empty());
    let losers: Vec<&Skill> = listing
        .dropped
        .iter()
        .copied()
        .chain(bare.iter().chain(&shortened).map(|entry| entry.skill))
        .collect();
    let Some(first) = losers.first() else { return Ok(None) };
    let losses = [
        (listing.dropped.len(), format!("leaves out {}", count(listing.dropped.len(), "skill"))),
        (bare.len(), format!("lists {} by name alone", count(bare.len(), "skill"))),
        (shortened.len(), format!("cuts {} short", count(shortened.len(), "description"))),
    ];
    let losses: Vec<_> =
        losses.into_iter().filter(|(number, _)| *number > 0).map(|(_, words)| words).collect();
    let names = listed(losers.iter().map(|skill| skill.name.to_string()), losers.len());
    let message = format!("{} {}: {names}", runtime.profile.name, losses.join(" and "));
    let mut help = match listing.room.filter(|room| room.needed > room.limit) {
        Some(room) => format!(
            "Take {} {} out of the listing: `routeval cost` shows the longest, `routeval suggest --shorten` \
             redrafts them, and `routeval tier` plans a split.",
            thousands(room.needed - room.limit),
            room.unit
        ),
        None => format!(
            "Its budget is {}. Shorten the description, and say first when to use the skill.",
            listing.budget
        ),
    };
    let plugins: foldhash::HashSet<_> =
        agent.catalog.skills.iter().filter_map(|skill| skill.plugin.as_ref()).collect();
    if listing.overflowed && plugins.len() > 1 {
        help += &format!(
            " This is with all {} installed; --plugin A,B tests a set.",
            count(plugins.len(), "plugin")
        );
    }
    Ok(Some(Diagnostic::warning(Code::LostDescription, first.source_of("description"), message, help)))
}
