//! `routeval scrub`

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::Serialize;

use super::shared::{LibraryPath, Shared, TableOrJson};
use super::{Exit, console};
use crate::app::project::Project;
use crate::diagnostic::{Code, Diagnostic, Source};
use crate::fixture::{Case, Suite};
use crate::privacy::audit::Audit;
use crate::privacy::rewrite::Rewrite;
use crate::privacy::{Finding, Kind, Mode, store};
use crate::record::{Outcome, Record};
use crate::report::terminal::{BOLD, DIM, GREEN, PLAIN, Page, RED, YELLOW, shorten};
use crate::router::registry::DEFAULT_ROUTERS;
use crate::run::{Evaluator, NamedRouter};
use crate::text::{count, thousands};
use crate::{Error, file, report};

const VERSION: u32 = 1;

/// How many findings a table lists without `--all`.
const LISTED: usize = 50;

/// Find real names, contact details and secrets in fixtures; --fix replaces them
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:\n  routeval scrub --reveal\n  routeval scrub --diff\n  \
                        routeval scrub --fix --denylist contacts.vcf")]
pub(super) struct Args {
    #[command(flatten)]
    library: LibraryPath,

    /// Replace each entity with a placeholder, in place
    #[arg(long)]
    fix: bool,

    /// Show what --fix would change, and change nothing
    #[arg(long)]
    diff: bool,

    /// Write the denylists to FILE as keyed hashes, and do nothing else
    #[arg(long, value_name = "FILE", conflicts_with_all = ["fix", "diff", "format"])]
    hash_denylist: Option<PathBuf>,

    /// What to print
    #[arg(long, value_enum, default_value_t)]
    format: TableOrJson,

    /// List every finding, not only the first fifty
    #[arg(long)]
    all: bool,
}

#[derive(Serialize)]
struct Report<'a> {
    version: u32,
    files: usize,
    findings: Vec<Shown<'a>>,
    /// Whether the files were changed.
    fixed: bool,
    /// With `--fix` or `--diff`: the cases that route otherwise once scrubbed.
    changed_outcomes: Vec<ChangedOutcome>,
    #[serde(skip_serializing_if = "Option::is_none")]
    diff: Option<String>,
    /// What could not be checked or rewritten.
    diagnostics: Vec<Diagnostic>,
}

#[derive(Serialize)]
struct Shown<'a> {
    #[serde(flatten)]
    source: &'a Source,
    kind: Kind,
    text: String,
    /// The string that holds it, always masked.
    context: &'a str,
    allow: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    placeholder: Option<&'a str>,
}

#[derive(Serialize)]
struct ChangedOutcome {
    file: Arc<str>,
    line: u32,
    router: Arc<str>,
    before: Outcome,
    after: Outcome,
}

pub(super) fn run(args: Args, shared: &Shared) -> Result<Exit, Error> {
    if let Some(destination) = &args.hash_denylist {
        return hash_denylist(&args.library.path, destination, shared);
    }
    let project = shared.open(&args.library.path)?;
    let mut suite = project.suite_if_any()?;
    if suite.files.is_empty() {
        suite = project.suite()?;
    }
    let detector = project.detector()?;
    let audit = Audit::new(&detector, &suite, &project.catalog);
    let unread = suite.diagnostics.iter().filter(|diagnostic| diagnostic.code == Code::UnreadableFile);
    let mut report = Report {
        version: VERSION,
        files: suite.files.len(),
        findings: audit.findings.iter().map(|finding| shown(finding, None, shared.reveal)).collect(),
        fixed: false,
        changed_outcomes: Vec::new(),
        diff: None,
        diagnostics: unread.cloned().collect(),
    };

    let rewrite;
    if (args.fix || args.diff) && !audit.findings.is_empty() {
        rewrite = Rewrite::new(&detector, &audit, &suite, &project.catalog, shared.skill.as_deref())?;
        let replaced = rewrite.replacements.iter();
        report.findings =
            replaced.map(|(finding, placeholder)| shown(finding, Some(placeholder), shared.reveal)).collect();
        report.changed_outcomes = changed_outcomes(&project, &suite, &rewrite.suite)?;
        let left = Audit::new(&detector, &rewrite.suite, &project.catalog).findings;
        report.diagnostics.extend(left.iter().map(|finding| {
            let message = format!(
                "{} is split or escaped here, so it cannot be replaced",
                finding.shown(shared.reveal)
            );
            Diagnostic::error(Code::Privacy, finding.source.clone(), message, "Replace it by hand.")
        }));
        if args.diff {
            report.diff = Some(diff(&suite, &rewrite, shared.reveal));
        } else {
            store::replace(&suite.files, &rewrite.suite.files)?;
            report.fixed = true;
        }
    }

    console::print(&match args.format {
        TableOrJson::Table => table(&report, &args, shared.reveal),
        TableOrJson::Json => report::json::render(&report),
    })?;
    let is_clean = report.fixed || audit.findings.is_empty() || project.config.privacy.mode == Mode::Warn;
    Ok(Exit::passed_if(is_clean && report.diagnostics.is_empty()))
}

