"""Time `routeval route` beside `node -e 0`, and exit 1 if a limit is passed. With libraries, also score its shortlist.

Example: python3 -m scripts.bench.route data/toole data/uipath

Times are whole processes on generated libraries, with a file of three cases beside each skill. A library given here has
a routing-eval.jsonl: half of its cases teach, and up to 300 of each sort from the other half are asked.
"""

import json
import os
import platform
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from scripts.common.command import ROOT, common_arguments, fail, find_binary
from scripts.common.generator import write_library
from scripts.common.results import table
from scripts.common.timing import HANDICAPS

# A warm call's time over that of `node -e 0`, by the number of skills.
LIMITS = {1_000: 0.5, 10_000: 2.0}
RUNS = 30
MOST_ASKED = 300
Case = dict[str, Any]


def seconds(command: Sequence[str]) -> float:
    start = time.perf_counter()
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - start


def read_cases(path: Path) -> list[Case]:
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines() if line.startswith("{")]


def write_cases(path: Path, cases: Sequence[Case]) -> None:
    path.write_text("".join(json.dumps(case) + "\n" for case in cases), encoding="utf-8")


def timed(binary: str, work: Path, skills: int) -> tuple[list[str], bool]:
    """A row of the table, and whether it is within its limit."""
    library, cache = work / f"library-{skills}", work / f"cache-{skills}"
    write_library(library, skills, [3 * skills])
    cases = read_cases(library / f"cases-{3 * skills}.jsonl")
    by_folder = defaultdict(list)
    for case in cases:
        by_folder[case["expected_skill"] or "."].append(case)
    for folder, own in by_folder.items():
        write_cases(library / "skills" / folder / "routing-eval.jsonl", own)
    os.environ["ROUTEVAL_CACHE_DIR"] = str(cache)
    time.sleep(0.1)

    def route(number: int) -> float:
        # Two parts and a refusal: the most that a typed request makes it do.
        first, second = (case["intent"] for case in cases[2 * number : 2 * number + 2])
        return seconds([binary, "route", f"{first}, then {second}, but don't wait", str(library)])

    cold = route(0)
    # In turn, so that a busy machine slows both alike.
    pairs = [(route(number), seconds(["node", "-e", "0"])) for number in range(RUNS)]
    warm, node = (statistics.median(times) for times in zip(*pairs, strict=True))
    with next(library.glob("skills/*/SKILL.md")).open("a", encoding="utf-8") as skill:
        skill.write("One more step.\n")
    size = sum(path.stat().st_size for path in cache.rglob("*") if path.is_file()) / 2**20
    row = [f"{skills:,}", f"{warm * 1e3:.1f}", f"{node * 1e3:.1f}", f"{warm / node:.2f}", str(LIMITS[skills])]
    return [*row, f"{cold:.2f}", f"{route(0):.2f}", f"{size:.0f}"], warm / node <= LIMITS[skills]


def expected(case: Case) -> set[str]:
    label = case.get("expected_skills") or case.get("expected_skill") or []
    return {label} if isinstance(label, str) else set(label)


def scored(binary: str, work: Path, library: Path, taught: bool) -> list[str]:
    cases = read_cases(library / "routing-eval.jsonl")
    # By the request, since one may stand in several cases.
    halves = [[case for case in cases if random.Random(case["intent"]).randrange(2) == half] for half in (0, 1)]
    examples = work / f"{library.name}-{taught}.jsonl"
    # A file of examples may not be empty.
    write_cases(examples, halves[0] if taught else [{"intent": "zqzq", "expected_skill": None}])
    random.Random(1).shuffle(halves[1])

    def offered(case: Case) -> set[str]:
        command = [binary, "route", "-", str(library), "--privacy", "off", "--format", "json"]
        request = case["intent"].encode()
        ran = subprocess.run([*command, "--examples", str(examples)], input=request, stdout=subprocess.PIPE, check=True)
        return {skill["id"] for skill in json.loads(ran.stdout)["skills"]}

    def ask(asked: list[Case]) -> list[tuple[set[str], set[str]]]:
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            return list(zip(map(expected, asked[:MOST_ASKED]), pool.map(offered, asked[:MOST_ASKED]), strict=True))

    def share(flags: list[bool]) -> str:
        return f"{statistics.mean(flags):.0%} of {len(flags)}" if flags else "-"

    real = ask([case for case in halves[1] if expected(case)])
    null = ask([case for case in halves[1] if not expected(case) and not case.get("not_skills")])
    return [
        library.name,
        f"{len(halves[0]) if taught else 0:,}",
        share([wanted <= found for wanted, found in real]),
        f"{statistics.mean(len(found) for _, found in real):.1f}",
        share([bool(found) for _, found in null]),
    ]


def main() -> int:
    parser = common_arguments(__doc__)
    parser.add_argument("libraries", nargs="*", type=Path, help="labelled libraries to score the shortlist on")
    arguments = parser.parse_args()
    if not shutil.which("node"):
        fail("node is not on PATH. Install it: its start is the yardstick.")
    binary = find_binary(arguments.binary)
    for name in HANDICAPS:
        os.environ.pop(name, None)
    with tempfile.TemporaryDirectory() as work:
        times = [timed(binary, Path(work), skills) for skills in LIMITS]
        scores = [scored(binary, Path(work), path, taught) for path in arguments.libraries for taught in (False, True)]
    node = subprocess.check_output(["node", "--version"], text=True).strip()
    header = [
        "Skills",
        "Warm ms",
        "`node -e 0` ms",
        "Ratio",
        "Limit",
        "First call s",
        "After a body edit s",
        "Index MiB",
    ]
    page = (
        "# Route results\n\n"
        f"Written by `python3 -m scripts.bench.route --write` on {os.cpu_count()} cores, {platform.system()}, "
        f"with Node {node}.\nIts `--help` gives the method. Warm times are medians of {RUNS}.\n\n"
        + table(header, [row for row, _ in times])
    )
    if scores:
        header = ["Library", "Cases taught", "Skill on offer", "Skills offered", "Null requests with an offer"]
        page += "\nThe shortlist's rule was set on these libraries.\n\n" + table(header, scores)
    print(page, end="")
    if arguments.write:
        (ROOT / "evals/route-results.md").write_text(page, encoding="utf-8")
    return 0 if all(is_within for _, is_within in times) else 1


if __name__ == "__main__":
    sys.exit(main())
