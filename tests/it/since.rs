//! `check --since`, in a real repository.

use std::process::Command;

use crate::common::{Library, Ran};
use crate::harm::{INVOICES, RECIPES, TIDES, harms, library, skill};

fn git(library: &Library, command: &str) -> String {
    let mut git = Command::new("git");
    git.args(["-c", "user.name=test", "-c", "user.email=test@example.com"]);
    git.args(["-c", "protocol.file.allow=always"]).args(command.split(' '));
    git.current_dir(library.path(""))
        .env("GIT_CONFIG_GLOBAL", library.path("none"))
        .env("GIT_CONFIG_NOSYSTEM", "1");
    let output = git.output().unwrap();
    assert!(output.status.success(), "{command}: {output:?}");
    String::from_utf8(output.stdout).unwrap()
}

fn commit(library: &Library) {
    git(library, "add -A");
    git(library, "commit -q --allow-empty -m change");
}

/// On the branch `topic`, which has just left `main`.
pub fn on_a_branch(library: Library) -> Library {
    git(&library, "init -q -b main");
    commit(&library);
    git(&library, "checkout -q -b topic");
    library
}

fn since_main(library: &Library) -> Vec<String> {
    harms(&library.run(&["check", "--since", "main", "--format", "json"]))
}

#[test]
fn it_needs_no_baseline_and_no_case() {
    let library = on_a_branch(library());
    assert_eq!(since_main(&library), [""; 0]);
    skill(&library, "coast", TIDES);
    assert_eq!(since_main(&library), ["lost-ground tides coast coast/SKILL.md:3"]);
    commit(&library);
    library
        .run(&["check", "--since", "main"])
        .exits(1)
        .says("Report sea levels")
        .says("Since main: added coast");
    library.run(&["check", ".claude/skills", "--since", "main"]).exits(1);
    library.run(&["check", "--since", "HEAD"]).exits(0);
}

#[test]
fn an_accept_with_the_change_lets_that_change_through_and_no_other() {
    let library = on_a_branch(library());
    skill(&library, "coast", TIDES);
    library.run(&["accept"]).exits(0);
    commit(&library);
    assert_eq!(since_main(&library), [""; 0]);
    library.run(&["check", "--since", "main"]).says("Accepted with this change");
    skill(&library, "recipes", &format!("Never use this skill. {RECIPES}"));
    assert_eq!(since_main(&library), ["steering-wording recipes null recipes/SKILL.md:3"]);
}

#[test]
fn a_stale_baseline_excuses_nothing() {
    let library = library();
    library.run(&["accept"]).exits(0);
    skill(&library, "garden", "Plan a vegetable garden: sowing dates, crop rotation, compost and watering.");
    let library = on_a_branch(library);
    skill(&library, "garden", "Helps.");
    assert_eq!(since_main(&library), ["too-vague garden null garden/SKILL.md:3"]);
}

#[test]
fn later_work_on_the_other_branch_is_no_change_of_ours() {
    let library = on_a_branch(library());
    git(&library, "checkout -q main");
    skill(&library, "garden", "Plan a vegetable garden: sowing dates, crop rotation, compost and watering.");
    commit(&library);
    git(&library, "checkout -q topic");
    assert_eq!(since_main(&library), [""; 0]);
}

#[test]
fn cases_errors_and_a_resolver_are_compared_too() {
    let library = Library::example();
    std::fs::remove_file(library.path("routing-baseline.jsonl")).unwrap();
    library.write("old.routing-eval.jsonl", "{broken\n");
    let library = on_a_branch(library);
    library.run(&["check", "--since", "main"]).exits(0).says("a known error");
    library.write("skills/RESOLVER.md", library.read("skills/RESOLVER.md").replace("\"remind me\", ", ""));
    let path = "skills/reminders/SKILL.md";
    library.write(path, library.read(path).replace("  - \"remind me\"\n", ""));
    library.write("skills/weather/routing-eval.jsonl", "");
    library.run(&["check", "--since", "main"]).exits(1).says("failed now").says("weather had");
}

