//! Finds what was asked for in a model's reply, whatever it is wrapped in.

use serde_json::Value;

/// How many opening brackets are tried, so that a reply of nothing else takes no quadratic time.
const MOST_STARTS: usize = 200;

/// What follows the model's thoughts. A thought that never ends leaves nothing.
pub(crate) fn without_thinking(mut reply: &str) -> &str {
    for (open, close) in
        [("<think>", "</think>"), ("<thinking>", "</thinking>"), ("<reasoning>", "</reasoning>")]
    {
        // Some servers put the opening tag in the prompt.
        reply = reply.rsplit(close).next().unwrap_or_default().trim();
        if reply.starts_with(open) {
            return "";
        }
    }
    reply
}

/// The longest JSON array or object in `reply`, among fences and chatter. Trailing commas and single quotes pass.
pub(crate) fn json(reply: &str) -> Option<Value> {
    let reply = without_thinking(reply);
    let (mut best, mut read_to) = (None::<(usize, Value)>, 0);
    for (start, _) in reply.match_indices(['[', '{']).take(MOST_STARTS) {
        if start < read_to {
            continue;
        }
        let Some((length, value)) = at_start(&reply[start..]) else { continue };
        read_to = start + length;
        if best.as_ref().is_none_or(|(longest, _)| length >= *longest) {
            best = Some((length, value));
        }
    }
    best.map(|(_, value)| value)
}

/// The value that `text` starts with, and its length.
fn at_start(text: &str) -> Option<(usize, Value)> {
    let mut values = serde_json::Deserializer::from_str(text).into_iter::<Value>();
    if let Ok(value) = values.next()? {
        return Some((values.byte_offset(), value));
    }
    let whole = &text[..=text.rfind(if text.starts_with('[') { ']' } else { '}' })?];
    // The lenient parser has no limit on depth.
    let is_shallow = whole.matches(['[', '{']).count() <= MOST_STARTS;
    Some((whole.len(), is_shallow.then(|| json5::from_str(whole).ok())??))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn finds_the_json_however_it_is_wrapped() {
        for reply in [
            r#"["a]", "b"]"#,
            "Here are [2] of them:\n```json\n[\"a]\", \"b\"]\n```\nSee [1].",
            "<think>[\"a much longer thought\"]</think>\n[\"a]\", \"b\"]",
            "Sure! ['a]', 'b',]",
        ] {
            assert_eq!(json(reply), Some(json!(["a]", "b"])), "{reply}");
        }
        assert_eq!(json(r#"So {"a": [1]}."#), Some(json!({"a": [1]})));
        for reply in ["", "no", "[\"a\", \"b", "<think>[1]", &"[".repeat(100_000), &("[".repeat(9999) + "x]")]
        {
            assert_eq!(json(reply), None);
        }
    }
}
