//! What a reply means. Only requests' texts and one skill's name are ever taken from it.

use serde_json::Value;

use crate::catalog::{Catalog, SkillId};
use crate::router::writer::{Written, reply};
use crate::text;

/// Of one reply. The rest is a model running on.
const MOST_REQUESTS: usize = 60;
/// Characters kept of one request. It is past the sieve's limit, and keeps the cache's entry small.
const MOST_CHARACTERS: usize = 2000;
/// So many lines with no numbers are a list. Fewer may be a refusal.
const LEAST_BARE_LINES: usize = 3;

const REQUEST_KEYS: [&str; 7] = ["intent", "request", "query", "prompt", "text", "message", "question"];
const LABEL_KEYS: [&str; 5] = ["skill", "expected_skill", "label", "name", "answer"];

/// From a numbered or bulleted list, a JSON array, an object that holds one, JSON Lines, or bare lines.
pub(super) fn requests(reply: &str) -> Written<Vec<String>> {
    let lines: Vec<_> = lines(reply).collect();
    let marked: Vec<_> =
        lines.iter().filter_map(|line| unmarked(line)).filter(|item| !is_heading(item)).collect();
    let in_lines = || {
        let objects =
            lines.iter().filter_map(|line| serde_json::from_str::<Value>(line).ok().filter(Value::is_object));
        objects.filter_map(|object| request_in(&object)).collect::<Vec<_>>()
    };
    let bare = || {
        let is_prose = !lines.iter().any(|line| line.starts_with(['[', '{', '<']));
        let items: Vec<_> =
            lines.iter().filter(|line| !is_heading(line)).map(|line| unwrapped(line)).collect();
        (is_prose && items.len() >= LEAST_BARE_LINES).then_some(items)
    };
    let in_list = || marked.iter().map(|item| unwrapped(item)).collect::<Vec<_>>();
    let some = |found: Vec<String>| (!found.is_empty()).then_some(found);
    // One request may quote some JSON, and JSON may come with one remark.
    let found = (marked.len() > 1).then(in_list).or_else(|| some(in_lines()));
    let found =
        found.or_else(|| some(in_json(&reply::json(reply)?))).or_else(|| some(in_list())).or_else(bare);
    let found = found.ok_or("the reply holds no list of requests")?.into_iter().take(MOST_REQUESTS);
    let tidy = |request: String| {
        text::shorten(&request.split_whitespace().collect::<Vec<_>>().join(" "), MOST_CHARACTERS).into_owned()
    };
    Ok(found.map(tidy).collect())
}

fn lines(reply: &str) -> impl Iterator<Item = &str> {
    reply.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with("```"))
}

fn is_heading(line: &str) -> bool {
    line.starts_with('#') || line.trim_end_matches('*').ends_with([':', '：'])
}

/// What follows a list's number or bullet.
fn unmarked(line: &str) -> Option<&str> {
    let numbered = || {
        let line = line.trim_start_matches(['*', '(']);
        let rest = line.trim_start_matches(|c: char| c.is_ascii_digit());
        let rest = rest
            .strip_prefix(['.', ')', ':', '、', '．'])
            .filter(|_| (1..=3).contains(&(line.len() - rest.len())))?;
        // "1.5 litres" is no item.
        Some(rest).filter(|rest| !rest.starts_with(|c: char| c.is_ascii_digit()))
    };
    ["- ", "* ", "• "].iter().find_map(|bullet| line.strip_prefix(bullet)).or_else(numbered).map(str::trim)
}

/// An item without its emphasis and quotes, or a title or a remark outside the quotes.
fn unwrapped(item: &str) -> String {
    let titled =
        item.strip_prefix("**").and_then(|rest| rest.split_once(":**").or_else(|| rest.split_once("**:")));
    let item = titled.map_or(item, |(_, rest)| rest).trim_matches(['*', ' ']);
    let quoted =
        [('"', '"'), ('“', '”'), ('\'', '\''), ('「', '」')].into_iter().find_map(|(open, close)| {
            let (inside, after) = item.strip_prefix(open)?.rsplit_once(close)?;
            let after = after.trim_start_matches([' ', ',', '.']);
            (after.is_empty() || after.starts_with(['(', '-', '–', '—'])).then_some(inside)
        });
    let in_object = || request_in(&serde_json::from_str(item).ok().filter(Value::is_object)?);
    in_object().unwrap_or_else(|| quoted.unwrap_or(item).to_owned())
}

fn in_json(value: &Value) -> Vec<String> {
    match value {
        Value::Array(items) => items.iter().filter_map(request_in).collect(),
        Value::Object(fields) => {
            let lists = fields.values().map(in_json);
            let longest = lists.max_by_key(Vec::len).filter(|list| !list.is_empty());
            longest.unwrap_or_else(|| request_in(value).into_iter().collect())
        }
        _ => Vec::new(),
    }
}

