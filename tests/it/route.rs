//! `route`: the shortlist, the plan, and an index that follows the library.

use std::fs::{self, File};
use std::path::PathBuf;
use std::process::Stdio;
use std::time::{Duration, SystemTime};

use serde_json::{Value, json};

use crate::common::{Library, Ran, column};

const PLANE: &str = "are there delays for the landing of planes";
const TIDE: &str = "when is high tide at the harbour";
const TIDES: &str = "Tell the times of high tide at a harbour.";
const NONE: [&str; 0] = [];

/// [`Library::small`], with a home, so that the cache adds no folder to it.
fn small() -> Library {
    let library = Library::small();
    library.write("home/.keep", "");
    library
}

fn texts(array: &Value, field: &str) -> Vec<String> {
    column(array, field).into_iter().map(|text| text.as_str().unwrap().to_owned()).collect()
}

fn offered(library: &Library, request: &str, flags: &[&str]) -> Vec<String> {
    // A file that has only just been written is read again in any case, which would hide a missed change.
    std::thread::sleep(Duration::from_millis(30));
    texts(&library.json(&[&["route", request], flags].concat())["skills"], "id")
}

fn slots(library: &Library) -> Vec<PathBuf> {
    let cache =
        ["home/.cache", "home/Library/Caches"].map(|cache| library.path(cache).join("routeval/route"));
    cache.iter().flat_map(fs::read_dir).flatten().map(|slot| slot.unwrap().path()).collect()
}

fn written(library: &Library, shelf: &str) -> SystemTime {
    slots(library)[0].join(shelf).metadata().unwrap().modified().unwrap()
}

fn skill_with(library: &Library, name: &str, description: &str, more: &str) {
    library
        .write(&format!("skills/{name}/SKILL.md"), format!("---\ndescription: {description}\n{more}\n---\n"));
}

#[test]
fn prints_the_skills_that_fit_or_none() {
    let library = small();
    let found = library.json(&["route", PLANE]);
    let (id, path) = ("flight-tracker", "skills/flight-tracker/SKILL.md");
    let score = found["skills"][0]["score"].as_f64().unwrap();
    assert_eq!(found, json!({"skills": [{"id": id, "score": score, "path": path}], "plan": []}));
    assert!((0.5..1.0).contains(&score));
    library.run(&["route", PLANE]).exits(0).says(&format!("{score:.2} {id} {path}"));
    library.run(&["route", TIDE]).exits(0).says("No skill fits.");
    assert_eq!(offered(&library, "don't track my flight, book a meeting", &[]), ["calendar"]);
    library.run(&["route", " "]).exits(2).says("not a request");
    library.run(&["route", "-"]).exits(2).says("standard input");
    library.run(&["route", PLANE, "nowhere"]).exits(2).says("cannot open nowhere");
    library.run(&["route", PLANE, "--router", "lerned"]).exits(2).says("Did you mean");
}

#[test]
fn reads_a_pasted_megabyte_from_standard_input() {
    let library = small();
    library.write("request.txt", format!("{PLANE}\n{}", "0x7f3a segment 礼\n".repeat(60_000)));
    let mut command = library.command(&["route", "-"]);
    Ran::from(command.stdin(File::open(library.path("request.txt")).unwrap()).output().unwrap())
        .exits(0)
        .says("flight-tracker");
}

#[test]
fn the_index_scores_as_the_router_does_and_other_routers_need_none() {
    let library = Library::example();
    assert_eq!(offered(&library, "track my flight", &["--router", "bm25"])[0], "flight-tracker");
    assert!(slots(&library).is_empty());
    let request = "has my flight from the coast landed yet";
    let explained = library.json(&["explain", request, "--router", "learned"]);
    for _ in ["cold", "warm"] {
        let found = library.json(&["route", request]);
        assert_eq!(found["skills"][0]["score"], explained["routers"][0]["ranking"][0]["score"]);
        assert!(found["skills"][0]["score"].is_f64());
    }
}

#[test]
fn plans_a_compound_request_by_events_and_hooks() {
    let library = small();
    skill_with(&library, "mailer", "Send an email to the team.", "events_in: [chart.drawn]");
    let flow = "events_out: [chart.drawn]\nhooks: {post: [archive, secret]}";
    skill_with(&library, "charts", "Draw a chart of sales figures.", flow);
    skill_with(&library, "archive", "Store old documents in the vault.", "");
    skill_with(&library, "secret", "Wipe the disks.", "disable-model-invocation: true");
    let request = "store the documents in the vault, send an email to the team, and draw a chart of sales";
    let found = library.json(&["route", request]);
    assert_eq!(texts(&found["plan"], "skill"), ["charts", "archive", "mailer"]);
    assert_eq!(column(&found["plan"], "stage"), [1, 2, 2]);
    assert_eq!(found["skills"].as_array().unwrap().len(), 3);
    let ran = library.run(&["route", request]);
    ran.says("step 1: charts").says("mailer waits for chart.drawn from charts").never_says("secret");
    let two = library.json(&["route", request, "--top", "2"]);
    let [mut steps, mut skills] = [texts(&two["plan"], "skill"), texts(&two["skills"], "id")];
    steps.sort();
    skills.sort();
    assert_eq!((steps.len(), steps), (2, skills));
}

