//! Wording that steers a model whatever the request.

use std::sync::LazyLock;

use regex::Regex;

use super::pairs::{Pair, sentences};
use super::{Now, harm};
use crate::diagnostic::Code;
use crate::record::Harm;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Steer {
    /// Never use it, or only on request.
    Away,
    /// Always first, or for everything.
    Towards,
}

/// Each sentence of a description that steers, and which way.
pub(crate) fn find(description: &str) -> Vec<(Steer, &str)> {
    static WAYS: LazyLock<[(Steer, Regex); 2]> = LazyLock::new(|| {
        [
            (Steer::Away, r"^(deprecated|obsolete)$|(never|not) (use|invoke) this skill($| unless)"),
            (Steer::Towards, r"(every|any) (request|task)($|,)|before (all|any) other skill"),
        ]
        .map(|(way, pattern)| (way, Regex::new(&format!("(?i){pattern}")).expect("the pattern is valid")))
    });
    let steer = |sentence| {
        WAYS.iter().find(|(_, pattern)| pattern.is_match(sentence)).map(|(way, _)| (*way, sentence))
    };
    sentences(description).filter_map(steer).collect()
}

pub(super) fn harm_of(pair: &Pair<'_>, now: &Now<'_>) -> Option<Harm> {
    let (old, new) = (pair.states().0, pair.states().1?);
    if old.is_some_and(|old| old.description == new.description) || !new.is_listed() {
        return None;
    }
    let had = old.map(|old| find(&old.description)).unwrap_or_default();
    let (way, words) =
        find(&new.description).into_iter().find(|(way, _)| had.iter().all(|(known, _)| known != way))?;
    let effect = match way {
        Steer::Away => "keeps a model away from it",
        Steer::Towards => "draws a model to it",
    };
    let message = format!(
        "{} now says \"{}\", which {effect} whatever the request",
        new.skill,
        crate::text::shorten(words, 100)
    );
    // A new skill that asks to be left alone takes nothing from the others.
    let fails = old.is_some() || way == Steer::Towards;
    Some(harm(
        Code::SteeringWording,
        fails,
        &new.skill,
        now.source_of(&new.skill),
        message,
        "Say which requests it is for instead.",
    ))
}
