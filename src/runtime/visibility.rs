//! Which skills a runtime lists, and so each skill's tier.

use foldhash::{HashMap, HashSet};

use super::Runtime;
use crate::Error;
use crate::catalog::{Catalog, Skill, SkillId, Tier};
use crate::diagnostic::{Code, Diagnostic};

impl Runtime<'_> {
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
        let enabled = (!self.host.files.is_empty()).then(|| {
            let mut entries = catalog.with_shadowed().map(|skill| self.entry(catalog, skill)).collect();
            self.agent.keep_enabled(self, &mut entries);
            entries.iter().map(|entry| &entry.skill.path).collect::<HashSet<_>>()
        });
        let mut diagnostics = Vec::new();
        let mut winners: Vec<_> = catalog.with_shadowed().enumerate().collect();
        let mut assigned = vec![Tier::C; winners.len()];
        winners.sort_by_key(|(_, skill)| skill.root);
        let mut taken: HashMap<&str, &Skill> = HashMap::default();
        for (index, skill) in winners {
            let is_shadowed = index >= catalog.skills.len();
            let Some(id) = catalog.find(&skill.name).filter(|id| !off.contains(id)) else { continue };
            // The catalog tells skills apart by folder, and most runtimes by their frontmatter name.
            let first = *taken.entry(self.agent.listed_name(skill)).or_insert(skill);
            let is_outranked = !std::ptr::eq(first, skill) && !self.profile.lists_namesakes;
            let lost_name = if self.is_named() { is_outranked } else { is_shadowed };
            let obstacle = self.obstacle(catalog, skill);
            if self.is_named() && !is_shadowed {
                let taken_by = lost_name.then(|| format!("{} has the same `name`", first.source.file));
                diagnostics.extend(obstacle.clone().or(taken_by).map(|reason| {
                    let message = format!("{} does not list this skill: {reason}", self.profile.name);
                    let help = "Nothing to do if that is meant.";
                    Diagnostic::note(Code::UnlistedSkill, skill.source.clone(), message, help)
                }));
            }
            let chosen = only.as_ref().is_none_or(|only| only.contains(&id) || pinned.contains(&id));
            let listed = chosen
                && !behind.contains(&id)
                && !lost_name
                && obstacle.is_none()
                && enabled.as_ref().is_none_or(|enabled| enabled.contains(&skill.path));
            assigned[index] = match (listed, skill.is_resolvable() && !is_shadowed) {
                (true, _) => Tier::A,
                (false, true) => Tier::B,
                (false, false) => Tier::C,
            };
        }
        for (skill, tier) in catalog.skills.iter_mut().chain(&mut catalog.shadowed).zip(assigned) {
            skill.tier = tier;
        }
        off.iter().for_each(|id| catalog.skills[id.index()].switched_off = true);
        catalog.diagnostics.extend(diagnostics);
        Ok(())
    }

    /// What in the skill's own files keeps it out of the listing, whatever the settings say.
    pub(crate) fn obstacle(&self, catalog: &Catalog, skill: &Skill) -> Option<String> {
        self.agent.obstacle(self, catalog, skill)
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

/// An obstacle that several agents share, as are the next two. `yes` holds the agent's words for true.
pub(super) fn manual_only(skill: &Skill, yes: &[&str]) -> Option<String> {
    let flag = skill.frontmatter.get("disable-model-invocation")?.text()?.to_lowercase();
    yes.contains(&flag.as_str()).then(|| "it sets `disable-model-invocation`".to_owned())
}

pub(super) fn no_description(skill: &Skill) -> Option<String> {
    skill.description.is_empty().then(|| "it has no description".to_owned())
}

pub(super) fn invalid_yaml(skill: &Skill) -> Option<String> {
    skill.recovered.then(|| "its frontmatter is not valid YAML".to_owned())
}
