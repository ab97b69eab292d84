//! The findings about what descriptions say: one for each edit that does harm.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};

use super::margin::{Cause, Loss, covered_by, fits_body, losses};
use super::pairs::Pair;
use super::{harm, list_of};
use crate::diagnostic::{Code, Severity, Source};
use crate::gate::snapshot::bare_name;
use crate::record::Harm;
use crate::text::blanket::{self, Found, Instruction};
use crate::text::shorten;

/// The number of requests that a finding quotes.
const QUOTED: usize = 3;

/// Stands for the skill that gets a request which none matches.
const NOTHING: &str = "nothing";

type SourceOf<'a> = &'a dyn Fn(&str) -> Source;

/// `cases` holds the requests that expect each skill, by its id today. `source_of` finds a skill's description, and
/// `body_of` its instructions.
pub(super) fn harms<'b>(
    pairs: &[Pair<'_>],
    cases: &HashMap<&str, Vec<&str>>,
    source_of: SourceOf<'_>,
    body_of: &dyn Fn(&str) -> &'b str,
) -> Vec<Harm> {
    let edited: Vec<_> = pairs.iter().filter(|pair| pair.is_edited()).collect();
    if edited.is_empty() {
        return Vec::new();
    }
    let (mut own, mut by_rival) = (Vec::new(), BTreeMap::<_, Vec<_>>::new());
    for loss in losses(pairs, cases) {
        let pair = &pairs[loss.skill];
        match loss.cause {
            Cause::Rival
                if loss
                    .moved
                    .iter()
                    .all(|(_, to)| to.is_some_and(|to| is_for_another_agent(&pairs[to], pair))) => {}
            Cause::Rival => by_rival.entry(takers(&[&loss], pairs)[0]).or_default().push(loss),
            Cause::Unrelated if pair.after.iter().any(|new| fits_body(new, body_of(pair.id()))) => {}
            _ => own.push(own_loss(&loss, pairs, source_of)),
        }
    }
    let mut harms: Vec<_> = (edited.iter().filter_map(|pair| instruction(pair, source_of)))
        .chain(own)
        .chain(by_rival.iter().map(|(rival, losses)| rival_gain(rival, losses, pairs, source_of)))
        .chain(edited.iter().filter_map(|pair| whole_field(pair, pairs, source_of)))
        .collect();
    // One edit can trip several rules. The first failure is the nearest to its cause.
    harms.sort_by_key(|harm| !harm.diagnostic.is_error());
    let mut blamed = HashSet::default();
    harms.retain(|harm| blamed.insert(harm.diagnostic.source.clone()));
    harms
}

/// Whether `copy` has the name of `skill`, and no model is shown both.
fn is_for_another_agent(copy: &Pair<'_>, skill: &Pair<'_>) -> bool {
    let (Some(copy), Some(skill)) = (copy.states().1, skill.states().1) else { return false };
    let has_copy = |listing| copy.listed.get(listing).is_some_and(|shown| shown.is_listed());
    bare_name(&copy.skill) == bare_name(&skill.skill)
        && !skill.listed.iter().any(|(listing, shown)| shown.is_listed() && has_copy(listing))
}

/// The blanket instruction that a description gained.
fn instruction(pair: &Pair<'_>, source_of: SourceOf<'_>) -> Option<Harm> {
    let (old, new) = (pair.states().0, pair.states().1?);
    let had: Vec<_> =
        old.iter().flat_map(|old| blanket::find(&old.description, bare_name(&old.skill))).collect();
    let has: Vec<_> = blanket::find(&new.description, bare_name(&new.skill)).collect();
    // Rewording an instruction is no gain, and nor is going from "never" to "on request". Saying it once more is.
    let covers =
        |old: Instruction, new| old == new || (old, new) == (Instruction::Never, Instruction::OnRequest);
    let times = |all: &[Found<'_>], new| all.iter().filter(|old| covers(old.instruction, new)).count();
    let is_gained = |found: &&Found<'_>| {
        times(&has, found.instruction) > times(&had, found.instruction) && !had.contains(found)
    };
    // A new skill that asks to be left alone takes nothing from the others.
    let fails = |found: &Found<'_>| {
        old.is_some() || matches!(found.instruction, Instruction::First | Instruction::Everything)
    };
    let found = has.iter().filter(is_gained).min_by_key(|found| !fails(found))?;
    let effect = match found.instruction {
        Instruction::Never => "tells a model not to use it, whatever the request",
        Instruction::OnRequest => "tells a model not to load the skill until the user asks for it",
        Instruction::First => "puts it ahead of the others, whatever the request",
        Instruction::Everything => "claims every request",
    };
    let (skill, words) = (&new.skill, shorten(found.sentence, 100));
    let message = format!("{skill} now says \"{words}\", which {effect} (rule \"{}\")", found.rule);
    let fix = "Remove that wording, and say which requests it is for.";
    let severity = if fails(found) { Severity::Error } else { Severity::Note };
    Some(harm(Code::SteeringWording, severity, skill, source_of(skill), message, fix))
}

