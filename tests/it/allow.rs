//! `routeval scrub --allow`

use crate::scrub::{findings, with_intents};

const SETTINGS: &str = "routeval.toml";

#[test]
fn a_failed_run_leads_to_one_command_that_records_the_review() {
    let library = with_intents(&["who was Ada Lovelace", "ask Ada Lovelace at dana@fastmail.com"]);
    library.run(&["run"]).exits(1).says("routeval scrub --allow routing-eval.jsonl:1");
    library.run(&["scrub", "--allow"]).exits(0).says("Allowed 3 findings").never_says("Lovelace");
    let settings = library.read(SETTINGS);
    assert!(
        settings.matches("\"Ada Lovelace\"").count() == 1 && !settings.contains("fastmail"),
        "{settings}"
    );
    library.run(&["run"]).exits(0);
    library.run(&["scrub", "--allow"]).exits(0);
    assert_eq!(library.read(SETTINGS), settings);

    library.cases(&[("write to dana@fastmail.org", "")]);
    library.run(&["scrub"]).exits(1);
}

#[test]
fn credentials_and_listed_names_must_be_chosen_and_are_never_copied() {
    let library = with_intents(&["mysql -pS3cretPass99", "about zorvath", "ping @zorvath", "ask Kwame Osei"]);
    library.write("names.txt", "Zorvath\n").write(SETTINGS, "[privacy]\ndenylist = [\"names.txt\"]\n");
    library.run(&["scrub", "--allow"]).exits(1).says("Allowed 1 finding").says("only by naming its line");
    assert_eq!(findings(&library, &[]), ["1 secret S3cretPass99", "2 denylist zorvath", "3 handle @zorvath"]);
    library.run(&["scrub", "--allow", "./routing-eval.jsonl:1:", "--allow", "Zorvath"]).exits(0);
    let settings = library.read(SETTINGS);
    assert!(!settings.contains("S3cret") && !settings.contains("orvath"), "{settings}");
}

#[test]
fn a_choice_that_matches_nothing_changes_nothing() {
    let library = with_intents(&["ask Kwame Osei"]);
    let ran = library.run(&["scrub", "--allow", "Kwame Osei", "--allow", "Priya"]);
    ran.exits(2).says("number 2 matches no finding").never_says("Priya");
    library.run(&["scrub", "--allow", "skills"]).exits(2).says("Put PATH first");
    assert!(!library.path(SETTINGS).exists());
}

#[test]
fn every_other_byte_of_the_settings_stays() {
    // The new text goes where the bar is.
    for settings in [
        "# ours\nversion = 1|",
        "\u{feff}[privacy] # ours|\r\nmode = 'enforce'\r\n\r\n[gate]\n",
        "[privacy]\nallow = [|]\n",
        "[privacy]|\rmode = 'enforce'\r",
        "[privacy]\nallow = [ |'Zoë' ] # ours\n",
        "[privacy]\nallow = [ # ours|\n\t'Zoë' # hers\n]\n",
        "version = 1\n|privacy.mode = 'enforce'\n",
        "privacy = {| mode = 'enforce' }\n",
    ] {
        let library = with_intents(&["ask Siobhán O'Callaghan"]);
        library.write(SETTINGS, settings.replace('|', ""));
        library.run(&["scrub", "--allow"]).exits(0);
        let ((before, after), new) = (settings.split_once('|').unwrap(), library.read(SETTINGS));
        assert!(new.starts_with(before) && new.ends_with(after) && new.contains("Siobhán"), "{new}");
        library.run(&["scrub"]).exits(0);
    }
}
