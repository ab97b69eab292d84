//! What each runtime finds, hides, lays out and cuts.

use crate::common::{Library, Ran, column, strings};
use serde_json::{Value, json};

const RUNTIMES: [&str; 7] = ["openclaw", "claude-code", "codex", "pi", "typeclaw", "hermes", "agentskills"];

const DESCRIPTIONS_ON: &str = "[features]\nomit_skill_descriptions = false\n";

fn put(library: &Library, folder: &str, frontmatter: &str) {
    library.write(&format!("{folder}/SKILL.md"), format!("---\n{frontmatter}\n---\nThe body.\n"));
}

/// `skill-000` and so on, each described by `length` times `x`.
fn numbered(count: usize, length: usize) -> Library {
    let library = Library::empty();
    for index in 0..count {
        library.skill(&format!("skill-{index:03}"), &"x".repeat(length), &[]);
    }
    library
}

fn printed(library: &Library, args: &[&str]) -> String {
    library.run(&[&["cost", "--print", "manifest"], args].concat()).exits(0).stdout.clone()
}

fn manifest(library: &Library, args: &[&str]) -> Value {
    let report = library.json(&[&["cost"], args].concat());
    report["strategies"].as_array().unwrap().iter().find(|row| row["name"] == "manifest").unwrap().clone()
}

/// "name:tier" for each skill.
fn tiers(library: &Library, args: &[&str]) -> String {
    let listing = library.json(&[&["list"], args].concat());
    let skills = listing["skills"].as_array().unwrap().iter();
    let each = skills
        .map(|skill| format!("{}:{}", skill["name"].as_str().unwrap(), skill["tier"].as_str().unwrap()));
    each.collect::<Vec<_>>().join(" ")
}

fn listed(library: &Library, runtime: &str) -> Value {
    library.json(&["list", "--runtime", runtime])
}

/// The length of each description that is shown, and how many skills in a row have it.
fn lengths(listing: &Value) -> Vec<(usize, usize)> {
    let skills = listing["skills"].as_array().unwrap().iter().filter(|skill| !skill["listed_as"].is_null());
    let lengths: Vec<_> = skills.map(|skill| skill["shown"].as_str().unwrap().chars().count()).collect();
    lengths.chunk_by(|a, b| a == b).map(|run| (run[0], run.len())).collect()
}

#[test]
fn reproduces_the_openclaw_formatter() {
    for (skills, listed, description, chars) in
        [(10, 10, 200, 3900), (50, 50, 197, 17_981), (100, 100, 22, 17_981), (200, 144, 0, 17_906)]
    {
        let library = numbered(skills, 200);
        let row = manifest(&library, &["--runtime", "openclaw"]);
        assert_eq!((&row["skills_listed"], &row["chars"]), (&json!(listed), &json!(chars)));
        let text = printed(&library, &["--runtime", "openclaw"]);
        let first = text.split_once("<description>").map_or("", |(_, rest)| rest.split_once('<').unwrap().0);
        assert_eq!(first.len(), description);
    }
}

#[test]
fn each_runtime_has_its_layout() {
    let library = Library::empty();
    put(&library, "skills/gifts", "name: gift\ndescription: Tom's <picks>\nwhen_to_use: birthdays");
    let block = |path: &str| {
        format!(
            "<available_skills>\n  <skill>\n    <name>gift</name>\n    <description>Tom&apos;s &lt;picks&gt;</description>\n    \
             <location>{path}/gifts/SKILL.md</location>\n  </skill>\n</available_skills>"
        )
    };
    let expected = [
        block("~/.openclaw/workspace/skills"),
        "- gifts (gift): Tom's &lt;picks&gt; - birthdays".to_owned(),
        "<skills_instructions>\n## Skills\n### Skill roots\n- `r0` = `/home/user/.codex/skills/.system`\n\
         - `r1` = `/workspace/.agents/skills`\n### Available skills\n\
         - gift: (file: r1/gifts/SKILL.md)\n</skills_instructions>"
            .to_owned(),
        format!("<skills>\n{}\n</skills>", block("/workspace/.pi/skills")),
        format!("<skills>\n{}\n</skills>", block("/agent/skills")),
        "<available_skills>\n  gifts:\n    - gift: Tom's <picks>\n</available_skills>".to_owned(),
        "<available_skills>\n<skill>\n<name>\ngift\n</name>\n<description>\nTom&#x27;s &lt;picks&gt;\n</description>\n\
         <location>\n/workspace/skills/gifts/SKILL.md\n</location>\n</skill>\n</available_skills>"
            .to_owned(),
    ];
    for (runtime, expected) in RUNTIMES.into_iter().zip(expected) {
        assert_eq!(printed(&library, &["--runtime", runtime]), expected);
        assert_eq!(
            printed(&library, &["--runtime", runtime, "skills"]),
            expected,
            "PATH is the skills folder"
        );
    }
    library.write("routeval.toml", "[runtime]\npath_prefix = \"/srv/\"\n");
    assert_eq!(printed(&library, &[]), block("/srv"));
}

