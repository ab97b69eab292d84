//! Holds the order of docs/ARCHITECTURE.md: a module uses only the layers below its own, and its
//! files form no cycle.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use syn::visit::{self, Visit};
use syn::{Attribute, Item, UseTree};

/// From the top. A module may use the ones after it, in its own layer too.
const LAYERS: [&[&str]; 10] = [
    &["cli"],
    &["report"],
    &["app"],
    &["serve", "project"],
    &["improve", "lint", "gbrain", "cost", "privacy", "gate", "score"],
    &["replay", "record", "fixture"],
    &["router"],
    &["library", "runtime", "catalog"],
    &["service"],
    SHARED,
];

/// These may use each other.
const SHARED: &[&str] = &["text", "file", "yaml", "diagnostic", "error", "progress", "dry_run"];

/// Paths that only one module may name.
const RESERVED: [(&str, &[&str]); 2] = [
    ("service", &["ureq", "rustls", "rten", "rten_tensor", "tokenizers", "process::Command"]),
    (
        "cli",
        &[
            "clap",
            "clap_complete",
            "clap_mangen",
            "anstream",
            "indicatif",
            "print",
            "println",
            "eprint",
            "eprintln",
            "io::stdin",
            "io::stdout",
            "io::stderr",
            "process::exit",
            "Consent::from_command_line",
        ],
    ),
];

/// The paths that a file names outside its tests, with grouped imports spelt out.
#[derive(Default)]
struct Paths {
    found: Vec<Vec<String>>,
    /// The inline modules around the item being read.
    inside: usize,
}

impl Paths {
    fn add(&mut self, mut path: Vec<String>) {
        let leaves_inline = path.iter().take(self.inside).take_while(|part| *part == "super").count();
        path.drain(..leaves_inline);
        self.found.push(path);
    }

    fn add_tree(&mut self, prefix: &[String], tree: &UseTree) {
        let with = |name: &syn::Ident| [prefix, &[name.to_string()]].concat();
        match tree {
            UseTree::Path(path) => self.add_tree(&with(&path.ident), &path.tree),
            UseTree::Name(name) => self.add(with(&name.ident)),
            UseTree::Rename(rename) => self.add(with(&rename.ident)),
            UseTree::Glob(_) => self.add(prefix.to_vec()),
            UseTree::Group(group) => group.items.iter().for_each(|tree| self.add_tree(prefix, tree)),
        }
    }
}

fn is_for_tests(attributes: &[Attribute]) -> bool {
    let lists = attributes.iter().filter_map(|attribute| attribute.meta.require_list().ok());
    lists.into_iter().any(|list| list.path.is_ident("cfg") && list.tokens.to_string() == "test")
}

impl Visit<'_> for Paths {
    fn visit_item(&mut self, item: &Item) {
        match item {
            Item::Mod(module) if is_for_tests(&module.attrs) => {}
            Item::Mod(module) => {
                self.inside += 1;
                visit::visit_item_mod(self, module);
                self.inside -= 1;
            }
            Item::Use(import) => self.add_tree(&[], &import.tree),
            _ => visit::visit_item(self, item),
        }
    }

    fn visit_visibility(&mut self, _: &syn::Visibility) {}

    fn visit_path(&mut self, path: &syn::Path) {
        // A lone word is a variable, unless it names a macro.
        if path.segments.len() > 1 {
            self.add(path.segments.iter().map(|segment| segment.ident.to_string()).collect());
        }
        visit::visit_path(self, path);
    }

    fn visit_macro(&mut self, call: &syn::Macro) {
        self.add(call.path.segments.iter().map(|segment| segment.ident.to_string()).collect());
        let arguments = call.tokens.to_string().replace(" :: ", "::");
        let words = arguments.split(|c: char| !c.is_alphanumeric() && !"_:".contains(c));
        for path in words.filter(|word| word.contains("::")) {
            self.add(path.split("::").map(str::to_owned).collect());
        }
    }
}

