//! The loop: draft, screen, judge each draft on the cases nearest to it, then judge the winners together on all.

mod verdict;

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;

use super::leaks::Leaks;
use super::screen::Screen;
use super::subject::{Plan, Subject};
use super::{Cause, Discarded, Edits, Findings, Input, Objection, Options, Unchanged, prompt, reply};
use crate::Error;
use crate::catalog::SkillId;
use crate::improve::edit::Draft;
use crate::improve::verifier::{Effect, Verifier};
use crate::progress::Progress;
use crate::replay::Verdicts;
use crate::router::writer::Failure;
use crate::text::{count, thousands};

/// A draft is first judged on at most this many cases of its skill, and half as many of its rivals.
const NEAREST: usize = 20;
/// How often the winners are judged together, each time without those to blame.
const JOINT_TRIALS: usize = 4;
/// How often a noisy router is asked about a case whose outcome changed, on each side.
const NOISY_ROUNDS: usize = 3;

/// A draft, or one for each of a confused pair, that held on its nearest cases.
struct Winner {
    edits: Edits,
    /// The held-out cases that it is there to fix.
    fixes: BTreeSet<usize>,
    /// How many drafts it was chosen from, and the next best of them.
    judged: usize,
    runner_up: Option<Box<Winner>>,
}

struct Search<'a> {
    input: &'a Input<'a>,
    options: &'a Options,
    plan: &'a Plan,
    leaks: &'a Leaks,
    verifier: Verifier<'a>,
    /// What the judge has said of each set of drafts, so that a later trial of it costs no second call.
    verdicts: HashMap<Edits, Verdicts>,
    screen: Screen<'a>,
    discarded: BTreeMap<SkillId, Vec<Discarded>>,
}

/// The calls were announced at the start, so a router need not announce each batch.
struct BarOnly<'a>(&'a dyn Progress);

impl Progress for BarOnly<'_> {
    fn start(&self, label: &str, total: u64) {
        self.0.start(label, total);
    }

    fn advance(&self, steps: u64) {
        self.0.advance(steps);
    }
}

