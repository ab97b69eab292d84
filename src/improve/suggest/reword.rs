//! Where no model sees a trigger: which words a description lacks, and which sentences of rivals attract.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use serde::Serialize;

use super::{SuggestInput, Suggestion, Unfixed, beyond_wording, failing};
use crate::Error;
use crate::catalog::{Catalog, Citation, Field, Passage, Skill, SkillId};
use crate::diagnostic::Source;
use crate::improve::edit::Draft;
use crate::improve::verifier::{Build, CaseRef, Effect, Verifier};
use crate::improve::words::{self, Unshown};
use crate::text::{self, WordKind};

const MOST_WORDS: usize = 12;

/// A word is no use to a skill when fewer than one in this many of the requests that hold it are the skill's.
const LEAST_OWN: usize = 3;

/// What stands between one skill and its requests.
#[derive(Debug, Serialize)]
pub(crate) struct Rewording {
    /// Null for the requests that only fail because a skill fires.
    pub skill: Option<Arc<str>>,
    /// Of its description.
    #[serde(flatten)]
    pub source: Option<Source>,
    pub cases: Vec<CaseRef>,
    /// The commonest first.
    pub lacks: Vec<Lacking>,
    /// Those that the description has only in a part that the agent does not show, which `lacks` leaves out.
    pub unshown: Vec<Lacking>,
    #[serde(skip)]
    pub why_unshown: &'static str,
    pub rivals: Vec<Attraction>,
}

#[derive(Debug, Serialize)]
pub(crate) struct Lacking {
    pub word: String,
    pub requests: usize,
}

/// A sentence, or the name, of a skill that fired and should not have.
#[derive(Debug, Serialize)]
pub(crate) struct Attraction {
    pub skill: Arc<str>,
    pub field: Field,
    pub text: String,
    #[serde(flatten)]
    pub source: Source,
    pub requests: usize,
}

/// The stems of a request's topic words, each with its spelling.
type Topics = BTreeMap<String, String>;

impl SuggestInput<'_> {
    /// Advice and no edit: only its author can say what a description may claim.
    pub(crate) fn reword(&self, build: Build<'_>) -> Result<Suggestion, Error> {
        let cases = self.cases;
        let verifier = Verifier::offline(cases, build)?;
        let (mut groups, mut unfixed) = (BTreeMap::<Option<SkillId>, Vec<usize>>::new(), Vec::new());
        for case in failing(&verifier, self.only.as_ref()) {
            let verdict = verifier.before(case);
            let (lacking, intruders) = (cases.lacking(case, verdict), cases.intruders(case, verdict));
            let name = |skill: SkillId| cases.catalog.skill(skill).name();
            let reason = match (beyond_wording(cases, case, verdict), lacking.first(), intruders.first()) {
                (Some(reason), ..) => reason,
                (None, Some(skill), _) => {
                    lacking.iter().for_each(|skill| groups.entry(Some(*skill)).or_default().push(case));
                    format!("The description of {} does not win it.", name(*skill))
                }
                (None, None, Some(skill)) => {
                    groups.entry(None).or_default().push(case);
                    format!("The description of {} attracts it.", name(*skill))
                }
                (None, None, None) => super::WRONG_ORDER.to_owned(),
            };
            let is_unloaded = super::unloaded(cases, case, verdict).is_some();
            unfixed.push(Unfixed {
                case: verifier.cite(case),
                outcome: verdict.outcome,
                reason,
                is_unloaded,
            });
        }

        let barred = self.made_up_words();
        // Of two spellings of a stem, the first stays.
        let topics_of = |intent: &String| words::request_topics(intent, &barred).into_iter().rev().collect();
        let topics: Vec<Topics> = self.masked.iter().map(topics_of).collect();
        let mut holders = HashMap::<&str, Vec<usize>>::default();
        for (case, stems) in topics.iter().enumerate() {
            stems.keys().for_each(|stem| holders.entry(stem).or_default().push(case));
        }
        let advise = |(id, own): (Option<SkillId>, Vec<usize>)| {
            let skill = id.map(|id| cases.catalog.skill(id));
            let is_telling = |stem: &str| {
                let is_own = |case: &&usize| id.is_some_and(|id| cases.expected[**case].contains(&id));
                holders[stem].iter().filter(is_own).count() * LEAST_OWN >= holders[stem].len()
            };
            let requests: Vec<_> = own.iter().map(|case| &topics[*case]).collect();
            let takers = own.iter().flat_map(|case| {
                let intruders = cases.intruders(*case, verifier.before(*case)).into_iter();
                intruders.map(|id| (id, &topics[*case], &*cases.requests[*case].normalized))
            });
            let part = skill.and_then(Unshown::of);
            let is_unshown = |stem: &str| part.as_ref().is_some_and(|part| part.stems.contains(stem));
            let words = |unshown: bool| {
                let is_wanted = |stem: &str| is_unshown(stem) == unshown && (unshown || is_telling(stem));
                skill.map(|skill| lacking(skill, &requests, is_wanted)).unwrap_or_default()
            };
            Rewording {
                skill: skill.map(|skill| Arc::clone(&skill.name)),
                source: skill.map(|skill| skill.source_of("description")),
                lacks: words(false),
                unshown: words(true),
                why_unshown: part.as_ref().map_or("", |part| part.cause),
                rivals: attractions(cases.catalog, takers),
                cases: own.iter().map(|case| verifier.cite(*case)).collect(),
            }
        };
        let mut rewordings: Vec<_> = groups.into_iter().map(advise).collect();
        rewordings.sort_by_key(|one| (one.skill.is_none(), Reverse(one.cases.len())));
        Ok(Suggestion {
            edits: Vec::new(),
            rewordings,
            in_sample: verifier.tally(&Effect::default(), cases.indices()).into(),
            cross_validated: None,
            unfixed,
            was_capped: false,
            draft: Draft::new(cases.catalog),
        })
    }
}

