//! Keeps the user's PATH in the commands that a report suggests.

use std::path::Path;
use std::sync::{LazyLock, OnceLock};

use regex::{Captures, Regex};

static PATH: OnceLock<String> = OnceLock::new();

/// Names the PATH of this process's command line.
pub(crate) fn keep_path(path: &Path) {
    let word = crate::file::shell_word(path);
    if word != "." {
        PATH.get_or_init(|| word);
    }
}

/// `hint`, with PATH in each command that takes one and names none.
pub(super) fn with_path(hint: &str) -> String {
    static COMMAND: LazyLock<Regex> = LazyLock::new(|| {
        let pattern = r#"(`routeval (?:check|run|accept|list|lint|suggest|scrub|usage|cost|tier|mine|generate|init|(?:explain|add) "REQUEST"))(`| --explain| --)"#;
        Regex::new(pattern).expect("the pattern is valid")
    });
    let Some(path) = PATH.get() else { return hint.to_owned() };
    let insert = |found: &Captures<'_>| match &found[2] {
        " --explain" => found[0].to_owned(),
        rest => format!("{} {path}{rest}", &found[1]),
    };
    COMMAND.replace_all(hint, insert).into_owned()
}
