//! Runs Codex in a scratch home, with a hook that refuses every tool.

mod stream;

use std::collections::BTreeMap;

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::listing::SYSTEM_SKILLS;
use super::{DESCRIPTIONS_KEY, TOKENS_KEY, WINDOW_KEY};
use crate::runtime::Runtime;
use crate::runtime::drive::{self, Copied, Driver};
use crate::runtime::host::set;
use crate::service::agent::{Launch, Occasion, PROJECT, REFUSAL, Start};
use crate::service::cache::hex;
use crate::service::with_home;
use crate::text::Role;
use crate::{Error, yaml};
use stream::{LOG_FILTER, Stream};

const HOME: &str = "home";
const CODEX_HOME: &str = "home/.codex";

const ARGUMENTS: &str = "exec --json --ephemeral --skip-git-repo-check";

/// Holds each new request until it is told to go on, since Codex would send it before it could be stopped.
/// The wait is bounded: from a server that counts no tokens, only the next request shows that a reply is complete.
const WAIT: &str = r#"grep -q '"sampling".*"attempt_number":1,' || exit 0; i=0; until rm "$ROUTEVAL_TURN/go" 2>/dev/null || [ $i = 150 ]; do i=$((i+1)); sleep 0.02; done"#;

const OVERRIDES: [&str; 7] = [
    "project_doc_max_bytes=0",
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
        arguments.extend(overrides(OVERRIDES));
        let mut links = drive::links(CODEX_HOME, home.as_deref(), &["auth.json", ".env"]);
        let copies = links.iter().filter_map(|(path, original)| {
            Some((path.clone(), without_refresh_token(std::fs::read(original).ok()?)))
        });
        let private_files =
            copies.chain([(format!("{CODEX_HOME}/config.toml"), config.into_bytes())]).collect();
        // Left out are the user's skills and settings, and what a hook's shell would run at its start.
        links.extend(drive::rest_of_home(
            HOME,
            &[".codex", ".agents", ".profile", ".bash", ".zsh", ".zprofile", ".zlog"],
        ));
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
            private_files,
            links,
            circumstances: json!([settings, drive::variables(&["OPENAI_BASE_URL"])]).to_string(),
            start: Box::new(start),
        })
    }

    fn take_tools_away(&self, launch: &mut Launch) {
        launch.arguments.extend(overrides(WRITING_OVERRIDES));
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

fn overrides(settings: impl IntoIterator<Item = impl Into<String>>) -> impl Iterator<Item = String> {
    settings.into_iter().flat_map(|setting| ["-c".to_owned(), setting.into()])
}

fn start(occasion: &Occasion<'_>) -> Start {
    let mut arguments: Vec<_> = overrides(hooks(occasion).into_iter().chain(sandbox(occasion))).collect();
    let mut files = vec![(occasion.folder.join("go"), String::new())];
    if !occasion.question.before.is_empty() {
        let (id, time) = (drive::uuid(occasion.number), drive::EARLIER);
        let project = occasion.top.join(PROJECT);
        let head = json!({"id": id, "timestamp": time, "cwd": project.to_string_lossy(), "originator": "routeval", "cli_version": "0"});
        let messages = occasion.question.before.iter().map(|turn| {
            let kind = if turn.role == Role::User { "input_text" } else { "output_text" };
            let content = json!([{"type": kind, "text": turn.text}]);
            ("response_item", json!({"type": "message", "role": turn.role, "content": content}))
        });
        let records = [("session_meta", head)].into_iter().chain(messages);
        let records =
            records.map(|(kind, payload)| json!({"timestamp": time, "type": kind, "payload": payload}));
        let path = format!("{CODEX_HOME}/sessions/2026/01/01/rollout-2026-01-01T00-00-00-{id}.jsonl");
        files.push((occasion.top.join(path), drive::json_lines(records)));
        arguments.extend(["resume".to_owned(), id]);
    }
    arguments.push("-".to_owned());
    Start { arguments, files, listener: Box::new(Stream::new()) }
}

/// The settings for the hooks that refuse, wait and offer. On Windows, Codex runs them in PowerShell.
fn hooks(occasion: &Occasion<'_>) -> Vec<String> {
    let (refuse, offer) = match cfg!(windows) {
        true => (
            format!("[Console]::Error.Write('{REFUSAL} ' + [Console]::In.ReadToEnd()); exit 2"),
            "[Console]::OpenStandardOutput().Write(($b = [IO.File]::ReadAllBytes($env:ROUTEVAL_TURN + '/offer.json')), 0, $b.Length)",
        ),
        false => (format!("printf '{REFUSAL} ' >&2; cat >&2; exit 2"), r#"cat "$ROUTEVAL_TURN/offer.json""#),
    };
    let offer = occasion.question.offer.as_ref().map(|_| ("UserPromptSubmit", "user_prompt_submit", offer));
    let wait = cfg!(unix).then_some(("PreModelRequest", "pre_model_request", WAIT));
    let source =
        if cfg!(windows) { r"C:\<session-flags>\config.toml" } else { "/<session-flags>/config.toml" };
    let (mut settings, mut trusted) = (Vec::new(), Vec::new());
    for (event, label, command) in
        [("PreToolUse", "pre_tool_use", &*refuse)].into_iter().chain(wait).chain(offer)
    {
        settings
            .push(format!(r#"hooks.{event}=[{{hooks=[{{type="command",command={}}}]}}]"#, json!(command)));
        // Codex silently skips a hook unless it is told this hash: of the definition, with defaults and sorted keys.
        let handler = json!({"async": false, "command": command, "timeout": 600, "type": "command"});
        let hash = hex(&Sha256::digest(json!({"event_name": label, "hooks": [handler]}).to_string()));
        trusted
            .push(format!(r#"{}={{trusted_hash="sha256:{hash}"}}"#, json!(format!("{source}:{label}:0:0"))));
    }
    settings.push(format!("hooks.state={{{}}}", trusted.join(",")));
    settings
}

/// Should the hook fail, a command finds only the copied skills, and no shell to run in. Codex's sandbox for
/// Windows cannot keep a command from reading.
fn sandbox(occasion: &Occasion<'_>) -> Vec<String> {
    if cfg!(windows) {
        return vec![r#"sandbox_mode="read-only""#.to_owned()];
    }
    let readable = [PROJECT.to_owned(), format!("{HOME}/.agents"), format!("{CODEX_HOME}/skills")]
        .map(|folder| format!(r#"{}="read""#, json!(occasion.top.join(folder).to_string_lossy())));
    let profile = format!("permissions.skills.filesystem={{{}}}", readable.join(","));
    vec![profile, r#"default_permissions="skills""#.to_owned()]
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
    // Codex reads a project's skills through its sandbox, and silently lists none where that cannot start, as in Docker.
    let mut root = format!("{HOME}/.agents/skills");
    if let Some(plugin) = skill.plugin.as_deref() {
        root = format!("{root}/{}", Copied::path([plugin]));
        // A skill with the plugin's name must not get its prefix.
        root += ".plugin";
        files.insert(
            format!("{root}/.codex-plugin/plugin.json"),
            json!({"name": plugin}).to_string().into_bytes(),
        );
    }
    if skill.is_skill() {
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
