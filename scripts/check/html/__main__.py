"""Use routeval's HTML page in headless Chromium and Firefox, as a reader would.

    pip install selenium    # and have chromium, chromedriver, firefox-esr and geckodriver on PATH
    python3 -m scripts.check.html --binary target/debug/routeval [--screenshot docs/images/report.png]

$CHROMIUM and $FIREFOX name browsers that are elsewhere. Exits 1 on a fault.
"""

import argparse
import sys
import tempfile
import time
import traceback
from collections.abc import Callable
from pathlib import Path

from selenium.common.exceptions import WebDriverException

from . import figures, layout, paths
from .browser import BROWSERS, Browser
from .reports import Reports

Check = Callable[[Browser, Reports], None]

CHECKS: dict[str, list[Check]] = {
    "light": [*figures.CHECKS, *paths.CHECKS, *layout.CHECKS],
    "dark": [*layout.DARK_CHECKS],
}


def passes(check: Check, browser: Browser, reports: Reports) -> bool:
    started, fault = time.perf_counter(), ""
    try:
        browser.resize(1280, 800)
        check(browser, reports)
        browser.expect_no_errors()
    except (AssertionError, LookupError, ValueError, WebDriverException):
        fault = traceback.format_exc()
        browser.errors.clear()
    print(f"{'FAIL' if fault else 'ok':4} {browser.name}: {check.__name__} ({time.perf_counter() - started:.1f} s)")
    print(fault, end="", flush=True)
    return not fault


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--binary", type=Path, required=True)
    parser.add_argument("--browser", choices=BROWSERS, action="append", help="only this one; repeatable")
    parser.add_argument("--only", default="", metavar="TEXT", help="only the checks with this in their names")
    parser.add_argument("--screenshot", type=Path, help="check nothing, and save a picture of a failing run's page")
    parser.add_argument("libraries", type=Path, nargs="*", metavar="LIBRARY", help="more libraries to try")
    args = parser.parse_args()
    results = []
    with tempfile.TemporaryDirectory() as scratch:
        reports = Reports(args.binary.resolve(), Path(scratch).resolve(), [path.resolve() for path in args.libraries])
        if args.screenshot:
            with Browser("chromium", "light") as browser:
                layout.save_picture(browser, reports, args.screenshot)
            return 0
        for name in args.browser or BROWSERS:
            for scheme, checks in CHECKS.items():
                if wanted := [check for check in checks if args.only in check.__name__]:
                    with Browser(name, scheme) as browser:
                        results += [passes(check, browser, reports) for check in wanted]
    print(f"{sum(results)} of {len(results)} checks passed")
    return 0 if results and all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
