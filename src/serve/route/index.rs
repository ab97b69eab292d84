//! What `route` keeps in the cache for one library, and when it is made anew.
//!
//! Two files. `library` holds a [`Head`], an [`Entry`] for each skill, the [`Source`]s, and the skills' names.
//! `model` takes far longer to make, so it stays until its training set changes.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::card::Card;
use super::sources::{self, Source, Sources};
use super::{LoadedLibrary, Query, Shortlist, absolute, shortlist_of};
use crate::catalog::SkillId;
use crate::progress::{Progress, Silent};
use crate::project::{Flags, Settings};
use crate::router::learned::stored::{RouterParams, Stored, TrainingSet};
use crate::service::cache::dir::{CacheDir, Held};
use crate::service::cache::record_file::{self, RecordFile};
use crate::service::cache::{self, Key};
use crate::{Error, library, runtime};

const LIBRARY: &str = "library";
const MODEL: &str = "model";
const VERSION: u32 = 2;
const SOURCES_PER_RECORD: usize = 64;

/// How many sources are checked even in a hurry. That takes a millisecond, and covers a library of usual size.
const ALWAYS_CHECKED: usize = 512;

/// The next check of all sources waits this long, or this many times what the last one took if that is longer.
const SHORTEST_PAUSE: Duration = Duration::from_secs(5);
const PAUSE_PER_CHECK: u32 = 20;

/// Then the library is read again, for what no file tells, such as a program that a skill requires.
const TRUSTED_FOR: Duration = Duration::from_secs(24 * 3600);

#[derive(Serialize, Deserialize)]
struct Head {
    version: u32,
    program: u64,
    /// Of `routeval.toml`.
    settings: Key,
    /// Of the agent's settings and the folders that they lead to, which takes a search of the repository.
    premises: Key,
    /// When the library was read. `None` if it was changing then.
    read: Option<SystemTime>,
    skills: usize,
    source_records: usize,
    /// The first of them, which are checked even in a hurry.
    urgent_records: usize,
    /// Of the model's training set.
    digest: Key,
    params: RouterParams,
}

/// A skill that may be offered, and the places of the sources that could hide it.
#[derive(Serialize, Deserialize)]
struct Entry(Card, Vec<usize>);

pub(super) struct Index {
    head: Head,
    library: RecordFile,
    model: Stored,
}

impl Index {
    /// `None` if the index turns out to be damaged. `vet` has the last word on each skill.
    fn shortlist_with(&self, query: Query<'_>, vet: &dyn Fn(Entry) -> Option<Card>) -> Option<Shortlist> {
        let card = |id: SkillId| vet(self.library.json::<Option<_>>(1 + id.index())??);
        let shortlist =
            shortlist_of(&self.model.router(&self.head.params), query, self.head.skills, &card).ok();
        shortlist.filter(|_| !self.library.is_damaged() && !self.model.is_damaged())
    }

    fn shortlist(&self, query: Query<'_>) -> Option<Shortlist> {
        self.shortlist_with(query, &|Entry(card, _)| Some(card))
    }

    /// The shortlist, and whether the urgent sources and those of its own skills are unchanged.
    fn vetted_shortlist(&self, query: Query<'_>) -> (Option<Shortlist>, bool) {
        let places = RefCell::new(BTreeMap::new());
        let found = self.shortlist_with(query, &|Entry(card, own)| {
            places.borrow_mut().insert(card.id.clone(), own);
            Some(card)
        });
        let (places, offers) = (places.into_inner(), found.iter().flat_map(|found| &found.skills));
        let is_unchanged = |place: &usize| {
            let (record, within) = (place / SOURCES_PER_RECORD, place % SOURCES_PER_RECORD);
            record < self.head.urgent_records
                || self.sources(record).is_some_and(|all| all.get(within).is_some_and(Source::is_unchanged))
        };
        let is_vetted = self.head.read.is_some()
            && (0..self.head.urgent_records).all(|record| self.is_unchanged(record))
            && offers.flat_map(|offer| &places[&offer.id]).all(is_unchanged);
        (found, is_vetted)
    }

    fn sources(&self, record: usize) -> Option<Vec<Source>> {
        self.library.json(1 + self.head.skills + record)
    }

    fn is_unchanged(&self, record: usize) -> bool {
        self.sources(record).is_some_and(|sources| sources.iter().all(Source::is_unchanged))
    }
}

/// A library under given flags, and its place in the cache.
pub(super) struct IndexCache<'a> {
    flags: &'a Flags,
    path: PathBuf,
    dir: CacheDir,
    program: u64,
    runtime: runtime::Settings,
    settings: Key,
}

