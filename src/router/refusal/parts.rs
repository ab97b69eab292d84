//! Cuts a compound request into its parts, and tells those that say what not to do.

use std::sync::LazyLock;

use regex::Regex;

use crate::text::{self, is_among};

/// A quotation, which is skipped; a joint, which is dropped; or a word that opens a refusal.
static BREAKS: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r#"(?xi)
        (?<quotation> "[^"\n]*" | “[^”\n]*” | `[^`]*` | 「[^」]*」
            | \b(?:e\.g|i\.e|vs|mr|mrs|ms|dr|st)\. )
        | [.?!;,]+ (?:\s+|$) | [\n。？！；，] | \s[-–&]\s | —
        | (?:^|\s) (?:and|then|also|but|plus|additionally|afterwards?|after\ that|(?:after|before|once)\ you|as\ well\ as|followed\ by) (?:,|\s|$)
        | 然后|然後|并且|並且|接着|それから|그리고
        | \s (?<refusal> without|instead\ of|rather\ than|please\ (?:do\ not|don['’]?t)|no\ need
            | ohne|anstatt|en\ (?:vez|lugar)\ de|au\ lieu\ de|(?:sin|sem|sans|senza)\ [a-zà-ÿœ]+re?) \b
        | \s (?<contrast> sondern|sino) \s
    "#;
    Regex::new(pattern).expect("the pattern is valid")
});

/// These match normalised text, where an apostrophe is a space. Each prompt compiles them, and `\w` takes a millisecond.
static REFUSAL: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?x)^
        (?:(?:and|then|also|but|please|just|so|definitely|ok|okay|actually|whatever\ you\ do)\ )*
        (?: (?: (?<command> don\ t|dont|do\ not|never|let\ s\ not|you\ (?:must\ not|mustn\ t|should\ not|shouldn\ t))
                (?:\ (?<verb>\S+))?
              | (?:i|we|you)\ (?:don\ t|dont|do\ not)\ (?:want|need)
              | (?:i\ m|i\ am|we\ re|we\ are)\ not\ (?:asking|looking\ for) | (?:i|we)\ (?:d|would)\ rather\ not
              | (?:there\ s\ |there\ is\ )?no\ need | instead\ of | rather\ than | refrain\ from
              | anstatt | bitte\ (?:nicht|keine?n?) | en\ (?:vez|lugar)\ de | au\ lieu\ de | no\ (?:quiero|necesito)
              | (?<lack> without|ohne|(?:sin|sem|sans|senza)\ \S+re?)
              | (?<afterthought> no|not|skip|avoid)\ (?<next>\S+) ) \b
          | (?:请|請|但是|但)?(?:不要|不用|无需|無需) )";
    Regex::new(pattern).expect("the pattern is valid")
});

/// A part that reports a fault. What is negated after it is a symptom: "it exits without a message".
static FAULT: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"\b(?:fail(?:s|ed|ing)|crash(?:es|ed|ing)|hangs|hung|exit(?:s|ed)|stop(?:s|ped)|die[sd]|freezes|froze|broken?|stuck|why|(?:can|won|doesn|didn|isn) t|cannot|(?:does|did|is) not)\b";
    Regex::new(pattern).expect("the pattern is valid")
});

/// A question about what is possible. Its "without" and "instead of" are conditions: "can I use oil instead of butter".
static QUESTION: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"\b(?:(?:can|could|should|may|do) (?:i|we)|(?:if|whether) (?:i|we) can|(?:is|would) it)\b|^will (?:[^y]|y[^o])";
    Regex::new(pattern).expect("the pattern is valid")
});

/// A statement that sets a subject aside. It refuses no work, so routers still read it.
static DISMISSAL: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?x)
        \b(?:s\ not|is\ not|isn\ t|isnt|its\ not)\ (?:really\ )?(?:an?|the|about|my|our)\b
        | \b(?:is|are|s|was|were|looks?|seems?|works?)\ (?:all\ |already\ )?(?:fine|ok|okay|sorted|settled|approved)\b
        | \bnothing\ (?:to\ do|wrong)\ with\b | \bruled\ out\b | \bhappy\ with\b
        | ^(?:forget|skip|ignore)\b | ^leave\b.*\b(?:alone|aside)$ | ^not\ (?:an?|the|about|asking|looking)\b";
    Regex::new(pattern).expect("the pattern is valid")
});

