//! The hook as entries under `hooks` in a JSON file, which keeps its other keys and its layout.

use std::path::Path;

use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstArray, CstInputValue, CstNode, CstObject, CstRootNode};
use serde_json::Value;

use super::Call;
use super::command::{self, NEVER_FAILING};
use super::protocol::{FORGETFUL_STARTS, ON_PROMPT, ON_START};
use crate::{Error, file, text};

pub(super) fn edited(
    path: &Path,
    old: Option<&str>,
    agent: &str,
    powershell_key: Option<&str>,
    call: Option<&Call>,
) -> Result<Option<String>, Error> {
    let text = old.filter(|old| !old.trim().is_empty()).unwrap_or("{}\n");
    let tree = parse(path, text)?;
    let events = tree["hooks"].as_object().into_iter().flatten();
    let events =
        events.filter(|(event, _)| call.is_none() || [ON_PROMPT, ON_START].contains(&event.as_str()));
    for (event, groups) in events {
        let is_joined = |handler: &Value| {
            let found = handler["command"].as_str().and_then(|line| command::find(line, agent));
            let second = powershell_key.and_then(|key| handler[key].as_str());
            found.is_some_and(|found| {
                !found.is_alone || second.is_some_and(|line| !is_own_command(line, agent))
            })
        };
        if handlers(groups).any(is_joined) {
            return Err(Error::usage(
                format!(
                    "{}: a command under `hooks.{event}` joins routeval's hook with something of yours",
                    file::display(path)
                ),
                "Nothing was changed. Give your part a handler of its own and try again, or edit that command by hand.",
            ));
        }
    }
    let root = CstRootNode::parse(text, &ParseOptions::default())
        .map_err(|error| not_json(path, error.line_display(), &error.kind().to_string()))?;
    let misshapen = |what: &str| {
        Error::usage(format!("{}: {what}", file::display(path)), "Correct the file, which was left as it is.")
    };
    let top = root.object_value().ok_or_else(|| misshapen("it is not a JSON object"))?;
    match call {
        Some(call) => {
            let hooks =
                top.object_value_or_create("hooks").ok_or_else(|| misshapen("`hooks` is not an object"))?;
            let words = shlex::try_join(call.words.iter().map(String::as_str));
            let command = words.map_err(|_| misshapen("a command cannot hold a NUL"))? + NEVER_FAILING;
            let mut commands = vec![("command", command)];
            commands.extend(powershell_key.map(|key| (key, command::for_powershell(&call.words))));
            for (event, matcher) in [(ON_PROMPT, None), (ON_START, Some(FORGETFUL_STARTS.join("|")))] {
                let groups = hooks.array_value_or_create(event);
                let groups = groups.ok_or_else(|| misshapen(&format!("`hooks.{event}` is not a list")))?;
                put(&groups, agent, matcher, &commands, call.timeout_seconds);
            }
        }
        None if !remove(&top, agent) => return Ok(old.map(str::to_owned)),
        None if top.properties().is_empty() => return Ok(None),
        None => {}
    }
    let new = root.to_string();
    // Of two keys with one name, the first was edited and the agent reads the last.
    if installed(path, &new, agent)?.is_some() != call.is_some() {
        return Err(misshapen("it has the same key twice"));
    }
    Ok(Some(new))
}

pub(super) fn installed(path: &Path, text: &str, agent: &str) -> Result<Option<Vec<String>>, Error> {
    let tree = if text.trim().is_empty() { Value::Null } else { parse(path, text)? };
    let mut lines = handlers(&tree["hooks"][ON_PROMPT]).filter_map(|handler| handler["command"].as_str());
    Ok(lines.find_map(|line| Some(command::find(line, agent)?.words)))
}

/// Without the user's values: a line that changes may hold their keys too, whatever those look like.
pub(super) fn to_show(text: &str, agent: &str) -> String {
    text::replace_json_strings(text.to_owned(), |key, value| {
        let is_own = match key {
            "type" => value == "command",
            "matcher" => value == FORGETFUL_STARTS.join("|"),
            _ => is_own_command(value, agent),
        };
        (!is_own).then(|| "...".to_owned())
    })
}

fn handlers(groups: &Value) -> impl Iterator<Item = &Value> {
    groups.as_array().into_iter().flatten().filter_map(|group| group["hooks"].as_array()).flatten()
}

fn is_own_command(line: &str, agent: &str) -> bool {
    command::find(line, agent).is_some_and(|found| found.is_alone)
}

fn parse(path: &Path, text: &str) -> Result<Value, Error> {
    serde_json::from_str(text).map_err(|error| not_json(path, error.line(), &error.to_string()))
}

fn not_json(path: &Path, line: usize, reason: &str) -> Error {
    let remedy =
        "Correct the file, which was left as it is. JSON has no comments, and no comma after a last item.";
    Error::invalid(path, line as u32, format!("this is not JSON: {reason}"), remedy)
}

