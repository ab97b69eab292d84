//! Reading cases: routeval's own format, and other tools'.

use crate::common::{Library, column, strings};

/// Each case as `line intent = expected !forbidden ~neutral`, then each diagnostic as `line: message`.
pub fn read(library: &Library, args: &[&str]) -> Vec<String> {
    let record = library.json(&[&["run", "--router=trigger", "--privacy=off"], args].concat());
    let cases = record["cases"].as_array().unwrap().iter().map(|case| {
        let marked = |key: &str, mark: &str| {
            case.get(key)
                .map(strings)
                .unwrap_or_default()
                .iter()
                .map(|name| format!(" {mark}{name}"))
                .collect::<String>()
        };
        let expected =
            case["expected_skill"].as_str().unwrap_or(if case["kind"] == "null" { "null" } else { "any" });
        format!(
            "{} {} = {expected}{}{}",
            case["line"],
            case["intent"].as_str().unwrap(),
            marked("not_skills", "!"),
            marked("ambiguous_with", "~")
        )
    });
    let problems = record["diagnostics"]
        .as_array()
        .unwrap()
        .iter()
        .map(|d| format!("{}: {}", d["line"], d["message"].as_str().unwrap()));
    cases.chain(problems).collect()
}

pub fn read_file(name: &str, content: impl AsRef<[u8]>) -> Vec<String> {
    read(Library::small().write(name, content), &["--fixtures", name])
}

