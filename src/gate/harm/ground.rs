//! Whether a skill has lost its ground: to a rival, or by saying too little.
//!
//! A skill's margin on a request is (own score - best rival's) / (own + best rival's), from -1 to 1. The requests
//! are its cases, and the sentences of its old description. One case flipping means nothing under a proxy, so the
//! rule reads means, and asks two things apart: what rivals gained with the skill held as it was, and what the
//! skill gave up with its rivals held. A rewrite lowers the second on the old sentences whether it is good or
//! bad, so there the bar is that next to nothing of the old meaning is left.

use std::sync::LazyLock;

use foldhash::{HashMap, HashSet};
use rayon::prelude::*;

use super::pairs::{Pair, Version};
use super::space::{Index, Space, Vector, best, terms};

/// A rival takes the ground when the margin falls by this much, and ends below `CONTESTED`.
const FALL: f32 = 0.25;
const CONTESTED: f32 = 0.42;
/// A smaller fall is a note, unless it halves the margin.
const NOTABLE_FALL: f32 = 0.12;
/// On cases, whose words are further from any description, margins swing more.
const FALL_ON_CASES: f32 = 0.3;
/// Fewer cases than this are no evidence.
const ENOUGH_CASES: usize = 5;
/// Below this cosine, a description is no longer the old one reworded.
const REWRITTEN: f32 = 0.25;
/// Below this one, it has nothing to do with the old one or the name.
const UNRELATED: f32 = 0.08;
/// A description needs this many words that could not be said of any skill.
const SUBSTANCE: usize = 4;
/// A text this far from a skill's cannot take its ground.
const FAR: f32 = 0.05;
const SHOWN: usize = 3;

static EMPTY_WORDS: LazyLock<HashSet<String>> = LazyLock::new(|| {
    let words = "\
        skill tool utility helper assistant agent user assist assistance support provide handle perform manage make \
        work task job thing stuff item matter request question problem issue activity operation need needed \
        useful helpful handy good great nice best better general generic common various different many several \
        miscellaneous misc wide broad range variety lot kind sort type purpose everyday daily routine basic simple \
        relevant related appropriate applicable suitable necessary required situation case scenario context time \
        something anything everything whenever things ask capability feature functionality productivity \
        efficient effective quick easy done improve offer guidance information todo tbd description write etc";
    terms(words).into_iter().collect()
});

pub(super) struct Loss {
    /// Places in the pairs.
    pub skill: usize,
    pub rival: Option<usize>,
    pub is_own_doing: bool,
    pub fails: bool,
    pub margins: [f32; 2],
    /// Those that show it best.
    pub requests: Vec<String>,
}

/// One request, scored before and after.
struct Trial<'a> {
    text: &'a str,
    weight: f32,
    own: [f32; 2],
    rival: [f32; 2],
    rival_now: Option<usize>,
}

impl Trial<'_> {
    /// With the skill and its rivals each taken before (0) or after (1).
    fn margin(&self, (own, rival): (usize, usize)) -> f32 {
        let (own, rival) = (self.own[own], self.rival[rival]);
        if own + rival > 0.0 { (own - rival) / (own + rival) } else { 0.0 }
    }
}

const AS_IT_WAS: (usize, usize) = (0, 0);
const NEW_RIVALS: (usize, usize) = (0, 1);
const NEW_SELF: (usize, usize) = (1, 0);
const AS_IT_IS: (usize, usize) = (1, 1);

