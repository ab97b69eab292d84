//! Cursor, from its documentation alone. That gives no layout or budget, so the usual XML stands in.

use super::{Agent, Cap, Catalog, Entry, Listing, Profile, Runtime, Skill};
use crate::runtime::listing::xml;
use crate::runtime::reading::{MANUAL_KEY, MANUAL_ONLY, is_yes};
use crate::text::escape_xml;

pub(super) struct Cursor;

impl Agent for Cursor {
    fn profile(&self) -> Profile {
        Profile {
            name: "cursor",
            describes: "Cursor, from its documentation",
            is_unchecked: true,
            token_caveat: Some(
                "cursor follows Cursor's documentation and is not checked against the program, so its figures are estimates.",
            ),
            usual_folder: ".cursor/skills",
            marks: &[".cursor/skills"],
            is_guest: true,
            folders: &[
                ".agents/skills",
                ".cursor/skills",
                ".claude/skills",
                ".codex/skills",
                "~/.agents/skills",
                "~/.cursor/skills",
                "~/.claude/skills",
                "~/.codex/skills",
            ],
            ..Profile::default()
        }
    }

    fn unread_sessions(&self) -> Vec<std::path::PathBuf> {
        ["~/.cursor/chats", "~/.cursor/projects"].map(|path| crate::service::with_home(path.into())).into()
    }

    fn list<'a>(&self, _: &Runtime, entries: Vec<Entry<'a>>, _: Cap) -> Listing<'a> {
        Listing { text: xml(&entries), entries, ..Listing::default() }
    }

    fn escape(&self, text: &str) -> String {
        escape_xml(text)
    }

    fn obstacle(&self, _: &Runtime, _: &Catalog, skill: &Skill) -> Option<String> {
        skill.frontmatter.text_of(MANUAL_KEY).is_some_and(is_yes).then(|| MANUAL_ONLY.to_owned())
    }
}
