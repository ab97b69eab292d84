//! Finds people, by weighing what a word is known to be against where it stands.

use std::ops::Range;

use super::lexicon::{self, Class};
use super::words::{Case, Gap, Word, Words, is_unspaced};

/// Longer runs of capitalised words are titles of things.
const MOST_WORDS: usize = 6;

/// How firmly the neighbouring words say that a person stands here.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Cue {
    None,
    /// "for X", "did X": any noun fits.
    Faint,
    /// "with X", "X's": a person fits better than a place.
    Fair,
    /// "email X", "lunch with X".
    Strong,
    /// "Dr X", "my name is X".
    Certain,
}

pub(super) fn find(words: &mut Words) -> Vec<Range<usize>> {
    let mut found = Vec::new();
    let mut last_end = None;
    let mut at = 0;
    while at < words.list.len() {
        let end = if can_start(words, at) {
            let cue = cue(words, at, last_end);
            (is_full_name(words, at, cue) || is_name(words, at, cue)).then(|| name_end(words, at))
        } else {
            honoured_name_end(words, at)
        };
        if let Some(end) = end {
            found.push(words.take(name_start(words, at)..end));
            last_end = Some(end);
        }
        at = end.unwrap_or(at + 1);
    }
    found
}

fn can_start(words: &Words, at: usize) -> bool {
    let word = &words.list[at];
    let is_plain = word.is(Class::WORD)
        && !word.is(Class::GIVEN | Class::SURNAME)
        && (word.case != Case::Title || word.is(Class::FUNCTION));
    !word.taken && !is_plain && !word.is(Class::TITLE) && (word.case == Case::Lower || word.is_capitalised())
}

fn cue(words: &Words, at: usize, last_end: Option<usize>) -> Cue {
    let word = &words.list[at];
    let behind = if word.possessive {
        if words.precedes(at, Class::PERSONAL) { Cue::Strong } else { Cue::Fair }
    } else if words.precedes(at, Class::SPEECH) {
        if word.is_capitalised() && word.is_unknown() { Cue::Strong } else { Cue::Fair }
    } else {
        Cue::None
    };
    let in_a_list = match word.gap {
        Gap::Comma | Gap::Ampersand => last_end == Some(at),
        _ => matches!(words.key_before(at), "and" | "or") && last_end == Some(at - 1),
    };
    let listed = match (in_a_list, word.is_capitalised()) {
        (true, true) => Cue::Strong,
        (true, false) => Cue::Fair,
        (false, _) => Cue::None,
    };
    let ahead = cue_before(words, at);
    if words.follows(at, Class::DETERMINER) && words.key_before(at) != "that" {
        // "the bill's due date" is about a bill.
        return Cue::None;
    }
    behind.max(ahead).max(listed)
}

