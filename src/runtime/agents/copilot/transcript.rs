//! Copilot CLI's sessions: one event a line.

use std::path::PathBuf;

use serde_json::Value;

use crate::runtime::drive::user_folder;
use crate::runtime::transcript::format::{
    Conversation, Format, after_command, between, string, without_context,
};
use crate::runtime::transcript::shell::{self, Touched};
use crate::text::is_among;

/// What stands before the dot in an event's type. Each release adds to what follows it.
const FAMILIES: &str = "abort assistant external_tool hook human_response mcp permission session skill subagent system tool tool_search user";

/// What stands before a skill's name in the message that an invocation is turned into.
const INVOCATIONS: [&str; 2] = ["<skill-context name=\"", "Use the skill tool to invoke the \""];

pub(super) struct Records;

impl Format for Records {
    fn folders(&self) -> Vec<PathBuf> {
        user_folder("COPILOT_HOME", ".copilot").map(|home| home.join("session-state")).into_iter().collect()
    }

    fn recognises(&self, record: &Value) -> bool {
        is_among(string(&record["type"]), "session.start user.message") && record["data"].is_object()
    }

    #[rustfmt::skip]
    fn needs(&self, key: &str) -> bool {
        matches!(key,
            "type" | "id" | "timestamp" | "agentId" | "data" | "parentToolCallId" | "content" | "transformedContent"
            | "source" | "isAutopilotContinuation" | "toolCallId" | "toolName" | "arguments" | "skill" | "path"
            | "command" | "success" | "context" | "cwd" | "name")
    }

    fn read(&self, record: &Value, conversation: &mut Conversation) -> bool {
        let (kind, data) = (string(&record["type"]), &record["data"]);
        let call = string(&data["toolCallId"]);
        match kind {
            "tool.execution_start" => {
                let (tool, given) = (string(&data["toolName"]), &data["arguments"]);
                conversation.turn().calls += 1;
                match tool {
                    "skill" => conversation.load(string(&given["skill"]).into(), call),
                    _ => conversation.touch(&touched_by(tool, given), call),
                }
            }
            "tool.execution_complete" if data["success"] == false => conversation.fail(call),
            "skill.invoked" => {
                let turn = conversation.turn();
                let mut skills =
                    turn.invoked.iter_mut().chain(turn.loaded.iter_mut().map(|load| &mut load.0));
                if let Some(skill) = skills.rfind(|skill| skill.label == string(&data["name"])) {
                    skill.file = data["path"].as_str().map(str::to_owned);
                    skill.show(string(&data["content"]));
                }
            }
            "session.start" => conversation.works_in(string(&data["context"]["cwd"])),
            // Of a subagent, only the calls count.
            _ if record["agentId"].is_string() || data["parentToolCallId"].is_string() => {}
            "user.message" if is_typed(data) => user(record, conversation),
            "assistant.message" => {
                conversation.turn().is_answered = true;
                conversation.say(string(&data["content"]));
            }
            "abort" | "session.error" => conversation.turn().is_answered = false,
            "session.context_cleared" => conversation.clear(),
            _ => {}
        }
        is_among(kind.split('.').next().unwrap_or_default(), FAMILIES)
    }
}

fn is_typed(message: &Value) -> bool {
    message["source"].as_str().is_none_or(|source| source == "user")
        && message["isAutopilotContinuation"] != true
}

fn user(record: &Value, conversation: &mut Conversation) {
    let (typed, sent) = (string(&record["data"]["content"]), string(&record["data"]["transformedContent"]));
    // A user may also quote these.
    let invoked =
        INVOCATIONS.iter().filter(|open| !typed.contains(**open)).find_map(|open| between(sent, open, "\""));
    let words = after_command(typed).filter(|_| invoked.is_some()).map_or(typed, |(_, words)| words);
    conversation.ask(without_context(words), string(&record["id"]), string(&record["timestamp"]), None);
    conversation.turn().invoked.extend(invoked.map(Into::into));
}

/// The skill files that a tool call reads or changes.
pub(super) fn touched_by(tool: &str, given: &Value) -> Touched {
    let files = shell::skill_files(string(&given["path"]), "");
    match tool {
        "view" => Touched { read: files, ..Touched::default() },
        "create" | "edit" => Touched { written: files, ..Touched::default() },
        "bash" | "powershell" => shell::touched(string(&given["command"]), ""),
        _ => Touched::default(),
    }
}
