//! GitHub Actions annotations.

use super::terminal::safe;
use crate::diagnostic::{Diagnostic, Severity};
use crate::file;
use crate::text::Redactor;

pub(super) fn render(findings: &[Diagnostic], redactor: &Redactor) -> String {
    findings.iter().map(|finding| annotation(finding, redactor)).collect()
}

fn annotation(finding: &Diagnostic, redactor: &Redactor) -> String {
    let level = match finding.severity {
        Severity::Error => "error",
        Severity::Warning => "warning",
        Severity::Note => "notice",
    };
    let source = &finding.source;
    let (file, title) =
        (property(&file::in_repository(&source.file)), property(&format!("routeval: {}", finding.code)));
    let message = data(redactor.text(&format!("{}\n{}", finding.message, finding.help)).trim_end());
    format!("::{level} file={file},line={},col={},title={title}::{message}\n", source.line, source.column)
}

fn data(text: &str) -> String {
    let lines = text.replace('%', "%25").replace('\r', "%0D");
    lines.split('\n').map(safe).collect::<Vec<_>>().join("%0A")
}

fn property(text: &str) -> String {
    data(text).replace(':', "%3A").replace(',', "%2C")
}
