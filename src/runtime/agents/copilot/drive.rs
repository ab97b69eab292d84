//! Runs Copilot CLI for one turn in a scratch `COPILOT_HOME`, with a hook that refuses every tool.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;

use serde_json::{Value, json};

use super::transcript::touched_by;
use crate::Error;
use crate::runtime::Runtime;
use crate::runtime::drive::{self, Copied, Driver, Loads};
use crate::runtime::transcript::format::{items, string};
use crate::service::agent::{Launch, Line, Listener, Next, Occasion, PROJECT, REFUSAL, Start, Turn};
use crate::service::client::Tokens;
use crate::text::Role;

const HOME: &str = "copilot";

/// A hook that fails refuses its call, but one that times out does not. The rules hold then. No hook sees a hosted search.
const ARGUMENTS: &str = "--output-format json --no-custom-instructions --disable-builtin-mcps --no-remote-export \
    --deny-tool=shell --deny-tool=read --deny-tool=write --deny-tool=url --deny-tool=memory --excluded-tools=web_search";

/// Holds each call until it is told to go on or to stop. Copilot writes down its tokens if it is interrupted, not if it is killed.
const REFUSE: &str = r#"n=0; until [ -e "$ROUTEVAL_TURN/go" ]; do
  if [ ! -e "$ROUTEVAL_TURN/open" ] || [ $((n += 1)) = 3000 ]; then kill -INT $PPID; while kill -0 $PPID; do sleep 0.02; done; exit 1; fi
  sleep 0.02
done; cat ../refuse.json"#;

/// Taken from the user's settings, never from the project's.
const MODEL_KEYS: [&str; 5] = ["model", "effortLevel", "contextTier", "autoTier", "dynamicRetrieval"];
const ACCOUNT_KEYS: [&str; 3] = ["proxyUrl", "proxyKerberosServicePrincipal", "storeTokenPlaintext"];

/// Of `config.json`, which also names the installed plugins, and so their hooks and servers.
const LOGIN_KEYS: [&str; 4] = ["loggedInUsers", "lastLoggedInUser", "copilotTokens", "authTokens"];

const DECIDING_VARIABLES: [&str; 6] = [
    "COPILOT_MODEL",
    "COPILOT_AUTO_TIER",
    "COPILOT_PROVIDER_BASE_URL",
    "COPILOT_PROVIDER_MODEL_ID",
    "COPILOT_PROVIDER_WIRE_MODEL",
    "SKILL_CHAR_BUDGET",
];

const BUNDLED: [&str; 2] = ["customize-cloud-agent", "github-pr-media"];

pub(super) struct Program;