impl<'a> IndexCache<'a> {
    /// `None` for a router that has no index.
    pub(super) fn new(flags: &'a Flags, path: &Path) -> Result<Option<Self>, Error> {
        // One index, however the path was typed.
        let path = absolute(path);
        let (config, router) = (Settings::load(&path, flags)?, super::router_of(flags));
        if config.router.info(router).kind != TrainingSet::KIND {
            return Ok(None);
        }
        let Flags {
            config_file,
            fixtures,
            examples,
            privacy,
            denylist,
            runtime,
            user,
            plugins,
            skill,
            agent_home,
            ..
        } = flags;
        let files = [config_file.as_slice(), fixtures, examples, denylist]
            .map(|paths| paths.iter().map(|path| absolute(path)).collect::<Vec<_>>());
        let given = (files, privacy, runtime, user, plugins, skill, agent_home, router);
        let key = cache::digest(&[format!("{:?}", (std::env::current_exe().ok(), &path, given)).as_bytes()]);
        let settings = format!("{:?}", (config.path.as_deref().map(absolute), &config.written));
        Ok(Some(Self {
            flags,
            path,
            dir: CacheDir::new("route", &key),
            program: sources::program(),
            runtime: config.runtime,
            settings: cache::digest(&[settings.as_bytes()]),
        }))
    }

    pub(super) fn shortlist(&self, query: Query<'_>, progress: &dyn Progress) -> Result<Shortlist, Error> {
        // It is nearly always fresh, so the two are worked out side by side.
        let answer = |index: Index| rayon::join(|| index.shortlist(query), || self.is_fresh(&index));
        if let Some((Some(shortlist), true)) = self.open().map(answer) {
            return Ok(shortlist);
        }
        let warn = |error: Error| progress.announce(&format!("warning: the index is not kept: {error}"));
        let held = self.dir.hold(true).map_err(warn).ok().flatten();
        // Another process may have built it while this one waited.
        let mut found = self.fresh().and_then(|index| index.shortlist(query));
        for reuses_model in [true, false] {
            if found.is_none() {
                let (index, kept) = self.build(held.as_ref(), reuses_model, progress)?;
                _ = kept.map_err(warn);
                found = index.shortlist(query);
            }
        }
        Ok(found.expect("an index in memory is not damaged"))
    }

    /// Builds nothing and waits for nobody.
    pub(super) fn shortlist_in_a_hurry(&self, query: Query<'_>) -> Result<Shortlist, Error> {
        let Some(index) = self.open() else {
            return Ok(Shortlist { needs_rebuild: true, lacks_index: true, ..Shortlist::default() });
        };
        let (mut found, is_vetted) = index.vetted_shortlist(query);
        let is_fresh = is_vetted && index.head.settings == self.settings;
        if !is_fresh && found.as_ref().is_some_and(|found| !found.skills.is_empty()) {
            let now = LoadedLibrary::open(self.flags, &self.path)?;
            found = index.shortlist_with(query, &|Entry(card, _)| {
                now.card(now.catalog.find(&card.id)?).filter(|found| found.id == card.id)
            });
        }
        if found.is_none() {
            // A refresh reads too little of it to find the damage.
            self.dir.discard(if index.model.is_damaged() { MODEL } else { LIBRARY });
        }
        let lacks_index = found.is_none();
        let needs_rebuild = !is_fresh || lacks_index;
        let needs_check = !needs_rebuild && !self.dir.is_paused();
        if needs_check {
            self.dir.pause(SHORTEST_PAUSE);
        }
        Ok(Shortlist { needs_rebuild, lacks_index, needs_check, ..found.unwrap_or_default() })
    }

    pub(super) fn refresh(&self) -> Result<(), Error> {
        let Some(held) = self.dir.hold(false)? else { return Ok(()) };
        let began = Instant::now();
        let (is_fresh, took) = (self.fresh().is_some(), began.elapsed());
        if !is_fresh {
            self.build(Some(&held), true, &Silent)?.1?;
        }
        self.dir.pause(SHORTEST_PAUSE.max(took * PAUSE_PER_CHECK));
        Ok(())
    }

    pub(super) fn names(&self) -> Option<Vec<String>> {
        let Index { head, library, .. } = self.open()?;
        library.json(1 + head.skills + head.source_records)
    }

    fn open(&self) -> Option<Index> {
        let library = self.dir.open(LIBRARY)?;
        let head =
            library.json(0).filter(|head: &Head| (head.version, head.program) == (VERSION, self.program))?;
        Some(Index { model: Stored::on(self.dir.open(MODEL)?, &head.digest)?, head, library })
    }

    fn fresh(&self) -> Option<Index> {
        self.open().filter(|index| self.is_fresh(index))
    }

    fn is_fresh(&self, index: &Index) -> bool {
        let head = &index.head;
        let are_unchanged =
            || (0..head.source_records).into_par_iter().all(|record| index.is_unchanged(record));
        head.settings == self.settings
            && head.read.and_then(|read| read.elapsed().ok()).is_some_and(|age| age < TRUSTED_FOR)
            && rayon::join(|| self.premises().is_ok_and(|now| now == head.premises), are_unchanged)
                == (true, true)
    }

