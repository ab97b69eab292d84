//! A saved list of MCP tools as PATH, and `import --mcp` against a stand-in server.

use serde_json::{Value, json};

use crate::common::{Library, Ran, column, outcomes};

const FILE: &str = "tools-list.json";
const PYTHON: &str = if cfg!(windows) { "python" } else { "python3" };

const TOOLS: [(&str, &str); 3] = [
    ("send_mail", "Write an email and deliver it to a recipient."),
    ("files/read.md", "Show the contents of a document on disk."),
    ("getForecast", "Report rain, wind and temperature for a city."),
];

fn tools(described: &[(&str, &str)]) -> Value {
    let schema = json!({"type": "object", "properties": {"target": {"type": "string"}}});
    let tool = |(name, description): &(&str, &str)| json!({"name": name, "description": description, "inputSchema": schema});
    described.iter().map(tool).collect()
}

fn save(library: &Library, described: &[(&str, &str)]) {
    library.write(FILE, format!("{:#}\n", json!({"tools": tools(described)})));
}

fn library() -> Library {
    let library = Library::empty();
    save(&library, &TOOLS);
    library.cases(&[
        ("deliver this email to the recipient", "send_mail"),
        ("show the contents of that document", "files/read.md"),
        ("rain and wind in the city tomorrow", "getForecast"),
    ]);
    library
}

fn line_of(library: &Library, words: &str) -> usize {
    library.read(FILE).lines().position(|line| line.contains(words)).unwrap() + 1
}

#[test]
fn each_form_of_the_reply_gives_the_same_tools_and_outcomes() {
    let (library, list) = (library(), tools(&TOOLS));
    let envelope = json!({"jsonrpc": "2.0", "id": 2, "result": {"tools": list}});
    let pages = format!(
        "{}\n{}\n{}\n",
        json!({"id": 1, "result": {"capabilities": {"tools": {}}}}),
        json!({"id": 2, "result": {"tools": [list[0]], "nextCursor": "b"}}),
        json!({"id": 3, "result": {"tools": [list[1], list[2]]}}),
    );
    for text in [library.read(FILE), envelope.to_string(), format!("\u{feff}{list}\r\n"), pages] {
        library.write(FILE, text);
        let listed = library.json(&["list", FILE]);
        assert_eq!(column(&listed["skills"], "id"), ["files/read.md", "getForecast", "send_mail"]);
        assert_eq!(column(&listed["skills"], "kind"), ["tool"; 3]);
        assert_eq!(listed["skills"][0]["listed_as"], "mcp__server__files_read_md");
        assert_eq!(listed["diagnostics"], json!([]));
        assert_eq!(outcomes(&library.json(&["run", FILE]), "bm25"), ["pass"; 3]);
    }
}

#[test]
fn every_report_speaks_of_tools() {
    let library = library();
    library.write("old.json", library.read(FILE)).write("CLAUDE.md", "").write("gbrain.yml", "");
    for command in ["check", "run", "cost", "list", "lint"] {
        library.run(&[command, FILE]).exits(0).says("3 tools").never_says("skill");
    }
    library.run(&["compare", "old.json", FILE, "--all"]).exits(0).says("bm25").never_says("skill");
    let place = format!("{FILE}:{}", line_of(&library, "Report rain"));
    library.run(&["explain", "rain and wind", FILE]).exits(0).says(&place).never_says("skill");
    library.run(&["explain", "forecast", FILE, "--router", "bm25"]).says("fired getForecast");
    library.run(&["check"]).exits(2).says("pass that file as PATH");
    library.run(&["add", "mail my landlord", FILE, "--expect", "send_mail"]);
    assert!(library.read("routing-eval.jsonl").contains("landlord"));
}

#[test]
fn a_label_never_means_a_tool_by_guess() {
    let library = Library::empty();
    save(&library, &[("get_user", "Look up one account."), ("get-user", "Fetch a profile photo.")]);
    library.cases(&[("look up one account", "get_user"), ("fetch a profile photo", "get-user")]);
    assert_eq!(outcomes(&library.json(&["run", FILE]), "bm25"), ["pass"; 2]);
    for label in ["Get User", "other/get_user"] {
        library.cases(&[("look up one account", label)]);
        library.run(&["lint", FILE]).exits(1).says("which is not a loaded tool");
    }
}

