//! A problem at a place in a user's file.

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::file::{Encoding, ReadError};
use crate::text;

/// A place in a file. Lines and columns count from 1, and columns count characters.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Source {
    /// The path, with forward slashes.
    pub file: Arc<str>,
    /// The line; 1 for the file as a whole.
    pub line: u32,
    /// The column; 1 for the line as a whole.
    #[serde(default = "first_column")]
    pub column: u32,
}

fn first_column() -> u32 {
    1
}

impl Source {
    /// The start of a file.
    pub(crate) fn new(file: impl Into<Arc<str>>) -> Self {
        Self { file: file.into(), line: 1, column: 1 }
    }

    pub(crate) fn of(path: &std::path::Path) -> Self {
        Self::new(crate::file::display(path))
    }

    /// Another place in the same file.
    pub(crate) fn at(&self, line: u32, column: u32) -> Self {
        Self { file: Arc::clone(&self.file), line, column }
    }
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file, self.line)
    }
}

/// How much a diagnostic matters.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
#[non_exhaustive]
pub enum Severity {
    /// Fails the command.
    Error,
    /// Worth fixing.
    Warning,
    /// For the record.
    Note,
}

/// A kind of problem. Its name never changes: settings and code scanning store it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::IntoStaticStr, strum::Display)]
#[strum(serialize_all = "kebab-case")]
pub(crate) enum Code {
    // Each of these has a rule in `lint`.
    UnknownHook,
    UnemittedEvent,
    MissingScript,
    ChainCycle,
    LongChain,
    UnlistedSkill,
    UnreachableSkill,
    UnroutedSkill,
    MissingDescription,
    PlaceholderDescription,
    VagueDescription,
    LongDescription,
    SimilarDescriptions,
    DuplicateCase,
    ContradictoryCases,
    TriggerCopy,
    UnknownAmbiguousSkill,
    NoFixtures,
    UntestedSkill,
    EchoOnlySkill,
    DanglingRow,
    UnknownSkill,
    UnreachableExpectation,
    MalformedFixture,
    UnreadableFile,
    NotUnicode,
    FrontmatterLimit,
    InvalidFrontmatter,
    MisspeltKey,
    UnreadableTrigger,
    ShadowedSkill,
    SkillTooDeep,
    UnreadFixtures,
    BrokenLink,
    UnsupportedSkillsFolder,
    ReservedPrefix,
    UnlabelledEntries,
    CopiedSkill,
    LinkedSkill,
    NestedSkill,
    HiddenSkill,
    NotSearched,
    UnloadableSkill,
    LostDescription,
    UnseenTriggers,
    AmbiguousLabel,
    UnloadablePlugin,
    DuplicateName,
    InvalidName,
    NameMismatch,
    UnbundledSkill,
    BundledAndExcluded,
    StalePluginEntry,
    InvalidPluginFile,
    EmptyResolver,
    DanglingDispatch,
    MissingRow,
    ResolverDrift,
    AbridgedRow,
    DuplicateTrigger,
    SwallowingTrigger,
    ProseTrigger,
    WordlessTrigger,
    DeletedSkill,

    // What fails a run.
    Privacy,
    LeftListing,
    LostGround,
    TooVague,
    SteeringWording,
    FewerCases,
    ChangedSetting,
    LostRecall,
    StaleAnswers,
    Gate,
    Missed,
    Misrouted,
    Ambiguous,
    FalsePositive,
    Error,

    /// One of gbrain's own names, for the drop-ins.
    #[strum(transparent)]
    Gbrain(&'static str),
}

impl Code {
    pub(crate) fn name(self) -> &'static str {
        self.into()
    }
}

impl PartialEq<Code> for String {
    fn eq(&self, code: &Code) -> bool {
        self == code.name()
    }
}

/// A problem that leaves the rest of the input usable.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Diagnostic {
    /// A stable name for this kind of problem, such as `malformed-fixture`.
    pub code: String,
    /// How much it matters.
    pub severity: Severity,
    /// Where it is.
    #[serde(flatten)]
    pub source: Source,
    /// What is wrong.
    pub message: String,
    /// What to do about it.
    #[serde(default)]
    pub help: String,
    /// In a record: the skills that it is about, where they are several.
    #[serde(default, skip_serializing_if = "<[_]>::is_empty")]
    pub(crate) about: Box<[Arc<str>]>,
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}[{}]: {}", self.source, self.severity, self.code, self.message)
    }
}

impl Diagnostic {
    pub(crate) fn new(
        severity: Severity,
        code: Code,
        source: Source,
        message: impl Into<String>,
        help: impl Into<String>,
    ) -> Self {
        let (message, help) = (message.into(), help.into());
        Self { code: code.name().to_owned(), severity, source, message, help, about: Box::default() }
    }

    pub(crate) fn error(
        code: Code,
        source: Source,
        message: impl Into<String>,
        help: impl Into<String>,
    ) -> Self {
        Self::new(Severity::Error, code, source, message, help)
    }

    pub(crate) fn warning(
        code: Code,
        source: Source,
        message: impl Into<String>,
        help: impl Into<String>,
    ) -> Self {
        Self::new(Severity::Warning, code, source, message, help)
    }

    pub(crate) fn note(
        code: Code,
        source: Source,
        message: impl Into<String>,
        help: impl Into<String>,
    ) -> Self {
        Self::new(Severity::Note, code, source, message, help)
    }

    pub(crate) fn unreadable(source: Source, error: &ReadError) -> Self {
        Self::error(Code::UnreadableFile, source, format!("cannot read this file: {error}"), error.remedy())
    }

    /// A warning at the first line that is not UTF-8, if the file's encoding had to be guessed.
    pub(crate) fn guessed_encoding(file: &Source, text: &str, encoding: Encoding) -> Option<Self> {
        let Encoding::Legacy(codec) = encoding else { return None };
        let line = text::lines(text).find(|line| str::from_utf8(&codec.encode(line.text).0).is_err());
        let message = format!("this line is not valid UTF-8, so the whole file was read as {}", codec.name());
        let help =
            "That is a guess. Save the file as UTF-8, or retype this line if the others are UTF-8 already.";
        Some(Self::warning(Code::NotUnicode, file.at(line.map_or(1, |line| line.number), 1), message, help))
    }

    pub(crate) fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }
}
