//! Keeps the user's PATH in the commands that a report suggests.

use std::sync::OnceLock;

/// The PATH that the user typed, and where each command takes one.
pub(crate) struct TypedPath {
    /// As one word of a shell's command.
    pub word: String,
    /// It means the same on another machine.
    pub is_relative: bool,
    /// Each command's words from `routeval` on, and how many arguments stand between those and PATH.
    pub commands: Vec<(String, usize)>,
}

static TYPED: OnceLock<TypedPath> = OnceLock::new();

impl TypedPath {
    /// Has it stand in this process's hints.
    pub(crate) fn keep(self) {
        TYPED.get_or_init(|| self);
    }

    fn put_into(&self, hint: &str) -> String {
        let parts = hint.split('`').enumerate().map(|(index, part)| {
            Some(part)
                .filter(|_| index % 2 == 1)
                .and_then(|code| self.completed(code))
                .unwrap_or(part.to_owned())
        });
        parts.collect::<Vec<_>>().join("`")
    }

    /// `None` unless `code` is a command with room for PATH, and with every argument before it.
    fn completed(&self, code: &str) -> Option<String> {
        let (mut rest, before) = self.commands.iter().find_map(|(command, before)| {
            let rest = code.strip_prefix(command.as_str())?;
            (rest.is_empty() || rest.starts_with(' ')).then_some((rest, *before))
        })?;
        for _ in 0..before {
            let argument = rest.strip_prefix(' ').filter(|argument| !argument.starts_with('-'))?;
            rest = match argument.strip_prefix('"') {
                Some(quoted) => quoted.split_once('"')?.1,
                None if argument.starts_with('\'') => return None,
                None => argument.trim_start_matches(|c| c != ' '),
            };
        }
        let head = &code[..code.len() - rest.len()];
        let flags = rest.strip_prefix(" PATH").unwrap_or(rest);
        // `lint --explain` reads no library.
        let has_room = flags.is_empty() || (flags.starts_with(" -") && !flags.starts_with(" --explain"));
        has_room.then(|| format!("{head} {}{flags}", self.word))
    }
}

/// `hint`, with PATH in each command that takes one and names none. A text that `travels` to another machine
/// gets only a relative one.
pub(crate) fn with_path(hint: &str, travels: bool) -> String {
    let typed = TYPED.get().filter(|typed| typed.is_relative || !travels);
    typed.map_or_else(|| hint.to_owned(), |typed| typed.put_into(hint))
}

#[cfg(test)]
mod tests {
    #[test]
    fn path_goes_where_the_command_takes_it() {
        let commands =
            [("routeval run", 0), ("routeval lint", 0), ("routeval add", 1), ("routeval hook install", 1)];
        let commands = commands.map(|(command, before)| (command.to_owned(), before)).into();
        let typed = super::TypedPath { word: "kit".into(), is_relative: true, commands };
        for (hint, completed) in [
            (
                "`routeval run`, or `routeval run --all`",
                Some("`routeval run kit`, or `routeval run kit --all`"),
            ),
            ("`routeval run PATH --all`", Some("`routeval run kit --all`")),
            ("`routeval add \"a b\" --expect c`", Some("`routeval add \"a b\" kit --expect c`")),
            ("`routeval hook install codex`", Some("`routeval hook install codex kit`")),
            ("`routeval add` and `routeval add --expect c`", None),
            ("`routeval run other` and `routeval runs`", None),
            ("`routeval lint --explain code`", None),
            ("`a`routeval run`b`", None),
        ] {
            assert_eq!(typed.put_into(hint), completed.unwrap_or(hint));
        }
    }
}
