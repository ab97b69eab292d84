//! What a record carries beyond the verdict, for a reader who will explore it. A plain run spends nothing on this.

use foldhash::{HashMap, HashSet};
use rayon::prelude::*;

use crate::Error;
use crate::catalog::Skill;
use crate::cost::offer::hook_option;
use crate::cost::{PricedView, Usage};
use crate::library::AgentView;
use crate::privacy::{Mask, Masked, Masker};
use crate::progress::Progress;
use crate::project::Project;
use crate::record::{Reach, Record, SkillListing, SkillRecord};
use crate::runtime::{self, Cap};

/// Past either, fitting the hook's router takes far longer than the run.
const MOST_SKILLS_TO_FIT: usize = 2000;
const MOST_CASES_TO_FIT: usize = 20_000;

/// Each includes those before it.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Details {
    #[default]
    None,
    /// Each skill's text, and what it adds to each listing.
    Skills,
    /// The size of each skill's file, and the price of the shortlist, which takes a fitted model.
    Page,
}

impl Mask for Vec<SkillRecord> {
    fn mask(&mut self, masker: &Masker) {
        if masker.audit.findings.is_empty() {
            return;
        }
        for SkillRecord { description, triggers, listings, .. } in self {
            let shown = listings.iter_mut().filter_map(|listing| listing.shown.as_mut());
            shown.chain(triggers).chain([description]).for_each(|text| *text = masker.text(text));
        }
    }
}

pub(super) fn add(
    record: Masked<Record>,
    project: &Project,
    details: Details,
    progress: &dyn Progress,
) -> Result<Masked<Record>, Error> {
    if details == Details::None {
        return Ok(record);
    }
    let masker = match record.privacy.findings {
        0 => project.masker_of(Default::default()),
        _ => project.masker(&project.suite_if_any()?)?,
    };
    let agents = if record.check.is_some() { project.library.agents()? } else { &project.library.views };
    let skills = masker.mask(skills(project, agents, details));
    let is_priced = details == Details::Page
        && (1..=MOST_SKILLS_TO_FIT).contains(&record.library.skills)
        && record.cases.len() <= MOST_CASES_TO_FIT;
    // The verdict must not depend on the format that it is shown in.
    let warn = |error: &Error| progress.announce(&format!("warning: the page has no shortlist: {error}"));
    let hook =
        is_priced.then(|| project.price_with_hook(progress, hook_option).inspect_err(warn).ok()).flatten();
    Ok(record.zip(skills).map(|(mut record, skills)| {
        (record.skills, record.cost.hook) = (skills, hook);
        record
    }))
}

fn skills(project: &Project, agents: &[AgentView], details: Details) -> Vec<SkillRecord> {
    let (catalog, config) = (project.catalog(), &project.settings);
    let listings: Vec<_> = agents.iter().map(|agent| (agent.name(), listings(project, agent))).collect();
    // An agent may load skills that the general search does not.
    let (mut names, mut files) = (HashSet::default(), HashSet::default());
    let all = [catalog].into_iter().chain(agents.iter().map(|agent| &*agent.catalog));
    let all: Vec<_> = all
        .flat_map(|catalog| &catalog.skills)
        .filter(|skill| files.insert(&skill.source.file) && names.insert(&skill.name))
        .collect();
    let (tokenizer, shows_triggers) = (config.cost.tokenizer, project.library.shows_triggers);
    let describe = |skill: &Skill| {
        let has_row = shows_triggers && skill.is_resolvable() && !skill.switched_off;
        let listing = |(agent, by_file): &(&str, HashMap<&str, SkillListing>)| {
            let absent = || SkillListing {
                agent: (*agent).to_owned(),
                reach: Reach::NotListed,
                shown: None,
                tokens: 0,
            };
            by_file.get(&*skill.source.file).cloned().unwrap_or_else(absent)
        };
        SkillRecord {
            name: skill.name.clone(),
            file: skill.source.file.clone(),
            kind: skill.kind,
            tier: skill.tier,
            description: skill.prose(),
            triggers: skill.triggers().map(str::to_owned).collect(),
            resolver_tokens: has_row.then(|| tokenizer.count(&runtime::resolver_row(skill, &[]))),
            body_tokens: (details == Details::Page).then(|| tokenizer.count(&skill.text)),
            listings: listings.iter().map(listing).collect(),
        }
    };
    all.into_par_iter().map(describe).collect()
}

/// By file, the skills that an agent lists or would list but for its budget.
fn listings<'a>(project: &Project, agent: &'a AgentView) -> HashMap<&'a str, SkillListing> {
    let (usage, manifest) = (Usage::default(), agent.listing());
    let view = PricedView::new(agent, &project.settings.cost, &[], &usage);
    let listing = |skill: &'a Skill, reach, shown, tokens| {
        (&*skill.source.file, SkillListing { agent: agent.name().to_owned(), reach, shown, tokens })
    };
    let listed = manifest.entries.par_iter().map(|entry| {
        let reach = Reach::of(entry);
        let differs = reach != Reach::NameOnly && *entry.description != *entry.skill.prose();
        let tokens = if entry.is_behind {
            view.weight_behind(entry.skill)
        } else {
            view.weight(entry.skill, Cap::Uncapped)
        };
        listing(entry.skill, reach, differs.then(|| entry.description.to_string()), tokens)
    });
    let dropped = (manifest.dropped.par_iter())
        .map(|skill| listing(skill, Reach::NotListed, None, view.weight(skill, Cap::Uncapped)));
    let subagents = agent.runtime.list_subagents(&agent.catalog, agent.subagents());
    let subagents = subagents.entries.iter().map(|entry| {
        let tokens = crate::cost::subagents::tokens(agent, entry.skill, project.settings.cost.tokenizer);
        listing(entry.skill, Reach::of(entry), None, tokens)
    });
    listed.chain(dropped).collect::<Vec<_>>().into_iter().chain(subagents).collect()
}
