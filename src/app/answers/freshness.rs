//! Which stored answers an edit can have changed.

use foldhash::{HashMap, HashSet};

use crate::Error;
use crate::app::project::Project;
use crate::app::sight::without_triggers;
use crate::catalog::{Catalog, Skill, SkillId, Tier};
use crate::fixture::Case;
use crate::gate::harm;
use crate::progress::Silent;
use crate::record::Reach;
use crate::replay::decisions::{Decision, Fingerprint};
use crate::router::registry::{self, Context, Definitions};
use crate::router::{Request, Router};
use crate::runtime::{self, Cap, Runtime};
use crate::service::cache;

/// How many skills count as near a request, and how many more may drift in among them unchanged.
const NEAREST: usize = 3;
const BEYOND: usize = 4;

/// A word that more skills than this have tells them apart too little to matter.
const RARE: usize = 9;

/// The router that says what is near. It runs with its defaults, so that `tune` stales nothing.
const NEARNESS: &str = "fuzzy";

/// Settings that cannot change an answer.
const IDLE_KEYS: [&str; 8] =
    ["url", "api_key_env", "concurrency", "timeout", "retries", "max_calls", "repeats", "cache"];

/// The library as one agent or model is shown it today.
pub(super) struct Shown {
    pub catalog: Catalog,
    setup: String,
    /// The hash of each skill's entry, and how much of its description that has.
    entries: HashMap<String, (String, Reach)>,
    hashes: HashSet<String>,
    /// The skills that have each term, in order.
    holders: HashMap<String, Vec<SkillId>>,
    nearness: Box<dyn Router>,
}

fn hash(parts: &[&str]) -> String {
    cache::hex(&cache::digest(&parts.iter().map(|part| part.as_bytes()).collect::<Vec<_>>())[..4])
}

impl Shown {
    pub(super) fn to(router: &str, project: &Project) -> Result<Self, Error> {
        let config = &project.config;
        let table = config.written.get("router").and_then(|routers| routers.get(router)?.as_table());
        let agent =
            config.router.kind(router).map(|kind| kind.name).filter(|name| runtime::names().contains(name));
        let settings = runtime::Settings {
            name: agent.map(str::to_owned).or(config.runtime.name.clone()),
            ..config.runtime.clone()
        };
        let whole = if agent.is_some() {
            runtime::load(&project.catalog.layout.path, &settings)?
        } else {
            project.catalog.clone()
        };
        let runtime = Runtime::new(&whole.layout, &settings)?;
        let mut catalog = if runtime.is_named() { runtime.as_seen(&whole) } else { whole.clone() };
        if table.and_then(|table| table.get("show")?.as_str()).is_none_or(|show| show == "manifest") {
            catalog = without_triggers(&catalog);
        }
        let listing =
            runtime.manifest(&whole, if runtime.is_named() { Cap::Budgeted } else { Cap::Uncapped });
        let listed: HashMap<_, _> = listing.entries.iter().map(|entry| (entry.skill.name(), entry)).collect();
        let entry = |skill: &Skill| {
            let (entry, seen) =
                (listed.get(skill.name()), catalog.find(&skill.name).map(|id| catalog.skill(id)));
            let reach = match entry {
                None => Reach::NotListed,
                Some(entry) if entry.description.is_empty() => Reach::NameOnly,
                Some(entry) if entry.shortened => Reach::Cut,
                Some(_) => Reach::Whole,
            };
            let mut parts = vec![skill.name()];
            parts.extend(entry.iter().flat_map(|entry| [&*entry.name, &*entry.description]));
            parts.extend(seen.filter(|seen| seen.tier != Tier::C).into_iter().flat_map(Skill::triggers));
            (skill.name.to_string(), (hash(&parts), reach))
        };
        let entries: HashMap<_, _> = whole.skills.iter().map(entry).collect();

        let deciding = table.into_iter().flatten().filter(|(key, _)| !IDLE_KEYS.contains(&key.as_str()));
        let mut setup: Vec<_> = deciding.map(|(key, value)| format!("{key}={value}")).collect();
        for entry in &listing.entries {
            setup.extend(
                harm::steering_sentences(&entry.description, entry.skill.bare_name())
                    .map(|words| format!("{} {words}", entry.name)),
            );
        }
        setup.sort();
        let mut holders = HashMap::<_, Vec<_>>::default();
        for (id, skill) in catalog.skills().filter(|(_, skill)| skill.is_reachable()) {
            let terms: HashSet<_> =
                harm::terms(&format!("{} {}", skill.name, skill.description)).into_iter().collect();
            terms.into_iter().for_each(|term| holders.entry(term).or_default().push(id));
        }
        let definitions = &Definitions::default();
        let context = Context {
            catalog: &catalog,
            corpora: None,
            definitions,
            examples: &(),
            runtime: &settings,
            config_folder: &config.folder,
            consent: None,
            progress: &Silent,
        };
        Ok(Self {
            nearness: registry::build(NEARNESS, context)?,
            setup: hash(&setup.iter().map(String::as_str).collect::<Vec<_>>()),
            hashes: entries.values().map(|(hash, _)| hash.clone()).collect(),
            entries,
            holders,
            catalog,
        })
    }

