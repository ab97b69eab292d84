"""A verdict leads to its cause, and the address brings a reader back to it."""

import re

from selenium.webdriver import Keys

from .browser import Browser, same
from .figures import plural
from .reports import Reports


def shown_cases(browser: Browser, within: str = "#case-list") -> list[int]:
    browser.show_all()
    return sorted(browser.each(f"{within} .case", "Number(node.dataset.case)"))


def follow_reason(browser: Browser, index: int) -> None:
    browser.go()
    browser.click(f".reasons li:nth-child({index + 1}) a")


def each_reason_leads_to_its_evidence(browser: Browser, reports: Reports) -> None:
    record = reports.failing.record
    browser.open(reports.failing.page)
    same([text.lower() for text in browser.texts(".reasons a")], record["gate"]["reasons"])
    for selector in ("#tile-tokens", "#causes .case"):
        assert browser.each(selector, "node.getBoundingClientRect().bottom")[0] <= 800, f"{selector} is out of sight"
    follow_reason(browser, 0)
    same(shown_cases(browser), [change["case"] for change in record["baseline"]["broken"]], "broken cases")
    follow_reason(browser, 1)
    failed = [change["case"] for change in record["baseline"]["new"] if change["outcome"] != "pass"]
    same(shown_cases(browser), failed, "new failures")
    follow_reason(browser, 2)
    [error] = [found for found in record["diagnostics"] if found["severity"] == "error"]
    same(browser.texts(".finding .path"), [f"{error['file']}:{error['line']}"], "the malformed line")


def each_limit_leads_to_what_broke_it(browser: Browser, reports: Reports) -> None:
    metrics = reports.limited.metrics("bm25")
    browser.open(reports.limited.page)
    forbidding = metrics["null"]["cases"] + metrics["not_skills"]["cases"]
    counts = [
        metrics["cases"] - metrics["passed"],
        metrics["paraphrase"]["cases"] - metrics["paraphrase"]["passed"],
        sum(skill["cases"] > 0 and skill["recall"] < 0.4 for skill in metrics["per_skill"]),
        round(metrics["false_positive_rate"] * forbidding),
    ]
    for index, count in enumerate(counts):
        follow_reason(browser, index)
        same(browser.matches(), count, reports.limited.record["gate"]["reasons"][index])
    follow_reason(browser, 4)
    assert plural(reports.limited.record["cost"]["tokens_per_turn"], "token") in browser.text("#paid .note")


def errors_and_the_budgets_losses_have_their_cases(browser: Browser, reports: Reports) -> None:
    browser.open(reports.cut.page)
    follow_reason(browser, reports.cut.record["gate"]["reasons"].index("1 case ended in an error under fuzzy"))
    same([browser.value("#choose-router"), shown_cases(browser)], ["fuzzy", [1]])
    assert "`gone` is not loaded" in browser.text(".case[open] .decisions")
    browser.go(view="cases", router="fuzzy", show="blocking")
    same(shown_cases(browser), [1], "what blocks under a router that is not gated")
    browser.go()
    browser.click("#truncation a")
    same(shown_cases(browser), [0], "lost to the budget")


def a_harm_leads_to_its_skills(browser: Browser, reports: Reports) -> None:
    harm = next(harm for harm in reports.harmed.record["changes"]["harms"] if harm["severity"] == "error")
    browser.open(reports.harmed.page)
    same(browser.rows("#changes dl"), [["Added", "forecast"]])
    same(sorted(browser.texts("#causes .finding :is(.intent, .requests li)")), sorted(harm["requests"]))
    same(browser.texts("#causes .finding a"), [harm["skill"], harm["rival"]])
    browser.click("#causes .finding a")
    same(browser.text("#skill h2"), "weather")
    same(browser.text("#skill-findings .message"), harm["message"])


