"""Every figure on the page is the record's."""

import copy
import json
import os
import tomllib
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from itertools import zip_longest

from selenium.webdriver import Keys

from .browser import Browser, same
from .reports import Json, Report, Reports


def percent(share: float | None) -> str:
    if share is None:
        return "-"
    return f"{share:.0%}" if share in (0, 1) else f"{min(99.9, max(0.1, share * 100)):.1f}%"


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def runs(reports: Reports) -> list[Report]:
    return [reports.passing, reports.failing, reports.first_release, *reports.others]


def shares_round_as_in_the_terminal(browser: Browser, reports: Reports) -> None:
    browser.open(reports.passing.page)
    shares = [part / whole for whole in (16, 80, 400, 2000, 3001) for part in range(whole + 1)]
    # Firefox gives a driver's scripts a scope of their own, in which only the page's functions on `window` show.
    shown = browser.run("return arguments[0].map(window.percent)", shares)
    same([share for share, text in zip(shares, shown, strict=True) if text != percent(share)], [], "wrongly rounded")


def routers_have_the_records_figures(browser: Browser, reports: Reports) -> None:
    for report in runs(reports):
        browser.open(report.page)
        same(browser.text(".badge"), "PASS" if report.record["gate"]["passed"] else "FAIL", "the verdict")
        same(browser.text("#tile-accuracy .value"), percent(report.metrics(report.gated)["accuracy"]), "the tile")
        browser.go(view="routers")
        tables = [browser.table(label) for label in ("Accuracy", "Outcomes", "Ranks and latency")]
        for router, rates, outcomes, ranks in zip(report.record["routers"], *tables, strict=True):
            name, metrics = router["name"], router["metrics"]
            kinds = [percent(metrics[kind]["accuracy"]) for kind in ("echo", "paraphrase", "null")]
            interval = "-".join(percent(bound).rstrip("%") for bound in metrics["accuracy_interval"])
            failing = f"{metrics['cases'] - metrics['passed']:,}"
            same(rates[1:], [percent(metrics["accuracy"]), interval, *kinds, ranks[5], failing], name)
            same(outcomes[1:7], [f"{count:,}" for count in metrics["outcomes"].values()], name)
            same(ranks[1:4], [percent(metrics[f"hit_at_{k}"]) for k in (1, 3, 5)], name)
            if metrics.get("ndcg_at_5") is not None:
                assert abs(float(ranks[5]) - metrics["ndcg_at_5"]) <= 0.001, f"nDCG@5 of {name}"
            for outcome, count in metrics["outcomes"].items():
                browser.go(view="cases", router=name, outcome=outcome)
                same(browser.matches(), count, f"{outcome} under {name}")


def origins_are_shown_apart(browser: Browser, reports: Reports) -> None:
    report = reports.failing
    browser.open(report.page)
    for router, row in zip(report.record["routers"], browser.table("Accuracy by origin"), strict=True):
        tallies = router["metrics"]["by_origin"].values()
        same(row[1:], [f"{percent(tally['accuracy'])} of {tally['cases']}" for tally in tallies], router["name"])
    assert "generated (model-labelled)" in browser.text("#accuracy")
    browser.go(view="cases")
    for origin in ("written", "mined", "generated"):
        browser.choose("origin", origin)
        same(browser.matches(), report.metrics(report.gated)["by_origin"][origin]["cases"], origin)


def every_wrong_firing_is_in_the_confusion(browser: Browser, reports: Reports) -> None:
    assert reports.passing.metrics("trigger")["thieves"] and not reports.passing.metrics("trigger")["confusions"]
    for report in runs(reports):
        browser.open(report.page)
        for router in report.record["routers"]:
            name, metrics = router["name"], router["metrics"]
            browser.go(view="skills", router=name)
            browser.show_all()
            pairs = {label: int(cases.split()[0].replace(",", "")) for label, cases in browser.rows("#pairs a")}
            taken: Counter[str] = Counter()
            for label, count in pairs.items():
                taken[label.split(" → ")[1]] += count
            same(dict(taken), {row["skill"]: row["stolen"] for row in metrics["per_skill"] if row["stolen"]}, name)
            for pair in metrics["confusions"]:
                same(pairs[f"{pair['expected']} → {pair['fired']}"], pair["cases"], pair)
            rows, missing = {row[0]: row[1:5] for row in browser.table("Skills")}, dict(browser.rows("#missing a"))
            for skill in metrics["per_skill"]:
                cases, missed = skill["cases"], skill["cases"] - skill["correct"]
                figures = [f"{cases:,}", percent(skill["recall"]), percent(skill["precision"]), f"{skill['stolen']:,}"]
                same(rows[skill["skill"]], figures, skill)
                same(missing.get(skill["skill"]), f"misses {missed:,} of {cases:,}" if missed else None, skill)


