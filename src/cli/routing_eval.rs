//! `routeval routing-eval`

use std::path::PathBuf;

use super::{Exit, console};
use crate::app;
use crate::gbrain::{self, Library, Unusable, eval};
use crate::project::Flags;
use crate::{Error, report};

/// Replay cases exactly as `gbrain routing-eval` does
#[derive(Debug, clap::Args)]
#[command(
    after_help = "Examples:\n  routeval routing-eval\n  routeval routing-eval --skills-dir skills --json"
)]
pub(super) struct Args {
    #[command(flatten)]
    common: Common,

    /// Accepted as gbrain accepts it; no model is called
    #[arg(long)]
    llm: bool,
}

/// The flags of both drop-ins.
#[derive(Debug, clap::Args)]
#[command(about = None, long_about = None)]
pub(super) struct Common {
    /// The skills folder [default: $GBRAIN_SKILLS_DIR, $OPENCLAW_WORKSPACE/skills, the nearest
    /// skills/ upward, ~/.openclaw/workspace/skills]
    #[arg(long, value_name = "DIR")]
    skills_dir: Option<PathBuf>,

    /// Print gbrain's JSON
    #[arg(long)]
    pub json: bool,
}

impl Common {
    pub(super) fn library(&self) -> Result<Library, Unusable> {
        let library = Library::read(gbrain::find_skills_folder(self.skills_dir.as_deref())?);
        for skipped in &library.unreadable {
            console::notice(&format!(
                "warning: {}: {}. {}",
                skipped.source.file, skipped.message, skipped.help
            ));
        }
        Ok(library)
    }

    /// Says why the check could not start: as `json` if that was asked for, and otherwise as an error.
    pub(super) fn refuse(&self, unusable: &Unusable, json: &str) -> Result<(), Error> {
        if self.json {
            return console::print(json);
        }
        console::notice(&format!("error: {}", unusable.message));
        Ok(())
    }
}

pub(super) fn run(args: Args, flags: &Flags) -> Result<Exit, Error> {
    if args.llm {
        console::notice("note: --llm calls no model here, as in gbrain. `routeval run --router llm` does.");
    }
    let refuse = |library, unusable| {
        let json = report::gbrain::eval_json(library, Err(&unusable));
        args.common.refuse(&unusable, &json).map(|()| Exit::CouldNotRun)
    };
    let library = match args.common.library() {
        Ok(library) => library,
        Err(unusable) => return refuse(None, unusable),
    };
    if let Err(unusable) = library.require_routes() {
        return refuse(Some(&library), unusable);
    }
    let evaluation = eval::evaluate(&library);
    if args.common.json {
        let shown = app::gbrain::evaluated(&library, &evaluation, flags)?;
        console::print(&report::gbrain::eval_json(Some(&library), Ok((&evaluation, &shown))))?;
    } else {
        let faults = app::gbrain::faults(&library, &evaluation, flags)?;
        console::print(&report::gbrain::eval_text(&library, &evaluation, &faults, console::terminal()))?;
    }
    Ok(Exit::passed_if(evaluation.is_ok()).leaving(evaluation).leaving(library))
}
