//! What the loaders report. These rules have no check of their own.

use std::path::Path;

use foldhash::HashMap;

use super::{Rule, Topic};
use crate::diagnostic::Code;
use crate::diagnostic::Severity::{Error, Note, Warning};
use crate::file;
use crate::lint::{Checker, placeholder};

pub(super) const TOPIC: Topic = Topic { rules: RULES, check };

fn check(lint: &mut Checker<'_>) {
    let catalog = lint.catalog;
    let skills: HashMap<_, _> =
        catalog.with_shadowed().map(|skill| (&skill.source.file, &skill.name)).collect();
    for diagnostic in lint.suite.loading_diagnostics(catalog) {
        let mut diagnostic = diagnostic.clone();
        // A run carries on past a wrong name, and so only warns of it.
        if let Some(rule) = Rule::find(&diagnostic.code) {
            diagnostic.severity = diagnostic.severity.min(rule.severity);
        }
        let path = Path::new(&*diagnostic.source.file);
        let skill = skills.get(&diagnostic.source.file).map(|name| (*name).clone()).or_else(|| {
            file::name(path).eq_ignore_ascii_case("SKILL.md").then(|| file::name(&file::parent(path)).into())
        });
        let skill = skill.filter(|name| !name.is_empty());
        // A template is not meant to load.
        let is_template = placeholder::is_template_folder(skill.as_deref().unwrap_or(&file::name(path)))
            && [Code::NotSearched, Code::HiddenSkill, Code::UnloadableSkill, Code::InvalidFrontmatter]
                .iter()
                .any(|code| diagnostic.code == *code);
        let is_unread = diagnostic.code == Code::UnreadableTrigger && !lint.audience.reads_routing_keys();
        let cause = format!("{}\n{}", diagnostic.message, diagnostic.help);
        lint.add(diagnostic).cause(cause).optional_if(is_template || is_unread).skills.extend(skill);
    }
}

