//! Other tools' cases mean here what they mean there.

use crate::common::{Library, column, outcomes};
use crate::fixtures::{read, read_file};

const GRADER: &str =
    "type: tool_used\ntool: Skill\ninput_match: '\"skill\"\\s*:\\s*\"(?:[\\w-]+:)?calendar\"'\n";

fn case_yaml(prompt: &str, grader: &str) -> String {
    format!("execution:\n  prompt: {prompt}\ngraders:\n  - {{type: tool_used, tool: Skill, {grader}}}\n")
}

#[test]
fn each_format_is_found_where_its_tool_keeps_it() {
    let plain = ["2 yes = calendar", "3 no = any !calendar"];
    let queries =
        "[\n{\"query\": \"yes\", \"should_trigger\": true},\n{\"query\": \"no\", \"should_trigger\": false}]";
    for (name, content, expected) in [
        ("skills/calendar/evals/trigger_eval.json", queries, &plain[..]),
        ("skills/calendar/tests/Eval-Queries.json", queries, &plain),
        ("skills/calendar/evals/eval_set.json", queries, &plain),
        ("evals/calendar/prompts.csv", "id,should_trigger,prompt\na,true,yes\nb,false,no", &plain),
        (
            "tests/skill-tests.yml",
            "{skill: calendar, tests: [\n {prompt: yes, should_trigger: true},\n {prompt: no, should_trigger: false}]}",
            &plain,
        ),
        (
            "skills/calendar/evals/evals.json",
            "{\"evaluations\": [\n{\"prompt\": \"yes\", \"skill_should_trigger\": true, \"files_exist\": []},\n\
             {\"prompt\": \"no\", \"skill_should_trigger\": false}]}",
            &["2 yes = calendar", "3 no = null"],
        ),
        (
            "skills/calendar/tests/trigger_cases.json",
            "{\"negative_patterns\": [\"x\"],\n\"should_trigger\": [\"yes\"],\n\"near_neighbor\": [{\"text\": \"no\"}]}",
            &plain,
        ),
        (
            "evaluations/calendar.json",
            "{\"trigger_evals\": {\"description\": \"x\",\n\"should_trigger\": [\"yes\"],\n\"should_not_trigger\": [\"no\"]}}",
            &plain,
        ),
        (
            "testing/skills-boundaries/a-vs-b.json",
            r#"{"skills_tested": ["calendar", "gift-advisor"], "test_cases": [
            {"prompt": "yes", "expected_skill": "calendar", "also_should_not_trigger": "gift-advisor"},
            {"prompt": "no", "expected_skill": null}]}"#,
            &["2 yes = calendar !gift-advisor", "3 no = any !calendar !gift-advisor"],
        ),
        ("evals/calendar.prompts.csv", "id,should_trigger,prompt\na,true,yes\nb,false,no", &plain),
        ("routing-eval.csv", "```csv\nintent,skill\nyes,calendar\n```\n", &["3 yes = calendar"]),
        (
            "tests/skill-triggering/prompts/calendar.txt",
            "\r\n{\"a\": 1}\r\n\r\nb\r\n",
            &["2 {\"a\": 1}\n\nb = calendar"],
        ),
        (
            "tests/desk/calendar/eval.yaml",
            "scenarios:\n- {prompt: yes, rubric: [x]}\n- {prompt: a, expect_activation: false}\n- {prompt: b, negative: true}",
            &[
                "2 yes = calendar",
                "1: 1 left out, for want of a routing label",
                "3: not replayed: `expect_activation: false` lets a scenario pass whether or not the skill fires",
            ],
        ),
    ] {
        assert_eq!(read(Library::small().write(name, content), &[]), expected, "{name}");
    }
}