fn cue_before(words: &Words, at: usize) -> Cue {
    let Some(previous) = at.checked_sub(1) else { return Cue::None };
    let (before, gap) = (&words.list[previous], words.list[at].gap);
    let is_measure = || previous > 0 && words.key(previous - 1).starts_with(char::is_numeric);
    if before.is(Class::TITLE) && before.case != Case::Upper && !is_measure() {
        let is_abbreviated = words.key(previous).len() <= 4;
        match gap {
            Gap::Space | Gap::Stop | Gap::Joiner if is_abbreviated => return Cue::Certain,
            Gap::Space => return Cue::Strong,
            _ => {}
        }
    }
    if before.is(Class::RELATION) && !before.possessive && matches!(gap, Gap::Space | Gap::Comma) {
        let is_owned = words.recently(previous, 2, Class::DETERMINER);
        return if is_owned && gap == Gap::Space { Cue::Strong } else { Cue::Fair };
    }
    if gap != Gap::Space {
        return Cue::None;
    }
    if before.is(Class::ADDRESS) && !words.follows(previous, Class::DETERMINER) {
        return Cue::Strong;
    }
    let recently = |reach, class| words.recently(previous, reach, class);
    match (words.key_before(previous), words.key(previous)) {
        ("name", "is") if matches!(words.key_before(previous - 1), "my" | "his" | "her") => Cue::Certain,
        (_, "named" | "called") if recently(1, Class::RELATION | Class::ADDRESS) => Cue::Strong,
        ("who" | "old" | "tall", "is" | "was") => Cue::Strong,
        (_, "with") if recently(4, Class::ENCOUNTER) => Cue::Strong,
        (_, "to" | "from") if recently(4, Class::CORRESPONDENCE) => Cue::Strong,
        (_, "for" | "of") if recently(2, Class::PERSONAL) => Cue::Strong,
        // "send X a note", "let X know".
        (_, "send" | "give" | "show" | "pay") if words.precedes(at, Class::DETERMINER) => Cue::Strong,
        (_, "let") if words.key(at + 1) == "know" => Cue::Strong,
        (_, "with" | "by" | "did" | "does" | "has" | "named" | "send" | "give" | "let" | "pay") => Cue::Fair,
        (_, "hi" | "hello" | "thanks") if words.list[at].is_capitalised() => Cue::Fair,
        (
            _,
            "to" | "from" | "for" | "of" | "about" | "is" | "was" | "and" | "when" | "if" | "add" | "play",
        ) => Cue::Faint,
        _ => Cue::None,
    }
}

/// Whether the word is a name even if nothing that follows belongs to it.
fn is_name(words: &Words, at: usize, cue: Cue) -> bool {
    let (word, key) = (&words.list[at], words.key(at));
    let is_proper = words.is_proper(at) && !words.follows(at, Class::DETERMINER);
    let ends_phrase = words.ends_phrase(at);
    if word.is(Class::HOUSEHOLD_PERSON) {
        let is_noun_or_verb = words.follows(at, Class::DETERMINER) || words.precedes(at, Class::DETERMINER);
        return !word.is(Class::WORD) || word.is_capitalised() || !is_noun_or_verb;
    }
    if cue == Cue::Certain && !word.is(Class::FUNCTION | Class::TOOL) && key.len() > 1 {
        return word.is_capitalised() || !word.is(Class::WORD) || ends_phrase;
    }
    if word.is(Class::TOOL) || key.len() < 2 || names_a_thing(words, at) {
        return false;
    }
    if words.is_foreign {
        return word.is(Class::SURE_GIVEN)
            && word.is_capitalised()
            && !word.is(Class::PLACE | Class::TECH | Class::LIBRARY);
    }
    if word.is(Class::FUNCTION | Class::CALENDAR) {
        // "Will", "May", "April": dates also follow "from" and "to".
        let could_be_a_date =
            word.is(Class::CALENDAR) && matches!(words.key_before(at), "from" | "to" | "for" | "of" | "by");
        let is_last = words.after(at).is_none() && ends_phrase;
        let stands_out =
            if word.is(Class::CALENDAR) { ends_phrase && cue >= Cue::Strong } else { cue >= Cue::Faint };
        return word.is(Class::GIVEN)
            && !could_be_a_date
            && (is_proper && stands_out || cue >= Cue::Strong && (is_last || word.possessive));
    }
    if word.is(Class::WORD) {
        return word.is(Class::GIVEN)
            && if is_proper {
                cue >= Cue::Fair || !word.is(Class::LIBRARY | Class::COMPANY) && ends_phrase
            } else {
                is_word_used_as_name(words, at, cue)
            };
    }
    if word.is(Class::TECH | Class::LIBRARY) {
        return word.is(Class::SURE_GIVEN)
            && cue >= if word.is(Class::TECH) { Cue::Strong } else { Cue::Fair };
    }
    if word.is(Class::PLACE) {
        return word.is(Class::SURE_GIVEN) && cue >= Cue::Fair
            || word.is(Class::GIVEN | Class::FAMOUS) && cue >= Cue::Strong;
    }
    let has_article = matches!(words.key_before(at), "a" | "an" | "the");
    if word.is(Class::SURE_GIVEN) {
        return !has_article || word.is_capitalised();
    }
    if word.is(Class::GIVEN | Class::FAMOUS) {
        let needed = match key.len() {
            2 => Cue::Strong,
            3 => Cue::Fair,
            _ => Cue::Faint,
        };
        return is_proper && key.len() > 2 || cue >= needed;
    }
    if word.is(Class::SURNAME) {
        return cue >= Cue::Fair || is_proper && ends_phrase && cue >= Cue::Faint;
    }
    if word.is_capitalised() {
        return cue >= Cue::Strong;
    }
    key.len() > 2
        && (cue >= Cue::Strong || word.possessive && cue >= Cue::Fair)
        && is_alone(words, at)
        && !lexicon::is_typo(key)
}

