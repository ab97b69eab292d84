//! `routeval cost` for a terminal.

use super::offer::{hook_note, whole};
use super::{FEW, close, command, limit, meaning, names, signed};
use crate::catalog::Tier;
use crate::cost::Strategy;
use crate::cost::statement::{Assumptions, CostReport, Row, SkillCost};
use crate::privacy::Masked;
use crate::report::document::Document;
use crate::report::terminal::{BOLD, Terminal, YELLOW};
use crate::report::{cells, paid};
use crate::text::{count, percent, thousands};

pub(crate) fn statement(statement: &Masked<CostReport<'_>>, all: bool, terminal: Terminal) -> String {
    let mut document = Document::new(statement, terminal);
    if statement.basis.skills > 0 {
        of_skills(&mut document, statement, all);
    }
    if let Some(subagents) = &statement.subagents {
        document.heading(paid::subagents(subagents));
        let shown = subagents.listed.iter().take(limit(all));
        document.table(
            &["subagent", "tokens"],
            1,
            shown.map(|cost| vec![cost.name.clone(), thousands(cost.tokens)]),
        );
        document.more(0, subagents.listed.len(), limit(all));
    }
    close(&mut document, &statement.basis, statement.diagnostics.iter().copied(), all);
    document.next(next(statement));
    document.finish()
}

fn of_skills(document: &mut Document, statement: &CostReport<'_>, all: bool) {
    let (basis, shown) = (&statement.basis, shown(statement, all));
    let paid = row(statement, paid_strategy(statement)).expect("the manifest and tiered are always priced");
    document.styled(
        0,
        BOLD,
        format!(
            "{} pays {} a turn for {} in {}",
            basis.runtime,
            count(paid.cost.tokens, "token"),
            match paid.cost.skills_listed {
                listed if listed < basis.skills =>
                    format!("{} of {}", thousands(listed), count(basis.skills, "skill")),
                _ => count(basis.skills, "skill"),
            },
            if basis.path == "." { "this folder" } else { &basis.path },
        ),
    );
    let window = window_note(&statement.assumptions);
    document.text(format!("{window} The skills take {} of it.", percent(Some(paid.window_share))));
    if statement.tiers.b > 0 {
        let skills = count(statement.tiers.b, "skill");
        document.text(format!("The model finds {skills} only through a resolver or the hook (tier B)."));
    }
    if statement.tiers.c > 0 {
        let skills = count(statement.tiers.c, "skill");
        document.text(format!(
            "The model is not told of {skills} (tier C). {} shows why.",
            command(basis, "list", &format!("--runtime {}", basis.runtime))
        ));
    }
    if !statement.settings_files.is_empty() {
        document
            .text(format!("The agent's settings were read from {}.", statement.settings_files.join(", ")));
    }
    statement.notice.iter().for_each(|notice| document.warning(notice));
    cuts(document, statement, limit(all));
    strategies(document, statement, &shown);
    if all {
        details(document, statement, &shown);
    }
    if statement.assumptions.prices.is_some() {
        money(document, statement, &shown);
    }
    skills(document, statement, limit(all));
}

fn row<'a>(statement: &'a CostReport<'_>, strategy: Strategy) -> Option<&'a Row> {
    statement.strategies.iter().find(|row| row.cost.name == strategy.name())
}

/// The strategy that the library follows today.
fn paid_strategy(statement: &CostReport<'_>) -> Strategy {
    let has_resolver = row(statement, Strategy::Tiered).is_some_and(|row| row.on_demand_tokens > 0);
    if has_resolver { Strategy::Tiered } else { Strategy::Manifest }
}

/// Every strategy, or today's and those that this library could follow at another price.
fn shown<'a>(statement: &'a CostReport<'_>, all: bool) -> Vec<(Strategy, &'a Row)> {
    let listed = |strategy| row(statement, strategy).map(|row| row.every_turn_tokens);
    let differs = |strategy: &Strategy| listed(*strategy) != listed(Strategy::Manifest);
    let mut chosen = vec![paid_strategy(statement)];
    if statement.tiers.b > 0 {
        chosen.extend([Strategy::Untiered, Strategy::Shortlist]);
    } else {
        chosen.extend(Some(Strategy::ManifestUncapped).filter(differs));
        // An agent that cannot hide a plugin's skills lists most of them either way.
        let hides_most = listed(Strategy::ShortlistOnly) <= listed(Strategy::Manifest).map(|all| all / 2);
        chosen.push(if hides_most { Strategy::ShortlistOnly } else { Strategy::Shortlist });
    }
    chosen.extend(statement.without_triggers.is_empty().then_some(Strategy::Resolver));
    if chosen.len() < 3 {
        chosen.push(Strategy::FullBody);
    }
    let chosen = if all { &Strategy::ALL[..] } else { &chosen[..] };
    chosen.iter().filter_map(|strategy| Some((*strategy, row(statement, *strategy)?))).collect()
}

