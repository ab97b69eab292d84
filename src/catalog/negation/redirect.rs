//! Finds the clauses of a sentence that send requests to another skill.

use std::ops::Range;

use super::{IsRival, cue};
use crate::text::{is_among, is_unspaced};

const ARROWS: [&str; 9] = ["-->", "->", "=>", "→", "⇒", "⟶", "➜", "➔", "➡"];

/// "For X, use other-skill", in English, German, Spanish, Portuguese, French, Italian, Dutch, Swedish and Russian.
const VERBS: &str = "use see prefer try invoke call load run choose pick consult \
    verwende verwenden nutze nutzen benutze benutzen nimm siehe usa usar utiliza utilizar utilice ver véase \
    consulta consulte utilize veja utilise utilisez utiliser voir préférez usare utilizza vedi gebruik zie \
    använd используй используйте";

/// "For X, switch to other-skill".
const VERBS_WITH_TO: &str = "go switch defer delegate refer route redirect turn off over";

/// "X belongs to other-skill", "X is handled by other-skill".
const HANDOVERS: &str = "belong belongs goes routes handled covered owned";
const UNSPACED_HANDOVERS: [&str; 7] = ["请使用", "請使用", "请用", "請用", "改用", "请见", "交给"];

/// They open a topic.
const PURPOSES: &str = "for für fuer para pour per voor för для";
const CONDITIONS: &str =
    "to if when wenn falls bei um zum zur si cuando se quando quand lorsque als om если чтобы";

/// They may stand between a verb and a name.
const ARTICLES: &str = "the our skill instead rather stattdessen bitte den die das el la le il o a de plutôt";

/// They may stand before a clause's first word.
const JOINTS: &str = "and but or please instead just then otherwise note aber und pero y mais et mas e";

/// After one of these, a verb tells what someone does, and gives no advice.
const SUBJECTS: &str = "to i we you they users people that which who and or not never can of the in";

const INSTEAD: &str = "instead stattdessen plutôt invece";
const THIS_SKILL: &str = "this it me here when for diesen dieses esta este ce cette questa questo deze";

/// A clause about another skill's work.
pub(super) struct Redirect {
    pub clause: Range<usize>,
    /// What is sent away. `None` when the sentence before says it.
    pub topic: Option<Range<usize>>,
    /// Those of the library that it names.
    pub skills: Vec<String>,
}

#[derive(Clone, Copy, PartialEq)]
enum Pointer {
    Arrow,
    Verb,
    Handover,
    /// Only punctuation, as in "Not for X (other-skill)".
    Bare,
}

/// A word, a name such as `plugin:pdf-tools`, an arrow or a mark.
struct Token<'a> {
    text: &'a str,
    start: usize,
}

pub(super) struct Sentence<'a> {
    pub written: &'a str,
    pub lower: &'a str,
    pub skill: &'a str,
    pub is_rival: IsRival<'a>,
    /// It opens the description, so it is about the skill itself unless it clearly is not.
    pub is_first: bool,
    pub follows_exclusion: bool,
}

fn opens_topic(word: &str) -> bool {
    is_among(word, PURPOSES) || is_among(word, CONDITIONS)
}

fn tokens(lower: &str) -> Vec<Token<'_>> {
    let (mut tokens, mut start) = (Vec::new(), 0);
    while let Some(first) = lower[start..].chars().next() {
        let rest = &lower[start..];
        let length = if first.is_alphanumeric() {
            let belongs = |c: char| {
                (c.is_alphanumeric() && is_unspaced(c) == is_unspaced(first))
                    || (matches!(c, '-' | '_' | ':') && !is_unspaced(first))
            };
            rest[..rest.find(|c| !belongs(c)).unwrap_or(rest.len())].trim_end_matches(['-', '_', ':']).len()
        } else {
            ARROWS
                .iter()
                .find(|arrow| rest.starts_with(**arrow))
                .map_or(first.len_utf8(), |arrow| arrow.len())
        };
        let is_flag = first == '-' && length == 1 && !rest[1..].starts_with(' ');
        if !(first.is_whitespace() || is_flag || "`*_\"'“”‘’[]/$@\u{fe0f}".contains(first)) {
            tokens.push(Token { text: &rest[..length], start });
        }
        start += length;
    }
    tokens
}

