"""Count the edits that each gate stops, and exit 1 if a target is missed.

Example: python3 -m scripts.bench.gate DATA --only merged --show

Needs git.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from scripts.common.command import ROOT, common_arguments, data_set, fail, find_binary
from scripts.common.results import table, update_results

CASES = "routing-eval.jsonl"
# The gated router of a library without triggers. Naming it saves running those that decide nothing.
FLAGS = ["--router", "bm25", "--privacy", "off", "--jobs", "1"]
# Edits that share one baseline, at most. Small enough to keep every core busy.
BATCH = 20
GATES = {"run": "`run`", "check": "`check`, with cases", "since": "`check --since`, with none"}
MOST = {"merged": {"check": 0.05, "since": 0.05}, "all harmless": {"check": 0.02, "since": 0.02}}
LEAST = {"all harmful": {"check": 0.95, "since": 0.95}}
LEAST_OF_A_KIND = {"check": 0.60, "since": 0.60}
INTRO = """# Gate results

Written by `python3 -m scripts.bench.gate DATA --write`: how many edits to `uipath` and `pm-skills` each gate stops.

Each edit is gated against the library as it was just before. `run` and `check` have the library's cases and a
baseline; `check --since` has a git revision and no case. `merged` edits are real commits, assumed good because their
maintainers merged them. The rest are scripted, and the harmless total leaves `merged` out. The harm rule's
thresholds were chosen with these edits in view, so expect worse on others."""
GIT_ENV = os.environ | {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}

# A skill's SKILL.md, or None where it is absent.
Files = Mapping[str, str | None]


@dataclass
class Edit:
    kind: str
    is_harmful: bool
    skill: str
    before: Files
    after: Files

    @property
    def groups(self) -> list[str]:
        if self.kind == "merged":
            return [self.kind]
        return [self.kind, "all harmful" if self.is_harmful else "all harmless"]


def lay(library: Path, files: Files) -> Files:
    """Write `files` over the library, and return what undoes it."""
    undo: dict[str, str | None] = {}
    for skill, text in files.items():
        path = library / "skills" / skill / "SKILL.md"
        undo[skill] = path.read_bytes().decode() if path.exists() else None
        if text is None:
            shutil.rmtree(path.parent, ignore_errors=True)
        else:
            path.parent.mkdir(exist_ok=True)
            path.write_bytes(text.encode())
    return undo


def cases_of(source: Path, library: Path) -> str:
    """The cases of `source` that name no skill which `library` lacks."""

    def is_usable(line: str) -> bool:
        case = json.loads(line)
        named = [case.get("expected_skill"), *case.get("not_skills", []), *case.get("ambiguous_with", [])]
        return all((library / "skills" / name).is_dir() for name in named if name)

    lines = (source / CASES).read_text(encoding="utf-8").split("\n")
    return "".join(f"{line}\n" for line in lines if line and is_usable(line))


def routeval(binary: str, library: Path, *args: str) -> subprocess.CompletedProcess[str]:
    ran = subprocess.run([binary, *args, *FLAGS], cwd=library, capture_output=True, encoding="utf-8", check=False)
    if ran.returncode not in (0, 1):
        fail(f"routeval {' '.join(args)} exited with {ran.returncode}:\n{ran.stderr}")
    return ran


def stops(
    binary: str, source: Path, edits: Sequence[Edit], gates: Sequence[str]
) -> Iterator[tuple[Edit, str, str | None]]:
    """For edits with the same `before`: each gate's reasons, or None where it passes."""
    with tempfile.TemporaryDirectory() as scratch:
        with_cases, without = Path(scratch, "cases"), Path(scratch, "none")
        for library in (with_cases, without):
            shutil.copytree(source / "skills", library / "skills", copy_function=shutil.copyfile)
            for folder in [library / "skills", *(library / "skills").iterdir()]:
                folder.chmod(0o755)
            lay(library, edits[0].before)
        (with_cases / CASES).write_text(cases_of(source, with_cases), encoding="utf-8")
        if {"run", "check"} & set(gates):
            routeval(binary, with_cases, "accept")
        author = ["-c", "user.name=bench", "-c", "user.email=bench@example.com"]
        for command in (["init", "-q"], ["add", "."], [*author, "commit", "-qm", "Before"]):
            subprocess.run(["git", *command], cwd=without, env=GIT_ENV, check=True)
        commands = {
            "run": (with_cases, ["run"]),
            "check": (with_cases, ["check"]),
            "since": (without, ["check", "--since", "HEAD"]),
        }
        for edit in edits:
            for gate in gates:
                library, args = commands[gate]
                undo = lay(library, edit.after)
                ran = routeval(binary, library, *args, "--format", "github")
                lay(library, undo)
                errors = [line for line in ran.stdout.splitlines() if line.startswith("::error")]
                yield edit, gate, "\n".join(errors[:3]) if ran.returncode else None


