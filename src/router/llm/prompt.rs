//! What the model is told, and what its reply means.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::catalog::{Catalog, SkillId};
use crate::router::distinct;
use crate::service::llm::{Completion, Prompt};
use crate::text;

/// The system prompt. The request follows as the user's message, as it does for an agent.
///
/// `offered` is sorted. A lucky guess at any other name is no choice that an agent could act on.
pub(super) fn new(listing: &str, offered: Vec<SkillId>, catalog: &Arc<Catalog>) -> Arc<Prompt<Verdict>> {
    let text = format!(
        "You choose which of an agent's skills handles the user's request. These are the skills:\n\n\
         {listing}\n\n\
         Do not carry out the request. Reply with the name of the one skill that fits it, and nothing else. \
         If it needs several skills, reply with their names in the order they should run, separated by commas. \
         If no skill fits, reply: none"
    );
    let catalog = Arc::clone(catalog);
    Prompt::new(text, Box::new(move |completion| read(completion, &catalog, &offered)))
}

/// A reply without its words, which may repeat the request. An entry of the cache that holds any
/// other variant was no answer, and is asked again.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Verdict {
    /// Empty when the model declined.
    Skills(Vec<String>),
}

/// Only a list of names counts. Picking names out of prose would take "not the calendar" for a choice.
fn read(completion: &Completion, catalog: &Catalog, offered: &[SkillId]) -> Result<Verdict, String> {
    let reply = completion.text.rsplit("</think>").next().unwrap_or_default();
    let mut lines: Vec<_> =
        reply.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with("```")).collect();
    if completion.cut_off {
        // Only a finished line is known to be whole.
        lines.pop();
    }
    let list = |lines: &[&str]| names(&lines.join(","), catalog, offered);
    // A model may explain itself after its answer.
    let skills = lines.first().and_then(|first| list(&lines).or_else(|| list(&[first])));
    let reason = match completion.cut_off {
        true => "the model reached `max_tokens` before it named a skill",
        false => "the model's reply is neither a list of the skills shown nor `none`",
    };
    skills.map(Verdict::Skills).ok_or_else(|| reason.to_owned())
}

fn names(list: &str, catalog: &Catalog, offered: &[SkillId]) -> Option<Vec<String>> {
    let list = list.replace("<name>", "").replace("</name>", "");
    let find = |item: &str| {
        let item = item.trim_matches(|c: char| !c.is_alphanumeric() && !matches!(c, '+' | '#'));
        let unnumbered = item.trim_start_matches(|c: char| c.is_ascii_digit() || matches!(c, '.' | ')'));
        // A colon may follow "Skill", but also a whole sentence.
        let is_label = item.split([':', '/']).rev().skip(1).all(|before| !before.trim().contains(' '));
        catalog
            .find(item)
            .or_else(|| catalog.find(unnumbered))
            .filter(|skill| is_label && offered.binary_search(skill).is_ok())
    };
    let items = list.split([',', '>', '→']).filter(|item| item.contains(char::is_alphanumeric));
    match items.map(find).collect::<Option<Vec<_>>>() {
        Some(skills) if !skills.is_empty() => {
            Some(distinct(skills).into_iter().map(|skill| catalog.skill(skill).name().to_owned()).collect())
        }
        _ if list.trim() == "[]" || ["none", "no skill"].contains(&text::normalize(&list).as_str()) => {
            Some(Vec::new())
        }
        _ => None,
    }
}
