//! Finds companies, and sets aside the names of places and tools that only look like people.

use std::ops::Range;

use super::lexicon::{self, Class};
use super::matching::is_one_of;
use super::thing;
use super::words::{Case, Cue, Gap, Word, Words};

/// The longest entry of the lexicon, and the longest name taken before "Inc".
const MOST_WORDS: usize = 4;

pub(super) fn find(text: &str, words: &mut Words) -> Vec<Range<usize>> {
    let mut found = Vec::new();
    for at in 1..words.list.len() {
        if let Some(start) = start_before_suffix(words, at) {
            let has_legal_form = words.list.get(at + 1).is_some_and(|next| {
                next.is(Class::LEGAL)
                    && next.case != Case::Lower
                    && matches!(next.gap, Gap::Space | Gap::Comma)
            });
            found.push(words.take(start..at + 1 + usize::from(has_legal_form)));
        }
    }
    for at in 0..words.list.len() {
        if words.list[at].taken {
            continue;
        }
        let (end, class) = longest_entry(words, at);
        if is_company(words, at..end, class) && !is_product(words, &(at..end), class) {
            let has_own_s = words.list[end - 1].possessive
                && !words.list[at].is(Class::COMPANY)
                && class.has(Class::COMPANY)
                && end == at + 1;
            let end = if class.has(Class::COMPANY) { end } else { end_of_capitals(words, end) };
            let mut span = words.take(at..end);
            if has_own_s {
                // The "'s" of "Wendy's" is part of the name.
                span.end += text[span.end..].find(['s', 'S']).map_or(0, |s| s + 1);
            }
            found.push(span);
        } else if end > at + 1
            && class.has(Class::PLACE | Class::TECH)
            && !is_personal_name(&words.list[at..end], class)
        {
            words.take(at..end);
        } else if let Some(end) = end_of_shop(words, at).or_else(|| end_of_initials(words, at)) {
            found.push(words.take(at..end));
        }
    }
    found
}

/// The employer that follows a person: "Pedro from Brex", "Tim at Google".
pub(super) fn find_employers(words: &mut Words, people: &[Range<usize>]) -> Vec<Range<usize>> {
    let mut found = Vec::new();
    for person in people {
        let at = words.list.partition_point(|word| word.range.start < person.end) + 1;
        let Some(word) = words.list.get(at) else { continue };
        let link = if words.before(at - 1).is_some() { words.key_before(at) } else { "" };
        // "Sarah from Marketing" names a team, and "remove Sarah from Slack" a tool.
        let could_be_a_firm = match word.is(Class::WORD | Class::TOOL) {
            true => word.is(Class::BRAND) || word.is(Class::TOOL) && link == "at",
            false => word.is(Class::COMPANY) || !word.is(Class::PLACE),
        };
        let stands_out = words.is_proper(at) || word.case == Case::Lower && word.is(Class::COMPANY);
        if matches!(link, "from" | "at")
            && could_be_a_firm
            && stands_out
            && !word.taken
            && !word.is(Class::LIBRARY)
        {
            found.push(words.take(at..end_of_capitals(words, at + 1)));
        }
    }
    found
}