impl Input<'_> {
    pub(crate) fn describe(&self, options: &Options) -> Result<(Findings, Draft), Error> {
        let tasks: &[&str] = if options.shorten { &prompt::TO_SHORTEN } else { &prompt::TO_REPAIR };
        let (listing, leaks) = (self.listings.measure(self.catalog), Leaks::new(self.cases.cases));
        let to_shorten = options.shorten.then(|| Plan::to_shorten(self, &listing, options));
        let most = to_shorten
            .as_ref()
            .map_or(options.skill_limit().min(self.catalog.skills.len()), |plan| plan.subjects.len());
        if most == 0 {
            let (unchanged, not_tried) =
                to_shorten.map(|plan| (plan.unchanged, plan.not_tried)).unwrap_or_default();
            return Ok((Findings { unchanged, not_tried, ..Findings::default() }, Draft::new(self.catalog)));
        }
        let (bar, rounds) = (BarOnly(self.progress), if self.judge.is_noisy { NOISY_ROUNDS } else { 1 });
        self.announce_calls(most, tasks.len(), rounds);
        let verifier = Verifier::new(self.cases, self.judge.build, rounds, &bar)?;
        if let Some(first) =
            verifier.errors.first().filter(|_| verifier.errors.len() == self.cases.cases.len())
        {
            let remedy = format!("Try it with `routeval run --router {}`.", self.judge.name);
            return Err(Error::router(self.judge.name, format!("it answered no case: {first}"), remedy));
        }
        let mut plan = to_shorten.unwrap_or_else(|| Plan::to_repair(self, &verifier, &leaks, options));

        let mut prompts = Vec::new();
        for subject in &plan.subjects {
            let material = prompt::material(self, subject, &leaks);
            // A description may quote a case too. One that is only to be kept passing is still worth asking.
            plan.holdout.show(
                leaks
                    .quoted_in(&material)
                    .filter(|_| !options.shorten)
                    .flat_map(|case| leaks.duplicates(case)),
            );
            prompts.extend(tasks.iter().map(|task| prompt::new(self, subject, &material, task)));
        }
        if !prompts.is_empty() {
            let (skills, calls) =
                (count(plan.subjects.len(), "skill"), count(self.writer.uncached(&prompts), "call"));
            self.progress.announce(&format!("Redrafting {skills}: {calls} to write the drafts."));
        }
        let replies = self.writer.write(&prompts, |_, reply| reply::read(reply), self.progress)?;

        let screen = Screen::new(self, (!options.shorten).then_some(listing))?;
        let mut search = Search {
            input: self,
            options,
            plan: &plan,
            leaks: &leaks,
            verifier,
            verdicts: HashMap::default(),
            screen,
            discarded: BTreeMap::new(),
        };
        let drafts = plan.subjects.iter().zip(replies.chunks(tasks.len()));
        let drafts: Vec<_> = drafts.map(|(subject, replies)| search.drafts(subject, replies)).collect();
        let winners = search.winners(&drafts)?;
        let (winners, effect) = search.together(winners)?;
        let mut findings = search.findings(&winners, &effect)?;
        findings.unchanged.append(&mut plan.unchanged);
        Ok((findings, self.with(&edited(&winners))?))
    }

    /// Before the first call, so it cannot know how many skills fail.
    fn announce_calls(&self, skills: usize, drafts: usize, rounds: usize) {
        let (cases, each) = (self.cases.cases.len(), self.judge.calls_per_answer);
        let nearest = cases.min(NEAREST + NEAREST / 2);
        // A skill may get one more trial, as half of a pair.
        let worst = rounds * (cases * (1 + JOINT_TRIALS) + skills * (drafts + 1) * nearest);
        let [first, written, judged, worst] = [
            cases * each,
            skills * drafts,
            (skills * drafts * nearest + cases) * each,
            worst * each + skills * drafts,
        ]
        .map(thousands);
        self.progress.announce(&match each {
            0 => format!("Up to {written} calls to write drafts. {} judges them offline.", self.judge.name),
            _ => format!(
                "{first} calls to see what fails under {}, up to {written} to write drafts, and about {judged} to judge \
                 them if all are worth it. At most {worst} calls if every answer must be asked again; \
                 cached ones are free, and max_calls applies.",
                self.judge.name
            ),
        });
        let left = self.writer.calls_left();
        if 2 * cases * each > left {
            self.progress.announce(&format!(
                "max_calls allows {}, and a proposal takes two answers to every case. Raise it, or run this again to go on.",
                thousands(left)
            ));
        }
    }
}