#[test]
fn a_vally_stimulus_gives_what_holds_for_its_first_turn() {
    let check = |rest: &str| format!("graders: [{{type: skill-invocation, {rest}}}]");
    let stimuli = [
        format!("prompt: a, {}", check("config: {required: [calendar], disallowed: [gift-advisor]}")),
        format!("turns: [b, more], {}", check("turn: 0, config: {required: [calendar]}")),
        format!("turns: [c, more], {}", check("config: {required: [calendar], disallowed: [gift-advisor]}")),
        format!("turns: [d, more], {}", check("turn: 1, config: {disallowed: [calendar]}")),
        format!("prompt: e, {}", check("scope: subagent, config: {required: [calendar]}")),
        format!("prompt: f, {}", check("config: {required: [calendar], forbidden: [gift-advisor]}")),
        "prompt: g, constraints: {reject_skills: [calendar]}".to_owned(),
        "prompt: h, expect_activation: false".to_owned(),
        "prompt: i, graders: [{type: completed}]".to_owned(),
        "prompt: '${TASK}', expect_activation: true".to_owned(),
    ];
    let stimuli = stimuli.map(|fields| format!("- {{{fields}}}\n")).concat();
    let content = format!("stimuli:\n{stimuli}{}", check("config: {required: [calendar]}"));
    assert_eq!(
        read(Library::small().write("evals/desk/calendar/routing.yaml", content), &[]),
        [
            "2 a = calendar !gift-advisor",
            "3 b = calendar",
            "4 c = any !gift-advisor",
            "8 g = any !calendar",
            "9 h = any !calendar",
            "1: 1 left out, for want of a routing label",
            "4: not replayed: a skill is checked after the first turn or in a subagent, here and in 2 more of this file's entries",
            "7: this check of a skill is misspelt or empty",
            "11: not replayed: the request or a skill's name has a `${parameter}`",
            "12: not replayed: Vally does not apply `graders` that stand outside a stimulus",
        ]
    );
}

#[test]
fn scrub_leaves_the_set_up_of_a_stimulus_alone() {
    let name = "skills/calendar/evaluate/evals/a.eval.yaml";
    let content = |address: &str| {
        format!(
            "stimuli:\n  - prompt: |\n      write\n\n      to {address}\n    environment:\n      \
             commands: [git config user.email ci@corp.io]\n  - turns:\n    - hello\n    - ask\n      {address}\n    \
             rubric: [ci@corp.io]\n"
        )
    };
    let library = Library::small();
    library.write(name, content("priya@corp.io")).run(&["scrub", "--fix"]).exits(0);
    assert_eq!(library.read(name), content("alice@example.com"));
}

