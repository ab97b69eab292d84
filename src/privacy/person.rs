//! Finds people, by weighing what a word is known to be against where it stands.

use std::ops::Range;

use super::full_name::{honoured_name_end, is_full_name, name_end, name_start};
use super::lexicon::{self, Class};
use super::matching::is_one_of;
use super::thing::{self, names_a_thing};
use super::words::{Case, Cue, Gap, Words};

pub(super) fn find(words: &mut Words) -> Vec<Range<usize>> {
    let mut found = Vec::new();
    let mut last_end = None;
    let mut at = 0;
    while at < words.list.len() {
        if owns_a_device(words, at) {
            found.push(words.take(at..at + 1));
        }
        let cue = can_start(words, at).then(|| cue(words, at, last_end));
        let end = match cue {
            Some(cue) => {
                (is_full_name(words, at, cue) || is_name(words, at, cue)).then(|| name_end(words, at))
            }
            None => honoured_name_end(words, at),
        };
        if let Some(end) = end {
            let name = name_start(words, at)..end;
            let cue = cue.map(|cue| cue.max(cue_before(words, name.start)).max(cue_after(words, end - 1)));
            let is_thing = cue.is_some_and(|cue| thing::is_no_person(words, &name, cue));
            let span = words.take(name);
            if !is_thing {
                found.push(span);
                last_end = Some(end);
            }
        }
        at = end.unwrap_or(at + 1);
    }
    found
}

/// "priyas-macbook-pro", "Martas iPhone": a host's name has no apostrophe.
fn owns_a_device(words: &Words, at: usize) -> bool {
    let Some(device) = words.list.get(at + 1).filter(|next| next.is(Class::DEVICE)) else { return false };
    let (word, owner) = (&words.list[at], words.key(at).strip_suffix('s').map(lexicon::classify));
    // "marks-laptop" is Mark's, but "bills desktop" may be about bills.
    let is_host = matches!(device.gap, Gap::Hyphen | Gap::Joiner);
    let is_name = |class: Class| match class.has(Class::WORD | Class::TECH) {
        true => is_host && class.has(Class::POPULAR),
        false => {
            class.has(Class::SURE_GIVEN) || class.has(Class::GIVEN) && !word.is(Class::WORD | Class::PLACE)
        }
    };
    !word.taken
        && !word.is(Class::TECH)
        && (is_host || device.gap == Gap::Space)
        && owner.is_some_and(is_name)
}

fn can_start(words: &Words, at: usize) -> bool {
    let word = &words.list[at];
    let is_plain =
        word.is(Class::WORD) && !word.is(Class::GIVEN | Class::SURNAME) && word.case != Case::Title;
    !word.taken && !is_plain && !word.is(Class::TITLE) && (word.case == Case::Lower || word.is_capitalised())
}

/// Whether a text treats the word as somebody's name.
pub(super) fn is_spoken_of(words: &Words, at: usize) -> bool {
    let is_pair =
        |at: usize| words.after(at).is_some_and(|next| thing::is_plain_full_name(&words.list[at], next));
    let word = &words.list[at];
    let is_borne = word.is(Class::GIVEN | Class::SURNAME | Class::RARE_NAME) && !word.is(Class::TECH);
    is_borne && cue(words, at, None) >= Cue::Strong
        || is_pair(at)
        || at > 0
            && (is_pair(at - 1)
                || words.follows(at, Class::POPULAR) && words.is_proper(at - 1) && word.is_capitalised())
}

fn cue_after(words: &Words, at: usize) -> Cue {
    let word = &words.list[at];
    let is_set_off = words.list.get(at + 1).is_some_and(|next| next.gap == Gap::Comma);
    let is_addressed = word.starts_sentence()
        && (words.key(at + 1) == "please"
            || words.key(at + 2) == "you" && words.list[at + 1].is(Class::FUNCTION));
    if is_set_off
        && word.is_capitalised()
        && (words.key(at + 1) == "who" || is_addressed && !word.is(Class::WORD))
    {
        Cue::Strong
    } else if word.possessive {
        if words.precedes(at, Class::PERSONAL) { Cue::Strong } else { Cue::Fair }
    } else if matches!(words.key(at + 1), "birthday" | "bday") && !word.is(Class::WORD) {
        Cue::Strong
    } else if words.precedes(at, Class::SPEECH) {
        // In "Pedro from Zentrik wants", it is Pedro who wants.
        let is_subject = !matches!(words.key_before(at), "from" | "at");
        // A linter "says" and "wants" too.
        let could_be_a_tool =
            words.is_technical && words.key(at + 1).ends_with('s') && !word.is(Class::RARE_NAME);
        if word.is_capitalised() && word.is_unknown() && is_subject && !could_be_a_tool {
            Cue::Strong
        } else {
            Cue::Fair
        }
    } else {
        Cue::None
    }
}

