//! The JSON files of skill-creator, agent-skills, pm-skills, NVIDIA's skills and skill-reach.

use std::borrow::Cow;
use std::sync::Arc;

use serde_json::value::RawValue;

use super::{Subject, about, truth};
use crate::fixture::json::{self, Document, Object};
use crate::fixture::{Draft, Expected, Fault, Parsed, native, read_entries};
use crate::{file, text};

const REQUEST_KEYS: [&str; 7] = ["query", "prompt", "question", "q", "text", "input", "intent"];
const VERDICT_KEYS: [&str; 2] = ["should_trigger", "expect"];
const LABEL_KEYS: [&str; 2] = ["expected_skill", "should_trigger"];

/// Keys that only routeval's own cases have.
const NATIVE_KEYS: [&str; 5] =
    ["intent", "not_skills", "ambiguous_with", "expected_skills", "expected_chain"];

/// `None` when the text has none of these shapes.
pub(super) fn parse(text: &str, subject: &Subject<'_>) -> Option<Parsed> {
    let text = json::without_comments(text);
    let document = Document::parse(&text).ok()?;
    let top = Object::of(document.root);
    let named = top.as_ref().and_then(|top| top.get::<String>("skill_name").or_else(|| top.get("skill")));
    let reader = Reader { document: &document, skill: subject.or_named(named.as_deref()) };
    let Some(top) = top else {
        let items: Vec<&RawValue> = serde_json::from_str(document.root.get()).ok()?;
        let has = |key: &str| items.iter().any(|item| keys(item).iter().any(|found| resembles(found, key)));
        let foreign = has("should_trigger") || has("question") || file::name(subject.path) == "evals.json";
        return foreign.then(|| reader.evals(&items));
    };
    if let Some(trigger) = top.get::<Object<'_>>("trigger") {
        let left_out = top.get::<Vec<&RawValue>>("evals").map_or(0, |graded| graded.len());
        return Some(Parsed { left_out, ..reader.positives_and_negatives(&trigger) });
    }
    if let Some(queries) = top.get::<Vec<&RawValue>>("queries") {
        return Some(Parsed { entries: read_entries(&queries, |item| reader.query(item)), left_out: 0 });
    }
    top.get::<Vec<&RawValue>>("evals").map(|items| reader.evals(&items))
}

fn keys(raw: &RawValue) -> Vec<Cow<'_, str>> {
    Object::of(raw).into_iter().flat_map(|object| object.0).map(|(key, _)| key).collect()
}

/// Whether `key` is `known`, or a slip for it.
fn resembles(key: &str, known: &str) -> bool {
    key.len().abs_diff(known.len()) <= 2 && text::slips(&key.to_lowercase(), known).is_some()
}

/// One of routeval's own cases, whose null means "no skill".
fn is_native(raw: &RawValue) -> bool {
    let keys = keys(raw);
    keys.iter().any(|key| NATIVE_KEYS.contains(&&**key))
        && !keys.iter().any(|key| VERDICT_KEYS.contains(&&**key))
}

struct Reader<'a> {
    document: &'a Document<'a>,
    skill: Option<String>,
}

struct Item<'a> {
    fields: Object<'a>,
    line: u32,
    request: String,
}

