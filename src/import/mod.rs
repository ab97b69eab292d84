//! Other tools' test cases. A negative there means "not this skill", never "no skill".

mod json_cases;
mod rows;
mod spreadsheet;
mod waza;

use std::path::{Path, PathBuf};

use crate::catalog::{Catalog, distinct_paths, files_in};
use crate::file;
use crate::fixture::{Draft, Expected, Fault, FixtureFile, Parsed, Syntax};

pub(crate) use spreadsheet::is_spreadsheet;

const FILE_NAMES: [&str; 8] = [
    "trigger-eval.json",
    "eval_queries.json",
    "trigger-fixtures.json",
    "evals.json",
    "trigger_tests.yaml",
    "trigger_tests.yml",
    "routing-eval.csv",
    "routing-eval.tsv",
];

/// The cases of `file`, or `None` when it is in routeval's own format.
pub(crate) fn parse(file: &FixtureFile, catalog: &Catalog, skill: Option<&str>) -> Option<Parsed> {
    let subject = Subject { path: &file.path, catalog, given: skill };
    match file.syntax {
        Syntax::Json => json_cases::parse(&file.text, &subject),
        Syntax::Yaml => Some(waza::parse(&file.text, &subject)),
        Syntax::Spreadsheet => Some(spreadsheet::parse(&file.text, &subject)),
    }
}

/// The files that other tools keep beside the skills.
pub(crate) fn discover(catalog: &Catalog) -> Vec<PathBuf> {
    let homes = catalog.layout.homes();
    let per_skill = homes.iter().flat_map(|home| files_in(&home.join("evals"), |_| true));
    let folders =
        catalog.skills.iter().map(|skill| skill.folder()).chain(homes.iter().cloned()).chain(per_skill);
    let mut paths = Vec::new();
    for folder in folders {
        for place in [folder.clone(), folder.join("evals"), folder.join("tests")] {
            paths.extend(files_in(&place, |name| FILE_NAMES.contains(&name)));
        }
        paths.extend(files_in(&folder.join("evals").join("cases"), |name| name.ends_with(".json")));
        paths.extend(files_in(&folder.join(".reach"), |name| name == "queries.json"));
    }
    distinct_paths(paths)
}

/// Works out which skill a file of "should trigger" and "should not trigger" requests is about.
struct Subject<'a> {
    path: &'a Path,
    catalog: &'a Catalog,
    given: Option<&'a str>,
}

impl Subject<'_> {
    /// The skill that the file names, else `--skill`, else the skill whose folder holds the file.
    fn or_named(&self, named: Option<&str>) -> Option<String> {
        named.or(self.given).map(str::to_owned).or_else(|| {
            let real = dunce::canonicalize(self.path).ok()?;
            let is_skill = |folder: &&Path| {
                let in_evals = folder.parent().is_some_and(|parent| file::name(parent) == "evals");
                !files_in(folder, |name| name.eq_ignore_ascii_case("SKILL.md")).is_empty()
                    || ((in_evals || Some(*folder) == real.parent() || folder.join("evals").is_dir())
                        && self.catalog.find(&file::name(folder)).is_some())
            };
            real.ancestors().skip(1).take(3).find(is_skill).map(file::name)
        })
    }
}

/// A request that should, or should not, go to `skill`.
fn about(skill: Option<&str>, line: u32, intent: String, should_trigger: bool) -> Result<Draft, Fault> {
    let Some(skill) = skill else {
        let problem = "the file does not say which skill this case is about";
        return Err(Fault::new(
            line,
            problem,
            "Pass --skill NAME, or keep the file in that skill's evals/ folder.",
        ));
    };
    Ok(if should_trigger {
        Draft::new(line, intent, Expected::Skill(skill.into()))
    } else {
        Draft { not_skills: vec![skill.into()], ..Draft::new(line, intent, Expected::Anything) }
    })
}

/// The ways that files say yes and no.
fn truth(word: &str) -> Option<bool> {
    match word.trim().to_lowercase().replace(['_', ' '], "-").as_str() {
        "true" | "yes" | "y" | "1" | "trigger" | "positive" => Some(true),
        "false" | "no" | "n" | "0" | "no-trigger" | "negative" => Some(false),
        _ => None,
    }
}

fn failed(fault: Fault) -> Parsed {
    Parsed { entries: vec![Err(fault)], left_out: 0 }
}
