//! Each router's decision on one request.

use super::case::what_it_did;
use super::document::Document;
use crate::app::explain::Report;
use crate::catalog::Citation;
use crate::improve::explain::{Contender, Decision, Status, Step};
use crate::privacy::Masked;
use crate::record::Outcome;
use crate::report::terminal::{BOLD, DIM, GREEN, PLAIN, Terminal, YELLOW, shorten};

/// Below this rank, only an expected or a fired skill is shown. JSON has five.
const RANKS_SHOWN: usize = 3;

pub(crate) fn table(report: &Masked<Report>, terminal: Terminal) -> String {
    let mut page = Document::new(report, terminal);
    let gated = report.routers.iter().find(|decision| *decision.name == report.gated);
    let lead = gated.or(report.routers.first());
    lead.inspect(|decision| page.heading(answer(decision)));
    page.text(format!("\"{}\"", shorten(&report.text, 400)));
    if let Some(turn) = report.before.last() {
        let turn = shorten(&turn.text, 200);
        page.note(format!("Its case has it after \"{turn}\". Offline routers do not read earlier turns."));
    }
    if report.masked {
        page.note("Private text is hidden here (--reveal shows it), but was routed as typed.");
    }
    let expectation = match report.expected.as_deref() {
        Some([]) => Some(report.kind.say("no skill")),
        Some(skills) => Some(skills.join(", ")),
        None => (!report.not_skills.is_empty()).then(|| format!("not {}", report.not_skills.join(" or "))),
    };
    if let Some(expectation) = &expectation {
        let origin = report.fixture.as_ref().map(|source| format!(", as in {source}")).unwrap_or_default();
        page.text(format!("Expected {expectation}{origin}"));
    }
    lead.inspect(|decision| describe(&mut page, decision));
    let others = report.routers.iter().filter(|other| lead.is_some_and(|lead| lead.name != other.name));
    let (in_full, in_brief): (Vec<_>, Vec<_>) =
        others.partition(|other| report.are_named || other.stored || other.error.is_some());
    for decision in in_full {
        page.heading(answer(decision));
        describe(&mut page, decision);
    }
    // Such as `trigger`, in a library without triggers.
    let has_news =
        |other: &&Decision| report.shows_triggers || other.threshold.is_some() || !other.fired.is_empty();
    let in_brief: Vec<_> = in_brief.into_iter().filter(has_news).collect();
    if !in_brief.is_empty() {
        page.heading("Other routers (--router NAME explains one):");
        in_brief.iter().for_each(|other| page.item(format!("{} {}.", other.name, what_came(other))));
    }
    // An agent that sends no descriptions has no use for a shorter one.
    for cut in report.cut.iter().filter(|_| report.notice.is_none()) {
        page.gap();
        let lost = format!(
            "The agent's budget cuts \"{}\" from what its model sees of {} ({}).",
            cut.words.join("\", \""),
            cut.skill,
            cut.source
        );
        page.warning(lost);
        let rest = if report.reads_cut_text {
            ""
        } else {
            " The decisions above read the whole text; --as-seen routes without these words."
        };
        let remedy = match cut.is_whole {
            true => "It drops that whole description, for lack of room.",
            false => "Shorten other descriptions to make room, or move these words to the front of this one.",
        };
        page.item(format!("{remedy}{rest}"));
    }
    page.gap();
    report.notice.iter().for_each(|notice| page.warning(notice));
    for skill in &report.uninstalled {
        page.note(format!(
            "The agent does not load {skill}, so it is tested as if installed. `routeval check` says why."
        ));
    }
    if report.absent_rivals > 0 {
        page.note(format!(
            "The ranking leaves out {} that the agent does not load. `routeval check` says why.",
            crate::text::count(report.absent_rivals, "skill")
        ));
    }
    for router in &report.stale {
        page.note(format!(
            "The stored answer of {router} is stale. `routeval run --router {router}` renews it."
        ));
    }
    if report.is_gated_a_proxy
        && report.routers.iter().all(|decision| !decision.stored)
        && !report.kind.is_tool()
    {
        page.note(format!(
            "{} only stands in for your agent. To ask the agent, add --router {}.",
            report.gated, report.agent
        ));
    }
    page.next(next_step(report, expectation.is_some()));
    page.finish()
}

