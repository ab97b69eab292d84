//! `gbrain check-resolvable`: can every skill be reached, and by itself alone? Field names are gbrain's.

use std::collections::BTreeMap;

use foldhash::HashSet;
use serde::{Deserialize, Serialize};

use super::eval::{self, Detail, Outcome};
use super::fixtures::Malformed;
use super::folder::{Library, Route};
use super::is_always_on;
use crate::diagnostic::{Code, Diagnostic, Severity, Source};
use crate::file;

#[derive(Debug, Clone, Serialize)]
pub(crate) struct Issue {
    #[serde(rename = "type")]
    kind: &'static str,
    severity: Severity,
    skill: String,
    message: String,
    action: String,
    #[serde(flatten)]
    source: Source,
}

impl Issue {
    pub(crate) fn to_diagnostic(&self) -> Diagnostic {
        Diagnostic::new(
            self.severity,
            Code::Gbrain(self.kind),
            self.source.clone(),
            &self.message,
            &self.action,
        )
    }
}

#[derive(Debug, Default, Serialize)]
pub(crate) struct Summary {
    pub total_skills: usize,
    pub reachable: usize,
    pub unreachable: usize,
    pub overlaps: usize,
    pub gaps: usize,
}

#[derive(Debug, Default, Serialize)]
pub(crate) struct Report {
    /// Whether there is no error, with or without `--strict`.
    pub ok: bool,
    pub errors: Vec<Issue>,
    pub warnings: Vec<Issue>,
    /// The errors, then the warnings.
    pub issues: Vec<Issue>,
    pub summary: Summary,
    /// Whether `manifest.json` named the skills.
    #[serde(skip)]
    pub has_manifest: bool,
}

#[derive(Deserialize)]
struct Manifest {
    skills: Vec<Listed>,
}

#[derive(Deserialize)]
struct Listed {
    name: String,
    path: String,
}

impl Listed {
    fn folder(&self) -> &str {
        self.path.strip_suffix("/SKILL.md").unwrap_or(&self.path)
    }
}

pub(crate) fn check(library: &Library) -> Report {
    let mut report = Report::default();
    if let Err(unusable) = library.require_routes() {
        let source = Source::of(&library.folder.join("RESOLVER.md"));
        report.add("missing_file", "RESOLVER.md", source, "there is no resolver", unusable.message);
    } else {
        let manifest = read_manifest(library);
        report.has_manifest = manifest.is_some();
        let skills = manifest.unwrap_or_else(|| on_disk(library));
        report.check_reach(library, &skills);
        report.check_targets(library, &skills);
        report.check_overlaps(library, &skills);
        report.check_gaps(library, &skills);
        report.check_fixtures(library);
    }
    report.ok = report.errors.is_empty();
    report.issues = report.errors.iter().chain(&report.warnings).cloned().collect();
    report
}

fn read_manifest(library: &Library) -> Option<Vec<Listed>> {
    let text = file::read(&library.folder.join("manifest.json"), file::DATA_LIMIT).ok()?.text;
    serde_json::from_str::<Manifest>(&text).ok().map(|manifest| manifest.skills)
}

fn on_disk(library: &Library) -> Vec<Listed> {
    let all =
        library.names.iter().map(|name| Listed { name: name.clone(), path: format!("{name}/SKILL.md") });
    all.filter(|skill| library.folder.join(&skill.path).exists()).collect()
}

impl Report {
    fn add(
        &mut self,
        kind: &'static str,
        skill: &str,
        source: Source,
        message: impl Into<String>,
        action: impl Into<String>,
    ) {
        let (severity, list) = match kind {
            "unreachable" | "missing_file" => (Severity::Error, &mut self.errors),
            _ => (Severity::Warning, &mut self.warnings),
        };
        list.push(Issue {
            kind,
            severity,
            skill: skill.to_owned(),
            message: message.into(),
            action: action.into(),
            source,
        });
    }

    fn check_reach(&mut self, library: &Library, skills: &[Listed]) {
        let routed: HashSet<&str> = library.routes.iter().map(|route| route.skill.as_str()).collect();
        for skill in skills.iter().filter(|skill| !routed.contains(skill.folder())) {
            let action = format!("List `triggers` in skills/{}, or add a resolver row for it.", skill.path);
            let source = Source::of(&library.folder.join(&skill.path));
            self.add(
                "unreachable",
                &skill.name,
                source,
                format!("no trigger leads to `{}`", skill.name),
                action,
            );
            self.summary.unreachable += 1;
        }
        self.summary.total_skills = skills.len();
        self.summary.reachable = skills.len() - self.summary.unreachable;
    }

