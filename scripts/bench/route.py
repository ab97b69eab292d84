"""Time the hook beside `node -e 0`, and exit 1 if a limit is passed.

Example: python3 -m scripts.bench.route

Times are whole processes on generated libraries, with a file of three cases beside each skill. Node runs in an empty
environment, as some variables triple its start. Each call of the hook opens a conversation and starts its background
check, which is the most that a prompt costs.
"""

import json
import os
import platform
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from scripts.common.command import ROOT, common_arguments, fail, find_binary
from scripts.common.generator import write_library
from scripts.common.results import table

# A warm hook's time over that of `node -e 0`, by the number of skills.
LIMITS = {1_000: 0.5, 10_000: 0.6}
LARGEST_INDEX_MIB = 40
RUNS = 30
Case = dict[str, Any]


def timed_run(command: Sequence[str], environment: dict[str, str], given: str = "") -> tuple[float, bytes]:
    """The seconds that it took, and what it printed."""
    start = time.perf_counter()
    ran = subprocess.run(command, check=True, env=environment, input=given.encode(), stdout=subprocess.PIPE)
    return time.perf_counter() - start, ran.stdout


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
    environment = {"ROUTEVAL_CACHE_DIR": str(cache), "HOME": str(work / "home")}
    time.sleep(0.1)

    def request(number: int) -> str:
        # Two parts and a refusal: the most that a typed request makes it do.
        first, second = (case["intent"] for case in cases[2 * number : 2 * number + 2])
        return f"{first}, then {second}, but don't wait"

    def route(number: int) -> float:
        return timed_run([binary, "route", request(number), str(library)], environment)[0]

    cold = route(0)
    size = sum(path.stat().st_size for path in cache.rglob("*") if path.is_file()) / 2**20
    routes_own = set(cache.rglob("lock"))
    subprocess.run([binary, "hook", "install", "codex"], cwd=library, env=environment, check=True, capture_output=True)
    (lock,) = set(cache.rglob("lock")) - routes_own
    offers = []

    def hook(number: int) -> float:
        # The lock's date says when the next check is due.
        os.utime(lock, (0, 0))
        event = json.dumps({"session_id": str(number), "cwd": str(library), "prompt": request(number)})
        took, offer = timed_run([binary, "hook", "codex"], environment, event)
        offers.append(offer)
        # The check must not slow down what is timed next.
        time.sleep(0.3)
        return took

    node_start = [shutil.which("node") or "node", "-e", "0"]
    # In turn, so that a busy machine slows all alike.
    rounds = [(hook(number), timed_run(node_start, {})[0], route(number)) for number in range(RUNS)]
    if not any(offers):
        fail("the hook offered nothing, so its time means nothing. Run `routeval hook status`.")
    warm, node, routed = (statistics.median(times) for times in zip(*rounds, strict=True))
    with next(library.glob("skills/*/SKILL.md")).open("a", encoding="utf-8") as skill:
        skill.write("One more step.\n")
    row = [f"{skills:,}", f"{warm * 1e3:.1f}", f"{node * 1e3:.1f}", f"{warm / node:.2f}", str(LIMITS[skills])]
    row += [f"{routed * 1e3:.1f}", f"{cold:.2f}", f"{route(0):.2f}", f"{size:.0f}"]
    return row, warm / node <= LIMITS[skills] and size <= LARGEST_INDEX_MIB


def main() -> int:
    parser = common_arguments(__doc__)
    arguments = parser.parse_args()
    if not shutil.which("node"):
        fail("node is not on PATH. Install it: its start is the yardstick.")
    binary = find_binary(arguments.binary)
    with tempfile.TemporaryDirectory() as work:
        times = [timed(binary, Path(work), skills) for skills in LIMITS]
    node = subprocess.check_output(["node", "--version"], text=True).strip()
    header = [
        "Skills",
        "Warm hook ms",
        "`node -e 0` ms",
        "Ratio",
        "Limit",
        "Warm `route` ms",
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
    print(page, end="")
    if arguments.write:
        (ROOT / "evals/route-results.md").write_text(page, encoding="utf-8")
    return 0 if all(is_within for _, is_within in times) else 1


if __name__ == "__main__":
    sys.exit(main())
