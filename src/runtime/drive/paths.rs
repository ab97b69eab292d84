//! Which of the copied skills a path leads to, for agents that load a skill by reading its file.

use std::cmp::Reverse;
use std::sync::Arc;

use crate::service::agent::Choice;

/// The copied skills' files.
#[derive(Clone)]
pub(in crate::runtime) struct Files {
    pub files: Arc<[String]>,
    /// The folder in which the agent keeps the skills that it ships with.
    pub bundled: Option<&'static str>,
}

impl Files {
    /// What a call that reads these skill files chose: the skill whose path ends most like the first.
    pub(in crate::runtime) fn choice(&self, read: &[String]) -> Choice {
        let Some(path) = read.first() else { return Choice::OtherTool };
        let folders = path.rsplit(['/', '\\']).skip(1).filter(|part| !matches!(*part, "" | "."));
        if self.bundled.is_some() && folders.clone().nth(1) == self.bundled {
            return Choice::OtherSkill;
        }
        let shared =
            |file: &str| file.rsplit('/').skip(1).zip(folders.clone()).take_while(|(a, b)| a == b).count();
        let alike = self.files.iter().filter(|file| file.ends_with("/SKILL.md") && shared(file) > 0);
        let best = alike.min_by_key(|file| (Reverse(shared(file)), file.len()));
        best.map_or(Choice::OtherSkill, |file| Choice::Skill(file.clone()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::runtime::transcript::shell;

    #[test]
    fn a_command_reads_the_skill_whose_path_ends_alike() {
        let folders = ["tides", "sea/tides", "high-tides", "my notes"];
        let file = |folder: &str| format!("project/.agents/skills/{folder}/SKILL.md");
        let files = Files { files: folders.map(file).into(), bundled: Some(".system") };
        let skill = |folder| Choice::Skill(file(folder));
        for (command, choice) in [
            ("cat /tmp/x/project/.agents/skills/tides/SKILL.md", skill("tides")),
            ("bash -lc 'sed -n 1,99p .agents/skills/sea/tides/SKILL.md'", skill("sea/tides")),
            ("cat r0/high-tides/SKILL.md r0/tides/SKILL.md", skill("high-tides")),
            (r"type C:\x\.agents\skills\tides\SKILL.md", skill("tides")),
            (r"cat .agents/skills/my\ notes/SKILL.md", skill("my notes")),
            ("cd \".agents/skills/tides/\" && cat ./SKILL.md", skill("tides")),
            ("cat .agents//skills/./{high-tides,tides}/SKILL.md", skill("high-tides")),
            ("cat ~/.codex/skills/.system/tides/SKILL.md", Choice::OtherSkill),
            ("cat .agents/skills/low-tides/SKILL.md", Choice::OtherSkill),
            ("cat .agents/skills/*/SKILL.md", Choice::OtherTool),
            ("rg description .agents/skills/tides/SKILL.md", Choice::OtherTool),
            ("find . -name SKILL.md", Choice::OtherTool),
            ("ls .agents/skills/tides", Choice::OtherTool),
        ] {
            assert_eq!(files.choice(&shell::touched(command, "").read), choice, "{command}");
        }
    }
}
