//! Listings against what the real agents sent. `scripts.conformance.listings --record` stores their answers in
//! `fixtures/conformance`, whose README gives the format.

use std::fs;
use std::path::Path;

use serde_json::Value;
use sha2::{Digest, Sha256};

use crate::common::{Library, Ran, strings};

const LONGEST_STORED: usize = 100;

#[test]
fn claude_code_is_listed_as_recorded() {
    replay("claude-code", ".claude/skills");
}

#[test]
fn codex_is_listed_as_recorded() {
    replay("codex", ".agents/skills");
}

#[test]
fn codex_with_descriptions_is_listed_as_recorded() {
    replay("codex+descriptions", ".agents/skills");
}

#[test]
fn pi_is_listed_as_recorded() {
    replay("pi", ".agents/skills");
}

#[test]
fn copilot_is_listed_as_recorded() {
    replay("copilot", ".github/skills");
}

#[test]
fn opencode_is_listed_as_recorded() {
    replay("opencode", ".opencode/skills");
}

#[test]
fn gemini_is_listed_as_recorded() {
    replay("gemini", ".gemini/skills");
}

fn replay(setup: &str, skills_folder: &str) {
    let (mut replayed, mut differences) = (0, Vec::new());
    for file in fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures/conformance")).unwrap() {
        let path = file.unwrap().path();
        if path.extension().is_none_or(|extension| extension != "json") {
            continue;
        }
        let case: Value = serde_json::from_slice(&fs::read(&path).unwrap()).unwrap();
        let name = path.file_stem().unwrap().display();
        assert_eq!(case["version"], 1, "{name}");
        let Some(listing) = case["listings"].get(setup) else { continue };
        // The answers are Linux's, and some cases need its links and file names.
        if cfg!(windows) && (case.get("links").is_some() || path.ends_with("frontmatter-names.json")) {
            continue;
        }
        let recorded =
            listing["skills"].as_array().expect("run python3 -m scripts.conformance.listings --record");
        let mut ours = listed(&written(&case, setup, skills_folder), setup, case["plugin"].as_str());
        for entry in recorded.iter().map(strings) {
            match ours.iter().position(|our| our[..] == entry[..]) {
                Some(index) => drop(ours.remove(index)),
                None => differences.push(format!("{name}: only the agent has {entry:?}")),
            }
        }
        differences.extend(ours.iter().map(|entry| format!("{name}: only routeval has {entry:?}")));
        replayed += 1;
    }
    assert!(replayed > 0, "no case is for {setup}");
    assert!(differences.is_empty(), "{} differences:\n{}", differences.len(), differences.join("\n"));
}

/// The case's project in `workspace`, beside its `home`.
fn written(case: &Value, setup: &str, skills_folder: &str) -> Library {
    let library = Library::empty();
    let place = |name: &str| match name.strip_prefix("~/") {
        Some(rest) => format!("home/{rest}"),
        None => format!("workspace/{}", name.replace("$SKILLS", skills_folder)),
    };
    for (name, text) in case["generate"].as_array().into_iter().flatten().flat_map(generated) {
        library.write(&place(&name), text);
    }
    for (name, value) in case["files"].as_object().into_iter().flatten() {
        library.write(&place(name), content(value));
    }
    #[cfg(unix)]
    for (name, target) in case["links"].as_object().into_iter().flatten() {
        let link = library.path(&place(name));
        fs::create_dir_all(link.parent().unwrap()).unwrap();
        std::os::unix::fs::symlink(target.as_str().unwrap(), link).unwrap();
    }
    fs::create_dir_all(library.path("workspace/.git")).unwrap();
    if setup.ends_with("+descriptions") {
        let config = "workspace/.codex/config.toml";
        let own = fs::read_to_string(library.path(config)).unwrap_or_default();
        library.write(config, own + "\n[features]\nomit_skill_descriptions = false\n");
    }
    library
}

fn generated(rule: &Value) -> impl Iterator<Item = (String, String)> {
    let number = |key: &str| rule[key].as_u64().unwrap() as usize;
    let texts = strings(&rule["texts"]);
    (0..number("count")).map(move |index| {
        let shortest = number("shortest");
        let length = shortest + index * number("step") % (number("longest") - shortest + 1);
        let text: String = texts[index % texts.len()].chars().cycle().take(length).collect();
        let fill = |key: &str| {
            rule[key].as_str().unwrap().replace("$TEXT", &text).replace("$N", &format!("{index:03}"))
        };
        (fill("path"), fill("template"))
    })
}

fn content(value: &Value) -> Vec<u8> {
    if let Some(text) = value.as_str() {
        text.into()
    } else if let Some(parts) = value.as_array() {
        parts.iter().flat_map(content).collect()
    } else if let Some(hex) = value["hex"].as_str() {
        (0..hex.len()).step_by(2).map(|at| u8::from_str_radix(&hex[at..at + 2], 16).unwrap()).collect()
    } else if let Some(text) = value["repeat"].as_str() {
        text.repeat(value["times"].as_u64().unwrap() as usize).into()
    } else {
        value.get("json").expect("a file's content").to_string().into()
    }
}

/// Each listed skill's name and description.
fn listed(library: &Library, setup: &str, plugins: Option<&str>) -> Vec<[String; 2]> {
    let runtime = setup.trim_end_matches("+descriptions");
    let mut command = library.command(&["list", "--runtime", runtime, "--format", "json"]);
    command.current_dir(library.path("workspace")).args(library.path("home").exists().then_some("--user"));
    command.args(plugins.filter(|_| runtime != "pi").map(|plugins| format!("--plugin={plugins}")));
    let list = Ran::from(command.output().unwrap()).json();
    let entry = |skill: &Value| {
        Some([skill["listed_as"].as_str()?.to_owned(), abridged(skill["shown"].as_str().unwrap())])
    };
    list["skills"].as_array().unwrap().iter().filter_map(entry).collect()
}

fn abridged(text: &str) -> String {
    let letters: Vec<char> = text.chars().collect();
    let length = letters.len();
    if length <= LONGEST_STORED {
        return text.to_owned();
    }
    let hash: String = Sha256::digest(text)[..4].iter().map(|byte| format!("{byte:02x}")).collect();
    let (head, tail) = (String::from_iter(&letters[..16]), String::from_iter(&letters[length - 16..]));
    format!("{head}[{length} {hash}]{tail}")
}
