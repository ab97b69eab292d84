//! Which of the copied skills a path leads to.

use std::cmp::Reverse;

use crate::service::agent::Load;

/// Where Codex keeps the skills that it ships with.
const BUNDLED: &str = ".system";

/// The one of the skills' `files` that ends most like `path`. A path that leads to none would fail to load.
pub(super) fn load_of(files: &[String], path: &str) -> Option<Load> {
    let folders = path.rsplit(['/', '\\']).skip(1).filter(|part| !matches!(*part, "" | "."));
    if folders.clone().nth(1) == Some(BUNDLED) {
        return Some(Load::Bundled);
    }
    let shared =
        |file: &str| file.rsplit('/').skip(1).zip(folders.clone()).take_while(|(a, b)| a == b).count();
    let alike = files.iter().filter(|file| file.ends_with("/SKILL.md") && shared(file) > 0);
    alike.min_by_key(|file| (Reverse(shared(file)), file.len())).cloned().map(Load::Skill)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::runtime::transcript::shell;

    #[test]
    fn a_command_reads_the_skill_whose_path_ends_alike() {
        let folders = ["tides", "sea/tides", "high-tides", "my notes"];
        let file = |folder: &str| format!("project/.agents/skills/{folder}/SKILL.md");
        let skill = |folder| vec![Load::Skill(file(folder))];
        let both = || [skill("high-tides"), skill("tides")].concat();
        for (command, loads) in [
            ("cat /tmp/x/project/.agents/skills/tides/SKILL.md", skill("tides")),
            ("bash -lc 'sed -n 1,99p .agents/skills/sea/tides/SKILL.md'", skill("sea/tides")),
            ("cat r0/high-tides/SKILL.md r0/tides/SKILL.md", both()),
            (r"type C:\x\.agents\skills\tides\SKILL.md", skill("tides")),
            (r"cat .agents/skills/my\ notes/SKILL.md", skill("my notes")),
            ("cd \".agents/skills/tides/\" && cat ./SKILL.md", skill("tides")),
            ("cat .agents//skills/./{high-tides,tides}/SKILL.md", both()),
            ("cat ~/.codex/skills/.system/tides/SKILL.md", vec![Load::Bundled]),
            ("cat .agents/skills/low-tides/SKILL.md", vec![]),
            ("cat .agents/skills/*/SKILL.md", vec![]),
            ("rg description .agents/skills/tides/SKILL.md", vec![]),
            ("find . -name SKILL.md", vec![]),
            ("ls .agents/skills/tides", vec![]),
        ] {
            let read = shell::touched(command, "").read;
            let found: Vec<_> = read.iter().filter_map(|path| load_of(&folders.map(file), path)).collect();
            assert_eq!(found, loads, "{command}");
        }
    }
}
