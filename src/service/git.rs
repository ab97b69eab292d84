//! A library's files as they were at a revision. Only plumbing runs, so no hook or filter of the repository does.

use std::fs;
use std::io::{self, Write};
use std::path::{Component, Path, PathBuf};
use std::process::{Command, Stdio};

use super::{Error, excerpt};

const SYMLINK: &str = "120000";

pub(crate) struct Revision {
    /// The top of the working tree.
    pub top: PathBuf,
    commit: String,
}

impl Revision {
    /// Where HEAD's history leaves that of `name`, so that others' later work on that branch is no change of ours.
    pub(crate) fn find(folder: &Path, name: &str) -> Result<Self, Error> {
        let top = line(folder, &["rev-parse", "--show-toplevel"]).map_err(|reason| {
            Error::new(
                format!("--since needs git and a repository: {reason}"),
                "Run it in a checkout, or compare with a baseline from `routeval accept`.",
            )
        })?;
        let commit = line(folder, &["rev-parse", "--verify", "--quiet", "--end-of-options", &format!("{name}^{{commit}}")]).map_err(|_| {
            Error::new(format!("git knows no revision `{name}`"), "Name a branch, tag or commit. In CI, fetch the history first: `fetch-depth: 0` on GitHub, `GIT_DEPTH: 0` on GitLab.")
        })?;
        let commit = line(folder, &["merge-base", &commit, "HEAD"]).unwrap_or(commit);
        Ok(Self { top: dunce::canonicalize(&top).unwrap_or(top.into()), commit })
    }

    /// Writes the files that are `wanted`, by path and size, under `to`. Links are written last, so none is followed.
    pub(crate) fn export(&self, to: &Path, wanted: impl Fn(&Path, u64) -> bool) -> Result<(), Error> {
        let failed = |reason: String| {
            Error::new(
                format!("cannot read revision {:.12}: {reason}", self.commit),
                "Fetch it whole, and check the space in the temporary folder.",
            )
        };
        let tree = git(&self.top, &["ls-tree", "-r", "-z", "--long", &self.commit], String::new())
            .map_err(failed)?;
        let tree = String::from_utf8_lossy(&tree);
        let blobs = tree.split('\0').filter_map(|entry| {
            let (facts, path) = entry.split_once('\t')?;
            let [mode, "blob", id, size] = facts.split_whitespace().collect::<Vec<_>>()[..] else {
                return None;
            };
            let (path, size) = (Path::new(path), size.parse::<usize>().ok()?);
            let stays_inside = path.components().all(|part| matches!(part, Component::Normal(_)));
            (stays_inside && (mode == SYMLINK || wanted(path, size as u64))).then_some((
                mode == SYMLINK,
                path,
                id,
                size,
            ))
        });
        let mut blobs: Vec<_> = blobs.collect();
        blobs.sort_by_key(|(is_link, ..)| *is_link);
        let ids = blobs.iter().map(|(_, _, id, _)| format!("{id}\n")).collect();
        let contents = git(&self.top, &["cat-file", "--batch=", "--buffer"], ids).map_err(failed)?;
        let mut rest = &contents[..];
        let folders = blobs
            .iter()
            .try_for_each(|(_, path, ..)| fs::create_dir_all(crate::file::parent(&to.join(path))));
        folders.map_err(|error| failed(error.to_string()))?;
        for (is_link, path, _, size) in blobs {
            // Each stands between two line ends.
            let content = rest.get(1..=size).ok_or_else(|| failed("git lacks one of its files".into()))?;
            rest = rest.get(size + 2..).unwrap_or_default();
            let written = if is_link {
                link(&String::from_utf8_lossy(content), &to.join(path))
            } else {
                fs::write(to.join(path), content)
            };
            written.map_err(|error| failed(error.to_string()))?;
        }
        Ok(())
    }
}

#[cfg(unix)]
fn link(target: &str, path: &Path) -> io::Result<()> {
    std::os::unix::fs::symlink(target, path)
}

/// As git checks a link out where links need a privilege.
#[cfg(not(unix))]
fn link(target: &str, path: &Path) -> io::Result<()> {
    fs::write(path, target)
}

fn line(folder: &Path, arguments: &[&str]) -> Result<String, String> {
    git(folder, arguments, String::new()).map(|output| String::from_utf8_lossy(&output).trim_end().to_owned())
}

fn git(folder: &Path, arguments: &[&str], input: String) -> Result<Vec<u8>, String> {
    let mut command = Command::new("git");
    command
        .args(arguments)
        .current_dir(folder)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    let mut child = command.spawn().map_err(|error| format!("cannot start git: {error}"))?;
    let stdin = child.stdin.take();
    let output = std::thread::scope(|scope| {
        scope.spawn(|| stdin.map(|mut stdin| stdin.write_all(input.as_bytes())));
        child.wait_with_output()
    });
    let output = output.map_err(|error| error.to_string())?;
    if output.status.success() {
        Ok(output.stdout)
    } else {
        Err(excerpt(&String::from_utf8_lossy(&output.stderr)))
    }
}
