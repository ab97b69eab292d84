//! One look at a library: all that a verdict is decided from.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::baseline::Baseline;
use super::snapshot::Snapshot;
use crate::catalog::{Catalog, Skill};
use crate::diagnostic::{Code, Diagnostic, Source};
use crate::fixture::Suite;
use crate::library::{AgentView, Library};
use crate::record::Record;
use crate::service::cache;
use crate::{file, text};

pub(crate) struct Inspection {
    /// With its cases masked, and no verdict yet.
    pub record: Record,
    pub catalog: Arc<Catalog>,
    /// Empty when nothing is to be compared or accepted.
    pub snapshot: Snapshot,
    /// By agent and skill: what keeps the skill or its description out of that listing.
    pub obstacles: HashMap<(String, String), Diagnostic>,
    /// For each error, by its code and place, a key for each place that has its cause.
    pub error_keys: ErrorKeys,
    /// What a turn costs under each known agent but the one that is priced.
    pub other_agents: BTreeMap<String, usize>,
    pub guests: Vec<Guest>,
    /// The agents are only assumed, so their budgets may not apply.
    pub is_assumed: bool,
    pub is_agent_named: bool,
    /// The folder that the snapshot's paths start from.
    pub base: PathBuf,
    /// The last of the project's settings files for the priced agent.
    pub agent_settings: Option<Source>,
    pub overflows: Vec<Overflow>,
    /// The names in manifests that are no skill.
    pub stale_entries: Vec<(Arc<str>, Source)>,
    /// Some cases or skills are left out on purpose.
    pub is_partial: bool,
    /// The gated router of a command without `--router`.
    pub usual_gate: String,
    /// The settings file and its text.
    pub settings_file: Option<(Source, String)>,
    /// Where stored answers are kept.
    pub decisions_file: Source,
    /// The places of the cases that pass on the whole text and fail on this agent's.
    /// They are sought only against a baseline that was routed for another agent.
    pub lost_to_this_agent: HashSet<usize>,
}

/// A detected agent that a baseline may be older than, and what only it and its like bring to light.
pub(crate) struct Guest {
    pub agent: &'static str,
    /// Each file with the code of a fault, or with none if nothing else reads that file.
    own: HashSet<(Arc<str>, Option<String>)>,
}

impl Guest {
    pub(crate) fn all_of(library: &Library) -> Vec<Self> {
        let is_guest = |view: &&AgentView| view.runtime.profile.is_guest && view.mark().is_some();
        let (guests, hosts): (Vec<_>, Vec<_>) = library.views.iter().partition(is_guest);
        if guests.is_empty() {
            return Vec::new();
        }
        let seen = |catalog: &Catalog| -> Vec<_> {
            let faults =
                catalog.diagnostics.iter().map(|found| (found.source.file.clone(), Some(found.code.clone())));
            catalog.with_shadowed().map(|skill| (skill.source.file.clone(), None)).chain(faults).collect()
        };
        let others = hosts.iter().map(|view| &*view.catalog).chain([library.general()]);
        let known: HashSet<_> = others.flat_map(seen).collect();
        let guest = |view: &AgentView| Self {
            agent: view.name(),
            own: seen(&view.catalog).into_iter().filter(|key| !known.contains(key)).collect(),
        };
        guests.into_iter().map(guest).collect()
    }

    /// No baseline excuses a real name or a secret.
    pub(super) fn brings(&self, error: &Diagnostic) -> bool {
        let has = |code| self.own.contains(&(error.source.file.clone(), code));
        error.code != Code::Privacy && (has(None) || has(Some(error.code.clone())))
    }
}

/// Skills that are installed together, and do not fit an agent's budget.
pub(crate) struct Overflow {
    pub agent: &'static str,
    /// The plugin, where it is installed alone.
    pub installation: Option<Arc<str>>,
    pub skills: Vec<Arc<str>>,
}

pub(crate) type ErrorKeys = HashMap<(String, Source), Vec<String>>;

impl Inspection {
    /// `record` alone, with nothing to compare.
    pub(crate) fn of(record: Record, catalog: Arc<Catalog>) -> Self {
        Self {
            record,
            catalog,
            snapshot: Snapshot::default(),
            obstacles: HashMap::default(),
            error_keys: HashMap::default(),
            guests: Vec::new(),
            other_agents: BTreeMap::new(),
            is_assumed: false,
            is_agent_named: false,
            base: PathBuf::new(),
            agent_settings: None,
            overflows: Vec::new(),
            stale_entries: Vec::new(),
            is_partial: false,
            usual_gate: String::new(),
            settings_file: None,
            decisions_file: Source::new(""),
            lost_to_this_agent: HashSet::default(),
        }
    }

    /// Whether `baseline` may have cases that were not looked at now.
    pub(crate) fn is_part_of(&self, baseline: &Baseline) -> bool {
        self.is_partial && !baseline.has_selection_of(&self.snapshot)
    }

    /// Where the skill's description is written.
    pub(super) fn source_of(&self, skill: &str) -> Source {
        match self.catalog.find(skill) {
            Some(id) => self.catalog.skill(id).source_of("description"),
            None => {
                Source::of(&self.base.join(self.snapshot.skills.get(skill).map_or("", |state| &state.file)))
            }
        }
    }

