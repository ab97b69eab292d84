//! Each router's decision on one request.

use super::document::Document;
use crate::app::explain::Report;
use crate::catalog::Passage;
use crate::improve::explain::{Contender, Decision, Status, Step};
use crate::privacy::Masked;
use crate::report::terminal::{BOLD, DIM, GREEN, PLAIN, RED, Terminal, YELLOW, shorten};

/// Below this rank, only an expected or a fired skill is shown. JSON has five.
const RANKS_SHOWN: usize = 3;

pub(crate) fn table(report: &Masked<Report>, terminal: Terminal) -> String {
    let mut page = Document::new(report, terminal);
    page.styled(0, BOLD, format!("\"{}\"", shorten(&report.text, 400)));
    if report.masked {
        page.note("Flagged text is masked here (--reveal shows it), and was routed as typed.");
    }
    let expectation = match report.expected.as_deref() {
        Some([]) => Some("no skill".to_owned()),
        Some(skills) => Some(skills.join(", ")),
        None => (!report.not_skills.is_empty()).then(|| format!("not {}", report.not_skills.join(" or "))),
    };
    if let Some(expectation) = &expectation {
        let origin = report.fixture.as_ref().map(|source| format!(", as in {source}")).unwrap_or_default();
        page.text(format!("Expected {expectation}{origin}"));
    }
    for decision in &report.routers {
        describe(&mut page, decision, *decision.name == report.gated);
    }
    for cut in &report.cut {
        page.gap();
        let lost = format!(
            "The agent's budget cuts \"{}\" from what its model sees of {} ({}).",
            cut.words.join("\", \""),
            cut.skill,
            cut.source
        );
        page.warning(lost);
        let rest = if report.as_seen {
            ""
        } else {
            " The decisions above read the whole text; --as-seen routes without these words."
        };
        page.item(format!("Move them to the front of the description, or shorten others.{rest}"));
    }
    let fails = |decision: &Decision| *decision.name == report.gated && !decision.causes.is_empty();
    page.gap();
    match (expectation, &report.fixture) {
        (None, _) => page.note("If that is wrong, add --expect SKILL (or none) to see why."),
        _ if !report.routers.iter().any(fails) => return page.finish().trim_end().to_owned() + "\n",
        (_, Some(_)) if !report.shows_triggers => page.note("`routeval suggest` says what to reword, for all failing cases."),
        (_, Some(_)) => page.note("`routeval suggest` proposes a trigger edit, and verifies it."),
        (_, None) => page.note("`routeval add`, with the same arguments, makes this a fixture; `routeval suggest` then says what to change."),
    }
    page.finish()
}

fn describe(page: &mut Document, decision: &Decision, is_gated: bool) {
    let title = format!("{}{}:", decision.name, if is_gated { " (gated)" } else { "" });
    let outcome = decision.outcome.map(|outcome| format!("{outcome},")).unwrap_or_default();
    let style = if decision.outcome.is_some_and(|outcome| outcome.passed()) { GREEN } else { RED };
    page.gap();
    if let Some(error) = &decision.error {
        return page.spans(0, &[(BOLD, &title), (RED, &outcome), (PLAIN, error)]);
    }
    let fired = if decision.fired.is_empty() { "nothing".to_owned() } else { decision.fired.join(", ") };
    let threshold =
        decision.threshold.map(|threshold| format!("(threshold {threshold})")).unwrap_or_default();
    let flaky = if decision.flaky { "Repeated attempts disagreed." } else { "" };
    page.spans(
        0,
        &[
            (BOLD, &title),
            (style, &outcome),
            (PLAIN, &format!("fired {fired}")),
            (DIM, &threshold),
            (YELLOW, flaky),
        ],
    );
    let is_shown = |one: &&Contender| one.rank <= RANKS_SHOWN || one.expected || one.status == Status::Fired;
    decision.ranking.iter().filter(is_shown).for_each(|one| contender(page, one));
    for source in &decision.unseen_triggers {
        let unseen =
            format!("This rests on a trigger that no model sees ({source}). --as-seen routes without it.");
        page.styled(2, YELLOW, unseen);
    }
    for cause in &decision.causes {
        page.spans(2, &[(YELLOW, "Why:"), (PLAIN, &cause.message)]);
        page.spans(2, &[(GREEN, "Fix:"), (PLAIN, &cause.help)]);
    }
    plan(page, 2, &decision.plan);
}

fn contender(page: &mut Document, contender: &Contender) {
    let Contender { rank, skill, score, .. } = contender;
    let status = match contender.status {
        Status::Fired => "fired",
        Status::Neutral => "neutral, so set aside",
        Status::RunnerUp => "runner-up",
        Status::BelowThreshold => "below the threshold",
    };
    let score = if score.fract() == 0.0 { format!("{score}") } else { format!("{score:.3}") };
    let status = format!("({status}{})", if contender.expected { "; expected" } else { "" });
    page.spans(2, &[(PLAIN, &format!("{rank}.")), (BOLD, skill), (PLAIN, &score), (DIM, &status)]);
    for Passage { text, field, source } in &contender.evidence {
        let quoted = format!("\"{}\"", shorten(text, 120));
        page.spans(5, &[(PLAIN, &quoted), (DIM, &format!("in its {field}, {source}"))]);
    }
}

pub(super) fn plan(page: &mut Document, indent: usize, steps: &[Step]) {
    if !steps.is_empty() {
        page.styled(indent, BOLD, "Plan:");
    }
    for stage in steps.chunk_by(|a, b| a.stage == b.stage) {
        let skills: Vec<_> = stage.iter().map(|step| &*step.skill).collect();
        let together = if stage.len() > 1 { ", side by side (no event links them)" } else { "" };
        page.line(indent + 2, format!("step {}: {}{together}", stage[0].stage, skills.join(" and ")));
        for step in stage {
            for (from, event) in
                step.waits_for.iter().filter_map(|link| Some((&link.skill, link.event.as_ref()?)))
            {
                page.styled(indent + 4, DIM, format!("{} waits for {event} from {from}", step.skill));
            }
            for (hooks, when) in [
                (&step.post, format!("after {}", step.skill)),
                (&step.on_error, format!("if {} fails", step.skill)),
            ] {
                for hook in hooks {
                    let missing = if hook.loaded { "" } else { ", which is not a skill here" };
                    page.styled(indent + 4, DIM, format!("{when}: {}{missing} (hook)", hook.skill));
                }
            }
        }
    }
}