/// A name that no list has, where only a business can stand: "order from X", "does X deliver", "X customer service".
fn end_of_shop(words: &Words, at: usize) -> Option<usize> {
    let before = words.key_before(at);
    if words.is_technical
        || words.is_foreign
        || !matches!(before, "from" | "does" | "if" | "whether" | "to" | "tweet")
    {
        return None;
    }
    let is_service = |at: usize| {
        matches!(
            words.key(at),
            "deliver" | "delivers" | "delivery" | "takeaway" | "takeout" | "orders" | "reservations"
        )
    };
    let is_part = |next: &usize| {
        words.after(next - 1).is_some_and(|word| !word.taken && !word.is(Class::FUNCTION | Class::CALENDAR))
            && !is_service(*next)
            && !matches!(words.key(*next).trim_end_matches('s'), "take" | "accept" | "offer" | "customer")
    };
    let end = at + (at..at + MOST_WORDS).take_while(is_part).count();
    let name = &words.list[at..end];
    let is_placed = words.key(end) == "customer"
        || match before {
            "from" => (at.saturating_sub(12)..at)
                .any(|earlier| matches!(words.key(earlier), "order" | "delivery" | "takeaway" | "takeout")),
            "does" | "if" | "whether" => {
                is_service(end) || is_service(end + 1) || words.key(end + 2) == "out"
            }
            _ => false,
        };
    let is_named = |word: &Word| {
        word.case != Case::Other
            && !word.is(Class::PLACE)
            && (!word.is(Class::WORD) || word.is(Class::COMPANY))
            || word.possessive
    };
    let is_shop = name.len() > 1
        && name[name.len() - 1].is(Class::SHOP)
        && (before != "from" || !name[0].is(Class::WORD));
    let is_ours = name.iter().any(|word| word.is(Class::LIBRARY | Class::TOOL));
    (is_placed && !is_ours && name.len() < MOST_WORDS && (is_shop || name.iter().any(is_named)))
        .then_some(end)
}

/// "I.B.M.".
fn end_of_initials(words: &Words, at: usize) -> Option<usize> {
    let is_initial = |next: &usize| {
        words.key(*next).len() == 1
            && (*next == at || matches!(words.list[*next].gap, Gap::Stop | Gap::Joiner))
    };
    let end = at + (at..at + MOST_WORDS).take_while(is_initial).count();
    let letters = || (at..end).map(|letter| words.key(letter)).collect::<String>();
    (end >= at + 3 && lexicon::classify(&letters()).has(Class::COMPANY)).then_some(end)
}

/// Some towns and products bear a name that people have too.
fn is_personal_name(phrase: &[Word], class: Class) -> bool {
    let is_surname = |word: &Word| word.is(Class::SURNAME) && !word.is(Class::WORD);
    !class.has(Class::TOOL)
        && matches!(phrase, [first, second] if first.is(Class::SURE_GIVEN) && !first.is(Class::PLACE) && is_surname(second))
}

/// The end and classes of the longest entry of the lexicon that starts at `at`.
fn longest_entry(words: &Words, at: usize) -> (usize, Class) {
    let first = &words.list[at];
    let mut longest = (at + 1, first.class);
    if first.possessive && !first.is(Class::COMPANY | Class::FUNCTION) {
        let with_s = lexicon::classify(&[words.key(at), "s"].concat());
        if with_s.has(Class::SURE_COMPANY | Class::HOUSEHOLD_COMPANY)
            && (!first.is(Class::GIVEN) || words.key_before(at) == "at")
            && !first.is(Class::LIBRARY)
        {
            longest.1 = with_s;
        }
    }
    if !first.is(Class::STARTS_PHRASE) {
        return longest;
    }
    let mut phrase = String::with_capacity(64);
    phrase.push_str(words.key(at));
    for (next, word) in words.list.iter().enumerate().take(at + MOST_WORDS).skip(at + 1) {
        // "monte_carlo".
        let is_identifier = word.gap == Gap::Joiner && first.case == Case::Lower && !first.is(Class::WORD);
        if word.taken || !is_identifier && !matches!(word.gap, Gap::Space | Gap::Hyphen | Gap::Ampersand) {
            break;
        }
        phrase.push(' ');
        phrase.push_str(words.key(next));
        let mut class = lexicon::classify(&phrase);
        if word.possessive {
            phrase.push('s');
            class |= lexicon::classify(&phrase);
        }
        if class.has(Class::COMPANY | Class::PLACE | Class::TECH) {
            let in_library = words.list[at..=next].iter().all(|word| word.is(Class::LIBRARY));
            longest = (next + 1, if in_library { class | Class::LIBRARY } else { class });
        }
        if !class.has(Class::STARTS_PHRASE) {
            break;
        }
    }
    longest
}