/// These ask to end or lessen what goes on, which is work for its skill: "don't sync anymore".
const ENDINGS: [&str; 4] = [" anymore", " any more", " any further", " any longer"];

/// After a negation these still ask for something, or tell of a problem: "don't forget to", "not sure how".
const STILL_ASKING: &str = "forget let know remember understand hesitate you sure only just idea later more \
    have see seem think recall recognize recognise get got been able enough yet even longer matter luck one \
    working loading responding showing starting running found";

/// A part that opens with one of these is a statement, whose subject a later "and don't" shares.
const SUBJECTS: &str = "the my our these those they some all both i we";

/// After a negated part, these open what is wanted in its place.
const CONTRASTS: &str =
    "just only simply nur sondern solo solamente sino juste seulement apenas so soltanto alleen только";

/// In other languages a command and a complaint are negated alike, so these refuse only before a contrast.
const OTHER_NEGATIONS: &str = "no nicht kein keine keinen pas nao non niet geen не";

/// A quick test that rules out most requests.
pub(crate) fn may_refuse(normalized: &str) -> bool {
    #[rustfmt::skip]
    let is_cue = |word: &[u8]| matches!(word,
        b"t" | b"dont" | b"no" | b"not" | b"never" | b"without" | b"instead" | b"rather" | b"refrain" | b"skip"
        | b"avoid" | b"nicht" | b"kein" | b"keine" | b"keinen" | b"ohne" | b"anstatt" | b"vez" | b"lugar" | b"lieu"
        | b"sin" | b"sem" | b"sans" | b"senza" | b"pas" | b"nao" | b"non" | b"niet" | b"geen");
    !normalized.is_ascii() || normalized.as_bytes().split(|byte| *byte < b'0').any(is_cue)
}

/// One clause of a request.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Part<'a> {
    pub text: &'a str,
    /// It says what not to do.
    pub negated: bool,
}

/// The parts that have a word, in order of mention.
pub(crate) fn split(request: &str) -> Vec<Part<'_>> {
    let request = request.trim();
    let unquoted = request.strip_prefix(['"', '“']).and_then(|rest| rest.strip_suffix(['"', '”']));
    let request = unquoted.filter(|inner| !inner.contains(['"', '“'])).unwrap_or(request);
    let (mut pieces, mut start) = (Vec::new(), 0);
    // Searching what is left lets a joint follow a joint, as in ", and then".
    let mut searched = 0;
    while let Some(found) = BREAKS.captures(&request[searched..]) {
        let (whole, offset) = (found.get_match(), searched);
        searched += whole.end();
        if found.name("quotation").is_none() {
            pieces.push(&request[start..offset + whole.start()]);
            let opening = found.name("refusal").or(found.name("contrast"));
            start = opening.map_or(searched, |opening| offset + opening.start());
        }
    }
    pieces.push(&request[start..]);
    let worded = pieces.into_iter().map(str::trim).filter(|piece| piece.contains(char::is_alphanumeric));
    let texts: Vec<_> = worded.flat_map(cut_at_contrast).collect();
    let normalized: Vec<_> = texts.iter().map(|text| text::normalize(text)).collect();
    let mut parts: Vec<Part<'_>> = Vec::new();
    for (place, text) in texts.iter().enumerate() {
        let before = parts.last().filter(|last| !last.negated).map(|last| {
            let joint = text::offset_in(request, last.text) + last.text.len()..text::offset_in(request, text);
            (normalized[place - 1].as_str(), &request[joint])
        });
        let is_contrasted =
            normalized.get(place + 1).is_some_and(|next| is_among(first_word(next), CONTRASTS));
        let continues_refusal =
            parts.last().is_some_and(|last| last.negated) && is_in_a_list(&texts[place..]);
        let setting = Setting { is_first: place == 0, before, is_contrasted };
        parts.push(Part { text, negated: continues_refusal || is_negated(&normalized[place], setting) });
    }
    parts
}

