//! Ranks every request twice, among the skills and among the subagents, so that neither shifts the other's scores.

use serde_json::Value;

use super::build::{BuildContext, Builder};
use super::{Evidence, Request, Router, RouterFailure, Routing, bm25};
use crate::Error;
use crate::catalog::SkillId;
use crate::progress::Progress;

struct ByKind {
    skills: Box<dyn Router>,
    /// It numbers them from 0.
    subagents: Box<dyn Router>,
    first_subagent: u32,
}

/// No subagent has triggers, so `bm25` ranks them for a router that reads nothing else.
pub(super) fn build(
    builder: &dyn Builder,
    site: BuildContext<'_>,
    reads_only_triggers: bool,
) -> Result<Box<dyn Router>, Error> {
    let whole = site.context.catalog;
    let (skills, subagents) = (whole.skills_alone(), whole.with_skills(whole.subagents().to_vec()));
    let (mut of_skills, mut of_subagents) = (site, site);
    (of_skills.context.catalog, of_skills.context.corpora) = (&skills, None);
    (of_subagents.context.catalog, of_subagents.context.corpora) = (&subagents, None);
    if reads_only_triggers {
        of_subagents.name = bm25::KIND.name;
    }
    Ok(Box::new(ByKind {
        skills: builder.build(of_skills)?,
        subagents: builder.build(of_subagents)?,
        first_subagent: skills.skills.len() as u32,
    }))
}

impl Router for ByKind {
    fn route(&self, request: &Request<'_>, depth: usize) -> Result<Routing, RouterFailure> {
        let mut among = self.subagents.route(request, depth)?;
        let ranked = among.candidates.iter_mut().map(|candidate| &mut candidate.skill);
        ranked.chain(among.plan.iter_mut().flatten()).for_each(|id| id.0 += self.first_subagent);
        Ok(Routing { among_subagents: Some(Box::new(among)), ..self.skills.route(request, depth)? })
    }

    fn prepare(&self, requests: &[Request<'_>], progress: &dyn Progress) -> Result<(), Error> {
        self.skills.prepare(requests, progress)?;
        self.subagents.prepare(requests, progress)
    }

    fn evidence(&self, request: &Request<'_>, skill: SkillId) -> Vec<Evidence> {
        match skill.0.checked_sub(self.first_subagent) {
            Some(own) => self.subagents.evidence(request, SkillId(own)),
            None => self.skills.evidence(request, skill),
        }
    }

    fn threshold(&self) -> Option<f32> {
        self.skills.threshold()
    }

    fn settings(&self) -> Value {
        self.skills.settings()
    }

    fn usage(&self) -> Option<Value> {
        self.skills.usage()
    }
}
