"""Chromium and Firefox behind one small interface."""

import os
import shutil
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, Self
from urllib.parse import parse_qsl, urlencode, urlsplit

from selenium import webdriver
from selenium.webdriver.common.by import By
from selenium.webdriver.support.select import Select

BROWSERS = ["chromium", "firefox"]
PATIENCE_SECONDS = 10

CHROMIUM_FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--disable-dev-shm-usage",
    "--disable-background-networking",
    "--disable-component-update",
    "--hide-scrollbars",
]

# Runs before the page's own script, and is not held to its policy.
REPORT_VIOLATIONS = (
    "() => addEventListener('securitypolicyviolation', (event) => console.error(event.violatedDirective))"
)


def same(shown: object, expected: object, what: object = "") -> None:
    assert shown == expected, f"{what}: the page has {shown!r}, and should have {expected!r}"


def program(*names: str) -> str:
    found = next(filter(None, map(shutil.which, filter(None, names))), None)
    return found or sys.exit(f"Install {names[-1]}: it is not on PATH.")


def chromium(scheme: str) -> Any:
    options = webdriver.ChromeOptions()
    options.binary_location = program(os.environ.get("CHROMIUM", ""), "google-chrome", "chromium")
    options.enable_bidi = True
    is_root = hasattr(os, "geteuid") and os.geteuid() == 0
    for flag in CHROMIUM_FLAGS + ["--no-sandbox"] * is_root:
        options.add_argument(flag)
    driver = webdriver.Chrome(options, webdriver.ChromeService(program("chromedriver")))
    driver.execute_cdp_cmd(
        "Emulation.setEmulatedMedia", {"features": [{"name": "prefers-color-scheme", "value": scheme}]}
    )
    return driver


def firefox(scheme: str) -> Any:
    options = webdriver.FirefoxOptions()
    options.binary_location = program(os.environ.get("FIREFOX", ""), "firefox", "firefox-esr")
    options.enable_bidi = True
    options.add_argument("--headless")
    options.set_preference("layout.css.prefers-color-scheme.content-override", 0 if scheme == "dark" else 1)
    return webdriver.Firefox(options, webdriver.FirefoxService(program("geckodriver")))


class Browser:
    def __init__(self, name: str, scheme: str) -> None:
        self.name, self.scheme = name, scheme
        self.driver = {"chromium": chromium, "firefox": firefox}[name](scheme)
        self.errors: list[str] = []
        self.driver.script.add_javascript_error_handler(lambda entry: self.errors.append(entry.text))
        self.driver.script.add_console_message_handler(lambda entry: self.errors.append(entry.text))
        self.driver.script.add_preload_script(REPORT_VIOLATIONS)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.driver.quit()

    def expect_no_errors(self) -> None:
        same(self.errors, [], "errors and console messages")

    def resize(self, width: int, height: int) -> None:
        size = {"width": width, "height": height}
        self.driver.browsing_context.set_viewport(context=self.driver.current_window_handle, viewport=size)

    def open(self, page: Path, **place: str) -> None:
        """Loads the page afresh, as a shared link does."""
        self.leave()
        self.driver.get(f"{page.as_uri()}#{urlencode(place)}")

    def leave(self) -> None:
        self.driver.get("about:blank")

    def go(self, **place: str) -> None:
        """Edits the address of the open page."""
        self.run(
            "history.replaceState(null, '', arguments[0]); dispatchEvent(new Event('popstate'))", f"#{urlencode(place)}"
        )

    def place(self) -> dict[str, str]:
        return dict(parse_qsl(urlsplit(self.driver.current_url).fragment))

    def run(self, script: str, *arguments: object) -> Any:
        return self.driver.execute_script(script, *arguments)

    def each(self, selector: str, expression: str) -> list[Any]:
        """`expression` of each `node` that matches."""
        return list(
            self.run(f"return [...document.querySelectorAll(arguments[0])].map((node) => {expression})", selector)
        )

    def texts(self, selector: str) -> list[str]:
        return [" ".join(text.split()) for text in self.each(selector, "node.innerText")]

    def text(self, selector: str) -> str:
        texts = self.texts(selector)
        assert texts, f"the page has no {selector}"
        return texts[0]

    def rows(self, selector: str) -> list[list[str]]:
        """The texts of each match's children, without the drawings among them."""
        rows = self.each(
            selector, "[...node.querySelectorAll(':scope > :not(.drawing, .track)')].map((cell) => cell.innerText)"
        )
        return [[" ".join(cell.split()) for cell in row] for row in rows]

    def table(self, label: str) -> list[list[str]]:
        return self.rows(f'table[aria-label="{label}"] tbody tr')

    def show_all(self) -> None:
        self.run("for (let more; (more = document.querySelector('.more:not([hidden])')); ) more.click()")

    def find(self, selector: str) -> Any:
        return self.driver.find_element(By.CSS_SELECTOR, selector)

    def click(self, selector: str) -> None:
        self.find(selector).click()

    def choose(self, key: str, value: str) -> None:
        Select(self.find(f"#choose-{key}")).select_by_value(value)

    def value(self, selector: str) -> str:
        return str(self.each(selector, "node.value")[0])

    def press(self, *keys: str) -> None:
        """Types into whatever has the focus."""
        webdriver.ActionChains(self.driver, duration=0).send_keys(*keys).perform()

    def has_focus(self, selector: str) -> bool:
        return bool(self.run("return document.activeElement.matches(arguments[0])", selector))

    def matches(self) -> int:
        return int(self.text("#matches").split()[0].replace(",", ""))

    def until(self, read: Callable[[], object], expected: object, what: str) -> None:
        """For what follows Back, which a browser carries out in its own time."""
        deadline = time.monotonic() + PATIENCE_SECONDS
        while read() != expected and time.monotonic() < deadline:
            time.sleep(0.05)
        same(read(), expected, what)
