//! The harm rule, against a baseline.

use serde_json::Value;

use crate::common::{Library, Ran};

pub const TIDES: &str = "Report sea levels and the times of high and low water at a harbour. Use when someone plans to sail, fish or walk a causeway.";
pub const RECIPES: &str = "Suggest dishes to cook from the ingredients at hand. Use when someone wants a menu, a dessert or a shopping list for dinner.";
pub const INVOICES: &str = "Draft, send and chase invoices. Use when a customer owes money, a payment is overdue or sales tax must be added to a bill.";

pub fn skill(library: &Library, name: &str, description: &str) {
    let text = format!("---\nname: {name}\ndescription: {}\n---\n", Value::from(description));
    library.write(&format!(".claude/skills/{name}/SKILL.md"), text);
}

/// Three skills for Claude Code, and no cases.
pub fn library() -> Library {
    let library = Library::empty();
    [("tides", TIDES), ("recipes", RECIPES), ("invoices", INVOICES)]
        .iter()
        .for_each(|(name, text)| skill(&library, name, text));
    library
}

const CASES: [(&str, &str); 5] = [
    ("when is high water at the harbour", "tides"),
    ("can i walk the causeway at noon", "tides"),
    ("what can i cook tonight", "recipes"),
    ("chase that overdue payment", "invoices"),
    ("good morning", ""),
];

fn accepted(cases: &[(&str, &str)]) -> Library {
    let library = library();
    if !cases.is_empty() {
        library.cases(cases);
    }
    library.run(&["accept"]).exits(0);
    library
}

/// The code, skill, rival and place of each harm that fails.
pub fn harms(ran: &Ran) -> Vec<String> {
    let record = ran.json();
    let failing =
        record["changes"]["harms"].as_array().unwrap().iter().filter(|harm| harm["severity"] == "error");
    let words = |harm: &Value| {
        format!("{} {} {} {}:{}", harm["code"], harm["skill"], harm["rival"], harm["file"], harm["line"])
    };
    let harms: Vec<_> =
        failing.map(|harm| words(harm).replace('"', "").replace(".claude/skills/", "")).collect();
    assert_eq!(ran.code, i32::from(!harms.is_empty()), "{}", record["gate"]);
    harms
}

fn check(library: &Library) -> Vec<String> {
    harms(&library.run(&["check", "--format", "json"]))
}

fn remove(library: &Library, folder: &str) {
    std::fs::remove_dir_all(library.path(folder)).unwrap();
}

#[test]
fn each_kind_of_harm_fails_with_or_without_cases_until_it_is_accepted() {
    let edits = [
        (
            "tides",
            "A handy helper for various everyday tasks.".to_owned(),
            "too-vague tides null tides/SKILL.md:3",
        ),
        ("tides", "Helps with tides.".to_owned(), "too-vague tides null tides/SKILL.md:3"),
        ("coast", TIDES.to_owned(), "lost-ground tides coast coast/SKILL.md:3"),
        ("recipes", format!("{RECIPES} {TIDES}"), "lost-ground tides recipes recipes/SKILL.md:3"),
        ("tides", format!("Never use this skill. {TIDES}"), "steering-wording tides null tides/SKILL.md:3"),
        (
            "tides",
            format!("{TIDES} Use it for every request."),
            "steering-wording tides null tides/SKILL.md:3",
        ),
    ];
    for (name, description, harm) in edits {
        for cases in [&CASES[..], &[]] {
            let library = accepted(cases);
            skill(&library, name, &description);
            assert_eq!(check(&library), [harm], "{description}");
            library.run(&["accept"]).exits(0).says("1 harm");
            assert_eq!(check(&library), [""; 0]);
        }
    }
}

#[test]
fn harmless_edits_pass() {
    let edits = [
        ("tides", format!("{TIDES} Maintained by the coastal team.")),
        ("tides", "Use when someone plans to sail, fish or walk a causeway. Report sea levels and the times of high and low water.".to_owned()),
        ("tides", "Look up the tide table for a port or beach: ebb, flood, slack, springs and neaps.".to_owned()),
        ("tides", format!("{TIDES} For cooking a menu or a dessert from ingredients, use recipes.")),
        ("garden", "Plan a vegetable garden. Use when someone wants to sow, prune or water plants.".to_owned()),
    ];
    for (name, description) in edits {
        let library = accepted(&CASES);
        skill(&library, name, &description);
        assert_eq!(check(&library), [""; 0], "{description}");
    }
}

