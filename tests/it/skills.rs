//! Finding skills and reading their frontmatter, as people really keep them.

use crate::common::{Library, column, strings};
use serde_json::Value;

const SKILL: &str = "---\ndescription: Does a thing.\n---\n";

fn names(list: &Value) -> Vec<&Value> {
    column(&list["skills"], "name")
}

fn problems(list: &Value) -> Vec<String> {
    let each = list["diagnostics"].as_array().unwrap().iter();
    each.map(|d| format!("{} {}", d["code"].as_str().unwrap(), d["file"].as_str().unwrap())).collect()
}

/// The skill's description and triggers, and the codes of its diagnostics.
fn read(content: impl AsRef<[u8]>) -> (String, String, String) {
    let list = Library::empty().write("skills/a/SKILL.md", content).json(&["list"]);
    let codes: Vec<_> =
        column(&list["diagnostics"], "code").iter().map(|code| code.as_str().unwrap()).collect();
    let skill = &list["skills"][0];
    (
        skill["description"].as_str().unwrap().to_owned(),
        strings(&skill["triggers"]).join(";"),
        codes.join("|"),
    )
}

#[test]
fn every_skill_file_is_loaded_or_named_with_a_reason() {
    let library = Library::empty();
    for folder in [
        "skills/a",
        ".claude/skills/b",
        ".agents/skills/c",
        ".codex/skills/d",
        ".cursor/skills/e",
        "skills/1/2/3/4/5/6/deep",
        "skills/mes café/crème brûlée",
        "skills/1/2/3/4/5/6/7/deeper",
        "skills/a/examples/inner",
        "skills/.drafts/draft",
        "skills/node_modules/dep",
        "skills/.git/x",
        "plugin/skills/a",
        ".claude/skills/a",
    ] {
        library.write(&format!("{folder}/SKILL.md"), SKILL);
    }
    library.write("skills/lower/skill.md", SKILL).write("skills/group/lower/SKILL.md", "Another one.");
    let list = library.json(&["list"]);
    assert_eq!(names(&list), ["a", "b", "c", "crème brûlée", "d", "deep", "e", "lower"]);
    assert_eq!(
        problems(&list),
        [
            "not-searched plugin/skills",
            "copied-skill plugin/skills/a/SKILL.md",
            // For Claude Code, Codex and Cursor, each with its own remedy.
            "unsupported-skills-folder skills",
            "unsupported-skills-folder skills",
            "unsupported-skills-folder skills",
            "hidden-skill skills/.drafts/draft/SKILL.md",
            "skill-too-deep skills/1/2/3/4/5/6/7/deeper/SKILL.md",
            "nested-skill skills/a/examples/inner/SKILL.md",
            "shadowed-skill skills/group/lower/SKILL.md",
            "not-searched skills/node_modules",
        ]
    );
}

#[test]
fn path_may_be_a_repository_a_skills_folder_or_a_skill() {
    let library = Library::small();
    library.write("flat/one/SKILL.md", SKILL).write("flat/two/SKILL.md", SKILL);
    for path in [".", "skills", "skills/", "skills/calendar", "skills/calendar/SKILL.md"] {
        assert_eq!(
            names(&library.json(&["list", path])),
            ["calendar", "flight-tracker", "gift-advisor"],
            "{path}"
        );
    }
    assert_eq!(names(&library.json(&["list", "flat"])), ["one", "two"]);
    assert_eq!(names(&library.json(&["list", "flat/one"])), ["one"]);
}

#[test]
fn one_skills_cases_still_face_its_rivals() {
    let library = Library::small();
    library.cases(&[("good morning", "")]);
    library.write(
        "skills/calendar/routing-eval.jsonl",
        r#"{"intent": "book the housewarming", "expected_skill": "calendar"}"#,
    );
    let ran: crate::common::Ran =
        library.command(&["run"]).current_dir(library.path("skills/calendar")).output().unwrap().into();
    ran.exits(1).says("has 3 skills").says("of 1 case").says("fired gift-advisor");
}