/// Whether a request says what it is not about, by a refusal or by a statement.
pub(crate) fn rules_out(request: &str) -> bool {
    // "Without losing customers" is a condition on what is wanted.
    let refuses = |part: &Part<'_>| part.negated && !part.text.starts_with("without");
    split(request).iter().any(|part| refuses(part) || DISMISSAL.is_match(&text::normalize(part.text)))
}

fn first_word(normalized: &str) -> &str {
    normalized.split(' ').next().unwrap_or_default()
}

/// People leave out the comma in "don't refactor just review".
fn cut_at_contrast(piece: &str) -> impl Iterator<Item = &str> {
    let cut = piece.find(" just ").filter(|at| {
        let before = text::normalize(&piece[..*at]);
        REFUSAL.captures(&before).is_some_and(|found| found.name("verb").is_some())
            && is_negated(&before, Setting { is_first: true, before: None, is_contrasted: true })
    });
    let (first, second) = piece.split_at(cut.unwrap_or(piece.len()));
    [first, second.trim_start()].into_iter().filter(|part| !part.is_empty())
}

/// Whether the first of `parts` is an item of a list that ends in "or", as in "no slides, chart or changelog".
fn is_in_a_list(parts: &[&str]) -> bool {
    const LONGEST_ITEM: usize = 3;
    const MOST_ITEMS: usize = 8;
    let is_item = |text: &str| text.split_whitespace().count() <= LONGEST_ITEM;
    for part in parts.iter().take(MOST_ITEMS) {
        match part.strip_prefix("or ").map(|last| ("", last)).or_else(|| part.split_once(" or ")) {
            Some((item, last)) => return is_item(item) && is_item(last),
            None if !is_item(part) => break,
            None => {}
        }
    }
    false
}

/// What stands around a part.
#[derive(Clone, Copy)]
struct Setting<'a> {
    is_first: bool,
    /// The part before, normalised, and the joint after it, unless it is a refusal.
    before: Option<(&'a str, &'a str)>,
    is_contrasted: bool,
}

