//! What skills does this library have, and which phrases lead to each?

mod citation;
mod copies;
mod discover;
mod files;
mod flow;
mod folder;
mod found;
mod frontmatter;
mod ignore_files;
mod link;
mod manifest;
mod marketplace;
mod name;
mod negation;
mod plugin;
mod reach;
mod referral;
mod renames;
pub(crate) mod resolver;
mod root;
mod scan;
mod skill;
pub(crate) mod skill_file;
mod skill_rules;
mod subagents;
pub(crate) mod tools;
mod unloaded;
mod walk;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use foldhash::HashMap;

pub(crate) use citation::Citation;
pub(crate) use discover::{Layout, SKILL_FOLDERS, roots_in};
pub(crate) use files::Files;
pub(crate) use flow::in_order;
pub(crate) use folder::{distinct_paths, files_in, holds_skills, is_fixture_name};
pub(crate) use link::{is_present, link_fault};
pub(crate) use manifest::{Manifest, path_within, strings};
pub(crate) use marketplace::Marketplace;
pub(crate) use name::name_in_label;
pub(crate) use negation::affirmative;
pub(crate) use plugin::{Plugin, PluginRules, plugins_in};
pub(crate) use reach::{LooseFiles, Reach};
pub(crate) use renames::renames;
pub(crate) use root::{Role, Root};
pub(crate) use scan::{GENERATED, scan};
pub(crate) use skill::{Field, Kind, Origin, Passage, Tier, Trigger};
pub use skill::{Skill, SkillId};
pub(crate) use walk::skill_files;

use crate::diagnostic::{Code, Diagnostic, Source};
use crate::{Error, file};
use resolver::Resolver;

/// A skill library, loaded.
#[derive(Debug, Clone, Default)]
pub struct Catalog {
    /// Sorted by name, with the subagents last; no two share one.
    pub(crate) skills: Vec<Skill>,
    /// Skills that lost their name to one of `skills`.
    pub(crate) shadowed: Vec<Skill>,
    pub(crate) resolvers: Vec<Resolver>,
    /// The fixture files that the search for skills came across.
    pub(crate) fixture_files: Vec<PathBuf>,
    pub(crate) layout: Layout,
    pub(crate) diagnostics: Vec<Diagnostic>,
    /// By a skill's path: what outside that file keeps the agent from listing it in full. It need not be loaded.
    pub(crate) obstacles: HashMap<PathBuf, Arc<Diagnostic>>,
    /// The skills of the plugins that `--plugin` does not name.
    pub(crate) left_out: Option<Arc<Catalog>>,
    spellings: name::Spellings,
}

impl Catalog {
    /// Loads the library at `path`: a repository, a skills folder or one skill's folder.
    #[cfg(test)]
    pub(crate) fn load(path: impl AsRef<Path>) -> Result<Self, Error> {
        Self::load_with(Layout::detect(path.as_ref())?, Vec::new(), &Files::uncached()).unless_empty()
    }

    /// It may be empty. `diagnostics` are those of making the layout. Loads that share `files` read each file once.
    pub(crate) fn load_with(mut layout: Layout, mut diagnostics: Vec<Diagnostic>, files: &Files) -> Self {
        let mut found = walk::walk(&layout, files);
        if !found.has_skill_file(&layout) {
            diagnostics.extend(layout.add_hidden_folders());
            found = walk::walk(&layout, files);
        }
        // The agent's reason for skipping a folder replaces the general one.
        let explained: foldhash::HashSet<_> = diagnostics.iter().map(|given| given.source.clone()).collect();
        let is_news = |new: &Diagnostic| new.code != Code::NotSearched || !explained.contains(&new.source);
        diagnostics.extend(found.diagnostics.into_iter().filter(is_news));
        let skills = found::load(found.skills, &layout, files, &mut found.fixtures, &mut diagnostics);
        let (skills, shadowed) = settle_name_clashes(skills, &layout, &mut diagnostics);
        let mut catalog =
            Self { shadowed, fixture_files: found.fixtures, diagnostics, ..Self::of(layout, skills) };
        if catalog.skills.is_empty() {
            return catalog;
        }
        resolver::read_into(&mut catalog);
        skill_rules::read_into(&mut catalog);
        for rivals in catalog.skills.chunk_by_mut(|a, b| a.is_subagent() == b.is_subagent()) {
            let names = rivals.iter().flat_map(|skill| [Arc::clone(&skill.name), skill.bare_name().into()]);
            let names = Arc::new(names.collect());
            rivals.iter_mut().for_each(|skill| skill.library_names = Arc::clone(&names));
        }
        catalog.diagnostics.sort_by(|a, b| a.source.cmp(&b.source));
        catalog
    }

    pub(crate) fn unless_empty(self) -> Result<Self, Error> {
        if !self.skills.is_empty() {
            return Ok(self);
        }
        let skipped =
            self.diagnostics.iter().take(5).map(|d| format!("{}: {}. {}", d.source.file, d.message, d.help));
        let servers = tools::uncounted(&self.layout).map(|advice| format!("the MCP servers. {advice}"));
        let saved = self.layout.base.join(tools::FILE_NAME);
        let saved = saved
            .is_file()
            .then(|| format!("{}: to test these tools, pass that file as PATH.", file::display(&saved)));
        Err(Error::NoSkills {
            searched: self.layout.searched(),
            skipped: skipped.chain(saved.or(servers)).collect(),
        })
    }

