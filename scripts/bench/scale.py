"""Time routeval on generated libraries of growing size, and exit 1 if a limit is passed.

Example: python3 -m scripts.bench.scale --skills 800 8000 --only run lint

Needs Linux or macOS, for each process's peak memory.
"""

import itertools
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path

from scripts.common.command import ROOT, common_arguments, find_binary
from scripts.common.generator import WORK, generated
from scripts.common.results import table, update_results
from scripts.common.timing import Usage, hardware, measure

MOST_MEMORY = {"run": 1 << 30, "html": 2 << 30, "lint": 1 << 30}
# What ten times the input may cost. For skills, growth with the square would cost 100.
MOST_PER_TENFOLD = {"cases": 11, "skills": 20}
COMMANDS = {
    "run": ["run", "--format", "json"],
    "html": ["run", "--format", "html"],
    "lint": ["lint", "--format", "json"],
}


Point = tuple[str, int, int]


def broken_limits(usages: Mapping[Point, Usage]) -> Iterator[str]:
    for (command, skills, cases), usage in usages.items():
        where = f"{command} with {skills:,} skills and {cases:,} cases"
        if usage.peak_bytes >= MOST_MEMORY[command]:
            yield f"{where} needs {usage.peak_bytes >> 20:,} MiB"
        for axis, growth in growths(usages, (command, skills, cases)).items():
            if growth is not None and growth > MOST_PER_TENFOLD[axis]:
                yield f"{where} takes {growth:.1f} times as long as with a tenth of the {axis}"


def growths(usages: Mapping[Point, Usage], point: Point) -> dict[str, float | None]:
    """The time at `point` over the time with a tenth of the skills, and of the cases."""
    command, skills, cases = point
    smaller = {
        "skills": (command, skills // 10, cases),
        "cases": (command, skills, cases // 10),
    }
    return {
        axis: usages[point].seconds / usages[other].seconds if other in usages else None
        for axis, other in smaller.items()
    }


def main() -> int:
    parser = common_arguments(__doc__)
    parser.add_argument("--skills", nargs="+", type=int, default=[800, 8_000, 80_000])
    parser.add_argument("--cases", nargs="+", type=int, default=[10_000, 100_000])
    parser.add_argument("--only", nargs="+", choices=COMMANDS, default=list(COMMANDS))
    parser.add_argument("--work", type=Path, default=WORK, help="keeps the generated libraries")
    args = parser.parse_args()
    binary = find_binary(args.binary)

    usages: dict[Point, Usage] = {}
    for command, skills, cases in itertools.product(args.only, args.skills, args.cases):
        library = generated(args.work, skills, args.cases)
        line = [
            binary,
            *COMMANDS[command],
            str(library),
            "--fixtures",
            f"{library}/cases-{cases}.jsonl",
        ]
        runs = [measure(line)]
        # Noise matters most to a short run, and repeating one is cheap.
        if runs[0].seconds < 5:
            runs += [measure(line), measure(line)]
        usage = usages[command, skills, cases] = sorted(runs, key=lambda run: run.seconds)[len(runs) // 2]
        print(
            f"{command}, {skills:,} skills, {cases:,} cases: {usage.seconds:.2f} s",
            file=sys.stderr,
        )

    header = ["Command", "Skills", "Cases", "Seconds", "CPU seconds", "Peak MiB"]
    header += ["Over a tenth of the skills", "Over a tenth of the cases"]
    rows = [
        [point[0], f"{point[1]:,}", f"{point[2]:,}"]
        + [
            f"{usage.seconds:.2f}",
            f"{usage.cpu_seconds:.2f}",
            f"{usage.peak_bytes >> 20:,}",
        ]
        + ["-" if growth is None else f"{growth:.1f}" for growth in growths(usages, point).values()]
        for point, usage in usages.items()
    ]
    print(table(header, rows), end="")
    if args.write:
        intro = f"# Scale results\n\nWritten by `python3 -m scripts.bench.scale --write` on {hardware()}."
        intro += " [Benchmarks](README.md#scale) gives the method."
        update_results(ROOT / "evals/scale-results.md", intro, header, rows, key_columns=3)
    problems = list(broken_limits(usages))
    for problem in problems:
        print(f"over the limit: {problem}")
    return int(bool(problems))


if __name__ == "__main__":
    sys.exit(main())