fn next_step(report: &Report, has_expectation: bool) -> String {
    let fails = |decision: &Decision| *decision.name == report.gated && !decision.causes.is_empty();
    let reads_descriptions = report.notice.is_none();
    let mut causes = report.routers.iter().flat_map(|decision| &decision.causes);
    let is_unreachable = causes.any(|cause| cause.code == "unreachable");
    match (has_expectation, report.is_kept, &report.failing_model) {
        _ if is_unreachable => {
            "do as the fix says; no wording helps a skill that the model cannot reach.".to_owned()
        }
        (_, true, Some(router)) if !report.kind.is_tool() && reads_descriptions => {
            format!(
                "`routeval suggest --descriptions --router {router}` redrafts the descriptions that it fails on."
            )
        }
        (false, ..) => format!(
            "if that is wrong, repeat the command with --expect {} (or --expect none) to see why.",
            report.kind.to_string().to_uppercase()
        ),
        (_, false, _) => {
            let first = report
                .conversion
                .as_ref()
                .map(|command| format!("convert the other tool's cases with `{command}`, and then "));
            format!(
                "to keep this as a case, {}repeat the command with `add` in place of `explain`.",
                first.unwrap_or_default()
            )
        }
        _ if !report.routers.iter().any(fails) => "`routeval run` replays all the cases.".to_owned(),
        _ if report.kind.is_tool() => {
            "reword it in the server, then save the tools with `routeval import --mcp COMMAND`.".to_owned()
        }
        _ if report.shows_triggers => {
            "`routeval suggest` proposes a trigger edit, and verifies it.".to_owned()
        }
        _ if reads_descriptions => {
            "`routeval suggest` says what to reword, for all failing cases.".to_owned()
        }
        _ => super::suggest::SEND_DESCRIPTIONS.to_owned(),
    }
}

fn answer(decision: &Decision) -> String {
    let stored = if decision.stored { " (stored answer)" } else { "" };
    format!("The {} router {}{stored}", decision.name, what_came(decision))
}

fn what_came(decision: &Decision) -> String {
    let judgement = match decision.outcome.map(|outcome| outcome.passed()) {
        _ if decision.error.is_some() => return "ended in an error".to_owned(),
        Some(true) if decision.outcome == Some(Outcome::Unjudged) => ", which is a right start",
        Some(true) => ", which is right",
        Some(false) => ", which is wrong",
        None => "",
    };
    format!("{}{judgement}", fired(decision))
}

fn fired(decision: &Decision) -> String {
    match (&decision.fired[..], decision.ending) {
        (fired, ending @ Some(_)) => what_it_did(fired, ending),
        ([], None) => "fired nothing".to_owned(),
        (fired, None) => format!("fired {}", fired.join(", ")),
    }
}

/// The reasons for a decision, under its heading.
fn describe(page: &mut Document, decision: &Decision) {
    page.gap();
    decision.error.iter().for_each(|error| page.error(error));
    if decision.flaky {
        page.warning("Repeated attempts disagreed.");
    }
    for cause in &decision.causes {
        page.labelled(YELLOW, "Why:", &cause.message);
        page.labelled(GREEN, "Fix:", &cause.help);
    }
    if !decision.ranking.is_empty() {
        let bar = decision.threshold.map(|threshold| format!(" (the threshold to fire is {threshold})"));
        page.heading(format!("Best matches{}:", bar.unwrap_or_default()));
    }
    let is_shown = |one: &&Contender| one.rank <= RANKS_SHOWN || one.expected || one.status == Status::Fired;
    decision.ranking.iter().filter(is_shown).for_each(|one| contender(page, one, decision.threshold));
    for source in &decision.unseen_triggers {
        let unseen =
            format!("This rests on a trigger that no model sees ({source}). --as-seen routes without it.");
        page.styled(2, YELLOW, unseen);
    }
    plan(page, 2, &decision.plan);
}

fn contender(page: &mut Document, contender: &Contender, threshold: Option<f32>) {
    let Contender { rank, skill, score, .. } = contender;
    let status = match contender.status {
        Status::Fired => "fired",
        Status::Neutral => "allowed to fire too, so not counted",
        Status::RunnerUp => "runner-up",
        Status::BelowThreshold => "below the threshold",
    };
    // A score below the threshold must not look equal to it.
    let is_near = threshold.is_some_and(|bar| *score < bar && format!("{score:.3}") == format!("{bar:.3}"));
    let digits = if is_near { 5 } else { 3 };
    let score = if score.fract() == 0.0 { format!("{score}") } else { format!("{score:.digits$}") };
    let status = format!("({status}{})", if contender.expected { "; expected" } else { "" });
    page.spans(
        2,
        &[(PLAIN, &format!("{rank}.")), (BOLD, skill), (PLAIN, "scores"), (PLAIN, &score), (DIM, &status)],
    );
    for Citation { text, field, source, redirect_from } in &contender.evidence {
        let field = field.in_words(redirect_from.as_deref());
        let quoted = format!("\"{}\"", shorten(text, 120));
        page.spans(5, &[(PLAIN, &quoted), (DIM, &format!("in {field}, {source}"))]);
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