impl<'a> Reader<'a> {
    fn item(&self, raw: &'a RawValue) -> Result<Item<'a>, Fault> {
        let line = self.document.line_of(raw);
        let fields = Object::of(raw).unwrap_or(Object(Vec::new()));
        let request = REQUEST_KEYS
            .iter()
            .find_map(|key| fields.get(key))
            .or_else(|| serde_json::from_str(raw.get()).ok());
        match request {
            Some(request) => Ok(Item { fields, line, request }),
            None => {
                Err(Fault::new(line, "this entry has no request", "Give it a `query` or `prompt` string."))
            }
        }
    }

    /// agent-skills: a negative's `owner` is the right skill.
    fn positives_and_negatives(&self, trigger: &Object<'a>) -> Parsed {
        let mut entries = Vec::new();
        for (key, list) in &trigger.0 {
            let should_trigger = key == "positive";
            let items = serde_json::from_str::<Vec<&RawValue>>(list.get())
                .ok()
                .filter(|_| should_trigger || key == "negative");
            let Some(items) = items else {
                let problem = format!("`trigger.{key}` is not a `positive` or `negative` list");
                entries.push(Err(Fault::new(
                    self.document.line_of(list),
                    problem,
                    "Rename it, or move it out of `trigger`.",
                )));
                continue;
            };
            entries.extend(read_entries(&items, |raw| {
                let item = self.item(raw)?;
                let mut draft = about(self.skill.as_deref(), item.line, item.request, should_trigger)?;
                if let Some(owner) = item.fields.get("owner").filter(|_| !should_trigger) {
                    draft.expected = Expected::Skill(owner);
                }
                Ok(draft)
            }));
        }
        Parsed { entries, left_out: 0 }
    }

    /// pm-skills and skill-reach. A skill-reach file is about the whole library, so its null is no skill.
    fn query(&self, raw: &'a RawValue) -> Result<Draft, Fault> {
        let item = self.item(raw)?;
        let ambiguous_with = item.fields.get("acceptable_skills").unwrap_or_default();
        let draft = match item.label()? {
            Some(None) if item.verdict()?.is_none() => Draft::new(item.line, item.request, Expected::Nothing),
            _ => self.labelled(item)?,
        };
        Ok(Draft { ambiguous_with, ..draft })
    }

    /// skill-creator and NVIDIA. In a file with no label at all, the entries grade output.
    fn evals(&self, items: &[&'a RawValue]) -> Parsed {
        let has_label = |raw: &&RawValue| {
            is_native(raw) || keys(raw).iter().any(|key| LABEL_KEYS.iter().any(|label| resembles(key, label)))
        };
        let grades_output = |raw: &&RawValue| {
            !has_label(raw) && keys(raw).iter().any(|key| key.starts_with("expect") || key == "assertions")
        };
        let any_label = items.iter().any(has_label);
        let routing: Vec<_> = items.iter().copied().filter(|raw| any_label && !grades_output(raw)).collect();
        let case = |raw: &&'a RawValue| match is_native(raw) {
            true => native::entry(raw, self.document.line_of(raw)),
            false => self.labelled(self.item(raw)?),
        };
        Parsed { left_out: items.len() - routing.len(), entries: read_entries(&routing, case) }
    }

    fn labelled(&self, item: Item<'a>) -> Result<Draft, Fault> {
        let (label, verdict) = (item.label()?, item.verdict()?);
        let named = item.fields.get::<String>("skill_name").or_else(|| item.fields.get("skill"));
        let (own, line) = (named.as_deref().or(self.skill.as_deref()), item.line);
        for known in LABEL_KEYS.into_iter().filter(|known| item.fields.raw(known).is_none()) {
            if let Some(key) = item.fields.keys().find(|key| resembles(key, known)) {
                let remedy = format!("Did you mean `{known}`? Rename the key.");
                return Err(Fault::new(line, format!("unknown key `{key}`"), remedy));
            }
        }
        match (label, verdict) {
            (Some(Some(other)), Some(false)) if own.is_some_and(|own| !own.eq_ignore_ascii_case(&other)) => {
                Ok(Draft { expected: Expected::Skill(other), ..about(own, line, item.request, false)? })
            }
            (Some(Some(skill)), verdict) => about(Some(&skill), line, item.request, verdict.unwrap_or(true)),
            (_, Some(verdict)) => about(own, line, item.request, verdict),
            (Some(None), None) => about(own, line, item.request, false),
            (None, None) => Err(Fault::new(
                line,
                "this entry has no `should_trigger`, `expect` or `expected_skill`",
                "Add the key that its neighbours have, or correct its spelling.",
            )),
        }
    }
}

impl Item<'_> {
    /// Absent, null, or a skill.
    fn label(&self) -> Result<Option<Option<Arc<str>>>, Fault> {
        let wrong =
            || Fault::new(self.line, "`expected_skill` must be a skill's name or null", "Correct the value.");
        self.fields
            .raw("expected_skill")
            .map(|_| self.fields.get("expected_skill").ok_or_else(wrong))
            .transpose()
    }

    fn verdict(&self) -> Result<Option<bool>, Fault> {
        let given = VERDICT_KEYS.into_iter().find_map(|key| Some((key, self.fields.raw(key)?)));
        let verdict = given.map(|(key, raw)| {
            let remedy = "Write true or false, or \"trigger\" or \"no-trigger\".";
            truth(raw.get().trim_matches('"'))
                .ok_or_else(|| Fault::new(self.line, format!("`{key}` is neither a yes nor a no"), remedy))
        });
        verdict.transpose()
    }
}
