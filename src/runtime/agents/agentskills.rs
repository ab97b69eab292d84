//! The reference implementation of Agent Skills: what `skills-ref to-prompt` prints.

use super::{Agent, Cap, Entry, Listing, Profile, Reading, Runtime, Skill};
use crate::runtime::reading::LoadResult;
use crate::text::escape_xml;

pub(super) struct AgentSkills;

impl Agent for AgentSkills {
    fn profile(&self) -> Profile {
        Profile {
            name: "agentskills",
            describes: "skills-ref at 69ef37e",
            usual_folder: ".agents/skills",
            folders: &[".agents/skills", "skills", "~/.agents/skills"],
            lists_when_empty: true,
            ..Profile::default()
        }
    }

    fn list<'a>(&self, _: &Runtime, entries: Vec<Entry<'a>>, _: Cap) -> Listing<'a> {
        let escape = |text: &str| self.escape(text);
        let mut text = "<available_skills>\n".to_owned();
        for entry in &entries {
            let (name, description, path) = (escape(&entry.name), escape(&entry.description), entry.path());
            text += &format!(
                "<skill>\n<name>\n{name}\n</name>\n<description>\n{description}\n</description>\n\
                 <location>\n{path}\n</location>\n</skill>\n"
            );
        }
        Listing { text: text + "</available_skills>", entries, ..Listing::default() }
    }

    fn read<'a>(&self, skill: &'a Skill) -> Reading<'a> {
        let mut reading = Reading::if_described(skill);
        // The loader's warning has the place and the fix.
        if skill.recovered {
            reading.load_result = LoadResult::Unlisted("its frontmatter is not valid YAML".to_owned());
        }
        reading
    }

    fn escape(&self, text: &str) -> String {
        escape_xml(text).replace("&apos;", "&#x27;")
    }
}
