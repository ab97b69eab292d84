//! Answers with the decisions that a real agent made, read from a log.

use std::path::{Path, PathBuf};

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use super::registry::BuildContext;
use super::{Request, Router, RouterFailure, Routing, majority, named_skill, recorded};
use crate::catalog::SkillId;
use crate::{Error, file, text};

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Settings {
    /// JSON Lines of decisions.
    file: Option<PathBuf>,
}

/// One line of the log. Its other keys are the logger's business.
#[derive(Deserialize)]
struct Decision {
    intent: String,
    skills: Vec<String>,
}

pub(super) struct Replay {
    settings: Settings,
    decisions: Vec<Result<Vec<SkillId>, RouterFailure>>,
    /// Places in `decisions` by intent: as typed, and normalised.
    exact: HashMap<String, Vec<usize>>,
    loose: HashMap<String, Vec<usize>>,
}

impl Replay {
    pub(super) fn new(site: BuildContext<'_>, settings: Settings) -> Result<Self, Error> {
        let log = settings.file.as_ref().ok_or_else(|| site.missing("file", "\"decisions.jsonl\""))?;
        let path = site.context.config_folder.join(log);
        let (decisions, exact, loose) = Default::default();
        let mut replay = Self { settings, decisions, exact, loose };
        for line in text::lines(&file::read_text(&path, file::DATA_LIMIT)?) {
            let Some(Decision { intent, skills }) = parse(&path, line)? else { continue };
            let skills = skills.iter().map(|label| named_skill(site.context.catalog, label));
            let place = replay.decisions.len();
            replay.decisions.push(skills.collect::<Result<_, _>>().map_err(|RouterFailure(reason)| {
                RouterFailure(format!("{}:{}: {reason}", file::display(&path), line.number))
            }));
            replay.loose.entry(text::normalize(&intent)).or_default().push(place);
            replay.exact.entry(intent).or_default().push(place);
        }
        // Intents without a word, such as two different emoji, are not the same.
        replay.loose.remove("");
        if replay.decisions.is_empty() {
            return Err(Error::invalid(&path, 1, "this log holds no decision", FORM));
        }
        Ok(replay)
    }
}

const FORM: &str = r#"Write one decision a line, such as {"intent": "...", "skills": ["calendar"]}. Use [] when none fired."#;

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

impl Router for Replay {
    fn route(&self, request: &Request<'_>, depth: usize) -> Result<Routing, RouterFailure> {
        let places = self.exact.get(request.text).or_else(|| self.loose.get(&text::normalize(request.text)));
        let places =
            places.ok_or_else(|| RouterFailure("the log has no decision for this intent".to_owned()))?;
        let attempts: Result<Vec<_>, _> = places.iter().map(|place| self.decisions[*place].clone()).collect();
        Ok(majority(&attempts?, depth))
    }

    fn settings(&self) -> serde_json::Value {
        recorded("replay", &self.settings)
    }
}
