"""Measure `check --since` beside unrelated committed data, and exit 1 if its memory grows with that data.

Example: python3 -m scripts.bench.since

Needs git, and Linux or macOS, for the peak memory of routeval and of each git that it starts.
"""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from scripts.common.command import ROOT, common_arguments, find_binary
from scripts.common.generator import WORK, generated
from scripts.common.results import table, update_results
from scripts.common.timing import Usage, hardware, measure

MOST_GROWTH = 1.5
# The number of files, the bytes in each, and their ending.
DATA = {"None": (0, 0, ""), "1 GB in 100 CSV files": (100, 10**7, "csv"), "20,000 JSON files": (20_000, 100, "json")}


def beside_data(binary: str, top: Path, count: int, size: int, ending: str) -> Usage:
    """Commit 25 skills and the data, edit one skill, and check that edit."""
    shutil.copytree(generated(WORK, 25, [100]) / "skills", top / "skills")
    (top / "data").mkdir()
    for number in range(count):
        with (top / f"data/{number}.{ending}").open("wb") as file:
            file.truncate(size)
    git = ["git", "-C", str(top), "-c", "user.name=bench", "-c", "user.email=bench@example.com"]
    for command in (["init", "-q"], ["add", "-A"], ["-c", "gc.auto=0", "commit", "-q", "-m", "start"]):
        subprocess.run(git + command, check=True)
    with min(top.glob("skills/*/SKILL.md")).open("a") as skill:
        skill.write("One more line.\n")
    return measure([binary, "check", str(top), "--since", "HEAD"])


def main() -> int:
    args = common_arguments(__doc__).parse_args()
    binary = find_binary(args.binary)
    usages: dict[str, Usage] = {}
    for name, (count, size, ending) in DATA.items():
        with tempfile.TemporaryDirectory() as top:
            usages[name] = beside_data(binary, Path(top), count, size, ending)

    growths = {name: usage.peak_bytes / usages["None"].peak_bytes for name, usage in usages.items()}
    header = ["Unrelated data", "CPU seconds", "Peak MiB", "Over the peak with none"]
    rows = [
        [name, f"{usage.cpu_seconds:.2f}", str(usage.peak_bytes >> 20), f"{growths[name]:.2f}"]
        for name, usage in usages.items()
    ]
    print(table(header, rows), end="")
    if args.write:
        intro = "# `check --since` beside unrelated data\n\n"
        intro += f"Written by `python3 -m scripts.bench.since --write` on {hardware()}. The library has 25 skills."
        update_results(ROOT / "evals/since-results.md", intro, header, rows, key_columns=1)
    return int(max(growths.values()) > MOST_GROWTH)


if __name__ == "__main__":
    sys.exit(main())
