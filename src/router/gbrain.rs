//! gbrain 0.46.28's matcher, flaws included: ASCII only, and a phrase also matches inside a word.

use foldhash::HashMap;

use super::build::BuildContext;
use super::kind::{Kind, NoSettings, factory};
use super::trigger::finder::Finder;
use super::{Evidence, Request, Router, RouterFailure, Routing};
use crate::Error;
use crate::catalog::resolver::Wording;
use crate::catalog::{Field, SkillId};

pub(super) const KIND: Kind =
    Kind { reads_only_triggers: true, ..Kind::proxy("gbrain", |table| factory(table, GbrainRouter::new)) };

const SHORTEST_PHRASE: usize = 3;

/// Lower case, with one space for each run outside `a-z0-9`.
pub(crate) fn normalize(text: &str) -> String {
    let mut normalized = String::with_capacity(text.len());
    let mut push = |c: char| {
        if c.is_ascii_alphanumeric() {
            normalized.push(c.to_ascii_lowercase());
        } else if !normalized.is_empty() && !normalized.ends_with(' ') {
            normalized.push(' ');
        }
    };
    for c in text.chars() {
        // The lower case of some other letters, such as the Kelvin sign, is ASCII.
        if c.is_ascii() { push(c) } else { c.to_lowercase().for_each(&mut push) }
    }
    normalized.truncate(normalized.trim_end().len());
    normalized
}

/// The normalised phrases of a trigger: those in straight double quotes, or else the whole of it.
pub(crate) fn phrases(trigger: &str) -> impl Iterator<Item = String> {
    let mut quoted = Vec::new();
    let mut rest = trigger;
    while let Some((_, opened)) = rest.split_once('"') {
        match opened.split_once('"') {
            // An empty pair quotes nothing, and its second mark opens the next pair.
            Some(("", _)) => rest = opened,
            Some((phrase, after)) => {
                quoted.push(phrase);
                rest = after;
            }
            None => break,
        }
    }
    if quoted.is_empty() {
        quoted.push(trigger);
    }
    quoted.into_iter().map(normalize).filter(|phrase| phrase.len() >= SHORTEST_PHRASE)
}

/// Finds the triggers that an intent contains. `T` is whatever the caller knows a trigger by.
pub(crate) struct Matcher<T> {
    finder: Finder,
    /// The triggers that have each of the finder's phrases.
    triggers: Vec<Vec<T>>,
}

/// A trigger with a phrase that the intent contains.
pub(crate) struct Hit<'a, T> {
    pub trigger: &'a T,
    /// The length of the phrase, normalised.
    pub length: usize,
}

impl<T: Copy> Matcher<T> {
    pub(crate) fn new<'a>(triggers: impl IntoIterator<Item = (&'a str, T)>) -> Self {
        let mut by_phrase = HashMap::<String, Vec<T>>::default();
        for (trigger, owner) in triggers {
            phrases(trigger).for_each(|phrase| by_phrase.entry(phrase).or_default().push(owner));
        }
        let (phrases, triggers) = by_phrase.into_iter().unzip();
        Self { finder: Finder::new(phrases), triggers }
    }

    /// The hits in `normalized`, in order of mention. A phrase counts once.
    pub(crate) fn hits(&self, normalized: &str) -> Vec<Hit<'_, T>> {
        let (mut hits, mut seen) = (Vec::new(), foldhash::HashSet::default());
        for (phrase, place) in self.finder.all_in(normalized).filter(|(phrase, _)| seen.insert(*phrase)) {
            hits.extend(self.triggers[phrase].iter().map(|trigger| Hit { trigger, length: place.len() }));
        }
        hits
    }
}

/// The matcher over a catalog. Every skill that matches fires.
struct GbrainRouter {
    matcher: Matcher<usize>,
    triggers: Vec<(SkillId, Evidence)>,
}

impl GbrainRouter {
    fn new(site: BuildContext<'_>, _: NoSettings) -> Result<Self, Error> {
        let catalog = site.context.catalog;
        // The catalog may split an unquoted cell at its commas. To gbrain it is one phrase.
        let mut whole_cells = HashMap::default();
        for resolver in &catalog.resolvers {
            for row in &resolver.rows {
                if let Wording::Unquoted { whole, pieces } = &row.wording {
                    let places =
                        pieces.iter().map(|piece| (resolver.source.at(piece.line, piece.column), piece));
                    whole_cells.extend(places.map(|(place, piece)| ((place, &piece.text), &whole.text)));
                }
            }
        }
        let mut triggers = Vec::new();
        for (id, skill) in catalog.skills().filter(|(_, skill)| skill.is_reachable()) {
            let mut seen = foldhash::HashSet::default();
            for trigger in &skill.triggers {
                let source = trigger.source.clone();
                let text =
                    whole_cells.get(&(source.clone(), &trigger.phrase)).copied().unwrap_or(&trigger.phrase);
                if seen.insert(text.to_lowercase()) {
                    triggers.push((id, Evidence { text: text.clone(), field: Field::Trigger, source }));
                }
            }
        }
        let matcher = Matcher::new(triggers.iter().map(|(_, evidence)| evidence.text.as_str()).zip(0..));
        Ok(Self { matcher, triggers })
    }
}

impl Router for GbrainRouter {
    fn settings(&self) -> serde_json::Value {
        serde_json::json!({"kind": KIND.name})
    }

    fn route(&self, request: &Request<'_>, depth: usize) -> Result<Routing, RouterFailure> {
        let hits = self.matcher.hits(&normalize(request.text));
        Ok(Routing::matched(hits.iter().map(|hit| (self.triggers[*hit.trigger].0, hit.length as f32)), depth))
    }

    fn evidence(&self, request: &Request<'_>, skill: SkillId) -> Vec<Evidence> {
        let mut hits = self.matcher.hits(&normalize(request.text));
        hits.retain(|hit| self.triggers[*hit.trigger].0 == skill);
        hits.sort_by_key(|hit| std::cmp::Reverse(hit.length));
        hits.into_iter().map(|hit| self.triggers[*hit.trigger].1.clone()).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quoted_phrases_replace_the_trigger() {
        for (trigger, expected) in [
            ("Café, now!", &["caf now"][..]),
            (r#"Generic "ingest this" (or "go")"#, &["ingest this"]),
            (r#"a "" b "c"#, &[]),
            (r#"an "open quote"#, &["an open quote"]),
            ("say “hello there”", &["say hello there"]),
            ("礼物推荐", &[]),
        ] {
            assert_eq!(phrases(trigger).collect::<Vec<_>>(), expected, "{trigger}");
        }
    }

    #[test]
    fn the_matcher_finds_exactly_the_substrings() {
        let mut rng = fastrand::Rng::with_seed(3);
        let mut text = |length| {
            (0..length)
                .map(|_| rng.choice("abB é\"".chars().collect::<Vec<_>>()).unwrap())
                .collect::<String>()
        };
        for _ in 0..200 {
            let triggers: Vec<String> = (0..12).map(|_| text(6)).collect();
            let matcher = Matcher::new(triggers.iter().map(String::as_str).zip(0..));
            let intent = normalize(&text(40));
            let found: std::collections::BTreeSet<usize> =
                matcher.hits(&intent).iter().map(|hit| *hit.trigger).collect();
            let contained = |index: &usize| phrases(&triggers[*index]).any(|phrase| intent.contains(&phrase));
            assert_eq!(found, (0..12).filter(contained).collect());
        }
    }
}
