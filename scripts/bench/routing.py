"""Rerun the routing benchmarks of evals/routing.toml, and exit 1 if one misses its floor.

Example: python3 -m scripts.bench.routing DATA --only bm25 --write
"""

import json
import random
import re
import subprocess
import sys
import tempfile
import tomllib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from statistics import fmean
from typing import Any

from scripts.common.command import ROOT, common_arguments, data_set, fail, find_binary, no_examples
from scripts.common.generator import with_typo
from scripts.common.results import table, update_results

Case = dict[str, Any]


def with_typos(intent: str, typos: dict[str, int]) -> str:
    """Counts from the first long word, so that a short request gets a typo too."""
    rng = random.Random(f"{typos['seed']} {intent}")
    parts = re.split(rf"([^\W\d_]{{{typos['shortest_word']},}})", intent)
    for at in range(1, len(parts), 2 * typos["every"]):
        parts[at] = with_typo(parts[at], rng)
    return "".join(parts)


@dataclass
class Replay:
    """One router on one data set."""

    binary: str
    library: Path
    router: str
    typos: dict[str, int]

    def run(self, *flags: str) -> list[Case]:
        """The record's cases, each with this router's result."""
        command = [self.binary, "run", str(self.library), "--router", self.router]
        command += ["--privacy", "off", "--format", "json", *flags]
        done = subprocess.run(command, check=False, stdout=subprocess.PIPE)
        if done.returncode not in (0, 1):
            fail(f"`{' '.join(command)}` exited with {done.returncode}")
        cases = json.loads(done.stdout)["cases"]
        return [case | case["results"][self.router] for case in cases]

    @cached_property
    def cases(self) -> list[Case]:
        return self.run()

    @cached_property
    def positives(self) -> list[Case]:
        return [case for case in self.cases if case.get("expected_skill")]

    @cached_property
    def hits(self) -> list[Case]:
        return [case for case in self.positives if is_hit(case)]

    def positives_untaught(self) -> list[Case]:
        with tempfile.TemporaryDirectory() as folder:
            return [case for case in self.run(*no_examples(Path(folder))) if case.get("expected_skill")]

    def hits_with_typos(self) -> list[Case]:
        with tempfile.TemporaryDirectory() as folder:
            fixtures = Path(folder, "typos.jsonl")
            with fixtures.open("w", encoding="utf-8") as file:
                for case in self.hits:
                    line = {
                        "intent": with_typos(case["intent"], self.typos),
                        "expected_skill": case["expected_skill"],
                        "ambiguous_with": case.get("ambiguous_with", []),
                    }
                    print(json.dumps(line), file=file)
            cases = self.run("--fixtures", str(fixtures))
        if len(cases) != len(self.hits):
            fail(f"{len(self.hits)} cases with typos were written, but {len(cases)} ran")
        return cases


def is_hit(case: Case) -> bool:
    return bool(case.get("rank") == 1)


def is_null(case: Case) -> bool:
    return bool(case["kind"] == "null")


def passed(case: Case) -> bool:
    return bool(case["outcome"] == "pass")


# Each measure is the share of some cases that meet a test.
MEASURES: dict[str, tuple[Callable[[Replay], list[Case]], Callable[[Case], bool]]] = {
    "accuracy": (lambda replay: replay.cases, passed),
    "hit@1": (lambda replay: replay.positives, is_hit),
    "hit@1 with no cases": (Replay.positives_untaught, is_hit),
    "hit@5": (lambda replay: replay.positives, lambda case: 1 <= (case.get("rank") or 0) <= 5),
    "hits kept with typos": (Replay.hits_with_typos, is_hit),
    "hits that fire": (lambda replay: replay.hits, passed),
    "nulls rejected": (lambda replay: list(filter(is_null, replay.cases)), passed),
}
HEADER = ["Router", "Measure", "Data", "Result", "Cases", "Floor", "Met"]


def set_f1(chosen: Sequence[str], expected: Sequence[str]) -> float:
    return 2 * len(set(chosen) & set(expected)) / (len(chosen) + len(expected))


def score_sets(replay: Replay, beside: str) -> list[str]:
    """Mean set F1 on the requests for several skills. The floor is that of another router's top two."""
    fixtures = ("--fixtures", str(replay.library / "multi-skill.jsonl"))
    cases, others = replay.run(*fixtures), replace(replay, router=beside).run(*fixtures)
    result = fmean(set_f1(case["fired"], case["expected_skills"]) for case in cases)
    floor = fmean(set_f1([best["skill"] for best in case["ranking"][:2]], case["expected_skills"]) for case in others)
    row = [replay.router, "set F1", replay.library.name, f"{result:.1%}", f"{len(cases):,}"]
    return [*row, f"{floor:.1%}, the top two of {beside}", "yes" if result > floor else "NO"]


def score(replay: Replay, measure: str, floor: float | None) -> list[str]:
    select, test = MEASURES[measure]
    cases = select(replay)
    if not cases:
        fail(f"{replay.library} has no case to measure {measure!r} of {replay.router} on")
    good = sum(map(test, cases))
    row = [replay.router, measure, replay.library.name]
    row += [f"{good / len(cases):.1%}", f"{good:,} of {len(cases):,}"]
    if floor is None:
        return [*row, "-", "-"]
    return [*row, f"{floor}%", "yes" if 100 * good >= floor * len(cases) else "NO"]


def main() -> int:
    definitions = tomllib.loads((ROOT / "evals/routing.toml").read_text(encoding="utf-8"))
    routers = list(dict.fromkeys(benchmark["router"] for benchmark in definitions["benchmark"]))
    parser = common_arguments(__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds the data sets")
    parser.add_argument("--only", nargs="+", choices=routers, default=routers, help="routers to run")
    parser.add_argument("--sets", nargs="+", metavar="NAME", help="data sets to run them on (default: all)")
    args = parser.parse_args()
    binary = find_binary(args.binary)

    replays: dict[tuple[str, str], Replay] = {}
    rows = []
    for benchmark in definitions["benchmark"]:
        router = benchmark["router"]
        if router not in args.only:
            continue
        floors = benchmark.get("floors", {}) | dict.fromkeys(benchmark.get("also", []))
        for name, floor in floors.items():
            if args.sets and name not in args.sets:
                continue
            fresh = Replay(binary, data_set(args.data, name), router, definitions["typos"])
            if benchmark["measure"] == "set F1":
                rows.append(score_sets(fresh, benchmark["beside"]))
                continue
            rows.append(
                score(
                    replays.setdefault((router, name), fresh),
                    benchmark["measure"],
                    floor,
                )
            )

    print(table(HEADER, rows), end="")
    if args.write:
        intro = "# Routing results\n\nWritten by `python3 -m scripts.bench.routing DATA --write`."
        intro += " [Benchmarks](README.md#routing) gives the method."
        update_results(ROOT / "evals/routing-results.md", intro, HEADER, rows, key_columns=3)
    return int(any(row[-1] == "NO" for row in rows))


if __name__ == "__main__":
    sys.exit(main())
