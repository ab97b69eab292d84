//! pi's sessions: a tree of entries, in the order of their writing.

use std::path::PathBuf;

use serde_json::Value;

use crate::runtime::drive::{user_folder, user_settings};
use crate::runtime::transcript::format::{
    Conversation, Format, Mention, between, items, string, text_of, without_context,
};
use crate::runtime::transcript::shell;
use crate::service::with_home;
use crate::text::is_among;

const BOOKKEEPING: &str = "session session_info model_change thinking_level_change usage compaction context_edit \
    branch_summary custom custom_message label";

pub(super) struct Records;

impl Format for Records {
    fn folders(&self) -> Vec<PathBuf> {
        let home = user_folder("PI_CODING_AGENT_DIR", ".pi/agent");
        let moved = std::env::var_os("PI_CODING_AGENT_SESSION_DIR").filter(|folder| !folder.is_empty());
        let configured = || {
            let settings = user_settings(home.as_deref(), "settings.json").ok()?;
            Some(with_home(settings.get("sessionDir").as_str()?.into()))
        };
        let chosen = moved.map(PathBuf::from).or_else(configured);
        chosen.into_iter().chain(home.map(|home| home.join("sessions"))).collect()
    }

    fn recognises(&self, record: &Value) -> bool {
        record["type"] == "session" && record["id"].is_string()
            || record["type"] == "message" && record["message"]["role"].is_string()
    }

    #[rustfmt::skip]
    fn needs(&self, key: &str) -> bool {
        matches!(key,
            "type" | "id" | "parentId" | "timestamp" | "message" | "role" | "content" | "text" | "name" | "arguments"
            | "path" | "command" | "stopReason" | "toolCallId" | "isError" | "cwd")
    }

    fn read(&self, record: &Value, conversation: &mut Conversation) -> bool {
        let (kind, message) = (string(&record["type"]), &record["message"]);
        conversation.works_in(string(&record["cwd"]));
        if record.get("parentId").is_some_and(Value::is_null) {
            conversation.clear();
        }
        match (kind, string(&message["role"])) {
            ("message", "user") => user(record, conversation),
            ("message", "assistant") => assistant(message, conversation),
            ("message", "toolResult") => {
                let (call, has_failed) = (string(&message["toolCallId"]), message["isError"] == true);
                conversation.ended(call, has_failed, || text_of(&message["content"]));
            }
            _ => {}
        }
        conversation.record(string(&record["id"]), record["parentId"].as_str());
        kind == "message" || is_among(kind, BOOKKEEPING)
    }
}

fn user(record: &Value, conversation: &mut Conversation) {
    let text = text_of(&record["message"]["content"]);
    let invoked = between(&text, "<skill name=\"", "\"").filter(|_| text.starts_with("<skill name="));
    let words = match invoked {
        Some(_) => text.rsplit_once("</skill>").map_or("", |(_, words)| words),
        None => &text,
    };
    let request = without_context(words);
    if invoked.is_some() || !request.is_empty() || text.is_empty() {
        let (id, time) = (string(&record["id"]), string(&record["timestamp"]));
        conversation.ask(request, id, time, record["parentId"].as_str());
        let file = between(&text, " location=\"", "\"").map(str::to_owned);
        let shown = text[..text.len() - words.len()].split_once("\n\n").map_or("", |(_, body)| body);
        conversation
            .turn()
            .invoked
            .extend(invoked.map(|name| Mention { file, ..name.into() }.showing(shown)));
    }
}

fn assistant(message: &Value, conversation: &mut Conversation) {
    conversation.turn().is_answered = !is_among(string(&message["stopReason"]), "error aborted");
    conversation.say(&text_of(&message["content"]));
    for call in items(&message["content"]).filter(|block| block["type"] == "toolCall") {
        conversation.turn().calls += 1;
        match string(&call["name"]) {
            "bash" => conversation.run(string(&call["arguments"]["command"]), "", string(&call["id"])),
            _ => conversation.touch(&touched_by(call), string(&call["id"])),
        }
    }
}

/// The skill files that a tool call reads or changes.
pub(super) fn touched_by(call: &Value) -> shell::Touched {
    let (given, none) = (&call["arguments"], shell::Touched::default());
    let files = shell::skill_files(string(&given["path"]), "");
    match string(&call["name"]) {
        "read" => shell::Touched { read: files, ..none },
        "edit" | "write" => shell::Touched { written: files, ..none },
        "bash" => shell::touched(string(&given["command"]), ""),
        _ => none,
    }
}
