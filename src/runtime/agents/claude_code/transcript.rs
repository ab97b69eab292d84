//! Claude Code's transcripts: one record a message, among many that repeat them.

use std::path::PathBuf;

use serde_json::Value;

use crate::runtime::drive::user_folder;
use crate::runtime::transcript::format::{
    BASE_DIRECTORY, Conversation, Format, Mention, between, items, string, text_of, without_context,
};
use crate::runtime::transcript::shell;
use crate::text::is_among;

const BOOKKEEPING: &str = "system summary progress queue-operation last-prompt file-history-snapshot custom-title \
    ai-title agent-name tag pr-link mode permission-mode call-started tools-used cost-state atis-latch \
    api-request api-request-blob api-request-route api-request-shape worktree-state bridge-session";

/// Commands of the program itself, which a skill may share its name with.
const BUILT_IN: &str = "add-dir agents clear compact config context cost doctor effort exit export help hooks login \
    logout mcp memory model permissions plan plugin rename resume rewind skills status tasks theme usage";

const INTERRUPTED: &str = "[Request interrupted by user";

/// It opens a turn, but the model wrote what follows.
const APPROVED_PLAN: &str = "Implement the following plan:\n";

/// How the messages start that older versions wrote in the user's name, with no flag to tell them by.
const NOT_THE_USERS: [&str; 3] = [
    "This session is being continued from a previous conversation",
    "Caveat: The messages below were generated",
    "Operation stopped by hook:",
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
            | "commandMode" | "file_path" | "command" | "subagent_type" | "cwd" | "sourceToolUseID")
    }

    fn read(&self, record: &Value, conversation: &mut Conversation) -> bool {
        let attachment = &record["attachment"];
        conversation.works_in(string(&record["cwd"]));
        match string(&record["type"]) {
            // Of a subagent's records only the loads count, for the request that it works on.
            _ if record["isSidechain"] == true => {
                tools(record, conversation);
                return true;
            }
            "user" => {
                tools(record, conversation);
                user(record, &record["message"]["content"], conversation);
            }
            "assistant" => assistant(record, conversation),
            // What the user typed while the model was at work.
            "attachment"
                if attachment["type"] == "queued_command" && attachment["commandMode"] == "prompt" =>
            {
                user(record, &attachment["prompt"], conversation);
            }
            "attachment" if string(&attachment["type"]).starts_with("hook_") => {
                conversation.has_pointers |= attachment["content"].to_string().contains(shell::SKILL_FILE);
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
    conversation.say(&text_of(&message["content"]));
    tools(record, conversation);
}

/// Notes the calls and the results in a message.
fn tools(record: &Value, conversation: &mut Conversation) {
    for block in items(&record["message"]["content"]) {
        let answered = string(&block["tool_use_id"]);
        let output = || text_of(&block["content"]);
        let has_failed = block["is_error"] == true || record["toolUseResult"]["success"] == false;
        match string(&block["type"]) {
            "tool_use" => call(block, conversation),
            // It was refused, or was no command.
            "tool_result" if has_failed && !output().contains("Exit code") => conversation.fail(answered),
            "tool_result" => conversation.ended(answered, has_failed, output),
            _ => {}
        }
    }
    if record["isMeta"] != true {
        return;
    }
    let text = text_of(&record["message"]["content"]);
    // A skill that a subagent's `skills` field names is handed to it in a message.
    let handed =
        between(&text, "<command-name>", "</command-name>").filter(|_| record["isSidechain"] == true);
    match handed {
        Some(name) => conversation.load(name.trim_start_matches('/').into(), string(&record["uuid"])),
        None => body(record, &text, conversation),
    }
}

/// Notes the message that gives the model the text of the skill that it, or the user, has just asked for.
fn body(record: &Value, text: &str, conversation: &mut Conversation) {
    let is_notice = text.starts_with(['<', '[']) || NOT_THE_USERS.iter().any(|start| text.starts_with(start));
    let skill = match record["sourceToolUseID"].as_str() {
        _ if is_notice => None,
        Some(call) => conversation.loaded_by(call),
        None if conversation.turn().is_answered => None,
        None => conversation.turn().invoked.last_mut(),
    };
    let Some(skill) = skill.filter(|skill| !skill.label.starts_with("agent:")) else { return };
    let (folder, text) =
        text.strip_prefix(BASE_DIRECTORY).and_then(|rest| rest.split_once('\n')).unwrap_or(("", text));
    if !folder.is_empty() {
        skill.file = Some(format!("{folder}/{}", shell::SKILL_FILE));
    }
    skill.show(text.split("\nARGUMENTS: ").next().unwrap_or_default());
}

fn call(block: &Value, conversation: &mut Conversation) {
    let (id, given) = (string(&block["id"]), |key: &str| string(&block["input"][key]));
    let files = || shell::skill_files(given("file_path"), "");
    let (tool, loads) = (string(&block["name"]), conversation.turn().loaded.len());
    conversation.turn().calls += 1;
    match tool {
        // Older versions give the name as `command`.
        "Skill" | "SlashCommand" => {
            if let Some(name) =
                given("skill").split_whitespace().chain(given("command").split_whitespace()).next()
            {
                conversation.load(name.trim_start_matches('/').into(), id);
            }
        }
        "Agent" | "Task" => {
            conversation.load(format!("agent:{}", given("subagent_type")).as_str().into(), id)
        }
        "Read" => files().iter().for_each(|file| conversation.load(file.as_str().into(), id)),
        "Edit" | "MultiEdit" | "Write" => {
            files().iter().for_each(|file| conversation.edit(file.as_str().into()))
        }
        "Bash" | "PowerShell" => conversation.run(given("command"), "", id),
        _ => {}
    }
    // This agent has a tool for skills. A file that it comes upon in its work, outside any agent's folder, is source text.
    let (has_pointers, turn) = (conversation.has_pointers, conversation.turn());
    let is_source = |skill: &Mention| {
        let is_hidden = |part: &str| part.starts_with('.') && !part.ends_with('.');
        skill.is_file() && !skill.label.split('/').any(is_hidden)
    };
    if turn.has_looked_around
        && !has_pointers
        && turn.loaded[loads..].iter().any(|(skill, _)| is_source(skill))
    {
        return conversation.fail(id);
    }
    // To read a resolver, such as AGENTS.md, is part of choosing.
    let is_choosing = turn.loaded.len() > loads || given("file_path").ends_with(".md");
    turn.has_looked_around |= is_among(tool, "Agent Task")
        || !is_choosing && is_among(tool, "Grep Glob Read Edit Write Bash PowerShell");
}

/// The subagents that `request` names as `@agent-NAME` or `@"NAME (agent)"`.
fn named_subagents(request: &str) -> impl Iterator<Item = String> {
    request.split('@').skip(1).filter_map(|rest| {
        let name = match rest.strip_prefix('"') {
            Some(quoted) => quoted.split_once(" (agent)\"")?.0,
            None => rest.strip_prefix("agent-")?.split_whitespace().next()?.trim_end_matches([',', '.', ':']),
        };
        Some(format!("agent:{name}"))
    })
}

fn user(record: &Value, content: &Value, conversation: &mut Conversation) {
    let is_injected = record["isMeta"] == true
        || record["isCompactSummary"] == true
        || record["origin"]["kind"].as_str().is_some_and(|kind| kind != "human");
    if is_injected || items(content).any(|block| block["type"] == "tool_result") {
        return;
    }
    let text = text_of(content);
    // The lines after this element are the program's too.
    if text.starts_with("<task-notification>") {
        return;
    }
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
    } else if request.starts_with(APPROVED_PLAN) {
        conversation.ask(String::new(), id, time, parent);
    } else if text.is_empty()
        || !request.is_empty() && !NOT_THE_USERS.iter().any(|start| request.starts_with(start))
    {
        let named: Vec<_> = named_subagents(&request).map(|name| name.as_str().into()).collect();
        conversation.ask(request, id, time, parent);
        conversation.turn().invoked = named;
    }
}
