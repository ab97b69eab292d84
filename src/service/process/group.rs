//! A program that is ended together with all that it started, and the clearing up after a signal.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::sync::{Condvar, Mutex, MutexGuard, OnceLock, PoisonError};
use std::thread::Builder;
use std::time::Instant;

use super::{GRACE, lines, wait_briefly};
use crate::service::Consent;

/// What a signal must not leave behind.
struct Live {
    groups: Vec<u32>,
    folders: Vec<PathBuf>,
    guards: usize,
    is_interrupted: bool,
}

static LIVE: Mutex<Live> =
    Mutex::new(Live { groups: Vec::new(), folders: Vec::new(), guards: 0, is_interrupted: false });
static GUARD_DROPPED: Condvar = Condvar::new();

fn live() -> MutexGuard<'static, Live> {
    LIVE.lock().unwrap_or_else(PoisonError::into_inner)
}

/// While one exists, a signal ends the programs but waits for this thread, which can keep what they said.
pub(in crate::service) struct SignalGuard(());

impl SignalGuard {
    pub(in crate::service) fn raise() -> Self {
        watch_signals();
        unless_interrupted().guards += 1;
        Self(())
    }
}

impl Drop for SignalGuard {
    fn drop(&mut self) {
        live().guards -= 1;
        GUARD_DROPPED.notify_all();
        drop(unless_interrupted());
    }
}

/// After a signal it never returns, or the run would report the programs' end as their fault.
fn unless_interrupted() -> MutexGuard<'static, Live> {
    GUARD_DROPPED.wait_while(live(), |live| live.is_interrupted).unwrap_or_else(PoisonError::into_inner)
}

/// What the process says before a watched signal ends it.
pub(crate) static LAST_WORDS: OnceLock<fn()> = OnceLock::new();

/// On Windows the console tells every program.
#[cfg(not(unix))]
pub(in crate::service) fn watch_signals() {}

/// A group of its own does not get the terminal's signals.
#[cfg(unix)]
pub(in crate::service) fn watch_signals() {
    use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};

    static WATCHING: std::sync::Once = std::sync::Once::new();
    WATCHING.call_once(|| {
        let watched = [SIGINT, SIGQUIT, SIGTERM].into_iter().chain((!ignores_hangup()).then_some(SIGHUP));
        let Ok(mut signals) = signal_hook::iterator::Signals::new(watched) else { return };
        std::thread::spawn(move || {
            let Some(signal) = signals.forever().next() else { return };
            let mut live = live();
            live.is_interrupted = true;
            live.groups.iter().copied().for_each(kill_group);
            let waited = GUARD_DROPPED.wait_timeout_while(live, 10 * GRACE, |live| live.guards > 0);
            let (live, _) = waited.unwrap_or_else(PoisonError::into_inner);
            live.folders.iter().for_each(|folder| _ = fs::remove_dir_all(folder));
            LAST_WORDS.get().into_iter().for_each(|say| say());
            _ = signal_hook::low_level::emulate_default_handler(signal);
        });
    });
}

/// As under `nohup`, which a handler would undo. Safe Rust cannot ask, but a child inherits the choice.
#[cfg(unix)]
fn ignores_hangup() -> bool {
    Command::new("/bin/sh").args(["-c", "kill -HUP $$"]).output().is_ok_and(|ended| ended.status.success())
}

#[cfg(unix)]
fn kill_group(leader: u32) {
    use rustix::process::{Pid, Signal, kill_process_group};

    _ = Pid::from_raw(leader.cast_signed()).map(|leader| kill_process_group(leader, Signal::KILL));
}

#[cfg(not(unix))]
fn kill_group(leader: u32) {
    _ = Command::new("taskkill").args(["/F", "/T", "/PID", &leader.to_string()]).output();
}

/// A temporary folder that only this user can read, and that a signal removes too.
pub(in crate::service) struct Scratch {
    folder: PathBuf,
    /// Tells other runs that the folder is in use.
    _lock: File,
}

const SCRATCH_PREFIX: &str = "routeval-";
const SCRATCH_LOCK: &str = ".routeval-lock";

/// Those of runs that could not clear up: one that was killed, or whose console Windows closed.
fn remove_abandoned_folders() {
    for entry in fs::read_dir(std::env::temp_dir()).into_iter().flatten().flatten() {
        let is_scratch = entry.file_name().to_string_lossy().starts_with(SCRATCH_PREFIX)
            && entry.file_type().is_ok_and(|kind| kind.is_dir());
        let lock = entry.path().join(SCRATCH_LOCK);
        if is_scratch && lock.is_file() && File::open(lock).is_ok_and(|lock| lock.try_lock().is_ok()) {
            _ = fs::remove_dir_all(entry.path());
        }
    }
}