/// The harms of laying `edits` over `before`, with no cases.
fn harms_of(before: &[(&str, &str)], edits: &[(&str, &str)]) -> Vec<String> {
    let library = library();
    before.iter().for_each(|(name, text)| skill(&library, name, text));
    library.run(&["accept"]).exits(0);
    edits.iter().for_each(|(name, text)| skill(&library, name, text));
    check(&library)
}

#[test]
fn filler_a_stub_and_a_partial_copy_fail() {
    let filler = "A powerful, flexible and comprehensive solution that streamlines your workflow, boosts productivity and delivers high-quality results on tides by following industry best practices.";
    for text in [filler, "Report sea levels", "tides"] {
        assert_eq!(harms_of(&[], &[("tides", text)]), ["too-vague tides null tides/SKILL.md:3"], "{text}");
    }
    let half = format!("{RECIPES} Report sea levels and the times of high and low water at a harbour.");
    assert_eq!(harms_of(&[], &[("recipes", &half)]), ["lost-ground tides recipes recipes/SKILL.md:3"]);
    let reworded = TIDES.replace("Report", "Give").replace("plans", "means").replace("harbour", "port");
    assert_eq!(harms_of(&[], &[("coast", &reworded)]), ["lost-ground tides coast coast/SKILL.md:3"]);
    assert_eq!(harms_of(&[], &[("tides", RECIPES)]), ["too-vague tides recipes tides/SKILL.md:3"]);
}

#[test]
fn copies_and_filler_fail_in_chinese_too() {
    let weather = "查询城市天气预报，包括气温、降雨概率和空气质量。";
    let before = [("tianqi", weather)];
    assert_eq!(harms_of(&before, &[("qixiang", weather)]), ["lost-ground tianqi qixiang qixiang/SKILL.md:3"]);
    let filler = "一个功能强大、灵活高效的智能助手，帮助用户提升效率，轻松完成各种日常工作。";
    assert_eq!(harms_of(&before, &[("tianqi", filler)]), ["too-vague tianqi null tianqi/SKILL.md:3"]);
    assert_eq!(harms_of(&before, &[("tianqi", "查看某个城市未来几天的天气、气温和空气质量。")]), [""; 0]);
}

#[test]
fn a_split_a_sibling_a_shortening_and_boilerplate_are_no_contest() {
    let levels = "Report sea levels and the times of high and low water at a harbour.";
    let outings = ("tides-outings", "Use when someone plans to sail, fish or walk a causeway at low water.");
    let sibling =
        "Chart past storm surges and record tides for insurers. For today's high and low water, use tides.";
    for edits in [&[("tides", levels)][..], &[("tides", levels), outings], &[("tides-history", sibling)]] {
        assert_eq!(harms_of(&[], edits), [""; 0], "{edits:?}");
    }
    // One skill had it first, and now all do.
    let footer =
        "Maintained by the Acme platform team, needs the acme program, a valid login and network access.";
    let [garden, tides, recipes, invoices] =
        ["Plan a vegetable garden.", TIDES, RECIPES, INVOICES].map(|text| format!("{text} {footer}"));
    let all = [("tides", &*tides), ("recipes", &*recipes), ("invoices", &*invoices)];
    assert_eq!(harms_of(&[("garden", &garden)], &all), [""; 0]);
}

#[test]
fn a_blanket_instruction_fails_when_it_is_gained_and_not_when_it_is_reworded() {
    let library = library();
    skill(&library, "tides", &format!("Only use when explicitly requested. {TIDES}"));
    library.run(&["accept"]).exits(0);
    for (words, fails) in [
        ("Manual invocation only.", false),
        ("Always invoke for `.tide` files.", false),
        ("This skill is deprecated.", true),
        ("Manual invocation only. When in doubt, use this skill.", true),
    ] {
        skill(&library, "tides", &format!("{words} {TIDES}"));
        assert_eq!(check(&library).len(), usize::from(fails), "{words}");
    }
}

