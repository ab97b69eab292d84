//! `routeval import`

use std::num::NonZeroU16;
use std::path::PathBuf;
use std::time::Duration;

use super::{Exit, console};
use crate::app;
use crate::project::Flags;
use crate::service::Consent;
use crate::{Error, report};

/// Convert other tools' cases, or save an MCP server's tools
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:\n  routeval import --write\n  \
                        routeval import trigger-eval.json --skill calendar > calendar.routing-eval.jsonl\n  \
                        routeval import --mcp \"python server.py\"")]
pub(super) struct Args {
    /// Files of skill-creator, claude plugin eval, promptfoo, waza and other tools; or CSV or TSV [default: all in the library]
    #[arg(value_name = "FILE")]
    files: Vec<PathBuf>,

    /// The library that the cases are for; with --mcp, the folder or .json file to save to
    #[arg(long, value_name = "PATH", default_value = ".")]
    into: PathBuf,

    /// Append the cases to the library's routing-eval.jsonl instead of printing them
    #[arg(long)]
    write: bool,

    /// Start this stdio MCP server, and save its tools as tools-list.json
    #[arg(long, value_name = "COMMAND", conflicts_with = "files")]
    mcp: Option<String>,

    /// How long the server may take to start and list its tools
    #[arg(long, value_name = "SECONDS", default_value = "60", conflicts_with = "files")]
    timeout: NonZeroU16,
}

pub(super) fn run(args: Args, flags: &Flags) -> Result<Exit, Error> {
    if let Some(command) = &args.mcp {
        let timeout = Duration::from_secs(args.timeout.get().into());
        let saved =
            app::import_tools::run(Consent::from_command_line(), flags, command, &args.into, timeout)?;
        console::notice(&report::import::tools(&saved));
        return Ok(Exit::Passed);
    }
    let imported = app::import::run(flags, &args.files, &args.into, args.write)?;
    console::print(&imported.lines)?;
    console::notice(&report::import::summary(&imported));
    Ok(Exit::passed_if(imported.malformed == 0))
}
