//! `suggest --descriptions` with a model: redrafts descriptions, to fix cases or to fit a budget.

mod audience;

use serde::Serialize;

use super::suggest;
use crate::catalog::Catalog;
use crate::fixture::Case;
use crate::improve::describe::{self, Audience, Cause, Findings, Input, Measure};
use crate::privacy::{Mask, Masked, Masker};
use crate::progress::{Progress, Silent};
use crate::project::Project;
use crate::router::{Router, writer};
use crate::text::{count, listed};
use crate::{Error, runtime};
use audience::Agents;

/// How many failing skills one run redrafts, unless told otherwise.
const USUAL_SKILLS: usize = 5;

pub(crate) struct Options {
    pub apply: bool,
    pub shorten: bool,
    /// In tokens a turn, in place of the agent's own.
    pub budget: Option<usize>,
    pub strict: bool,
    pub most_skills: Option<usize>,
    pub seed: u64,
}

#[derive(Serialize)]
pub(crate) struct Report {
    pub version: u32,
    pub shorten: bool,
    /// The router that judged, and the one whose model drafted.
    pub router: String,
    pub writer: String,
    pub applied: bool,
    #[serde(flatten)]
    pub findings: Findings,
    /// The agent whose listing is measured.
    pub runtime: &'static str,
    pub listing_before: Measure,
    pub listing_after: Measure,
    pub notes: Vec<String>,
    pub files: Vec<String>,
    pub diff: String,
}

impl Report {
    /// The error that is why nothing is proposed, if it is no fault of the drafts.
    pub(crate) fn undecided(&self) -> Option<&str> {
        let Findings { proposals, unchanged, .. } = &self.findings;
        let unjudged = unchanged.iter().find(|one| one.cause == Cause::NotJudged && proposals.is_empty())?;
        Some(&unjudged.drafts.iter().find(|draft| draft.is_for_an_error)?.reason)
    }
}

impl Mask for Report {
    fn mask(&mut self, masker: &Masker) {
        let Findings { proposals, unchanged, broken, first_error, .. } = &mut self.findings;
        let cases = proposals.iter_mut().flat_map(|proposal| &mut proposal.fixes).chain(broken);
        let drafts = unchanged.iter_mut().flat_map(|one| &mut one.drafts);
        let drafts = drafts.flat_map(|draft| draft.description.iter_mut().chain([&mut draft.reason]));
        cases
            .map(|case| &mut case.intent)
            .chain(drafts)
            .chain(first_error)
            .for_each(|text| *text = masker.text(text));
    }
}

/// The last model that `--router` names. The first router judges, so one can draft for another.
pub(crate) fn writer_name(project: &Project) -> Option<&String> {
    project.settings.flags.routers.iter().rfind(|name| project.router_info(name).is_noisy)
}

