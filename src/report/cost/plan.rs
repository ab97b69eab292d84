//! `routeval tier` for a terminal.

use super::{close, command, limit, names};
use crate::cost::plan::{Plan, Reason, State};
use crate::privacy::Masked;
use crate::report::document::Document;
use crate::report::terminal::{DIM, GREEN, Terminal, YELLOW};
use crate::runtime::hook::Hooked;
use crate::text::{count, percent, thousands};

const REASONS: [(Reason, &str); 11] = [
    (Reason::AlwaysOn, "A, always on"),
    (Reason::Pinned, "A, pinned"),
    (Reason::Plugin, "A, as no setting overrides a plugin's skill"),
    (Reason::Frequent, "A, in frequent use"),
    (Reason::Fixtures, "A, as cases would fail behind the resolver"),
    (Reason::FrequentNoRoom, "B, though in frequent use, for lack of room"),
    (Reason::NoRoom, "B, though cases fail there, for lack of room"),
    (Reason::Unlistable, "B, as the agent cannot list them"),
    (Reason::Cheaper, "B, as they cost less there"),
    (Reason::Off, "C, switched off already"),
    (Reason::Unreachable, "C, with no words to draft a trigger from"),
];

pub(crate) fn plan(plan: &Masked<Plan>, all: bool, terminal: Terminal) -> String {
    let (mut document, few) = (Document::new(plan, terminal), limit(all));
    verdict(&mut document, plan, few);
    document.table(&["", "before", "after"], 1, comparison(plan));
    let replay = match plan.after.routers.first() {
        Some(router) => {
            format!("Accuracy is of {}, on the text that the model would see.", count(router.cases, "case"))
        }
        None => "There are no cases, so nothing checks that the skills are still found.".to_owned(),
    };
    document.note(format!(
        "Tier A is in the manifest, B is behind the resolver, a table of triggers that is read on demand, and C is \
         off. Each skill's use is estimated by {}. {replay}",
        plan.usage
    ));
    document.gap();
    for (reason, label) in REASONS {
        let mut skills: Vec<_> = plan.plan.iter().filter(|skill| skill.reason == reason).collect();
        if matches!(reason, Reason::Frequent | Reason::FrequentNoRoom) {
            skills.sort_by(|a, b| b.share_of_turns.total_cmp(&a.share_of_turns));
        }
        let skills: Vec<_> = skills.into_iter().map(|skill| &*skill.name).collect();
        if !skills.is_empty() {
            document.text(format!("Tier {label} ({}): {}", thousands(skills.len()), names(skills, few)));
        }
    }
    if plan.names_tier_b && plan.after.tiers.b > 0 {
        document.note("Tier B stays listed by name, or the agent would refuse to load it. The manifest counts those names.");
    }
    if let Some(unused) = plan.never_fired.as_ref().filter(|unused| !unused.is_empty()) {
        document.gap();
        let which = names(unused.iter().map(|name| &**name), few.saturating_mul(4));
        document.text(format!("Never fired ({}): {which}", thousands(unused.len())));
        document.note("Either nobody needs these, or their descriptions miss the requests.");
    }
    drafts(&mut document, plan, few);
    lost(&mut document, plan, few);
    close(&mut document, &plan.basis, &plan.diagnostics, all);
    written(&mut document, plan);
    document.next(next(plan));
    document.finish()
}

fn comparison(plan: &Plan) -> Vec<Vec<String>> {
    let row = |label: &str, figure: &dyn Fn(&State) -> String| {
        vec![label.to_owned(), figure(&plan.before), figure(&plan.after)]
    };
    let mut rows = vec![
        row("tokens a turn, on average", &|state| thousands(state.tokens)),
        row(&format!("tokens sent in {}", count(plan.turns.into(), "turn")), &|state| {
            thousands(state.conversation_tokens)
        }),
        row("tokens of the manifest", &|state| thousands(state.manifest_tokens)),
        row("  before the agent's budget", &|state| thousands(state.manifest_uncapped_tokens)),
        row("tokens of the resolver", &|state| thousands(state.resolver_tokens)),
        row("turns with no listed skill", &|state| percent(Some(state.resolver_share))),
        row("skills in A / B / C", &|state| {
            [state.tiers.a, state.tiers.b, state.tiers.c].map(thousands).join(" / ")
        }),
        row("descriptions shortened", &|state| thousands(state.descriptions_shortened)),
        row("skills unreachable", &|state| thousands(state.unreachable.len())),
    ];
    for (index, router) in plan.after.routers.iter().enumerate() {
        rows.push(row(&format!("accuracy, {}", router.name), &|state| {
            percent(state.routers[index].accuracy)
        }));
        if router.errors + plan.before.routers[index].errors > 0 {
            rows.push(row(&format!("errors, {}", router.name), &|state| {
                thousands(state.routers[index].errors)
            }));
        }
    }
    rows
}