/// "mark", "bill" or "rose" with no capital to go by.
fn is_word_used_as_name(words: &Words, at: usize, cue: Cue) -> bool {
    let word = &words.list[at];
    let (before, after) = (words.key_before(at), words.after(at).map_or("", |_| words.key(at + 1)));
    let is_subject = match before {
        "did" | "does" => !after.is_empty(),
        "has" | "is" | "was" | "if" | "when" | "whether" => {
            word.is(Class::SURE_GIVEN)
                && (after.ends_with("ing")
                    || after.ends_with("ed")
                    || matches!(after, "sent" | "has" | "is" | "sends" | "emails" | "calls"))
        }
        _ => false,
    };
    // "to mark it" and "and bill them" are verbs.
    let could_be_a_verb = matches!(before, "to" | "and" | "is" | "was" | "add" | "play");
    let needed = if word.is(Class::SURE_GIVEN) && !could_be_a_verb { Cue::Faint } else { Cue::Strong };
    is_subject
        || cue >= Cue::Fair && (word.possessive || words.precedes(at, Class::SPEECH))
        || cue >= needed && words.ends_phrase(at)
}

/// Not part of a file name, a host or an identifier.
fn is_alone(words: &Words, at: usize) -> bool {
    words.list.get(at + 1).is_none_or(|next| !matches!(next.gap, Gap::Hyphen | Gap::Joiner))
}