    /// A library at `path` with nothing in it.
    pub(crate) fn empty(path: &Path) -> Self {
        Self::of(Layout { path: path.to_owned(), base: path.to_owned(), ..Layout::default() }, Vec::new())
    }

    fn of(layout: Layout, mut skills: Vec<Skill>) -> Self {
        skills.sort_by(|a, b| (a.is_subagent(), &a.name).cmp(&(b.is_subagent(), &b.name)));
        Self { spellings: name::Spellings::of(&skills, &layout), skills, layout, ..Self::default() }
    }

    /// The same library with other skills, such as a sample of them or edited copies.
    pub(crate) fn with_skills(&self, skills: Vec<Skill>) -> Self {
        Self {
            resolvers: self.resolvers.clone(),
            fixture_files: self.fixture_files.clone(),
            diagnostics: self.diagnostics.clone(),
            left_out: self.left_out.clone(),
            ..Self::of(self.layout.clone(), skills)
        }
    }

    /// Takes in the commands that an agent's search found, but for those whose name is taken.
    pub(crate) fn add_commands_of(&mut self, other: &Self) {
        let is_new = |skill: &&Skill| {
            other.layout.roots[skill.root].holds_commands && self.with_id(&skill.name).is_none()
        };
        self.take_in(other, other.skills.iter().filter(is_new).collect(), |root| root.holds_commands);
    }

    /// Adds `entries`, which lie in the roots of `other` that `holds` picks, with the cases in those roots.
    fn take_in(&mut self, other: &Self, entries: Vec<&Skill>, holds: fn(&Root) -> bool) {
        if entries.is_empty() {
            return;
        }
        let first = self.layout.roots.len();
        let roots = other.layout.roots.iter().enumerate().filter(|(_, root)| holds(root));
        let (places, roots): (Vec<_>, Vec<Root>) = roots.map(|(place, root)| (place, root.clone())).unzip();
        self.skills.extend(entries.into_iter().map(|entry| Skill {
            root: first + places.partition_point(|place| *place < entry.root),
            ..entry.clone()
        }));
        self.skills.sort_by(|a, b| (a.is_subagent(), &a.name).cmp(&(b.is_subagent(), &b.name)));
        let is_beside = |path: &&PathBuf| roots.iter().any(|root| path.starts_with(&root.folder));
        let files = self.fixture_files.iter().chain(other.fixture_files.iter().filter(is_beside));
        self.fixture_files = distinct_paths(files.cloned());
        self.layout.roots.extend(roots);
        self.spellings = name::Spellings::of(&self.skills, &self.layout);
    }

    /// What messages call its entries.
    pub(crate) fn kind(&self) -> Kind {
        if self.layout.is_tools { Kind::Tool } else { Kind::Skill }
    }

    /// Every skill with its id, in name order, and then every subagent.
    pub fn skills(&self) -> impl ExactSizeIterator<Item = (SkillId, &Skill)> {
        self.skills.iter().enumerate().map(|(index, skill)| (SkillId(index as u32), skill))
    }

    pub(crate) fn with_shadowed(&self) -> impl Iterator<Item = &Skill> {
        self.skills.iter().chain(&self.shadowed)
    }

    /// For each skill, whether the model is shown an earlier copy of it in the same words.
    pub(crate) fn repeats(&self) -> Vec<bool> {
        let mut namesakes = HashMap::<&str, Vec<&Skill>>::default();
        let repeats = self.skills.iter().map(|skill| {
            if !skill.is_reachable() || skill.is_uninstalled || self.layout.plugins.is_empty() {
                return false;
            }
            let earlier = namesakes.entry(skill.last_name()).or_default();
            let is_repeat =
                earlier.iter().any(|first| skill.is_copy_of(first) && skill.description == first.description);
            earlier.extend((!is_repeat).then_some(skill));
            is_repeat
        });
        repeats.collect()
    }

    pub(crate) fn root_label(&self, skill: &Skill) -> &str {
        self.layout.roots.get(skill.root).map_or("", |root| &root.label)
    }

    /// The skill's folder from its root on, with forward slashes.
    pub(crate) fn relative_folder(&self, skill: &Skill) -> String {
        let root = self.layout.roots.get(skill.root);
        let relative = root.and_then(|root| skill.path.parent()?.strip_prefix(&root.folder).ok());
        match relative.filter(|relative| !relative.as_os_str().is_empty()) {
            Some(relative) => relative.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/"),
            None => skill.bare_name().to_owned(),
        }
    }

    /// Whether an agent's search came upon it in another skill's folder or among test data.
    pub(crate) fn is_sample(&self, skill: &Skill) -> bool {
        let Some(root) =
            self.layout.roots.get(skill.root).filter(|root| root.reach.is_some() && skill.is_skill())
        else {
            return false;
        };
        let is_below_root = |folder: &&Path| *folder != root.folder && folder.starts_with(&root.folder);
        let mut groups = skill.path.ancestors().skip(2).take_while(is_below_root);
        groups.any(|group| reach::is_aside(&file::name(group)) || folder::skill_file_in(group).is_some())
    }

