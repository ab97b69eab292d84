//! What the embeddings say of a request: how near it is to each skill's centre, and how its neighbours vote.
//!
//! A centre needs few texts, but blurs a skill that is asked for in several ways. The vote is a kernel ridge
//! regression on the nearest texts alone, which needs no training, and counts many copies of one wording about once.

use rayon::prelude::*;

use crate::catalog::SkillId;
use crate::router::profile::{Profile, Whitening};
use crate::router::{Candidate, Routing};
use crate::service::embed::{Cholesky, dot};

/// Neighbours are sought among the texts of this many skills, those with the closest centres.
const POOL: usize = 32;
const NEIGHBOURS: usize = 64;
/// How fast the likeness of two texts falls with their cosine.
const SHARPNESS: f32 = 2.0;
/// How little one text's label is trusted.
const RIDGE: f32 = 0.3;

pub(super) struct Head {
    whitening: Whitening,
    skills: Vec<Profile>,
}

/// For one skill. Each is about 1 for its own texts, and 0 for unrelated ones.
#[derive(Clone, Copy)]
pub(super) struct Likeness {
    pub centre: f32,
    pub vote: f32,
}

impl Head {
    /// `least_batch` is how many skills a thread takes at once: `usize::MAX` keeps all the work on this one.
    pub(super) fn new(skills: &[Profile], least_batch: usize) -> Self {
        let whitening = Whitening::centred(skills);
        let skills =
            skills.par_iter().with_min_len(least_batch).map(|skill| whitening.profile(skill)).collect();
        Self { whitening, skills }
    }

    /// One for each skill.
    pub(super) fn likenesses(&self, request: &[f32]) -> Vec<Likeness> {
        let request = self.whitening.vector(request);
        let likeness = |skill: &Profile| Likeness { centre: dot(&request, &skill.centre), vote: 0.0 };
        let mut likenesses: Vec<_> = self.skills.iter().map(likeness).collect();
        let centres =
            (0..).zip(&likenesses).map(|(id, each)| Candidate::new(SkillId(id), each.centre, false));
        let mut near = Vec::new();
        for Candidate { skill, .. } in Routing::ranked(centres.collect(), POOL).candidates {
            let texts = self.skills[skill.index()].texts.iter();
            near.extend(texts.map(|(vector, weight)| (dot(&request, vector), skill, &**vector, *weight)));
        }
        near.sort_by(|a, b| b.0.total_cmp(&a.0));
        near.truncate(NEIGHBOURS);
        let kernel = |cosine: f32| (SHARPNESS * (cosine - 1.0)).exp() - (-SHARPNESS).exp();
        let among = Cholesky::new(near.len(), |row, column| {
            let ((.., text, weight), (.., other, _)) = (near[row], near[column]);
            kernel(dot(text, other)) + if row == column { RIDGE / weight } else { 0.0 }
        });
        let mut votes: Vec<_> = near.iter().map(|(cosine, ..)| kernel(*cosine)).collect();
        among.solve(&mut votes);
        near.iter().zip(votes).for_each(|((_, skill, ..), vote)| likenesses[skill.index()].vote += vote);
        likenesses
    }
}