#[test]
fn a_harmful_edit_fails_at_its_line_against_a_baseline_and_a_revision() {
    let library = library();
    let git = |args: &[&str]| {
        let mut command = std::process::Command::new("git");
        command.args(["-c", "user.name=t", "-c", "user.email=t@example.com"]).args(args);
        assert!(command.current_dir(library.path("")).output().unwrap().status.success());
    };
    git(&["init"]);
    git(&["add", "."]);
    git(&["commit", "--no-gpg-sign", "-m", "Start"]);
    library.run(&["check", FILE, "--since", "HEAD"]).exits(0);
    save(&library, &[TOOLS[0], (TOOLS[1].0, "Helps with things."), TOOLS[2]]);
    let place = format!("{FILE}:{}:", line_of(&library, "Helps with"));
    library
        .run(&["check", FILE, "--since", "HEAD"])
        .exits(1)
        .says(&place)
        .says("too-vague")
        .never_says("skill");

    save(&library, &TOOLS);
    library.run(&["accept", FILE]).exits(0);
    library.run(&["check", FILE]).exits(0);
    save(&library, &[TOOLS[0], (TOOLS[1].0, "Helps with things."), TOOLS[2]]);
    library.run(&["check", FILE]).exits(1).says(&place).says("too-vague");
}

#[test]
fn skills_and_tools_in_one_folder_never_replace_each_others_baseline() {
    for [first, second] in [[".", FILE], [FILE, "."]] {
        let library = Library::small();
        save(&library, &TOOLS);
        library.run(&["accept", first]).exits(0);
        let baseline = library.read("routing-baseline.jsonl");
        library.run(&["accept", second]).exits(2).says("the baseline of another library");
        assert_eq!(library.read("routing-baseline.jsonl"), baseline);
    }
}

#[test]
fn only_rules_that_hold_for_tools_are_applied() {
    let (library, long) = (Library::empty(), |times| "Convert units of length. ".repeat(times));
    let (kept, cut) = (long(80), format!("Translate prose. {}", "Keep the idiom. ".repeat(300)));
    save(&library, &[("Convert.Units", &kept), ("translate", &cut), ("bare", ""), ("bare", "Twice.")]);
    let found = &library.json(&["lint", FILE])["diagnostics"];
    assert_eq!(column(found, "code"), ["duplicate-name", "long-description", "missing-description"]);
    let lines = [line_of(&library, "Twice") - 1, line_of(&library, "Translate"), line_of(&library, "\"\"")];
    assert_eq!(column(found, "line"), lines);
}

#[test]
fn cost_counts_schemas_in_full_and_not_by_name() {
    let library = library();
    let tokens = |list: &Value| {
        library.write(FILE, list.to_string());
        let cost = library.json(&["cost", FILE]);
        assert_eq!(column(&cost["strategies"], "name"), ["in-full", "name-only"]);
        assert_eq!(
            library.json(&["check", FILE])["cost"]["tokens_per_turn"],
            cost["strategies"][0]["tokens"]
        );
        [0, 1].map(|row| cost["strategies"][row]["tokens"].as_u64().unwrap())
    };
    let mut list = tools(&TOOLS);
    let [full, names] = tokens(&list);
    list[0]["inputSchema"]["description"] = "word ".repeat(100).into();
    let [grown, same] = tokens(&list);
    assert!((full + 100..full + 110).contains(&grown) && same == names, "{full} {grown} {names} {same}");
    list[0]["_meta"] = json!({"anthropic/alwaysLoad": true});
    assert!(tokens(&list)[1] > names + 100);
}

#[test]
fn a_bad_file_is_refused_with_its_line() {
    let library = library();
    for (text, words) in [
        ("{\"tools\": [\n{\"name\": \"a\"},\n]}", "json:3: not valid JSON"),
        ("{\"tools\": [\n{\"description\": \"a\"}]}", "json:2: this entry has no tool's name"),
        ("[{\"name\": \"a\",\n\"description\": 3}]", "json:2: this tool's `description` is not text"),
        ("{\"id\": 1, \"error\": {\"code\": -1}}", "the server answered with an error"),
        ("{\"mcpServers\": {}}", "does not have their tools"),
        ("{\"tools\": []}", "the list has no tools"),
        ("", "no `tools/list` reply"),
    ] {
        library.write(FILE, text).run(&["check", FILE]).exits(2).says(words);
    }
    library.write(FILE, json!({"tools": tools(&TOOLS), "nextCursor": "2"}).to_string());
    for command in ["check", "run", "cost"] {
        library.run(&[command, FILE]).says("one page of the server's tools");
    }
}