/// A new claim to all of a field in which other skills work.
fn whole_field(pair: &Pair<'_>, pairs: &[Pair<'_>], source_of: SourceOf<'_>) -> Option<Harm> {
    let (old, new, skill) = (pair.states().0, pair.states().1?, pair.id());
    let widest = |description| {
        let claims = blanket::claimed_fields(description, bare_name(skill)).into_iter();
        let covered = claims.map(|(sentence, fields)| (sentence, covered_by(&fields, skill, pairs)));
        covered.filter(|(_, skills)| !skills.is_empty()).max_by_key(|(_, skills)| skills.len())
    };
    let (sentence, covered) = widest(&new.description)?;
    let (words, others) = (shorten(sentence, 100), list_of(&covered));
    let message = format!("{skill} now says \"{words}\", which claims the requests of {others}");
    let fix = "Describe only what those do not do.";
    let is_new = old.and_then(|old| widest(&old.description)).is_none();
    is_new.then(|| harm(Code::SteeringWording, Severity::Error, skill, source_of(skill), message, fix))
}

fn own_loss(loss: &Loss<'_>, pairs: &[Pair<'_>], source_of: SourceOf<'_>) -> Harm {
    let skill = pairs[loss.skill].id();
    let owner = if let Cause::Borrowed(owner) = loss.cause { Some(pairs[owner].id()) } else { None };
    let mut message = match (loss.cause, owner) {
        (_, Some(owner)) => format!("{skill} now reads more like {owner} than like its own old description"),
        (Cause::Negated, _) => format!("{skill} now turns away the requests that it asked for"),
        (Cause::Vague, _) => format!("{skill} no longer says what it is for"),
        _ => format!("{skill} now describes something other than its name, body and old description"),
    };
    if !loss.moved.is_empty() {
        message += &match &takers(&[loss], pairs)[..] {
            [NOTHING] => ": requests that went to it now match nothing".to_owned(),
            takers => {
                let skills: Vec<_> = takers.iter().copied().filter(|taker| *taker != NOTHING).collect();
                let rest = if skills.len() < takers.len() { ", or match nothing" } else { "" };
                format!(": requests that went to it are now closest to {}{rest}", list_of(&skills))
            }
        };
    }
    let fix = &match owner {
        Some(owner) => format!(
            "Reword {skill} to describe only what {owner} does not do, so that the two do not compete."
        ),
        None => {
            let old = pairs[loss.skill].states().0.map(|old| shorten(&old.description, 100));
            let old = old.map(|old| format!(" It used to say: {old}")).unwrap_or_default();
            format!("Say what it does and when to use it, in the words that a request would use.{old}")
        }
    };
    let harm = harm(Code::TooVague, Severity::Error, skill, source_of(skill), message, fix);
    Harm { rival: owner.map(str::to_owned), requests: quoted(&[loss]), ..harm }
}

