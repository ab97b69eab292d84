//! Runs Gemini CLI for one turn in a scratch home, with a policy and a hook that each refuse every tool.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde_json::{Value, json};

use super::transcript::touched_by;
use crate::Error;
use crate::runtime::Runtime;
use crate::runtime::drive::{self, Copied, Driver, Loads};
use crate::runtime::transcript::format::string;
use crate::service::agent::{Launch, Line, Listener, Next, Occasion, PROJECT, REFUSAL, Start, Turn};
use crate::service::client::Tokens;
use crate::text::Role;

const FOLDER: &str = "home/.gemini";

const ARGUMENTS: &str =
    "-o stream-json --skip-trust --policy ../policy.toml --allowed-mcp-server-names=none -e none";

const DENY: &str = "[[rule]]\ntoolName = '*'\ndecision = 'deny'\npriority = 998\n";

/// It matches no call. But for such a rule, a denied tool would be kept from the model.
const SHOW: &str = "[[rule]]\ntoolName = '*'\nargsPattern = '^$'\ndecision = 'allow'\npriority = 999\n";

/// Holds each request until it is told to go on or to stop. Were Gemini killed, it would not tell its tokens.
const WAIT: &str = r#"while [ -e "$ROUTEVAL_TURN/open" ]; do [ -e "$ROUTEVAL_TURN/go" ] && exit; sleep 0.02; done; echo '{"continue":false}'"#;

/// Taken from the user's settings, never from the project's.
const ACCOUNT_KEYS: [&str; 5] =
    ["model.name", "modelConfigs", "security.auth", "billing", "general.maxAttempts"];

const LOGIN_FILES: [&str; 3] = ["oauth_creds.json", "google_accounts.json", "gemini-credentials.json"];

const BUNDLED: [&str; 2] = ["skill-creator", "antigravity-support"];

pub(super) struct Program;