fn shown<'a>(finding: &'a Finding, placeholder: Option<&'a str>, reveal: bool) -> Shown<'a> {
    let (text, allow) = (finding.shown(reveal), finding.how_to_allow(reveal));
    Shown { source: &finding.source, kind: finding.kind, text, context: &finding.context, allow, placeholder }
}

fn hash_denylist(path: &Path, destination: &Path, shared: &Shared) -> Result<Exit, Error> {
    let mut settings = shared.config(path)?.privacy;
    let is_destination = |list: &PathBuf| {
        list == destination
            || dunce::canonicalize(list)
                .is_ok_and(|list| dunce::canonicalize(destination).is_ok_and(|real| real == list))
    };
    // The settings may already name the file that is about to be made.
    settings.denylist.retain(|list| {
        !is_destination(list) && std::path::absolute(list).ok() != std::path::absolute(destination).ok()
    });
    if settings.denylist.is_empty() {
        return Err(Error::usage(
            "there is no denylist to hash",
            "Name the file of names with --denylist, and another file to write.",
        ));
    }
    store::write_hashed_denylist(&settings, destination)?;
    console::print(&format!(
        "Wrote {}. Commit it and list it as a denylist; keep the names and the key out of the repository.\n",
        report::terminal::safe(&file::display(destination))
    ))?;
    Ok(Exit::Passed)
}

/// Routes cases. A `private` intent never leaves this process, so a remote router reports an error for it.
pub(super) fn route(
    project: &Project,
    routers: &[NamedRouter],
    cases: &[Case],
    private: bool,
) -> Result<Record, Error> {
    let (catalog, always_on) = (&project.catalog, &project.config.always_on);
    Evaluator { catalog, always_on, is_private: &|_| private, progress: &console::Bar::new() }
        .run(cases, routers)
}

fn changed_outcomes(project: &Project, before: &Suite, after: &Suite) -> Result<Vec<ChangedOutcome>, Error> {
    let pairs = before.cases.iter().zip(&after.cases).filter(|(old, new)| old.intent != new.intent);
    let (old, new): (Vec<Case>, Vec<Case>) = pairs.map(|(old, new)| (old.clone(), new.clone())).unzip();
    if old.is_empty() {
        return Ok(Vec::new());
    }
    let build = |names: &[String]| project.build_routers(names, &project.catalog, &console::Bar::new());
    // A real name must not stay because a model is missing, or a program was not asked for.
    let routers = match build(&project.router_names()) {
        Err(_) if project.options.routers.is_empty() => {
            console::notice(
                "note: a configured router cannot run here, so outcomes are compared under the default routers.",
            );
            build(&DEFAULT_ROUTERS.map(str::to_owned))?
        }
        routers => routers?,
    };
    let (old, new) = (route(project, &routers, &old, true)?, route(project, &routers, &new, false)?);
    let mut changes = Vec::new();
    for (old, new) in old.cases.iter().zip(&new.cases) {
        for ((router, before), (_, after)) in old.results.0.iter().zip(&new.results.0) {
            if before.outcome != after.outcome && before.outcome != Outcome::Error {
                let (file, router) = (Arc::clone(&new.file), Arc::clone(router));
                changes.push(ChangedOutcome {
                    file,
                    line: new.line,
                    router,
                    before: before.outcome,
                    after: after.outcome,
                });
            }
        }
    }
    Ok(changes)
}

