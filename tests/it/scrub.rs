//! `routeval scrub`, and what a finding does to every other output.

use std::fs;

use crate::common::{Library, Ran, column};
use serde_json::{Value, json};

const CASES: &str = "routing-eval.jsonl";
const KEY: &str = "0123456789abcdef0123456789abcdef";

pub fn with_intents(intents: &[&str]) -> Library {
    let library = Library::small();
    library.cases(&intents.iter().map(|intent| (*intent, "")).collect::<Vec<_>>());
    library
}

/// Each finding as `line kind text`.
pub fn findings(library: &Library, args: &[&str]) -> Vec<String> {
    described(&library.json(&[&["scrub", "--reveal"], args].concat()))
}

fn described(report: &Value) -> Vec<String> {
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    let describe = |finding: &Value| {
        format!("{} {} {}", finding["line"], text(&finding["kind"]), text(&finding["text"]))
    };
    report["findings"].as_array().unwrap().iter().map(describe).collect()
}

fn with_key(library: &Library, key: &str, args: &[&str]) -> Ran {
    library.command(args).env("ROUTEVAL_DENYLIST_KEY", key).output().unwrap().into()
}

#[test]
fn the_labelled_sentences_give_exactly_their_labels() {
    let (mut intents, mut labels) = (Vec::new(), Vec::new());
    for line in
        include_str!("../../evals/privacy-sentences.txt").lines().filter(|line| !line.starts_with('#'))
    {
        let mut parts = line.split(['[', ']']);
        let mut intent = parts.next().unwrap().to_owned();
        while let (Some(label), Some(after)) = (parts.next(), parts.next()) {
            let (kind, text) = label.split_once(':').unwrap();
            labels.push(format!("{} {kind} {text}", intents.len() + 1));
            intent.extend([text, after]);
        }
        intents.push(intent);
    }
    let found = findings(&with_intents(&intents.iter().map(String::as_str).collect::<Vec<_>>()), &[]);
    let missing: Vec<_> = labels.iter().filter(|label| !found.contains(label)).collect();
    let extra: Vec<_> = found.iter().filter(|finding| !labels.contains(finding)).collect();
    assert!(missing.is_empty() && extra.is_empty(), "missing {missing:?}, extra {extra:?}");
}

#[test]
fn keys_and_tokens_are_secrets_but_stand_ins_are_not() {
    // Assembled here, so that no scanner takes this file for a leak.
    let body = "Zq81LmXw40PbTy73NcVd29RsKe65HgJu10Af";
    let secrets = [
        format!("ghp_{body}"),
        format!("sk-ant-api03-{body}"),
        format!("sk_live_{body}"),
        format!("xoxb-1234567890-{body}"),
        format!("AKIA{}", body[..16].to_uppercase()),
        format!("eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.{body}"),
        format!("-----BEGIN RSA PRIVATE {0}-----\n{body}\n-----END RSA PRIVATE {0}-----", "KEY"),
    ];
    let mut intents: Vec<_> = secrets.iter().map(|secret| format!("why is {secret} rejected")).collect();
    intents.push(format!("set API_KEY={body} and retry"));
    intents.push("connect to postgres://app:hunter22@localhost/db".to_owned());
    intents.extend(
        [
            "use sk-your-key-goes-here",
            "token: $GITHUB_TOKEN",
            "revert 3f786850e387550fdab836ed7e6dc881de23001b",
        ]
        .map(String::from),
    );
    let expected = secrets.iter().map(String::as_str).chain([body, "hunter22"]);
    let expected: Vec<_> =
        (1..).zip(expected).map(|(line, secret)| format!("{line} secret {secret}")).collect();
    assert_eq!(
        findings(&with_intents(&intents.iter().map(String::as_str).collect::<Vec<_>>()), &[]),
        expected
    );
}

