//! An installed agent as a client's backend: how it is started, and what one turn of it comes to.

mod fault;
mod session;

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

pub(crate) use super::process::group::Line;
pub(crate) use session::Session;

use super::client::{Limits, Spent};
use super::{Error, check};

/// Where in the scratch folder the program runs.
pub(crate) const PROJECT: &str = "project";

/// An agent's table in the configuration. It cannot name a program or an argument.
#[derive(Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Settings {
    pub model: Option<String>,
    pub repeats: u32,
    concurrency: usize,
    /// In seconds.
    timeout: f64,
    max_calls: usize,
    cache: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Self { model: None, repeats: 1, concurrency: 4, timeout: 120.0, max_calls: 1000, cache: true }
    }
}

impl Settings {
    pub(crate) fn limits(&self) -> Limits {
        Limits { max_calls: self.max_calls, concurrency: self.concurrency, cache: self.cache }
    }

    pub(crate) fn check(&self) -> Result<(), Error> {
        // It becomes an argument, which on Windows may pass through a batch file.
        let is_name = |model: &str| {
            model.starts_with(|c: char| c.is_ascii_alphanumeric() || c == '@')
                && model.chars().all(|c| c.is_ascii_alphanumeric() || "-_.:/@[]+~".contains(c))
        };
        if let Some(model) = self.model.as_deref().filter(|model| !is_name(model)) {
            let remedy = "Give the name alone, as the agent's --model takes it, or leave `model` out.";
            return Err(Error::new(format!("model = {model:?} is not a model's name"), remedy));
        }
        check("repeats", self.repeats, 1..=100)?;
        check("concurrency", self.concurrency, 1..=64)?;
        check("timeout", self.timeout, 0.001..=86_400.0)
    }
}

/// How to run one agent on one library. Paths are from the top of the scratch folder.
pub(crate) struct Launch {
    /// A bare name, to be found on PATH.
    pub program: &'static str,
    pub install_remedy: &'static str,
    pub login_remedy: &'static str,
    pub arguments: Vec<String>,
    /// On top of the user's environment. `None` removes one.
    pub variables: Vec<(&'static str, Option<&'static str>)>,
    /// Variables that name a folder in the scratch folder.
    pub folders: Vec<(&'static str, &'static str)>,
    pub files: BTreeMap<String, Vec<u8>>,
    /// Files that may hold a key. A new key changes no answer, so they do not count for the cache.
    pub private_files: BTreeMap<String, Vec<u8>>,
    /// The user's files that the program should be able to renew, such as its login. Where no symbolic link can
    /// be made, the one of `private_files` at the same path stands in.
    pub links: Vec<(String, PathBuf)>,
    /// What else decides the answers: the listing's settings, and the user's model and provider.
    pub circumstances: String,
    pub listener: Box<dyn Fn() -> Box<dyn Listener> + Send + Sync>,
}

/// Reads what the program prints in one turn.
pub(crate) trait Listener {
    fn hear(&mut self, line: &Line, turn: &mut Turn) -> Next;
}

#[derive(PartialEq, Eq)]
pub(crate) enum Next {
    Listen,
    /// The line is routine, and explains no crash.
    Forget,
    /// The program is about to end by itself.
    LetEnd,
    Kill,
}

/// What is known of a turn so far.
#[derive(Default)]
pub(crate) struct Turn {
    pub choice: Option<Choice>,
    /// The model's last message.
    pub words: String,
    /// The latest complaint. A choice outweighs it, since agents try again.
    pub complaint: Option<String>,
    pub spent: Spent,
}

/// What the model did first. It holds none of the model's words, which could repeat the intent.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Choice {
    /// One of the launch's `files`.
    Skill(String),
    /// A skill that the agent ships with, or that does not exist.
    OtherSkill,
    OtherTool,
    Nothing,
}

impl Turn {
    /// Of the calls in one reply, the first that loads a skill counts.
    pub(crate) fn choose(&mut self, choice: Choice) {
        if !self.has_skill() && (self.choice.is_none() || choice != Choice::Nothing) {
            self.choice = Some(choice);
        }
    }

    pub(crate) fn has_skill(&self) -> bool {
        matches!(self.choice, Some(Choice::Skill(_) | Choice::OtherSkill))
    }
}
