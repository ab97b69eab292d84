//! `routeval cost` for a terminal.

use super::offer::{stand_ins, whole};
use super::{close, limit, names, open, signed};
use crate::cost::statement::{CostReport, Row};
use crate::cost::{HookCost, Strategy};
use crate::privacy::Masked;
use crate::report::document::Document;
use crate::report::terminal::{DIM, Terminal, YELLOW};
use crate::report::{cells, paid};
use crate::text::{count, percent, thousands};

pub(crate) fn statement(statement: &Masked<CostReport<'_>>, all: bool, terminal: Terminal) -> String {
    let mut document = Document::new(statement, terminal);
    open(&mut document, &statement.basis);
    let tiers = statement.tiers;
    let [a, b, c] = [tiers.a, tiers.b, tiers.c].map(thousands);
    let read = match statement.settings_files.as_slice() {
        [] => String::new(),
        files => format!(" Read {}.", files.join(", ")),
    };
    document.text(format!("Tier A, listed: {a}. Tier B, behind the resolver: {b}. Tier C, off: {c}.{read}"));
    if let Some(notice) = &statement.notice {
        document.warning(notice);
    }
    per_turn(&mut document, statement, limit(all));
    conversation(&mut document, statement);
    cuts(&mut document, statement, limit(all));
    skills(&mut document, statement, limit(all));
    close(&mut document, &statement.basis, statement.diagnostics.iter().copied(), all);
    document.finish()
}

fn per_turn(document: &mut Document, statement: &CostReport<'_>, few: usize) {
    document.gap();
    let row = |row: &Row| {
        [paid::row(&row.cost), vec![signed(row.saved_per_turn), percent(Some(row.window_share))]].concat()
    };
    document.table(
        &["per turn", "tokens", "skills", "per skill", "saved", "of window"],
        1,
        statement.strategies.iter().map(row),
    );
    let assumptions = &statement.assumptions;
    let assumed = if assumptions.context_window_assumed { " (assumed; set --context-window)" } else { "" };
    let window = thousands(assumptions.context_window);
    document.note(format!(
        "Saved is against `{}`. The window is {window} tokens{assumed}.",
        statement.saved_against
    ));
    let (share, origin) = (percent(Some(statement.usage.resolver_share)), &statement.usage.origin);
    document.text(match statement.strategies.iter().find(|row| row.on_demand_tokens > 0) {
        Some(tiered) => format!(
            "Tiered is {} tokens on every turn, plus a resolver of {} on the {share} of turns that tier A does not answer, by {origin}.",
            thousands(tiered.every_turn_tokens),
            thousands(tiered.on_demand_tokens),
        ),
        None => format!(
            "Tier A does not answer {share} of turns, by {origin}. No skill is in tier B: `routeval tier --budget TOKENS` plans a split."
        ),
    });
    shortlist(document, statement);
    if let Some(body) = &statement.loaded_body {
        let (mean, most) = (thousands(body.mean_tokens), thousands(body.largest_tokens));
        document.text(format!(
            "The body of the loaded skill comes on top: {mean} tokens on average, {most} for {}.",
            body.largest
        ));
    }
    if !statement.without_triggers.is_empty() {
        let skills = count(statement.without_triggers.len(), "skill");
        let which = names(statement.without_triggers.iter().copied(), few);
        document.warning(format!(
            "The resolver looks cheaper than it is: it leaves out {skills} with no triggers ({which})."
        ));
    }
}

fn shortlist(document: &mut Document, statement: &CostReport<'_>) {
    let (shortlist, turns) = (&statement.shortlist, count(statement.assumptions.turns.into(), "turn"));
    let parts = |strategy: Strategy, hook: &HookCost| {
        let row = statement.strategies.iter().find(|row| row.cost.name == strategy.name());
        format!(
            "{} listed, plus {} from the hook ({} at most, {} after {turns})",
            count(row.map_or(0, |row| row.every_turn_tokens), "token"),
            whole(hook.tokens),
            thousands(hook.most_tokens),
            whole(hook.accumulated_tokens),
        )
    };
    let routed = match shortlist.hook.cases {
        0 => String::new(),
        cases => format!(", by `{}` on {}", shortlist.router, count(cases, "case")),
    };
    document.text(format!(
        "Shortlist is {}{routed}. Shortlist-only puts every skill in tier B: {}. {}",
        parts(Strategy::Shortlist, &shortlist.hook),
        parts(Strategy::ShortlistOnly, &shortlist.hook_only),
        stand_ins(&shortlist.hook),
    ));
}

