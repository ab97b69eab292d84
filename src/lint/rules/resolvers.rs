//! Do the resolvers say what the skills say?

use foldhash::HashSet;

use super::{Rule, Topic};
use crate::catalog::resolver::Resolver;
use crate::catalog::{Catalog, Origin, Skill, Trigger};
use crate::diagnostic::Code;
use crate::diagnostic::Severity::{Note, Warning};
use crate::lint::{Checker, listed, quoted, rule_scope};
use crate::text;

pub(super) const TOPIC: Topic = Topic { rules: &[EMPTY, DISPATCH, MISSING_ROW, DRIFT, UNLISTED], check };

fn check(lint: &mut Checker<'_>) {
    let catalog = lint.catalog;
    for resolver in &catalog.resolvers {
        empty(lint, resolver);
        dangling_dispatches(lint, resolver);
    }
    let main = rule_scope::main_resolver(catalog);
    for (id, skill) in catalog.skills() {
        let (own, in_rows): (Vec<_>, Vec<_>) =
            skill.triggers.iter().partition(|trigger| trigger.origin == Origin::Frontmatter);
        if own.is_empty() || lint.always_on.contains(&id) {
            continue;
        }
        if in_rows.is_empty() {
            main.into_iter().for_each(|resolver| missing_row(lint, skill, own[0], resolver));
        } else if !drift(lint, skill, &own, &in_rows) {
            unlisted(lint, skill, &own, &in_rows);
        }
    }
}

const EMPTY: Rule = Rule {
    code: Code::EmptyResolver,
    severity: Warning,
    summary: "A file looks like a resolver, but no row of it can be read.",
    rationale: "Its routes go untested. This covers every RESOLVER.md, and an AGENTS.md with a heading or table \
                about triggers or skill routing, followed by the name of a skill, where requests are \
                matched against triggers.",
    example: "## Skill routing\nFor presents, use gift-advisor.",
    fix: "Write rows as | \"a phrase\" | `skills/NAME/SKILL.md` | or as `- **NAME**: a phrase | another`.",
};

fn empty(lint: &mut Checker<'_>, resolver: &Resolver) {
    if !resolver.rows.is_empty() {
        return;
    }
    if let Some(line) = routing_section(resolver, lint.catalog).or(resolver.is_dedicated().then_some(1)) {
        let message = "this looks like a resolver, but it has no row that leads from a phrase to a skill";
        // An agent's model reads prose about skills well enough. Only a matcher needs rows.
        let applies = lint.scope.matches_triggers(lint.catalog);
        lint.report(&EMPTY, &resolver.source.at(line, 1), message).optional_if(!applies);
    }
}

const DISPATCH: Rule = Rule {
    code: Code::DanglingDispatch,
    severity: Warning,
    summary: "A `(dispatcher for: ...)` list names a skill that is not loaded.",
    rationale: "The agent is sent on to a skill that it will not find.",
    example: "- trips → `trip-planner` (dispatcher for: flight-traker)",
    fix: "Correct the name, or take it out of the list.",
};

fn dangling_dispatches(lint: &mut Checker<'_>, resolver: &Resolver) {
    let catalog = lint.catalog;
    for row in &resolver.rows {
        let unknown: Vec<_> = row.dispatches.iter().filter(|name| catalog.find(name).is_none()).collect();
        if let Some(first) = unknown.first() {
            let more =
                if unknown.len() > 1 { format!(" and {} more", unknown.len() - 1) } else { String::new() };
            let message = format!("this row dispatches to `{first}`{more}, which the library lacks");
            let help = format!("{}{}", catalog.did_you_mean(first), DISPATCH.fix);
            lint.report(&DISPATCH, &resolver.source.at(row.line, 1), message).help(help);
        }
    }
}

/// The line of the first heading or table header about routing whose section names a skill.
fn routing_section(resolver: &Resolver, catalog: &Catalog) -> Option<u32> {
    let mut opened = None;
    for line in text::lines(&resolver.text) {
        let lower = line.text.to_lowercase();
        let has = |words: &[&str]| words.iter().any(|word| lower.contains(word));
        let is_about_routing =
            has(&["trigger", "resolver"]) || (has(&["skill"]) && has(&["rout", "dispatch"]));
        let mut words = line.text.split(|c: char| !c.is_alphanumeric() && !matches!(c, '-' | '_'));
        if is_about_routing && opened.is_none() && line.text.starts_with(['#', '|']) {
            opened = Some(line.number);
        } else if opened.is_some() && words.any(|word| catalog.find(word).is_some()) {
            return opened;
        } else if line.text.starts_with('#') && !is_about_routing {
            opened = None;
        }
    }
    None
}

