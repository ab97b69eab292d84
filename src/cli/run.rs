//! `routeval run`

use super::console::{self, Bar};
use super::output::Output;
use super::shared::{LibraryPath, Shared};
use super::{Exit, watch};
use crate::Error;
use crate::app::project::{Options, Project};
use crate::gate::{self, Share};
use crate::record::Record;

/// Replay the fixtures; report accuracy, misroutes, privacy and token cost; gate
#[derive(Debug, clap::Args)]
#[command(
    after_help = "Examples:\n  routeval run\n  routeval run skills --router bm25 --min-accuracy 0.8\n  \
                        routeval run --output junit=routing.xml --output html=routing.html"
)]
pub(super) struct Args {
    #[command(flatten)]
    library: LibraryPath,

    #[command(flatten)]
    pub output: Output,

    /// Route on the text that survives the runtime's budget, and list the cases that this loses
    #[arg(long)]
    as_seen: bool,

    /// Run again on every change, and show what got fixed or broke
    #[arg(long, conflicts_with = "format")]
    watch: bool,

    #[command(flatten)]
    limits: Limits,
}

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Gate", about = None, long_about = None)]
struct Limits {
    /// Pass from this accuracy up, instead of requiring every case
    #[arg(long, value_name = "0..1")]
    min_accuracy: Option<Share>,

    /// Also require this accuracy on paraphrases
    #[arg(long, value_name = "0..1")]
    min_paraphrase_accuracy: Option<Share>,

    /// Also require this recall of every skill that has cases
    #[arg(long, value_name = "0..1")]
    min_recall: Option<Share>,

    /// Also limit the share of null and not_skills cases that fire
    #[arg(long, value_name = "0..1")]
    max_false_positive_rate: Option<Share>,

    /// Also limit the tokens per turn
    #[arg(long, value_name = "N")]
    max_tokens: Option<usize>,

    /// Ignore routing-baseline.jsonl
    #[arg(long)]
    no_baseline: bool,
}

impl Limits {
    fn over(&self, settings: gate::Settings) -> gate::Settings {
        gate::Settings {
            min_accuracy: self.min_accuracy.or(settings.min_accuracy),
            min_paraphrase_accuracy: self.min_paraphrase_accuracy.or(settings.min_paraphrase_accuracy),
            min_recall: self.min_recall.or(settings.min_recall),
            max_false_positive_rate: self.max_false_positive_rate.or(settings.max_false_positive_rate),
            max_tokens: self.max_tokens.or(settings.max_tokens),
            ..settings
        }
    }
}

impl Args {
    pub(super) fn open(&self, shared: &Shared) -> Result<Project, Error> {
        let mut config = shared.config(&self.library.path)?;
        config.gate = self.limits.over(config.gate);
        let options =
            Options { as_seen: self.as_seen, no_baseline: self.limits.no_baseline, ..shared.options() };
        Project::with(&self.library.path, config, options)
    }

    pub(super) fn evaluate(&self, project: &Project) -> Result<Record, Error> {
        let mut baseline = project.baseline()?;
        // Trying out a router should not need a new baseline. One that the settings gate on does.
        if let Some(router) = project.options.routers.first()
            && baseline.take_if(|baseline| baseline.require(router).is_err()).is_some()
        {
            console::notice(&format!(
                "warning: the baseline has no outcomes for `{router}`, so this run is gated without it."
            ));
        }
        project.evaluate(baseline.as_ref(), &Bar::new())
    }
}

pub(super) fn run(args: Args, shared: &Shared) -> Result<Exit, Error> {
    args.output.check()?;
    if args.watch {
        return watch::run(&args, shared);
    }
    let project = args.open(shared)?;
    let record = args.evaluate(&project)?;
    args.output.write(&record)?;
    args.output.tell_github(&record)?;
    let exit = Exit::passed_if(record.passed());
    // The process is about to end, and freeing a large record piece by piece takes a while.
    std::mem::forget((project, record));
    Ok(exit)
}