/// A resolver with no skill in it is no way to run the library, so it has no price.
fn priced<const N: usize>(strategy: Strategy, row: &Row, figures: [String; N]) -> [String; N] {
    let is_empty =
        matches!(strategy, Strategy::Resolver | Strategy::ResolverFiles) && row.cost.skills_listed == 0;
    figures.map(|figure| if is_empty { "-".to_owned() } else { figure })
}

fn strategies(document: &mut Document, statement: &CostReport<'_>, shown: &[(Strategy, &Row)]) {
    let (turns, paid) = (count(statement.assumptions.turns.into(), "turn"), paid_strategy(statement));
    let rows = shown.iter().map(|&(strategy, row)| {
        let name = format!("{}{}", strategy.name(), if strategy == paid { " (today)" } else { "" });
        let figures = priced(strategy, row, [row.cost.tokens, row.conversation_tokens].map(thousands));
        [name, meaning(strategy).to_owned()].into_iter().chain(figures).collect()
    });
    document.heading("Tokens under each strategy");
    document.table(&["strategy", "what the model reads", "a turn", &turns], 2, rows);
    if shown.len() < statement.strategies.len() {
        document.note("--all shows the other strategies, and more figures.");
    }
    if let Some(tiered) = row(statement, Strategy::Tiered).filter(|_| paid == Strategy::Tiered) {
        document.text(format!(
            "Tiered costs {} on every turn. The resolver adds {} on the {} of turns that no listed skill answers.",
            count(tiered.every_turn_tokens, "token"),
            thousands(tiered.on_demand_tokens),
            percent(Some(statement.usage.resolver_share)),
        ));
    }
    let has_resolver =
        statement.tiers.b > 0 || shown.iter().any(|(strategy, _)| *strategy == Strategy::Resolver);
    if has_resolver && !statement.without_triggers.is_empty() {
        let skills = count(statement.without_triggers.len(), "skill");
        let which = names(statement.without_triggers.iter().copied(), FEW);
        document.warning(format!("A resolver leaves out {skills} with no triggers ({which})."));
    }
    let shortlist = &statement.shortlist;
    let has_shortlist = shown.iter().any(|(strategy, _)| *strategy == Strategy::Shortlist);
    let hook = if has_shortlist { &shortlist.hook } else { &shortlist.hook_only };
    document.note(format!(
        "The hook (`routeval hook`) names a few skills with each request. Under {}, that adds {} tokens on average \
         and {} at most. They stay in the conversation, so they add up from turn to turn.",
        if has_shortlist { "shortlist" } else { "shortlist-only" },
        whole(hook.tokens),
        thousands(hook.most_tokens),
    ));
    document.note(hook_note(hook));
}

fn details(document: &mut Document, statement: &CostReport<'_>, shown: &[(Strategy, &Row)]) {
    let rows = shown.iter().map(|&(strategy, row)| {
        let figures = [
            thousands(row.cost.skills_listed),
            paid::per_skill(&row.cost),
            cells::or_dash(row.saved_per_turn.map(signed)),
            percent(Some(row.window_share)),
            thousands(row.turns_to_50_percent),
            thousands(row.turns_to_70_percent),
        ];
        cells::row(strategy.name(), priced(strategy, row, figures))
    });
    document.table(
        &["strategy", "skills", "per skill", "saved", "of window", "turns to 50%", "to 70%"],
        1,
        rows,
    );
    document.note(format!(
        "Per skill and saved are in tokens a turn, and saved compares with `{}`. The last two columns count the turns \
         until the context window is that full, if each turn adds {} tokens (--turn-tokens).",
        statement.saved_against,
        thousands(statement.assumptions.turn_tokens),
    ));
}

fn money(document: &mut Document, statement: &CostReport<'_>, shown: &[(Strategy, &Row)]) {
    let rows = shown.iter().filter_map(|&(strategy, row)| {
        let money = row.money_per_1000_turns?;
        Some(cells::row(strategy.name(), priced(strategy, row, [money.uncached, money.cached].map(amount))))
    });
    document.table(&["money", "uncached", "cached"], 1, rows);
    document.note(money_note(&statement.assumptions));
}

fn next(statement: &CostReport<'_>) -> String {
    let (basis, budget) = (&statement.basis, &statement.budget);
    let runtime = format!("--runtime {}", basis.runtime);
    if budget.dropped.is_empty() && budget.shortened.is_empty() {
        format!("{} shows which skills your agents never load.", command(basis, "usage", ""))
    } else if statement.shortlist.hook.cases > 0 {
        let run = command(basis, "run", &format!("--as-seen {runtime}"));
        format!("{run} lists the cases that the budget's cuts lose.")
    } else {
        format!(
            "shorten the longest descriptions, or plan a smaller manifest with {}.",
            command(basis, "tier", &format!("--budget TOKENS {runtime}"))
        )
    }
}

