//! Says what is wrong with a settings file, where, and what was probably meant.

use std::path::Path;

use crate::{Error, text};

/// Tables with settings of their own, for a key that stands under the wrong one.
const HOMES: [(&str, &[&str]); 3] = [
    (
        "under [gate]",
        &["min_accuracy", "min_paraphrase_accuracy", "min_recall", "max_false_positive_rate", "max_tokens"],
    ),
    ("under [privacy]", &["denylist", "allow", "placeholders"]),
    ("above the first [table]", &["routers", "fixtures", "examples", "always_on"]),
];

pub(super) fn explain(path: &Path, text: &str, error: &toml::de::Error) -> Error {
    let mut line = text::LineIndex::new(text).line(error.span().map_or(0, |span| span.start));
    let message = error.message().trim();
    // serde words these "unknown field `x`, expected one of `a`, `b`".
    let mut quoted = message.split('`').skip(1).step_by(2);
    let Some(unknown) = quoted.next().filter(|_| message.contains("unknown ")) else {
        let written = text::lines(text).find(|written| written.number == line);
        let remedy = written.and_then(|written| text::pasting_remedy(written.text));
        let remedy = remedy.unwrap_or("Correct this line. Text goes in quotes, and numbers do not.");
        return Error::invalid(path, line, message.replace('\n', "; "), remedy);
    };
    let known: Vec<_> = quoted.collect();
    if let Some((table, _)) = message.split_once("]: ") {
        line = text::lines(text)
            .find(|found| found.text.trim_start().starts_with(table))
            .map_or(line, |found| found.number);
    }
    let problem = message
        .split(", ")
        .next()
        .unwrap_or(message)
        .replace("unknown field", "unknown key")
        .replace("unknown variant", "unknown value");
    let nearby = text::did_you_mean(unknown, known.iter().copied());
    let home =
        HOMES.iter().find_map(|(home, keys)| Some((home, text::nearest(unknown, keys.iter().copied())?)));
    let remedy = match home {
        Some((home, key)) if !known.contains(&key) && (nearby.is_empty() || key == unknown) => {
            format!("Did you mean `{key}`? It belongs {home}.")
        }
        _ if known.is_empty() => "Remove it.".to_owned(),
        _ => format!("{nearby}The choices here are {}.", known.join(", ")),
    };
    Error::invalid(path, line_of_key(text, line, unknown), problem, remedy)
}

/// The first line from `from` on that mentions `key`.
pub(super) fn line_of_key(text: &str, from: u32, key: &str) -> u32 {
    let mentions = |line: &text::Line<'_>| {
        line.number >= from && line.text.split('#').next().is_some_and(|code| has_key(code, key))
    };
    text::lines(text).find(mentions).map_or(from, |line| line.number)
}

/// Whether `key` stands in `line` as a whole, and not inside a longer one.
fn has_key(line: &str, key: &str) -> bool {
    let is_bare = |c: char| c.is_alphanumeric() || c == '_' || c == '-';
    line.match_indices(key)
        .any(|(at, _)| !line[..at].ends_with(is_bare) && !line[at + key.len()..].starts_with(is_bare))
}
