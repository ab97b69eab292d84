//! Proposes the smallest trigger edits that fix failing cases and break none, or else says what to reword.

mod index;
mod narrow;
mod phrases;
mod propose;
mod reword;
mod search;

use std::sync::Arc;

use foldhash::HashSet;
use rayon::prelude::*;
use serde::Serialize;

pub(crate) use reword::Rewording;

use super::edit::{Draft, is_hooked};
use super::holdout::Holdout;
use super::verifier::{Build, CaseRef, Effect, Tally, Verifier};
use super::words::holds;
use crate::catalog::{Catalog, SkillId};
use crate::progress::Progress;
use crate::record::Outcome;
use crate::replay::{PreparedCases, Verdict};
use crate::router::kind::RouterInfo;
use crate::{Error, score, text};
use propose::{Proposal, Proposer};
use search::{Limits, Search};

const WRONG_ORDER: &str = "The skills fire in another order. Link them with events_out and events_in.";

pub(crate) struct SuggestInput<'a> {
    pub cases: &'a PreparedCases<'a>,
    /// Each intent with its real entities masked. Phrases are taken from these.
    pub masked: &'a [String],
    /// The project's own made-up names.
    pub placeholders: &'a [String],
    /// The cases to fix, when not all. No case may break in any event.
    pub only: Option<HashSet<usize>>,
    /// How many skills may get their first trigger.
    pub first_triggers: Option<usize>,
}

pub(crate) struct Options {
    pub apply: bool,
    /// Say what to reword, even where triggers reach the model.
    pub descriptions: bool,
    /// Fix only the failures that the baseline does not know.
    pub new: bool,
    /// Leave out the weak edits.
    pub strict: bool,
    pub folds: usize,
    pub seed: u64,
}

impl Options {
    /// The router to search under: the gated one, unless no edit of the kind that is due could move it.
    pub(crate) fn router<'a>(&self, gated: &'a RouterInfo, edits_triggers: bool) -> &'a str {
        // The cases outweigh any edit under a router that learns, and with no model to write, none is asked.
        let is_unfit = gated.learns
            || (gated.reads_only_triggers && !edits_triggers)
            || (gated.is_noisy && self.descriptions);
        if is_unfit { "bm25" } else { &gated.name }
    }
}

#[derive(Debug, Serialize)]
pub(crate) struct Suggestion {
    pub edits: Vec<Suggested>,
    /// In the place of edits, where triggers reach no model.
    pub rewordings: Vec<Rewording>,
    /// From a replay of the edited files' text, on the cases that the edits were made from.
    pub in_sample: Gain,
    pub cross_validated: Option<Estimate>,
    /// The cases that were to be fixed, and still fail.
    pub unfixed: Vec<Unfixed>,
    /// Whether `first_triggers` held edits back.
    #[serde(skip)]
    pub was_capped: bool,
    #[serde(skip)]
    pub draft: Draft,
}

#[derive(Debug, Serialize)]
pub(crate) struct Suggested {
    /// `add` or `narrow`.
    pub kind: &'static str,
    pub skill: Arc<str>,
    /// The trigger that a narrowing replaces.
    pub replaces: Option<String>,
    pub phrases: Vec<String>,
    pub files: Vec<String>,
    /// Nothing but one case speaks for the added phrase, or no case of the skill holds the narrowed trigger.
    pub weak: bool,
    pub fixes: Vec<CaseRef>,
}

#[derive(Debug, Serialize)]
pub(crate) struct Unfixed {
    #[serde(flatten)]
    pub case: CaseRef,
    pub outcome: Outcome,
    pub reason: String,
    /// It expects a skill that no request can reach.
    #[serde(skip)]
    pub is_unloaded: bool,
}

/// A [`Tally`], as this report states it.
#[derive(Debug, Clone, Copy, Serialize)]
pub(crate) struct Gain {
    pub cases: usize,
    /// Before the edits.
    pub failing: usize,
    pub fixed: usize,
    pub broken: usize,
    pub accuracy_before: Option<f64>,
    pub accuracy_after: Option<f64>,
}

impl From<Tally> for Gain {
    fn from(Tally { cases, passed_before, passed_after, fixed, broken }: Tally) -> Self {
        let [accuracy_before, accuracy_after] =
            [passed_before, passed_after].map(|passed| score::ratio(passed, cases));
        Self { cases, failing: cases - passed_before, fixed, broken, accuracy_before, accuracy_after }
    }
}

/// What such edits do for requests that they were not made from.
#[derive(Debug, Serialize)]
pub(crate) struct Estimate {
    pub folds: usize,
    pub seed: u64,
    /// Each case counts once, under the edits found without its fold.
    #[serde(flatten)]
    pub gain: Gain,
    /// The 95% interval of the share of failing cases that get fixed.
    pub fixed_interval: Option<[f64; 2]>,
}

