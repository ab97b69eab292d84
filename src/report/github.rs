//! GitHub Actions annotations.

use super::terminal::safe;
use crate::diagnostic::{Diagnostic, Severity};
use crate::file;

pub(super) fn render(findings: &[Diagnostic]) -> String {
    findings.iter().map(annotation).collect()
}

fn annotation(finding: &Diagnostic) -> String {
    let level = match finding.severity {
        Severity::Error => "error",
        Severity::Warning => "warning",
        Severity::Note => "notice",
    };
    let source = &finding.source;
    let (file, title) =
        (property(&file::in_repository(&source.file)), property(&format!("routeval: {}", finding.code)));
    let message = data(format!("{}\n{}", finding.message, finding.help).trim_end());
    format!("::{level} file={file},line={},col={},title={title}::{message}\n", source.line, source.column)
}

fn data(text: &str) -> String {
    let lines = text.replace('%', "%25").replace('\r', "%0D");
    lines.split('\n').map(safe).collect::<Vec<_>>().join("%0A")
}

fn property(text: &str) -> String {
    data(text).replace(':', "%3A").replace(',', "%2C")
}
