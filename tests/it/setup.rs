//! Getting started and staying in the loop: help, completions and `run --watch`.

use std::io::{BufRead, BufReader};
use std::process::Stdio;
use std::sync::mpsc;
use std::time::Duration;

use crate::common::Library;
use crate::interface::{commands, help};

#[test]
fn every_commands_help_has_an_example() {
    assert!(commands().len() > 10);
    for command in commands() {
        let help = help(&[&command]);
        assert!(
            help.split_once("Example")
                .is_some_and(|(_, examples)| examples.contains(&format!("routeval {command}"))),
            "{help}"
        );
    }
}

#[test]
fn completions_and_man_pages_cover_the_commands() {
    let library = Library::empty();
    library.run(&["completions", "bash"]).exits(0).says("--min-accuracy");
    library.run(&["man"]).exits(0).says(".TH routeval 1");
    library.run(&["man", "--write", "man1"]).exits(0);
    assert!(library.read("man1/routeval-run.1").contains(r"min\-accuracy"));
}

#[test]
fn watch_shows_only_what_changed_and_survives_a_bad_save() {
    struct Stopped(std::process::Child);
    impl Drop for Stopped {
        fn drop(&mut self) {
            let _ = self.0.kill();
            let _ = self.0.wait();
        }
    }
    let library = Library::small();
    library.cases(&[
        ("a housewarming", "gift-advisor"),
        ("when do we land", "flight-tracker"),
        ("an old miss", "calendar"),
    ]);
    let (reader, writer) = std::io::pipe().unwrap();
    let _watch = Stopped(
        library
            .command(&["run", "--watch"])
            .stdout(writer.try_clone().unwrap())
            .stderr(Stdio::from(writer))
            .spawn()
            .unwrap(),
    );
    let (sender, lines) = mpsc::channel();
    std::thread::spawn(move || {
        BufReader::new(reader).lines().map_while(Result::ok).try_for_each(|line| sender.send(line))
    });
    // The limit only keeps a fault from hanging the suite.
    let until = |words: &str| {
        let mut seen = String::new();
        while !seen.contains(words) {
            seen += &(lines
                .recv_timeout(Duration::from_secs(120))
                .unwrap_or_else(|_| panic!("no {words:?} in {seen}"))
                + "\n");
        }
        seen
    };
    until("Watching");
    library.write("routeval.toml", "[gate");
    until("error: routeval.toml:1");
    library.skill("flight-tracker", "Planes.", &["we land", "a housewarming"]).write("routeval.toml", "");
    let round = until("1 fixed, 1 broke");
    assert!(
        round.contains("routing-eval.jsonl:2 fixed")
            && round.contains("routing-eval.jsonl:1 ambiguous")
            && !round.contains("old miss"),
        "{round}"
    );

    std::fs::remove_dir_all(library.path("skills")).unwrap();
    until("error:");
    library.skill("calendar", "Meetings.", &["an old miss"]);
    until("routing-eval.jsonl:3 fixed");
    library.skill("calendar", "Meetings.", &["something else"]);
    until("routing-eval.jsonl:3 missed");
}
