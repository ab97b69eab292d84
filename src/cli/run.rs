//! `routeval run`

use super::Exit;
use super::console::{self, Bar};
use super::output::Output;
use super::shared::{LibraryPath, one_of, point_to_router};
use crate::app;
use crate::app::watch::Watch;
use crate::gate::{self, Rule, Share};
use crate::project::{Flags, Project};
use crate::{Error, report};

/// Replay your cases; report accuracy, privacy and tokens
#[derive(Debug, clap::Args)]
#[command(
    after_help = "Examples:\n  routeval run\n  routeval run skills --router bm25 --min-accuracy 0.8\n  \
                        routeval run --output junit=routing.xml --output html=routing.html"
)]
pub(super) struct Args {
    #[command(flatten)]
    library: LibraryPath,

    #[command(flatten)]
    output: Output,

    /// Route on the text that survives the agent's budget, and list the cases that this loses
    #[arg(long)]
    as_seen: bool,

    /// Ask an agent or a model about every case, not only the stale and new ones
    #[arg(long, conflicts_with = "watch")]
    fresh: bool,

    /// Run the agent with routeval's prompt hook, and store its answers apart, for `compare`
    #[arg(long)]
    with_hook: bool,

    /// Run again on every change
    #[arg(long, conflicts_with_all = ["format", "dry_run"])]
    watch: bool,

    #[command(flatten)]
    limits: Limits,
}

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Gate", about = None, long_about = None)]
struct Limits {
    /// strict: no case may break. harm: no skill may be harmed, as in `check` [default: strict]
    #[arg(long, value_name = "RULE", value_parser = one_of::<Rule>())]
    gate_rule: Option<Rule>,

    /// Pass from this accuracy up, not only at 100%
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
            rule: self.gate_rule.or(settings.rule),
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
    fn open(&self, flags: &Flags) -> Result<Project, Error> {
        let flags = Flags {
            fresh: self.fresh,
            as_seen: self.as_seen,
            no_baseline: self.limits.no_baseline,
            ..flags.clone()
        };
        let mut project = Project::load_with(&self.library.path, &flags, |settings| {
            settings.gate = self.limits.over(settings.gate.clone())
        })?;
        if self.with_hook {
            project.add_hook_to_agents()?;
        }
        Ok(project)
    }
}

pub(super) fn run(args: Args, flags: &Flags) -> Result<Exit, Error> {
    args.output.check()?;
    if args.watch {
        return watch(&args, flags);
    }
    let project = args.open(flags)?;
    if args.output.format == report::Format::Table {
        point_to_router(&project, flags);
    }
    let record = app::run::run(&project, args.output.details(), &Bar::new())?;
    args.output.write(&record)?;
    args.output.tell_github(&record)?;
    Ok(Exit::passed_if(record.passed()).leaving((project, record)))
}

fn watch(args: &Args, flags: &Flags) -> Result<Exit, Error> {
    let mut watch = Watch::new();
    let mut last = watch.run(&args.open(flags)?, args.output.details(), &Bar::new())?;
    args.output.write(&last)?;
    console::notice("Watching for changes. Ctrl-C stops.");
    loop {
        console::bill();
        watch.wait_for_change(|path| args.output.writes_to(path))?;
        // A half-written file is an everyday thing here, so an error ends one round only.
        let round =
            args.open(flags).and_then(|project| watch.run(&project, args.output.details(), &Bar::new()));
        match round.and_then(|record| args.output.write_files(&record).map(|()| record)) {
            Ok(record) => {
                let changes = report::run::changes_since(&last, &record, console::terminal());
                console::print(&format!("\n{changes}"))?;
                last = record;
            }
            Err(error) => console::error(&error),
        }
    }
}
