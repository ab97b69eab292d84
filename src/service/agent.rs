//! An installed agent as a client's backend: how it is started, and what one turn of it comes to.

mod fault;
mod session;
mod turn;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

pub(crate) use super::process::group::Line;
pub(crate) use session::Session;
pub(crate) use turn::{Choice, End, Load, REFUSAL, Rules, Turn};

use super::client::Limits;
use super::{Error, check};
use crate::text;

/// Where in the scratch folder the program runs.
pub(crate) const PROJECT: &str = "project";

/// Stands for the scratch folder in a question, whose answer outlives the folder.
pub(crate) const SCRATCH: &str = "/tmp/routeval-scratch";

/// Names the folder of one turn. That holds `offer.json`, which may be empty, and `open` until the turn is over.
/// An agent that waits after a reply goes on once `go` is there, and removes it.
const TURN_VARIABLE: &str = "ROUTEVAL_TURN";

/// An agent's table in the configuration. It cannot name a program or an argument.
#[derive(Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Settings {
    pub model: Option<String>,
    pub repeats: u32,
    pub max_replies: u32,
    concurrency: usize,
    /// In seconds.
    timeout: f64,
    max_calls: usize,
    cache: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            model: None,
            repeats: 1,
            max_replies: 4,
            concurrency: 4,
            timeout: 120.0,
            max_calls: 1000,
            cache: true,
        }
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
        check("max_replies", self.max_replies, 1..=50)?;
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
    pub start: Box<dyn Fn(&Occasion<'_>) -> Start + Send + Sync>,
}

/// What an agent is asked in one turn.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Question {
    pub text: String,
    /// These come with the prompt, not in the message.
    #[serde(skip)]
    pub before: Vec<text::Turn>,
    /// What the prompt hook prints.
    pub offer: Option<String>,
}

/// One turn that is about to start.
pub(crate) struct Occasion<'a> {
    pub question: &'a Question,
    pub max_replies: u32,
    /// The scratch folder, and the turn's own in it.
    pub top: &'a Path,
    pub folder: &'a Path,
    /// No other turn in this scratch folder has it.
    pub number: usize,
}

/// What one turn adds to a [`Launch`].
pub(crate) struct Start {
    pub arguments: Vec<String>,
    pub files: Vec<(PathBuf, String)>,
    pub listener: Box<dyn Listener>,
}

/// Reads what the program prints in one turn.
pub(crate) trait Listener {
    fn hear(&mut self, line: &Line, turn: &mut Turn<'_>) -> Next;

    /// No more lines come. Until then, either of the program's outputs may lag behind the other.
    fn end(&self, _: &mut Turn<'_>) {}
}

pub(crate) enum Next {
    Listen,
    /// The line is routine, and explains no crash.
    Forget,
    /// The program waits after a reply, and is to ask its model again.
    GoOn,
    /// The program waits after a reply, and is to end its turn.
    Stop,
    /// The program is about to end by itself.
    LetEnd,
    Kill,
}