/// A unified diff without context, whose old lines are masked unless `reveal`.
fn diff(suite: &Suite, rewrite: &Rewrite, reveal: bool) -> String {
    let mut diff = String::new();
    for ((old, masked), new) in suite.files.iter().zip(&rewrite.masked).zip(&rewrite.suite.files) {
        if old.text != new.text {
            let shown = if reveal { &old.text } else { masked };
            let name = &old.source.file;
            let lines = similar::TextDiff::from_lines(shown, &new.text);
            diff += &lines.unified_diff().context_radius(0).header(name, name).to_string();
        }
    }
    diff
}

fn table(report: &Report, args: &Args, reveal: bool) -> String {
    let mut page = console::terminal().page();
    match &report.diff {
        Some(diff) => {
            for line in diff.lines() {
                let style = match line.as_bytes() {
                    [b'-', b'-', b'-', b' ', ..] | [b'+', b'+', b'+', b' ', ..] => BOLD,
                    [b'-', ..] => RED,
                    [b'+', ..] => GREEN,
                    _ => DIM,
                };
                page.verbatim(style, line);
            }
        }
        None => list(&mut page, &report.findings, if args.all { usize::MAX } else { LISTED }),
    }
    if !report.changed_outcomes.is_empty() {
        page.heading("Scrubbing changed the outcome of these cases");
        for ChangedOutcome { file, line, router, before, after } in &report.changed_outcomes {
            page.line(2, &format!("{file}:{line}: {router} went from {before} to {after}"));
        }
        page.styled(
            2,
            DIM,
            "They routed on the real name. Reword them, or allow the name if the skill is about it.",
        );
    }
    page.diagnostics(&report.diagnostics, usize::MAX);
    page.gap();

    let files = count(report.files, "fixture file");
    let found = count(report.findings.len(), "finding");
    let outcomes = if report.changed_outcomes.is_empty() { " No outcome changed." } else { "" };
    if report.findings.is_empty() && !report.diagnostics.is_empty() {
        page.line(0, "The errors above stand in the way of a clean result.");
    } else if report.findings.is_empty() {
        page.line(0, &format!("No real entity found in {files}."));
    } else if report.fixed {
        page.line(0, &format!("Replaced {found} with placeholders.{outcomes}"));
        page.styled(0, DIM, "Detection misses some names, so read the changed lines. Earlier commits still hold the old text.");
    } else if args.diff {
        page.line(0, &format!("`routeval scrub --fix` would replace {found}.{outcomes}"));
    } else {
        let reveal = if reveal { "" } else { " --reveal shows the text." };
        page.line(0, &format!("{found} in {files}. `routeval scrub --fix` replaces them.{reveal}"));
    }
    page.finish()
}

fn list(page: &mut Page, findings: &[Shown], limit: usize) {
    for (index, finding) in findings.iter().enumerate().take(limit) {
        let place = format!("{}:{}:", finding.source, finding.source.column);
        let kind = finding.kind.to_string();
        let is_masked = finding.text == format!("[{kind}]");
        let text = if is_masked { "".into() } else { shorten(&finding.text, 80) };
        if let Some(placeholder) = finding.placeholder {
            page.spans(0, &[(BOLD, &place), (YELLOW, &kind), (PLAIN, &format!("{text} -> {placeholder}"))]);
            continue;
        }
        page.spans(0, &[(BOLD, &place), (RED, &kind), (PLAIN, &text)]);
        // The findings of one string share what is the same for them all.
        let next = findings.get(index + 1).filter(|next| {
            index + 1 < limit
                && next.source.line == finding.source.line
                && next.source.file == finding.source.file
        });
        if next.is_none_or(|next| next.context != finding.context || next.allow != finding.allow) {
            page.line(2, finding.context);
            page.styled(2, DIM, &format!("To allow it, {}.", finding.allow));
        }
    }
    if findings.len() > limit {
        page.styled(
            0,
            DIM,
            &format!("... and {} more (--all lists them)", thousands(findings.len() - limit)),
        );
    }
}
