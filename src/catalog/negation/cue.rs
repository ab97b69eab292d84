//! Finds the words with which a sentence starts to say what its skill is not for.

use std::ops::Range;
use std::sync::LazyLock;

use foldhash::HashSet;

use super::CONDITIONS;
use super::foreign::{WORDINGS, Wording};
use crate::text::{is_among, offset_in};

/// After "do not", "never" or "when not to".
const VERBS: &[&str] = &["use", "trigger", "invoke", "activate", "load"];

/// After "does not", besides [`VERBS`] but for "use": what a skill is built without says nothing of requests.
const SCOPE_VERBS: &[&str] = &["handle", "cover", "apply"];

/// After "not" or "not be".
const PARTICIPLES: &[&str] = &[
    "intended",
    "meant",
    "suitable",
    "suited",
    "designed",
    "appropriate",
    "applicable",
    "used",
    "triggered",
    "invoked",
    "activated",
];

/// After one of these, "is not used for" describes the user's situation rather than the skill.
const SUBORDINATORS: &[&str] = &["when", "if", "that", "which", "who", "where", "why", "whether", "because"];

/// They exclude what follows their colon, or stands under them as a heading.
const LABELS: &[&str] =
    &["skip", "avoid", "not", "excludes", "exclusions", "out of scope", "anti triggers", "negative triggers"];

/// The same in scripts without word breaks.
const UNSPACED: &[&str] = &["不适用", "不適用", "不用于", "不用於", "不要用于", "不适合", "请勿用于"];

/// The first words of the labels and the negations of other languages, which rule out nearly every word at once.
static KEY_WORDS: LazyLock<HashSet<&str>> = LazyLock::new(|| {
    let negations = WORDINGS.iter().flat_map(|wording| wording.negations.split(' '));
    LABELS.iter().filter_map(|label| label.split(' ').next()).chain(negations).collect()
});

struct Word<'a> {
    /// In lower case. A contraction is two words with one place.
    text: &'a str,
    place: Range<usize>,
    /// Only spaces, hyphens and emphasis stand between it and the word before.
    is_joined: bool,
}

struct Sentence<'a> {
    written: &'a str,
    words: Vec<Word<'a>>,
}

/// The earliest cue in a sentence. `lower` is `written` in lower case.
pub(super) fn first(written: &str, lower: &str) -> Option<Range<usize>> {
    let unspaced = UNSPACED.iter().filter(|_| !lower.is_ascii());
    let unspaced = unspaced.filter_map(|cue| lower.find(cue).map(|start| start..start + cue.len()));
    let sentence = Sentence { written, words: words(lower) };
    let spaced = (0..sentence.words.len()).find_map(|index| sentence.cue_at(index));
    let place =
        |(first, last): (usize, usize)| sentence.words[first].place.start..sentence.words[last].place.end;
    unspaced.chain(spaced.map(place)).min_by_key(|cue| cue.start)
}

fn words(lower: &str) -> Vec<Word<'_>> {
    let (mut words, mut end) = (Vec::new(), 0);
    let pieces = lower.split(|c: char| !c.is_alphanumeric() && !matches!(c, '\'' | '’'));
    for text in pieces.map(|piece| piece.trim_matches(['\'', '’'])).filter(|piece| !piece.is_empty()) {
        let start = offset_in(lower, text);
        let gap = &lower[end..start];
        let is_joined =
            end > 0 && (gap == "-" || gap.chars().all(|c| c.is_whitespace() || "*_`".contains(c)));
        end = start + text.len();
        let contracted =
            text.strip_suffix("n't").or(text.strip_suffix("n’t")).or((text == "dont").then_some("do"));
        words.push(Word { text: contracted.unwrap_or(text), place: start..end, is_joined });
        words.extend(contracted.map(|_| Word { text: "not", place: start..end, is_joined: true }));
    }
    words
}