impl Driver for Program {
    fn launch(&self, _: &Runtime, skills: &mut [Copied<'_>], model: Option<&str>) -> Result<Launch, Error> {
        let refusal = json!({"decision": "deny", "reason": REFUSAL}).to_string();
        let mut files = BTreeMap::from([
            ("policy.toml".to_owned(), format!("{DENY}{SHOW}").into_bytes()),
            ("refuse.json".to_owned(), refusal.into_bytes()),
        ]);
        for copy in skills.iter_mut() {
            let root = if copy.is_users() {
                format!("{FOLDER}/skills")
            } else {
                format!("{PROJECT}/.gemini/skills")
            };
            copy.place(&root, &Copied::path([copy.entry.skill.bare_name(), "SKILL.md"]), &mut files);
        }
        let home = drive::user_folder("GEMINI_CLI_HOME", "");
        let folder = home.as_ref().map(|home| home.join(".gemini"));
        let hook = |command: &str| json!([{"hooks": [{"type": "command", "command": command}]}]);
        let mut settings = json!({
            "general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false},
            "privacy": {"usageStatisticsEnabled": false},
            "hooks": {"BeforeModel": hook(WAIT), "BeforeTool": hook(r#"rm -f "$ROUTEVAL_TURN/go"; cat ../refuse.json"#)},
        });
        drive::carry(
            &drive::user_settings(folder.as_deref(), "settings.json")?,
            &ACCOUNT_KEYS,
            &mut settings,
        );
        let variables =
            drive::variables(&["GEMINI_MODEL", "GOOGLE_GEMINI_BASE_URL", "GOOGLE_VERTEX_BASE_URL"]);
        let circumstances = json!([settings["model"], settings["modelConfigs"], variables]).to_string();
        // Gemini takes the nearest `.env` above the project, which must not be a stranger's in the temporary folder.
        let keys = [&folder, &home]
            .into_iter()
            .flatten()
            .map(|folder| folder.join(".env"))
            .find(|file| file.is_file());
        let mut links = drive::links(FOLDER, folder.as_deref(), &LOGIN_FILES);
        links.extend(keys.map(|file| (".env".to_owned(), file)));
        let own = [
            (format!("{FOLDER}/settings.json"), settings.to_string().into_bytes()),
            (".env".to_owned(), Vec::new()),
        ];
        let loads = Loads::of(skills, &BUNDLED);
        Ok(Launch {
            program: "gemini",
            install_remedy: "Install Gemini CLI: npm install -g @google/gemini-cli",
            login_remedy: "Run `gemini` and sign in, or set GEMINI_API_KEY.",
            arguments: drive::arguments(ARGUMENTS, model),
            variables: vec![
                ("GEMINI_CLI_NO_RELAUNCH", Some("true")),
                ("NO_BROWSER", Some("true")),
                ("GEMINI_SANDBOX", Some("false")),
                ("GEMINI_SYSTEM_MD", Some("false")),
                ("GEMINI_WRITE_SYSTEM_MD", Some("false")),
            ],
            folders: vec![("GEMINI_CLI_HOME", "home")],
            files,
            private_files: own.into(),
            links,
            circumstances,
            start: Box::new(move |occasion| start(occasion, loads.clone())),
        })
    }

    fn take_tools_away(&self, launch: &mut Launch) {
        launch.files.insert("policy.toml".to_owned(), DENY.into());
        launch.files.insert("role.md".to_owned(), drive::WRITER_ROLE.into());
        launch.variables.push(("GEMINI_SYSTEM_MD", Some("../role.md")));
    }
}

fn start(occasion: &Occasion<'_>, loads: Loads) -> Start {
    let (go, before) = (occasion.folder.join("go"), &occasion.question.before);
    let (mut arguments, mut files) = (Vec::new(), vec![(go.clone(), String::new())]);
    if !before.is_empty() {
        let messages = before.iter().enumerate().map(|(place, turn)| {
            let kind = if turn.role == Role::User { "user" } else { "gemini" };
            json!({"id": drive::uuid(place), "type": kind, "content": [{"text": turn.text}]})
        });
        let head = json!({"sessionId": drive::uuid(occasion.number), "projectHash": "0"});
        let path = occasion.folder.join("before.jsonl");
        arguments.extend(["--session-file".to_owned(), path.to_string_lossy().into_owned()]);
        files.push((path, drive::json_lines([head].into_iter().chain(messages))));
    }
    Start { arguments, files, listener: Box::new(Stream { loads, go, is_replying: false }) }
}

struct Stream {
    loads: Loads,
    go: PathBuf,
    is_replying: bool,
}

impl Listener for Stream {
    fn hear(&mut self, line: &Line, turn: &mut Turn<'_>) -> Next {
        let event: Value = match line {
            Line::Output(line) => serde_json::from_str(line).unwrap_or_default(),
            Line::Error(line) if line.starts_with("Attempt ") && line.contains("Retrying") => {
                turn.request(None, None);
                turn.complaint = Some(line.clone());
                return Next::Forget;
            }
            // These quote the model.
            Line::Error(line) if line.starts_with("Error executing tool") => return Next::Forget,
            Line::Error(_) => return Next::Listen,
        };
        let kind = string(&event["type"]);
        if (kind == "tool_use" || event["role"] == "assistant")
            && !std::mem::replace(&mut self.is_replying, true)
        {
            turn.request(None, None);
            turn.words.clear();
            // The hook did not hold it.
            if turn.end_reply() {
                return Next::Kill;
            }
        }
        match kind {
            "message" if self.is_replying => turn.words += string(&event["content"]),
            "tool_use" => {
                // The hook removes it sooner, but is not asked about a call that is malformed.
                _ = std::fs::remove_file(&self.go);
                let given = &event["parameters"];
                match string(&event["tool_name"]) {
                    "activate_skill" => turn.call(self.loads.find(|name| given["name"] == name)),
                    tool => turn.read(&touched_by(tool, given).read),
                }
            }
            "tool_result" if std::mem::take(&mut self.is_replying) => {
                return if turn.end_reply() { Next::Stop } else { Next::GoOn };
            }
            "error" => turn.complaint = event["message"].as_str().map(str::to_owned),
            "result" => {
                conclude(&event, turn);
                return Next::LetEnd;
            }
            _ => {}
        }
        Next::Listen
    }
}

fn conclude(result: &Value, turn: &mut Turn<'_>) {
    let stats = &result["stats"];
    // Its `output_tokens` lack the thinking, which is paid for too.
    let tokens =
        Tokens::read(stats, &["/input_tokens"], "/cached", "/total_tokens").filter(|tokens| tokens.input > 0);
    turn.spent.tokens =
        tokens.map(|tokens| Tokens { output: tokens.output.saturating_sub(tokens.input), ..tokens });
    // Under `auto`, a small model picks the one that replies.
    let models = stats["models"].as_object().into_iter().flatten();
    turn.spent.model =
        models.max_by_key(|(_, own)| own["input_tokens"].as_u64()).map(|(name, _)| name.clone());
    if result["status"] == "success" && turn.spent.replies > 0 {
        turn.finish();
    } else if let Some(words) = result["error"]["message"].as_str() {
        turn.request(None, None);
        turn.complaint = Some(words.to_owned());
    }
}
