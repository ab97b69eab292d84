//! Follows a turn of Codex. Its output leaves out refused calls and single replies, so its log tells those.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use crate::runtime::transcript::format::string;
use crate::runtime::transcript::shell;
use crate::service::agent::{Line, Listener, Next, Turn};
use crate::service::client::Tokens;

pub(super) const LOG_FILTER: &str = "error,codex_otel=info";
const LOG: &str = "codex_otel.trace_safe";

/// The same events with more fields, of which only a script's text is needed.
const FULL_LOG: &str = "codex_otel.log_only";

const REFUSED: &str = " blocked by PreToolUse hook: ";

/// A comment or a string of JavaScript. A string may be the value of `workdir`.
static STRING: LazyLock<Regex> = LazyLock::new(|| {
    let quoted = r#""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|`(?:[^`\\]|\\.)*`"#;
    let pattern = format!(r#"(?s)//[^\n]*|/\*.*?\*/|(["']?workdir["']?\s*:\s*)?({quoted})"#);
    Regex::new(&pattern).expect("a valid pattern")
});

#[derive(Default)]
pub(super) struct Stream {
    is_logged: bool,
    is_completed: bool,
    /// The lines so far of the log's entry for a script.
    script: Option<String>,
    /// The skill files that the call in hand would show.
    read: Vec<String>,
    reply: Reply,
}

#[derive(Default)]
struct Reply {
    is_complete: bool,
    calls: usize,
    results: usize,
}

fn fail(turn: &mut Turn<'_>, complaint: &str) -> Next {
    turn.complaint = Some(complaint.to_owned());
    Next::Kill
}

impl Stream {
    pub(super) fn new() -> Self {
        // Codex's next request is milliseconds away when a script is read, which leaves no time to compile this.
        LazyLock::force(&STRING);
        Self::default()
    }

    fn event(&mut self, event: &Value, turn: &mut Turn<'_>) -> Next {
        let item = &event["item"];
        match (string(&event["type"]), string(&item["type"])) {
            (_, "command_execution" | "file_change" | "collab_tool_call") => {
                return fail(turn, "the hook that refuses its tools did not work, so it was stopped");
            }
            ("item.completed", "agent_message") => string(&item["text"]).clone_into(&mut turn.words),
            ("turn.completed", _) => self.is_completed = true,
            ("turn.failed", _) => turn.complaint = event["error"]["message"].as_str().map(str::to_owned),
            ("error", _) => turn.complaint = event["message"].as_str().map(str::to_owned),
            _ => {}
        }
        Next::Listen
    }

    fn log(&mut self, line: &str, turn: &mut Turn<'_>) -> Next {
        let field = |key: &str| {
            let mut values = line.split(' ').filter_map(|pair| pair.strip_prefix(key)?.strip_prefix('='));
            values.next().map(|value| value.trim_matches('"'))
        };
        let count = |key| field(key)?.parse::<u64>().ok();
        let reply = &mut self.reply;
        self.is_logged = true;
        turn.spent.model = field("model").map(str::to_owned).or(turn.spent.model.take());
        // The request that warms a connection up has no output.
        if let (Some(input), Some(output @ 1..)) = (count("input_token_count"), count("output_token_count")) {
            let cached_input = count("cached_token_count").unwrap_or(0);
            turn.request(Some(Tokens { input, cached_input, output }), None);
            reply.is_complete = true;
        }
        match (field("event.name"), field("tool_source")) {
            (Some("codex.api_request"), _)
                if field("endpoint") == Some("/responses")
                    && count("http.response.status_code") > Some(399) =>
            {
                turn.request(None, None);
            }
            // From a server that counts no tokens, only the next request shows that a reply was complete.
            (Some("codex.api_request"), _) => reply.is_complete |= reply.calls > 0,
            (Some("codex.tool_call_received"), Some("direct")) => reply.calls += 1,
            (Some("codex.tool_result_ready"), Some("direct")) => {
                reply.results += 1;
                turn.read(&std::mem::take(&mut self.read));
            }
            _ => {}
        }
        if !reply.is_complete || reply.calls == 0 || reply.results < reply.calls {
            return Next::Forget;
        }
        *reply = Reply::default();
        // Codex has no limit on replies, and no hook can end its turn.
        if turn.end_reply() { Next::Kill } else { Next::GoOn }
    }

    /// The hook repeats the call after its refusal.
    fn refusal(&mut self, reason: &str) {
        let call = &reason[reason.find('{').unwrap_or(0)..];
        let call = serde_json::Deserializer::from_str(call).into_iter::<Value>().next().and_then(Result::ok);
        if let Some(call) = call.filter(|call| call["tool_name"] == "Bash") {
            let (command, folder) = (string(&call["tool_input"]["command"]), string(&call["cwd"]));
            self.read.extend(shell::touched(command, &folder.replace('\\', "/")).read);
        }
    }
}

impl Listener for Stream {
    fn end(&self, turn: &mut Turn<'_>) {
        if self.is_completed {
            turn.finish();
        }
    }

    fn hear(&mut self, line: &Line, turn: &mut Turn<'_>) -> Next {
        let line = match line {
            Line::Output(line) => return self.event(&serde_json::from_str(line).unwrap_or_default(), turn),
            Line::Error(line) => line,
        };
        if line.contains(FULL_LOG) && line.contains(" tool_name=exec ") {
            self.script = line.split_once(" arguments=").map(|(_, start)| start.to_owned());
        } else if let Some(script) = &mut self.script {
            *script += &format!("\n{line}");
        } else if let Some((_, reason)) = line.split_once(REFUSED) {
            if !self.is_logged {
                return fail(turn, "it keeps no log of its replies. Update Codex");
            }
            self.refusal(reason);
        } else if line.contains(LOG) {
            return self.log(line, turn);
        } else if !line.contains(FULL_LOG) {
            return Next::Listen;
        }
        if let Some(entry) = self.script.take_if(|_| line.contains(" mcp_server=")) {
            self.read.extend(read_by(entry.rsplit_once(" output=").map_or(&entry, |(script, _)| script)));
        }
        Next::Forget
    }
}

/// The skill files that the commands in a JavaScript program show. The first refusal ends the program, so the
/// hook never hears of the commands after it.
fn read_by(script: &str) -> Vec<String> {
    let mut read = Vec::new();
    for call in script.split("exec_command(") {
        let (mut folder, mut commands) = (String::new(), Vec::new());
        for found in STRING.captures_iter(call) {
            let Some(quoted) = found.get(2).map(|quoted| quoted.as_str()) else { continue };
            let text = serde_json::from_str(quoted)
                .unwrap_or_else(|_| quoted[1..quoted.len() - 1].replace("\\n", "\n").replace("\\'", "'"));
            if found.get(1).is_some() { folder = text } else { commands.push(text) }
        }
        read.extend(commands.iter().flat_map(|command| shell::touched(command, &folder).read));
    }
    read
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_script_reads_what_any_of_its_commands_reads() {
        for (script, read) in [
            (
                r#"await tools.exec_command({cmd: "pwd"}); await tools.exec_command({cmd: "cat s/a/SKILL.md"})"#,
                "s/a",
            ),
            (
                "// it's cat s/x/SKILL.md\nfor (const cmd of ['cat s/a/SKILL.md', `sed -n '1p' s/b/SKILL.md`])",
                "s/a s/b",
            ),
            (
                r#"exec_command({"cmd": "cat SKILL.md", "workdir": "s/a"}); exec_command({workdir: 's/b', cmd: 'ls'})"#,
                "s/a",
            ),
            (r#"exec_command({cmd: "rg \"cat\" s/a/SKILL.md"}); text("s/b/SKILL.md")"#, ""),
        ] {
            let read: Vec<_> = read.split_whitespace().map(|folder| format!("{folder}/SKILL.md")).collect();
            assert_eq!(super::read_by(script), read, "{script}");
        }
    }
}
