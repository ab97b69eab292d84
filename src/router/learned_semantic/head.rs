//! What the embeddings say of a request: how near it is to each skill's centre, and how its neighbours vote.
//!
//! A centre needs few texts, but blurs a skill that is asked for in several ways. The vote is a kernel ridge
//! regression on the nearest texts alone, which needs no training, and counts many copies of one wording about once.

use std::sync::Arc;

use rayon::prelude::*;

use crate::catalog::SkillId;
use crate::router::profile::{Profile, Whitening, mean};
use crate::router::{Candidate, Routing};
use crate::service::embed::{Cholesky, dot};

/// Neighbours are sought among the texts of this many skills, those with the closest centres.
const POOL: usize = 32;
const NEIGHBOURS: usize = 64;
/// How fast the likeness of two texts falls with their cosine.
const SHARPNESS: f32 = 2.0;
/// How little one text's label is trusted.
const RIDGE: f32 = 0.3;

/// With examples for this many skills, the gap to the skills' own texts is half trusted. A few show only their topics.
const HALF_TRUSTED: f32 = 10.0;

#[derive(Clone)]
pub(super) struct Text {
    pub vector: Arc<[f32]>,
    pub weight: f32,
    /// An example's.
    pub fold: Option<u8>,
}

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
    pub(super) fn new(skills: &[Vec<Text>], held_out: u8, least_batch: usize) -> Self {
        let skills = profiles(skills, held_out);
        let whitening = Whitening::centred(&skills);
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

/// A request sounds more like any other request than like a description, which favours the skills that have examples.
/// So each skill's own texts are moved by the mean gap between the two kinds.
fn profiles(skills: &[Vec<Text>], held_out: u8) -> Vec<Profile> {
    let kinds = |texts: &Vec<Text>| {
        [false, true].map(|is_example| {
            let seen =
                texts.iter().filter(|text| text.fold != Some(held_out) && text.fold.is_some() == is_example);
            seen.map(|text| (Arc::clone(&text.vector), text.weight)).collect::<Vec<_>>()
        })
    };
    let skills: Vec<_> = skills.iter().map(kinds).collect();
    let gaps = skills.iter().filter(|[_, examples]| !examples.is_empty()).map(|[own, examples]| {
        (mean(examples).into_iter().zip(mean(own)).map(|(asked, told)| asked - told).collect(), 1.0)
    });
    let gap = mean(&gaps.chain([(Arc::default(), HALF_TRUSTED)]).collect::<Vec<_>>());
    let profile = |[own, examples]: [Vec<(Arc<[f32]>, f32)>; 2]| {
        let moved = own.into_iter().map(|(vector, weight)| {
            let mut vector = vector.to_vec();
            vector.iter_mut().zip(&gap).for_each(|(value, gap)| *value += gap);
            (vector.into(), weight)
        });
        Profile::new(moved.chain(examples).collect())
    };
    skills.into_iter().map(profile).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_skill_with_no_examples_gets_the_tone_of_those_that_were_seen() {
        // The dimensions are two topics, and the tone of a request.
        let text = |vector: [f32; 3], fold| Text { vector: vector.into(), weight: 1.0, fold };
        let mut skills = vec![vec![text([1.0, 0.0, 0.0], None), text([1.0, 0.0, 1.0], Some(0))]; 10];
        skills.push(vec![text([0.0, 1.0, 0.0], None)]);
        let untaught = |held_out| profiles(&skills, held_out)[10].texts[0].0.to_vec();
        assert!(untaught(1)[..2] == [0.0, 1.0] && (untaught(1)[2] - 0.5).abs() < 1e-6, "{:?}", untaught(1));
        assert_eq!(untaught(0), [0.0, 1.0, 0.0]);
    }
}