    /// One issue a trigger, however many lead to the same skill.
    fn check_targets(&mut self, library: &Library, skills: &[Listed]) {
        let listed: HashSet<&str> = skills.iter().map(Listed::folder).collect();
        for Route { skill, source, in_frontmatter, .. } in &library.routes {
            if !in_frontmatter && !library.folder.join(format!("./{skill}/SKILL.md")).exists() {
                let path = format!("skills/{skill}/SKILL.md");
                let message = format!("this row points to {path}, which does not exist");
                self.add(
                    "missing_file",
                    &path,
                    source.clone(),
                    message,
                    "Create the skill, or remove the row.",
                );
            } else if !listed.contains(skill.as_str()) {
                let message =
                    format!("this trigger leads to `{skill}`, which is on disk but not in the manifest");
                let action = format!(
                    "Add {{\"name\": \"{skill}\", \"path\": \"{skill}/SKILL.md\"}} to manifest.json."
                );
                self.add("orphan_trigger", skill, source.clone(), message, action);
            }
        }
    }

    fn check_overlaps(&mut self, library: &Library, skills: &[Listed]) {
        let specific = skills.iter().filter(|skill| !is_always_on(&skill.name));
        let names: foldhash::HashMap<_, _> =
            specific.map(|skill| (skill.folder(), skill.name.as_str())).collect();
        let mut owners = BTreeMap::<String, Vec<(&str, &Source)>>::new();
        for route in library.routes.iter().filter(|route| route.in_frontmatter) {
            if let Some(name) = names.get(route.skill.as_str()) {
                owners.entry(route.trigger.trim().to_lowercase()).or_default().push((name, &route.source));
            }
        }
        for (trigger, owners) in owners {
            let [_, (_, second), ..] = owners[..] else { continue };
            let names = owners.iter().map(|(name, _)| *name).collect::<Vec<_>>().join(", ");
            let message = format!("the trigger \"{trigger}\" belongs to several skills: {names}");
            self.add(
                "mece_overlap",
                &names,
                second.clone(),
                message,
                "Keep it in one skill, and reword it in the rest.",
            );
            self.summary.overlaps += 1;
        }
    }

    fn check_gaps(&mut self, library: &Library, skills: &[Listed]) {
        let own = library.routes.iter().filter(|route| route.in_frontmatter);
        let with_triggers: HashSet<&str> = own.map(|route| route.skill.as_str()).collect();
        for skill in skills.iter().filter(|skill| !is_always_on(&skill.name)) {
            let path = library.folder.join(&skill.path);
            if !with_triggers.contains(skill.folder()) && path.exists() {
                let message = format!("`{}` has no triggers in its frontmatter", skill.name);
                self.add("mece_gap", &skill.name, Source::of(&path), message, "Add a `triggers` list to it.");
                self.summary.gaps += 1;
            }
        }
    }

    fn check_fixtures(&mut self, library: &Library) {
        let evaluation = eval::evaluate(library);
        for Detail { fixture, outcome, note, .. } in evaluation.report.details {
            let (kind, action) = match outcome {
                Outcome::Pass => continue,
                Outcome::Missed => ("routing_miss", "Give the skill a trigger that this intent contains."),
                Outcome::Ambiguous => (
                    "routing_ambiguous",
                    "Narrow the other skill's trigger, or list that skill in `ambiguous_with`.",
                ),
                Outcome::FalsePositive => ("routing_false_positive", "Narrow the trigger that matched."),
            };
            let expected =
                fixture.expected_skill().map_or("no skill".to_owned(), |skill| format!("`{skill}`"));
            let message = format!("the case expects {expected}; {}", note.unwrap_or_default());
            self.add(
                kind,
                fixture.expected_skill().unwrap_or("negative-case"),
                fixture.source.clone(),
                message,
                action,
            );
        }
        for issue in evaluation.lint_issues {
            let (skill, source) =
                (issue.fixture.expected_skill().unwrap_or("unknown"), issue.fixture.source.clone());
            self.add(
                "routing_fixture_lint",
                skill,
                source,
                format!("{}: {}", issue.reason, issue.detail),
                issue.remedy,
            );
        }
        for line in evaluation.malformed {
            self.add(
                "routing_fixture_lint",
                "routing-eval",
                line.source.clone(),
                line.error.clone(),
                Malformed::REMEDY,
            );
        }
    }
}