pub(super) fn window_note(assumptions: &Assumptions) -> String {
    let assumed = if assumptions.context_window_assumed { " (assumed; set --context-window)" } else { "" };
    format!("The context window is {} tokens{assumed}.", thousands(assumptions.context_window))
}

pub(super) fn money_note(assumptions: &Assumptions) -> String {
    let turns = count(assumptions.turns.into(), "turn");
    match assumptions.prices {
        None => "--price shows the cost in money.".to_owned(),
        Some(prices) => format!(
            "Money is per 1,000 turns, in conversations of {turns}. A million tokens cost {}; in the cache, {} to write and {} to read{}.",
            amount(prices.input.0),
            amount(prices.cache_write.0),
            amount(prices.cached.0),
            if prices.cached_assumed { " (assumed; set --cached-price)" } else { "" },
        ),
    }
}

pub(super) fn amount(money: f64) -> String {
    if money > 0.0 && money < 0.1 { format!("{money:.4}") } else { format!("{money:.2}") }
}

fn cuts(document: &mut Document, statement: &CostReport<'_>, few: usize) {
    let budget = &statement.budget;
    if statement.tiers.a + statement.tiers.b == 0 {
        return;
    }
    document.heading(match budget.limit.as_str() {
        "" => "No budget applies to the manifest".to_owned(),
        limit if budget.dropped.is_empty() && budget.shortened.is_empty() => {
            format!("The budget ({limit}) cuts nothing")
        }
        limit => format!("The budget ({limit}) cuts the manifest"),
    });
    budget.room.inspect(|room| document.item(paid::uncut(*room, budget.tightest.as_deref())));
    if !budget.dropped.is_empty() {
        let which = names(budget.dropped.iter().copied(), few);
        document.item(format!("{} dropped: {which}.", count(budget.dropped.len(), "skill")));
    }
    if !budget.shortened.is_empty() {
        let each: Vec<_> = (budget.shortened.iter())
            .map(|cut| format!("{} ({} to {})", cut.skill, thousands(cut.chars), thousands(cut.chars_shown)))
            .collect();
        let which = names(each.iter().map(String::as_str), few);
        document.item(format!(
            "{} shortened or removed, in characters: {which}.",
            count(each.len(), "description")
        ));
    }
    if let Some(warning) = &budget.load_limit_warning {
        document.styled(2, YELLOW, warning);
    }
}

fn skills(document: &mut Document, statement: &CostReport<'_>, few: usize) {
    if statement.sources.len() > 1 || statement.shows_sources {
        let rows = statement.sources.iter().map(|source| {
            cells::row(source.name, [source.skills, source.skills_listed, source.tokens].map(thousands))
        });
        document.table(&["source", "skills", "listed", "tokens, uncut"], 1, rows);
    }
    costliest(document, statement, few);
}

/// A column that would say the same of every skill is left out.
fn costliest(document: &mut Document, statement: &CostReport<'_>, few: usize) {
    let shown = &statement.costliest[..few.min(statement.costliest.len())];
    let has_tiers = shown.iter().any(|skill| skill.tier != Tier::A);
    let has_resolver = shown.iter().any(|skill| skill.resolver_tokens > 0);
    let has_use = statement.usage.source != "even";
    let is_shown = [true, has_tiers, true, has_resolver, true, has_use];
    let row = |skill: &SkillCost<'_>| {
        let [manifest, resolver, body] = [skill.manifest_tokens, skill.resolver_tokens, skill.body_tokens]
            .map(|tokens| cells::or_dash((tokens > 0).then(|| thousands(tokens))));
        let (name, tier) = (skill.name.to_owned(), format!("{:?}", skill.tier));
        chosen([name, tier, manifest, resolver, body, percent(Some(skill.share_of_turns))], is_shown)
    };
    let titles = chosen(["costliest skills", "tier", "manifest", "resolver", "body", "use"], is_shown);
    document.table(&titles, 1 + usize::from(has_tiers), shown.iter().map(row));
    let mut note =
        "The figures are tokens, before any cuts for the budget. The manifest is paid for on every turn, and a body only once it loads."
            .to_owned();
    if let Some(body) = &statement.loaded_body {
        let (mean, most) = (thousands(body.mean_tokens), thousands(body.largest_tokens));
        note += &format!(
            " A body that loads takes {mean} on average. The largest, that of {}, takes {most}.",
            body.largest
        );
    }
    if has_use || statement.tiers.b > 0 {
        note +=
            &format!(" A skill's use is its share of the turns, estimated from {}.", statement.usage.origin);
    }
    document.note(note);
}

fn chosen<T, const N: usize>(cells: [T; N], is_shown: [bool; N]) -> Vec<T> {
    cells.into_iter().zip(is_shown).filter_map(|(cell, is_shown)| is_shown.then_some(cell)).collect()
}