const MISSING_ROW: Rule = Rule {
    code: Code::MissingRow,
    severity: Warning,
    summary: "A skill has frontmatter triggers, but no resolver row.",
    rationale: "No agent puts frontmatter triggers in the manifest, so an agent that reads the resolver never \
                sees them. It applies when the library has a RESOLVER.md, or an AGENTS.md that covers most skills.",
    example: "triggers: [gift idea]    and RESOLVER.md does not mention gift-advisor",
    fix: "Add a row for the skill.",
};

fn missing_row(lint: &mut Checker<'_>, skill: &Skill, first: &Trigger, resolver: &Resolver) {
    if skill.dispatched_from.is_empty() {
        let message = format!("`{}` has triggers, but no row in {}", skill.name, resolver.source.file);
        let help =
            format!("Add one, such as: | {} | `skills/{}/SKILL.md` |", quoted(&first.phrase), skill.name);
        lint.report(&MISSING_ROW, &first.source, message).help(help).about(skill).merged();
    }
}

const DRIFT: Rule = Rule {
    code: Code::ResolverDrift,
    severity: Warning,
    summary: "A resolver gives a skill a phrase that its frontmatter triggers lack.",
    rationale: "The phrase routes for an agent that reads the resolver, and not for one that reads the \
                frontmatter: usually one of the two was edited alone. A phrase that contains a frontmatter \
                trigger is fine, and so is a skill with no frontmatter triggers.",
    example: "triggers: [gift idea]\n| \"gift idea\", \"housewarming\" | `skills/gift-advisor/SKILL.md` |",
    fix: "Add the phrase to the skill's `triggers`, or remove it from the row.",
};

fn drift(lint: &mut Checker<'_>, skill: &Skill, own: &[&Trigger], in_rows: &[&Trigger]) -> bool {
    let exact: Vec<_> =
        in_rows.iter().copied().filter(|trigger| trigger.origin == Origin::Resolver).collect();
    let strays = not_covered(&exact, own);
    let Some(first) = strays.first() else { return false };
    let message =
        format!("the frontmatter of `{}` ({}) lacks {}", skill.name, own[0].source, phrases(&strays));
    lint.report(&DRIFT, &first.source, message).about(skill);
    true
}

const UNLISTED: Rule = Rule {
    code: Code::AbridgedRow,
    severity: Note,
    summary: "A skill's resolver rows leave out some of its frontmatter triggers.",
    rationale: "An agent that reads only the resolver never sees those phrases. Many resolvers are abridged on \
                purpose, to save tokens.",
    example: "triggers: [gift idea, housewarming]\n| \"gift idea\" | `skills/gift-advisor/SKILL.md` |",
    fix: "Add the phrases to the row, unless it is meant as a summary.",
};

fn unlisted(lint: &mut Checker<'_>, skill: &Skill, own: &[&Trigger], in_rows: &[&Trigger]) {
    let left_out = not_covered(own, in_rows);
    if let Some(first) = left_out.first() {
        let message =
            format!("the row of `{}` ({}) lacks {}", skill.name, in_rows[0].source, phrases(&left_out));
        lint.report(&UNLISTED, &first.source, message).about(skill).merged();
    }
}

/// The distinct `triggers` on which none of `others` would fire.
fn not_covered<'a>(triggers: &[&'a Trigger], others: &[&Trigger]) -> Vec<&'a Trigger> {
    /// Beyond this many, only equal phrases count, so that one huge skill costs linear time.
    const SEARCHED: usize = 500;
    let others = others.iter().map(|other| other.normalized.as_str()).filter(|other| !other.is_empty());
    let keys: Vec<_> = others.clone().take(SEARCHED).map(text::phrase_key).collect();
    let mut seen: HashSet<&str> = others.chain([""]).collect();
    let is_stray = |trigger: &&'a Trigger| {
        seen.insert(&trigger.normalized) && {
            let key = text::phrase_key(&trigger.normalized);
            !keys.iter().any(|other| key.contains(other))
        }
    };
    triggers.iter().copied().filter(is_stray).collect()
}

fn phrases(triggers: &[&Trigger]) -> String {
    listed(triggers.iter().map(|trigger| quoted(&trigger.phrase)), triggers.len())
}