fn is_negated(part: &str, Setting { is_first, before, is_contrasted }: Setting<'_>) -> bool {
    if !may_refuse(part) {
        return false;
    }
    let Some(found) = REFUSAL.captures(part) else {
        return is_contrasted && part.split(' ').any(|word| word != "no" && is_among(word, OTHER_NEGATIONS));
    };
    let next = found.name("verb").or(found.name("next")).map_or("", |word| word.as_str());
    let (before, joint) = before.unwrap_or_default();
    if is_among(next, STILL_ASKING) || ENDINGS.iter().any(|ending| part.ends_with(ending)) {
        false
    } else if let Some(command) = found.name("command") {
        // "never arrived", "never starts".
        let is_inflected = (next.ends_with("ed") && !next.ends_with("eed"))
            || (next.ends_with('s') && !next.ends_with("ss"));
        // "my tests run but don't pass". With an object such as "it", "the code is fine but don't touch it" commands.
        let shares_subject = command.start() == 0
            && matches!(joint.trim(), "and" | "but")
            && is_among(first_word(before), SUBJECTS)
            && !before.split(' ').any(|word| is_among(word, "need want like is needs"))
            && !part.split(' ').any(|word| is_among(word, "it them anything"));
        !(command.as_str() == "never" && is_inflected) && (is_contrasted || !shares_subject)
    } else if let Some(word) = found.name("afterthought") {
        // A bare "no" or "not" refuses only after a request: "no sound on my laptop" is one itself.
        let is_symptom = matches!(word.as_str(), "no" | "not") && FAULT.is_match(before);
        is_contrasted || !(is_first || is_symptom)
    } else {
        let is_lack = found.name("lack").is_some();
        let is_condition = (is_lack || part.starts_with("instead of")) && QUESTION.is_match(before);
        !(is_condition || (is_lack && FAULT.is_match(before)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cuts_at_joints_and_marks_refusals() {
        for (request, expected) in [
            ("Study our rivals and make a card post", "Study our rivals|make a card post"),
            ("tidy it, and then chart it. Also, mail it!", "tidy it|chart it|mail it"),
            ("review this, don't refactor", "review this|-don't refactor"),
            ("review this but please DO NOT refactor", "review this|-please DO NOT refactor"),
            ("review this without refactoring", "review this|-without refactoring"),
            ("a chart, not slides; I don’t want mail", "a chart|-not slides|-I don’t want mail"),
            ("book it and don't forget to mail me", "book it|don't forget to mail me"),
            ("no sound, not sure why; my tests don't pass", "no sound|not sure why|my tests don't pass"),
            (
                "translate \"salt and pepper, please\" then say it",
                "translate \"salt and pepper, please\"|say it",
            ),
            ("\"Buy. Sell.\"", "Buy|Sell"),
            ("send 1,000.50 to a.b e.g. by drag-and-drop", "send 1,000.50 to a.b e.g. by drag-and-drop"),
            ("审查代码然后发邮件，不要重构", "审查代码|发邮件|-不要重构"),
            ("do not make slides, a chart or a changelog", "-do not make slides|-a chart or a changelog"),
            ("no slides, just review this", "-no slides|just review this"),
            ("review this but skip the changelog", "review this|-skip the changelog"),
            ("skip this song", "skip this song"),
            ("chart it after you proofread it", "chart it|proofread it"),
            ("don't refactor just review", "-don't refactor|just review"),
            ("review this please don't refactor", "review this|-please don't refactor"),
            ("my tests run but don't pass", "my tests run|don't pass"),
            ("the build exits without a message", "the build exits|without a message"),
            ("my laptop is broken, no sound", "my laptop is broken|no sound"),
            ("I ordered a card, never arrived", "I ordered a card|never arrived"),
            ("nicht übersetzen, nur korrigieren", "-nicht übersetzen|nur korrigieren"),
            ("no traduzcas, solo corrige", "-no traduzcas|solo corrige"),
            ("corrige esto sin traducir", "corrige esto|-sin traducir"),
            ("der Build startet nicht", "der Build startet nicht"),
            ("can I use oil instead of butter", "can I use oil|instead of butter"),
            ("will you review it without refactoring", "will you review it|-without refactoring"),
            ("don't sync my phone anymore", "don't sync my phone anymore"),
            ("and, ...", ""),
        ] {
            let shown = |part: &Part<'_>| format!("{}{}", if part.negated { "-" } else { "" }, part.text);
            assert_eq!(split(request).iter().map(shown).collect::<Vec<_>>().join("|"), expected);
        }
    }

    #[test]
    fn tells_what_rules_a_subject_out() {
        for (request, expected) in [
            ("It's not a cache problem, but the page is slow", true),
            ("this isn’t about the form; why do people leave?", true),
            ("The headline is fine, but nobody buys", true),
            ("Forget the popup. What should the page say?", true),
            ("fix the page, not the form", true),
            ("I don't need new copy, only a review", true),
            ("our page isn't converting and I'm not sure why", false),
            ("raise prices without losing customers", false),
            ("people forget their carts", false),
        ] {
            assert_eq!(rules_out(request), expected, "{request}");
        }
    }

    #[test]
    fn only_joints_are_lost() {
        let words =
            ["plan", "é礼", "and", "then", "without", "don't", ",", ". ", " ", " ", "\"", "“", "`", "\n"];
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..2000 {
            let request: String = (0..rng.usize(..12)).map(|_| words[rng.usize(..words.len())]).collect();
            let kept: String = split(&request).iter().map(|part| part.text).collect();
            for word in ["plan", "é礼", "without", "don't"] {
                assert_eq!(kept.matches(word).count(), request.matches(word).count(), "{request:?}");
            }
        }
    }
}