fn module_path(file: &str) -> Vec<&str> {
    file.trim_end_matches(".rs").trim_end_matches("/mod").split('/').collect()
}

/// The breaches in `source`, which is the file at `file` under `src/`.
fn breaches(file: &str, source: &str) -> BTreeSet<String> {
    let order = LAYERS.concat();
    let place = |module: &str| order.iter().position(|known| *known == module);
    let own_path = module_path(file);
    let own = own_path[0];
    let Some(own_place) = place(own) else { return [format!("{own} is in no layer")].into() };
    let mut paths = Paths::default();
    paths.visit_file(&syn::parse_file(source).unwrap());

    let mut found = BTreeSet::new();
    for path in &paths.found {
        let climbs = path.iter().take_while(|part| *part == "super").count();
        let used = match path.first().map(String::as_str) {
            Some("crate") => path.get(1),
            _ => path.get(climbs).filter(|_| climbs == own_path.len()),
        };
        // Of the crate's exports, only `Error` may stand for its module.
        if let Some(used) = used.filter(|used| *used != "Error") {
            let shares = SHARED.contains(&own) && SHARED.contains(&used.as_str());
            if !shares && place(used).is_none_or(|place| place < own_place) {
                found.insert(format!("{own} uses {used}"));
            }
        }
        let written = format!("{}::", path.join("::").trim_start_matches("std::"));
        for (_, reserved) in RESERVED.iter().filter(|(owner, _)| *owner != own) {
            let named = reserved.iter().filter(|name| written.starts_with(&format!("{name}::")));
            found.extend(named.map(|name| format!("{own} uses {name}")));
        }
    }
    found
}

fn sources(folder: &Path, prefix: &str) -> Vec<(String, String)> {
    let entries = fs::read_dir(folder).unwrap().map(Result::unwrap);
    let files = entries.flat_map(|entry| {
        let name = format!("{prefix}{}", entry.file_name().to_string_lossy());
        match entry.path() {
            path if path.is_dir() => sources(&path, &format!("{name}/")),
            path if name.ends_with(".rs") => vec![(name, fs::read_to_string(path).unwrap())],
            _ => Vec::new(),
        }
    });
    files.collect()
}

