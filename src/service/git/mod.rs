//! Asks git about a repository. Only plumbing runs, so no hook does, and the repository is left as it is.

mod export;

use std::io::{self, BufRead, BufReader, Seek, Write};
use std::path::{Component, Path, PathBuf};
use std::process::{Command, Stdio};

pub(crate) use export::{Export, Kind, State};

use super::{Error, excerpt};
use crate::file;

/// Git sets these for its hooks. They would have any folder taken for the top of the hook's repository.
const REPOSITORY_VARIABLES: [&str; 5] =
    ["GIT_DIR", "GIT_COMMON_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY"];

const FETCH_HISTORY: &str = "In a shallow clone, fetch the history first: `git fetch --unshallow`, \
                             `fetch-depth: 0` on GitHub, or `GIT_DEPTH: 0` on GitLab.";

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
        let refused = |problem| {
            Error::new(
                problem,
                format!(
                    "Name a branch, tag or commit that `git log` accepts, such as `main`. {FETCH_HISTORY}"
                ),
            )
        };
        let named = format!("{name}^{{commit}}");
        let named = line(folder, &["rev-parse", "--verify", "--quiet", "--end-of-options", &named])
            .map_err(|_| refused(format!("git knows no revision `{name}`")))?;
        // While a merge is under way, the working tree holds the work of both its sides.
        let commit = line(folder, &["merge-base", &named, "HEAD", "MERGE_HEAD"])
            .or_else(|_| line(folder, &["merge-base", &named, "HEAD"]))
            .map_err(|_| refused(format!("git finds no commit that `{name}` and HEAD have in common")))?;
        Ok(Self { top: file::real(Path::new(&top)), commit })
    }

    /// `path` from the top, with no link inside the repository followed; `None` if it lies outside.
    pub(crate) fn relative(&self, path: &Path) -> Option<PathBuf> {
        relative(&self.top, path)
    }
}

/// Those of `paths` that the repository of `folder` ignores, themselves or through a link. Outside a repository, none.
pub(crate) fn ignored(folder: &Path, paths: &[PathBuf]) -> Vec<PathBuf> {
    let Some(top) = file::repository_of(folder) else { return Vec::new() };
    let mut entries = foldhash::HashSet::default();
    each_ignored(&top, |entry| entries.extend([entry])).ok();
    let is_ignored = |path: &Path| {
        relative(&top, path).is_some_and(|path| path.ancestors().any(|it| entries.contains(it)))
    };
    paths.iter().filter(|path| is_ignored(path) || is_ignored(&file::real(path))).cloned().collect()
}

/// The texts that a file had in the last few commits that changed it, the newest first. Outside a repository, none.
pub(crate) fn earlier_versions(path: &Path) -> impl Iterator<Item = String> + use<> {
    let path = file::real(path);
    let (folder, name) = (file::parent(&path), format!("./{}", file::name(&path)));
    let commits = line(&folder, &["rev-list", "--max-count=10", "HEAD", "--", &name]).unwrap_or_default();
    let commits: Vec<_> = commits.lines().map(str::to_owned).collect();
    commits
        .into_iter()
        .filter_map(move |commit| line(&folder, &["cat-file", "blob", &format!("{commit}:{name}")]).ok())
}