/// A firm named for what it makes: "the ServiceNow API", "an NVIDIA GPU".
fn is_product(words: &Words, name: &Range<usize>, class: Class) -> bool {
    let (at, last) = (name.start, name.end - 1);
    if cue(words, name) >= Cue::Fair {
        return words.precedes(last, Class::PRODUCT)
            || words.is_technical && words.list[at].case == Case::Lower;
    }
    let is_glued =
        |at: usize| words.list.get(at).is_some_and(|word| matches!(word.gap, Gap::Hyphen | Gap::Joiner));
    let is_vendor = class.has(Class::VENDOR);
    thing::is_code(words, name) && (is_vendor || class.has(Class::TECH))
        || thing::is_tool(words, name) && (is_vendor || words.is_technical)
        || is_vendor
            && (words.is_technical
                || words.list[at].case != Case::Lower && words.modifies(last)
                || is_glued(at)
                || is_glued(name.end))
        || words.is_technical
            && words.list[at].case == Case::Lower
            && !class.has(Class::HOUSEHOLD_COMPANY)
            && words.list[name.clone()].iter().all(|word| word.is(Class::WORD | Class::TECH))
}

/// "The Halliburton outage", "the Zylotech integration".
fn is_customer(words: &Words, name: &Range<usize>, class: Class) -> bool {
    const FIRM_ENDINGS: [&str; 6] = ["tech", "corp", "soft", "bank", "pharma", "labs"];
    let (at, last) = (name.start, name.end - 1);
    let is_firm = class.has(Class::COMPANY)
        || class.is_empty() && FIRM_ENDINGS.iter().any(|ending| words.key(at).ends_with(ending));
    let is_spoken_of = words.key_before(at) == "the"
        && (words.precedes(last, Class::ENGAGEMENT)
            || is_firm && words.modifies(last) && !words.precedes(last, Class::CODE));
    let is_other = class.has(Class::WORD | Class::TECH | Class::VENDOR | Class::PLACE | Class::GIVEN);
    let is_ours = words.key_before(at) == "customer" && words.recently(at - 1, 2, Class::DETERMINER);
    words.list[at].case == Case::Title
        && !is_other
        && (is_spoken_of
            || is_ours
            || words.precedes(last, Class::CORPORATE)
                && (is_firm || class.is_empty() && !words.is_technical && words.key(last + 1) != "reported"))
}