    /// Whether the file that reports show as `shown` belongs to a plugin that is not under test.
    pub(crate) fn is_left_out(&self, shown: &str) -> bool {
        let shown = Path::new(shown);
        let holds = |folder: &Path| folder != self.layout.base && shown.starts_with(file::display(folder));
        let mut rivals = self.layout.plugins.iter().filter(|plugin| plugin.is_installed);
        let is_unchosen = |out: &Arc<Self>| {
            let has = |catalog: &Self, name: &Arc<str>| {
                catalog.skills.iter().any(|skill| skill.plugin.as_ref() == Some(name))
            };
            let is_beside = |catalog: &Self| catalog.skills.iter().any(|skill| holds(&skill.folder()));
            let scopes = self.layout.scopes_of(shown);
            (scopes.iter().any(|name| has(out, name)) || is_beside(out))
                && !scopes.iter().any(|name| has(self, name))
                && !is_beside(self)
        };
        rivals.any(|plugin| holds(&plugin.folder)) || self.left_out.as_ref().is_some_and(is_unchosen)
    }

    /// What was skipped or repaired while loading.
    pub fn diagnostics(&self) -> &[Diagnostic] {
        &self.diagnostics
    }

    pub(crate) fn with_triggers(&self) -> usize {
        self.skills.iter().filter(|skill| !skill.triggers.is_empty() || !skill.patterns.is_empty()).count()
    }

    /// How many more skills can get triggers before most have some; `None` when most do.
    pub(crate) fn short_of_half_with_triggers(&self) -> Option<usize> {
        (self.without_subagents().len() / 2).checked_sub(self.with_triggers())
    }

    pub(crate) fn skill(&self, id: SkillId) -> &Skill {
        &self.skills[id.index()]
    }
}

/// Of skills with one name, the first found wins. Returns the winners and the rest.
fn settle_name_clashes(
    mut skills: Vec<Skill>,
    layout: &Layout,
    diagnostics: &mut Vec<Diagnostic>,
) -> (Vec<Skill>, Vec<Skill>) {
    let is_built = |skill: &Skill| copies::is_built_skill(skill, layout);
    skills.sort_by_key(|skill| {
        let root = &layout.roots[skill.root];
        let commands_win = root.plugin.is_some() && root.reach.is_some_and(|reach| reach.plugin_commands_win);
        (skill.switched_off, skill.is_command() != (commands_win && !skill.switched_off), is_built(skill))
    });
    let (mut winners, mut shadowed) = (Vec::<Skill>::with_capacity(skills.len()), Vec::new());
    let mut namesakes = HashMap::<String, Vec<usize>>::default();
    for mut skill in skills {
        // With no agent named, a plugin's skill and its copy for another agent's folder are one skill.
        let is_mirror = |first: &Skill| {
            let is_at_top = |skill: &Skill| match &skill.plugin {
                Some(_) => skill.path.starts_with(layout.base.join("skills")),
                None => true,
            };
            [first, &skill].iter().all(|skill| layout.roots[skill.root].reach.is_none())
                && first.plugin.is_some() != skill.plugin.is_some()
                && (first.text == skill.text || (is_at_top(first) && is_at_top(&skill)))
        };
        let places = namesakes.entry(skill.bare_name().to_owned()).or_default();
        let mut earlier = places.iter().map(|place| &winners[*place]);
        let Some(winner) = earlier.find(|first| first.name == skill.name || is_mirror(first)) else {
            places.push(winners.len());
            winners.push(skill);
            continue;
        };
        let (source, first) = (Source::clone(&skill.source), file::display(&winner.path));
        // An agent that lists both loses neither, and one that installs neither has no clash.
        let reach = layout.roots[skill.root].reach;
        let lists_both = reach.is_some_and(|reach| reach.lists_shared_files_twice)
            && winner.is_command() != skill.is_command();
        let is_harmless = lists_both || winner.switched_off;
        let clash = if winner.text == skill.text {
            let message = format!("not loaded: a copy of {first}, which shadows it");
            Diagnostic::note(Code::CopiedSkill, source, message, "Nothing to do while the two stay equal.")
        } else if is_built(&skill) {
            let message = format!("not loaded: it lies in a build folder, and {first} has the same name");
            Diagnostic::note(Code::CopiedSkill, source, message, "Nothing to do.")
        } else {
            let message = format!("not loaded: shadowed by {first}, which has the same name");
            Diagnostic::warning(Code::ShadowedSkill, source, message, "Rename or remove one of the two.")
        };
        diagnostics.extend((!is_harmless).then_some(clash));
        (skill.name, skill.plugin) = (Arc::clone(&winner.name), winner.plugin.clone());
        shadowed.push(skill);
    }
    shadowed.sort_by(|a, b| a.name.cmp(&b.name));
    (winners, shadowed)
}