#[test]
fn openclaw_sorts_as_english_does_and_measures_in_utf16() {
    let library = Library::empty();
    for name in ["Zebra", "apple", "a-b", "a_c", "éclair"] {
        library.skill(name, &"🎁".repeat(400), &[]);
    }
    library.write("openclaw.json", "{skills: {limits: {maxSkillsPromptChars: 1500}}}");
    let text = printed(&library, &[]);
    let names: Vec<_> = text.split("<name>").skip(1).map(|rest| rest.split_once('<').unwrap().0).collect();
    assert_eq!(names, ["a_c", "a-b", "apple", "éclair", "Zebra"]);
    let chars = manifest(&library, &[])["chars"].as_u64().unwrap();
    assert!((1490..=1500).contains(&chars), "{chars}");
    assert_eq!(chars as usize, text.encode_utf16().count() + 340 + 103);
}

#[test]
fn a_small_window_shortens_openclaw_further_but_drops_nothing() {
    let text = printed(&numbered(20, 200), &["--context-window", "8000"]);
    assert_eq!(text.matches(&format!(">{}...<", "x".repeat(61))).count(), 20);
}

#[test]
fn codex_shares_its_budget_evenly_then_drops_skills() {
    let listing = listed(&numbered(600, 200), "codex");
    assert_eq!(lengths(&listing), [(0, 490)]);
    assert_eq!(listing["room"], json!({"needed": 50 + 600 * 11, "limit": 5440, "unit": "tokens"}));
    let library = numbered(300, 200);
    library.write(".codex/config.toml", DESCRIPTIONS_ON);
    assert_eq!(lengths(&listed(&library, "codex")), [(28, 263), (24, 37)]);
}

#[test]
fn codex_is_said_once_to_send_no_descriptions() {
    let library = Library::small();
    library.cases(&[("book a meeting", "calendar")]);
    let times = |command| {
        let ran = library.run(&[command, "--runtime", "codex"]);
        ran.stdout.matches("omit_skill_descriptions").count()
    };
    assert_eq!(["list", "cost", "run"].map(times), [1; 3]);
    library.write(".codex/config.toml", DESCRIPTIONS_ON);
    assert_eq!(["list", "cost", "run"].map(times), [0; 3]);
    // A project cannot switch a skill off.
    library.write(".codex/config.toml", "[[skills.config]]\nname = \"calendar\"\nenabled = false\n");
    assert!(tiers(&library, &["--runtime", "codex"]).contains("calendar:A"));
}

#[test]
fn claude_code_keeps_every_name_and_reserves_room_for_its_own() {
    assert_eq!(lengths(&listed(&numbered(300, 200), "claude-code")), [(200, 99), (0, 201)]);
    let library = numbered(300, 250);
    let kept = |settings: Value| {
        library.write(".claude/settings.json", settings.to_string());
        let listing = listed(&library, "claude-code");
        (listing["room"]["limit"].as_u64().unwrap(), lengths(&listing)[0])
    };
    assert_eq!(kept(json!({})), (30_000, (250, 79)));
    assert_eq!(kept(json!({"disableBundledSkills": true})), (30_000, (250, 103)));
    assert_eq!(kept(json!({"model": "claude-sonnet-4-5"})), (8000, (0, 300)));
    assert_eq!(kept(json!({"model": "claude-sonnet-4-5[1m]"})).0, 40_000);
    assert_eq!(kept(json!({"env": {"CLAUDE_CODE_DISABLE_1M_CONTEXT": "1"}})).0, 6000);
    library.run(&["list", "--runtime", "claude-code"]).says("(name only)").never_says("estimate");
}

