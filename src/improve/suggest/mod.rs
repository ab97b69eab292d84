//! Proposes the smallest trigger edits that fix failing cases and break none, or else says what to reword.

mod estimate;
mod index;
mod narrow;
mod phrases;
mod propose;
mod reword;
mod search;
mod tester;

use std::sync::Arc;

use foldhash::HashSet;
use serde::Serialize;

pub(crate) use estimate::Estimate;
pub(crate) use reword::Rewording;
pub(crate) use tester::Build;

use super::edit::{Draft, is_hooked};
use super::holds;
use crate::catalog::{Catalog, SkillId};
use crate::fixture::Case;
use crate::progress::Progress;
use crate::record::Outcome;
use crate::{Error, score, text};
use propose::{Proposal, Proposer};
use search::{Limits, Search};
use tester::{EditTester, Verdict};

const WRONG_ORDER: &str = "The skills fire in another order. Link them with events_out and events_in.";

pub(crate) struct SuggestInput<'a> {
    pub catalog: &'a Catalog,
    pub cases: &'a [Case],
    /// Each intent with its real entities masked. Phrases are taken from these.
    pub masked: &'a [String],
    /// Each intent as a report may show it.
    pub shown: &'a [String],
    /// The project's own made-up names.
    pub placeholders: &'a [String],
    pub always_on: &'a [SkillId],
}

pub(crate) struct Options {
    /// The cases to fix, when not all. No case may break in any event.
    pub only: Option<HashSet<usize>>,
    /// Leave out the weak edits.
    pub strict: bool,
    /// How many skills may get their first trigger.
    pub first_triggers: Option<usize>,
    pub folds: usize,
    pub seed: u64,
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
pub(crate) struct CaseRef {
    pub id: String,
    pub file: Arc<str>,
    pub line: u32,
    pub intent: String,
}

impl CaseRef {
    pub(super) fn of(Case { id, source, intent, .. }: &Case) -> Self {
        Self { id: id.clone(), file: Arc::clone(&source.file), line: source.line, intent: intent.clone() }
    }
}

#[derive(Debug, Serialize)]
pub(crate) struct Unfixed {
    #[serde(flatten)]
    pub case: CaseRef,
    pub outcome: Outcome,
    pub reason: String,
}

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

impl Gain {
    fn between(before: &[Verdict], after: &[Verdict]) -> Self {
        let went = |from: bool, to: bool| {
            before.iter().zip(after).filter(|(old, new)| (old.passed(), new.passed()) == (from, to)).count()
        };
        let (cases, fixed, broken, kept) =
            (before.len(), went(false, true), went(true, false), went(true, true));
        Self {
            cases,
            failing: cases - kept - broken,
            fixed,
            broken,
            accuracy_before: score::ratio(kept + broken, cases),
            accuracy_after: score::ratio(kept + fixed, cases),
        }
    }
}

impl SuggestInput<'_> {
    pub(crate) fn suggest(
        &self,
        build: Build<'_>,
        options: &Options,
        progress: &dyn Progress,
    ) -> Result<Suggestion, Error> {
        let tester = EditTester::new(self.catalog, self.cases, self.always_on, build);
        let before = tester.replay(self.catalog)?;
        let is_chosen = |case: &usize| options.only.as_ref().is_none_or(|only| only.contains(case));
        let failing: Vec<_> =
            (0..before.len()).filter(|case| !before[*case].passed()).filter(is_chosen).collect();
        let goals: Vec<_> = failing.iter().copied().filter(|case| tester.can_pass(*case)).collect();
        let barred = self.made_up_words();
        let proposer = Proposer::new(&tester, self.masked, &barred, &goals);
        let mut limits =
            Limits { strict: options.strict, first_triggers: options.first_triggers, ..Limits::default() };
        let seen = vec![true; before.len()];

        progress.start("searching", 0);
        let (kept, was_capped, draft, files) = loop {
            let Search { mut kept, was_capped, .. } =
                Search::run(&proposer, &limits, &before, &goals, &seen)?;
            kept.sort_by_key(|kept| kept.edit.skill);
            let mut draft = Draft::new(self.catalog);
            let files: Vec<_> = kept.iter().map(|kept| draft.apply(&kept.edit)).collect();
            if files.iter().all(Option::is_some) {
                break (kept, was_capped, draft, files);
            }
            let unwritten = kept.into_iter().zip(files).filter(|(_, files)| files.is_none());
            limits.unwritable.extend(unwritten.map(|(kept, _)| (kept.edit.skill, kept.edit.narrows)));
        };
        let after = tester.replay(&draft.catalog)?;
        let in_sample = Gain::between(&before, &after);
        if in_sample.broken > 0 {
            return Err(Error::usage(
                format!(
                    "a replay of the edited files breaks {}, so nothing is proposed",
                    text::count(in_sample.broken, "case")
                ),
                "Run the command again if the files changed meanwhile; otherwise choose a router that always answers alike.",
            ));
        }
        let cross_validated = match kept.is_empty() {
            true => None,
            false => estimate::cross_validate(&proposer, &limits, &before, &goals, options, progress)?,
        };
        let describe = |(kept, files): (Proposal, Option<Vec<String>>)| {
            self.describe(kept, files.unwrap_or_default(), &after)
        };
        let unfixed = failing.into_iter().filter(|case| !after[*case].passed()).map(|case| Unfixed {
            case: self.case(case),
            outcome: after[case].outcome,
            reason: obstacle(&proposer, &limits, &draft.catalog, case, &after[case], was_capped),
        });
        let (edits, unfixed) = (kept.into_iter().zip(files).map(describe).collect(), unfixed.collect());
        Ok(Suggestion {
            edits,
            rewordings: Vec::new(),
            in_sample,
            cross_validated,
            unfixed,
            was_capped,
            draft,
        })
    }

