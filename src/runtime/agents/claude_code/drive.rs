//! Runs Claude Code for one turn, with the Skill tool alone and a hook that refuses it.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::{Value, json};

use super::{CHARS_KEY, DESCRIPTION_KEY, OVERRIDES_KEY, SHARE_KEY};
use crate::Error;
use crate::runtime::Runtime;
use crate::runtime::drive::{self, Copied, Driver};
use crate::runtime::host::set;
use crate::runtime::reading::LoadResult;
use crate::runtime::transcript::format::items;
use crate::service::agent::{Choice, Launch, Line, Listener, Next, PROJECT, Turn};
use crate::service::client::Tokens;

/// `--setting-sources project` keeps the login, and leaves out the user's skills, plugins, hooks and settings.
const ARGUMENTS: &str = "-p --output-format stream-json --verbose --max-turns 1 --tools Skill \
    --setting-sources project --strict-mcp-config --no-session-persistence --settings ../settings.json";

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
        let (mut files, mut plugins) = (BTreeMap::new(), Vec::new());
        // The order of the plugins decides whose descriptions a tight budget keeps.
        skills.sort_by_key(|copy| copy.entry.skill.root);
        for copy in skills.iter_mut() {
            let skill = copy.entry.skill;
            let mut top = format!("{PROJECT}/.claude");
            if let Some(plugin) = skill.plugin.as_deref() {
                plugins.extend((!plugins.contains(&plugin)).then_some(plugin));
                top = format!("plugins/{}", plugins.iter().take_while(|earlier| **earlier != plugin).count());
                files.insert(
                    format!("{top}/.claude-plugin/plugin.json"),
                    json!({"name": plugin}).to_string().into_bytes(),
                );
            }
            let (folder, below) = match skill.is_command {
                true => ("commands", Copied::path(skill.bare_name().split(':')) + ".md"),
                false => ("skills", Copied::path([skill.bare_name(), "SKILL.md"])),
            };
            copy.place(&format!("{top}/{folder}"), &below, &mut files);
        }
        arguments.extend(
            (0..plugins.len()).flat_map(|place| ["--plugin-dir".to_owned(), format!("../plugins/{place}")]),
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
            listener: Box::new(move || Box::new(Stream { skills: Arc::clone(&names), loaded: Vec::new() })),
        })
    }

    fn take_tools_away(&self, launch: &mut Launch) {
        if let Some(flag) = launch.arguments.iter().position(|argument| argument == "--tools") {
            launch.arguments[flag + 1].clear();
        }
        let more = ["--disable-slash-commands", "--system-prompt", drive::WRITER_ROLE];
        launch.arguments.extend(more.map(str::to_owned));
    }
}

/// The settings of the run, and the part of them that decides its answers.
fn settings(runtime: &Runtime, skills: &[Copied<'_>]) -> Result<(Value, Value), Error> {
    let user =
        drive::user_settings(drive::user_folder("CLAUDE_CONFIG_DIR", ".claude").as_deref(), "settings.json")?;
    let mut settings = json!({
        "hooks": {"PreToolUse": [{"matcher": "*", "hooks": [{"type": "command", "command": "exit 2"}]}]},
        "disableSkillShellExecution": true,
        // Or `@PATH` in an intent would send that file to the model.
        "permissions": {"deny": ["Read(//**)"]},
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

/// What the Skill tool takes for one skill.
struct Names {
    listed: String,
    /// Its alias, and both without the plugin's prefix.
    others: Vec<String>,
    choice: Choice,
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
            listed: entry.name.to_string(),
            others: entry.alias.as_deref().into_iter().chain(bare).map(str::to_owned).collect(),
            choice: if is_refused { Choice::OtherSkill } else { Choice::Skill(copy.file.clone()) },
        }
    }
}

struct Stream {
    skills: Arc<[Names]>,
    /// With those that ship with the agent, whose names beat any alias.
    loaded: Vec<Value>,
}

impl Stream {
    fn choice(&self, call: &Value) -> Choice {
        let Some(name) = call["input"]["skill"].as_str().filter(|_| call["name"] == "Skill") else {
            return Choice::OtherTool;
        };
        let name = name.trim().trim_start_matches('/');
        let by_other_name = || {
            let mut skills =
                self.skills.iter().filter(|skill| skill.others.iter().any(|other| other == name));
            skills.next().filter(|_| skills.next().is_none() && !self.loaded.contains(&name.into()))
        };
        let skill = self.skills.iter().find(|skill| skill.listed == name).or_else(by_other_name);
        skill.map_or(Choice::OtherSkill, |skill| skill.choice.clone())
    }
}

impl Listener for Stream {
    fn hear(&mut self, line: &Line, turn: &mut Turn) -> Next {
        let Line::Output(line) = line else { return Next::Listen };
        let event: Value = serde_json::from_str(line).unwrap_or_default();
        match (event["type"].as_str(), event["subtype"].as_str()) {
            (Some("system"), Some("init")) => {
                turn.spent.model = event["model"].as_str().map(str::to_owned);
                self.loaded = event["skills"].as_array().cloned().unwrap_or_default();
            }
            (Some("system"), Some("api_retry")) => {
                turn.complaint = Some(complaint(&event["error_status"], &event["error"]));
                // The first retry may renew the login. The others would take minutes, and fail alike.
                if event["error_status"] == 401 && event["attempt"].as_u64() > Some(1) {
                    return Next::Kill;
                }
            }
            (Some("assistant"), _) => {
                turn.words += &drive::words(&event["message"]);
                for call in items(&event["message"]["content"]).filter(|block| block["type"] == "tool_use") {
                    turn.choose(self.choice(call));
                }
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

fn complaint(status: &Value, words: &Value) -> String {
    let words = words.as_str().unwrap_or("no reason given");
    status.as_u64().map_or_else(|| words.to_owned(), |status| format!("{words} (status {status})"))
}

/// The exit code and `subtype` do not tell: a choice exits 1, and a failed request is a `success`.
fn conclude(result: &Value, turn: &mut Turn) {
    let reason = &result["terminal_reason"];
    turn.spent.tokens = Tokens::of_anthropic(&result["usage"]);
    turn.spent.cost_usd = result["total_cost_usd"].as_f64();
    if result["is_error"] != true && (reason.is_null() || reason == "completed") {
        turn.choose(Choice::Nothing);
        if let Some(words) = result["result"].as_str() {
            words.clone_into(&mut turn.words);
        }
    } else {
        let words =
            [&result["result"], &result["errors"][0], reason].into_iter().find(|words| words.is_string());
        turn.complaint = Some(complaint(&result["api_error_status"], words.unwrap_or(reason)));
    }
}
