//! What `import` took, and what it left out.

use super::terminal::Terminal;
use crate::app::import::Imported;
use crate::file;
use crate::privacy::Masked;
use crate::text::count;

pub(crate) fn summary(imported: &Masked<Imported>) -> String {
    let Imported { unlabelled, malformed, hidden, .. } = &**imported;
    let mut page = Terminal::PLAIN.page();
    page.diagnostics(&imported.diagnostics, usize::MAX);
    page.gap();
    let (cases, names) = (count(imported.kept, "case"), count(imported.replaced, "real name"));
    let into = imported.file.as_ref().map(|file| format!(" into {file}")).unwrap_or_default();
    page.line(0, &format!("Imported {cases}{into}, with {names} replaced."));
    let duplicates = count(imported.duplicates, "duplicate");
    page.line(
        0,
        &format!("Left out: {duplicates}, {unlabelled} with no routing label, {malformed} malformed."),
    );
    if let Some(first) = hidden.first() {
        let (files, first) = (count(hidden.len(), "file"), file::display(first));
        page.line(
            0,
            &format!(
                "`run` no longer reads other tools' cases. Import the rest too: {files}, such as {first}."
            ),
        );
    }
    page.finish()
}
