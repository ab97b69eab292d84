//! A saved `tools/list` reply of an MCP server, as a library.

use std::path::Path;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use serde_json::value::RawValue;

use super::{Catalog, Kind, Layout, PluginRules, Skill, files_in, is_fixture_name, skill_file};
use crate::diagnostic::{Code, Diagnostic, Source};
use crate::text::{self, LineIndex};
use crate::yaml::{Node, Value};
use crate::{Error, file};

pub(crate) const FILE_NAME: &str = "tools-list.json";

/// The keys of a tool's `frontmatter`, beside `name` and `description`. Its schema is there as compact JSON.
pub(crate) const SCHEMA: &str = "inputSchema";
pub(crate) const ALWAYS_LOAD: &str = "anthropic/alwaysLoad";

/// A tool as a model's API takes it has one of the later two.
const SCHEMA_KEYS: [&str; 3] = [SCHEMA, "input_schema", "parameters"];

const SERVERS_FILE_NAME: &str = ".mcp.json";
const SAVE_IT: &str =
    "Save the server's tools with `routeval import --mcp COMMAND`, and pass that file as PATH.";

type Object<'a> = HashMap<String, &'a RawValue>;

/// Loads the file at the layout's PATH. Its cases lie beside it.
pub(crate) fn load(layout: Layout) -> Result<Catalog, Error> {
    let file::Decoded { text, encoding } = file::read(&layout.path, file::DATA_LIMIT)
        .map_err(|source| Error::Read { path: layout.path.clone(), source })?;
    let (mut tools, mut diagnostics) = parse(&text, &layout.path)?;
    diagnostics.extend(Diagnostic::guessed_encoding(&Source::of(&layout.path), &text, encoding));
    let names = Arc::new(tools.iter().map(|tool| Arc::clone(&tool.name)).collect());
    tools.iter_mut().for_each(|tool| tool.library_names = Arc::clone(&names));
    let fixture_files = files_in(&layout.base, is_fixture_name);
    Ok(Catalog { fixture_files, diagnostics, ..Catalog::of(layout, tools) })
}

/// Whether the file has a list of tools in it, faulty or not.
pub(crate) fn are_in(path: &Path) -> bool {
    file::read_text(path, file::DATA_LIMIT).is_ok_and(|text| Reader::new(&text, path).entries().is_ok())
}

/// What to say of the servers that a repository and its plugins declare. None of them is ever started.
pub(crate) fn uncounted(layout: &Layout) -> Option<String> {
    let plugins = layout.plugins.iter().filter(|plugin| !plugin.is_installed).map(|plugin| &plugin.folder);
    let names =
        || [SERVERS_FILE_NAME].iter().chain(PluginRules::ANY.manifests).chain(PluginRules::ANY.marketplaces);
    let paths =
        [&layout.base].into_iter().chain(plugins).flat_map(|folder| names().map(|name| folder.join(name)));
    let has_servers = |path: &Path, text: String| {
        let is_only_servers = path.ends_with(SERVERS_FILE_NAME);
        let Ok(json) = serde_json::from_str::<serde_json::Value>(&text) else {
            return is_only_servers && !text.trim().is_empty();
        };
        let own = json.get("mcpServers").or(is_only_servers.then_some(&json));
        let of_entries = json["plugins"].as_array().into_iter().flatten().map(|entry| &entry["mcpServers"]);
        own.into_iter()
            .chain(of_entries)
            .filter_map(|servers| servers.as_object())
            .any(|servers| !servers.is_empty())
    };
    let paths = paths
        .filter(|path| file::read_text(path, file::DOCUMENT_LIMIT).is_ok_and(|text| has_servers(path, text)));
    let paths = super::distinct_paths(paths.filter(|_| !layout.is_tools));
    let files = text::listed(paths.iter().map(|path| file::display(path)), paths.len());
    (!paths.is_empty()).then(|| {
        format!("The MCP servers of {files} are not counted. To test one, save its tools with `routeval import --mcp COMMAND`, and check that file.")
    })
}

fn parse(text: &str, path: &Path) -> Result<(Vec<Skill>, Vec<Diagnostic>), Error> {
    let reader = Reader::new(text, path);
    let (entries, cursor) = reader.entries()?;
    let mut diagnostics = Vec::from_iter(cursor.map(|cursor| {
        let message = "this is one page of the server's tools, so the figures leave out the rest";
        let help = "Save every page with `routeval import --mcp COMMAND`.";
        Diagnostic::warning(Code::NotSearched, reader.place(cursor), message, help)
    }));
    let (mut tools, mut names) = (Vec::new(), HashSet::default());
    for entry in entries {
        let tool = reader.tool(entry)?;
        if names.insert(Arc::clone(&tool.name)) {
            tools.push(tool);
        } else {
            let message = format!("not loaded: an earlier tool is named `{}` too", tool.name);
            let help = "Rename or remove one of the two.";
            diagnostics.push(Diagnostic::error(Code::DuplicateName, tool.source_of("name"), message, help));
        }
    }
    if tools.is_empty() {
        return Err(Error::invalid(path, 1, "the list has no tools", SAVE_IT));
    }
    Ok((tools, diagnostics))
}

struct Reader<'a> {
    text: &'a str,
    path: &'a Path,
    source: Source,
    lines: LineIndex,
}

impl<'a> Reader<'a> {
    fn new(text: &'a str, path: &'a Path) -> Self {
        Self { text, path, source: Source::of(path), lines: LineIndex::new(text) }
    }

    fn place(&self, raw: &RawValue) -> Source {
        let offset = text::offset_in(self.text, raw.get());
        let start = self.text[..offset].rfind(['\n', '\r']).map_or(0, |end| end + 1);
        self.source.at(self.lines.line(offset), self.text[start..offset].chars().count() as u32 + 1)
    }

