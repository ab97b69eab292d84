//! Claude Code's transcripts: one record a message, among many that repeat them.

use std::path::PathBuf;

use serde_json::Value;

use crate::runtime::drive::user_folder;
use crate::runtime::transcript::format::{
    Conversation, Format, between, items, string, text_of, without_context,
};
use crate::text::is_among;

const BOOKKEEPING: &str = "system summary progress queue-operation last-prompt file-history-snapshot custom-title \
    ai-title agent-name tag pr-link mode permission-mode call-started tools-used cost-state atis-latch \
    api-request api-request-blob api-request-route api-request-shape";

/// Commands of the program itself, which a skill may share its name with.
const BUILT_IN: &str = "add-dir agents clear compact config context cost doctor effort exit export help hooks login \
    logout mcp memory model permissions plan plugin rename resume rewind skills status tasks theme usage";

const INTERRUPTED: &str = "[Request interrupted by user";

/// How the messages start that older versions wrote in the user's name, with no flag to tell them by.
const NOT_THE_USERS: [&str; 2] = [
    "This session is being continued from a previous conversation",
    "Caveat: The messages below were generated",
];

pub(super) struct Records;

impl Format for Records {
    fn folders(&self) -> Vec<PathBuf> {
        user_folder("CLAUDE_CONFIG_DIR", ".claude").map(|home| home.join("projects")).into_iter().collect()
    }

    fn recognises(&self, record: &Value) -> bool {
        let is_message = is_among(string(&record["type"]), "user assistant") && record["message"].is_object();
        is_message || record["type"].is_string() && record["sessionId"].is_string()
    }

    #[rustfmt::skip]
    fn needs(&self, key: &str) -> bool {
        matches!(key,
            "type" | "sessionId" | "uuid" | "parentUuid" | "timestamp" | "isSidechain" | "isMeta" | "isCompactSummary"
            | "isApiErrorMessage" | "origin" | "kind" | "message" | "model" | "content" | "text" | "id" | "name"
            | "input" | "skill" | "tool_use_id" | "is_error" | "toolUseResult" | "success" | "attachment" | "prompt"
            | "commandMode")
    }

    fn read(&self, record: &Value, conversation: &mut Conversation) -> bool {
        let attachment = &record["attachment"];
        match string(&record["type"]) {
            _ if record["isSidechain"] == true => return true,
            "user" => user(record, &record["message"]["content"], conversation),
            "assistant" => assistant(record, conversation),
            // What the user typed while the model was at work.
            "attachment"
                if attachment["type"] == "queued_command" && attachment["commandMode"] == "prompt" =>
            {
                user(record, &attachment["prompt"], conversation);
            }
            "attachment" => {}
            other if is_among(other, BOOKKEEPING) => {}
            _ => return false,
        }
        if let Some(id) = record["uuid"].as_str() {
            conversation.record(id, record["parentUuid"].as_str());
        }
        true
    }
}

fn assistant(record: &Value, conversation: &mut Conversation) {
    let message = &record["message"];
    if record["isApiErrorMessage"] == true || message["model"] == "<synthetic>" {
        return;
    }
    conversation.turn().is_answered = true;
    for call in
        items(&message["content"]).filter(|block| block["type"] == "tool_use" && block["name"] == "Skill")
    {
        if let Some(name) = call["input"]["skill"].as_str() {
            conversation.load(name.trim().trim_start_matches('/').into(), string(&call["id"]));
        }
    }
}

fn user(record: &Value, content: &Value, conversation: &mut Conversation) {
    let results: Vec<_> = items(content).filter(|block| block["type"] == "tool_result").collect();
    for result in &results {
        if result["is_error"] == true || record["toolUseResult"]["success"] == false {
            conversation.fail(string(&result["tool_use_id"]));
        }
    }
    let is_injected = record["isMeta"] == true
        || record["isCompactSummary"] == true
        || record["origin"]["kind"].as_str().is_some_and(|kind| kind != "human");
    if is_injected || !results.is_empty() {
        return;
    }
    let text = text_of(content);
    let (request, parent) = (without_context(&text), record["parentUuid"].as_str());
    let (id, time) = (string(&record["uuid"]), string(&record["timestamp"]));
    // With words around it, the tag is only being quoted.
    if let Some(name) = between(&text, "<command-name>", "</command-name>").filter(|_| request.is_empty()) {
        let name = name.trim().trim_start_matches('/');
        // A skill's record starts with its `<command-message>`.
        if is_among(name, BUILT_IN) && text.trim_start().starts_with("<command-name>") {
            if name == "clear" {
                conversation.clear();
            }
            return;
        }
        let words = between(&text, "<command-args>", "</command-args>").unwrap_or_default();
        conversation.ask(words.trim().to_owned(), id, time, parent);
        conversation.turn().invoked.push(name.into());
    } else if request.starts_with(INTERRUPTED) {
        conversation.turn().is_answered = false;
    } else if text.is_empty()
        || !request.is_empty() && !NOT_THE_USERS.iter().any(|start| request.starts_with(start))
    {
        conversation.ask(request, id, time, parent);
    }
}