/// For each of `files`, whether the repository of `folder` had it at `time`, in seconds since 1970. One that has
/// moved since is known by its name and its folder's. `None` if it is not committed.
///
/// Each file comes with the time of its first known use. A first commit dates its files, unless the clone is shallow
/// or one of them was in use before it. They are then older than the history, and count as having existed.
pub(crate) fn existed(folder: &Path, files: &[(&Path, Option<i64>)], time: i64) -> Vec<Option<bool>> {
    let tail = |path: &Path| (file::name(&file::parent(path)), file::name(path));
    let tree = |commit: &str| {
        let mut tails = foldhash::HashSet::default();
        let arguments = ["ls-tree", "-r", "-z", "--name-only", "--full-tree", commit];
        each_record(folder, &arguments, |record| tails.extend([tail(&path_of(record))])).ok().map(|()| tails)
    };
    let then = line(folder, &["rev-list", "-1", "--first-parent", &format!("--min-age={time}"), "HEAD"]).ok();
    let before_history = || {
        let first =
            line(folder, &["rev-list", "--first-parent", "--max-parents=0", "--timestamp", "HEAD"]).ok()?;
        let (date, commit) = first.split_once(' ')?;
        let (date, held) = (date.parse::<i64>().ok()?, tree(commit)?);
        let is_older = files
            .iter()
            .any(|(file, used)| used.is_some_and(|used| used < date) && held.contains(&tail(file)))
            || line(folder, &["rev-parse", "--is-shallow-repository"]).ok()? == "true";
        Some(if is_older { held } else { foldhash::HashSet::default() })
    };
    let then = then.and_then(|commit| if commit.is_empty() { before_history() } else { tree(&commit) });
    let trees = then.and_then(|then| Some((then, tree("HEAD")?)));
    let existed = |file: (String, String)| {
        trees.as_ref().filter(|(_, now)| now.contains(&file)).map(|(then, _)| then.contains(&file))
    };
    files.iter().map(|(file, _)| existed(tail(file))).collect()
}

/// An ignored folder stands for all that is in it.
fn each_ignored(top: &Path, mut take: impl FnMut(PathBuf)) -> io::Result<()> {
    let arguments = ["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"];
    each_record(top, &arguments, |record| take(path_of(record).components().collect()))
}

fn relative(top: &Path, path: &Path) -> Option<PathBuf> {
    let path = std::path::absolute(path).ok()?;
    let below = |above: &Path| path.strip_prefix(above).ok().filter(|rest| is_plain(rest));
    let through =
        |above: &Path| Some(dunce::canonicalize(above).ok()?.strip_prefix(top).ok()?.join(below(above)?));
    below(top).map(Path::to_owned).or_else(|| path.ancestors().filter_map(through).last())
}

/// Whether `path` stays below the folder that it is joined to.
fn is_plain(path: &Path) -> bool {
    path.components().all(|part| matches!(part, Component::Normal(_)))
}

fn path_of(bytes: &[u8]) -> PathBuf {
    #[cfg(unix)]
    return <std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(bytes).into();
    #[cfg(not(unix))]
    return String::from_utf8_lossy(bytes).into_owned().into();
}

fn line(folder: &Path, arguments: &[&str]) -> io::Result<String> {
    git(folder, arguments, "", |output| Ok(io::read_to_string(output)?.trim_end().to_owned()))
}

/// Streams the NUL-ended records of a command. `top` may also be the git folder of a submodule that has no checkout.
fn each_record(top: &Path, arguments: &[&str], mut take: impl FnMut(&[u8])) -> io::Result<()> {
    git(top, &[&["--work-tree=."][..], arguments].concat(), "", |output| {
        output.split(0).try_for_each(|record| record.map(|record| take(&record)))
    })
}

fn git<T>(
    folder: &Path,
    arguments: &[&str],
    input: &str,
    read: impl FnOnce(&mut dyn BufRead) -> io::Result<T>,
) -> io::Result<T> {
    // Unlike pipes, files never fill up while the output is read.
    let (mut stdin, mut stderr) = (tempfile::tempfile()?, tempfile::tempfile()?);
    stdin.write_all(input.as_bytes())?;
    stdin.rewind()?;
    let mut command = Command::new("git");
    command.args(["-c", "core.fsmonitor="]).args(arguments).current_dir(folder);
    for name in REPOSITORY_VARIABLES {
        command.env_remove(name);
    }
    let child = command.stdin(stdin).stdout(Stdio::piped()).stderr(stderr.try_clone()?).spawn();
    let mut child = child.map_err(|error| io::Error::other(format!("cannot start git: {error}")))?;
    let output = child.stdout.take().ok_or(io::ErrorKind::BrokenPipe)?;
    let result = read(&mut BufReader::new(output));
    if child.wait()?.success() {
        return result;
    }
    stderr.rewind()?;
    let complaint = excerpt(&io::read_to_string(stderr)?);
    Err(result.err().filter(|_| complaint.is_empty()).unwrap_or_else(|| io::Error::other(complaint)))
}
