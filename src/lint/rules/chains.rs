//! Can the events, hooks and scripts that chain skills together work?

use std::collections::BTreeMap;
use std::path::Path;

use foldhash::HashSet;

use super::{Rule, Topic};
use crate::catalog::Skill;
use crate::diagnostic::Severity::{Error, Warning};
use crate::diagnostic::{Code, Source};
use crate::lint::graph::Graph;
use crate::lint::{Checker, Finding, quoted};
use crate::text;

pub(super) const TOPIC: Topic =
    Topic { rules: &[CYCLE, UNKNOWN_HOOK, MISSING_SCRIPT, UNEMITTED, LONG], check };

/// How many skills of a cycle or chain a message names.
const NAMED_STEPS: usize = 8;

fn check(lint: &mut Checker<'_>) {
    let skills = &lint.catalog.skills;
    // Events are nodes too, after the skills: an edge from each emitter to each taker would be quadratic.
    let mut graph = Graph(vec![Vec::new(); skills.len()]);
    let mut events = BTreeMap::new();
    for (index, skill) in skills.iter().enumerate() {
        for event in skill.events_out() {
            let node = *events.entry(event.name).or_insert_with(|| {
                graph.0.push(Vec::new());
                graph.0.len() - 1
            });
            graph.0[index].push(node);
        }
    }
    for (index, skill) in skills.iter().enumerate() {
        graph.0[index].extend(hooked_skills(lint, skill));
        for event in skill.events_in() {
            if let Some(node) = events.get(event.name) {
                graph.0[*node].push(index);
                continue;
            }
            let name = event.name;
            let message = format!("`{}` takes the event {}, which no skill emits", skill.name, quoted(name));
            let hint =
                lint.hint(&format!("event {name}"), || text::did_you_mean(name, events.keys().copied()));
            lint.report(&UNEMITTED, &event.source, message)
                .help(hint + UNEMITTED.fix)
                .about(skill)
                .cause(name);
        }
        missing_script(lint, skill);
    }
    let components = graph.components();
    cycles(lint, &graph, &components);
    long_chains(lint, &graph, &components);
    lint.optional_if(!lint.scope.reads_routing_keys());
}

const UNKNOWN_HOOK: Rule = Rule {
    code: Code::UnknownHook,
    severity: Error,
    summary: "A `post` or `on_error` hook names a skill that is not loaded.",
    rationale: "The chain stops there.",
    example: "hooks:\n  post: [proofreed]",
    fix: "Correct the name, or remove the hook.",
};

fn hooked_skills(lint: &mut Checker<'_>, skill: &Skill) -> Vec<usize> {
    let (catalog, mut found) = (lint.catalog, Vec::new());
    for when in ["post", "on_error"] {
        for hook in skill.hooks(when) {
            if let Some(id) = catalog.find(hook.name) {
                found.push(id.index());
                continue;
            }
            let message = format!(
                "the `{when}` hook of `{}` names {}, which is not a loaded skill",
                skill.name,
                quoted(hook.name)
            );
            let help = lint.hint(hook.name, || catalog.did_you_mean(hook.name)) + UNKNOWN_HOOK.fix;
            lint.report(&UNKNOWN_HOOK, &hook.source, message).help(help).about(skill).cause(hook.name);
        }
    }
    found
}

const UNEMITTED: Rule = Rule {
    code: Code::UnemittedEvent,
    severity: Warning,
    summary: "A skill waits for an event that no skill emits.",
    rationale: "Nothing in the library leads to this step, so it is never ordered after another.",
    example: "events_out: [table-ready]\nevents_in: [table_ready]",
    fix: "Correct the name, or add it to the `events_out` of the skill that comes first.",
};

const MISSING_SCRIPT: Rule = Rule {
    code: Code::MissingScript,
    severity: Error,
    summary: "The script that a skill names under `run` does not exist.",
    rationale: "The step fails when its turn comes. The path is looked up from the skill's folder and from the \
                repository. Programs on PATH, absolute paths and variables are not checked, and nothing is run.",
    example: "run: python scripts/render.py    but the file is scripts/draw.py",
    fix: "Correct the path, or add the script.",
};

fn missing_script(lint: &mut Checker<'_>, skill: &Skill) {
    let base = &lint.catalog.layout.base;
    let exists =
        |path: &str| [skill.folder().as_path(), base].iter().any(|folder| folder.join(path).is_file());
    for node in skill.frontmatter.get("run").into_iter().flat_map(|run| run.items()) {
        let Some(command) = node.text().map(str::trim).filter(|command| !exists(command)) else { continue };
        if let Some(script) = script_in(command).filter(|script| !exists(script)) {
            let message = format!("`{}` runs {}, which does not exist", skill.name, quoted(script));
            lint.report(&MISSING_SCRIPT, &skill.source.at(node.line, node.column), message)
                .about(skill)
                .cause(script);
        }
    }
}

