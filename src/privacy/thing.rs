//! Names that stand for a thing: code, an idea named after someone, or a product used as a tool.

use std::ops::Range;

use super::lexicon::Class;
use super::matching::is_one_of;
use super::words::{Case, Cue, Gap, Word, Words};

/// Whose "'s" makes an idea. "Sven's test" and "Ada's model" are belongings.
const IDEAS: &str = "law laws theorem razor paradox five algorithm lemma inequality conjecture identity \
    equation equations constant principle formula triangle sieve coefficient kappa alpha tau rho delta criterion heuristics";
/// The cast of every protocol.
const CAST: &str = "alice bob carol charlie dave eve mallory trent";
/// What is done to code, from one language or library to another.
const MOVES: &str =
    "port porting ported convert converting rewrite rewriting migrate migrating implement compile";
/// The same, but people are swapped too.
const SWAPS: &str = "switch switching upgrade upgrading replace replacing swap translate migration";
/// "Did" X test it: a verb follows the name, not a noun.
const AUXILIARIES: &str = "did let can could have has should";

/// Whether these words, which read as a person's name, are something else here.
pub(super) fn is_no_person(words: &Words, name: &Range<usize>, cue: Cue) -> bool {
    let (at, last) = (name.start, name.end - 1);
    let parts = &words.list[name.clone()];
    let (first, end) = (&parts[0], &words.list[last]);
    if words.is_technical
        && name.len() == 2
        && is_one_of(words.key(at), "john jane")
        && words.key(last) == "doe"
    {
        return true;
    }
    if cue == Cue::Certain {
        return false;
    }
    if is_eponym(words, name, cue) {
        return true;
    }
    if parts.windows(2).any(|pair| is_plain_full_name(&pair[0], &pair[1])) {
        return false;
    }
    if name.len() == 1 && is_one_of(words.key(at), CAST) && cue < Cue::Strong {
        let has = |key| (0..words.list.len().min(200)).any(|other| words.key(other) == key);
        if first.in_code
            || words.is_technical && first.gap == Gap::Start && at > 0
            || has("alice") && has("bob")
        {
            return true;
        }
    }
    if is_code(words, name) {
        // Only as a string.
        return !(first.is(Class::SURE_GIVEN) && first.case == Case::Title && first.gap == Gap::Start);
    }
    if end.possessive && !words.precedes(last, Class::PRODUCT) {
        return false;
    }
    if is_tool(words, name) && (cue < Cue::Strong || words.precedes(last, Class::PRODUCT)) {
        return true;
    }
    if cue >= Cue::Strong || words.acts(last) {
        return false;
    }
    let modifies = words.modifies(last);
    let is_popular = first.is(Class::POPULAR);
    if words.follows(at, Class::DETERMINER) && words.key_before(at) != "that" && modifies {
        // "The Okafor file" is about somebody, and "my Thor board" is not.
        let is_kind = words.is_technical || name.len() == 1 && words.key_before(at) != "the";
        return words.precedes(last, Class::CODE) || is_kind && (!is_popular || name.len() > 1);
    }
    if is_part_of_a_label(words, name) {
        return true;
    }
    words.is_technical && is_doubtful(words, name, cue)
}

/// "round-robin", "gemma-3", "Apollo.io", "Grafana Loki", "Riva TTS".
fn is_part_of_a_label(words: &Words, name: &Range<usize>) -> bool {
    let (first, next) = (&words.list[name.start], words.list.get(name.end));
    let ending = words.key(name.end);
    let is_glued = match next.map(|next| next.gap) {
        Some(Gap::Hyphen) => {
            is_one_of(ending, "style based like compatible")
                || ending.len() <= 2 && ending.starts_with(char::is_numeric)
        }
        Some(Gap::Joiner) => is_one_of(ending, "io ai js dev"),
        _ => false,
    };
    let is_branded = words
        .before(name.start)
        .is_some_and(|word| word.is(Class::TOOL) && word.is_capitalised())
        && words.is_proper(name.start - 1)
        || words.after(name.end - 1).is_some_and(|word| word.case == Case::Upper && !word.is(Class::WORD));
    is_glued
        || first.gap == Gap::Hyphen && first.case == Case::Lower && first.is(Class::WORD) && name.len() == 1
        || is_branded && first.case != Case::Lower && !first.is(Class::POPULAR)
}

