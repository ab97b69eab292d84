//! `routeval cost` on the tools of an MCP server.

use super::statement::{amount, money_note, window_note};
use super::{close, command, limit};
use crate::cost::tools::ToolsReport;
use crate::privacy::Masked;
use crate::report::document::Document;
use crate::report::terminal::{BOLD, Terminal};
use crate::report::{cells, paid};
use crate::text::{count, percent, thousands};

pub(crate) fn tools(report: &Masked<ToolsReport<'_>>, all: bool, terminal: Terminal) -> String {
    let mut document = Document::new(report, terminal);
    let ToolsReport { basis, assumptions, strategies, costliest, .. } = &**report;
    let (tools, path, runtime, tokenizer) =
        (count(basis.skills, "tool"), &basis.path, basis.runtime, basis.tokenizer);
    document.styled(0, BOLD, format!("{tools} in {path}, on {runtime}, counted with {tokenizer}"));
    let mut titles = vec!["per turn", "tokens", "tools", "per tool", "of window"];
    titles.extend(assumptions.prices.iter().flat_map(|_| ["uncached", "cached"]));
    let rows = strategies.iter().map(|row| {
        let money =
            row.money_per_1000_turns.into_iter().flat_map(|money| [money.uncached, money.cached].map(amount));
        paid::row(&row.cost).into_iter().chain([percent(Some(row.window_share))]).chain(money).collect()
    });
    document.table(&titles, 1, rows);
    let schemas = thousands(costliest.iter().map(|tool| tool.schema_tokens).sum());
    document.text(format!("{} Input schemas take {schemas} of the tokens in full.", report.notice));
    document.note(format!("{} {}", window_note(assumptions), money_note(assumptions)));
    let rows = costliest.iter().take(limit(all)).map(|tool| {
        cells::row(tool.name, [tool.tokens, tool.description_tokens, tool.schema_tokens].map(thousands))
    });
    document.table(&["costliest tools", "in full", "description", "schema"], 1, rows);
    document.more(0, costliest.len(), limit(all));
    close(&mut document, basis, &report.diagnostics, all);
    document.next(format!("{} shows the tools that are hard to tell apart.", command(basis, "check", "")));
    document.finish()
}
