//! Resolver rows in the forms that people write them.

use crate::common::{Library, strings};

fn library() -> Library {
    let library = Library::empty();
    for name in ["gift", "flights", "context-management"] {
        library.skill(name, "Does a thing.", &[]);
    }
    library
}

/// `skill: a|b` for each skill with triggers, then each diagnostic as `code:line`.
fn rows_of(library: &Library) -> Vec<String> {
    let list = library.json(&["list"]);
    let skills =
        list["skills"].as_array().unwrap().iter().filter(|skill| !strings(&skill["triggers"]).is_empty());
    let skills = skills.map(|skill| {
        format!("{}: {}", skill["name"].as_str().unwrap(), strings(&skill["triggers"]).join(";"))
    });
    let problems = list["diagnostics"]
        .as_array()
        .unwrap()
        .iter()
        .map(|d| format!("{}:{}", d["code"].as_str().unwrap(), d["line"]));
    skills.chain(problems).collect()
}

fn rows(resolver: &str) -> Vec<String> {
    rows_of(library().write("skills/RESOLVER.md", resolver))
}

#[test]
fn each_row_form_gives_the_same_phrases() {
    for resolver in [
        "| \"gift idea\", \"a present\" | `skills/gift/SKILL.md` |",
        "| Skill | Trigger |\n|---|---|\n| `skills/gift/SKILL.md` | “gift idea” or “a present” |",
        "| # | When | Skill | Notes |\n|-|-|-|-|\n| 1 | gift idea / a present | `gift` | not `flights` |",
        "Trigger | Skill\n--- | ---\ngift idea, a present | gift",
        "| Phrases | Skill |\n|:--|:--|\n| gift idea、a present | [Gifts](gift/SKILL.md) |",
        "| Phrases | Skill |\n|---|---|\n| gift idea \\| a present | [gift](https://example.com) |",
        "| Trigger | Skill |\n|---|---|\n| \"gift idea\",\n  \"a present\" | **gift** |",
        "- **gift**: gift idea | a present | ...",
        "* gift: gift idea || a present -> `skills/gift/SKILL.md`",
        "- **gift:** gift idea |\n  a present → `skills/gift/SKILL.md`",
        "- \"gift idea\", \"a present\", … → `gift`",
        "- **Presents & such**: gift idea, a present → `gift` (best first)",
        "## gift\n\n**Triggers:** gift idea, a present",
        "## gift\n**Triggers:**\n\n- gift idea\n- \"a present\"\n\nNotes:\n- wrap it",
        "| Not when | When | Skill |\n|-|-|-|\n| a flight | gift idea, a present | gift |",
        "| Don't use for | Good at | Skill |\n|-|-|-|\n| a flight | gift idea, a present | gift |",
        "| Task | Examples | Skill |\n|-|-|-|\n| Shopping | \"gift idea\", \"a present\" | gift |",
        "| Need | Use |\n|-|-|\n| gift idea, a present | `gift` |",
        "| Example | Use this |\n|-|-|\n| gift idea<br>a present | gift (see notes) |",
        "| When to use this skill | Name |\n|-|-|\n| gift idea, a present | Use `gift` |",
        "| \"gift idea\" (not \"a card\" or \"a cake\"), \"a present\" | `skills/gift/SKILL.md` |",
        "| The user is not \"gift idea\", \"a present\" | `skills/gift/SKILL.md` |",
        "| Trigger | Skill |\n|-|-|\n| gift idea, a present |\n  `skills/gift/SKILL.md` |",
        "| Skill | Trigger |\n|-|-|\n| gift | gift idea |\n\n| \"a present\" | `skills/gift/SKILL.md` |",
        "| \"gift idea\", \"a present\" | Read `skills/gift/SKILL.md` |\n| \"a card\" | Read gift |",
        "- gift idea, a present → gift",
        "- gift idea, a present -> **gift**",
        "- gift idea, a present → use `gift`.",
        "- gift idea, a present → `/gift`",
        "1. gift idea, a present → the `gift` skill",
        "- **gift** — gift idea | a present",
        "- **gift**: gift idea | a present\n  Note: never for flights.",
        "## Buying things\n**File:** `skills/shop/gift/SKILL.md`\n**Triggers**: gift idea,\n  a present",
        "## gift — gift idea, a present\n\n**File:** `skills/gift/SKILL.md`",
    ] {
        assert_eq!(rows(resolver), ["gift: gift idea;a present"], "{resolver}");
        let pasted = resolver.replace('\n', "\r\n").replace(' ', "\u{a0}");
        assert_eq!(rows(&pasted), ["gift: gift idea;a present"], "{resolver}");
    }
    assert_eq!(rows("| \"a \\| b\" | `skills/gift/SKILL.md` |"), ["gift: a | b"]);
    let capitals =
        "- **Context Management**: When context is heavy → read `skills/context-management/SKILL.md`";
    assert_eq!(rows(capitals), ["context-management: When context is heavy"]);
}

