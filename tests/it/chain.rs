//! The `chain` router.

use crate::common::{Library, outcomes, strings};

fn library() -> Library {
    let library = Library::small();
    let skill = |name: &str, rest: &str| {
        library.write(&format!("skills/{name}/SKILL.md"), format!("---\n{rest}\n---\n"))
    };
    skill("watch", "description: Study rivals.\ntriggers: [study rivals]\nevents_out: [brief]");
    skill("card", "description: Post a card.\ntriggers: [post a card]\nevents_in: [brief]");
    library.skill("review", "Review code.", &["review this"]).skill(
        "refactor",
        "Refactor code.",
        &["refactor"],
    );
    library.skill("quiet", "Silence alerts.", &["do not disturb"]).skill(
        "weigh",
        "Weigh options.",
        &["pros and cons"],
    );
    library.write("routeval.toml", "[router.exact]\nkind = \"chain\"\nrouter = \"trigger\"\n");
    library
}

#[test]
fn fires_each_part_in_event_order_and_then_by_mention() {
    let expected: [(&str, &[&str]); 10] = [
        ("study rivals and post a card", &["watch", "card"]),
        ("post a card, but first study rivals", &["watch", "card"]),
        ("track my flight, then book a meeting", &["flight-tracker", "calendar"]),
        ("book a meeting. Also, track my flight", &["calendar", "flight-tracker"]),
        ("book a meeting and check my schedule", &["calendar"]),
        ("review this, don't refactor", &["review"]),
        ("don't refactor", &[]),
        ("do not disturb", &["quiet"]),
        ("pros and cons", &["weigh"]),
        ("good morning, and thanks", &[]),
    ];
    let library = library();
    let record =
        library.cases(&expected.map(|(intent, _)| (intent, ""))).json(&["run", "--router", "chain,exact"]);
    for (case, (intent, fired)) in record["cases"].as_array().unwrap().iter().zip(expected) {
        for router in ["chain", "exact"] {
            assert_eq!(strings(&case["results"][router]["fired"]), fired, "{router}: {intent}");
        }
    }
}

#[test]
fn a_request_of_one_part_is_routed_as_without_it() {
    let library = library();
    library.cases(&[
        ("when is my plane landing", "flight-tracker"),
        ("a wedding present", "calendar"),
        ("hi", ""),
    ]);
    let record = library.json(&["run", "--router", "chain,fuzzy"]);
    assert_eq!(outcomes(&record, "chain"), ["pass", "misrouted", "pass"]);
    for case in record["cases"].as_array().unwrap() {
        assert_eq!(case["results"]["chain"], case["results"]["fuzzy"]);
    }
}

#[test]
fn beats_its_router_on_the_example_chains() {
    let record = Library::example().json(&["run", "--router", "chain,fuzzy", "--no-baseline"]);
    let cases = record["cases"].as_array().unwrap().iter();
    let compound =
        cases.filter(|case| case["expected_chain"].is_array() || case["expected_skills"].is_array());
    let passed =
        |router: &str| compound.clone().filter(|case| case["results"][router]["outcome"] == "pass").count();
    assert_eq!(passed("fuzzy"), 0);
    assert!(passed("chain") * 2 > compound.clone().count());
}
