//! Reads a record that `run` or `check` saved.

use std::path::Path;

use crate::privacy::{Masked, Masker, Mode, redact};
use crate::project::{Flags, Settings};
use crate::record::Record;
use crate::{Error, file};

/// A record names no settings, so those of the working folder and of its own folder give the denylists.
pub(crate) fn record(path: &Path, flags: &Flags) -> Result<Masked<Record>, Error> {
    let mut privacy = Settings::load(Path::new("."), flags)?.privacy;
    if privacy.denylist.is_empty() {
        privacy = Settings::load(&file::parent(path), flags)?.privacy;
    }
    privacy.read_denylists()?;
    let record = Record::read(path)?;
    let redactor = match privacy.mode {
        Mode::Off => redact::of_secrets(),
        _ => redact::beside(&privacy, record.skills.iter().map(|skill| &*skill.name))?,
    };
    Masker::saved(record, redactor, flags.reveal).map_err(|_| {
        let problem = "this record holds flagged text that cannot be masked";
        Error::invalid(path, 1, problem, "Pass --reveal, or run again without it.")
    })
}
