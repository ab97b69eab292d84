//! The skills that one conversation has been offered: a file with a hash of each name on a line.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use crate::service::cache::{digest, hex};
use crate::{Error, file};

/// After this long without an offer that fits, a conversation is forgotten.
const KEPT: Duration = Duration::from_secs(30 * 24 * 3600);

/// Locked until dropped: a project's hook and the user's run side by side.
#[derive(Debug)]
pub(crate) struct Memory {
    file: File,
    lines: String,
}

impl Memory {
    pub(crate) fn open(agent: &str, conversation: [&str; 2]) -> Result<Self, Error> {
        let path = path_of(agent, conversation)?;
        if !path.exists() {
            remove_old(&file::parent(&path));
        }
        let open = || {
            let file = File::options().create(true).read(true).append(true).open(&path)?;
            file.lock()?;
            _ = file.set_modified(SystemTime::now());
            let mut bytes = Vec::new();
            (&file).take(file::MIB).read_to_end(&mut bytes)?;
            Ok(Self { file, lines: String::from_utf8_lossy(&bytes).into_owned() })
        };
        open().map_err(|source| Error::Write { path, source })
    }

    pub(crate) fn forget(agent: &str, conversation: [&str; 2]) -> Result<(), Error> {
        let path = path_of(agent, conversation)?;
        match fs::remove_file(&path) {
            Err(source) if source.kind() != io::ErrorKind::NotFound => Err(Error::Write { path, source }),
            _ => Ok(()),
        }
    }

    pub(crate) fn has(&self, skill: &str) -> bool {
        self.lines.contains(&line_of(skill))
    }

    pub(crate) fn add(mut self, skills: &[String]) -> io::Result<()> {
        self.file.write_all(skills.iter().map(|skill| line_of(skill)).collect::<String>().as_bytes())
    }
}

fn line_of(skill: &str) -> String {
    hex(&digest(&[skill.as_bytes()])[..8]) + "\n"
}

fn path_of(agent: &str, [session, part]: [&str; 2]) -> Result<PathBuf, Error> {
    Ok(super::folder("conversations")?.join(hex(&digest(&[agent, session, part].map(str::as_bytes))[..16])))
}

fn remove_old(folder: &Path) {
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let changed = entry.metadata().and_then(|metadata| metadata.modified());
        if changed.is_ok_and(|changed| changed.elapsed().is_ok_and(|age| age > KEPT)) {
            _ = fs::remove_file(entry.path());
        }
    }
}