#[test]
fn a_plan_follows_the_order_that_the_request_gives() {
    let library = small();
    skill_with(&library, "mailer", "Send an email to the team.", "");
    skill_with(&library, "charts", "Draw a chart of sales figures.", "");
    for router in ["learned", "chain"] {
        for (joint, first, stages) in
            [(" and", "mailer", [1, 1]), (", and then", "mailer", [1, 2]), (" after you", "charts", [1, 2])]
        {
            let request = format!("send an email to the team{joint} draw a chart of sales figures");
            let plan = &library.json(&["route", &request, "--router", router])["plan"];
            assert_eq!(column(plan, "stage"), stages, "{router}: {request}");
            assert_eq!(plan[0]["skill"], first);
        }
    }
}

#[test]
fn follows_skills_that_are_added_edited_renamed_hidden_and_removed() {
    let library = small();
    assert_eq!(offered(&library, TIDE, &[]), NONE);
    skill_with(&library, "sea/tides", TIDES, "");
    assert_eq!(offered(&library, TIDE, &[]), ["tides"]);

    // The same size, the same date and the same inode. Windows has no time that a program cannot set.
    let path = library.path("skills/sea/tides/SKILL.md");
    let date = path.metadata().unwrap().modified().unwrap();
    for (description, expected) in [(&*"z".repeat(TIDES.len()), &NONE[..]), (TIDES, &["tides"])] {
        skill_with(&library, "sea/tides", description, "");
        if cfg!(unix) {
            File::options().write(true).open(&path).unwrap().set_modified(date).unwrap();
        }
        assert_eq!(offered(&library, "the times at a harbour, when high", &[]), expected);
    }

    fs::rename(library.path("skills/sea/tides"), library.path("skills/sea/ebb")).unwrap();
    assert_eq!(offered(&library, TIDE, &[]), ["ebb"]);
    for (file, hiding, showing) in [
        ("skills/sea/ebb/agents/openai.yaml", "policy: {allow_implicit_invocation: false}", "policy: {}"),
        ("routeval.toml", "[runtime.tiers]\nc = ['ebb']", ""),
        ("routeval.toml", "[router.learned]\nthreshold = 1.0", ""),
    ] {
        assert_eq!(offered(library.write(file, hiding), TIDE, &[]), NONE, "{hiding}");
        assert_eq!(offered(library.write(file, showing), TIDE, &[]), ["ebb"]);
    }
    fs::remove_file(library.path("skills/sea/ebb/SKILL.md")).unwrap();
    assert_eq!(offered(&library, TIDE, &[]), NONE);
    assert_eq!(slots(&library).len(), 1);
}

