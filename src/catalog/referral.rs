//! What skills say of each other: "For X, use other-skill" tells the agent that X is other-skill's work.

use foldhash::HashMap;
use rayon::prelude::*;

use super::{Catalog, Passage, SkillId};
use crate::text;

impl Catalog {
    /// For each skill, the topics that others send to it, each once. A passage's source is the sender's.
    pub(crate) fn referrals(&self) -> HashMap<SkillId, Vec<Passage>> {
        let senders = self.skills.par_iter().with_min_len(16).filter(|skill| skill.is_reachable());
        let sent: Vec<_> =
            senders.flat_map_iter(|skill| skill.referrals().map(move |referral| (skill, referral))).collect();
        let mut referrals = HashMap::<_, Vec<_>>::default();
        if sent.is_empty() {
            return referrals;
        }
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
                referrals.entry(*id).or_default().push(passage);
            }
        }
        referrals
    }
}