#[test]
fn commands_for_skills_alone_refuse_and_change_nothing() {
    let library = library();
    let before = library.read(FILE);
    for command in ["suggest", "tier --budget 100", "sweep", "mine", "init", "route rain", "hook install pi"]
    {
        let words: Vec<_> = command.split(' ').chain([FILE]).collect();
        library.run(&words).exits(2).says("lists MCP tools");
    }
    library.run(&["run", FILE, "--router", "claude-code"]).exits(2).says("would need the server itself");
    library.run(&["cost", FILE, "--runtime", "codex"]).exits(2).says("not how codex does");
    assert_eq!(library.read(FILE), before);
}

/// Lists one tool a page, with noise between, and misbehaves as its argument says.
const SERVER: &str = r#"
import json, sys, time
open("started", "w").close()
mode, is_ready = sys.argv[1], False
def send(**message): print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)
print("listening", flush=True)
for line in sys.stdin:
    request = json.loads(line)
    if request["method"] == "initialize": send(id=request["id"], result={"capabilities": {"tools": {}}})
    elif request["method"] == "notifications/initialized": is_ready = True
    elif is_ready:
        send(method="notifications/message", params={})
        send(id=request["id"], method="ping")
        assert json.loads(sys.stdin.readline())["result"] == {}
        is_first = "cursor" not in request["params"]
        page = {"tools": [{"inputSchema": {"type": "object", "required": []}, "name": "zip" if is_first else "add"}]}
        if is_first or mode == "loop": page["nextCursor"] = "next"
        elif mode == "crash": sys.exit("out of luck")
        elif mode == "hang": time.sleep(60)
        if mode == "empty": page["tools"] = []
        if mode == "refuse": send(id=request["id"], error={"code": 1, "message": "no key"})
        else: send(id=request["id"], result=page)
"#;

fn import(library: &Library, mode: &str, more: &[&str]) -> Ran {
    let command = format!("{PYTHON} 'my server.py' {mode}");
    library.write("my server.py", SERVER).run(&[&["import", "--mcp", &command], more].concat())
}

#[test]
fn import_saves_every_page_in_one_order() {
    let library = Library::empty();
    import(&library, "fine", &[]).exits(0).says("Saved 2 tools to tools-list.json");
    let tool = |name| json!({"name": name, "inputSchema": {"required": [], "type": "object"}});
    assert_eq!(library.read(FILE), format!("{:#}\n", json!({"tools": [tool("add"), tool("zip")]})));
    import(&library, "fine", &["--into", "mcp/zip.json"]).exits(0);
    assert_eq!(library.read("mcp/zip.json"), library.read(FILE));
}

#[test]
fn a_failed_import_keeps_the_old_file() {
    let library = library();
    let before = library.read(FILE);
    for (mode, words) in
        [("loop", "pages do not end"), ("crash", "out of luck"), ("refuse", "no key"), ("empty", "no tools")]
    {
        import(&library, mode, &[]).exits(2).says(words);
    }
    import(&library, "hang", &["--timeout", "1"]).exits(2).says("raise --timeout");
    library.run(&["import", "--mcp", "./absent"]).exits(2).says("cannot start");
    assert_eq!(library.read(FILE), before);
    import(library.write("package.json", "{}"), "fine", &["--into", "package.json"]).exits(2);
    assert_eq!(library.read("package.json"), "{}");
}

#[test]
fn the_servers_of_a_repository_are_named_and_never_started() {
    let (library, note) = (
        Library::small(),
        "The MCP servers of .mcp.json are not counted. To test one, save its tools with `routeval import --mcp",
    );
    let servers =
        json!({"mcpServers": {"zip": {"command": PYTHON, "args": ["server.py", "fine"]}}}).to_string();
    library.write("server.py", SERVER).write(".mcp.json", &servers);
    library.run(&["check"]).exits(0).says(note);
    library.run(&["check", ".mcp.json"]).exits(2).says("import --mcp");
    assert!(!library.path("started").exists());
    library.write(".mcp.json", "{\"mcpServers\": {}}").run(&["check"]).never_says(".mcp.json");
    Library::empty().write(".mcp.json", servers).run(&["check"]).exits(2).says(note);
}

#[test]
fn the_row_that_is_gated_is_not_said_to_be_paid() {
    library().run(&["check", FILE]).exits(0).says("in-full (gated)").never_says("(today)");
}
