//! Puts the hook into an agent's settings, and takes it out.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::Serialize;

use super::Hook;
use super::place::project_around;
use crate::Error;
use crate::catalog::Layout;
use crate::file::{self, Decoded, ReadError, Version};
use crate::privacy::Masked;
use crate::project::Flags;
use crate::runtime::detect;
use crate::runtime::hook::{Call, Hooked};

/// How much longer than the hook's own deadline the agent waits.
const GRACE_SECONDS: u64 = 3;

#[derive(Debug, Serialize)]
pub(crate) struct Report {
    pub changes: Vec<Change>,
    pub written: bool,
}

#[derive(Debug, Serialize)]
pub(crate) struct Change {
    pub agent: &'static str,
    pub file: String,
    /// Empty when the file is already as it should be.
    pub diff: String,
    pub notes: Vec<String>,
}

pub(crate) struct Options<'a> {
    pub agent: Option<&'a str>,
    pub path: Option<&'a Path>,
    pub write: bool,
}

struct Edit {
    path: PathBuf,
    old: Option<Decoded>,
    new: Option<String>,
}

/// `own_flags` are the hook's own, to be repeated in its command.
pub(crate) fn install(
    flags: &Flags,
    options: &Options<'_>,
    own_flags: &[String],
    deadline: Duration,
) -> Result<Masked<Report>, Error> {
    let layout = Layout::detect(options.path.unwrap_or(Path::new(".")))?;
    let agents = match options.agent.or(flags.runtime.as_deref()) {
        Some(name) => vec![Hooked::named(name)?],
        None => detect(&layout).iter().filter_map(|found| Hooked::named(found.name).ok()).collect(),
    };
    if agents.is_empty() {
        let remedy = format!("Name one of {}, as in `routeval hook install claude-code`.", Hooked::names());
        return Err(Error::usage("this folder does not show which agent you use", remedy));
    }
    let (mut edits, mut changes) = (Vec::new(), Vec::new());
    for agent in agents {
        let project = project_of(agent, &layout, options);
        if !flags.user && is_also_users(agent, &project) {
            let problem =
                format!("a hook in {} runs in every project", file::display(&agent.project_file(&project)));
            return Err(Error::usage(
                problem,
                "Add --user if you mean that, or run the command in one project.",
            ));
        }
        let library = options.path.map(|_| file::real(&layout.path));
        // The project's file is shared, and must hold in every clone.
        let in_command = library.as_ref().and_then(|library| match library.strip_prefix(&project) {
            Ok(below) if !flags.user => (library != &project).then(|| Path::new(".").join(below)),
            _ => Some(library.clone()),
        });
        let program = program(flags.user)?;
        let mut words = vec![text_of(&program)?, "hook".to_owned(), agent.name.to_owned()];
        words.extend(in_command.as_deref().map(text_of).transpose()?);
        words.extend(own_flags.iter().cloned().chain(shared_flags(flags)?));
        let call = Call { words, timeout_seconds: deadline.as_secs_f64().ceil() as u64 + GRACE_SECONDS };
        let edit = Edit::of(agent, file_of(agent, flags, &project)?, Some(&call))?;

        let library = library.or_else(|| (!flags.user).then(|| project.clone()));
        let hook = Hook::new(agent, flags, library, 1);
        let mut notes = vec![
            hook.readiness(&project)
                .unwrap_or_else(|error| format!("The hook would stay silent here: {error}")),
        ];
        if program.is_absolute() && !flags.user {
            notes.push("The command holds this machine's path to routeval. To share the file, put routeval on PATH and install again.".to_owned());
        }
        notes.extend(options.write.then(|| agent.to_activate().to_owned()));
        changes.push(edit.change(agent, notes));
        edits.push(edit);
    }
    conclude(&edits, changes, options.write, flags.user)
}

pub(crate) fn uninstall(flags: &Flags, options: &Options<'_>) -> Result<Masked<Report>, Error> {
    let layout = Layout::detect(options.path.unwrap_or(Path::new(".")))?;
    let (mut edits, mut changes) = (Vec::new(), Vec::new());
    for agent in named_or_all(options.agent, flags)? {
        let edit = Edit::of(agent, file_of(agent, flags, &project_of(agent, &layout, options))?, None)?;
        let users = agent.user_file().filter(|file| !flags.user && *file != edit.path);
        let remaining = users.filter(|file| installed(agent, file).is_ok_and(|words| words.is_some()));
        let note = |file: PathBuf| format!("{} still has one. --user removes that.", file::display(&file));
        changes.push(edit.change(agent, remaining.map(note).into_iter().collect()));
        edits.push(edit);
    }
    conclude(&edits, changes, options.write, flags.user)
}

pub(super) fn named_or_all(name: Option<&str>, flags: &Flags) -> Result<Vec<Hooked>, Error> {
    match name.or(flags.runtime.as_deref()) {
        Some(name) => Ok(vec![Hooked::named(name)?]),
        None => Ok(Hooked::all().collect()),
    }
}

/// The words of routeval's hook in the file at `path`, if it has one.
pub(super) fn installed(agent: Hooked, path: &Path) -> Result<Option<Vec<String>>, Error> {
    read(path)?.map_or(Ok(None), |read| agent.installed(path, &read.text))
}

/// The repository that PATH is, or that the command was run in.
fn project_of(agent: Hooked, layout: &Layout, options: &Options<'_>) -> PathBuf {
    let base = file::real(&layout.base);
    let is_below_it = options.path.is_none() && !base.join("skills").is_dir() && !agent.is_project(&base);
    project_around(agent, &base).filter(|_| is_below_it).unwrap_or(base)
}

