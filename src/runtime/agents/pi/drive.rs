//! Runs pi for one turn, with an extension that refuses every tool.

use std::collections::BTreeMap;

use foldhash::HashSet;
use serde_json::{Value, json};

use super::transcript::touched_by;
use crate::Error;
use crate::runtime::Runtime;
use crate::runtime::drive::{self, Copied, Driver};
use crate::runtime::transcript::format::items;
use crate::service::agent::{Launch, Line, Listener, Next, Occasion, PROJECT, REFUSAL, Start, Turn};
use crate::service::client::Tokens;

/// These leave out project settings and all other skills, extensions, templates and context files.
/// That would take the built-in llama.cpp provider too, so it is named.
const ARGUMENTS: &str = "-p --mode json --no-session --offline -na -ns -ne -np -nc --skill .pi/skills \
    -e ../turn.js -e builtin:llama.cpp";

const EXTENSION: &str = include_str!("turn.js");

pub(super) struct Program;

impl Driver for Program {
    fn launch(&self, _: &Runtime, skills: &mut [Copied<'_>], model: Option<&str>) -> Result<Launch, Error> {
        let mut files = BTreeMap::from([("turn.js".to_owned(), EXTENSION.into())]);
        let folders: Vec<_> = skills.iter().map(Copied::folder).collect();
        let groups: HashSet<_> = folders
            .iter()
            .flat_map(|folder| folder.match_indices('/').map(|(at, _)| &folder[..at]))
            .collect();
        for (copy, folder) in skills.iter_mut().zip(&folders) {
            // pi looks no further below a SKILL.md, so a group's own skill goes a level down.
            let name = folder.rsplit('/').next().filter(|_| groups.contains(folder.as_str()));
            let below = Copied::path(folder.split('/').chain(name).chain(["SKILL.md"]));
            copy.place(&format!("{PROJECT}/.pi/skills"), &below, &mut files);
        }
        let mut arguments = drive::arguments(ARGUMENTS, model);
        // Or the user's APPEND_SYSTEM.md would stay.
        arguments.extend(["--append-system-prompt".to_owned(), String::new()]);
        let home = drive::user_folder("PI_CODING_AGENT_DIR", ".pi/agent");
        let mut defaults = json!({});
        let keys = ["defaultProvider", "defaultModel", "defaultThinkingLevel"];
        drive::carry(&drive::user_settings(home.as_deref(), "settings.json")?, &keys, &mut defaults);
        let models = drive::user_settings(home.as_deref(), "models.json")?;
        let providers = models.get("providers").as_object().into_iter().flatten();
        let providers: Vec<_> =
            providers.map(|(name, it)| json!([name, it["baseUrl"], it["models"]])).collect();
        Ok(Launch {
            program: "pi",
            install_remedy: "Install pi, which needs Node 22: npm install -g @earendil-works/pi-coding-agent",
            login_remedy: "Run `pi` and then /login, or set your provider's key.",
            arguments,
            variables: Vec::new(),
            folders: Vec::new(),
            files,
            private_files: BTreeMap::new(),
            links: Vec::new(),
            circumstances: json!([defaults, providers]).to_string(),
            start: Box::new(start),
        })
    }

    fn take_tools_away(&self, launch: &mut Launch) {
        launch.arguments.retain(|argument| !["--skill", ".pi/skills"].contains(&argument.as_str()));
        launch.arguments.extend(["--no-tools", "--system-prompt", drive::WRITER_ROLE].map(str::to_owned));
    }
}

fn start(occasion: &Occasion<'_>) -> Start {
    let usage = json!({"input": 0, "output": 0, "cacheRead": 0, "cacheWrite": 0, "totalTokens": 0});
    let before = occasion.question.before.iter().map(|turn| {
        let content = json!([{"type": "text", "text": turn.text}]);
        json!({"role": turn.role, "content": content, "timestamp": 0, "stopReason": "stop", "usage": usage})
    });
    let given = json!({"refusal": REFUSAL, "before": before.collect::<Vec<_>>()});
    let files = vec![(occasion.folder.join("turn.json"), given.to_string())];
    Start { arguments: Vec::new(), files, listener: Box::new(Stream) }
}

struct Stream;

impl Listener for Stream {
    fn hear(&mut self, line: &Line, turn: &mut Turn<'_>) -> Next {
        let Line::Output(line) = line else { return Next::Listen };
        let event: Value = serde_json::from_str(line).unwrap_or_default();
        let (message, usage) = (&event["message"], &event["message"]["usage"]);
        if event["type"] != "message_end" || message["role"] != "assistant" {
            return Next::Listen;
        }
        // It says 0 for a model whose price it does not know.
        let tokens = Tokens::read(usage, &["/input", "/cacheRead", "/cacheWrite"], "/cacheRead", "/output");
        let cost = usage["cost"]["total"].as_f64().filter(|cost| *cost > 0.0);
        turn.request(tokens, cost);
        // pi may try again, and exits 0 even if that fails.
        if let Some(reason @ ("error" | "aborted")) = message["stopReason"].as_str() {
            turn.complaint = Some(message["errorMessage"].as_str().unwrap_or(reason).to_owned());
            return Next::Listen;
        }
        turn.words = drive::words(message);
        turn.spent.model = message["model"].as_str().map(str::to_owned);
        let calls: Vec<_> = items(&message["content"]).filter(|block| block["type"] == "toolCall").collect();
        calls.iter().for_each(|call| turn.read(&touched_by(call).read));
        match calls.is_empty() {
            true if message["stopReason"] == "length" => {
                turn.complaint = Some("the reply was cut off".to_owned())
            }
            true => turn.finish(),
            false if turn.end_reply() => {}
            false => return Next::GoOn,
        }
        Next::Kill
    }
}