    /// Gives each error a key that stays when its line moves: it goes by its skill, or by the text of its case's line.
    /// `also` has the other places with an error's cause.
    pub(crate) fn key_errors(&mut self, suite: &Suite, also: &HashMap<(String, Source), Vec<Source>>) {
        let errors = || self.record.diagnostics.iter().filter(|found| found.is_error());
        let places = errors().map(|error| &error.source).chain(also.values().flatten());
        let files: HashSet<_> = places.map(|place| &place.file).collect();
        let with_errors = suite.files.iter().filter(|file| files.contains(&file.source.file));
        let lines: HashMap<_, Vec<_>> =
            with_errors.map(|file| (&file.source.file, text::lines(&file.text).collect())).collect();
        let skills: HashMap<_, _> =
            self.catalog.skills.iter().map(|skill| (&skill.source.file, skill.name())).collect();
        // Tools share a file, in which each runs up to the next.
        let tool_at = |place: &Source| {
            let tools = self
                .catalog
                .skills
                .iter()
                .filter(|tool| tool.kind.is_tool() && tool.source.file == place.file);
            tools.filter(|tool| tool.source <= *place).max_by_key(|tool| &tool.source).map(|tool| tool.name())
        };
        let subject = |place: &Source| {
            let line = lines.get(&place.file).and_then(|lines| lines.get(place.line as usize - 1));
            match (line, skills.get(&place.file)) {
                (Some(line), _) => cache::hex(&<sha2::Sha256 as sha2::Digest>::digest(line.text.trim())[..8]),
                (None, Some(skill)) => tool_at(place).unwrap_or(*skill).to_owned(),
                (None, None) => last_two_parts(&place.file),
            }
        };
        for error in errors() {
            let id = (error.code.clone(), error.source.clone());
            let places = [&error.source].into_iter().chain(also.get(&id).into_iter().flatten());
            let keys: Vec<_> = places.map(|place| format!("{} {}", error.code, subject(place))).collect();
            self.snapshot.facts.errors.extend(keys.iter().cloned());
            self.error_keys.insert(id, keys);
        }
        self.snapshot.facts.errors.sort();
    }
}

/// By agent and skill: what keeps the skill or its description out of that listing.
/// `library` has the skills that an agent may lack altogether.
pub(crate) fn obstacles(library: &Catalog, agents: &[AgentView]) -> HashMap<(String, String), Diagnostic> {
    const REASONS: [Code; 3] = [Code::UnloadableSkill, Code::UnlistedSkill, Code::LostDescription];
    let mut obstacles = HashMap::default();
    for agent in agents {
        let own = &*agent.catalog;
        let is_a_reason = |found: &&Diagnostic| REASONS.iter().any(|code| found.code == *code);
        let mut by_file: HashMap<_, _> =
            own.diagnostics.iter().filter(is_a_reason).map(|found| (&found.source.file, found)).collect();
        let skills = || library.with_shadowed().chain(&own.skills);
        // A cause outside the file is common to many skills, and outlasts any repair of the file.
        by_file.extend(
            skills().filter_map(|skill| Some((&skill.source.file, &**own.obstacles.get(&skill.path)?))),
        );
        for skill in skills() {
            if let Some(found) = by_file.get(&skill.source.file) {
                obstacles.insert((agent.name().to_owned(), skill.name.to_string()), Diagnostic::clone(found));
            }
        }
    }
    obstacles
}

pub(crate) fn overflows(agents: &[AgentView]) -> Vec<Overflow> {
    let of_agent = |agent: &AgentView| {
        let mut installations = BTreeMap::<_, Vec<_>>::new();
        for (skill, shown) in agent.skills().filter(|(_, shown)| shown.is_over_budget) {
            installations.entry(shown.installation.clone()).or_default().push(skill.name.clone());
        }
        let agent = agent.name();
        installations.into_iter().map(move |(installation, mut skills)| {
            skills.sort();
            skills.dedup();
            Overflow { agent, installation, skills }
        })
    };
    agents.iter().flat_map(of_agent).collect()
}

/// Tells each case that lies in a skill's folder, and does not expect that skill, whose it is.
pub(crate) fn place_cases(record: &mut Record, catalog: &Catalog) {
    let folder = |skill: &'_ Skill| Path::new(&*skill.source.file).parent().map(Path::to_owned);
    let own = catalog.skills.iter().filter(|skill| skill.is_skill());
    let owners: HashMap<_, _> = own.filter_map(|skill| Some((folder(skill)?, &skill.name))).collect();
    for cases in record.cases.chunk_by_mut(|a, b| a.file == b.file) {
        let owner = Path::new(&*cases[0].file).ancestors().find_map(|above| owners.get(above)).copied();
        for case in cases {
            case.beside = owner.filter(|owner| !case.expected().contains(owner)).cloned();
        }
    }
}

/// Enough of a path to tell files apart, and the same from any working folder.
fn last_two_parts(path: &str) -> String {
    let path = std::path::absolute(path).unwrap_or_default();
    format!("{}/{}", file::name(&file::parent(&path)), file::name(&path))
}
