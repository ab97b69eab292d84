//! The `[lint]` table of the configuration: a level for each rule that should not have its own.

use std::collections::BTreeMap;

use serde::de::Error as _;
use serde::{Deserialize, Deserializer};

use super::Rule;
use crate::diagnostic::Severity;

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(transparent)]
pub(crate) struct Settings(BTreeMap<RuleCode, Level>);

/// The code of a rule that exists.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
struct RuleCode(String);

#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Level {
    Error,
    Warning,
    Note,
    Off,
}

impl<'de> Deserialize<'de> for RuleCode {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let code = String::deserialize(deserializer)?;
        if Rule::find(&code).is_some() {
            return Ok(Self(code));
        }
        // Worded as serde words an unknown key, so that the settings' reader suggests the nearest.
        let codes: Vec<_> = Rule::all().map(|rule| rule.code.name()).collect();
        Err(D::Error::custom(format!("unknown lint code `{code}`, expected one of `{}`", codes.join("`, `"))))
    }
}

impl Settings {
    /// The severity of a finding that would have `default`; `None` when its rule is off.
    pub(crate) fn severity(&self, code: &str, default: Option<Severity>) -> Option<Severity> {
        match self.0.iter().find(|(known, _)| known.0 == code).map(|(_, level)| level) {
            None => default,
            Some(Level::Error) => Some(Severity::Error),
            Some(Level::Warning) => Some(Severity::Warning),
            Some(Level::Note) => Some(Severity::Note),
            Some(Level::Off) => None,
        }
    }
}