impl SuggestInput<'_> {
    pub(crate) fn suggest(
        &self,
        build: Build<'_>,
        options: &Options,
        progress: &dyn Progress,
    ) -> Result<Suggestion, Error> {
        let cases = self.cases;
        let mut verifier = Verifier::offline(cases, build)?;
        let failing = failing(&verifier, self.only.as_ref());
        let goals: Vec<_> = failing.iter().copied().filter(|case| can_pass(cases, *case)).collect();
        let barred = self.made_up_words();
        let proposer = Proposer::new(cases, self.masked, &barred, &goals);
        let mut limits =
            Limits { strict: options.strict, first_triggers: self.first_triggers, ..Limits::default() };
        let everything = Holdout::all_shown(cases.cases.len());

        progress.start("searching", 0);
        let (written, was_capped, draft) = loop {
            let Search { mut kept, was_capped, .. } =
                Search::run(&proposer, &limits, verifier.clone(), &goals, &everything)?;
            kept.sort_by_key(|kept| kept.edit.skill);
            let (mut draft, mut written, wanted) = (Draft::new(cases.catalog), Vec::new(), kept.len());
            for proposal in kept {
                match draft.apply(&proposal.edit) {
                    Some(files) => written.push((proposal, files)),
                    None => _ = limits.unwritable.insert((proposal.edit.skill, proposal.edit.narrows)),
                }
            }
            if written.len() == wanted {
                break (written, was_capped, draft);
            }
        };
        let mut after = verifier.trial(&draft.catalog)?;
        let effect = verifier.effect(&mut after, &[], &cases.indices())?;
        if !effect.broken.is_empty() {
            let broken = text::count(effect.broken.len(), "case");
            return Err(Error::usage(
                format!("a replay of the edited files breaks {broken}, so nothing is proposed"),
                "Run the command again if the files changed meanwhile; otherwise choose a router that always answers alike.",
            ));
        }
        let cross_validated = match written.is_empty() {
            true => None,
            false => cross_validate(&proposer, &limits, &verifier, &goals, options, progress)?,
        };
        let suggested = |(Proposal { edit, targets, weak, .. }, files)| {
            let skill = cases.catalog.skill(edit.skill);
            let replaced = skill.triggers.iter().find(|own| Some(&own.normalized) == edit.narrows.as_ref());
            let fixes = targets.into_iter().filter(|case| effect.fixed.contains(case));
            Suggested {
                kind: if replaced.is_some() { "narrow" } else { "add" },
                skill: Arc::clone(&skill.name),
                replaces: replaced.map(|trigger| trigger.phrase.clone()),
                phrases: edit.phrases,
                files,
                weak,
                fixes: fixes.map(|case| verifier.cite(case)).collect(),
            }
        };
        let unfixed = failing.into_iter().filter(|case| !effect.fixed.contains(case)).map(|case| Unfixed {
            case: verifier.cite(case),
            outcome: after.verdict(case).outcome,
            is_unloaded: unloaded(cases, case, after.verdict(case)).is_some(),
            reason: obstacle(&proposer, &limits, &draft.catalog, case, after.verdict(case), was_capped),
        });
        Ok(Suggestion {
            edits: written.into_iter().map(suggested).collect(),
            rewordings: Vec::new(),
            in_sample: verifier.tally(&effect, cases.indices()).into(),
            cross_validated,
            unfixed: unfixed.collect(),
            was_capped,
            draft,
        })
    }

    /// What the edits do under another router.
    pub(crate) fn gain_under(&self, build: Build<'_>, edited: &Catalog) -> Result<Gain, Error> {
        let cases = self.cases;
        let mut verifier = Verifier::offline(cases, build)?;
        let effect = verifier.effect(&mut verifier.trial(edited)?, &[], &cases.indices())?;
        Ok(verifier.tally(&effect, cases.indices()).into())
    }

    fn made_up_words(&self) -> HashSet<String> {
        let words = self.placeholders.iter().flat_map(|name| name.split_whitespace());
        words.flat_map(|word| [text::normalize(word), text::normalize(&format!("{word}'s"))]).collect()
    }
}

/// The cases to fix.
fn failing(verifier: &Verifier<'_>, only: Option<&HashSet<usize>>) -> Vec<usize> {
    let is_due =
        |case: &usize| !verifier.before(*case).passed() && only.is_none_or(|only| only.contains(case));
    verifier.cases.indices().into_iter().filter(is_due).collect()
}

