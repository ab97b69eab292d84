//! Where the words that counted for a skill are written, to the line.
//!
//! A router knows only the passage. That may span lines, hold the `when_to_use` that an agent appends, or be another
//! skill's.

use std::cmp::Reverse;
use std::sync::Arc;

use serde::Serialize;

use super::{Catalog, Field, Kind, Passage, Skill, SkillId};
use crate::diagnostic::Source;
use crate::text;

/// Some words, and the one place in which to edit them.
#[derive(Debug, Clone, Serialize)]
pub(crate) struct Citation {
    pub text: String,
    pub field: Field,
    #[serde(flatten)]
    pub source: Source,
    /// The other skill whose field it is, as in its "For X, use this one".
    #[serde(skip_serializing_if = "Option::is_none")]
    pub redirect_from: Option<Arc<str>>,
}

impl Field {
    /// "its description", or "a redirect in other-skill's description".
    pub(crate) fn in_words(self, redirect_from: Option<&str>) -> String {
        match redirect_from {
            Some(sender) => format!("a redirect in {sender}'s {self}"),
            None => format!("its {self}"),
        }
    }
}

impl Catalog {
    /// `found` is a phrase, or a list of words, from a passage that counts for `skill`. It gives one citation a line.
    pub(crate) fn cite(&self, skill: SkillId, found: Passage) -> Vec<Citation> {
        let (skill, Passage { text, field, source }) = (self.skill(skill), found);
        if !matches!(field, Field::Description | Field::WhenToUse) {
            return vec![Citation { text, field, source, redirect_from: None }];
        }
        let is_writer = |one: &&Skill| {
            one.source.file == source.file && one.source_of(&field.to_string()).line == source.line
        };
        let writer = [skill].into_iter().chain(&self.skills).find(is_writer).unwrap_or(skill);
        let redirect_from = (writer.name != skill.name).then(|| Arc::clone(&writer.name));
        let lines = writer.lines_of(field);
        let citation = |text: String, line: Option<usize>| {
            let (field, source) = match line.map(|line| lines[line]) {
                Some((field, number, _)) if number != source.line => (field, source.at(number, 1)),
                Some((field, ..)) => (field, source.clone()),
                None => (field, source.clone()),
            };
            Citation { text, field, source, redirect_from: redirect_from.clone() }
        };
        if lines.len() < 2 {
            return vec![citation(text, lines.first().map(|_| 0))];
        }
        let (mut passages, sent) = writer.passages_and_referrals();
        if redirect_from.is_some() {
            let sent = sent.into_iter().filter(|(name, _)| name == skill.name() || name == skill.bare_name());
            passages = sent.map(|(_, topic)| topic).collect();
        }
        let passages = passages.iter().filter(|passage| passage.field == field);
        let passage: Vec<_> = passages.flat_map(|passage| words(&passage.text)).collect();
        let texts: Vec<_> = lines.iter().map(|(_, _, text)| *text).collect();
        by_line(&text, &passage, &texts).into_iter().map(|(text, line)| citation(text, line)).collect()
    }
}

impl Skill {
    /// The field, number and text of each line that may have gone into `field`.
    fn lines_of(&self, field: Field) -> Vec<(Field, u32, &str)> {
        let holds_both = field == Field::Description && self.when_to_use.is_empty();
        let is_key =
            |line: &str| line.split_once(':').is_some_and(|(key, _)| self.frontmatter.get(key).is_some());
        let mut found = Vec::new();
        // A tool's text is not that of its file.
        if self.kind == Kind::Tool {
            return found;
        }
        for field in [field].into_iter().chain(holds_both.then_some(Field::WhenToUse)) {
            let Some(node) = self.frontmatter.get(&field.to_string()) else { continue };
            let own = text::lines(&self.text).skip(node.line.saturating_sub(1) as usize).take_while(|line| {
                line.start < self.body_start && (line.number == node.line || !is_key(line.text))
            });
            for line in own {
                let value = line.text.split_once(':').filter(|_| is_key(line.text));
                found.push((field, line.number, value.map_or(line.text, |(_, value)| value)));
            }
        }
        // Without a description, an agent lists the start of the body.
        if field == Field::Description && self.frontmatter.get("description").is_none() {
            let body = text::lines(&self.text).filter(|line| line.start >= self.body_start);
            let first = body.filter(|line| !line.text.trim().is_empty()).take(1);
            found.extend(first.map(|line| (Field::Body, line.number, line.text)));
        }
        found.retain(|(_, _, text)| text.contains(char::is_alphanumeric));
        found
    }
}

fn words(written: &str) -> Vec<String> {
    text::words(&text::normalize(written)).into_iter().map(str::to_owned).collect()
}

/// The parts of `found`, each with the index of its line. A phrase stays whole, and goes by its start.
fn by_line(found: &str, passage: &[String], lines: &[&str]) -> Vec<(String, Option<usize>)> {
    let numbered = lines.iter().enumerate();
    let (written, line_of): (Vec<_>, Vec<_>) =
        numbered.flat_map(|(index, line)| words(line).into_iter().map(move |word| (word, index))).unzip();
    let start_of = |part: &str| {
        let part = words(part);
        (0..passage.len()).find(|start| passage[*start..].starts_with(&part))
    };
    // A word may also stand in a clause that the passage leaves out, so its neighbours decide.
    let line_at = |start: usize| {
        let agreement = |at: &usize| {
            let after = written[*at..].iter().zip(&passage[start..]);
            let before = written[..*at].iter().rev().zip(passage[..start].iter().rev());
            after.take_while(|(a, b)| a == b).count() + before.take_while(|(a, b)| a == b).count()
        };
        let places = (0..written.len()).filter(|at| written[*at] == passage[start]);
        places.min_by_key(|at| Reverse(agreement(at))).map(|at| line_of[at])
    };
    let is_list = found.split(", ").all(|part| !part.contains(' '));
    let parts = if is_list { found.split(", ").collect() } else { vec![found] };
    let mut grouped: Vec<(String, Option<usize>)> = Vec::new();
    for part in parts {
        let line = start_of(part).and_then(line_at);
        match grouped.iter_mut().find(|(_, known)| *known == line) {
            Some((text, _)) => text.extend([", ", part]),
            None => grouped.push((part.to_owned(), line)),
        }
    }
    grouped
}
