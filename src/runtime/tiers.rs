//! Which skills a runtime lists, and so each skill's tier.

use std::path::PathBuf;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::listing::{Entry, loads_later};
use super::reading::{Fault, LoadResult, MANUAL_KEY, MANUAL_ONLY};
use super::{Runtime, has_resolver_row};
use crate::Error;
use crate::catalog::{Catalog, Skill, SkillId, Tier};
use crate::diagnostic::{Code, Diagnostic, Source};
use crate::text::count;

impl Runtime {
    /// Sets every tier, and says why a skill that nobody switched off is not listed.
    pub(super) fn assign_tiers(&self, catalog: &mut Catalog) -> Result<(), Error> {
        let tiers = &self.settings.tiers;
        let only = tiers.a.as_deref().map(|names| find_all(catalog, names, "`a`")).transpose()?;
        let (behind, off) = (find_all(catalog, &tiers.b, "`b`")?, find_all(catalog, &tiers.c, "`c`")?);
        let pinned = find_all(catalog, &tiers.pinned, "`pinned`")?;
        let twice = behind
            .intersection(&off)
            .chain(only.iter().flatten().filter(|id| behind.contains(id) || off.contains(id)));
        if let Some(id) = twice.min() {
            let problem = format!("`{}` is in two tiers", catalog.skill(*id).name);
            return Err(Error::usage(problem, "Keep it in one list under [runtime.tiers]."));
        }
        let mut entries = self.entries(catalog, catalog.with_shadowed());
        self.settle_load_results(catalog, &mut entries);
        let enabled = (!self.host.files.is_empty()).then(|| {
            let mut entries = entries.clone();
            self.agent.keep_enabled(self, &mut entries);
            entries.iter().map(|entry| &entry.skill.path).collect::<HashSet<_>>()
        });
        let (mut diagnostics, mut assigned) = (Vec::new(), Vec::new());
        let (mut disabled, mut name_only) = (Vec::new(), Vec::new());
        for (index, entry) in entries.iter().enumerate() {
            let (skill, is_shadowed) = (entry.skill, index >= catalog.skills.len());
            let id = catalog.find(&skill.name).filter(|id| !off.contains(id));
            let Some(id) = id.filter(|_| !skill.switched_off) else {
                assigned.push((Tier::C, true));
                continue;
            };
            if self.is_named() && (!is_shadowed || self.profile.lists_namesakes) {
                diagnostics.extend(self.explain(catalog, entry));
            }
            let is_enabled = enabled.as_ref().is_none_or(|enabled| enabled.contains(&skill.path));
            let is_name_only = self.agent.is_name_only(self, entry);
            if entry.load_result.obstacle().is_none() && (!is_enabled || is_name_only) {
                let switched = if is_enabled { &mut name_only } else { &mut disabled };
                switched.push(skill.path.clone());
            }
            let only = only.as_ref().filter(|_| !skill.is_subagent());
            let chosen = only.is_none_or(|only| only.contains(&id) || pinned.contains(&id));
            // With no other way to it, a skill whose name the agent keeps is listed by that name.
            let listed = ((chosen && !behind.contains(&id)) || (is_name_only && !skill.is_resolvable()))
                && (self.is_named() || !is_shadowed)
                && entry.load_result.obstacle().is_none()
                && !(is_name_only && has_resolver_row(skill))
                && is_enabled;
            // A resolver's row leads to the file itself. The frontmatter's triggers go with the skill.
            let is_lost = self.is_named()
                && matches!(entry.load_result, LoadResult::Dropped(_))
                && !has_resolver_row(skill);
            assigned.push(match (listed, skill.is_resolvable() && !is_shadowed && !is_lost) {
                (true, _) => (Tier::A, false),
                (false, true) => (Tier::B, false),
                (false, false) => (Tier::C, is_lost),
            });
        }
        for (skill, load_result) in catalog.skills.iter_mut().chain(&mut catalog.shadowed).zip(assigned) {
            (skill.tier, skill.switched_off) = load_result;
        }
        if self.profile.has_own_reader {
            catalog.diagnostics.retain(|found| found.code != Code::InvalidFrontmatter);
        }
        diagnostics.extend(self.blame_settings(catalog, disabled, "out of").filter(|_| self.is_named()));
        self.blame_settings(catalog, name_only, "as bare names in");
        catalog.diagnostics.extend(diagnostics);
        Ok(())
    }

    /// Records the agent's switch as the obstacle of the skills at `paths`, and returns it.
    fn blame_settings(&self, catalog: &mut Catalog, paths: Vec<PathBuf>, how: &str) -> Option<Diagnostic> {
        paths.first()?;
        let (key, word) = self.agent.switch(self);
        let place = self.host.place_of(key, word).or_else(|| Some(Source::of(self.host.files.last()?)))?;
        let (skills, agent) = (count(paths.len(), "skill"), self.profile.name);
        let message = format!("`{key}` keeps {skills} {how} the manifest of {agent}");
        let note = Diagnostic::note(Code::UnlistedSkill, place, message, "Nothing to do if that is meant.");
        let cause = Arc::new(note.clone());
        catalog.obstacles.extend(paths.into_iter().map(|path| (path, Arc::clone(&cause))));
        Some(note)
    }