/// routeval's handlers among an event's groups, each with its group.
fn own_handlers(groups: &CstArray, agent: &str) -> Vec<(CstObject, CstObject)> {
    let objects = |list: &CstArray| list.elements().iter().filter_map(CstNode::as_object).collect::<Vec<_>>();
    let is_own = |handler: &CstObject| {
        value_of(handler, "command").as_str().is_some_and(|line| is_own_command(line, agent))
    };
    let of_group = |group: CstObject| {
        let handlers = group.array_value("hooks").map(|list| objects(&list)).unwrap_or_default();
        handlers.into_iter().filter(is_own).map(move |handler| (group.clone(), handler))
    };
    objects(groups).into_iter().flat_map(of_group).collect()
}

fn value_of(object: &CstObject, key: &str) -> Value {
    object.get(key).and_then(|property| property.value()?.to_serde_value()).unwrap_or_default()
}

/// In place or at the end, because Codex ties the user's trust in each hook to its position.
fn put(groups: &CstArray, agent: &str, matcher: Option<String>, commands: &[(&str, String)], timeout: u64) {
    let mut own = own_handlers(groups, agent).into_iter();
    let Some((_, handler)) = own.next() else {
        let mut handler: Vec<(String, CstInputValue)> = vec![("type".to_owned(), "command".into())];
        handler.extend(commands.iter().map(|(key, line)| ((*key).to_owned(), line.as_str().into())));
        handler.push(("timeout".to_owned(), timeout.into()));
        let handlers = CstInputValue::Array(vec![CstInputValue::Object(handler)]);
        let matcher = matcher.map(|matcher| ("matcher".to_owned(), matcher.into()));
        groups.append(CstInputValue::Object(
            matcher.into_iter().chain([("hooks".to_owned(), handlers)]).collect(),
        ));
        return;
    };
    let set = |key: &str, value: CstInputValue| match handler.get(key) {
        Some(property) => property.set_value(value),
        None => drop(handler.append(key, value)),
    };
    for (key, line) in commands.iter().filter(|(key, line)| value_of(&handler, key) != *line) {
        set(key, line.as_str().into());
        set("timeout", timeout.into());
    }
    own.for_each(|(group, handler)| remove_handler(group, handler));
}

fn remove_handler(group: CstObject, handler: CstObject) {
    handler.remove();
    if group.array_value("hooks").is_some_and(|list| list.elements().is_empty()) {
        group.remove();
    }
}

/// Whether there was anything to remove. Only what that leaves empty goes too.
fn remove(top: &CstObject, agent: &str) -> bool {
    let Some(hooks) = top.object_value("hooks") else { return false };
    let mut removed = false;
    for event in hooks.properties() {
        let Some(groups) = event.array_value() else { continue };
        let own = own_handlers(&groups, agent);
        let had_own = !own.is_empty();
        own.into_iter().for_each(|(group, handler)| remove_handler(group, handler));
        if had_own && groups.elements().is_empty() {
            event.remove();
        }
        removed |= had_own;
    }
    if let Some(emptied) = top.get("hooks").filter(|_| removed && hooks.properties().is_empty()) {
        emptied.remove();
    }
    removed
}

#[cfg(test)]
mod tests {
    use serde::Serialize;
    use serde_json::ser::{PrettyFormatter, Serializer};

    use super::*;

    #[test]
    fn any_words_stay_text_and_removal_restores_the_file() {
        let pieces =
            ["a", " ", "'", "\"", "$(x)", "`", "\\", "\n", ";", "礼", "#", "*", "\u{1}", " || exit 0"];
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..300 {
            let mut word =
                || (0..rng.usize(1..6)).map(|_| pieces[rng.usize(..pieces.len())]).collect::<String>();
            let words = vec![format!("/bin/{}/routeval", word()), "hook".into(), "codex".into(), word()];
            let theirs = serde_json::json!([{"hooks": [{"type": "command", "command": word()}]}]);
            let mut tree = serde_json::json!({"env": {word(): word()}});
            for event in [ON_PROMPT, "Stop", ON_START].into_iter().filter(|_| rng.bool()) {
                tree["hooks"][event] = theirs.clone();
            }
            let mut bytes = Vec::new();
            let layout = PrettyFormatter::with_indent([&b"  "[..], b"    ", b"\t"][rng.usize(..3)]);
            tree.serialize(&mut Serializer::with_formatter(&mut bytes, layout)).unwrap();
            let old = String::from_utf8(bytes).unwrap() + ["", "\n"][rng.usize(..2)];
            let old = old.replace('\n', ["\n", "\r\n"][rng.usize(..2)]);

            let (path, call) = (Path::new("hooks.json"), Call { words, timeout_seconds: 5 });
            let edit = |text: &str, call| {
                edited(path, Some(text), "codex", Some("commandWindows"), call).unwrap().unwrap()
            };
            let new = edit(&old, Some(&call));
            assert_eq!(installed(path, &new, "codex").unwrap().as_ref(), Some(&call.words), "{new}");
            assert_eq!(edit(&new, Some(&call)), new);
            assert_eq!(edit(&new, None), old);
        }
    }
}
