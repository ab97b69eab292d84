//! Answers with the decisions that a real agent made, read from a log.

use std::path::PathBuf;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use super::build::BuildContext;
use super::kind::{Kind, factory};
use super::{Request, Router, RouterFailure, Routing, majority, named_skill, recorded};
use crate::catalog::SkillId;
use crate::{Error, file, text};

pub(super) const KIND: Kind =
    Kind { is_proxy: false, ..Kind::proxy("replay", |table| factory(table, Replay::new)) };

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Settings {
    /// JSON Lines of decisions.
    file: Option<PathBuf>,
}

/// One line of the log. Its other keys are the logger's business.
#[derive(Deserialize)]
struct Decision {
    intent: String,
    skills: Vec<String>,
}

const FORM: &str = r#"Write one decision a line, such as {"intent": "...", "skills": ["calendar"]}. Use [] when none fired."#;

#[derive(Default)]
struct Replay {
    settings: Settings,
    decisions: Vec<Result<Vec<SkillId>, RouterFailure>>,
    /// Places in `decisions` by intent: as typed, and normalised.
    exact: HashMap<String, Vec<usize>>,
    loose: HashMap<String, Vec<usize>>,
}

impl Replay {
    fn new(site: BuildContext<'_>, settings: Settings) -> Result<Self, Error> {
        let log = settings.file.as_ref().ok_or_else(|| site.missing("file", "\"decisions.jsonl\""))?;
        let path = site.context.config_folder.join(log);
        let mut replay = Self { settings, ..Self::default() };
        for (line, json) in text::json_lines(&file::read_text(&path, file::DATA_LIMIT)?) {
            let Decision { intent, skills } = parse(json).map_err(|problem| {
                Error::invalid(&path, line, problem, text::pasting_remedy(json).unwrap_or(FORM))
            })?;
            let skills = skills.iter().map(|label| named_skill(site.context.catalog, label));
            let place = replay.decisions.len();
            replay.decisions.push(skills.collect::<Result<_, _>>().map_err(|RouterFailure(reason)| {
                RouterFailure(format!("{}:{line}: {reason}", file::display(&path)))
            }));
            replay.loose.entry(text::normalize(&intent)).or_default().push(place);
            replay.exact.entry(intent).or_default().push(place);
        }
        if replay.decisions.is_empty() {
            return Err(Error::invalid(&path, 1, "this log holds no decision", FORM));
        }
        // Intents without a word, such as two different emoji, are not the same.
        replay.loose.remove("");
        Ok(replay)
    }
}

/// An error never quotes the line: logs hold real requests.
fn parse(json: &str) -> Result<Decision, &'static str> {
    match serde_json::from_str(json) {
        Ok(decision) if json.starts_with('{') => Ok(decision),
        Err(error) if !error.is_data() => Err("this line is not valid JSON"),
        _ => Err("a decision needs `intent` as text and `skills` as a list of names"),
    }
}

impl Router for Replay {
    fn route(&self, request: &Request<'_>, depth: usize) -> Result<Routing, RouterFailure> {
        let places = self.exact.get(request.text).or_else(|| self.loose.get(&text::normalize(request.text)));
        let places =
            places.ok_or_else(|| RouterFailure("the log has no decision for this request".to_owned()))?;
        let attempts: Result<Vec<_>, _> = places.iter().map(|place| self.decisions[*place].clone()).collect();
        Ok(majority(&attempts?, depth))
    }

    fn settings(&self) -> serde_json::Value {
        recorded(KIND.name, &self.settings)
    }
}