pub(crate) fn run(
    project: &Project,
    options: &Options,
    progress: &dyn Progress,
) -> Result<Masked<Report>, Error> {
    let (judge, writer_name) =
        project.settings.flags.routers.first().zip(writer_name(project)).ok_or_else(|| {
            Error::usage(
                "--shorten needs a model to write the descriptions",
                format!("{} `routeval cost` shows the longest.", writer::REMEDY),
            )
        })?;
    let (suite, catalog) = (project.suite()?, project.catalog());
    let masker = project.masker(&suite)?;
    let mut notes = suggest::caveats(project, &suite);
    let cases = usable(&suite.cases, catalog, &masker, &mut notes)?;

    let loaded = audience::load(project, judge)?;
    let agents = Agents::new(project, &loaded, options.budget)?;
    if let Some(notice) = agents.notice() {
        if options.shorten
            || project.settings.runtime.name.is_some()
            || audience::driven(project, judge).is_some()
        {
            return Err(Error::usage(
                format!("no description would change what {} does", agents.measured()),
                notice,
            ));
        }
        notes.push(notice);
    }
    let listing_before = agents.measure(catalog);
    if options.shorten && listing_before.budget.is_none() {
        return Err(Error::usage(
            format!("{} has no budget to shorten the listing to", agents.measured()),
            format!(
                "Pass --budget TOKENS, or name another agent with --runtime: {}.",
                runtime::names().join(", ")
            ),
        ));
    }

    let build = |name: &str, catalog: &Catalog, progress: &dyn Progress| -> Result<Box<dyn Router>, Error> {
        Ok(project.routers_over(&[name.to_owned()], catalog, progress)?.swap_remove(0).router)
    };
    // A judge that also writes need not introduce itself twice.
    let settings = build(judge, catalog, if judge == writer_name { &Silent } else { progress })?.settings();
    let stages = if settings["show"] == "tiered" { 2 } else { 1 };
    let input = Input {
        catalog,
        cases: &cases,
        always_on: &project.always_on(),
        judge: describe::Router {
            name: judge,
            build: &|catalog| build(judge, catalog, &Silent),
            is_noisy: project.router_info(judge).is_noisy,
            calls_per_answer: if project.router_info(judge).is_proxy {
                0
            } else {
                stages * settings["repeats"].as_u64().unwrap_or(1) as usize
            },
        },
        writer: &project.writer(writer_name, progress)?,
        proxies: &[&|catalog| build("bm25", catalog, &Silent), &|catalog| build("fuzzy", catalog, &Silent)],
        audience: &agents,
        tokenizer: project.settings.cost.tokenizer,
        is_flagged: &|text| masker.text(text) != text,
        progress,
    };
    let Options { shorten, strict, seed, .. } = *options;
    let most_skills = options.most_skills.unwrap_or(if shorten { usize::MAX } else { USUAL_SKILLS });
    let findings = input.describe(&describe::Options { shorten, strict, most_skills, seed })?;

    for proposal in &findings.proposals {
        let copies = catalog.shadowed.iter().filter(|copy| copy.name == proposal.skill);
        notes.extend(copies.map(|copy| {
            format!("{} has the name of {}, and is left as it is.", copy.source.file, copy.name)
        }));
    }
    if project.router_info(judge).is_proxy {
        notes.push(format!(
            "{judge} only stands in for the agent's model. Put the agent first in --router to have it judge."
        ));
    }
    let draft = &findings.draft;
    notes.extend(suggest::unpatchable(draft));
    let listing_after = agents.measure(&draft.catalog);
    let unread =
        findings.proposals.iter().filter(|proposal| listing_after.crowded_out.contains(&proposal.skill));
    let unread: Vec<_> = unread.map(|proposal| proposal.skill.to_string()).collect();
    if !unread.is_empty() {
        notes.push(format!(
            "The budget still leaves out the description of {}, so the judge may not have read it.",
            listed(unread.iter().cloned(), unread.len())
        ));
    }
    let applied = options.apply && !findings.proposals.is_empty();
    if applied {
        draft.save()?;
    }
    Ok(masker.mask(Report {
        version: 1,
        shorten,
        router: judge.clone(),
        writer: writer_name.clone(),
        applied,
        runtime: agents.measured(),
        listing_before,
        listing_after,
        notes,
        files: draft.changed_files(),
        diff: draft.diff(),
        findings,
    }))
}

/// The cases that may be sent, and that some wording could pass. A flagged one stays here in any mode that flags.
fn usable(
    all: &[Case],
    catalog: &Catalog,
    masker: &Masker,
    notes: &mut Vec<String>,
) -> Result<Vec<Case>, Error> {
    let (flagged, clean): (Vec<_>, Vec<_>) = all.iter().partition(|case| masker.audit.flags(case));
    let (usable, mislabelled): (Vec<_>, Vec<_>) = clean.into_iter().partition(|case| {
        case.unknown_forbidden.is_none()
            && case.expected.skills().iter().all(|label| catalog.find(label).is_some())
    });
    let left_out = [
        (flagged.len(), "a real name or a credential. `routeval scrub --fix` replaces those"),
        (mislabelled.len(), "a label that is no loaded skill. `routeval lint` lists those"),
    ];
    let left_out = left_out.into_iter().filter(|(cases, _)| *cases > 0);
    let left_out: Vec<_> = left_out
        .map(|(cases, why)| format!("Not sent, and so not protected: {} with {why}.", count(cases, "case")))
        .collect();
    if usable.is_empty() {
        return Err(Error::usage("no case is left to judge a description by", left_out.join(" ")));
    }
    notes.extend(left_out);
    Ok(usable.into_iter().cloned().collect())
}
