//! `routeval lint`

use clap::ValueEnum;

use super::shared::LibraryPath;
use super::{Exit, console, output};
use crate::app;
use crate::project::{Flags, Project};
use crate::{Error, report};

/// Find broken, unreachable and overlapping skills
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

pub(super) fn run(args: Args, flags: &Flags) -> Result<Exit, Error> {
    if let Some(code) = &args.explain {
        console::print(&match code {
            Some(code) => report::lint::explanation(app::lint::rule(code)?, console::terminal()),
            None => report::lint::rules(console::terminal()),
        })?;
        return Ok(Exit::Passed);
    }
    let project = Project::load(&args.library.path, flags)?;
    let linted = app::lint::run(&project, args.strict)?;
    console::print(&match args.format {
        Format::Table => report::lint::table(&linted, args.all, console::terminal()),
        Format::Json => report::json::render(&linted),
        Format::Github => report::lint::github(&linted, args.all),
        Format::Sarif => report::lint::sarif(&linted, args.all),
    })?;
    if output::under_github_actions() && args.format != Format::Github {
        output::annotate(&report::lint::github(&linted, args.all), args.format == Format::Table)?;
    }
    Ok(Exit::passed_if(linted.summary.passed).leaving((project, linted)))
}