impl Sentence<'_> {
    /// The first and last word of the cue whose key word is at `index`.
    fn cue_at(&self, index: usize) -> Option<(usize, usize)> {
        let next = self.after(index);
        let last = match self.words[index].text {
            "not" | "never" if !next.is_empty() => return self.negation_at(index),
            "except" if matches!(next, "for" | "when") => index + 1,
            "avoid" if (next == "using" || CONDITIONS.contains(&next)) && self.opens_clause(index) => {
                index + 1
            }
            "skip" if (next == "this" || CONDITIONS.contains(&next)) && self.opens_clause(index) => index + 1,
            word if !KEY_WORDS.contains(word) => return None,
            _ => self
                .label_at(index)
                .or_else(|| WORDINGS.iter().find_map(|each| self.foreign_at(index, each)))?,
        };
        Some((index, last))
    }

    fn negation_at(&self, index: usize) -> Option<(usize, usize)> {
        let auxiliary = self.before(index);
        let has_auxiliary = matches!(auxiliary, "do" | "does" | "should" | "must" | "is" | "when");
        let first = index - usize::from(has_auxiliary);
        let mut last = index + usize::from(self.after(index) == "to");
        last += usize::from(self.after(last) == "be");
        let (verb, object) = (self.after(last), self.after(last + 1));
        let is_about_the_skill =
            self.opens_clause(first) || matches!(self.before(first), "it" | "this" | "skill" | "tool");
        let excludes = match verb {
            _ if CONDITIONS.contains(&verb) => {
                last == index && auxiliary != "or" && !(auxiliary == "is" && self.is_subordinate(first))
            }
            _ if PARTICIPLES.contains(&verb) => {
                (last > index || CONDITIONS.contains(&object) || matches!(object, "to" | ""))
                    && (is_about_the_skill || !self.is_subordinate(first))
            }
            _ if auxiliary == "does" => {
                is_about_the_skill && verb != "use" && (VERBS.contains(&verb) || SCOPE_VERBS.contains(&verb))
            }
            _ => {
                VERBS.contains(&verb)
                    && (is_about_the_skill || (verb == "use" && CONDITIONS.contains(&object)))
            }
        };
        excludes.then_some((first, last + 1))
    }

    /// The last word of a cue in another language.
    fn foreign_at(&self, index: usize, wording: &Wording) -> Option<usize> {
        /// "no se debe usar esta skill para".
        const LONGEST: usize = 7;
        let word = self.words[index].text;
        if !is_among(word, wording.negations) {
            return None;
        }
        let mut has_verb = word.contains("utilis");
        for last in index..index + LONGEST {
            let next = self.after(last);
            if next.is_empty() {
                let rest = self.written[self.words[last].place.end..].trim_start_matches(['*', ' ']);
                let goes_on =
                    self.words.get(last + 1).is_some_and(|word| is_among(word.text, wording.openers));
                return (has_verb && (rest.starts_with(':') || goes_on)).then_some(last);
            }
            if is_among(next, wording.openers) {
                // Without a verb only the plain "for" will do: "wenn es nicht zum Ziel führt" is a situation.
                let is_plain = wording.openers.split(' ').next() == Some(next);
                return (has_verb || is_plain || self.opens_clause(index)).then_some(last + 1);
            }
            let is_verb = wording.verbs.split(' ').any(|verb| next.starts_with(verb));
            if !is_verb && !is_among(next, wording.fillers) {
                break;
            }
            has_verb |= is_verb;
        }
        None
    }

    fn label_at(&self, index: usize) -> Option<usize> {
        let word = |n| if n == 0 { self.words[index].text } else { self.after(index + n - 1) };
        let is_here = |label: &&&str| label.split(' ').enumerate().all(|(n, part)| word(n) == part);
        let last = index
            + LABELS.iter().filter(|label| label.starts_with(word(0))).find(is_here)?.matches(' ').count();
        let rest = self.written[self.words[last].place.end..].trim_start_matches(['*', '_', ' ']);
        let is_heading = self.written.trim_start().starts_with('#') && rest.trim().is_empty();
        ((rest.starts_with([':', '：']) || is_heading) && self.opens_clause(index)).then_some(last)
    }

    /// The word that runs on from the one at `index`, or nothing.
    fn after(&self, index: usize) -> &str {
        self.words.get(index + 1).filter(|word| word.is_joined).map_or("", |word| word.text)
    }

    fn before(&self, index: usize) -> &str {
        if self.words[index].is_joined { self.words[index - 1].text } else { "" }
    }

    /// A capital opens a clause too: people leave out the full stop before "Do not use".
    fn opens_clause(&self, index: usize) -> bool {
        matches!(self.before(index), "" | "and" | "but" | "so" | "please")
            || self.written[self.words[index].place.start..].starts_with(char::is_uppercase)
    }

    fn is_subordinate(&self, index: usize) -> bool {
        /// Further back than this, a word belongs to another clause.
        const REACH: usize = 12;
        let clause =
            (1..=index).rev().take(REACH).map(|index| self.before(index)).take_while(|word| !word.is_empty());
        clause.into_iter().any(|word| SUBORDINATORS.contains(&word))
    }
}
