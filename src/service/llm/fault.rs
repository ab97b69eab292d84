//! What a server's error means: whether to try again, to go on with the next request, or to stop.

use serde_json::Value;

use super::form::Form;
use crate::service::Error;
use crate::service::client::Fault;

/// A gateway that has already sent status 200 reports a failure in the body, or in its choice. Gemini sends a list.
pub(super) fn error_in(body: &Value) -> Option<&Value> {
    let is_told =
        |error: &&Value| error.as_object().is_some_and(|keys| !keys.is_empty()) || error.as_str() > Some("");
    [&body["error"], &body["choices"][0]["error"], &body[0]["error"]].into_iter().find(is_told)
}

pub(super) fn message(error: &Value) -> Option<&str> {
    error["message"].as_str().or(error.as_str())
}

fn says(error: &Value, words: &[&str]) -> bool {
    let said = message(error).unwrap_or_default().to_lowercase();
    words.iter().any(|word| said.contains(word))
}

/// Whether the server takes a schema, but not one with so many names.
pub(super) fn is_about_size(error: &Value) -> bool {
    says(error, &["enum values", "grammar is too large", "too complex", "too many states"])
}

/// The status that an error stands for. Providers send several under 200, 400 or 403, whatever they mean.
pub(super) fn meant_status(sent: u16, error: &Value) -> u16 {
    let code = error["code"].to_string().trim_matches('"').parse().ok();
    let names = format!("{} {}", error["type"], error["code"]).to_ascii_lowercase();
    let named = |words: &[&str]| words.iter().any(|word| names.contains(word));
    let status = match code {
        _ if !(200..300).contains(&sent) => sent,
        Some(status @ 400..600) => status,
        _ if named(&["authentication", "api_key", "permission"]) => 401,
        _ if named(&["not_found"]) => 404,
        _ if named(&["rate_limit", "overloaded", "server_error", "api_error", "timeout", "unavailable"]) => {
            503
        }
        _ => 400,
    };
    let is_flagged = error["metadata"].get("reasons").is_some() || says(error, &["moderation", "flagged"]);
    match status {
        _ if named(&["insufficient_quota"]) => 402,
        400 if says(error, &["credit balance", "usage limit"]) => 402,
        400 | 403 if says(error, &["api key", "api-key", "api_key"]) => 401,
        403 if is_flagged => FLAGGED,
        _ => status,
    }
}

/// The status for an input that the provider's moderation refuses.
const FLAGGED: u16 = 451;

/// `bare` says who sent which status, and `told` adds the server's words.
pub(super) fn of(status: u16, error: &Value, form: Form, bare: String, told: String) -> Fault {
    let fatal = |problem, remedy| Fault::Fatal(Error::new(problem, remedy));
    let told = match (status, form.remedy()) {
        (400 | 404 | 422 | 500 | 501, Some(remedy)) if form.is_refused_in(error) => {
            return fatal(told, remedy);
        }
        // Not every server says which part of a request it does not take.
        (400 | 422 | 500 | 501, Some(remedy)) => format!("{}. {remedy}", told.trim_end_matches('.')),
        _ => told,
    };
    match status {
        // The server's own words here often hold part of the key.
        401 => fatal(bare, "Name the variable that holds a valid key in `api_key_env`."),
        402 => fatal(told, "Add credit to the account, then run again."),
        403 => fatal(told, "Check that the key in `api_key_env` may use this `model`."),
        300..=399 => fatal(bare, "A redirect could take the key elsewhere. Put the final address in `url`."),
        404 | 405 => fatal(told, "Check `url`, `api` and `model`."),
        408 | 409 | 429 | 500.. => Fault::Unavailable(told),
        _ => Fault::Rejected(told),
    }
}