/// Runs the whole search once a fold. `None` when there are too few cases to hold any out.
fn cross_validate<'a>(
    proposer: &'a Proposer<'a>,
    limits: &'a Limits,
    verifier: &Verifier<'a>,
    goals: &[usize],
    options: &Options,
    progress: &dyn Progress,
) -> Result<Option<Estimate>, Error> {
    let mut order = verifier.cases.indices();
    fastrand::Rng::with_seed(options.seed).shuffle(&mut order);
    order.sort_by_key(|case| verifier.before(*case).passed());
    let folds = Holdout::folds(&order, |case| proposer.intents.key(case), options.folds);
    if folds.len() < 2 {
        return Ok(None);
    }
    progress.start("cross-validating", folds.len() as u64);
    let effect_on = |fold: &Holdout| {
        let mut edited = Search::run(proposer, limits, verifier.clone(), goals, fold)?.verifier.into_base();
        let held_out: Vec<_> = order.iter().copied().filter(|case| !fold.is_shown(*case)).collect();
        progress.advance(1);
        verifier.clone().effect(&mut edited, &[], &held_out)
    };
    let mut whole = Effect::default();
    for effect in folds.par_iter().map(effect_on).collect::<Result<Vec<_>, Error>>()? {
        whole.fixed.extend(effect.fixed);
        whole.broken.extend(effect.broken);
    }
    let gain = Gain::from(verifier.tally(&whole, order));
    let fixed_interval = score::wilson(gain.fixed, gain.failing);
    Ok(Some(Estimate { folds: folds.len(), seed: options.seed, gain, fixed_interval }))
}

/// Whether every skill that the case names is loaded. No edit helps a case that names another.
fn can_pass(cases: &PreparedCases<'_>, case: usize) -> bool {
    let labels = &cases.cases[case];
    labels.unknown_forbidden.is_none() && cases.expected[case].len() == labels.expected.skills().len()
}

/// Why no wording of any skill can help the case.
fn beyond_wording(cases: &PreparedCases<'_>, case: usize, verdict: &Verdict) -> Option<String> {
    if !can_pass(cases, case) {
        return Some("It names a skill that is not in the library. Correct the case.".to_owned());
    }
    let failure = || "The router failed on it. `routeval run` says why.".to_owned();
    (verdict.outcome == Outcome::Error).then(failure).or_else(|| unloaded(cases, case, verdict))
}

/// The cause and the remedy, if the case lacks a skill that no request can reach.
fn unloaded(cases: &PreparedCases<'_>, case: usize, verdict: &Verdict) -> Option<String> {
    let lacking = cases.lacking(case, verdict);
    let (cause, remedy) =
        lacking.iter().find_map(|skill| cases.catalog.out_of_reach(cases.catalog.skill(*skill)))?;
    Some(format!("{cause} {remedy}"))
}

/// Why a case still fails, and what its author can do.
fn obstacle(
    proposer: &Proposer<'_>,
    limits: &Limits,
    catalog: &Catalog,
    case: usize,
    verdict: &Verdict,
    was_capped: bool,
) -> String {
    let cases = proposer.cases;
    let name = |skill: SkillId| catalog.skill(skill).name();
    if let Some(reason) = beyond_wording(cases, case, verdict) {
        return reason;
    }
    let expected = &cases.expected[case];
    if let Some((skill, trigger)) = proposer.intruding(catalog, case, verdict).first() {
        // A trigger can be a flagged name, which its place does not give away.
        let fact = format!("{} fires on its trigger at {}", name(*skill), trigger.source);
        return match limits.unwritable.contains(&(*skill, Some(trigger.normalized.clone()))) {
            true => {
                format!("{fact}, which is written in a way that cannot be edited safely. Narrow it by hand.")
            }
            false if expected.is_empty() => {
                format!(
                    "{fact}, and every narrower trigger that was tried fails some case. Reword it by hand."
                )
            }
            false => format!(
                "{fact}, and every narrower trigger that was tried fails some case. If both skills fit, list {} in the case's ambiguous_with.",
                name(*skill)
            ),
        };
    }
    let Some(lacking) = cases.lacking(case, verdict).first().copied() else {
        return match cases.intruders(case, verdict).first() {
            Some(skill) => format!(
                "{} fires on scattered words, not on a trigger. `routeval explain` shows which to reword.",
                name(*skill)
            ),
            None => WRONG_ORDER.to_owned(),
        };
    };
    let (skill, request) = (catalog.skill(lacking), &cases.requests[case].normalized);
    let name = skill.name();
    let is_unwritable = limits.unwritable.contains(&(lacking, None));
    if is_unwritable && is_hooked(catalog, skill) {
        format!("A keyword for {name} cannot be written into skill-rules.json safely. Add one by hand.")
    } else if is_unwritable {
        format!("A trigger cannot be written into {} safely. Add one by hand.", skill.source.file)
    } else if was_capped && skill.triggers.is_empty() {
        format!("No phrase for {name} was kept. The limit on skills with triggers may be why; see the note.")
    } else if skill.triggers.iter().any(|trigger| holds(request, &trigger.normalized)) {
        format!(
            "It holds a trigger of {name}, which is not enough for this router. `routeval explain` shows the scores."
        )
    } else {
        format!(
            "No phrase of the request makes a safe trigger for {name}. Write one by hand, or leave the case failing."
        )
    }
}