impl Search<'_> {
    /// The distinct drafts that can be written, within the subject's limit.
    fn drafts(&mut self, subject: &Subject, replies: &[Result<String, Failure>]) -> Vec<String> {
        let (mut drafts, mut seen) = (Vec::new(), BTreeSet::new());
        for reply in replies.iter().filter(|reply| seen.insert(*reply)) {
            let whole = match reply {
                Ok(whole) => whole,
                Err(reason) => {
                    let reason = format!("nothing was written: {reason}");
                    let unwritten = Discarded { description: None, reason, is_for_an_error: true };
                    self.discarded.entry(subject.skill).or_default().push(unwritten);
                    continue;
                }
            };
            let aimed = reply::within(whole, subject.goal);
            // A cut that leaves a stub is no draft of the model's.
            let aimed = aimed.filter(|cut| self.options.shorten && 2 * cut.chars().count() >= subject.goal);
            let fitting = aimed.or_else(|| reply::within(whole, subject.limit));
            let fault = match fitting {
                None => Some(format!("it is over the limit of {} characters", thousands(subject.limit))),
                Some(draft) if !Draft::new(self.input.catalog).describe(subject.skill, draft) => {
                    Some("it cannot be written so that every agent reads it back".to_owned())
                }
                Some(draft) => self.screen.fault_in(subject.skill, draft).map(str::to_owned),
            };
            let draft = fitting.unwrap_or(whole).to_owned();
            match fault {
                Some(reason) => self.discard(&[(subject.skill, draft)], &Objection::new(reason)),
                None if drafts.contains(&draft) => {}
                None => drafts.push(draft),
            }
        }
        drafts
    }

    /// At most one draft for each skill. `drafts` are in the order of the subjects.
    fn winners(&mut self, drafts: &[Vec<String>]) -> Result<Vec<Winner>, Error> {
        let (subjects, mut winners) = (&self.plan.subjects, Vec::<Winner>::new());
        for (subject, drafts) in subjects.iter().zip(drafts) {
            if self.is_done(subject, &winners)? {
                continue;
            }
            let trials = drafts.iter().map(|draft| vec![(subject.skill, draft.clone())]);
            winners.extend(self.best_of(subject, trials.collect(), drafts.len(), &winners)?);
        }
        // Of two skills that are confused, each may need the other to change.
        let mut paired = BTreeSet::new();
        for (place, subject) in subjects.iter().enumerate() {
            let Some(other) = subjects.iter().position(|other| subject.rivals.first() == Some(&other.skill))
            else {
                continue;
            };
            let edit = |place: usize| Some((subjects[place].skill, drafts[place].first()?.clone()));
            let Some(edits) = [place, other].into_iter().map(edit).collect::<Option<Edits>>() else {
                continue;
            };
            let is_free = !edited(&winners).iter().any(|(won, _)| edits.iter().any(|(id, _)| id == won));
            if is_free
                && paired.insert([place.min(other), place.max(other)])
                && !self.is_done(subject, &winners)?
            {
                let judged = drafts[place].len() + drafts[other].len() + 1;
                winners.extend(self.best_of(subject, vec![edits], judged, &winners)?);
            }
        }
        Ok(winners)
    }

    /// Whether `winners` already do what a new description of the subject is for.
    fn is_done(&self, subject: &Subject, winners: &[Winner]) -> Result<bool, Error> {
        if self.options.shorten {
            let variant = self.input.with(&edited(winners))?;
            return Ok(self.input.listings.measure(&variant.catalog).excess() == 0);
        }
        Ok(self.held_out(subject).all(|case| winners.iter().any(|winner| winner.fixes.contains(&case))))
    }

    fn held_out<'s>(&'s self, subject: &'s Subject) -> impl Iterator<Item = usize> + 's {
        subject.failures.iter().copied().filter(|case| !self.plan.holdout.is_shown(*case))
    }

    /// What the judge makes of `edits` on the `chosen` cases, unless the screen objects first.
    fn effect(&mut self, edits: &Edits, chosen: &[usize]) -> Result<Result<Effect, Objection>, Error> {
        let (variant, ids) =
            (self.input.with(edits)?.catalog, Vec::from_iter(edits.iter().map(|(id, _)| *id)));
        if let Some(objection) = self.screen.objection(&variant, &ids)? {
            return Ok(Err(objection));
        }
        let mut trial = self.verifier.trial(&variant)?;
        trial.verdicts = self.verdicts.remove(edits).unwrap_or_default();
        let effect = self.verifier.effect(&mut trial, &ids, chosen)?;
        self.verdicts.insert(edits.clone(), trial.verdicts);
        Ok(Ok(effect))
    }

    fn best_of(
        &mut self,
        subject: &Subject,
        trials: Vec<Edits>,
        judged: usize,
        earlier: &[Winner],
    ) -> Result<Option<Winner>, Error> {
        let (cases, mut held) = (self.nearest(subject), Vec::new());
        for edits in trials {
            let effect = match self.effect(&edits, &cases)? {
                Ok(effect) => effect,
                Err(objection) => {
                    self.discard(&edits, &objection);
                    continue;
                }
            };
            let is_new = |case: &usize| {
                effect.fixed.contains(case) && !earlier.iter().any(|winner| winner.fixes.contains(case))
            };
            let fixes = self.held_out(subject).filter(is_new).collect();
            let winner = Winner { edits, fixes, judged, runner_up: None };
            match self.loss(&effect).or_else(|| self.shortfall(&winner, &effect, &cases)) {
                Some(objection) => self.discard(&winner.edits, &objection),
                None => held.push((winner.fixes.len() as isize - effect.broken.len() as isize, winner)),
            }
        }
        // The best comes last, and of equals the shortest.
        held.sort_by_key(|(gain, winner)| (*gain, Reverse(winner.edits[0].1.len())));
        Ok(held
            .into_iter()
            .fold(None, |worse, (_, winner)| Some(Winner { runner_up: worse.map(Box::new), ..winner })))
    }

    /// Its held-out failures, then passing cases of its own and of its rivals.
    fn nearest(&self, subject: &Subject) -> Vec<usize> {
        let of = |skills: &[SkillId]| -> Vec<usize> {
            let is_of =
                |case: &usize| self.verifier.cases.expected[*case].iter().any(|id| skills.contains(id));
            let is_wanted = |case: &usize| self.verifier.before(*case).passed() || self.options.shorten;
            self.input.cases.indices().into_iter().filter(is_wanted).filter(is_of).collect()
        };
        let failures = self.held_out(subject).take(NEAREST * 2 / 3);
        let own = failures.chain(of(&[subject.skill])).take(NEAREST);
        Vec::from_iter(BTreeSet::from_iter(own.chain(of(&subject.rivals).into_iter().take(NEAREST / 2))))
    }

    /// The winners that hold side by side, and what they do to every case.
    fn together(&mut self, mut winners: Vec<Winner>) -> Result<(Vec<Winner>, Effect), Error> {
        let (all, mut trials) = (self.verifier.cases.indices(), 0);
        while !winners.is_empty() {
            let objections = if trials == JOINT_TRIALS {
                let reason = format!("no set of drafts held together in {JOINT_TRIALS} trials");
                vec![Some(Objection::new(reason)); winners.len()]
            } else {
                match self.effect(&edited(&winners), &all)? {
                    Err(objection) => verdict::blame(&winners, &objection),
                    Ok(effect) => {
                        trials += 1;
                        let objections = self.objections(&mut winners, &effect, &all);
                        if objections.iter().all(Option::is_none) {
                            return Ok((winners, effect));
                        }
                        objections
                    }
                }
            };
            for (winner, objection) in std::mem::take(&mut winners).into_iter().zip(objections) {
                let Some(objection) = objection else {
                    winners.push(winner);
                    continue;
                };
                self.discard(&winner.edits, &objection);
                // The last trials are kept for the drafts that have held so far.
                winners.extend(winner.runner_up.filter(|_| trials < JOINT_TRIALS - 1).map(|next| *next));
            }
        }
        Ok(Default::default())
    }

    fn discard(&mut self, edits: &[(SkillId, String)], objection: &Objection) {
        for (skill, draft) in edits {
            let partner = edits.iter().find(|(other, _)| other != skill);
            let partner = partner.map(|(other, _)| format!("with a draft for {}, ", self.input.name(*other)));
            let (reason, is_for_an_error) =
                (partner.unwrap_or_default() + &objection.reason, objection.is_for_an_error);
            let discarded = Discarded { description: Some(draft.clone()), reason, is_for_an_error };
            self.discarded.entry(*skill).or_default().push(discarded);
        }
    }

    fn unchanged(&mut self, subject: &Subject, winners: &[Winner]) -> Result<Unchanged, Error> {
        let drafts = self.discarded.remove(&subject.skill).unwrap_or_default();
        let (cause, reason) = if !self.options.shorten && self.held_out(subject).next().is_none() {
            (Cause::TooFewCases, "A description quotes the failures that were to judge the drafts.")
        } else if self.is_done(subject, winners)? {
            (Cause::NotNeeded, "The proposals do without it.")
        } else if drafts.is_empty() {
            (Cause::NoDraftHeld, "It was passed over for a draft that did not hold. Try another --seed.")
        } else if drafts.iter().all(|draft| draft.is_for_an_error)
            || drafts.iter().any(|draft| draft.is_for_an_error && draft.description.is_some())
        {
            (Cause::NotJudged, "Errors left it undecided.")
        } else {
            (Cause::NoDraftHeld, "No draft held.")
        };
        Ok(Unchanged { skill: self.input.name(subject.skill).into(), cause, reason: reason.into(), drafts })
    }
}

fn edited(winners: &[Winner]) -> Edits {
    winners.iter().flat_map(|winner| winner.edits.clone()).collect()
}
