//! Parses a transcript on a thread of its own, a little ahead of its reader.

use std::io::{self, Read};
use std::sync::mpsc;
use std::thread;

use serde_json::Value;

use super::lines::Lines;
use super::{Format, prune};

/// Records are handed over when their lines come to this many bytes.
const BATCH: usize = 128 << 10;

pub(super) struct Record {
    pub line: usize,
    /// `None` for a line that is not JSON.
    pub value: Option<Value>,
    pub is_shortened: bool,
    pub has_end: bool,
}

/// Calls `each` with the records in order, until it returns false.
pub(super) fn read(
    file: impl Read + Send,
    format: &dyn Format,
    mut each: impl FnMut(Record) -> bool,
) -> io::Result<()> {
    let (sender, batches) = mpsc::sync_channel(1);
    let parse = move || {
        let (mut lines, mut batch, mut bytes) = (Lines::new(file), Vec::new(), 0);
        let ended = loop {
            let line = match lines.next() {
                Ok(Some(line)) => line,
                end => break end.map(drop),
            };
            let value = prune::parse(line.bytes, &|key| format.needs(key)).ok();
            batch.push(Record {
                line: line.number,
                value,
                is_shortened: line.is_shortened,
                has_end: line.has_end,
            });
            bytes += line.bytes.len();
            if bytes >= BATCH {
                bytes = 0;
                if sender.send(std::mem::take(&mut batch)).is_err() {
                    break Ok(());
                }
            }
        };
        _ = sender.send(batch);
        ended
    };
    thread::scope(|scope| {
        let parser = thread::Builder::new().spawn_scoped(scope, parse)?;
        batches.into_iter().flatten().all(&mut each);
        parser.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}
