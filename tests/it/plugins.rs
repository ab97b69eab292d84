//! Plugins, marketplaces and monorepos: which skills load, and under what id.

use crate::common::{Library, column, outcomes};
use serde_json::{Value, json};

const CLAUDE: [&str; 2] = ["--runtime", "claude-code"];
const CODEX: [&str; 2] = ["--runtime", "codex"];
const MARKETPLACE: &str = ".claude-plugin/marketplace.json";

fn put(library: &Library, folder: &str, description: &str) {
    let name = folder.rsplit('/').next().unwrap();
    library.write(
        &format!("{folder}/SKILL.md"),
        format!("---\nname: {name}\ndescription: {description}\n---\n"),
    );
}

fn manifest(library: &Library, folder: &str, json: Value) {
    library.write(&format!("{folder}/.claude-plugin/plugin.json"), json.to_string());
}

fn offer(library: &Library, plugins: Value) {
    let json = json!({"name": "shed", "owner": {"name": "o"}, "metadata": {"pluginRoot": "./kits"}, "plugins": plugins});
    library.write(MARKETPLACE, format!("{json:#}"));
}

/// Two plugins that each have a `start`.
fn shed() -> Library {
    let library = Library::empty();
    offer(
        &library,
        json!([{"name": "oven", "source": "./kits/oven"}, {"name": "pond", "source": "./kits/pond"}]),
    );
    manifest(&library, "kits/oven", json!({"name": "oven"}));
    manifest(&library, "kits/pond", json!({"name": "pond"}));
    put(&library, "kits/oven/skills/start", "Preheat the oven for baking bread.");
    put(&library, "kits/pond/skills/start", "Fill the garden pond with water.");
    put(&library, "kits/pond/skills/feed", "Give pellets to the goldfish.");
    library
}

/// The ids, with `!` after each that is not listed.
fn ids(library: &Library, args: &[&str]) -> String {
    let list = library.json(&[&["list"], args].concat());
    let id = |skill: &Value| {
        format!("{}{}", skill["id"].as_str().unwrap(), if skill["tier"] == "A" { "" } else { "!" })
    };
    list["skills"].as_array().unwrap().iter().map(id).collect::<Vec<_>>().join(" ")
}

fn case_ids(library: &Library) -> Vec<Value> {
    column(&library.json(&["run"])["cases"], "id").into_iter().cloned().collect()
}

#[test]
fn namesakes_of_two_plugins_both_load_beside_the_projects_own() {
    let library = shed();
    put(&library, ".claude/skills/sweep", "Sweep the floor.");
    assert_eq!(ids(&library, &[]), "oven:start pond:feed pond:start sweep");
    assert_eq!(ids(&library, &CLAUDE), "oven:start pond:feed pond:start sweep");
    assert_eq!(ids(&library, &CODEX), "oven:start pond:feed pond:start");
    for path in ["kits/pond", "kits/pond/skills", "kits/pond/skills/feed"] {
        assert_eq!(ids(&library, &[path]), "pond:feed pond:start", "{path}");
    }
}

#[test]
fn a_bare_label_must_be_unique_and_a_prefix_must_be_right() {
    let library = shed();
    library.cases(&[("preheat for baking bread", "oven:start"), ("pellets for my goldfish", "feed")]);
    library.run(&["run"]).exits(0);
    library.cases(&[("pellets for my goldfish", "oven:feed")]);
    library.run(&["run"]).exits(1).says("not a loaded skill").says("Did you mean `pond:feed`?");
    library.cases(&[("preheat for baking bread", "start")]);
    library
        .run(&["run", "--min-accuracy", "0"])
        .exits(1)
        .says("ambiguous-label")
        .says("`oven:start` or `pond:start`");
}

#[test]
fn inside_a_plugin_a_bare_label_means_its_own_skill() {
    let library = shed();
    library.write(
        "kits/oven/routing-eval.jsonl",
        r#"{"intent": "preheat for bread", "expected_skill": "start"}"#,
    );
    let record = library.run(&["run", "--format=json"]).exits(0).json();
    assert_eq!(record["cases"][0]["expected_skill"], "oven:start");
}