def each_change_since_the_baseline_has_a_filter(browser: Browser, reports: Reports) -> None:
    record = reports.failing.record
    browser.open(reports.failing.page, view="cases")
    for group in ("broken", "fixed", "new"):
        browser.click(f"input[value={group}]")
        assert record["baseline"][group], f"the edit leaves no case {group}"
        same(shown_cases(browser), [change["case"] for change in record["baseline"][group]], group)
    for index, row in zip(browser.each(".case", "node.dataset.case"), browser.rows(".case summary"), strict=True):
        same(row[2], ", ".join(record["cases"][int(index)]["results"]["trigger"]["fired"]) or "nothing", "what fired")
    browser.click("input[value=known]")
    same(browser.matches(), record["baseline"]["known_failures"], "known failures")
    browser.click("input[value=removed]")
    [removed] = record["baseline"]["removed"]
    same(browser.table("Removed cases"), [[removed["id"], "no skill", "false positive"]])
    for outcome, count in [("pass", 0), ("failing", 1), ("false_positive", 1)]:
        browser.choose("outcome", outcome)
        same(browser.matches(), count, f"removed cases that were {outcome}")


def only_the_gated_router_blocks(browser: Browser, reports: Reports) -> None:
    browser.open(reports.failing.page, view="cases")
    browser.click("input[value=blocking]")
    blocking = [index for index, case in enumerate(reports.failing.record["cases"]) if case.get("blocking")]
    same(shown_cases(browser), blocking)
    browser.choose("router", "bm25")
    same(browser.matches(), 0, "cases that bm25 blocks")
    browser.click(".empty a")
    same(browser.matches(), len(blocking), "back under the gated router")


def a_skill_has_an_exact_filter_and_a_view(browser: Browser, reports: Reports) -> None:
    record, metrics = reports.passing.record, reports.passing.metrics("bm25")
    name = metrics["confusions"][0]["expected"]
    own = [index for index, case in enumerate(record["cases"]) if name in expected_by(case)]
    browser.open(reports.passing.page, view="cases", router="bm25")
    browser.find("#search").send_keys("eval")
    same(browser.matches(), sum("eval" in case["intent"].lower() for case in record["cases"]), "a file's name")
    browser.find("#search").send_keys(Keys.BACKSPACE * 4)
    browser.choose("skill", name)
    same(shown_cases(browser), own, "the filter")

    browser.go(view="skill", skill=name, router="bm25")
    skill = next(skill for skill in record["skills"] if skill["name"] == name)
    same(browser.each("#sight blockquote", "node.textContent"), [skill["description"]])
    same(browser.texts(".phrases > *"), skill["triggers"])
    tokens = [skill["listings"][0]["tokens"], skill["resolver_tokens"], skill["body_tokens"]]
    same(browser.texts("#skill-cost strong"), [f"{count:,}" for count in tokens])
    same(shown_cases(browser, "#skill-cases"), own, "its cases")
    for pair in metrics["confusions"][:3]:
        cases = plural(pair["cases"], "case")
        browser.go(view="skill", skill=pair["fired"], router="bm25")
        assert [pair["expected"], cases] in browser.rows("#takes-from a"), pair
        browser.go(view="skill", skill=pair["expected"], router="bm25")
        assert pair["fired"] in dict(browser.rows("#loses-to a")), pair
    for selector in ("#loses-to", "#takes-from"):
        for index, (_, cases) in enumerate(browser.rows(f"{selector} a")):
            browser.click(f"{selector} a:nth-child({index + 1})")
            same(plural(browser.matches(), "case"), cases, browser.place())
            browser.driver.back()
            browser.until(lambda: len(browser.texts("#skill")), 1, "the skill's view")


def expected_by(case: dict[str, list[str]]) -> list[object]:
    return [case["expected_skill"], *case.get("expected_skills", []), *case.get("expected_chain", [])]


def clearing_a_pair_keeps_the_search(browser: Browser, reports: Reports) -> None:
    browser.open(reports.passing.page, view="skills", router="bm25")
    [label, cases] = browser.rows("#pairs a")[0]
    browser.click("#pairs a")
    same([plural(browser.matches(), "case"), browser.text(".clear")], [cases, f"Clear: {label}"])
    browser.find("#search").send_keys("the")
    browser.click(".clear")
    same(browser.place(), {"view": "cases", "router": "bm25", "q": "the"})
    found = sum("the" in case["intent"].lower() for case in reports.passing.record["cases"])
    same([browser.value("#search"), browser.matches()], ["the", found])


