//! How each API is asked for a reply that fits a JSON schema, and where it puts that reply.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

/// Of the tool, and of the schema where an API wants one named.
const NAME: &str = "answer";

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Api {
    OpenAi,
    Anthropic,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Form {
    /// The server holds the model to the schema, which needs no training in tools.
    Schema,
    /// A call that the model must make. Some models refuse to be forced, as do many while they reason.
    Tool,
    Text,
}

impl Form {
    /// Adds to a request's `body` what asks for this form.
    pub(super) fn ask(self, api: Api, schema: &Value, body: &mut Value) {
        let description = "Gives your answer.";
        match (self, api) {
            (Self::Schema, Api::OpenAi) => {
                let format = json!({"name": NAME, "strict": true, "schema": schema});
                body["response_format"] = json!({"type": "json_schema", "json_schema": format});
            }
            (Self::Schema, Api::Anthropic) => {
                body["output_config"] = json!({"format": {"type": "json_schema", "schema": schema}});
            }
            // No tool is `strict`: this form is for servers that cannot enforce a schema.
            (Self::Tool, Api::OpenAi) => {
                let function = json!({"name": NAME, "description": description, "parameters": schema});
                body["tools"] = json!([{"type": "function", "function": function}]);
                body["tool_choice"] = json!("required");
            }
            (Self::Tool, Api::Anthropic) => {
                body["tools"] = json!([{"name": NAME, "description": description, "input_schema": schema}]);
                body["tool_choice"] = json!({"type": "any"});
            }
            (Self::Text, _) => {}
        }
    }

    /// What to do about a server that does not take this form.
    pub(super) fn remedy(self) -> Option<&'static str> {
        match self {
            Self::Schema => Some("If it takes no JSON schema, set reply = \"text\"."),
            Self::Tool => Some("If it takes no forced tool, set reply = \"schema\" or reply = \"text\"."),
            Self::Text => None,
        }
    }

    /// Whether a server's `error` is about the part of the request that asks for this form.
    pub(super) fn is_refused_in(self, error: &Value) -> bool {
        let words: &[_] = match self {
            Self::Schema => &["response_format", "json_schema", "output_config", "output format"],
            Self::Tool => &["tools", "tool_choice", "tool choice", "tool use"],
            Self::Text => &[],
        };
        let said = [error, &error["message"], &error["param"]].into_iter().filter_map(Value::as_str);
        // A server that checks the reply afterwards took the form, and the next reply may fit.
        error.get("failed_generation").is_none()
            && said.map(str::to_lowercase).any(|said| words.iter().any(|word| said.contains(word)))
    }
}

/// How many values the lists of `schema` allow in all.
pub(super) fn listed_values(schema: &Value) -> usize {
    match schema {
        Value::Object(keys) => {
            schema["enum"].as_array().map_or(0, Vec::len) + keys.values().map(listed_values).sum::<usize>()
        }
        Value::Array(items) => items.iter().map(listed_values).sum(),
        _ => 0,
    }
}

/// `schema` with any text allowed where it has a list.
pub(super) fn without_lists(schema: &Value) -> Value {
    match schema {
        Value::Object(keys) => {
            let kept = keys.iter().filter(|(key, _)| *key != "enum");
            Value::Object(kept.map(|(key, value)| (key.clone(), without_lists(value))).collect())
        }
        Value::Array(items) => items.iter().map(without_lists).collect(),
        other => other.clone(),
    }
}

/// The arguments of each tool call in a response's `body`. Those that are not JSON are null.
pub(super) fn tool_calls(api: Api, body: &Value) -> Vec<Value> {
    let (list, arguments) = match api {
        Api::OpenAi => (&body["choices"][0]["message"]["tool_calls"], "/function/arguments"),
        Api::Anthropic => (&body["content"], "/input"),
    };
    let is_call = |item: &&Value| api == Api::OpenAi || item["type"] == "tool_use";
    let parsed = |call: &Value| match call.pointer(arguments) {
        Some(Value::String(text)) => serde_json::from_str(text).unwrap_or_default(),
        other => other.cloned().unwrap_or_default(),
    };
    list.as_array().into_iter().flatten().filter(is_call).map(parsed).collect()
}
