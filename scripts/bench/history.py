"""Replay the merged commits of skill repositories through `check --since HEAD~1`, and count those that it stops.

Example: python3 -m scripts.bench.history ../superpowers ../skills --commits 40

Each argument is a local clone with its history, and is only read. The commits are the last ones on its first-parent
line that touch a SKILL.md. Their maintainers merged them, so each stop is a false alarm until someone has read it.
Exits 1 if more than 5% are stopped. Needs git.
"""

import json
import os
import subprocess
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from scripts.common.command import ROOT, common_arguments, fail, find_binary
from scripts.common.results import table, update_results

MOST_STOPPED = 0.05
HEADER = ["Repository", "Up to", "Commits", "Stopped", "Commits by code"]
INTRO = """# History results

Written by `python3 -m scripts.bench.history CLONE... --write`: how many merged commits `check --since HEAD~1` stops.

The commits are the last ones on each repository's first-parent line that touch a SKILL.md. A commit on which `check`
cannot run counts as stopped, under `exit-2`. Some stops are right: a merged commit can break a skill."""


@dataclass
class Replayed:
    commit: str
    subject: str
    # The first message of each code that stops the commit.
    errors: dict[str, str]


def git(folder: Path, *args: str) -> str:
    ran = subprocess.run(["git", *args], cwd=folder, capture_output=True, encoding="utf-8", check=False)
    if ran.returncode:
        fail(f"git {args[0]} failed in {folder}: {ran.stderr.strip()}")
    return ran.stdout


def errors_of(binary: str, checkout: Path, home: Path) -> dict[str, str]:
    # The settings of whoever measures must not count.
    env = {"PATH": os.environ["PATH"], "HOME": str(home)}
    command = [binary, "check", "--since", "HEAD~1", "--format", "json"]
    ran = subprocess.run(command, cwd=checkout, env=env, capture_output=True, encoding="utf-8", check=False)
    if ran.returncode == 0:
        return {}
    if ran.returncode != 1:
        return {f"exit-{ran.returncode}": ran.stderr.strip().partition("\n")[0]}
    record = json.loads(ran.stdout)
    errors = [found for found in record["diagnostics"] if found["severity"] == "error"]
    return {found["code"]: found["message"] for found in reversed(errors)} or {"gate": json.dumps(record["gate"])}


def replay(binary: str, clone: Path, count: int) -> list[Replayed]:
    """Newest first. A root commit has nothing to be compared with, and is left out."""
    options = ["--first-parent", "--min-parents=1", f"--max-count={count}", "--format=%h %s"]
    log = git(clone, "log", *options, "--", ":(glob)**/SKILL.md").splitlines()
    if not log:
        fail(f"no commit of {clone} changes a SKILL.md. Clone it with its history.")
    replayed = []
    with tempfile.TemporaryDirectory() as scratch:
        checkout, home = Path(scratch, "checkout"), Path(scratch, "home")
        home.mkdir()
        git(Path(scratch), "clone", "--quiet", "--shared", "--no-checkout", str(clone), str(checkout))
        for line in log:
            commit, _, subject = line.partition(" ")
            git(checkout, "checkout", "--quiet", "--force", "--detach", commit)
            replayed.append(Replayed(commit, subject, errors_of(binary, checkout, home)))
    return replayed


def main() -> None:
    parser = common_arguments(__doc__)
    parser.add_argument("clones", nargs="+", type=Path, metavar="CLONE", help="a local clone of a skill repository")
    parser.add_argument("--commits", type=int, default=40, help="how many commits of each to replay")
    parser.add_argument("--jobs", type=int, default=os.cpu_count(), help="repositories at once")
    args = parser.parse_args()
    if args.commits < 1:
        fail("--commits must be at least 1.")
    clones: list[Path] = [clone.resolve() for clone in args.clones]
    for clone in clones:
        if not clone.is_dir():
            fail(f"{clone} is not a folder. Clone the repository first.")
    binary = find_binary(args.binary)

    rows, total, total_stopped = [], 0, 0
    with ThreadPoolExecutor(args.jobs) as pool:
        histories = pool.map(lambda clone: replay(binary, clone, args.commits), clones)
        for clone, history in zip(clones, histories, strict=True):
            stopped = [replayed for replayed in history if replayed.errors]
            for replayed in stopped:
                print(f"{clone.name} {replayed.commit} {replayed.subject}")
                print(*(f"  {code}: {message}" for code, message in replayed.errors.items()), sep="\n", flush=True)
            codes = Counter(code for replayed in stopped for code in replayed.errors)
            by_code = ", ".join(f"`{code}` {times}" for code, times in codes.most_common()) or "none"
            rows.append([clone.name, history[0].commit, str(len(history)), str(len(stopped)), by_code])
            total, total_stopped = total + len(history), total_stopped + len(stopped)
    print(table(HEADER, rows), f"stopped {total_stopped} of {total} ({total_stopped / total:.1%})", sep="\n")
    if args.write:
        update_results(ROOT / "evals/history-results.md", INTRO, HEADER, rows, 1)
    sys.exit(1 if total_stopped > MOST_STOPPED * total else 0)


if __name__ == "__main__":
    main()
