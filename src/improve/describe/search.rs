//! The loop: draft, screen, ask each draft once about its skill's cases, then judge the winners together on
//! all that they can affect.

mod estimate;
mod verdict;

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;

use super::leaks::Leaks;
use super::screen::Screen;
use super::subject::{Plan, Subject};
use super::{
    Answers, Discarded, Edits, Findings, Input, Objection, Options, prompt, reach, redirects, reply,
};
use crate::catalog::SkillId;
use crate::improve::edit::Draft;
use crate::improve::verifier::{Effect, Verifier};
use crate::progress::Progress;
use crate::replay::{Trial, Verdicts};
use crate::router::writer::Failure;
use crate::text::thousands;
use crate::{Error, dry_run};

/// A draft is first judged on at most this many cases of its skill.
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
    /// The judge over the drafts that it saw last.
    latest: Option<Trial<'a>>,
    /// The cases that some draft broke. The next is likely to break them too, so they are asked first.
    fragile: BTreeSet<usize>,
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
    /// If anything is proposed, `keep` is given the judge's answers.
    pub(crate) fn describe(
        &self,
        options: &Options,
        keep: &mut dyn FnMut(Answers<'_>),
    ) -> Result<(Findings, Draft), Error> {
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
        self.announce_first_answers(most, tasks.len());
        let verifier = Verifier::new(self.cases, self.judge.build, rounds, self.judge.stored, &bar)?;
        let is_unanswered = verifier.errors.len() == self.cases.cases.len();
        if let Some(first) = verifier.errors.first().filter(|_| is_unanswered && !dry_run::is_on()) {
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
        self.announce_drafts(&plan, &verifier, self.writer.uncached(&prompts), tasks.len(), rounds);
        let replies = self.writer.write(&prompts, |_, reply| reply::read(reply), self.progress)?;

        let screen = Screen::new(self, (!options.shorten).then_some(listing))?;
        let mut search = Search {
            input: self,
            options,
            plan: &plan,
            leaks: &leaks,
            verifier,
            verdicts: HashMap::default(),
            latest: None,
            fragile: BTreeSet::new(),
            screen,
            discarded: BTreeMap::new(),
        };
        let drafts = plan.subjects.iter().zip(replies.chunks(tasks.len()));
        let drafts: Vec<_> = drafts.map(|(subject, replies)| search.drafts(subject, replies)).collect();
        let winners = search.winners(&drafts)?;
        let (winners, effect, asked) = search.together(winners)?;
        let mut findings = search.findings(&winners, &effect, &asked)?;
        if let Some(after) = search.latest.filter(|_| !winners.is_empty()) {
            keep(Answers { before: search.verifier.into_base(), after });
        }
        findings.unchanged.append(&mut plan.unchanged);
        Ok((findings, self.with(&edited(&winners))?))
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
            let restored = fitting.and_then(|draft| {
                redirects::restored(self.input.catalog, subject.skill, draft, &subject.rivals, subject.limit)
            });
            let fitting = restored.as_deref().or(fitting);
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

    /// What the judge makes of `edits`, unless the screen objects first.
    ///
    /// The `stages` are ever more cases, and none is asked after one that shows a loss. A fix rests on one answer,
    /// unless it is held out and `confirms` is set.
    fn effect(
        &mut self,
        edits: &Edits,
        stages: &[&[usize]],
        confirms: bool,
    ) -> Result<Result<Effect, Objection>, Error> {
        let (variant, ids) =
            (self.input.with(edits)?.catalog, Vec::from_iter(edits.iter().map(|(id, _)| *id)));
        if let Some(objection) = self.screen.objection(&variant, &ids)? {
            return Ok(Err(objection));
        }
        let (mut trial, mut effect) = (self.verifier.trial(&variant)?, Effect::default());
        trial.verdicts = self.verdicts.remove(edits).unwrap_or_default();
        let last = stages.last().filter(|_| confirms).map(|cases| (cases, true));
        for (cases, confirms) in stages.iter().map(|cases| (cases, false)).chain(last) {
            let is_trusted = |case| !confirms || self.plan.holdout.is_shown(case);
            effect = self.verifier.effect_trusting(&mut trial, &ids, cases, &is_trusted)?;
            if self.loss(&effect).is_some() {
                break;
            }
        }
        self.fragile.extend(effect.broken.keys());
        self.verdicts.insert(edits.clone(), trial.verdicts.clone());
        self.latest = Some(trial);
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
            let effect = match self.effect(&edits, &[&cases], false)? {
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
        // The best comes last. Of equals, that is the one which keeps most redirects, and then the first.
        // Length counts only when shortening: few cases cannot show what a short repair leaves out.
        held.reverse();
        held.sort_by_cached_key(|(gain, winner)| {
            let (skill, draft) = &winner.edits[0];
            let targets = redirects::targets(self.input.catalog, *skill, draft);
            let kept = targets.iter().filter(|target| subject.redirects.contains(target)).count();
            (*gain, kept, self.options.shorten.then_some(Reverse(draft.len())))
        });
        Ok(held
            .into_iter()
            .fold(None, |worse, (_, winner)| Some(Winner { runner_up: worse.map(Box::new), ..winner })))
    }

    /// Its held-out failures, then passing cases of its own.
    fn nearest(&self, subject: &Subject) -> Vec<usize> {
        let is_wanted = |case: &usize| {
            self.verifier.cases.expected[*case].contains(&subject.skill)
                && (self.verifier.before(*case).passed() || self.options.shorten)
        };
        let own = self.input.cases.indices().into_iter().filter(is_wanted);
        Vec::from_iter(BTreeSet::from_iter(
            self.held_out(subject).take(NEAREST * 2 / 3).chain(own).take(NEAREST),
        ))
    }

    /// The winners that hold side by side, what they do, and the cases that they were judged on.
    fn together(&mut self, mut winners: Vec<Winner>) -> Result<(Vec<Winner>, Effect, Vec<usize>), Error> {
        let (subjects, mut trials) = (&self.plan.subjects, 0);
        let rivals = |skill| {
            subjects
                .iter()
                .filter(|subject| subject.skill == skill)
                .flat_map(|it| it.rivals.clone())
                .collect()
        };
        while !winners.is_empty() {
            let objections = if trials == JOINT_TRIALS {
                let reason = format!("no set of drafts passed together in {JOINT_TRIALS} trials");
                vec![Some(Objection::new(reason)); winners.len()]
            } else {
                let edits = edited(&winners);
                let mut all = BTreeSet::from_iter(reach::cases(self.input, &self.verifier, &edits, &rivals)?);
                all.extend(&self.fragile);
                // A fix may make up for a break, so the failures are asked along with the fragile cases.
                let is_first =
                    |case: &usize| self.fragile.contains(case) || self.verifier.before(*case).failed();
                let (first, all) =
                    (Vec::from_iter(all.iter().copied().filter(is_first)), Vec::from_iter(all));
                match self.effect(&edits, &[&first, &all], true)? {
                    Err(objection) => verdict::blame(&winners, &objection),
                    Ok(effect) => {
                        trials += 1;
                        let objections = self.objections(&mut winners, &effect, &all);
                        if objections.iter().all(Option::is_none) {
                            return Ok((winners, effect, all));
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
}

fn edited(winners: &[Winner]) -> Edits {
    winners.iter().flat_map(|winner| winner.edits.clone()).collect()
}
