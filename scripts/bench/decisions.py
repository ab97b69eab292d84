"""Measures the decisions file with scripted models: what an edit stales, and how the verdict bears noise.

Both are simulations. `hybrid` stands in for the model in the first, and a seeded coin in the second.
"""

import argparse
import json
import random
import shutil
import statistics
import subprocess
import tempfile
import threading
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from scripts.common.command import ROOT

NOISE = 0.05

# A label, the first skill's recall after the change, and whether its misses vary from call to call.
Row = tuple[str, float, bool]
MANY_CASES: list[Row] = [
    ("An unchanged library", 0.9, False),
    ("Recall falls from 90% to 50%, on fixed cases", 0.5, False),
    ("Recall falls from 90% to 50%, drawn anew at each call", 0.5, True),
]
ONE_CASE: list[Row] = [
    ("An unchanged library of 50 skills with one case each", 0.9, False),
    ("One of those skills no longer loads", 0.0, False),
]


class Model(ThreadingHTTPServer):
    """An OpenAI-style endpoint on loopback that answers by `script`."""

    request_queue_size = 64

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.script: Callable[[str], str] = lambda _: "none"
        threading.Thread(target=self.serve_forever, daemon=True).start()


class Handler(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        assert isinstance(self.server, Model)
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        message = {"content": self.server.script(request["messages"][-1]["content"])}
        body = json.dumps({"choices": [{"message": message, "finish_reason": "stop"}]}).encode()
        self.send_response(200)
        self.send_header("content-length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_: object) -> None:
        pass


class Library:
    def __init__(self, binary: Path, folder: Path, model: Model) -> None:
        self.binary, self.folder = binary, folder
        url = f"http://127.0.0.1:{model.server_port}/v1"
        self.write(
            "routeval.toml",
            f"[privacy]\nmode = 'off'\n[runtime]\nname = 'claude-code'\n[router.llm]\nurl = '{url}'\nmodel = 'scripted'\ncache = false\n",
        )

    def write(self, name: str, text: str) -> None:
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / name).write_text(text, encoding="utf-8")

    def lay(self, skills: dict[str, str | None]) -> None:
        for name, text in skills.items():
            if text is None:
                shutil.rmtree(self.folder / "skills" / name, ignore_errors=True)
            else:
                self.write(f"skills/{name}/SKILL.md", text)

    def run(self, *arguments: str) -> subprocess.CompletedProcess[str]:
        command = [str(self.binary), *arguments]
        done = subprocess.run(command, cwd=self.folder, capture_output=True, text=True, check=False)
        if done.returncode > 1:
            raise SystemExit(done.stderr)
        return done

    def json(self, *arguments: str) -> Any:
        return json.loads(self.run(*arguments, "--format", "json").stdout)

    def hybrid(self) -> dict[str, tuple[str, str]]:
        """Each case's id, with its intent and what `hybrid` fires on the listing."""
        cases = self.json("run", "--router", "hybrid", "--as-seen")["cases"]
        return {case["id"]: (case["intent"], ", ".join(case["results"]["hybrid"]["fired"]) or "none") for case in cases}


def staleness(binary: Path, data: Path, model: Model) -> str:
    edits = [json.loads(line) for line in (data / "edits/uipath.jsonl").read_text(encoding="utf-8").splitlines()]
    fixtures = (data / "uipath/routing-eval.jsonl").read_text(encoding="utf-8").splitlines()
    fresh, changed, caught = [], 0, 0
    for edit in (edit for edit in edits if edit["kind"] == "merged"):
        with tempfile.TemporaryDirectory() as scratch:
            library = Library(binary, Path(scratch), model)
            library.lay(
                {file.parent.name: file.read_text(encoding="utf-8") for file in data.glob("uipath/skills/*/SKILL.md")}
            )
            library.lay(edit["before"])
            present = {None, *(folder.name for folder in (library.folder / "skills").iterdir())}
            library.write(
                "routing-eval.jsonl",
                "\n".join(line for line in fixtures if json.loads(line).get("expected_skill") in present),
            )
            before = library.hybrid()
            model.script = dict(before.values()).__getitem__
            library.run("run", "--router", "llm")
            library.lay(edit["after"])
            moved = {case for case, answer in library.hybrid().items() if before[case] != answer}
            stale = set(library.json("check", "--router", "bm25")["answers"][0]["stale_cases"])
            fresh.append(1 - len(stale) / len(before))
            changed, caught = changed + len(moved), caught + len(moved & stale)
    return (
        f"| Answers left fresh by the median of {len(fresh)} merged edits | {statistics.median(fresh):.1%} |\n"
        f"| Answers that change under `hybrid`, and are marked stale | {caught / changed:.1%} ({caught} of {changed}) |\n"
    )


def noise(binary: Path, model: Model, runs: int, skills: int, cases_a_skill: int, rows: list[Row]) -> str:
    names, coin = [f"skill-{number}" for number in range(skills)], random.Random(1)

    def scripted(recall: float, varies: bool) -> Callable[[str], str]:
        """Only the first skill's recall is `recall`. It misses the same cases each time, unless it `varies`."""

        def answer(intent: str) -> str:
            skill, number = intent.split()
            if coin.random() < NOISE:
                return coin.choice([*names, "none"])
            draw = coin.random() if varies else int(number) / cases_a_skill
            return skill if draw < (recall if skill == names[0] else 0.9 if not varies else 1) else "none"

        return answer

    def failures(after: float, varies: bool) -> int:
        failed = 0
        for _ in range(runs):
            with tempfile.TemporaryDirectory() as scratch:
                library = Library(binary, Path(scratch), model)
                library.lay({name: f"---\ndescription: Does job {name}.\n---\n" for name in names})
                cases = (
                    {"intent": f"{name} {n}", "expected_skill": name} for name in names for n in range(cases_a_skill)
                )
                library.write("routing-eval.jsonl", "\n".join(map(json.dumps, cases)))
                model.script = scripted(0.9, varies)
                library.run("accept", "--router", "llm")
                model.script = scripted(after, varies)
                failed += library.run("run", "--router", "llm", "--fresh").returncode
        return failed

    return "".join(
        f"| {label}: runs that fail | {failures(after, varies)} of {runs} |\n" for label, after, varies in rows
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds uipath/ and edits/")
    parser.add_argument("--binary", type=Path, default=ROOT / "target/release/routeval")
    parser.add_argument("--runs", type=int, default=100, help="of each kind, with a noisy model")
    parser.add_argument("--only", choices=["staleness", "noise"])
    options = parser.parse_args()
    binary, model = options.binary.resolve(), Model()
    print("| Measure | Result |\n|---|--:|")
    if options.only != "noise":
        print(staleness(binary, options.data, model), end="", flush=True)
    if options.only != "staleness":
        print(noise(binary, model, options.runs, 10, 20, MANY_CASES), end="", flush=True)
        print(noise(binary, model, options.runs, 50, 1, ONE_CASE), end="")


if __name__ == "__main__":
    main()