fn is_company(words: &Words, name: Range<usize>, class: Class) -> bool {
    let (at, first) = (name.start, &words.list[name.start]);
    let is_plain =
        class.has(Class::WORD) && !class.has(Class::COMPANY | Class::TOOL) && first.case == Case::Lower;
    if words.key(at).len() >= 7
        && words.follows(at, Class::FUNCTION)
        && !class.has(Class::COMPANY | Class::LIBRARY)
        && cue(words, &name) >= Cue::Fair
        && lexicon::is_misspelt_company(words.key(at))
    {
        return true;
    }
    if is_plain || class.has(Class::FUNCTION | Class::CALENDAR) {
        return false;
    }
    // A tool of the skills can still be somebody's employer.
    if class.has(Class::LIBRARY) && !(words.key_before(at) == "at" && cue(words, &name) == Cue::Strong) {
        return false;
    }
    let is_proper = words.is_proper(at) && words.list[name.end - 1].case != Case::Lower;
    let cue = cue(words, &name);
    if is_customer(words, &name, class) {
        return true;
    }
    if class.has(Class::TOOL) {
        return cue == Cue::Strong || class.has(Class::BRAND) && cue == Cue::Fair && words.ends_phrase(at);
    }
    if class.has(Class::HOUSEHOLD_COMPANY) {
        // "Amazon S3" and "Microsoft Outlook" are tools.
        return !words.precedes(name.end - 1, Class::TECH) || cue >= Cue::Fair;
    }
    if class.has(Class::BRAND) {
        return cue >= Cue::Fair || is_proper && words.ends_phrase(at) && cue == Cue::Faint;
    }
    if class.has(Class::SURE_COMPANY) {
        // "It may take 5 seconds".
        let is_count = first.is(Class::WORD | Class::FUNCTION)
            && !words.is_proper(at)
            && words.key(name.end - 1).starts_with(|c: char| c.is_ascii_digit());
        let could_be_anything = words.is_foreign && first.case == Case::Lower
            || class.has(Class::TECH) && first.case == Case::Upper
            || is_count;
        return !could_be_anything || cue >= Cue::Fair;
    }
    if name.len() > 1 {
        let is_bare = !words.follows(at, Class::DETERMINER) && !first.is(Class::FUNCTION);
        return cue == Cue::Strong && class.has(Class::TECH)
            || class.has(Class::COMPANY)
                && !class.has(Class::PLACE)
                && (is_proper || cue >= Cue::Fair && is_bare);
    }
    if class.has(Class::PLACE) && !class.has(Class::COMPANY) || class.has(Class::GIVEN) && cue < Cue::Strong {
        return false;
    }
    if class.has(Class::WORD) {
        let is_named = is_proper
            && words.key(at).len() > 1
            && words.key(at) != "series"
            && !class.has(Class::OFFICER | Class::TRADE | Class::GIVEN)
            && words.key(at) != "acme";
        return is_named && (cue == Cue::Strong || cue == Cue::Fair && class.has(Class::COMPANY));
    }
    if class.has(Class::COMPANY) {
        let is_only_that = !class.has(Class::TECH | Class::PLACE | Class::SURNAME) && words.key(at).len() > 3;
        return cue >= Cue::Fair || is_only_that && (is_proper || cue == Cue::Faint && words.ends_phrase(at));
    }
    if class.has(Class::GIVEN) || words.is_foreign {
        return false;
    }
    let is_seller = class.has(Class::TECH) && words.key_before(at) == "from";
    match first.case {
        // A ticker.
        _ if words.key(at).len() <= 3 && words.key(at + 1).starts_with("stock") => first.case != Case::Other,
        _ if words.key(at).len() < 3 => false,
        Case::Title => {
            cue == Cue::Strong || cue == Cue::Fair && (is_seller || !class.has(Class::TECH | Class::SURNAME))
        }
        Case::Mixed => cue == Cue::Strong,
        Case::Lower => {
            let key = words.key(at);
            cue >= Cue::Fair
                && (first.is_unknown() || is_seller)
                && !lexicon::is_typo(key)
                && !lexicon::is_derived(key)
                && !(words.key_before(at) == "company" && words.modifies(at))
        }
        Case::Upper | Case::Other => false,
    }
}

fn cue(words: &Words, name: &Range<usize>) -> Cue {
    let (at, last) = (name.start, name.end - 1);
    let after = words.after(last).map_or("", |_| words.key(last + 1));
    if words.precedes(last, Class::MARKET)
        || words.list[last].possessive
            && words.after(last).is_some()
            && words.precedes(last + 1, Class::MARKET)
        || after == "customer" && matches!(words.key(last + 2), "service" | "support" | "care")
    {
        return Cue::Strong;
    }
    let before = words.key_before(at);
    let recently = |reach, class| words.recently(at - 1, reach, class);
    match before {
        "at" if recently(2, Class::EMPLOYMENT | Class::OFFICER) => Cue::Strong,
        "of" if recently(1, Class::OFFICER) => Cue::Strong,
        "of" | "for" | "at" if recently(2, Class::MARKET) && recently(1, Class::COMMERCE) => Cue::Strong,
        "of" | "for"
            if matches!(words.key_before(at - 1), "price" | "prices")
                && words.key_before(at - 2) == "share" =>
        {
            Cue::Strong
        }
        "in" if words.key_before(at - 1).starts_with("invest") => Cue::Strong,
        "with"
            if recently(1, Class::ENCOUNTER)
                && !words.list[at].is_unknown()
                && words.list[at].is(Class::COMPANY | Class::TOOL) =>
        {
            Cue::Fair
        }
        // Code has contracts and orders too.
        "to" | "from" | "at" | "for" | "of" | "with"
            if recently(if words.is_technical { 1 } else { 4 }, Class::COMMERCE) =>
        {
            Cue::Fair
        }
        // A public message is addressed to somebody.
        "to" | "at" if words.key_before(at - 1) == "tweet" => Cue::Fair,
        "tweet" if words.list[at].is(Class::COMPANY) || name.len() > 1 => Cue::Fair,
        _ if words.follows(at, Class::COUNTERPARTY) && words.key(at - 1) != "customer" => Cue::Fair,
        _ if words.precedes(last, Class::CORPORATE) && words.list[at].is(Class::COMPANY) => Cue::Fair,
        _ if after == "company" && !words.follows(at, Class::DETERMINER) => Cue::Fair,
        "to" | "from" | "at" | "for" | "of" | "with" | "about" | "does" | "by" => Cue::Faint,
        _ if words.follows(at, Class::ADDRESS) => Cue::Faint,
        _ => Cue::None,
    }
}

