//! `routeval cost`, and what `tier` and `sweep` share with it.

use std::io::IsTerminal;
use std::num::{NonZeroU16, NonZeroUsize};
use std::path::{Path, PathBuf};

use clap::ValueEnum;
use clap::builder::PossibleValue;

use super::Exit;
use super::console::{self, Bar};
use super::shared::{LibraryPath, Shared, TableOrJson};
use crate::app::project::Project;
use crate::catalog::Catalog;
use crate::cost::statement::CostReport;
use crate::cost::{Price, Strategy, TokenCounter, Tokenizer, Usage};
use crate::diagnostic::Diagnostic;
use crate::fixture::{Case, Suite};
use crate::record::Record;
use crate::report::terminal::safe;
use crate::{Error, report};

/// Count the tokens that the library costs on every turn, and show what the runtime cuts
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:\n  routeval cost\n  \
    routeval cost --runtime codex --context-window 272000 --price 1.25\n  routeval cost --print resolver")]
pub(super) struct Args {
    #[command(flatten)]
    library: LibraryPath,

    #[command(flatten)]
    counting: Counting,

    /// Print the exact listing that was counted, without the runtime's fixed instructions
    #[arg(long, value_enum, value_name = "STRATEGY", conflicts_with = "format")]
    print: Option<Strategy>,

    /// What one turn adds to the conversation [default: 2000]
    #[arg(long, value_name = "TOKENS")]
    turn_tokens: Option<NonZeroUsize>,

    /// The length of a conversation [default: 20]
    #[arg(long, value_name = "N")]
    turns: Option<NonZeroU16>,

    /// The price of a million input tokens, in any currency
    #[arg(long, value_name = "PRICE")]
    price: Option<Price>,

    /// The price of a million tokens read from the prompt cache [default: a tenth of --price]
    #[arg(long, value_name = "PRICE")]
    cached_price: Option<Price>,

    /// The price of a million tokens written to the prompt cache [default: --price]
    #[arg(long, value_name = "PRICE")]
    cache_write_price: Option<Price>,

    /// What to print; JSON has every skill's cost
    #[arg(long, value_enum, default_value_t)]
    format: TableOrJson,

    /// List every skill and diagnostic, not only the first few
    #[arg(long)]
    all: bool,
}

/// The flags of every command that counts tokens.
#[derive(Debug, clap::Args)]
#[command(about = None, long_about = None)]
pub(super) struct Counting {
    /// The encoding to count with [default: o200k]
    #[arg(long, value_enum, value_name = "NAME")]
    tokenizer: Option<Tokenizer>,

    /// Lines of `skill,count`: how many turns each skill answered [default: from the fixtures]
    #[arg(long, value_name = "FILE")]
    usage: Option<PathBuf>,

    /// The model's context window, which some budgets follow
    #[arg(long, value_name = "TOKENS")]
    context_window: Option<NonZeroUsize>,
}

impl ValueEnum for Strategy {
    fn value_variants<'a>() -> &'a [Self] {
        &Self::ALL
    }

    fn to_possible_value(&self) -> Option<PossibleValue> {
        Some(PossibleValue::new(self.name()))
    }
}

impl ValueEnum for Tokenizer {
    fn value_variants<'a>() -> &'a [Self] {
        &[Self::O200k, Self::Cl100k]
    }

    fn to_possible_value(&self) -> Option<PossibleValue> {
        Some(match self {
            Self::O200k => PossibleValue::new("o200k").alias("o200k_base"),
            Self::Cl100k => PossibleValue::new("cl100k").alias("cl100k_base"),
        })
    }
}

/// A library with its cases, if it has any, and its share of turns.
pub(super) struct CostInput {
    pub project: Project,
    pub suite: Suite,
    pub usage: Usage,
}

impl Counting {
    pub(super) fn open(&self, path: &Path, shared: &Shared) -> Result<CostInput, Error> {
        let mut config = shared.config(path)?;
        config.cost.tokenizer = self.tokenizer.unwrap_or(config.cost.tokenizer);
        config.cost.usage = self.usage.clone().or(config.cost.usage);
        config.runtime.context_window = self.context_window.or(config.runtime.context_window);
        let project = Project::with(path, config, shared.options())?;
        let suite = project.suite_if_any()?;
        let mut usage = Usage::find(&project.catalog, &suite.cases, &project.config.cost)?;
        // A case that could not be read is missing from the shares and from every replay.
        let mut errors: Vec<_> = suite.diagnostics.iter().filter(|found| found.is_error()).cloned().collect();
        if !errors.is_empty() && !shared.reveal {
            project.audit(&suite)?.mask_diagnostics(&mut errors);
        }
        usage.diagnostics.extend(errors);
        Ok(CostInput { project, suite, usage })
    }
}

impl CostInput {
    pub(super) fn counter(&self) -> Result<TokenCounter<'_>, Error> {
        TokenCounter::new(&self.project.catalog, &self.project.config.runtime, &self.project.config.cost)
    }

    pub(super) fn replayer(&self) -> Result<impl Fn(&Catalog, Vec<Case>) -> Result<Record, Error>, Error> {
        let (audit, bar) = (self.project.audit(&self.suite)?, Bar::new());
        Ok(move |catalog: &Catalog, cases: Vec<Case>| {
            let routers = self.project.build_routers(&self.project.router_names(), catalog, &bar)?;
            self.project.replay(catalog, &Suite { cases, ..Suite::default() }, &audit, &routers, &bar)
        })
    }

    /// Whether every skill and case could be read, so that the figures are whole.
    pub(super) fn is_whole(&self) -> bool {
        !self.project.catalog.diagnostics.iter().chain(&self.usage.diagnostics).any(Diagnostic::is_error)
    }
}

pub(super) fn run(args: Args, shared: &Shared) -> Result<Exit, Error> {
    let subject = args.counting.open(&args.library.path, shared)?;
    let (counter, Project { catalog, config, .. }) = (subject.counter()?, &subject.project);
    if let Some(strategy) = args.print {
        let mut text = counter.text(catalog, strategy);
        if std::io::stdout().is_terminal() {
            text = text.lines().map(|line| safe(line) + "\n").collect();
        }
        console::print(&text)?;
        return Ok(Exit::Passed);
    }
    let mut settings = config.cost.clone();
    settings.turn_tokens = args.turn_tokens.or(settings.turn_tokens);
    settings.turns = args.turns.or(settings.turns);
    settings.price = args.price.or(settings.price);
    settings.cached_price = args.cached_price.or(settings.cached_price);
    settings.cache_write_price = args.cache_write_price.or(settings.cache_write_price);
    if settings.price.is_none() && settings.cached_price.or(settings.cache_write_price).is_some() {
        return Err(Error::usage("a cache price needs the plain price beside it", "Add --price."));
    }
    let statement =
        CostReport::new(&counter, catalog, &subject.usage, &settings, config.runtime.context_window);
    console::print(&match args.format {
        TableOrJson::Table => report::cost::statement(&statement, args.all, console::terminal()),
        TableOrJson::Json => report::json::render(&statement),
    })?;
    Ok(Exit::passed_if(subject.is_whole()))
}
