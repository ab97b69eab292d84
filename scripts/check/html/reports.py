"""The runs that the checks look at. Each is made once, for both browsers."""

import copy
import json
import os
import re
import shutil
import subprocess
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from scripts.common.command import ROOT

Json = dict[str, Any]

FIXTURES = ROOT / "fixtures"
MARKUP = [
    "</script><img src=x onerror=alert(1)>",
    "<!--<script>",
    "</noscript></title><svg onload=alert(2)><b>",
    "line\u2028break &amp; {{data}} ${x} \\u003c #a=b&view=c %",
    "__proto__",
    "\u202eright to left " + "long" * 300,
]


@dataclass
class Report:
    page: Path
    record: Json

    @property
    def gated(self) -> str:
        return str(self.record["gate"]["router"])

    def metrics(self, router: str) -> Json:
        return next(dict(each["metrics"]) for each in self.record["routers"] if each["name"] == router)


def write_library(folder: Path, skills: dict[str, str], cases: Sequence[tuple[str, str | None]]) -> Path:
    for name, description in skills.items():
        (folder / "skills" / name).mkdir(parents=True)
        text = f"---\nname: {name}\ndescription: {description}\ntriggers: [{description}]\n---\n"
        (folder / "skills" / name / "SKILL.md").write_text(text)
    lines = (json.dumps({"intent": intent, "expected_skill": skill}) + "\n" for intent, skill in cases)
    (folder / "routing-eval.jsonl").write_text("".join(lines))
    return folder


def edit(file: Path, old: str, new: str) -> None:
    text = file.read_text()
    assert old in text, f"{file} no longer holds {old!r}"
    file.write_text(text.replace(old, new, 1))


class Model(BaseHTTPRequestHandler):
    """Stands in for a model: it picks the skill that a request's last word names."""

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        choice = {"message": {"content": request["messages"][1]["content"].split()[-1]}, "finish_reason": "stop"}
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps({"choices": [choice]}).encode())

    def log_message(self, *_: Any) -> None:
        pass


@contextmanager
def model() -> Iterator[str]:
    with ThreadingHTTPServer(("127.0.0.1", 0), Model) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/v1"
        server.shutdown()


