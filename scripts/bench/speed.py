"""Time whole routeval processes beside their peers, and exit 1 if a target is missed.

Example: python3 -m scripts.bench.speed DATA --only bm25 fuzzy

The peers are installed from PyPI into the work folder on first use. Needs node, and Linux or macOS.
"""

import os
import shutil
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from scripts.common.command import ROOT, common_arguments, data_set, fail, find_binary
from scripts.common.generator import WORK, generated
from scripts.common.results import table, update_results
from scripts.common.timing import HANDICAPS, Usage, hardware, measure

PEERS = ROOT / "evals/speed"
SEMANTIC_REQUESTS = 2_000
ENV = {name: value for name, value in os.environ.items() if name not in HANDICAPS}

Job = Callable[[], Usage]


@dataclass
class Bench:
    binary: str
    data: Path
    work: Path
    threads: int
    first_release: Path | None
    last_release: Path | None

    def routeval(self, *args: str | Path) -> Job:
        env = ENV | {"RAYON_NUM_THREADS": str(self.threads)}
        return lambda: measure([self.binary, *map(str, args)], env)

    @property
    def old(self) -> "Bench":
        return replace(self, binary=str(self.first_release or fail("This row needs --first-release BINARY.")))

    @property
    def last(self) -> "Bench":
        return replace(self, binary=str(self.last_release or fail("This row needs --last-release BINARY.")))

    def on_generated(self, command: str, skills: int, cases: int, *flags: str) -> Job:
        library = generated(self.work, skills, [cases])
        fixtures = library / f"cases-{cases}.jsonl"
        return self.routeval(command, library, "--fixtures", fixtures, "--format", "json", *flags)

    def suggest(self, cases: int, edits_triggers: bool = False) -> Job:
        """Without a resolver no model sees triggers, and `suggest` says what to reword instead of searching for some."""
        library = data_set(self.data, "toole")
        if edits_triggers:
            library = shutil.copytree(library, self.work / "toole-resolver", dirs_exist_ok=True)
            first = min(path.parent.name for path in library.glob("skills/*/SKILL.md"))
            (library / "skills/RESOLVER.md").write_text(f'- **{first}**: "{first}"\n', encoding="utf-8")
        return self.routeval("suggest", library, "--fixtures", self.sample(cases), "--privacy", "off")

    def on_toole(self, router: str, *flags: str | Path) -> list[str]:
        args = [
            "run",
            data_set(self.data, "toole"),
            "--router",
            router,
            "--jobs",
            self.threads,
            *flags,
        ]
        return [*map(str, args), "--privacy", "off", "--format", "json"]

    def node(self) -> Job:
        node = shutil.which("node") or fail("node is not on PATH. Install it, or pick rows with --only.")
        return lambda: measure([node, "-e", "0"], ENV, most_exit=0)

    @cached_property
    def peers(self) -> list[str]:
        venv, wanted = self.work / "peers", PEERS / "requirements.txt"
        python, installed = str(venv / "bin/python"), venv / wanted.name
        if not installed.exists() or installed.read_bytes() != wanted.read_bytes():
            subprocess.run([sys.executable, "-m", "venv", venv], check=True)
            subprocess.run(
                [python, "-m", "pip", "install", "--quiet", "-r", wanted],
                check=True,
                env=ENV,
            )
            shutil.copy(wanted, installed)
        return [python, str(PEERS / "peers.py")]

    def peer(self, name: str, fixtures: Path | None = None, *more: str) -> Job:
        toole = data_set(self.data, "toole")
        args = [
            name,
            toole,
            fixtures or toole / "routing-eval.jsonl",
            self.threads,
            *more,
        ]
        command = [*self.peers, *map(str, args)]
        return lambda: measure(command, ENV, most_exit=0)

    def sample(self, count: int = SEMANTIC_REQUESTS) -> Path:
        """Requests from all over toole, whose file may be in order of skill."""
        lines = (data_set(self.data, "toole") / "routing-eval.jsonl").read_bytes().splitlines(keepends=True)
        path = self.work / f"toole-{count}.jsonl"
        path.write_bytes(b"".join(lines[:: max(1, len(lines) // count)][:count]))
        return path

    @cached_property
    def model_files(self) -> list[str]:
        """Downloaded ahead of any timing, to the Hugging Face cache that routeval reads too."""
        return subprocess.check_output([*self.peers, "download"], text=True).splitlines()

    def onnxruntime(self) -> Job:
        return self.peer("onnxruntime", self.sample(), *self.model_files)

    def semantic(self, cache: str) -> Usage:
        usage = measure(
            [self.binary, *self.on_toole("semantic", "--fixtures", self.sample())],
            ENV | {"ROUTEVAL_CACHE_DIR": cache},
        )
        if not any(Path(cache).iterdir()):
            fail("routeval wrote no embeddings to ROUTEVAL_CACHE_DIR, so no run is known to be cold")
        return usage

    def semantic_cold(self) -> Usage:
        with tempfile.TemporaryDirectory() as cache:
            return self.semantic(cache)

    @cached_property
    def warm_cache(self) -> tempfile.TemporaryDirectory[str]:
        cache = tempfile.TemporaryDirectory()
        self.semantic(cache.name)
        return cache

    def semantic_warm(self) -> Usage:
        return self.semantic(self.warm_cache.name)

    def many_cases(self, jobs: int) -> Job:
        return self.on_generated("run", 8_000, 100_000, "--jobs", str(jobs))


@dataclass
class Row:
    work: str
    beside: str
    # The most that routeval's time may be, over the other's.
    target: float
    rounds: int
    jobs: Callable[[Bench], tuple[Job, Job]]


ROWS = {
    "routing-eval": Row(
        "`routing-eval` on gbrain",
        "`node -e 0`",
        0.3,
        41,
        lambda b: (
            b.routeval("routing-eval", "--skills-dir", data_set(b.data, "gbrain") / "skills"),
            b.node(),
        ),
    ),
    "run": Row(
        "default `run` on gbrain",
        "`node -e 0`",
        1.5,
        41,
        lambda b: (b.routeval("run", data_set(b.data, "gbrain")), b.node()),
    ),
    "check": Row(
        "`check` on uipath",
        "`node -e 0`",
        3,
        41,
        lambda b: (b.routeval("check", data_set(b.data, "uipath")), b.node()),
    ),
    "check-wild": Row(
        "`check` on wild",
        "`node -e 0`",
        30,
        9,
        lambda b: (b.routeval("check", data_set(b.data, "wild")), b.node()),
    ),
    "bm25": Row(
        "`bm25` on toole",
        "bm25s",
        1 / 20,
        9,
        lambda b: (b.routeval(*b.on_toole("bm25")), b.peer("bm25s")),
    ),
    "fuzzy": Row(
        "`fuzzy` on toole",
        "RapidFuzz",
        1 / 5,
        3,
        lambda b: (b.routeval(*b.on_toole("fuzzy")), b.peer("rapidfuzz")),
    ),
    "semantic-cold": Row(
        "`semantic`, cold cache",
        "onnxruntime",
        1,
        3,
        lambda b: (b.semantic_cold, b.onnxruntime()),
    ),
    "semantic-warm": Row(
        "`semantic`, warm cache",
        "its cold run",
        1 / 20,
        3,
        lambda b: (b.semantic_warm, b.semantic_cold),
    ),
    "threads": Row(
        "two threads, 100,000 cases",
        "one thread",
        1 / 1.6,
        3,
        lambda b: (b.many_cases(2), b.many_cases(1)),
    ),
    "large-run": Row(
        "`run`, 80,000 skills and 100,000 cases",
        "release 0.1.0",
        1 / 2,
        3,
        lambda b: (b.on_generated("run", 80_000, 100_000), b.old.on_generated("run", 80_000, 100_000)),
    ),
    "large-check": Row(
        "`check`, 10,000 skills and 1,000 cases",
        "release 0.1.0's `run`",
        1,
        3,
        lambda b: (b.on_generated("check", 10_000, 1_000), b.old.on_generated("run", 10_000, 1_000)),
    ),
    "large-check-last": Row(
        "`check` on 10,000 skills",
        "release 0.2.0",
        0.7,
        5,
        lambda b: (b.on_generated("check", 10_000, 1_000), b.last.on_generated("check", 10_000, 1_000)),
    ),
    "suggest": Row(
        "`suggest` on toole",
        "release 0.1.0",
        1 / 5,
        1,
        lambda b: (b.suggest(10_000), b.old.suggest(10_000)),
    ),
    "suggest-triggers": Row(
        "`suggest` on toole with a resolver",
        "release 0.1.0",
        1 / 5,
        1,
        lambda b: (b.suggest(10_000, True), b.old.suggest(10_000, True)),
    ),
    "suggest-growth": Row(
        "`suggest` with a resolver, 10,000 cases",
        "1,000 cases",
        10,
        1,
        lambda b: (b.suggest(10_000, True), b.suggest(1_000, True)),
    ),
}
HEADER = [
    "Work",
    "Beside",
    "Machine",
    "routeval",
    "Other",
    "Ratio",
    "Times faster",
    "Ratio at most",
    "Met",
]


def duration(seconds: float) -> str:
    return f"{seconds * 1000:.1f} ms" if seconds < 1 else f"{seconds:.2f} s"


def time_row(row: Row, bench: Bench, rounds: int | None) -> list[str]:
    ours, theirs = row.jobs(bench)
    # In turn, so that a change in the machine's load falls on both. The median drops a cold start.
    turns = [(ours(), theirs()) for _ in range(rounds or row.rounds)]
    mine, other = (statistics.median(turn[side].seconds for turn in turns) for side in (0, 1))
    cpu = (duration(statistics.median(turn[side].cpu_seconds for turn in turns)) for side in (0, 1))
    peaks = (f"{max(turn[side].peak_bytes for turn in turns) >> 20:,} MiB" for side in (0, 1))
    print(f"{row.work}: CPU time {' beside '.join(cpu)}, memory {' beside '.join(peaks)}", file=sys.stderr)
    figures = [
        duration(mine),
        duration(other),
        f"{mine / other:.3f}",
        f"{other / mine:.1f}",
    ]
    return [
        row.work,
        row.beside,
        hardware(),
        *figures,
        f"{row.target:g}",
        "yes" if mine / other <= row.target else "NO",
    ]


def main() -> int:
    parser = common_arguments(__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds the data sets")
    parser.add_argument("--only", nargs="+", choices=ROWS, help="rows to run (default: all that can be)")
    parser.add_argument("--rounds", type=int, help="runs of each side (default: 3 to 41, by row)")
    parser.add_argument("--threads", type=int, default=os.cpu_count(), help="for both sides")
    parser.add_argument("--work", type=Path, default=WORK, help="keeps the peers and generated files")
    parser.add_argument("--first-release", type=Path, help="the binary of release 0.1.0, for the rows beside it")
    parser.add_argument("--last-release", type=Path, help="the binary of release 0.2.0, for the row beside it")
    args = parser.parse_args()
    args.work.mkdir(parents=True, exist_ok=True)
    bench = Bench(find_binary(args.binary), args.data, args.work, args.threads, args.first_release, args.last_release)

    rows = []
    releases = {"release 0.1.0": args.first_release, "release 0.2.0": args.last_release}
    missing = tuple(release for release, binary in releases.items() if binary is None)
    usual = [name for name, row in ROWS.items() if not row.beside.startswith(missing)]
    for name in args.only or usual:
        rows.append(time_row(ROWS[name], bench, args.rounds))
        if args.write:
            intro = "# Speed results\n\nWritten by `python3 -m scripts.bench.speed DATA --write`."
            intro += " [Benchmarks](README.md#speed) gives the method."
            update_results(ROOT / "evals/speed-results.md", intro, HEADER, rows, key_columns=1)
    print(table(HEADER, rows), end="")
    return int(any(row[-1] == "NO" for row in rows))


if __name__ == "__main__":
    sys.exit(main())
