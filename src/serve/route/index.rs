//! What `route` keeps in the cache for one library, and when it is made anew.
//!
//! Two files. `library` holds a [`Head`], a [`Card`] for each skill, and the [`Source`]s. `model` takes far longer
//! to make, so it stays until its training set changes.

use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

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
use crate::{Error, library};

const LIBRARY: &str = "library";
const MODEL: &str = "model";
const VERSION: u32 = 1;
const SOURCES_PER_RECORD: usize = 256;

/// Then the library is read again, for what no file tells, such as a program that a skill requires.
const TRUSTED_FOR: Duration = Duration::from_secs(24 * 3600);

#[derive(Serialize, Deserialize)]
struct Head {
    version: u32,
    program: u64,
    premises: Key,
    /// When the library was read. `None` if it was changing then.
    read: Option<SystemTime>,
    skills: usize,
    source_records: usize,
    /// Of the model's training set.
    digest: Key,
    params: RouterParams,
}

pub(super) struct Index {
    head: Head,
    library: RecordFile,
    model: Stored,
}

impl Index {
    /// `None` if the index turns out to be damaged. `now` has the last word on each skill of a stale one.
    fn shortlist(&self, query: Query<'_>, now: Option<&LoadedLibrary>) -> Option<Shortlist> {
        let card = |id: SkillId| {
            let card: Card = self.library.json::<Option<_>>(1 + id.index())??;
            let Some(now) = now else { return Some(card) };
            now.card(now.catalog.find(&card.id)?).filter(|found| found.id == card.id)
        };
        let shortlist =
            shortlist_of(&self.model.router(&self.head.params), query, self.head.skills, &card).ok();
        shortlist.filter(|_| !self.library.is_damaged() && !self.model.is_damaged())
    }

    /// Whether it is fresh, and what it says if so. It nearly always is, so the two are worked out side by side.
    fn answer(&self, query: Query<'_>, premises: &Key) -> (bool, Option<Shortlist>) {
        let (found, is_fresh) = rayon::join(|| self.shortlist(query, None), || self.is_fresh(premises));
        (is_fresh, found)
    }

    fn is_fresh(&self, premises: &Key) -> bool {
        let is_unchanged = |record| {
            let sources = self.library.json::<Vec<Source>>(1 + self.head.skills + record);
            sources.is_some_and(|sources| sources.iter().all(Source::is_unchanged))
        };
        self.head.premises == *premises
            && self.head.read.and_then(|read| read.elapsed().ok()).is_some_and(|age| age < TRUSTED_FOR)
            && (0..self.head.source_records).into_par_iter().all(is_unchanged)
    }
}

/// A library under given flags, and its place in the cache.
pub(super) struct IndexCache<'a> {
    flags: &'a Flags,
    path: PathBuf,
    dir: CacheDir,
    program: u64,
    /// The settings, ours and the agent's, and the folders that they lead to. Cheap enough to work out on each call.
    premises: Key,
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
            config_file, fixtures, examples, privacy, denylist, runtime, user, plugins, skill, ..
        } = flags;
        let files = [config_file.as_slice(), fixtures, examples, denylist]
            .map(|paths| paths.iter().map(|path| absolute(path)).collect::<Vec<_>>());
        let given = (files, privacy, runtime, user, plugins, skill, router);
        let key = cache::digest(&[format!("{:?}", (std::env::current_exe().ok(), &path, given)).as_bytes()]);
        let premises = premises(&path, &config)?;
        Ok(Some(Self {
            flags,
            path,
            dir: CacheDir::new("route", &key),
            program: sources::program(),
            premises,
        }))
    }

    pub(super) fn shortlist(&self, query: Query<'_>, progress: &dyn Progress) -> Result<Shortlist, Error> {
        if let Some((true, Some(shortlist))) = self.open().map(|index| index.answer(query, &self.premises)) {
            return Ok(shortlist);
        }
        let warn = |error: Error| progress.announce(&format!("warning: the index is not kept: {error}"));
        let held = self.dir.hold(true).map_err(warn).ok().flatten();
        // Another process may have built it while this one waited.
        let mut found = self.fresh().and_then(|index| index.shortlist(query, None));
        for reuses_model in [true, false] {
            if found.is_none() {
                let (index, kept) = self.build(held.as_ref(), reuses_model, progress)?;
                _ = kept.map_err(warn);
                found = index.shortlist(query, None);
            }
        }
        Ok(found.expect("an index in memory is not damaged"))
    }

    /// Builds nothing and waits for nobody.
    pub(super) fn shortlist_in_a_hurry(&self, query: Query<'_>) -> Result<Shortlist, Error> {
        let Some(index) = self.open() else {
            return Ok(Shortlist { needs_rebuild: true, lacks_index: true, ..Shortlist::default() });
        };
        let (is_fresh, mut found) = index.answer(query, &self.premises);
        if !is_fresh {
            found = index.shortlist(query, Some(&LoadedLibrary::open(self.flags, &self.path)?));
        }
        if found.is_none() {
            // A refresh reads too little of it to find the damage.
            self.dir.discard(if index.model.is_damaged() { MODEL } else { LIBRARY });
        }
        let lacks_index = found.is_none();
        Ok(Shortlist { needs_rebuild: !is_fresh || lacks_index, lacks_index, ..found.unwrap_or_default() })
    }

    pub(super) fn refresh(&self) -> Result<(), Error> {
        match self.dir.hold(false)? {
            Some(held) if self.fresh().is_none() => self.build(Some(&held), true, &Silent)?.1,
            _ => Ok(()),
        }
    }

    fn open(&self) -> Option<Index> {
        let library = self.dir.open(LIBRARY)?;
        let head =
            library.json(0).filter(|head: &Head| (head.version, head.program) == (VERSION, self.program))?;
        Some(Index { model: Stored::on(self.dir.open(MODEL)?, &head.digest)?, head, library })
    }

    fn fresh(&self) -> Option<Index> {
        self.open().filter(|index| index.is_fresh(&self.premises))
    }

    /// The index, and whether it could be kept.
    fn build(
        &self,
        held: Option<&Held<'_>>,
        reuses_model: bool,
        progress: &dyn Progress,
    ) -> Result<(Index, Result<(), Error>), Error> {
        let began = SystemTime::now();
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
        let head = Head {
            version: VERSION,
            program: self.program,
            premises: self.premises,
            read: sources.are_settled.then_some(began),
            skills: project.catalog().skills.len(),
            source_records: sources.all.len().div_ceil(SOURCES_PER_RECORD),
            digest,
            params: training.into_params(),
        };
        let records = std::iter::once(json(&head))
            .chain(project.catalog().skills().map(|(id, _)| json(&loaded.card(id))))
            .chain(sources.all.chunks(SOURCES_PER_RECORD).map(json));
        let library = keep(LIBRARY, record_file::pack(records.collect()));
        Ok((Index { head, library, model: model.expect("a new model has its training set's digest") }, kept))
    }
}

fn premises(path: &Path, config: &Settings) -> Result<Key, Error> {
    let settings = format!("{:?}", (config.path.as_deref().map(absolute), &config.written));
    Ok(cache::digest(&[settings.as_bytes(), library::premises(path, &config.runtime)?.as_bytes()]))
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
