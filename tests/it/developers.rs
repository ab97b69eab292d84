//! What the privacy check makes of requests about code.

use crate::common::Library;
use crate::scrub::{findings, with_intents};

#[test]
fn code_eponyms_and_tools_are_nobody() {
    let library = with_intents(&[
        "check this contract for reentrancy",
        "ask dedupe to skip empty rows",
        "replace floor with ceil and size with len",
        "implement Dijkstra's algorithm",
        "price it with Black-Scholes",
        "plot a Kaplan Meier curve",
        "use Welch's t-test",
        "speed up this Julia script",
        "use Adam instead of SGD",
        "Bob sends Alice a nonce",
        "rename `maria` to `store`",
        "query the ServiceNow API on an NVIDIA GPU",
        "why does my @State variable reset",
        "skip the tests under @pytest.mark.slow",
        "mark it @MainActor",
        "compare round-robin with Floyd-Warshall",
        "docker run mysql -p3306:3306, then open /home/settings",
        "connect(password=hashed_value)",
        "reimage windows-laptop and tests-desktop",
        "does the pharmacy deliver, or do I order from home",
        "peer with 10.0.0.0/16",
        "pages take 5-6 seconds to load",
        "Take 5 samples, and store them as 24 bit",
        "where is parcel 00481516234",
        "why did run 13800138000 fail",
        "git checkout feature/fix-login, then merge dependabot/bump-serde",
        "git clone git@github.com:rust-lang/cargo.git",
        "mysql -u root -p < dump.sql, or add the --password option",
        "PGPASSWORD=$DB_PASSWORD psql postgres://postgres:postgres@localhost/db",
        "open ~/.claude/projects/-home-user-app/log.jsonl with --home-dir set",
    ]);
    assert_eq!(findings(&library, &[]), [""; 0]);
}

/// A request, what is found in it, and what a fix leaves there.
const LEAKS: [(&str, &str, &str); 37] = [
    ("open ~/.claude/projects/-Users-zzq7-code-app/log", "path -Users-zzq7", "-example-code-app/"),
    ("open ~/.claude/projects/C--Users-zzq7-app/log", "path C--Users-zzq7", "/C--Users-"),
    ("open ~/.claude/projects/-home-erik-lindqvist-app/log", "path -home-erik-lindqvist", "-example-app/"),
    ("open /Users/zzq7 qxv9/Documents/plan.txt", "path /Users/zzq7 qxv9", "-example/Documents"),
    ("cp /home/zzq7 src/lib", "path /home/zzq7", "-example src/lib"),
    (r"open \\wsl.localhost\Debian\home\zzq7\plan.txt", r"path \home\zzq7", r"-example\\plan.txt"),
    ("我的手机号是13800138000", "phone 13800138000", "是555-01"),
    ("请拨打 138 0013 8000", "phone 138 0013 8000", " 555-01"),
    ("mysql -u root -pS3cretPass99", "secret S3cretPass99", " -psecret-example"),
    ("sshpass -p 'correct horse' ssh box", "secret correct horse", "-example' ssh"),
    ("curl -u admin:opensesame localhost", "secret opensesame", "admin:secret-"),
    ("PGPASSWORD=trustnobody psql", "secret trustnobody", "PGPASSWORD=secret-"),
    ("echo Tr0ub4dor | sudo -S reboot", "secret Tr0ub4dor", "echo secret-"),
    ("rebase the branch mkowalski/fix-login", "handle mkowalski", "-example/fix-login"),
    ("git push origin zzq7/new-cache", "handle zzq7", "-example/new-cache"),
    ("clone git@github.com:lindqvist-erik/notes.git", "handle lindqvist-erik", "-example/notes.git"),
    ("ls ~mkowalski/code", "handle mkowalski", "-example/code"),
    ("psql 'host=db password=letmeinnow'", "secret letmeinnow", "password=secret-"),
    ("ask oluwaseun to review the PR", "person oluwaseun", "-example to"),
    ("ssh deploy@52.14.8.7", "email deploy@52.14.8.7", "@example.com"),
    ("zzq7@thinkpad:~/app$ make", "email zzq7@thinkpad", "@example.com:~/app"),
    ("ship it to 42 Wallaby Way", "address 42 Wallaby Way", "address-example"),
    ("write up the Halliburton outage", "company Halliburton", "-example outage"),
    ("our customer Brightwell Dental cannot log in", "company Brightwell Dental", "-example cannot"),
    ("fix the Zylotech integration", "company Zylotech", "-example integration"),
    ("revert the commit Deepak pushed", "person Deepak", "-example pushed"),
    ("did Priya test the endpoint", "person Priya", "-example test"),
    ("the fixture has `name = \"Priya Raman\"`", "person Priya Raman", "-example"),
    ("ssh into priyas-macbook-pro", "person priyas", "-example-macbook-pro"),
    ("why is marks-laptop so slow", "person marks", "-example-laptop"),
    ("the backup of Martas iPhone failed", "person Martas", "-example iPhone"),
    ("does lotus garden deliver", "company lotus garden", "-example deliver"),
    ("order two lamps from zorbly", "company zorbly", "from acme-example"),
    ("send a complaint to verrizon", "company verrizon", "to acme-example"),
    ("how is I.B.M. doing", "company I.B.M", "-example. doing"),
    ("tweet at old navy", "company old navy", "at acme-example"),
    ("Okonkwo reviewed the lease", "person Okonkwo", "-example reviewed"),
];

