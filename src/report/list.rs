//! The skills as loaded.

use serde::Serialize;

use super::document::Document;
use super::terminal::{Terminal, shorten};
use crate::app::list::Inventory;
use crate::catalog::{Kind, Skill, Tier};
use crate::diagnostic::{Diagnostic, Source};
use crate::library::Shown;
use crate::privacy::Masked;
use crate::runtime::Installation;
use crate::runtime::Room;
use crate::text::count;

#[derive(Serialize)]
struct Listing<'a> {
    version: u32,
    runtime: &'static str,
    skills: Vec<Listed<'a>>,
    resolvers: Vec<ResolverFile<'a>>,
    diagnostics: &'a [Diagnostic],
    #[serde(skip_serializing_if = "Option::is_none")]
    room: Option<Room>,
    #[serde(skip_serializing_if = "Option::is_none")]
    notice: Option<&'a str>,
}

#[derive(Serialize)]
struct Listed<'a> {
    name: &'a str,
    id: &'a str,
    kind: Kind,
    /// These two are exactly as sent, with escapes.
    listed_as: Option<String>,
    shown: String,
    path: &'a str,
    description: &'a str,
    triggers: Vec<&'a str>,
    tier: Tier,
    /// Where each of `triggers` is first written.
    trigger_sources: Vec<&'a Source>,
    #[serde(skip_serializing_if = "Option::is_none")]
    alias: Option<&'a str>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    dispatched_from: &'a [Source],
}

#[derive(Serialize)]
struct ResolverFile<'a> {
    path: &'a str,
    rows: usize,
}

/// Every skill, and each shadowed one that the agent lists too, with its entry in the manifest.
fn skills<'a>(Inventory { catalog, view, .. }: &'a Inventory) -> Vec<(&'a Skill, Option<&'a Shown>)> {
    let listed = view.skills().filter(|(_, shown)| shown.visibility.is_listed());
    // Two plugins may share a file, and two files an id. The agent may also have its own id for a file.
    let listed: foldhash::HashMap<_, _> = listed
        .map(|(skill, shown)| {
            let is_known = catalog.with_id(&skill.name).is_some();
            ((is_known.then_some(&skill.name), &skill.source.file), shown)
        })
        .collect();
    let namesakes = catalog.shadowed.iter().filter(|skill| skill.tier == Tier::A);
    let mut skills: Vec<_> = catalog.skills.iter().chain(namesakes).collect();
    skills.sort_by_key(|skill| (skill.is_subagent(), skill.name()));
    let with_entry = |skill: &'a Skill| {
        let Skill { name, source, .. } = skill;
        (skill, [Some(name), None].into_iter().find_map(|id| listed.get(&(id, &source.file)).copied()))
    };
    skills.into_iter().map(with_entry).collect()
}

pub(crate) fn json(inventory: &Masked<Inventory>) -> String {
    let Inventory { catalog, view, .. } = &**inventory;
    let skills = skills(inventory).into_iter().map(|(skill, shown)| Listed {
        name: skill.bare_name(),
        id: skill.name(),
        kind: skill.kind,
        listed_as: shown.map(|shown| view.runtime.escaped_for(skill, &shown.name)),
        shown: shown.map(|shown| view.runtime.escaped_for(skill, &shown.description)).unwrap_or_default(),
        path: &skill.source.file,
        description: &skill.description,
        triggers: skill.triggers().collect(),
        tier: skill.tier,
        trigger_sources: skill.distinct_triggers().map(|trigger| &trigger.source).collect(),
        alias: skill.alias.as_deref().filter(|alias| *alias != skill.bare_name() && !skill.kind.is_tool()),
        dispatched_from: &skill.dispatched_from,
    });
    let resolvers = catalog
        .resolvers
        .iter()
        .map(|resolver| ResolverFile { path: &resolver.source.file, rows: resolver.rows.len() });
    let listing = Listing {
        version: 1,
        runtime: view.name(),
        skills: skills.collect(),
        resolvers: resolvers.collect(),
        diagnostics: &catalog.diagnostics,
        room: view.sent().room,
        notice: view.sent().notice.as_deref(),
    };
    super::json::of(&listing, inventory.redactor())
}