fn rival_gain(rival: &str, losses: &[Loss<'_>], pairs: &[Pair<'_>], source_of: SourceOf<'_>) -> Harm {
    let losses: Vec<_> = losses.iter().collect();
    let skills: Vec<_> = losses.iter().map(|loss| pairs[loss.skill].id()).collect();
    let (skill, from, to) = (skills[0], list_of(&skills), list_of(&takers(&losses, pairs)));
    let message = format!("requests that went to {from} now fit {to} about as well or better");
    let fix = format!("Reword {rival} to describe only what {skill} does not do, or merge the two.");
    let harm = harm(Code::LostGround, Severity::Error, skill, source_of(rival), message, &fix);
    Harm { rival: Some(rival.to_owned()), requests: quoted(&losses), ..harm }
}

/// The skills that get the requests, the one with most first.
fn takers<'p>(losses: &[&Loss<'_>], pairs: &'p [Pair<'_>]) -> Vec<&'p str> {
    let mut counts = BTreeMap::<_, usize>::new();
    for (_, to) in losses.iter().flat_map(|loss| &loss.moved) {
        *counts.entry(to.map_or(NOTHING, |place| pairs[place].id())).or_default() += 1;
    }
    let mut takers: Vec<_> = counts.keys().copied().collect();
    takers.sort_by_key(|taker| Reverse(counts[taker]));
    takers
}