#[test]
fn a_revision_that_cannot_be_had_says_what_to_do() {
    let library = library();
    library.run(&["check", "--since", "main"]).exits(2).says("needs git and a repository");
    git(&library, "init -q -b main");
    git(&library, "commit -q --allow-empty -m start");
    library.run(&["check", "--since", "origin/main"]).exits(2).says("fetch-depth: 0");
    library.run(&["check", "--since=--output=x"]).exits(2).says("no revision");
    library.run(&["check", "--since", "main"]).exits(0).says("nothing to compare with");
}

const GARDEN: &str = "Plan a vegetable garden: sowing dates, crop rotation, compost and watering.";
const CASES: [&str; 3] = ["when is high water", "can i walk the causeway", "sea level at the harbour"];

fn write_skill(library: &Library, folder: &str, name: &str, description: &str) {
    let text = format!("---\nname: {name}\ndescription: \"{description}\"\n---\n");
    library.write(&format!("{folder}/{name}/SKILL.md"), text);
}

fn write_skills(library: &Library, folder: &str) {
    for (name, description) in [("tides", TIDES), ("recipes", RECIPES), ("invoices", INVOICES)] {
        write_skill(library, folder, name, description);
    }
}

fn hide_tides(library: &Library, folder: &str) {
    let path = format!("{folder}/tides/SKILL.md");
    library.write(&path, library.read(&path).replacen("name:", "disable-model-invocation: true\nname:", 1));
}

fn cases(count: usize) -> String {
    CASES[..count]
        .iter()
        .map(|intent| format!("{{\"intent\":\"{intent}\",\"expected_skill\":\"tides\"}}\n"))
        .collect()
}

/// `check` with these arguments, which never names the copy of the revision.
#[track_caller]
fn check(library: &Library, arguments: &str) -> Ran {
    let arguments: Vec<_> = ["check"].into_iter().chain(arguments.split(' ')).collect();
    let scratch = tempfile::Builder::new().prefix("scratch").tempdir().unwrap();
    let ran: Ran = library.command(&arguments).env("TMPDIR", scratch.path()).output().unwrap().into();
    ran.never_says(scratch.path().to_str().unwrap());
    ran
}

#[track_caller]
fn assert_unchanged(library: &Library, arguments: &str) {
    let record = check(library, &format!("{arguments} --format json")).exits(0).json();
    for list in ["added", "edited", "deleted", "renamed", "harms"] {
        assert_eq!(record["changes"][list], serde_json::json!([]), "{list}");
    }
    for agent in record["check"]["agents"].as_array().unwrap() {
        assert_eq!(
            record["changes"]["tokens_before"][agent["name"].as_str().unwrap()],
            agent["tokens_per_turn"]
        );
    }
}

fn clone(origin: &Library, options: &str) -> Library {
    git(origin, "config uploadpack.allowFilter true");
    let clone = Library::empty();
    git(&clone, &format!("clone -q {options} file://{} .", origin.path("").display()));
    clone
}

#[test]
fn files_that_flags_or_settings_name_are_compared_with_their_old_selves() {
    let library = library();
    library
        .write("cases/all.ndjson", cases(3))
        .write("ci/gate.toml", "fixtures = [\"../cases/all.ndjson\"]\n");
    let library = on_a_branch(library);
    assert_unchanged(&library, ".claude/skills --since main --config ci/gate.toml");
    library.write("cases/new.jsonl", cases(1)).write("cases/all.ndjson", cases(1));
    check(&library, "--since main --fixtures cases/new.jsonl").exits(0);
    check(&library, "--since main --fixtures cases/all.ndjson").exits(1).says("fewer-cases");
    library.write("ci/gate.toml", "fixtures = [\"../cases/new.jsonl\"]\nalways_on = [\"recipes\"]\n");
    check(&library, "--since main --config ci/gate.toml").exits(1).says("fewer-cases").says("always_on");
}

