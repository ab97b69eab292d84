//! The cases that `mine` proposes, one of them under review, and those that were kept.

use super::document::Document;
use super::terminal::{BOLD, DIM, GREEN, PLAIN, Terminal, YELLOW, shorten};
use super::usage::{notes, read};
use crate::app::mine::{Kept, Report};
use crate::improve::mine::{Candidate, Reason};
use crate::privacy::Masked;
use crate::text::{count, listed, thousands};

/// How many candidates of a kind are listed without `--all`.
const FEW: usize = 10;

/// What was read, and what came of it.
pub(crate) fn summary(report: &Masked<Report>, terminal: Terminal) -> String {
    let (mut page, summary) = (Document::new(report, terminal), &report.summary);
    let with = |is_it: fn(Reason) -> bool| report.candidates.iter().filter(|one| is_it(one.reason)).count();
    let found = match report.candidates.len() {
        0 => "Found no request that could become a new case.".to_owned(),
        all => format!(
            "Found {} that could become {}: {}, {} that loaded a skill, and {} that loaded none.",
            count(all, "request"),
            if all == 1 { "a case" } else { "cases" },
            count(with(Reason::is_misroute), "likely misroute"),
            thousands(with(|reason| reason == Reason::Fired)),
            thousands(with(|reason| reason == Reason::None)),
        ),
    };
    page.styled(0, BOLD, found);
    if summary.known > 0 {
        page.text(format!("The library already has {} of the requests as cases.", thousands(summary.known)));
    }
    summary.gap.iter().for_each(|gap| page.warning(gap));
    page.text(format!("{}.", read(summary.requests, &summary.agents)));
    let most = report.usage.iter().map(|used| format!("{} ({})", used.skill, thousands(used.loads)));
    let usage = match report.usage.len() {
        0 => "They used no skill of this library, so it may not be installed.".to_owned(),
        used => {
            format!(
                "They used {} of {}: {}.",
                thousands(used),
                count(summary.skills, "skill"),
                listed(most, used)
            )
        }
    };
    page.text(usage);
    notes(&mut page, &summary.notes);
    page.finish()
}

/// `is_writing` leaves out the advice to write. `again` holds the flags that read the same transcripts.
pub(crate) fn table(
    report: &Masked<Report>,
    all: bool,
    is_writing: bool,
    again: &str,
    terminal: Terminal,
) -> String {
    let (mut page, few) = (Document::new(report, terminal), if all { usize::MAX } else { FEW });
    for kind in report.candidates.chunk_by(|a, b| a.reason == b.reason) {
        page.heading(format!("{}: {}", kind[0].reason, meaning(kind[0].reason)));
        for candidate in kind.iter().take(few) {
            let line = |text: &str| {
                shorten(
                    &text.split_whitespace().collect::<Vec<_>>().join(" "),
                    if all { usize::MAX } else { 150 },
                )
                .into_owned()
            };
            page.item(line(&candidate.intent));
            for turn in &candidate.before {
                page.styled(4, DIM, format!("before, {}: {}", turn.role.name(), line(&turn.text)));
            }
            // The heading has said what became of these.
            if candidate.reason != Reason::None || candidate.times > 1 || candidate.doubtful {
                page.styled(4, DIM, route(candidate));
            }
        }
        page.more(2, kind.len(), few);
    }
    page.gap();
    let misroutes = report.candidates.iter().filter(|candidate| candidate.reason.is_misroute()).count();
    if misroutes < report.candidates.len() {
        page.text("Under `fired` and `none` the agent may have been wrong, so those need a review.");
    }
    if misroutes > 0 && !is_writing {
        let safe = count(misroutes - doubtful_misroutes(report), "likely misroute");
        page.text(format!("Nothing was written. --write keeps {safe}."));
    }
    match (is_writing, report.candidates.is_empty()) {
        (true, _) => {}
        (false, true) => page.next("`routeval add \"REQUEST\" --expect SKILL` adds a case of your own."),
        (false, false) => page.next(review(again)),
    }
    let list = page.finish();
    summary(report, terminal) + if list.is_empty() { "" } else { "\n" } + &list
}

fn review(again: &str) -> String {
    format!("run `routeval mine{again}` in a terminal, to keep, relabel or skip each request.")
}

fn doubtful_misroutes(report: &Report) -> usize {
    report.candidates.iter().filter(|candidate| candidate.reason.is_misroute() && candidate.doubtful).count()
}

/// What `--write` left out, if anything.
pub(crate) fn held_back(report: &Masked<Report>) -> Option<String> {
    let held = Some(doubtful_misroutes(report)).filter(|held| *held > 0)?;
    Some(format!(
        "Held back {} with a value that could be a secret. Run `routeval mine` in a terminal to keep or skip each, \
        or reword it for `routeval add`.",
        count(held, "request")
    ))
}

/// The candidate at `index`, whole.
pub(crate) fn card(report: &Masked<Report>, index: usize, terminal: Terminal) -> String {
    let (mut page, candidate) = (Document::new(report, terminal), &report.candidates[index]);
    let place = format!("{}/{}", thousands(index + 1), thousands(report.candidates.len()));
    let style = if candidate.reason.is_misroute() { YELLOW } else { PLAIN };
    page.spans(
        0,
        &[(DIM, &place), (style, &format!("{}:", candidate.reason)), (DIM, meaning(candidate.reason))],
    );
    for turn in &candidate.before {
        let said = format!("{}: {}", turn.role.name(), turn.text);
        said.lines().for_each(|line| page.styled(2, DIM, line));
    }
    candidate.intent.lines().for_each(|line| page.styled(2, BOLD, line));
    page.item(route(candidate));
    page.finish()
}

pub(crate) fn kept(kept: &Masked<Kept>, again: &str, terminal: Terminal) -> String {
    let mut page = Document::new(kept, terminal);
    for (file, cases) in &kept.0 {
        page.spans(0, &[(GREEN, "Added"), (PLAIN, &format!("{} to", count(*cases, "case"))), (BOLD, file)]);
    }
    match kept.0.is_empty() {
        true => {
            page.text("No case was added.");
            page.next(review(again));
        }
        false => page.next(
            "check the new cases for real names that routeval missed, then test them with `routeval run`.",
        ),
    }
    page.finish()
}

fn meaning(reason: Reason) -> &'static str {
    match reason {
        Reason::Missed => "nothing loaded, and you then invoked a skill",
        Reason::Corrected => "a skill loaded, and you then invoked another",
        Reason::Fired => "a skill loaded, and you did not correct it",
        Reason::None => "nothing loaded, and you did not correct that",
    }
}

fn route(candidate: &Candidate) -> String {
    let fired = if candidate.fired.is_empty() { "nothing".to_owned() } else { candidate.fired.join(", ") };
    let times = if candidate.times > 1 {
        format!("; asked {}", count(candidate.times, "time"))
    } else {
        String::new()
    };
    let doubt = if candidate.doubtful { "; may hold a secret" } else { "" };
    let expected = match &candidate.proposed {
        Some(skill) if candidate.fired != [skill.clone()] => format!("; the case would expect {skill}"),
        _ => String::new(),
    };
    format!("loaded {fired}{expected}{times}{doubt}")
}
