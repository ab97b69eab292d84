//! `routeval cost`, and what `tier` and `sweep` share with it.

use std::num::{NonZeroU16, NonZeroUsize};
use std::path::PathBuf;

use clap::ValueEnum;
use clap::builder::PossibleValue;

use super::console::Bar;
use super::shared::{LibraryPath, TableOrJson, one_of};
use super::{Exit, console};
use crate::app::cost::CostInput;
use crate::cost::{Price, Strategy, Tokenizer};
use crate::project::{Flags, Project, Settings};
use crate::{Error, report};

/// Count the tokens that your skills cost on each turn
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:\n  routeval cost\n  \
    routeval cost --runtime codex --price 1.25\n  routeval cost --print resolver")]
pub(super) struct Args {
    #[command(flatten)]
    library: LibraryPath,

    #[command(flatten)]
    counting: Counting,

    /// Print the exact text that was counted, without the agent's fixed instructions
    #[arg(long, value_parser = one_of::<Strategy>(), value_name = "STRATEGY", conflicts_with = "format")]
    print: Option<Strategy>,

    /// What one turn adds to the conversation [default: 2000]
    #[arg(long, value_name = "TOKENS")]
    turn_tokens: Option<NonZeroUsize>,

    #[command(flatten)]
    conversation: Conversation,

    /// The price of a million input tokens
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

    /// Show every strategy, skill and diagnostic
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

    /// Lines of `skill,count`, or the JSON of `mine`: how often each skill answered [default: from the cases]
    #[arg(long, value_name = "FILE")]
    usage: Option<PathBuf>,

    /// The model's context window, which some budgets follow
    #[arg(long, value_name = "TOKENS")]
    context_window: Option<NonZeroUsize>,
}

/// The flags of the commands that price the hook over a conversation.
#[derive(Debug, clap::Args)]
#[command(about = None, long_about = None)]
pub(super) struct Conversation {
    /// The length of a conversation [default: 20]
    #[arg(long, value_name = "N")]
    turns: Option<NonZeroU16>,

    /// The router behind the `shortlist` strategy [default: learned]
    #[arg(long, value_name = "NAME")]
    shortlist_router: Option<String>,
}

impl Conversation {
    pub(super) fn apply(&self, config: &mut Settings) {
        config.cost.turns = self.turns.or(config.cost.turns);
        config.cost.shortlist_router = self.shortlist_router.clone().or(config.cost.shortlist_router.take());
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

impl Counting {
    pub(super) fn apply(&self, config: &mut Settings) {
        config.cost.tokenizer = self.tokenizer.unwrap_or(config.cost.tokenizer);
        config.cost.usage = self.usage.clone().or(config.cost.usage.take());
        config.runtime.context_window = self.context_window.or(config.runtime.context_window);
    }
}

pub(super) fn run(args: Args, flags: &Flags) -> Result<Exit, Error> {
    let input =
        CostInput::new(super::shared::priced(Project::load_with(&args.library.path, flags, |settings| {
            args.counting.apply(settings);
            args.conversation.apply(settings);
            let settings = &mut settings.cost;
            settings.turn_tokens = args.turn_tokens.or(settings.turn_tokens);
            settings.price = args.price.or(settings.price);
            settings.cached_price = args.cached_price.or(settings.cached_price);
            settings.cache_write_price = args.cache_write_price.or(settings.cache_write_price);
        })?)?)?;
    if let Some(strategy) = args.print {
        return console::print_exactly(&input.listing(strategy, &Bar::new())?).map(|()| Exit::Passed);
    }
    if let Some(tools) = input.of_tools()? {
        args.format.print(&tools, |result, terminal| report::cost::tools(result, args.all, terminal))?;
        return Ok(Exit::passed_if(input.is_whole()));
    }
    let report = input.report(&Bar::new())?;
    args.format.print(&report, |result, terminal| report::cost::statement(result, args.all, terminal))?;
    Ok(Exit::passed_if(input.is_whole()))
}