fn request_in(item: &Value) -> Option<String> {
    let text = item.as_str().or_else(|| REQUEST_KEYS.iter().find_map(|key| item[key].as_str()))?;
    Some(unmarked(text).unwrap_or(text).to_owned())
}

/// The name of the one of `choices` that the reply gives, or `None` for no skill.
pub(super) fn label(reply: &str, catalog: &Catalog, choices: &[SkillId]) -> Written<Option<String>> {
    let meaning = |words: &str| {
        let said = text::normalize(words);
        let skills = || choices.iter().map(|id| catalog.skill(*id));
        let exact = skills().find(|skill| skill.name() == words.trim_matches(['"', '`', ' ']));
        let named = exact.or_else(|| {
            skills().find(|skill| {
                [skill.name(), skill.bare_name()].iter().any(|name| text::normalize(name) == said)
            })
        });
        let declines = ["none", "null", "no skill", "none of them"].contains(&said.as_str());
        named
            .filter(|_| !said.is_empty())
            .map(|skill| Some(skill.name().to_owned()))
            .or(declines.then_some(None))
    };
    // Picking a name out of prose would take "not the calendar" for a choice.
    let in_line = |line: &str| {
        let line = unmarked(line).unwrap_or(line).trim_start_matches('*');
        let leads = ["Skill ", "skill "].into_iter().filter_map(|lead| line.strip_prefix(lead));
        let ends = [": ", ":**", " is "].into_iter().filter_map(|lead| Some(line.rsplit_once(lead)?.1));
        let starts = [": ", ". ", " - ", " ("].into_iter().filter_map(|stop| Some(line.split_once(stop)?.0));
        let starts = starts.map(|start| start.trim_start_matches("Skill "));
        [line].into_iter().chain(leads).chain(starts).chain(ends).find_map(meaning)
    };
    let in_json = |value: Value| {
        let value = LABEL_KEYS.iter().find_map(|key| value.get(key)).unwrap_or(&value);
        match value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice) {
            [] | [Value::Null] => Some(None),
            [Value::String(name)] => meaning(name),
            _ => None,
        }
    };
    let found = lines(reply).next().and_then(in_line).or_else(|| in_json(reply::json(reply)?));
    let found = found
        .or_else(|| in_line(lines(reply).last()?).filter(|_| lines(reply).filter_map(unmarked).count() < 2));
    found.ok_or_else(|| "the reply is neither the name of a skill shown nor `none`".to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_a_list_in_any_form() {
        for reply in [
            "1. wake me at 7\n2. is [\"a\"] valid?",
            "Here they are:\r\n\r\n1) \"wake me at 7\" (an alarm)\r\n2) **“is [\"a\"] valid?”**\r\n\r\nEnjoy!",
            "- Short:\n- wake me  at 7\n* **Long:** is [\"a\"] valid?",
            r#"["wake me at 7", 3, "is [\"a\"] valid?"]"#,
            "```json\n{\"tags\": [\"x\"], \"requests\": [\"1. wake me at 7\", {\"intent\": \"is [\\\"a\\\"] valid?\", \"file\": \"x\"}]}\n```",
            "{\"intent\": \"wake me at 7\"}\n{\"query\": \"is [\\\"a\\\"] valid?\"}",
        ] {
            assert_eq!(requests(reply).unwrap(), ["wake me at 7", "is [\"a\"] valid?"], "{reply}");
        }
        assert_eq!(
            requests("Requests:\n1.5 litres in cups\nb b\nc c").unwrap(),
            ["1.5 litres in cups", "b b", "c c"]
        );
        for reply in [
            "",
            "I cannot help with that.",
            "[]",
            "{\"a\": 1}",
            "[\n\"cut\",\n\"off\",\n\"he",
            "<p>\n502\n</p>",
        ] {
            assert!(requests(reply).is_err(), "{reply}");
        }
    }

    #[test]
    fn any_reply_gives_one_line_requests_or_a_reason() {
        let pieces = [
            "1.",
            "- ",
            "\n",
            "\r",
            "\"",
            "[",
            "]",
            "{",
            "}",
            ":",
            "**",
            "“",
            "é",
            "、",
            "a b",
            ",",
            "\"intent\"",
            "(",
            "'",
        ];
        let mut random = fastrand::Rng::with_seed(1);
        let mut read = 0;
        for _ in 0..5000 {
            let reply: String =
                (0..random.usize(..30)).map(|_| pieces[random.usize(..pieces.len())]).collect();
            for request in requests(&reply).unwrap_or_default() {
                assert!(!request.contains(['\n', '\r']), "{reply:?}");
                read += 1;
            }
        }
        assert!(read > 100);
    }
}