#[test]
fn follows_the_agents_settings_and_new_skills_folders() {
    let (library, flags) = (small(), ["--runtime", "claude-code", "--user"]);
    assert_eq!(offered(&library, TIDE, &flags), NONE);
    library.write("home/.claude/skills/tides/SKILL.md", format!("---\ndescription: {TIDES}\n---\n"));
    assert_eq!(offered(&library, TIDE, &flags), ["tides"]);
    assert_eq!(offered(&library, TIDE, &[]), NONE);
    library.write("home/.claude/settings.json", r#"{"skillOverrides": {"tides": "off"}}"#);
    assert_eq!(offered(&library, TIDE, &flags), NONE);
}

#[cfg(unix)]
#[test]
fn follows_symlinks() {
    use std::os::unix::fs::symlink;
    let (library, elsewhere) = (small(), Library::empty());
    symlink(elsewhere.path("current"), library.path("skills/sea")).unwrap();
    symlink(library.path("skills"), library.path("skills/loop")).unwrap();
    assert_eq!(offered(&library, TIDE, &[]), NONE);
    skill_with(&elsewhere, "one", TIDES, "");
    skill_with(&elsewhere, "two", "Bake bread.", "");
    symlink(elsewhere.path("skills/one"), elsewhere.path("current")).unwrap();
    assert_eq!(offered(&library, TIDE, &[]), ["sea"]);
    fs::remove_file(elsewhere.path("current")).unwrap();
    symlink(elsewhere.path("skills/two"), elsewhere.path("current")).unwrap();
    assert_eq!(offered(&library, TIDE, &[]), NONE);
    skill_with(&elsewhere, "two", TIDES, "");
    assert_eq!(offered(&library, TIDE, &[]), ["sea"]);
}

#[test]
fn learns_every_case_and_stores_none() {
    let (library, request) = (small(), "quarrelsome zeppelin overhead");
    assert_eq!(offered(&library, request, &[]), NONE);
    library.write(
        "skills/calendar/evals/trigger-evals.json",
        json!([{"query": request, "should_trigger": true}]).to_string(),
    );
    assert_eq!(offered(&library, request, &[]), ["calendar"]);
    assert_eq!(offered(library.cases(&[(request, "flight-tracker")]), request, &[]), ["flight-tracker"]);
    assert_eq!(offered(library.cases(&[(request, "gift-advisor")]), request, &[]), ["gift-advisor"]);
    for file in fs::read_dir(&slots(&library)[0]).unwrap() {
        assert!(!String::from_utf8_lossy(&fs::read(file.unwrap().path()).unwrap()).contains("zepp"));
    }
    library.write("routeval.toml", "[router.meaning]\nkind = 'chain'\nrouter = 'learned'");
    assert_eq!(offered(&library, request, &["--router", "meaning"]), ["gift-advisor"]);
}

#[test]
fn does_no_more_work_than_a_change_needs() {
    let library = small();
    // The first call makes the cache, which lies in this library.
    (0..2).for_each(|_| _ = offered(&library, PLANE, &[]));
    let (cards, model) = (written(&library, "library"), written(&library, "model"));
    library.write("notes.txt", "").write("skills/calendar/.SKILL.md.swp", "");
    offered(&library, PLANE, &[library.path("").canonicalize().unwrap().to_str().unwrap()]);
    assert_eq!((slots(&library).len(), written(&library, "library")), (1, cards));
    library.write(
        "skills/calendar/SKILL.md",
        library.read("skills/calendar/SKILL.md").replacen("---\n", "---\nlicense: MIT\n", 1),
    );
    offered(&library, PLANE, &[]);
    assert!(written(&library, "library") > cards && written(&library, "model") == model);
}

#[test]
fn the_index_tells_a_trigger_from_a_refusal_and_holds_no_name_from_either() {
    let library = small();
    library.write("names.txt", "Quillfeather\n");
    library.skill("quiet", "Silence alerts without waking Quillfeather.", &["do not disturb Quillfeather"]);
    for _ in ["cold", "warm"] {
        assert_eq!(offered(&library, "do not disturb Quillfeather", &["--denylist", "names.txt"]), ["quiet"]);
    }
    for shelf in ["library", "model"] {
        let stored = fs::read(slots(&library)[0].join(shelf)).unwrap();
        assert!(!String::from_utf8_lossy(&stored).to_lowercase().contains("quillfeather"), "{shelf}");
    }
}

#[test]
fn mends_a_damaged_index() {
    let library = small();
    let expected = library.json(&["route", PLANE]);
    let damages: [fn(&mut Vec<u8>); 4] = [
        Vec::clear,
        |bytes| bytes.truncate(bytes.len() / 2),
        |bytes| bytes[15] = b'9',
        |bytes| {
            let middle = bytes.len() / 2;
            bytes[middle..].fill(0);
        },
    ];
    for (shelf, damage) in ["library", "model"].iter().flat_map(|shelf| damages.map(|damage| (shelf, damage)))
    {
        let path = slots(&library)[0].join(shelf);
        let mut bytes = fs::read(&path).unwrap();
        damage(&mut bytes);
        fs::write(&path, &bytes).unwrap();
        assert_eq!(library.json(&["route", PLANE]), expected);
        assert_ne!(fs::read(&path).unwrap(), bytes);
    }
}

#[test]
fn answers_without_a_cache_and_says_so() {
    let library = small();
    let mut command = library.command(&["route", PLANE]);
    let ran = Ran::from(command.env("ROUTEVAL_CACHE_DIR", library.path("home/.keep")).output().unwrap());
    ran.exits(0).says("flight-tracker").says("the index is not kept").says("Set ROUTEVAL_CACHE_DIR");
}

#[test]
fn ten_at_once_agree() {
    let library = small();
    let start = |_| library.command(&["route", PLANE]).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
    for process in (0..10).map(start).collect::<Vec<_>>() {
        Ran::from(process.unwrap().wait_with_output().unwrap())
            .exits(0)
            .says("flight-tracker")
            .never_says("warning");
    }
    assert_eq!(fs::read_dir(&slots(&library)[0]).unwrap().count(), 3);
}

#[cfg(unix)]
#[test]
fn old_indexes_and_drafts_are_removed() {
    let library = small();
    offered(&library, PLANE, &[]);
    let own = slots(&library).remove(0);
    let other = |number: u64, days: u64| {
        let folder = own.with_file_name(format!("{number:024x}"));
        fs::create_dir(&folder).unwrap();
        let date = SystemTime::now() - Duration::from_secs(days * 24 * 3600 + number);
        File::open(&folder).unwrap().set_modified(date).unwrap();
        folder
    };
    let (recent, idle, draft) = (other(0, 1), other(1, 40), own.join(".routeval-left"));
    fs::write(&draft, "").unwrap();
    offered(library.skill("tides", TIDES, &[]), PLANE, &[]);
    assert_eq!([&own, &recent, &idle, &draft].map(|path| path.exists()), [true, true, false, false]);
    (2..100).for_each(|number| _ = other(number, 2));
    offered(library.skill("ebb", TIDES, &[]), PLANE, &[]);
    assert_eq!((slots(&library).len(), recent.exists()), (64, true));
}
