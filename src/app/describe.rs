//! `suggest --descriptions` with a model: redrafts descriptions, to fix cases or to fit a budget.

mod proposal;

use serde::Serialize;

use self::proposal::{Paid, Proposal};
use super::suggest;
use crate::catalog::{Catalog, Skill, skill_file};
use crate::fixture::{Case, Suite};
use crate::gate::baseline::Baseline;
pub(crate) use crate::improve::describe::Options;
use crate::improve::describe::{self, Cause, Findings, Input, Listings, Measure};
use crate::improve::edit::{Draft, Patch};
use crate::privacy::{Mask, Masked, Masker};
use crate::progress::{Progress, Silent};
use crate::project::Project;
use crate::replay::Replay;
use crate::replay::answers::Stored;
use crate::router::{Router, calls_per_answer, writer};
use crate::service::git;
use crate::text::{has_redaction_mark, listed};
use crate::{Error, runtime};

#[derive(Serialize)]
pub(crate) struct Report {
    pub version: u32,
    pub shorten: bool,
    pub strict: bool,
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
        let Findings { proposals, unchanged, first_error, .. } = &self.findings;
        let unjudged = unchanged.iter().filter(|one| one.cause == Cause::NotJudged);
        let of_draft = unjudged.flat_map(|one| &one.drafts).find(|draft| draft.is_for_an_error);
        // With no skill to redraft, an unanswered case may be the one that fails.
        let of_case = first_error.as_deref().filter(|_| unchanged.is_empty());
        of_draft.map(|draft| &*draft.reason).or(of_case).filter(|_| proposals.is_empty())
    }
}

impl Mask for Report {
    fn mask(&mut self, masker: &Masker) {
        self.findings.cases_mut().for_each(|case| case.intent = masker.text(&case.intent));
        self.findings.remarks_mut().for_each(|text| *text = masker.text(text));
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
            format!("{agent} has no budget to shorten the manifest to"),
            format!(
                "Pass --budget TOKENS, or name another agent with --runtime: {}.",
                runtime::names().join(", ")
            ),
        ));
    }

    let slot = proposal::slot(project, options);
    let kept = if options.apply { Proposal::recall(&slot, project, &cases)? } else { None };
    let (proposal, draft) = match kept {
        Some(kept) => kept,
        None => {
            let search =
                Search { project, suite: &suite, cases: &cases, masker: &masker, listings, progress };
            search.run(judge, writer_name, options)?
        }
    };
    if !options.apply {
        slot.clear();
        if !proposal.findings.proposals.is_empty() && !proposal.keep(&slot, project) {
            notes.push(
                "The proposal cannot be kept, so --apply would search anew. Set ROUTEVAL_CACHE_DIR."
                    .to_owned(),
            );
        }
    }
    let Proposal { findings, paid, .. } = proposal;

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
    let mut patch = draft.finish(options.apply, notes, masker.redactor())?;
    if patch.applied {
        slot.clear();
        let unstored = |error| Some(format!("The answers of {judge} were not stored: {error}"));
        patch.notes.extend(paid.store(project, &cases, judge).unwrap_or_else(unstored));
    }
    Ok(masker.mask(Report {
        version: 1,
        shorten: options.shorten,
        strict: options.strict,
        router: judge.clone(),
        writer: writer_name.clone(),
        runtime: agent,
        listing_before,
        listing_after,
        patch,
        findings,
    }))
}

struct Search<'a> {
    project: &'a Project,
    suite: &'a Suite,
    /// The usable ones.
    cases: &'a [Case],
    masker: &'a Masker,
    listings: &'a Listings<'a>,
    progress: &'a dyn Progress,
}

impl Search<'_> {
    fn run(&self, judge: &str, writer: &str, options: &Options) -> Result<(Proposal, Draft), Error> {
        let Self { project, cases, masker, listings, progress, .. } = *self;
        let (catalog, info) = (project.catalog(), project.router_info(judge));
        let build =
            |name: &str, catalog: &Catalog, progress: &dyn Progress| -> Result<Box<dyn Router>, Error> {
                Ok(project.routers_over(&[name.to_owned()], catalog, progress)?.swap_remove(0).router)
            };
        // A judge that also writes need not introduce itself twice.
        let settings = build(judge, catalog, if judge == writer { &Silent } else { progress })?.settings();
        let stored = info.stores_answers.then(|| project.answers().of(judge, cases)).transpose()?;
        let fresh = |stored: &Stored| {
            Vec::from_iter(
                (0..cases.len()).filter_map(|place| Some((place, stored.routing(place, catalog)?))),
            )
        };
        // The baseline only helps the drafts, so one that cannot be read is left to `run`.
        let baseline = project.baseline(self.suite).ok().flatten();
        let replay = Replay { catalog, always_on: &project.always_on(), is_private: &|_| false, progress };
        let input = Input {
            catalog,
            cases: &replay.prepare(cases),
            judge: describe::Router {
                name: judge,
                build: &|catalog| build(judge, catalog, &Silent),
                is_noisy: info.is_noisy,
                calls_per_answer: if info.is_proxy { 0 } else { calls_per_answer(&settings) },
                stored: &stored.as_ref().map(fresh).unwrap_or_default(),
            },
            writer: &project.writer(writer, progress)?,
            proxies: &[&|catalog| build("bm25", catalog, &Silent), &|catalog| {
                build("fuzzy", catalog, &Silent)
            }],
            listings,
            earlier: &|skill| earlier_description(catalog.skill(skill), baseline.as_ref()),
            is_flagged: &|text| masker.text(text) != text || project.redactor().would_change(text),
            progress,
        };
        let mut paid = Paid::default();
        let (findings, draft) = input.describe(options, &mut |answers| {
            paid =
                stored.as_ref().map(|stored| Paid::of(project, cases, stored, &answers)).unwrap_or_default();
        })?;
        Ok((Proposal::new(project, cases, findings, paid), draft))
    }
}

/// The description that the baseline accepted or, if that is today's, the last other one in git.
fn earlier_description(skill: &Skill, baseline: Option<&Baseline>) -> Option<String> {
    let accepted = baseline.and_then(|baseline| baseline.snapshot()?.skills.get(skill.name()));
    // The baseline has the description and `when_to_use` as one text.
    let accepted =
        accepted.map(|state| state.description.trim_end_matches(&*skill.when_to_use).trim().to_owned());
    let read = |text| Some(skill_file::parse(text, skill.path.clone(), skill.root).0?.description);
    let committed =
        std::iter::once(&skill.path).flat_map(|path| git::earlier_versions(path)).filter_map(read);
    let is_another =
        |text: &String| !text.is_empty() && text != skill.description.trim() && !has_redaction_mark(text);
    accepted.into_iter().chain(committed).find(is_another)
}
