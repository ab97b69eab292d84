//! No secret and no denylisted name gets from any input into an output, a file, the cache or a model's prompt.

use serde_json::json;

use crate::common::Library;
use crate::masking::{command_lines, faults_of, invocations, leaks, secret};
use crate::mine::Step::{Ask, Invoke};
use crate::mine::transcript;
use crate::server::{Server, files, response};

/// Only the denylist knows it for a name.
const LISTED: &str = "Zorblat";

/// A model that writes `reply` when it is asked to write, and otherwise picks no skill.
fn model(reply: &'static str) -> Server {
    Server::start(move |request, _| {
        let is_writing = request.body["messages"][0]["content"].as_str().unwrap().starts_with("You write");
        let message = json!({"content": if is_writing { reply } else { "none" }});
        response(200, &[], json!({"choices": [{"message": message, "finish_reason": "stop"}]}).to_string())
    })
}

/// The secret and the name in descriptions, triggers, bodies, cases, both kinds of settings and a transcript.
fn library_with_secrets(server: &Server) -> Library {
    let (library, both) = (Library::empty(), format!("{LISTED} {}", secret()));
    for (name, topic) in [("calendar", "meetings"), ("minutes", "meetings"), ("weather", "rain")] {
        let description = format!("{both} handles {topic}. Use when asked about \"{topic} for {both}\".");
        let triggers =
            if name == "weather" { String::new() } else { format!("triggers: [{name}, {both}]\n") };
        let body =
            format!("Ask {both} about {topic} before all else. See [the notes of {both}](missing.md).");
        let text = format!("---\nname: {name}\ndescription: {description}\n{triggers}---\n{body}\n");
        library.write(&format!("skills/{name}/SKILL.md"), text);
    }
    library.write(
        "skills/RESOLVER.md",
        format!("| Trigger | Skill |\n|---|---|\n| \"see {both}\" | `skills/gone/SKILL.md` |\n"),
    );
    let private = format!("move the meetings of {both}");
    library.cases(&[
        (&private, "calendar"),
        ("are there meetings on friday", "calendar"),
        ("push lunch to two", "calendar"),
        ("push dinner to eight", "calendar"),
        ("push breakfast to nine", "calendar"),
        ("will the rain stop", "minutes"),
        ("tell me a joke", ""),
        ("good morning", ""),
        ("thank you", ""),
        ("how are you", ""),
        ("see you", ""),
    ]);
    let llm = format!("[router.llm]\nurl = '{}/v1'\nmodel = 'tiny'", server.url);
    library.write("names.txt", LISTED);
    library.write("routeval.toml", format!("# {both}\n[privacy]\ndenylist = ['names.txt']\n{llm}\n"));
    library.write("home/.claude/settings.json", json!({"env": {"NOTE": both}}).to_string());
    let steps = [Ask(&format!("coffee with {both}")), Invoke("calendar", "")];
    library.write("home/.claude/projects/-app/a.jsonl", transcript("claude", &steps));
    library
}

#[test]
fn no_secret_and_no_denylisted_name_leaves_by_any_way() {
    let server = model("1. shift the standup to noon\n2. ask [denylist] about the standup");
    let (library, secret) = (library_with_secrets(&server), secret().to_lowercase());
    let planted = ["zorbla", &secret[4..12], &secret[32..]];
    let inputs: Vec<_> =
        files(&library.path("")).into_iter().map(|path| (std::fs::read(&path).unwrap(), path)).collect();
    let shown = library.run(&["list", "--reveal"]).stdout;
    assert!(!leaks("", &shown, &planted).is_empty());

    let mut lines = command_lines(|command| match command {
        "explain" | "route" => vec![vec!["are there meetings on friday"]],
        "import" => vec![vec!["routing-eval.jsonl"]],
        "report" => vec![vec!["saved.json", "--all"]],
        "compare" => vec![vec!["--all"]],
        "hook" => vec![vec!["install", "claude-code", "--user"]],
        "tier" => vec![vec!["--budget", "100", "--all", "--write", "plan"]],
        _ => invocations(command),
    });
    let writing = [
        "cost --print manifest",
        "run --router llm --output html=page.html --output junit=junit.xml",
        "suggest --descriptions --router llm --all",
        "generate --router llm --cases 6 --all",
        "mine --write",
        "accept",
        "check --all",
    ];
    let words = |line: &str| line.split(' ').map(str::to_owned).collect();
    lines.insert(0, words("check --output json=saved.json"));
    lines.extend(writing.map(words));
    let mut faults: Vec<_> = lines.iter().flat_map(|line| faults_of(&library, line, &planted)).collect();

    let sent: Vec<_> = server.received().iter().map(|request| request.body.to_string()).collect();
    for asked in ["You choose", "You write the description", "You write test requests"] {
        assert!(
            sent.iter().any(|body| body.contains(asked) && body.contains("[secret]")),
            "{asked}: {faults:#?}"
        );
    }
    faults.extend(leaks("a request", &sent.concat(), &planted));
    assert!(library.read("routing-baseline.jsonl").contains("[secret]"));
    for path in files(&library.path("")) {
        // An input may gain lines, and keeps its own.
        let old = inputs.iter().find(|(_, input)| *input == path).map_or(&[][..], |(old, _)| old);
        let bytes = std::fs::read(&path).unwrap();
        let new = String::from_utf8_lossy(bytes.strip_prefix(old).expect("an input is as it was"));
        // A resolver has to hold the skills' own triggers.
        let new = if path.starts_with(library.path("plan")) {
            new.replace(&format!("{LISTED} {}", crate::masking::secret()), "")
        } else {
            new.into()
        };
        faults.extend(leaks(&path.display().to_string(), &new, &planted));
        assert!(!(path.ends_with("routing-eval.jsonl") && new.contains("[denylist]")));
    }
    assert!(faults.is_empty(), "{faults:#?}");
}

