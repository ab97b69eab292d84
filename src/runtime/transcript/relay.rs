//! Lets the listener work on one thread while the transcripts are parsed on another.

use std::sync::mpsc;
use std::thread;

use super::{Listener, Turn};

/// Turns are handed over when they come to about this many bytes.
const BATCH: usize = 64 << 10;

pub(super) enum Heard {
    Turn(Turn),
    /// Of one transcript.
    End,
}

/// Gives `listener`, in order, all that `read` hears.
pub(super) fn alongside(read: impl FnOnce(&mut dyn FnMut(Heard)) + Send, listener: &mut dyn Listener) {
    let (sender, batches) = mpsc::sync_channel(2);
    thread::scope(|scope| {
        scope.spawn(move || {
            let (mut batch, mut bytes) = (Vec::new(), 0);
            read(&mut |heard| {
                bytes +=
                    size_of::<Heard>() + if let Heard::Turn(turn) = &heard { turn.request.len() } else { 0 };
                batch.push(heard);
                if bytes >= BATCH {
                    bytes = 0;
                    _ = sender.send(std::mem::take(&mut batch));
                }
            });
            _ = sender.send(batch);
        });
        for heard in batches.into_iter().flatten() {
            match heard {
                Heard::Turn(turn) => listener.turn(turn),
                Heard::End => listener.end_of_transcript(),
            }
        }
    });
}
