//! Says what a search will cost, before each of its two steps.

use super::NEAREST;
use crate::improve::describe::subject::Plan;
use crate::improve::describe::{Input, reach};
use crate::improve::verifier::Verifier;
use crate::service::client::ledger;
use crate::text::{count, thousands};

impl Input<'_> {
    /// Until the judge has answered every case, nobody knows how many of at most `skills` fail.
    pub(super) fn announce_first_answers(&self, skills: usize, drafts: usize) {
        let (judge, cases, stored) = (&self.judge, self.cases.cases.len(), self.judge.stored.len());
        let calls = (cases - stored) * judge.calls_per_answer;
        if calls > 0 {
            let own = cases.div_ceil(self.catalog.skills.len());
            let each = drafts + self.calls_to_judge(own, own, drafts, super::NOISY_ROUNDS);
            self.progress.announce(&format!(
                "{}: {} to see what fails, then about {} for each skill that is redrafted.",
                judge.name,
                count(calls, "call"),
                thousands(each)
            ));
            ledger::expect_up_to(judge.name, skills * each);
        }
    }

    /// `written` is how many calls the drafts will take.
    pub(super) fn announce_drafts(
        &self,
        plan: &Plan,
        verifier: &Verifier<'_>,
        written: usize,
        drafts: usize,
        rounds: usize,
    ) {
        if plan.subjects.is_empty() {
            return;
        }
        let (mut judged, mut joint) = (0, 0);
        for subject in &plan.subjects {
            let is_passing_own = |case: &usize| {
                self.cases.expected[*case].contains(&subject.skill) && verifier.before(*case).passed()
            };
            let own =
                self.cases.indices().into_iter().filter(is_passing_own).count() + subject.failures.len();
            judged += self.calls_to_judge(own, subject.failures.len(), drafts, rounds);
            joint += reach::size(own, self.cases.cases.len());
        }
        // The winners are judged together, so a case that several of them can affect is asked once.
        if plan.subjects.len() > 1 {
            judged = judged
                .saturating_sub(joint.saturating_sub(self.cases.cases.len()) * self.judge.calls_per_answer);
        }
        let (skills, name) = (count(plan.subjects.len(), "skill"), self.judge.name);
        let judging = match judged {
            0 => format!("{name} judges them offline"),
            _ => format!("about {} to judge them under {name}", thousands(judged)),
        };
        self.progress.announce(&format!(
            "Redrafting {skills}: {} to write the drafts, and {judging}.",
            count(written, "call")
        ));
        // A dry run that lacks first answers has allowed for these calls already.
        if verifier.errors.is_empty() && written > 0 {
            ledger::expect_up_to(name, judged);
        }
        let left = self.writer.calls_left();
        if judged + written > left {
            let left = thousands(left);
            self.progress
                .announce(&format!("max_calls allows {left} more. Raise it, or run this again to go on."));
        }
    }

    /// For a skill with `own` cases whose best draft fixes all that are `failing`, half of which are held out.
    fn calls_to_judge(&self, own: usize, failing: usize, drafts: usize, rounds: usize) -> usize {
        let losers = (drafts - 1) * (own - failing / 2).min(NEAREST);
        let confirmed = 2 * (rounds - 1) * failing.div_ceil(2);
        (losers + reach::size(own, self.cases.cases.len()) + confirmed) * self.judge.calls_per_answer
    }
}
