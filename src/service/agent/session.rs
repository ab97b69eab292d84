//! An agent's program in its scratch folder, and one turn of it.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};
use std::{env, fs, io};

use serde_json::json;

use super::{Choice, Launch, Next, PROJECT, Settings, Turn, fault};
use crate::file;
use crate::service::cache::{self, Key};
use crate::service::client::{Backend, Fault, Prompt, Reply, Spent};
use crate::service::process::group::{Group, Line, Scratch, SignalGuard, Silence};
use crate::service::{Consent, Error, excerpt};
use crate::text::Redactor;

const TEMPORARY: &str = "tmp";

const VERSION_TIMEOUT: Duration = Duration::from_secs(60);

/// How many of the last lines of standard error may explain a crash.
const LAST_ERROR_LINES: usize = 20;

pub(crate) struct Session {
    consent: Consent,
    launch: Launch,
    program: PathBuf,
    scratch: Scratch,
    timeout: Duration,
    pub version: String,
    /// A hash of all that decides an answer, but for the request.
    identity: Key,
}

impl Session {
    /// Finds the program, lays out its scratch folder and asks for its version. No model is called.
    pub(crate) fn open(
        consent: Consent,
        mut launch: Launch,
        settings: &Settings,
        redactor: &Redactor,
    ) -> Result<Self, Error> {
        for (_, skill) in launch.files.iter_mut().filter(|(path, _)| path.ends_with(".md")) {
            if let Some(redacted) = redactor.yaml(&String::from_utf8_lossy(skill)) {
                *skill = redacted.into_bytes();
            }
        }
        let program = which::which(launch.program).ok().and_then(|found| std::path::absolute(found).ok());
        let program = program.ok_or_else(|| {
            Error::new(format!("`{}` is not on PATH", launch.program), launch.install_remedy)
        })?;
        let guard = SignalGuard::raise();
        let scratch = Scratch::new().and_then(|scratch| lay_out(&launch, scratch.path()).map(|()| scratch));
        let scratch = scratch.map_err(|error| {
            let problem = format!("cannot copy the library to {}: {error}", file::display(&env::temp_dir()));
            Error::new(problem, "Make room there, or set TMPDIR to another folder.")
        })?;
        let timeout = Duration::from_secs_f64(settings.timeout);
        let mut session = Self {
            consent,
            launch,
            program,
            scratch,
            timeout,
            version: String::new(),
            identity: Key::default(),
        };
        session.version = session.ask_version(&guard).map_err(|why| {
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

    fn start(&self, guard: &SignalGuard, arguments: &[String], input: &str) -> io::Result<Group> {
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
        Group::start(self.consent, guard, command, input)
    }

    fn ask_version(&self, guard: &SignalGuard) -> Result<String, String> {
        let mut group =
            self.start(guard, &["--version".to_owned()], "").map_err(|error| error.to_string())?;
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
}

/// An agent takes one message.
fn joined(prompt: &Prompt, message: &str) -> String {
    if prompt.text.is_empty() { message.to_owned() } else { format!("{}\n\n{message}", prompt.text) }
}

impl Backend for Session {
    fn cache_name(&self) -> &'static str {
        "agent-v1"
    }

    fn key(&self, prompt: &Prompt, message: &str, repeat: u32, round: u64) -> Key {
        let input = joined(prompt, message);
        cache::digest(&[&self.identity, input.as_bytes(), &repeat.to_le_bytes(), &round.to_le_bytes()])
    }

    fn ask(&self, prompt: &Prompt, message: &str, spent: &mut Spent) -> Result<Reply, Fault> {
        let (launch, program, timeout) = (&self.launch, self.launch.program, self.timeout);
        let (guard, started) = (SignalGuard::raise(), Instant::now());
        let group = self.start(&guard, &launch.arguments, &joined(prompt, message));
        let mut group =
            group.map_err(|error| Fault::Unavailable(format!("cannot start `{program}`: {error}")))?;
        let (mut listener, mut turn, mut last_errors) =
            ((launch.listener)(), Turn::default(), VecDeque::new());
        let silence = loop {
            let line = match group.next_line(started + timeout) {
                Ok(line) => line,
                Err(silence) => break Some(silence),
            };
            match (listener.hear(&line, &mut turn), line) {
                (Next::Listen, Line::Error(line)) => last_errors.push_back(line),
                (Next::Listen | Next::Forget, _) => {}
                (Next::LetEnd, _) => break Some(Silence::Ended),
                (Next::Kill, _) => break None,
            }
            if last_errors.len() > LAST_ERROR_LINES {
                last_errors.pop_front();
            }
        };
        turn.spent.microseconds = started.elapsed().as_micros() as u64;
        let status = if matches!(silence, Some(Silence::Ended)) { group.wait() } else { None };
        drop(group);
        let Turn { choice, words, complaint, .. } = turn;
        *spent = turn.spent;
        if let Some(choice) = choice {
            let tool_calls = Vec::from_iter((choice != Choice::Nothing).then(|| json!(choice)));
            return Ok(Reply { text: words, tool_calls, cut_off: false, _guard: Some(guard) });
        }
        let has_timed_out = matches!(silence, Some(Silence::TimedOut));
        // A slow program's warnings say nothing of why it is slow.
        let said: Vec<_> = complaint
            .clone()
            .map_or(if has_timed_out { Vec::new() } else { last_errors.into() }, |said| vec![said]);
        let fatal = said.iter().find_map(|said| fault::fatal(launch, said));
        let what = match status {
            _ if has_timed_out => format!("gave no answer within timeout = {} s", timeout.as_secs_f64()),
            Some(status) if complaint.is_none() => format!("ended without an answer ({status})"),
            _ => "failed".to_owned(),
        };
        let cause = said.last().map(|said| format!(": {}", excerpt(said))).unwrap_or_default();
        Err(fatal.map_or_else(|| Fault::Unavailable(format!("`{program}` {what}{cause}")), Fault::Fatal))
    }
}

fn lay_out(launch: &Launch, top: &Path) -> io::Result<()> {
    // A repository of its own ends the agent's search of the folders above.
    let repository = [".git/objects", ".git/refs"].map(|folder| format!("{PROJECT}/{folder}"));
    let folders =
        launch.folders.iter().map(|(_, folder)| *folder).chain(repository.iter().map(String::as_str));
    folders.chain([TEMPORARY]).try_for_each(|folder| fs::create_dir_all(top.join(folder)))?;
    fs::write(top.join(PROJECT).join(".git/HEAD"), "ref: refs/heads/main\n")?;
    #[cfg(unix)]
    use std::os::unix::fs::symlink;
    #[cfg(windows)]
    use std::os::windows::fs::symlink_file as symlink;
    // Never a hard link: Codex spends its refresh token, and then refuses to save the next one to such a file.
    for (path, original) in launch.links.iter().filter(|(_, original)| original.is_file()) {
        _ = symlink(std::path::absolute(original)?, top.join(path));
    }
    for (path, content) in launch.files.iter().chain(&launch.private_files) {
        let path = top.join(path);
        if !path.is_symlink() {
            fs::create_dir_all(file::parent(&path))?;
            fs::write(path, content)?;
        }
    }
    Ok(())
}