    fn premises(&self) -> Result<Key, Error> {
        Ok(cache::digest(&[library::premises(&self.path, &self.runtime)?.as_bytes()]))
    }

    /// The index, and whether it could be kept.
    fn build(
        &self,
        held: Option<&Held<'_>>,
        reuses_model: bool,
        progress: &dyn Progress,
    ) -> Result<(Index, Result<(), Error>), Error> {
        let (began, premises) = (SystemTime::now(), self.premises()?);
        let loaded = LoadedLibrary::open(self.flags, &self.path)?;
        let project = &loaded.project;
        let name = super::router_of(self.flags);
        let context = project.context(&loaded.catalog, progress);
        let training = TrainingSet::new(name, project.settings.router.table(name), context)?;
        let sources = Sources::of(project, &project.example_suite()?, began);

        let mut kept = Ok(());
        let mut keep = |name: &str, bytes: Vec<u8>| {
            if let (Some(held), Ok(())) = (held, &kept) {
                kept = held.put(name, &bytes);
            }
            RecordFile::in_memory(bytes)
        };
        held.inspect(|held| held.tidy());
        let digest = training.digest(self.program);
        let old = self.dir.open(MODEL).filter(|_| reuses_model).and_then(|file| Stored::on(file, &digest));
        let model = old.or_else(|| Stored::on(keep(MODEL, training.fit(digest)), &digest));
        let records_of = |sources: usize| sources.div_ceil(SOURCES_PER_RECORD);
        let head = Head {
            version: VERSION,
            program: self.program,
            settings: self.settings,
            premises,
            read: sources.are_settled.then_some(began),
            skills: loaded.catalog.skills.len(),
            source_records: records_of(sources.all.len()),
            urgent_records: records_of(ALWAYS_CHECKED.clamp(sources.shared, sources.all.len())),
            digest,
            params: training.into_params(),
        };
        let places = sources.places();
        let entries =
            loaded.catalog.skills().map(|(id, skill)| Some(Entry(loaded.card(id)?, places(&skill.path))));
        let records = std::iter::once(json(&head))
            .chain(entries.map(|entry| json(&entry)))
            .chain(sources.all.chunks(SOURCES_PER_RECORD).map(json))
            .chain([json(&loaded.names())]);
        let library = keep(LIBRARY, record_file::pack(records.collect()));
        Ok((Index { head, library, model: model.expect("a new model has its training set's digest") }, kept))
    }
}

fn json(record: &(impl Serialize + ?Sized)) -> Vec<u8> {
    serde_json::to_vec(record).expect("a record has no map, and its paths are text")
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn in_a_hurry_a_stale_index_offers_only_what_may_still_be_offered() {
        let (library, cache, flags) =
            (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap(), Flags::default());
        let write = |name: &str, more: &str| {
            let folder = library.path().join("skills").join(name);
            fs::create_dir_all(&folder).unwrap();
            fs::write(folder.join("SKILL.md"), format!("---\ndescription: Tell the tides.\n{more}\n---\n"))
                .unwrap();
        };
        let index_cache = || {
            std::thread::sleep(Duration::from_millis(30));
            let usual = IndexCache::new(&flags, library.path()).unwrap().unwrap();
            IndexCache { dir: CacheDir::at(cache.path().join("dir")), ..usual }
        };
        let offered = || {
            let query = Query { text: "tell the tides", top: 5, with_plan: false, in_a_hurry: true };
            let found = index_cache().shortlist_in_a_hurry(query).unwrap();
            let mut ids: Vec<_> = found.skills.into_iter().map(|skill| skill.id).collect();
            ids.sort();
            (ids.concat(), found.needs_rebuild)
        };
        ["b", "c", "d", "e"].iter().for_each(|name| write(name, ""));
        let other = index_cache();
        let held = other.dir.hold(false).unwrap();
        index_cache().refresh().unwrap();
        assert_eq!(offered(), (String::new(), true));
        drop(held);
        index_cache().refresh().unwrap();
        assert_eq!(offered(), ("bcde".to_owned(), false));

        // The new skill shifts every number.
        write("a", "");
        write("b", "disable-model-invocation: true");
        fs::remove_dir_all(library.path().join("skills/c")).unwrap();
        fs::write(library.path().join("routeval.toml"), "[runtime.tiers]\nc = ['d']").unwrap();
        assert_eq!(offered(), ("e".to_owned(), true));
        index_cache().refresh().unwrap();
        assert_eq!(offered(), ("ae".to_owned(), false));

        // Damage that only a request finds is mended too.
        let model = cache.path().join("dir").join(MODEL);
        let mut bytes = fs::read(&model).unwrap();
        let middle = bytes.len() / 2;
        bytes[middle..].fill(0);
        fs::write(&model, bytes).unwrap();
        assert_eq!(offered(), (String::new(), true));
        index_cache().refresh().unwrap();
        assert_eq!(offered(), ("ae".to_owned(), false));
    }
}
