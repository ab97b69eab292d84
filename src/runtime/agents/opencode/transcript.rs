//! The sessions that `opencode export` prints: one record for the session, and one for each message.

use std::path::PathBuf;

use serde_json::Value;
use time::OffsetDateTime;

use crate::runtime::transcript::format::{
    BASE_DIRECTORY, Conversation, Format, Mention, items, string, without_context,
};
use crate::runtime::transcript::shell::{self, Touched};

pub(super) struct Records;

impl Format for Records {
    fn folders(&self) -> Vec<PathBuf> {
        Vec::new()
    }

    fn recognises(&self, record: &Value) -> bool {
        string(&record["id"]).starts_with("ses_") && record["directory"].is_string()
    }

    #[rustfmt::skip]
    fn needs(&self, key: &str) -> bool {
        matches!(key,
            "id" | "directory" | "parentID" | "info" | "role" | "time" | "created" | "error" | "summary" | "parts"
            | "type" | "text" | "synthetic" | "tool" | "callID" | "state" | "status" | "input" | "name" | "filePath"
            | "command" | "workdir" | "output" | "metadata" | "dir" | "exit")
    }

    fn read(&self, record: &Value, conversation: &mut Conversation) -> bool {
        let (about, parts) = (&record["info"], items(&record["parts"]));
        let created = &about["time"]["created"];
        conversation.at(created.as_i64().and_then(|ms| OffsetDateTime::from_unix_timestamp(ms / 1000).ok()));
        let written = parts.clone().filter(|part| part["type"] == "text" && part["synthetic"] != true);
        let text = written.map(|part| string(&part["text"])).collect::<Vec<_>>().join("\n");
        match string(&about["role"]) {
            "user" if text.is_empty() => {}
            "user" => user(&text, &created.to_string(), conversation),
            // The model sums the conversation up, and answers nobody.
            "assistant" if about["summary"] == true => {}
            "assistant" => {
                conversation.turn().is_answered = about["error"].is_null();
                conversation.say(&text);
                parts.filter(|part| part["type"] == "tool").for_each(|part| call(part, conversation));
            }
            _ if self.recognises(record) => {
                conversation.is_subagents = record["parentID"].is_string();
                conversation.works_in(string(&record["directory"]));
            }
            _ => return false,
        }
        true
    }
}

/// A fork gives its messages new ids, so their `time` stands for one.
fn user(text: &str, time: &str, conversation: &mut Conversation) {
    // An invocation is kept as the skill's body, two lines on its folder, and the user's words.
    let Some((body, rest)) = text.split_once(&format!("\n{BASE_DIRECTORY}")) else {
        return conversation.ask(without_context(text), time, "", None);
    };
    let (lines, words) = rest.split_once("\n\n").unwrap_or((rest, ""));
    let file = format!("{}/{}", lines.lines().next().unwrap_or_default(), shell::SKILL_FILE);
    conversation.ask(without_context(words), time, "", None);
    conversation.turn().invoked.push(Mention::from(file.as_str()).showing(body));
}

fn call(part: &Value, conversation: &mut Conversation) {
    let (id, state) = (string(&part["callID"]), &part["state"]);
    let given = |key: &str| string(&state["input"][key]);
    let (files, none) = (shell::skill_files(given("filePath"), ""), Touched::default());
    conversation.turn().calls += 1;
    match string(&part["tool"]) {
        "skill" => {
            let file =
                state["metadata"]["dir"].as_str().map(|folder| format!("{folder}/{}", shell::SKILL_FILE));
            let skill = Mention { file, ..given("name").into() };
            let body = string(&state["output"]).split(BASE_DIRECTORY).next().unwrap_or_default();
            conversation.load(skill.showing(body), id);
        }
        "read" => conversation.touch(&Touched { read: files, ..none }, id),
        "edit" | "write" => conversation.touch(&Touched { written: files, ..none }, id),
        "bash" => conversation.run(given("command"), given("workdir"), id),
        _ => {}
    }
    match string(&state["status"]) {
        "completed" => {
            let has_failed = state["metadata"]["exit"].as_i64().is_some_and(|code| code != 0);
            conversation.ended(id, has_failed, || string(&state["output"]).to_owned());
        }
        _ => conversation.fail(id),
    }
}
