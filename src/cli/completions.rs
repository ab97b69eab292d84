//! `routeval completions` and `routeval man`

use std::path::PathBuf;

use clap::CommandFactory;

use super::{Cli, Exit, console, help};
use crate::Error;

/// Print a shell's completion script
#[derive(Debug, clap::Args)]
#[command(
    after_help = "Example:\n  routeval completions bash > ~/.local/share/bash-completion/completions/routeval"
)]
pub(super) struct Args {
    /// The shell
    shell: clap_complete::Shell,
}

/// Print the man page
#[derive(Debug, clap::Args)]
#[command(
    after_help = "Examples:\n  routeval man | man -l -\n  routeval man --write ~/.local/share/man/man1"
)]
pub(super) struct ManArgs {
    /// Write it, and a page for each command, into this folder
    #[arg(long, value_name = "DIR")]
    write: Option<PathBuf>,
}

pub(super) fn run(args: Args) -> Result<Exit, Error> {
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut Cli::command(), "routeval", &mut script);
    console::print(&String::from_utf8_lossy(&script))?;
    Ok(Exit::Passed)
}

pub(super) fn man(args: ManArgs) -> Result<Exit, Error> {
    let (mut page, pages) = (Vec::new(), help::pages(Cli::command(), false));
    let written = match &args.write {
        Some(folder) => {
            std::fs::create_dir_all(folder).and_then(|()| clap_mangen::generate_to(pages, folder))
        }
        None => clap_mangen::Man::new(pages).render(&mut page),
    };
    written.map_err(|source| Error::Write { path: args.write.unwrap_or_default(), source })?;
    console::print(&String::from_utf8_lossy(&page))?;
    Ok(Exit::Passed)
}