def back_reload_and_a_shared_link_show_the_same(browser: Browser, reports: Reports) -> None:
    def seen() -> list[object]:
        controls = browser.each("select, #search, :checked[type=radio], #slider", "node.value")
        return [controls, browser.texts("#matches, .case[open] .intent, #readout")]

    def expect_it_to_last() -> None:
        before, address = seen(), browser.driver.current_url
        browser.leave()
        browser.driver.back()
        browser.until(seen, before, "after Back")
        browser.driver.refresh()
        same(seen(), before, "after a reload")
        browser.leave()
        browser.driver.get(address)
        same(seen(), before, "from a link")

    browser.open(reports.passing.page, view="cases")
    unfiltered, metrics = seen(), reports.passing.metrics("trigger")
    browser.choose("outcome", "failing")
    same(browser.matches(), metrics["cases"] - metrics["passed"])
    browser.driver.back()
    browser.until(seen, unfiltered, "a step back")
    browser.choose("outcome", "failing")
    browser.choose("router", "fuzzy")
    browser.click("input[value=differ]")
    browser.find("#search").send_keys("my")
    browser.click(".case:nth-child(2) summary")
    same(len(browser.texts(".case[open]")), 1, "open cases")
    expect_it_to_last()
    browser.open(reports.passing.page, view="routers")
    browser.choose("curve", "fuzzy")
    today = seen()
    browser.find("#slider").send_keys(Keys.ARROW_RIGHT * 3)
    assert seen() != today, "the slider does not move"
    expect_it_to_last()


def back_returns_to_the_same_row(browser: Browser, reports: Reports) -> None:
    browser.open(reports.passing.page, view="cases")
    browser.click("#cases .more")
    browser.click(".case:nth-child(70) summary")
    browser.run("document.querySelector('.case[open]').scrollIntoView({ block: 'center' })")

    def tops() -> list[float]:
        return list(browser.each(".case[open]", "node.getBoundingClientRect().top"))

    first = tops()

    def seen() -> list[object]:
        # A browser restores the scroll position in whole pixels.
        return [len(browser.each(".case", "0")), [abs(top - first[0]) <= 1 for top in tops()]]

    before = seen()
    browser.click(".case[open] a")
    same(browser.run("return scrollY"), 0, "a skill's view starts at its top")
    browser.driver.back()
    browser.until(seen, before, "rows shown, and where the open one is")
    assert browser.has_focus(".case[open] a"), "the keyboard loses its place"


def a_stale_address_filters_nothing_unseen(browser: Browser, reports: Reports) -> None:
    browser.open(
        reports.passing.page, view="cases", router="gone", outcome="__proto__", show="blocking", origin="mined"
    )
    same(browser.text("#matches"), "200 of 200 cases, under trigger")
    browser.go(view="skill", skill="constructor")
    assert "no such skill" in browser.text("h2")
    browser.go(view="skill")
    assert browser.driver.title.startswith("No such skill"), browser.driver.title
    browser.go(view="routers", curve="bm25")
    same(browser.text("#substitution"), "", "a note on today's threshold")
    browser.go(view="routers", curve="bm25", threshold="0.3141592")
    shown = browser.text("#setting").split()[-1]
    assert abs(float(shown) - 0.314) < 0.05 and browser.text("#substitution").endswith(f"nearest one, {shown}.")
    browser.go(view="gone")
    same(browser.text("h2"), "PASS")


def the_keyboard_reaches_a_cause(browser: Browser, reports: Reports) -> None:
    def tab_to(selector: str) -> None:
        for _ in range(12):
            browser.press(Keys.TAB)
            if browser.has_focus(selector):
                assert browser.each(":focus", "getComputedStyle(node).outlineStyle") == ["solid"], "no focus ring"
                return
        raise AssertionError(f"Tab does not reach {selector}")

    browser.open(reports.failing.page)
    tab_to(".reasons a")
    browser.press(Keys.ENTER)
    assert browser.has_focus("#cases h2"), "a new view does not take the focus"
    tab_to("input[value=broken]")
    browser.press(Keys.ARROW_RIGHT)
    same(browser.place()["show"], "fixed")
    assert browser.has_focus("input[value=fixed]"), "a filter loses the focus"

    case = reports.failing.record["cases"][-1]
    browser.go()
    browser.press("/", f"{case['intent']} {case['file']}:{case['line']}".upper())
    tab_to(".case summary")
    browser.press(Keys.ENTER)
    same(browser.texts(".case[open] .intent"), [case["intent"]])
    same([re.sub(" .*", "", text) for text in browser.texts(".decisions h3")], list(case["results"]))
    browser.go(view="cases")
    browser.find("#cases .more").send_keys(Keys.ENTER)
    assert browser.has_focus(".case:nth-child(51) summary"), "the first added case does not take the focus"