/// The name and source of each file that belongs to a module.
fn modules() -> Vec<(String, String)> {
    let mut files = sources(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src"), "");
    files.retain(|(name, _)| {
        !["lib.rs", "main.rs", "invariants.rs"].contains(&name.as_str()) && !name.ends_with("/tests.rs")
    });
    assert!(files.len() > 100);
    files
}

/// The other files of its top module that `file` names, but for its own ancestors and descendants.
/// A name that a file re-exports counts as that file's.
fn files_used<'a>(file: &str, source: &str, by_path: &BTreeMap<Vec<&'a str>, &'a str>) -> BTreeSet<&'a str> {
    let own = module_path(file);
    let mut paths = Paths::default();
    paths.visit_file(&syn::parse_file(source).unwrap());
    let target = |path: &Vec<String>| {
        let path: Vec<_> = path.iter().map(String::as_str).collect();
        let climbs = path.iter().take_while(|part| **part == "super").count();
        let full = match path.first() {
            Some(&"crate") => path[1..].to_vec(),
            Some(&"super") => [&own[..own.len().saturating_sub(climbs)], &path[climbs..]].concat(),
            _ => return None,
        };
        // An ancestor sorts before its descendants, so the last match is the longest.
        let (used, name) = by_path.iter().rfind(|(module, _)| full.starts_with(module))?;
        (used[0] == own[0] && !own.starts_with(used) && !used.starts_with(&own)).then_some(*name)
    };
    paths.found.iter().filter_map(target).collect()
}

/// Each group of files that all reach each other.
fn cycles(files: &[(String, String)]) -> BTreeSet<Vec<&str>> {
    let by_path: BTreeMap<_, _> = files.iter().map(|(name, _)| (module_path(name), name.as_str())).collect();
    let uses: BTreeMap<_, _> =
        files.iter().map(|(name, source)| (name.as_str(), files_used(name, source, &by_path))).collect();
    let mut reaches = BTreeMap::new();
    for (file, used) in &uses {
        let (mut reached, mut waiting) = (BTreeSet::new(), Vec::from_iter(used.iter().copied()));
        while let Some(next) = waiting.pop() {
            if reached.insert(next) {
                waiting.extend(uses[next].iter().copied());
            }
        }
        reaches.insert(*file, reached);
    }
    let groups = reaches.iter().map(|(file, reached)| {
        reached.iter().copied().filter(|other| reaches[other].contains(file)).collect::<Vec<_>>()
    });
    groups.filter(|group| !group.is_empty()).collect()
}

#[test]
fn every_module_uses_only_the_layers_below_it() {
    let found: BTreeSet<_> = modules().iter().flat_map(|(name, source)| breaches(name, source)).collect();
    assert_eq!(found, BTreeSet::new());
}

#[test]
fn a_breach_is_found_however_it_is_written() {
    for (file, source, breach) in [
        ("router/a.rs", "use crate::fixture::Case;", "router uses fixture"),
        ("router/a.rs", "use crate::{Error, text::{a, b}, fixture::{Case}};", "router uses fixture"),
        ("router/a.rs", "use crate::fixture as cases;", "router uses fixture"),
        ("router/a.rs", "use super::super::fixture::*;", "router uses fixture"),
        ("router/mod.rs", "fn f(_: super::fixture::Case) {}", "router uses fixture"),
        ("router/mod.rs", "mod a { use super::super::replay; }", "router uses replay"),
        ("router/a.rs", "fn f() { vec![crate::replay::f()]; }", "router uses replay"),
        ("router/a.rs", "use crate::Project;", "router uses Project"),
        ("score/a.rs", "use crate::gate::Settings;", "score uses gate"),
        ("text.rs", "use crate::catalog::Skill;", "text uses catalog"),
        ("router/a.rs", "use std::process::{Command, Stdio};", "router uses process::Command"),
        ("router/a.rs", "fn f() { ureq::get(\"\"); }", "router uses ureq"),
        ("report/a.rs", "fn f() { println!(\"\"); }", "report uses println"),
        ("app/a.rs", "#[derive(Debug)] struct A(clap::Id);", "app uses clap"),
        ("extra/a.rs", "", "extra is in no layer"),
    ] {
        assert_eq!(breaches(file, source), [breach.to_owned()].into(), "{source}");
    }
    let allowed =
        "use crate::{Error, catalog}; use super::Request; #[cfg(test)] mod tests { use crate::cli; }";
    assert_eq!(breaches("router/a.rs", allowed), BTreeSet::new());
}

#[test]
fn no_files_of_a_module_form_a_cycle() {
    let files = modules();
    let found = cycles(&files);
    assert!(found.is_empty(), "these files use each other: {found:#?}");
}

#[test]
fn a_planted_cycle_is_found() {
    for (last, expected) in [
        ("use super::super::a::A;", "gate/a.rs gate/b/mod.rs gate/c/d.rs"),
        ("fn f() { crate::gate::b::g(); }", "gate/b/mod.rs gate/c/d.rs"),
        ("use crate::gate::{Verdict, b::{self, B}};", "gate/b/mod.rs gate/c/d.rs"),
        ("use super::{C, super::Verdict};", ""),
        ("#[cfg(test)] mod tests { use crate::gate::a::A; }", ""),
    ] {
        let files = [
            ("gate/mod.rs", "use crate::gate::{a::A, c::d::D};"),
            ("gate/a.rs", "use super::b::B;"),
            ("gate/b/mod.rs", "use crate::gate::c::d::D;"),
            ("gate/c/mod.rs", "use crate::gate::c::d::D;"),
            ("gate/c/d.rs", last),
        ]
        .map(|(name, source)| (name.to_owned(), source.to_owned()));
        let found: Vec<_> = cycles(&files).iter().map(|group| group.join(" ")).collect();
        assert_eq!(found.join("; "), expected, "{last}");
    }
}
