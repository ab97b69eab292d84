//! Ranks skills by BM25 over the stems of their name, description and triggers.

mod index;

use std::sync::Arc;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use super::build::BuildContext;
use super::kind::{Kind, factory};
use super::lexical::{self, Column, Corpus, Language, Match, NAME_BONUS, Saturation, Tally, TermId};
use super::refusal::NegationFilter;
use super::{Evidence, Request, Router, RouterFailure, Routing};
use crate::Error;
use crate::catalog::SkillId;
use crate::text::{self, WordKind};
use index::{Index, PAIR_JOINER, Part};

pub(super) const KIND: Kind = Kind::proxy("bm25", |table| {
    factory(table, |site, settings| {
        Ok(NegationFilter::ready(site.context.catalog, Bm25::new(site, settings)?))
    })
});

/// What two words add for standing side by side in both a request and a name or trigger.
const PAIR_BONUS: f32 = 0.25;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Settings {
    /// The confidence from which the best skill fires.
    threshold: f32,
    /// How much a repeated word adds.
    k1: f32,
    /// How far a long text is discounted, from 0 to 1.
    b: f32,
    /// Whether to index the Markdown after the frontmatter too.
    bodies: bool,
    /// Detected for each skill, unless set.
    #[serde(skip_serializing_if = "Option::is_none")]
    language: Option<Language>,
}

impl Default for Settings {
    fn default() -> Self {
        let Saturation { k1, b } = Saturation::STANDARD;
        Self { threshold: lexical::DEFAULT_THRESHOLD, k1, b, bodies: false, language: None }
    }
}

/// The postings of a tantivy index, read once and scored ahead of any request.
struct Bm25 {
    settings: Settings,
    corpus: Arc<Corpus>,
    /// Each term's idf and scores.
    terms: Vec<(f32, Column)>,
    pairs: HashMap<(TermId, TermId), Column>,
}

impl Bm25 {
    fn new(site: BuildContext<'_>, settings: Settings) -> Result<Self, Error> {
        site.check("k1", settings.k1, 0.0..=100.0)?;
        site.check("b", settings.b, 0.0..=1.0)?;
        site.check("threshold", settings.threshold, 0.0..=1.0)?;
        Self::from_corpus(site.context.corpus(settings.bodies, settings.language), &settings)
            .map_err(|error| site.error(format!("cannot index the skills: {error}"), "Report this as a bug."))
    }

    fn from_corpus(corpus: Arc<Corpus>, settings: &Settings) -> tantivy::Result<Self> {
        let saturation = Saturation { k1: settings.k1, b: settings.b }.for_prose(corpus.prose_share());
        let (terms, pairs) =
            rayon::join(|| score_terms(&corpus, saturation), || score_pairs(&corpus, saturation));
        Ok(Self { settings: settings.clone(), corpus, terms: terms?, pairs: pairs? })
    }

    fn tally(&self, request: &Request<'_>) -> Tally<'_> {
        let query = Query::new(&self.corpus, request);
        let mut tally = Tally::new(&self.corpus);
        for term in query.terms {
            let (idf, column) = &self.terms[term];
            tally.add_word(self.corpus.kind(term), *idf, Some(column));
        }
        for (_, kind) in query.unknown {
            tally.add_word(kind, f32::INFINITY, None);
        }
        query.pairs.iter().filter_map(|pair| self.pairs.get(pair)).for_each(|column| tally.add_bonus(column));
        tally
    }
}

fn score_terms(corpus: &Corpus, saturation: Saturation) -> tantivy::Result<Vec<(f32, Column)>> {
    let mut scores: Vec<Vec<(SkillId, f32)>> = vec![Vec::new(); corpus.term_count()];
    Index::new(corpus, Part::Text)?.read(saturation, |term, postings| {
        if let Some(term) = corpus.find_term(term) {
            scores[term] = boosted(postings, corpus.kind(term).weight());
        }
    })?;
    Index::new(corpus, Part::Name)?.read(saturation, |term, postings| {
        let Some(term) = corpus.find_term(term) else { return };
        for (skill, bonus) in postings {
            // A skill's text includes its name, so the skill is there.
            if let Ok(place) = scores[term].binary_search_by_key(skill, |(skill, _)| *skill) {
                scores[term][place].1 += bonus * NAME_BONUS * corpus.kind(term).weight();
            }
        }
    })?;
    let skills = corpus.skills().len();
    let term = |scores: Vec<_>| (lexical::idf(scores.len() as f32, skills), Column::new(scores, skills));
    Ok(scores.into_iter().map(term).collect())
}

fn score_pairs(
    corpus: &Corpus,
    saturation: Saturation,
) -> tantivy::Result<HashMap<(TermId, TermId), Column>> {
    let (mut pairs, skills) = (HashMap::default(), corpus.skills().len());
    Index::new(corpus, Part::Pairs)?.read(saturation, |pair, postings| {
        let terms = pair.split_once(PAIR_JOINER);
        if let Some(pair) = terms.and_then(|(a, b)| corpus.find_term(a).zip(corpus.find_term(b))) {
            pairs.insert(pair, Column::new(boosted(postings, pair_boost(corpus, pair)), skills));
        }
    })?;
    Ok(pairs)
}

fn boosted(postings: &[(SkillId, f32)], boost: f32) -> Vec<(SkillId, f32)> {
    postings.iter().map(|(skill, score)| (*skill, score * boost)).collect()
}

fn pair_boost(corpus: &Corpus, (first, second): (TermId, TermId)) -> f32 {
    PAIR_BONUS * f32::midpoint(corpus.kind(first).weight(), corpus.kind(second).weight())
}

/// A request's words, each once. No character of a request is syntax.
struct Query<'a> {
    terms: Vec<TermId>,
    pairs: Vec<(TermId, TermId)>,
    unknown: Vec<(&'a str, WordKind)>,
}

impl<'a> Query<'a> {
    fn new(corpus: &Corpus, request: &'a Request<'_>) -> Self {
        let words = text::words(&request.normalized);
        let (mut terms, mut pairs) = (Vec::with_capacity(words.len()), Vec::with_capacity(words.len()));
        let (mut unknown, mut previous) = (Vec::new(), None);
        for word in words {
            let (kind, term) = corpus.look_up(word);
            match term {
                Some(term) => terms.push(term),
                None => unknown.push((word, kind)),
            }
            pairs.extend(previous.zip(term));
            previous = term;
        }
        terms.sort_unstable();
        terms.dedup();
        pairs.sort_unstable();
        pairs.dedup();
        unknown.sort_unstable_by_key(|(word, _)| *word);
        unknown.dedup();
        Self { terms, pairs, unknown }
    }
}

impl Router for Bm25 {
    fn route(&self, request: &Request<'_>, depth: usize) -> Result<Routing, RouterFailure> {
        Ok(self.tally(request).rank(depth, self.settings.threshold))
    }