#[test]
fn pasted_spacing_and_full_width_digits_hide_nothing() {
    let library = with_intents(&[
        "pay with 4111\u{a0}1111\u{a0}1111\u{a0}1111",
        "電話は０９０-１２３４-５６７８です",
        "ask Pri\u{200b}ya",
    ]);
    assert_eq!(column(&library.json(&["scrub"])["findings"], "kind"), ["card", "phone", "person"]);
}

#[test]
fn comments_other_strings_and_broken_lines_are_checked() {
    let library = Library::small();
    let lines = [
        "// reported by Priya Raman",
        r#"{"intent": "gift idea", "expected_skill": "gift-advisor", "notes": [{"from": "dana@fastmail.com"}]}"#,
        r#"{"intent": "ask Jos\u00e9 Quintana", "expected_skill": null}"#,
        r#"{"intent": "ask Kwame Osei"#,
    ];
    library.write(CASES, lines.join("\n"));
    let expected = [
        "1 person Priya Raman",
        "2 email dana@fastmail.com",
        "3 person José Quintana",
        "4 person Kwame Osei",
    ];
    assert_eq!(findings(&library, &[]), expected);
    assert_eq!(column(&library.json(&["scrub"])["findings"], "column"), [16, 79, 17, 17]);
}

#[test]
fn the_librarys_own_tools_are_no_findings() {
    let library = with_intents(&["unlock my Tesla", "email Sarah Okafor about it"]);
    assert_eq!(findings(&library, &[]), ["1 company Tesla", "2 person Sarah Okafor"]);
    library.skill("car", "Control a Tesla, as in \"lend it to Sarah Okafor\".", &[]);
    assert_eq!(findings(&library, &[]), ["2 person Sarah Okafor"]);
}