fn conversation(document: &mut Document, statement: &CostReport<'_>) {
    let assumptions = &statement.assumptions;
    let turns = count(assumptions.turns.into(), "turn");
    let sent = format!("sent in {turns}");
    let mut header = vec!["conversation", &sent, "turns to 50%", "to 70%"];
    header.extend(assumptions.prices.iter().flat_map(|_| ["uncached", "cached"]));
    let row = |row: &Row| {
        let figures =
            [row.conversation_tokens, row.turns_to_50_percent, row.turns_to_70_percent].map(thousands);
        let money =
            row.money_per_1000_turns.into_iter().flat_map(|money| [money.uncached, money.cached].map(amount));
        cells::row(&row.cost.name, figures.into_iter().chain(money))
    };
    document.table(&header, 1, statement.strategies.iter().map(row));
    let money = match assumptions.prices {
        None => "--price adds money.".to_owned(),
        Some(prices) => format!(
            "Money is per 1,000 turns, in conversations of {turns}. A million tokens cost {}; in the cache, {} to write and {} to read{}.",
            amount(prices.input.0),
            amount(prices.cache_write.0),
            amount(prices.cached.0),
            if prices.cached_assumed { " (assumed; set --cached-price)" } else { "" },
        ),
    };
    let size = thousands(assumptions.turn_tokens);
    document.note(format!(
        "Agents start to shed work at 50% to 70% of the window; a turn adds {size} tokens (--turn-tokens). \
         A resolver that was read stays in the conversation, as does each shortlist; no skill is offered twice. {money}"
    ));
}

fn amount(money: f64) -> String {
    if money > 0.0 && money < 0.1 { format!("{money:.4}") } else { format!("{money:.2}") }
}

fn cuts(document: &mut Document, statement: &CostReport<'_>, few: usize) {
    let budget = &statement.budget;
    document.heading(match budget.limit.as_str() {
        "" => "No budget applies to the manifest".to_owned(),
        limit if budget.dropped.is_empty() && budget.shortened.is_empty() => {
            format!("The budget ({limit}) cuts nothing")
        }
        limit => format!("The budget ({limit}) cuts the manifest"),
    });
    budget.room.inspect(|room| document.item(paid::uncut(*room)));
    if !budget.dropped.is_empty() {
        let which = names(budget.dropped.iter().copied(), few);
        document.item(format!("{} dropped: {which}.", count(budget.dropped.len(), "skill")));
    }
    if !budget.shortened.is_empty() {
        let each: Vec<_> = (budget.shortened.iter())
            .map(|cut| format!("{} ({} to {})", cut.skill, thousands(cut.chars), thousands(cut.chars_shown)))
            .collect();
        let which = names(each.iter().map(String::as_str), few);
        document.item(format!("{} shortened, in characters: {which}.", count(each.len(), "description")));
    }
    if !budget.dropped.is_empty() || !budget.shortened.is_empty() {
        document.styled(2, DIM, "`routeval run --as-seen` lists the cases that this loses.");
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
        document.table(&["source", "skills", "listed", "tokens uncapped"], 1, rows);
    }
    let rows = statement.costliest.iter().take(few).map(|skill| {
        let figures = [skill.manifest_tokens, skill.resolver_tokens, skill.body_tokens].map(thousands);
        let opening = [skill.name.to_owned(), format!("{:?}", skill.tier)];
        opening.into_iter().chain(figures).chain([percent(Some(skill.share_of_turns))]).collect()
    });
    document.table(&["costliest skills", "tier", "manifest", "resolver", "body", "turns"], 2, rows);
}
