//! Whether a skill has lost its ground: to a rival, or by saying too little.
//!
//! A skill's margin on a request is (own score - best rival's) / (own + best rival's), from -1 to 1. The requests
//! are its cases, and the sentences of its old description. One case flipping means nothing under a proxy, so the
//! rule reads means, and asks two things apart: what rivals gained with the skill held as it was, and what the
//! skill gave up with its rivals held. A rewrite lowers the second on the old sentences whether it is good or
//! bad, so there the bar is that next to nothing of the old meaning is left, or that the text is another skill's.
//!
//! A long rival dilutes what it copies, so the share of a skill's words that one rival newly holds counts too.
//! Three things are no contest: what a skill hands over while it keeps the rest, as in a split; the part of its name
//! that a new sibling shares; and words that many skills gain at once, which are boilerplate.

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
/// A rival that newly holds this share of a skill's words, by weight, has taken them in.
const ABSORBED: f32 = 0.35;
/// At this share it is a copy, whatever the margins say.
const COPIED: f32 = 0.75;
/// Short of a copy, a skill that keeps this margin is safe.
const SAFE: f32 = 0.55;
/// A skill is split when this share of its words moves to one rival.
const HANDED_OVER: f32 = 0.15;
/// A word that this many skills gain at once is boilerplate.
const BOILERPLATE: usize = 3;
/// Above this cosine with its old text, a skill is still itself, and what it dropped is handed over.
const STILL_ITSELF: f32 = 0.4;
/// Above this one with another skill's old text, it has that text.
const BORROWED: f32 = 0.8;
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
/// The share of such empty words in a text that is mostly filler, and in one that is padded.
const FILLER: f32 = 0.6;
const PADDED: f32 = 0.3;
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
        efficient effective quick easy done improve offer guidance information todo tbd description write etc \
        powerful flexible comprehensive versatile robust smart intelligent advanced seamless seamlessly reliable \
        modern innovative professional expert ultimate complete essential valuable important high quality excellent \
        solution result outcome value experience practice approach process workflow area aspect number array topic \
        goal objective challenge success streamline boost enhance empower enable leverage deliver achieve accomplish \
        optimize simplify ensure adapt tailored designed focus follow try faster industry day way people want \
        see detail documentation docs readme say information placeholder \
        功能 强大 灵活 高效 智能 助手 帮助 用户 提升 效率 轻松 完成 各种 日常 工作 任务 工具 通用 处理 提供 支持 相关 问题 实用";
    terms(words).into_iter().collect()
});

pub(super) struct Loss {
    /// Places in the pairs.
    pub skill: usize,
    pub rival: Option<usize>,
    pub is_own_doing: bool,
    /// It now has the rival's old text for its own.
    pub is_borrowed: bool,
    pub fails: bool,
    pub margins: [f32; 2],
    /// Those that show it best.
    pub requests: Vec<String>,
}

/// What the keenest rival took of a skill's words.
struct Taken {
    /// Of those that the skill still claims.
    share: f32,
    /// It also took some that the skill gave up.
    is_split: bool,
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
    let boilerplate = boilerplate(edited.iter().map(|place| sides(*place)));
    let vector = |place: usize, side: usize| {
        let mut terms = sides(place)[side].map(Version::whole).unwrap_or_default();
        terms.retain(|term| !boilerplate.contains(term));
        space.vector(terms)
    };
    let indices = [0, 1].map(|side| Index::new((0..pairs.len()).map(|place| vector(place, side))));
    let gains = Index::new(edited.iter().map(|place| vector(*place, 1).beyond(&vector(*place, 0))));
    let mut new_names = HashMap::<&str, Vec<usize>>::default();
    for place in &edited {
        if let [None, Some(new)] = sides(*place) {
            new.name.iter().for_each(|term| new_names.entry(term).or_default().push(*place));
        }
    }

