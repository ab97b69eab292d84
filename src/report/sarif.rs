//! SARIF 2.1.0, as GitHub's code scanning takes it.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::terminal::shorten;
use crate::catalog::Kind;
use crate::diagnostic::Diagnostic;
use crate::file;
use crate::lint::Rule;
use crate::text::Redactor;

/// GitHub rejects a run with more.
const MAX_RESULTS: usize = 25_000;

/// `findings` has the most severe first, so those are the ones kept.
pub(super) fn render(findings: &[Diagnostic], kind: Kind, redactor: &Redactor) -> String {
    let kept = &findings[..findings.len().min(MAX_RESULTS)];
    let codes: BTreeSet<_> = kept.iter().map(|finding| &finding.code).collect();
    let rules: Vec<_> = codes.into_iter().map(|code| rule(code, kind)).collect();
    let log = json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": {"driver": {"name": "routeval", "version": env!("CARGO_PKG_VERSION"), "rules": rules}},
            "columnKind": "unicodeCodePoints",
            "results": kept.iter().map(result).collect::<Vec<_>>(),
            "properties": {"resultsOmitted": findings.len() - kept.len()},
        }],
    });
    super::json::of(&log, redactor)
}

fn rule(code: &str, kind: Kind) -> Value {
    let lint = Rule::find(code);
    let description = match code {
        "missed" => "The expected skill did not fire.",
        "misrouted" => "Another skill fired instead of the expected one.",
        "ambiguous" => "The expected skill fired together with another.",
        "false-positive" => "A skill fired where none, or not this one, should.",
        "error" => "The router failed on this case.",
        "deleted-skill" => "A skill is gone, and was not renamed.",
        "left-listing" => "A skill left an agent's manifest, or lost its description there.",
        "lost-ground" => "Another skill now fits this one's requests about as well.",
        "too-vague" => "A description no longer says enough for its skill to be found.",
        "steering-wording" => "A description now steers a model whatever the request.",
        "fewer-cases" => "A skill has fewer cases than it had.",
        "changed-setting" => "A setting that decides the verdict has changed.",
        "lost-recall" => "The agent fails more of a skill's cases than its noise explains.",
        "stale-answers" => "An edit may have changed the agent's stored answers.",
        "gate" => "The run is outside one of the gate's limits.",
        "privacy" => "A case holds a real name, contact detail or secret.",
        _ => lint.map_or("", |rule| rule.summary),
    };
    let description = if description.is_empty() { code.to_owned() } else { kind.say(description) };
    let rationale = lint.map_or(description.clone(), |rule| kind.say(rule.rationale));
    json!({
        "id": code,
        "shortDescription": message(&description),
        "fullDescription": message(&shorten(&rationale, 1024)),
        "help": message(&kind.say(lint.map_or("Each result's message ends with what to do.", |rule| rule.fix))),
    })
}

fn result(finding: &Diagnostic) -> Value {
    let source = &finding.source;
    json!({
        "ruleId": finding.code,
        "level": finding.severity,
        "message": message(format!("{}\n{}", finding.message, finding.help).trim_end()),
        "locations": [{"physicalLocation": {
            "artifactLocation": {"uri": uri(&file::in_repository(&source.file))},
            "region": {"startLine": source.line, "startColumn": source.column, "endLine": source.line, "endColumn": source.column.saturating_add(1)},
        }}],
    })
}

/// Unescaped, `[text](target)` would be a link and `{0}` a placeholder.
fn message(text: &str) -> Value {
    json!({"text": text.replace("](", "\\](").replace('{', "{{").replace('}', "}}")})
}

fn uri(path: &str) -> String {
    let encode = |byte: u8| match byte {
        b'/' | b'-' | b'_' | b'.' | b'~' | b'0'..=b'9' | b'a'..=b'z' | b'A'..=b'Z' => {
            char::from(byte).to_string()
        }
        _ => format!("%{byte:02X}"),
    };
    path.bytes().map(encode).collect()
}
