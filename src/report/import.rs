//! What `import` took, and what it left out.

use super::document::Document;
use super::terminal::Terminal;
use crate::app::import::Imported;
use crate::app::import_tools::Saved;
use crate::privacy::Masked;
use crate::text::{count, listed};

pub(crate) fn tools(saved: &Masked<Saved>) -> String {
    let (mut document, file) = (Document::new(saved, Terminal::PLAIN), &saved.file);
    let masked = if saved.is_masked { ", with secrets and denylisted names masked" } else { "" };
    document.text(format!("Saved {} to {file}{masked}.", count(saved.tools, "tool")));
    document.next(format!("`routeval check {}`", shlex::try_quote(file).unwrap_or_default()));
    document.finish()
}

pub(crate) fn summary(imported: &Masked<Imported>) -> String {
    let Imported { unlabelled, malformed, hidden, .. } = &**imported;
    let mut document = Document::new(imported, Terminal::PLAIN);
    let into = imported.file.as_ref().map(|file| format!(" into {file}")).unwrap_or_default();
    let names = match imported.replaced {
        0 => String::new(),
        names => format!(", with {} replaced", count(names, "real name")),
    };
    document.text(format!("Imported {}{into}{names}.", count(imported.kept, "case")));
    let left_out = [
        (imported.duplicates, "duplicate", ""),
        (*unlabelled, "test", " of a skill's output rather than of routing"),
        (*malformed, "malformed case", ""),
    ];
    let left_out = left_out.into_iter().filter(|(number, ..)| *number > 0);
    let left_out: Vec<_> = left_out.map(|(number, noun, rest)| count(number, noun) + rest).collect();
    if !left_out.is_empty() {
        document.text(format!("Left out {}.", listed(left_out.iter().cloned(), left_out.len())));
    }
    document.diagnostics(&imported.diagnostics, usize::MAX);
    if *hidden > 0 {
        document.text("Now that the library has cases of its own, `run` no longer reads other tools' cases.");
        document.next(format!(
            "repeat the command with no file, to import the other {}.",
            count(*hidden, "case")
        ));
    } else if imported.file.is_some() && imported.kept > 0 {
        document.next("`routeval run` tests them.");
    } else if imported.kept > 0 {
        document.next("add --write to append them to the library's routing-eval.jsonl.");
    } else if *malformed > 0 {
        document.next("correct those lines, and import the file again.");
    } else if *unlabelled > 0 {
        document.next("`routeval add \"REQUEST\" --expect SKILL` adds a case for routing.");
    }
    document.finish()
}
