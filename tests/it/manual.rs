//! Runs the examples of the README and the manual, and follows their links.
//!
//! A `console` block is one command and its standard output. A page's blocks run in order, in one copy of the example library,
//! until the page says "a copy of `fixtures/NAME`". A `diff` block is an edit that the reader makes.

use std::fs;
use std::path::{Path, PathBuf};

use crate::common::Library;

fn pages() -> Vec<PathBuf> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let manual = fs::read_dir(root.join("docs")).unwrap().map(|entry| entry.unwrap().path());
    manual
        .filter(|path| path.extension().is_some_and(|end| end == "md"))
        .chain([root.join("README.md")])
        .collect()
}

fn read(page: &Path) -> String {
    fs::read_to_string(page).unwrap().replace("\r\n", "\n")
}

/// The commands and exit codes of the page's examples, or the first that prints something else.
fn run_examples(page: &Path) -> Result<Vec<String>, String> {
    let (mut library, text) = (Library::example(), read(page));
    let mut ran = Vec::new();
    for part in text.split("```") {
        if let Some((_, rest)) = part.split_once("a copy of `fixtures/") {
            library = Library::copy_of(&format!("fixtures/{}", rest.split('`').next().unwrap()));
        }
        if let Some(diff) = part.strip_prefix("diff\n") {
            let after = |mark| diff.lines().find_map(|line| line.strip_prefix(mark)).unwrap();
            let file = after("# ");
            library.write(file, library.read(file).replacen(after("-"), after("+"), 1));
        }
        let Some(block) = part.strip_prefix("console\n") else { continue };
        let (line, shown) = block.strip_prefix("$ routeval ").and_then(|rest| rest.split_once('\n')).unwrap();
        let args = shlex::split(line).unwrap();
        let output = library.run(&args.iter().map(String::as_str).collect::<Vec<_>>());
        // A line of dots stands for lines that the page leaves out.
        let mut printed = output.stdout.as_str();
        for excerpt in shown.split("...\n").filter(|excerpt| !excerpt.is_empty()) {
            let Some((_, rest)) = printed.split_once(excerpt) else {
                let (page, stdout, stderr) = (page.display(), &output.stdout, &output.stderr);
                return Err(format!("{page}: `{line}` lacks:\n{excerpt}\nin:\n{stdout}{stderr}"));
            };
            printed = rest;
        }
        ran.push(format!("{} {}", args[0], output.code));
    }
    Ok(ran)
}

#[test]
fn each_page_shows_what_its_commands_print() {
    let faults: Vec<_> = pages().iter().filter_map(|page| run_examples(page).err()).collect();
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn a_misroute_fails_the_run_until_it_is_fixed() {
    let ran = run_examples(&Path::new(env!("CARGO_MANIFEST_DIR")).join("docs/fix-a-misroute.md")).unwrap();
    assert_eq!(
        ran,
        ["accept 0", "explain 0", "add 0", "run 1", "suggest 0", "run 0", "accept 0", "add 0", "suggest 0"]
    );
}

/// As GitHub makes it from a heading.
fn anchor(heading: &str) -> String {
    let kept = heading.trim().to_lowercase().replace(' ', "-");
    kept.chars().filter(|c| c.is_alphanumeric() || "-_".contains(*c)).collect()
}

#[test]
fn each_link_leads_to_a_file_and_a_heading() {
    let mut broken = Vec::new();
    for page in pages() {
        let text = read(&page);
        let links = text.split("```").step_by(2).flat_map(|prose| prose.split('`').step_by(2));
        let links =
            links.flat_map(|prose| prose.split("](").skip(1)).filter_map(|rest| rest.split(')').next());
        for link in links.filter(|link| !link.contains("://")) {
            let (file, section) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { page.clone() } else { page.parent().unwrap().join(file) };
            let is_section =
                |line: &str| line.starts_with('#') && anchor(line.trim_start_matches('#')) == section;
            if !target.exists() || !(section.is_empty() || read(&target).lines().any(is_section)) {
                broken.push(format!("{}: {link}", page.display()));
            }
        }
    }
    assert!(broken.is_empty(), "{broken:#?}");
}
