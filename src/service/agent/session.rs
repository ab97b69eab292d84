//! An agent's program in its scratch folder, and one turn of it.

use std::collections::{BTreeMap, VecDeque};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};
use std::{env, fs, io};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Call;
use super::fault::Fault;
use crate::file;
use crate::service::cache::{self, Key};
use crate::service::process::group::{Group, Line, Scratch, SignalGuard, Silence};
use crate::service::{Consent, Error, excerpt};

/// Where in the scratch folder the program runs.
pub(crate) const PROJECT: &str = "project";
const TEMPORARY: &str = "tmp";

const VERSION_TIMEOUT: Duration = Duration::from_secs(60);

/// How many of the last lines of standard error may explain a crash.
const LAST_WORDS: usize = 20;

/// How to run one agent on one library. Paths are from the top of the scratch folder.
pub(crate) struct Launch {
    /// A bare name, to be found on PATH.
    pub program: &'static str,
    pub install_remedy: &'static str,
    pub login_remedy: &'static str,
    pub arguments: Vec<String>,
    /// On top of the user's environment. `None` removes one.
    pub variables: Vec<(&'static str, Option<&'static str>)>,
    /// Variables that name a folder in the scratch folder.
    pub folders: Vec<(&'static str, &'static str)>,
    pub files: BTreeMap<String, Vec<u8>>,
    /// Files that may hold a key. A new key changes no answer, so they do not count for the cache.
    pub private_files: BTreeMap<String, Vec<u8>>,
    /// The user's files that the program must be able to renew, such as its login.
    pub links: Vec<(String, PathBuf)>,
    /// What else decides the answers: the listing's settings, and the user's model and provider.
    pub circumstances: String,
    pub listener: Box<dyn Fn() -> Box<dyn Listener> + Send + Sync>,
}

/// Reads what the program prints in one turn.
pub(crate) trait Listener {
    fn hear(&mut self, line: &Line, turn: &mut Turn) -> Next;
}

#[derive(PartialEq, Eq)]
pub(crate) enum Next {
    Listen,
    /// The line is routine, and explains no crash.
    Forget,
    /// The program is about to end by itself.
    LetEnd,
    Kill,
}

/// What is known of a turn so far.
#[derive(Default)]
pub(crate) struct Turn {
    pub choice: Option<Choice>,
    /// The model's last message.
    pub words: String,
    /// The latest complaint. A choice outweighs it, since agents try again.
    pub complaint: Option<String>,
    pub tokens: Option<Tokens>,
    pub cost_usd: Option<f64>,
    pub model: Option<String>,
}

