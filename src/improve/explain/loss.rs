//! Why an expected skill lost, or an unwanted one fired, and what to do about it.

use std::sync::Arc;

use super::{Cause, Contender, Decision, Question, Status};
use crate::catalog::{Citation, Field, Skill, SkillId, Trigger};
use crate::improve::words::{self, Unshown, holds};
use crate::router::{Request, lexical};
use crate::text::{self, scores};

/// Words at least this alike are taken for a slip of the keyboard.
const ALIKE: f64 = 0.75;

/// How many words of a request are compared with each trigger, and how many a remedy quotes.
const WORDS_COMPARED: usize = 200;
const WORDS_QUOTED: usize = 10;

const UNSEEN: &str = "No model sees triggers here, so changing them fixes nothing for the agent.";

/// One router's failure on the request.
pub(super) struct FailureContext<'a> {
    pub question: &'a Question<'a>,
    pub request: &'a Request<'a>,
    pub decision: &'a Decision,
    pub fired: &'a [SkillId],
    pub expected: &'a [SkillId],
    pub matches_phrases: bool,
}

/// A code, a message and a remedy.
type Finding = (&'static str, String, String);

impl FailureContext<'_> {
    pub(super) fn causes(&self, unwanted: &[SkillId]) -> Vec<Cause> {
        let skill = |id: &SkillId| self.question.cases.catalog.skill(*id);
        let lacking = self.expected.iter().filter(|id| !self.fired.contains(id)).map(skill);
        let mut found: Vec<_> = lacking.map(|skill| (skill, self.loss(skill))).collect();
        // To be outscored already says who won, and on what.
        if !found.iter().any(|(_, (code, ..))| *code == "outscored") {
            found.extend(unwanted.iter().map(skill).map(|skill| (skill, self.intrusion(skill))));
        }
        if let (true, Some(first)) = (found.is_empty(), self.expected.first()) {
            found.push((skill(first), self.mismatch()));
        }
        let cause = |(skill, (code, message, help)): (&Skill, Finding)| Cause {
            code,
            skill: Arc::clone(&skill.name),
            message,
            help,
        };
        found.into_iter().map(cause).collect()
    }

    fn contender(&self, skill: &Skill) -> Option<&Contender> {
        self.decision.ranking.iter().find(|contender| contender.skill == skill.name)
    }

    fn loss(&self, skill: &Skill) -> Finding {
        let name = skill.name();
        if let Some((cause, remedy)) = self.question.cases.catalog.out_of_reach(skill) {
            return ("unreachable", cause, remedy);
        }
        let shared = self.shares_a_word(skill);
        let contender = self.contender(skill);
        let winner =
            self.decision.ranking.iter().find(|other| other.status == Status::Fired && !other.expected);
        let is_scored = self.decision.threshold.is_some();
        if let Some(trigger) =
            self.held_trigger(skill).filter(|_| contender.is_none() || !is_scored && winner.is_none())
        {
            let message = format!(
                "The request holds {name}'s trigger {}, but this router did not act on it.",
                self.cite(trigger)
            );
            return (
                "set_aside",
                message,
                "Check whether the request negates that part, and how the router reads it.".to_owned(),
            );
        }
        let Some(own) = contender else {
            return match (is_scored, shared) {
                (false, _) => self.unmatched(skill),
                (true, false) => self.no_common_word(skill),
                (true, true) => (
                    "unranked",
                    format!("{name} matches the request too weakly to get a score."),
                    self.add_words(skill),
                ),
            };
        };
        let is_lexical = self.decision.ranking.iter().any(|other| !other.evidence.is_empty());
        match (winner, self.decision.threshold) {
            (Some(winner), _) => {
                let (theirs, ours) = scores(winner.score, own.score);
                let (rival, on) = (&winner.skill, on_evidence(winner));
                let mut message = match winner.score == own.score {
                    true => {
                        format!("{rival} and {name} both score {ours}, and a tie goes to the first name.")
                    }
                    false => format!("{rival} outscored {name}, {theirs} to {ours}."),
                };
                message.extend((!on.is_empty()).then(|| format!(" {rival} fired{on}.")));
                let first = winner.evidence.first().filter(|_| self.without_descriptions(skill).is_none());
                let reword = first
                    .filter(|first| first.field != Field::Name && !first.text.contains(text::is_unspaced))
                    .map_or_else(String::new, |first| {
                        let writer = first.redirect_from.as_ref().unwrap_or(&winner.skill);
                        let words = self.quote(first.text.split(", ").collect());
                        match *writer == skill.name {
                            true => format!(
                                " Or reword the sentence in which {name} sends such requests to {rival}."
                            ),
                            false => format!(" Or, if {writer} can do without {words}, take that out of it."),
                        }
                    });
                ("outscored", message, self.add_words(skill) + &reword)
            }
            (None, _) if is_lexical && !shared && own.evidence.is_empty() => self.no_common_word(skill),
            (None, Some(threshold)) if own.status == Status::BelowThreshold => {
                let (bar, score) = scores(threshold, own.score);
                let message = format!("{name} scores {score}, and needs {bar} to fire.");
                ("below_threshold", message, self.add_words(skill))
            }
            (None, _) => (
                "passed_over",
                format!("{name} ranks {}{}, but this router did not fire it.", own.rank, on_evidence(own)),
                "A ranking router fires one skill. For a request that needs several, try --router chain."
                    .to_owned(),
            ),
        }
    }

    fn no_common_word(&self, skill: &Skill) -> Finding {
        let fields = match skill.triggers.is_empty() {
            true if is_name_only(skill) => "name",
            true => "name or description",
            false => "name, description or triggers",
        };
        let message = format!("The request shares no keyword with the {fields} of {}.", skill.name);
        ("no_common_word", message, self.add_words(skill))
    }

    /// For a router that matches phrases, or gives no scores.
    fn unmatched(&self, skill: &Skill) -> Finding {
        let name = skill.name();
        let place = skill.triggers.first().map_or(&skill.source, |trigger| &trigger.source);
        let help = match (self.question.shows_triggers, skill.triggers.is_empty()) {
            (false, _) => format!("{UNSEEN} {}", self.add_words(skill)),
            (true, true) => {
                format!("List some under `triggers:` in {}, or give it a resolver row.", skill.source.file)
            }
            (true, false) => format!("Add a short phrase of the request to its triggers ({place})."),
        };
        if !self.matches_phrases {
            return (
                "not_chosen",
                format!("This router did not choose {name}, and gives no score for it."),
                self.add_words(skill),
            );
        }
        if skill.triggers.is_empty() {
            return (
                "no_triggers",
                format!("{name} has no triggers, so this router can never choose it."),
                help,
            );
        }
        let nearest = match self.nearest_trigger(skill) {
            Some((trigger, missing)) if missing.is_empty() => {
                format!(
                    "The nearest is {}: the request has its words, but not side by side in that order.",
                    self.cite(trigger)
                )
            }
            Some((trigger, missing)) => {
                format!("The nearest is {}: the request lacks {}.", self.cite(trigger), self.quote(missing))
            }
            None => format!(
                "None of its {} shares a keyword with the request.",
                text::count(skill.distinct_triggers().count(), "trigger")
            ),
        };
        ("no_trigger_matched", format!("No trigger of {name} is in the request. {nearest}"), help)
    }

    fn intrusion(&self, skill: &Skill) -> Finding {
        let name = skill.name();
        let contender = self.contender(skill);
        let too = if self.expected.iter().any(|id| self.fired.contains(id)) { " too" } else { "" };
        let message = format!("{name} fired{too}{}.", contender.map(on_evidence).unwrap_or_default());
        let instead = self.without_descriptions(skill);
        let mut help = match (self.held_trigger(skill), self.decision.threshold, contender) {
            (Some(_), None, _) if self.question.shows_triggers => {
                "Narrow that trigger to a longer phrase.".to_owned()
            }
            _ if instead.is_some() => instead.unwrap_or_default(),
            (Some(_), None, _) => {
                format!("{UNSEEN} See whether its description attracts the request, with --as-seen.")
            }
            _ => {
                let place =
                    contender.and_then(|own| own.evidence.iter().find(|one| one.field != Field::Name));
                let place = place.map_or_else(|| skill.source_of("description"), |one| one.source.clone());
                format!("Reword {place} to be more specific about what {name} is for.")
            }
        };
        if !self.expected.is_empty() {
            help += &format!(" If both fit, list {name} in the case's `ambiguous_with`.");
        }
        ("unwanted", message, help)
    }

    /// Every loaded skill that is expected fired, and no other.
    fn mismatch(&self) -> Finding {
        if self.expected.len() < self.question.cases.cases[0].expected.skills().len() {
            let help = "Correct the label; `routeval list` shows the skills.".to_owned();
            return ("unknown_skill", "The case also expects a skill that is not loaded.".to_owned(), help);
        }
        let help =
            "Link them with `events_out` and `events_in`, which the chain router orders by.".to_owned();
        ("wrong_order", "The expected skills fired, but in another order.".to_owned(), help)
    }

    /// The remedy where no description reaches the model. Another agent that was asked has read them.
    fn without_descriptions(&self, skill: &Skill) -> Option<String> {
        let is_concerned = |agent: &&str| self.decision.ending.is_none() || *self.decision.name == **agent;
        let agent = self.question.names_only.filter(is_concerned)?;
        let what = if self.question.shows_triggers { "name or triggers" } else { "name" };
        Some(format!(
            "{agent} sends no descriptions to its model. Have it send them, or make the {what} of {} say which requests it is for.",
            skill.name
        ))
    }

    fn add_words(&self, skill: &Skill) -> String {
        if let Some(remedy) = self.without_descriptions(skill) {
            return remedy;
        }
        if is_name_only(skill) {
            return format!(
                "The agent's budget leaves no room for the description of {}. Shorten that one or others; `routeval cost` shows the longest.",
                skill.name
            );
        }
        let shows_triggers = self.question.shows_triggers;
        let known = stems(skill, shows_triggers);
        let masked = (self.question.mask)(&self.question.cases.cases[0].intent);
        let unshown = Unshown::of(skill);
        let listed = words::listed_stems(skill);
        let evidence = self.contender(skill).into_iter().flat_map(|own| &own.evidence);
        let matched: Vec<_> = evidence.flat_map(|passage| passage.text.split(", ")).collect();
        let is_typo =
            |word: &str| matched.iter().any(|own| strsim::normalized_damerau_levenshtein(word, own) >= ALIKE);
        let (mut new, mut lost, mut refused) = (Vec::new(), Vec::new(), Vec::new());
        for (stem, word) in
            words::request_topics(&masked, &Default::default()).into_iter().take(WORDS_COMPARED)
        {
            if listed.contains(&stem) && !known.contains(&stem) {
                refused.push(word);
            } else if !known.contains(&stem) && !new.contains(&word) && !is_typo(&word) {
                lost.extend(unshown.iter().filter(|part| part.stems.contains(&stem)).map(|_| word.clone()));
                new.push(word);
            }
        }
        let place = skill.source_of("description");
        if let Some(Unshown { cause, .. }) = unshown.filter(|_| !lost.is_empty()) {
            let words = self.quote(lost.iter().map(String::as_str).collect());
            return format!("The description of {} ({place}) has {words} only {cause}", skill.name);
        }
        let or_trigger = if shows_triggers { " or a trigger" } else { "" };
        let is_full = self.question.cases.catalog.skills.iter().any(is_name_only);
        let length =
            if is_full { " Keep its length, because the manifest is over the agent's budget." } else { "" };
        let turned_away = match refused.is_empty() {
            true => String::new(),
            false => format!(
                " It has {} only where it turns requests away, which does not count for it.",
                self.quote(refused.iter().map(String::as_str).collect())
            ),
        };
        let advice = match new.is_empty() {
            true if !shows_triggers => format!("Say more of such requests in its description ({place})."),
            true => format!(
                "Give it a trigger worded like the request, or say more in its description ({place})."
            ),
            false => format!(
                "The description of {} ({place}) lacks {}. Work the words that are true of it into the description{or_trigger}.{length}",
                skill.name,
                self.quote(new.iter().map(String::as_str).collect())
            ),
        };
        advice + &turned_away
    }

    fn shares_a_word(&self, skill: &Skill) -> bool {
        let known = stems(skill, true);
        words::topics(&self.request.normalized).any(|(stem, _)| known.contains(&stem))
    }

    fn held_trigger<'s>(&self, skill: &'s Skill) -> Option<&'s Trigger> {
        skill.triggers.iter().find(|trigger| holds(&self.request.normalized, &trigger.normalized))
    }

    /// The trigger with most of its topic words in the request, in some form, and its words that are not there.
    fn nearest_trigger<'s>(&self, skill: &'s Skill) -> Option<(&'s Trigger, Vec<&'s str>)> {
        let request = &self.request.normalized;
        let typed: Vec<_> = words::topics(request).take(WORDS_COMPARED).collect();
        let likeness = |(stem, word): (String, &str)| {
            let alike = |(other_stem, other): &(String, &str)| match *other_stem == stem {
                true => 1.0,
                false => strsim::normalized_damerau_levenshtein(word, other),
            };
            typed.iter().map(alike).filter(|alike| *alike >= ALIKE).fold(0.0, f64::max)
        };
        let rate = |trigger: &'s Trigger| {
            let topics: Vec<_> = words::topics(&trigger.normalized).map(likeness).collect();
            let all: Vec<_> = trigger.normalized.split(' ').collect();
            let missing: Vec<_> = all.iter().copied().filter(|word| !holds(request, word)).collect();
            let found: f64 = topics.iter().sum();
            let nearness = found + found / topics.len() as f64 - missing.len() as f64 / all.len() as f64;
            (found > 0.0).then_some((nearness, trigger, missing))
        };
        let nearest = skill.distinct_triggers().filter_map(rate).min_by(|a, b| b.0.total_cmp(&a.0))?;
        Some((nearest.1, nearest.2))
    }

    fn cite(&self, trigger: &Trigger) -> String {
        format!("\"{}\" ({})", (self.question.mask)(&trigger.phrase), trigger.source)
    }

    /// The overlapping pieces of an unspaced script are joined up again.
    fn quote(&self, words: Vec<&str>) -> String {
        let words = lexical::list(words.into_iter());
        let quoted =
            words.split(", ").take(WORDS_QUOTED).map(|word| format!("\"{}\"", (self.question.mask)(word)));
        quoted.collect::<Vec<_>>().join(", ")
    }
}

/// Whether the agent's budget took all of its description.
fn is_name_only(skill: &Skill) -> bool {
    skill.is_cut && skill.description.is_empty()
}

fn stems(skill: &Skill, with_triggers: bool) -> foldhash::HashSet<String> {
    let passages = skill.passages().into_iter().filter(|one| with_triggers || one.field != Field::Trigger);
    let texts: Vec<_> = passages.map(|passage| text::normalize(&passage.text)).collect();
    texts.iter().flat_map(|text| words::topics(text)).map(|(stem, _)| stem).collect()
}

/// ` on "words" (file:line)`, or nothing when the router does not say.
fn on_evidence(contender: &Contender) -> String {
    let cite = |passage: &Citation| {
        let what =
            if passage.field == Field::Name { "its name".to_owned() } else { passage.source.to_string() };
        format!("\"{}\" ({what})", passage.text)
    };
    let passages: Vec<_> = contender.evidence.iter().take(2).map(cite).collect();
    if passages.is_empty() { String::new() } else { format!(" on {}", passages.join(" and ")) }
}
