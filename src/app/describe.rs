//! `suggest --descriptions` with a model: redrafts descriptions, to fix cases or to fit a budget.

use serde::Serialize;

use super::suggest;
use crate::catalog::Catalog;
pub(crate) use crate::improve::describe::Options;
use crate::improve::describe::{self, Cause, Findings, Input, Listings, Measure};
use crate::improve::edit::Patch;
use crate::privacy::{Mask, Masked, Masker};
use crate::progress::{Progress, Silent};
use crate::project::Project;
use crate::replay::Replay;
use crate::router::{Router, writer};
use crate::text::listed;
use crate::{Error, runtime};

#[derive(Serialize)]
pub(crate) struct Report {
    pub version: u32,
    pub shorten: bool,
    /// The router that judged, and the one whose model drafted.
    pub router: String,
    pub writer: String,
    #[serde(flatten)]
    pub findings: Findings,
    /// The agent whose listing is measured.
    pub runtime: &'static str,
    pub listing_before: Measure,
    pub listing_after: Measure,
    #[serde(flatten)]
    pub patch: Patch,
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
    let cases = describe::usable(&suite.cases, catalog, &masker.audit, &mut notes)?;

    let (info, is_named) = (project.router_info(judge), project.settings.runtime.name.is_some());
    let (driven, tokenizer) = (info.agent.filter(|_| !is_named), project.settings.cost.tokenizer);
    let listings = &Listings::new(&project.library, driven, options.budget, tokenizer)?;
    let (agent, listing_before) = (listings.measured().name(), listings.measure(catalog));
    if let Some(notice) = listings.measured().sent().notice.clone() {
        if options.shorten || is_named || driven.is_some() {
            return Err(Error::usage(format!("no description would change what {agent} does"), notice));
        }
        notes.push(notice);
    }
    if options.shorten && listing_before.budget.is_none() {
        return Err(Error::usage(
            format!("{agent} has no budget to shorten the listing to"),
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
    let calls = stages * settings["repeats"].as_u64().unwrap_or(1) as usize;
    let replay = Replay { catalog, always_on: &project.always_on(), is_private: &|_| false, progress };
    let input = Input {
        catalog,
        cases: &replay.prepare(&cases),
        judge: describe::Router {
            name: judge,
            build: &|catalog| build(judge, catalog, &Silent),
            is_noisy: info.is_noisy,
            calls_per_answer: if info.is_proxy { 0 } else { calls },
        },
        writer: &project.writer(writer_name, progress)?,
        proxies: &[&|catalog| build("bm25", catalog, &Silent), &|catalog| build("fuzzy", catalog, &Silent)],
        listings,
        is_flagged: &|text| masker.text(text) != text || project.redactor().would_change(text),
        progress,
    };
    let (findings, draft) = input.describe(options)?;

    for proposal in &findings.proposals {
        let copies = catalog.shadowed.iter().filter(|copy| copy.name == proposal.skill);
        notes.extend(copies.map(|copy| {
            format!("{} has the name of {}, and is left as it is.", copy.source.file, copy.name)
        }));
    }
    if info.is_proxy {
        notes.push(format!(
            "{judge} only stands in for the agent's model. Put the agent first in --router to have it judge."
        ));
    }
    let listing_after = listings.measure(&draft.catalog);
    let unread =
        findings.proposals.iter().filter(|proposal| listing_after.crowded_out.contains(&proposal.skill));
    let unread: Vec<_> = unread.map(|proposal| proposal.skill.to_string()).collect();
    if !unread.is_empty() {
        notes.push(format!(
            "The budget still leaves out the description of {}, so the judge may not have read it.",
            listed(unread.iter().cloned(), unread.len())
        ));
    }
    Ok(masker.mask(Report {
        version: 1,
        shorten: options.shorten,
        router: judge.clone(),
        writer: writer_name.clone(),
        runtime: agent,
        listing_before,
        listing_after,
        patch: draft.finish(options.apply, notes, masker.redactor())?,
        findings,
    }))
}
