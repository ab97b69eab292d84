//! Tells a request that repeats its skill's own words from a paraphrase.

use std::sync::OnceLock;

use crate::catalog::{Catalog, Skill, SkillId};
use crate::fixture::{Case, Expected};
use crate::record::CaseKind;
use crate::router::Request;
use crate::text;

pub(crate) struct Echoes<'a> {
    catalog: &'a Catalog,
    /// Each skill's name, alias and triggers as phrase keys, made when a case first expects it.
    phrases: Vec<OnceLock<Vec<String>>>,
}

impl<'a> Echoes<'a> {
    pub(crate) fn new(catalog: &'a Catalog) -> Self {
        Self { catalog, phrases: vec![OnceLock::new(); catalog.skills.len()] }
    }

    pub(crate) fn kind(&self, case: &Case, request: &Request<'_>) -> CaseKind {
        let mut skills = case.expected.skills().iter().filter_map(|label| self.catalog.find(label));
        match case.expected {
            Expected::Nothing => CaseKind::Null,
            Expected::Anything => CaseKind::NotSkills,
            _ if skills.any(|id| self.repeats(id, request)) => CaseKind::Echo,
            _ => CaseKind::Paraphrase,
        }
    }

    /// Whether the request holds the skill's name or one of its triggers.
    pub(crate) fn repeats(&self, id: SkillId, request: &Request<'_>) -> bool {
        // The request's normalised form has lost its placeholders, and a trigger may spell one out.
        let intent = match text::placeholders(request.text).next() {
            Some(_) => text::phrase_key(&text::normalize(request.text)),
            None => text::phrase_key(&request.normalized),
        };
        let phrases = self.phrases[id.index()].get_or_init(|| phrases_of(self.catalog.skill(id)));
        phrases.iter().any(|phrase| intent.contains(phrase))
    }
}

fn phrases_of(skill: &Skill) -> Vec<String> {
    let names = [skill.bare_name()].into_iter().chain(skill.alias.as_deref()).map(text::normalize);
    let triggers = skill.distinct_triggers().map(|trigger| trigger.normalized.clone());
    names
        .chain(triggers)
        .filter(|phrase| !phrase.is_empty())
        .map(|phrase| text::phrase_key(&phrase))
        .collect()
}
