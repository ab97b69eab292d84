"""Check, case by case, that routeval's drop-ins agree with what gbrain reported.

Usage: python3 -m scripts.check.gbrain ROUTEVAL FOLDER...

Each FOLDER holds `skills/` and an `expected.json` of this shape:

    {"routing-eval": {"totalCases", "top1Accuracy", "passed", "missed", "ambiguous",
                      "falsePositives", "lintIssues": {REASON: COUNT},
                      "cases": [{"intent", "expected_skill", "outcome", "matchedSkills"}]},
     "check-resolvable": {"ok", "summary", "issues": [[TYPE, SEVERITY, SKILL]]}}

Exits 1 on any difference.
"""

import argparse
import json
import subprocess
import sys
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any

TOTALS = ("totalCases", "top1Accuracy", "passed", "missed", "ambiguous", "falsePositives")


def run(binary: Path, *arguments: str | Path) -> tuple[int, Any]:
    """The exit code and the JSON of one command."""
    done = subprocess.run([binary, *arguments], stdout=subprocess.PIPE, check=False)
    if done.returncode not in (0, 1):
        sys.exit(f"routeval {arguments[0]} exited with {done.returncode}")
    return done.returncode, json.loads(done.stdout)


def agree(what: str, theirs: Iterable[object], ours: Iterable[object]) -> bool:
    """Compare two collections in any order, and print the result with each difference."""
    expected, found = Counter(map(json.dumps, theirs)), Counter(map(json.dumps, ours))
    print(f"  {what}: {(expected & found).total()} of {expected.total()} agree")
    for item in (expected - found).elements():
        print(f"    only gbrain:   {item}")
    for item in (found - expected).elements():
        print(f"    only routeval: {item}")
    return expected == found


def check_routing_eval(binary: Path, folder: Path, expected: Any) -> bool:
    code, output = run(binary, "routing-eval", "--skills-dir", folder / "skills", "--json")
    report = output["report"]
    ok = expected["passed"] == expected["totalCases"] and not expected["lintIssues"]
    cases = agree(
        "routing-eval cases",
        ((c["intent"], c["expected_skill"], c["outcome"], sorted(c["matchedSkills"])) for c in expected["cases"]),
        (
            (d["fixture"]["intent"], d["fixture"].get("expected_skill"), d["outcome"], d["matchedSkills"])
            for d in report["details"]
        ),
    )
    reasons = Counter(issue["reason"] for issue in output["lintIssues"])
    totals = agree(
        "routing-eval totals",
        [*((key, expected[key]) for key in TOTALS), *expected["lintIssues"].items(), ("exit", int(not ok))],
        [*((key, report[key]) for key in TOTALS), *reasons.items(), ("exit", code)],
    )
    return cases and totals


def check_resolvable(binary: Path, folder: Path, expected: Any) -> bool:
    code, output = run(binary, "check-resolvable", "--skills-dir", folder / "skills", "--json")
    report = output["report"]
    issues = agree(
        "check-resolvable issues",
        expected["issues"],
        ((issue["type"], issue["severity"], issue["skill"]) for issue in report["issues"]),
    )
    totals = agree(
        "check-resolvable totals",
        [*expected["summary"].items(), ("ok", expected["ok"]), ("exit", int(not expected["ok"]))],
        [*report["summary"].items(), ("ok", report["ok"]), ("exit", code)],
    )
    return issues and totals


def check_router(binary: Path, folder: Path, expected: Any) -> bool:
    _, record = run(binary, "run", folder, "--router", "gbrain", "--privacy", "off", "--format", "json")
    return agree(
        "run --router gbrain",
        ((case["intent"], case["outcome"]) for case in expected["cases"]),
        (
            (case["intent"], case["results"]["gbrain"]["outcome"].replace("misrouted", "missed"))
            for case in record["cases"]
        ),
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("binary", type=Path, help="the routeval program")
    parser.add_argument("folders", type=Path, nargs="+", help="folders with skills/ and expected.json")
    arguments = parser.parse_args()
    results = []
    for folder in arguments.folders:
        print(folder)
        expected = json.loads((folder / "expected.json").read_text(encoding="utf-8"))
        results += [
            check_routing_eval(arguments.binary, folder, expected["routing-eval"]),
            check_resolvable(arguments.binary, folder, expected["check-resolvable"]),
            check_router(arguments.binary, folder, expected["routing-eval"]),
        ]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
