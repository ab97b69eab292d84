//! Runs the commands of docs/fix-a-misroute.md on the example library, and checks what it says they print.

use crate::common::Library;

const PAGE: &str = include_str!("../../docs/fix-a-misroute.md");

/// The arguments of a command line whose only shell syntax is double quotes.
fn arguments(line: &str) -> Vec<&str> {
    let parts = line.split('"').enumerate();
    parts
        .flat_map(|(index, part)| if index % 2 == 1 { vec![part] } else { part.split_whitespace().collect() })
        .collect()
}

#[test]
fn the_page_shows_what_its_commands_print() {
    let (library, page) = (Library::example(), PAGE.replace("\r\n", "\n"));
    let mut ran = Vec::new();
    for block in page.split("```console\n").skip(1).map(|rest| rest.split("```").next().unwrap()) {
        let (line, shown) = block.strip_prefix("$ routeval ").unwrap().split_once('\n').unwrap();
        let args = arguments(line);
        let output = library.run(&args);
        // A line of dots stands for lines that the page leaves out.
        let mut printed = output.stdout.as_str();
        for excerpt in shown.split("...\n").filter(|excerpt| !excerpt.is_empty()) {
            let found = printed.split_once(excerpt);
            printed = found.unwrap_or_else(|| panic!("`{line}` lacks:\n{excerpt}\nin:\n{output:#?}")).1;
        }
        ran.push(format!("{} {}", args[0], output.code));
    }
    assert_eq!(ran, ["explain 0", "add 0", "run 1", "suggest 0", "run 0", "accept 0"]);
}
