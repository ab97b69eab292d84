//! One self-contained page. Users' text travels as JSON, and the script only ever shows it as text.

mod data;

use base64::Engine;
use sha2::{Digest, Sha256};

use super::terminal::Terminal;
use super::{Detail, table};
use crate::record::Record;
use crate::text::{escape_xml, unix_line_ends};

const TEMPLATE: &str = include_str!("html/page.html");
const STYLE: &str = include_str!("html/page.css");
const SCRIPT: &str =
    concat!("\"use strict\";\n", include_str!("html/elements.js"), include_str!("html/summary.js"),);

/// The sections that need cases.
const REPLAY_SCRIPT: &str = concat!(
    include_str!("html/charts.js"),
    include_str!("html/confusion.js"),
    include_str!("html/cases.js"),
);

pub(super) fn render(record: &Record) -> String {
    // A browser hashes the text with LF line ends, whatever a checkout made of them.
    let script = [SCRIPT, if record.routers.is_empty() { "" } else { REPLAY_SCRIPT }].concat();
    let (style, script) = (unix_line_ends(STYLE), unix_line_ends(&script));
    let policy = format!(
        "default-src 'none'; style-src '{}'; script-src '{}'; base-uri 'none'; form-action 'none'; \
         require-trusted-types-for 'script'",
        hash(&style),
        hash(&script)
    );
    let title =
        format!("routeval: {} {}", if record.passed() { "PASS" } else { "FAIL" }, record.library.path);
    fill(&[
        ("policy", &policy),
        ("title", &escape_xml(&super::terminal::safe(&title))),
        ("style", &style),
        ("plain", &escape_xml(&table::render(record, Detail::default(), Terminal::PLAIN))),
        ("data", &inert(&data::of(record))),
        ("script", &script),
    ])
}

/// In one pass, so that `{{name}}` in a value is never taken for a slot.
fn fill(values: &[(&str, &str)]) -> String {
    let mut page = String::new();
    for part in TEMPLATE.split("{{") {
        let (slot, rest) = part.split_once("}}").unwrap_or(("", part));
        page.extend(values.iter().filter(|(name, _)| *name == slot).map(|(_, value)| *value));
        page.push_str(rest);
    }
    page
}

fn hash(source: &str) -> String {
    format!("sha256-{}", base64::engine::general_purpose::STANDARD.encode(Sha256::digest(source)))
}

/// JSON that cannot end its `<script>` element or open a comment in it. These occur only in its strings.
fn inert(json: &str) -> String {
    json.replace('<', "\\u003c").replace('\u{2028}', "\\u2028").replace('\u{2029}', "\\u2029")
}