/// Takes in the rest of a name that no list has: "works at Blue Heron".
fn end_of_capitals(words: &Words, end: usize) -> usize {
    let continues = |at: &usize| {
        let before = &words.list[at - 1];
        before.is_capitalised()
            && !before.possessive
            && words.after(at - 1).is_some_and(|word| {
                word.is_capitalised() && !word.taken && !word.is(Class::FUNCTION | Class::CALENDAR)
            })
    };
    end + (end..end + MOST_WORDS - 1).take_while(continues).count()
}

/// Where the name starts, if the word at `at` ends one: "Initech Inc", "Northwind Capital".
fn start_before_suffix(words: &Words, at: usize) -> Option<usize> {
    let (suffix, last) = (&words.list[at], &words.list[at - 1]);
    if suffix.taken || last.taken || !suffix.is(Class::LEGAL | Class::TRADE) || last.is(Class::FUNCTION) {
        return None;
    }
    let is_legal = suffix.is(Class::LEGAL);
    let is_unmistakable = matches!(words.key(at), "inc" | "llc" | "llp" | "ltd" | "plc" | "gmbh" | "corp");
    let is_attached = match suffix.gap {
        Gap::Space => true,
        Gap::Comma => is_unmistakable,
        Gap::Ampersand => is_legal,
        _ => false,
    };
    let is_prefix = words.list.get(at + 1).is_some_and(|next| next.gap == Gap::Hyphen);
    if !is_attached || is_prefix {
        return None;
    }
    let is_coined = |at: usize| {
        let word = &words.list[at];
        !word.is(Class::WORD | Class::TECH | Class::LIBRARY | Class::PLACE)
            && !matches!(word.case, Case::Upper | Case::Other)
    };
    if last.case == Case::Lower {
        let is_name = is_unmistakable
            && (!last.is(Class::WORD) || words.ends_phrase(at) && !words.follows(at - 1, Class::DETERMINER))
            || suffix.case == Case::Lower
                && !words.is_foreign
                && last.is_unknown()
                && words.key(at - 1).len() > 3
                && !lexicon::is_typo(words.key(at - 1))
                && words.ends_phrase(at);
        return is_name.then_some(at - 1);
    }
    if suffix.case == Case::Lower && !is_unmistakable {
        return None;
    }
    let mut start = at - 1;
    while at - start < MOST_WORDS
        && start > 0
        && matches!(words.list[start].gap, Gap::Space | Gap::Hyphen | Gap::Ampersand)
    {
        let earlier = &words.list[start - 1];
        let is_verb = earlier.is(Class::WORD) && (earlier.starts_sentence() || words.is_heading);
        if earlier.taken
            || earlier.possessive
            || earlier.case == Case::Lower
            || earlier.is(Class::FUNCTION)
            || is_verb
        {
            break;
        }
        start -= 1;
    }
    // "Design Systems" and "Focus Group" are topics; "Summit Ventures" is a firm.
    let is_financial =
        is_one_of(words.key(at), "capital ventures holdings airlines airways bank industries labs partners");
    let is_known_topic = words.list[start..=at].iter().all(|word| word.is(Class::LIBRARY));
    let is_name = is_unmistakable
        || !is_known_topic
            && ((start..at).any(is_coined)
                || words.is_proper(start)
                    && (is_legal || is_financial || cue(words, &(start..at + 1)) >= Cue::Fair));
    is_name.then_some(start)
}
