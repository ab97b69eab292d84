//! Which of a skill's words drew a request, and where they are written.

use super::corpus::Span;
use super::{Corpus, WordId};
use crate::catalog::SkillId;
use crate::router::Evidence;
use crate::text::{WordKind, is_unspaced};

/// What a word of a skill did for a request.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Match {
    /// Tells apart the request's words.
    pub request_word: usize,
    pub score: f32,
}

#[derive(Clone, Copy)]
struct Found {
    /// The passage, among the skill's.
    span: usize,
    word: WordId,
    matched: Match,
}

impl Corpus {
    /// Credits each word of the request to one passage of `skill`, taking the weightiest passage
    /// first. Grammar is shown only when nothing else matched.
    pub(crate) fn evidence(
        &self,
        skill: SkillId,
        matches: impl Fn(WordId) -> Option<Match>,
    ) -> Vec<Evidence> {
        let spans = self.spans(skill);
        let mut found: Vec<Found> = Vec::new();
        for (span, passage) in spans.iter().enumerate() {
            let first = found.len();
            for (word, matched) in self.words_in(passage).filter_map(|word| Some((word, matches(word)?))) {
                let new = Found { span, word, matched };
                match found[first..].iter_mut().find(|seen| seen.matched.request_word == matched.request_word)
                {
                    Some(seen) if seen.matched.score < matched.score => *seen = new,
                    Some(_) => {}
                    None => found.push(new),
                }
            }
        }
        let is_topical = |found: &Found| self.kind(self.term_of(found.word)) != WordKind::Function;
        if found.iter().any(is_topical) {
            found.retain(is_topical);
        }
        let total = |passage: &[Found]| passage.iter().map(|found| found.matched.score).sum::<f32>();
        let mut evidence = Vec::new();
        while let Some(best) =
            found.chunk_by(|a, b| a.span == b.span).min_by(|a, b| total(b).total_cmp(&total(a)))
        {
            let best = best.to_vec();
            let Span { field, source, .. } = &spans[best[0].span];
            let text = list(best.iter().map(|found| self.word(found.word)));
            evidence.push(Evidence { text, field: *field, source: source.clone() });
            found.retain(|found| {
                best.iter().all(|shown| shown.matched.request_word != found.matched.request_word)
            });
        }
        evidence
    }
}

/// "flight, land". The overlapping pieces of an unspaced run are joined up again.
pub(crate) fn list<'a>(words: impl Iterator<Item = &'a str>) -> String {
    let mut text = String::new();
    for word in words {
        match word.strip_prefix(|first| is_unspaced(first) && text.ends_with(first)) {
            Some(rest) => text.push_str(rest),
            None if text.is_empty() => text.push_str(word),
            None => text.extend([", ", word]),
        }
    }
    text
}
