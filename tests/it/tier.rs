//! `routeval tier`

use crate::common::{Library, column};
use serde_json::{Value, json};

fn placed<'a>(plan: &'a Value, name: &str) -> &'a Value {
    plan["plan"].as_array().unwrap().iter().find(|skill| skill["name"] == name).unwrap()
}

#[test]
fn a_plan_fits_its_budget_and_leaves_nothing_unreachable() {
    let library = Library::example();
    let plan = library.json(&["tier", "--budget", "900", "--pin", "weather"]);
    let tokens = |state: &str, field: &str| plan[state][field].as_u64().unwrap();
    assert!(
        tokens("after", "manifest_tokens") <= 900 && tokens("after", "tokens") < tokens("before", "tokens")
    );
    assert_eq!(plan["after"]["unreachable"], json!([]));
    assert_eq!(placed(&plan, "signal-detector")["reason"], "always-on");
    assert_eq!(placed(&plan, "weather")["reason"], "pinned");
    assert_eq!(plan, library.json(&["tier", "--budget", "900", "--pin", "weather", "--jobs", "1"]));
    library.run(&["tier", "--budget", "50", "--write", "plan"]).exits(1).says("raise --budget");
    assert!(!library.path("plan").exists());
    library.run(&["tier", "--budget", "900", "--pin", "wether"]).exits(2).says("Did you mean `weather`?");
}

#[test]
fn a_skill_that_needs_its_description_stays_listed_while_there_is_room() {
    let library = Library::small();
    library.cases(&[("presents for a wedding", "gift-advisor"), ("flight status", "flight-tracker")]);
    let roomy = library.json(&["tier", "--budget", "2000", "--router", "bm25"]);
    assert_eq!(column(&roomy["plan"], "reason"), ["cheaper", "cheaper", "fixtures"]);
    assert_eq!((&roomy["after"]["routers"][0]["passed"], &roomy["lost"]), (&json!(2), &json!([])));
    let tight = library.json(&["tier", "--budget", "100", "--router", "bm25"]);
    assert_eq!(placed(&tight, "gift-advisor")["reason"], "no-room");
    assert_eq!((&tight["after"]["routers"][0]["passed"], &tight["lost"][0]["line"]), (&json!(1), &json!(1)));
}

#[test]
fn only_a_skill_that_is_used_often_pays_for_its_listing() {
    let library = Library::empty();
    for index in 0..60 {
        library.skill(
            &format!("skill-{index}"),
            "Does one of many things.",
            &[&format!("ask for thing {index}")],
        );
    }
    library.write("usage.csv", "skill-7,90\nskill-8,1\nnone,9\n");
    let plan = library.json(&["tier", "--budget", "5000", "--usage", "usage.csv"]);
    assert_eq!(
        (&plan["after"]["tiers"]["a"], &placed(&plan, "skill-7")["reason"]),
        (&json!(1), &json!("frequent"))
    );
}

#[test]
fn skills_in_real_use_get_the_room_first_even_when_the_resolver_would_be_cheaper() {
    let library = Library::small();
    library.cases(&[("presents for a wedding", "gift-advisor")]);
    library.write("usage.csv", "calendar,10\nflight-tracker,30\nnone,200\n");
    let plan = |budget: u64| {
        library.json(&["tier", "--router", "bm25", "--usage", "usage.csv", "--budget", &budget.to_string()])
    };
    let mut budget = 2000;
    for reasons in [
        ["frequent", "frequent", "fixtures"],
        ["frequent", "frequent", "no-room"],
        ["frequent-no-room", "frequent", "no-room"],
    ] {
        let plan = plan(budget);
        assert_eq!(column(&plan["plan"], "reason"), reasons);
        budget = plan["after"]["manifest_tokens"].as_u64().unwrap() - 5;
    }
}

#[test]
fn what_is_written_gives_the_planned_tiers_and_tokens_on_every_runtime() {
    for (runtime, fragment, live) in [
        ("openclaw", "openclaw.fragment.json", "openclaw.json"),
        ("claude-code", "settings.fragment.json", ".claude/settings.json"),
        ("codex", "config.fragment.toml", "home/.codex/config.toml"),
        ("pi", "settings.fragment.json", ".pi/settings.json"),
        ("typeclaw", "settings.fragment.json", ".pi/settings.json"),
        ("hermes", "config.fragment.yaml", "home/.hermes/config.yaml"),
        ("agentskills", "routeval.fragment.toml", "routeval.toml"),
    ] {
        let library = Library::small();
        library.write(".codex/config.toml", "features.omit_skill_descriptions = false");
        library.skill(
            "recipes",
            "Use when the user asks to plan a dinner, or says \"what's to eat\". Not for wine lists.",
            &[],
        );
        let plan = library.json(&[
            "tier",
            "--budget",
            "600",
            "--pin",
            "calendar",
            "--runtime",
            runtime,
            "--write",
            "plan",
        ]);
        assert_eq!(
            placed(&plan, "recipes")["draft_triggers"],
            json!(["what's to eat", "recipes", "plan a dinner"])
        );
        let resolver = library.read("plan/RESOLVER.md");
        assert!(resolver.find("## Drafts").unwrap() < resolver.find("**recipes**").unwrap());
        library.write("skills/RESOLVER.md", resolver).write(live, library.read(&format!("plan/{fragment}")));
        let listing = library.json(&["list", "--runtime", runtime, "--user"]);
        assert_eq!(column(&listing["skills"], "tier"), column(&plan["plan"], "tier"), "{runtime}");
        let cost = library.json(&["cost", "--runtime", runtime, "--user"]);
        let tiered =
            cost["strategies"].as_array().unwrap().iter().find(|row| row["name"] == "tiered").unwrap();
        assert_eq!(tiered["tokens"], plan["after"]["tokens"], "{runtime}");
    }
}