    let loss = |place: usize| {
        let [Some(old), Some(new)] = sides(place) else { return None };
        let (was, is) = (vector(place, 0), vector(place, 1));
        let is_edited = edited.binary_search(&place).is_ok();
        if !is_edited && gains.scores(&was).iter().all(|score| *score < FAR / 2.0) {
            return None;
        }
        let of_rivals = |shares: Vec<f32>| {
            let shares = shares.into_iter().zip(&edited).filter(|(_, rival)| **rival != place);
            shares.map(|(share, _)| share).fold(0.0, f32::max)
        };
        let owner = best(indices[0].scores(&space.vector(new.described())).into_iter().enumerate());
        let is_borrowed = owner.is_some_and(|(owner, score)| {
            owner != place
                && score > BORROWED.max(was.cosine(&is) + NOTABLE_FALL)
                && was.cosine(&vector(owner, 0)) < BORROWED
        });
        let is_itself = !is_borrowed && was.cosine(&is) > STILL_ITSELF;
        let is_family = |term: &str| {
            new_names.get(term).is_some_and(|places| places.iter().any(|at| *at != place))
                && old.name.iter().any(|own| own == term)
        };
        let is_claimed =
            |term: &&str| !boilerplate.contains(term) && !is_family(term) && (!is_itself || is.has(term));
        let taken = Taken {
            share: of_rivals(
                gains.shares(&space.vector(old.described().into_iter().filter(is_claimed).collect())),
            ),
            is_split: is_itself && of_rivals(gains.shares(&was.clone().beyond(&is))) > HANDED_OVER,
        };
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
            let terms: Vec<_> = terms.iter().map(String::as_str).filter(is_claimed).collect();
            trial(text.as_str(), terms.len() as f32, space.vector(terms))
        });
        let on_cases = cases.get(pairs[place].id()).into_iter().flatten().map(|intent| {
            trial(intent, 1.0, space.vector(terms(intent).iter().map(String::as_str).collect()))
        });
        let (sentences, on_cases): (Vec<_>, Vec<_>) = (sentences.collect(), on_cases.collect());
        let evidence = Some(&on_cases[..]).filter(|trials| trials.len() >= ENOUGH_CASES);
        let own = if is_borrowed { Some(true) } else { by_itself(old, new, &space, evidence) };
        let verdicts = [(false, to_rivals(&sentences, &taken, evidence)), (true, own)];
        let (is_own_doing, fails) = verdicts
            .into_iter()
            .filter_map(|(own, fails)| Some((own, fails?)))
            .max_by_key(|(own, fails)| (*fails, !own))?;
        let loss = describe(place, is_own_doing, fails, &sentences, &on_cases, &edited);
        Some(match owner.filter(|_| is_borrowed && is_own_doing) {
            Some((owner, _)) => Loss { rival: Some(owner), is_borrowed, ..loss },
            None => loss,
        })
    };
    (0..pairs.len()).into_par_iter().filter_map(loss).collect()
}

fn boilerplate<'a>(edits: impl Iterator<Item = [Option<&'a Version<'a>>; 2]>) -> HashSet<&'a str> {
    let mut gained_by = HashMap::<&str, usize>::default();
    for edit in edits {
        let [Some(old), Some(new)] = edit.map(|side| side.map(|it| HashSet::from_iter(it.whole()))) else {
            continue;
        };
        new.difference(&old).for_each(|term| *gained_by.entry(term).or_default() += 1);
    }
    gained_by.into_iter().filter(|(_, skills)| *skills >= BOILERPLATE).map(|(term, _)| term).collect()
}

/// Whether what rivals gained fails the gate; `None` when it is not worth a note.
fn to_rivals(sentences: &[Trial<'_>], taken: &Taken, cases: Option<&[Trial<'_>]>) -> Option<bool> {
    let (fell, left) = (fall(sentences, NEW_RIVALS), mean(sentences, NEW_RIVALS));
    let fell_on_cases = cases.map_or(0.0, |cases| fall(cases, NEW_RIVALS));
    let is_halved = fell > NOTABLE_FALL && fell > left;
    let is_absorbed = taken.share > ABSORBED && fell > FAR && left < SAFE;
    let is_contested = is_absorbed || is_halved || (fell > FALL && left < CONTESTED);
    let fails = (taken.share > COPIED && fell > FAR)
        || (is_contested && !taken.is_split)
        || (fell_on_cases > FALL_ON_CASES && fell > FAR);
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
    let words = new.described();
    let empty =
        words.iter().filter(|term| EMPTY_WORDS.contains(**term)).count() as f32 / words.len().max(1) as f32;
    let is_cut = has <= 1 || kept < STILL_ITSELF || words.len() * 3 <= old.described().len();
    let is_stub = (is_cut && has < SUBSTANCE && has * 3 <= had) || (has < SUBSTANCE * 2 && has * 6 <= had);
    let says_too_little = is_stub || (kept < REWRITTEN && empty > FILLER);
    let is_astray = match fell_on_cases {
        Some(fell) => fell > FALL_ON_CASES || (kept < REWRITTEN && fell > NOTABLE_FALL),
        None => kept < UNRELATED && !is_on_its_name && (has < had || empty > PADDED),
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
        is_borrowed: false,
        fails,
        margins: [AS_IT_WAS, AS_IT_IS].map(|when| mean(sentences, when)),
        requests: showing.iter().take(SHOWN).map(|trial| trial.text.to_owned()).collect(),
    }
}