def the_paid_cost_is_named(browser: Browser, reports: Reports) -> None:
    report = reports.failing
    cost, before = report.record["cost"], reports.passing.record["cost"]
    assert cost["strategies"][1]["tokens"] > before["strategies"][1]["tokens"], "two more triggers cost resolver tokens"
    paid = f"{cost['strategies'][0]['tokens']:,}"
    browser.open(report.page)
    same(browser.text("#tile-tokens .value"), paid)
    same(
        browser.text("#token-change"),
        f"The manifest takes {paid} tokens per turn before any budget, unchanged.",
    )
    browser.click("#tile-tokens")
    rows = browser.table("Tokens by strategy")
    same([row[1] for row in rows], [f"{strategy['tokens']:,}" for strategy in cost["strategies"]])
    same(["before any budget" in row[0] for row in rows], [True, False, False], "the marked row")
    assert not any("paid today" in row[0] for row in rows), "with no known agent, nothing is called paid"
    ways = [
        [f"{way['tokens']:,}", f"{way['mean_turn_tokens']:,}", percent(way["on_offer"])] for way in cost["hook"]["ways"]
    ]
    rows, everyday = browser.table("Tokens with a shortlist"), percent(cost["hook"]["offers"]["everyday"]["rate"])
    same([row[1:4] for row in rows], ways)
    same([row[-1] for row in rows], ["-", everyday, everyday], "the hook's rate on everyday requests")
    same(len(browser.each("#cost-chart .dot", "1")), len(report.record["routers"]), "dots in the chart")
    browser.open(reports.cut.page)
    browser.click("#tile-tokens")
    same([row[0].split()[0] for row in browser.table("Tokens by strategy") if "paid today" in row[0]], ["manifest"])


def slider_positions(browser: Browser, router: str) -> list[Json]:
    """What the page says at each position, from the lowest threshold up."""
    browser.choose("curve", router)
    browser.find("#slider").send_keys(Keys.HOME)
    step = """
        const slider = document.getElementById("slider"), positions = [];
        for (let at = 0; at <= slider.max; at++) {
          slider.value = at;
          slider.dispatchEvent(new Event("input"));
          const shares = [...document.querySelectorAll("[data-share]")].map((share) =>
            [share.dataset.share, [share.children[1].textContent, ...share.children[2].textContent.split(" ", 3)]]);
          positions.push({ setting: document.getElementById("setting").textContent, ...Object.fromEntries(shares) });
        }
        return positions;"""
    return list(browser.run(step))


def shares_of(record: Json, router: str) -> Json:
    metrics = next(each["metrics"] for each in record["routers"] if each["name"] == router)
    answered = [case["results"][router] for case in record["cases"] if case["results"][router]["fired"]]
    counts = {
        "accuracy": (metrics["passed"], metrics["cases"]),
        "positives": tuple(metrics["echo"][key] + metrics["paraphrase"][key] for key in ("passed", "cases")),
        "nulls": (metrics["null"]["passed"], metrics["null"]["cases"]),
        "answered": (len(answered), metrics["cases"]),
        "right": (sum(result["outcome"] == "pass" for result in answered), len(answered)),
    }
    return {key: [percent(part / whole), str(part), "of", str(whole)] for key, (part, whole) in counts.items()}


def a_run_at_every_threshold_gives_the_sliders_figures(browser: Browser, reports: Reports) -> None:
    browser.open(reports.passing.page, view="routers")
    routers = browser.each("#choose-curve option", "node.value")
    same(routers, ["bm25", "fuzzy"], "routers with a threshold")
    sliders = [slider_positions(browser, router) for router in routers]
    assert all(len(positions) > 50 for positions in sliders)
    # One run tries a position of each slider.
    rounds = [[position for position in positions if position] for positions in zip_longest(*sliders)]
    settings = ["\n".join(position["setting"] for position in positions) for positions in rounds]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        for positions, record in zip(rounds, pool.map(reports.record_with, settings), strict=True):
            for position in positions:
                setting = position.pop("setting")
                [(router, table)] = tomllib.loads(setting)["router"].items()
                assert len(str(table["threshold"])) <= 8, f"{setting} is not short"
                same(position, shares_of(record, router), setting)


def a_check_shows_each_agents_manifest(browser: Browser, reports: Reports) -> None:
    record = reports.unchecked.record
    [agent] = record["check"]["agents"]
    browser.open(reports.unchecked.page)
    same([text.split()[0] for text in browser.texts("nav a")], ["Verdict", "Findings", "Skills", "Cost"])
    same(browser.text("#tile-tokens .value"), f"{agent['tokens_per_turn']:,}")
    same(
        browser.table("What each agent lists")[0][:5], ["claude-code", "3/3", "0", "1", f"{agent['tokens_per_turn']:,}"]
    )
    browser.click("#tile-findings")
    same(browser.texts(".finding .tag"), [found["code"] for found in record["diagnostics"]])
    same(browser.texts(".look-alike a"), ["cakes", "recipes"], "look-alikes")
    browser.go(view="skill", skill="tides")
    tides = next(skill for skill in record["skills"] if skill["name"] == "tides")
    kept, cut = browser.each("#sight blockquote", "[...node.childNodes].map((part) => part.textContent)")[0]
    same([kept, kept + cut], [tides["listings"][0]["shown"].rstrip("…"), tides["description"]], "the cut description")