    pub(super) fn reach(&self, skill: &str) -> Reach {
        self.entries.get(skill).map_or(Reach::NotListed, |(_, reach)| *reach)
    }

    fn hash_of(&self, skill: &str) -> Option<&str> {
        self.entries.get(skill).map(|(hash, _)| hash.as_str())
    }

    /// The hashes of the skills nearest the request, the nearest first.
    fn near(&self, case: &Case, depth: usize) -> Vec<&str> {
        let ranking = self.nearness.route(&Request::new(&case.intent), depth).unwrap_or_default().candidates;
        ranking.iter().filter_map(|near| self.hash_of(self.catalog.skill(near.skill).name())).collect()
    }

    fn words(&self, case: &Case) -> String {
        let terms = harm::terms(&case.intent);
        let holders = terms.iter().map(|term| self.holders.get(term).filter(|all| all.len() <= RARE));
        let names = holders
            .flat_map(|all| all.into_iter().flatten().map(|id| self.catalog.skill(*id).name()).chain([""]));
        hash(&names.collect::<Vec<_>>())
    }

    fn labelled<'a>(&'a self, case: &'a Case) -> impl Iterator<Item = &'a str> {
        case.expected.skills().iter().chain(&case.not_skills).filter_map(|skill| self.hash_of(skill))
    }

    pub(super) fn fingerprint(&self, case: &Case, votes: &[Vec<String>]) -> Fingerprint {
        let near = self.near(case, NEAREST + BEYOND);
        let (nearest, next) = near.split_at(near.len().min(NEAREST));
        let fired = votes.iter().flatten().filter_map(|skill| self.hash_of(skill));
        let entries: std::collections::BTreeSet<_> =
            self.labelled(case).chain(fired).chain(nearest.iter().copied()).collect();
        let mut beyond: Vec<_> = next.iter().copied().filter(|hash| !entries.contains(hash)).collect();
        beyond.sort_unstable();
        Fingerprint {
            setup: self.setup.clone(),
            entries: Vec::from_iter(entries).join(" "),
            beyond: beyond.join(" "),
            words: self.words(case),
        }
    }

    fn is_fresh(&self, case: &Case, decision: &Decision) -> bool {
        let Fingerprint { setup, entries, beyond, words } = &decision.fingerprint;
        let was_there = |hash: &str| entries.split(' ').chain(beyond.split(' ')).any(|known| known == hash);
        *setup == self.setup
            && *words == self.words(case)
            && entries.split_whitespace().all(|hash| self.hashes.contains(hash))
            && self.labelled(case).chain(self.near(case, NEAREST)).all(was_there)
    }

    /// The answer that counts among those stored for a case, and whether it is fresh.
    pub(super) fn pick<'d>(&self, case: &Case, stored: &'d [Decision]) -> Option<(&'d Decision, bool)> {
        let fresh = stored.iter().find(|decision| self.is_fresh(case, decision));
        fresh.map(|decision| (decision, true)).or(stored.first().map(|decision| (decision, false)))
    }
}
