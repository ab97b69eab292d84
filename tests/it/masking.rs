//! No command prints a real name from a fixture, in any format.

use crate::common::Library;
use crate::interface::{commands, flags};
use crate::mine::Step::{Ask, Invoke, Load};
use crate::mine::transcript;

/// Each part of what is planted, in lower case.
const PLANTED: [&str; 3] = ["priya", "raman", "okonkwo"];

/// A name in an intent that passes, one that fails, a label, a key, a comment and a malformed line.
fn library() -> Library {
    let library = Library::copy_of("fixtures/formats/v1");
    library.write("routeval.toml", "");
    let lines = [
        r#"{"intent": "book a meeting with Priya Raman", "expected_skill": "calendar"}"#,
        r#"{"intent": "a gift idea for Priya Raman's wedding", "expected_skill": "calendar"}"#,
        r#"{"intent": "email Priya Raman about the lunch", "expected_skill": "calendar"}"#,
        r#"{"intent": "lunch", "expected_skill": "email Chinedu Okonkwo"}"#,
        r#"{"intent": "dinner", "not_skills": ["email Chinedu Okonkwo"]}"#,
        r#"{"intent": "thank you", "expected_skill": null, "note": "from Priya Raman"}"#,
        r#"{"intent": "how are you", "expected_skill": null}"#,
        r#"// asked by Priya Raman"#,
        r#"{"intent": "call Priya Raman"#,
    ];
    library.write("skills/calendar/routing-eval.jsonl", lines.join("\n"));
    let steps = [Ask("coffee with Chinedu Okonkwo"), Load("ask Priya Raman"), Invoke("calendar", "")];
    library.write("home/.claude/projects/-home-priya/a.jsonl", transcript("claude", &steps) + "{");
    library.write("revealed.json", library.run(&["run", "--reveal", "--format", "json"]).stdout);
    library
}

/// What each command needs in order to do its work. A new command fails here until it has an entry.
fn invocations(command: &str) -> Vec<Vec<&'static str>> {
    let request = "a gift idea for Priya Raman's wedding";
    match command {
        "run" => vec![vec!["--all", "--per-skill", "--as-seen"]],
        "explain" | "route" => vec![vec![request], vec!["ask Chinedu Okonkwo about it"], vec!["lunch"]],
        "add" => vec![vec!["lunch with Priya Raman", "--expect", "calendar", "--dry-run"]],
        "mine" => vec![vec!["--all"]],
        "generate" => vec![vec!["--dry-run", "--all"]],
        "scrub" => vec![vec!["--all"], vec!["--diff"]],
        "import" => vec![vec!["skills/calendar/routing-eval.jsonl"]],
        "report" => vec![vec!["revealed.json", "--all"]],
        "compare" => vec![vec!["--all"], vec!["revealed.json", "--all"]],
        "tier" => vec![vec!["--budget", "100", "--all"]],
        "sweep" => vec![vec!["--sizes", "2,3"]],
        "hook" => vec![vec!["status"], vec!["install", "claude-code"]],
        "completions" => vec![vec!["bash"]],
        "check-resolvable" => vec![vec!["--verbose"], vec!["--json"]],
        "check" | "list" | "lint" | "suggest" | "cost" => vec![vec!["--all"]],
        // `routing-eval --json` is documented as unmasked.
        "accept" | "tune" | "init" | "man" | "routing-eval" => vec![vec![]],
        _ => panic!("say how to run `{command}`"),
    }
}

#[test]
fn no_command_prints_a_planted_name() {
    let (library, flags) = (library(), flags());
    assert!(PLANTED.iter().all(|name| library.read("revealed.json").to_lowercase().contains(name)));
    let mut faults = Vec::new();
    for command in commands() {
        let prefix = format!("{command} --format=");
        let mut formats: Vec<_> =
            flags.iter().filter_map(|flag| flag.strip_prefix(&prefix)).map(Some).collect();
        formats.extend(formats.is_empty().then_some(None));
        for (arguments, format) in
            invocations(&command).iter().flat_map(|one| formats.iter().map(move |format| (one, format)))
        {
            let mut args = [&[command.as_str()], &arguments[..]].concat();
            args.extend(format.iter().flat_map(|format| ["--format", format]));
            let ran = library.run(&args);
            let printed = format!("{}{}", ran.stdout, ran.stderr).to_lowercase();
            let leaks = printed.lines().filter(|line| PLANTED.iter().any(|name| line.contains(name)));
            faults.extend(leaks.map(|line| format!("{args:?} printed {line:.200}")));
            faults.extend((ran.code == 2).then(|| format!("{args:?} could not run: {}", ran.stderr)));
        }
    }
    assert!(faults.is_empty(), "{faults:#?}");
}

#[test]
fn import_refuses_a_label_that_is_text_with_a_name() {
    let library = Library::small();
    library.write(
        "in.csv",
        "intent,skill\ncalendar,email Priya Raman at priya.raman@gmail.com\nbook a meeting,calendar\n",
    );
    library.run(&["import", "in.csv", "--write"]).exits(1).says("in.csv:2").says("Imported 1 case");
    assert!(!library.read("skills/routing-eval.jsonl").to_lowercase().contains("priya"));
}
