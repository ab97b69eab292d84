//! Runs Codex in a scratch home, with a hook that refuses every tool, until its model's first reply is in.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::listing::SYSTEM_SKILLS;
use super::{DESCRIPTIONS_KEY, TOKENS_KEY, WINDOW_KEY};
use crate::runtime::Runtime;
use crate::runtime::drive::{self, Copied, Driver, Files};
use crate::runtime::host::set;
use crate::runtime::transcript::format::string;
use crate::runtime::transcript::shell;
use crate::service::agent::{Choice, Launch, Line, Listener, Next, PROJECT, Turn};
use crate::service::client::Tokens;
use crate::service::with_home;
use crate::{Error, yaml};

const HOME: &str = "home";
const CODEX_HOME: &str = "home/.codex";

const ARGUMENTS: &str = "exec --json --ephemeral --skip-git-repo-check -s read-only";

/// Codex runs a hook only if it is told the hash of that definition, and else skips it silently. Hence the sandbox too.
const OVERRIDES: [&str; 8] = [
    r#"hooks.PreToolUse=[{matcher="*",hooks=[{type="command",command="cat >&2; exit 2"}]}]"#,
    r#"hooks.state={"/<session-flags>/config.toml:pre_tool_use:0:0"={trusted_hash="sha256:566a2ced849d946c2058d2bd390084434349317269f52c4924e20a590263a1d8"}}"#,
    r#"approval_policy="never""#,
    "analytics.enabled=false",
    // No hook sees a search, and an account brings its own connectors and plugins.
    r#"web_search="disabled""#,
    "features.apps=false",
    "features.plugins=false",
    "features.shell_snapshot=false",
];

/// Codex has no switch for all its tools. The hook refuses those that stay.
const WRITING_OVERRIDES: [&str; 5] = [
    "skills.bundled.enabled=false",
    "skills.include_instructions=false",
    "features.shell_tool=false",
    "features.multi_agent=false",
    "features.view_image=false",
];

/// The output tells the model and the tokens only when a turn ends by itself. This log tells them after each reply.
const LOG: &str = "codex_otel.trace_safe";
const LOG_FILTER: &str = "error,codex_otel.trace_safe=info";

const REFUSED: &str = " blocked by PreToolUse hook: ";

/// Taken from the user's settings, never from the project's: some name a program or a host.
const ACCOUNT_KEYS: [&str; 14] = [
    "model",
    "model_provider",
    "model_providers",
    "model_catalog_json",
    "model_reasoning_effort",
    "model_reasoning_summary",
    "model_verbosity",
    WINDOW_KEY,
    "service_tier",
    "oss_provider",
    "openai_base_url",
    "chatgpt_base_url",
    "forced_login_method",
    "forced_chatgpt_workspace_id",
];

const LISTING_KEYS: [&str; 4] = [DESCRIPTIONS_KEY, TOKENS_KEY, WINDOW_KEY, "skills.bundled.enabled"];

pub(super) struct Program;