def read_edits(path: Path, kinds: Sequence[str] | None) -> list[list[Edit]]:
    """Grouped by `before`, so that they share a baseline and a repository."""
    groups: dict[str, list[Edit]] = defaultdict(list)
    for line in filter(None, path.read_text(encoding="utf-8").split("\n")):
        row = json.loads(line)
        if not kinds or row["kind"] in kinds:
            edit = Edit(row["kind"], row["harmful"], row["skill"], row["before"], row["after"])
            groups[json.dumps(edit.before, sort_keys=True)].append(edit)
    return [edits[at : at + BATCH] for edits in groups.values() for at in range(0, len(edits), BATCH)]


def main() -> None:
    parser = common_arguments(__doc__)
    parser.add_argument("data", type=Path, help="the folder of data sets")
    parser.add_argument("--only", nargs="+", metavar="KIND", help="only these kinds of edit")
    parser.add_argument("--gates", nargs="+", choices=GATES, default=list(GATES), help="only these gates")
    parser.add_argument("--show", action="store_true", help="print each wrong verdict of `check`")
    parser.add_argument("--jobs", type=int, default=os.cpu_count(), help="processes at once")
    args = parser.parse_args()
    if args.write and set(args.gates) != set(GATES):
        fail("--write needs every gate. Leave out --gates.")
    binary = find_binary(args.binary)

    verdicts: dict[str, dict[str, list[bool]]] = defaultdict(lambda: defaultdict(list))
    least = dict(LEAST)
    paths = sorted(data_set(args.data, "edits").glob("*.jsonl"))
    batches = [(path.stem, edits) for path in paths for edits in read_edits(path, args.only)]

    def gate_batch(batch: tuple[str, list[Edit]]) -> list[tuple[Edit, str, str | None]]:
        return list(stops(binary, data_set(args.data, batch[0]), batch[1], args.gates))

    with ThreadPoolExecutor(args.jobs) as pool:
        for (library, _), results in zip(batches, pool.map(gate_batch, batches), strict=True):
            for edit, gate, reasons in results:
                # A total over some kinds would pass for one over all.
                for group in [edit.kind] if args.only else edit.groups:
                    verdicts[group][gate].append(reasons is not None)
                if edit.is_harmful:
                    least[edit.kind] = LEAST_OF_A_KIND
                if args.show and gate != "run" and edit.is_harmful == (reasons is None):
                    print(f"{library} {edit.kind} {edit.skill}, {gate}: {reasons or 'passed'}", flush=True)
    if not verdicts:
        fail("no edit is of those kinds.")

    rows, missed = [], []
    for group in sorted(verdicts, key=lambda group: (group in least, group.startswith("all "), group)):
        row = [group, "yes" if group in least else "no", str(len(verdicts[group][args.gates[0]]))]
        for gate, stopped in verdicts[group].items():
            share = sum(stopped) / len(stopped)
            row.append(f"{sum(stopped)} ({share:.0%})")
            if not least.get(group, {}).get(gate, 0) <= share <= MOST.get(group, {}).get(gate, 1):
                missed.append(f"missed: {GATES[gate]} stops {share:.0%} of {group}")
        rows.append(row)
    header = ["Kind", "Harmful", "Edits", *(GATES[gate] for gate in args.gates)]
    print(table(header, rows), *missed, sep="\n")
    if args.write:
        update_results(ROOT / "evals/gate-results.md", INTRO, header, rows, 1)
    sys.exit(1 if missed else 0)


if __name__ == "__main__":
    main()