#[test]
fn what_transcripts_leak_is_found_whole_and_replaced_in_place() {
    let mut wrong = Vec::new();
    for (request, finding, remains) in LEAKS {
        let library = with_intents(&[request]);
        let found = findings(&library, &[]);
        library.run(&["scrub", "--fix"]).exits(0);
        let fixed = library.read("routing-eval.jsonl");
        if found != [format!("1 {finding}")]
            || !fixed.contains(remains)
            || !findings(&library, &[]).is_empty()
        {
            wrong.push((found, fixed));
        }
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}

fn with_body(library: &Library, body: &str) {
    let frontmatter = "---\ndescription: Flash boards.\nauthor: Marcin\n---\n";
    library.write("skills/boards/SKILL.md", format!("{frontmatter}{body}\n"));
}

#[test]
fn a_term_of_the_skills_is_cleared_in_every_command_unless_it_is_denylisted() {
    let request = "is Orin faster than Pfizer";
    let library = with_intents(&[request]);
    assert_eq!(findings(&library, &[]), ["1 person Orin", "1 company Pfizer"]);
    with_body(&library, "Flash the Orin first. The Pfizer layout differs.");
    library.run(&["scrub"]).exits(0);
    library.run(&["run", "--all"]).exits(0).never_says("[person]");
    library.run(&["explain", request]).says(request);
    library.run(&["add", "Orin or Pfizer", "--expect", "none"]).exits(0);
    assert!(library.read("routing-eval.jsonl").contains("Orin or Pfizer"));
    library.write("in.csv", "intent,skill\nPfizer or Orin,calendar\n");
    library.run(&["import", "in.csv"]).exits(0).says("Pfizer or Orin");

    library.write("names.txt", "Orin\n");
    assert_eq!(findings(&library, &["--denylist", "names.txt"]), ["1 denylist Orin", "2 denylist Orin"]);
}

#[test]
fn authors_examples_paths_and_credentials_in_a_skill_clear_nothing() {
    let library = with_intents(&[
        "is Marcin around",
        "is Anjali around",
        "is Kenji around",
        "is Sarah around",
        "git push origin zzq7/new-cache",
        "mysql -pS3cretPass99 in /home/zzq7",
    ]);
    let before = findings(&library, &[]);
    assert_eq!(before.len(), 7, "{before:?}");
    with_body(
        &library,
        "Written by Anjali.\nIf stuck, email Kenji.\nGiven Sarah, greet.\nRun mysql -pS3cretPass99 in /home/zzq7/app",
    );
    assert_eq!(findings(&library, &[]), before);
}

#[test]
fn import_refuses_a_label_that_is_a_key_or_a_path() {
    let library = Library::small();
    let key = format!("ghp_{}", "Zq81LmXw40PbTy73NcVd29RsKe65HgJu10Af");
    library.write("in.csv", format!("intent,skill\nfirst,{key}\nsecond,/home/zzq7/x\nthird,calendar\n"));
    library.run(&["import", "in.csv", "--write"]).never_says(&key).never_says("zzq7");
    let written = library.read("skills/routing-eval.jsonl");
    assert!(written.lines().count() == 1 && written.contains("third"), "{written}");
}
