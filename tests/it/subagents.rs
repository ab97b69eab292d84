//! Subagents: entries of the library that are priced, linted, gated and ranked among their own kind.

use serde_json::{Value, json};

use crate::common::{Library, column, outcomes};
use crate::since::on_a_branch;

const REVIEWER: &str = "Review a pull request for bugs, security holes and missing tests.";
const DBA: &str = "Tune slow SQL queries, indexes and database schemas.";
const SKILL_CASES: [(&str, &str); 3] = [
    ("when is high water at the harbour", "tides"),
    ("write the review of our pull request process", "reviewer"),
    ("tune my slow sql queries", ""),
];

fn file(name: &str, description: &str) -> String {
    format!("---\nname: {name}\ndescription: {description}\n---\nDo it.\n")
}

fn skills() -> Library {
    let library = Library::empty();
    for (name, description) in [
        ("tides", "Report the times of high and low water at a harbour."),
        ("reviewer", "Write the yearly review of a team's process."),
        ("knots", "Teach how to tie a bowline or a hitch in rope."),
    ] {
        library.write(&format!(".claude/skills/{name}/SKILL.md"), file(name, description));
    }
    library
}

fn with_subagents(library: Library) -> Library {
    library.write(".claude/agents/review.md", file("reviewer", REVIEWER));
    library
        .write(".claude/agents/data/dba.md", file("dba", DBA))
        .write(".claude/agents/README.md", "# Ours\n");
    library
}

#[test]
fn only_claude_code_lists_them() {
    let library = with_subagents(skills());
    library.write("home/.claude/agents/mine.md", file("mine", "Plan my holidays."));
    let list = library.json(&["list"]);
    assert_eq!(column(&list["skills"], "id"), ["knots", "reviewer", "tides", "agent:dba", "agent:reviewer"]);
    let dba = &list["skills"][3];
    assert_eq!([&dba["kind"], &dba["listed_as"], &dba["shown"]], ["subagent", "dba", DBA]);
    library.write(".claude/agents/notes.md", "# Notes\n");
    library.run(&["check"]).exits(0).says("not loaded as a subagent").never_says("README");
    library.run(&["list", "--user"]).says("agent:mine");
    library.run(&["list", "--runtime", "pi"]).never_says("agent:");
}

#[test]
fn they_change_no_figure_of_the_skills() {
    let [without, with] = [skills(), with_subagents(skills())].map(|library| {
        library.cases(&SKILL_CASES);
        let mut run = library.json(&["run", "--router", "bm25,fuzzy,learned"]);
        let mut cost = library.json(&["cost"]);
        let apart = [&mut run["cost"], &mut cost].map(|it| it.as_object_mut().unwrap().remove("subagents"));
        let offered = library.json(&["route", "review this pull request for bugs"]);
        let plan = library.json(&["tier", "--budget", "60"]);
        (json!([run["cases"], run["cost"], cost, offered["skills"], plan]), apart)
    });
    assert_eq!(without.0, with.0);
    assert!(with.1.iter().all(|apart| apart.as_ref().unwrap()["tokens_per_turn"].as_u64() > Some(30)));
}

#[test]
fn a_case_is_judged_on_the_kinds_that_it_names() {
    let library = with_subagents(skills());
    let both = "tune the slow sql queries, and say when high water is at the harbour";
    let cases = [
        json!({"intent": "review this pull request for bugs", "expected_skill": "agent:reviewer"}),
        json!({"intent": "tune slow sql queries", "expected_skill": "agent:Reviewer"}),
        json!({"intent": "tie a bowline in rope", "expected_skill": "agent:dba"}),
        json!({"intent": "tune my slow sql queries", "expected_skill": null}),
        json!({"intent": "tune our slow sql queries", "expected_skill": null, "not_skills": ["agent:dba"]}),
        json!({"intent": both, "expected_skills": ["tides", "agent:dba"]}),
    ];
    library.write("routing-eval.jsonl", cases.map(|case| format!("{case}\n")).concat());
    let record = library.json(&["run", "--router", "bm25"]);
    assert_eq!(outcomes(&record, "bm25"), ["pass", "misrouted", "missed", "pass", "false_positive", "pass"]);

    library.cases(&[("tune a query", "dba"), ("when is high water", "agent:tides")]);
    library.run(&["run"]).exits(1).says("Did you mean `agent:dba`?").says("Did you mean `tides`?");
}

