//! Masks a record that was saved with `--reveal`.

use serde::Deserialize;
use serde_json::Value;

use super::{Kind, Known};
use crate::record::Record;

/// Fields that quote no fixture, and must stay as they are even when a finding has their words.
const OWN_FIELDS: [&str; 9] =
    ["id", "file", "code", "severity", "kind", "outcome", "field", "router", "name"];

pub(crate) fn mask(mut record: Record) -> serde_json::Result<Record> {
    let revealed = std::mem::take(&mut record.privacy.revealed);
    if revealed.is_empty() {
        return Ok(record);
    }
    let mut hidden = Known::default();
    for (kind, text) in revealed {
        let kind = Kind::deserialize(Value::from(kind)).unwrap_or(Kind::Secret);
        hidden.learn(&text, kind);
        hidden.insert(&text, kind);
    }
    let mut value = serde_json::to_value(record)?;
    mask_strings(&mut value, &hidden);
    serde_json::from_value(value)
}

fn mask_strings(value: &mut Value, hidden: &Known) {
    match value {
        Value::String(text) => *text = hidden.mask(text),
        Value::Array(items) => items.iter_mut().for_each(|item| mask_strings(item, hidden)),
        Value::Object(fields) => {
            let quoting = fields.iter_mut().filter(|(key, _)| !OWN_FIELDS.contains(&key.as_str()));
            quoting.for_each(|(_, field)| mask_strings(field, hidden));
        }
        _ => {}
    }
}
