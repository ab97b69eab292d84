//! Asks an MCP server on standard input and output for its tools. It calls none of them.

use std::path::Path;
use std::time::{Duration, Instant};

use foldhash::HashSet;
use serde_json::{Value, json};

use super::process::Process;
use super::{Consent, Error, excerpt};
use crate::file::MIB;

/// A server that lacks it answers with its own, and `tools/list` is the same in each.
const PROTOCOL: &str = "2025-11-25";
const MOST_PAGES: usize = 10_000;
const MOST_BYTES: u64 = 32 * MIB;
const METHOD_NOT_FOUND: i32 = -32601;

const TRY_IT: &str =
    "Run the command by itself to see all that it says. It must serve MCP on standard input and output.";

/// The tools of every page. `timeout` is for all of them together, the server's start included.
pub(crate) fn tools(
    consent: Consent,
    command: &[String],
    folder: &Path,
    timeout: Duration,
) -> Result<Vec<Value>, Error> {
    let process = Process::start(consent, command, folder).map_err(|error| {
        Error::new(
            format!("cannot start `{}`: {error}", command.first().map_or("", String::as_str)),
            "Check that the program is installed. No shell reads the command, so set variables before `routeval`.",
        )
    })?;
    let mut server = Server { process, timeout, started: Instant::now(), requests: 0, bytes: 0 };
    let client = json!({"name": "routeval", "version": env!("CARGO_PKG_VERSION")});
    server
        .ask("initialize", &json!({"protocolVersion": PROTOCOL, "capabilities": {}, "clientInfo": client}))?;
    server.process.send(&json!({"jsonrpc": "2.0", "method": "notifications/initialized"}));

    let (mut tools, mut cursors, mut parameters) = (Vec::new(), HashSet::default(), json!({}));
    loop {
        let page = server.ask("tools/list", &parameters)?;
        let lacks_list =
            || Error::new("the server's answer to `tools/list` has no list under `tools`", TRY_IT);
        tools.extend_from_slice(page["tools"].as_array().ok_or_else(lacks_list)?);
        let cursor = &page["nextCursor"];
        if cursor.is_null() || cursor == "" {
            return Ok(tools);
        }
        if !cursors.insert(cursor.to_string()) || cursors.len() >= MOST_PAGES {
            let problem = format!(
                "the server's pages do not end: it still sent a `nextCursor` on page {}",
                server.requests - 1
            );
            return Err(Error::new(problem, "Have it give each page a new cursor, and the last one none."));
        }
        parameters = json!({"cursor": cursor});
    }
}

struct Server {
    process: Process,
    timeout: Duration,
    started: Instant,
    requests: u64,
    bytes: u64,
}

impl Server {
    /// The request's result. Notifications are passed over, and so are lines of a log that is on the wrong stream.
    fn ask(&mut self, method: &str, parameters: &Value) -> Result<Value, Error> {
        self.requests += 1;
        self.process
            .send(&json!({"jsonrpc": "2.0", "id": self.requests, "method": method, "params": parameters}));
        loop {
            let line = self.process.receive(self.timeout.saturating_sub(self.started.elapsed()));
            if self.started.elapsed() >= self.timeout {
                let problem =
                    format!("the server had not answered `{method}` after {} s", self.timeout.as_secs());
                return Err(Error::new(
                    problem,
                    format!("If it is slow to start, raise --timeout. {TRY_IT}"),
                ));
            }
            let line =
                line.map_err(|fault| Error::new(format!("no answer to `{method}`: {fault}"), TRY_IT))?;
            self.bytes += line.len() as u64;
            if self.bytes > MOST_BYTES {
                return Err(Error::new(
                    format!("the server printed more than {} MiB", MOST_BYTES / MIB),
                    TRY_IT,
                ));
            }
            let message: Value = serde_json::from_str(&line).unwrap_or_default();
            let (id, error) = (&message["id"], &message["error"]);
            match message["method"].as_str() {
                Some(_) if id.is_null() => {}
                // A server may wait for the answer to a request of its own.
                Some("ping") => self.process.send(&json!({"jsonrpc": "2.0", "id": id, "result": {}})),
                Some(_) => {
                    let error = json!({"code": METHOD_NOT_FOUND, "message": "Method not found"});
                    self.process.send(&json!({"jsonrpc": "2.0", "id": id, "error": error}));
                }
                None if *id != self.requests => {}
                None if error.is_null() => return Ok(message["result"].clone()),
                None => {
                    let reason =
                        excerpt(&error["message"].as_str().map_or_else(|| error.to_string(), str::to_owned));
                    let remedy =
                        "Check that it offers tools, and that it has the settings and keys that it needs.";
                    return Err(Error::new(format!("the server refused `{method}`: {reason}"), remedy));
                }
            }
        }
    }
}