#[test]
fn becoming_a_plugin_changes_no_case_id_kind_or_score() {
    let library = Library::small();
    library.write(
        "skills/weather/SKILL.md",
        "---\ndescription: Forecasts. For planes, use flight-tracker.\n---\n",
    );
    library
        .write("RESOLVER.md", "- **weather**: will it rain | forecast\n")
        .write("routeval.toml", "always_on = [\"calendar\"]");
    library.cases(&[
        ("the weather tomorrow", "weather"),
        ("late planes", "trips:flight-tracker"),
        ("will it rain", "weather"),
    ]);
    library.run(&["accept"]).exits(0);
    let cases = || library.json(&["run"])["cases"].to_string();
    let before = cases();
    manifest(&library, ".", json!({"name": "trips"}));
    assert!(cases().contains("trips:weather"));
    assert_eq!(cases().replace("trips:", ""), before);
    library.run(&["run"]).exits(0);
}

#[test]
fn namesakes_hash_as_their_folder_does() {
    let (plugins, plain) = (shed(), Library::empty());
    put(&plain, "skills/start", "Begin.");
    for library in [&plugins, &plain] {
        library.write(
            "routing-eval.jsonl",
            "{\"intent\": \"a\", \"expected_skill\": \"pond:start\"}\n\
             {\"intent\": \"b\", \"expected_skills\": [\"pond:start\", \"oven:start\"]}\n\
             {\"intent\": \"c\", \"expected_skill\": \"barn:start\"}\n",
        );
    }
    assert_eq!(case_ids(&plugins), case_ids(&plain));
}

#[test]
fn a_baseline_follows_a_case_whose_plugin_was_not_loaded_then() {
    let (library, before) = (shed(), Library::small());
    for each in [&library, &before] {
        each.cases(&[("zzz", "pond:feed")]);
    }
    before.run(&["accept"]).exits(0);
    library.write("routing-baseline.jsonl", before.read("routing-baseline.jsonl"));
    assert_eq!(library.run(&["run", "--format=json"]).exits(0).json()["baseline"]["known_failures"], 1);
}

