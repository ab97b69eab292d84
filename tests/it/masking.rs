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
pub fn invocations(command: &str) -> Vec<Vec<&'static str>> {
    let request = "a gift idea for Priya Raman's wedding";
    match command {
        "run" => vec![vec!["--all", "--per-skill", "--as-seen"]],
        "explain" | "route" => vec![vec![request], vec!["ask Chinedu Okonkwo about it"], vec!["lunch"]],
        "add" => vec![vec!["lunch with Priya Raman", "--expect", "calendar", "--dry-run"]],
        "mine" | "usage" => vec![vec!["--all"]],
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
        // `routing-eval --json` keeps names, as gbrain's does.
        "accept" | "tune" | "init" | "man" | "routing-eval" => vec![vec![]],
        _ => panic!("say how to run `{command}`"),
    }
}

/// Each of `invocations` of each command, in each of its formats.
pub fn command_lines(invocations: impl Fn(&str) -> Vec<Vec<&'static str>>) -> Vec<Vec<String>> {
    let (flags, mut lines) = (flags(), Vec::new());
    for command in commands() {
        let prefix = format!("{command} --format=");
        let mut formats: Vec<_> =
            flags.iter().filter_map(|flag| flag.strip_prefix(&prefix)).map(Some).collect();
        formats.extend(formats.is_empty().then_some(None));
        for arguments in invocations(&command) {
            for format in &formats {
                let format = format.iter().flat_map(|format| ["--format", format]);
                let words = [command.as_str()].into_iter().chain(arguments.clone()).chain(format);
                lines.push(words.map(str::to_owned).collect());
            }
        }
    }
    lines
}

/// The lines of `text` that hold any of `planted`, each after `place`.
pub fn leaks(place: &str, text: &str, planted: &[&str]) -> Vec<String> {
    let text = text.to_lowercase();
    let found = planted.iter().flat_map(|part| text.match_indices(part).take(3));
    let around =
        |at: usize| &text[text.floor_char_boundary(at.saturating_sub(80))..text.floor_char_boundary(at + 60)];
    found.map(|(at, _)| format!("{place}: {}", around(at))).collect()
}

/// Runs the command, and gives what is wrong with what it printed.
pub fn faults_of(library: &Library, line: &[impl AsRef<str>], planted: &[&str]) -> Vec<String> {
    let args: Vec<_> = line.iter().map(AsRef::as_ref).collect();
    let ran = library.run(&args);
    let mut faults = leaks(&format!("{args:?}"), &format!("{}{}", ran.stdout, ran.stderr), planted);
    faults.extend((ran.code == 2).then(|| format!("{args:?} could not run: {}", ran.stderr)));
    faults
}

#[test]
fn no_command_prints_a_planted_name() {
    let library = library();
    assert!(PLANTED.iter().all(|name| library.read("revealed.json").to_lowercase().contains(name)));
    let lines = command_lines(invocations);
    let faults: Vec<_> = lines.iter().flat_map(|line| faults_of(&library, line, &PLANTED)).collect();
    assert!(faults.is_empty(), "{faults:#?}");
}

/// Made here, so that no scanner finds one in the repository.
pub fn secret() -> String {
    let mut rng = fastrand::Rng::with_seed(24);
    ["gh", "p_"].concat() + &(0..36).map(|_| rng.alphanumeric()).collect::<String>()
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
