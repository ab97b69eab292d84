//! `init`, and the source of its CI jobs. `scripts/check/install` runs those jobs.

use std::fs;

use crate::common::Library;

const GIT: &str = "https://git.example/routeval.git";
const JOB: &str = ".github/workflows/routeval.yml";
const VERSION: &str = env!("CARGO_PKG_VERSION");

fn entries(library: &Library) -> Vec<String> {
    let entries = fs::read_dir(library.path("")).unwrap();
    entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect()
}

#[test]
fn init_gives_a_library_that_runs_and_overwrites_nothing() {
    for library in [Library::empty(), Library::small()] {
        library
            .run(&["init", "--ci", "github", "--git", GIT])
            .exits(0)
            .says("Wrote routeval.toml")
            .says("Wrote skills/routing-eval.jsonl");
        library.run(&["run"]).exits(0).says("these figures are too high");
        library.write(".github/workflows/routeval.yml", "mine").write("routeval.toml", "# mine");
        library.run(&["init", "--ci", "github"]).exits(0).never_says("Wrote");
        assert_eq!(
            library.read(".github/workflows/routeval.yml") + &library.read("routeval.toml"),
            "mine# mine"
        );
    }
}

#[test]
fn every_commented_setting_of_init_is_valid() {
    let library = Library::small();
    library.run(&["init"]).exits(0);
    let config = library.read("routeval.toml");
    let lines = config.lines().map(|line| {
        line.strip_prefix("# ").filter(|rest| rest.contains(" = ") || rest.starts_with('[')).unwrap_or(line)
    });
    library.write("routeval.toml", lines.collect::<Vec<_>>().join("\n"));
    library.run(&["run"]).says("accuracy is at least 90%");
}

#[test]
fn the_job_of_a_library_in_a_subfolder_goes_to_the_top_of_the_repository() {
    let library = Library::empty();
    library
        .write(".git/HEAD", "")
        .write("my agent/skills/a/SKILL.md", "---\ndescription: Does a thing.\n---\n");
    library.run(&["init", "my agent", "--ci", "github", "--git", GIT]).exits(0);
    assert!(library.read(".github/workflows/routeval.yml").contains("routeval check './my agent' "));
}

#[test]
fn a_job_holds_its_source() {
    let sum = "0123456789abcdef".repeat(4);
    for (service, place) in [("github", JOB), ("gitlab", ".gitlab/routeval.yml")] {
        let library = Library::small();
        let source = ["--git", GIT, "--rev", "1e5", "--release", "file:///srv/dist", "--sha256", &sum];
        library.run(&[&["init", "--ci", service], &source[..]].concat()).exits(0).says("only on a runner");
        let job = library.read(place);
        let values =
            [("VERSION", VERSION), ("GIT", GIT), ("REV", "1e5"), ("RELEASE", source[5]), ("SHA256", &sum)];
        for (name, value) in values {
            assert!(job.contains(&format!("ROUTEVAL_{name}: '{value}'")), "{name} in {job}");
        }
        assert!(job.contains("checksum mismatch") && !job.contains("{install}"), "{job}");
    }
}

#[test]
fn a_repository_on_github_gives_its_release_unless_a_revision_is_named() {
    let release = format!("https://github.com/OWNER/routeval/releases/download/v{VERSION}");
    for (more, release) in [(&[][..], release.as_str()), (&["--rev", "abc123"], "")] {
        let library = Library::small();
        library
            .run(&[&["init", "--ci", "--git", "https://github.com/OWNER/routeval.git"], more].concat())
            .exits(0);
        assert!(library.read(JOB).contains(&format!("ROUTEVAL_RELEASE: '{release}'")));
    }
}

#[test]
fn a_job_that_could_not_run_is_refused_and_nothing_is_written() {
    let sum = "a".repeat(64);
    let refusals: [(&[&str], &str); 12] = [
        (&[], "nowhere to get routeval from"),
        (&["--git", "../routeval"], "no URL that a CI job can fetch"),
        (&["--git", "git@git.example:routeval.git"], "ssh://git@HOST/PATH"),
        (&["--git", "https://me:hunter2@git.example/r"], "holds a login"),
        (&["--git", "https://hunter2@git.example/r"], "holds a login"),
        (&["--git", "https://git.example/${{secrets.KEY}}"], "percent-encode"),
        (&["--release", "https://files.example/it's"], "percent-encode"),
        (&["--release", "https://files.example/routeval.tar.gz"], "names a file"),
        (&["--release", "https://files.example", "--sha256", "abc"], "64 hexadecimal digits"),
        (&["--git", GIT, "--sha256", &sum], "no release to check"),
        (&["--release", "https://files.example", "--rev", "main"], "no repository"),
        (&["--git", GIT, "--rev", "a b"], "no commit or tag"),
    ];
    let library = Library::empty();
    for (flags, reason) in refusals {
        library
            .run(&[&["init", "--ci", "github"], flags].concat())
            .exits(2)
            .says(reason)
            .never_says("hunter2");
        assert_eq!(entries(&library), [""; 0]);
    }
}

#[test]
fn a_file_that_cannot_be_written_leaves_no_file_and_no_folder() {
    let library = Library::empty();
    library.write(".github", "a file in the folder's place");
    library.run(&["init", "--ci", "github", "--git", GIT]).exits(2).says(JOB).never_says("Wrote");
    assert_eq!(entries(&library), [".github"]);
}

#[test]
fn cases_that_came_before_any_skill_are_kept() {
    let library = Library::empty();
    library.cases(&[("a present for mum", "gift-advisor")]);
    library
        .run(&["init"])
        .exits(0)
        .says("Kept routing-eval.jsonl")
        .says("Wrote skills/gift-advisor/SKILL.md");
    assert!(!library.path("skills/routing-eval.jsonl").exists());
}

#[test]
fn the_starter_settings_name_every_agent() {
    let library = Library::small();
    library.run(&["init"]).exits(0);
    let refused = library.run(&["run", "--runtime", "unknown"]);
    let agents = refused.stderr.split_once("The agents are ").unwrap().1.lines().next().unwrap();
    assert!(library.read("routeval.toml").contains(&format!("# {agents}")), "{agents}");
}
