//! Records reviewed findings in the settings' `allow` list.

use std::collections::BTreeSet;
use std::path::Path;

use sha2::{Digest, Sha256};
use toml_edit::{Document, Item, Value};

use super::words::fold_phrase;
use super::{Finding, Kind};
use crate::{Error, file};

const DIGEST_MARK: &str = "sha256:";

/// Stands for exactly this text: the first 64 bits of its SHA-256.
pub(super) fn digest(text: &str) -> String {
    let start = Sha256::digest(text).iter().take(8).fold(0, |start, byte| start << 8 | u64::from(*byte));
    format!("{DIGEST_MARK}{start:016x}")
}

pub(super) fn is_digest(entry: &str) -> bool {
    entry.starts_with(DIGEST_MARK)
}

/// The entries that allow the `chosen` findings, or every unguarded one when none is chosen.
pub(crate) fn entries(findings: &[Finding], chosen: &[String]) -> Result<Vec<String>, Error> {
    let mut allowed: Vec<_> = match chosen {
        [] => findings.iter().filter(|finding| !finding.is_guarded()).collect(),
        _ => Vec::new(),
    };
    for (index, choice) in chosen.iter().enumerate() {
        let before = allowed.len();
        allowed.extend(findings.iter().filter(chooser(choice)));
        if allowed.len() == before {
            // The choice may be the private text itself.
            let which = if chosen.len() == 1 {
                "--allow".to_owned()
            } else {
                format!("--allow number {}", index + 1)
            };
            let remedy = match Path::new(choice).is_dir() {
                true => "That is a folder. Put PATH first: `routeval scrub PATH --allow`.",
                false => "Give a FILE:LINE or a whole text, as `routeval scrub --reveal` lists them.",
            };
            return Err(Error::usage(format!("{which} matches no finding, so nothing was changed"), remedy));
        }
    }
    // A name stays readable for whoever reviews the change. Anything else would be a second copy,
    // which outlives its case.
    let entry = |finding: &Finding| match finding.kind {
        Kind::Person | Kind::Company | Kind::Handle if !finding.is_denied => finding.text.clone(),
        _ => digest(&finding.text),
    };
    let mut entries: Vec<_> = allowed.into_iter().map(entry).collect::<BTreeSet<_>>().into_iter().collect();
    let mut seen = BTreeSet::new();
    entries.retain(|entry| seen.insert(fold_phrase(entry)));
    Ok(entries)
}

/// Matches a finding's text, its `FILE:LINE` or its `FILE:LINE:COLUMN`.
fn chooser(choice: &str) -> impl Fn(&&Finding) -> bool {
    let (mut name, mut numbers) = (choice.trim_end_matches(':'), Vec::new());
    while let Some((rest, Ok(number))) = name.rsplit_once(':').map(|(rest, end)| (rest, end.parse::<u32>())) {
        numbers.insert(0, number);
        name = rest;
    }
    let (phrase, path) = (fold_phrase(choice), file::real(Path::new(name)));
    move |Finding { source, text, .. }: &&Finding| {
        let is_here = !numbers.is_empty() && [source.line, source.column].starts_with(&numbers);
        is_here && file::real(Path::new(&*source.file)) == path || fold_phrase(text) == phrase
    }
}

/// The settings with more entries under `allow`, and every byte that they had. `None` if they do not parse.
pub(crate) fn with_entries(settings: &str, entries: &[String]) -> Option<String> {
    if settings.contains('\r') && !settings.contains('\n') {
        // TOML has no such line end, but the settings are read with it.
        return with_entries(&settings.replace('\r', "\n"), entries).map(|text| text.replace('\n', "\r"));
    }
    let document = Document::parse(settings).ok()?;
    let end = if settings.contains("\r\n") { "\r\n" } else { "\n" };
    let quoted = || entries.iter().map(|entry| Value::from(entry).to_string());
    let lines = |indent: &str| quoted().map(|entry| format!("{end}{indent}{entry},")).collect::<String>();
    let list = format!("allow = [{}{end}]", lines("  "));
    let line_start = |at: usize| settings[..at].rfind('\n').map_or(0, |end| end + 1);
    let line_end = |at: usize| settings[at..].find(['\r', '\n']).map_or(settings.len(), |length| at + length);
    let privacy = document.get("privacy");
    let (at, new) = match (privacy, privacy.and_then(|table| table.get("allow"))) {
        // At the front, where no comma or comment is in the way.
        (_, Some(allow)) => {
            let (open, first) = (allow.span()?.start + 1, allow.as_array()?.get(0).and_then(Value::span));
            match first {
                Some(first) if first.start < line_end(open) => {
                    (first.start, quoted().map(|entry| entry + ", ").collect())
                }
                Some(first) => {
                    let line = &settings[line_start(first.start)..];
                    (line_end(open), lines(&line[..line.len() - line.trim_start().len()]))
                }
                None => (open, lines("  ") + end),
            }
        }
        (Some(Item::Value(Value::InlineTable(table))), None) => {
            let comma = if table.is_empty() { "" } else { "," };
            (
                table.span()?.start + 1,
                format!(" allow = [{}]{comma}", quoted().collect::<Vec<_>>().join(", ")),
            )
        }
        (Some(Item::Table(table)), None) if table.is_dotted() => {
            (line_start(table.iter().next()?.1.span()?.start), format!("privacy.{list}{end}"))
        }
        (Some(table), None) => (line_end(table.span()?.start), format!("{end}{list}")),
        (None, _) => {
            let close = if settings.is_empty() || settings.ends_with('\n') { "" } else { end };
            (settings.len(), format!("{close}{end}[privacy]{end}{list}{end}"))
        }
    };
    Some([&settings[..at], &new, &settings[at..]].concat())
}
