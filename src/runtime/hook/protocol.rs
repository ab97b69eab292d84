//! What an agent writes to its hook, and what it reads back.

use std::fmt;
use std::path::PathBuf;

use serde::de::Visitor;
use serde::{Deserialize, Deserializer};
use serde_json::json;

use super::Form;
use crate::Error;

pub(super) const ON_PROMPT: &str = "UserPromptSubmit";
pub(super) const ON_START: &str = "SessionStart";

/// The starts after which the model no longer has what was offered.
pub(super) const FORGETFUL_STARTS: [&str; 2] = ["compact", "clear"];

/// How a prompt starts that an agent wrote: a skill that pi expanded, and Claude Code's news of a background task.
const NOT_TYPED: [&str; 2] = ["<skill name=\"", "<task-notification>"];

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
pub(crate) enum Event<'a> {
    Request(&'a str),
    /// The user named a skill or a command, or the agent wrote the prompt.
    Command,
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

    pub(crate) fn event(&self) -> Event<'_> {
        match (self.hook_event_name.as_deref().unwrap_or(ON_PROMPT), &self.prompt, &self.source) {
            (ON_PROMPT, Some(Lossy(prompt)), _) if is_command(prompt.trim_start()) => Event::Command,
            (ON_PROMPT, Some(Lossy(prompt)), _) => Event::Request(prompt),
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

/// `/review` is one, and `/etc/hosts` is not.
fn is_command(prompt: &str) -> bool {
    let name = prompt.strip_prefix('/').and_then(|rest| rest.split(char::is_whitespace).next());
    let is_name =
        |name: &str| !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || "-_:".contains(c));
    name.is_some_and(is_name) || NOT_TYPED.iter().any(|start| prompt.starts_with(start))
}

pub(super) fn reply(form: Form, text: &str, skills: &[String]) -> String {
    let reply = match form {
        Form::Settings => {
            json!({"hookSpecificOutput": {"hookEventName": ON_PROMPT, "additionalContext": text}})
        }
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