#[test]
fn claude_code_gives_room_to_the_most_used_first() {
    let library = numbered(3, 100);
    library.write(".claude/settings.json", r#"{"env": {"SLASH_COMMAND_TOOL_CHAR_BUDGET": "6500"}}"#);
    library
        .write("home/.claude.json", r#"{"skillUsage": {"skill-002": {"usageCount": 3, "lastUsedAt": 0}}}"#);
    assert_eq!(lengths(&listed(&library, "claude-code")), [(100, 1), (0, 2)]);
    assert_eq!(lengths(&library.json(&["list", "--runtime", "claude-code", "--user"])), [(0, 2), (100, 1)]);
}

#[test]
fn each_agent_says_what_it_makes_of_an_odd_file() {
    const DROPS: &str = "unloadable-skill";
    const LOSES: &str = "lost-description";
    let library = Library::empty();
    library.skill("plain", "Reads tide tables.", &[]);
    // The file, the line at fault, and the finding under Claude Code, Codex and pi.
    for (text, line, codes) in [
        ("---\ndescription: Tides: high and low\n---\nBody", 2, ["", "", DROPS]),
        ("---\nname: odd\ndescription: Closes ticket #12 for you\n---\nBody", 3, [LOSES; 3]),
        ("---\ndescription: Closes tickets  # a remark\n---\nBody", 2, [""; 3]),
        ("---\ndescription: \"Closes ticket #12\"\n---\nBody", 2, [""; 3]),
        ("---\ndescription: Tides --- and charts\n---\nBody", 2, [LOSES, "", ""]),
        ("\u{feff}---\ndescription: Tides\n---\nBody", 1, ["", DROPS, ""]),
        ("description: Tides\n---\nBody", 1, [LOSES, DROPS, DROPS]),
        ("---\ndescription: Tides\ndescription: Charts\n---\nBody", 3, ["", DROPS, DROPS]),
        ("---\nname: odd\nDescription: Tides\n---\nBody", 3, [LOSES, DROPS, DROPS]),
        ("---\ndescription: Tides\nmetadata: none\n---\nBody", 3, ["", DROPS, ""]),
    ] {
        library.write("skills/odd/SKILL.md", text);
        for (runtime, code) in ["claude-code", "codex", "pi"].into_iter().zip(codes) {
            let listing = listed(&library, runtime);
            let found =
                listing["diagnostics"].as_array().unwrap().iter().filter(|it| it["severity"] != "note");
            let found: Vec<_> = found.map(|it| json!([it["code"], it["line"]])).collect();
            let expected = Vec::from_iter((!code.is_empty()).then(|| json!([code, line])));
            assert_eq!(found, expected, "{runtime}: {text}");
            assert_eq!(listing["skills"][0]["listed_as"].is_null(), code == DROPS, "{runtime}: {text}");
        }
    }
}

#[test]
fn a_dropped_skill_answers_no_case_whatever_its_triggers() {
    let library = Library::empty();
    library.skill("plain", "Plans dinners.", &["plan a dinner"]).cases(&[("read the tides", "tides")]);
    library
        .write("skills/tides/SKILL.md", "\u{feff}---\ndescription: Tides\ntriggers: [read the tides]\n---\n");
    library.run(&["run", "--runtime", "pi"]).exits(0);
    library.run(&["run", "--runtime", "codex"]).exits(1).says("byte-order");
    library.run(&["lint", "--runtime", "codex"]).exits(1).says("skills/tides/SKILL.md:1");
}

#[test]
fn shown_has_the_escapes_and_routing_does_not() {
    let library = Library::empty();
    put(&library, "skills/markup", "name: tags\ndescription: Fixes <table> & Tom's");
    put(&library, "skills/other", "description: Compares lt gt operators");
    let first = |runtime| {
        let skill = &listed(&library, runtime)["skills"][0];
        json!([skill["id"], skill["listed_as"], skill["shown"]])
    };
    assert_eq!(first("claude-code"), json!(["markup", "markup", "Fixes &lt;table&gt; & Tom's"]));
    assert_eq!(first("pi"), json!(["markup", "tags", "Fixes &lt;table&gt; &amp; Tom&apos;s"]));
    assert_eq!(first("codex"), json!(["markup", "tags", ""]));
    library.cases(&[("lt gt", "other"), ("fixes a table", "markup")]);
    library.run(&["run", "--runtime", "claude-code", "--as-seen", "--router", "bm25"]).exits(0);
}

#[test]
fn no_mix_of_odd_lines_upsets_an_agents_reader() {
    const PARTS: [&str; 24] = [
        "---",
        "\n",
        "\n",
        "\n---\n",
        "description:",
        "\ndescription: ",
        "name: ",
        "metadata:",
        " ",
        "\t",
        ": ",
        " #",
        "\"",
        "'",
        "[",
        "}",
        "|",
        "é",
        "🌊",
        "\\ud83c",
        "\\udf0a",
        "\u{feff}",
        "\u{2028}",
        "tide",
    ];
    let (library, mut rng) = (Library::empty(), fastrand::Rng::with_seed(12));
    for index in 0..400 {
        let text: String = (0..rng.usize(..16)).map(|_| PARTS[rng.usize(..PARTS.len())]).collect();
        let opening = ["---", "---\n", "---\ndescription: "][index % 3];
        library.write(&format!("skills/s{index}/SKILL.md"), format!("{opening}{text}\n---\nBody"));
    }
    for runtime in ["claude-code", "codex", "pi"] {
        let listing = listed(&library, runtime);
        let explained = column(&listing["diagnostics"], "file");
        for skill in listing["skills"].as_array().unwrap() {
            assert!(
                !skill["listed_as"].is_null() || explained.contains(&&skill["path"]),
                "{runtime}: {skill}"
            );
        }
    }
}

#[test]
fn hermes_groups_by_category_and_cuts_at_sixty() {
    let library = Library::empty();
    put(&library, "skills/home/cook", &format!("description: {}", "y".repeat(61)));
    put(&library, "skills/home/wash", &format!("description: {}", "z".repeat(60)));
    library.write("skills/home/DESCRIPTION.md", "---\ndescription: Chores\n---\n");
    let lines =
        format!("  home: Chores\n    - cook: {}...\n    - wash: {}\n", "y".repeat(57), "z".repeat(60));
    assert!(printed(&library, &["--runtime", "hermes"]).contains(&lines));
}

#[test]
fn frontmatter_hides_a_skill_by_each_runtimes_rules() {
    let library = Library::empty();
    put(&library, "skills/bare", "name: bare");
    put(&library, "skills/broken", "description: a: b: c");
    put(
        &library,
        "skills/mac",
        "description: d\nplatforms: [macos]\nmetadata: {openclaw: {os: [darwin], always: true}}",
    );
    put(&library, "skills/manual", "description: d\ndisable-model-invocation: true\ntriggers: [by hand]");
    put(&library, "skills/policy", "description: d");
    library.write("skills/policy/agents/openai.yaml", "policy:\n  allow_implicit_invocation: false\n");
    for (runtime, expected) in [
        ("openclaw", "bare:C broken:A mac:C manual:B policy:A"),
        ("claude-code", "bare:A broken:A mac:A manual:B policy:A"),
        ("codex", "bare:C broken:A mac:A manual:A policy:C"),
        ("pi", "bare:C broken:C mac:A manual:B policy:A"),
        ("hermes", "bare:A broken:A mac:C manual:A policy:A"),
    ] {
        assert_eq!(tiers(&library, &["--runtime", runtime]), expected, "{runtime}");
    }
    library.write("routeval.toml", "[runtime]\nname = \"openclaw\"\nos = \"macos\"\n");
    assert!(tiers(&library, &[]).contains("mac:A"));
}

#[test]
fn pi_applies_each_files_patterns_to_its_own_skills() {
    let (library, rules) = (Library::small(), r#"{"skills": ["!*a*", "+skills/flight-tracker"]}"#);
    put(&library, "home/.pi/agent/skills/maps", "description: Draws maps.");
    library.write("home/.pi/agent/settings.json", rules);
    let args = ["--runtime", "pi", "--user"];
    assert_eq!(tiers(&library, &args), "calendar:A flight-tracker:A gift-advisor:A maps:C");
    library.write("home/.pi/agent/settings.json", "{}").write(".pi/settings.json", rules);
    assert_eq!(tiers(&library, &args), "calendar:B flight-tracker:A gift-advisor:B maps:A");
}

#[test]
fn settings_unlist_a_skill_and_the_home_folder_needs_user() {
    for (runtime, file, content) in [
        (
            "openclaw",
            ".openclaw/openclaw.json",
            "// JSON5\n{skills: {entries: {calendar: {enabled: false,},}}}",
        ),
        (
            "openclaw",
            ".openclaw/openclaw.json",
            "{agents: {defaults: {skills: ['flight-tracker', 'gift-advisor']}}}",
        ),
        (
            "claude-code",
            ".claude/settings.json",
            r#"{"skillOverrides": {"calendar": "off", "gift-advisor": "name-only"}}"#,
        ),
        (
            "codex",
            ".codex/config.toml",
            "[[skills.config]]\npath = \"/any/skills/calendar/SKILL.md\"\nenabled = false\n",
        ),
        ("hermes", ".hermes/config.yaml", "skills:\n  disabled: [calendar]\n"),
    ] {
        let library = Library::small();
        library.write(&format!("home/{file}"), content);
        assert_eq!(tiers(&library, &["--runtime", runtime]), "calendar:A flight-tracker:A gift-advisor:A");
        assert_eq!(
            tiers(&library, &["--runtime", runtime, "--user"]),
            "calendar:B flight-tracker:A gift-advisor:A",
            "{content}"
        );
    }
}

#[test]
fn includes_are_followed_and_bad_settings_name_their_line() {
    let library = Library::small();
    library
        .write("openclaw.json", "{skills: {$include: './more.json5'}}")
        .write("more.json5", "{entries: {calendar: {enabled: false}}}");
    assert!(tiers(&library, &[]).starts_with("calendar:B"));
    library.write("more.json5", "{$include: 'more.json5'}").run(&["cost"]).exits(2).says("`$include` loops");
    library
        .write("openclaw.json", "{\n skills: {\n  entries: oops,\n}}")
        .run(&["cost"])
        .exits(2)
        .says("openclaw.json:3:");
    library.write("openclaw.json", "{skills: {limits: {maxSkillsInPrompt: 'all'}}}");
    library.run(&["cost"]).exits(2).says("`skills.limits.maxSkillsInPrompt` is not a number");
    library.write("openclaw.json", "[\"]\",".repeat(100_000)).run(&["cost"]).exits(2).says("too deep");
    library
        .write("openclaw.json", "{}")
        .run(&["cost", "--runtime", "openclw"])
        .exits(2)
        .says("Did you mean `openclaw`?");
}

#[test]
fn routeval_toml_sets_tiers() {
    let library = Library::small();
    library.skill("plain", "No triggers.", &[]);
    library.write("routeval.toml", "[runtime.tiers]\na = [\"calendar\"]\nc = [\"gift-advisor\"]\n");
    assert_eq!(tiers(&library, &[]), "calendar:A flight-tracker:B gift-advisor:C plain:C");
    library
        .write("routeval.toml", "[runtime.tiers]\nb = [\"calender\"]\n")
        .run(&["list"])
        .exits(2)
        .says("Did you mean `calendar`?");
    library
        .write("routeval.toml", "[runtime.tiers]\na = [\"plain\"]\nb = [\"plain\"]\n")
        .run(&["list"])
        .exits(2)
        .says("two tiers");
}

#[test]
fn each_runtime_has_its_folders_and_its_winner() {
    let library = Library::empty();
    for folder in
        ["skills", ".agents/skills", ".claude/skills", ".codex/skills", ".pi/skills", "home/.claude/skills"]
    {
        put(&library, &format!("{folder}/same"), &format!("description: from {folder}."));
    }
    let origins = |args: &[&str]| {
        let text = printed(&library, args);
        text.split("from ")
            .skip(1)
            .map(|rest| rest.split_once("skills.").unwrap().0)
            .collect::<Vec<_>>()
            .join(" ")
    };
    assert_eq!(origins(&["--runtime", "openclaw"]), "");
    assert_eq!(origins(&["--runtime", "pi"]), ".pi/");
    assert_eq!(origins(&["--runtime", "claude-code"]), ".claude/");
    assert_eq!(origins(&["--runtime", "claude-code", "--user"]), "home/.claude/");
    library.write(".codex/config.toml", DESCRIPTIONS_ON);
    assert_eq!(origins(&["--runtime", "codex"]), ".agents/ .codex/");
}

#[test]
fn typeclaw_shows_sources_and_lints_folder_and_prefix() {
    let library = Library::empty();
    for folder in [
        "src/skills/typeclaw-git",
        ".agents/skills/typeclaw-mine",
        "memory/skills/learnt",
        "plugins/mail/skills/send",
        "skills/stray",
    ] {
        put(&library, folder, "description: Does a thing.");
    }
    let report = library.json(&["cost", "--runtime", "typeclaw"]);
    assert_eq!(
        column(&report["sources"], "name"),
        [".agents/skills", "bundled", "memory/skills", "plugins", "skills"]
    );
    let listing = library.json(&["list", "--runtime", "typeclaw"]);
    let warnings =
        listing["diagnostics"].as_array().unwrap().iter().filter(|found| found["severity"] == "warning");
    let found: Vec<_> = warnings.map(|found| format!("{} {}", found["code"], found["file"])).collect();
    assert_eq!(
        found,
        [
            r#""reserved-prefix" ".agents/skills/typeclaw-mine/SKILL.md""#,
            r#""unsupported-skills-folder" "skills/stray/SKILL.md""#
        ]
    );
}

#[test]
fn as_seen_lists_what_truncation_and_dropping_lose() {
    let library = Library::small();
    library.skill(
        "zoo",
        &format!("{} Feeds the penguins.", "Filler words go here.".repeat(4)),
        &["zoo visit"],
    );
    library.cases(&[("feeds penguins", "zoo"), ("cancel meetings", "calendar"), ("zoo visit", "zoo")]);
    let lost = |runtime: &str, router: &str| {
        let record = library.json(&["run", "--as-seen", "--runtime", runtime, "--router", router]);
        column(&record["lost_to_truncation"], "line")
            .into_iter()
            .map(|line| line.as_u64().unwrap())
            .collect::<Vec<_>>()
    };
    assert!(lost("openclaw", "bm25").is_empty());
    assert_eq!(lost("hermes", "bm25"), [1]);
    let with_hidden_trigger =
        library.read("skills/zoo/SKILL.md").replace("triggers:\n", "triggers:\n  - feeds penguins daily\n");
    library.write("skills/zoo/SKILL.md", with_hidden_trigger);
    assert_eq!(lost("hermes", "bm25"), [1]);
    library.write("routeval.toml", "[runtime.budget]\nmax_skills = 3\n");
    assert_eq!(lost("openclaw", "bm25"), [1, 3]);
    library.write("skills/RESOLVER.md", "- **zoo**: zoo visit | lions\n");
    assert!(lost("openclaw", "trigger").is_empty());
}

#[test]
fn the_compact_resolver_reads_back_to_the_same_triggers() {
    let pieces = [
        "plan",
        "a trip",
        "a, b",
        "x|y",
        "\"q\"",
        "礼物、贺卡",
        "c / d",
        "<!--",
        "-> `calendar`",
        "(dispatcher for: e)",
        "\n",
        "**",
        ":",
        "\\",
    ];
    let (written, reread) = (Library::empty(), Library::empty());
    let mut rng = fastrand::Rng::with_seed(3);
    for index in 0..150 {
        let name = format!("{}{index}", ["skill-", "Skill_", "礼", "", "a.b "][index % 5]);
        let mut phrase = || {
            (0..rng.usize(..3)).fold(format!("w{}", rng.u32(..)), |text, _| {
                format!("{text} {}", pieces[rng.usize(..pieces.len())])
            })
        };
        let triggers: Vec<_> = (0..=index % 3).map(|_| phrase()).collect();
        written.skill(&name, "d", &triggers.iter().map(String::as_str).collect::<Vec<_>>());
        reread.skill(&name, "d", &[]);
    }
    reread.write("skills/RESOLVER.md", &written.run(&["cost", "--print", "resolver"]).exits(0).stdout);
    let words = |library: &Library| {
        let listing = library.json(&["list"]);
        let letters = |phrase: &&str| phrase.chars().filter(|c| c.is_alphanumeric()).collect::<String>();
        let each = column(&listing["skills"], "triggers").into_iter();
        each.map(|triggers| strings(triggers).iter().map(letters).collect::<Vec<_>>()).collect::<Vec<_>>()
    };
    for (written, reread) in words(&written).into_iter().zip(words(&reread)) {
        assert_eq!(reread, written);
    }
}

#[test]
fn pi_reads_only_an_exclusion_as_a_glob() {
    let library = Library::empty();
    for folder in ["mail", "notes", "old/fax", "old/deep/telex", "[draft"] {
        library.write(&format!(".pi/skills/{folder}/SKILL.md"), "---\ndescription: Does a thing.\n---\n");
    }
    for (rules, expected) in [
        (r#"["!old/*"]"#, vec!["fax"]),
        (r#"["!old/**", "+skills/old/fax/SKILL.md"]"#, vec!["telex"]),
        (r#"["!mail/**", "!n?tes"]"#, vec!["mail", "notes"]),
        (r#"["!{mail,fax}", "![draft"]"#, vec!["[draft", "fax", "mail"]),
        (r#"["-*", "-", "-ail", "+notes", "-./skills/notes/"]"#, vec!["notes"]),
    ] {
        library.write(".pi/settings.json", format!(r#"{{"skills": {rules}}}"#));
        let list = library.json(&["list", "--runtime", "pi"]);
        let hidden = list["skills"].as_array().unwrap().iter().filter(|skill| skill["tier"] != "A");
        assert_eq!(hidden.map(|skill| &skill["name"]).collect::<Vec<_>>(), expected, "{rules}");
    }
}

#[test]
fn the_shell_chooses_claude_codes_model_only_with_user() {
    let library = numbered(1, 10);
    for (args, limit) in [(&[][..], 30_000), (&["--user"], 8000)] {
        let mut command =
            library.command(&[&["list", "--runtime", "claude-code", "--format=json"], args].concat());
        command.env("ANTHROPIC_MODEL", "sonnet").env("ANTHROPIC_DEFAULT_SONNET_MODEL", "claude-sonnet-4-5");
        assert_eq!(Ran::from(command.output().unwrap()).json()["room"]["limit"], limit);
    }
}

const SOUND: &str = "name: tides\ndescription: Reads tide tables. Use when asked about the tide.";
const WITH_COLON: &str = "name: gifts\ndescription: Use when: someone asks for a birthday present";

fn agents(library: &Library, args: &[&str]) -> Vec<String> {
    let record = library.run(&[&["check", "--format", "json"], args].concat()).json();
    column(&record["check"]["agents"], "name").iter().map(|name| name.as_str().unwrap().to_owned()).collect()
}

#[test]
fn a_guest_is_detected_only_by_a_skills_folder_of_its_own() {
    for (folder, agent) in [
        (".github/skills", "copilot"),
        (".opencode/skills", "opencode"),
        (".opencode/skill", "opencode"),
        (".gemini/skills", "gemini"),
        (".cursor/skills", "cursor"),
    ] {
        let library = Library::empty();
        put(&library, &format!("{folder}/tides"), SOUND);
        assert_eq!(agents(&library, &[]), [agent]);
        assert_eq!(agents(&library, &[folder]), [agent]);
        put(&library, ".agents/skills/tides", SOUND);
        assert_eq!(agents(&library, &[]), ["codex", agent]);
    }
    let library = Library::empty();
    put(&library, ".claude/skills/gifts", WITH_COLON);
    for file in
        [".github/copilot-instructions.md", ".gemini/config.yaml", ".cursor/rules/a.mdc", "opencode.json"]
    {
        library.write(file, "");
    }
    assert_eq!(agents(&library, &[]), ["claude-code"]);
    library.run(&["check"]).exits(0).says("in copilot or pi, 1 skill would be dropped: ");
    library.run(&["check", "--runtime", "claude-code"]).exits(0).never_says("copilot");
    library.run(&["check", "--runtime", "cursor"]).says("not checked against the program");
}

#[test]
fn copilots_users_are_told_what_it_drops_and_how_to_mend_it() {
    let library = Library::empty();
    put(&library, ".github/skills/gifts", WITH_COLON);
    put(&library, ".github/skills/long", &format!("name: long\ndescription: {}", "x".repeat(1025)));
    for index in 0..300 {
        put(&library, &format!(".github/skills/s{index:03}"), &format!("description: {}", "x".repeat(200)));
    }
    let ran = library.run(&["check", "--all"]);
    ran.exits(1).says("`description` has an unquoted `: `").says("in one pair of quotes");
    ran.says("1,025 characters, over the limit of 1,024").says("lists 250 skills by name alone");
    let text = printed(&library, &[]);
    assert!(
        text.starts_with("<available_skills>\n<skill>\n  <name>s000</name>\n  <description>xx"),
        "{text}"
    );
    assert!(text.contains("</location>\n</skill>\nAdditional skills available (invoke by name): s050, s051"));
}

#[test]
fn a_baseline_does_not_fail_for_an_agent_that_it_does_not_know() {
    let library = Library::empty();
    put(&library, ".claude/skills/gifts", WITH_COLON);
    library.write("routeval.toml", "[gate]\nmax_tokens = 60\n");
    library.run(&["accept"]).exits(0);
    put(&library, ".github/skills/tides", SOUND);
    library.run(&["check"]).exits(0).says("the baseline does not know copilot");
    library.write("routeval.toml", "");
    library.run(&["accept"]).exits(0);
    put(&library, ".github/skills/other", &WITH_COLON.replace("gifts", "other"));
    library.run(&["check"]).exits(1).says("copilot drops this skill");
}

#[test]
fn a_tier_plan_switches_skills_off_in_each_guests_own_settings() {
    for (agent, fragment, live) in [
        ("copilot", "settings.fragment.json", "home/.copilot/settings.json"),
        ("opencode", "opencode.fragment.json", "opencode.json"),
        ("gemini", "settings.fragment.json", ".gemini/settings.json"),
    ] {
        let library = Library::empty();
        for name in ["gifts", "tides", "trains", "violins"] {
            let about = format!("Knows about {name}. ").repeat(20);
            put(
                &library,
                &format!(".agents/skills/{name}"),
                &format!("name: {name}\ndescription: {about}\ntriggers: [about {name}]"),
            );
        }
        library
            .run(&["tier", "--runtime", agent, "--budget", "220", "--pin", "tides", "--write", "plan"])
            .exits(0);
        library.write(live, library.read(&format!("plan/{fragment}")));
        assert_eq!(
            tiers(&library, &["--runtime", agent, "--user"]),
            "gifts:B tides:A trains:B violins:B",
            "{agent}"
        );
    }
}

#[test]
fn since_sees_a_guests_folder_and_settings() {
    let library = Library::empty();
    put(&library, ".gemini/skills/tides", SOUND);
    put(&library, ".opencode/skill/tides", SOUND);
    library.write(".gemini/settings.json", r#"{"skills": {"disabled": ["tides"]}}"#);
    for args in [&["init", "-q"][..], &["add", "."], &["commit", "-qm", "Start"]] {
        let mut git = std::process::Command::new("git");
        git.args(["-c", "user.name=A", "-c", "user.email=a@example.com", "-c", "commit.gpgsign=false"]);
        assert!(git.args(args).current_dir(library.path("")).status().unwrap().success());
    }
    library.run(&["check", "--since", "HEAD"]).exits(0);
    library.write("opencode.jsonc", r#"{"permission": {"skill": {"t*": "deny"}}}"#);
    library.run(&["check", "--since", "HEAD"]).exits(1).says("tides leaves the manifest of opencode. Cause:");
}
