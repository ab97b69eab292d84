//! Goes through the candidates with the user, one key each. Nothing is written until the end.

use std::io::{self, IsTerminal};
use std::sync::Arc;

use ::console::{Key, Term};

use crate::app::mine::{Choice, Mine};
use crate::cli::console;
use crate::report::terminal::safe;
use crate::{Error, report};

const KEYS: &str = "  [k]eep  [r]elabel  [n]o skill  [s]kip  [u]ndo  [q]uit and save ";

enum Answer {
    Keep(Option<Arc<str>>),
    Skip,
    Undo,
    Quit,
}

pub(super) fn is_possible() -> bool {
    io::stdin().is_terminal() && io::stdout().is_terminal()
}

pub(super) fn run(mine: &Mine) -> Result<Vec<Choice<'_>>, Error> {
    let (term, mut answers) = (Term::stdout(), Vec::new());
    let unreadable = |error: io::Error| {
        Error::usage(
            format!("cannot read the terminal: {error}"),
            "Use --write or --format json, which ask nothing.",
        )
    };
    while let Some(candidate) = mine.report.candidates.get(answers.len()) {
        console::print(&format!(
            "\n{}",
            report::mine::card(&mine.report, answers.len(), console::terminal())
        ))?;
        let said = match ask(&term, mine, candidate.proposed.as_ref()).map_err(unreadable)? {
            Answer::Keep(skill) => {
                let said = format!("kept, expecting {}", safe(skill.as_deref().unwrap_or("no skill")));
                answers.push(Some((candidate, skill)));
                said
            }
            Answer::Skip => {
                answers.push(None);
                "skipped".to_owned()
            }
            Answer::Undo => answers.pop().map_or("nothing to undo", |_| "back one").to_owned(),
            Answer::Quit => break,
        };
        console::print(&format!("  {said}\n"))?;
    }
    console::print("\n")?;
    Ok(answers.into_iter().flatten().collect())
}

fn ask(term: &Term, mine: &Mine, proposed: Option<&Arc<str>>) -> io::Result<Answer> {
    loop {
        term.write_str(KEYS)?;
        let key = term.read_key()?;
        term.clear_line()?;
        let Key::Char(key) = key else { continue };
        return Ok(match key.to_ascii_lowercase() {
            'k' | 'y' => Answer::Keep(proposed.cloned()),
            'n' => Answer::Keep(None),
            's' | ' ' => Answer::Skip,
            'u' => Answer::Undo,
            'q' | '\u{4}' => Answer::Quit,
            'r' => match relabel(term, mine)? {
                Some(answer) => answer,
                None => continue,
            },
            _ => continue,
        });
    }
}

/// `None` if the user leaves the line empty.
fn relabel(term: &Term, mine: &Mine) -> io::Result<Option<Answer>> {
    loop {
        term.write_str("  Skill (its first letters will do), or none: ")?;
        let mut typed = String::new();
        io::stdin().read_line(&mut typed)?;
        if typed.trim().is_empty() {
            return Ok(None);
        }
        match mine.label(typed.trim()) {
            Ok(skill) => return Ok(Some(Answer::Keep(skill))),
            Err(hint) => term.write_line(&format!("  {}", safe(&hint)))?,
        }
    }
}