    /// Adds what one file's text cannot tell: the agent's other obstacles, and who has a name first.
    fn settle_load_results(&self, catalog: &Catalog, entries: &mut [Entry<'_>]) {
        let mut found: Vec<_> = entries.iter_mut().filter(|entry| !entry.skill.switched_off).collect();
        found.sort_by_key(|entry| (entry.skill.root, &entry.skill.path));
        let mut taken = HashMap::default();
        for entry in found {
            let (skill, is_loaded) = (entry.skill, !matches!(entry.load_result, LoadResult::Dropped(_)));
            if let Some(reason) = self.agent.obstacle(self, catalog, skill) {
                entry.load_result = LoadResult::Unlisted(reason);
            }
            if !is_loaded || !self.is_named() || self.profile.lists_namesakes {
                continue;
            }
            // The catalog tells skills apart by folder, and most runtimes by their frontmatter name.
            let first: &Skill = taken.entry((skill.is_subagent(), entry.name.clone())).or_insert(skill);
            let is_parted = self.profile.parts_plugins_namesakes
                && first.plugin.as_ref().zip(skill.plugin.as_ref()).is_some_and(|(one, other)| one != other);
            if !std::ptr::eq(first, skill) && !is_parted && entry.load_result.obstacle().is_none() {
                let reason = format!("{} has the same `name`", first.source.file);
                // To override another folder's skill, or to keep a copy, is no accident.
                entry.load_result = match first.root != skill.root || first.text == skill.text {
                    true => LoadResult::Unlisted(reason),
                    false => LoadResult::Dropped(Fault::new(
                        skill.source_of("name").line,
                        reason,
                        "Rename one of the two.",
                    )),
                };
            }
        }
    }

    fn explain(&self, catalog: &Catalog, entry: &Entry<'_>) -> Option<Diagnostic> {
        let (skill, agent) = (entry.skill, self.profile.name);
        let this = if skill.is_subagent() { "this subagent" } else { "this skill" };
        let unlisted = |reason: &str| {
            let message = format!("{agent} does not list {this}: {reason}");
            let source =
                if reason == MANUAL_ONLY { skill.source_of(MANUAL_KEY) } else { skill.source.clone() };
            Diagnostic::note(Code::UnlistedSkill, source, message, "Nothing to do if that is meant.")
        };
        let warning = |code, what: &str, fault: &Fault| {
            let message = format!("{agent} {what}: {}", fault.reason);
            Diagnostic::warning(code, skill.source.at(fault.line, 1), message, fault.fix)
        };
        Some(match &entry.load_result {
            LoadResult::Listed => return None,
            LoadResult::Unlisted(reason) => unlisted(reason),
            // A skill behind a resolver may do without a description on purpose.
            LoadResult::Dropped(fault) if has_resolver_row(skill) && fault.is_omission(skill) => {
                unlisted(&fault.reason)
            }
            LoadResult::Dropped(fault) if catalog.is_sample(skill) => unlisted(&fault.reason),
            LoadResult::Dropped(fault) => warning(Code::UnloadableSkill, &format!("drops {this}"), fault),
            LoadResult::Garbled(fault) if fault.is_omission(skill) => {
                warning(Code::LostDescription, "shows other text in place of a description", fault)
            }
            LoadResult::Garbled(fault) => {
                warning(Code::LostDescription, "does not show the description as written", fault)
            }
        })
    }

    /// What in the skill's own files keeps it out of the listing, whatever the settings say.
    pub(crate) fn obstacle(&self, catalog: &Catalog, skill: &Skill) -> Option<String> {
        let of_text = self.agent.read(skill).load_result.obstacle().map(str::to_owned);
        of_text.or_else(|| self.agent.obstacle(self, catalog, skill))
    }

    /// Whether the agent would list the skill, given the right settings.
    pub(crate) fn is_listable(&self, catalog: &Catalog, skill: &Skill) -> bool {
        let is_named_off =
            || self.settings.tiers.c.iter().any(|name| catalog.find(name) == catalog.find(&skill.name));
        (!skill.switched_off || is_named_off())
            && !loads_later(catalog, skill)
            && self.obstacle(catalog, skill).is_none()
    }

    /// Whether a slip in its file keeps the skill out of the listing.
    pub(crate) fn drops(&self, skill: &Skill) -> bool {
        match self.agent.read(skill).load_result {
            LoadResult::Dropped(_) => true,
            LoadResult::Unlisted(_) => skill.recovered && !self.profile.has_own_reader,
            LoadResult::Listed | LoadResult::Garbled(_) => false,
        }
    }
}

fn find_all(catalog: &Catalog, names: &[String], key: &str) -> Result<HashSet<SkillId>, Error> {
    let find = |name: &String| {
        catalog.find(name).ok_or_else(|| {
            Error::usage(
                format!("{key} under [runtime.tiers] names `{name}`, which is not a loaded skill"),
                format!("{}Correct it in routeval.toml, or remove it.", catalog.did_you_mean(name)),
            )
        })
    };
    names.iter().map(find).collect()
}
