//! Which phrases of a request would make a good trigger for a skill?
//!
//! Never grammar alone. Words that the skill's own text uses count most, and a single word must be long
//! and belong to no other skill.

use std::ops::Range;

use foldhash::{HashMap, HashSet};
use rayon::prelude::*;

use super::index::PhraseIndex;
use crate::catalog::{Catalog, Field, Passage, SkillId};
use crate::improve::words::{self, Role, Run, is_determiner};
use crate::text::{self, is_among};

const LONGEST_PHRASE: usize = 4;

/// A request says what it wants early; the rest of a long one is pasted material.
const WORDS_READ: usize = 80;

/// Grammar that a trigger may open with, close with, and had better not hold.
const OPENERS: &str = "my our what what's how when where where's who who's which why";
const CLOSERS: &str = "this up out off down over";
const NARRATIVE: &str =
    "is are was were am be been has have had I i'm i've you he she it we they that who not";

/// How far a word in each part of a skill vouches for a phrase.
const IN_NAME: f32 = 1.3;
const IN_SUMMARY: f32 = 1.0;
const IN_BODY: f32 = 0.4;

/// What the library's own text says about each skill.
pub(super) struct Vocabulary {
    /// For each skill, its stems and how far each vouches.
    stems: Vec<HashMap<String, f32>>,
    /// For each skill, the longer words of its name, description and triggers.
    spellings: Vec<HashSet<String>>,
    /// How many skills have a stem in their name, description or triggers.
    spread: HashMap<String, usize>,
    passages: PhraseIndex,
    owners: Vec<(SkillId, Field)>,
}

/// A phrase, rated as a trigger of one skill.
#[derive(Debug, Clone)]
pub(super) struct Rated {
    pub phrase: String,
    pub normalized: String,
    /// Its topic words. Phrases that agree in these are the same to a ranking router.
    pub stems: Vec<String>,
    pub quality: f32,
    /// The skill's own text has one of its topic words.
    pub supported: bool,
    /// How many cases must hold it before it counts as more than a common word.
    pub cases_needed: usize,
}

impl Vocabulary {
    pub(super) fn new(catalog: &Catalog) -> Self {
        let read = |skill: &crate::catalog::Skill| {
            let mut passages = skill.passages();
            let (text, source) = (skill.body().to_owned(), skill.source.clone());
            passages.push(Passage { field: Field::Body, text, source });
            let mut stems: HashMap<String, f32> = HashMap::default();
            for passage in &mut passages {
                passage.text = text::normalize(&passage.text);
                let weight = match passage.field {
                    Field::Name => IN_NAME,
                    Field::Body => IN_BODY,
                    _ => IN_SUMMARY,
                };
                for (stem, _) in words::topics(&passage.text) {
                    stems.entry(stem).and_modify(|known| *known = known.max(weight)).or_insert(weight);
                }
            }
            (passages, stems)
        };
        let (passages, stems): (Vec<_>, Vec<_>) = catalog.skills.par_iter().map(read).unzip();
        let mut spread: HashMap<String, usize> = HashMap::default();
        for (stem, _) in stems.iter().flatten().filter(|(_, weight)| **weight >= IN_SUMMARY) {
            *spread.entry(stem.clone()).or_default() += 1;
        }
        let spellings_in = |own: &Vec<Passage>| {
            let summary = own.iter().filter(|passage| passage.field != Field::Body);
            summary
                .flat_map(|passage| passage.text.split(' '))
                .filter(|word| word.len() > 3)
                .map(str::to_owned)
                .collect()
        };
        let owners = catalog.skills().zip(&passages);
        Self {
            owners: owners.flat_map(|((id, _), own)| own.iter().map(move |one| (id, one.field))).collect(),
            passages: PhraseIndex::new(passages.iter().flatten().map(|passage| passage.text.as_str())),
            spellings: passages.iter().map(spellings_in).collect(),
            stems,
            spread,
        }
    }

