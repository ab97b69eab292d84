//! Runs Claude Code for one turn, with its usual tools and a hook that refuses them.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::{Value, json};

use super::{CHARS_KEY, DESCRIPTION_KEY, OVERRIDES_KEY, SHARE_KEY, subagents};
use crate::Error;
use crate::runtime::Runtime;
use crate::runtime::drive::{self, Copied, Driver};
use crate::runtime::host::set;
use crate::runtime::reading::LoadResult;
use crate::runtime::transcript::format::{items, string};
use crate::runtime::transcript::shell;
use crate::service::agent::{Launch, Line, Listener, Load, Next, Occasion, PROJECT, REFUSAL, Start, Turn};
use crate::service::client::Tokens;

/// `--setting-sources project` keeps the login, and leaves out the user's skills, plugins, hooks and settings.
/// Grep and Glob are there only when named.
const ARGUMENTS: &str = "-p --output-format stream-json --verbose --include-hook-events --allowedTools Grep,Glob \
    --permission-mode dontAsk --setting-sources project --strict-mcp-config --no-session-persistence \
    --settings ../settings.json";

/// Holds Claude Code after each reply's calls until it is told to go on or to stop. Were it killed, it would not tell the cost.
const WAIT: &str = r#"while [ -e "$ROUTEVAL_TURN/open" ]; do rm "$ROUTEVAL_TURN/go" 2>/dev/null && exit; sleep 0.02; done; echo '{"continue":false}'"#;

/// Taken from the user's settings, never from the project's: some name a program or a host.
const ACCOUNT_KEYS: [&str; 11] = [
    "model",
    "modelOverrides",
    "effortLevel",
    "alwaysThinkingEnabled",
    "env",
    "apiKeyHelper",
    "awsAuthRefresh",
    "awsCredentialExport",
    "gcpAuthRefresh",
    "forceLoginMethod",
    "forceLoginOrgUUID",
];

/// The model is one of them, since the budget follows it.
const LISTING_KEYS: [&str; 7] = [
    OVERRIDES_KEY,
    DESCRIPTION_KEY,
    SHARE_KEY,
    CHARS_KEY,
    "disableBundledSkills",
    "env.CLAUDE_CODE_DISABLE_1M_CONTEXT",
    "model",
];

const DECIDING_VARIABLES: [&str; 11] = [
    "ANTHROPIC_MODEL",
    "ANTHROPIC_BASE_URL",
    "ANTHROPIC_DEFAULT_OPUS_MODEL",
    "ANTHROPIC_DEFAULT_SONNET_MODEL",
    "ANTHROPIC_DEFAULT_HAIKU_MODEL",
    "CLAUDE_CODE_USE_BEDROCK",
    "CLAUDE_CODE_USE_VERTEX",
    "CLAUDE_CODE_USE_FOUNDRY",
    "CLAUDE_CODE_EFFORT_LEVEL",
    "CLAUDE_CODE_DISABLE_1M_CONTEXT",
    "SLASH_COMMAND_TOOL_CHAR_BUDGET",
];

pub(super) struct Program;

