//! Reads a log of the decisions that a real agent made.

use std::path::Path;

use crate::{Error, file, text};

/// One line of the log. Its other keys are the logger's business.
#[derive(serde::Deserialize)]
pub(super) struct Decision {
    pub intent: String,
    pub skills: Vec<String>,
}

const FORM: &str = r#"Write one decision a line, such as {"intent": "...", "skills": ["calendar"]}. Use [] when none fired."#;

/// Each decision with its line. There is at least one.
pub(super) fn read(path: &Path) -> Result<Vec<(u32, Decision)>, Error> {
    let mut decisions = Vec::new();
    for line in text::lines(&file::read_text(path, file::DATA_LIMIT)?) {
        decisions.extend(parse(path, line)?.map(|decision| (line.number, decision)));
    }
    if decisions.is_empty() {
        Err(Error::invalid(path, 1, "this log holds no decision", FORM))
    } else {
        Ok(decisions)
    }
}

/// `None` for a blank line or a comment. An error never quotes the line: logs hold real requests.
fn parse(path: &Path, line: text::Line<'_>) -> Result<Option<Decision>, Error> {
    let json = line.text.trim_matches(|c: char| c.is_whitespace() || c == '\u{feff}');
    if json.is_empty() || json.starts_with('#') || json.starts_with("//") {
        return Ok(None);
    }
    let problem = match serde_json::from_str(json) {
        Ok(decision) if json.starts_with('{') => return Ok(Some(decision)),
        Err(error) if !error.is_data() => "this line is not valid JSON",
        _ => "a decision needs `intent` as text and `skills` as a list of names",
    };
    Err(Error::invalid(path, line.number, problem, text::pasting_remedy(json).unwrap_or(FORM)))
}
