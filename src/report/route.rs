//! The skills that fit a request, and how often the hook makes an offer.

use super::cells::{or_dash, row};
use super::cost::offer::NO_NULL_CASES;
use super::document::Document;
use super::terminal::{PLAIN, Terminal};
use crate::cost::offer::OfferReport;
use crate::privacy::Masked;
use crate::record::{Offers, Rate};
use crate::serve::route::Shortlist;
use crate::text::{count, percent, thousands};

pub(crate) fn table(shortlist: &Masked<Shortlist>, terminal: Terminal) -> String {
    let mut document = Document::new(shortlist, terminal);
    if shortlist.skills.is_empty() {
        document.text("No skill fits.");
        document.next("`routeval explain \"REQUEST\" --router learned` shows which came closest.");
    }
    let width = shortlist.skills.iter().map(|skill| skill.id.chars().count()).max().unwrap_or_default();
    for skill in &shortlist.skills {
        // One line a skill, for `cut` and `awk`.
        document.verbatim(PLAIN, format!("{:.2}  {:width$}  {}", skill.score, skill.id, skill.path));
    }
    if !shortlist.plan.is_empty() {
        document.gap();
        super::explain::plan(&mut document, 0, &shortlist.plan);
    }
    document.finish()
}

pub(crate) fn offers(report: &Masked<OfferReport>, terminal: Terminal) -> String {
    let mut document = Document::new(report, terminal);
    let Offers { on_offer, everyday, skills_per_offer: skills } = report.offers;
    document.heading(match on_offer.of {
        0 => format!("The hook makes an offer on {} of everyday prompts.", percent(everyday.rate)),
        _ => format!("The hook offers the right skill for {} of requests.", percent(on_offer.rate)),
    });
    document.text(format!(
        "It chooses among {} with the `{}` router.",
        count(report.skills, "skill"),
        report.router
    ));
    document.gap();
    let share = |label, Rate { count, of, rate }: Rate| {
        row(label, [percent(rate), format!("{} of {}", thousands(count), thousands(of))])
    };
    let mean = or_dash(skills.rate.map(|mean| format!("{mean:.1}")));
    let rows = [
        share("requests whose skill is on offer", on_offer),
        share("everyday prompts that get an offer", everyday),
        row(
            "skills per offer",
            [mean, format!("{} in {}", thousands(skills.count), count(skills.of, "offer"))],
        ),
    ];
    document.table(&["", "result", "count"], 1, rows);
    let taught = match report.examples {
        0 => "The library has no cases to learn from.".to_owned(),
        examples => format!(
            "The router may learn from {}, but never from the one that it is tested on.",
            count(examples, "case")
        ),
    };
    document.note(format!("Everyday prompts are the cases that need no skill. {taught}"));
    if report.left_out > 0 {
        let cases = count(report.left_out, "case");
        document
            .note(format!("Left out, as they only forbid skills or name one that is not loaded: {cases}."));
    }
    document.diagnostics(report.diagnostics.iter().filter(|found| found.is_error()), usize::MAX);
    document.gap();
    if everyday.of == 0 {
        document.text(NO_NULL_CASES);
    } else if on_offer.of == 0 {
        document.text("No case expects a skill, so silence would score well here.");
    }
    document.next(match (on_offer.of, everyday.of) {
        (_, 0) => "add such cases with `routeval mine`, or `routeval add \"REQUEST\" --expect none`.",
        (0, _) => "measure on cases that expect a skill too, by naming their file with --fixtures.",
        _ => "`routeval cost` prices the hook in tokens.",
    });
    document.finish()
}
