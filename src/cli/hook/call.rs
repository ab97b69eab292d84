//! A call from an agent. Whatever happens it ends in time and exits 0, as exit 2 drops the user's request.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use clap::CommandFactory;

use crate::Error;
use crate::cli::{Cli, Exit, console};
use crate::privacy::redact;
use crate::runtime::hook::Hooked;
use crate::serve::hook::{Hook, Outcome};
use crate::service::hook::journal;

/// As much as a main thread has.
const STACK_BYTES: usize = 8 << 20;

pub(super) fn answer(hook: Hook, deadline: Duration) -> Exit {
    if let Some(built) = hook.build_if_asked() {
        return Exit::passed_if(built.is_ok());
    }
    let (agent, started) = (Some(hook.agent.name), Instant::now());
    let outcome = within(deadline, move || hook.answer(&console::piped_input()?, started, deadline));
    let said = outcome.and_then(|outcome| {
        let said = outcome.to_string();
        if let Outcome::Offered(reply) = outcome {
            console::print(&reply.output)?;
            reply.remember()?;
        }
        Ok(said)
    });
    match said {
        Ok(said) => journal::add(agent, started.elapsed(), false, said),
        Err(error) => report(agent, started.elapsed(), &error),
    }
    Exit::Passed
}

/// Ends a call that failed before it could read the prompt.
pub(in crate::cli) fn give_up(error: &Error) -> Exit {
    report(None, Duration::ZERO, error);
    // An agent that is still writing a long prompt would meet a closed pipe.
    _ = within(Duration::from_millis(200), console::piped_input);
    Exit::Passed
}

fn report(agent: Option<&str>, took: Duration, error: &Error) {
    console::error(error);
    journal::add(agent, took, true, redact::message(&error.to_string()));
}

/// The result of `work`, unless it panics or is late. Late work ends with the process.
fn within<T: Send + 'static>(
    deadline: Duration,
    work: impl FnOnce() -> Result<T, Error> + Send + 'static,
) -> Result<T, Error> {
    let (sender, result) = mpsc::channel();
    // Without a thread the sender is dropped, as after a panic.
    _ = std::thread::Builder::new().stack_size(STACK_BYTES).spawn(move || _ = sender.send(work()));
    result.recv_timeout(deadline).map_err(|error| match error {
        RecvTimeoutError::Timeout => Error::usage(
            format!("there was no answer within {} ms", deadline.as_millis()),
            "If that happens often, install the hook with a higher --deadline-ms.",
        ),
        RecvTimeoutError::Disconnected => Error::usage(
            "routeval crashed",
            "Try the request with `routeval route`, and report what it prints.",
        ),
    })?
}

pub(in crate::cli) fn wrong_line(error: &clap::Error) -> Error {
    let text = error.to_string();
    let problem = text.trim_start_matches("error: ").split("\n\n").next().unwrap_or_default();
    Error::usage(
        problem,
        "To set the hook up, run `routeval hook install`. `routeval hook --help` has the rest.",
    )
}

/// Whether the command line, which does not parse, was meant as `routeval hook AGENT`.
pub(in crate::cli) fn is_call_line() -> bool {
    let words: Vec<_> = std::env::args_os().map(|word| word.to_string_lossy().into_owned()).collect();
    let root = Cli::command();
    let takes_value = |word: &str| {
        let flag = root
            .get_arguments()
            .find(|flag| flag.get_long().is_some_and(|long| word.strip_prefix("--") == Some(long)));
        flag.is_some_and(|flag| flag.get_action().takes_values())
    };
    let Some(place) = words.iter().position(|word| word == "hook") else { return false };
    let is_command = |pair: &[String]| root.find_subcommand(&pair[1]).is_some() && !takes_value(&pair[0]);
    let is_action = |word: &&String| {
        root.find_subcommand("hook").is_some_and(|hook| hook.find_subcommand(word).is_some())
    };
    let mut before_agent = words[place..].iter().take_while(|word| Hooked::named(word).is_err());
    !words[..place].windows(2).any(is_command) && !before_agent.any(|word| is_action(&word))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_is_a_fault_whose_words_are_not_kept() {
        let fault = within::<()>(Duration::from_secs(60), || panic!("the prompt")).unwrap_err().to_string();
        assert!(fault.starts_with("routeval crashed") && !fault.contains("the prompt"), "{fault}");
    }
}