fn cue(words: &Words, at: usize, last_end: Option<usize>) -> Cue {
    let word = &words.list[at];
    let behind = cue_after(words, at);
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
    let is_title = words.list[at].is_capitalised();
    if gap != Gap::Space {
        // A signature, or a field of a form.
        let is_labelled = match gap {
            Gap::Comma => is_one_of(words.key(previous), "regards sincerely cheers"),
            Gap::Start => {
                !words.is_technical && is_one_of(words.key(previous), "name surname regards sincerely")
            }
            _ => false,
        };
        return if is_labelled && is_title { Cue::Strong } else { Cue::None };
    }
    if before.is(Class::ADDRESS) && !words.follows(previous, Class::DETERMINER) {
        // Code is called and told things too.
        let word = &words.list[at];
        let is_jargon = words.is_technical
            && is_one_of(words.key(previous), "call tell text message notify ping")
            && !word.is(Class::SURE_GIVEN | Class::SURNAME | Class::RARE_NAME);
        // "customer interview cadence".
        let is_noun = word.is(Class::WORD)
            && !is_title
            && !word.is(Class::POPULAR)
            && words.before(previous).is_some_and(|word| !word.is(Class::FUNCTION));
        return if is_jargon && (!is_title || word.is_unknown()) || is_noun {
            Cue::Fair
        } else {
            Cue::Strong
        };
    }
    let recently = |reach, class| words.recently(previous, reach, class);
    match (words.key_before(previous), words.key(previous)) {
        ("name", "is") if matches!(words.key_before(previous - 1), "my" | "his" | "her") => Cue::Certain,
        (_, "named" | "called") if recently(1, Class::RELATION | Class::ADDRESS) => Cue::Strong,
        ("who", "is" | "was") => Cue::Strong,
        (_, "with") if recently(4, Class::ENCOUNTER) => Cue::Strong,
        // "send traces to Jaeger".
        (_, "to" | "from") if recently(4, Class::CORRESPONDENCE) => {
            let word = &words.list[at];
            let is_name =
                word.is(Class::SURE_GIVEN | Class::SURNAME | Class::RARE_NAME) && !word.is(Class::TECH);
            if words.is_technical && !is_name { Cue::Fair } else { Cue::Strong }
        }
        (_, "nee") | ("i", "am") if is_title && !words.list[at].is(Class::PLACE | Class::WORD) => Cue::Strong,
        ("according", "to") => Cue::Fair,
        (_, "for" | "of") if recently(2, Class::PERSONAL) => Cue::Strong,
        // "send X a note", "let X know".
        (_, "send" | "give" | "show" | "pay") if words.precedes(at, Class::DETERMINER) => Cue::Strong,
        (_, "add" | "remove" | "delete")
            if (at + 2..at + 4).any(|later| words.key(later).starts_with("contact")) =>
        {
            Cue::Strong
        }
        (_, "let") if words.key(at + 1) == "know" => Cue::Strong,
        (_, "with" | "by" | "did" | "does" | "has" | "named" | "send" | "give" | "let" | "pay") => Cue::Fair,
        (_, "hi" | "hello" | "thanks") if words.list[at].is_capitalised() => Cue::Fair,
        (_, "to" | "from" | "for" | "of" | "about" | "is" | "was" | "and" | "when" | "if" | "add") => {
            Cue::Faint
        }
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
    if is_name_in_prose(words, at, cue) {
        return true;
    }
    if word.is(Class::WORD) {
        return word.is(Class::GIVEN)
            && if is_proper {
                // "... and Bill the client".
                let is_verb = matches!(words.key_before(at), "and" | "then" | "please")
                    && words.precedes(at, Class::DETERMINER);
                cue >= Cue::Fair
                    || !word.is(Class::LIBRARY | Class::COMPANY)
                        && (ends_phrase || words.acts(at))
                        && !is_verb
            } else {
                is_word_used_as_name(words, at, cue)
            };
    }
    if word.is(Class::TECH | Class::LIBRARY) {
        let is_borne = word.is(Class::SURE_GIVEN) || word.is(Class::SURNAME) && !word.is(Class::TECH);
        return is_borne && cue >= if word.is(Class::POPULAR) { Cue::Fair } else { Cue::Strong };
    }
    if word.is(Class::PLACE) {
        return word.is(Class::SURE_GIVEN) && cue >= Cue::Fair
            || word.is(Class::GIVEN | Class::FAMOUS)
                && cue >= Cue::Strong
                && !(word.is_capitalised() && matches!(words.key_before(at), "from" | "to"));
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
        let stands_out = is_proper || key.len() > 4 && !lexicon::is_typo(key);
        return cue >= Cue::Fair || cue == Cue::Faint && ends_phrase && stands_out;
    }
    if word.is_capitalised() {
        return cue >= Cue::Strong;
    }
    let is_borne = word.is(Class::RARE_NAME) && ends_phrase;
    key.len() > 2
        && (cue >= Cue::Strong || (word.possessive || is_borne) && cue >= Cue::Fair)
        && is_alone(words, at)
        && !lexicon::is_typo(key)
        && (!lexicon::is_derived(key) || words.precedes(at, Class::PERSONAL))
}

/// A surname alone, as formal writing has it: "Okonkwo reviewed it", "a novel by Ishiguro".
fn is_name_in_prose(words: &Words, at: usize, cue: Cue) -> bool {
    let word = &words.list[at];
    let is_located = is_one_of(words.key_before(at), "in at near on into across")
        || words.key_before(at) == "from" && !word.is(Class::GIVEN | Class::SURNAME | Class::RARE_NAME);
    if word.case != Case::Title
        || word.is(Class::TECH | Class::LIBRARY | Class::SURE_COMPANY)
        || words.is_heading
        || words.key(at).len() < 3
        || words.follows(at, Class::DETERMINER) && words.key_before(at) != "that"
        || is_located
    {
        return false;
    }
    let is_borne = word.is(Class::GIVEN | Class::SURNAME | Class::RARE_NAME);
    let speaks = words.precedes(at, Class::SPEECH);
    if word.is(Class::WORD | Class::PLACE) {
        let is_proper = words.is_proper(at) && words.before(at).is_none_or(|word| word.case == Case::Lower);
        let is_name = word.is(Class::SURNAME | Class::GIVEN) && !word.is(Class::COMPANY);
        return is_name
            && !words.is_technical
            && (speaks && !words.key(at + 1).ends_with('s') && (is_proper || !word.is(Class::PLACE))
                || !word.is(Class::PLACE)
                    && is_proper
                    && (words.acts(at) || cue >= Cue::Strong && words.ends_phrase(at)));
    }
    if is_borne {
        return words.acts(at) || !words.is_technical && words.ends_phrase(at);
    }
    // In no list, so the sentence has to be about somebody.
    let mut nearby = at.saturating_sub(12)..words.list.len().min(at + 16);
    let has_pronoun = nearby.any(|other| is_one_of(words.key(other), "he she him his her himself herself"));
    const OF_PROGRAMS: &str =
        "failed crashed returned errored stopped started flagged generated timed needs broke";
    !words.is_technical
        && !is_one_of(words.key(at + 1), OF_PROGRAMS)
        && !lexicon::is_derived(words.key(at))
        && !lexicon::is_typo(words.key(at))
        && (has_pronoun && !words.modifies(at)
            || words.acts(at) && !words.precedes(at, Class::CORPORATE)
            || words.key_before(at) == "by"
                && words.ends_phrase(at)
                && words.key_before(at - 1).ends_with("ed"))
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
    let could_be_a_verb = matches!(before, "to" | "and" | "is" | "was" | "add");
    let needed = if word.is(Class::SURE_GIVEN) && !could_be_a_verb && !word.is(Class::FOOD) {
        Cue::Faint
    } else {
        Cue::Strong
    };
    is_subject
        || cue >= Cue::Fair && (word.possessive || words.precedes(at, Class::SPEECH))
        || cue >= needed && words.ends_phrase(at)
}

/// Not part of a file name, a host or an identifier.
fn is_alone(words: &Words, at: usize) -> bool {
    words.list.get(at + 1).is_none_or(|next| !matches!(next.gap, Gap::Hyphen | Gap::Joiner))
}
