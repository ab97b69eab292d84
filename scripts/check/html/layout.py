"""Every view can be read: at any width, in either scheme, at any size, and whatever its text holds."""

import re
import time
from collections.abc import Iterator
from pathlib import Path

from .browser import Browser, same
from .reports import MARKUP, Report, Reports

# However many cases and skills there are, the page shows a part of them at a time.
MOST_ELEMENTS = 3000
LEAST_TARGET = 44
LEAST_CONTRAST = 4.5

# The words that lie on two lines. A line may end at a space, a slash or a hyphen.
SPLIT_WORDS = r"""
    const split = [], range = new Range(), walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
    while (walker.nextNode()) {
      if (walker.currentNode.parentElement.closest("script, noscript, option")) continue;
      for (const word of walker.currentNode.data.matchAll(/[\w.,%]{2,30}/g)) {
        range.setStart(walker.currentNode, word.index);
        range.setEnd(walker.currentNode, word.index + word[0].length);
        const tops = [...range.getClientRects()].filter((box) => box.width > 0).map((box) => Math.round(box.top));
        if (new Set(tops).size > 1) split.push(word[0]);
      }
    }
    return split;"""

# Each different text colour with its background, as a canvas paints them.
COLOURS = """
    const canvas = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true }), pairs = new Map();
    const paint = (colours) => {
      for (const colour of colours) {
        canvas.fillStyle = colour;
        canvas.fillRect(0, 0, 1, 1);
      }
      return Array.from(canvas.getImageData(0, 0, 1, 1).data).slice(0, 3);
    };
    for (const node of document.querySelectorAll("header *, main *")) {
      if (![...node.childNodes].some((child) => child.nodeType === Node.TEXT_NODE)) continue;
      const layers = [getComputedStyle(node)[node.closest("svg") ? "fill" : "color"]];
      for (let box = node; box; box = box.parentElement) layers.unshift(getComputedStyle(box).backgroundColor);
      pairs.set(layers.filter((layer) => layer !== "rgba(0, 0, 0, 0)").join(";"), node.textContent.slice(0, 30));
    }
    return [...pairs].map(([layers, text]) => [text, paint(layers.split(";")), paint(layers.split(";").slice(0, -1))]);"""


def views(browser: Browser, report: Report) -> Iterator[str]:
    """Shows each view in turn, with a case open, and one skill's."""
    browser.open(report.page)
    for address in browser.each("nav a", "node.hash"):
        name = address.removeprefix("#view=")
        browser.go(view=name)
        browser.run("document.querySelector('summary')?.click()")
        yield f"{report.page.stem}, {name}"
    browser.go(view="skills")
    browser.run("document.querySelector('#skill-rows a').click()")
    yield f"{report.page.stem}, a skill"


def every_kind(reports: Reports) -> list[Report]:
    checks = [reports.unchecked, reports.harmed, reports.hooked, reports.mixed]
    return [reports.failing, reports.limited, reports.tools, *checks, *reports.others]


def expect_it_to_fit(browser: Browser, where: str) -> None:
    same(
        browser.each("html, nav, .scroll, .card, pre", "node.scrollWidth > node.clientWidth + 1").count(True), 0, where
    )


def every_view_fits_a_phone(browser: Browser, reports: Reports) -> None:
    browser.resize(320, 800)
    for report in every_kind(reports):
        for where in views(browser, report):
            expect_it_to_fit(browser, f"{where}: parts that scroll sideways")
            same(browser.run(SPLIT_WORDS), [], f"{where}: words on two lines")
            sizes = browser.each(
                "a, button, select, input, summary", "[node.outerHTML.slice(0, 80), node.offsetHeight]"
            )
            same([what for what, height in sizes if 0 < height < LEAST_TARGET], [], f"{where}: hard to press")
    browser.open(reports.failing.page, view="routers")
    same(browser.table("Accuracy")[0][1], browser.text("#accuracy strong"), "a figure of the routers")


def every_view_is_whole_on_a_wider_screen(browser: Browser, reports: Reports) -> None:
    for width, shown in [(900, [reports.failing]), (1280, [*every_kind(reports), reports.first_release])]:
        browser.resize(width, 800)
        for report in shown:
            for where in views(browser, report):
                expect_it_to_fit(browser, f"{where} at {width} px: parts that scroll sideways")
                same(
                    re.findall(
                        r"NaN|undefined|Infinity|\[object|>false(?!.pos)", browser.each("main", "node.innerHTML")[0]
                    ),
                    [],
                    where,
                )


def luminance(colour: list[int]) -> float:
    linear = [value / 3294.6 if value <= 10 else ((value / 255 + 0.055) / 1.055) ** 2.4 for value in colour]
    return float(0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2])


def all_text_stands_out_from_its_background(browser: Browser, reports: Reports) -> None:
    for report in (reports.failing, reports.unchecked):
        for where in views(browser, report):
            for text, ink, paper in browser.run(COLOURS):
                darker, lighter = sorted([luminance(ink), luminance(paper)])
                assert (lighter + 0.05) / (darker + 0.05) >= LEAST_CONTRAST, f"{where}: {text!r} is {ink} on {paper}"
                same("dark" if luminance(paper) == darker else "light", browser.scheme, f"{where}: behind {text!r}")


def users_text_stays_text(browser: Browser, reports: Reports) -> None:
    report = reports.markup
    browser.resize(390, 800)
    for where in views(browser, report):
        same(browser.each("img, b, [onload], script", "node.tagName"), ["SCRIPT", "SCRIPT"], where)
        same(browser.each("html", "node.scrollWidth > node.clientWidth"), [False], f"{where}: scrolls sideways")
    browser.go(view="skills")
    browser.click("#pairs a")
    same(browser.each(".intent", "node.textContent"), [case["intent"] for case in report.record["cases"]])
    same([browser.place()["expected"], browser.place()["wrong"]], [MARKUP[0], MARKUP[3]], "names in the address")
    browser.go(view="skill", skill=MARKUP[3])
    same(browser.text("#sight blockquote"), MARKUP[2])


def ten_thousand_cases_make_a_small_document(browser: Browser, reports: Reports) -> None:
    report, started = reports.large, time.perf_counter()
    browser.open(report.page, view="cases")
    print(f"     {report.page.stat().st_size / 1e6:.1f} MB, open in {time.perf_counter() - started:.2f} s")
    browser.find("#search").send_keys("request 9999 ")
    same(browser.matches(), 1)
    browser.go(view="cases", open="9998")
    same(browser.each(".case[open]", "node.dataset.case"), ["9998"], "a link to a case far down")
    assert len(browser.each("*", "0")) <= MOST_ELEMENTS, "a link to a case far down"
    for where in views(browser, report):
        assert len(browser.each("*", "0")) <= MOST_ELEMENTS, where


def save_picture(browser: Browser, reports: Reports, file: Path) -> None:
    browser.resize(1200, 800)
    browser.open(reports.failing.page, open=str(reports.failing.record["baseline"]["broken"][0]["case"]))
    browser.run("document.documentElement.style.scrollbarGutter = 'auto'; scrollTo(0, 0)")
    browser.resize(1200, round(browser.each("#causes", "node.getBoundingClientRect().bottom")[0]) + 11)
    browser.driver.save_screenshot(file)


DARK_CHECKS = [all_text_stands_out_from_its_background]
CHECKS = [
    every_view_fits_a_phone,
    every_view_is_whole_on_a_wider_screen,
    all_text_stands_out_from_its_background,
    users_text_stays_text,
    ten_thousand_cases_make_a_small_document,
]