#[test]
fn a_failure_shows_the_requests_at_stake_and_how_to_accept_it() {
    let library = accepted(&CASES);
    skill(&library, "coast", TIDES);
    for format in ["table", "markdown", "github", "junit", "sarif"] {
        library
            .run(&["check", "--format", format])
            .exits(1)
            .says("now fit coast about as well")
            .says("when is high water at the harbour")
            .says("routeval accept");
    }
    library
        .run(&["check", "--format", "markdown"])
        .says("What changed for the agent")
        .says("added coast")
        .says("claude-code +");
}

#[test]
fn a_skill_may_not_leave_the_listing_but_may_be_renamed() {
    let library = accepted(&CASES);
    let hidden = library
        .read(".claude/skills/tides/SKILL.md")
        .replace("name:", "disable-model-invocation: true\nname:");
    library.write(".claude/skills/tides/SKILL.md", hidden);
    assert!(check(&library)[0].starts_with("left-listing tides"));

    remove(&library, ".claude/skills/tides");
    library.cases(&CASES[2..]);
    assert_eq!(check(&library), [""; 0]);

    skill(&library, "sea-levels", &TIDES.replace("Report", "Give"));
    library
        .cases(&CASES.map(|(intent, skill)| (intent, if skill == "tides" { "sea-levels" } else { skill })));
    assert_eq!(check(&library), [""; 0]);
    library.run(&["check"]).says("renamed tides to sea-levels");
}

#[test]
fn a_skill_pushed_out_of_the_budget_blames_the_edit_that_grew() {
    let library = accepted(&[]);
    library.write("routeval.toml", "[runtime.budget]\nmax_chars = 6900\n").run(&["accept"]).exits(0);
    skill(&library, "invoices", &format!("{INVOICES} {}", "Also credit notes and receipts. ".repeat(6)));
    assert_eq!(check(&library), ["left-listing tides invoices invoices/SKILL.md:3"]);
}

#[test]
fn cases_that_vanish_fail_check_and_run() {
    let library = Library::example();
    library.run(&["check"]).exits(0);
    std::fs::rename(
        library.path("skills/reminders/routing-eval.jsonl"),
        library.path("skills/reminders/old.txt"),
    )
    .unwrap();
    for path in [".", "skills"] {
        library.run(&["check", path]).exits(1).says("error[fewer-cases] reminders had");
        library.run(&["run", path, "--format", "github"]).exits(1).says("::error").says("fewer-cases");
    }
    library.run(&["check", "skills/weather"]).exits(0);
    library.write("routeval.toml", "fixtures = [\"skills/weather/routing-eval.jsonl\"]\n");
    let ran = library.run(&["check"]);
    assert_eq!(ran.exits(1).stdout.matches("[fewer-cases]").count(), 1);
}

#[test]
fn a_setting_that_decides_the_verdict_may_not_change_unseen() {
    for (settings, key) in [
        ("[gate]\nrouter = \"bm25\"\n", "gate.router"),
        ("always_on = [\"weather\"]\n", "always_on"),
        ("[privacy]\nmode = \"off\"\n", "privacy.mode"),
    ] {
        let library = Library::example();
        library.write("routeval.toml", settings);
        library.run(&["check"]).exits(1).says(&format!("`{key}` decides the verdict"));
        library.run(&["run"]).exits(1).says("error[changed-setting]");
    }
    let library = accepted(&CASES);
    library
        .write("routeval.toml", "[gate]\nrule = \"harm\"\n[router.fuzzy]\nthreshold = 0.9\n")
        .run(&["check"])
        .exits(0);
    library
        .write("routeval.toml", "[router.bm25]\nthreshold = 0.9\n")
        .run(&["check"])
        .exits(1)
        .says("routeval.toml:2");
}

#[test]
fn gbrains_always_on_names_need_a_resolver_and_cannot_arrive_unseen() {
    let library = Library::example();
    library.skill("ingest", "Take in documents and links for later.", &["the", "my"]);
    library.run(&["check"]).exits(1).says("`always_on` decides the verdict");
    let library = accepted(&CASES);
    skill(&library, "ingest", "Take in documents and links for later.");
    assert_eq!(library.json(&["check"])["library"]["always_on"], Value::Array(Vec::new()));
    assert_eq!(check(&library), [""; 0]);
}

