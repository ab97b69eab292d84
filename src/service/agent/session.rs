//! An agent's program in its scratch folder, and one turn of it.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};
use std::{env, fs, io};

use serde_json::json;

use super::{
    Choice, Launch, Listener, Next, Occasion, PROJECT, Question, Rules, SCRATCH, Settings, Start,
    TURN_VARIABLE, Turn, fault,
};
use crate::service::cache::{self, Key};
use crate::service::client::{Backend, Fault, Prompt, Reply, Spent};
use crate::service::process::group::{Group, Line, Scratch, SignalGuard, Silence};
use crate::service::{Consent, Error, excerpt};
use crate::text::Redactor;
use crate::{dry_run, file};

const TEMPORARY: &str = "tmp";

const VERSION_TIMEOUT: Duration = Duration::from_secs(60);

/// How many of the last lines of standard error may explain a crash.
const LAST_ERROR_LINES: usize = 20;

pub(crate) struct Session {
    consent: Consent,
    launch: Launch,
    /// `None` for a model that is only to write. With rules, each message is a [`Question`] as JSON.
    rules: Option<Rules>,
    turns: AtomicUsize,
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
        rules: Option<Rules>,
        settings: &Settings,
        redactor: &Redactor,
    ) -> Result<Self, Error> {
        for (_, skill) in launch.files.iter_mut().filter(|(path, _)| path.ends_with(".md")) {
            if let Some(redacted) = redactor.yaml(&String::from_utf8_lossy(skill)) {
                *skill = redacted.into_bytes();
            }
        }
        let program = which::which(launch.program).ok().and_then(|found| std::path::absolute(found).ok());
        // A dry run starts no turn, so it needs no program.
        let is_missing = program.is_none();
        let program = program.or(dry_run::is_on().then(PathBuf::new)).ok_or_else(|| {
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
            rules,
            turns: AtomicUsize::new(0),
            program,
            scratch,
            timeout,
            version: String::new(),
            identity: Key::default(),
        };
        let version = if is_missing { Ok("(not installed)".to_owned()) } else { session.ask_version(&guard) };
        session.version = version.map_err(|why| {
            let problem = format!("`{} --version` gave no version: {why}", file::display(&session.program));
            Error::new(problem, session.launch.install_remedy)
        })?;
        let Launch { program, arguments, files, circumstances, .. } = &session.launch;
        let rules =
            json!(session.rules.as_ref().map(|rules| (rules.max_replies, &rules.always_on))).to_string();
        let texts = [*program, &session.version, circumstances, &rules]
            .into_iter()
            .chain(arguments.iter().map(String::as_str));
        let files = files.iter().flat_map(|(path, content)| [path.as_bytes(), content]);
        session.identity = cache::digest(&texts.map(str::as_bytes).chain(files).collect::<Vec<_>>());
        Ok(session)
    }

    fn command(&self) -> Command {
        let (top, mut command) = (self.scratch.path(), Command::new(&self.program));
        command.current_dir(top.join(PROJECT)).env("PWD", top.join(PROJECT));
        command.envs(["TMPDIR", "TEMP", "TMP"].map(|name| (name, top.join(TEMPORARY))));
        command.envs(self.launch.folders.iter().map(|(name, folder)| (name, top.join(folder))));
        for (name, value) in &self.launch.variables {
            match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
        command
    }

    /// Starts the program on `question`, and gives the turn's folder too.
    fn start(
        &self,
        guard: &SignalGuard,
        question: &Question,
        max_replies: u32,
    ) -> io::Result<(Group, Box<dyn Listener>, PathBuf)> {
        let (top, number) = (self.scratch.path(), self.turns.fetch_add(1, Ordering::Relaxed));
        let folder = top.join(format!("turns/{number}"));
        let Start { arguments, files, listener } =
            (self.launch.start)(&Occasion { question, max_replies, top, folder: &folder, number });
        let quoted = json!(top.to_string_lossy()).to_string();
        let offer =
            question.offer.as_deref().unwrap_or_default().replace(SCRATCH, &quoted[1..quoted.len() - 1]);
        let own = [(folder.join("offer.json"), offer), (folder.join("open"), String::new())];
        for (path, content) in own.into_iter().chain(files) {
            fs::create_dir_all(file::parent(&path))?;
            fs::write(path, content)?;
        }
        let mut command = self.command();
        command.args(&self.launch.arguments).args(arguments).env(TURN_VARIABLE, &folder);
        Ok((Group::start(self.consent, guard, command, &question.text)?, listener, folder))
    }

    fn ask_version(&self, guard: &SignalGuard) -> Result<String, String> {
        let mut command = self.command();
        command.arg("--version");
        let mut group = Group::start(self.consent, guard, command, "").map_err(|error| error.to_string())?;
        let (deadline, mut version, mut said) = (Instant::now() + VERSION_TIMEOUT, None, String::new());
        let number = |line: &str| {
            let mut words =
                line.split_whitespace().map(|word| word.trim_start_matches('v').trim_end_matches('.'));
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

    fn ask(
        &self,
        prompt: &Prompt,
        message: &str,
        spent: &mut Spent,
        _: &dyn Fn(f64),
    ) -> Result<Reply, Fault> {
        let (launch, program, timeout) = (&self.launch, self.launch.program, self.timeout);
        let (guard, started) = (SignalGuard::raise(), Instant::now());
        let (text, one_reply) = (joined(prompt, message), Rules::one_reply());
        let (question, rules) = match &self.rules {
            Some(rules) => (serde_json::from_str(&text).expect("a router sends a question"), rules),
            None => (Question { text, ..Question::default() }, &one_reply),
        };
        let question = Question { before: prompt.before.to_vec(), ..question };
        let (mut group, mut listener, folder) = self
            .start(&guard, &question, rules.max_replies)
            .map_err(|error| Fault::Unavailable(format!("cannot start `{program}`: {error}")))?;
        let (mut turn, mut last_errors) = (Turn::new(rules), VecDeque::new());
        let silence = loop {
            let line = match group.next_line(started + timeout) {
                Ok(line) => line,
                Err(silence) => break Some(silence),
            };
            match (listener.hear(&line, &mut turn), line) {
                (Next::Listen, Line::Error(line)) => last_errors.push_back(line),
                (Next::Listen | Next::Forget, _) => {}
                (Next::GoOn, _) => _ = fs::write(folder.join("go"), ""),
                (Next::Stop, _) => _ = fs::remove_file(folder.join("open")),
                (Next::LetEnd, _) => break Some(Silence::Ended),
                (Next::Kill, _) => break None,
            }
            if last_errors.len() > LAST_ERROR_LINES {
                last_errors.pop_front();
            }
        };
        silence.iter().for_each(|_| listener.end(&mut turn));
        turn.spent.microseconds = started.elapsed().as_micros() as u64;
        let status = if matches!(silence, Some(Silence::Ended)) { group.wait() } else { None };
        drop(group);
        _ = fs::remove_dir_all(folder);
        let tool_calls =
            turn.choice().map(|choice| Vec::from_iter((*choice != Choice::default()).then(|| json!(choice))));
        let Turn { words, complaint, .. } = turn;
        *spent = turn.spent;
        // Some servers count a reply only once it is over, and the agent then gives the sum alone.
        let mean_input = spent.tokens.map(|tokens| tokens.input / u64::from(spent.replies.max(1)));
        spent.first_input = spent.first_input.or(mean_input);
        if let Some(tool_calls) = tool_calls {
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
    let symlink = |original: PathBuf, link: PathBuf| match original.is_dir() {
        true => std::os::windows::fs::symlink_dir(original, link),
        false => std::os::windows::fs::symlink_file(original, link),
    };
    // Never a hard link: Codex spends its refresh token, and then refuses to save the next one to such a file.
    for (path, original) in launch.links.iter().filter(|(_, original)| original.exists()) {
        fs::create_dir_all(file::parent(&top.join(path)))?;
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