    fn evidence(&self, request: &Request<'_>, skill: SkillId) -> Vec<Evidence> {
        let terms = Query::new(&self.corpus, request).terms;
        self.corpus.evidence(skill, |word| {
            let term = self.corpus.term_of(word);
            let request_word = terms.binary_search(&term).ok()?;
            Some(Match { request_word, score: self.terms[term].1.score(skill) })
        })
    }

    fn threshold(&self) -> Option<f32> {
        Some(self.settings.threshold)
    }

    fn settings(&self) -> serde_json::Value {
        super::to_json(&self.settings)
    }
}

#[cfg(test)]
mod tests {
    use tantivy::collector::TopDocs;
    use tantivy::query::{BooleanQuery, BoostQuery, TermQuery};
    use tantivy::schema::IndexRecordOption;

    use super::*;

    /// Skewed like real text, so that some postings fill several blocks and others have one entry.
    fn phrase(rng: &mut fastrand::Rng, longest: usize) -> String {
        let word = |rng: &mut fastrand::Rng| match rng.f32().powi(3) {
            rank if rank < 0.1 => {
                ["the", "my", "plans", "planning", "礼物", "推荐"][rng.usize(..6)].to_owned()
            }
            rank => format!("w{}", (rank * 400.0) as u32),
        };
        (0..rng.usize(1..=longest)).map(|_| word(rng)).collect::<Vec<_>>().join(" ")
    }

    fn ask_tantivy(corpus: &Corpus, indexes: &[Index; 3], request: &Request<'_>) -> HashMap<SkillId, f32> {
        let query = Query::new(corpus, request);
        let mut clauses: [Vec<Box<dyn tantivy::query::Query>>; 3] = Default::default();
        let mut add = |part: Part, text: &str, boost| {
            let term = tantivy::Term::from_field_text(index::FIELD, text);
            let query = TermQuery::new(term, IndexRecordOption::WithFreqs);
            clauses[part as usize].push(Box::new(BoostQuery::new(Box::new(query), boost)));
        };
        for term in query.terms {
            add(Part::Text, corpus.term(term), corpus.kind(term).weight());
            add(Part::Name, corpus.term(term), corpus.kind(term).weight() * NAME_BONUS);
        }
        for (a, b) in query.pairs {
            let pair = format!("{}{PAIR_JOINER}{}", corpus.term(a), corpus.term(b));
            add(Part::Pairs, &pair, pair_boost(corpus, (a, b)));
        }
        let all = TopDocs::with_limit(corpus.skills().len()).order_by_score();
        let mut sums = HashMap::default();
        for (index, clauses) in indexes.iter().zip(clauses) {
            for (score, address) in index.searcher.search(&BooleanQuery::union(clauses), &all).unwrap() {
                *sums.entry(SkillId(address.doc_id)).or_default() += score;
            }
        }
        sums
    }

    #[test]
    fn precomputed_scores_equal_those_of_tantivys_searcher() {
        let mut rng = fastrand::Rng::with_seed(1);
        for skills in [1, 2, 300] {
            let library = tempfile::tempdir().unwrap();
            for skill in 0..skills {
                let folder =
                    library.path().join(format!("skills/{} {skill}", phrase(&mut rng, 2)).replace(' ', "-"));
                let (description, trigger) = (phrase(&mut rng, 90), phrase(&mut rng, 6));
                let text = format!("---\ndescription: {description}\ntriggers: [{trigger}]\n---\n");
                std::fs::create_dir_all(&folder).unwrap();
                std::fs::write(folder.join("SKILL.md"), text).unwrap();
            }
            let corpus = Corpus::new(&crate::Catalog::load(library.path()).unwrap(), false, None);
            let router = Bm25::from_corpus(corpus.into(), &Settings::default()).unwrap();
            let index =
                [Part::Text, Part::Name, Part::Pairs].map(|part| Index::new(&router.corpus, part).unwrap());
            let mut compared = 0;
            for _ in 0..30 {
                let text = phrase(&mut rng, 12);
                let request = Request::new(&text);
                let expected = ask_tantivy(&router.corpus, &index, &request);
                let sums = router.tally(&request).best_sums(usize::MAX);
                assert_eq!(sums.len(), expected.len(), "{text}");
                for (skill, sum) in sums {
                    assert!(
                        (sum / expected[&skill] - 1.0).abs() < 1e-5,
                        "{text}: {sum} {}",
                        expected[&skill]
                    );
                    compared += 1;
                }
            }
            assert!(compared > 10 * skills);
        }
    }
}