    /// How far the skill's own text vouches for a stem, less when other skills have it too.
    pub(super) fn support(&self, skill: SkillId, stem: &str) -> f32 {
        self.weight(skill, stem) / (1.0 + 0.3 * self.rivals(skill, stem) as f32).sqrt()
    }

    fn weight(&self, skill: SkillId, stem: &str) -> f32 {
        self.stems[skill.index()].get(stem).copied().unwrap_or(0.0)
    }

    fn rivals(&self, skill: SkillId, stem: &str) -> usize {
        let is_own = self.weight(skill, stem) >= IN_SUMMARY;
        self.spread.get(stem).map_or(0, |skills| skills - usize::from(is_own))
    }

    /// The runs of a masked request, without its dates, slips and names: capitalised words that the skill does not use.
    pub(super) fn runs<'a>(
        &self,
        skill: SkillId,
        request: &'a str,
        barred: &HashSet<String>,
    ) -> Vec<Run<'a>> {
        let is_title = request.split(' ').filter(|word| word.starts_with(char::is_lowercase)).count() == 0;
        let is_excluded = |word: &str, opens_sentence: bool| {
            let normalized = text::normalize(word);
            let is_name = word.starts_with(char::is_uppercase)
                && (word.len() == 2 || word.contains(char::is_lowercase));
            let is_foreign = || words::topics(&normalized).any(|(stem, _)| self.support(skill, &stem) == 0.0);
            barred.contains(&normalized)
                || words::is_date(&normalized)
                || (self.is_slip(skill, &normalized) && is_foreign())
                || (is_name && !opens_sentence && !is_title && is_foreign())
        };
        let (mut runs, mut read) = (words::runs(request, &is_excluded), 0);
        runs.retain_mut(|run| {
            run.tokens.truncate(WORDS_READ.saturating_sub(read));
            read += run.tokens.len();
            !run.tokens.is_empty()
        });
        runs
    }

    /// Whether the word is one of the skill's with two letters swapped or one dropped, and no skill's own.
    fn is_slip(&self, skill: SkillId, word: &str) -> bool {
        let is_near = |own: &String| {
            let is_swap = own.len() == word.len() && own.chars().all(|c| word.contains(c));
            (is_swap || own.len() == word.len() + 1) && strsim::osa_distance(own, word) == 1
        };
        word.len() > 3
            && word.is_ascii()
            && self.spellings[skill.index()].iter().any(is_near)
            && words::topics(word).any(|(stem, _)| !self.spread.contains_key(&stem))
    }

    /// The spans of a run that could be a new trigger.
    pub(super) fn rate_all<'a>(&'a self, skill: SkillId, run: &'a Run<'_>) -> impl Iterator<Item = Rated> {
        run.spans(LONGEST_PHRASE).filter_map(move |span| self.rate(skill, run, span))
    }

    fn rate(&self, skill: SkillId, run: &Run<'_>, span: Range<usize>) -> Option<Rated> {
        let form = form(run, span.clone())?;
        let phrase = run.phrase(span.clone());
        let normalized = text::normalize(&phrase);
        let stems: Vec<_> = if run.tokens[span.start].is_character {
            words::stems(&normalized)
        } else {
            let topic_words = span.clone().filter(|token| run.tokens[*token].role == Role::Topic);
            topic_words.flat_map(|token| words::stems(&text::normalize(&run.word(token)))).collect()
        };
        if stems.is_empty() {
            return None;
        }
        let (mut quoted, mut rivalled) = (false, false);
        for (owner, field) in self.passages.holding(&normalized).map(|passage| self.owners[passage]) {
            match (owner == skill, field) {
                (true, _) => quoted = true,
                // It would fire whenever that trigger does.
                (false, Field::Trigger) => return None,
                (false, Field::Body) => {}
                (false, _) => rivalled = true,
            }
        }
        let supports: Vec<_> = stems.iter().map(|stem| self.support(skill, stem)).collect();
        let best = supports.iter().copied().fold(0.0, f32::max);
        let mut quality = form + 1.5 * best + 0.5 * (supports.iter().sum::<f32>() - best).min(1.0);
        quality += if quoted && span.len() > 1 { 0.8 } else { 0.0 } - if rivalled { 1.5 } else { 0.0 };
        let cases_needed = match stems.as_slice() {
            [stem] => {
                let is_bare =
                    span.len() == 1 || (span.len() == 2 && is_among(&run.word(span.start), "my our"));
                quality -= if is_bare { 1.4 } else { 0.9 };
                self.cases_needed_by_one_word(skill, stem, &normalized, span.len() == 1)?
            }
            _ => {
                // Longer words are rarer, and so fire on less by accident.
                let shortest = stems.iter().map(String::len).min().unwrap_or(0);
                quality += 0.04 * shortest.min(8) as f32 - 0.45 * (stems.len() - 2) as f32;
                1
            }
        };
        Some(Rated { phrase, normalized, stems, quality, supported: best >= IN_BODY, cases_needed })
    }

    /// A phrase with one topic word fires on nearly all that the word does, which no fixture may show.
    fn cases_needed_by_one_word(
        &self,
        skill: SkillId,
        stem: &str,
        phrase: &str,
        is_alone: bool,
    ) -> Option<usize> {
        let weight = self.weight(skill, stem);
        let is_exclusive = self.rivals(skill, stem) == 0;
        if !is_alone {
            return Some(if weight >= IN_SUMMARY && self.rivals(skill, stem) <= 1 { 1 } else { 2 });
        }
        let is_long = phrase.len() >= 8 || (!phrase.is_ascii() && phrase.len() >= 6);
        match (is_exclusive, is_long) {
            (true, true) if weight >= IN_NAME => Some(1),
            (true, true) if weight >= IN_SUMMARY => Some(2),
            (true, true) => Some(3),
            _ => None,
        }
    }
}

