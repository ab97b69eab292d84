"""Compare two routeval binaries case by case on every library in a folder, and exit 1 on any difference.

Example: python3 -m scripts.check.outcomes DATA --before old/routeval --flags='--runtime openclaw --router bm25'

Each case's whole result under each router must be equal: its outcome, the skills that fired, and the ranking with its
scores. So must the exit code and the cost.
"""

import argparse
import json
import os
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from scripts.common.command import data_set, fail, find_binary
from scripts.common.results import table

Json = dict[str, Any]
HEADER = ["Library", "Results", "Other outcome", "Other ranking", "Exit code", "Cost"]


@dataclass
class Run:
    code: int
    cost: Json | None
    # By the case's place and the router.
    results: dict[str, Json]


def run(binary: str, library: Path, arguments: Sequence[str]) -> Run:
    """A run that makes no record, as on a library without cases, has only its exit code."""
    with tempfile.TemporaryDirectory() as cache:
        command = [binary, *arguments, "--privacy", "off", "--format", "json"]
        env = os.environ | {"ROUTEVAL_CACHE_DIR": cache}
        done = subprocess.run(command, cwd=library, env=env, check=False, capture_output=True, encoding="utf-8")
    if not done.stdout:
        print(f"{library.name}: {binary} exited with {done.returncode}: {done.stderr.strip()}", file=sys.stderr)
    record = json.loads(done.stdout or "{}")
    results = {
        f"{case['file']}:{case['line']} ({case['id']}) under {router}": result
        for case in record.get("cases", [])
        for router, result in case.get("results", {}).items()
    }
    return Run(done.returncode, record.get("cost"), results)


def differences(before: Json, after: Json) -> Iterator[str]:
    for key in before | after:
        if before.get(key) != after.get(key):
            yield f"{key} was {json.dumps(before.get(key))} and is {json.dumps(after.get(key))}"


def compare(name: str, before: Run, after: Run, shown: int) -> tuple[list[str], bool]:
    """Print the first differences. Return the library's row, and whether the runs are equal."""
    pairs = {key: (before.results.get(key, {}), after.results.get(key, {})) for key in before.results | after.results}
    changed = [key for key, (old, new) in pairs.items() if old != new]
    flipped = {key for key, (old, new) in pairs.items() if old.get("outcome") != new.get("outcome")}
    for key in sorted(changed, key=lambda key: key not in flipped)[:shown]:
        print(f"{name}/{key}", *differences(*pairs[key]), sep="\n  ")
    for difference in list(differences(before.cost or {}, after.cost or {}))[:shown]:
        print(f"{name}: cost.{difference}")
    row = [name, *(f"{count:,}" for count in (len(pairs), len(flipped), len(changed) - len(flipped)))]
    row.append(str(after.code) if before.code == after.code else f"{before.code}, now {after.code}")
    row.append("equal" if before.cost == after.cost else "different")
    return row, before == after


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, help="a folder of libraries, each with a skills folder")
    parser.add_argument("--before", type=Path, required=True, help="the routeval to compare with")
    parser.add_argument("--binary", type=Path, help="the routeval to check (default: build it for release)")
    parser.add_argument("--command", choices=["run", "check"], default="run", help="default: run")
    parser.add_argument("--flags", type=shlex.split, default=[], help="more arguments for both, in one string")
    parser.add_argument("--only", nargs="+", help="the libraries to run (default: all)")
    parser.add_argument("--show", type=int, default=3, help="differences to print for each library (default: 3)")
    args = parser.parse_args()
    binaries = find_binary(args.before), find_binary(args.binary)

    rows, all_equal, compared = [], True, 0
    for name in args.only or sorted(path.parent.name for path in args.data.glob("*/skills")):
        before, after = (run(binary, data_set(args.data, name), [args.command, *args.flags]) for binary in binaries)
        row, equal = compare(name, before, after, args.show)
        rows.append(row)
        all_equal &= equal
        compared += len(before.results) + len(after.results)
    if not compared:
        fail(f"no case ran in {args.data}. Name a folder of libraries with cases, and check --flags.")
    print(table(HEADER, rows), end="")
    return int(not all_equal)


if __name__ == "__main__":
    sys.exit(main())
