//! Codex's rollouts: events for the screen, and beside them the items that its model was sent.

use std::path::PathBuf;

use serde_json::Value;

use crate::runtime::drive::user_folder;
use crate::runtime::transcript::format::{
    Conversation, Format, Mention, between, items, string, text_of, without_context,
};
use crate::runtime::transcript::shell;
use crate::text::is_among;

const BOOKKEEPING: &str = "turn_context world_state token_usage_record compacted";

/// The app and the editor extension put attachments, open files and the selection before one of these.
const AFTER_CONTEXT: [&str; 2] = ["## My request for Codex:", "## My request:"];

pub(super) struct Records;

impl Format for Records {
    fn folders(&self) -> Vec<PathBuf> {
        let home = user_folder("CODEX_HOME", ".codex");
        home.iter().flat_map(|home| ["sessions", "archived_sessions"].map(|name| home.join(name))).collect()
    }

    fn recognises(&self, record: &Value) -> bool {
        record["payload"].is_object()
            && is_among(string(&record["type"]), "session_meta event_msg response_item")
    }

    #[rustfmt::skip]
    fn needs(&self, key: &str) -> bool {
        matches!(key,
            "type" | "payload" | "source" | "subagent" | "thread_source" | "item" | "id" | "turn_id" | "message"
            | "role" | "content" | "text" | "command" | "cwd" | "status" | "exit_code"
            | "call_id" | "arguments" | "input" | "output" | "last_agent_message" | "aggregated_output")
    }

    fn read(&self, record: &Value, conversation: &mut Conversation) -> bool {
        let payload = &record["payload"];
        match string(&record["type"]) {
            "session_meta" => {
                conversation.works_in(string(&payload["cwd"]));
                conversation.is_subagents =
                    payload["source"].get("subagent").is_some() || payload["thread_source"] == "subagent";
            }
            "event_msg" => event(payload, conversation),
            "response_item" => item(payload, conversation),
            other => return is_among(other, BOOKKEEPING),
        }
        true
    }
}

fn event(payload: &Value, conversation: &mut Conversation) {
    let item = &payload["item"];
    match (string(&payload["type"]), string(&item["type"])) {
        ("item_completed", "UserMessage") => {
            ask(&text_of(&item["content"]), string(&item["id"]), string(&payload["turn_id"]), conversation);
        }
        // Before 0.147.
        ("user_message", _) => ask(string(&payload["message"]), "", "", conversation),
        ("item_completed", "CommandExecution") => execution(item, conversation),
        ("exec_command_end", _) => execution(payload, conversation),
        ("item_completed", "AgentMessage") | ("agent_message", _) => conversation.turn().is_answered = true,
        ("task_complete", _) => conversation.turn().is_answered |= payload["last_agent_message"].is_string(),
        ("turn_aborted", _) => conversation.turn().is_answered = false,
        ("thread_rolled_back", _) => conversation.clear(),
        _ => {}
    }
}

fn ask(text: &str, id: &str, turn_id: &str, conversation: &mut Conversation) {
    let wrapped = AFTER_CONTEXT.iter().find_map(|heading| text.split_once(heading));
    let request = without_context(wrapped.map_or(text, |(_, request)| request));
    let turn = conversation.turn();
    // Some versions write both kinds of event.
    let is_repeated = turn.request == request && !turn.is_answered && turn.loaded.is_empty();
    if text.is_empty() || !request.is_empty() && !is_repeated {
        conversation.ask(request, id, turn_id, None);
    }
}

fn item(payload: &Value, conversation: &mut Conversation) {
    let call = string(&payload["call_id"]);
    conversation.turn().calls += usize::from(string(&payload["type"]).ends_with("_call"));
    match string(&payload["type"]) {
        "message" if payload["role"] == "assistant" => {
            conversation.turn().is_answered = true;
            conversation.say(&text_of(&payload["content"]));
        }
        "message" if payload["role"] == "user" => {
            let texts = items(&payload["content"]).map(|block| string(&block["text"]));
            texts.filter(|text| text.starts_with("<skill>")).for_each(|text| invocation(text, conversation));
        }
        // Older versions keep no event for a command.
        "function_call" if string(&payload["arguments"]).contains("SKILL.md") => {
            let given: Value = serde_json::from_str(string(&payload["arguments"])).unwrap_or_default();
            let command = given.get("cmd").unwrap_or(&given["command"]);
            conversation.run(&script(command), string(&given["workdir"]), call);
        }
        "function_call_output" if shell::misses_skill_file(string(&payload["output"])) => {
            conversation.fail(call);
        }
        "custom_tool_call" => {
            // A patch may stand inside a string of JavaScript.
            let headers = string(&payload["input"]).split(" File: ").skip(1);
            let paths = headers.filter_map(|rest| rest.lines().next()?.split("\\n").next());
            let files = paths.flat_map(|path| shell::skill_files(path.trim(), ""));
            files.for_each(|file| conversation.edit(file.as_str().into()));
        }
        _ => {}
    }
}

/// The skill that `$NAME` in the request brought in.
fn invocation(text: &str, conversation: &mut Conversation) {
    let Some(name) = between(text, "<name>", "</name>") else { return };
    let (turn, order) = (conversation.turn(), format!("${name}"));
    if let Some(target) = between(&turn.request, &format!("[{order}]("), ")") {
        turn.request = turn.request.replace(&format!("[{order}]({target})"), "");
    }
    turn.request = turn.request.replace(&order, "").trim().to_owned();
    let file = Mention::from(between(text, "<path>", "</path>").unwrap_or_default());
    let body = text.split_once("</path>").map_or("", |(_, body)| body);
    turn.invoked.push(Mention { label: name.to_owned(), ..file }.showing(body));
}

fn execution(item: &Value, conversation: &mut Conversation) {
    let call = item["call_id"].as_str().unwrap_or(string(&item["id"]));
    conversation.run(&script(&item["command"]), string(&item["cwd"]), call);
    let has_failed = item["exit_code"].as_i64().is_some_and(|code| code != 0) || item["status"] == "failed";
    conversation.ended(call, has_failed, || string(&item["aggregated_output"]).to_owned());
    if item["status"] == "declined" {
        conversation.fail(call);
    }
}

/// A command is a line of shell, or a list of arguments that mostly ends in one.
fn script(command: &Value) -> String {
    let words: Vec<_> = command.as_str().into_iter().chain(items(command).map(string)).collect();
    match words[..] {
        [_, .., "-c" | "-lc" | "-Command", script] => script.to_owned(),
        _ => words.join(" "),
    }
}
