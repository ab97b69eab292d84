//! What the model is told, and what its reply means.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::offer::Offer;
use crate::catalog::{Catalog, SkillId};
use crate::router::distinct;
use crate::service::client::{Prompt, Reply, Task};
use crate::service::llm::Form;
use crate::text;

/// The system prompt. The request follows as the user's message, as it does for an agent, so every
/// call starts alike and a server can cache the listing.
pub(super) fn task(
    offer: Offer,
    form: Form,
    catalog: &Arc<Catalog>,
    redactor: &text::Redactor,
) -> Task<'static, Verdict> {
    // Some servers enforce a schema without showing it to the model, so the words describe it too.
    let value = "`skill` is the name of the one skill that fits the request, or \"none\" if no skill fits. \
         Only if it needs several skills, give a list of their names in the order they should run.";
    let how = match form {
        Form::Schema => format!("Reply with a JSON object and nothing else. Its key {value}"),
        Form::Tool => format!("Reply by calling the tool. Its argument {value}"),
        Form::Text => "Reply with the name of the one skill that fits it, and nothing else. \
             If it needs several skills, reply with their names in the order they should run, separated by commas. \
             If no skill fits, reply: none"
            .to_owned(),
    };
    let text = format!(
        "You choose which of an agent's skills handles the user's request. These are the skills:\n\n\
         {}\n\n\
         Do not carry out the request. {how}",
        offer.text
    );
    let schema = (form != Form::Text).then(|| schema(&offer));
    let catalog = Arc::clone(catalog);
    let read = move |reply: &Reply| read(reply, &catalog, &offer);
    Task { prompt: Arc::new(Prompt::new(text, schema, redactor)), read: Arc::new(read) }
}

/// One name is a string, not a list of one: once in a list, a small model copies out the whole listing.
/// There is no `maxItems` to stop it, because not every API takes that.
fn schema(offer: &Offer) -> Value {
    let names = offer.names();
    let mut or_none = names.clone();
    // If a skill has that name, the empty list still declines.
    or_none.extend((!names.contains(&"none")).then_some("none"));
    let one = json!({"type": "string", "enum": or_none});
    let several = json!({"type": "array", "items": {"type": "string", "enum": names}});
    json!({
        "type": "object",
        "properties": {"skill": {"anyOf": [one, several]}},
        "required": ["skill"],
        "additionalProperties": false,
    })
}

/// A reply without its words, which may repeat the request. It is an enum because the cache stores it so.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Verdict {
    /// Empty when the model declined.
    Skills(Vec<String>),
}

/// Reads any form, whichever was asked for: a server may ignore a schema or a tool.
fn read(reply: &Reply, catalog: &Catalog, offer: &Offer) -> Result<Verdict, String> {
    let text = reply.text.rsplit("</think>").next().unwrap_or_default();
    let lines: Vec<_> =
        text.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with("```")).collect();
    let skills = if !reply.tool_calls.is_empty() {
        let calls = reply.tool_calls.iter().map(|arguments| in_object(arguments, catalog, offer));
        // A server may close the brackets of a call that was cut off.
        calls.collect::<Option<Vec<_>>>().filter(|_| !reply.cut_off).map(|calls| calls.concat())
    } else if lines.first().is_some_and(|first| first.starts_with('{')) && text.contains("\"skill") {
        let object = serde_json::Deserializer::from_str(&lines.join("\n")).into_iter::<Value>().next();
        object.and_then(|object| in_object(&object.ok()?, catalog, offer))
    } else {
        // Only a finished line is known to be whole.
        let whole = &lines[..lines.len().saturating_sub(reply.cut_off.into())];
        let list = |lines: &[&str]| in_text(&lines.join(","), catalog, offer);
        // A model may explain itself after its answer.
        whole.first().and_then(|first| list(whole).or_else(|| list(&[first])))
    };
    let reason = match reply.cut_off {
        true => {
            "the model reached `max_tokens` before it finished naming skills. Raise it, or lower `effort`"
        }
        false => "the model's reply is neither a list of the skills shown nor `none`",
    };
    let names = distinct(skills.ok_or(reason)?).into_iter().map(|id| catalog.skill(id).name().to_owned());
    Ok(Verdict::Skills(names.collect()))
}

/// Each item is one name, whatever signs it holds.
fn in_object(object: &Value, catalog: &Catalog, offer: &Offer) -> Option<Vec<SkillId>> {
    let find = |item: &Value| offer.find(item.as_str()?, catalog);
    match object.get("skill").or(object.get("skills"))? {
        Value::Array(items) => {
            let declines = matches!(&items[..], [Value::String(only)] if means_none(only));
            items.iter().map(find).collect::<Option<_>>().or_else(|| declines.then(Vec::new))
        }
        // A skill may be found by a loose spelling, but only its exact name outranks the word for declining.
        Value::String(name) if name == "none" && !offer.names().contains(&"none") => Some(Vec::new()),
        Value::String(name) if offer.names().contains(&name.as_str()) => {
            Some(vec![offer.find(name, catalog)?])
        }
        Value::String(list) => in_text(list, catalog, offer),
        _ => None,
    }
}

/// Only a list of names counts. Picking names out of prose would take "not the calendar" for a choice.
fn in_text(list: &str, catalog: &Catalog, offer: &Offer) -> Option<Vec<SkillId>> {
    let list = list.replace("<name>", "").replace("</name>", "");
    let find = |item: &str| {
        let item = item.trim_matches(|c: char| !c.is_alphanumeric() && !matches!(c, '+' | '#'));
        let unnumbered = item.trim_start_matches(|c: char| c.is_ascii_digit() || matches!(c, '.' | ')'));
        // A colon may follow "Skill", but also a whole sentence.
        let is_label = item.split([':', '/']).rev().skip(1).all(|before| !before.trim().contains(' '));
        offer.find(item, catalog).or_else(|| offer.find(unnumbered, catalog)).filter(|_| is_label)
    };
    let items = list.split([',', '>', '→']).filter(|item| item.contains(char::is_alphanumeric));
    let skills = items.map(find).collect::<Option<Vec<_>>>().filter(|skills| !skills.is_empty());
    skills.or_else(|| means_none(&list).then(Vec::new))
}

fn means_none(reply: &str) -> bool {
    reply.trim() == "[]" || ["none", "no skill"].contains(&text::normalize(reply).as_str())
}
