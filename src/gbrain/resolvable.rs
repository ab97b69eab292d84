//! `gbrain check-resolvable`: can every skill be reached, and by itself alone? Field names are gbrain's.

use std::collections::BTreeMap;

use foldhash::HashSet;
use serde::{Deserialize, Serialize};

use super::eval::{self, Detail, LintIssue, Outcome};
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
    fn new(kind: &'static str, skill: &str, source: Source, message: String, action: &str) -> Self {
        let is_error = matches!(kind, "unreachable" | "missing_file");
        let severity = if is_error { Severity::Error } else { Severity::Warning };
        Self { kind, severity, skill: skill.to_owned(), message, action: action.to_owned(), source }
    }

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
    let (mut issues, mut total_skills, mut has_manifest) = (Vec::new(), 0, false);
    if library.require_routes().is_err() {
        let (source, message) = (
            Source::of(&library.folder.join("RESOLVER.md")),
            "there is no resolver, and no skill has a trigger",
        );
        let action = "Write this file, or list `triggers` in the frontmatter of each SKILL.md.";
        issues.push(Issue::new("missing_file", "RESOLVER.md", source, message.into(), action));
    } else {
        let manifest = read_manifest(library);
        has_manifest = manifest.is_some();
        let skills = manifest.unwrap_or_else(|| on_disk(library));
        total_skills = skills.len();
        issues
            .extend([unreached, bad_targets, overlaps, gaps].iter().flat_map(|find| find(library, &skills)));
        issues.extend(in_fixtures(library));
    }
    let count = |kind| issues.iter().filter(|issue| issue.kind == kind).count();
    let (unreachable, overlaps, gaps) = (count("unreachable"), count("mece_overlap"), count("mece_gap"));
    let summary =
        Summary { total_skills, reachable: total_skills - unreachable, unreachable, overlaps, gaps };
    let (errors, warnings): (Vec<_>, Vec<_>) =
        issues.into_iter().partition(|issue| issue.severity == Severity::Error);
    let issues = errors.iter().chain(&warnings).cloned().collect();
    Report { ok: errors.is_empty(), errors, warnings, issues, summary, has_manifest }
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

fn unreached(library: &Library, skills: &[Listed]) -> Vec<Issue> {
    let routed: HashSet<&str> = library.routes.iter().map(|route| route.skill.as_str()).collect();
    let issue = |Listed { name, path }: &Listed| {
        let message = format!("no trigger leads to `{name}`");
        let action = format!("List `triggers` in skills/{path}, or add a resolver row for it.");
        Issue::new("unreachable", name, Source::of(&library.folder.join(path)), message, &action)
    };
    skills.iter().filter(|skill| !routed.contains(skill.folder())).map(issue).collect()
}

/// One issue a trigger, however many lead to the same skill.
fn bad_targets(library: &Library, skills: &[Listed]) -> Vec<Issue> {
    let listed: HashSet<&str> = skills.iter().map(Listed::folder).collect();
    let mut issues = Vec::new();
    for Route { skill, source, in_frontmatter, .. } in &library.routes {
        if !in_frontmatter && !library.folder.join(format!("./{skill}/SKILL.md")).exists() {
            let path = format!("skills/{skill}/SKILL.md");
            let message = format!("this row points to {path}, which does not exist");
            let action = "Create the skill, or remove the row.";
            issues.push(Issue::new("missing_file", &path, source.clone(), message, action));
        } else if !listed.contains(skill.as_str()) {
            let message =
                format!("this trigger leads to `{skill}`, which is on disk but not in manifest.json");
            let action =
                format!(r#"Add {{"name": "{skill}", "path": "{skill}/SKILL.md"}} to manifest.json."#);
            issues.push(Issue::new("orphan_trigger", skill, source.clone(), message, &action));
        }
    }
    issues
}

fn overlaps(library: &Library, skills: &[Listed]) -> Vec<Issue> {
    let specific = skills.iter().filter(|skill| !is_always_on(&skill.name));
    let names: foldhash::HashMap<_, _> =
        specific.map(|skill| (skill.folder(), skill.name.as_str())).collect();
    let mut owners = BTreeMap::<String, Vec<(&str, &Source)>>::new();
    for route in library.routes.iter().filter(|route| route.in_frontmatter) {
        if let Some(name) = names.get(route.skill.as_str()) {
            owners.entry(route.trigger.trim().to_lowercase()).or_default().push((name, &route.source));
        }
    }
    let shared = owners.into_iter().filter_map(|(trigger, owners)| {
        let (_, second) = *owners.get(1)?;
        let names = owners.iter().map(|(name, _)| *name).collect::<Vec<_>>().join(", ");
        let message = format!("the trigger \"{trigger}\" belongs to several skills: {names}");
        let action = "Keep it in one skill, and reword it in the rest.";
        Some(Issue::new("mece_overlap", &names, second.clone(), message, action))
    });
    shared.collect()
}

fn gaps(library: &Library, skills: &[Listed]) -> Vec<Issue> {
    let own = library.routes.iter().filter(|route| route.in_frontmatter);
    let with_triggers: HashSet<&str> = own.map(|route| route.skill.as_str()).collect();
    let issue = |Listed { name, path }: &Listed| {
        let (path, action) = (library.folder.join(path), "Add a `triggers` list to it.");
        let message = format!("`{name}` has no triggers in its frontmatter");
        path.exists().then(|| Issue::new("mece_gap", name, Source::of(&path), message, action))
    };
    let specific = skills.iter().filter(|skill| !is_always_on(&skill.name));
    specific.filter(|skill| !with_triggers.contains(skill.folder())).filter_map(issue).collect()
}

fn in_fixtures(library: &Library) -> Vec<Issue> {
    const LINT: &str = "routing_fixture_lint";
    let (evaluation, mut issues) = (eval::evaluate(library), Vec::new());
    for Detail { fixture, outcome, note, .. } in evaluation.report.details {
        let (kind, action) = match outcome {
            Outcome::Pass => continue,
            Outcome::Missed => ("routing_miss", "Give the skill a trigger that this request contains."),
            Outcome::Ambiguous => (
                "routing_ambiguous",
                "Narrow the other skill's trigger, or list that skill in `ambiguous_with`.",
            ),
            Outcome::FalsePositive => ("routing_false_positive", "Narrow the trigger that matched."),
        };
        let skill = fixture.expected_skill();
        let expected = skill.map_or("no skill".to_owned(), |skill| format!("`{skill}`"));
        let message = format!("the case expects {expected}; {}", note.unwrap_or_default());
        issues.push(Issue::new(
            kind,
            skill.unwrap_or("negative-case"),
            fixture.source.clone(),
            message,
            action,
        ));
    }
    for LintIssue { fixture, reason, detail, remedy } in evaluation.lint_issues {
        let skill = fixture.expected_skill().unwrap_or("unknown");
        issues.push(Issue::new(LINT, skill, fixture.source.clone(), format!("{reason}: {detail}"), remedy));
    }
    for Malformed { source, error, .. } in evaluation.malformed {
        issues.push(Issue::new(LINT, "routing-eval", source.clone(), error.clone(), Malformed::REMEDY));
    }
    issues
}
