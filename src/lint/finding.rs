//! A finding, and how those with one cause become one.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use serde::Serialize;

use super::listed;
use crate::catalog::Skill;
use crate::diagnostic::{Code, Diagnostic, Source};
use crate::text;

#[derive(Debug, Serialize)]
pub(crate) struct Finding {
    #[serde(flatten)]
    pub diagnostic: Diagnostic,
    /// Every skill that it is about, its subject first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub skills: Vec<Arc<str>>,
    /// The other places with the same cause.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub also: Vec<Source>,
    /// Findings of one rule with the same cause are merged.
    #[serde(skip)]
    cause: Option<String>,
    /// Reported only when `[lint]` names its rule.
    #[serde(skip)]
    pub(super) is_optional: bool,
    #[serde(skip)]
    is_of_tools: bool,
    /// Its rule's fix, while that is its help.
    #[serde(skip)]
    pub(super) fix: Option<&'static str>,
}

impl Finding {
    pub(super) fn new(diagnostic: Diagnostic) -> Self {
        Self {
            diagnostic,
            skills: Vec::new(),
            also: Vec::new(),
            cause: None,
            is_optional: false,
            is_of_tools: false,
            fix: None,
        }
    }

    pub(super) fn about(&mut self, skill: &Skill) -> &mut Self {
        self.is_of_tools = skill.kind.is_tool();
        if let Some(fix) = self.fix.take() {
            self.diagnostic.help = skill.kind.say(fix);
        }
        if !self.skills.contains(&skill.name) {
            self.skills.push(Arc::clone(&skill.name));
        }
        self
    }

    pub(super) fn help(&mut self, help: impl Into<String>) -> &mut Self {
        (self.diagnostic.help, self.fix) = (help.into(), None);
        self
    }

    pub(super) fn cause(&mut self, cause: impl Into<String>) -> &mut Self {
        self.cause = Some(cause.into());
        self
    }

    /// Its rule has only one cause.
    pub(super) fn merged(&mut self) -> &mut Self {
        self.cause("")
    }

    pub(super) fn optional_if(&mut self, is_optional: bool) -> &mut Self {
        self.is_optional |= is_optional;
        self
    }

    /// Adds the findings that share its cause, and says so.
    fn absorb(&mut self, others: Vec<Self>) {
        let (own, mut seen) = (self.skills.len(), self.skills.iter().cloned().collect::<HashSet<_>>());
        let (count, mut places) = (others.len(), Vec::new());
        for other in others {
            self.skills.extend(other.skills.into_iter().filter(|skill| seen.insert(Arc::clone(skill))));
            places.push(other.diagnostic.source);
            self.also.extend(other.also);
        }
        let (noun, named) = match &self.skills[own..] {
            _ if count == 0 => return,
            skills if skills.len() == count => (
                if self.is_of_tools {
                    "more tool"
                } else if skills[0].starts_with("agent:") {
                    "more subagent"
                } else {
                    "more skill"
                },
                listed(skills.iter().map(|name| format!("`{name}`")), count),
            ),
            _ => (
                "more place",
                listed(
                    places
                        .iter()
                        .map(|place| if place.line > 1 { place.to_string() } else { place.file.to_string() }),
                    count,
                ),
            ),
        };
        self.diagnostic.message += &format!(". The same goes for {}: {named}", text::count(count, noun));
        self.also.extend(places);
        self.also.sort();
    }
}

/// A finding of the first kind explains those of the others in its file.
const EXPLAINS: [(Code, &[Code]); 3] = [
    (
        Code::UnloadableSkill,
        &[Code::InvalidFrontmatter, Code::UnreachableSkill, Code::MissingDescription, Code::UnroutedSkill],
    ),
    (
        Code::LostDescription,
        &[Code::InvalidFrontmatter, Code::MissingDescription, Code::VagueDescription, Code::LongDescription],
    ),
    (Code::UnreachableSkill, &[Code::InvalidFrontmatter]),
];

/// One finding for each cause: the most severe first, then by code and place.
pub(super) fn by_cause(mut findings: Vec<Finding>) -> Vec<Finding> {
    findings.sort_by(|Finding { diagnostic: a, .. }, Finding { diagnostic: b, .. }| {
        (a.severity, &a.code, &a.source, &a.message).cmp(&(b.severity, &b.code, &b.source, &b.message))
    });
    drop_explained(&mut findings);
    let (mut groups, mut places) = (Vec::<(Finding, Vec<Finding>)>::new(), HashMap::default());
    for mut finding in findings {
        let Diagnostic { code, severity, .. } = &finding.diagnostic;
        let key = finding.cause.take().map(|cause| (code.clone(), *severity as u8, cause));
        match key.map(|key| *places.entry(key).or_insert(groups.len())) {
            Some(place) if place < groups.len() => groups[place].1.push(finding),
            _ => groups.push((finding, Vec::new())),
        }
    }
    let merge = |(mut first, others): (Finding, _)| {
        first.absorb(others);
        first
    };
    groups.into_iter().map(merge).collect()
}

/// A finding never gives way to a milder one, so the exit code stays.
fn drop_explained(findings: &mut Vec<Finding>) {
    for (cause, effects) in EXPLAINS {
        let causes = findings.iter().map(|found| &found.diagnostic).filter(|found| found.code == cause);
        let files: HashMap<_, _> = causes.map(|found| (found.source.file.clone(), found.severity)).collect();
        findings.retain(|Finding { diagnostic, .. }| {
            !(effects.iter().any(|effect| diagnostic.code == *effect)
                && files.get(&diagnostic.source.file).is_some_and(|cause| *cause <= diagnostic.severity))
        });
    }
    // A copied skill has both its original's name and its description.
    let namesakes = findings.iter().filter(|found| found.diagnostic.code == Code::DuplicateName).enumerate();
    let namesakes: HashMap<_, _> = namesakes
        .flat_map(|(group, found)| {
            found.skills.iter().map(move |skill| (Arc::clone(skill), (group, found.diagnostic.severity)))
        })
        .collect();
    findings.retain(|Finding { diagnostic, skills, .. }| {
        let group = skills.first().and_then(|skill| namesakes.get(skill));
        !(diagnostic.code == Code::SimilarDescriptions
            && group.is_some_and(|(_, severity)| *severity <= diagnostic.severity)
            && skills.iter().all(|skill| namesakes.get(skill) == group))
    });
}