/// What the model did first. It holds none of the model's words, which could repeat the intent.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Choice {
    /// One of the launch's `files`.
    Skill(String),
    /// A skill that the agent ships with, or that does not exist.
    OtherSkill,
    OtherTool,
    Nothing,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Tokens {
    /// The cached ones included.
    pub input: u64,
    pub cached_input: u64,
    pub output: u64,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Answer {
    pub choice: Choice,
    pub tokens: Option<Tokens>,
    pub cost_usd: Option<f64>,
    pub model: Option<String>,
    pub microseconds: u64,
    /// What a reader made of the model's words, or why they are of no use. The words are never kept.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub meaning: Option<Result<Value, String>>,
}

impl Turn {
    /// Of the calls in one reply, the first that loads a skill counts.
    pub(crate) fn choose(&mut self, choice: Choice) {
        if !self.has_skill() && (self.choice.is_none() || choice != Choice::Nothing) {
            self.choice = Some(choice);
        }
    }

    pub(crate) fn has_skill(&self) -> bool {
        matches!(self.choice, Some(Choice::Skill(_) | Choice::OtherSkill))
    }
}

pub(super) struct Session {
    consent: Consent,
    launch: Launch,
    program: PathBuf,
    scratch: Scratch,
    pub version: String,
    /// A hash of all that decides an answer, but for the request.
    pub identity: Key,
}

impl Session {
    pub(super) fn open(consent: Consent, launch: Launch) -> Result<Self, Error> {
        let program = which::which(launch.program).ok().and_then(|found| std::path::absolute(found).ok());
        let program = program.ok_or_else(|| {
            Error::new(format!("`{}` is not on PATH", launch.program), launch.install_remedy)
        })?;
        let shield = SignalGuard::raise();
        let scratch =
            Scratch::new(&shield).and_then(|scratch| lay_out(&launch, scratch.path()).map(|()| scratch));
        let scratch = scratch.map_err(|error| {
            let problem = format!("cannot copy the library to {}: {error}", file::display(&env::temp_dir()));
            Error::new(problem, "Make room there, or set TMPDIR to another folder.")
        })?;
        let mut session =
            Self { consent, launch, program, scratch, version: String::new(), identity: Key::default() };
        session.version = session.ask_version(&shield).map_err(|why| {
            let problem = format!("`{} --version` gave no version: {why}", file::display(&session.program));
            Error::new(problem, session.launch.install_remedy)
        })?;
        let Launch { program, arguments, files, circumstances, .. } = &session.launch;
        let texts = [*program, &session.version, circumstances]
            .into_iter()
            .chain(arguments.iter().map(String::as_str));
        let files = files.iter().flat_map(|(path, content)| [path.as_bytes(), content]);
        session.identity = cache::digest(&texts.map(str::as_bytes).chain(files).collect::<Vec<_>>());
        Ok(session)
    }

    fn start(&self, shield: &SignalGuard, arguments: &[String], input: &str) -> io::Result<Group> {
        let (top, mut command) = (self.scratch.path(), Command::new(&self.program));
        command.args(arguments).current_dir(top.join(PROJECT)).env("PWD", top.join(PROJECT));
        command.envs(["TMPDIR", "TEMP", "TMP"].map(|name| (name, top.join(TEMPORARY))));
        command.envs(self.launch.folders.iter().map(|(name, folder)| (name, top.join(folder))));
        for (name, value) in &self.launch.variables {
            match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
        Group::start(self.consent, shield, command, input)
    }

    fn ask_version(&self, shield: &SignalGuard) -> Result<String, String> {
        let mut group =
            self.start(shield, &["--version".to_owned()], "").map_err(|error| error.to_string())?;
        let (deadline, mut version, mut said) = (Instant::now() + VERSION_TIMEOUT, None, String::new());
        let number = |line: &str| {
            let mut words = line.split_whitespace().map(|word| word.trim_start_matches('v'));
            words
                .find(|word| word.starts_with(|c: char| c.is_ascii_digit()) && word.contains('.'))
                .map(excerpt)
        };
        while let Ok(line) = group.next_line(deadline) {
            match line {
                Line::Output(line) => version = version.or_else(|| number(&line)),
                Line::Error(line) => said = line,
            }
        }
        match group.wait() {
            Some(status) if status.success() => {
                version.or_else(|| number(&said)).ok_or("it printed none".to_owned())
            }
            Some(status) => Err(format!("it ended ({status}) {}", excerpt(&said)).trim_end().to_owned()),
            None => Err("it did not end".to_owned()),
        }
    }

    pub(super) fn ask(
        &self,
        shield: &SignalGuard,
        call: &Call<'_>,
        timeout: Duration,
    ) -> Result<Answer, Fault> {
        let (launch, program, started) = (&self.launch, self.launch.program, Instant::now());
        let group = self.start(shield, &launch.arguments, call.intent);
        let mut group =
            group.map_err(|error| Fault::passing(format!("cannot start `{program}`: {error}")))?;
        let (mut listener, mut turn, mut last_words) =
            ((launch.listener)(), Turn::default(), VecDeque::new());
        let silence = loop {
            let line = match group.next_line(started + timeout) {
                Ok(line) => line,
                Err(silence) => break Some(silence),
            };
            match (listener.hear(&line, &mut turn), line) {
                (Next::Listen, Line::Error(line)) => last_words.push_back(line),
                (Next::Listen | Next::Forget, _) => {}
                (Next::LetEnd, _) => break Some(Silence::Ended),
                (Next::Kill, _) => break None,
            }
            if last_words.len() > LAST_WORDS {
                last_words.pop_front();
            }
        };
        let microseconds = started.elapsed().as_micros() as u64;
        let status = if matches!(silence, Some(Silence::Ended)) { group.wait() } else { None };
        drop(group);
        let Turn { choice, words, complaint, tokens, cost_usd, model } = turn;
        if let Some(choice) = choice {
            let meaning = call.read.as_ref().map(|read| match choice {
                Choice::Nothing => read(&words),
                _ => Err("the model called a tool, and wrote no reply".to_owned()),
            });
            return Ok(Answer { choice, tokens, cost_usd, model, microseconds, meaning });
        }
        let has_timed_out = matches!(silence, Some(Silence::TimedOut));
        // A slow program's warnings say nothing of why it is slow.
        let said: Vec<_> = complaint
            .clone()
            .map_or(if has_timed_out { Vec::new() } else { last_words.into() }, |said| vec![said]);
        let lasting = said.iter().find_map(|said| Fault::lasting(launch, said));
        let what = match status {
            _ if has_timed_out => format!("gave no answer within timeout = {} s", timeout.as_secs_f64()),
            Some(status) if complaint.is_none() => format!("ended without an answer ({status})"),
            _ => "failed".to_owned(),
        };
        let cause = said.last().map(|said| format!(": {}", excerpt(said))).unwrap_or_default();
        Err(lasting.unwrap_or_else(|| Fault::passing(format!("`{program}` {what}{cause}"))))
    }
}

fn lay_out(launch: &Launch, top: &Path) -> io::Result<()> {
    // A repository of its own ends the agent's search of the folders above.
    let repository = [".git/objects", ".git/refs"].map(|folder| format!("{PROJECT}/{folder}"));
    let folders =
        launch.folders.iter().map(|(_, folder)| *folder).chain(repository.iter().map(String::as_str));
    folders.chain([TEMPORARY]).try_for_each(|folder| fs::create_dir_all(top.join(folder)))?;
    fs::write(top.join(PROJECT).join(".git/HEAD"), "ref: refs/heads/main\n")?;
    for (path, content) in launch.files.iter().chain(&launch.private_files) {
        let path = top.join(path);
        fs::create_dir_all(file::parent(&path))?;
        fs::write(path, content)?;
    }
    for (path, original) in launch.links.iter().filter(|(_, original)| original.is_file()) {
        #[cfg(unix)]
        std::os::unix::fs::symlink(std::path::absolute(original)?, top.join(path))?;
        // On Windows a symbolic link takes a privilege.
        #[cfg(not(unix))]
        fs::hard_link(original, top.join(path))?;
    }
    Ok(())
}