impl Driver for Program {
    fn launch(
        &self,
        runtime: &Runtime,
        skills: &mut [Copied<'_>],
        model: Option<&str>,
    ) -> Result<Launch, Error> {
        let mut arguments = drive::arguments(ARGUMENTS, model);
        let mut files = BTreeMap::new();
        drive::place_with_plugins(skills, &mut files, &mut arguments, |_| format!("{PROJECT}/.claude"));
        let subagents = skills.iter().filter(|copy| copy.entry.skill.is_subagent());
        files.extend(subagents.map(|copy| (copy.file.clone(), subagents::copy(&copy.entry).into_bytes())));
        let refusal = json!({"hookEventName": "PreToolUse", "permissionDecision": "deny", "permissionDecisionReason": REFUSAL});
        files.insert(
            "refuse.json".to_owned(),
            json!({"hookSpecificOutput": refusal}).to_string().into_bytes(),
        );
        let (settings, circumstances) = settings(runtime, skills)?;
        let names: Arc<[_]> = skills.iter().map(Names::of).collect();
        Ok(Launch {
            program: "claude",
            install_remedy: "Install Claude Code: npm install -g @anthropic-ai/claude-code",
            login_remedy: "Run `claude` and then /login, or set ANTHROPIC_API_KEY.",
            arguments,
            variables: vec![
                ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", Some("1")),
                ("CLAUDE_CODE_DISABLE_AUTO_MEMORY", Some("1")),
                ("CLAUDE_CODE_DISABLE_CLAUDE_MDS", Some("1")),
                // A session that runs routeval sets the first, and `--bare` the second, which drops hooks and skills.
                ("CLAUDECODE", None),
                ("CLAUDE_CODE_SIMPLE", None),
            ],
            folders: vec![("CLAUDE_CODE_TMPDIR", "tmp")],
            files,
            private_files: [("settings.json".to_owned(), settings.to_string().into_bytes())].into(),
            links: Vec::new(),
            circumstances: circumstances.to_string(),
            start: Box::new(move |occasion| start(occasion, Arc::clone(&names))),
        })
    }

    fn take_tools_away(&self, launch: &mut Launch) {
        let more = ["--tools", "", "--disable-slash-commands", "--system-prompt", drive::WRITER_ROLE];
        launch.arguments.extend(more.map(str::to_owned));
    }
}

fn start(occasion: &Occasion<'_>, skills: Arc<[Names]>) -> Start {
    let (question, mut files) = (occasion.question, Vec::new());
    let mut arguments = vec!["--max-turns".to_owned(), occasion.max_replies.to_string()];
    if !question.before.is_empty() {
        let records = question.before.iter().enumerate().map(|(place, turn)| {
            json!({
                "type": turn.role,
                "message": {"role": turn.role, "content": [{"type": "text", "text": turn.text}]},
                "uuid": drive::uuid(place + 1),
                "parentUuid": (place > 0).then(|| drive::uuid(place)),
                "sessionId": drive::uuid(occasion.number),
                "timestamp": drive::EARLIER,
            })
        });
        let path = occasion.folder.join("before.jsonl");
        arguments.extend(["--resume".to_owned(), path.to_string_lossy().into_owned()]);
        files.push((path, drive::json_lines(records)));
    }
    let stream = Stream { skills, loaded: Vec::new(), reply: None, has_offer: question.offer.is_some() };
    Start { arguments, files, listener: Box::new(stream) }
}

/// The settings of the run, and the part of them that decides its answers.
fn settings(runtime: &Runtime, skills: &[Copied<'_>]) -> Result<(Value, Value), Error> {
    let user =
        drive::user_settings(drive::user_folder("CLAUDE_CONFIG_DIR", ".claude").as_deref(), "settings.json")?;
    let hook = |command: &str| json!([{"hooks": [{"type": "command", "command": command}]}]);
    let mut settings = json!({
        "hooks": {
            "UserPromptSubmit": hook(r#"cat "$ROUTEVAL_TURN/offer.json""#),
            "PreToolUse": hook("cat ../refuse.json"),
            "PostToolBatch": hook(WAIT),
        },
        "disableSkillShellExecution": true,
        // `ask` refuses every tool should the hook fail. Without `deny`, `@PATH` in an intent would send that file,
        // and Edit, which checks its input before any hook, would tell what a file holds.
        "permissions": {"ask": ["*"], "deny": ["Read(//**)"]},
    });
    drive::carry(&user, &ACCOUNT_KEYS, &mut settings);
    if let Some(variables) = settings.get_mut("env").and_then(Value::as_object_mut) {
        variables.retain(|name, _| {
            !["SLASH_COMMAND_TOOL_CHAR_BUDGET", "CLAUDE_CODE_SIMPLE"].contains(&name.as_str())
        });
    }
    drive::carry(&runtime.host, &LISTING_KEYS, &mut settings);
    let behind = skills.iter().filter(|copy| copy.entry.is_behind && copy.entry.skill.plugin.is_none());
    let mut overrides = settings[OVERRIDES_KEY].as_object().cloned().unwrap_or_default();
    overrides.extend(behind.map(|copy| (copy.entry.name.to_string(), "name-only".into())));
    set(&mut settings, OVERRIDES_KEY, overrides.into());
    let keys = LISTING_KEYS.iter().chain(&ACCOUNT_KEYS[..4]).map(|key| &settings[key]);
    let deciding: Vec<_> = keys.chain(DECIDING_VARIABLES.iter().map(|name| &settings["env"][name])).collect();
    let circumstances = json!([deciding, drive::variables(&DECIDING_VARIABLES)]);
    Ok((settings, circumstances))
}

/// What the Skill tool takes for one skill, or the Agent tool for one subagent.
struct Names {
    is_subagent: bool,
    listed: String,
    /// Its alias, and both without the plugin's prefix.
    others: Vec<String>,
    load: Option<Load>,
}

impl Names {
    fn of(copy: &Copied<'_>) -> Self {
        let entry = &copy.entry;
        let both = [Some(&*entry.name), entry.alias.as_deref()].into_iter().flatten();
        let bare =
            both.filter_map(|name| name.strip_prefix(entry.skill.plugin.as_deref()?)?.strip_prefix(':'));
        // The tool refuses a skill that is kept from the model.
        let is_refused = matches!(entry.load_result, LoadResult::Unlisted(_));
        Self {
            is_subagent: entry.skill.is_subagent(),
            listed: entry.name.to_string(),
            others: entry.alias.as_deref().into_iter().chain(bare).map(str::to_owned).collect(),
            load: (!is_refused).then(|| Load::Skill(copy.file.clone())),
        }
    }
}

struct Stream {
    skills: Arc<[Names]>,
    /// With those that ship with the agent, whose names beat any alias.
    loaded: Vec<Value>,
    /// The id of the latest reply, whose blocks come one by one.
    reply: Option<Value>,
    has_offer: bool,
}

impl Stream {
    fn message(&mut self, message: &Value, turn: &mut Turn<'_>) {
        if self.reply.replace(message["id"].clone()).as_ref() != Some(&message["id"]) {
            turn.end_reply();
            turn.request(Tokens::of_anthropic(&message["usage"]), None);
        }
        turn.words += &drive::words(message);
        for call in items(&message["content"]).filter(|block| block["type"] == "tool_use") {
            let given = |key: &str| string(&call["input"][key]);
            match string(&call["name"]) {
                "Skill" => turn.call(self.load(given("skill"))),
                "Agent" | "Task" => turn.call(self.delegation(given("subagent_type"))),
                "Read" => turn.read(&shell::skill_files(given("file_path"), "")),
                "Bash" | "PowerShell" => turn.read(&shell::touched(given("command"), "").read),
                _ => turn.call(None),
            }
        }
    }

    /// `None` for a subagent that ships with the agent, which is one more tool to it.
    fn delegation(&self, name: &str) -> Option<Load> {
        self.skills.iter().find(|names| names.is_subagent && names.listed == name)?.load.clone()
    }

    /// `None` for a name that the Skill tool would refuse.
    fn load(&self, name: &str) -> Option<Load> {
        let name = name.trim().trim_start_matches('/');
        let all = || self.skills.iter().filter(|names| !names.is_subagent);
        let by_other_name = || {
            let mut skills = all().filter(|skill| skill.others.iter().any(|other| other == name));
            skills.next().filter(|_| skills.next().is_none() && !self.loaded.contains(&name.into()))
        };
        let skill = all().find(|skill| skill.listed == name).or_else(by_other_name);
        skill.map_or(self.loaded.contains(&name.into()).then_some(Load::Bundled), |skill| skill.load.clone())
    }
}

impl Listener for Stream {
    fn hear(&mut self, line: &Line, turn: &mut Turn<'_>) -> Next {
        let Line::Output(line) = line else { return Next::Listen };
        let event: Value = serde_json::from_str(line).unwrap_or_default();
        match (event["type"].as_str(), event["subtype"].as_str()) {
            (Some("system"), Some("init")) => {
                turn.spent.model = event["model"].as_str().map(str::to_owned);
                self.loaded = event["skills"].as_array().cloned().unwrap_or_default();
            }
            (Some("system"), Some("api_retry")) => {
                turn.request(None, None);
                turn.complaint = Some(drive::complaint(&event["error_status"], &event["error"]));
                // The first retry may renew the login. The others would take minutes, and fail alike.
                if event["error_status"] == 401 && event["attempt"].as_u64() > Some(1) {
                    return Next::Kill;
                }
            }
            (Some("assistant"), _) => self.message(&event["message"], turn),
            (_, Some("hook_started")) if event["hook_event"] == "PostToolBatch" => {
                return if turn.end_reply() { Next::Stop } else { Next::GoOn };
            }
            (_, Some("hook_response"))
                if self.has_offer && event["hook_event"] == "UserPromptSubmit" && event["exit_code"] != 0 =>
            {
                turn.complaint = Some("the prompt hook did not work".to_owned());
                return Next::Kill;
            }
            (Some("result"), _) => {
                conclude(&event, turn);
                return Next::LetEnd;
            }
            _ => {}
        }
        Next::Listen
    }
}

/// The exit code and `subtype` do not tell: a turn that runs out exits 1, and a failed request is a `success`.
fn conclude(result: &Value, turn: &mut Turn<'_>) {
    let reason = &result["terminal_reason"];
    turn.spent.tokens = Tokens::of_anthropic(&result["usage"]);
    turn.spent.cost_usd = result["total_cost_usd"].as_f64();
    if result["is_error"] != true && (reason.is_null() || reason == "completed") {
        turn.finish();
        if let Some(words) = result["result"].as_str() {
            words.clone_into(&mut turn.words);
        }
    } else if !turn.end_reply() {
        let words =
            [&result["result"], &result["errors"][0], reason].into_iter().find(|words| words.is_string());
        turn.complaint = Some(drive::complaint(&result["api_error_status"], words.unwrap_or(reason)));
    }
}