/// Whether the file of `project` is the one that the agent reads everywhere, as in the home folder.
fn is_also_users(agent: Hooked, project: &Path) -> bool {
    let Some(users) = agent.user_file() else { return false };
    // The file need not exist yet, so the folders above it are compared.
    users.ancestors().any(|above| file::real(above) == project && agent.project_file(above) == users)
}

fn file_of(agent: Hooked, flags: &Flags, project: &Path) -> Result<PathBuf, Error> {
    match flags.user {
        true => agent.user_file().ok_or_else(|| Error::usage("there is no home folder", "Set HOME.")),
        false => Ok(agent.project_file(project)),
    }
}

/// How the command names this program. The link on PATH outlasts an upgrade, and the bare name suits a team.
fn program(is_users: bool) -> Result<PathBuf, Error> {
    let own = std::env::current_exe().map_err(|error| {
        Error::usage(
            format!("cannot tell where routeval is: {error}"),
            "Add the hook by hand; see docs/hook.md.",
        )
    })?;
    Ok(
        match which::which("routeval")
            .ok()
            .filter(|found| found.is_absolute() && file::real(found) == file::real(&own))
        {
            Some(on_path) if is_users => on_path,
            Some(_) => "routeval".into(),
            None => own,
        },
    )
}

/// The shared flags that shape a shortlist.
fn shared_flags(flags: &Flags) -> Result<Vec<String>, Error> {
    let lists = [
        ("config", flags.config_file.as_slice()),
        ("fixtures", &flags.fixtures),
        ("examples", &flags.examples),
        ("denylist", &flags.denylist),
    ];
    let files = lists.into_iter().flat_map(|(flag, paths)| paths.iter().map(move |path| (flag, path)));
    let files = files.map(|(flag, path)| Ok((flag, text_of(&file::real(path))?)));
    let mut values = files.collect::<Result<Vec<_>, Error>>()?;
    values.extend(flags.routers.first().map(|name| ("router", name.clone())));
    values.extend(flags.privacy.map(|mode| ("privacy", format!("{mode:?}").to_lowercase())));
    values.extend(flags.skill.clone().map(|name| ("skill", name)));
    values.extend(flags.plugins.iter().map(|name| ("plugin", name.clone())));
    let words = values.into_iter().flat_map(|(flag, value)| [format!("--{flag}"), value]);
    Ok(words.chain(flags.user.then(|| "--user".to_owned())).collect())
}

fn text_of(path: &Path) -> Result<String, Error> {
    path.to_str().map(|text| text.replace(std::path::MAIN_SEPARATOR, "/")).ok_or_else(|| {
        Error::usage(
            format!("the path {} is not Unicode, as settings must be", file::display(path)),
            "Rename it.",
        )
    })
}

fn read(path: &Path) -> Result<Option<Decoded>, Error> {
    match file::read(path, file::DOCUMENT_LIMIT) {
        Ok(read) => Ok(Some(read)),
        Err(ReadError::Io(error))
            if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) =>
        {
            Ok(None)
        }
        Err(source) => Err(Error::Read { path: path.to_owned(), source }),
    }
}

impl Edit {
    fn of(agent: Hooked, path: PathBuf, call: Option<&Call>) -> Result<Self, Error> {
        let old = read(&path)?;
        let new = agent.edited(&path, old.as_ref().map(|old| &*old.text), call)?;
        // Removing a link would leave the hook in the file that it leads to. `{}` is JavaScript too.
        let new = new.or_else(|| (old.is_some() && path.is_symlink()).then(|| "{}\n".to_owned()));
        Ok(Self { path, old, new })
    }

    fn texts(&self) -> [Option<&str>; 2] {
        [self.old.as_ref().map(|old| &*old.text), self.new.as_deref()]
    }

    fn change(&self, agent: Hooked, notes: Vec<String>) -> Change {
        let (file, [old, new]) = (file::display(&self.path), self.texts());
        let [old_name, new_name] = [old, new].map(|text| if text.is_some() { &*file } else { "/dev/null" });
        let [old, new] = [old, new].map(|text| agent.to_show(text.unwrap_or_default()));
        let diff = file::unified_diff(
            Version { name: old_name, text: &old },
            Version { name: new_name, text: &new },
            0,
        );
        Change { agent: agent.name, file, diff, notes }
    }
}

fn conclude(
    edits: &[Edit],
    changes: Vec<Change>,
    write: bool,
    is_users: bool,
) -> Result<Masked<Report>, Error> {
    let edits: Vec<_> = edits.iter().filter(|edit| write && edit.texts()[0] != edit.texts()[1]).collect();
    let failed = |path: &Path, source| Error::Write { path: path.to_owned(), source };
    let mut files = file::Changes::begin(edits.iter().map(|edit| &edit.path))?;
    for Edit { path, old, new } in &edits {
        match (old, new) {
            (Some(old), Some(new)) => files.replace(path, old, new)?,
            (None, Some(new)) => files.create(path, new.as_bytes())?,
            (_, None) => {}
        }
    }
    files.commit()?;
    for Edit { path, .. } in edits.iter().filter(|edit| edit.new.is_none()) {
        fs::remove_file(path).map_err(|source| failed(path, source))?;
        // An empty `.codex` would still say that the project is meant for Codex. The user's folders stay.
        for folder in path.ancestors().skip(1).filter(|_| !is_users) {
            if fs::remove_dir(folder).is_err() || file::name(folder).starts_with('.') {
                break;
            }
        }
    }
    Ok(Masked::without_project(Report { changes, written: !edits.is_empty() }))
}
