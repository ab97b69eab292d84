//! Cuts text into the runs of words that a trigger phrase may be taken from.

use std::ops::Range;

use foldhash::HashSet;
use unicode_normalization::char::is_combining_mark;

use crate::catalog::Skill;
pub(super) use crate::text::topics;
use crate::text::{self, WordKind, WordList, is_among, is_unspaced};

/// A phrase with one of these would fit one day only.
const DATES: &str = "\
    today tonight tomorrow yesterday monday tuesday wednesday thursday friday saturday sunday january \
    february march april june july august september october november december";

/// A phrase never reaches across one of these.
const CONJUNCTIONS: &str = "and or but so because if then while nor unless whether please";

const DETERMINERS: &str = "a an the this that these those my our your";

/// Whether a normalised request holds a normalised phrase as whole words.
pub(super) fn holds(request: &str, phrase: &str) -> bool {
    !phrase.is_empty() && text::phrase_key(request).contains(&text::phrase_key(phrase))
}

pub(super) fn is_date(normalized: &str) -> bool {
    normalized.split(' ').any(|word| is_among(word, DATES))
}

pub(super) fn is_determiner(word: &str) -> bool {
    is_among(word, DETERMINERS)
}

pub(super) fn stems(normalized: &str) -> Vec<String> {
    topics(normalized).map(|(stem, _)| stem).collect()
}

/// The stems in a skill's name, description and `when_to_use`, those that it turns away included.
pub(super) fn listed_stems(skill: &Skill) -> HashSet<String> {
    let whole = format!("{} {} {}", skill.bare_name(), skill.description, skill.when_to_use);
    stems(&text::normalize(&whole)).into_iter().collect()
}

/// The part of a description that is in its file, but that the agent does not show.
pub(super) struct Unshown {
    pub stems: HashSet<String>,
    /// Ends a sentence on the words, and says what to do.
    pub cause: &'static str,
}

impl Unshown {
    pub(super) fn of(skill: &Skill) -> Option<Self> {
        let node = skill.frontmatter.get("description")?;
        let mut lines = skill.text.lines().skip(node.line.checked_sub(1)? as usize);
        let first = lines.next()?.trim_start_matches("description:");
        let rest = lines.take_while(|line| line.is_empty() || line.starts_with([' ', '\t']));
        let written = [first].into_iter().chain(rest).collect::<Vec<_>>().join(" ");
        let cause = if skill.is_cut {
            "in the part that the agent's budget cuts. Move that part to the front, or shorten this description or others."
        } else if node.is_plain && written.contains(" #") {
            "after ` #`, where YAML starts a comment. Put the description in quotes."
        } else {
            return None;
        };
        let shown = listed_stems(skill);
        let stems = stems(&text::normalize(&written)).into_iter().filter(|stem| !shown.contains(stem));
        Some(Self { stems: stems.collect(), cause })
    }
}

/// The words of a request that a description could take up, as they are spelt, each with a stem of it.
pub(super) fn request_topics(masked: &str, barred: &HashSet<String>) -> Vec<(String, String)> {
    let is_excluded = |word: &str, _| {
        let word = text::normalize(word);
        barred.contains(&word) || is_date(&word)
    };
    let mut topics = Vec::new();
    for run in runs(masked, &is_excluded) {
        for (index, token) in run.tokens.iter().enumerate() {
            // Two characters of an unspaced script count as a word.
            let spelling = match run.tokens.get(index + 1) {
                Some(next) if token.is_character && next.is_character => run.phrase(index..index + 2),
                _ if !token.is_character && token.role == Role::Topic => run.word(index),
                _ => continue,
            };
            topics
                .extend(stems(&text::normalize(&spelling)).into_iter().map(|stem| (stem, spelling.clone())));
        }
    }
    topics
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    Topic,
    Light,
    Grammar,
}

/// A word with its hyphens and apostrophes, or one character of a script without spaces.
#[derive(Debug, Clone)]
pub(super) struct Token {
    range: Range<usize>,
    pub role: Role,
    pub is_character: bool,
}

/// Words in a row, with no punctuation, conjunction or excluded word among them.
#[derive(Debug)]
pub(super) struct Run<'a> {
    text: &'a str,
    pub tokens: Vec<Token>,
}

