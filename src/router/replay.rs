//! Answers with the decisions that a real agent made, read from a log.

use std::path::PathBuf;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use super::build::BuildContext;
use super::decisions::{self, Decision};
use super::kind::{Kind, Reads, factory};
use super::{Request, Router, RouterFailure, Routing, majority, named_skill, recorded};
use crate::catalog::SkillId;
use crate::{Error, file, text};

pub(super) const KIND: Kind =
    Kind { is_proxy: false, ..Kind::proxy("replay", Reads::Unknown, |table| factory(table, Replay::new)) };

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Settings {
    /// JSON Lines of decisions.
    file: Option<PathBuf>,
}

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
        let (decisions, exact, loose) = Default::default();
        let mut replay = Self { settings, decisions, exact, loose };
        for (line, Decision { intent, skills }) in decisions::read(&path)? {
            let skills = skills.iter().map(|label| named_skill(site.context.catalog, label));
            let place = replay.decisions.len();
            replay.decisions.push(skills.collect::<Result<_, _>>().map_err(|RouterFailure(reason)| {
                RouterFailure(format!("{}:{line}: {reason}", file::display(&path)))
            }));
            replay.loose.entry(text::normalize(&intent)).or_default().push(place);
            replay.exact.entry(intent).or_default().push(place);
        }
        // Intents without a word, such as two different emoji, are not the same.
        replay.loose.remove("");
        Ok(replay)
    }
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
        recorded(KIND.name, &self.settings)
    }
}