#[test]
fn a_copied_skill_does_not_double_its_cases() {
    let library = Library::empty();
    for root in ["skills", ".claude/skills"] {
        library.write(&format!("{root}/a/SKILL.md"), SKILL);
        library.write(&format!("{root}/a/routing-eval.jsonl"), r#"{"intent": "hi", "expected_skill": null}"#);
    }
    library.run(&["run"]).exits(0).says("has 1 skill.").says("of 1 case");
}

#[cfg(unix)]
#[test]
fn symlinks_load_once_and_broken_ones_warn() {
    let library = Library::empty();
    library.write("skills/real/SKILL.md", SKILL).write("elsewhere/deep/outside/SKILL.md", SKILL);
    let links = [
        ("real", "alias"),
        ("../elsewhere/deep/outside", "outside"),
        ("gone", "dangling"),
        (".", "up"),
        ("self", "self"),
    ];
    for (target, link) in links {
        std::os::unix::fs::symlink(target, library.path(&format!("skills/{link}"))).unwrap();
    }
    let list = library.run(&["list", "--format=json"]).exits(0).json();
    assert_eq!(names(&list), ["outside", "real"]);
    let expected = [
        "linked-skill skills/alias/SKILL.md",
        "broken-link skills/dangling",
        "broken-link skills/self",
        "broken-link skills/up",
    ];
    assert_eq!(problems(&list), expected);
}

#[test]
fn every_encoding_and_fence_gives_the_same_skill() {
    let text = "---\ndescription: Café “menus”.\ntriggers: [crème]\n---\nBody\n";
    let utf16 = |bytes: fn(u16) -> [u8; 2]| {
        format!("\u{feff}{text}").encode_utf16().flat_map(bytes).collect::<Vec<_>>()
    };
    for content in [
        format!("\u{feff}{text}").into_bytes(),
        text.replace('\n', "\r\n").into_bytes(),
        text.replace('\n', "\r").into_bytes(),
        format!("\n \n{}", text.replace("---", "---  ")).into_bytes(),
        text.replace("description", "Description").into_bytes(),
        utf16(u16::to_le_bytes),
        utf16(u16::to_be_bytes),
    ] {
        assert_eq!(read(content), ("Café “menus”.".into(), "crème".into(), String::new()));
    }
    let guessed = read(&encoding_rs::WINDOWS_1252.encode(text).0);
    assert_eq!(guessed, ("Café “menus”.".into(), "crème".into(), "not-unicode".into()));
    assert_eq!(read("# No frontmatter\n\n---\ndescription: no\n---\n"), Default::default());
}

#[test]
fn triggers_are_read_in_every_form() {
    for (yaml, expected) in [
        ("triggers:\n- gift idea\n- 404\n- 1.10\n- add task: milk", "gift idea;404;1.10;add task: milk"),
        ("triggers: [gift idea, \"a, b\",\n  more]", "gift idea;a, b;more"),
        ("triggers: [gift idea, \"a, b\",\nmore]", "gift idea;a, b;more"),
        ("triggers: [\n  'what''s on',\n]\nname: a", "what's on"),
        ("trigger: gift idea", "gift idea"),
        ("triggers: gift idea, housewarming、礼物", "gift idea;housewarming;礼物"),
        ("triggers: |\n  one\n  two", "one;two"),
        ("metadata:\n  triggers: [one]", "one"),
        ("metadata: {\"openclaw\": {\"triggers\": [\"one\"],},}", "one"),
        ("metadata: '{\"triggers\": [\"one\"]}'", "one"),
        ("triggers:\n  keywords: [one, two]", "one;two"),
        ("triggers:\n  - pattern: one|two\n    description: numbers", "one;two"),
        ("shared: &all [one]\ntriggers: *all", "one"),
    ] {
        assert_eq!(
            read(format!("---\n{yaml}\n---\n")),
            (String::new(), expected.into(), String::new()),
            "{yaml}"
        );
    }
}

#[test]
fn a_misspelt_key_is_named() {
    assert_eq!(
        read("---\ndescripton: Menus.\ntrigers: [menu]\ntags: [food]\n---\n").2,
        "misspelt-key|misspelt-key"
    );
}

#[test]
fn descriptions_fold_as_yaml_says() {
    assert_eq!(read("---\ndescription: >\n  one\n  two\n\n  three\n---\n").0, "one two\nthree");
    assert_eq!(read("---\ndescription: |\n  one\n  ---\n  two\n---\n").0, "one\n---\ntwo");
}

#[test]
fn broken_yaml_is_recovered_with_a_warning() {
    for (yaml, description, triggers) in [
        (
            "description: Use when: deploying\n  or not\ntriggers:\n  - ship it",
            "Use when: deploying or not",
            "ship it",
        ),
        ("description: \"Say \"hi\" twice\"\ntriggers: \"a, b\", \"c\"", "Say \"hi\" twice", "a, b;c"),
        ("description: Fine.\ntriggers:\n\t- @mention me\n\t- \"two\"", "Fine.", "@mention me;two"),
    ] {
        assert_eq!(
            read(format!("---\n{yaml}\n---\n")),
            (description.into(), triggers.into(), "invalid-frontmatter".into())
        );
    }
    assert_eq!(read("---\ndescription: Open.\n\n# Body").0, "Open.");
    let library = Library::empty();
    library.write("skills/a/SKILL.md", "---\nname: a\ndescription: Use when: deploying\n---\n");
    library.run(&["list"]).exits(0).says("skills/a/SKILL.md:3").says("strict agents drop this skill");
}

#[test]
fn a_file_beyond_a_limit_is_refused_and_never_lets_a_forbidden_case_pass() {
    let laughs: String = (1..30).map(|n| format!("a{n}: &a{n} [*a{0}, *a{0}, *a{0}]\n", n - 1)).collect();
    for (content, reason) in [
        (vec![b'x'; (4 << 20) + 1], "larger than the limit of 4 MiB"),
        (b"\x89PNG\r\n\x1a\n\0\0".to_vec(), "binary file"),
        (format!("---\nx: {}{}\n---\n", "[".repeat(65), "]".repeat(65)).into_bytes(), "more than 64 levels"),
        (format!("---\nx: {}\n---\n", "[".repeat(100_000)).into_bytes(), "more than 64 levels"),
        (format!("---\na0: &a0 lol\n{laughs}---\n").into_bytes(), "aliases multiply"),
    ] {
        let library = Library::small();
        library
            .write("skills/bad/SKILL.md", content)
            .write("routing-eval.jsonl", r#"{"intent": "hi", "not_skills": ["bad"]}"#);
        library.run(&["run", "--min-accuracy", "0"]).exits(1).says("skills/bad/SKILL.md").says(reason);
        assert_eq!(crate::common::outcomes(&library.json(&["run"]), "trigger"), ["error"]);
    }
}

#[cfg(unix)]
#[test]
fn a_fifo_is_a_diagnostic_not_a_hang() {
    let library = Library::small();
    library.cases(&[("good morning", "")]).write("skills/pipe/notes.txt", "");
    let pipes = ["skills/pipe/SKILL.md", "skills/pipe/routing-eval.jsonl", "RESOLVER.md"]
        .map(|path| library.path(path));
    assert!(std::process::Command::new("mkfifo").args(pipes).status().unwrap().success());
    library.run(&["run"]).exits(1).says("not a regular file").says("3 unreadable-file errors");
}

#[test]
fn one_skill_competes_with_every_folder_of_its_repository() {
    let library = Library::empty();
    for folder in ["skills/a", ".claude/skills/b", "skills/.curated/c", "skills/a/examples/d"] {
        library.write(&format!("{folder}/SKILL.md"), SKILL);
    }
    for (path, loaded) in [
        ("skills/a", &["a", "b"][..]),
        (".claude/skills/b", &["a", "b"]),
        ("skills/.curated/c", &["a", "b", "c"]),
        ("skills/a/examples/d", &["a", "b", "d"]),
    ] {
        assert_eq!(names(&library.json(&["list", path])), loaded, "{path}");
    }
    assert_eq!(names(&library.json(&["list", ".claude/skills/b", "--runtime", "claude-code"])), ["b"]);
}

#[test]
fn skills_outside_the_usual_folders_are_loaded_or_named() {
    let library = Library::empty();
    library.write(".github/skills/a/SKILL.md", SKILL);
    assert_eq!(names(&library.json(&["list"])), ["a"]);
    library.write(".claude/skills/b/SKILL.md", SKILL).write("engineering/c/SKILL.md", SKILL);
    let list = library.json(&["list"]);
    assert_eq!(names(&list), ["b"]);
    assert_eq!(problems(&list), ["not-searched .github/skills", "not-searched engineering"]);
}

#[test]
fn a_comment_a_repeated_key_or_an_indent_does_not_lose_the_frontmatter() {
    for content in [
        "<!-- Licence:\n MIT -->\n\n---\ndescription: 'Use when: a'\ntriggers: [b]\n---\n",
        "---\ndescription: Old.\ntriggers: [b]\ndescription: 'Use when: a'\n---\n",
        "---\n  description: Use when: a\n  triggers:\n    - b\n---\n",
        "  ---\n  description: Use when: a\n  triggers: b\n  ---\n",
    ] {
        assert_eq!(
            read(content),
            ("Use when: a".into(), "b".into(), "invalid-frontmatter".into()),
            "{content}"
        );
    }
}

#[test]
fn an_index_in_the_skills_folder_hides_no_skill() {
    let list =
        Library::empty().write("skills/SKILL.md", SKILL).write("skills/a/SKILL.md", SKILL).json(&["list"]);
    assert_eq!(names(&list), ["a", "skills"]);
}

#[test]
fn a_qualified_label_means_its_own_skill_before_the_bare_name() {
    let library = Library::empty();
    library.write("skills/review/SKILL.md", "---\ndescription: Reviews prose.\n---\n");
    library.write("skills/audit/SKILL.md", "---\nname: git:review\ndescription: Reviews commits.\n---\n");
    let project = routeval::Project::open(library.path("")).unwrap();
    let found = |label| project.catalog().skills().find(|(id, _)| project.catalog().find(label) == Some(*id));
    for (label, name) in [
        ("git:review", "audit"),
        ("commands/git:review.md", "audit"),
        ("docs:review", "review"),
        ("skills/git/review/SKILL.md", "review"),
    ] {
        assert_eq!(found(label).map(|(_, skill)| skill.name()), Some(name), "{label}");
    }
}

/// The listed skills under an agent, and the files that it is said not to load.
fn under(library: &Library, agent: &str) -> (String, Vec<String>) {
    let list = library.json(&["list", "--runtime", agent]);
    let listed = list["skills"].as_array().unwrap().iter().filter(|skill| skill["tier"] == "A");
    let faults = problems(&list).into_iter();
    (
        listed.map(|skill| skill["name"].as_str().unwrap()).collect::<Vec<_>>().join(" "),
        faults.filter_map(|fault| Some(fault.strip_prefix("unloadable-skill ")?.to_owned())).collect(),
    )
}

fn odd_layout(root: &str) -> Library {
    let library = Library::empty();
    for file in
        ["plain/SKILL.md", "plain/inner/SKILL.md", "group/deep/SKILL.md", "small/skill.md", ".dot/SKILL.md"]
    {
        library.write(&format!("{root}/{file}"), SKILL);
    }
    library.write(&format!("{root}/flat.md"), "---\nname: flat\ndescription: Lies loose.\n---\n");
    library.write(&format!("{root}/README.md"), "# Our skills\n");
    library
}

#[test]
fn each_agent_searches_its_folder_in_its_own_way() {
    for (agent, root, listed, faults) in [
        (
            "claude-code",
            ".claude/skills",
            ".dot plain",
            &["flat.md", "group/deep/SKILL.md", "small/skill.md"][..],
        ),
        ("codex", ".agents/skills", "deep inner plain", &["flat.md", "small/skill.md"]),
        ("pi", ".agents/skills", "deep plain small", &["flat.md"]),
        ("pi", ".pi/skills", "deep flat plain", &["small/skill.md"]),
    ] {
        let faults = faults.iter().map(|file| format!("{root}/{file}")).collect();
        assert_eq!(under(&odd_layout(root), agent), (listed.to_owned(), faults), "{agent} {root}");
    }
}

#[test]
fn a_case_for_a_skill_out_of_reach_fails_and_lint_gives_the_fix() {
    let library = odd_layout(".claude/skills");
    library.write(
        ".claude/skills/group/deep/SKILL.md",
        "---\ndescription: Dive for pearls.\ntriggers: [dive]\n---\n",
    );
    library.write(
        ".claude/skills/group/deep/routing-eval.jsonl",
        r#"{"intent": "dive for pearls", "expected_skill": "deep"}"#,
    );
    library.run(&["run"]).exits(1).says("error[unloadable-skill]");
    library
        .run(&["lint", "--runtime", "claude-code"])
        .exits(1)
        .says("Move its folder to .claude/skills/deep.");
}

#[test]
fn a_source_folder_or_a_template_is_no_fault() {
    assert_eq!(under(&odd_layout("skills"), "claude-code"), ("deep plain small".to_owned(), vec![]));
    let library = Library::empty();
    for folder in ["real", "templates/basic", "_old/gone"] {
        library.write(&format!(".claude/skills/{folder}/SKILL.md"), SKILL);
    }
    assert_eq!(under(&library, "claude-code"), ("real".to_owned(), vec![]));
}

#[cfg(unix)]
#[test]
fn a_link_can_bring_a_skill_within_reach_but_codex_skips_a_linked_file() {
    let library = Library::empty();
    library.write(".claude/skills/group/a/SKILL.md", SKILL).write("docs/b.md", SKILL);
    library.write(".agents/skills/c/SKILL.md", SKILL).write(".agents/skills/b/notes.txt", "");
    std::os::unix::fs::symlink("group/a", library.path(".claude/skills/a")).unwrap();
    std::os::unix::fs::symlink("../../../docs/b.md", library.path(".agents/skills/b/SKILL.md")).unwrap();
    assert_eq!(under(&library, "claude-code"), ("a".to_owned(), vec![]));
    assert_eq!(under(&library, "codex"), ("c".to_owned(), vec![".agents/skills/b/SKILL.md".to_owned()]));
    assert_eq!(under(&library, "pi").0, "b c");
}

#[test]
fn pi_obeys_the_ignore_files_in_its_skills_folder() {
    let library = Library::empty();
    for name in ["kept", "tmp-a", "tmp-b"] {
        library.write(&format!(".agents/skills/{name}/SKILL.md"), SKILL);
    }
    library
        .write(".agents/skills/.ignore", "# scratch\r\ntmp-*/\r\n!tmp-b/\r\n")
        .write(".gitignore", "kept\n");
    assert_eq!(under(&library, "pi"), ("kept tmp-b".to_owned(), vec![]));
    assert_eq!(under(&library, "codex").0, "kept tmp-a tmp-b");
}

#[test]
fn a_hooks_keywords_and_patterns_are_triggers() {
    let library = Library::empty();
    library.write(".claude/skills/paint/SKILL.md", SKILL).write(".claude/skills/plumb/SKILL.md", SKILL);
    let rules = serde_json::json!({"skills": {
        "paint": {"promptTriggers": {"keywords": ["Colour"]}},
        "plumb": {"promptTriggers": {"intentPatterns": ["(fix|seal).*?tap\\b", "leak(?!y)"]}},
    }});
    library.write(".claude/skills/skill-rules.json", format!("{rules:#}"));
    library.cases(&[("recolouring the hall", "paint"), ("Seal the old TAP", "plumb"), ("fix my tape", "")]);
    let ran = library.run(&["run", "--router", "trigger", "--runtime", "claude-code"]);
    ran.exits(0).says("this pattern is not read").never_says("unseen-triggers");
}

#[test]
fn a_hooks_rules_in_another_layout_are_said_to_be_unread() {
    for (folder, says) in [("hooks", "routed without its keywords"), ("skills", "no `skills` object with")] {
        let library = Library::empty();
        library.write(".claude/skills/paint/SKILL.md", SKILL);
        let rules = r#"{"skills": {"paint": {"triggers": {"keywords": ["colour"]}}}}"#;
        library.write(&format!(".claude/{folder}/skill-rules.json"), rules);
        library.run(&["check"]).exits(0).says(says);
    }
}

#[test]
fn hidden_folders_load_only_when_there_is_no_other_skill() {
    let library = Library::empty();
    library.write("skills/.picked/tides/SKILL.md", "---\ndescription: Read tide tables.\n---\n");
    let names = |runtime: &[&str]| {
        let list = library.json(&[&["list"], runtime].concat());
        list["skills"].as_array().unwrap().iter().map(|skill| skill["name"].clone()).collect::<Vec<_>>()
    };
    assert_eq!(names(&[]), ["tides"]);
    assert_eq!(names(&["--runtime", "codex"]), ["tides"]);
    library.run(&["check"]).exits(0);
    library.skill("charts", "Draw sea charts.", &[]);
    assert_eq!(names(&[]), ["charts"]);
}

#[test]
fn a_stray_byte_costs_a_skill_only_the_agents_that_refuse_it() {
    let library = Library::empty();
    let text = ["---\ndescription: Read the café's tide tables.\n---\nIt".as_bytes(), b"\x92s easy.\n"];
    library.write("skills/tides/SKILL.md", text.concat());
    library.run(&["list"]).exits(0).says("SKILL.md:4").says("not valid UTF-8");
    library.run(&["check", "--runtime", "claude-code"]).exits(0);
    library.run(&["check", "--runtime", "codex"]).exits(1).says("not UTF-8");
}
