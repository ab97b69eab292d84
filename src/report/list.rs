//! The skills as loaded.

use serde::Serialize;

use super::document::Document;
use super::terminal::{Terminal, shorten};
use crate::app::list::Inventory;
use crate::catalog::{Skill, Tier};
use crate::diagnostic::{Diagnostic, Source};
use crate::privacy::Masked;
use crate::runtime::Room;
use crate::text::{count, thousands};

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
    listed_as: Option<&'a str>,
    shown: &'a str,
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

/// Every skill, and each shadowed one that the agent lists too.
fn skills(inventory: &Inventory) -> Vec<&Skill> {
    let namesakes = inventory.catalog.shadowed.iter().filter(|skill| skill.tier == Tier::A);
    let mut skills: Vec<_> = inventory.catalog.skills.iter().chain(namesakes).collect();
    skills.sort_by_key(|skill| skill.name());
    skills
}

pub(crate) fn json(inventory: &Masked<Inventory>) -> String {
    let (catalog, shown) = (&inventory.catalog, |skill: &Skill| inventory.shown(skill));
    let skills = skills(inventory).into_iter().map(|skill| Listed {
        name: skill.bare_name(),
        id: skill.name(),
        listed_as: shown(skill).map(|shown| &*shown.name),
        shown: shown(skill).map_or("", |shown| &shown.description),
        path: &skill.source.file,
        description: &skill.description,
        triggers: skill.triggers().collect(),
        tier: skill.tier,
        trigger_sources: skill.distinct_triggers().map(|trigger| &trigger.source).collect(),
        alias: skill.alias.as_deref().filter(|alias| *alias != skill.bare_name()),
        dispatched_from: &skill.dispatched_from,
    });
    let resolvers = catalog
        .resolvers
        .iter()
        .map(|resolver| ResolverFile { path: &resolver.source.file, rows: resolver.rows.len() });
    let listing = Listing {
        version: 1,
        runtime: inventory.runtime,
        skills: skills.collect(),
        resolvers: resolvers.collect(),
        diagnostics: &catalog.diagnostics,
        room: inventory.room,
        notice: inventory.notice.as_deref(),
    };
    super::json::of(&listing, inventory.redactor())
}

/// Under a named runtime, what its model reads.
fn description(inventory: &Inventory, skill: &Skill) -> String {
    match inventory.shown(skill) {
        _ if !inventory.is_named => skill.description.clone(),
        None => format!("(not listed) {}", skill.description),
        Some(shown) if shown.unescaped.is_empty() => format!("(name only) {}", skill.description),
        Some(shown) => shown.unescaped.clone(),
    }
}

pub(crate) fn table(inventory: &Masked<Inventory>, all: bool, terminal: Terminal) -> String {
    let (catalog, skills) = (&inventory.catalog, skills(inventory));
    let mut document = Document::new(inventory, terminal);
    let names = catalog.skills.iter().map(|skill| skill.name.chars().count()).max().unwrap_or(0);
    let room = terminal.width.saturating_sub(names.clamp(5, 36) + "  tier  triggers  ".len()).max(20);
    let rows = skills.iter().map(|skill| {
        let description = inventory
            .redactor()
            .text(&description(inventory, skill))
            .split_whitespace()
            .take(room)
            .collect::<Vec<_>>()
            .join(" ");
        // Wide characters take two columns each.
        let room = if description.contains(crate::text::is_unspaced) { room / 2 } else { room };
        vec![
            skill.name.to_string(),
            format!("{:?}", skill.tier),
            skill.triggers().count().to_string(),
            shorten(&description, room).into_owned(),
        ]
    });
    document.table(&["skill", "tier", "triggers", "description"], 4, rows);
    document.diagnostics(&catalog.diagnostics, if all { usize::MAX } else { 5 });
    let in_tier = |tier| skills.iter().filter(|skill| skill.tier == tier).count();
    document.heading(format!(
        "{}: {} in the manifest (A), {} behind the resolver (B), {} in neither (C)",
        count(skills.len(), "skill"),
        in_tier(Tier::A),
        in_tier(Tier::B),
        in_tier(Tier::C),
    ));
    if let Some(Room { needed, limit, unit }) = inventory.room {
        document.text(format!(
            "Uncut, the listing takes {} of {} {unit}.",
            thousands(needed),
            thousands(limit)
        ));
    }
    if let Some(notice) = &inventory.notice {
        document.warning(notice);
    }
    for resolver in &catalog.resolvers {
        document.text(format!("{}: {}", resolver.source.file, count(resolver.rows.len(), "row")));
    }
    document.finish()
}