fn mean(trials: &[Trial<'_>], when: (usize, usize)) -> f32 {
    let weight: f32 = trials.iter().map(|trial| trial.weight).sum();
    trials.iter().map(|trial| trial.weight * trial.margin(when)).sum::<f32>() / weight.max(f32::EPSILON)
}

fn fall(trials: &[Trial<'_>], when: (usize, usize)) -> f32 {
    mean(trials, AS_IT_WAS) - mean(trials, when)
}

/// `cases` holds the requests that expect each skill, by its id today.
pub(super) fn losses(pairs: &[Pair<'_>], cases: &HashMap<&str, Vec<&str>>) -> Vec<Loss> {
    fn listed<'a>(version: &'a Option<Version<'a>>) -> Option<&'a Version<'a>> {
        version.as_ref().filter(|version| version.state.is_listed())
    }
    let sides = |place: usize| [listed(&pairs[place].before), listed(&pairs[place].after)];
    let is_edited = |place: usize| matches!(sides(place), [old, Some(new)] if old.is_none_or(|old| old.whole() != new.whole()));
    let edited: Vec<_> = (0..pairs.len()).filter(|place| is_edited(*place)).collect();
    if edited.is_empty() {
        return Vec::new();
    }
    let space = Space::new(pairs.iter().filter_map(|pair| listed(&pair.before)).map(Version::whole));
    let vector =
        |place: usize, side: usize| sides(place)[side].map(|it| space.vector(it.whole())).unwrap_or_default();
    let indices = [0, 1].map(|side| Index::new((0..pairs.len()).map(|place| vector(place, side))));
    let edits = Index::new(edited.iter().map(|place| vector(*place, 1)));

    let loss = |place: usize| {
        let [Some(old), Some(new)] = sides(place) else { return None };
        if !edited.contains(&place) && edits.scores(&vector(place, 0)).iter().all(|score| *score < FAR) {
            return None;
        }
        let trial = |text, weight, probe: Vector<'_>| {
            let scores = indices.each_ref().map(|index| index.scores(&probe));
            let rivals = scores
                .each_ref()
                .map(|all| best(all.iter().copied().enumerate().filter(|(at, _)| *at != place)));
            let (own, rival) =
                (scores.map(|all| all[place]), rivals.map(|rival| rival.map_or(0.0, |(_, score)| score)));
            Trial {
                text,
                weight,
                own,
                rival,
                rival_now: rivals[1].filter(|(_, score)| *score > 0.0).map(|(at, _)| at),
            }
        };
        let sentences = old.sentences.iter().map(|(text, terms)| {
            trial(text.as_str(), terms.len() as f32, space.vector(terms.iter().map(String::as_str).collect()))
        });
        let on_cases = cases.get(pairs[place].id()).into_iter().flatten().map(|intent| {
            trial(intent, 1.0, space.vector(terms(intent).iter().map(String::as_str).collect()))
        });
        let (sentences, on_cases): (Vec<_>, Vec<_>) = (sentences.collect(), on_cases.collect());
        let evidence = Some(&on_cases[..]).filter(|trials| trials.len() >= ENOUGH_CASES);
        let verdicts =
            [(false, to_rivals(&sentences, evidence)), (true, by_itself(old, new, &space, evidence))];
        let (is_own_doing, fails) = verdicts
            .into_iter()
            .filter_map(|(own, fails)| Some((own, fails?)))
            .max_by_key(|(own, fails)| (*fails, !own))?;
        Some(describe(place, is_own_doing, fails, &sentences, &on_cases, &edited))
    };
    (0..pairs.len()).into_par_iter().filter_map(loss).collect()
}

/// Whether what rivals gained fails the gate; `None` when it is not worth a note.
fn to_rivals(sentences: &[Trial<'_>], cases: Option<&[Trial<'_>]>) -> Option<bool> {
    let (fell, left) = (fall(sentences, NEW_RIVALS), mean(sentences, NEW_RIVALS));
    let fell_on_cases = cases.map_or(0.0, |cases| fall(cases, NEW_RIVALS));
    let is_halved = fell > NOTABLE_FALL && fell > left;
    let fails =
        (fell > FALL && left < CONTESTED) || is_halved || (fell_on_cases > FALL_ON_CASES && fell > FAR);
    (fails || fell.max(fell_on_cases / 2.0) > NOTABLE_FALL).then_some(fails)
}

/// The same for what the skill's own description gave up.
fn by_itself(
    old: &Version<'_>,
    new: &Version<'_>,
    space: &Space<'_>,
    cases: Option<&[Trial<'_>]>,
) -> Option<bool> {
    // The budget took it, which is a finding of its own.
    if new.state.text().is_empty() && !new.state.description.is_empty() {
        return None;
    }
    let substance = |version: &Version<'_>| {
        let said = version
            .described()
            .into_iter()
            .filter(|term| !EMPTY_WORDS.contains(*term) && !version.name.iter().any(|name| name == term));
        said.collect::<HashSet<_>>().len()
    };
    let (had, has) = (substance(old), substance(new));
    if old.described() == new.described() || had == 0 {
        return None;
    }
    let now = space.vector(new.described());
    let kept = now.cosine(&space.vector(old.described()));
    let is_on_its_name = now.cosine(&space.vector(new.name.iter().map(String::as_str).collect())) > UNRELATED;
    let fell_on_cases = cases.map(|cases| fall(cases, NEW_SELF));
    let says_too_little = has < SUBSTANCE && has * 3 <= had;
    let is_astray = match fell_on_cases {
        Some(fell) => fell > FALL_ON_CASES || (kept < REWRITTEN && fell > NOTABLE_FALL),
        None => kept < UNRELATED && !is_on_its_name && has < had,
    };
    let fails = says_too_little || is_astray;
    (fails || kept < REWRITTEN || fell_on_cases > Some(NOTABLE_FALL)).then_some(fails)
}

fn describe(
    skill: usize,
    is_own_doing: bool,
    fails: bool,
    sentences: &[Trial<'_>],
    cases: &[Trial<'_>],
    edited: &[usize],
) -> Loss {
    let when = if is_own_doing { NEW_SELF } else { NEW_RIVALS };
    let lost = |trial: &Trial<'_>| trial.margin(AS_IT_WAS) - trial.margin(when);
    // Real requests show it better than the description's own sentences.
    let mut showing = Vec::new();
    for trials in [cases, sentences] {
        let mut hit: Vec<_> = trials.iter().filter(|trial| lost(trial) > FAR).collect();
        hit.sort_by(|a, b| (b.weight * lost(b)).total_cmp(&(a.weight * lost(a))));
        showing.extend(hit);
    }
    let mut gains = std::collections::BTreeMap::<usize, f32>::new();
    for trial in &showing {
        if let Some(rival) = trial
            .rival_now
            .filter(|rival| if is_own_doing { trial.rival[1] > REWRITTEN } else { edited.contains(rival) })
        {
            *gains.entry(rival).or_default() += trial.weight * trial.rival[1];
        }
    }
    Loss {
        skill,
        rival: best(gains.into_iter()).map(|(rival, _)| rival),
        is_own_doing,
        fails,
        margins: [AS_IT_WAS, AS_IT_IS].map(|when| mean(sentences, when)),
        requests: showing.iter().take(SHOWN).map(|trial| trial.text.to_owned()).collect(),
    }
}
