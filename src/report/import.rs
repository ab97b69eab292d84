//! What `import` took, and what it left out.

use super::document::Document;
use super::terminal::Terminal;
use crate::app::import::Imported;
use crate::file;
use crate::privacy::Masked;
use crate::text::count;

pub(crate) fn summary(imported: &Masked<Imported>) -> String {
    let Imported { unlabelled, malformed, hidden, .. } = &**imported;
    let mut document = Document::new(imported, Terminal::PLAIN);
    document.diagnostics(&imported.diagnostics, usize::MAX);
    document.gap();
    let (cases, names) = (count(imported.kept, "case"), count(imported.replaced, "real name"));
    let into = imported.file.as_ref().map(|file| format!(" into {file}")).unwrap_or_default();
    document.text(format!("Imported {cases}{into}, with {names} replaced."));
    let duplicates = count(imported.duplicates, "duplicate");
    document
        .text(format!("Left out: {duplicates}, {unlabelled} with no routing label, {malformed} malformed."));
    if let Some(first) = hidden.first() {
        let (files, first) = (count(hidden.len(), "file"), file::display(first));
        document.text(format!(
            "`run` no longer reads other tools' cases. Import the rest too: {files}, such as {first}."
        ));
    }
    document.finish()
}
