//! Runs opencode for one turn in a scratch home, with a plugin that refuses every tool.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde_json::{Value, json};

use crate::Error;
use crate::runtime::Runtime;
use crate::runtime::drive::{self, Copied, Driver, Loads};
use crate::runtime::host::{HostSettings, Scope};
use crate::runtime::transcript::format::string;
use crate::runtime::transcript::shell;
use crate::service::agent::{Launch, Line, Listener, Next, Occasion, PROJECT, REFUSAL, Start, Turn};
use crate::service::client::Tokens;

const CONFIG: &str = "config/opencode";

/// Without a title, it would ask the model for one.
const ARGUMENTS: &str = "run --format json --title routeval";

const PLUGIN: &str = include_str!("turn.js");

/// Taken from the user's settings, never from the project's: some name a package or a host.
const ACCOUNT_KEYS: [&str; 4] = ["model", "provider", "enabled_providers", "disabled_providers"];

const BUNDLED: [&str; 1] = ["customize-opencode"];

pub(super) struct Program;

impl Driver for Program {
    fn launch(&self, _: &Runtime, skills: &mut [Copied<'_>], model: Option<&str>) -> Result<Launch, Error> {
        // With these two, it does not fetch a package that the plugin has no need of.
        let lock = r#"{"packages":{"":{"dependencies":{"@opencode-ai/plugin":"*"}}}}"#;
        let own = [("node_modules/.keep", ""), ("package-lock.json", lock), ("plugins/turn.js", PLUGIN)];
        let mut files = BTreeMap::from(own.map(|(path, text)| (format!("{CONFIG}/{path}"), text.into())));
        for copy in skills.iter_mut() {
            copy.place(
                &format!("{PROJECT}/.agents/skills"),
                &format!("{}/SKILL.md", copy.folder()),
                &mut files,
            );
        }
        let mut settings =
            json!({"autoupdate": false, "snapshot": false, "share": "disabled", "permission": {"*": "ask"}});
        drive::carry(&user_settings()?, &ACCOUNT_KEYS, &mut settings);
        let providers = settings["provider"].as_object().into_iter().flatten();
        let providers: Vec<_> =
            providers.map(|(name, it)| json!([name, it["options"]["baseURL"], it["models"]])).collect();
        let circumstances = json!([settings["model"], providers]).to_string();
        // Only the plugin enables them again, so no model is asked without it. Some commands need no permission.
        let providers = std::mem::replace(&mut settings["enabled_providers"], json!([]));

        let mut links = drive::links("data/opencode", data_folder().as_deref(), &["auth.json"]);
        links.extend(drive::rest_of_home("home", &[".opencode", ".claude", ".agents"]));
        let unset = [
            "OPENCODE_CONFIG",
            "OPENCODE_CONFIG_CONTENT",
            "OPENCODE_CONFIG_DIR",
            "OPENCODE_PERMISSION",
            "OPENCODE_PURE",
            "OPENCODE_AUTO_SHARE",
            "OPENCODE_DISABLE_EXTERNAL_SKILLS",
        ];
        let loads = Loads::of(skills, &BUNDLED);
        Ok(Launch {
            program: "opencode",
            install_remedy: "Install opencode: npm install -g opencode-ai",
            login_remedy: "Run `opencode auth login`, or set your provider's key.",
            arguments: drive::arguments(ARGUMENTS, model),
            variables: unset
                .map(|name| (name, None))
                .into_iter()
                .chain([("OPENCODE_DB", Some(":memory:"))])
                .collect(),
            folders: vec![
                ("HOME", "home"),
                ("USERPROFILE", "home"),
                ("XDG_CONFIG_HOME", "config"),
                ("XDG_DATA_HOME", "data"),
            ],
            files,
            private_files: [(format!("{CONFIG}/opencode.json"), settings.to_string().into_bytes())].into(),
            links,
            circumstances,
            start: Box::new(move |occasion| start(occasion, &providers, loads.clone())),
        })
    }

    /// A tool that is denied outright is kept from the model.
    fn take_tools_away(&self, launch: &mut Launch) {
        launch.variables.push(("OPENCODE_PERMISSION", Some(r#"{"*":"deny"}"#)));
    }
}

/// Where it keeps its login and its sessions.
pub(super) fn data_folder() -> Option<PathBuf> {
    Some(drive::user_folder("XDG_DATA_HOME", ".local/share")?.join("opencode"))
}

/// From all that opencode reads outside a project, the later over the earlier.
fn user_settings() -> Result<HostSettings, Error> {
    let named = |variable| std::env::var_os(variable).map(PathBuf::from);
    let files_in = |folder: Option<PathBuf>| {
        ["config.json", "opencode.json", "opencode.jsonc"].map(|name| Some(folder.as_ref()?.join(name)))
    };
    let usual = drive::user_folder("XDG_CONFIG_HOME", ".config").map(|folder| folder.join("opencode"));
    let files = files_in(usual)
        .into_iter()
        .chain([named("OPENCODE_CONFIG")])
        .chain(files_in(named("OPENCODE_CONFIG_DIR")));
    let files = files.flatten().filter(|file| file.is_file()).map(|file| (file, Scope::Home));
    let mut settings = HostSettings::read(files.collect(), &Default::default())?;
    let inline = std::env::var("OPENCODE_CONFIG_CONTENT").ok().and_then(|text| json5::from_str(&text).ok());
    settings.merge(inline.unwrap_or_default());
    Ok(settings)
}

fn start(occasion: &Occasion<'_>, providers: &Value, loads: Loads) -> Start {
    let given = json!({"refusal": REFUSAL, "before": occasion.question.before, "providers": providers});
    let files = vec![(occasion.folder.join("turn.json"), given.to_string())];
    Start { arguments: Vec::new(), files, listener: Box::new(Stream { loads, is_calling: false }) }
}

struct Stream {
    loads: Loads,
    is_calling: bool,
}

impl Listener for Stream {
    fn hear(&mut self, line: &Line, turn: &mut Turn<'_>) -> Next {
        let Line::Output(line) = line else { return Next::Listen };
        let event: Value = serde_json::from_str(line).unwrap_or_default();
        let (part, error) = (&event["part"], &event["error"]["data"]);
        match string(&event["type"]) {
            "model" => turn.spent.model = event["model"].as_str().map(str::to_owned),
            "step_start" => turn.words.clear(),
            "text" => turn.words += string(&part["text"]),
            "tool_use" => {
                self.is_calling = true;
                let given = |key: &str| string(&part["state"]["input"][key]);
                match string(&part["tool"]) {
                    "skill" => turn.call(self.loads.find(|name| name == given("name"))),
                    "read" => turn.read(&shell::skill_files(given("filePath"), "")),
                    "bash" => turn.read(&shell::touched(given("command"), given("workdir")).read),
                    _ => turn.call(None),
                }
            }
            "step_finish" => {
                let (usage, inputs) = (&part["tokens"], ["/input", "/cache/read", "/cache/write"]);
                let thinking = usage["reasoning"].as_u64().unwrap_or(0);
                let tokens = Tokens::read(usage, &inputs, "/cache/read", "/output");
                // It says 0 for a model whose price it does not know.
                let cost = part["cost"].as_f64().filter(|cost| *cost > 0.0);
                turn.request(
                    tokens.map(|tokens| Tokens { output: tokens.output.saturating_add(thinking), ..tokens }),
                    cost,
                );
                match std::mem::take(&mut self.is_calling) {
                    true if turn.end_reply() => {}
                    true => return Next::GoOn,
                    false if part["reason"] == "stop" => turn.finish(),
                    false => {
                        turn.complaint = Some(format!("the reply was cut off ({})", string(&part["reason"])))
                    }
                }
                return Next::Kill;
            }
            "retry" => {
                turn.request(None, None);
                turn.complaint = event["message"].as_str().map(str::to_owned);
            }
            // Before the plugin has named a model, opencode says only that something was unexpected.
            "error" if turn.spent.model.is_none() => {
                turn.complaint =
                    Some("its model was not found, or it did not load routeval's plugin".to_owned());
            }
            "error" => {
                turn.request(None, None);
                turn.complaint = Some(drive::complaint(&error["statusCode"], &error["message"]));
            }
            _ => {}
        }
        Next::Listen
    }
}
