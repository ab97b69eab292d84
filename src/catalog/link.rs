//! Links that no agent can follow.

use std::path::{Path, PathBuf};

use crate::diagnostic::{Code, Diagnostic, Source};
use crate::file;

/// No link's target is longer.
const LONGEST_TARGET: u64 = 4096;

/// Whether anything stands at `path`, be it a link that leads nowhere.
pub(crate) fn is_present(path: &Path) -> bool {
    path.symlink_metadata().is_ok()
}

/// Where a file leads that holds nothing but a path. Git writes such a file for a link where links are off.
pub(super) fn target_in_text(path: &Path) -> Option<PathBuf> {
    let text = String::from_utf8(file::read_bytes(path, LONGEST_TARGET).ok()?).ok()?;
    let written = Some(text.trim_end()).filter(|written| !written.is_empty())?;
    Some(file::parent(path).join(written)).filter(|target| target.exists())
}

/// A warning with this `code`, if a link at `path` leads nowhere or was checked out as text.
pub(crate) fn link_fault(path: &Path, code: Code) -> Option<Diagnostic> {
    let (message, help) = match path.exists() {
        false if path.is_symlink() => {
            ("this symlink leads nowhere", "Point it at what it stands for, or put that here instead.")
        }
        true if path.is_file() && target_in_text(path).is_some() => (
            "git checked this symlink out as a text file, which no agent follows",
            "Run `git config core.symlinks true` and check it out again, or commit a real link or a copy.",
        ),
        _ => return None,
    };
    Some(Diagnostic::warning(code, Source::of(path), message, help))
}
