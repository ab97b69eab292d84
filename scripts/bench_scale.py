#!/usr/bin/env python3
"""Time routeval on generated libraries of growing size, and exit 1 if a limit is passed.

Example: scripts/bench_scale.py --skills 800 8000 --only run lint

Needs Linux or macOS, for each process's peak memory.
"""

import itertools
import json
import os
import platform
import random
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from run_evals import (
    ROOT,
    common_arguments,
    fail,
    find_binary,
    table,
    update_results,
    with_typo,
)

WORK = Path(tempfile.gettempdir(), "routeval-bench")
SEED = 1
# Part of each generated folder's name. Raise it when the generator changes.
GENERATOR_VERSION = 1
VOCABULARY = 100_000
GRAMMAR = "the to and a for of when with use my in or you i is on can what this me from how it that"

MOST_MEMORY = {"run": 1 << 30, "html": 2 << 30, "lint": 1 << 30}
# What ten times the input may cost. For skills, growth with the square would cost 100.
MOST_PER_TENFOLD = {"cases": 11, "skills": 20}
COMMANDS = {
    "run": ["run", "--format", "json"],
    "html": ["run", "--format", "html"],
    "lint": ["lint", "--format", "json"],
}


class Language:
    """Made-up words with English endings. The word of rank r is drawn in proportion to 1/r."""

    def __init__(self) -> None:
        self.rng = rng = random.Random(SEED)
        onsets = re.findall(r"\S+", "b c d f g h j k l m n p r s t v w br ch cl fl gr pl pr sh st tr")
        codas = ["", "", "", "", "n", "r", "l", "s", "t", "m", "ck", "nd"]
        words = dict.fromkeys(GRAMMAR.split())
        while len(words) < VOCABULARY:
            syllables = range(rng.choice([1, 2, 2, 2, 3]))
            stem = "".join(rng.choice(onsets) + rng.choice("aeiou") + rng.choice(codas) for _ in syllables)
            for ending in [
                "",
                *rng.sample(["s", "ed", "ing", "er", "ation"], rng.randrange(3)),
            ]:
                words[stem + ending] = None
        self.words = list(words)
        self.weights = list(itertools.accumulate(1 / (rank + 2) for rank in range(len(words))))

    def common(self, count: int) -> list[str]:
        return self.rng.choices(self.words, cum_weights=self.weights, k=count)

    def topic(self) -> list[str]:
        """What one skill is about: rarer words than those of running text, and still skewed."""
        ranks = (100 + int((VOCABULARY - 100) * self.rng.random() ** 3) for _ in range(6))
        return [self.words[rank] for rank in ranks]

    def sentence(self, topic: Sequence[str], topical: int, common: int) -> str:
        words = self.rng.choices(topic, k=topical) + self.common(common)
        self.rng.shuffle(words)
        return " ".join(words)


def write_library(folder: Path, skills: int, case_counts: Sequence[int]) -> None:
    language = Language()
    rng = language.rng
    library, resolver = [], ["# Resolver\n"]
    for number in range(skills):
        topic = language.topic()
        name = f"{topic[0]}-{topic[1]}-{number}"
        triggers = [language.sentence(topic, 2, rng.randrange(3)) for _ in range(rng.randint(1, 5))]
        library.append((name, topic, triggers))
        sentences = (language.sentence(topic, 3, rng.randint(6, 16)) for _ in range(rng.randint(1, 4)))
        description = " ".join(f"{sentence.capitalize()}." for sentence in sentences)
        text = f"---\nname: {name}\ndescription: {description}\ntriggers: {json.dumps(triggers)}\n---\n"
        (folder / "skills" / name).mkdir(parents=True, exist_ok=True)
        body = f"\n# {name}\n\n{language.sentence(topic, 10, 90)}\n"
        (folder / "skills" / name / "SKILL.md").write_text(text + body, encoding="utf-8")
        if number % 10 == 0:
            resolver.append(f"- **{name}**: {language.sentence(topic, 2, 1)}")
    (folder / "skills/RESOLVER.md").write_text("\n".join(resolver) + "\n", encoding="utf-8")

    def case() -> dict[str, str | None]:
        """A tenth are null, a third echo a trigger, the rest paraphrase. A tenth have a typo."""
        name, topic, triggers = rng.choice(library)
        kind = rng.random()
        if kind < 0.1:
            return {
                "intent": " ".join(language.common(rng.randint(5, 15))),
                "expected_skill": None,
            }
        words = language.sentence(topic, rng.randint(1, 3), rng.randint(4, 14)).split()
        if rng.random() < 0.1:
            longest = max(words, key=len)
            words[words.index(longest)] = with_typo(longest, rng)
        if kind < 0.43:
            words.append(rng.choice(triggers))
        return {"intent": " ".join(words), "expected_skill": name}

    lines = [json.dumps(case()) + "\n" for _ in range(max(case_counts))]
    for count in case_counts:
        unfinished = folder / "cases.part"
        unfinished.write_text("".join(lines[:count]), encoding="utf-8")
        unfinished.replace(folder / f"cases-{count}.jsonl")


def generated(work: Path, skills: int, case_counts: Sequence[int]) -> Path:
    """A library with a `cases-COUNT.jsonl` for each count, reused if `work` has it."""
    folder = work / f"library-v{GENERATOR_VERSION}-{skills}"
    if not all((folder / f"cases-{count}.jsonl").exists() for count in case_counts):
        print(f"generating {folder}", file=sys.stderr)
        # A child's peak memory starts from its parent's, so this process must stay small.
        with ProcessPoolExecutor(1) as pool:
            pool.submit(write_library, folder, skills, case_counts).result()
    return folder


@dataclass
class Usage:
    seconds: float
    cpu_seconds: float
    peak_bytes: int


def measure(command: Sequence[str], env: Mapping[str, str] | None = None, most_exit: int = 1) -> Usage:
    """Run a whole process, discarding its output. routeval exits 1 on findings, which is no fault."""
    with tempfile.TemporaryFile() as errors:
        start = time.perf_counter()
        child = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=errors, env=env)
        _, status, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - start
        child.returncode = os.waitstatus_to_exitcode(status)
        if not 0 <= child.returncode <= most_exit:
            errors.seek(0)
            said = errors.read().decode(errors="replace")
            fail(f"`{' '.join(command)}` exited with {child.returncode}\n{said}")
    unit = 1 if sys.platform == "darwin" else 1024
    return Usage(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * unit)


def hardware() -> str:
    cpuinfo = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", cpuinfo.read_text()) if cpuinfo.exists() else None
    return f"{os.cpu_count()} cores of {model[1] if model else platform.machine()}, {platform.system()}"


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
        intro = f"# Scale results\n\nWritten by `scripts/bench_scale.py --write` on {hardware()}."
        intro += " [Benchmarks](README.md#scale) gives the method."
        update_results(ROOT / "evals/scale-results.md", intro, header, rows, key_columns=3)
    problems = list(broken_limits(usages))
    for problem in problems:
        print(f"over the limit: {problem}")
    return int(bool(problems))


if __name__ == "__main__":
    sys.exit(main())