/// In a text about code, most capitals are products and most strange words are jargon.
fn is_doubtful(words: &Words, name: &Range<usize>, cue: Cue) -> bool {
    let (at, last) = (name.start, name.end - 1);
    let first = &words.list[at];
    let is_borne = |word: &Word| word.is(Class::GIVEN | Class::SURNAME | Class::RARE_NAME | Class::PARTICLE);
    let is_glued = |word: &Word| matches!(word.gap, Gap::Hyphen | Gap::Joiner);
    let is_compound = is_glued(first) || words.list.get(name.end).is_some_and(is_glued);
    if name.len() > 1 {
        let parts = &words.list[name.clone()];
        let is_plain = |word: &&Word| is_borne(word) && !word.is(Class::WORD | Class::TECH);
        let has_own_parts = match parts.iter().filter(is_plain).count() {
            0 => false,
            1 => first.case != Case::Lower && parts.iter().all(|word| word.is_unknown() || is_plain(&word)),
            _ => true,
        };
        return !(has_own_parts || first.is(Class::POPULAR) && is_borne(&words.list[last]))
            || !first.is(Class::POPULAR) && words.precedes(last, Class::CODE);
    }
    if first.case == Case::Lower {
        let is_sure = first.is(Class::POPULAR) || first.is(Class::SURE_GIVEN) && cue >= Cue::Fair;
        return !is_sure || first.is(Class::WORD);
    }
    // "AGX Orin", "RTX 6000 Ada".
    let is_model = |word: &Word| matches!(word.case, Case::Upper | Case::Other) && !word.is(Class::WORD);
    if words.before(at).is_some_and(is_model) {
        return true;
    }
    if first.is(Class::POPULAR) {
        return first.is(Class::WORD) && cue < Cue::Fair;
    }
    !first.is(Class::SURE_GIVEN)
        || is_compound
        || words.modifies(last) && !is_one_of(words.key_before(at), AUXILIARIES)
}

/// "Priya Raman", which no code span or verb makes a thing.
pub(super) fn is_plain_full_name(first: &Word, second: &Word) -> bool {
    first.is(Class::SURE_GIVEN)
        && second.is(Class::SURNAME | Class::RARE_NAME)
        && !second.is(Class::WORD | Class::TECH)
        && (second.gap != Gap::Hyphen || first.is(Class::POPULAR) || first.case == Case::Lower)
}

/// "Dijkstra's algorithm", "a Kaplan Meier curve", "Black-Scholes".
fn is_eponym(words: &Words, name: &Range<usize>, cue: Cue) -> bool {
    let (first, last) = (&words.list[name.start], name.end - 1);
    let is_anybody = first.is(Class::POPULAR);
    // "Welch's t-test", "the Fisher exact test".
    let noun = last + 1 + usize::from(words.key(last + 1).len() == 1 || words.key(last + 1) == "exact");
    let names_idea =
        words.after(last).is_some() && words.list.get(noun).is_some_and(|word| word.is(Class::EPONYM));
    if words.list[last].possessive {
        let is_idea = is_one_of(words.key(last + 1), IDEAS)
            || first.is(Class::SURNAME)
                && !first.is(Class::SURE_GIVEN)
                && is_one_of(words.key(last + 1), "method rule rules test")
            || names_idea && noun > last + 1;
        return is_idea && (name.len() == 1 || !is_anybody);
    }
    if cue >= Cue::Strong
        || first.is(Class::SURE_GIVEN) && is_one_of(words.key_before(name.start), AUXILIARIES)
    {
        return false;
    }
    let parts = &words.list[name.start + 1..name.end];
    let joins_surnames = !parts.is_empty()
        && parts.iter().all(|word| word.gap == Gap::Hyphen && word.case == first.case)
        && !words.list[last].is(Class::POPULAR)
        && if first.case == Case::Lower {
            first.is(Class::SURNAME) && !is_anybody
        } else {
            first.is(Class::SURNAME) || !first.is(Class::SURE_GIVEN)
        }
        // "John-Smith-resume.pdf".
        && words.list.get(name.end).is_none_or(|next| !matches!(next.gap, Gap::Hyphen | Gap::Joiner))
        && !words.acts(last);
    let ends_in_idea = !parts.is_empty() && words.list[last].is(Class::EPONYM);
    joins_surnames
        || (names_idea || ends_in_idea)
            && (!is_anybody || name.len() == 1 && words.follows(name.start, Class::DETERMINER))
}