/// The words that several requests share, which belong to their kind, and those of a request that shares none.
fn lacking(skill: &Skill, requests: &[&Topics], is_telling: impl Fn(&str) -> bool) -> Vec<Lacking> {
    let known = words::listed_stems(skill);
    let mut found = BTreeMap::<&str, Lacking>::new();
    for (stem, word) in requests.iter().copied().flatten().filter(|(stem, _)| !known.contains(*stem)) {
        found.entry(stem).or_insert_with(|| Lacking { word: word.clone(), requests: 0 }).requests += 1;
    }
    found.retain(|stem, _| is_telling(stem));
    let is_shared = |stem: &String| found.get(&**stem).is_some_and(|word| word.requests > 1);
    let alone = requests.iter().filter(|request| !request.keys().any(is_shared));
    let of_alone: HashSet<&str> = alone.flat_map(|request| request.keys()).map(String::as_str).collect();
    found.retain(|stem, word| word.requests > 1 || of_alone.contains(stem));
    let mut found: Vec<_> = found.into_values().collect();
    found.sort_by_key(|word| Reverse(word.requests));
    let mut spellings = HashSet::default();
    found.into_iter().filter(|word| spellings.insert(word.word.clone())).take(MOST_WORDS).collect()
}

/// For each rival and a request that it took, its sentence with most of the request's words.
fn attractions<'a>(
    catalog: &Catalog,
    taken: impl Iterator<Item = (SkillId, &'a Topics, &'a str)>,
) -> Vec<Attraction> {
    let mut found: Vec<Attraction> = Vec::new();
    for (id, request, normalized) in taken {
        let rival = catalog.skill(id);
        let passages = rival.passages();
        let sentences =
            passages.iter().flat_map(|passage| text::sentences(&passage.text).map(move |one| (passage, one)));
        // A router also matches words that are no topic, such as "says".
        let others =
            text::words(normalized).into_iter().filter(|word| WordKind::of(word) != WordKind::Function);
        let others: HashSet<_> = others.map(|word| text::with_stem(word, str::to_owned)).collect();
        let shared = |sentence: &str| {
            let sentence = text::normalize(sentence);
            let stems: HashSet<_> = words::stems(&sentence).into_iter().collect();
            let is_other = |word: &&str| text::with_stem(word, |stem| others.contains(stem));
            (
                request.keys().filter(|stem| stems.contains(*stem)).count(),
                text::words(&sentence).into_iter().filter(is_other).count(),
            )
        };
        // A sentence is easier to change than a name. With no word in common, the first says what the skill is.
        let best = sentences
            .min_by_key(|(passage, sentence)| (Reverse(shared(sentence)), passage.field == Field::Name));
        let Some((passage, sentence)) = best else { continue };
        let text = sentence.split_whitespace().collect::<Vec<_>>().join(" ");
        match found.iter_mut().find(|known| known.skill == rival.name && known.text == text) {
            Some(known) => known.requests += 1,
            None => {
                let cited = catalog.cite(id, Passage { text: text.clone(), ..passage.clone() });
                found.extend(cited.into_iter().next().map(|Citation { field, source, .. }| Attraction {
                    skill: Arc::clone(&rival.name),
                    field,
                    text,
                    source,
                    requests: 1,
                }));
            }
        }
    }
    found.sort_by_key(|one| Reverse(one.requests));
    found
}
