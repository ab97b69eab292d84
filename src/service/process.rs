//! A child process that is asked one line at a time, and can never block its caller for long.
//!
//! Each pipe has a thread. None is joined, because a grandchild may hold a pipe open for ever.

pub(super) mod group;

pub(crate) use group::LAST_WORDS;

use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::Path;
use std::process::{Child, Command, ExitStatus};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread::{self, Builder};
use std::time::{Duration, Instant};

use self::group::{Leader, SignalGuard};
use super::{Consent, excerpt};
use crate::file::MIB;

const LONGEST_LINE: u64 = 16 * MIB;

/// How long a program may take to exit once its pipes are closed.
const GRACE: Duration = Duration::from_secs(1);

pub(crate) struct Process {
    leader: Leader,
    /// Dropping it closes the program's input.
    input: Option<Sender<String>>,
    output: Receiver<Vec<u8>>,
    /// Gets the last line of standard error when that closes.
    last_stderr_line: Receiver<String>,
}

impl Process {
    /// `command` is the program and its arguments, and `folder` is absolute.
    pub(crate) fn start(consent: Consent, command: &[String], folder: &Path) -> io::Result<Self> {
        let (program, arguments) = command.split_first().ok_or(io::ErrorKind::InvalidInput)?;
        // Platforms disagree on whether a relative program is found before or after the change of folder.
        let is_path = Path::new(program).components().count() > 1;
        let mut command = Command::new(if is_path { folder.join(program) } else { program.into() });
        command.args(arguments).current_dir(folder);
        let mut leader = Leader::start(consent, &SignalGuard::raise(), command)?;
        let pipes = (leader.child.stdin.take(), leader.child.stdout.take(), leader.child.stderr.take());
        let (input, requests) = mpsc::channel();
        // Unbuffered, so that a program that floods its output is held up rather than stored.
        let (answers, output) = mpsc::sync_channel(0);
        let (stderr_sender, last_stderr_line) = mpsc::channel();
        let process = Self { leader, input: Some(input), output, last_stderr_line };
        let (Some(mut stdin), Some(stdout), Some(stderr)) = pipes else {
            return Err(io::ErrorKind::BrokenPipe.into());
        };
        Builder::new()
            .spawn(move || requests.iter().try_for_each(|line| stdin.write_all(line.as_bytes())))?;
        Builder::new().spawn(move || lines(stdout).try_for_each(|line| answers.send(line)))?;
        Builder::new().spawn(move || {
            lines(stderr).last().map(|line| stderr_sender.send(excerpt(&String::from_utf8_lossy(&line))))
        })?;
        Ok(process)
    }

    /// Sends `message` as one line, and returns the next line that the program prints.
    pub(crate) fn exchange(
        &mut self,
        message: &serde_json::Value,
        timeout: Duration,
    ) -> Result<String, String> {
        self.send(message);
        self.receive(timeout)
    }

    /// A program that is gone shows later, as a closed output.
    pub(super) fn send(&self, message: &serde_json::Value) {
        let _ = self.input.as_ref().map(|input| input.send(format!("{message}\n")));
    }

    /// The next line that the program prints. A fault ends the program.
    pub(super) fn receive(&mut self, timeout: Duration) -> Result<String, String> {
        let fault = match self.output.recv_timeout(timeout) {
            Ok(line) if line.len() as u64 >= LONGEST_LINE => {
                format!("the program printed a line of more than {} MiB", LONGEST_LINE / MIB)
            }
            Ok(line) => match String::from_utf8(line) {
                Ok(line) => return Ok(line.trim_start_matches('\u{feff}').to_owned()),
                Err(_) => "the program printed a line that is not UTF-8".to_owned(),
            },
            Err(RecvTimeoutError::Timeout) => {
                format!(
                    "the program gave no answer in {} s (does it flush each line?)",
                    timeout.as_secs_f64()
                )
            }
            Err(RecvTimeoutError::Disconnected) => self.cause_of_silence(),
        };
        self.kill();
        Err(fault)
    }

    fn cause_of_silence(&mut self) -> String {
        let Some(status) = wait_briefly(&mut self.leader.child) else {
            return "the program closed its output".to_owned();
        };
        let last_stderr_line = self.last_stderr_line.recv_timeout(GRACE).map(|line| format!(": {line}"));
        format!("the program ended ({status}){}", last_stderr_line.unwrap_or_default())
    }

    /// Ends the program and all that it started.
    pub(crate) fn kill(&mut self) {
        self.leader.kill();
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.input = None;
        // The leader is dropped next, which ends whatever is left.
        wait_briefly(&mut self.leader.child);
    }
}

fn wait_briefly(child: &mut Child) -> Option<ExitStatus> {
    let started = Instant::now();
    loop {
        match child.try_wait() {
            Ok(None) if started.elapsed() < GRACE => thread::sleep(Duration::from_millis(2)),
            status => return status.ok().flatten(),
        }
    }
}

/// The lines that are not blank. One over the limit comes in pieces.
fn lines(pipe: impl Read) -> impl Iterator<Item = Vec<u8>> {
    let mut reader = BufReader::new(pipe);
    let next = move || {
        let mut line = Vec::new();
        let length = reader.by_ref().take(LONGEST_LINE).read_until(b'\n', &mut line).ok()?;
        (length > 0).then_some(line)
    };
    std::iter::from_fn(next).filter(|line| !line.trim_ascii().is_empty())
}