impl Scratch {
    pub(in crate::service) fn new() -> io::Result<Self> {
        remove_abandoned_folders();
        let mut builder = tempfile::Builder::new();
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
        let folder = builder.prefix(SCRATCH_PREFIX).tempdir()?;
        // It gets its name only once it is held, and never on a file system without locks.
        let unnamed = folder.path().join(".routeval-new");
        let lock = File::create_new(&unnamed)?;
        _ = lock.lock().and_then(|()| fs::rename(unnamed, folder.path().join(SCRATCH_LOCK)));
        let folder = folder.keep();
        live().folders.push(folder.clone());
        Ok(Self { folder, _lock: lock })
    }

    pub(in crate::service) fn path(&self) -> &Path {
        &self.folder
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        let mut live = live();
        live.folders.retain(|folder| *folder != self.folder);
        _ = fs::remove_dir_all(&self.folder);
    }
}

pub(crate) enum Line {
    Output(String),
    Error(String),
}

/// Why no more lines come.
pub(in crate::service) enum Silence {
    Ended,
    TimedOut,
}

/// A program in a process group of its own. Dropping it ends the program and its children.
pub(super) struct Leader {
    pub child: Child,
    is_killed: bool,
}

impl Leader {
    /// With a pipe for each of its three streams.
    pub(super) fn start(_: Consent, _: &SignalGuard, mut command: Command) -> io::Result<Self> {
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(&mut command, 0);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        // Under the lock, so that a signal finds either no program or its number.
        let mut live = live();
        let child =
            if live.is_interrupted { Err(io::ErrorKind::Interrupted.into()) } else { command.spawn() }?;
        live.groups.push(child.id());
        Ok(Self { child, is_killed: false })
    }

    pub(super) fn kill(&mut self) {
        // By a second call, the number may be another program's.
        if std::mem::replace(&mut self.is_killed, true) {
            return;
        }
        // Windows finds the children through a living leader, and soon reuses a dead one's number.
        if cfg!(unix) || matches!(self.child.try_wait(), Ok(None)) {
            kill_group(self.child.id());
        }
        live().groups.retain(|leader| *leader != self.child.id());
        _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

impl Drop for Leader {
    fn drop(&mut self) {
        self.kill();
    }
}

/// A program that gets all its input at once. Dropping it ends the program and its children.
pub(in crate::service) struct Group {
    leader: Leader,
    lines: Receiver<Line>,
}

impl Group {
    /// The program gets `input`, and then the end of its input.
    pub(in crate::service) fn start(
        consent: Consent,
        guard: &SignalGuard,
        command: Command,
        input: &str,
    ) -> io::Result<Self> {
        let mut leader = Leader::start(consent, guard, command)?;
        let pipes = (leader.child.stdin.take(), leader.child.stdout.take(), leader.child.stderr.take());
        let (output, heard) = mpsc::sync_channel(0);
        let (group, errors, input) = (Self { leader, lines: heard }, output.clone(), input.to_owned());
        let (Some(mut stdin), Some(stdout), Some(stderr)) = pipes else {
            return Err(io::ErrorKind::BrokenPipe.into());
        };
        let text = |line: Vec<u8>| String::from_utf8_lossy(line.trim_ascii()).into_owned();
        Builder::new().spawn(move || stdin.write_all(input.as_bytes()))?;
        Builder::new()
            .spawn(move || lines(stdout).try_for_each(|line| output.send(Line::Output(text(line)))))?;
        Builder::new()
            .spawn(move || lines(stderr).try_for_each(|line| errors.send(Line::Error(text(line)))))?;
        Ok(group)
    }

    pub(in crate::service) fn next_line(&mut self, deadline: Instant) -> Result<Line, Silence> {
        loop {
            let left = deadline.checked_duration_since(Instant::now()).ok_or(Silence::TimedOut)?;
            // A grandchild may hold the pipes open after the program has gone.
            let has_ended = !matches!(self.leader.child.try_wait(), Ok(None));
            match self.lines.recv_timeout(left.min(GRACE)) {
                Ok(line) => return Ok(line),
                Err(RecvTimeoutError::Timeout) if !has_ended => {}
                Err(_) => return Err(Silence::Ended),
            }
        }
    }

    /// Gives the program a moment to end by itself.
    pub(in crate::service) fn wait(&mut self) -> Option<ExitStatus> {
        wait_briefly(&mut self.leader.child)
    }
}
