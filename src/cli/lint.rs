//! `routeval lint`

use clap::ValueEnum;

use super::shared::{LibraryPath, Shared};
use super::{Exit, console, output};
use crate::app::project::Project;
use crate::diagnostic::{Diagnostic, Severity};
use crate::fixture::Suite;
use crate::lint::{self, Finding, Rule, Summary};
use crate::{Error, report, text};

/// Check reachability, overlap, fixtures, chains and formats
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:\n  routeval lint\n  routeval lint skills --strict --format sarif\n  \
                        routeval lint --explain swallowing-trigger")]
pub(super) struct Args {
    #[command(flatten)]
    library: LibraryPath,

    /// What to print; JSON has every finding
    #[arg(long, value_enum, default_value_t)]
    format: Format,

    /// Fail on warnings too
    #[arg(long)]
    strict: bool,

    /// List every finding, notes included, not only the first few of a kind
    #[arg(long)]
    all: bool,

    /// Describe a rule, or without CODE list the rules, and check nothing
    #[arg(long, value_name = "CODE", conflicts_with = "format")]
    explain: Option<Option<String>>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, ValueEnum)]
enum Format {
    #[default]
    Table,
    Json,
    Github,
    Sarif,
}

pub(super) fn run(args: Args, shared: &Shared) -> Result<Exit, Error> {
    if let Some(code) = &args.explain {
        return explain(code.as_deref()).map(|()| Exit::Passed);
    }
    let project = shared.open(&args.library.path)?;
    let suite = project.suite_if_any()?;
    let mut findings = lint::check(&project.catalog, &suite, &project.config.always_on, &project.config.lint);
    if !shared.reveal {
        mask(&mut findings, &project, &suite)?;
    }
    let summary = Summary::of(&findings, &project.catalog, &suite, args.strict);
    // On a pull request, notes would bury the findings that matter.
    let annotated = || -> Vec<Diagnostic> {
        let diagnostics = findings.iter().map(|finding| &finding.diagnostic);
        diagnostics.filter(|diagnostic| args.all || diagnostic.severity != Severity::Note).cloned().collect()
    };
    console::print(&match args.format {
        Format::Table => report::lint::table(&findings, &summary, args.all, console::terminal()),
        Format::Json => report::lint::json(&findings, &summary),
        Format::Github => report::github::render(&annotated()),
        Format::Sarif => report::sarif::render(&annotated()),
    })?;
    if output::under_github_actions() && args.format != Format::Github {
        output::annotate(&report::github::render(&annotated()), args.format == Format::Table)?;
    }
    // The process is about to end, and freeing a large library piece by piece takes a while.
    std::mem::forget((project, suite, findings));
    Ok(Exit::passed_if(summary.passed))
}

/// No finding quotes an intent, but one about a fixture may quote a key or label, which is free text too.
fn mask(findings: &mut [Finding], project: &Project, suite: &Suite) -> Result<(), Error> {
    let files: foldhash::HashSet<_> = suite.files.iter().map(|file| &file.source.file).collect();
    let quotes_free_text = |found: &Diagnostic| {
        found.message.split('`').skip(1).step_by(2).any(|quoted| {
            project.catalog.find(quoted).is_none_or(|id| project.catalog.skill(id).name() != quoted)
        })
    };
    let in_fixtures = findings
        .iter_mut()
        .filter(|finding| finding.skills.is_empty())
        .map(|finding| &mut finding.diagnostic);
    let quoting: Vec<_> =
        in_fixtures.filter(|found| files.contains(&found.source.file) && quotes_free_text(found)).collect();
    if quoting.is_empty() {
        return Ok(());
    }
    let mut masked: Vec<Diagnostic> =
        quoting.iter().map(|diagnostic| Diagnostic::clone(diagnostic)).collect();
    project.audit(suite)?.mask_diagnostics(&mut masked);
    quoting.into_iter().zip(masked).for_each(|(diagnostic, masked)| *diagnostic = masked);
    Ok(())
}

fn explain(code: Option<&str>) -> Result<(), Error> {
    let Some(code) = code else { return console::print(&report::lint::rules(console::terminal())) };
    let rule = Rule::find(code).ok_or_else(|| {
        let nearest = text::did_you_mean(code, Rule::all().map(|rule| rule.code.name()));
        Error::usage(
            format!("there is no lint rule `{code}`"),
            format!("{nearest}`routeval lint --explain` lists the rules."),
        )
    })?;
    console::print(&report::lint::explanation(rule, console::terminal()))
}