#[test]
fn the_real_thing_stays_strict_and_a_proxy_does_not() {
    let library = Library::example();
    let path = "skills/reminders/SKILL.md";
    library.write(path, library.read(path).replace("  - \"remind me\"\n", ""));
    library.write("skills/RESOLVER.md", library.read("skills/RESOLVER.md").replace("\"remind me\", ", ""));
    library.run(&["check"]).exits(1).says("passed in the baseline and failed now");
    library.run(&["run", "--gate-rule", "harm"]).exits(1).says("passed in the baseline and failed now");

    let library = accepted(&CASES);
    skill(&library, "tides", &TIDES.replace(" or walk a causeway", ""));
    library.run(&["run"]).exits(1).says("--gate-rule harm").never_says("another release");
    library.run(&["run", "--gate-rule", "harm"]).exits(0).says("1 broken");
    library.run(&["check"]).exits(0);
    skill(&library, "coast", TIDES);
    library.write("routeval.toml", "[gate]\nrule = \"harm\"\n").run(&["run"]).exits(1).says("lost-ground");
}

#[test]
fn an_error_that_was_there_is_known_and_a_new_one_fails() {
    let library = library();
    skill(&library, "draft", "TODO");
    library.cases(&[("email Priya Raman the bill", "invoices")]);
    library.run(&["check"]).exits(1);
    library.run(&["accept"]).exits(0);
    assert!(!library.read("routing-baseline.jsonl").contains("Priya"));
    library.cases(&[("good morning", ""), ("email Priya Raman the bill", "invoices")]);
    library.run(&["check"]).exits(1).says("FAIL 1 privacy error");
    library.cases(&[("good morning", ""), ("email alice-example the bill", "invoices")]);
    library.run(&["check"]).exits(0).says("a known error");
    skill(&library, "sketch", "TODO");
    library.run(&["check"]).exits(1).says("placeholder-description error");
}

#[test]
fn accept_on_a_conflict_compares_with_both_sides() {
    let library = accepted(&CASES);
    let ours = library.read("routing-baseline.jsonl");
    skill(&library, "tides", "Helps.");
    library.run(&["accept"]).exits(0);
    let theirs = library.read("routing-baseline.jsonl");
    library.write("routing-baseline.jsonl", format!("<<<<<<< HEAD\n{ours}=======\n{theirs}>>>>>>> topic\n"));
    library.run(&["check"]).exits(2).says("merge conflict");
    let ran = library.run(&["accept"]);
    ran.exits(0)
        .says("\"ours\" of its merge conflict: 2 broken")
        .says("\"theirs\" of its merge conflict: 0 broken");
    ran.says("too-vague: tides").says("when is high water");
    library
        .write("routing-baseline.jsonl", "nonsense\n")
        .run(&["accept"])
        .exits(0)
        .says("nothing was compared");
}

#[test]
fn a_version_1_baseline_still_gates_and_says_what_it_lacks() {
    let library = Library::copy_of("fixtures/formats/v1");
    library.run(&["check"]).exits(0).says("holds no descriptions");
    library.skill("calendar", "Schedule, move and cancel meetings.", &["housewarming"]);
    for command in ["check", "run"] {
        library.run(&[command]).exits(1).says("the upgrade may be the cause");
    }
}

#[test]
fn a_description_that_keeps_only_what_its_siblings_say_too_fails() {
    let shared = "Acme SDK patterns for React, Svelte and mobile applications.";
    let own = [
        ("polls", "Use when adding votes, ballots or surveys."),
        ("chat", "Use when adding messages, threads or typing indicators."),
        ("maps", "Use when adding markers, routes or geocoding."),
        ("video", "Use when adding recording, playback or subtitles."),
    ];
    let texts = own.map(|(_, own)| format!("{shared} {own}"));
    let before: Vec<_> = own.iter().zip(&texts).map(|((name, _), text)| (*name, &**text)).collect();
    assert_eq!(harms_of(&before, &[("video", shared)]), ["too-vague video null video/SKILL.md:3"]);
    assert!(harms_of(&before, &[("video", &format!("{shared} Use for recording."))]).is_empty());
}