/// "Conway's law", "Madison Avenue", "San Diego".
fn names_a_thing(words: &Words, at: usize) -> bool {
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

/// The next word that could belong to the same name, past any particles and initials.
fn next_part(words: &Words, at: usize) -> Option<usize> {
    let mut last = at;
    for next in at + 1..words.list.len().min(at + 4) {
        let word = &words.list[next];
        let follows_initial = words.key(last).len() == 1 && words.list[last].case == Case::Title;
        let is_attached = match word.gap {
            Gap::Space | Gap::Hyphen => true,
            Gap::Joiner => follows_initial || word.is(Class::SURNAME),
            Gap::Stop => follows_initial,
            _ => false,
        };
        if !is_attached || word.taken || words.list[last].possessive {
            break;
        }
        let is_initial = word.case == Case::Title && words.key(next).len() == 1 && words.key(next) != "i";
        if !is_initial && !word.is(Class::PARTICLE) {
            if last == at || is_name_part(word) {
                return Some(next);
            }
            break;
        }
        last = next;
    }
    // "Thanh Le", "Sarah K": what looked like a link is the end of the name.
    (last > at && words.list[at + 1].is_capitalised()).then_some(at + 1)
}

/// Could be a name, and nothing else is known of it.
fn is_name_part(word: &Word) -> bool {
    word.is_unknown() || word.is(Class::GIVEN | Class::SURNAME) && !word.is(Class::FUNCTION | Class::CALENDAR)
}

/// Whether this word and the next make a name, though neither would alone.
fn is_full_name(words: &Words, at: usize, cue: Cue) -> bool {
    let Some(next) = next_part(words, at) else { return false };
    let (first, second) = (&words.list[at], &words.list[next]);
    let both = |class| first.is(class) && second.is(class);
    let is_listed = |word: &Word| word.is(Class::GIVEN | Class::SURNAME) && !word.is(Class::WORD);
    let is_given_and_surname = first.is(Class::GIVEN) && second.is(Class::SURNAME);
    if !is_name_part(second)
        && (second.is(Class::WORD | Class::TECH | Class::LIBRARY) || !first.is(Class::GIVEN))
        || second.is(Class::TOOL)
        || first.is(Class::TOOL) && !(is_given_and_surname && is_listed(second))
        || both(Class::LIBRARY) && !(first.is(Class::SURE_GIVEN) && is_listed(second))
        || both(Class::PLACE) && !is_given_and_surname
        || first.is(Class::PLACE)
            && !first.is(Class::SURE_GIVEN)
            && !second.is(Class::GIVEN | Class::SURNAME)
            && cue < Cue::Fair
        || names_a_thing(words, at)
        || names_a_thing(words, next)
    {
        return false;
    }
    let is_shouted_surname =
        second.case == Case::Upper && is_listed(first) && is_listed(second) && words.key(next).len() > 3;
    if first.is_capitalised() && (second.is_capitalised() || is_shouted_surname) {
        if words.is_foreign {
            return first.is(Class::GIVEN) && !first.is(Class::WORD);
        }
        if words.key(at).len() == 1 {
            return second.gap == Gap::Stop && is_listed(second) && cue > Cue::None;
        }
        return match (first.is(Class::WORD), second.is(Class::WORD)) {
            (false, false) => {
                let is_odd = |word: &Word| !is_listed(word) && !word.is_unknown();
                !is_odd(first) && (!is_odd(second) || first.is(Class::GIVEN))
            }
            (false, true) => {
                second.is(Class::SURNAME) && (first.is(Class::GIVEN) || first.is_unknown() && cue > Cue::None)
            }
            (true, false) if first.is(Class::GIVEN) => {
                // "Will Priya come?" opens with a verb, "Will Okafor" with a name.
                !(first.starts_sentence() && second.is(Class::SURE_GIVEN) && !second.is(Class::SURNAME))
            }
            (true, false) => {
                words.is_proper(at)
                    && !first.is(Class::ADDRESS | Class::RELATION | Class::CALENDAR)
                    && (first.is(Class::SURNAME) && second.is(Class::GIVEN) || cue >= Cue::Strong)
            }
            (true, true) => {
                is_given_and_surname
                    && !words.is_heading
                    && !words.follows(at, Class::DETERMINER)
                    && (!first.is(Class::CALENDAR) || cue >= Cue::Fair)
            }
        };
    }
    if first.case != Case::Lower || second.case != Case::Lower || words.is_foreign {
        return false;
    }
    if second.is(Class::WORD) {
        // "how old is tiger woods", "when was jack black born".
        let is_asked_about = cue >= Cue::Strong || matches!(words.key(next + 1), "born" | "married");
        return second.is(Class::SURNAME)
            && words.ends_phrase(next)
            && (is_asked_about
                || first.is(Class::GIVEN)
                    && !first.is(Class::PLACE)
                    && !first.is(Class::WORD)
                    && cue >= Cue::Faint);
    }
    if first.is(Class::WORD) {
        // "mark zuckerberg", but not "bill maria for the hours" or "may paris".
        return is_given_and_surname
            && !second.is(Class::PLACE | Class::TECH)
            && (second.is(Class::FAMOUS) || !second.is(Class::SURE_GIVEN));
    }
    let is_strange = |at: usize| {
        words.list[at].is_unknown() && words.key(at).len() > 3 && !lexicon::is_typo(words.key(at))
    };
    match (is_listed(first), is_listed(second)) {
        (true, true) => first.is(Class::GIVEN) || second.is(Class::GIVEN),
        (true, false) => {
            (first.is(Class::GIVEN) || cue >= Cue::Faint)
                && !first.is(Class::PLACE)
                && second.gap == Gap::Space
                && is_strange(next)
        }
        (false, true) => {
            second.gap == Gap::Space && !second.is(Class::PLACE | Class::SURE_GIVEN) && is_strange(at)
        }
        (false, false) => cue >= Cue::Faint && second.gap == Gap::Space && is_strange(at) && is_strange(next),
    }
}

/// Takes in a first name that gave no sign of being one.
fn name_start(words: &Words, known: usize) -> usize {
    let belongs = |at: &usize| {
        let word = &words.list[*at];
        let is_attached = matches!(words.list[at + 1].gap, Gap::Space | Gap::Hyphen) && !word.possessive;
        let stands_out = words.is_proper(*at) || word.is_capitalised() && !word.is(Class::WORD);
        is_attached && stands_out && !word.taken && is_name_part(word) && !word.is(Class::TITLE | Class::TOOL)
    };
    let reach = if words.list[known].is_capitalised() { 2 } else { 0 };
    known - (known.saturating_sub(reach)..known).rev().take_while(belongs).count()
}

/// One past the last word of the name that starts at `start`.
fn name_end(words: &Words, start: usize) -> usize {
    let is_cased = words.list[start].is_capitalised();
    let mut last = start;
    while let Some(next) = next_part(words, last).filter(|next| next - start < MOST_WORDS) {
        let word = &words.list[next];
        let is_plain_name = is_name_part(word) && !word.is(Class::WORD | Class::TOOL);
        let belongs = match word.case {
            Case::Title | Case::Mixed if word.is_capitalised() => {
                let is_initial = words.key(next).len() == 1;
                is_initial
                    || word.is(Class::PARTICLE)
                    || !word.is(Class::FUNCTION | Class::CALENDAR | Class::TOOL)
                        && (!words.is_heading || is_name_part(word))
            }
            Case::Upper => is_plain_name && word.is(Class::SURNAME) && words.key(next).len() > 3,
            // "Ji-sung".
            Case::Lower if is_cased => {
                word.gap == Gap::Hyphen
                    && (is_plain_name
                        || words.key(last).len() <= 4
                            && words.key(next).len() <= 4
                            && !word.is(Class::FUNCTION))
            }
            Case::Lower if word.is_unknown() => {
                !words.is_foreign && word.gap == Gap::Space && !lexicon::is_typo(words.key(next))
            }
            Case::Lower => {
                is_plain_name
                    || is_name_part(word)
                        && word.is(Class::SURNAME)
                        && last == start
                        && words.ends_phrase(next)
            }
            _ => false,
        };
        if !belongs {
            break;
        }
        last = next;
    }
    last + 1
}

/// A Chinese, Japanese or Korean surname, perhaps a given name, then an honorific: 田中さん, 김민수 씨.
fn honoured_name_end(words: &Words, at: usize) -> Option<usize> {
    const HONORIFICS: [&str; 8] = ["さん", "様", "さま", "先生", "女士", "小姐", "씨", "님"];
    let is_name_letter = |at: usize| {
        words.list.get(at).is_some_and(|word| !word.taken)
            && words.key(at).starts_with(|c| is_unspaced(c) && c >= '\u{3400}')
    };
    if !is_name_letter(at) {
        return None;
    }
    let is_korean = words.key(at) >= "\u{ac00}";
    // Korean has many short words that end like an honorific, so only a whole three-syllable name counts.
    if is_korean && at > 0 && words.list[at - 1].range.end == words.list[at].range.start {
        return None;
    }
    let mut name = String::new();
    let mut has_surname = false;
    for end in (at + 1..=at + 4).take_while(|end| is_name_letter(end - 1)) {
        if end > at + 1 && words.list[end - 2].range.end != words.list[end - 1].range.start {
            break;
        }
        name.push_str(words.key(end - 1));
        has_surname |= lexicon::classify(&name).has(Class::SURNAME);
        let is_honoured = HONORIFICS.iter().any(|honorific| {
            honorific
                .strip_prefix(words.key(end))
                .is_some_and(|rest| rest.is_empty() || rest == words.key(end + 1))
        });
        if has_surname && is_honoured && (!is_korean || end - at == 3) {
            return Some(end);
        }
    }
    None
}