#[test]
fn a_case_may_be_written_many_ways() {
    let line = r#"{"intent": "café", "expected_skill": "calendar"}"#;
    for content in [
        format!("\u{feff}// note\r\n{line}\r\n# note\r\n").into_bytes(),
        format!("\r{line}\r").into_bytes(),
        format!("\u{feff}\n{line}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
        format!("\r\n{line}").encode_utf16().flat_map(u16::to_be_bytes).collect(),
        format!("[\n  {line}\n  // note\n]").into_bytes(),
    ] {
        assert_eq!(read_file("cases.jsonl", content), ["2 café = calendar"]);
    }
    for (key, label) in [
        ("input", "Calendar"),
        ("query", "calendar.md"),
        ("prompt", "skills/calendar/SKILL.md"),
        ("intent", "skills/calendar/"),
    ] {
        let line = format!(r#"{{"{key}": "hi", "expected_skill": "{label}", "note": {{"own": 1}}}}"#);
        assert_eq!(
            read(Library::small().write("skills/week.routing-eval.jsonl", line), &[]),
            ["1 hi = calendar"]
        );
    }
}

#[test]
fn a_frontmatter_name_is_an_alias() {
    let library = Library::small();
    library
        .write("skills/tx/SKILL.md", "---\nname: Money Moves\ndescription: Pays.\n---\n")
        .cases(&[("pay", "money-moves")]);
    assert_eq!(read(&library, &[]), ["1 pay = tx"]);
}

#[test]
fn a_malformed_line_fails_the_run_and_the_others_go_on() {
    let deep = format!(
        r#"{{"intent": "x", "expected_skill": null, "a": {}{}}}"#,
        "[".repeat(5000),
        "]".repeat(5000)
    );
    let long = format!(r#"{{"intent": "{}", "expected_skill": null}}"#, "x".repeat(65 << 10));
    for (line, message) in [
        (r#"{"intent": "x" "expected_skill": null}"#, "not valid JSON at column 16"),
        ("[1, 2]", "must be a JSON object"),
        ("```json", "Remove the Markdown code fence"),
        (r#"{"intent": "x", "expected_skill": null,}"#, "Remove the trailing comma"),
        ("{“intent”: “x”}", "straight double quotes"),
        (r#"{"intent": "x"}"#, "the key `expected_skill` is missing"),
        (r#"{"intent": "x", "skill": "calendar"}"#, "Rename `skill` to `expected_skill`"),
        (
            r#"{"intent": "x", "expected_skil": "calendar", "not_skills": ["gift-advisor"]}"#,
            "unknown key `expected_skil` Did you mean `expected_skill`?",
        ),
        (r#"{"intent": "x", "expectedSkill": null}"#, "Did you mean `expected_skill`?"),
        (
            r#"{"intent": "x", "expected_skill": null, "not_skill": ["calendar"]}"#,
            "Did you mean `not_skills`?",
        ),
        (r#"{"intent": "x", "expected_skill": "calendar", "expected_skill": null}"#, "appears twice"),
        (r#"{"intent": "x", "expected_skill": ""}"#, "a skill's name or null"),
        (r#"{"intent": "x", "not_skills": []}"#, "the key `expected_skill` is missing"),
        (
            r#"{"intent": "x", "expected_skill": "calendar", "not_skills": ["Calendar"]}"#,
            "both expected and in `not_skills`",
        ),
        (r#"{"intent": " ", "expected_skill": null}"#, "the `intent` is empty"),
        (r#"{"intent": 7, "expected_skill": null}"#, "`intent` must be a string"),
        (r#"{"intent": "x", "expected_skill": null, "format_version": 2}"#, "Upgrade routeval"),
        (&deep, "more than 64 levels"),
        (&long, "limit of 64 KiB"),
    ] {
        let library = Library::small();
        library.write(
            "routing-eval.jsonl",
            format!("{line}\n{{\"intent\": \"hello\", \"expected_skill\": null}}\n"),
        );
        library
            .run(&["run", "--min-accuracy=0"])
            .exits(1)
            .says("of 1 case")
            .says("routing-eval.jsonl:1:")
            .says(message);
    }
}

#[test]
fn an_unknown_skill_fails_its_case_and_suggests_the_nearest() {
    let library = Library::small();
    library.cases(&[("my schedule", "calender")]).run(&["run"]).exits(1).says("Did you mean `calendar`?");
}

#[test]
fn other_tools_files_are_found_beside_the_skills() {
    let plain = ["1 yes = calendar", "2 no = any !calendar"];
    for (name, content, expected) in [
        (
            "skills/calendar/evals/trigger-eval.json",
            "[{\"query\": \"yes\", \"should_trigger\": true},\n{\"query\": \"no\", \"should_trigger\": false}]",
            &plain[..],
        ),
        (
            "skills/calendar/eval_queries.json",
            "{\"evals\": [{\"query\": \"yes\", \"should_trigger\": true},\n{\"query\": \"no\", \"should_trigger\": false}]}",
            &plain,
        ),
        (
            "skills/calendar/evals/trigger-fixtures.json",
            "{\"skill\": \"calendar\", \"queries\": [{\"q\": \"yes\", \"expect\": \"trigger\"},\n{\"q\": \"no\", \"expect\": \"no-trigger\"}]}",
            &plain,
        ),
        (
            "skills/calendar/evals/evals.json",
            "[{\"question\": \"yes\", \"expected_skill\": \"calendar\"},\n{\"prompt\": \"no\", \"expected_skill\": null}]",
            &plain,
        ),
        (
            "skills/calendar/evals/evals.json",
            "{\"evals\": [{\"prompt\": \"no\", \"expected_skill\": \"calendar\", \"should_trigger\": false}]}",
            &["1 no = any !calendar"],
        ),
        (
            "evals/cases/calendar.json",
            "{\"skill_name\": \"calendar\", \"trigger\": {\"positive\": [{\"prompt\": \"yes\"}],\n\"negative\": [{\"prompt\": \"no\"},\n{\"prompt\": \"fly\", \"owner\": \"flight-tracker\"}]}, \"evals\": [{\"prompt\": \"graded\"}]}",
            &["1 yes = calendar", "2 no = any !calendar", "3 fly = flight-tracker !calendar"],
        ),
        (
            "evals/calendar/trigger_tests.yaml",
            "skill: calendar\nshould_trigger_prompts:\n  - prompt: yes\nshould_not_trigger_prompts:\n  - prompt: \"no\"\n    reason: other",
            &["3 yes = calendar", "5 no = any !calendar"],
        ),
        (
            ".reach/queries.json",
            "{\"queries\": [{\"text\": \"yes\", \"expected_skill\": \"calendar\", \"acceptable_skills\": [\"gift-advisor\"]}]}",
            &["1 yes = calendar ~gift-advisor"],
        ),
    ] {
        let library = Library::small();
        library.write(name, content).write(
            "skills/gift-advisor/evals/evals.json",
            r#"{"evals": [{"prompt": "graded", "expected_output": "x"}]}"#,
        );
        let (graded, cases): (Vec<_>, Vec<_>) =
            read(&library, &[]).into_iter().partition(|line| line.contains("left out"));
        assert_eq!(cases, expected, "{name}");
        assert_eq!(graded.len(), 1 + usize::from(content.contains("graded")), "{name}");
        assert_eq!(
            read(library.cases(&[("own", "")]), &[]),
            ["1 own = null", "1: not read, because the library has cases in another format"],
            "{name}"
        );
    }
}

#[test]
fn a_file_that_names_no_skill_needs_the_flag() {
    let library = Library::small();
    library.write("loose.json", r#"[{"query": "no", "should_trigger": false}]"#);
    library.run(&["run", "--fixtures", "loose.json"]).exits(1).says("Pass --skill NAME");
    assert_eq!(
        read(&library, &["--fixtures", "loose.json", "--skill", "calendar"]),
        ["1 no = any !calendar"]
    );
}

#[test]
fn spreadsheets_are_read_whatever_their_separator_and_header() {
    for separator in [",", ";", "\t", "|"] {
        let csv = "Routing cases\r\n\r\nID~Expected Skill~INTENT\r\n1~Calendar~\"move it, \"\"now\"\"\"\r\n~~\r\n2~none~hello\r\n";
        assert_eq!(
            read_file("cases.csv", csv.replace('~', separator)),
            ["4 move it, \"now\" = calendar", "6 hello = null"]
        );
    }
    assert_eq!(
        read_file("cases.tsv", "prompt\tskill\tshould_trigger\nhi\tcalendar\tFALSE"),
        ["2 hi = any !calendar"]
    );
    let unclear = read_file("cases.csv", "intent,skill\nhello,\nmove it, now,calendar\n");
    assert_eq!(unclear, ["2: the skill cell is empty", "3: this row has more cells than the header"]);
    assert_eq!(
        read_file("cases.csv", "hello,calendar"),
        ["1: found no header row with a request column and a skill column"]
    );
}

/// Whatever happens to a line, it is a case or a diagnostic, and the lines around it are untouched.
#[test]
fn no_damage_to_a_line_drops_it_silently() {
    let line =
        r#"{"intent": "héllo 礼物 \"x\"", "expected_skill": "calendar", "ambiguous_with": ["gift-advisor"]}"#;
    let noise: Vec<char> = "{}[]\",:\\é礼 0n\t".chars().collect();
    let mut rng = fastrand::Rng::with_seed(7);
    let damaged = (0..2000).map(|_| {
        let mut chars: Vec<char> = line.chars().collect();
        for _ in 0..rng.usize(..3) {
            let at = rng.usize(..chars.len());
            chars.splice(at..(at + rng.usize(..3)).min(chars.len()), rng.choice(noise.iter().copied()));
        }
        chars.into_iter().chain(['\n']).collect::<String>()
    });
    let record = Library::small()
        .write("routing-eval.jsonl", damaged.collect::<String>())
        .json(&["run", "--router=trigger"]);
    let malformed = record["diagnostics"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|d| d["code"] == "malformed-fixture")
        .map(|d| &d["line"]);
    let mut lines: Vec<_> = column(&record["cases"], "line")
        .into_iter()
        .chain(malformed)
        .map(|line| line.as_u64().unwrap())
        .collect();
    lines.sort();
    assert_eq!(lines, (1..=2000).collect::<Vec<_>>());
    assert!(!column(&record["cases"], "kind").contains(&&"null".into()));
}

#[test]
fn a_quote_that_is_never_closed_costs_only_its_own_row() {
    let open = "2: a cell of this row opens with a quote that is never closed";
    for (content, second) in [
        ("skill,intent\ncalendar,\"one\ncalendar,two\n", "3 two = calendar"),
        ("skill,intent\r\ncalendar,\"one\r\ncalendar,\"t, \"\"w\"\" o\"", "3 t, \"w\" o = calendar"),
    ] {
        assert_eq!(read_file("cases.csv", content), [second, open]);
    }
    let closed = "intent,skill\n\"one\n\"\"line\"\"\",calendar\na 5\" nail,calendar\n";
    assert_eq!(read_file("cases.csv", closed), ["2 one\n\"line\" = calendar", "4 a 5\" nail = calendar"]);
}

#[test]
fn a_yes_or_no_column_is_found_by_what_it_holds() {
    for (title, yes, no) in [
        ("trigger", "yes", "no"),
        ("Expected", "trigger", "no trigger"),
        ("type", "positive", "negative"),
        ("should not trigger", "FALSE", "TRUE"),
    ] {
        let content =
            format!("[Draft] cases\nprompt\t{title}\tskill\none\t{yes}\tcalendar\ntwo\t{no}\tcalendar\n");
        for name in ["cases.csv", "cases.txt"] {
            assert_eq!(read_file(name, &content), ["3 one = calendar", "4 two = any !calendar"], "{title}");
        }
    }
    let unrelated = "intent,trigger,reviewed,expected\none,my schedule,no,calendar\n";
    assert_eq!(read_file("cases.csv", unrelated), ["2 one = calendar"]);
}

#[test]
fn no_entry_of_another_tool_loses_its_label() {
    let evals = r#"{"skill_name": "calendar", "evals": [
        {"prompt": "one", "expectedSkill": "calendar"},
        {"prompt": "two", "should_trigger": false, "skill": "gift-advisor"},
        {"intent": "three", "expected_skill": null, "not_skills": ["flight-tracker"]},
        {"prompt": "four", "expected_skill": "calendar", "shouldTrigger": false},
        {"prompt": "five", "expected_output": "a plan"}
    ]}"#;
    let expected = [
        "3 two = any !gift-advisor",
        "4 three = null !flight-tracker",
        "1: 1 left out, for want of a routing label",
        "2: unknown key `expectedSkill`",
        "5: unknown key `shouldTrigger`",
    ];
    assert_eq!(read_file("evals.json", evals), expected);
    let documents = "skill: calendar\nshould_trigger_prompts: [one]\n---\n\
                     skill: gift-advisor\nshould_not_trigger_prompts: [two]\n---\n";
    assert_eq!(read_file("tests.yaml", documents), ["2 one = calendar", "5 two = any !gift-advisor"]);
}

#[test]
fn fixtures_that_are_not_read_are_named() {
    let library = Library::small();
    library.write("evals/routing-eval.jsonl", r#"{"intent": "my schedule", "expected_skill": "calendar"}"#);
    library.run(&["run"]).exits(2).says("but not in evals/routing-eval.jsonl: pass it with --fixtures");
    library.run(&["run", "--fixtures", "evals/routing-eval.jsonl"]).exits(0).never_says("unread-fixtures");
    library.cases(&[("hello", "")]).write("routing-eval.csv", "intent,skill\nmy schedule,calendar\n");
    library
        .run(&["run"])
        .says("evals/routing-eval.jsonl:1:1: warning[unread-fixtures]")
        .says("routing-eval.csv:1:1: warning[unread-fixtures]");
}

#[test]
fn a_misnamed_expectation_beside_not_skills_is_an_error() {
    let case = r#"{"intent": "hi", "expected": "calendar", "not_skills": ["gift-advisor"]}"#;
    assert_eq!(read_file("cases.jsonl", case), ["1: the key `expected_skill` is missing"]);
}

fn guessed(line: u32, encoding: &'static encoding_rs::Encoding) -> String {
    format!("{line}: this line is not valid UTF-8, so the whole file was read as {}", encoding.name())
}

#[test]
fn a_stray_byte_is_pointed_out_and_a_rewrite_keeps_every_other_byte() {
    let case = |intent: &[u8]| [b"{\"intent\": \"", intent, b"\", \"expected_skill\": null}\n"].concat();
    let file = |last: &[u8]| [case("un café".as_bytes()), case(b"it\x92s the caf\xe9"), case(last)].concat();
    let library = Library::small();
    library.write("routing-eval.jsonl", file(b"write to priya@corp.io")).run(&["scrub", "--fix"]).exits(0);
    assert_eq!(
        std::fs::read(library.path("routing-eval.jsonl")).unwrap(),
        file(b"write to alice@example.com")
    );
    library.run(&["lint"]).says("not-unicode").says("routing-eval.jsonl:2");
}

#[test]
fn a_code_page_is_read_and_kept() {
    for (encoding, intent) in [
        (encoding_rs::WINDOWS_1250, "znajdź książkę dla żony"),
        (encoding_rs::WINDOWS_1250, "přidej schůzku na příští čtvrtek, děkuji"),
        (encoding_rs::WINDOWS_1250, "pociąg do Łodzi"),
        (encoding_rs::WINDOWS_1251, "идея подарка"),
        (encoding_rs::WINDOWS_1254, "yarın için toplantı oluştur, günaydın"),
        (encoding_rs::GBK, "帮我给妈妈选一个生日礼物"),
        (encoding_rs::SHIFT_JIS, "明日の予定を教えて"),
    ] {
        let line = |text: &str| format!("{{\"intent\": \"{text}\", \"expected_skill\": null}}\n");
        let library = Library::small();
        library.write("routing-eval.jsonl", encoding.encode(&line(&format!("{intent} a@corp.io"))).0);
        library.run(&["scrub", "--fix"]).exits(0);
        let scrubbed = format!("{intent} alice@example.com");
        assert_eq!(read(&library, &[]), [format!("1 {scrubbed} = null"), guessed(1, encoding)]);
        assert_eq!(
            std::fs::read(library.path("routing-eval.jsonl")).unwrap(),
            *encoding.encode(&line(&scrubbed)).0
        );
    }
}

#[test]
fn short_western_files_stay_windows_1252() {
    let sentences = "où est le reçu de Noël|un œuf à côté|¿qué tal mañana?|¡sí, el 2º año!|perché è così lunedì|può più città|\
        não há reunião amanhã|você põe ações|Größe für März ändern|„schön“ heißt es|blåbær på øya|vår kö är lång|\
        hyvää yötä|þú átt góða hugmynd|één reëel ideeën|col·lecció d’això|tänane õhtusöök|a naïve résumé|\
        it’s £5 – or €6…|20°C ±½ in 3 m³|from São Paulo to Zürich|ÉTÉ À ÅRHUS|“Widget™” © 2020 note¹";
    let sentences: Vec<Vec<_>> = sentences.split('|').map(|sentence| sentence.split(' ').collect()).collect();
    let (library, mut rng) = (Library::small(), fastrand::Rng::with_seed(7));
    let mut expected = Vec::new();
    for number in 0..400 {
        let words = rng.choice(&sentences).unwrap();
        let start = rng.usize(..words.len());
        let intent = format!("case {}", words[start..=rng.usize(start..words.len())].join(" "));
        let line = format!(r#"{{"intent": "{intent}", "expected_skill": null}}"#);
        library.write(&format!("{number:03}.routing-eval.jsonl"), encoding_rs::WINDOWS_1252.encode(&line).0);
        expected.push(format!("1 {intent} = null"));
    }
    let mut found = read(&library, &[]);
    found.retain(|line| *line != guessed(1, encoding_rs::WINDOWS_1252));
    assert_eq!(found, expected);
}

#[test]
fn a_write_that_would_change_how_a_file_is_read_is_refused() {
    let (library, stored) = (Library::small(), b"{\"intent\": \"caf\xe9\", \"expected_skill\": null}\n");
    library.write("cases.jsonl", stored);
    // Windows-1252 lacks the first, and its bytes for the second are Polish in Windows-1250.
    for intent in ["礼物", "znajdŸ ksi¹¿kê dla ¿ony"] {
        let add = ["add", intent, "--allow", intent, "--expect", "none", "--fixtures", "cases.jsonl"];
        library.run(&add).exits(2).says("Save the file as UTF-8");
        assert_eq!(std::fs::read(library.path("cases.jsonl")).unwrap(), stored);
    }
}

#[test]
fn a_file_of_something_else_is_refused_as_a_whole() {
    for content in ["x\n".repeat(30_000), format!("[{}0]", "0,".repeat(30_000))] {
        let found = read_file("cases.jsonl", content);
        assert!(
            found.len() == 1 && found[0].contains("over 10,000 of its entries are malformed"),
            "{found:?}"
        );
    }
}

#[test]
fn a_huge_intent_is_refused_unread_and_the_other_cases_run() {
    let library = Library::small();
    let huge = serde_json::json!({"intent": "ask Priya Raman ".repeat(300_000), "expected_skill": null});
    library.write("big.jsonl", format!("{huge}\n{{\"intent\": \"hello\", \"expected_skill\": null}}\n"));
    for command in ["run", "scrub"] {
        let ran = library.run(&[command, "--fixtures", "big.jsonl"]);
        ran.exits(1).says("limit of 64 KiB").never_says("Priya").never_says("[person]");
    }
    library.run(&["run", "--fixtures", "big.jsonl"]).says("1 case");
}

#[test]
fn a_name_is_found_once_where_a_long_comment_is_cut_into_pieces() {
    let library = Library::small();
    for before in [(1 << 18) - 8, (1 << 18) + (1 << 13) - 8] {
        let comment = format!("#{}ask Priya Raman{}", " ".repeat(before), " ".repeat(1 << 14));
        library.write(
            "long.jsonl",
            format!("{comment}.\n{{\"intent\": \"hello\", \"expected_skill\": null}}\n"),
        );
        library.run(&["scrub", "--fixtures", "long.jsonl", "--fix"]);
        let fixed = library.read("long.jsonl");
        assert_eq!(fixed.split_whitespace().take(4).collect::<Vec<_>>(), ["#", "ask", "alice-example", "."]);
    }
}

#[test]
fn a_file_of_millions_of_lines_or_values_is_refused_before_it_is_parsed() {
    let library = Library::small();
    for (text, limit) in
        [("x\n".repeat(4_000_001), "4,000,000 lines"), (",".repeat(8_000_001), "8,000,000 values")]
    {
        library
            .write("big.csv", text)
            .run(&["run", "--fixtures", "big.csv"])
            .exits(2)
            .says(limit)
            .says("Split it");
    }
}

#[test]
fn a_folder_deep_in_a_repository_says_that_the_cases_at_the_top_are_not_read() {
    let library = Library::empty();
    let case = r#"{"intent": "when is high tide", "expected_skill": "tides"}"#;
    library.write("agents/cli/tides/SKILL.md", "---\ndescription: Tells when the tide is high.\n---\n");
    library.write("agents/cli/tides/routing-eval.jsonl", case).write(".git/HEAD", "");
    library.run(&["run", "agents/cli"]).never_says("unread-fixtures");
    library.write("routing-eval.jsonl", r#"{"intent": "good morning", "expected_skill": null}"#);
    for command in ["run", "check", "compare"] {
        library.run(&[command, "agents/cli"]).says("agents/cli is taken for a library of its own");
    }
    library.run(&["run"]).never_says("unread-fixtures");
}
