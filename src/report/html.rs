//! One self-contained page. Users' text travels as JSON, and the script only ever shows it as text.

mod data;

use base64::Engine;
use sha2::{Digest, Sha256};

use super::terminal::Terminal;
use super::{Detail, for_people};
use crate::privacy::Masked;
use crate::record::Record;
use crate::score::Analysis;
use crate::text::{escape_xml, unix_line_ends};

const TEMPLATE: &str = include_str!("html/page.html");

macro_rules! joined {
    ($($file:literal),*) => { concat!($(include_str!(concat!("html/", $file))),*) };
}

const STYLE: &str = joined!("style/theme.css", "style/frame.css", "style/parts.css", "style/views.css");

/// In this order: each part may use the ones before it as it loads.
const SCRIPT: &str = joined!(
    "script/model.js",
    "script/words.js",
    "script/elements.js",
    "script/address.js",
    "script/controls.js",
    "script/plot.js",
    "script/case-row.js",
    "script/case-filters.js",
    "views/verdict.js",
    "views/changes.js",
    "views/agents.js",
    "views/findings.js",
    "views/confusion.js",
    "views/skills.js",
    "views/skill.js",
    "views/cases.js",
    "views/routers.js",
    "views/threshold.js",
    "views/cost.js",
    "script/main.js"
);

pub(super) fn render(record: &Masked<Record>, analysis: &Analysis) -> String {
    // A browser hashes the text with LF line ends, whatever a checkout made of them.
    let (style, script) = (unix_line_ends(STYLE), unix_line_ends(SCRIPT));
    let policy = format!(
        "default-src 'none'; style-src '{}'; script-src '{}'; base-uri 'none'; form-action 'none'; \
         require-trusted-types-for 'script'",
        hash(&style),
        hash(&script)
    );
    let title = format!("routeval: {} {}", data::verdict(record).0, record.library.path);
    fill(&[
        ("policy", &policy),
        ("title", &escape_xml(&super::terminal::safe(&title))),
        ("style", &style),
        ("plain", &escape_xml(&for_people(record, Detail::default(), Terminal::PLAIN.into()))),
        ("data", &inert(&super::json::inert(data::of(record, analysis), record.redactor()))),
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
