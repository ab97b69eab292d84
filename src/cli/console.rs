//! Standard input, standard output for results, and standard error for progress and errors.

use std::io::{self, IsTerminal, Write};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use anstream::{AutoStream, ColorChoice};
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

use crate::Error;
use crate::file;
use crate::privacy::redact;
use crate::progress::Progress;
use crate::report::terminal::{RED, Terminal, safe, without_ci_commands};
use crate::service::client::ledger;

/// Work that is over sooner shows no progress bar.
const PATIENCE: Duration = Duration::from_secs(1);

/// The width and colours of standard output.
pub(super) fn terminal() -> Terminal {
    let stdout = io::stdout();
    let columns =
        std::env::var("COLUMNS").ok().and_then(|columns| columns.parse().ok()).filter(|width| *width > 0);
    let width = columns
        .or_else(|| terminal_size::terminal_size_of(&stdout).map(|(width, _)| usize::from(width.0)))
        .unwrap_or(Terminal::PLAIN.width);
    // On Windows, making the stream is what switches the console to escape codes.
    let color = stdout.is_terminal()
        && matches!(AutoStream::auto(stdout).current_choice(), ColorChoice::Always | ColorChoice::AlwaysAnsi);
    Terminal { width: width.clamp(40, 120), color }
}

static DROPS_RESULTS: AtomicBool = AtomicBool::new(false);

/// From now on, [`print`] writes nothing.
pub(super) fn drop_results() {
    DROPS_RESULTS.store(true, Ordering::Relaxed);
}

/// Writes a result. A reader that has closed the pipe is no error.
pub(super) fn print(text: &str) -> Result<(), Error> {
    if DROPS_RESULTS.load(Ordering::Relaxed) {
        return Ok(());
    }
    let mut stdout = io::stdout().lock();
    match stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(Error::usage(
            format!("cannot write the result: {error}"),
            "Check where standard output leads.",
        )),
        _ => Ok(()),
    }
}

/// Writes the library's own text: byte for byte to a program, and harmless to a terminal.
pub(super) fn print_exactly(text: &str) -> Result<(), Error> {
    match io::stdout().is_terminal() {
        true => print(&text.lines().map(|line| safe(line) + "\n").collect::<String>()),
        false => print(text),
    }
}

/// All of standard input; nothing when it is a terminal.
pub(super) fn piped_input() -> Result<String, Error> {
    if io::stdin().is_terminal() {
        return Ok(String::new());
    }
    let read = file::read_within(io::stdin(), 0, file::DATA_LIMIT).and_then(file::decode);
    Ok(read.map_err(|source| Error::Read { path: "standard input".into(), source })?.text)
}

/// A remark beside the result.
pub(super) fn notice(message: &str) {
    let _ = writeln!(io::stderr(), "{}", harmless(message));
}

/// What the calls to a model have taken, if there is a model to ask.
pub(super) fn bill() {
    ledger::take_bill().iter().for_each(|bill| notice(bill));
}

pub(super) fn error(error: &Error) {
    let message = crate::report::hint::with_path(&error.to_string(), false);
    let _ = writeln!(anstream::stderr(), "{RED}error:{RED:#} {}", harmless(&message));
}

fn harmless(message: &str) -> String {
    let message = redact::message(message);
    without_ci_commands(message.lines().map(safe).collect::<Vec<_>>().join("\n"))
}

/// A progress bar that appears once the work has taken a second, and is gone when dropped.
pub(super) struct Bar {
    bar: ProgressBar,
    started: Instant,
    shown: AtomicBool,
}

impl Bar {
    pub(super) fn new() -> Self {
        let style = ProgressStyle::with_template("{msg} {wide_bar} {human_pos}/{human_len}, {eta} left");
        let bar = ProgressBar::hidden().with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()));
        Self { bar, started: Instant::now(), shown: AtomicBool::new(false) }
    }

    fn show_when_due(&self) {
        if self.started.elapsed() > PATIENCE && !self.shown.swap(true, Ordering::Relaxed) {
            self.bar.set_draw_target(ProgressDrawTarget::stderr());
        }
    }
}

impl Progress for Bar {
    fn start(&self, label: &str, total: u64) {
        self.show_when_due();
        self.bar.reset();
        self.bar.set_length(total);
        self.bar.set_message(safe(label).into_owned());
    }

    fn advance(&self, steps: u64) {
        self.show_when_due();
        self.bar.inc(steps);
    }

    fn announce(&self, message: &str) {
        self.bar.suspend(|| notice(message));
    }
}

impl Drop for Bar {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}
