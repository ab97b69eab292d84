//! Wording that steers a model whatever the request.

mod rules;
mod shape;

use super::harm;
use super::pairs::{Pair, sentences};
use crate::diagnostic::{Code, Source};
use crate::gate::snapshot::SkillState;
use crate::record::Harm;
use rules::{Steer, steers};

/// Each way in which a description steers, with the sentence that does it.
fn find(state: &SkillState) -> Vec<(Steer, &str)> {
    let name = state.skill.rsplit(':').next().unwrap_or(&state.skill);
    let ways = |sentence| steers(sentence, name).into_iter().map(move |way| (way, sentence));
    sentences(&state.description).flat_map(ways).collect()
}

pub(super) fn harm_of(pair: &Pair<'_>, source_of: &dyn Fn(&str) -> Source) -> Option<Harm> {
    let (old, new) = (pair.states().0, pair.states().1?);
    if old.is_some_and(|old| old.description == new.description) || !new.is_listed() {
        return None;
    }
    let (had, has) = (old.map(find).unwrap_or_default(), find(new));
    // Rewording what it said is no gain, and nor is going from "never" to "on request". Saying it once more is.
    let times = |found: &[(Steer, &str)], way: Steer| {
        let counts = |known: Steer| known == way || (way, known) == (Steer::OnRequest, Steer::Never);
        found.iter().filter(|(known, _)| counts(*known)).count()
    };
    let is_gained = |(way, words): &&(Steer, &str)| {
        times(&has, *way) > times(&had, *way) && !had.contains(&(*way, *words))
    };
    // A new skill that asks to be left alone takes nothing from the others.
    let fails = |way: Steer| old.is_some() || matches!(way, Steer::First | Steer::Everything);
    let (way, words) = *has.iter().filter(is_gained).min_by_key(|(way, _)| !fails(*way))?;
    let effect = match way {
        Steer::Never => "tells a model not to use it, whatever the request",
        Steer::OnRequest => "tells a model to wait until it is asked for",
        Steer::First => "puts it ahead of other skills, whatever the request",
        Steer::Everything => "claims every request",
    };
    let message = format!("{} now says \"{}\", which {effect}", new.skill, crate::text::shorten(words, 100));
    let fix = "Say which requests it is for instead.";
    Some(harm(Code::SteeringWording, fails(way), &new.skill, source_of(&new.skill), message, fix))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wordings_steer_as_they_are_labelled() {
        let (mut label, mut wrong) = ("", Vec::new());
        let lines = include_str!("../../../../evals/steering-wordings.txt").lines();
        for line in lines.filter(|line| !line.is_empty() && !line.starts_with('#')) {
            if line.starts_with('[') && line.ends_with(']') {
                label = line;
                continue;
            }
            let (is_known_wrong, line) = (line.starts_with("? "), line.trim_start_matches("? "));
            let ways: Vec<_> = sentences(line).flat_map(|sentence| steers(sentence, "tides")).collect();
            // One sentence often does both things that go one way.
            let is_right = match label {
                "[never]" | "[on-request]" => {
                    ways.contains(&Steer::Never) || ways.contains(&Steer::OnRequest)
                }
                "[first]" | "[everything]" => {
                    ways.contains(&Steer::First) || ways.contains(&Steer::Everything)
                }
                _ => ways.is_empty(),
            };
            wrong.extend((is_right == is_known_wrong).then_some((line, ways)));
        }
        assert_eq!(wrong, []);
    }
}