#[test]
fn a_masked_description_is_no_edit_and_hides_none() {
    let library = Library::small();
    let write = |more: &str| {
        library.skill("calendar", &format!("Move meetings for {LISTED}{more}"), &["my schedule"])
    };
    write("").write("names.txt", LISTED).cases(&[("my schedule", "calendar")]);
    library.run(&["accept", "--denylist", "names.txt"]).exits(0);
    assert!(!library.read("routing-baseline.jsonl").contains(LISTED));
    assert_eq!(library.json(&["check"])["changes"]["edited"], json!([]));
    write(" and others");
    assert_eq!(library.json(&["check", "--denylist", "names.txt"])["changes"]["edited"], json!(["calendar"]));
}

#[test]
fn no_mark_is_written_into_a_skill() {
    let server = model("Push lunch, dinner and breakfast to another hour, with [secret].");
    let library = library_with_secrets(&server);
    let before = library.read("skills/calendar/SKILL.md");
    library
        .run(&["suggest", "--descriptions", "--router", "llm", "--apply", "--all"])
        .says("the mark of a masked");
    assert_eq!(library.read("skills/calendar/SKILL.md"), before);

    library
        .run(&["suggest", "--format", "diff"])
        .says("The diff leaves out skills/calendar")
        .never_says("[secret]");
    library.run(&["suggest", "--apply"]).exits(0);
    let after = library.read("skills/calendar/SKILL.md");
    assert!(after != before && after.matches(&secret()).count() == before.matches(&secret()).count());
}

#[test]
fn an_error_hides_denylisted_names() {
    let library = Library::small();
    library.cases(&[("gift idea", "gift-advisor")]).write("names.txt", LISTED);
    library.write("routeval.toml", format!("routers = [\"{LISTED}\"]\n"));
    library.run(&["run"]).exits(2).says(LISTED);
    library.run(&["run", "--denylist", "names.txt"]).exits(2).says("[denylist]").never_says(LISTED);
    library
        .write("routeval.toml", format!("routers = [\"{LISTED}\"]\n[privacy]\ndenylist = [\"names.txt\"]\n"));
    library.run(&["run"]).exits(2).says("[denylist]").never_says(LISTED);
    library.write("routeval.toml", format!("{LISTED} = 1\n"));
    library.run(&["run", "--denylist", "names.txt"]).exits(2).says("[denylist]").never_says(LISTED);
}

#[test]
fn report_hides_denylisted_names_in_a_revealed_record() {
    let library = Library::small();
    library.cases(&[(&format!("gift idea {LISTED}"), "gift-advisor")]).write("names.txt", LISTED);
    // With no findings in the record, only the denylist knows the name.
    library.write(
        "record.json",
        library.run(&["run", "--reveal", "--privacy", "off", "--format", "json"]).stdout,
    );
    library.write("routeval.toml", "[privacy]\ndenylist = [\"names.txt\"]\n");
    library.run(&["report", "record.json", "--format", "json", "--reveal"]).says(LISTED);
    for format in ["json", "html"] {
        library.run(&["report", "record.json", "--format", format]).says("[denylist]").never_says(LISTED);
    }
}

#[test]
fn an_error_in_the_settings_hides_the_names_of_their_own_denylist() {
    let library = Library::small();
    library.write("names.txt", LISTED);
    library.write("routeval.toml", format!("[privacy]\ndenylist = ['names.txt']\n{LISTED} = 1\n"));
    library.run(&["list"]).exits(2).says("routeval.toml:3").says("[denylist]").never_says(LISTED);
}

#[test]
fn a_denylist_that_cannot_be_read_stops_every_command_that_would_mask() {
    let library = Library::small();
    library.skill("calendar", &format!("Move meetings for {LISTED}."), &[LISTED]).write("names.txt", LISTED);
    library.cases(&[("gift idea", "gift-advisor")]);
    library.write("record.json", library.run(&["run", "--format", "json"]).stdout);
    let mut hash = library.command(&["scrub", "--denylist", "names.txt", "--hash-denylist", "names.hashed"]);
    assert!(hash.env("ROUTEVAL_DENYLIST_KEY", "a key of sixteen letters").output().unwrap().status.success());
    for (list, reason) in [("names.hashed", "ROUTEVAL_DENYLIST_KEY is not set"), ("gone.txt", "gone.txt")] {
        library.write("routeval.toml", format!("[privacy]\ndenylist = ['{list}']\n"));
        for line in [
            "list",
            "lint",
            "cost --print manifest",
            "route meetings",
            "report record.json",
            "routing-eval --json",
            "check-resolvable",
        ] {
            library.run(&line.split(' ').collect::<Vec<_>>()).exits(2).says(reason).never_says(LISTED);
        }
        library.run(&["list", "--privacy", "off"]).exits(0);
        library.write("routeval.toml", format!("{LISTED} = 1\n[privacy]\ndenylist = ['{list}']\n"));
        library.run(&["list"]).exits(2).says(reason).never_says(LISTED);
    }
}

#[test]
fn a_place_in_a_folder_named_like_a_password_is_no_secret() {
    let library = Library::small();
    library.skill("emailAndPassword", "Reset a password.", &["a password"]);
    library.run(&["explain", "a password"]).says("skills/emailAndPassword/SKILL.md:").never_says("[secret]");
}
