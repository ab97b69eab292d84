//! What holds for every command that writes: one lock, and all files or none.

use std::fs;
use std::process::Stdio;

use crate::common::Library;

fn set_read_only(library: &Library, relative: &str) {
    let mut permissions = fs::metadata(library.path(relative)).unwrap().permissions();
    permissions.set_readonly(true);
    fs::set_permissions(library.path(relative), permissions).unwrap();
}

fn case(intent: &str, skill: &str) -> String {
    format!("{{\"intent\": \"{intent}\", \"expected_skill\": \"{skill}\"}}\n")
}

#[test]
fn two_accepts_at_once_keep_both_parts() {
    let library = Library::small();
    let skills = [("calendar", "my schedule"), ("flight-tracker", "flight status")];
    let write_cases = |count: usize| {
        for (skill, trigger) in skills {
            let cases: String =
                (0..count).map(|number| case(&format!("{trigger} {number}"), skill)).collect();
            library.write(&format!("skills/{skill}/routing-eval.jsonl"), cases);
        }
    };
    write_cases(1);
    library.run(&["accept"]).exits(0);
    for count in 2..6 {
        write_cases(count);
        let start = |(skill, _)| {
            library.command(&["accept", &format!("skills/{skill}")]).stdout(Stdio::null()).spawn().unwrap()
        };
        skills.map(start).iter_mut().for_each(|child| assert!(child.wait().unwrap().success()));
        let baseline = library.read("routing-baseline.jsonl");
        assert_eq!(baseline.matches("\"outcomes\"").count(), 2 * count, "{baseline}");
    }
}

#[test]
fn one_file_that_cannot_be_written_leaves_all_as_they_were() {
    let library = Library::small();
    let files = ["calendar", "flight-tracker"].map(|skill| {
        let (path, text) = (format!("skills/{skill}/routing-eval.jsonl"), case("mail kim@zorbix.io", skill));
        library.write(&path, &text);
        (path, text)
    });
    set_read_only(&library, &files[1].0);
    library.run(&["scrub", "--fix"]).exits(2).says("flight-tracker/routing-eval.jsonl: it is read-only");
    files.iter().for_each(|(path, text)| assert_eq!(&library.read(path), text));
    assert_eq!(fs::read_dir(library.path("skills/calendar")).unwrap().count(), 2);
}

#[test]
fn the_next_write_clears_the_draft_of_a_killed_one() {
    let library = Library::small();
    library.write("skills/calendar/.routeval-routing-eval.jsonl.draft", "{\"intent\": \"cut o");
    library.run(&["add", "what is on tomorrow", "--expect", "calendar"]).exits(0);
    assert!(!library.path("skills/calendar/.routeval-routing-eval.jsonl.draft").exists());
    assert_eq!(library.read("skills/calendar/routing-eval.jsonl"), case("what is on tomorrow", "calendar"));
}

#[test]
fn text_that_would_change_how_a_file_is_read_is_refused() {
    let library = Library::small();
    let old = b"{\"intent\": \"meet at the caf\xe9\", \"expected_skill\": \"calendar\"}\n";
    library.write("skills/calendar/routing-eval.jsonl", old);
    library
        .run(&["add", "book a meeting «éèêë»", "--expect", "calendar"])
        .exits(2)
        .says("Save the file as UTF-8");
    assert_eq!(fs::read(library.path("skills/calendar/routing-eval.jsonl")).unwrap(), old);
}

#[cfg(unix)]
#[test]
fn a_dangling_symlink_is_written_through() {
    let library = Library::small();
    library.cases(&[("my schedule", "calendar")]).write("kept/README", "");
    let link = library.path("skills/calendar/routing-eval.jsonl");
    std::os::unix::fs::symlink("../../kept/calendar.jsonl", &link).unwrap();
    library.run(&["add", "what is on tomorrow", "--expect", "calendar"]).exits(0);
    assert!(link.is_symlink());
    assert_eq!(library.read("kept/calendar.jsonl"), case("what is on tomorrow", "calendar"));
}

#[cfg(unix)]
#[test]
fn a_limit_on_file_size_is_an_error_with_its_remedy() {
    let library = Library::small();
    library.cases(&[("my schedule", "calendar")]);
    let mut shell = std::process::Command::new("sh");
    shell.args(["-c", "ulimit -f 0; exec \"$0\" accept", env!("CARGO_BIN_EXE_routeval")]);
    let ran = shell.current_dir(library.path("")).env_clear().env("HOME", library.path("home")).output();
    crate::common::Ran::from(ran.unwrap()).exits(2).says("ulimit -f");
    assert_eq!(fs::read_dir(library.path("")).unwrap().count(), 2);
}

#[cfg(unix)]
#[test]
fn a_file_keeps_its_owner() {
    use std::os::unix::fs::{MetadataExt, chown};
    let library = Library::small();
    library.write("skills/calendar/routing-eval.jsonl", case("my schedule", "calendar"));
    let path = library.path("skills/calendar/routing-eval.jsonl");
    // Only root can give it away; for anyone else it stays their own.
    _ = chown(&path, Some(4242), Some(4243));
    let owner = || fs::metadata(&path).map(|metadata| (metadata.uid(), metadata.gid())).unwrap();
    let before = owner();
    library.run(&["add", "what is on tomorrow", "--expect", "calendar"]).exits(0);
    assert_eq!(owner(), before);
}
