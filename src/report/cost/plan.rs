//! `routeval tier` for a terminal.

use super::{close, limit, names, open};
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
    (Reason::Fixtures, "A, as fixtures would fail behind the resolver"),
    (Reason::FrequentNoRoom, "B, though in frequent use, for lack of room"),
    (Reason::NoRoom, "B, though fixtures fail there, for lack of room"),
    (Reason::Unlistable, "B, as the runtime cannot list them"),
    (Reason::Cheaper, "B, cheaper there"),
    (Reason::Off, "C, switched off already"),
    (Reason::Unreachable, "C, with no words to draft a trigger from"),
];

pub(crate) fn plan(plan: &Masked<Plan>, all: bool, terminal: Terminal) -> String {
    let (mut document, few) = (Document::new(plan, terminal), limit(all));
    open(&mut document, &plan.basis);
    document.table(&["", "before", "after"], 1, comparison(plan));
    let replay = match plan.after.routers.first() {
        Some(router) => {
            format!("Accuracy replays {} on the text that the model would see.", count(router.cases, "case"))
        }
        None => "There are no fixtures, so nothing checks that the skills are still found.".to_owned(),
    };
    document.note(format!("Turns are shared by {}. {replay}", plan.usage));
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
        document
            .note("Nobody needs these, or their descriptions do not attract the requests that they should.");
    }
    drafts(&mut document, plan, few);
    lost(&mut document, plan, few);
    close(&mut document, &plan.basis, &plan.diagnostics, all);
    document.gap();
    verdict(&mut document, plan, few);
    document.finish()
}

fn comparison(plan: &Plan) -> Vec<Vec<String>> {
    let row = |label: &str, figure: &dyn Fn(&State) -> String| {
        vec![label.to_owned(), figure(&plan.before), figure(&plan.after)]
    };
    let mut rows = vec![
        row("expected tokens per turn", &|state| thousands(state.tokens)),
        row(&format!("sent in {}", count(plan.turns.into(), "turn")), &|state| {
            thousands(state.conversation_tokens)
        }),
        row("manifest, on every turn", &|state| thousands(state.manifest_tokens)),
        row("manifest, uncapped", &|state| thousands(state.manifest_uncapped_tokens)),
        row("resolver", &|state| thousands(state.resolver_tokens)),
        row("turns that tier A leaves", &|state| percent(Some(state.resolver_share))),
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
        document.heading(format!("Lost under {}: {}", lost[0].router, count(lost.len(), "case")));
        document.list(
            lost.iter().map(|case| format!("{}:{} expects {}", case.file, case.line, case.expected)),
            few,
        );
    }
}

fn verdict(document: &mut Document, plan: &Plan, few: usize) {
    let (used, budget) = (thousands(plan.after.manifest_tokens), thousands(plan.budget));
    if !plan.within_budget {
        let has_plugins = plan.plan.iter().any(|skill| skill.reason == Reason::Plugin);
        let kinds = if has_plugins { "always-on, pinned and plugin" } else { "always-on and pinned" };
        let otherwise =
            if has_plugins { "shorten them with `routeval suggest --shorten`" } else { "pin fewer" };
        let with =
            if plan.names_tier_b && plan.after.tiers.b > 0 { "and the names of tier B" } else { "alone" };
        document.error(format!(
            "The {kinds} skills {with} take {used} tokens, over the budget of {budget}. \
             Raise --budget to {}, or {otherwise}.",
            plan.after.manifest_tokens
        ));
    }
    if !plan.after.unreachable.is_empty() {
        let which = names(plan.after.unreachable.iter().map(|name| &**name), few);
        document.error(format!("Unreachable: {which}. Give each a trigger, or pin fewer skills."));
    }
    if !plan.passed() {
        return;
    }
    let (before, after) = (thousands(plan.before.tokens), thousands(plan.after.tokens));
    let summary =
        format!("Tier A takes {used} of the {budget} tokens allowed. A turn goes from {before} to {after}.");
    let is_dearer_in_all = plan.after.conversation_tokens > plan.before.conversation_tokens;
    document.styled(
        0,
        if plan.after.tokens > plan.before.tokens || is_dearer_in_all { YELLOW } else { GREEN },
        &summary,
    );
    if plan.after.tokens > plan.before.tokens {
        document.text("That is more than today, as the plan cuts no listed skill and keeps every skill reachable. Try a lower --budget.");
    } else if is_dearer_in_all {
        document.text(format!(
            "Over {} it costs more than today, as a resolver stays once it is read. Adopt it only for shorter conversations.",
            count(plan.turns.into(), "turn")
        ));
    }
    if plan.kept_rows > 0 {
        document.text(format!(
            "The resolver also keeps {} of listed skills, {} not counted above, as only your RESOLVER.md has those \
             triggers. Move them to frontmatter to save that.",
            count(plan.kept_rows, "row"),
            count(plan.kept_row_tokens, "token")
        ));
    }
    let Some((resolver, fragments)) = plan.written.split_first() else {
        return document.text("--write DIR writes the resolver and the settings.");
    };
    document.text(format!("Wrote {resolver}: put it in the skills folder, and tell the agent to read it when no listed skill fits."));
    for (path, fragment) in fragments.iter().zip(&plan.fragments) {
        document.text(format!("Wrote {path}: merge it into {}.", fragment.merge_into));
    }
    if let Ok(agent) = Hooked::named(plan.basis.runtime) {
        document.text(format!(
            "In place of the resolver, `routeval hook install {}` offers tier B as requests need it. Merge both fragments for that.",
            agent.name
        ));
    }
    document.text(
        "Then run `routeval accept`, or `routeval check` will fail on the skills that leave the listing.",
    );
}
