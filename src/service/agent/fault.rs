//! Which of an agent's complaints stop the run. Agents pass on their providers' words, so words must tell.

use std::sync::LazyLock;

use regex::Regex;

use super::Launch;
use crate::service::{Error, excerpt};

/// A status stands apart, as a line number in a stack trace does not.
fn pattern(statuses: &str, words: &str) -> Regex {
    Regex::new(&format!(r"(?i-u)(?:^|[\s(])(?:{statuses})(?:[\s:,)]|$)|{words}")).expect("a valid pattern")
}

static QUOTA: LazyLock<Regex> = LazyLock::new(|| {
    let words = r"quota|billing|credit balance|out of credits|(?:usage|rate|spend|spending)[ _]limit|hit your [a-z ]*limit";
    pattern("402|429", words)
});

static LOGIN: LazyLock<Regex> = LazyLock::new(|| {
    let words = r"unauthorized|authenticat|logged (?:in|out)|\b(?:log|sign) ?in\b|api[ _-]key|(?:access|refresh|oauth) token|missing environment variable|credentials|auth command";
    pattern("401|403", words)
});

static MODEL: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        "404",
        r"\bmodel\b[ -~]*(?:not[ _]found|not exist|not supported)|unknown model|require an explicit model",
    )
});

/// The fault that `complaint` names, if it is one that the user must mend.
pub(super) fn fatal(launch: &Launch, complaint: &str) -> Option<Error> {
    let (what, remedy) = if QUOTA.is_match(complaint) {
        (
            "reached a quota or a rate limit",
            "Wait for it to reset, add credit or lower `concurrency`, then run again.",
        )
    } else if LOGIN.is_match(complaint) {
        ("is not logged in", launch.login_remedy)
    } else if MODEL.is_match(complaint) {
        ("cannot find its model", "Correct `model` in routeval.toml, or the agent's own model and provider.")
    } else {
        return None;
    };
    Some(Error::new(format!("`{}` {what}: {}", launch.program, excerpt(complaint)), remedy))
}
