//! What loading the library has to say, under each of its agents. Every command takes its severities from here.

use std::path::Path;

use foldhash::{HashMap, HashSet};

use super::budget::over_budget;
use super::rule_scope::RuleScope;
use super::{Finding, Rule, placeholder};
use crate::catalog::{Catalog, Role, Root};
use crate::diagnostic::{Code, Diagnostic, Severity, Source};
use crate::file;
use crate::fixture::Suite;
use crate::library::{AgentView, Library};

/// One finding for each place.
pub(super) fn findings(library: &Library, suite: &Suite) -> Vec<Finding> {
    let agents = &library.views;
    let catalogs = agents.iter().map(|agent| &*agent.catalog).chain([&*library.catalog]);
    let skills: HashMap<_, _> = catalogs
        .filter(|catalog| !catalog.layout.is_tools)
        .flat_map(|catalog| catalog.with_shadowed().map(move |skill| (&skill.source.file, (catalog, skill))))
        .collect();
    let reads_routing_keys = RuleScope::of(library).reads_routing_keys();
    let finding = |diagnostic: Diagnostic| {
        let path = Path::new(&*diagnostic.source.file);
        let loaded = skills.get(&diagnostic.source.file);
        let skill = loaded.map(|(_, skill)| skill.name.clone()).or_else(|| {
            file::name(path).eq_ignore_ascii_case("SKILL.md").then(|| file::name(&file::parent(path)).into())
        });
        let skill = skill.filter(|name| !name.is_empty());
        // A template is not meant to load.
        let is_template = placeholder::is_template_folder(skill.as_deref().unwrap_or(&file::name(path)))
            && loaded.is_none_or(|(catalog, skill)| placeholder::is_template(catalog, skill))
            && [Code::NotSearched, Code::HiddenSkill, Code::UnloadableSkill, Code::InvalidFrontmatter]
                .iter()
                .any(|code| diagnostic.code == *code);
        let is_unread = diagnostic.code == Code::UnreadableTrigger && !reads_routing_keys;
        let cause = format!("{}\n{}", diagnostic.message, diagnostic.help);
        let mut finding = Finding::new(diagnostic);
        // Each malformed line takes its own correction.
        if finding.diagnostic.code != Code::MalformedFixture {
            finding.cause(cause);
        }
        finding.optional_if(is_template || is_unread).skills.extend(skill);
        finding
    };
    let was_read = |found: &Diagnostic| {
        let usual = library.catalog.fixture_files.iter().map(|path| Source::of(path));
        let mut files = suite.files.iter().map(|file| file.source.clone()).chain(usual);
        found.code == Code::UnreadFixtures && files.any(|file| file.file == found.source.file)
    };
    let of_skills = of_skills(library).into_iter().filter(|found| !was_read(found));
    let of_cases = suite.diagnostics.iter().map(rated).chain(unseen_triggers(library, suite));
    of_skills.chain(of_cases).map(finding).collect()
}

/// A loader carries on past a fault, and so may only warn of what its rule makes an error.
fn rated(diagnostic: &Diagnostic) -> Diagnostic {
    // The search has told test data from a skill that lies too deep.
    let rule = Rule::find(&diagnostic.code).filter(|rule| rule.code != Code::SkillTooDeep);
    let severity = rule.map_or(diagnostic.severity, |rule| rule.severity);
    Diagnostic { severity: severity.min(diagnostic.severity), ..diagnostic.clone() }
}

