//! Which skill a path or a shell command reads, for agents that load a skill by reading its file.

use std::sync::Arc;

use crate::service::agent::Choice;

const SKILL_FILE: &str = "SKILL.md";

/// The copied skills' files.
#[derive(Clone)]
pub(in crate::runtime) struct Files {
    files: Arc<[String]>,
    /// The folder in which the agent keeps the skills that it ships with.
    bundled: Option<&'static str>,
}

impl Files {
    pub(in crate::runtime) fn new(
        files: impl Iterator<Item = String>,
        bundled: Option<&'static str>,
    ) -> Self {
        Self { files: files.collect(), bundled }
    }

    /// The first skill whose file `command` names. A search for all such files names none.
    pub(in crate::runtime) fn read_by(&self, command: &str) -> Choice {
        let command =
            command.replace("\\ ", " ").replace("\\\"", "").replace(['"', '\''], "").replace('\\', "/");
        let command = command.replace("//", "/").replace("/./", "/").replace(" ./", " ");
        let named =
            command.match_indices(SKILL_FILE).find_map(|(at, _)| match command[..at].strip_suffix('/') {
                Some(folder) if folder.ends_with(['*', '?', '}']) => None,
                Some(folder) => Some(self.in_folder(folder).unwrap_or(Choice::OtherSkill)),
                None => {
                    let (_, after) = command[..at].rsplit_once("cd ")?;
                    self.in_folder(after.split(['&', ';', '\n']).next()?.trim_end().trim_end_matches('/'))
                }
            });
        named.unwrap_or(Choice::OtherTool)
    }

    /// The skill whose folder agrees with the most parts at the end of `text`.
    fn in_folder(&self, text: &str) -> Option<Choice> {
        if self.bundled.is_some_and(|bundled| text.rsplit('/').nth(1) == Some(bundled)) {
            return Some(Choice::OtherSkill);
        }
        let agreement = |file: &String| {
            let folder = file.strip_suffix(SKILL_FILE)?.strip_suffix('/')?;
            let ends = folder.rmatch_indices('/').map(|(at, _)| &folder[at + 1..]);
            let is_whole =
                |before: &str| !before.ends_with(|c: char| c.is_alphanumeric() || "-_.".contains(c));
            ends.take_while(|end| text.strip_suffix(end).is_some_and(is_whole)).count().checked_sub(1)
        };
        let scored = self.files.iter().filter_map(|file| Some((agreement(file)?, file)));
        scored
            .min_by_key(|(parts, file)| (std::cmp::Reverse(*parts), file.len()))
            .map(|(_, file)| Choice::Skill(file.clone()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_command_reads_the_first_skill_that_it_names() {
        let folders = ["tides", "sea/tides", "high-tides", "my notes"];
        let file = |folder: &str| format!("project/.agents/skills/{folder}/SKILL.md");
        let files = Files::new(folders.into_iter().map(file), Some(".system"));
        let skill = |folder| Choice::Skill(file(folder));
        for (command, choice) in [
            ("cat /tmp/x/project/.agents/skills/tides/SKILL.md", skill("tides")),
            ("bash -lc 'sed -n 1,99p .agents/skills/sea/tides/SKILL.md'", skill("sea/tides")),
            ("cat r0/high-tides/SKILL.md r0/tides/SKILL.md", skill("high-tides")),
            (r"type C:\x\.agents\skills\tides\SKILL.md", skill("tides")),
            (r"cat .agents/skills/my\ notes/SKILL.md", skill("my notes")),
            ("cd \".agents/skills/tides/\" && cat ./SKILL.md", skill("tides")),
            ("cat ~/.codex/skills/.system/tides/SKILL.md", Choice::OtherSkill),
            ("cat .agents/skills/low-tides/SKILL.md", Choice::OtherSkill),
            ("cat .agents/skills/*/SKILL.md", Choice::OtherTool),
            ("find . -name SKILL.md", Choice::OtherTool),
            ("ls .agents/skills/tides", Choice::OtherTool),
        ] {
            assert_eq!(files.read_by(command), choice, "{command}");
        }
    }
}