impl Driver for Program {
    fn launch(&self, _: &Runtime, skills: &mut [Copied<'_>], model: Option<&str>) -> Result<Launch, Error> {
        let (mut arguments, mut files) = (drive::arguments(ARGUMENTS, model), BTreeMap::new());
        drive::place_with_plugins(skills, &mut files, &mut arguments, |copy| {
            let usual = if copy.entry.skill.is_command() { ".claude" } else { ".github" };
            if copy.is_users() { HOME.to_owned() } else { format!("{PROJECT}/{usual}") }
        });
        let refusal = json!({"permissionDecision": "deny", "permissionDecisionReason": REFUSAL});
        files.insert("refuse.json".to_owned(), refusal.to_string().into_bytes());

        let home = drive::user_folder("COPILOT_HOME", ".copilot");
        let user = drive::user_settings(home.as_deref(), "settings.json")?;
        let (mut settings, mut login) = (json!({"autoUpdate": false}), json!({}));
        drive::carry(&user, &MODEL_KEYS, &mut settings);
        let circumstances = json!([settings, drive::variables(&DECIDING_VARIABLES)]).to_string();
        drive::carry(&user, &ACCOUNT_KEYS, &mut settings);
        drive::carry(&drive::user_settings(home.as_deref(), "config.json")?, &LOGIN_KEYS, &mut login);
        let hook = |bash: &str, powershell: &str| json!([{"type": "command", "bash": bash, "powershell": powershell, "timeoutSec": 3600}]);
        settings["hooks"] = json!({
            "userPromptSubmitted": hook(
                r#"cd "$ROUTEVAL_TURN" && cat offer.json && : > hooked"#,
                "cd $env:ROUTEVAL_TURN; Get-Content -Encoding UTF8 offer.json; $null = New-Item hooked",
            ),
            "preToolUse": hook(REFUSE, "Get-Content ../refuse.json"),
        });
        let private_file =
            |(name, content): (&str, Value)| (format!("{HOME}/{name}"), content.to_string().into_bytes());
        let loads = Loads::of(skills, &BUNDLED);
        Ok(Launch {
            program: "copilot",
            install_remedy: "Install Copilot CLI: npm install -g @github/copilot",
            login_remedy: "Run `copilot login`, or set COPILOT_GITHUB_TOKEN or your provider's key.",
            arguments,
            variables: vec![
                ("COPILOT_ALLOW_ALL", None),
                ("COPILOT_SKILLS_DIRS", None),
                ("COPILOT_PLAN_THEN_AUTOPILOT", None),
            ],
            folders: vec![("COPILOT_HOME", HOME)],
            files,
            private_files: [("settings.json", settings), ("config.json", login)].map(private_file).into(),
            links: drive::links(HOME, home.as_deref(), &["providers.json"]),
            circumstances,
            start: Box::new(move |occasion| start(occasion, loads.clone())),
        })
    }

    fn take_tools_away(&self, launch: &mut Launch) {
        launch.arguments.push("--available-tools=none".to_owned());
    }
}

fn start(occasion: &Occasion<'_>, loads: Loads) -> Start {
    let (id, time, before) = (drive::uuid(occasion.number), drive::EARLIER, &occasion.question.before);
    let transcript = occasion.top.join(format!("{HOME}/session-state/{id}/events.jsonl"));
    let head = json!({"sessionId": id, "version": 1, "producer": "routeval", "copilotVersion": "0", "startTime": time});
    let messages = before.iter().enumerate().map(|(place, turn)| {
        let kind = if turn.role == Role::User { "user.message" } else { "assistant.message" };
        (kind, json!({"messageId": drive::uuid(place), "content": turn.text}))
    });
    let records = [("session.start", head)].into_iter().chain(messages).enumerate().map(|(place, (kind, data))| {
        json!({"type": kind, "data": data, "id": drive::uuid(place), "timestamp": time, "parentId": null})
    });
    let files =
        Vec::from_iter((!before.is_empty()).then(|| (transcript.clone(), drive::json_lines(records))));
    let stream = Stream { loads, folder: occasion.folder.to_owned(), transcript, requests: 0 };
    Start { arguments: vec!["--session-id".to_owned(), id], files, listener: Box::new(stream) }
}

struct Stream {
    loads: Loads,
    folder: PathBuf,
    /// Only this has the tokens.
    transcript: PathBuf,
    requests: usize,
}

impl Stream {
    fn kill(&self, turn: &mut Turn<'_>) -> Next {
        self.end(turn);
        Next::Kill
    }

    fn call(&self, call: &Value, turn: &mut Turn<'_>) {
        let given = &call["arguments"];
        match string(&call["name"]) {
            "skill" => turn.call(self.loads.find(|name| name.eq_ignore_ascii_case(string(&given["skill"])))),
            tool => turn.read(&touched_by(tool, given).read),
        }
    }
}

impl Listener for Stream {
    fn hear(&mut self, line: &Line, turn: &mut Turn<'_>) -> Next {
        let Line::Output(line) = line else { return Next::Listen };
        let event: Value = serde_json::from_str(line).unwrap_or_default();
        let data = &event["data"];
        match string(&event["type"]) {
            "user.message" if !self.folder.join("hooked").exists() => {
                turn.complaint =
                    Some("its hooks did not work, or a policy forbids them, so it was stopped".to_owned());
                return self.kill(turn);
            }
            "model.call_start" => {
                self.requests += 1;
                turn.spent.model = data["model"].as_str().map(str::to_owned);
                _ = fs::remove_file(self.folder.join("go"));
                // The hook is not asked about a tool that does not exist.
                if turn.end_reply() {
                    return self.kill(turn);
                }
                turn.words.clear();
            }
            "assistant.message" => {
                turn.words += string(&data["content"]);
                items(&data["toolRequests"]).for_each(|call| self.call(call, turn));
            }
            "tool.execution_start" if !turn.end_reply() => return Next::GoOn,
            "tool.execution_start" => return if cfg!(windows) { self.kill(turn) } else { Next::Stop },
            "model.call_failure" => {
                turn.complaint = Some(drive::complaint(&data["statusCode"], &data["errorMessage"]))
            }
            "session.error" => turn.complaint = Some(drive::complaint(&data["statusCode"], &data["message"])),
            "result" if event["exitCode"] == 0 && self.requests > 0 => turn.finish(),
            _ => {}
        }
        Next::Listen
    }

    fn end(&self, turn: &mut Turn<'_>) {
        let transcript = fs::read_to_string(&self.transcript).unwrap_or_default();
        let records = transcript.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
        let tokens = |record: Value| {
            Tokens::read(&record["data"]["usage"], &["/inputTokens"], "/cacheReadTokens", "/outputTokens")
        };
        let mut counts: Vec<_> =
            records.filter(|record| record["type"] == "session.usage_record").map(tokens).collect();
        counts.resize(counts.len().max(self.requests), None);
        counts.into_iter().for_each(|tokens| turn.request(tokens, None));
    }
}