impl Sentence<'_> {
    pub(super) fn redirects(&self) -> Vec<Redirect> {
        let reader = Reader { sentence: self, tokens: tokens(self.lower) };
        let (mut found, mut floor, mut index) = (Vec::new(), 0, 0);
        while index < reader.tokens.len() {
            if let Some((redirect, end)) = reader.redirect_at(index, floor) {
                found.push(redirect);
                (floor, index) = (end, end);
            } else {
                index += 1;
            }
        }
        found
    }
}

struct Reader<'a> {
    sentence: &'a Sentence<'a>,
    tokens: Vec<Token<'a>>,
}

/// The words before a pointer that say what is sent away.
struct Lead {
    /// In bytes.
    clause: usize,
    topic: usize,
    is_exclusion: bool,
}

impl Reader<'_> {
    fn word(&self, index: usize) -> &str {
        self.tokens.get(index).map_or("", |token| token.text)
    }

    fn offset(&self, index: usize) -> usize {
        self.tokens.get(index).map_or(self.sentence.lower.len(), |token| token.start)
    }

    fn is_mark(&self, index: usize) -> bool {
        !self.word(index).starts_with(char::is_alphanumeric)
    }

    fn ends_clause(&self, index: usize) -> bool {
        matches!(self.word(index), ";" | "；" | "-" | "—" | "–" | "|")
    }

    /// The other skill that the word at `index` names.
    fn rival(&self, index: usize) -> Option<&str> {
        let lower = self.tokens.get(index)?.text;
        let written = &self.sentence.written[self.offset(index)..][..lower.len()];
        [written, lower, lower.rsplit(':').next()?].into_iter().find(|name| (self.sentence.is_rival)(name))
    }

    /// The pointer that starts at `index`, and the token after it.
    fn pointer(&self, index: usize) -> Option<(Pointer, usize)> {
        let word = self.word(index);
        let found = match self.word(index + 1) {
            next if ARROWS.contains(&word) => (Pointer::Arrow, 1 + usize::from(is_among(next, VERBS))),
            _ if matches!(word, "(" | "（" | "," | ":" | ";" | "and") => (Pointer::Bare, 1),
            "to" | "by" | "in" if is_among(word, HANDOVERS) => (Pointer::Handover, 2),
            "to" if is_among(word, VERBS_WITH_TO) => (Pointer::Verb, 2),
            "for" if word == "reach" => (Pointer::Verb, 2),
            _ if word.len() < 3 => return None,
            _ if is_among(word, VERBS) => (Pointer::Verb, 1),
            _ if UNSPACED_HANDOVERS.iter().any(|end| word.ends_with(end)) => (Pointer::Handover, 1),
            // German and Dutch put the verb last.
            _ if is_among(self.word(index + 1), "verwenden nutzen benutzen nehmen gebruiken") => {
                (Pointer::Verb, 0)
            }
            _ => return None,
        };
        Some((found.0, index + found.1))
    }

    /// The first token of the clause that runs up to `end`.
    fn clause_start(&self, floor: usize, end: usize) -> usize {
        let mut depth = 0;
        let boundary = (floor..end).rev().find(|index| {
            depth += i32::from(matches!(self.word(*index), ")" | "）"));
            depth -= i32::from(matches!(self.word(*index), "(" | "（"));
            depth < 0 || (depth == 0 && self.ends_clause(*index))
        });
        boundary.map_or(floor, |boundary| boundary + 1)
    }

    fn first_word(&self, mut tokens: Range<usize>) -> Option<usize> {
        tokens.find(|index| !self.is_mark(*index) && !is_among(self.word(*index), JOINTS))
    }

    /// The "For X" or "Not for X" in `tokens`.
    fn lead(&self, tokens: Range<usize>) -> Option<Lead> {
        let first = self.first_word(tokens.clone())?;
        let Sentence { written, lower, is_first, .. } = *self.sentence;
        let bytes = self.offset(first)..self.offset(tokens.end);
        let cue = cue::first(&written[bytes.clone()], &lower[bytes.clone()]);
        let opens = |index: &usize| {
            let is_capital = written[self.offset(*index)..].starts_with(char::is_uppercase);
            opens_topic(self.word(*index))
                && (*index == first
                    || matches!(self.word(index - 1), "," | ":" | "but")
                    || (is_capital && self.word(*index) == "for"))
        };
        let mut openings = (first..tokens.end).filter(opens);
        // "For decks, this makes slides, but for sheets use xlsx": a description starts with its own topic.
        let opening = if is_first || cue.is_some() { openings.next_back() } else { openings.next() };
        let opening = opening.map(|index| (self.offset(index), self.offset(index + 1)));
        let cue = cue.map(|cue| (bytes.start + cue.start, bytes.start + cue.end));
        let is_exclusion = cue.is_some_and(|cue| opening.is_none_or(|opening| opening.0 < cue.1));
        let (clause, topic) = if is_exclusion { cue } else { opening }?;
        Some(Lead { clause, topic, is_exclusion })
    }

    /// The redirect whose pointer is at `index`, and the token after it. Those before `floor` are taken.
    fn redirect_at(&self, index: usize, floor: usize) -> Option<(Redirect, usize)> {
        let (pointer, after) = self.pointer(index)?;
        let name = (after..after + 4).find(|at| !is_among(self.word(*at), ARTICLES))?;
        let (target, rival) = (self.word(name), self.rival(name));
        let is_itself = is_among(target, THIS_SKILL) || target.eq_ignore_ascii_case(self.sentence.skill);
        if self.is_mark(name) || is_itself || (pointer == Pointer::Bare && rival.is_none()) {
            return None;
        }
        let start = self.clause_start(floor, index);
        let first = self.first_word(start..index);
        let lead = match first {
            Some(_) => self.lead(start..index),
            // "Not for X (use other-skill)", "For X - see other-skill".
            None if start > floor => self.lead(self.clause_start(floor, start - 1)..start - 1),
            None => None,
        };

        let next = self.word(name + 1);
        let is_called_a_skill = target.ends_with("-skill")
            || (after..name + 3).any(|at| matches!(self.word(at), "skill" | "skills"));
        let is_instead =
            (after..name + 4).any(|at| is_among(self.word(at), INSTEAD) && self.word(at + 1) != "of");
        let is_compound = target.contains(['-', '_', ':']);
        // "Use mail merge to ..." does not mean the skill `mail`, and "use python-pptx" may mean a package.
        let is_whole = self.is_mark(name + 1) || opens_topic(next) || next == "or" || is_among(next, VERBS);
        let is_named = rival.is_some() && (is_compound || is_whole || is_called_a_skill || is_instead);
        let topic_after = (name + 1..name + 4)
            .find(|at| !is_among(self.word(*at), "skill instead"))
            .filter(|at| opens_topic(self.word(*at)));
        let follows_a_pause =
            index == start || self.is_mark(index - 1) || self.first_word(index - 1..index).is_none();
        let has_turned = floor > 0
            || self.sentence.follows_exclusion
            || (lead.is_some() && self.has_exclusion_before(index));

        let points_away = match pointer {
            // In "draft → review → publish" an arrow is a step, and in "Converts Markdown → pdf" a result.
            Pointer::Arrow if ARROWS.contains(&next) => false,
            Pointer::Arrow if lead.is_some() || floor > 0 => {
                is_named || is_called_a_skill || is_instead || is_compound || has_turned
            }
            Pointer::Arrow => {
                let is_a_step = (start..index).any(|at| ARROWS.contains(&self.word(at)));
                let is_in_capitals =
                    self.sentence.written[self.offset(name)..].starts_with(char::is_uppercase);
                let is_plain_name = !(is_in_capitals || (self.sentence.is_first && start == 0));
                is_named && !is_a_step && (is_compound || is_called_a_skill || is_plain_name)
            }
            Pointer::Handover => is_named,
            Pointer::Bare if floor > 0 && first.is_none() => topic_after.is_some(),
            Pointer::Bare => lead.as_ref().is_some_and(|lead| match self.word(index) {
                "(" | "（" => self.is_mark(name + 1) && (lead.is_exclusion || is_compound),
                ":" => !lead.is_exclusion && is_named,
                "," => !lead.is_exclusion && is_among(next, "is handles does covers fits"),
                _ => false,
            }),
            Pointer::Verb if !follows_a_pause && is_among(self.word(index - 1), SUBJECTS) => false,
            Pointer::Verb if lead.is_some() => {
                let is_advice = is_among(self.word(index), "see prefer") && is_compound;
                let is_using = !is_among(self.word(index), "try call load run choose pick");
                is_named || is_called_a_skill || is_instead || (is_using && (is_advice || has_turned))
            }
            Pointer::Verb if floor > 0 && first.is_some() => is_named,
            Pointer::Verb => {
                follows_a_pause
                    && (is_instead
                        || (is_named && (topic_after.is_some() || is_called_a_skill || has_turned)))
            }
        };
        if !points_away {
            return None;
        }

        let mut skills: Vec<_> = rival.map(str::to_owned).into_iter().collect();
        let mut last = name;
        while let Some(other) = self.rival(last + 2).filter(|_| self.word(last + 1) == "or") {
            skills.push(other.to_owned());
            last += 2;
        }
        let stands_alone =
            matches!(pointer, Pointer::Verb | Pointer::Bare) && (first.is_none() || floor == 0);
        let before = match (lead, first) {
            (Some(lead), _) => Some((lead.clause, lead.topic)),
            (None, Some(first)) if !stands_alone => {
                let own =
                    (first..index).rfind(|at| self.sentence.is_first && start == 0 && self.word(*at) == ",");
                let from = self.offset(own.map_or(first, |comma| comma + 1));
                Some((from, from))
            }
            _ => None,
        };
        let topic_after = topic_after.filter(|_| before.is_none());
        let end = self.tail_end(last + 1, topic_after.is_some());
        // Without word breaks, the topic and the verb are one token.
        let topic_end = self.offset(index + usize::from(self.word(index).starts_with(is_unspaced)));
        let topic = before.map(|(_, topic)| topic.min(topic_end)..topic_end);
        let topic = topic.or(topic_after.map(|at| self.offset((at + 1).min(end))..self.offset(end)));
        let clause = before.map_or(self.offset(index), |(clause, _)| clause)..self.offset(end);
        Some((Redirect { clause, topic, skills }, end))
    }

    fn has_exclusion_before(&self, index: usize) -> bool {
        let end = self.offset(index);
        cue::first(&self.sentence.written[..end], &self.sentence.lower[..end]).is_some()
    }

    /// Where the words after a name end. A topic there may be a list.
    fn tail_end(&self, from: usize, is_topic: bool) -> usize {
        let mut depth = 0;
        let ends = |index: &usize| {
            let (word, next) = (self.word(*index), self.word(index + 1));
            depth += i32::from(matches!(word, "(" | "（")) - i32::from(matches!(word, ")" | "）"));
            let starts_anew = next == "but" || is_among(next, VERBS) || self.rival(index + 1).is_some();
            let pauses = match word {
                "," | "，" => !is_topic || starts_anew,
                "and" => starts_anew || opens_topic(next),
                _ => self.ends_clause(*index),
            };
            depth < 0 || (depth == 0 && pauses)
        };
        (from..self.tokens.len()).find(ends).unwrap_or(self.tokens.len())
    }
}
