//! Why routeval could not run. Every message ends in what to do next.

use std::io;
use std::path::PathBuf;

use crate::file::{self, ReadError};

/// A failure that stops a command. Problems that leave the rest usable are
/// [`Diagnostic`](crate::Diagnostic)s instead.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A file that the command needs could not be read.
    #[error("cannot read {}: {source}\n{}", file::display(path), source.remedy())]
    Read {
        /// The file.
        path: PathBuf,
        /// What is wrong with it.
        source: ReadError,
    },

    /// A file could not be written. Its old content is intact.
    #[error("cannot write {}: {source}\n{}", file::display(path), write_remedy(source))]
    Write {
        /// The file.
        path: PathBuf,
        /// The system's reason.
        source: io::Error,
    },

    /// A file could not be written after others had been. Each file is whole.
    #[error(
        "cannot write {}: {source}\nThese were changed, and no other: {}\n{}",
        file::display(path),
        changed.iter().map(|path| file::display(path)).collect::<Vec<_>>().join(", "),
        write_remedy(source)
    )]
    PartlyWritten {
        /// The file.
        path: PathBuf,
        /// The system's reason.
        source: io::Error,
        /// The files that have their new content.
        changed: Vec<PathBuf>,
    },

    /// No skill was found.
    #[error(
        "no skills found. Looked for NAME/SKILL.md in:\n  {}\n{}\
         Pass the library's folder as PATH, or create skills/gift-advisor/SKILL.md:\n  \
         ---\n  description: Suggest gifts. Use when someone needs a present.\n  ---",
        searched.join("\n  "),
        skipped.iter().map(|reason| format!("Skipped {reason}\n")).collect::<String>()
    )]
    NoSkills {
        /// The folders that were searched.
        searched: Vec<String>,
        /// Files that looked like skills, and why each was left out.
        skipped: Vec<String>,
    },

    /// No case was found.
    #[error(
        "no cases found. Looked in:\n  {}\n\
         Get cases with `routeval mine`, `generate` or `init`, pass --fixtures FILE, or start a routing-eval.jsonl with this line:\n  \
         {{\"intent\": \"a request as a user would type it\", \"expected_skill\": {}}}",
        searched.join("\n  "),
        serde_json::Value::from(example_skill.as_str())
    )]
    NoFixtures {
        /// The files that were looked for.
        searched: Vec<String>,
        /// A skill of the library, for the line to start from.
        example_skill: String,
    },

    /// A file was read, but its content cannot be used.
    #[error("{file}:{line}: {problem}\n{remedy}")]
    Invalid {
        /// The file.
        file: String,
        /// The line, from 1.
        line: u32,
        /// What is wrong.
        problem: String,
        /// What to do about it.
        remedy: String,
    },

    /// The flags, settings or environment ask for something that cannot be done.
    #[error("{problem}\n{remedy}")]
    Usage {
        /// What is wrong.
        problem: String,
        /// What to do about it.
        remedy: String,
    },

    /// A router would start a program or call a host, and the command line did not ask for it.
    #[error("router {router}: {problem}\n{remedy}")]
    NotRequested {
        /// The router's name.
        router: String,
        /// What it would do.
        problem: String,
        /// How to allow it.
        remedy: String,
    },

    /// A router could not be built or started.
    #[error("router {router}: {problem}\n{remedy}")]
    Router {
        /// The router's name.
        router: String,
        /// What is wrong.
        problem: String,
        /// What to do about it.
        remedy: String,
    },
}

fn write_remedy(error: &io::Error) -> &'static str {
    use io::ErrorKind::{FileTooLarge, IsADirectory, PermissionDenied, QuotaExceeded, StorageFull};
    match error.kind() {
        FileTooLarge => "Raise the limit on the size of files (`ulimit -f`).",
        StorageFull | QuotaExceeded => "Free some space on that disk.",
        PermissionDenied => "Make the file and its folder writable.",
        IsADirectory => "Name a file, not a folder.",
        _ => "Check that its folder exists and is writable.",
    }
}

impl Error {
    /// The file that is missing or broken, if that is the cause.
    pub(crate) fn file(&self) -> Option<&std::path::Path> {
        match self {
            Self::Read { path, .. } => Some(path),
            Self::Invalid { file, .. } => Some(file.as_ref()),
            _ => None,
        }
    }

    pub(crate) fn usage(problem: impl Into<String>, remedy: impl Into<String>) -> Self {
        Self::Usage { problem: problem.into(), remedy: remedy.into() }
    }

    pub(crate) fn invalid(
        path: &std::path::Path,
        line: u32,
        problem: impl Into<String>,
        remedy: impl Into<String>,
    ) -> Self {
        Self::Invalid { file: file::display(path), line, problem: problem.into(), remedy: remedy.into() }
    }

    pub(crate) fn router(
        router: impl Into<String>,
        problem: impl Into<String>,
        remedy: impl Into<String>,
    ) -> Self {
        Self::Router { router: router.into(), problem: problem.into(), remedy: remedy.into() }
    }
}