    /// What the edits do under another router.
    pub(crate) fn gain_under(&self, build: Build<'_>, edited: &Catalog) -> Result<Gain, Error> {
        let tester = EditTester::new(self.catalog, self.cases, self.always_on, build);
        Ok(Gain::between(&tester.replay(self.catalog)?, &tester.replay(edited)?))
    }

    fn describe(
        &self,
        Proposal { edit, targets, weak, .. }: Proposal,
        files: Vec<String>,
        after: &[Verdict],
    ) -> Suggested {
        let skill = self.catalog.skill(edit.skill);
        let replaced =
            skill.triggers.iter().find(|trigger| Some(&trigger.normalized) == edit.narrows.as_ref());
        Suggested {
            kind: if replaced.is_some() { "narrow" } else { "add" },
            skill: Arc::clone(&skill.name),
            replaces: replaced.map(|trigger| trigger.phrase.clone()),
            phrases: edit.phrases,
            files,
            weak,
            fixes: targets
                .into_iter()
                .filter(|case| after[*case].passed())
                .map(|case| self.case(case))
                .collect(),
        }
    }

    fn made_up_words(&self) -> HashSet<String> {
        let words = self.placeholders.iter().flat_map(|name| name.split_whitespace());
        words.flat_map(|word| [text::normalize(word), text::normalize(&format!("{word}'s"))]).collect()
    }

    fn case(&self, index: usize) -> CaseRef {
        CaseRef { intent: self.shown[index].clone(), ..CaseRef::of(&self.cases[index]) }
    }
}

/// Why no wording of any skill can help the case.
fn beyond_wording(tester: &EditTester<'_>, case: usize, verdict: &Verdict) -> Option<&'static str> {
    if !tester.can_pass(case) {
        return Some("It names a skill that is not loaded. Correct its label.");
    }
    (verdict.outcome == Outcome::Error).then_some("The router failed on it. `routeval run` says why.")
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
    let tester = proposer.tester;
    let name = |skill: SkillId| catalog.skill(skill).name();
    if let Some(reason) = beyond_wording(tester, case, verdict) {
        return reason.to_owned();
    }
    let expected = &tester.expected[case];
    if let Some((skill, trigger)) = proposer.intruding(catalog, case, verdict).first() {
        // A trigger can be a flagged name, which its place does not give away.
        let fact = format!("{} fires on its trigger at {}", name(*skill), trigger.source);
        return match limits.unwritable.contains(&(*skill, Some(trigger.normalized.clone()))) {
            true => {
                format!("{fact}, which is written in a way that cannot be edited safely. Narrow it by hand.")
            }
            false if expected.is_empty() => {
                format!("{fact}, and no narrower wording passed the replay. Reword it by hand.")
            }
            false => format!(
                "{fact}, and no narrower wording passed the replay. If both skills fit, list {} in the case's ambiguous_with.",
                name(*skill)
            ),
        };
    }
    let Some(lacking) = expected.iter().find(|skill| !verdict.fired.contains(skill)) else {
        return match verdict.fired.iter().find(|skill| tester.rejects(case, **skill)) {
            Some(skill) => format!(
                "{} fires on scattered words, not on a trigger. `routeval explain` shows which to reword.",
                name(*skill)
            ),
            None => WRONG_ORDER.to_owned(),
        };
    };
    let (skill, request) = (catalog.skill(*lacking), &tester.requests[case].normalized);
    let name = skill.name();
    let is_unwritable = limits.unwritable.contains(&(*lacking, None));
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
            "No short, specific phrase of it leads to {name} without harm. Write a trigger by hand, or accept the failure."
        )
    }
}
