//! The `replay` router.

use crate::common::{Library, outcomes};

fn library(log: &str) -> Library {
    let library = Library::small();
    library
        .write("routeval.toml", "[router.replay]\nfile = \"logs/agent.jsonl\"\n")
        .write("logs/agent.jsonl", log);
    library
}

#[test]
fn scores_the_logged_decisions_and_never_guesses_at_a_missing_one() {
    let library = library(
        "\u{feff}# Monday\r\n\r\n\
         {\"intent\": \"When do I land?\", \"skills\": [\"skills/flight-tracker/SKILL.md\"], \"at\": 1}\r\n\
         {\"intent\": \"a present\", \"skills\": [\"calendar\"]}\n\
         {\"intent\": \"hello\", \"skills\": []}\n\
         {\"intent\": \"move lunch\", \"skills\": []}\n\
         {\"intent\": \"cancel lunch\", \"skills\": [\"calender\"]}\n\
         {\"intent\": \"🎁\", \"skills\": []}\n",
    );
    library.cases(&[
        ("when do i land", "flight-tracker"),
        ("a present", "gift-advisor"),
        ("hello", ""),
        ("move lunch", "calendar"),
        ("cancel lunch", "calendar"),
        ("never logged", ""),
        ("👋", ""),
    ]);
    let record = library.json(&["run", "--router", "replay"]);
    assert_eq!(
        outcomes(&record, "replay"),
        ["pass", "misrouted", "pass", "missed", "error", "error", "error"]
    );
    let error = &record["cases"][4]["results"]["replay"]["error"];
    assert_eq!(error, "logs/agent.jsonl:7: the library has no skill `calender`. Did you mean `calendar`?");
}

#[test]
fn the_majority_of_repeated_decisions_counts_and_is_flaky() {
    let line =
        |intent: &str, skill: &str| format!("{{\"intent\": \"{intent}\", \"skills\": [\"{skill}\"]}}\n");
    let log =
        [("a", "gift-advisor"), ("a", "calendar"), ("a", "calendar"), ("b", "calendar"), ("b", "calendar")];
    let library = library(&log.map(|(intent, skill)| line(intent, skill)).concat());
    let record = library.cases(&[("a", "calendar"), ("b", "calendar")]).json(&["run", "--router", "replay"]);
    assert_eq!(outcomes(&record, "replay"), ["pass", "pass"]);
    assert_eq!(record["cases"][0]["results"]["replay"]["flaky"], true);
    assert!(record["cases"][1]["results"]["replay"]["flaky"].is_null());
}

#[test]
fn a_bad_log_is_named_by_line_and_not_quoted() {
    for (log, problem) in [
        ("\n{\"intent\": \"secret", "agent.jsonl:2: this line is not valid JSON"),
        ("{\"intent\": \"a\", \"skills\": \"secret\"}", "agent.jsonl:1: a decision needs"),
        ("{\"intent\": \"secret\"}", "agent.jsonl:1: a decision needs"),
        ("[\"secret\", []]", "agent.jsonl:1: a decision needs"),
        ("# nothing\n", "holds no decision"),
    ] {
        library(log)
            .cases(&[("a", "")])
            .run(&["run", "--router", "replay"])
            .exits(2)
            .says(problem)
            .never_says("secret");
    }
    Library::small()
        .cases(&[("a", "")])
        .run(&["run", "--router", "replay"])
        .exits(2)
        .says("`file` is not set");
}

#[test]
fn a_tie_does_not_pass_whichever_answer_came_first() {
    let log = [("a", "\"calendar\""), ("a", ""), ("b", ""), ("b", "\"calendar\"")];
    let library = library(
        &log.map(|(intent, skill)| format!("{{\"intent\": \"{intent}\", \"skills\": [{skill}]}}\n")).concat(),
    );
    let record = library.cases(&[("a", "calendar"), ("b", "calendar")]).json(&["run", "--router", "replay"]);
    assert_eq!(outcomes(&record, "replay"), ["missed", "missed"]);
}