/// How much a span reads like a phrase, rather than a scrap of a sentence; `None` when it does not.
fn form(run: &Run<'_>, span: Range<usize>) -> Option<f32> {
    let (first, last) = (span.start, span.end - 1);
    let role = |token: usize| run.tokens.get(token).map(|token| token.role);
    let opens = (0..first).all(|token| role(token) == Some(Role::Grammar));
    let mut form = 0.0;
    match role(first)? {
        Role::Topic => {}
        // "check the flight delays" says no more than "flight delays", and matches less.
        Role::Light if span.clone().filter(|token| role(*token) == Some(Role::Topic)).count() > 1 => {
            form -= 0.45
        }
        Role::Light => form -= 0.1,
        Role::Grammar if is_among(&run.word(first), OPENERS) => form -= 0.3,
        Role::Grammar => return None,
    }
    match role(last)? {
        Role::Topic => {}
        Role::Light => form -= 0.6,
        Role::Grammar
            if is_among(&run.word(last), CLOSERS)
                && span.len() == 2
                && (opens || run.word(last) != "this") =>
        {
            form -= 0.2
        }
        Role::Grammar => return None,
    }
    if run.tokens[first].is_character {
        return Some(form - if span.len().is_multiple_of(2) { 0.0 } else { 0.8 });
    }
    for word in
        (first + 1..last).filter(|token| role(*token) != Some(Role::Topic)).map(|token| run.word(token))
    {
        form -= match word {
            word if is_determiner(&word) => 0.05,
            word if word == "i" || is_among(&word, NARRATIVE) || word.contains('\'') => 0.6,
            _ => 0.3,
        };
    }
    // Cutting a compound such as "report links" leaves half a thought.
    form -= if role(last + 1) == Some(Role::Topic) { 0.55 } else { 0.0 };
    form -= if first > 0 && role(first - 1) == Some(Role::Topic) { 0.2 } else { 0.0 };
    // A request tends to open with what it wants done.
    Some(form + if opens { 0.2 } else { 0.0 })
}
