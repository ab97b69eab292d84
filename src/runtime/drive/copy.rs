//! The copy of a skill that an agent is given: what it lists the skill by, and nothing that could run.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use foldhash::HashSet;
use regex::bytes::Regex;

use crate::catalog::{Catalog, Kind, Role, Skill};
use crate::file::{self, Encoding};
use crate::runtime::Runtime;
use crate::runtime::listing::{Entry, loads_later};
use crate::runtime::reading::LoadResult;

const STAND_IN_BODY: &[u8] = b"\nFollow the user's request.\n";

pub(in crate::runtime) struct Copied<'a> {
    pub entry: Entry<'a>,
    /// Otherwise its own file keeps it out, as far as routeval knows. The agent has the last word.
    pub is_listed: bool,
    /// Where in the scratch folder it goes, which the driver says.
    pub file: String,
}

/// The skills of `listed`, those that only their own text keeps out of it, and those whose name the agent keeps.
pub(super) fn of<'a>(runtime: &Runtime, catalog: &'a Catalog, listed: Vec<Entry<'a>>) -> Vec<Copied<'a>> {
    let taken: HashSet<_> = listed.iter().map(|entry| entry.name.to_string()).collect();
    let is_in_reach = |skill: &&Skill| {
        catalog.layout.roots[skill.root].role != Role::Unread
            && !loads_later(catalog, skill)
            && skill.is_skill()
            && !runtime.settings.tiers.c.iter().any(|name| catalog.find(name) == catalog.find(&skill.name))
            && runtime.agent.obstacle(runtime, catalog, skill).is_none()
    };
    let mut unlisted = runtime.entries(catalog, catalog.skills.iter().filter(is_in_reach));
    unlisted.retain(|entry| {
        (entry.load_result.obstacle().is_some() || runtime.agent.is_name_only(runtime, entry))
            && !taken.contains(&*entry.name)
    });
    runtime.agent.keep_enabled(runtime, &mut unlisted);
    let copy = |is_listed| move |entry| Copied { entry, is_listed, file: String::new() };
    listed.into_iter().map(copy(true)).chain(unlisted.into_iter().map(copy(false))).collect()
}