class Reports:
    def __init__(self, binary: Path, scratch: Path, libraries: list[Path]) -> None:
        self.binary, self.scratch, self.libraries = binary, scratch, libraries
        self.at_thresholds: dict[str, Json] = {}

    def routeval(self, folder: Path, *arguments: str) -> str:
        environment = {"PATH": os.environ["PATH"], "HOME": str(self.scratch / "home")}
        done = subprocess.run(
            [self.binary, *arguments], cwd=folder, env=environment, capture_output=True, encoding="utf-8", check=False
        )
        assert done.returncode in (0, 1), done.stderr
        return done.stdout

    def made(self, name: str, folder: Path, *arguments: str) -> Report:
        page = self.scratch / f"{name}.html"
        return Report(page, json.loads(self.routeval(folder, *arguments, "--format=json", f"--output=html={page}")))

    def saved(self, name: str, record: Json) -> Report:
        (self.scratch / f"{name}.json").write_text(json.dumps(record))
        self.routeval(self.scratch, "report", f"{name}.json", f"--output=html={name}.html")
        return Report(self.scratch / f"{name}.html", record)

    def example(self, name: str) -> Path:
        return Path(shutil.copytree(FIXTURES / "assistant", self.scratch / name))

    @cached_property
    def passing(self) -> Report:
        return self.made("passing", self.example("passing"), "run")

    def record_with(self, settings: str) -> Json:
        """The run of `passing` under other settings."""
        if settings not in self.at_thresholds:
            file = self.scratch / f"settings-{threading.get_ident()}.toml"
            file.write_text(settings)
            arguments = ["run", f"--config={file}", "--router=bm25,fuzzy", "--privacy=off", "--format=json"]
            self.at_thresholds[settings] = json.loads(self.routeval(self.scratch / "passing", *arguments))
        return self.at_thresholds[settings]

    @cached_property
    def failing(self) -> Report:
        """An edit that breaks, fixes, adds and removes cases, and a line that cannot be read."""
        skills = self.example("failing") / "skills"
        edit(skills / "calendar/SKILL.md", "triggers:\n", 'triggers:\n  - "remind me"\n  - "my afternoon"\n')
        cases = skills / "routing-eval.jsonl"
        edit(cases, "you remind me of my old maths teacher", "you remind me of my aunt")
        added = [
            {"intent": "set a reminder to water the ferns", "expected_skill": "reminders", "origin": "mined"},
            {"intent": "did the parcel leave the depot", "expected_skill": "package-tracker", "origin": "generated"},
        ]
        cases.write_text(cases.read_text() + "".join(f"{json.dumps(case)}\n" for case in added) + '{"intent": "oops\n')
        return self.made("failing", skills.parent, "run")

    @cached_property
    def limited(self) -> Report:
        """It fails every limit."""
        floors = ["--min-accuracy=0.9", "--min-paraphrase-accuracy=0.9", "--min-recall=0.4"]
        ceilings = ["--max-false-positive-rate=0", "--max-tokens=100"]
        record = self.routeval(
            self.example("limited"), "run", "--router=bm25", "--format=json", "--output=json=r.json", *floors, *ceilings
        )
        return self.saved("limited", json.loads(record))

    @cached_property
    def unchecked(self) -> Report:
        """A check with no cases, of a Claude Code library in which a description is over the agent's limit."""
        descriptions = {
            "tides": "Tide tables for a harbour. " * 70,
            "recipes": "Dessert recipes",
            "cakes": "Dessert recipes",
        }
        folder = write_library(self.scratch / "unchecked/.claude", descriptions, [])
        (folder / "routing-eval.jsonl").unlink()
        return self.made("unchecked", folder.parent, "check")

    @cached_property
    def harmed(self) -> Report:
        """A check after one skill has taken another's description."""
        skills = self.example("harmed") / "skills"
        clone = (skills / "weather/SKILL.md").read_text().replace("name: weather", "name: forecast")
        (skills / "forecast").mkdir()
        (skills / "forecast/SKILL.md").write_text(clone)
        return self.made("harmed", skills.parent, "check")

    @cached_property
    def answered(self) -> Report:
        """A check with a model's stored answers, and a case that it was never asked."""
        skills = {"tides": "Tide tables for a harbour", "recipes": "Dessert recipes"}
        picks = ["tides", "tides", "recipes", "none"]
        cases = [(f"high water {n} {pick}", "tides") for n, pick in enumerate(picks)] + [("pudding recipes", "recipes")]
        folder = write_library(self.scratch / "answered", skills, cases)
        with model() as url:
            (folder / "routeval.toml").write_text(f"[router.llm]\nurl = '{url}'\nmodel = 'tiny'\n")
            self.routeval(
                folder, "run", "--router=llm", "--output=html=../ungated.html", "--output=json=../ungated.json"
            )
        with (folder / "routing-eval.jsonl").open("a") as file:
            file.write('{"intent": "a cake", "expected_skill": "recipes"}\n')
        return self.made("answered", folder, "check")

    @cached_property
    def outdated(self) -> Report:
        """The same after an edit that stales the answers."""
        assert self.answered
        edit(self.scratch / "answered/skills/tides/SKILL.md", "Tide tables", "Times of high water")
        return self.made("outdated", self.scratch / "answered", "check")

    @cached_property
    def ungated(self) -> Report:
        """The run that asked the model, with no baseline or limit to hold its answers to."""
        assert self.answered
        return Report(self.scratch / "ungated.html", json.loads((self.scratch / "ungated.json").read_text()))

    @cached_property
    def hooked(self) -> Report:
        """The record of `answered` as if an agent had answered, and again with the hook, which mends one miss."""
        record = copy.deepcopy(self.answered.record)
        [plain] = record["answers"]
        for answer in filter(None, plain["outcomes"]):
            answer["ending"] = {"kind": "loaded", "after": 2} if answer["fired"] else {"kind": "out_of_replies"}
        hooked = copy.deepcopy(plain) | {"router": "llm+hook"}
        next(answer for answer in hooked["outcomes"] if not answer["fired"]).update(outcome="pass", fired=["tides"])
        record["answers"].append(hooked)
        record["cost"]["hook"]["offers"]["everyday"] = {"count": 1, "of": 8, "rate": 0.125}
        return self.saved("hooked", record)

    @cached_property
    def mixed(self) -> Report:
        """Skills that read alike and a subagent, with mined and generated cases, one of which has earlier turns."""
        skills = {"tides": "Tide tables for a harbour"} | dict.fromkeys(["bakes", "cakes", "pies"], "Dessert recipes")
        folder = write_library(self.scratch / "mixed/.claude", skills, []).parent
        (folder / ".claude/routing-eval.jsonl").unlink()
        (folder / ".claude/agents").mkdir()
        (folder / ".claude/agents/pilot.md").write_text("---\nname: pilot\ndescription: Steers ships to port\n---\n")
        turns = [{"role": "user", "text": "we sail at dawn"}, {"role": "assistant", "text": "Shall I look it up?"}]
        cases: list[Json] = [
            {"intent": "what\u2019s the tide in the harbour", "expected_skill": "tides", "origin": "mined"},
            {"intent": "yes please", "expected_skill": "tides", "origin": "mined", "before": turns},
            {"intent": "the harbour has a dessert shop", "expected_skill": "pies", "origin": "generated"},
            {"intent": "steer this ship to port", "expected_skill": "agent:pilot"},
        ]
        (folder / "routing-eval.jsonl").write_text("".join(f"{json.dumps(case)}\n" for case in cases))
        return self.made("mixed", folder, "check")

    @cached_property
    def tools(self) -> Report:
        """An MCP server's list of tools."""
        (self.scratch / "tools").mkdir()
        folder = write_library(self.scratch / "tools", {}, [("deliver an email", "send_mail")])
        described = {"send_mail": "Write and deliver an email.", "forecast": "Report rain and wind."}
        tools = [{"name": name, "description": text, "inputSchema": {}} for name, text in described.items()]
        (folder / "tools.json").write_text(json.dumps({"tools": tools}, indent=2))
        return self.made("tools", folder, "run", "tools.json")

    @cached_property
    def cloned(self) -> Report:
        """A check that fails on a harm alone, since a skill was copied after the baseline."""
        described = (
            "Tide tables and high water for a harbour. Gives currents, depths, moon phases, sunrise, lock hours, "
            "bridge clearances, buoys, beacons, anchorages, moorings, ferry crossings and pilot stations"
        )
        skills = {"almanac": described, "recipes": "Dessert recipes and baking times"}
        requests = ["high water in the harbour", "tables for today", "high water tables", "harbour tables"]
        folder = write_library(self.scratch / "cloned", skills, [(request, "almanac") for request in requests])
        for file in folder.glob("skills/*/SKILL.md"):
            file.write_text(re.sub("triggers:.*\n", "", file.read_text()))
        self.routeval(folder, "accept")
        shutil.copytree(folder / "skills/almanac", folder / "skills/yonder")
        edit(folder / "skills/yonder/SKILL.md", "name: almanac", "name: yonder")
        return self.made("cloned", folder, "check")

    @cached_property
    def cut(self) -> Report:
        """One case needs words that the agent's limit cuts, and one ends in an error under every router."""
        skills = {"tides": "Tables for a harbour. " * 80 + "Neap and spring", "recipes": "Dessert recipes"}
        folder = write_library(self.scratch / "cut", skills, [("neap and spring", "tides")])
        with (folder / "routing-eval.jsonl").open("a") as file:
            file.write('{"intent": "a cake", "not_skills": ["gone"]}\n')
        return self.made(
            "cut", folder, "run", "--as-seen", "--runtime=claude-code", "--router=bm25,fuzzy", "--max-tokens=10"
        )

    @cached_property
    def first_release(self) -> Report:
        return self.saved("first-release", json.loads((FIXTURES / "formats/record-v1.json").read_text()))

    @cached_property
    def large(self) -> Report:
        """300 skills and 10,000 cases, a third of which go astray."""
        skills = {f"skill-number-{n}": f"topic{n} subject{n}" for n in range(300)}
        meant = [n % 300 if n % 3 else n * n % 299 for n in range(10_000)]
        cases = [(f"request {n} about topic{to} subject{to}", f"skill-number-{n % 300}") for n, to in enumerate(meant)]
        folder = write_library(self.scratch / "large", skills, cases)
        record = self.routeval(folder, "run", "--privacy=off", "--format=json", "--output=json=r.json")
        return self.saved("large", json.loads(record))

    @cached_property
    def markup(self) -> Report:
        """Markup in intents and descriptions, and in names that a file system might refuse."""
        skills = {"SKILL-ONE": "gifts", "SKILL-TWO": "rain"}
        folder = write_library(self.scratch / "markup", skills, [(f"{text} rain", "SKILL-ONE") for text in MARKUP])
        text = self.routeval(folder, "run", "--privacy=off", "--format=json", "--output=json=r.json")
        for name, markup in zip(
            ["SKILL-ONE", "fuzzy", "routing-eval.jsonl", "SKILL-TWO", "gifts"], MARKUP, strict=False
        ):
            text = text.replace(name, json.dumps(markup)[1:-1])
        record = json.loads(text)
        record["library"]["path"] = record["skills"][1]["description"] = MARKUP[2]
        return self.saved("markup", record)

    @cached_property
    def others(self) -> list[Report]:
        """The libraries that the command line names."""
        return [self.made(f"other-{n}", path, "run", "--privacy=off") for n, path in enumerate(self.libraries)]