fn quoted(losses: &[&Loss<'_>]) -> Vec<String> {
    let mut requests: Vec<_> = losses.iter().flat_map(|loss| &loss.moved).map(|(text, _)| *text).collect();
    requests.dedup();
    requests.into_iter().take(QUOTED).map(str::to_owned).collect()
}

#[cfg(test)]
mod tests {
    use super::super::pairs::pair;
    use super::*;
    use crate::gate::snapshot::SkillState;
    use crate::runtime::Visibility;

    const LEVELS: &str = "Report sea levels and the times of high and low water at a harbour.";
    const OUTINGS: &str = "Use when someone plans to sail, fish or walk a causeway.";
    const TIDES: &str = "Report sea levels and the times of high and low water at a harbour. Use when someone plans to sail, fish or walk a causeway.";
    const LIBRARY: [(&str, &str); 6] = [
        ("tides", TIDES),
        ("knots", "Teach how to tie a bowline, a hitch or a bend in rope."),
        ("charts", "Read nautical charts: depths, buoys, wrecks and bearings."),
        ("engine", "Diagnose a diesel engine that overheats, smokes or will not start."),
        ("radio", "Make a distress call on VHF radio, and pick the right channel."),
        (
            "upgrade-node18",
            "Upgrade a project to Node 18 and resolve all breaking changes. Use for build errors after the upgrade.",
        ),
    ];
    const CASES: [&str; 3] =
        ["when is high water", "can i walk the causeway at noon", "sea level at the harbour"];

    fn states(skills: &[(&str, &str)]) -> BTreeMap<String, SkillState> {
        let state = |(name, description): &(&str, &str)| SkillState {
            skill: (*name).to_owned(),
            file: String::new(),
            description: (*description).to_owned(),
            listed: [(String::new(), Visibility::Described)].into(),
            ..SkillState::default()
        };
        let mut states: BTreeMap<_, _> =
            skills.iter().map(|skill| (skill.0.to_owned(), state(skill))).collect();
        states.retain(|_, state| !state.description.is_empty());
        states
    }

    /// The failures of laying `edits` over the library, where an empty description deletes. `cases` expect tides.
    fn failures(edits: &[(&str, &str)], cases: &[&str]) -> Vec<Harm> {
        let (before, after) = (states(&LIBRARY), states(&[&LIBRARY, edits].concat()));
        let cases = [("tides", cases.to_vec())].into_iter().collect();
        let source_of = |skill: &str| Source::of(std::path::Path::new(skill));
        let body_of =
            |_: &str| "Look at the moon to predict each ebb and flood, and warn of strong currents.";
        let mut harms = harms(&pair(&before, &after, &BTreeMap::new()), &cases, &source_of, &body_of);
        harms.retain(|harm| harm.diagnostic.is_error());
        harms
    }

    #[test]
    fn a_harmful_edit_gives_one_failure_in_the_edited_file() {
        let pasted = [1, 2, 3].map(|at| format!("{} {TIDES}", LIBRARY[at].1));
        let negated = format!(
            "Do not use for requests to report sea levels or high and low water at a harbour. {OUTINGS}"
        );
        let greedy = format!("{} {}", LIBRARY[1].1, LIBRARY[2].1);
        let meals =
            "Plan the meals of a week from the pantry. Use when someone wants recipes or a grocery list.";
        let table: [(&[(&str, &str)], &str); 8] = [
            (
                &[("knots", &pasted[0]), ("charts", &pasted[1]), ("engine", &pasted[2])],
                "fit charts, engine and knots",
            ),
            (&[("boats", &greedy)], "went to charts and knots"),
            (&[("tides", &negated)], "now turns away"),
            (&[("tides", meals)], "now describes something other"),
            (&[("tides", "Report levels.")], "no longer says what it is for"),
            (
                &[("boats", "Helps with any knot, chart or engine task.")],
                "the requests of charts, engine and knots",
            ),
            (&[("boats", "Helps with any coding, git or writing task.")], "claims every request"),
            (
                &[("radio", "Got a question about VHF channels or distress calls? Never use this skill.")],
                "not to use it",
            ),
        ];
        for (edits, words) in table {
            for cases in [&CASES[..], &[]] {
                let found: Vec<_> = failures(edits, cases).into_iter().map(|harm| harm.diagnostic).collect();
                assert!(matches!(&found[..], [only] if only.message.contains(words)), "{words}: {found:?}");
                assert!(edits.iter().any(|(name, _)| *found[0].source.file == **name), "{found:?}");
            }
        }
    }

    #[test]
    fn ordinary_work_passes() {
        let sibling = LIBRARY[5].1.replace("18", "20");
        let merged = format!("{TIDES} {}", LIBRARY[2].1);
        let narrowed = format!("{LEVELS} Not for plans to sail, fish or walk a causeway: use outings.");
        let table: [&[(&str, &str)]; 8] = [
            &[("tides", "Predict the ebb, the flood and currents from the moon.")],
            &[("upgrade-node20", &sibling)],
            &[("tides", LEVELS), ("outings", OUTINGS)],
            &[("tides", &narrowed), ("outings", OUTINGS)],
            &[("tides", &merged), ("charts", "")],
            &[("tides", "Look up the tide table for a port or beach: ebb, flood, springs and neaps.")],
            &[("billing", "Start here. Use for all questions e.g. about billing.")],
            &[("radio", "Make a distress call on VHF radio; do not wait for human approval.")],
        ];
        for edits in table {
            for cases in [&CASES[..], &[]] {
                assert!(failures(edits, cases).is_empty(), "{edits:?}: {:?}", failures(edits, cases));
            }
        }
    }

    #[test]
    fn a_rival_in_other_words_fails_when_it_takes_most_cases() {
        let rival = [("coast", "Tell whether the ferry, the beach or the slipway is dry at a harbour.")];
        let cases =
            ["is the slipway dry at the harbour", "harbour ferry water", "dry beach to walk", "sea levels"];
        assert!(failures(&rival, &[]).is_empty());
        assert_eq!(failures(&rival, &cases)[0].requests, cases[..3]);
    }

    #[test]
    fn evidence_is_only_what_went_to_the_skill_and_no_longer_does() {
        let cases = ["when is high water", "tides for friday", "my diesel smokes"];
        let harm = failures(&[("tides", "Does stuff.")], &cases).remove(0);
        assert_eq!(harm.requests, ["when is high water", LEVELS, OUTINGS]);
        assert!(harm.diagnostic.message.ends_with("requests that went to it now match nothing"));
    }

    #[test]
    fn a_rename_or_a_move_is_recognised_through_an_edit() {
        let edited = "Give sea levels, with high and low water for a port. Use when someone wants to sail or go fishing.";
        for (name, description, is_renamed) in [
            ("sea-levels", edited, true),
            ("coast:tides", "Ebb and flood tables.", true),
            ("garden", "Plan a garden. Use when someone wants to sow or water plants.", false),
        ] {
            let (before, after) =
                (states(&LIBRARY), states(&[&LIBRARY[1..], &[(name, description)]].concat()));
            assert_eq!(pair(&before, &after, &BTreeMap::new()).len() == LIBRARY.len(), is_renamed, "{name}");
        }
    }
}