#[test]
fn prose_code_and_comments_are_not_rows() {
    for resolver in [
        "- **Note**: gift idea | a present",
        "```md\n- **gift**: gift idea\n~~~\n| \"a\" | `skills/gift/SKILL.md` |\n```",
        "<!--\n- **gift**: gift idea\n-->\n<!-- | \"a\" | `skills/gift/SKILL.md` | -->",
        "- `skills/gift/SKILL.md` — how to pick presents",
        "- Unsure → `gift` is usually right, but ask",
        "| \"debug\" | GStack: investigate |\n| Who am I | Read `SOUL.md` |\n| Strangers | Check `skills/gone/SKILL.md` |",
        "| Skill | Owner |\n|---|---|\n| `gift` | the shop team |",
        "Pipe the list | gift",
        "- **gift** — picks presents",
        "- shops → gift wrapping",
        "- The user is unsure, and asks for help → `/gift`.",
        "1. Planes → flights; anything to buy → gift",
    ] {
        assert_eq!(rows(resolver), [""; 0], "{resolver}");
    }
    assert_eq!(rows_of(library().write("AGENTS.md", "- **build**: run make")), [""; 0]);
    assert_eq!(rows_of(library().write("AGENTS.md", "## Folders\n- gift: generated, do not edit")), [""; 0]);
    assert_eq!(rows_of(library().write("AGENTS.md", "## Skills\n- gift: gift idea")), ["gift: gift idea"]);
    assert_eq!(rows("- flights: miles -> gift"), ["flights: miles -> gift"]);
}

#[test]
fn an_unquoted_cell_splits_only_for_a_skill_with_no_exact_phrase() {
    let library = library();
    library.skill("gift", "Presents.", &["present"]).write(
        "RESOLVER.md",
        "| shops, links, or ideas | `skills/gift/SKILL.md` |\n| gates, delays | `skills/flights/SKILL.md` |\n\
         | long, heavy | `skills/context-management/SKILL.md` |\n| \"compact\" | `skills/context-management/SKILL.md` |",
    );
    let expected = [
        "context-management: long, heavy;compact",
        "flights: gates;delays",
        "gift: present;shops, links, or ideas",
    ];
    assert_eq!(rows_of(&library), expected);
}

#[test]
fn all_resolvers_merge_and_each_trigger_knows_its_place() {
    let library = library();
    library
        .skill("gift", "Presents.", &["one"])
        .write("skills/RESOLVER.md", "# Routes\n- **gift**: ONE | two |\n  three");
    library
        .write("AGENTS.md", "| \"four\" | `skills/gift/SKILL.md` |\n| \"five\" | `skills/gifts/SKILL.md` |");
    let list = library.json(&["list"]);
    let places = list["skills"][2]["trigger_sources"].as_array().unwrap().iter();
    let places: Vec<_> = places
        .map(|at| format!("{}:{}:{}", at["file"].as_str().unwrap(), at["line"], at["column"]))
        .collect();
    assert_eq!(
        places,
        ["skills/gift/SKILL.md:5:5", "skills/RESOLVER.md:2:19", "skills/RESOLVER.md:3:3", "AGENTS.md:1:4"]
    );
    library.run(&["list", "skills"]).says("AGENTS.md:2:1: error[dangling-row]").says("Did you mean `gift`?");
}

#[test]
fn a_dispatcher_makes_its_skills_reachable_without_giving_them_its_phrases() {
    let library = library();
    library
        .write("skills/flights/SKILL.md", "---\ndisable-model-invocation: true\ndescription: Planes.\n---\n");
    assert_eq!(library.json(&["list"])["skills"][1]["tier"], "C");
    library
        .write("RESOLVER.md", "- **Travel**: trips, souvenirs → `gift` (dispatcher for: flights, elsewhere)");
    assert_eq!(rows_of(&library), ["gift: trips;souvenirs"]);
    assert_eq!(library.json(&["list"])["skills"][1]["tier"], "B");
    library
        .run(&["lint"])
        .says("RESOLVER.md:1:1: warning[dangling-dispatch] this row dispatches to `elsewhere`,");
}

#[test]
fn a_table_of_files_is_no_resolver() {
    for table in [
        "| Part | Path |\n|-|-|\n| Sources | `src/` |\n| Presents | `skills/gift/SKILL.md` |\n| Blank | `blank/SKILL.md` |",
        "| Purpose | File |\n|-|-|\n| Presents | `skills/gift/SKILL.md` |",
        "| Task | Skill |\n|-|-|\n| Any | `skills/{name}/SKILL.md` |",
    ] {
        assert_eq!(rows_of(library().write("AGENTS.md", format!("# Skills\n\n{table}"))), [""; 0], "{table}");
    }
    let routes = "| Topic | File |\n|-|-|\n| presents | `skills/gift/SKILL.md` |";
    assert_eq!(rows_of(library().write("AGENTS.md", routes)), ["gift: presents"]);
}

#[test]
fn a_resolver_in_a_code_page_is_read_with_a_warning() {
    let resolver =
        encoding_rs::WINDOWS_1251.encode("# Skills\n- gift: встреча завтра | расписание на неделю\n").0;
    let library = library();
    library.write("skills/RESOLVER.md", resolver);
    library.run(&["list", "--format=json"]).says("встреча завтра");
    library.run(&["lint"]).says("RESOLVER.md:2").says("read as windows-1251");
}