    fn fault(&self, raw: &RawValue, problem: impl Into<String>, remedy: &str) -> Error {
        Error::invalid(self.path, self.place(raw).line, problem, remedy)
    }

    /// Each tool of each reply in the file, and the last one's cursor if it says that more follow.
    fn entries(&self) -> Result<(Vec<&'a RawValue>, Option<&'a RawValue>), Error> {
        let (mut entries, mut cursor) = (None::<Vec<_>>, None);
        let mut lack = "this is no `tools/list` reply: it has no list under `tools`";
        for value in serde_json::Deserializer::from_str(self.text).into_iter::<&RawValue>() {
            let value = value.map_err(|error| {
                let remedy = "Correct it, or save it again with `routeval import --mcp COMMAND`.";
                Error::invalid(
                    self.path,
                    error.line().max(1) as u32,
                    format!("not valid JSON: {error}"),
                    remedy,
                )
            })?;
            let outer = object(value).unwrap_or_default();
            if outer.contains_key("mcpServers") || outer.contains_key("servers") {
                lack = "this file says how to start MCP servers, and does not have their tools";
            } else if let Some(error) = outer.get("error").filter(|error| error.get() != "null") {
                return Err(self.fault(error, "the server answered with an error", SAVE_IT));
            }
            let page = outer.get("result").and_then(|result| object(result)).unwrap_or(outer);
            let list = page.get("tools").copied().unwrap_or(value);
            if let Ok(list) = serde_json::from_str::<Vec<&RawValue>>(list.get()) {
                entries.get_or_insert_default().extend(list);
                cursor = page.get("nextCursor").copied().filter(|raw| !["null", "\"\""].contains(&raw.get()));
            }
        }
        let remedy = || format!("{SAVE_IT} Pass a file of cases with --fixtures.");
        Ok((entries.ok_or_else(|| Error::invalid(self.path, 1, lack, remedy()))?, cursor))
    }

    fn tool(&self, entry: &RawValue) -> Result<Skill, Error> {
        let fields = object(entry).unwrap_or_default();
        let string = |key: &str| match fields.get(key) {
            Some(raw) => serde_json::from_str::<Option<String>>(raw.get())
                .map(Option::unwrap_or_default)
                .map_err(|_| {
                    self.fault(raw, format!("this tool's `{key}` is not text"), "Write it as a JSON string.")
                }),
            None => Ok(String::new()),
        };
        let (name, description) = (string("name")?, string("description")?);
        if name.trim().is_empty() || name.contains(char::is_control) {
            let remedy = "Give each tool a `name` on one line. Pass a file of cases with --fixtures.";
            return Err(self.fault(entry, "this entry has no tool's name", remedy));
        }
        let schema = match SCHEMA_KEYS.iter().find_map(|key| fields.get(*key)) {
            Some(raw) => serde_json::from_str::<serde_json::Value>(raw.get())
                .map_err(|error| self.fault(raw, format!("cannot read this schema: {error}"), "Correct it."))?
                .to_string(),
            None => "{}".to_owned(),
        };
        let meta = fields.get("_meta").and_then(|meta| object(meta)).unwrap_or_default();
        let always = meta.get(ALWAYS_LOAD).map_or("false", |raw| raw.get());
        let node = |(key, value): (&str, &str)| {
            let place = self.place(fields.get(key).or(fields.get("name")).copied().unwrap_or(entry));
            (key.to_owned(), Node::new(Value::Text(value.to_owned()), place.line, place.column))
        };
        let kept =
            [("name", &*name), ("description", &*description), (SCHEMA, &*schema), (ALWAYS_LOAD, always)];
        // A rename is told by `text`. None of it is a body for a router to read.
        let text = format!("{description}\n{schema}");
        Ok(Skill {
            frontmatter: Node::new(Value::Map(kept.map(node).into()), 1, 1).into(),
            name: name.as_str().into(),
            alias: Some(in_words(&name)).filter(|words| *words != name),
            kind: Kind::Tool,
            description: description.trim().to_owned(),
            body_start: text.len(),
            text: text.into(),
            ..skill_file::blank(self.path.to_owned(), self.place(entry))
        })
    }
}

/// `get Forecast` for `getForecast`, which a model reads as two words and a router would not.
fn in_words(name: &str) -> String {
    let mut words = String::new();
    for c in name.chars() {
        words.extend((c.is_uppercase() && words.ends_with(char::is_lowercase)).then_some(' '));
        words.push(c);
    }
    words
}

fn object(raw: &RawValue) -> Option<Object<'_>> {
    serde_json::from_str(raw.get()).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_damaged_reply_is_refused_at_one_of_its_lines_or_read_with_true_places() {
        let whole = "{\"result\": {\"tools\": [\n{\"name\": \"é\", \"description\": \"Über\\n\"},\r\n {\"name\": \"b\"}]}}";
        let cuts: Vec<_> = whole.char_indices().map(|(at, _)| at).collect();
        for (start, end) in cuts.iter().flat_map(|start| cuts.iter().map(move |end| (*start, *end))) {
            let text = format!("{}{}", &whole[..start], &whole[end..]);
            match parse(&text, Path::new("t.json")) {
                Ok((tools, _)) => {
                    for Source { line, column, .. } in tools.iter().map(|tool| tool.source_of("name")) {
                        let line = text::lines(&text).nth(line as usize - 1).unwrap().text;
                        assert_eq!(line.chars().nth(column as usize - 1), Some('"'), "{text}");
                    }
                }
                Err(error) => assert!(matches!(error, Error::Invalid { line: 1..=5, .. }), "{text}: {error}"),
            }
        }
    }
}