/// In order of place.
fn of_skills(library: &Library) -> Vec<Diagnostic> {
    let agents = if library.has_known_agent() { &library.views[..] } else { &[] };
    let searches = |catalog: &Catalog, found: &Diagnostic| {
        let is_there = |root: &Root| Source::of(&root.folder) == found.source;
        found.code == Code::NotSearched && catalog.layout.roots.iter().any(is_there)
    };
    let searcher = |found: &Diagnostic| agents.iter().find(|agent| searches(&agent.catalog, found));
    let is_searched = |found: &Diagnostic| searcher(found).is_some();
    let is_anothers = |found: &Diagnostic| agents.len() > 1 && is_searched(found);
    // A row may lead to a skill that this agent does not list, and reads all the same.
    let leads_to_a_file = |found: &Diagnostic| {
        found.code == Code::DanglingRow
            && library.general().diagnostics.iter().all(|general| general.source != found.source)
    };
    let found = of_agents(agents, |found| !is_anothers(found) && !leads_to_a_file(found));
    let mut found: Vec<_> = found.iter().map(rated).collect();
    // Where a known agent has read a file, its verdict replaces the general one.
    let read = agents.iter().flat_map(|agent| agent.catalog.with_shadowed());
    let read: HashSet<_> = read.map(|skill| &skill.source.file).collect();
    let said: HashSet<_> = found.iter().map(|found| (found.code.clone(), found.source.clone())).collect();
    let is_moot = |general: &Diagnostic| {
        read.contains(&general.source.file)
            || is_searched(general)
            || said.contains(&(general.code.clone(), general.source.clone()))
            || (!agents.is_empty() && library.is_agents_own() && general.severity == Severity::Note)
    };
    found.extend(library.general().diagnostics.iter().filter(|general| !is_moot(general)).map(rated));
    // An agent that loads a folder is priced for it, but only the skills under test are listed and routed.
    let untested =
        library.general().diagnostics.iter().filter(|general| !searches(&library.catalog, general));
    found.extend(untested.filter_map(|general| {
        let is_off = |root: &Root| root.role == Role::Unread && Source::of(&root.folder) == general.source;
        let agent = searcher(general).filter(|agent| !agent.catalog.layout.roots.iter().any(is_off))?.name();
        let message = format!("{agent} loads the skills here, but this report does not test them");
        let help = format!("To test them too, pass --runtime {agent}.");
        Some(Diagnostic::note(Code::NotSearched, general.source.clone(), message, help))
    }));
    found.sort_by(|a, b| a.source.cmp(&b.source));
    found
}

/// What several agents mind in one place is said once.
fn of_agents(agents: &[AgentView], is_wanted: impl Fn(&Diagnostic) -> bool) -> Vec<Diagnostic> {
    let (mut found, mut places) = (Vec::<Diagnostic>::new(), HashMap::default());
    for agent in agents {
        for own in agent.catalog.diagnostics.iter().filter(|own| is_wanted(own)) {
            // One remedy means one cause. Only a folder's remedy names the agent.
            let remedy = Some(&own.help).filter(|_| own.code != Code::NotSearched);
            let (place, by) =
                *places.entry((&own.code, &own.source, remedy)).or_insert((found.len(), agent.name()));
            match found.get_mut(place) {
                Some(first) if first.message == own.message => {}
                Some(first) if by != agent.name() => {
                    first.message += &format!("; the same under {}", agent.name())
                }
                _ => found.push(own.clone()),
            }
        }
    }
    found
}

/// What the usual agents would lose of a library that shows no sign of any. None of them may ever see it,
/// so these are warnings at most.
pub(super) fn if_installed(library: &Library, agents: &[AgentView]) -> Vec<Finding> {
    let skills: HashMap<_, _> =
        library.catalog.with_shadowed().map(|skill| (&skill.source.file, skill)).collect();
    let is_a_loss = |found: &Diagnostic| {
        (found.code == Code::UnloadableSkill || found.code == Code::LostDescription)
            && skills
                .get(&found.source.file)
                .is_none_or(|skill| !placeholder::is_template(&library.catalog, skill))
    };
    let finding = |found: Diagnostic| {
        let (skill, cause) = (skills.get(&found.source.file), format!("{}\n{}", found.message, found.help));
        let mut finding = Finding::new(found);
        finding.cause(cause).skills.extend(skill.map(|skill| skill.name.clone()));
        finding
    };
    let budgets = agents.iter().flat_map(over_budget).map(Finding::new);
    of_agents(agents, is_a_loss).into_iter().map(finding).chain(budgets).collect()
}

/// Triggers that the cases' skills have, and that no model sees.
fn unseen_triggers(library: &Library, suite: &Suite) -> Option<Diagnostic> {
    if library.shows_triggers || !library.has_known_agent() {
        return None;
    }
    let expected: HashSet<_> = suite.cases.iter().flat_map(|case| case.expected.skills()).collect();
    let mut skills = library.catalog.skills.iter().filter(|skill| expected.contains(&skill.name));
    let trigger = skills.find_map(|skill| skill.triggers.first())?;
    let message = format!(
        "{} never shows `triggers:` to its model, and no resolver does, so the cases are routed without them",
        library.view().name()
    );
    let help = "Work the phrases into the descriptions.";
    Some(Diagnostic::warning(Code::UnseenTriggers, trigger.source.clone(), message, help))
}
