//! Reads a record that `run` or `check` saved.

use std::path::Path;

use crate::Error;
use crate::privacy::{Masked, Masker, Reveal};
use crate::record::Record;

pub(crate) fn record(path: &Path, reveal: Reveal) -> Result<Masked<Record>, Error> {
    Masker::saved(Record::read(path)?, reveal).map_err(|_| {
        let problem = "this record holds flagged text that cannot be masked";
        Error::invalid(path, 1, problem, "Pass --reveal, or run again without it.")
    })
}
