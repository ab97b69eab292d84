//! Paths, and how reports show them.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

/// The folder that holds `path`, also for `.`, `..` and a bare name.
pub(crate) fn parent(path: &Path) -> PathBuf {
    match (path.file_name(), path.parent()) {
        (Some(_), Some(parent)) if parent.as_os_str().is_empty() => PathBuf::from("."),
        (Some(_), Some(parent)) => parent.to_owned(),
        _ => path.join(".."),
    }
}

/// The last component of `path`, or nothing.
pub(crate) fn name(path: &Path) -> String {
    path.file_name().map(|name| name.to_string_lossy().into_owned()).unwrap_or_default()
}

/// The extension of `path` in lower case, or nothing.
pub(crate) fn extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

/// Whether two paths lead to one file of one name.
pub(crate) fn is_same(a: &Path, b: &Path) -> bool {
    a == b
        || (a.file_name() == b.file_name()
            && dunce::canonicalize(a).is_ok_and(|a| dunce::canonicalize(b).is_ok_and(|b| a == b)))
}

/// A path as reports show it: with forward slashes, and relative when it is under the working folder.
pub(crate) fn display(path: &Path) -> String {
    static WORKING_FOLDER: LazyLock<Option<PathBuf>> = LazyLock::new(|| std::env::current_dir().ok());
    let relative = WORKING_FOLDER
        .as_deref()
        .filter(|folder| folder.parent().is_some())
        .and_then(|folder| path.strip_prefix(folder).ok())
        .unwrap_or(path);
    let shown = relative.strip_prefix(".").unwrap_or(relative).to_string_lossy();
    if shown.is_empty() {
        return ".".to_owned();
    }
    shown.replace(std::path::MAIN_SEPARATOR, "/")
}

/// The top of the Git repository that holds `folder`, with symlinks resolved.
pub(crate) fn repository_of(folder: &Path) -> Option<PathBuf> {
    dunce::canonicalize(folder)
        .ok()?
        .ancestors()
        .find(|above| above.join(".git").exists())
        .map(Path::to_owned)
}

/// A [`display`]ed path as a CI service wants it: from the top of the repository, if it is a file there.
pub(crate) fn in_repository(shown: &str) -> String {
    static TOP: LazyLock<Option<PathBuf>> = LazyLock::new(|| {
        repository_of(Path::new("."))
            .or_else(|| dunce::canonicalize(std::env::var_os("GITHUB_WORKSPACE")?).ok())
    });
    let real = dunce::canonicalize(shown).ok();
    let relative = real.as_deref().zip(TOP.as_deref()).and_then(|(real, top)| real.strip_prefix(top).ok());
    relative.map_or_else(|| shown.to_owned(), display)
}

/// The path with its symlinks followed, or as given where it leads nowhere.
pub(crate) fn real(path: &Path) -> PathBuf {
    dunce::canonicalize(path).unwrap_or_else(|_| path.to_owned())
}
