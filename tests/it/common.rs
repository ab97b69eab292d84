//! A scratch library, and the real binary run inside it.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use serde_json::Value;

pub struct Library {
    folder: tempfile::TempDir,
}

impl Library {
    pub fn empty() -> Self {
        Self { folder: tempfile::Builder::new().prefix("routeval").tempdir().unwrap() }
    }

    /// Three skills with triggers, and no fixtures.
    pub fn small() -> Self {
        let library = Self::empty();
        library.skill(
            "gift-advisor",
            "Suggest presents for a birthday or a wedding.",
            &["gift idea", "housewarming"],
        );
        library.skill(
            "flight-tracker",
            "Report delays, gates and landing times of planes.",
            &["track my flight", "flight status"],
        );
        library.skill("calendar", "Schedule, move and cancel meetings.", &["my schedule", "book a meeting"]);
        library
    }

    /// A copy of `fixtures/assistant`.
    pub fn example() -> Self {
        Self::copy_of("fixtures/assistant")
    }

    /// A copy of one of the project's folders.
    pub fn copy_of(folder: &str) -> Self {
        let library = Self::empty();
        copy(&Path::new(env!("CARGO_MANIFEST_DIR")).join(folder), library.folder.path());
        library
    }

    pub fn path(&self, relative: &str) -> PathBuf {
        self.folder.path().join(relative)
    }

    pub fn write(&self, relative: &str, content: impl AsRef<[u8]>) -> &Self {
        let path = self.path(relative);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
        self
    }

    pub fn read(&self, relative: &str) -> String {
        fs::read_to_string(self.path(relative)).unwrap()
    }

    /// Writes `skills/NAME/SKILL.md`. The triggers start on its fifth line.
    pub fn skill(&self, name: &str, description: &str, triggers: &[&str]) -> &Self {
        let triggers: String =
            triggers.iter().map(|trigger| format!("  - {}\n", Value::from(*trigger))).collect();
        let description = Value::from(description);
        let text =
            format!("---\nname: {name}\ndescription: {description}\ntriggers:\n{triggers}---\n# {name}\n");
        self.write(&format!("skills/{name}/SKILL.md"), text)
    }

    /// Writes `routing-eval.jsonl` from intents and their skills; an empty skill makes a null case.
    pub fn cases(&self, cases: &[(&str, &str)]) -> &Self {
        let line = |(intent, skill): &(&str, &str)| {
            format!(
                "{}\n",
                serde_json::json!({"intent": intent, "expected_skill": (!skill.is_empty()).then_some(skill)})
            )
        };
        self.write("routing-eval.jsonl", cases.iter().map(line).collect::<String>())
    }

    /// The binary, in the library's folder, and cut off from this machine's home and CI.
    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_routeval"));
        command.args(args).current_dir(self.folder.path()).stdin(Stdio::null());
        command.env("HOME", self.path("home")).env("USERPROFILE", self.path("home"));
        command.env("LOCALAPPDATA", self.path("home/.cache"));
        // Zeroing huge pages is a tenth of the time of a process as short as these.
        command.env("MIMALLOC_ALLOW_THP", "0");
        for variable in [
            "GITHUB_ACTIONS",
            "GITHUB_STEP_SUMMARY",
            "NO_COLOR",
            "XDG_CACHE_HOME",
            "ROUTEVAL_CACHE_DIR",
            "GBRAIN_SKILLS_DIR",
            "OPENCLAW_WORKSPACE",
            "CLAUDE_CONFIG_DIR",
            "CODEX_HOME",
            "COPILOT_HOME",
            "GEMINI_CLI_HOME",
            "XDG_DATA_HOME",
            "PI_CODING_AGENT_DIR",
            "PI_CODING_AGENT_SESSION_DIR",
        ] {
            command.env_remove(variable);
        }
        command
    }

    pub fn run(&self, args: &[&str]) -> Ran {
        self.command(args).output().unwrap().into()
    }

    /// Runs with `--format json`, and parses what it prints.
    pub fn json(&self, args: &[&str]) -> Value {
        self.run(&[args, &["--format", "json"]].concat()).json()
    }
}

fn copy(from: &Path, to: &Path) {
    fs::create_dir_all(to).unwrap();
    for entry in fs::read_dir(from).unwrap().map(Result::unwrap) {
        if entry.path().is_dir() {
            copy(&entry.path(), &to.join(entry.file_name()));
        } else {
            fs::copy(entry.path(), to.join(entry.file_name())).unwrap();
        }
    }
}

#[derive(Debug)]
pub struct Ran {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl From<Output> for Ran {
    fn from(output: Output) -> Self {
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self { code: output.status.code().unwrap(), stdout: text(output.stdout), stderr: text(output.stderr) }
    }
}

impl Ran {
    #[track_caller]
    pub fn exits(&self, code: i32) -> &Self {
        assert_eq!(self.code, code, "stdout:\n{}\nstderr:\n{}", self.stdout, self.stderr);
        self
    }

    /// Asserts that either stream has `words`, wherever its lines wrap.
    #[track_caller]
    pub fn says(&self, words: &str) -> &Self {
        assert!(self.has(words), "no {words:?} in stdout:\n{}\nstderr:\n{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn never_says(&self, words: &str) -> &Self {
        assert!(!self.has(words), "{words:?} in stdout:\n{}\nstderr:\n{}", self.stdout, self.stderr);
        self
    }

    fn has(&self, words: &str) -> bool {
        let unwrapped = |text: &str| text.split_whitespace().collect::<Vec<_>>().join(" ");
        [&self.stdout, &self.stderr].into_iter().any(|stream| unwrapped(stream).contains(&unwrapped(words)))
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout)
            .unwrap_or_else(|error| panic!("{error} in:\n{}\nstderr:\n{}", self.stdout, self.stderr))
    }
}

/// The strings of a JSON array.
pub fn strings(array: &Value) -> Vec<&str> {
    array.as_array().unwrap().iter().map(|item| item.as_str().unwrap()).collect()
}

/// One field of each object in a JSON array.
pub fn column<'a>(array: &'a Value, field: &str) -> Vec<&'a Value> {
    array.as_array().unwrap().iter().map(|item| &item[field]).collect()
}

/// Each case's outcome under `router`, from a record.
pub fn outcomes<'a>(record: &'a Value, router: &str) -> Vec<&'a str> {
    column(&record["cases"], "results")
        .into_iter()
        .map(|results| results[router]["outcome"].as_str().unwrap())
        .collect()
}