const RULES: &[Rule] = &[
    Rule {
        code: Code::UnloadableSkill,
        severity: Error,
        summary: "The agent does not load this skill.",
        rationale: "The agent skips the file without a word, so the skill never fires.",
        example: ".claude/skills/database/migrations/SKILL.md    under Claude Code",
        fix: "Move, rename or correct the file as the finding says.",
    },
    Rule {
        code: Code::LostDescription,
        severity: Warning,
        summary: "The agent reads only a part of the description, or none.",
        rationale: "The model chooses by what it is shown, which is not what you wrote.",
        example: "description: Fix bug #12 and its like",
        fix: "Quote the value, or correct the frontmatter as the finding says.",
    },
    Rule {
        code: Code::UnseenTriggers,
        severity: Warning,
        summary: "Cases pass on triggers that the agent never shows to its model.",
        rationale: "Without a resolver, `triggers:` reaches no prompt, so such a pass says nothing of the agent.",
        example: "triggers: [gift idea]    under Claude Code",
        fix: "Work the phrases into the description.",
    },
    Rule {
        code: Code::AmbiguousLabel,
        severity: Error,
        summary: "A label fits the skills of several plugins.",
        rationale: "The case could pass on the wrong plugin's skill.",
        example: "{\"intent\": \"connect my account\", \"expected_skill\": \"setup\"}",
        fix: "Write the label as `plugin:name`.",
    },
    Rule {
        code: Code::UnloadablePlugin,
        severity: Error,
        summary: "A plugin or a marketplace cannot be loaded.",
        rationale: "The agent installs none of its skills.",
        example: "{\"name\": \"mail\", \"source\": \"./mial\"}",
        fix: "Correct the manifest as the finding says.",
    },
    Rule {
        code: Code::DanglingRow,
        severity: Error,
        summary: "A resolver row points to no skill.",
        rationale: "The agent follows the row and finds nothing. Rows that start with `GStack:`, `Check ` or \
                    `Read ` point outside the library, and are fine.",
        example: "| \"gift idea\" | `skills/gift-adviser/SKILL.md` |    but the folder is gift-advisor",
        fix: "Correct the name, or remove the row.",
    },
    Rule {
        code: Code::UnknownSkill,
        severity: Error,
        summary: "A case expects or forbids a skill that is not loaded.",
        rationale: "A case that expects such a skill can never pass, and one that forbids it can never fail.",
        example: "{\"intent\": \"a present for my aunt\", \"expected_skill\": \"gift-adviser\"}",
        fix: "Use the name that `routeval list` shows.",
    },
    Rule {
        code: Code::UnreachableExpectation,
        severity: Warning,
        summary: "A case expects a skill in tier C, or forbids one with no description.",
        rationale: "No offline router picks a skill that the agent cannot reach, so its cases fail. A skill with no words to fire on passes each case that forbids it.",
        example: "{\"intent\": \"a present for my aunt\", \"expected_skill\": \"gift-advisor\"}    but it is switched off",
        fix: "List the skill again, give it a description or a trigger, or remove its cases.",
    },
    Rule {
        code: Code::MalformedFixture,
        severity: Error,
        summary: "An entry of a fixture file is not a case.",
        rationale: "It is left out of every run, so the accuracy covers less than it seems to.",
        example: "{\"intent\": \"a present for my aunt\", \"expected_skill\": \"gift-advisor\",}",
        fix: "Write one JSON object a line, with `intent` and an expectation.",
    },
    Rule {
        code: Code::UnreadableFile,
        severity: Error,
        summary: "A skill, resolver or fixture file cannot be read.",
        rationale: "Whatever it holds is missing from the library.",
        example: "skills/gift-advisor/SKILL.md    is binary, too large, or without read permission",
        fix: "Save it as UTF-8 text, and check its permissions.",
    },
    Rule {
        code: Code::NotUnicode,
        severity: Warning,
        summary: "A skill, resolver or fixture file is not Unicode, so its encoding was guessed.",
        rationale: "A wrong guess garbles every letter outside ASCII, and agents take every file for UTF-8.",
        example: "routing-eval.csv    was saved as \"CSV\", not as \"CSV UTF-8\"",
        fix: "Save it as UTF-8.",
    },
    Rule {
        code: Code::FrontmatterLimit,
        severity: Error,
        summary: "A frontmatter nests too deeply, or its aliases multiply.",
        rationale: "Expanding it could exhaust the machine, so the skill is not loaded.",
        example: "a: &a [x, x]\nb: &b [*a, *a]\nc: &c [*b, *b]    and so on",
        fix: "Write the values out plainly.",
    },
    Rule {
        code: Code::InvalidFrontmatter,
        severity: Warning,
        summary: "A frontmatter is not valid YAML.",
        rationale: "routeval reads it line by line, but strict runtimes drop the skill or its description.",
        example: "description: Gifts: find a present",
        fix: "Quote a value that holds `: ` or starts with a symbol, and indent with spaces.",
    },
    Rule {
        code: Code::MisspeltKey,
        severity: Warning,
        summary: "A frontmatter key is a slip for one that routing needs.",
        rationale: "Unknown keys are ignored, so the skill loses its description or triggers without a word.",
        example: "descripton: Suggest gifts.",
        fix: "Rename the key.",
    },
    Rule {
        code: Code::UnreadableTrigger,
        severity: Warning,
        summary: "A trigger is a map with no phrase in it.",
        rationale: "No request can match it, so it is ignored.",
        example: "triggers:\n  - {type: cron, at: noon}",
        fix: "Write triggers as a list of phrases.",
    },
    Rule {
        code: Code::ShadowedSkill,
        severity: Warning,
        summary: "Two different skills have one folder name.",
        rationale: "Only the first is loaded, and runtimes differ on which that is.",
        example: "skills/review/SKILL.md\n.claude/skills/review/SKILL.md",
        fix: "Rename or remove one of the two.",
    },
    Rule {
        code: Code::SkillTooDeep,
        severity: Warning,
        summary: "A skill lies more than six group folders deep.",
        rationale: "Runtimes stop searching before they reach it, so it is not loaded.",
        example: "skills/a/b/c/d/e/f/g/gift-advisor/SKILL.md",
        fix: "Move it up, or pass a folder nearer to it as PATH.",
    },
    Rule {
        code: Code::UnreadFixtures,
        severity: Warning,
        summary: "Cases are in a file that is not read, or cannot be replayed.",
        rationale: "They never run. The file lies where none is searched for, other files of cases come first, or the entry needs more than one request to replay.",
        example: "skills/gift-advisor/tests/routing-eval.jsonl",
        fix: "Move the file to a skill's folder, the skills folder or PATH, convert it with `routeval import`, or pass it with --fixtures. Rewrite an entry as its message says.",
    },
    Rule {
        code: Code::BrokenLink,
        severity: Warning,
        summary: "A symlink leads nowhere, or in a loop.",
        rationale: "If it stood for a skill, that skill is missing.",
        example: "skills/gift-advisor -> ../moved/gift-advisor",
        fix: "Point it at a skill's folder, or remove it.",
    },
    Rule {
        code: Code::UnsupportedSkillsFolder,
        severity: Warning,
        summary: "Skills lie in a folder that the chosen runtime does not read.",
        rationale: "Each runtime searches its own folders, so the agent never sees these skills.",
        example: "skills/gift-advisor/SKILL.md    with --runtime typeclaw",
        fix: "Move or link the skills into a folder that the runtime reads.",
    },
    Rule {
        code: Code::ReservedPrefix,
        severity: Warning,
        summary: "A skill's name starts with a prefix that the runtime keeps for itself.",
        rationale: "A later release of the runtime may bundle a skill that takes the name.",
        example: "typeclaw-gifts/SKILL.md    with --runtime typeclaw",
        fix: "Rename the skill.",
    },
    Rule {
        code: Code::UnlistedSkill,
        severity: Note,
        summary: "The chosen runtime leaves a skill out of its manifest.",
        rationale: "The model does not see the skill there. The finding gives the runtime's reason.",
        example: "disable-model-invocation: true    with --runtime claude-code",
        fix: "Nothing to do if that is meant.",
    },
    Rule {
        code: Code::UnlabelledEntries,
        severity: Note,
        summary: "Entries of another tool's file say nothing about routing.",
        rationale: "They grade a skill's output, so they are not replayed.",
        example: "{\"prompt\": \"plan my week\", \"expected_output\": \"a plan\"}",
        fix: "Nothing to do. To replay one, give it `should_trigger`.",
    },
    Rule {
        code: Code::CopiedSkill,
        severity: Note,
        summary: "A skill stands twice, with the same text.",
        rationale: "The first is loaded. That is harmless until someone edits only one of them.",
        example: "skills/review/SKILL.md\n.claude/skills/review/SKILL.md",
        fix: "Keep them equal, or replace one with a symlink.",
    },
    Rule {
        code: Code::LinkedSkill,
        severity: Note,
        summary: "A symlink leads to a skill that is already loaded.",
        rationale: "The skill counts once.",
        example: ".claude/skills/review -> ../../skills/review",
        fix: "Nothing to do.",
    },
    Rule {
        code: Code::NestedSkill,
        severity: Note,
        summary: "A SKILL.md lies inside another skill's folder.",
        rationale: "It counts as that skill's material, and is not loaded.",
        example: "skills/skill-creator/templates/SKILL.md",
        fix: "If it is a skill of its own, move it beside that one.",
    },
    Rule {
        code: Code::HiddenSkill,
        severity: Note,
        summary: "A skill lies in a folder whose name starts with a dot.",
        rationale: "Agents skip such folders, so it is loaded only when there is no other skill.",
        example: "skills/.drafts/gift-advisor/SKILL.md",
        fix: "Move it, or pass that folder as PATH.",
    },
    Rule {
        code: Code::NotSearched,
        severity: Note,
        summary: "A folder that may hold skills is no part of the library.",
        rationale: "Only the usual skills folders of a repository are searched, and never node_modules.",
        example: "plugins/travel/skills/",
        fix: "To test the skills there, pass that folder as PATH.",
    },
];