/// In a code span, or a part of an identifier.
pub(super) fn is_code(words: &Words, name: &Range<usize>) -> bool {
    words.list[name.clone()].iter().all(|word| word.in_code)
}

/// "using X", "the X API", "X 0.6", "port this to X".
pub(super) fn is_tool(words: &Words, name: &Range<usize>) -> bool {
    let (at, last) = (name.start, name.end - 1);
    let before = words.key_before(at);
    let is_versioned = words.after(last).is_some()
        && words.key(last + 1).trim_start_matches('v').parse::<u8>().is_ok()
        && (words.key(last + 1).starts_with('v')
            || words.list.get(last + 2).is_some_and(|word| word.gap == Gap::Joiner));
    let is_given = words.list[at].is(Class::SURE_GIVEN);
    // "Tesla P100".
    let has_model = words.after(last).is_some_and(|next| next.case == Case::Other)
        && words.key(last + 1).len() > 3
        && words.key(last + 1).starts_with(|c: char| c.is_ascii_alphabetic());
    let is_move =
        |verb: &str| is_one_of(verb, MOVES) || !is_given && words.is_technical && is_one_of(verb, SWAPS);
    let is_moved = (matches!(before, "to" | "from" | "in" | "into") || before == "with" && !is_given)
        && (at.saturating_sub(7)..at).any(|earlier| is_move(words.key(earlier)));
    let is_chosen = words.follows(at, Class::USAGE)
        || before == "up" && is_one_of(words.key_before(at - 1), "set setting spin")
        || words.is_technical
            && (before == "in" && !is_one_of(words.key_before(at - 1), "loop bring pull")
                || before == "on" && !is_given);
    words.precedes(last, Class::PRODUCT)
        || name.len() > 1 && words.list[last].is(Class::PRODUCT)
        || is_versioned
        || has_model && words.is_technical
        || (is_moved || is_chosen) && !words.list[last].possessive
}

/// "Conway's law", "Madison Avenue", "San Diego".
pub(super) fn names_a_thing(words: &Words, at: usize) -> bool {
    let word = &words.list[at];
    let is_eponym = words.precedes(at, Class::EPONYM)
        && if word.possessive {
            matches!(words.key(at + 1), "law" | "laws" | "theorem" | "razor" | "paradox" | "five")
        } else {
            word.is(Class::FAMOUS) || !word.is(Class::SURE_GIVEN)
        };
    // "Lane" and "Lake" are surnames too.
    let is_located = matches!(words.key_before(at), "in" | "on" | "at" | "near" | "the")
        || words.key_before(at).starts_with(char::is_numeric);
    let is_venue = !word.possessive
        && words.after(at).is_some_and(|next| {
            next.is(Class::VENUE)
                && next.case == word.case
                && (is_located || !next.is(Class::SURNAME))
                && words.ends_phrase(at + 1)
        });
    is_eponym
        || is_venue
        || matches!(words.key_before(at), "san" | "santa" | "saint" | "fort" | "lake" | "mount")
}