/// The relative path of the script that `command` starts, directly or through an interpreter.
fn script_in(command: &str) -> Option<&str> {
    const EXTENSIONS: [&str; 14] =
        ["sh", "bash", "zsh", "py", "js", "mjs", "cjs", "ts", "rb", "pl", "php", "lua", "ps1", "bat"];
    let pieces = command.split(['"', '\'']).enumerate();
    let words =
        pieces.flat_map(|(index, piece)| piece.split(move |c: char| index % 2 == 0 && c.is_whitespace()));
    let words =
        words.filter(|word| !word.is_empty()).map(|word| word.strip_prefix("{baseDir}/").unwrap_or(word));
    // After `cd`, the path is relative to some other folder.
    let mut words = words.take_while(|word| *word != "cd").enumerate();
    let (_, script) = words.find(|(index, word)| {
        let extension = Path::new(word).extension().and_then(|extension| extension.to_str());
        let is_program = *index == 0 && word.contains('/') && !word.starts_with('/');
        is_program || extension.is_some_and(|extension| EXTENSIONS.contains(&extension))
    })?;
    (!script.starts_with(['/', '~', '-']) && !script.contains(['$', '{', '%', ':', '*', '=']))
        .then_some(script)
}

const CYCLE: Rule = Rule {
    code: Code::ChainCycle,
    severity: Error,
    summary: "Events or hooks lead from a skill back to itself.",
    rationale: "The skills have no order, and an agent that follows the chain may never stop. Skills that are \
                all on cycles with each other are reported once.",
    example: "draft:      hooks: {post: [proofread]}\nproofread:  hooks: {post: [draft]}",
    fix: "Remove one of the events or hooks on the cycle.",
};

fn cycles(lint: &mut Checker<'_>, graph: &Graph, components: &[usize]) {
    let skills = &lint.catalog.skills;
    let mut seen = HashSet::default();
    for start in (0..skills.len()).filter(|start| seen.insert(components[*start])) {
        let Some(cycle) = graph.cycle_from(start, components) else { continue };
        let steps: Vec<_> = cycle.iter().chain([&start]).filter_map(|node| skills.get(*node)).collect();
        let source = exit(skills, start, *cycle.get(1).unwrap_or(&start));
        report_path(lint, &CYCLE, &source, "these skills form a cycle", &steps, steps.len());
    }
}

const LONG: Rule = Rule {
    code: Code::LongChain,
    severity: Warning,
    summary: "Events and hooks chain more than five skills.",
    rationale: "Each step can misroute or fail, and each loads another skill into the context. The longest \
                chain from each first skill is reported.",
    example: "fetch -> clean -> merge -> chart -> slides -> send",
    fix: "Merge some steps into one skill, or cut the chain where a user should decide.",
};

const LONGEST_CHAIN: usize = 5;

fn long_chains(lint: &mut Checker<'_>, graph: &Graph, components: &[usize]) {
    let skills = &lint.catalog.skills;
    // The skills on the longest path from each node, and that path's next node. Cycles have their own rule.
    let (mut lengths, mut onward) = (vec![0; graph.0.len()], vec![None; graph.0.len()]);
    let mut is_first = vec![true; graph.0.len()];
    for node in graph.postorder() {
        let edges = graph.0[node].iter().copied().filter(|next| components[*next] != components[node]);
        edges.clone().for_each(|next| is_first[next] = false);
        onward[node] = edges.max_by_key(|next| lengths[*next]);
        lengths[node] = usize::from(node < skills.len()) + onward[node].map_or(0, |next| lengths[next]);
    }
    for start in (0..skills.len()).filter(|start| is_first[*start] && lengths[*start] > LONGEST_CHAIN) {
        let nodes = std::iter::successors(Some(start), |node| onward[*node]);
        let steps: Vec<_> = nodes.filter_map(|node| skills.get(node)).take(NAMED_STEPS).collect();
        let opening = format!("a chain of {} skills starts here", text::thousands(lengths[start]));
        let source = exit(skills, start, onward[start].unwrap_or(start));
        report_path(lint, &LONG, &source, &opening, &steps, lengths[start]);
    }
}

/// Where the edge from a skill to the node `to` is written.
fn exit(skills: &[Skill], from: usize, to: usize) -> Source {
    skills[from].source_of(if to < skills.len() { "hooks" } else { "events_out" })
}

/// Reports a path of `len` skills by its first steps.
fn report_path(lint: &mut Checker<'_>, rule: &Rule, at: &Source, what: &str, path: &[&Skill], len: usize) {
    let steps = path.iter().copied().take(NAMED_STEPS);
    let names: Vec<_> = steps.clone().map(Skill::name).chain((len > NAMED_STEPS).then_some("...")).collect();
    steps.fold(lint.report(rule, at, format!("{what}: {}", names.join(" -> "))), Finding::about);
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_a_relative_script_is_looked_up() {
        for (command, script) in [
            ("scripts/go", Some("scripts/go")),
            ("/usr/bin/env python3 -u {baseDir}/a.py --out b.py", Some("a.py")),
            ("bash \"my scripts/a.sh\"", Some("my scripts/a.sh")),
            ("make report", None),
            ("cat out/report.txt", None),
            ("cd tools && ./a.sh", None),
            ("$HOME/a.sh", None),
            ("deno run https://example.com/a.ts", None),
        ] {
            assert_eq!(super::script_in(command), script, "{command}");
        }
    }
}
