//! Gemini CLI's chats: one record a message, written again whenever one of its calls moves on.

use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::file;
use crate::runtime::drive::user_folder;
use crate::runtime::transcript::format::{
    Conversation, Format, after_command, items, string, text_of, without_context,
};
use crate::runtime::transcript::shell::{self, Touched};
use crate::text::is_among;

const BOOKKEEPING: [&str; 4] = ["projectHash", "$set", "$patch", "$rewindTo"];

/// How the id starts of the call that Gemini makes for an invocation. It files that under the reply before.
const USERS_CALL: &str = "activate_skill-";

pub(super) struct Records;

impl Format for Records {
    fn folders(&self) -> Vec<PathBuf> {
        user_folder("GEMINI_CLI_HOME", "").map(|home| home.join(".gemini/tmp")).into_iter().collect()
    }

    fn working_folder(&self, transcript: &Path) -> Option<String> {
        let mut marks = transcript.ancestors().skip(2).take(2).map(|folder| folder.join(".project_root"));
        marks.find_map(|mark| Some(file::read_text(&mark, file::DOCUMENT_LIMIT).ok()?.trim().to_owned()))
    }

    fn recognises(&self, record: &Value) -> bool {
        record["projectHash"].is_string()
    }

    #[rustfmt::skip]
    fn needs(&self, key: &str) -> bool {
        BOOKKEEPING.contains(&key) || matches!(key,
            "kind" | "type" | "id" | "timestamp" | "model" | "content" | "displayContent" | "text" | "toolCalls" | "name"
            | "args" | "file_path" | "command" | "dir_path" | "status" | "functionResponse")
    }

    fn read(&self, record: &Value, conversation: &mut Conversation) -> bool {
        conversation.is_subagents |= record["kind"] == "subagent";
        match string(&record["type"]) {
            "user" => user(record, conversation),
            // One without a model is Gemini's own filler.
            "gemini" if record["model"].is_string() => reply(record, conversation),
            "error" => conversation.turn().is_answered = false,
            other => {
                return is_among(other, "gemini info warning")
                    || BOOKKEEPING.iter().any(|key| record.get(key).is_some());
            }
        }
        true
    }
}

fn user(record: &Value, conversation: &mut Conversation) {
    // Unlike a call, its result is written once.
    let results = items(&record["content"]).filter_map(|part| part["functionResponse"]["id"].as_str());
    conversation.turn().calls += results.filter(|id| !id.starts_with(USERS_CALL)).count();
    // The second is there when a command or an attached file makes them differ.
    let (sent, shown) = (text_of(&record["content"]), text_of(&record["displayContent"]));
    let command = after_command(&shown).filter(|_| !sent.starts_with(&shown));
    let request =
        without_context(command.map_or(if shown.is_empty() { &sent } else { &shown }, |(_, words)| words));
    if command.is_some() || !request.is_empty() {
        conversation.ask(request, string(&record["id"]), string(&record["timestamp"]), None);
        conversation.turn().invoked.extend(command.map(|(name, _)| name.into()));
    }
}

fn reply(record: &Value, conversation: &mut Conversation) {
    conversation.turn().is_answered = true;
    conversation.say(&text_of(&record["content"]));
    for call in items(&record["toolCalls"]) {
        let id = string(&call["id"]);
        match string(&call["name"]) {
            _ if id.starts_with(USERS_CALL)
                || conversation.turn().loaded.iter().any(|(_, known)| known == id) => {}
            "activate_skill" => conversation.load(string(&call["args"]["name"]).into(), id),
            tool => conversation.touch(&touched_by(tool, &call["args"]), id),
        }
        if is_among(string(&call["status"]), "error cancelled") {
            conversation.fail(id);
        }
    }
}

/// The skill files that a tool call reads or changes.
pub(super) fn touched_by(tool: &str, given: &Value) -> Touched {
    let files = shell::skill_files(string(&given["file_path"]), "");
    match tool {
        "read_file" => Touched { read: files, ..Touched::default() },
        "write_file" | "replace" => Touched { written: files, ..Touched::default() },
        "run_shell_command" => shell::touched(string(&given["command"]), string(&given["dir_path"])),
        _ => Touched::default(),
    }
}
