#!/usr/bin/env python3
"""Use routeval's HTML report in headless Chromium, as a reader would.

    pip install playwright    # and have chromium on PATH, or name it in $CHROMIUM
    scripts/check_html.py --binary target/debug/routeval [--screenshot docs/images/report.png]

Exits 1 on a fault.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from playwright.sync_api import Browser, Page, sync_playwright

Json = dict[str, Any]
Check = Callable[[Page, Json], Iterator[str]]

EXAMPLE = Path(__file__).resolve().parent.parent / "fixtures" / "assistant"
MARKUP = [
    "</script><img src=x onerror=alert(1)>",
    "<!--<script>",
    "</noscript></title><svg onload=alert(2)><b>",
    "line\u2028break &amp; {{data}} ${x} \\u003c",
    "__proto__",
    "\u202eright to left " + "long" * 300,
]
# However many cases and skills there are, the page shows a part of them at a time.
MOST_ELEMENTS = 3000


def routeval(binary: Path, folder: Path, *arguments: str) -> str:
    done = subprocess.run([binary, *arguments], cwd=folder, capture_output=True, encoding="utf-8", check=False)
    if done.returncode not in (0, 1):
        sys.exit(done.stderr)
    return done.stdout


def record_of(binary: Path, library: Path) -> Json:
    record: Json = json.loads(routeval(binary, library.parent, "run", library.name, "--privacy=off", "--format=json"))
    return record


def write_library(folder: Path, skills: dict[str, str], cases: list[tuple[str, str | None]]) -> Path:
    for name, description in skills.items():
        (folder / "skills" / name).mkdir(parents=True)
        text = f"---\ndescription: {description}\ntriggers: [{description}]\n---\n"
        (folder / "skills" / name / "SKILL.md").write_text(text)
    lines = (json.dumps({"intent": intent, "expected_skill": skill}) + "\n" for intent, skill in cases)
    (folder / "routing-eval.jsonl").write_text("".join(lines))
    return folder


def large_library(folder: Path) -> Path:
    """300 skills and 10,000 cases, a third of which go astray."""
    skills = {f"skill-number-{n}": f"topic{n} subject{n}" for n in range(300)}
    meant = [n % 300 if n % 3 else n * n % 299 for n in range(10_000)]
    cases: list[tuple[str, str | None]] = [
        (f"request {n} about topic{topic} subject{topic}", f"skill-number-{n % 300}") for n, topic in enumerate(meant)
    ]
    return write_library(folder, skills, cases)


def record_with_markup(binary: Path, folder: Path) -> Json:
    """Markup in intents, and in the names of skills, files and routers, which a file system might refuse."""
    cases: list[tuple[str, str | None]] = [(f"{intent} rain", "SKILL-ONE") for intent in MARKUP]
    text = json.dumps(record_of(binary, write_library(folder, {"SKILL-ONE": "gifts", "SKILL-TWO": "rain"}, cases)))
    for name, markup in zip(["SKILL-ONE", "fuzzy", "routing-eval.jsonl", "SKILL-TWO"], MARKUP, strict=False):
        text = text.replace(name, json.dumps(markup)[1:-1])
    record: Json = json.loads(text)
    record["library"]["path"] = MARKUP[2]
    return record


def matches(page: Page) -> int:
    return int(page.inner_text("#matches").split()[0].replace(",", ""))


def figure_faults(page: Page, record: Json) -> Iterator[str]:
    if page.inner_text(".badge") != ("PASS" if record["gate"]["passed"] else "FAIL"):
        yield "the verdict is not the gate's"
    for index, router in enumerate(record["routers"]):
        shown = page.locator("#routers tbody strong").nth(index).inner_text()
        if abs(float(shown.rstrip("%")) - 100 * router["metrics"]["accuracy"]) > 0.1:
            yield f"{router['name']} shows an accuracy of {shown}"
        page.select_option("#case-router", str(index))
        for outcome, cases in router["metrics"]["outcomes"].items():
            page.select_option("#outcome", outcome.replace("_", " "))
            if matches(page) != cases:
                yield f"{router['name']} has {cases} cases of {outcome}, and the filter finds {matches(page)}"
    page.select_option("#outcome", "any")
    if page.locator("#cost-chart .dot").count() != len(record["routers"]):
        yield "a router is missing from the chart of tokens"
    if any(word in page.inner_html("main") for word in ("NaN", "undefined", "[object")):
        yield "a figure is not a number"
    if (elements := page.locator("*").count()) > MOST_ELEMENTS:
        yield f"the page has {elements} elements"


def keyboard_faults(page: Page, record: Json) -> Iterator[str]:
    case = record["cases"][-1]
    page.keyboard.press("/")
    page.keyboard.insert_text(f"{case['intent']} {case['file']}:{case['line']}".upper())
    for _ in range(4):
        page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    page.wait_for_selector(".case[open] .answers")
    if page.text_content(".case[open] .intent") != case["intent"]:
        yield "a search does not lead to its case"
    if page.locator(".answers > div").count() != len(record["routers"]):
        yield "an open case lacks a router"
    before = page.inner_text("#curve-readout")
    for key in ("Home", "End"):
        page.press("#curve-threshold", key)
    if page.is_enabled("#curve-threshold") and page.inner_text("#curve-readout") == before:
        yield "the threshold does not move"
    page.select_option("#confusion-router", "1")
    page.press("#pairs button >> nth=0", "Enter")
    if matches(page) != record["routers"][1]["metrics"]["confusions"][0]["cases"]:
        yield "a confused pair does not lead to its cases"
    page.press("#skill-filter", "Enter")
    if len(record["cases"]) > 100:
        page.press("#case-list .more", "Enter")
        if page.locator(".case").count() != 100 or page.locator(".case > summary:focus").count() != 1:
            yield "more cases do not appear, or do not take the focus"


def markup_faults(page: Page, record: Json) -> Iterator[str]:
    for summary in page.locator("summary").all():
        summary.click()
    page.wait_for_selector(".case:last-child .answers")
    if page.locator(".intent").all_text_contents() != [case["intent"] for case in record["cases"]]:
        yield "an intent changed"
    if any(MARKUP[index] not in str(page.text_content("#pairs")) for index in (0, 3)):
        yield "a skill's name changed"
    if page.locator("img, b, [onload]").count() > 0 or page.locator("script").count() != 2:
        yield "text became markup"


def layout_faults(page: Page, _record: Json) -> Iterator[str]:
    for width in (360, 900, 1280):
        page.set_viewport_size({"width": width, "height": 800})
        if page.evaluate("document.documentElement.scrollWidth") > width:
            yield f"the page scrolls sideways at {width} pixels"
    background = "getComputedStyle(document.body).backgroundColor"
    light = page.evaluate(background)
    page.emulate_media(color_scheme="dark")
    if page.evaluate(background) == light:
        yield "there is no dark scheme"


def visit(browser: Browser, file: Path, record: Json, checks: list[Check]) -> list[str]:
    faults: list[str] = []
    page = browser.new_page(offline=True)
    page.on("pageerror", lambda error: faults.append(f"script error: {error}"))
    page.on("console", lambda message: faults.append(f"console: {message.text}"))
    page.on(
        "request", lambda request: None if request.url == file.as_uri() else faults.append(f"fetched {request.url}")
    )
    started = time.perf_counter()
    page.goto(file.as_uri())
    if not faults:
        page.wait_for_selector(".case")
        seconds, megabytes = time.perf_counter() - started, file.stat().st_size / 1e6
        print(f"{file.stem}: {len(record['cases']):,} cases, {megabytes:.1f} MB, open in {seconds:.2f} s")
        faults += [fault for check in checks for fault in check(page, record)]
    page.close()
    return [f"{file.stem}: {fault}" for fault in faults]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--binary", type=Path, required=True)
    parser.add_argument("--screenshot", type=Path, help="save a picture of the example library's report")
    parser.add_argument("libraries", type=Path, nargs="*", metavar="LIBRARY", help="more libraries to try")
    args = parser.parse_args()
    binary = args.binary.resolve()
    chromium = os.environ.get("CHROMIUM") or shutil.which("chromium") or shutil.which("google-chrome")
    if not chromium:
        sys.exit("Install Chromium, or name it in $CHROMIUM.")
    usual: list[Check] = [figure_faults, keyboard_faults, layout_faults]
    faults = []
    with tempfile.TemporaryDirectory() as name, sync_playwright() as playwright:
        scratch = Path(name).resolve()
        libraries = [EXAMPLE, large_library(scratch / "large"), *(path.resolve() for path in args.libraries)]
        subjects = [(library.name, record_of(binary, library), usual) for library in libraries]
        subjects.append(("markup", record_with_markup(binary, scratch / "markup"), [markup_faults, layout_faults]))
        browser = playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu", "--disable-quic"])
        for subject, record, checks in subjects:
            (scratch / "record.json").write_text(json.dumps(record))
            routeval(binary, scratch, "report", "record.json", "--output", f"html={subject}.html")
            faults += visit(browser, scratch / f"{subject}.html", record, checks)
        if args.screenshot:
            routeval(binary, EXAMPLE.parent.parent, "run", "fixtures/assistant", f"--output=html={scratch}/shot.html")
            page = browser.new_page(viewport={"width": 1180, "height": 800})
            page.goto((scratch / "shot.html").as_uri())
            height = page.evaluate("document.getElementById('confusion').offsetTop")
            page.screenshot(
                path=args.screenshot, full_page=True, clip={"x": 0, "y": 0, "width": 1180, "height": height}
            )
    print("\n".join(faults) or "no faults")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
