//! Names of several words: whether two words make one, and how far it reaches.

use super::lexicon::{self, Class};
use super::matching::is_one_of;
use super::thing::names_a_thing;
use super::words::{Case, Cue, Gap, Word, Words, is_unspaced};

/// Longer runs of capitalised words are titles of things.
const MOST_WORDS: usize = 7;

/// They follow the name in "what did ... say".
const BARE_VERBS: &str = "say tell send write reply ask want need think mention share decide suggest";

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
        let joins_surnames = words.key(next) == "y"
            && words.list[last].is_capitalised()
            && words.after(next).is_some_and(|other| {
                other.is_capitalised() && other.is(Class::SURNAME) && !other.is(Class::GIVEN)
            });
        if !is_initial && !joins_surnames && !word.is(Class::PARTICLE) {
            if last == at || is_name_part(word) || word.is_capitalised() && !word.is(Class::FUNCTION) {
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

/// In the name data, and no English word.
fn is_listed(word: &Word) -> bool {
    word.is(Class::GIVEN | Class::SURNAME) && !word.is(Class::WORD)
}

/// Whether this word and the next make a name, though neither would alone.
pub(super) fn is_full_name(words: &Words, at: usize, cue: Cue) -> bool {
    let Some(next) = next_part(words, at) else { return false };
    let (first, second) = (&words.list[at], &words.list[next]);
    let both = |class| first.is(class) && second.is(class);
    let is_given_and_surname = first.is(Class::GIVEN) && second.is(Class::SURNAME);
    if second.is(Class::TOOL) && !(first.is(Class::SURE_GIVEN) && is_listed(first) && is_listed(second))
        || first.is(Class::TOOL) && !(is_given_and_surname && is_listed(second))
        || both(Class::LIBRARY) && !(first.is(Class::SURE_GIVEN) && is_listed(second))
        || both(Class::PLACE) && !is_given_and_surname
        || first.is(Class::PLACE) && !first.is(Class::GIVEN) && !is_listed(second)
        || names_a_thing(words, at)
        || names_a_thing(words, next)
    {
        return false;
    }
    let is_shouted_surname =
        second.case == Case::Upper && is_listed(first) && is_listed(second) && words.key(next).len() > 3;
    // "So-yeon Yoo".
    let is_double_given = second.gap == Gap::Hyphen
        && !second.is(Class::WORD)
        && words.after(next).is_some_and(|third| third.is_capitalised() && is_listed(third));
    if first.is_capitalised() && (second.is_capitalised() || is_shouted_surname || is_double_given) {
        is_double_given || is_cased_pair(words, at, next, cue)
    } else {
        is_name_part(second) && is_lower_case_pair(words, at, next, cue)
    }
}

fn is_cased_pair(words: &Words, at: usize, next: usize, cue: Cue) -> bool {
    let (first, second) = (&words.list[at], &words.list[next]);
    let is_borne = |word: &Word| word.is(Class::GIVEN | Class::SURNAME | Class::RARE_NAME);
    let is_coined = |word: &Word| is_listed(word) || word.is_unknown();
    if words.is_foreign {
        return first.is(Class::GIVEN) && !first.is(Class::WORD) && is_name_part(second);
    }
    if words.key(at).len() == 1 {
        return second.gap == Gap::Stop && is_listed(second) && (cue > Cue::None || next > at + 1);
    }
    let is_proper = words.is_proper(at) && !words.follows(at, Class::DETERMINER);
    match (first.is(Class::WORD), second.is(Class::WORD)) {
        (false, false) => {
            is_coined(first) && (is_coined(second) || first.is(Class::GIVEN) && !second.is(Class::TECH))
        }
        (false, true) => {
            is_borne(second)
                && !second.is(Class::CALENDAR)
                && (is_listed(first)
                    || first.is_unknown()
                        && second.is(Class::SURNAME)
                        && !words.follows(at, Class::DETERMINER))
        }
        // "Will Priya come?" opens with a verb, "Will Okafor" with a name.
        (true, false) if first.starts_sentence() => {
            let is_verb = first.is(Class::ADDRESS | Class::CORRESPONDENCE)
                || second.is(Class::SURE_GIVEN) && !second.is(Class::SURNAME);
            let could_be_given = first.is(Class::GIVEN)
                || is_borne(first) && !first.is(Class::FUNCTION) && words.precedes(next, Class::SPEECH);
            is_coined(second) && could_be_given && !is_verb
        }
        (true, false) => {
            let is_label = first.is(Class::ADDRESS | Class::RELATION)
                || first.is(Class::CALENDAR) && !first.is(Class::GIVEN) && !is_borne(first);
            is_coined(second)
                && !is_label
                && (first.is(Class::GIVEN) || is_proper && (is_borne(first) || cue >= Cue::Strong))
        }
        (true, true)
            if words.is_heading || words.follows(at, Class::DETERMINER) || second.is(Class::CALENDAR) =>
        {
            false
        }
        (true, true) if first.is(Class::GIVEN) && second.is(Class::SURNAME) => {
            !first.is(Class::CALENDAR) || cue >= Cue::Faint
        }
        (true, true) => is_proper && is_borne(first) && is_borne(second) && cue >= Cue::Fair,
    }
}

fn is_lower_case_pair(words: &Words, at: usize, next: usize, cue: Cue) -> bool {
    let (first, second) = (&words.list[at], &words.list[next]);
    let is_given_and_surname = first.is(Class::GIVEN) && second.is(Class::SURNAME);
    if first.case != Case::Lower || second.case != Case::Lower || words.is_foreign {
        return false;
    }
    if second.is(Class::WORD) {
        // "email tiger woods".
        return second.is(Class::SURNAME)
            && words.ends_phrase(next)
            && (cue >= Cue::Strong
                || first.is(Class::GIVEN)
                    && !first.is(Class::PLACE)
                    && !first.is(Class::WORD)
                    && cue >= Cue::Faint);
    }
    if first.is(Class::WORD) {
        // "mark zuckerberg", but not "bill maria for the hours" or "may paris".
        return is_given_and_surname
            && (!second.is(Class::PLACE | Class::TECH) || first.is(Class::SURE_GIVEN) && cue > Cue::None)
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
pub(super) fn name_start(words: &Words, known: usize) -> usize {
    let belongs = |at: &usize| {
        let word = &words.list[*at];
        let is_attached = matches!(words.list[at + 1].gap, Gap::Space | Gap::Hyphen) && !word.possessive;
        let stands_out = words.is_proper(*at) || word.is_capitalised() && !word.is(Class::WORD);
        is_attached
            && stands_out
            && !word.taken
            && (is_name_part(word) || word.is(Class::RARE_NAME))
            && !word.is(Class::TITLE | Class::TOOL)
    };
    let reach = if words.list[known].is_capitalised() { 2 } else { 0 };
    known - (known.saturating_sub(reach)..known).rev().take_while(belongs).count()
}

/// One past the last word of the name that starts at `start`.
pub(super) fn name_end(words: &Words, start: usize) -> usize {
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
                    || last == start
                        && word.is(Class::SURNAME | Class::RARE_NAME)
                        && !word.is(Class::CALENDAR)
                        && !words.is_heading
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
                let follows_particle = next > last + 1 && word.gap == Gap::Hyphen;
                !words.is_foreign
                    && (follows_particle || word.gap == Gap::Space && !lexicon::is_typo(words.key(next)))
            }
            Case::Lower => {
                is_plain_name
                    || is_name_part(word)
                        && word.is(Class::SURNAME)
                        && last == start
                        && (words.ends_phrase(next) || is_one_of(words.key(next + 1), BARE_VERBS))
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
pub(super) fn honoured_name_end(words: &Words, at: usize) -> Option<usize> {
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
