//! `routeval tune`

use super::Exit;
use crate::Error;

#[derive(Debug, clap::Args)]
#[command(hide = true)]
pub(super) struct Args {}

pub(super) fn run(_args: Args, _shared: &super::shared::Shared) -> Result<Exit, Error> {
    Err(Error::usage("this command is not built yet", "`routeval --help` lists the commands."))
}