/// Under a named runtime, what its model reads.
fn description(inventory: &Inventory, skill: &Skill, shown: Option<&Shown>) -> String {
    match shown {
        _ if !inventory.is_named => skill.description.clone(),
        None => format!("(not listed) {}", skill.description),
        Some(shown) if shown.description.is_empty() => format!("(name only) {}", skill.description),
        Some(shown) => shown.description.clone(),
    }
}

pub(crate) fn table(inventory: &Masked<Inventory>, all: bool, terminal: Terminal) -> String {
    let (catalog, skills) = (&inventory.catalog, skills(inventory));
    let mut document = Document::new(inventory, terminal);
    let in_tier = |tier| skills.iter().filter(|(skill, _)| skill.tier == tier).count();
    // A column that would say the same of every skill is left out.
    let has_tiers = !catalog.layout.is_tools && in_tier(Tier::A) < skills.len();
    let has_triggers = catalog.with_triggers() > 0;
    let kind = catalog.kind().to_string();
    let titles =
        [Some(&*kind), has_tiers.then_some("tier"), has_triggers.then_some("triggers"), Some("description")];
    let titles: Vec<_> = titles.into_iter().flatten().collect();
    let names = skills.iter().map(|(skill, _)| skill.name.chars().count()).max().unwrap_or(0).max(kind.len());
    let between: usize = titles[1..titles.len() - 1].iter().map(|title| title.len() + 2).sum();
    let room = terminal.width.saturating_sub(names + between + 2).max("description".len());
    let rows = skills.iter().map(|(skill, shown)| {
        let whole = description(inventory, skill, *shown);
        let description =
            inventory.redactor().text(&whole).split_whitespace().take(room).collect::<Vec<_>>().join(" ");
        // Wide characters take two columns each.
        let room = if description.contains(crate::text::is_unspaced) { room / 2 } else { room };
        let cells = [
            Some(skill.name.to_string()),
            has_tiers.then(|| format!("{:?}", skill.tier)),
            has_triggers.then(|| skill.triggers().count().to_string()),
            Some(shorten(&description, room).into_owned()),
        ];
        cells.into_iter().flatten().collect()
    });
    let subagents = catalog.subagents().len();
    let entries = super::cells::entries(catalog.kind(), skills.len() - subagents, subagents);
    match catalog.layout.is_tools {
        true => document.heading(entries),
        false if has_tiers => {
            let is_listed = |(skill, shown): &&(&Skill, Option<&Shown>)| {
                skill.tier == Tier::A && (shown.is_some() || !inventory.is_named || skill.is_subagent())
            };
            let listed = skills.iter().filter(is_listed).count();
            document.heading(format!("{entries}, of which the agent lists {listed} in all"));
            let [behind, hidden] = [Tier::B, Tier::C].map(in_tier);
            document.note(format!(
                "Tier A is for the manifest. Tier B ({behind}) is reached only on demand, as through a resolver. \
                 Tier C ({hidden}) is hidden from the model."
            ));
        }
        false => document.heading(entries),
    }
    let (sent, agent) = (inventory.view.sent(), inventory.view.name());
    let is_unloaded = |skill: &Skill| {
        skill.is_skill() && skill.tier == Tier::A && inventory.view.catalog.find(skill.bare_name()).is_none()
    };
    let unloaded = skills.iter().filter(|(skill, shown)| shown.is_none() && is_unloaded(skill)).count();
    if unloaded > 0 {
        document.warning(format!(
            "{agent} does not load {unloaded} of them. The findings below the table say why."
        ));
    }
    let commands = skills.iter().filter(|(skill, _)| skill.is_command()).count();
    if commands > 0 {
        document.text(format!(
            "The list includes {}, which {agent} treats as skills.",
            count(commands, "command")
        ));
    }
    sent.room.inspect(|room| {
        document.text(super::paid::uncut(*room, Installation::tightest(&sent.installations).as_deref()))
    });
    sent.notice.iter().for_each(|notice| document.warning(notice));
    for resolver in catalog.resolvers.iter().filter(|file| file.is_dedicated() || !file.rows.is_empty()) {
        document.text(format!("Resolver {}: {}", resolver.source.file, count(resolver.rows.len(), "row")));
    }
    document.gap();
    document.table(&titles, titles.len(), rows);
    document.diagnostics(&catalog.diagnostics, if all { usize::MAX } else { 5 });
    document.gap();
    document.next("`routeval check` looks for faults, and shows what the agent pays.");
    document.finish()
}