fn drafts(document: &mut Document, plan: &Plan, few: usize) {
    let drafted: Vec<_> = plan.plan.iter().filter(|skill| !skill.draft_triggers.is_empty()).collect();
    if drafted.is_empty() {
        return;
    }
    document.heading(format!("Draft triggers for {} that had none", count(drafted.len(), "skill")));
    for skill in drafted.iter().take(few) {
        document.item(format!("{}: {}", skill.name, skill.draft_triggers.join(" | ")));
    }
    document.styled(2, DIM, "They are cut from the descriptions. Rewrite them as users would ask.");
}

fn lost(document: &mut Document, plan: &Plan, few: usize) {
    for lost in plan.lost.chunk_by(|a, b| a.router == b.router) {
        document.heading(format!(
            "No longer passing under {}: {}",
            lost[0].router,
            count(lost.len(), "case")
        ));
        document.list(
            lost.iter().map(|case| format!("{}:{} expects {}", case.file, case.line, case.expected)),
            few,
        );
    }
}

fn has_plugins(plan: &Plan) -> bool {
    plan.plan.iter().any(|skill| skill.reason == Reason::Plugin)
}

fn verdict(document: &mut Document, plan: &Plan, few: usize) {
    let (used, budget) = (thousands(plan.after.manifest_tokens), thousands(plan.budget));
    if !plan.within_budget {
        let kinds = if has_plugins(plan) { "always-on, pinned and plugin" } else { "always-on and pinned" };
        let with =
            if plan.names_tier_b && plan.after.tiers.b > 0 { "and the names of tier B" } else { "alone" };
        document.error(format!("No plan fits {budget} tokens. The {kinds} skills {with} take {used}."));
    }
    if !plan.after.unreachable.is_empty() {
        let which = names(plan.after.unreachable.iter().map(|name| &**name), few);
        document.error(format!("Unreachable under this plan: {which}."));
    }
    if !plan.passed() {
        return;
    }
    let (before, after) = (thousands(plan.before.tokens), thousands(plan.after.tokens));
    let is_dearer_in_all = plan.after.conversation_tokens > plan.before.conversation_tokens;
    let is_worse = plan.after.tokens > plan.before.tokens || is_dearer_in_all || !plan.lost.is_empty();
    document.styled(
        0,
        if is_worse { YELLOW } else { GREEN },
        format!(
            "With this plan, a turn on {} goes from {before} to {after} tokens. The manifest takes {used} of the \
             {budget} allowed.",
            plan.basis.runtime
        ),
    );
    if let Some(most) = plan.lost.chunk_by(|a, b| a.router == b.router).max_by_key(|lost| lost.len()) {
        document.text(format!("Under {}, it loses {}.", most[0].router, count(most.len(), "case")));
    }
    if plan.after.tokens > plan.before.tokens {
        document.text(
            "That is more than today, as the plan cuts no listed skill and keeps every skill reachable.",
        );
    } else if is_dearer_in_all {
        document.text(format!(
            "Over {} it costs more than today, as a resolver stays once it is read. Adopt it only for shorter conversations.",
            count(plan.turns.into(), "turn")
        ));
    }
    if plan.kept_rows > 0 {
        document.text(format!(
            "The resolver also keeps {} of listed skills, as only your RESOLVER.md has those triggers. They cost {} \
             more, which moving them to frontmatter saves.",
            count(plan.kept_rows, "row"),
            count(plan.kept_row_tokens, "token")
        ));
    }
}

fn written(document: &mut Document, plan: &Plan) {
    let Some((resolver, fragments)) = plan.written.split_first() else { return };
    document.gap();
    document.text(format!("Wrote {resolver}: put it in the skills folder, and tell the agent to read it when no listed skill fits."));
    for (path, fragment) in fragments.iter().zip(&plan.fragments) {
        document.text(format!("Wrote {path}: merge it into {}.", fragment.merge_into));
    }
    if let Ok(agent) = Hooked::named(plan.basis.runtime) {
        document.note(format!(
            "In place of the resolver, `routeval hook install {}` offers tier B as requests need it. \
             `routeval route` measures how often it offers the right skill, and how often it speaks on everyday prompts.",
            agent.name
        ));
    }
}

fn next(plan: &Plan) -> String {
    if !plan.within_budget {
        let otherwise = match has_plugins(plan) {
            true => format!("shorten descriptions with {}", command(&plan.basis, "suggest", "--shorten")),
            false => "pin fewer skills".to_owned(),
        };
        format!("raise --budget to {}, or {otherwise}.", plan.after.manifest_tokens)
    } else if !plan.passed() {
        "give each unreachable skill a trigger, or pin fewer skills.".to_owned()
    } else if !plan.written.is_empty() {
        let accept = command(&plan.basis, "accept", "");
        format!("merge those files and run {accept}, or `check` fails on the skills that left the manifest.")
    } else if plan.after.tokens > plan.before.tokens {
        "try a lower --budget.".to_owned()
    } else {
        "add --write DIR to write the resolver and the settings.".to_owned()
    }
}