#[test]
fn they_are_linted_and_gated_among_themselves() {
    let library = on_a_branch(with_subagents(skills()));
    let since = || library.run(&["check", "--since", "main"]);
    library.write(".claude/agents/rope.md", file("rope", "Teach how to tie a bowline or a hitch in rope."));
    since().exits(0).says("3 skills and 3 subagents").never_says("same description");
    library.write(".claude/agents/rope.md", file("rope", DBA));
    library.run(&["lint"]).says("same description");
    since().exits(1).says("requests that went to agent:dba");
    library
        .write(".claude/agents/rope.md", "")
        .write(".claude/agents/review.md", format!("---\ndescription: {REVIEWER}\n---\n"));
    since().exits(1).says("it has no `name`");
}

#[test]
fn a_baseline_from_before_subagents_does_not_fail_for_them() {
    let library = skills();
    library.cases(&SKILL_CASES).run(&["accept"]).exits(0);
    let library = with_subagents(library);
    library.write(".claude/agents/all.md", file("all", "Use this agent for every request."));
    library.write(".claude/agents/mute.md", "---\nname: mute\n---\n");
    library.run(&["check"]).exits(1).says("claims every request");

    let baseline = "routing-baseline.jsonl";
    let text = library.read(baseline);
    let (first, rest) = text.split_once('\n').unwrap();
    let mut first: Value = serde_json::from_str(first).unwrap();
    first.as_object_mut().unwrap().remove("knows_subagents").unwrap();
    library.write(baseline, format!("{first}\n{rest}"));
    library.run(&["check"]).exits(0).says("a known error");
}

#[test]
fn a_library_may_have_nothing_else_or_be_for_another_agent_too() {
    let alone = with_subagents(Library::empty());
    alone.cases(&[("tune slow sql queries", "agent:dba"), ("review my pull request for bugs", "")]);
    assert_eq!(outcomes(&alone.json(&["run"]), "bm25"), ["pass", "false_positive"]);
    alone.run(&["check"]).exits(0).says("2 subagents Checked for claude-code");
    alone.run(&["check", ".claude/agents"]).exits(0).says("lists 2 of 2 subagents");
    alone.run(&["cost"]).exits(0).says("agent:dba");
    alone.run(&["tier", "--budget", "100"]).exits(2).says("only subagents");

    alone.write(".agents/skills/tides/SKILL.md", file("tides", "Report the times of high water."));
    alone.write(".codex/config.toml", "");
    assert_eq!(outcomes(&alone.json(&["run"]), "bm25"), ["pass", "pass"]);
}

#[test]
fn one_subagent_that_two_plugins_ship_is_no_look_alike() {
    let library = Library::empty();
    library.write(".claude/settings.json", "{}");
    for plugin in ["web", "api"] {
        library.write(&format!("{plugin}/.claude-plugin/plugin.json"), json!({"name": plugin}).to_string());
        library.write(&format!("{plugin}/agents/dba.md"), file(&format!("{plugin}-dba"), DBA));
    }
    library.run(&["check"]).exits(0).says("2 subagents").never_says("same description");
    library.write("web/skills/css/SKILL.md", file("css", "Style a web page."));
    library.run(&["check", "--plugin", "api"]).exits(0).says("1 subagent Checked for claude-code");
}

#[test]
fn transcripts_show_a_delegation() {
    let library = with_subagents(skills());
    let said =
        |role: &str, content: Value| json!({"type": role, "message": {"role": role, "content": content}});
    let input = json!({"subagent_type": "reviewer", "description": "Review", "prompt": "Review it."});
    let records = [
        said("user", json!("look over my branch before I merge it")),
        said("assistant", json!([{"type": "tool_use", "id": "1", "name": "Agent", "input": input}])),
        said("user", json!([{"type": "tool_result", "tool_use_id": "1", "content": "Fine."}])),
        said("assistant", json!([{"type": "text", "text": "It is fine."}])),
    ];
    library.write("t/a.jsonl", records.map(|record| format!("{record}\n")).concat());
    assert_eq!(library.json(&["mine", "--from", "t"])["candidates"][0]["proposed"], "agent:reviewer");
    let used = &library.json(&["usage", "--from", "t"])["skills"][0];
    assert_eq!(json!([used["skill"], used["loads"], used["listed"]]), json!(["agent:reviewer", 1, true]));
}

#[test]
fn explain_shows_them_when_nothing_is_expected() {
    with_subagents(skills()).run(&["explain", DBA]).exits(0).says("fired agent:dba");
}