#[test]
fn a_repository_of_one_skill_is_named_by_its_frontmatter() {
    let library = Library::empty();
    library.write("clone/SKILL.md", "---\ndescription: Brew tea.\n---\n");
    library.write("clone/evals/trigger-eval.json", r#"[{"query": "zzz", "should_trigger": true}]"#);
    library.run(&["accept", "clone"]).exits(0);
    library.write("clone/SKILL.md", "---\nname: tea\ndescription: Brew tea.\n---\n");
    assert_eq!(ids(&library, &["clone"]), "tea");
    library.run(&["run", "clone"]).exits(0).says("1 known failure");
    library.run(&["lint", "clone"]).never_says("name-mismatch");
}

#[test]
fn the_plugin_flag_leaves_out_the_others_and_their_cases() {
    let library = shed();
    library.write(
        "routing-eval.jsonl",
        "{\"intent\": \"preheat for bread\", \"expected_skill\": \"oven:start\", \"not_skills\": [\"pond:start\"]}\n\
         {\"intent\": \"pellets for goldfish\", \"expected_skill\": \"feed\"}\n",
    );
    library.run(&["accept"]).exits(0);
    assert_eq!(ids(&library, &["--plugin", "oven"]), "oven:start");
    let record = library.run(&["run", "--plugin", "oven", "--format=json"]).exits(0).json();
    assert_eq!(outcomes(&record, "bm25"), ["pass"]);
    assert_eq!((&record["baseline"]["new"], &record["baseline"]["removed"]), (&json!([]), &json!([])));
    library.run(&["list", "--plugin", "oven,pnod"]).exits(2).says("The plugins are oven, pond.");
}

#[test]
fn every_source_is_loaded_named_or_refused() {
    let library = shed();
    put(&library, "skills/saw", "Cut wood.");
    put(&library, "skills/glue", "Join wood.");
    offer(
        &library,
        json!([
            {"name": "oven", "source": "oven"},
            {"name": "wood", "source": "./", "strict": false, "skills": ["./skills/saw"]},
            {"name": "far", "source": {"source": "github", "repo": "o/far"}},
            {"name": "out", "source": "./../out"},
            {"name": "typo", "source": "./kits/typo"},
        ]),
    );
    assert_eq!(ids(&library, &CLAUDE), "glue! oven:start pond:feed! pond:start! wood:saw");
    assert_eq!(ids(&library, &[]), "glue! oven:start pond:feed! pond:start! wood:saw");
    let ran = library.run(&["list", "--all"]);
    ran.says("fetches `far`").says("leaves the repository").says("there is no folder kits/typo");
    library.run(&["lint"]).exits(1).says("unloadable-plugin");
}

#[test]
fn a_broken_manifest_names_its_line_and_installs_nothing() {
    let library = shed();
    library.write("kits/oven/.claude-plugin/plugin.json", "{\n\"name\": \"oven\",\n}");
    assert_eq!(ids(&library, &CLAUDE), "oven:start! pond:feed pond:start");
    library.run(&["list"]).exits(1).says("plugin.json:3").says("not valid JSON");
}

#[test]
fn declared_skills_add_for_claude_code_and_replace_for_codex() {
    let library = shed();
    manifest(&library, "kits/oven", json!({"name": "oven", "skills": ["./skills/more"]}));
    put(&library, "kits/oven/skills/more/clean", "Scrub the racks.");
    assert_eq!(ids(&library, &CLAUDE), "oven:clean oven:start pond:feed pond:start");
    assert_eq!(ids(&library, &CODEX), "oven:clean pond:feed pond:start");
    library.run(&["list", "--all", "--runtime", "claude-code"]).never_says("unloadable");
}

#[test]
fn commands_load_under_an_agent_that_lists_them() {
    let library = shed();
    library.write("kits/oven/commands/fan/on.md", "---\ndescription: Spin the fan.\n---\nSpin.\n");
    library.write("kits/oven/commands/heat.md", "---\ndescription: Set the heat.\n---\nTo $ARGUMENTS.\n");
    library.write(".claude/commands/lock.md", "Lock the shed.\n");
    assert_eq!(ids(&library, &CLAUDE), "lock oven:fan:on oven:heat oven:start pond:feed pond:start");
    assert_eq!(ids(&library, &CODEX), "oven:fan:on oven:heat! oven:start pond:feed pond:start");
    assert_eq!(ids(&library, &[]), ids(&library, &CLAUDE));
}

#[test]
fn codex_prefixes_a_skill_below_any_manifest() {
    let library = Library::empty();
    put(&library, ".agents/skills/kit/rake", "Rake leaves.");
    put(&library, ".agents/skills/mow", "Mow the lawn.");
    library
        .write(".git/HEAD", "")
        .write(".agents/skills/kit/.cursor-plugin/plugin.json", r#"{"name": "yard"}"#);
    assert_eq!(ids(&library, &CODEX), "mow yard:rake");
}

#[test]
fn the_users_enabled_plugins_compete_but_bring_no_cases() {
    let library = Library::empty();
    put(&library, ".claude/skills/feed", "Feed hens.");
    let mut installed = json!({});
    for name in ["barn", "loft"] {
        let folder = format!("home/.claude/plugins/cache/m/{name}/1");
        put(&library, &format!("{folder}/skills/feed"), "Feed cows.");
        library.write(&format!("{folder}/skills/feed/routing-eval.jsonl"), "not a case");
        installed[format!("{name}@m")] = json!([{"installPath": library.path(&folder)}]);
    }
    library.write("home/.claude/plugins/installed_plugins.json", json!({"plugins": installed}).to_string());
    library.write("home/.claude/settings.json", r#"{"enabledPlugins": {"barn@m": true, "loft@m": false}}"#);
    assert_eq!(ids(&library, &["--runtime", "claude-code", "--user"]), "barn:feed feed");
    library.cases(&[("my hens", "feed")]).run(&["run", "--runtime", "claude-code", "--user"]).exits(0);

    put(&library, "home/.codex/plugins/cache/m/barn/1.9.0/skills/old", "Old.");
    put(&library, "home/.codex/plugins/cache/m/barn/1.10.0/skills/milk", "Milk cows.");
    library.write("home/.codex/config.toml", "[plugins.\"barn@m\"]\nenabled = true\n");
    assert_eq!(ids(&library, &["--runtime", "codex", "--user"]), "barn:milk feed");
}

#[test]
fn each_package_of_a_monorepo_brings_its_skills_and_cases() {
    let library = Library::empty();
    put(&library, ".claude/skills/ship", "Publish the website.");
    put(&library, "apps/phone/.claude/skills/ship", "Upload a build to the store.");
    put(&library, "apps/phone/.claude/skills/icons", "Draw launcher pictures.");
    for skipped in ["node_modules/x", "target/x", "tests/fixtures/x"] {
        put(&library, &format!("{skipped}/.claude/skills/no"), "No.");
    }
    library.write(
        "apps/phone/.claude/skills/ship/routing-eval.jsonl",
        r#"{"intent": "upload to the store", "expected_skill": "ship"}"#,
    );
    assert_eq!(ids(&library, &[]), ids(&library, &CLAUDE));
    assert_eq!(ids(&library, &CLAUDE), "apps/phone:ship! icons! ship");
    library.run(&["run", "--runtime", "claude-code"]).exits(0).says("has 3 skills").says("of 1 case");
    let list = library.json(&["list", "--runtime", "claude-code"]);
    assert_eq!(column(&list["skills"], "listed_as"), [&Value::Null, &Value::Null, &json!("ship")]);
}

#[test]
fn resolver_rows_and_tiers_take_prefixed_names() {
    let library = shed();
    library.write(
        "RESOLVER.md",
        "- **oven:start**: warm up | get hot\n\n| \"top up\" | `kits/pond/skills/start/SKILL.md` |\n",
    );
    library.write("routeval.toml", "[runtime.tiers]\nb = [\"oven:start\"]\nc = [\"feed\"]\n");
    library.cases(&[("warm up now", "oven:start"), ("top up please", "pond:start")]);
    assert_eq!(ids(&library, &[]), "oven:start! pond:feed! pond:start");
    library.run(&["run", "--router", "trigger"]).exits(0);
    library.write("RESOLVER.md", "- **start**: warm up | get hot\n");
    library.run(&["list"]).says("ambiguous-label").says("`oven:start` or `pond:start`");
}

#[test]
fn other_tools_cases_mean_the_skill_of_the_plugin_that_holds_them() {
    let library = shed();
    for (plugin, request) in [("oven", "preheat for baking bread"), ("pond", "fill the garden with water")] {
        let files = [
            ("skills/start/evals/trigger-eval.json", r#"[{"query": "ASK", "should_trigger": true}]"#),
            ("evals/start/trigger-eval.json", r#"[{"query": "ASK", "should_trigger": true}]"#),
            ("evaluations/start.json", r#"{"trigger_evals": {"should_trigger": ["ASK"]}}"#),
            ("skill-tests.yaml", "skill: start\ntests:\n- {prompt: ASK, should_trigger: true}"),
            ("promptfooconfig.yaml", "prompts: [ASK]\ntests:\n- assert: [{type: skill-used, value: start}]"),
            (
                "evals/one/case.yaml",
                "execution: {prompt: ASK}\ngraders:\n- {type: tool_used, tool: Skill, input_match: start}",
            ),
            (
                "boundaries.json",
                r#"{"test_cases": [{"prompt": "ASK", "expected_skill": "feed", "acceptable_alternative": "start"}]}"#,
            ),
        ];
        for (name, text) in files {
            let path = format!("kits/{plugin}/{name}");
            library.write(&path, text.replace("ASK", request));
            let record = library.json(&["run", "--fixtures", &path, "--router", "bm25"]);
            assert_eq!(outcomes(&record, "bm25"), ["pass"], "{path}: {}", record["diagnostics"]);
        }
    }
}

#[test]
fn lint_and_check_judge_a_plugins_files_as_its_agent_does() {
    let library = shed();
    put(&library, "kits/oven/skills/clean", "Use when: the oven is covered in grease.");
    library.write("kits/oven/commands/timer.md", "Set a timer for $ARGUMENTS.\n");
    library
        .write("kits/pond/commands/net.md", "---\ndescription: Net leaves.\nargument-hint: [a] [b]\n---\n");
    library.run(&["lint", "--strict"]).exits(0).never_says("invalid-frontmatter");
    library.run(&["check"]).exits(0).says("No errors or warnings");

    library.write("kits/pond/skills/drain/SKILL.md", "Drain the pond.\n");
    for command in ["lint", "check"] {
        library.run(&[command]).exits(1).says("kits/pond/skills/drain/SKILL.md");
    }
}

#[test]
fn a_sample_inside_a_skill_is_no_fault_of_the_plugin() {
    let library = shed();
    library.write("kits/oven/skills/start/assets/demo/SKILL.md", "# A skill with no frontmatter\n");
    library
        .run(&["check", CODEX[0], CODEX[1]])
        .exits(0)
        .says("assets/demo/SKILL.md")
        .says("No errors or warnings");
    library.run(&["lint", CODEX[0], CODEX[1]]).exits(0);
}

#[test]
fn a_plugin_that_is_cloned_from_its_own_repository_is_not_called_remote() {
    let library = Library::empty();
    offer(&library, json!([{"name": "oven", "source": {"source": "url", "url": "./"}}]));
    manifest(&library, ".", json!({"name": "oven"}));
    put(&library, "skills/start", "Preheat the oven for baking bread.");
    library.run(&["list"]).exits(0).says("oven:start").never_says("another repository");
}

/// Adds `skills` skills to a plugin, each with a description of a thousand characters.
fn crowd(library: &Library, plugin: &str, skills: usize) {
    for number in 0..skills {
        let words: Vec<_> = (0..100).map(|word| format!("{plugin}{number:02}x{word:02}")).collect();
        put(library, &format!("kits/{plugin}/skills/{plugin}-{number:02}"), &words.join(" "));
    }
}

#[test]
fn each_plugin_has_its_own_budget_until_settings_or_the_flag_join_them() {
    let library = shed();
    crowd(&library, "oven", 15);
    crowd(&library, "pond", 12);
    let agent = |args: &[&str]| library.json(&[&["check"], args].concat())["check"]["agents"][0].clone();
    let (apart, together) = (agent(&[]), agent(&["--plugin", "oven,pond"]));
    assert_eq!((&apart["listed"], &apart["without_description"]), (&json!(30), &json!(0)));
    assert_eq!(apart["budget"], agent(&["--plugin", "oven"])["budget"]);
    assert_eq!(library.json(&["list"])["room"], apart["budget"]);
    assert_eq!(together["without_description"], 4);
    library.run(&["check"]).exits(0).says("No errors or warnings").says("would take 114% of the budget");
    library.write(".claude/settings.json", r#"{"enabledPlugins": {"oven@shed": true, "pond@shed": true}}"#);
    assert_eq!(agent(&[]), together);
}

#[test]
fn joining_plugins_by_the_flag_is_no_harm_and_their_cases_meet_the_budget() {
    let library = shed();
    crowd(&library, "oven", 15);
    crowd(&library, "pond", 12);
    put(&library, "kits/pond/skills/zander", "Catch a predatory freshwater fish with a spinning lure.");
    put(&library, "spare/skills/kite", "Fly a kite.");
    library.write(
        "kits/pond/skills/zander/SKILL.md",
        library.read("kits/pond/skills/zander/SKILL.md").replace("lure.", &"lure. ".repeat(170)),
    );
    library.cases(&[("catch a predatory freshwater fish", "zander")]);
    library.run(&["accept"]).exits(0).says("0 known failures");
    let joined = |args: &[&str]| library.run(&[args, &["--plugin", "oven,pond"]].concat());
    joined(&["check"]).exits(0).never_says("Tokens per turn:").says("which leaves out kite");
    joined(&["explain", "catch a predatory freshwater fish"])
        .says("leaves no room for the description of pond:zander");
}

#[test]
fn a_plugin_over_its_budget_is_told_how_to_fit() {
    let library = shed();
    crowd(&library, "oven", 30);
    let ran = library.run(&["check"]);
    ran.exits(0)
        .says("with only the plugin `oven` installed")
        .says("Split the plugin into at least 2")
        .never_says("routeval tier");
    let help = library.json(&["check"])["diagnostics"][0]["help"].as_str().unwrap().to_owned();
    let length: usize = help.split_once("30 descriptions to ").unwrap().1[..3].parse().unwrap();
    for (length, fits) in [(length + 1, false), (length, true)] {
        (0..30).for_each(|number| {
            put(&library, &format!("kits/oven/skills/oven-{number:02}"), &"x".repeat(length))
        });
        let room = &library.json(&["list"])["room"];
        assert_eq!(room["needed"].as_u64() <= room["limit"].as_u64(), fits, "{length}");
    }
}

#[test]
fn what_keeps_skills_out_is_one_harm_at_its_cause() {
    let settings = ".claude/settings.json";
    let entries =
        |oven: Value| json!([{"name": "oven", "source": oven}, {"name": "pond", "source": "./kits/pond"}]);
    let market =
        |owner: Value, oven: Value| json!({"name": "shed", "owner": owner, "plugins": entries(oven)});
    let causes = [
        (settings, json!({"permissions": {"allow": [], "deny": ["Skill"]}}), "\"Skill\""),
        (settings, json!({"enabledPlugins": {"pond@shed": false}}), "pond@shed"),
        (settings, json!({"model": "opus", "skillOverrides": {"sweep": "off"}}), "skillOverrides"),
        (settings, json!({"skillOverrides": {"sweep": "name-only"}}), "skillOverrides"),
        (MARKETPLACE, market(json!("me"), json!("./kits/oven")), "owner"),
        (MARKETPLACE, market(json!({"name": "o"}), json!("kits/oven")), "oven"),
        (MARKETPLACE, market(json!({"name": "o"}), json!("./old/oven")), "./old/oven"),
        (
            "kits/pond/.claude-plugin/plugin.json",
            json!({"name": "pond", "skills": [{"path": "./skills"}]}),
            "skills",
        ),
    ];
    for (file, content, word) in causes {
        let library = shed();
        put(&library, ".claude/skills/sweep", "Sweep the floor.");
        library.run(&["accept"]).exits(0);
        let text = format!("{content:#}");
        library.write(file, &text);
        let record = library.run(&["check", "--format=json"]).exits(1).json();
        let harms =
            record["diagnostics"].as_array().unwrap().iter().filter(|found| found["code"] == "left-listing");
        let places: Vec<_> = harms.map(|harm| json!([harm["file"], harm["line"]])).collect();
        let line = text.lines().position(|line| line.contains(word)).unwrap() + 1;
        assert_eq!(places, [json!([file, line])], "{content}");
    }
}

#[test]
fn the_hook_offers_no_skill_of_a_plugin_that_is_off() {
    let library = shed();
    let offers = || {
        library.run(&["route", "pellets for the goldfish", CLAUDE[0], CLAUDE[1]]).stdout.contains("pond:feed")
    };
    assert!(offers());
    library.write(".claude/settings.json", r#"{"enabledPlugins": {"pond@shed": false}}"#);
    assert!(!offers());
    assert_eq!(ids(&library, &["--plugin", "pond"]), "pond:feed pond:start");
}

#[test]
fn a_reserved_marketplace_name_is_a_warning() {
    let library = shed();
    library.write(MARKETPLACE, library.read(MARKETPLACE).replace("shed", "agent-skills"));
    library.run(&["check"]).exits(0).says("warning[reserved-prefix]").says("Rename the marketplace");
}

#[cfg(unix)]
#[test]
fn a_marketplace_that_is_a_broken_link_is_the_one_cause() {
    // A plugin without a manifest is known by the marketplace alone.
    for has_manifests in [true, false] {
        let library = shed();
        put(&library, ".claude/skills/sweep", "Sweep the floor.");
        for plugin in ["oven", "pond"].into_iter().filter(|_| !has_manifests) {
            std::fs::remove_dir_all(library.path(&format!("kits/{plugin}/.claude-plugin"))).unwrap();
        }
        library.run(&["accept"]).exits(0);
        std::fs::remove_file(library.path(MARKETPLACE)).unwrap();
        std::os::unix::fs::symlink("../gone.json", library.path(MARKETPLACE)).unwrap();
        let record = library.run(&["check", "--format=json"]).exits(1).json();
        assert_eq!(column(&record["diagnostics"], "file"), [MARKETPLACE], "{}", record["diagnostics"]);
        assert_eq!(record["check"]["agents"][0]["listed"], 1);
    }
}

#[test]
fn a_path_of_a_pi_package_that_leads_nowhere_is_an_error() {
    let library = Library::small();
    for (path, problem) in [("../../skills", "is outside the package"), ("./skils", "does not exist")] {
        library.write("package.json", json!({"pi": {"skills": [path]}}).to_string());
        library
            .run(&["check", "--runtime", "pi"])
            .exits(1)
            .says("package.json:1")
            .says(problem)
            .says("Left out by pi (3)");
    }
}

#[test]
fn a_pi_package_loads_what_its_patterns_leave() {
    let library = Library::small();
    for (entries, expected) in [
        (json!(["./skills", "!*-tracker"]), "calendar flight-tracker! gift-advisor"),
        (json!(["skills/*-*"]), "calendar! flight-tracker gift-advisor"),
        (
            json!(["skills", "!*-*", "+skills/gift-advisor", "-skills/calendar"]),
            "calendar! flight-tracker! gift-advisor",
        ),
    ] {
        library.write("package.json", json!({"pi": {"skills": entries}}).to_string());
        assert_eq!(ids(&library, &["--runtime", "pi"]), expected);
    }
}

#[test]
fn a_skill_that_the_agent_calls_by_its_name_is_listed() {
    let library = Library::empty();
    offer(&library, json!([{"name": "oven", "source": "./", "strict": false, "skills": ["./kit/heat"]}]));
    library
        .write("kit/heat/SKILL.md", "---\nname: preheat\ndescription: Preheat the oven for baking.\n---\n");
    assert_eq!(ids(&library, &[]), "oven:preheat");
    put(&library, "kit/clean", "Scrub the racks and trays.");
    assert_eq!(
        column(&library.json(&["list"])["skills"], "listed_as"),
        [&Value::Null, &json!("oven:preheat")]
    );
    library.run(&["list"]).says("claude-code does not load 1 of them");
}

#[test]
fn a_file_that_plugins_share_is_one_skill_under_either_name() {
    let library = Library::empty();
    let entry =
        |name: &str| json!({"name": name, "source": "./", "strict": false, "skills": ["./skills/saw"]});
    offer(&library, json!([entry("wood"), entry("garden")]));
    put(&library, "skills/saw", "Cut planks and branches.");
    put(&library, ".claude/skills/sweep", "Sweep the floor.");
    assert_eq!(ids(&library, &[]), "sweep wood:saw");
    assert_eq!(ids(&library, &["--plugin", "garden"]), "garden:saw sweep");
    library.run(&["add", "good morning", "--expect", "none"]).exits(0);
    assert!(library.path("routing-eval.jsonl").exists());
    library.cases(&[("cut planks", "garden:saw"), ("cut branches", "wood:saw")]);
    for agent in ["claude-code", "copilot"] {
        library.run(&["run", "--runtime", agent]).exits(0);
    }
}

#[test]
fn an_entry_that_leads_straight_to_the_skills_is_told_what_it_lacks() {
    let library = Library::small();
    let offering = |entry: serde_json::Value| {
        let marketplace = json!({"name": "shed", "owner": {"name": "o"}, "plugins": [entry]});
        library.write(".claude-plugin/marketplace.json", marketplace.to_string()).run(&["check"])
    };
    offering(json!({"name": "desk", "source": "./skills"})).exits(1).says("looks for them in skills/skills");
    offering(json!({"name": "desk", "source": "./skills", "skills": "./"})).exits(0).says("3/3");
}

#[test]
fn a_skill_at_the_top_of_a_plugin_is_reported_at_its_own_file() {
    let library = Library::small();
    library.write(".claude-plugin/plugin.json", r#"{"name": "desk"}"#);
    library.write("SKILL.md", "---\nname: all\ndescription: An index of the other skills.\n---\n");
    library.run(&["check"]).says("SKILL.md:1:1: warning[unsupported-skills-folder]").never_says("..:1");
}

#[cfg(unix)]
#[test]
fn a_plugin_may_link_to_the_projects_skills() {
    let library = Library::empty();
    library.write(
        ".claude/skills/sea/tides/SKILL.md",
        "---\nname: tides\ndescription: Report sea levels.\n---\n",
    );
    library.write("kit/.claude-plugin/plugin.json", r#"{"name": "kit", "skills": ["./skills/tides"]}"#);
    std::fs::create_dir(library.path("kit/skills")).unwrap();
    std::os::unix::fs::symlink("../../.claude/skills/sea/tides", library.path("kit/skills/tides")).unwrap();
    library.run(&["check"]).exits(0).says("No errors or warnings in 1 skill").says("No skill is left out");
}