#[test]
fn a_name_alone_makes_no_case() {
    let library = Library::small();
    library
        .write("evals/calendar/eval.yaml", "model: [unclosed\nscenarios: 3")
        .write("skills/calendar/evals/results.json", r#"[{"query": "old", "should_trigger": true}]"#)
        .write("skills/calendar/evals/run.json", r#"{"runs": [{"query": "old", "should_trigger": true}]}"#)
        .write("evals/calendar.prompts.csv", "act,prompt\npoet,write a poem")
        .write("tests/skill-triggering/prompts/calendar.txt", "yes")
        .write("tests/skill-triggering/prompts/negative-1.txt", "no");
    assert_eq!(
        read(&library, &[]),
        ["1 yes = calendar", "1: not replayed: the file is named after no loaded skill"]
    );
    library.write("skill-tests.yaml", "skill: calendar\ntests: [{prompt: two, should_trigger: true}]");
    assert_eq!(
        read(&library, &[]),
        ["2 two = calendar", "1: not read, because the library has cases in another format"]
    );
}

#[test]
fn a_plugin_eval_joins_its_files() {
    let library = Library::small();
    library
        .write(".claude-plugin/plugin.json", r#"{"name": "desk", "experimental": {"evals": "./qa"}}"#)
        .write("qa/a/deep/prompt.md", "---\r\nmax_turns: 2\r\n---\r\n\r\none\r\n")
        .write("qa/a/deep/graders/used.md", format!("---\n{GRADER}---\n"))
        .write("qa/a/deep/case.yaml", case_yaml("unused", "input_match: gift, min: 0, max: 0"))
        .write("qa/b/case.yaml", case_yaml("two", "min: 0, max: 0"))
        .write("qa/c/case.yaml", case_yaml("three", r#"input_match: '{"skill":"desk:flight'"#))
        .write(
            "qa/d/case.yaml",
            case_yaml("four", "input_match: gift") + "context: {history_file: a.jsonl}\n",
        )
        .write("qa/e/case.yaml", case_yaml("five", "input_match: gift, min: 0"))
        .write("qa/f/case.yaml", case_yaml("six", "input_match: gone, min: 0, max: 0"))
        .write("qa/results/old/case.yaml", case_yaml("never", "min: 1"));
    let found = read(&library, &[]).join("\n").replace("desk:", "");
    let expected = [
        "5 one = calendar !gift-advisor",
        "2 two = null",
        "2 three = flight-tracker",
        "5: not replayed: the request continues an earlier conversation, which a replay does not have",
        "1: 1 left out, for want of a routing label",
        "4: `input_match` matches no loaded skill",
        "5: claude-code never shows `triggers:` to its model, and no resolver does, so the cases are routed without them",
    ];
    assert_eq!(found, expected.join("\n"));
}

#[test]
fn a_skill_may_fire_instead_or_as_well_and_import_keeps_that() {
    let library = Library::small();
    let cases = r#"{"test_cases": [
        {"prompt": "a gift idea", "expected_skill": "calendar", "acceptable_alternative": "gift-advisor"},
        {"prompt": "my schedule, a gift idea", "expected_skill": "calendar"},
        {"prompt": "flight status", "expected_skill": "calendar", "acceptable_alternative": "gift-advisor"},
        {"prompt": "hello", "expected_skill": "calendar", "acceptable_alternative": "gift-advisor"}]}"#;
    let expected = ["pass", "pass", "misrouted", "missed"];
    library.write("cases.json", cases);
    assert_eq!(outcomes(&library.json(&["run", "--fixtures", "cases.json"]), "trigger"), expected);
    library.run(&["import", "cases.json", "--write"]).exits(0);
    assert_eq!(outcomes(&library.json(&["run"]), "trigger"), expected);
}

#[test]
fn a_misspelt_grader_is_refused() {
    for case in
        [case_yaml("hi", "inputMatch: gift"), case_yaml("hi", "min: 0, max: 0").replace("Skill", "skill")]
    {
        assert_eq!(read_file("case.yaml", case), ["4: this check of a skill is misspelt"]);
    }
}

#[test]
fn promptfoo_tests_fill_each_prompt() {
    let config = "prompts: [file://ask.txt]\n\
        defaultTest: {assert: [{type: not-skill-used, value: {pattern: 'GIFT-*'}}]}\n\
        tests:\n\
        - {vars: {q: [one, two]}, assert: [{type: skill-used, value: calendar}]}\n\
        - {vars: {q: [a, b]}, options: {disableVarExpansion: true}}\n\
        - {vars: {q: c}, assert: [{type: skill-used, value: {name: calendar, max: 0}}]}\n\
        - {vars: {q: d}, assert: [{type: skill-used, value: {name: calendar, min: 2}}]}\n\
        - file://more/*.yaml\n\
        - file://rows.csv\n";
    let library = Library::small();
    library
        .write("evals/promptfooconfig.yaml", config)
        .write("evals/ask.txt", "do {{ q }}\n")
        .write(
            "evals/more/x.yaml",
            "- {vars: {q: e}, assert: [{type: not-skill-used, value: {pattern: '*'}}]}",
        )
        .write("evals/rows.csv", "q,__expected\nf,skill-used: flight-tracker\n");
    let expected = [
        "4 do one = calendar !gift-advisor",
        "4 do two = calendar !gift-advisor",
        "5 do a,b = any !gift-advisor",
        "6 do c = any !gift-advisor !calendar",
        "1 do e = null !gift-advisor",
        "2 do f = flight-tracker !gift-advisor",
        "7: not replayed: a replay cannot count several calls",
    ];
    assert_eq!(read(&library, &[]), expected);
}

#[test]
fn a_reference_stays_in_the_repository() {
    let library = Library::empty();
    library
        .write("repo/skills/calendar/SKILL.md", "---\ndescription: Meetings.\n---\n")
        .write("outside.yaml", "- {vars: {prompt: hidden}, assert: [{type: skill-used, value: calendar}]}");
    for reference in ["../outside.yaml".to_owned(), library.path("outside.yaml").display().to_string()] {
        library.write("repo/promptfooconfig.yaml", format!("tests: file://{reference}"));
        library.run(&["run", "repo"]).exits(1).says("outside the repository").never_says("hidden");
    }
}

#[test]
fn scrub_fixes_the_files_that_run_leaves_unread() {
    let library = Library::small();
    let request = "write to priya@corp.io";
    let files = [
        (
            "skills/calendar/evals/trigger-eval.json",
            format!(r#"[{{"query": "{request}", "should_trigger": true}}]"#),
        ),
        ("evals/a/prompt.md", request.to_owned()),
        ("tests/skill-triggering/prompts/calendar.txt", format!("{request}\nnow")),
        ("tests/calendar/eval.yaml", format!("scenarios:\n- prompt: {request} today\n  rubric: [x]")),
        (
            "more.yaml",
            format!("- vars: {{prompt: {request}}}\n  assert: [{{type: skill-used, value: calendar}}]"),
        ),
    ];
    files.iter().fold(&library, |library, (name, content)| library.write(name, content));
    library.write("evals/a/graders/used.md", format!("---\n{GRADER}---\n"));
    library.write("promptfooconfig.yaml", "tests: file://more.yaml").cases(&[("my schedule", "calendar")]);
    let ran = library.run(&["run"]);
    ran.exits(0).says("unread-fixtures").says("1 case");
    let found = library.run(&["scrub"]);
    found.exits(1).never_says("priya");
    library.run(&["scrub", "--fix"]).exits(0);
    for (name, content) in files {
        ran.says(name);
        found.says(name);
        assert_eq!(library.read(name), content.replace("priya@corp.io", "alice@example.com"));
    }
}

#[test]
fn a_library_that_ran_keeps_its_cases() {
    let library = Library::small();
    library
        .write("skills/calendar/eval_queries.json", r#"[{"query": "one", "should_trigger": true}]"#)
        .write("skill-tests.yaml", "skill: calendar\ntests: [{prompt: two, should_trigger: true}]");
    assert_eq!(
        read(&library, &[]),
        ["1 one = calendar", "1: not read, because the library has cases in another format"]
    );
}

#[test]
fn a_key_that_forbids_a_skill_is_honoured_or_refused() {
    for (name, content) in [
        ("a.jsonl", r#"{"intent": "hi", "expected_skill": "calendar", "mustNotFire": "gift-advisor"}"#),
        (
            "evals.json",
            r#"[{"prompt": "hi", "expected_skill": "calendar", "should_not_trigger": ["gift-advisor"]}]"#,
        ),
        (
            "a.json",
            r#"{"queries": [{"q": "hi", "expected_skill": "calendar", "forbidden_skills": ["gift-advisor"]}]}"#,
        ),
        ("a.yaml", "{skill: calendar, should_trigger_prompts: [{prompt: hi, not_skills: [gift-advisor]}]}"),
    ] {
        assert_eq!(read_file(name, content), ["1 hi = calendar !gift-advisor"], "{name}");
        Library::small()
            .write(name, content)
            .run(&["import", name])
            .says(r#""not_skills": ["gift-advisor"]"#);
    }
    let column = "intent,skill,Should not trigger\nhi,calendar,gift-advisor";
    assert_eq!(read_file("a.csv", column), ["2 hi = calendar !gift-advisor"]);
    let odd = r#"[{"prompt": "hi", "expected_skill": "calendar", "should_not_trigger": {"a": 1}}]"#;
    assert!(read_file("evals.json", odd)[0].contains("seems to forbid a skill"));
}

#[test]
fn a_forbidding_key_leaves_the_id_alone() {
    let library = Library::small();
    let case = r#"{"intent": "my schedule, a gift idea", "expected_skill": "calendar""#;
    library
        .write("routing-eval.jsonl", format!("{case}}}\n{case}, \"should_not_trigger\": \"gift-advisor\"}}"));
    let record = library.json(&["run"]);
    let ids = column(&record["cases"], "id");
    assert_eq!((ids[0], outcomes(&record, "trigger")), (ids[1], vec!["ambiguous", "false_positive"]));
}

#[test]
fn a_forbidden_skill_without_a_description_is_named() {
    let library = Library::small();
    library
        .write("skills/taxes/SKILL.md", "description: File taxes.\n---\n")
        .write("routing-eval.jsonl", r#"{"intent": "what is a tax", "not_skills": ["taxes"]}"#);
    library.run(&["run"]).says("skills/taxes/SKILL.md:1:1: warning").says("no readable description");
}

/// However a file is damaged, it gives a case or a diagnostic.
#[test]
fn no_damaged_file_is_passed_over() {
    let seeds = [
        ("promptfooconfig.yaml", "prompts: ['{{q}} é']\ntests:\n- vars: {q: [a, b]}\n  assert: [{type: skill-used, value: {pattern: cal*, min: 1}}]".to_owned()),
        ("prompt.md", "---\nmax_turns: 2\n---\nhé".to_owned()),
        ("case.yaml", case_yaml("é", "input_match: 'cal{1}', min: 0, max: 0")),
        ("skill-tests.yaml", "skill: calendar\ntests:\n- prompt: é\n  should_trigger: true".to_owned()),
    ];
    let (library, mut rng) = (Library::small(), fastrand::Rng::with_seed(5));
    let mut names = Vec::new();
    for number in 0..300 {
        let (name, seed) = &seeds[number % seeds.len()];
        let mut chars: Vec<char> = seed.chars().collect();
        let at = rng.usize(..chars.len());
        chars.splice(
            at..(at + rng.usize(..4)).min(chars.len()),
            rng.choice("{}[]'-:|*é\n ".chars().collect::<Vec<_>>()),
        );
        names.push(format!("evals/{number}/{name}"));
        library.write(&names[number], String::from_iter(chars));
    }
    let record = library.json(&["run", "--router=trigger", "--privacy=off"]);
    let mentioned = [column(&record["cases"], "file"), column(&record["diagnostics"], "file")].concat();
    for name in names {
        assert!(mentioned.iter().any(|file| **file == name), "{}", library.read(&name));
    }
}
