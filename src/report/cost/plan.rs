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
    (Reason::Plugin, "A, because the agent cannot hide a plugin's skills"),
    (Reason::Frequent, "A, used often or cheaper to list"),
    (Reason::Fixtures, "A, because cases would fail in tier B"),
    (Reason::FrequentNoRoom, "B, used often, but the budget has no room"),
    (Reason::NoRoom, "B, to fit the budget, though some cases then fail"),
    (Reason::Unlistable, "B, because the agent cannot list them"),
    (Reason::Cheaper, "B, because a row in the resolver costs less than being listed"),
    (Reason::Off, "C, switched off already"),
    (Reason::Unreachable, "C, with no words to draft a trigger from"),
];

pub(crate) fn plan(plan: &Masked<Plan>, all: bool, terminal: Terminal) -> String {
    let (mut document, few) = (Document::new(plan, terminal), limit(all));
    verdict(&mut document, plan, few);
    document.table(&["", "before", "after"], 1, comparison(plan));
    document.note(
        "The manifest lists tier A on every turn. Tier B is in the resolver, a table of trigger phrases that the model \
         reads when no listed skill fits. Tier C is switched off.",
    );
    document.note(format!("Each skill's use is estimated from {}.", plan.usage));
    if let Some(router) = plan.after.routers.first() {
        let cases = count(router.cases, "case");
        document.note(format!("Each router was tested on {cases}, with the text that the model would see."));
    }
    if plan.after.conversation_tokens > plan.after.tokens * usize::from(plan.turns) {
        document.note(
            "Once read, the resolver stays in the conversation, so later turns cost more than the first.",
        );
    }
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
        document.note(
            "The manifest still holds the names of tier B, or the agent would refuse to load those skills.",
        );
    }
    if let Some(unused) = plan.never_fired.as_ref().filter(|unused| !unused.is_empty()) {
        document.gap();
        let which = names(unused.iter().map(|name| &**name), few.saturating_mul(4));
        document.text(format!("Never loaded ({}): {which}", thousands(unused.len())));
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
        row("tokens of an average first turn", &|state| thousands(state.tokens)),
        row(&format!("tokens sent in {}", count(plan.turns.into(), "turn")), &|state| {
            thousands(state.conversation_tokens)
        }),
        row("tokens of the manifest", &|state| thousands(state.manifest_tokens)),
        row("the same, with no budget", &|state| thousands(state.manifest_uncapped_tokens)),
        row("tokens of the resolver", &|state| thousands(state.resolver_tokens)),
        row("turns using no skill of tier A", &|state| percent(Some(state.resolver_share))),
        row("skills in A / B / C", &|state| {
            [state.tiers.a, state.tiers.b, state.tiers.c].map(thousands).join(" / ")
        }),
        row("descriptions cut or removed", &|state| thousands(state.descriptions_shortened)),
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
        let (listed, behind) = (plan.after.tiers.a, if plan.names_tier_b { plan.after.tiers.b } else { 0 });
        let kind = if has_plugins(plan) {
            "that the agent cannot hide or that you pinned"
        } else {
            "that you pinned or set as always on"
        };
        let parts = [
            (listed > 0).then(|| format!("{} {kind}", count(listed, "skill"))),
            (behind > 0)
                .then(|| format!("{} in tier B, which the agent still names", count(behind, "skill"))),
        ];
        let parts = parts.into_iter().flatten().collect::<Vec<_>>().join(", and ");
        document.error(format!("No plan fits {budget} tokens. The manifest needs {used} for {parts}."));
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
    let is_untested = plan.after.routers.is_empty() && plan.after.tiers.a < plan.before.tiers.a;
    let is_worse =
        plan.after.tokens > plan.before.tokens || is_dearer_in_all || !plan.lost.is_empty() || is_untested;
    document.styled(
        0,
        if is_worse { YELLOW } else { GREEN },
        format!(
            "With this plan, a turn on {} goes from {before} to {after} tokens on average.",
            plan.basis.runtime
        ),
    );
    let rest = if after == used {
        ""
    } else {
        " Some turns also pay for the resolver, which the budget does not count."
    };
    document.text(format!("The manifest takes {used} of the {budget} allowed.{rest}"));
    if let Some(most) = plan.lost.chunk_by(|a, b| a.router == b.router).max_by_key(|lost| lost.len()) {
        let (cases, router) = (count(most.len(), "case"), &most[0].router);
        document.text(format!("With the `{router}` router, it breaks {cases} that passed before."));
    }
    if is_untested {
        let skills = count(plan.before.tiers.a - plan.after.tiers.a, "skill");
        document.warning(format!(
            "It takes {skills} out of the manifest, and there are no cases to show that the model would still find each. \
             --pin keeps a skill listed."
        ));
    }
    if plan.after.tokens > plan.before.tokens {
        document.text(
            "That is more than today, because the plan neither drops a skill nor shortens a description.",
        );
    } else if is_dearer_in_all {
        document.text(format!(
            "Over {} it costs more than today, as a resolver stays once it is read. Adopt it only for shorter conversations.",
            count(plan.turns.into(), "turn")
        ));
    }
    if plan.kept_rows > 0 {
        document.text(format!(
            "The resolver also keeps {} for listed skills, because only your RESOLVER.md has those triggers. \
             Move them into the skills' frontmatter to save {}.",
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
             `routeval route` measures how often it offers the right skill, and how often it makes an offer that nobody needs.",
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
        // With every listed skill a plugin's, a higher budget would only plan what there is.
        match has_plugins(plan) && plan.after.tiers.a >= plan.before.tiers.a {
            true => format!("{otherwise}, or split the plugin."),
            false => format!("raise --budget to {}, or {otherwise}.", plan.after.manifest_tokens),
        }
    } else if !plan.passed() {
        "give each unreachable skill a trigger, or pin fewer skills.".to_owned()
    } else if !plan.written.is_empty() {
        let accept = command(&plan.basis, "accept", "");
        format!("merge those files and run {accept}, or `check` fails on the skills that left the manifest.")
    } else if plan.after.tokens > plan.before.tokens && plan.after.tiers.a == 0 {
        format!(
            "no plan with a resolver saves tokens here. {} prices the hook, which needs none.",
            command(&plan.basis, "cost", "")
        )
    } else if plan.after.tokens > plan.before.tokens {
        "try a lower --budget.".to_owned()
    } else {
        "add `--write plan` to save the resolver and the settings in a folder named plan.".to_owned()
    }
}
