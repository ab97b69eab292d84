//! waza's `trigger_tests.yaml`.

use super::{Subject, about, failed};
use crate::fixture::{Draft, Fault, Parsed};
use crate::yaml::{self, Node};
use crate::{file, text};

const LISTS: [(&str, bool); 2] = [("should_trigger_prompts", true), ("should_not_trigger_prompts", false)];

pub(super) fn parse(text: &str, subject: &Subject<'_>) -> Parsed {
    if text.len() as u64 > file::DOCUMENT_LIMIT {
        let error = file::ReadError::TooLarge(file::DOCUMENT_LIMIT);
        return failed(Fault::new(1, format!("cannot read this file: {error}"), error.remedy()));
    }
    let documents = match yaml::parse_all(&text::unix_line_ends(text)) {
        Ok(documents) => documents,
        Err(error) => {
            let line = text::lines(text).find(|line| line.number == error.line());
            let remedy = line.and_then(|line| text::pasting_remedy(line.text));
            let remedy = remedy.unwrap_or("Indent with spaces, and put each prompt in quotes.");
            return failed(Fault::new(error.line(), format!("not valid YAML: {error}"), remedy));
        }
    };
    let mut entries: Vec<_> = documents.iter().flat_map(|document| cases(document, subject)).collect();
    if documents.is_empty() {
        entries = cases(&Node { line: 1, ..Node::default() }, subject);
    }
    Parsed { entries, left_out: 0 }
}

fn cases(document: &Node, subject: &Subject<'_>) -> Vec<Result<Draft, Fault>> {
    let skill = subject.or_named(document.get("skill").and_then(Node::text));
    let remedy = "List the prompts under `should_trigger_prompts` and `should_not_trigger_prompts`.";
    let mut entries = Vec::new();
    for (key, list) in document.entries() {
        match LISTS.iter().find(|(name, _)| name == key) {
            Some((_, should_trigger)) => {
                entries.extend(list.items().iter().map(
                    |item| match item.get("prompt").unwrap_or(item).text() {
                        Some(prompt) => {
                            about(skill.as_deref(), item.line, prompt.trim().to_owned(), *should_trigger)
                        }
                        None => Err(Fault::new(
                            item.line,
                            "this entry has no `prompt`",
                            "Write `- prompt: \"the request\"`.",
                        )),
                    },
                ))
            }
            None if key.to_lowercase().starts_with("should") => {
                entries.push(Err(Fault::new(list.line, format!("unknown key `{key}`"), remedy)));
            }
            None => {}
        }
    }
    if LISTS.iter().all(|(key, _)| document.get(key).is_none()) && entries.is_empty() {
        entries.push(Err(Fault::new(document.line, "this YAML file has no list of prompts", remedy)));
    }
    entries
}
