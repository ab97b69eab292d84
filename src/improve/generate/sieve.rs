//! Drops the requests that would prove nothing, before any is paid to be labelled.

use std::collections::BTreeSet;

use foldhash::HashSet;
use serde::Serialize;

use crate::catalog::{Catalog, Skill, SkillId};
use crate::fixture::Case;
use crate::replay::echo::Echoes;
use crate::router::Request;
use crate::text::{self, WordKind};

const LONGEST_REQUEST: usize = 600;
/// So many words in a row are copied, not chanced on: from the description, and from the far longer body.
const FROM_DESCRIPTION: usize = 5;
const FROM_BODY: usize = 8;

/// How many requests were dropped, for each reason.
#[derive(Debug, Clone, Copy, Default, Serialize)]
pub(crate) struct Dropped {
    /// It holds its skill's name or a trigger, or copies from its text.
    pub echo: usize,
    pub duplicate: usize,
    pub real_name: usize,
    /// Empty, overlong, or a command.
    pub malformed: usize,
    /// The second label was another.
    pub disagreed: usize,
    /// There was no second label.
    pub unlabelled: usize,
}

pub(super) struct Sieve<'a> {
    catalog: &'a Catalog,
    echoes: Echoes<'a>,
    seen: HashSet<BTreeSet<u64>>,
    /// The last skill asked about, with its description and its body as phrase keys.
    texts: Option<(SkillId, [String; 2])>,
}

impl<'a> Sieve<'a> {
    pub(super) fn new(catalog: &'a Catalog, cases: &[Case]) -> Self {
        let seen = cases.iter().map(|case| gist(&case.intent)).collect();
        Self { catalog, echoes: Echoes::new(catalog), seen, texts: None }
    }

    /// `request` is `None` where a real name has been taken out.
    pub(super) fn pass(
        &mut self,
        request: Option<String>,
        skill: Option<SkillId>,
        dropped: &mut Dropped,
    ) -> Option<String> {
        let count = match &request {
            None => &mut dropped.real_name,
            Some(request) if is_malformed(request) => &mut dropped.malformed,
            Some(request) if skill.is_some_and(|skill| self.is_echo(request, skill)) => &mut dropped.echo,
            Some(request) if !self.seen.insert(gist(request)) => &mut dropped.duplicate,
            Some(_) => return request,
        };
        *count += 1;
        None
    }

    fn is_echo(&mut self, request: &str, skill: SkillId) -> bool {
        self.texts.take_if(|(known, _)| *known != skill);
        let (_, [description, body]) =
            self.texts.get_or_insert_with(|| (skill, texts(self.catalog.skill(skill))));
        let normalized = text::normalize(request);
        self.echoes.repeats(skill, &Request::new(request))
            || description.contains(&text::phrase_key(&normalized))
            || copies(&normalized, description, FROM_DESCRIPTION)
            || copies(&normalized, body, FROM_BODY)
    }
}

fn texts(skill: &Skill) -> [String; 2] {
    [&format!("{} {}", skill.description, skill.when_to_use), skill.body()]
        .map(|text| text::phrase_key(&text::normalize(text)))
}

/// Whether `source` has `length` of the request's words in a row, of which two or more tell a topic.
fn copies(normalized: &str, source: &str, length: usize) -> bool {
    let words: Vec<_> = normalized.split(' ').collect();
    let is_telling =
        |run: &&[&str]| run.iter().filter(|word| WordKind::of(word) == WordKind::Topic).count() > 1;
    let spaced = words.windows(length).filter(is_telling).map(|run| text::phrase_key(&run.join(" ")));
    // In a script without spaces, a word is about two characters.
    let characters: Vec<_> = normalized.chars().filter(|c| text::is_unspaced(*c)).collect();
    spaced.chain(characters.windows(2 * length).map(String::from_iter)).any(|run| source.contains(&run))
}

/// An agent runs `/NAME` and `$NAME` itself, and its model chooses nothing.
fn is_malformed(request: &str) -> bool {
    let is_command =
        request.strip_prefix(['/', '$']).is_some_and(|rest| rest.starts_with(char::is_alphabetic));
    is_command
        || !request.contains(char::is_alphabetic)
        || request.contains(char::is_control)
        || request.chars().count() > LONGEST_REQUEST
}

/// Equal for requests that differ only in small words, endings, order and punctuation.
fn gist(request: &str) -> BTreeSet<u64> {
    text::deciding_stems(request).into_iter().collect()
}
