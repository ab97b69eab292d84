//! Groups requests that are so alike that to see one is to have seen the other.

use std::collections::BTreeSet;

use foldhash::HashMap;
use rayon::prelude::*;

use crate::router::lexical::topic_stems;
use crate::service::cache::digest;

/// The share of two requests' topic words that both hold.
const SHARED_WORDS: f64 = 0.7;
/// The share of their characters that needs no edit, which sees through a typo or another number.
const SAME_SPELLING: f64 = 0.85;
const LONGEST_SPELT: usize = 400;
/// A request is compared with this many earlier holders of each of its rarer words.
const NEIGHBOURS: usize = 24;

/// A normalised request, and the stems of its topic words.
pub(crate) struct Wording {
    pub text: String,
    pub words: BTreeSet<String>,
}

impl Wording {
    pub(crate) fn new(normalized: String) -> Self {
        Self { words: topic_stems(&normalized).collect(), text: normalized }
    }

    /// The share of the two's topic words that both hold.
    pub(crate) fn overlap(&self, other: &Self) -> f64 {
        let shared = self.words.intersection(&other.words).count();
        shared as f64 / (self.words.len() + other.words.len() - shared).max(1) as f64
    }

    pub(crate) fn is_spelt_like(&self, other: &Self) -> bool {
        let (a, b) = (&self.text, &other.text);
        let is_comparable = a.len().max(b.len()) < LONGEST_SPELT && a.len().abs_diff(b.len()) * 4 <= a.len();
        a == b || (is_comparable && strsim::normalized_levenshtein(a, b) >= SAME_SPELLING)
    }

    fn is_near(&self, other: &Self) -> bool {
        let overlap = self.overlap(other);
        overlap >= SHARED_WORDS || (overlap >= 0.3 && self.is_spelt_like(other))
    }
}

/// A number for each request, the same for near-duplicates. It depends on neither the labels nor the order,
/// so a new case leaves the others' numbers as they were.
pub(super) fn of(normalized: &[String]) -> Vec<u64> {
    let number =
        |text: &str| digest(&[text.as_bytes()])[..8].iter().fold(0, |n, byte| n << 8 | u64::from(*byte));
    let mut distinct: Vec<_> = normalized.iter().map(|text| (number(text), text)).collect();
    distinct.sort_unstable();
    distinct.dedup();
    let wordings: Vec<_> = distinct.par_iter().map(|(_, text)| Wording::new((*text).clone())).collect();
    let mut holders = HashMap::<&str, Vec<usize>>::default();
    for (request, wording) in wordings.iter().enumerate() {
        wording.words.iter().for_each(|word| holders.entry(word).or_default().push(request));
    }
    let earlier_twins = |(request, wording): (usize, &Wording)| {
        // Two requests that share most of their words share one of the rarer half.
        let mut lists: Vec<_> = wording.words.iter().map(|word| &holders[word.as_str()]).collect();
        lists.sort_by_key(|list| list.len());
        let rarer = lists.iter().take(lists.len() / 2 + 1);
        let near = rarer.flat_map(|list| {
            list[..list.partition_point(|other| *other < request)].iter().rev().take(NEIGHBOURS)
        });
        let near: BTreeSet<_> = near.copied().collect();
        near.into_iter().filter(|other| wording.is_near(&wordings[*other])).collect::<Vec<_>>()
    };
    let twins: Vec<_> = wordings.par_iter().enumerate().map(earlier_twins).collect();
    let mut elders: Vec<_> = (0..wordings.len()).collect();
    for (request, twin) in
        twins.iter().enumerate().flat_map(|(one, twins)| twins.iter().map(move |twin| (one, *twin)))
    {
        let (a, b) = (eldest(&mut elders, request), eldest(&mut elders, twin));
        elders[a.max(b)] = a.min(b);
    }
    let families: HashMap<_, _> = (0..distinct.len())
        .map(|request| (distinct[request].1, distinct[eldest(&mut elders, request)].0))
        .collect();
    normalized.iter().map(|text| families[text]).collect()
}

fn eldest(elders: &mut [usize], mut request: usize) -> usize {
    while elders[request] != request {
        elders[request] = elders[elders[request]];
        request = elders[request];
    }
    request
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn near_duplicates_share_a_family_in_any_order() {
        let mut requests = [
            "move my dentist appointment to friday",
            "please move the dentist appointments to friday",
            "move my dentsit appointment to friday",
            "refund invoice 10442 in full",
            "refund invoice 10443 in full",
            "cancel my dentist appointment",
        ]
        .map(String::from);
        let families = of(&requests);
        let places: Vec<_> =
            families.iter().map(|one| families.iter().position(|other| other == one)).collect();
        assert_eq!(places, [0, 0, 0, 3, 3, 5].map(Some));
        requests.reverse();
        assert!(of(&requests).into_iter().rev().eq(families));
    }
}
