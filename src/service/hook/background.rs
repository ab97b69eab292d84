//! A second routeval that checks and builds the index, and goes on after the hook's deadline.

use std::io;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

/// Makes a hook's command line build this library's index, and do nothing else.
const VARIABLE: &str = "ROUTEVAL_HOOK_BUILDS";

#[derive(Debug)]
pub(crate) struct Build(Child);

impl Build {
    /// Needs no `Consent`: it is this program with this command line, which no setting can change.
    pub(crate) fn start(library: &Path) -> io::Result<Self> {
        let mut command = Command::new(std::env::current_exe()?);
        command.args(std::env::args_os().skip(1)).env(VARIABLE, library);
        // The agent waits until the hook's pipes close, and may end the hook's process group.
        command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(&mut command, 0);
        command.spawn().map(Self)
    }

    /// The library to index, if this process was started for that.
    pub(crate) fn asked_for() -> Option<PathBuf> {
        crate::service::cache::path_from(VARIABLE)
    }

    /// Whether it succeeded; `None` while it runs.
    pub(crate) fn result(&mut self) -> Option<bool> {
        self.0.try_wait().map_or(Some(false), |status| status.map(|status| status.success()))
    }
}
