//! What skills say of each other: "For X, use other-skill" tells the agent that X is other-skill's work.

use foldhash::HashMap;
use rayon::prelude::*;

use super::{Catalog, Passage, Skill, SkillId};
use crate::text;

/// The texts that draw requests to one skill. One that is not reachable has none.
#[derive(Default)]
pub(crate) struct Passages {
    pub own: Vec<Passage>,
    /// The topics that others send to it, each once. A passage's source is the sender's.
    pub referred: Vec<Passage>,
}

impl Catalog {
    pub(crate) fn referrals(&self) -> HashMap<SkillId, Vec<Passage>> {
        self.skills().zip(self.passages()).map(|((id, _), passages)| (id, passages.referred)).collect()
    }

    /// Those of each skill, in order. Each description is parsed once.
    pub(crate) fn passages(&self) -> Vec<Passages> {
        let parse = |skill: &Skill| {
            let (own, sent) =
                if skill.is_reachable() { skill.passages_and_referrals() } else { Default::default() };
            (Passages { own, referred: Vec::new() }, sent)
        };
        let (mut passages, sent): (Vec<_>, Vec<_>) =
            self.skills.par_iter().with_min_len(16).map(parse).unzip();
        let sent = self
            .skills
            .iter()
            .zip(sent)
            .flat_map(|(skill, all)| all.into_iter().map(move |one| (skill, one)));
        let mut named = HashMap::<_, Vec<_>>::default();
        for (id, skill) in self.skills().filter(|(_, skill)| skill.is_reachable()) {
            named.entry(skill.name()).or_default().push((id, skill));
            if skill.plugin.is_some() {
                named.entry(skill.bare_name()).or_default().push((id, skill));
            }
        }
        let mut seen = foldhash::HashSet::default();
        for (sender, (name, passage)) in sent {
            // A bare name that several plugins have means the sender's own.
            let target = match named.get(name.as_str()).map_or(&[][..], Vec::as_slice) {
                [only] => Some(only),
                several => several.iter().find(|(_, skill)| skill.plugin == sender.plugin),
            };
            if let Some((id, _)) = target.filter(|(id, _)| seen.insert((*id, text::normalize(&passage.text))))
            {
                passages[id.index()].referred.push(passage);
            }
        }
        passages
    }
}