def an_agents_own_answers_lead_to_their_cases(browser: Browser, reports: Reports) -> None:
    [answers] = reports.answered.record["answers"]
    same([answers[key] for key in ("passed", "fresh", "unasked")], [3, 5, 1], "the record")
    browser.open(reports.answered.page)
    same(browser.text("#tile-agent-0 .value"), "60.0%")
    browser.click("#answers-0 td a")
    rows = [row[2:] for row in browser.rows("#case-list summary")]
    same(rows, [["recipes", "misrouted"], ["nothing", "missed"], ["tides", "pass"], ["tides", "pass"]])
    for outcome, count in [("pass", 3), ("failing", 2), ("unasked", 1)]:
        browser.go(view="cases", router="llm", outcome=outcome)
        same(browser.matches(), count, outcome)
    browser.go(view="skill", skill="tides")
    assert "llm itself loads it on 2 of 4 cases, and instead recipes (1)" in browser.text(".agent-score")
    [answers] = reports.outdated.record["answers"]
    assert answers["stale"] > 0
    browser.open(reports.outdated.page)
    for outcome, count in [("stale", answers["stale"]), ("pass", answers["passed"])]:
        browser.go(view="cases", router="llm", outcome=outcome)
        same(browser.matches(), count, f"{outcome} after an edit")


def the_verdict_names_the_best_router(browser: Browser, reports: Reports) -> None:
    pairs = json.loads(reports.routeval(reports.passing.page.with_suffix(""), "compare", "--format=json"))["pairs"]
    routers = reports.passing.record["routers"]
    wins = Counter(pair["better"] for pair in pairs if pair["better"])
    best = [name for name, count in wins.items() if count == len(routers) - 1]
    browser.open(reports.passing.page)
    same(browser.texts("#standing strong"), best, "the best router")
    for router in routers:
        assert f"{router['name']} {percent(router['metrics']['accuracy'])}" in browser.text("#standing")
    record = copy.deepcopy(reports.passing.record)
    for case in record["cases"]:
        case["results"]["fuzzy"]["outcome"] = "pass"
    browser.open(reports.saved("one-best", record).page)
    same(browser.texts("#standing strong"), ["fuzzy"], "a router that passes every case")


def a_limit_on_tokens_shows_the_figure_that_broke_it(browser: Browser, reports: Reports) -> None:
    cost = reports.cut.record["cost"]
    assert cost["tokens_per_turn"] != cost["strategies"][0]["tokens"], "the budget cuts nothing"
    browser.open(reports.cut.page)
    assert f"the limit applies to {cost['tokens_per_turn']:,}" in browser.text("#tile-tokens")


def a_run_that_gates_nothing_does_not_say_pass(browser: Browser, reports: Reports) -> None:
    browser.open(reports.ungated.page)
    same([browser.text(".badge"), browser.text("#verdict code")], ["NOT GATED", "routeval accept"])


def stored_answers_say_how_a_turn_ended_and_what_the_hook_changed(browser: Browser, reports: Reports) -> None:
    browser.open(reports.hooked.page)
    same(browser.table("Loads with and without the hook")[0][1:], ["5", "3", "4", "1", "0", "1.000"])
    for selector in ("#tile-agent-1", "#answers-1", "#hook-effect-0"):
        assert "12.5% of everyday requests" in browser.text(selector), selector
    for case, story in [(0, "loaded tides after 2 other calls"), (3, "ran out of replies")]:
        browser.go(view="cases", router="llm", open=str(case))
        assert story in browser.text(".case[open] .decisions"), story


def subagents_and_tools_are_called_so(browser: Browser, reports: Reports) -> None:
    [pilot] = reports.mixed.record["cost"]["subagents"]["listed"]
    browser.open(reports.mixed.page, view="skill", skill="agent:pilot")
    same([browser.text("#skill .tag"), browser.text("#sight .chip")], ["subagent", "described"])
    same(browser.text("#skill-cost strong"), str(pilot["tokens"]))
    browser.open(reports.tools.page, view="skills")
    same(browser.text("[aria-current]").split(), ["Tools", "2"])
    browser.click("#skill-rows a")
    same(browser.text("#skill .tag"), "MCP tool")


def a_finding_counts_for_each_of_its_skills(browser: Browser, reports: Reports) -> None:
    browser.open(reports.mixed.page)
    for name in ("bakes", "cakes", "pies"):
        browser.go(view="skill", skill=name)
        assert "similar-descriptions" in browser.texts("#skill-findings .tag"), name


CHECKS = [
    the_verdict_names_the_best_router,
    a_limit_on_tokens_shows_the_figure_that_broke_it,
    a_run_that_gates_nothing_does_not_say_pass,
    stored_answers_say_how_a_turn_ended_and_what_the_hook_changed,
    subagents_and_tools_are_called_so,
    a_finding_counts_for_each_of_its_skills,
    shares_round_as_in_the_terminal,
    routers_have_the_records_figures,
    origins_are_shown_apart,
    every_wrong_firing_is_in_the_confusion,
    the_paid_cost_is_named,
    a_run_at_every_threshold_gives_the_sliders_figures,
    a_check_shows_each_agents_manifest,
    an_agents_own_answers_lead_to_their_cases,
]
