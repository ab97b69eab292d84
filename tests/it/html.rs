//! The HTML report as a file. `scripts/check_html.py` tries it in a browser.

use crate::common::{Library, column};
use base64::Engine;
use serde_json::Value;
use sha2::{Digest, Sha256};

fn page(library: &Library) -> String {
    library.run(&["run", "--format", "html"]).stdout
}

fn between<'a>(page: &'a str, open: &str, close: &str) -> &'a str {
    page.split_once(open).unwrap().1.split_once(close).unwrap().0
}

fn data(page: &str) -> Value {
    serde_json::from_str(between(page, "type=\"application/json\">", "</script>")).unwrap()
}

#[test]
fn the_policy_allows_the_page_its_own_script_and_style_and_nothing_else() {
    let page = page(&Library::example());
    let policy = between(&page, "Content-Security-Policy\" content=\"", "\"");
    assert!(policy.starts_with("default-src 'none';") && !policy.contains("unsafe"));
    for tag in ["script", "style"] {
        let digest = Sha256::digest(between(&page, &format!("<{tag}>"), &format!("</{tag}>")));
        let hash = base64::engine::general_purpose::STANDARD.encode(digest);
        assert!(policy.contains(&format!("{tag}-src 'sha256-{hash}';")));
    }
    assert!(["src=", "<link", "url(", "@import"].iter().all(|reference| !page.contains(reference)));
}

#[test]
fn markup_in_intents_and_labels_stays_text() {
    let intents =
        ["</script><img src=x onerror=alert(1)>", "<!--<script>", "a\u{2028}b {{script}} </noscript>"];
    let library = Library::small();
    library.cases(&intents.map(|intent| (intent, "</SCRIPT><b>")));
    let page = page(&library);
    assert_eq!(column(&data(&page)["cases"], "intent"), intents);
    let page = page.to_lowercase();
    assert_eq!(["<script", "</script", "</noscript"].map(|tag| page.matches(tag).count()), [2, 2, 1]);
    assert!(["<img", "<!--", "<b>", "\u{2028}"].iter().all(|markup| !page.contains(markup)));
}

#[test]
fn a_saved_record_gives_the_same_page() {
    let library = Library::example();
    library.run(&["run", "--output", "json=r.json", "--output", "html=r.html"]);
    assert!(library.run(&["report", "r.json", "--format", "html"]).stdout == library.read("r.html"));
}

#[test]
fn each_curve_passes_through_the_figures_of_the_run() {
    let library = Library::example();
    let (record, data) = (library.json(&["run"]), data(&page(&library)));
    for (index, router) in data["routers"].as_array().unwrap().iter().enumerate() {
        let (points, current) = (&router["curve"]["points"], router["curve"]["current"].as_u64().unwrap());
        let now = &points[current as usize];
        assert_eq!(now["null"], record["routers"][index]["metrics"]["null"]["accuracy"]);
        assert_eq!(now["threshold"].is_null(), router["name"] == "trigger");
        let coverage: Vec<_> =
            column(points, "coverage").iter().map(|share| share.as_f64().unwrap()).collect();
        assert!(coverage.is_sorted() && coverage.len() <= 101);
    }
}

#[test]
fn a_real_name_is_masked() {
    let library = Library::small();
    library.cases(&[("birthday presents for Priya Raman", "calendar")]);
    let page = page(&library);
    assert!(page.contains("birthday presents for") && !page.to_lowercase().contains("raman"));
}