impl Driver for Program {
    fn launch(
        &self,
        runtime: &Runtime,
        skills: &mut [Copied<'_>],
        model: Option<&str>,
    ) -> Result<Launch, Error> {
        let mut files = BTreeMap::new();
        // Codex unpacks its own skills into the scratch home.
        skills
            .iter_mut()
            .filter(|copy| !copy.entry.label.ends_with(".system"))
            .for_each(|copy| place(copy, &mut files));
        let home = drive::user_folder("CODEX_HOME", ".codex");
        let user = drive::user_settings(home.as_deref(), "config.toml")?;
        let mut settings = json!({});
        drive::carry(&user, &ACCOUNT_KEYS, &mut settings);
        let profile = &user.get("profiles")[user.get("profile").as_str().unwrap_or_default()];
        ACCOUNT_KEYS
            .iter()
            .filter(|key| !profile[key].is_null())
            .for_each(|key| set(&mut settings, key, profile[key].clone()));
        if let Some((home, catalog)) = home.as_ref().zip(settings["model_catalog_json"].as_str()) {
            settings["model_catalog_json"] = home.join(with_home(catalog.into())).to_string_lossy().into();
        }
        drive::carry(&runtime.host, &LISTING_KEYS, &mut settings);
        let config = toml::to_string(&settings).map_err(|error| {
            Error::usage(format!("Codex's settings cannot be passed on: {error}"), "Correct its config.toml.")
        })?;
        let provider = settings["model_provider"].as_str().unwrap_or_default();
        let address = settings["model_providers"][provider]["base_url"].clone();
        settings["model_providers"] = address;

        let mut arguments = drive::arguments(ARGUMENTS, model);
        arguments.extend(
            OVERRIDES.into_iter().flat_map(|setting| ["-c", setting]).chain(["-"]).map(str::to_owned),
        );
        let link = |name| Some((format!("{CODEX_HOME}/{name}"), home.as_ref()?.join(name)));
        let links: Vec<_> = ["auth.json", ".env"].into_iter().filter_map(link).collect();
        let copies = links.iter().filter_map(|(path, original)| {
            Some((path.clone(), without_refresh_token(std::fs::read(original).ok()?)))
        });
        let skills =
            Files { files: skills.iter().map(|copy| copy.file.clone()).collect(), bundled: Some(".system") };
        Ok(Launch {
            program: "codex",
            install_remedy: "Install Codex: npm install -g @openai/codex",
            login_remedy: "Start `codex` once to renew its login, run `codex login`, or set your provider's key. A login in the system's keyring is out of \
                reach: set cli_auth_credentials_store = \"file\" in ~/.codex/config.toml first.",
            arguments,
            variables: vec![
                ("RUST_LOG", Some(LOG_FILTER)),
                ("NO_COLOR", Some("1")),
                ("CODEX_SQLITE_HOME", None),
            ],
            folders: vec![("HOME", HOME), ("USERPROFILE", HOME), ("CODEX_HOME", CODEX_HOME)],
            files,
            private_files: copies
                .chain([(format!("{CODEX_HOME}/config.toml"), config.into_bytes())])
                .collect(),
            links,
            circumstances: json!([settings, drive::variables(&["OPENAI_BASE_URL"])]).to_string(),
            listener: Box::new(move || {
                Box::new(Stream { skills: skills.clone(), is_logged: false, calls: 0, results: 0 })
            }),
        })
    }

    fn take_tools_away(&self, launch: &mut Launch) {
        let last = launch.arguments.len() - 1;
        let overrides = WRITING_OVERRIDES.into_iter().flat_map(|setting| ["-c", setting]);
        launch.arguments.splice(last..last, overrides.map(str::to_owned));
    }

    /// `$NAME` anywhere, if a skill has that name. A price or a shell variable is no order.
    fn is_manual(&self, intent: &str, names: &[String]) -> bool {
        let is_skill = |word: &str| {
            names.iter().any(|name| name == word) || SYSTEM_SKILLS.iter().any(|(name, _)| *name == word)
        };
        let is_in_name = |c: char| c.is_ascii_alphanumeric() || "_-:".contains(c);
        let mut words = intent.split('$').skip(1).filter_map(|rest| rest.split(|c| !is_in_name(c)).next());
        words.any(|word| is_skill(word) || is_skill(word.trim_end_matches(':')))
    }
}

/// A refresh token works once, so a copy of the login that renewed itself would end the user's own.
fn without_refresh_token(file: Vec<u8>) -> Vec<u8> {
    let Ok(mut login) = serde_json::from_slice::<Value>(&file) else { return file };
    if let Some(token) = login.pointer_mut("/tokens/refresh_token") {
        *token = json!("");
    }
    login.to_string().into_bytes()
}

/// A manifest above a skill gives it the plugin's prefix, so nothing needs installing.
fn place(copy: &mut Copied<'_>, files: &mut BTreeMap<String, Vec<u8>>) {
    let skill = copy.entry.skill;
    let mut root =
        format!("{}/.agents/skills", if copy.entry.label.starts_with("~/") { HOME } else { PROJECT });
    if let Some(plugin) = skill.plugin.as_deref() {
        root = format!("{root}/{}", Copied::path([plugin]));
        // A skill with the plugin's name must not get its prefix.
        root += ".plugin";
        files.insert(
            format!("{root}/.codex-plugin/plugin.json"),
            json!({"name": plugin}).to_string().into_bytes(),
        );
    }
    if !skill.is_command {
        return copy.place(&root, &format!("{}/SKILL.md", copy.folder()), files);
    }
    // As installing the plugin would turn it into a skill.
    let name = copy.entry.folder.clone();
    copy.place(&root, &Copied::path([&name, "SKILL.md"]), files);
    let text = format!(
        "---\nname: {}\ndescription: {}\n---\n",
        yaml::quoted(&name),
        yaml::quoted(&skill.description)
    );
    files.insert(copy.file.clone(), text.into_bytes());
}

struct Stream {
    skills: Files,
    is_logged: bool,
    /// The tool calls of the reply, and how many of them have been dealt with.
    calls: usize,
    results: usize,
}

impl Stream {
    fn event(&self, event: &Value, turn: &mut Turn) -> Next {
        let (item, usage) = (&event["item"], &event["usage"]);
        match event["type"].as_str() {
            // The hook was skipped, and the sandbox alone holds the command.
            Some("item.started" | "item.completed") if item["type"] == "command_execution" => {
                self.command(string(&item["command"]), turn);
                return Next::Kill;
            }
            Some("item.completed") if item["type"] == "agent_message" => {
                string(&item["text"]).clone_into(&mut turn.words);
            }
            Some("turn.completed") => {
                turn.spent.tokens =
                    Tokens::read(usage, &["/input_tokens"], "/cached_input_tokens", "/output_tokens");
                turn.choose(Choice::Nothing);
                return Next::Kill;
            }
            Some("turn.failed") => {
                turn.complaint = event["error"]["message"].as_str().map(str::to_owned);
                return Next::Kill;
            }
            Some("error") => turn.complaint = event["message"].as_str().map(str::to_owned),
            _ => {}
        }
        Next::Listen
    }

