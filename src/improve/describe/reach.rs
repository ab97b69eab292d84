//! Which cases a new description can affect, so that of the others only a spot check costs calls.

use std::collections::BTreeSet;

use foldhash::HashMap;

use super::{Input, redirects};
use crate::Error;
use crate::catalog::SkillId;
use crate::improve::verifier::Verifier;
use crate::replay::answers::spot_checks;
use crate::router::{Request, Router};

/// How many cases of other skills an edit is tried on: this many, or four for each of its skill's own.
const NEIGHBOURS: usize = 24;
const NEIGHBOURS_PER_CASE: usize = 4;

/// How many near cases of other skills are asked about an edit of a skill with `own` cases.
fn neighbours(own: usize) -> usize {
    NEIGHBOURS.max(NEIGHBOURS_PER_CASE * own)
}

/// How many of `all` cases are asked about such an edit.
pub(super) fn size(own: usize, all: usize) -> usize {
    let near = (own + neighbours(own)).min(all);
    near + spot_checks(all - near)
}

/// The cases that expect an edited skill or went to it, the passing ones that it is likeliest to take, and a spot
/// check of the rest.
///
/// A model takes requests by their meaning, which words only hint at. So the nearest are drawn in turn from two
/// lists: the cases that the new words attract, and those of the skills whose subject is nearest.
pub(super) fn cases(
    input: &Input<'_>,
    verifier: &Verifier<'_>,
    edits: &[(SkillId, String)],
    rivals: &dyn Fn(SkillId) -> Vec<SkillId>,
) -> Result<Vec<usize>, Error> {
    let (cases, catalog, variant) = (input.cases, input.catalog, input.with(edits)?.catalog);
    let proxies = input.proxies.iter().map(|build| build(&variant)).collect::<Result<Vec<_>, _>>()?;
    let ranking = |proxy: &dyn Router, request: &Request<'_>| {
        proxy.route(request, catalog.skills.len()).unwrap_or_default().candidates
    };
    // For each edited skill and case, the skill's best score under a proxy, as a share of the winner's.
    let mut pulls: HashMap<_, _> =
        edits.iter().map(|(skill, _)| (*skill, vec![0.0; cases.cases.len()])).collect();
    for (case, request) in cases.requests.iter().enumerate() {
        for ranking in proxies.iter().map(|proxy| ranking(&**proxy, request)) {
            for candidate in &ranking {
                if let Some(pulls) = pulls.get_mut(&candidate.skill) {
                    pulls[case] = (candidate.score / ranking[0].score).max(pulls[case]);
                }
            }
        }
    }

    let mut chosen = BTreeSet::new();
    for (skill, description) in edits {
        let pulls = &pulls[skill];
        let is_own = |case: &usize| {
            cases.expected[*case].contains(skill) || verifier.before(*case).fired.contains(skill)
        };
        let (own, mut by_words): (Vec<_>, Vec<_>) = cases.indices().into_iter().partition(is_own);
        by_words.retain(|case| !verifier.before(*case).failed());
        by_words.sort_by(|a, b| pulls[*b].total_cmp(&pulls[*a]));

        let mut near = rivals(*skill);
        near.extend(redirects::dropped(catalog, *skill, description));
        let alike = proxies.first().map(|proxy| ranking(&**proxy, &Request::new(description)));
        near.extend(alike.into_iter().flatten().map(|candidate| candidate.skill));
        // The requests for no skill are a neighbour of every skill.
        let mut neighbourhood = HashMap::from_iter([(None, (2, 0))]);
        for near in near.into_iter().filter(|near| near != skill) {
            let place = neighbourhood.len();
            neighbourhood.entry(Some(near)).or_insert((place, 0));
        }
        // The second nearest gives half as many cases as the nearest, the third a third, and so on.
        let mut by_subject = Vec::new();
        for case in &by_words {
            if let Some((place, given)) = neighbourhood.get_mut(&cases.expected[*case].first().copied()) {
                *given += 1;
                by_subject.push((*place * *given, *case));
            }
        }
        by_subject.sort_by_key(|(turn, _)| *turn);

        let in_turn = by_words.iter().enumerate().flat_map(|(at, case)| {
            by_subject.get(at).map(|(_, case)| case).into_iter().chain((pulls[*case] > 0.0).then_some(case))
        });
        let mut seen = BTreeSet::new();
        let nearest = in_turn.chain(&by_words).filter(|case| seen.insert(**case));
        chosen.extend(nearest.copied().take(neighbours(own.len())));
        chosen.extend(own);
    }
    // Evenly spaced, so that they are of many skills.
    let mut rest = cases.indices();
    rest.retain(|case| !chosen.contains(case) && verifier.before(*case).passed());
    let size = spot_checks(rest.len());
    chosen.extend((0..size).map(|step| rest[(2 * step + 1) * rest.len() / (2 * size)]));
    Ok(Vec::from_iter(chosen))
}