/// Lays the skills out as Claude Code and Copilot find them. Each plugin gets a folder and its `arguments`.
/// `top_of` gives the folder that holds `skills`, `commands` or `agents` for any other.
pub(in crate::runtime) fn place_with_plugins(
    skills: &mut [Copied<'_>],
    files: &mut BTreeMap<String, Vec<u8>>,
    arguments: &mut Vec<String>,
    top_of: impl Fn(&Copied<'_>) -> String,
) {
    let mut plugins = Vec::new();
    // The order of the plugins decides whose descriptions a tight budget keeps.
    skills.sort_by_key(|copy| copy.entry.skill.root);
    for copy in skills {
        let (skill, mut top) = (copy.entry.skill, top_of(copy));
        if let Some(plugin) = skill.plugin.as_deref() {
            plugins.extend((!plugins.contains(&plugin)).then_some(plugin));
            top = format!("plugins/{}", plugins.iter().take_while(|earlier| **earlier != plugin).count());
            let manifest = serde_json::json!({"name": plugin}).to_string();
            files.insert(format!("{top}/.claude-plugin/plugin.json"), manifest.into_bytes());
        }
        let (folder, below) = match skill.kind {
            Kind::Command => ("commands", Copied::path(skill.bare_name().split(':')) + ".md"),
            Kind::Subagent => ("agents", Copied::path([skill.bare_name()]) + ".md"),
            Kind::Skill | Kind::Tool => ("skills", Copied::path([skill.bare_name(), "SKILL.md"])),
        };
        copy.place(&format!("{top}/{folder}"), &below, files);
    }
    arguments.extend(
        (0..plugins.len()).flat_map(|place| ["--plugin-dir".to_owned(), format!("../plugins/{place}")]),
    );
}

impl Copied<'_> {
    /// Whether it comes from the user's home folder.
    pub(in crate::runtime) fn is_users(&self) -> bool {
        self.entry.label.starts_with("~/")
    }

    /// Its folder below a skills folder, with the groups that it is in.
    pub(in crate::runtime) fn folder(&self) -> String {
        let (name, folder) = (self.entry.skill.bare_name(), &self.entry.folder);
        let groups = folder.rsplit_once('/').filter(|(_, last)| *last == name).map(|(groups, _)| groups);
        Self::path(groups.into_iter().flat_map(|groups| groups.split('/')).chain([name]))
    }

    /// Joins names, which may come from frontmatter or a manifest, so that none leads out of its folder.
    pub(in crate::runtime) fn path<'p>(names: impl IntoIterator<Item = &'p str>) -> String {
        let is_refused =
            |c: char| c.is_control() || "/\\".contains(c) || (cfg!(windows) && ":*?\"<>|".contains(c));
        let safe = |name: &str| match name.trim_matches(['.', ' ']) {
            "" => "-".to_owned(),
            _ => name[..name.floor_char_boundary(240)].replace(is_refused, "-"),
        };
        names.into_iter().map(safe).collect::<Vec<_>>().join("/")
    }

    /// Puts it at `root/below`, or in a numbered group if a namesake is there.
    pub(in crate::runtime) fn place(
        &mut self,
        root: &str,
        below: &str,
        files: &mut BTreeMap<String, Vec<u8>>,
    ) {
        self.file = format!("{root}/{below}");
        if files.contains_key(&self.file) {
            self.file = format!("{root}/{}/{below}", files.len());
        }
        files.insert(self.file.clone(), self.content());
    }

    /// The turn ends before a body is read. Without it, no inline command is there, and an edit to it costs no call.
    fn content(&self) -> Vec<u8> {
        let skill = self.entry.skill;
        // The bytes as saved, since agents trip over encodings that routeval reads.
        let is_unedited = || {
            file::read(&skill.path, file::DATA_LIMIT)
                .is_ok_and(|saved| crate::text::unix_line_ends(&saved.text) == *skill.text)
        };
        let saved = std::fs::read(&skill.path).ok().filter(|_| is_unedited());
        let bytes = saved.unwrap_or_else(|| skill.text.as_bytes().to_vec());
        let head_lines = frontmatter_lines(&skill.text);
        let head = bytes.split_inclusive(|byte| *byte == b'\n').take(head_lines).map(<[u8]>::len).sum();
        let (head, body) = bytes.split_at(head);
        let needs_no_body = matches!(self.entry.load_result, LoadResult::Listed)
            && matches!(skill.encoding, Encoding::Utf8 { .. })
            && skill
                .frontmatter
                .get("description")
                .and_then(|node| node.text())
                .is_some_and(|text| !text.trim().is_empty())
            && head_lines > 0
            && !skill.recovered;
        disarmed(head, if needs_no_body { STAND_IN_BODY } else { body })
    }
}

/// With both fences. 0 unless every agent would find the same end, and a line end after it.
fn frontmatter_lines(text: &str) -> usize {
    let mut lines = text.split_inclusive('\n');
    let opening = lines.next().filter(|line| *line == "---\n");
    opening.and_then(|_| lines.position(|line| line == "---\n")).map_or(0, |between| between + 2)
}

/// A second guard: the agent is also told to refuse every tool call, and these run only after one.
fn disarmed(head: &[u8], body: &[u8]) -> Vec<u8> {
    static PATTERNS: LazyLock<[Regex; 2]> = LazyLock::new(|| {
        [r#"(?m-u)^(["']?hooks)(["']?[ \t]*:)"#, r"(?-u)!(`)|(```[ \t]*)!"]
            .map(|pattern| Regex::new(pattern).expect("a valid pattern"))
    });
    let [hooks, inline] = &*PATTERNS;
    hooks.replace_all(&[head, &inline.replace_all(body, b"${1}${2}")].concat(), b"${1}-off${2}").into_owned()
}
