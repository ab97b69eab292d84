//! What the model is told, and what its reply means.

use serde::{Deserialize, Serialize};

use super::endpoint::Completion;
use crate::catalog::{Catalog, SkillId};
use crate::router::distinct;
use crate::text;

/// The system prompt. The request follows as the user's message, as it does for an agent.
pub(super) fn system(listing: &str) -> String {
    format!(
        "You choose which of an agent's skills handles the user's request. These are the skills:\n\n\
         {listing}\n\n\
         Do not carry out the request. Reply with the name of the one skill that fits it, and nothing else. \
         If it needs several skills, reply with their names in the order they should run, separated by commas. \
         If no skill fits, reply: none"
    )
}

/// A reply without its words, which may repeat the request.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Verdict {
    /// Empty when the model declined.
    Skills(Vec<String>),
    CutOff,
    Unreadable,
}

/// Only a list of names counts. Picking names out of prose would take "not the calendar" for a choice.
pub(super) fn read(completion: &Completion, catalog: &Catalog, offered: &[SkillId]) -> Verdict {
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
    skills.map_or(if completion.cut_off { Verdict::CutOff } else { Verdict::Unreadable }, Verdict::Skills)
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
