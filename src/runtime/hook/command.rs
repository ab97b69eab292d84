//! Finds routeval's hook in a line of shell, and tells whether the line does anything else.

use std::path::Path;

/// Exit 2 makes the agent drop the request, and a routeval from before `hook` gives just that.
pub(super) const NEVER_FAILING: &str = " || exit 0";

/// The same in PowerShell, where 5.1 has no `||`.
const NEVER_FAILING_IN_POWERSHELL: &str = "; exit 0";

pub(super) fn for_powershell(words: &[String]) -> String {
    let quoted = words.iter().map(|word| match word.chars().all(|c| c.is_ascii_alphanumeric() || c == '-') {
        true => word.clone(),
        // Typographic quotes end a string too.
        false => {
            format!("'{}'", "'‘’‚‛".chars().fold(word.clone(), |word, c| word.replace(c, &format!("{c}{c}"))))
        }
    });
    // Without `&`, a quoted program is only a string.
    format!("& {}{NEVER_FAILING_IN_POWERSHELL}", quoted.collect::<Vec<_>>().join(" "))
}

pub(super) struct Found {
    pub words: Vec<String>,
    /// If not, replacing or removing the line would lose something of the user's.
    pub is_alone: bool,
}

pub(super) fn find(line: &str, agent: &str) -> Option<Found> {
    let line =
        line.strip_prefix("& ").map_or(line, |call| call.trim_end_matches(NEVER_FAILING_IN_POWERSHELL));
    let parts = parts(line.trim().trim_end_matches(NEVER_FAILING).trim_end_matches(" || true"));
    parts.iter().find_map(|part| {
        let words = shlex::split(part)?;
        let is_variable = |word: &&String| word.split_once('=').is_some_and(|(name, _)| !name.contains('/'));
        let program = words.iter().find(|word| !is_variable(word))?;
        let is_alone =
            parts.len() == 1 && *program == words[0] && !["$(", "`"].iter().any(|mark| runs(part, mark));
        let is_hook = is_routeval(Path::new(program)) && words.windows(2).any(|pair| pair == ["hook", agent]);
        is_hook.then_some(Found { words, is_alone })
    })
}

/// A wrapper such as `routeval-audit.sh` is the user's.
fn is_routeval(program: &Path) -> bool {
    let is_named =
        |name: &std::ffi::OsStr| program.file_name().is_some_and(|own| own.eq_ignore_ascii_case(name));
    ["routeval", "routeval.exe"].iter().any(|name| is_named(name.as_ref()))
        || std::env::current_exe().is_ok_and(|own| own.file_name().is_some_and(is_named))
}

/// Each character that is not escaped, with its place and the quote that it stands in.
fn unescaped(line: &str) -> impl Iterator<Item = (usize, char, Option<char>)> {
    let (mut quote, mut is_escaped) = (None, false);
    line.char_indices().filter_map(move |(at, c)| {
        match c {
            _ if is_escaped => is_escaped = false,
            '\\' if quote != Some('\'') => is_escaped = true,
            '\'' | '"' if quote.is_none_or(|open| open == c) => quote = quote.xor(Some(c)),
            _ => return Some((at, c, quote)),
        }
        None
    })
}

/// Whether the shell would obey `mark`, as it does in double quotes too.
fn runs(line: &str, mark: &str) -> bool {
    unescaped(line).any(|(at, _, quote)| quote != Some('\'') && line[at..].starts_with(mark))
}

/// The line, split at each operator, redirection and comment.
fn parts(line: &str) -> Vec<&str> {
    let is_cut =
        |at: usize, c: char| ";&|<>()\n".contains(c) || c == '#' && line[..at].ends_with([' ', '\t']);
    let cuts = unescaped(line).filter(|(at, c, quote)| quote.is_none() && is_cut(*at, *c)).map(|(at, ..)| at);
    let mut start = 0;
    cuts.chain([line.len()]).map(|end| &line[std::mem::replace(&mut start, end + 1)..end]).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_a_line_that_does_nothing_else_is_routevals_alone() {
        for (line, is_alone) in [
            ("routeval hook codex || exit 0", Some(true)),
            ("\"$HOME\"/bin/routeval hook codex 'a; $(b)' \"c && d\" e\\&f || true", Some(true)),
            ("routeval hook codex && ./audit.sh || exit 0", Some(false)),
            ("./audit.sh;routeval hook codex", Some(false)),
            ("routeval hook codex\n./audit.sh", Some(false)),
            ("routeval hook codex|tee log", Some(false)),
            ("routeval hook codex 2>>log", Some(false)),
            ("routeval hook codex \"$(./library.sh)\"", Some(false)),
            ("routeval hook codex # keep", Some(false)),
            ("KEY=1 routeval hook codex", Some(false)),
            ("./routeval-audit.sh hook codex", None),
            ("echo routeval hook codex", None),
            ("routeval check && ./audit.sh hook codex", None),
            ("routeval hook claude-code", None),
        ] {
            assert_eq!(super::find(line, "codex").map(|found| found.is_alone), is_alone, "{line}");
        }
    }
}
