//! `routeval report`

use std::path::PathBuf;

use super::Exit;
use super::output::Output;
use crate::Error;
use crate::project::Flags;

/// Print a saved run in another format; exits as the run did
#[derive(Debug, clap::Args)]
#[command(
    after_help = "Example:\n  routeval run --output json=record.json\n  routeval report record.json --format html > routing.html"
)]
pub(super) struct Args {
    /// What `routeval run --format json` printed
    record: PathBuf,

    #[command(flatten)]
    output: Output,
}

pub(super) fn run(args: Args, flags: &Flags) -> Result<Exit, Error> {
    args.output.check()?;
    let record = crate::app::saved::record(&args.record, flags)?;
    args.output.write(&record)?;
    Ok(Exit::passed_if(record.passed()))
}