def a_harm_shows_its_cases_with_their_outcomes(browser: Browser, reports: Reports) -> None:
    record = reports.cloned.record
    assert not record["gate"]["passed"] and not any(case.get("blocking") for case in record["cases"])
    browser.open(reports.cloned.page)
    quoted, rows = shown_cases(browser, "#causes"), browser.texts("#causes summary :is(.intent, .chip)")
    outcomes = {case["intent"]: case["results"][reports.cloned.gated]["outcome"] for case in record["cases"]}
    same(rows[1::2], [outcomes[request] for request in rows[::2]], "their outcomes")
    assert "still passes" in browser.text("#causes")
    browser.go(view="cases", show="stake")
    same([shown_cases(browser), browser.each("input[value=blocking]", "0")], [quoted, []])
    browser.click("#not-the-cases a")
    same(browser.text(".badge"), "FAIL")


def the_chosen_router_goes_with_the_reader(browser: Browser, reports: Reports) -> None:
    browser.open(reports.passing.page, view="skills")
    browser.choose("router", "fuzzy")
    assert browser.text("#matches").endswith("under fuzzy")
    browser.click('nav [href*="view=cases"]')
    same(browser.value("#choose-router"), "fuzzy")


def a_search_finds_names_phrases_and_earlier_turns(browser: Browser, reports: Reports) -> None:
    browser.open(reports.mixed.page)
    searches = {
        "what's": [0],
        "WHAT\u2019S": [0],
        "harbour the": [0, 2],
        '"harbour has"': [2],
        "\u201charbour the\u201d": [],
        "pies": [2],
        "pilot": [3],
        "dawn": [1],
    }
    for words, found in searches.items():
        browser.go(view="cases", q=words)
        same(shown_cases(browser), found, words)


def mined_and_generated_cases_show_where_they_are_from(browser: Browser, reports: Reports) -> None:
    browser.open(reports.mixed.page, view="cases", origin="generated")
    same([shown_cases(browser), browser.texts(".outcome .tag")], [[2], ["generated"]])
    browser.go(view="cases", origin="mined", open="1")
    same(shown_cases(browser), [0, 1])
    same(browser.rows(".turns"), [["User", "we sail at dawn", "Agent", "Shall I look it up?"]])


def a_copied_file_works_alone(browser: Browser, reports: Reports) -> None:
    """As when it is downloaded from CI: from `file://`, under an awkward name, with nothing beside it."""
    page = reports.scratch / "down loads #1 100%" / "r\u00e9sum\u00e9.html"
    page.parent.mkdir(exist_ok=True)
    page.write_bytes(reports.failing.page.read_bytes())
    browser.open(page)
    browser.click(".reasons a")
    same([browser.run("return location.protocol"), browser.place()["show"]], ["file:", "broken"])
    browser.driver.refresh()
    same(browser.matches(), len(reports.failing.record["baseline"]["broken"]))
    same(browser.run("return performance.getEntriesByType('resource').length"), 0, "files that it loads")
    browser.driver.back()
    browser.until(lambda: browser.texts(".badge"), ["FAIL"], "after Back")


CHECKS = [
    a_harm_shows_its_cases_with_their_outcomes,
    the_chosen_router_goes_with_the_reader,
    a_search_finds_names_phrases_and_earlier_turns,
    mined_and_generated_cases_show_where_they_are_from,
    a_copied_file_works_alone,
    each_reason_leads_to_its_evidence,
    each_limit_leads_to_what_broke_it,
    errors_and_the_budgets_losses_have_their_cases,
    a_harm_leads_to_its_skills,
    each_change_since_the_baseline_has_a_filter,
    only_the_gated_router_blocks,
    a_skill_has_an_exact_filter_and_a_view,
    clearing_a_pair_keeps_the_search,
    back_reload_and_a_shared_link_show_the_same,
    back_returns_to_the_same_row,
    a_stale_address_filters_nothing_unseen,
    the_keyboard_reaches_a_cause,
]
