//! What is known of an agent as plain data.

use crate::catalog::{Layout, is_present};

/// An agent's plain facts. In a path, `~/` marks the home folder and `*` stands for each folder there.
#[derive(Clone, Default)]
pub(crate) struct Profile {
    pub name: &'static str,
    /// The release or commit that the profile was checked against.
    pub describes: &'static str,
    /// Its reader of frontmatter is modelled, so that what it accepts is not malformed.
    pub has_own_reader: bool,
    /// What to say beside a count of tokens.
    pub token_caveat: Option<&'static str>,
    /// Where a listing says that the project and the home folder are, if not `/workspace` and `/home/user`.
    pub workspace: Option<&'static str>,
    pub home: Option<&'static str>,
    /// Where a listing says that a skill is, when its folder is none of `folders`.
    pub usual_folder: &'static str,
    /// On a name clash the earlier wins, unless it `lists_namesakes`.
    pub folders: &'static [&'static str],
    /// Files and folders that show a repository to be meant for this agent.
    pub marks: &'static [&'static str],
    /// It also reads folders that are other agents' marks, and leaves it to one of those to be priced and routed for.
    pub is_guest: bool,
    /// The profile follows its documentation alone.
    pub is_unchecked: bool,
    /// Two plugins may each have a skill of one name, though it lists others without their plugin's.
    pub parts_plugins_namesakes: bool,
    pub lists_namesakes: bool,
    /// A cost report names the source of the skills even when there is only one.
    pub shows_sources: bool,
    /// It sends its listing even with no skill in it.
    pub lists_when_empty: bool,
    /// A skill of tier B stays in its listing, by name.
    pub names_tier_b: bool,
    /// The tool with which its model loads a skill by name. Without one, the model reads the file.
    pub skill_tool: Option<&'static str>,
    /// Its settings cannot change how a plugin's skill is listed.
    pub plugins_are_fixed: bool,
    /// The later overrides the earlier.
    pub settings_files: &'static [&'static str],
    /// The settings that count only in the home folder's file.
    pub home_keys: &'static [&'static str],
    /// The setting that a tier plan's patch replaces, if it shapes the listing.
    pub patched_key: Option<&'static str>,
    /// The setting that switches plugins on and off, each as `plugin@marketplace`.
    pub plugins_key: Option<&'static str>,
    /// The setting that names more folders.
    pub folders_key: Option<&'static str>,
    /// The settings that are limits. One that is no number must not pass for the default.
    pub number_keys: &'static [&'static str],
    /// The setting for how many skills it loads from one folder, and its default.
    pub load_limit: Option<(&'static str, usize)>,
}

impl Profile {
    /// Whether the repository has a folder or a manifest of this agent's, and so is set up for it.
    pub(super) fn is_set_up_in(&self, layout: &Layout) -> bool {
        // These show who a repository is for, but not that its skills lie where that agent looks.
        const HINTS: [&str; 2] = ["CLAUDE.md", "openclaw.plugin.json"];
        self.marks.iter().any(|mark| !HINTS.contains(mark) && is_present(&layout.base.join(mark)))
    }

    /// Its name in a sentence: `describes`, less the version.
    pub(crate) fn title(&self) -> &'static str {
        let release =
            self.describes.split(" at ").flat_map(|part| part.split(',')).next().unwrap_or_default();
        release.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.').trim_end()
    }
}
