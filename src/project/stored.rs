//! The files that a project keeps beside its skills: the baseline and the stored answers.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use super::Project;
use crate::catalog::Layout;
use crate::diagnostic::Code;
use crate::fixture::Suite;
use crate::gate::baseline::{self, Baseline};
use crate::gate::harm::GATED_ROUTER;
use crate::gate::snapshot::SkillState;
use crate::replay::answers::Store;
use crate::replay::decisions;
use crate::service::git;
use crate::{Error, file, lint};

impl Project {
    /// The files of this name in PATH, and then in the library that PATH is part of.
    fn stored_files(&self, name: &str) -> impl Iterator<Item = PathBuf> {
        let paths = self.library.layout.homes().into_iter().map(move |home| home.join(name));
        paths.filter(|path| path.symlink_metadata().is_ok())
    }

    fn baseline_file(&self) -> Option<PathBuf> {
        self.stored_files(baseline::FILE_NAME).next()
    }

    pub(crate) fn baseline_path(&self) -> Option<PathBuf> {
        self.baseline_file().filter(|_| !self.settings.flags.no_baseline)
    }

    /// With each case of `suite` that it holds under that case's present id.
    pub(crate) fn baseline(&self, suite: &Suite) -> Result<Option<Baseline>, Error> {
        let Some(path) = self.baseline_path() else { return Ok(None) };
        let (baseline, layout) = (Baseline::read(&path, &suite.cases, self.catalog())?, &self.library.layout);
        // A list of tools can share its folder with skills or another list, whose baseline `accept` must not replace.
        let states = baseline.snapshot().into_iter().flat_map(|snapshot| snapshot.skills.values());
        let is_anothers = |owner: &PathBuf| {
            (Layout::takes_for_tools(owner) || (layout.is_tools && owner.is_file()))
                && !file::is_same(owner, &layout.path)
        };
        let mut files: Vec<_> = states.map(|state| layout.base.join(&state.file)).collect();
        files.dedup();
        match files.into_iter().find(is_anothers) {
            Some(owner) => Err(Error::usage(
                format!(
                    "{} is the baseline of another library, that of {}",
                    file::display(&path),
                    file::display(&owner)
                ),
                "Give each list of tools a folder of its own.",
            )),
            None => Ok(Some(baseline)),
        }
    }

    /// In the decisions file that exists, or else in one beside the baseline.
    pub(crate) fn answers(&self) -> Store<'_> {
        let beside_baseline = self.baseline_file().map(|baseline| file::parent(&baseline));
        let folder = beside_baseline.unwrap_or_else(|| self.library.layout.top().to_owned());
        Store {
            path: self
                .stored_files(decisions::FILE_NAME)
                .next()
                .unwrap_or_else(|| folder.join(decisions::FILE_NAME)),
            library: &self.library,
            definitions: &self.settings.router,
            always_on: self.always_on(),
            hook: self,
        }
    }

    /// Those of `skills` that git ignores, unless it ignores the whole library. No other clone has them.
    pub(crate) fn ignored_skills<'a>(&self, skills: impl Iterator<Item = &'a SkillState>) -> Vec<String> {
        let layout = &self.library.layout;
        let own = layout.top().join(baseline::FILE_NAME);
        let files: BTreeMap<_, _> =
            skills.map(|state| (layout.base.join(&state.file), &state.skill)).collect();
        if files.is_empty() {
            return Vec::new();
        }
        let ignored = git::ignored(&layout.base, &files.keys().chain([&own]).cloned().collect::<Vec<_>>());
        let personal = ignored.iter().filter(|_| !ignored.contains(&own));
        personal.filter_map(|path| files.get(path)).map(|skill| (*skill).clone()).collect()
    }

    /// Whether the library may have cases that this run does not see.
    pub(crate) fn is_partial(&self) -> bool {
        let layout = &self.library.layout;
        let is_around = |baseline: PathBuf| {
            baseline.parent() == Some(&layout.base) && self.library.differs_from_repository()
        };
        layout.focused || self.settings.flags.select_cases() || self.baseline_path().is_some_and(is_around)
    }

    /// The flags that choose some of the cases, spelt the same from any working folder.
    pub(crate) fn selection(&self) -> Vec<String> {
        let (flags, base) = (&self.settings.flags, file::real(&self.library.layout.base));
        let files = flags.fixtures.iter().map(|path| file::real(path));
        let files =
            files.map(|real| real.strip_prefix(&base).map_or_else(|_| file::name(&real), file::display));
        let plugins = flags.plugins.iter().map(|name| format!("--plugin {name}"));
        let all = files.map(|path| format!("--fixtures {path}")).chain(plugins);
        all.filter(|_| !self.library.layout.focused).collect()
    }

    /// The settings that could hide a harm, by their keys. They come from the file alone: a flag holds for one run.
    pub(crate) fn deciding_settings(&self) -> BTreeMap<String, String> {
        let configured = self.configured_gate();
        let gated = configured.map_or_else(|| self.usual_gate().router.name, str::to_owned);
        let mut deciding = BTreeMap::new();
        let mut add = |table: &[&str], decides: &dyn Fn(&str) -> bool| {
            let written =
                table.iter().try_fold(&self.settings.written, |outer, key| outer.get(*key)?.as_table());
            let entries = written.into_iter().flatten().filter(|(key, _)| decides(key));
            deciding.extend(
                entries.map(|(key, value)| (format!("{}.{key}", table.join(".")), value.to_string())),
            );
        };
        add(&["gate"], &|key| !["rule", "router"].contains(&key));
        add(&["router", &gated], &|_| true);
        add(&["privacy"], &|key| key == "mode");
        add(&["runtime"], &|key| key == "name" || key == "context_window");
        add(&["runtime", "budget"], &|_| true);
        add(&["lint"], &|code| lint::fails_by_default(code) || code == Code::DeletedSkill.name());
        if self.settings.gate.router.is_some() || !self.settings.routers.is_empty() {
            deciding.insert(GATED_ROUTER.to_owned(), gated);
        }
        let always_on: BTreeSet<_> =
            self.always_on().into_iter().map(|id| self.catalog().skill(id).name()).collect();
        if !always_on.is_empty() {
            deciding.insert("always_on".to_owned(), Vec::from_iter(always_on).join(", "));
        }
        deciding
    }
}