impl Run<'_> {
    /// Some of the tokens, as a trigger would spell them.
    pub(super) fn phrase(&self, tokens: Range<usize>) -> String {
        let written =
            &self.text[self.tokens[tokens.start].range.start..self.tokens[tokens.end - 1].range.end];
        let spell = |word: &str| match word.to_lowercase().replace('’', "'") {
            lower if lower == "i" || lower.starts_with("i'") => lower.replacen('i', "I", 1),
            _ if word.len() > 1 && word.len() < 6 && word.bytes().all(|b| b.is_ascii_uppercase()) => {
                let is_shouted = !self.text.contains(char::is_lowercase) || role(word) != Role::Topic;
                if is_shouted { word.to_lowercase() } else { word.to_owned() }
            }
            lower => lower,
        };
        written.split_whitespace().map(spell).collect::<Vec<_>>().join(" ")
    }

    pub(super) fn whole(&self) -> String {
        self.phrase(0..self.tokens.len())
    }

    pub(super) fn word(&self, token: usize) -> String {
        self.text[self.tokens[token].range.clone()].to_lowercase()
    }

    /// Every span of at most `words` words. Two characters of an unspaced script count as a word.
    pub(super) fn spans(&self, words: usize) -> impl Iterator<Item = Range<usize>> {
        (0..self.tokens.len()).flat_map(move |start| {
            let mut halves = 0;
            let fits = move |end: &usize| {
                halves += if self.tokens[end - 1].is_character { 1 } else { 2 };
                halves <= 2 * words
            };
            (start + 1..=self.tokens.len()).take_while(fits).map(move |end| start..end)
        })
    }
}

/// The runs of `text`. Numbers, addresses, placeholders, masks such as `[person]`, and any word that
/// `is_excluded`, given whether it opens a sentence, belong to none.
pub(super) fn runs<'a>(text: &'a str, is_excluded: &dyn Fn(&str, bool) -> bool) -> Vec<Run<'a>> {
    let mut runs: Vec<Run<'a>> = Vec::new();
    let mut previous_end = None;
    let mut is_open = false;
    for range in words(text) {
        let word = &text[range.clone()];
        let gap = &text[previous_end.unwrap_or(0)..range.start];
        let opens_sentence = previous_end.is_none() || gap.contains(['.', '!', '?', ':', '\n', '—', '"']);
        previous_end = Some(range.end);
        let is_masked = gap.ends_with('[') && text[range.end..].starts_with(']');
        if is_masked
            || gap.ends_with(['@', '/', '\\', '$', '#', '<', '{'])
            || word.len() > 40
            || word.contains(|c: char| c.is_numeric() || "./\\@_".contains(c))
            || text::placeholders(word).next().is_some()
            || is_among(&word.to_lowercase(), CONJUNCTIONS)
            || is_excluded(word, opens_sentence)
        {
            is_open = false;
            continue;
        }
        let token = Token { role: role(word), is_character: word.starts_with(stands_alone), range };
        match runs.last_mut() {
            Some(run) if is_open && gap.chars().all(|c| c == ' ') => run.tokens.push(token),
            _ => runs.push(Run { text, tokens: vec![token] }),
        }
        is_open = true;
    }
    runs
}

/// Korean takes endings without a space, but does put spaces between words.
fn stands_alone(c: char) -> bool {
    is_unspaced(c) && !matches!(c, '\u{1100}'..='\u{11ff}' | '\u{ac00}'..='\u{d7ff}')
}

fn words(text: &str) -> Vec<Range<usize>> {
    let mut words: Vec<Range<usize>> = Vec::new();
    for (start, c) in text.char_indices() {
        let end = start + c.len_utf8();
        let is_sign = matches!(c, '+' | '#') && !text[end..].starts_with(char::is_alphanumeric);
        let joins = |word: &Range<usize>| match &text[word.end..start] {
            "" if is_combining_mark(c) || is_sign => true,
            "" | "-" | "'" | "’" | "." | "/" | "\\" | "@" | "_" | "://" => {
                c.is_alphanumeric() && !stands_alone(c) && !text[word.start..].starts_with(stands_alone)
            }
            _ => false,
        };
        match words.last_mut() {
            Some(word) if joins(word) => word.end = end,
            _ if c.is_alphanumeric() => words.push(start..end),
            _ => {}
        }
    }
    words
}

fn role(word: &str) -> Role {
    let normalized = text::normalize(word);
    let mut parts = normalized
        .split(' ')
        .filter(|part| WordKind::of(part) != WordKind::Function && !WordList::Filler.has(part))
        .peekable();
    if parts.peek().is_none() {
        Role::Grammar
    } else if parts.all(|part| part.len() == 1 || WordList::Everyday.has(part)) {
        Role::Light
    } else {
        Role::Topic
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_run_stops_at_whatever_a_trigger_must_not_hold() {
        let text = "Email [person] the Q3 to-do list, and alice-example's PDF notes from a.md or 买礼物";
        let found = runs(text, &|_, _| false);
        let phrases: Vec<_> = found.iter().map(Run::whole).collect();
        assert_eq!(phrases, ["email", "the", "to-do list", "PDF notes from", "买礼物"]);
    }
}