#[test]
fn claude_code_keeps_the_names_of_tier_b_and_pays_for_them() {
    let library = Library::small();
    library.skill("recipes", "Use when the user asks to plan a dinner, a lunch or a week of meals.", &[]);
    let tier = ["tier", "--runtime", "claude-code", "--pin", "calendar", "--budget"];
    let plan = library.json(&[&tier[..], &["600", "--write", "plan"]].concat());
    let fragment = library.read("plan/settings.fragment.json");
    assert!(fragment.contains(r#""recipes": "name-only""#) && !fragment.contains("invocable"), "{fragment}");
    library.write(".claude/settings.json", fragment);
    let cost = library.json(&["cost", "--runtime", "claude-code"]);
    let manifest = cost["strategies"].as_array().unwrap().iter().find(|row| row["name"] == "manifest");
    assert_eq!(manifest.unwrap()["tokens"], plan["after"]["manifest_tokens"]);
    library.run(&[&tier[..], &["20"]].concat()).exits(1).says("in tier B, which the agent still names.");
}

#[test]
fn claude_code_cannot_move_a_plugins_skill() {
    let library = Library::small();
    library.write(".claude-plugin/plugin.json", r#"{"name": "kit"}"#);
    let tier = ["tier", "--runtime", "claude-code", "--budget", "600", "--write", "plan"];
    library.run(&tier).exits(0).says("cannot hide a plugin's skills (3)");
    assert!(!library.read("plan/settings.fragment.json").contains("calendar"));
}

#[test]
fn live_files_are_never_overwritten() {
    let library = Library::small();
    let (config, resolver) = ("{ /* mine */ }", "- **calendar**: agenda | diary\n");
    library.write("openclaw.json", config).write("RESOLVER.md", resolver);
    library.run(&["tier", "--budget", "500", "--write", "."]).exits(2).says("RESOLVER.md exists");
    assert!(library.read("RESOLVER.md") == resolver && !library.path("openclaw.fragment.json").exists());
    library.run(&["tier", "--budget", "500", "--write", ".", "--force"]).exits(0);
    assert_eq!(library.read("openclaw.json"), config);
}

#[test]
fn a_skill_that_was_switched_off_stays_off_but_one_hidden_by_accident_is_reached() {
    let library = Library::small();
    library
        .write("routeval.toml", "[runtime.tiers]\nc = [\"calendar\"]\n")
        .write("skills/tax-return/SKILL.md", "# Tax\n");
    let plan = library.json(&["tier", "--budget", "500"]);
    assert_eq!(column(&plan["plan"], "tier"), ["C", "B", "B", "B"]);
    assert_eq!(
        (&plan["before"]["unreachable"], &plan["after"]["unreachable"]),
        (&json!(["tax-return"]), &json!([]))
    );
}

#[test]
fn replacing_the_resolver_with_the_plans_loses_no_trigger() {
    let library = Library::example();
    library.run(&["tier", "--budget", "900", "--write", "skills", "--force"]).exits(0).says("also keeps");
    library.run(&["run"]).exits(0).says("0 broken");
}

#[test]
fn a_plan_that_is_dearer_over_a_conversation_says_so() {
    let ran = Library::example().run(&["tier", "--runtime", "hermes", "--budget", "100000"]);
    ran.says("sent in 20 turns").says("Over 20 turns it costs more than today");
}

#[test]
fn a_merged_plan_changes_only_what_its_own_agent_lists() {
    let library = Library::small();
    for (name, description) in
        [("tides", "Tell the times of high water."), ("recipes", "Plan a week of meals.")]
    {
        for folder in [".claude", ".agents"] {
            let text = format!("---\nname: {name}\ndescription: {description}\n---\n");
            library.write(&format!("repo/{folder}/skills/{name}/SKILL.md"), text);
        }
    }
    library.write("usage.csv", "tides,100\n");
    let tier = "tier repo --budget 800 --runtime claude-code --usage usage.csv --write plan";
    let plan = library.json(&tier.split(' ').collect::<Vec<_>>());
    assert_eq!(placed(&plan, "recipes")["tier"], "B");
    library.write("repo/routeval.toml", library.read("plan/routeval.fragment.toml"));
    library.write("repo/.claude/settings.json", library.read("plan/settings.fragment.json"));
    library.run(&["check", "repo"]).exits(0);
    let agents = &library.json(&["check", "repo"])["check"]["agents"];
    assert_eq!(column(agents, "name"), ["claude-code", "codex"]);
    assert_eq!(column(agents, "listed"), [2, 2]);
    assert_eq!(agents[0]["without_description"], 1);
    assert_eq!(agents[0]["tokens_per_turn"], plan["after"]["manifest_tokens"]);
}