#[test]
fn an_allowance_covers_its_own_case_and_nothing_else() {
    let library = Library::small();
    let allowed = r#"{"intent": "is Ada Lovelace's flight with Kwame late", "expected_skill": null, "allow_entities": ["ada lovelace"]}"#;
    library.write(
        CASES,
        format!(
            "{allowed}\n# Ada Lovelace\n{{\"intent\": \"who is Ada Lovelace\", \"expected_skill\": null}}\n"
        ),
    );
    assert_eq!(findings(&library, &[]), ["1 person Kwame", "2 person Ada Lovelace", "3 person Ada Lovelace"]);
    library
        .run(&["scrub", "--reveal"])
        .exits(1)
        .says(r#""allow_entities": ["Kwame"]"#)
        .says("routeval scrub --allow routing-eval.jsonl:2");

    library.write("routeval.toml", "[privacy]\nallow = [\"Ada Lovelace\"]\nplaceholders = [\"Kwame\"]\n");
    library.run(&["scrub"]).exits(0).says("No real names or secrets");
}

#[test]
fn an_allowance_reaches_across_the_lines_of_an_indented_case() {
    let library = Library::small();
    let cases = json!([
        {"intent": "who is Ada Lovelace", "expected_skill": null, "allow_entities": ["Ada Lovelace"]},
        {"intent": "quote Ada Lovelace", "expected_skill": null},
    ]);
    library.write(CASES, format!("{cases:#}"));
    assert_eq!(findings(&library, &[]), ["10 person Ada Lovelace"]);
    library.write(CASES, cases.to_string());
    assert_eq!(findings(&library, &[]), ["1 person Ada Lovelace"]);
}

#[test]
fn a_denylist_matches_in_any_script_case_and_accent() {
    let library = with_intents(&[
        "the BLUE HERON report",
        "ask zoe about it",
        "给王小明的礼物",
        "김철수에게 선물",
        "для АННА",
        "blue-heron-example",
        "a blue herring, zoetrope and alice-example",
    ]);
    library.write("names.txt", "# ours\r\nBlue Heron\r\nZoë\r\n王小明\r\n김철수\r\nАнна\r\n");
    let texts = ["BLUE HERON", "zoe", "王小明", "김철수", "АННА", "blue-heron-example"];
    let expected: Vec<_> = (1..).zip(texts).map(|(line, text)| format!("{line} denylist {text}")).collect();
    assert_eq!(findings(&library, &["--denylist", "names.txt"]), expected);
}

#[test]
fn contacts_exports_and_page_folders_are_denylists() {
    let library = with_intents(&[
        "the will stone file",
        "qorvane is late",
        "the blue heron deal",
        "山田太郎に連絡",
        "will alice-example get a stone",
    ]);
    let expected =
        ["1 denylist will stone", "2 denylist qorvane", "3 denylist blue heron", "4 denylist 山田太郎"];
    library.write("a.csv", "\u{feff}First Name;Last Name;Organization 1 - Name\nWill;Stone;\"Blue Heron, Inc.\"\nAlice;Qorvane;\n太郎;山田;\n");
    library.write(
        "b.vcf",
        "BEGIN:VCARD\r\nFN:Will\r\n  Stone\r\nitem1.ORG:Blue Heron;Sales\r\nEND:VCARD\r\nBEGIN:VCARD\r\nN:Qorvane;Alice;;;\r\n\
         FN;CHARSET=UTF-8;ENCODING=QUOTED-PRINTABLE:=E5=B1=B1=E7=94=B0=\r\n=E5=A4=AA=E9=83=8E\r\nEND:VCARD\r\n",
    );
    for page in [
        "people/will-stone",
        "people/team/alice-qorvane",
        "people/山田太郎",
        "people/alice-example",
        "companies/blue-heron",
    ] {
        library.write(&format!("brain/{page}.md"), "");
    }
    for source in ["a.csv", "b.vcf", "brain"] {
        assert_eq!(findings(&library, &["--denylist", source]), expected, "{source}");
    }
    library.run(&["scrub", "--fix", "--denylist", "brain"]).exits(0);
    assert!(library.read(CASES).contains("the acme-example deal"));
}

#[test]
fn a_denylist_that_protects_nothing_is_an_error() {
    let library = with_intents(&["hello"]);
    library.write("empty.txt", "# later\n").write("odd.csv", "Qorvane,12\nZentrik,13\n");
    library.run(&["scrub", "--denylist", "missing.txt"]).exits(2).says("missing.txt");
    library.run(&["scrub", "--denylist", "empty.txt"]).exits(2).says("holds no names");
    library.run(&["scrub", "--denylist", "skills"]).exits(2).says("holds no names");
    library.run(&["run", "--denylist", "odd.csv"]).exits(2).says("odd.csv:1").never_says("Qorvane");
}

#[test]
fn a_hashed_denylist_reveals_nothing_and_needs_its_key() {
    let library = with_intents(&["the blue heron report", "给王小明的礼物"]);
    library
        .write("names.txt", "Blue Heron\n王小明\n")
        .write("routeval.toml", "[privacy]\ndenylist = [\"names.hashed\"]\n");
    let make = ["scrub", "--denylist", "names.txt", "--hash-denylist", "names.hashed"];
    with_key(&library, "", &make).exits(2).says("ROUTEVAL_DENYLIST_KEY is not set");
    with_key(&library, "short", &make).exits(2).says("shorter than 16");
    with_key(&library, KEY, &make).exits(0);
    // Lists that are already committed must stay readable, so these bytes must not change.
    let hashed = library.read("names.hashed");
    let expected = [
        "routeval-denylist 1 959d218a71a4a2f24a8cef10b550e9d7 7",
        "0b1308c82e4aefe07e8b36b19ed1028e 2",
        "7f474729307ee1b76c5893f0c2f9e5d3 1",
        "a516fd7bdb6dfd76a50bb9becbce9044 2",
        "baae1f7398869fac468eabe9f45999c0 2",
        "c33777771c5dabc35ca274bb822cced3 1",
        "eafc8bd017bd7f0c3c686671a71d80fd 1",
        "f69b691e9341c5a0b96e31b05df2e2b5 2",
    ];
    assert_eq!(hashed.lines().collect::<Vec<_>>(), expected);

    let report = with_key(&library, KEY, &["scrub", "--reveal", "--format", "json"]).json();
    assert_eq!(described(&report), ["1 denylist blue heron", "2 denylist 王小明"]);
    with_key(&library, "", &["run"]).exits(2).says("is not set");
    with_key(&library, &KEY.replace('0', "1"), &["run"]).exits(2).says("is not the key");
    library.write("names.hashed", &hashed[..hashed.trim_end().rfind('\n').unwrap()]);
    with_key(&library, KEY, &["run"]).exits(2).says("lost or gained lines");

    library.write("more.txt", "Qorvane\n");
    with_key(&library, KEY, &["scrub", "--denylist", "names.txt", "--hash-denylist", "more.txt"])
        .exits(2)
        .says("is not a hashed denylist");
    assert_eq!(library.read("more.txt"), "Qorvane\n");
}

#[test]
fn no_output_shows_flagged_text_without_reveal() {
    let library = Library::small();
    library.skill("mail", "Write messages.", &["write to priya"]);
    let lines = [
        r#"{"intent": "write to Priya Raman at p.raman@fastmail.com", "expected_skill": "calendar"}"#,
        r#"{"intent": "raman wants a gift idea", "expected_skill": "calendar"}"#,
        r#"{"intent": "book a meeting", "expected_skill": "ask Kwame Osei"}"#,
        r#"{"intent": "my schedule", "not_skills": ["ask Kwame Osei"]}"#,
        r#"{"intent": "hi", "skill of Kwame Osei": 1}"#,
        r#"{"intent": "call Kwame Osei" oops}"#,
    ];
    library.write(CASES, lines.join("\n"));
    let mut commands = vec![
        vec!["scrub"],
        vec!["scrub", "--diff"],
        vec!["scrub", "--diff", "--format", "json"],
        vec!["accept"],
        vec!["lint"],
    ];
    for format in ["table", "json", "junit", "github", "markdown", "html", "sarif", "csv"] {
        commands.push(vec!["run", "--format", format, "--all", "--per-skill"]);
        commands.push(vec!["run", "--format", format, "--privacy", "warn", "--router", "fuzzy"]);
    }
    for command in commands {
        let ran = library.run(&command);
        let output = (ran.stdout + &ran.stderr).to_lowercase();
        for name in ["priya", "raman", "fastmail", "kwame", "osei"] {
            assert!(!output.contains(name), "{command:?} shows {name}:\n{output}");
        }
    }
    library.run(&["run"]).exits(1).says("write to [person] at [email]");
    library.run(&["run", "--reveal"]).exits(1).says("Priya Raman");
}

#[test]
fn the_mode_decides_what_a_finding_does() {
    let library = Library::small();
    library.cases(&[("gift idea for Priya Raman", "gift-advisor")]);
    library.run(&["run"]).exits(1).says("scrub --fix");
    library.run(&["run", "--privacy", "warn"]).exits(0).says("a person's name");
    library.run(&["run", "--privacy", "off"]).exits(0).never_says("a person's name");
    library.run(&["scrub", "--privacy", "warn"]).exits(0).says("Found 1 real name");
    library.run(&["scrub", "--privacy", "off"]).exits(1);
}

#[test]
fn a_fix_changes_only_the_entities() {
    let library = Library::small();
    let text = |[first, second, third, company, folder, card]: [&str; 6]| {
        format!(
            "\u{feff}// from {first}\r\n\r\n\
             {{ \"expected_skill\":null,\"intent\" : \"\\ud83d\\ude00 \\\"{third}'s\\\" caf\\u00e9 with {second}\\n{company}\" }}\r\n\
             {{\"intent\": \"alice-example saved C:\\\\Users\\\\{folder}\\\\a.txt\", \"expected_skill\": null, \"card\": {card}}}"
        )
    };
    let before = text([
        "Priya Raman",
        "Jos\\u00e9 Quintana",
        "priya raman",
        "Initech Inc",
        "tnakamura",
        "4111111111111111",
    ]);
    library.write(CASES, &before);
    library.run(&["scrub", "--diff"]).exits(1).says("-// from [person]").says("+// from bob-example");
    assert_eq!(library.read(CASES), before);

    library.run(&["scrub", "--fix"]).exits(0).says("No outcome changed");
    let after = text([
        "bob-example",
        "carol-example",
        "bob-example",
        "acme-example",
        "dave-example",
        "\"card-example\"",
    ]);
    assert_eq!(library.read(CASES), after);
    library.run(&["scrub", "--fix"]).exits(0).says("No real names or secrets");
    assert_eq!(library.read(CASES), after);
}

#[test]
fn a_name_found_once_is_replaced_throughout_but_a_word_is_not() {
    let library = with_intents(&["email qorvane today", "tell Mark hello"]);
    library.write(
        "skills/calendar/routing-eval.jsonl",
        "{\"intent\": \"qorvane is out, so mark it\", \"expected_skill\": null}\n",
    );
    library.run(&["scrub", "--fix"]).exits(0);
    assert!(library.read(CASES).contains("email alice-example today"));
    assert!(library.read("skills/calendar/routing-eval.jsonl").contains("alice-example is out, so mark it"));
}

#[test]
fn a_placeholder_never_keeps_part_of_the_name() {
    let library = with_intents(&["ask Alice Okafor about Acme Corp"]);
    library.run(&["scrub", "--fix"]).exits(0);
    assert!(library.read(CASES).contains("ask bob-example about globex-example"));
}

#[test]
fn other_tools_files_are_checked_and_fixed_too() {
    let library = Library::small();
    library.write("cases.csv", "intent,expected_skill\n\"lunch, with Priya Raman\",calendar\n");
    library.run(&["scrub", "--fix", "--fixtures", "cases.csv"]).exits(0);
    assert_eq!(library.read("cases.csv"), "intent,expected_skill\n\"lunch, with alice-example\",calendar\n");

    let folded =
        "skill: calendar\nshould_trigger_prompts:\n  - prompt: >-\n      meet the blue\n      heron team\n";
    library.write("cases.yaml", folded).write("names.txt", "Blue Heron\n");
    let chosen = ["--fixtures", "cases.yaml", "--denylist", "names.txt"];
    library.run(&[&["run"], &chosen[..]].concat()).exits(1).says("the denylist").never_says("heron");
    library
        .run(&[&["scrub", "--fix"], &chosen[..]].concat())
        .exits(1)
        .says("by hand")
        .never_says("No real names")
        .never_says("heron");
}

#[test]
fn a_long_string_is_quoted_only_around_each_finding() {
    let report = with_intents(&[&"Priya Raman, 礼物 and ".repeat(200)]).json(&["scrub"]);
    let contexts = column(&report["findings"], "context");
    assert_eq!(contexts.len(), 200);
    assert!(
        contexts
            .iter()
            .filter_map(|text| text.as_str())
            .all(|text| text.len() < 260 && text.contains("[person]"))
    );
}

#[test]
fn a_fix_keeps_the_encoding() {
    let library = Library::small();
    let utf16 = |text: &str| text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
    library.write(CASES, utf16("\u{feff}# café with Priya Raman\n"));
    library.run(&["scrub", "--fix"]).exits(0);
    assert_eq!(fs::read(library.path(CASES)).unwrap(), utf16("\u{feff}# café with alice-example\n"));
}

#[test]
fn a_fix_says_when_an_outcome_changes() {
    let library = Library::small();
    library.skill("mentor", "Advice.", &["ask kwame osei"]);
    library.cases(&[("ask Kwame Osei", "mentor"), ("gift idea for Priya", "gift-advisor")]);
    let report = library.json(&["scrub", "--diff", "--router", "trigger"]);
    let change = json!({"file": CASES, "line": 1, "router": "trigger", "before": "pass", "after": "missed"});
    assert_eq!(report["changed_outcomes"], json!([change]));
    library.run(&["scrub", "--fix"]).exits(0).says("trigger went from pass to missed");
}

#[test]
fn placeholders_avoid_the_denylist_and_attract_no_skill() {
    let library = with_intents(&[
        "ask Priya Raman",
        "4111111111111111",
        "linkedin.com/in/praman",
        "p@fastmail.com",
        "@praman",
        "ask qorvane2024",
    ]);
    library.skill("samples", "Show an example card or link.", &["example", "card", "link", "bob"]);
    library.write("names.txt", "Alice\nqorvane\n");
    library.run(&["scrub", "--fix", "--denylist", "names.txt"]).exits(0);
    assert!(library.read(CASES).contains("ask carol-example"));
    let record = library.json(&["run", "--denylist", "names.txt"]);
    assert_eq!(record["gate"]["passed"], true, "{}", library.read(CASES));
    assert_eq!(
        column(&record["routers"], "metrics").iter().map(|metrics| &metrics["passed"]).collect::<Vec<_>>(),
        [6, 6, 6]
    );
}

/// Random lines of entities, filler and awkward characters, in random spellings of JSON.
#[test]
fn any_fix_is_complete_consistent_and_leaves_the_rest() {
    const FILLER: [&str; 10] = [
        "the plan",
        "\"quoted\"",
        "a\\b",
        "礼物",
        "😀",
        "two\nlines",
        "café",
        "alice-example",
        "bob@example.com",
        "555-0100",
    ];
    let mut entities: Vec<String> =
        ["Priya Raman", "José Quintana", "Initech Inc", "@kwame_builds", "DE89 3704 0044 0532 0130 00"]
            .map(String::from)
            .into();
    entities.extend((0..40).map(|n| format!("user{n}@fastmail.com")));
    entities.extend((0..110).map(|n| format!("(415) 867-{}", 5000 + n)));
    for seed in 0..4 {
        let mut random = fastrand::Rng::with_seed(seed);
        let lines: Vec<Vec<&str>> = (0..150)
            .map(|_| {
                (0..random.usize(1..8))
                    .map(|_| {
                        if random.bool() {
                            FILLER[random.usize(..FILLER.len())]
                        } else {
                            &entities[random.usize(..entities.len())]
                        }
                    })
                    .collect()
            })
            .collect();
        let styles: Vec<_> =
            lines.iter().map(|_| (random.bool(), ["\n", "\r\n", " \n\n"][random.usize(..3)])).collect();
        let file = |spell: &dyn Fn(&str) -> String| -> String {
            let written = lines.iter().zip(&styles).map(|(parts, (is_escaped, end))| {
                let intent = Value::from(parts.iter().map(|part| spell(part)).collect::<Vec<_>>().join("; "))
                    .to_string();
                let escape = |unit: u16| {
                    if unit < 128 { char::from(unit as u8).to_string() } else { format!("\\u{unit:04x}") }
                };
                let intent = if *is_escaped { intent.encode_utf16().map(escape).collect() } else { intent };
                format!("{{\"expected_skill\":null , \"intent\":{intent}}}{end}")
            });
            written.collect()
        };
        let library = Library::small();
        library.write(CASES, file(&str::to_owned));

        let report = library.json(&["scrub", "--fix", "--reveal"]);
        let mut given = std::collections::BTreeMap::new();
        for finding in report["findings"].as_array().unwrap() {
            let (text, placeholder) =
                (finding["text"].as_str().unwrap(), finding["placeholder"].as_str().unwrap());
            assert_eq!(*given.entry(text).or_insert(placeholder), placeholder, "seed {seed}");
        }
        let distinct: std::collections::BTreeSet<_> = given.values().chain(&FILLER).collect();
        assert_eq!(distinct.len(), given.len() + FILLER.len(), "seed {seed}");
        let expected = file(&|part| if FILLER.contains(&part) { part } else { given[part] }.to_owned());
        assert_eq!(library.read(CASES), expected, "seed {seed}");
        library.run(&["scrub"]).exits(0);
    }
}

#[test]
fn no_text_makes_a_fix_panic_or_leaves_a_finding() {
    const BITS: &str = "Priya|Raman|van|Dr.|Inc|'s|’|'|-|.|@|/|\\|+|(|)| | | |, |\n|0|415|867-5309|4111 1111 1111 1111|DE89|é|\u{301}|\u{200b}|１|田中|さん|김|İ|ß|\
                        email |with |the |-example|example.com|/Users/|https://|x.com|password: |sk-|J|Mark|will|&|name is |share price of |SQL";
    let bits: Vec<&str> = BITS.split('|').collect();
    let mut random = fastrand::Rng::with_seed(7);
    let intents: Vec<String> = (0..3000)
        .map(|_| (0..random.usize(1..12)).map(|_| bits[random.usize(..bits.len())]).collect())
        .collect();
    let library = with_intents(&intents.iter().map(String::as_str).collect::<Vec<_>>());
    assert!(findings(&library, &[]).len() > 500);
    library.run(&["scrub", "--fix", "--router", "trigger"]).exits(0);
    assert_eq!(findings(&library, &[]), [""; 0]);
    let fixed = library.read(CASES);
    assert_eq!(
        fixed.lines().filter(|line| serde_json::from_str::<Value>(line).is_ok()).count(),
        intents.len()
    );
}

#[test]
fn the_example_library_is_clean() {
    Library::example().run(&["scrub"]).exits(0).says("No real names or secrets");
}

#[test]
fn a_finding_is_whole_however_it_is_joined_to_its_neighbours() {
    let expected = [
        ("cc-4111111111111111", "card 4111111111111111"),
        ("card_4111111111111111", "card 4111111111111111"),
        ("Visa4111111111111111", "card 4111111111111111"),
        ("pay 4111-1111-1111-1111-2027", "card 4111-1111-1111-1111"),
        ("pay 4111 - 1111 - 1111 - 1111", "card 4111 - 1111 - 1111 - 1111"),
        ("pay 4111  1111  1111  1111", "card 4111  1111  1111  1111"),
        ("IBANDE89370400440532013000", "iban DE89370400440532013000"),
        ("write to priya.raman-example@gmail.com", "email priya.raman-example@gmail.com"),
        ("what did mark brown say about the budget", "person mark brown"),
        ("abdulrahman al-harbi needs the slides", "person abdulrahman al-harbi"),
        ("email Juan Carlos de la Cruz y Gómez", "person Juan Carlos de la Cruz y Gómez"),
    ];
    let harmless = [
        "upgrade to version 10.2.3.4",
        "Mark it done and Bill the client",
        "track 9400 1000 0000 0000 0000 06",
        "job-4111111111111111",
    ];
    let intents: Vec<_> = expected.iter().map(|(intent, _)| *intent).chain(harmless).collect();
    let labels: Vec<_> = (1..).zip(expected).map(|(line, (_, label))| format!("{line} {label}")).collect();
    assert_eq!(findings(&with_intents(&intents), &[]), labels);
}

#[test]
fn a_denylist_matches_however_it_was_saved() {
    let library = with_intents(&["the zorblax quuxen thing", "open VlimpReport.pdf"]);
    for (name, content) in [
        ("names.json", "[\"Zorblax Quuxen\", \"Vlimp\"]"),
        ("names.txt", "Zorblax Quuxen, Vlimp"),
        ("contacts.txt", "First Name\tLast Name\tCompany\nZorblax\tQuuxen\tVlimp"),
        ("kontakte.csv", "Vorname;Nachname;Company\nZorblax;Quuxen;Vlimp"),
    ] {
        let found = findings(library.write(name, content), &["--denylist", name]);
        assert_eq!(found, ["1 denylist zorblax quuxen", "2 denylist Vlimp"], "{name}");
    }
    library.write("people.json", "[{\"name\": \"Zorblax\"}]");
    library.run(&["scrub", "--denylist", "people.json"]).exits(2).says("one array of names");
}

#[test]
fn a_record_saved_in_the_clear_is_masked_when_it_is_shown_again() {
    let library = with_intents(&["track my flight for priya.raman@corp.io and Priya Raman"]);
    library.write(
        "record.json",
        library.run(&["run", "--reveal", "--format", "json"]).says("priya").stdout.clone(),
    );
    for format in ["table", "json", "junit", "html", "csv"] {
        library
            .run(&["report", "record.json", "--format", format])
            .exits(1)
            .says("[email]")
            .never_says("aman");
    }
    library.run(&["compare", "record.json", "--format", "json"]).exits(0).never_says("aman");
    library.run(&["report", "record.json", "--reveal"]).says("priya.raman@corp.io");
}

#[test]
fn scrubbing_part_of_a_library_shares_no_placeholder_and_needs_no_remote_router() {
    let library = Library::small();
    library.write("routeval.toml", "routers = ['mine']\n[router.mine]\nkind = 'exec'\ncommand = ['mine']");
    for (skill, name) in [("calendar", "Priya Raman"), ("gift-advisor", "John Smith")] {
        let case = json!({"intent": format!("email {name}"), "expected_skill": skill});
        library.write(&format!("skills/{skill}/{CASES}"), case.to_string());
        library
            .run(&["scrub", "--fix", &format!("skills/{skill}")])
            .exits(0)
            .says("under the default routers");
    }
    assert!(library.read("skills/calendar/routing-eval.jsonl").contains("alice-example"));
    assert!(library.read("skills/gift-advisor/routing-eval.jsonl").contains("bob-example"));
}

#[test]
fn a_placeholder_may_mend_a_malformed_line() {
    let library = Library::small();
    let line = |intent: &str, skill: &str| {
        format!("{{\"intent\": \"{intent}\", \"expected_skill\": \"{skill}\"}}\n")
    };
    library
        .write(CASES, line(r"the password is hunter2\q9", "gift-advisor") + &line("my schedule", "calendar"));
    library.run(&["scrub", "--fix"]).exits(0).says("No outcome changed");
    assert_eq!(
        library.read(CASES),
        line("the password is secret-example", "gift-advisor") + &line("my schedule", "calendar")
    );
}

#[test]
fn a_stray_byte_in_a_denylist_hides_no_other_name() {
    let library = Library::small();
    library.write("names.txt", ["Zörblaxt\n".as_bytes(), b"Qu\xe9zzlon\n"].concat());
    library.write(CASES, "# zörblaxt\n");
    library.run(&["scrub"]).exits(0);
    library.run(&["scrub", "--denylist", "names.txt"]).exits(1);
}

#[test]
fn a_tunnel_or_a_workspace_is_private_and_its_vendors_pages_are_not() {
    let public = ["read https://linear.app/docs/triage", "why does promptfoo's provider fail"];
    let private = ["open https://priya-app.ngrok.dev", "fix https://linear.app/raman-labs/issue/RAM-4"];
    let library = with_intents(&[public, private].concat());
    library.run(&["scrub", "--fix"]).exits(0);
    let cases = library.read(CASES);
    assert!(public.iter().all(|intent| cases.contains(intent)), "{cases}");
    assert!(!cases.contains("priya") && !cases.contains("raman"), "{cases}");
}
