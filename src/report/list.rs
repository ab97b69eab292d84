//! The skills as loaded.

use serde::Serialize;

use super::terminal::{Terminal, shorten};
use crate::catalog::{Catalog, Tier};
use crate::diagnostic::{Diagnostic, Source};
use crate::privacy::Masked;
use crate::text::count;

#[derive(Serialize)]
struct Listing<'a> {
    version: u32,
    skills: Vec<Listed<'a>>,
    resolvers: Vec<ResolverFile<'a>>,
    diagnostics: &'a [Diagnostic],
}

#[derive(Serialize)]
struct Listed<'a> {
    name: &'a str,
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

pub(crate) fn json(catalog: &Masked<Catalog>) -> String {
    let skills = catalog.skills.iter().map(|skill| Listed {
        name: &skill.name,
        path: &skill.source.file,
        description: &skill.description,
        triggers: skill.triggers().collect(),
        tier: skill.tier,
        trigger_sources: skill.distinct_triggers().map(|trigger| &trigger.source).collect(),
        alias: skill.alias.as_deref().filter(|alias| *alias != skill.name()),
        dispatched_from: &skill.dispatched_from,
    });
    let resolvers = catalog
        .resolvers
        .iter()
        .map(|resolver| ResolverFile { path: &resolver.source.file, rows: resolver.rows.len() });
    super::json::of(&Listing {
        version: 1,
        skills: skills.collect(),
        resolvers: resolvers.collect(),
        diagnostics: &catalog.diagnostics,
    })
}

pub(crate) fn table(catalog: &Masked<Catalog>, all: bool, terminal: Terminal) -> String {
    let mut page = terminal.page();
    let names = catalog.skills.iter().map(|skill| skill.name.chars().count()).max().unwrap_or(0);
    let room = terminal.width.saturating_sub(names.clamp(5, 36) + "  tier  triggers  ".len()).max(20);
    let rows = catalog.skills.iter().map(|skill| {
        let description = skill.description.split_whitespace().take(room).collect::<Vec<_>>().join(" ");
        // Wide characters take two columns each.
        let room = if description.contains(crate::text::is_unspaced) { room / 2 } else { room };
        vec![
            skill.name.to_string(),
            format!("{:?}", skill.tier),
            skill.triggers().count().to_string(),
            shorten(&description, room).into_owned(),
        ]
    });
    page.table(&["skill", "tier", "triggers", "description"], 4, rows);
    page.diagnostics(&catalog.diagnostics, if all { usize::MAX } else { 5 });
    let in_tier = |tier| catalog.skills.iter().filter(|skill| skill.tier == tier).count();
    page.heading(&format!(
        "{}: {} in the manifest (A), {} behind the resolver (B), {} in neither (C)",
        count(catalog.skills.len(), "skill"),
        in_tier(Tier::A),
        in_tier(Tier::B),
        in_tier(Tier::C),
    ));
    for resolver in &catalog.resolvers {
        page.line(0, &format!("{}: {}", resolver.source.file, count(resolver.rows.len(), "row")));
    }
    page.finish()
}