#[test]
fn an_included_settings_file_is_read() {
    let library = Library::empty();
    write_skills(&library, "skills");
    library.write("openclaw.json", r#"{"$include": "parts/off.json5"}"#).write("parts/off.json5", "{}");
    let library = on_a_branch(library);
    assert_unchanged(&library, "--since main");
    library.write("parts/off.json5", "{skills: {entries: {tides: {enabled: false}}}}");
    check(&library, "--since main").exits(1).says("left-listing");
}

#[test]
fn a_repair_passes_and_excuses_no_harm() {
    for (path, mended) in
        [(".claude/settings.json", "{}"), ("routeval.toml", ""), ("routing-decisions.jsonl", "")]
    {
        let library = library();
        library.write("routing-eval.jsonl", cases(3)).write(path, "{broken\n");
        let library = on_a_branch(library);
        library.write(path, mended);
        check(&library, "--since main").exits(0).says(&format!("{path} is broken at main"));
        hide_tides(&library, ".claude/skills");
        check(&library, "--since main").exits(1).says("left-listing");
    }
}

#[test]
fn a_wrong_number_in_an_agents_settings_can_be_repaired() {
    let library = library();
    library.write(".claude/settings.json", "{\n\"skillListingMaxDescChars\": \"many\"}");
    check(&library, "--no-baseline")
        .exits(2)
        .says("settings.json:2: `skillListingMaxDescChars` is not a number");
    let library = on_a_branch(library);
    library.write(".claude/settings.json", "{}");
    check(&library, "--since main").exits(0).says(".claude/settings.json is broken at main");
}

#[test]
fn a_renamed_path_is_found() {
    let library = Library::empty();
    write_skills(&library, "api/.claude/skills");
    let library = on_a_branch(library);
    git(&library, "mv api service");
    assert_unchanged(&library, "service --since main");
    hide_tides(&library, "service/.claude/skills");
    check(&library, "service --since main").exits(1).says("left-listing");
}

#[test]
fn the_variables_of_a_git_hook_change_nothing() {
    let library = Library::empty();
    write_skills(&library, "api/.claude/skills");
    let library = on_a_branch(library);
    git(&library, "worktree add -q work main");
    hide_tides(&library, "work/api/.claude/skills");
    let mut hook = library.command(&["check", "api", "--since", "main"]);
    hook.current_dir(library.path("work")).env("GIT_DIR", library.path(".git/worktrees/work"));
    Ran::from(hook.output().unwrap()).exits(1).says("left-listing");
}

#[test]
fn others_work_is_not_blamed_on_a_shallow_clone_or_an_unfinished_merge() {
    let origin = on_a_branch(library());
    commit(&origin);
    git(&origin, "checkout -q main");
    hide_tides(&origin, ".claude/skills");
    commit(&origin);
    let clone = clone(&origin, "--depth 1 --no-single-branch -b topic");
    check(&clone, "--since origin/main").exits(2).says("git fetch --unshallow");
    git(&clone, "fetch -q --unshallow");
    git(&clone, "merge -q --no-commit --no-ff origin/main");
    assert_unchanged(&clone, "--since origin/main");
}

#[test]
fn a_sparse_partial_clone_fetches_only_the_library_s_changed_files() {
    let origin = library();
    write_skill(&origin, "web/.claude/skills", "garden", GARDEN);
    origin.write("data/table.json", "[1]").write("data/other.csv", "2");
    let origin = on_a_branch(origin);
    origin.write("data/table.json", "[3]");
    hide_tides(&origin, ".claude/skills");
    commit(&origin);
    let clone = clone(&origin, "--filter=blob:none --sparse");
    git(&clone, "sparse-checkout set .claude/skills/recipes");
    check(&clone, "--since origin/main").exits(2).says("git sparse-checkout add");
    git(&clone, "sparse-checkout set .claude");
    assert_unchanged(&clone, "--since HEAD");
    let missing = || git(&clone, "rev-list --all --objects --missing=print").matches('?').count();
    let before = missing();
    check(&clone, "--since origin/main").exits(1).says("left-listing").never_says("garden");
    assert_eq!(before - missing(), 1);
}

#[test]
fn cases_in_git_lfs_are_read_from_its_store() {
    let (library, id) = (library(), "ab".repeat(32));
    let pointer = format!("version https://git-lfs.github.com/spec/v1\noid sha256:{id}\nsize 200\n");
    library.write("routing-eval.jsonl", pointer);
    let library = on_a_branch(library);
    library.write("routing-eval.jsonl", cases(1));
    check(&library, "--since main").exits(2).says("git lfs fetch");
    library.write(&format!(".git/lfs/objects/ab/ab/{id}"), cases(3));
    check(&library, "--since main").exits(1).says("fewer-cases");
}

#[test]
fn a_submodule_is_compared_or_asked_for() {
    let (skills, library) = (Library::empty(), Library::empty());
    write_skills(&skills, ".");
    let skills = on_a_branch(skills);
    git(&library, "init -q -b main");
    write_skill(&library, "skills", "garden", GARDEN);
    git(&library, &format!("submodule add -q file://{} .claude/skills", skills.path("").display()));
    let library = on_a_branch(library);
    hide_tides(&skills, ".");
    commit(&skills);
    git(&library, "-C .claude/skills pull -q");
    commit(&library);
    check(&library, "--since main").exits(1).says("left-listing");
    check(&library, ".claude/skills --since main").exits(1).says("left-listing");

    let clone = clone(&library, "--no-single-branch");
    check(&clone, "--since origin/main").exits(2).says("git submodule update --init");
    git(&clone, "submodule update -q --init --depth 1");
    check(&clone, "--since origin/main").exits(2).says("git -C .claude/skills fetch origin");

    git(&library, "rm -q .claude/skills");
    write_skills(&library, ".claude/skills");
    assert_unchanged(&library, "--since main");
}

#[test]
fn a_deleted_script_is_a_new_error() {
    let library = library();
    let text = format!("---\nname: garden\ndescription: \"{GARDEN}\"\nrun: python bin/sow.py\n---\n");
    library.write(".claude/skills/garden/SKILL.md", text).write("bin/sow.py", "");
    library.write("routeval.toml", "[lint]\nmissing-script = \"error\"\n");
    let library = on_a_branch(library);
    git(&library, "rm -q bin/sow.py");
    check(&library, "--since main").exits(1).says("missing-script");
}

#[cfg(unix)]
mod layouts {
    use super::*;

    fn link(library: &Library, path: &str, target: impl AsRef<std::path::Path>) {
        std::fs::create_dir_all(library.path(path).parent().unwrap()).unwrap();
        std::os::unix::fs::symlink(target, library.path(path)).unwrap();
    }

    const LAYOUTS: usize = 12;

    /// Lays three skills out under `top`, and returns the folder whose `tides` an agent lists.
    fn lay_out(layout: usize, library: &Library, outside: &Library, top: &str) -> String {
        let at = |path: &str| format!("{top}/{path}");
        let plugin = |folder: &str| {
            library.write(&at(&format!("{folder}/.claude-plugin/plugin.json")), r#"{"name": "sea"}"#)
        };
        let folder = at(match layout {
            0 | 1 | 11 => ".claude/skills",
            2 => "skills/coast",
            3 => "plugins/sea/skills",
            4..=7 => "skills",
            _ => "common/all",
        });
        if layout == 11 {
            write_skills(outside, "module");
            for command in ["init -q", "add -A", "commit -q -m start"] {
                git(outside, &format!("-C module {command}"));
            }
            git(library, &format!("submodule add -q {} {folder}", outside.path("module").display()));
        } else {
            write_skills(library, &folder);
        }
        match layout {
            1 => write_skills(library, &at(".agents/skills")),
            3 => {
                let list = r#"{"name": "shop", "owner": {"name": "o"}, "plugins": [{"name": "sea", "source": "./plugins/sea"}]}"#;
                plugin("plugins/sea").write(&at(".claude-plugin/marketplace.json"), list);
            }
            5 => _ = plugin("."),
            6 => link(library, &at(".claude/skills"), "../skills"),
            7 => {
                link(library, &at(".claude/skills"), "../skills");
                library.write(&at(".gitignore"), ".claude/\n");
            }
            8 => link(library, &at(".claude/skills"), library.path(&folder)),
            9 => link(library, &at(".claude/skills/tides"), "../../common/all/tides"),
            10 => {
                link(library, &at(".claude/skills/tides/SKILL.md"), "../../../common/current.md");
                link(library, &at("common/current.md"), "all/tides/SKILL.md");
            }
            _ => {}
        }
        folder
    }

    #[test]
    fn an_unchanged_checkout_passes_and_hiding_a_listed_skill_fails() {
        for seed in 0..2 * LAYOUTS {
            let mut random = fastrand::Rng::with_seed(seed as u64);
            let (library, outside) = (Library::empty(), Library::empty());
            let top = if random.bool() { "." } else { "apps/api" };
            git(&library, "init -q -b main");
            let folder = lay_out(seed % LAYOUTS, &library, &outside, top);
            let extras = [(); 5].map(|()| random.bool());
            println!("seed {seed}: {folder}, with {extras:?}");
            let [has_ignored_skill, has_outside_skill, has_local_settings, has_crlf, is_touched] = extras;
            library.write(".git/info/exclude", "garden\nsettings.local.json\n");
            if has_ignored_skill && seed % LAYOUTS != 11 {
                write_skill(&library, &folder, "garden", GARDEN);
            }
            if has_outside_skill && seed % LAYOUTS != 11 {
                write_skill(
                    &outside,
                    ".",
                    "knots",
                    "Tie knots, bends and hitches in rope, and splice a line.",
                );
                let climb = "../".repeat(folder.split('/').filter(|part| *part != ".").count() + 1);
                let name = outside.path("").file_name().unwrap().to_str().unwrap().to_owned();
                link(&library, &format!("{folder}/knots"), format!("{climb}{name}/knots"));
            }
            if has_local_settings && library.path(top).join(".claude").exists() {
                let settings = r#"{"skillOverrides": {"recipes": "off"}}"#;
                library.write(&format!("{top}/.claude/settings.local.json"), settings);
            }
            let tides = format!("{folder}/tides/SKILL.md");
            if has_crlf && seed % LAYOUTS != 11 {
                git(&library, "config core.autocrlf true");
                library.write(&tides, library.read(&tides).replace('\n', "\r\n"));
            }
            commit(&library);
            if is_touched {
                // Git then takes the file for changed, until it compares the content.
                let file = std::fs::File::options().append(true).open(library.path(&tides)).unwrap();
                file.set_modified(std::time::UNIX_EPOCH).unwrap();
            }
            assert_unchanged(&library, &format!("{top} --since main"));
            hide_tides(&library, &folder);
            check(&library, &format!("{top} --since main")).exits(1).says("left-listing");
        }
    }
}

#[test]
fn an_accept_of_a_folder_that_the_agent_does_not_load_excuses_no_later_harm() {
    let library = Library::empty();
    library.write(".claude/settings.json", "{}");
    library.skill("tides", TIDES, &[]).skill(
        "bread",
        "Give recipes for baking sourdough bread at home.",
        &[],
    );
    let library = on_a_branch(library);
    library.run(&["accept"]).exits(0);
    library.run(&["accept", "skills"]).exits(0);
    library.run(&["check"]).exits(0);
    library.run(&["check", "skills"]).exits(0).says("The baseline is that of the whole repository");

    library.skill("tides", "Helps with various things.", &[]);
    for args in [
        &["check"][..],
        &["check", "skills"],
        &["check", "--since", "main"],
        &["check", "skills", "--since", "main"],
    ] {
        library.run(args).exits(1).says("error[too-vague]").never_says("left-listing");
    }
    library.run(&["accept", "skills"]).exits(0);
    library.run(&["check", "--since", "main"]).exits(0);
}

#[test]
fn a_case_that_the_branch_broke_is_shown_even_when_it_fails_nothing() {
    let library = Library::empty();
    library.skill("tides", TIDES, &[]).skill(
        "bread",
        "Give recipes for sourdough bread, rolls and baguettes.",
        &[],
    );
    library.cases(&[("baguettes", "bread")]);
    let library = on_a_branch(library);
    library.skill("bread", "Give recipes for sourdough bread and rolls.", &[]);
    let ran = library.run(&["check", "--since", "main"]);
    ran.exits(0).says("Cases since main: 1 broken").says("missed (broken)").says("why a case broke");
}