    fn log(&mut self, line: &str, turn: &mut Turn) {
        let field = |key: &str| {
            let mut values = line.split(' ').filter_map(|pair| pair.strip_prefix(key)?.strip_prefix('='));
            values.next().map(|value| value.trim_matches('"'))
        };
        let count = |key| field(key)?.parse::<u64>().ok();
        self.is_logged = true;
        turn.spent.model = field("model").map(str::to_owned).or(turn.spent.model.take());
        // The request that warms a connection up has no output.
        if let (Some(input), Some(output @ 1..)) = (count("input_token_count"), count("output_token_count")) {
            turn.spent.tokens =
                Some(Tokens { input, cached_input: count("cached_token_count").unwrap_or(0), output });
        }
        match field("event.name").filter(|_| field("tool_source") == Some("direct")) {
            Some("codex.tool_call_received") => self.calls += 1,
            Some("codex.tool_result_ready") => self.results += 1,
            _ => {}
        }
    }

    fn refusal(&self, call: &str, turn: &mut Turn) -> Next {
        let call = serde_json::Deserializer::from_str(call).into_iter::<Value>().next().and_then(Result::ok);
        let call = call.unwrap_or_default();
        turn.spent.model = call["model"].as_str().map(str::to_owned).or(turn.spent.model.take());
        self.command(
            if call["tool_name"] == "Bash" { string(&call["tool_input"]["command"]) } else { "" },
            turn,
        )
    }

    /// Codex leaves a call's `workdir` out of what it tells a hook, so a bare SKILL.md could be any skill's.
    fn command(&self, command: &str, turn: &mut Turn) -> Next {
        let read = shell::touched(command, ".").read;
        if read.first().is_some_and(|file| file == "./SKILL.md") && !turn.has_skill() {
            turn.choice = None;
            turn.complaint = Some("it read a SKILL.md, and did not say in which folder".to_owned());
            return Next::Kill;
        }
        turn.choose(self.skills.choice(&read));
        Next::Listen
    }
}

impl Listener for Stream {
    fn hear(&mut self, line: &Line, turn: &mut Turn) -> Next {
        match line {
            Line::Output(line) => return self.event(&serde_json::from_str(line).unwrap_or_default(), turn),
            Line::Error(line) => match line.split_once(REFUSED) {
                Some((_, call)) if self.refusal(call, turn) == Next::Kill => return Next::Kill,
                Some(_) => {}
                None if line.contains(LOG) => self.log(line, turn),
                None => return Next::Listen,
            },
        }
        // There is no limit on turns: once every call is refused, Codex would ask its model again.
        let is_dealt_with = self.calls > 0 && self.results >= self.calls;
        if is_dealt_with && turn.spent.tokens.is_some() {
            turn.choose(Choice::OtherTool);
        }
        let is_reply_in = turn.spent.tokens.is_some() && (turn.has_skill() || is_dealt_with);
        if turn.choice.is_some() && (is_reply_in || !self.is_logged) { Next::Kill } else { Next::Forget }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_copy_of_the_login_cannot_renew_itself() {
        let copy = |text: &str| String::from_utf8(super::without_refresh_token(text.into())).unwrap();
        let login = r#"{"tokens":{"access_token":"a","refresh_token":"r"}}"#;
        assert_eq!(copy(login), login.replace(r#""r""#, r#""""#));
        assert_eq!(copy("KEY=1\n"), "KEY=1\n");
    }
}
