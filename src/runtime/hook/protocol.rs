//! What an agent writes to its hook, and what it reads back.

use std::fmt;
use std::path::{Path, PathBuf};

use serde::de::Visitor;
use serde::{Deserialize, Deserializer};
use serde_json::json;

use super::Form;
use crate::Error;
use crate::runtime::transcript::format::without_context;

pub(super) const ON_PROMPT: &str = "UserPromptSubmit";
pub(super) const ON_START: &str = "SessionStart";

/// The starts after which the model no longer has what was offered.
pub(super) const FORGETFUL_STARTS: [&str; 2] = ["compact", "clear"];

/// How a prompt starts once pi has expanded a skill in it.
const EXPANDED_SKILL: &str = "<skill name=\"";

#[derive(Debug, Deserialize)]
pub(crate) struct Input {
    prompt: Option<Lossy>,
    pub cwd: Option<PathBuf>,
    session_id: Option<String>,
    /// A subagent shares the session, but not what its model was told.
    agent_id: Option<String>,
    hook_event_name: Option<String>,
    source: Option<String>,
    /// From an agent that can tell which offers its model still has. Nothing need then be remembered.
    pub offered: Option<Vec<String>>,
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Event {
    /// The user's own words.
    Request(String),
    /// The user named a skill or a command.
    Command,
    /// A machine wrote all of the prompt, if there is any.
    NotTyped,
    /// The conversation was compacted or cleared.
    Forgetting,
    Other,
}

impl Input {
    pub(crate) fn parse(text: &str) -> Result<Self, Error> {
        // The parser's own message could quote the prompt.
        let input = serde_json::from_str::<Self>(text).ok();
        input.filter(|input| input.prompt.is_some() || input.hook_event_name.is_some()).ok_or_else(|| {
            Error::usage(
                "standard input is not a JSON object with a `prompt`",
                "An agent runs this command: see `routeval hook install`. To try a request, use `routeval route`.",
            )
        })
    }

    pub(crate) fn event(&self) -> Event {
        match (self.hook_event_name.as_deref().unwrap_or(ON_PROMPT), &self.prompt, &self.source) {
            (ON_PROMPT, Some(Lossy(prompt)), _) => match without_context(prompt) {
                typed if typed.is_empty() => Event::NotTyped,
                typed if is_command(&typed, self.cwd.as_deref().unwrap_or(Path::new("."))) => Event::Command,
                typed => Event::Request(typed),
            },
            (ON_START, _, Some(source)) if FORGETFUL_STARTS.contains(&source.as_str()) => Event::Forgetting,
            _ => Event::Other,
        }
    }

    /// What tells this conversation from the agent's others.
    pub(crate) fn conversation(&self) -> Option<[&str; 2]> {
        let session = self.session_id.as_deref().filter(|id| !id.is_empty())?;
        Some([session, self.agent_id.as_deref().unwrap_or_default()])
    }
}

/// `/review` and `/spec.plan` are commands. `/etc/hosts` is not, nor `/README.md` where there is such a file.
fn is_command(prompt: &str, cwd: &Path) -> bool {
    let name = prompt.strip_prefix('/').and_then(|rest| rest.split(char::is_whitespace).next());
    let is_file =
        |name: &str| name.contains('.') && [cwd, Path::new("/")].iter().any(|top| top.join(name).exists());
    let is_name = |name: &str| {
        !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || "-_:.".contains(c)) && !is_file(name)
    };
    name.is_some_and(is_name) || prompt.starts_with(EXPANDED_SKILL)
}

pub(super) fn reply(form: Form, text: &str, skills: &[String]) -> String {
    let reply = match form {
        Form::Settings => {
            json!({"hookSpecificOutput": {"hookEventName": ON_PROMPT, "additionalContext": text}})
        }
        Form::FlatSettings => json!({"additionalContext": text}),
        Form::Extension => json!({
            "message": {"customType": "routeval", "content": text, "display": false, "details": {"skills": skills}}
        }),
    };
    format!("{reply}\n")
}

/// A JavaScript string, which may hold half of an emoji.
#[derive(Debug)]
struct Lossy(String);

impl<'de> Deserialize<'de> for Lossy {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Bytes;
        impl Visitor<'_> for Bytes {
            type Value = Lossy;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("text")
            }

            fn visit_bytes<E>(self, bytes: &[u8]) -> Result<Lossy, E> {
                Ok(Lossy(String::from_utf8_lossy(bytes).into_owned()))
            }
        }
        deserializer.deserialize_bytes(Bytes)
    }
}
