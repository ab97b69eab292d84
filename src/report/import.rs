//! What `import` took, and what it left out.

use super::document::Document;
use super::terminal::Terminal;
use crate::app::import::Imported;
use crate::app::import_tools::Saved;
use crate::file;
use crate::privacy::Masked;
use crate::text::count;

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
    let (cases, names) = (count(imported.kept, "case"), count(imported.replaced, "real name"));
    let into = imported.file.as_ref().map(|file| format!(" into {file}")).unwrap_or_default();
    document.text(format!("Imported {cases}{into}, with {names} replaced."));
    let duplicates = count(imported.duplicates, "duplicate");
    document
        .text(format!("Left out: {duplicates}, {unlabelled} with no routing label, {malformed} malformed."));
    document.diagnostics(&imported.diagnostics, usize::MAX);
    if let Some(first) = hidden.first() {
        let (files, first) = (count(hidden.len(), "file"), file::display(first));
        document.text("Now that the library has cases of its own, `run` no longer reads other tools' cases.");
        document.next(format!("import the rest too: {files}, such as {first}."));
    } else if imported.file.is_some() {
        document.next("`routeval run` tests them.");
    } else if imported.kept > 0 {
        document.next("add --write to append them to the library's routing-eval.jsonl.");
    }
    document.finish()
}
