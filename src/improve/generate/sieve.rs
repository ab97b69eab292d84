//! Drops the requests that would prove nothing, before any is paid to be labelled.

use serde::Serialize;

use crate::catalog::{Catalog, Skill, SkillId};
use crate::replay::echo::Echoes;
use crate::router::{Request, rules_out};
use crate::text::{self, NearDuplicates, WordKind};

const LONGEST_REQUEST: usize = 600;
/// So many words in a row are copied, not chanced on: from the description, and from the far longer body.
const FROM_DESCRIPTION: usize = 5;
const FROM_BODY: usize = 8;

/// Why a request was dropped.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Reason {
    /// The second label was another.
    Disagreed,
    /// A near miss that rules a subject out in words.
    Giveaway,
    /// It holds its skill's name or a trigger, or copies from its text.
    Echo,
    /// Empty, overlong, or a command.
    Malformed,
    RealName,
    /// Its label is in doubt, and there was no second one.
    Unlabelled,
    Duplicate,
}

impl Reason {
    pub(crate) const ALL: [Self; 7] = [
        Self::Disagreed,
        Self::Giveaway,
        Self::Echo,
        Self::Malformed,
        Self::RealName,
        Self::Unlabelled,
        Self::Duplicate,
    ];
}

pub(super) struct Sieve<'a> {
    catalog: &'a Catalog,
    echoes: Echoes<'a>,
    /// The last skill asked about, with its description and its body as phrase keys.
    texts: Option<(SkillId, [String; 2])>,
}

impl<'a> Sieve<'a> {
    pub(super) fn new(catalog: &'a Catalog) -> Self {
        Self { catalog, echoes: Echoes::new(catalog), texts: None }
    }

    pub(super) fn fault(
        &mut self,
        request: &str,
        skill: Option<SkillId>,
        is_near_miss: bool,
    ) -> Option<Reason> {
        if is_malformed(request) {
            Some(Reason::Malformed)
        } else if skill.is_some_and(|skill| self.is_echo(request, skill)) {
            Some(Reason::Echo)
        } else {
            (is_near_miss && rules_out(request)).then_some(Reason::Giveaway)
        }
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

/// For each of `new`, whether it nearly repeats one of `known` or an earlier one, as the learned routers' folds see it.
pub(super) fn repeats<'a>(known: &[&'a str], new: impl Iterator<Item = &'a str>) -> Vec<bool> {
    let all = known.iter().copied().chain(new).map(|request| Request::new(request).normalized);
    let firsts = NearDuplicates::new(all.collect()).clusters();
    firsts.into_iter().enumerate().skip(known.len()).map(|(place, first)| first != place).collect()
}
