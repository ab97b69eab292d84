"""Measure tokens per turn for gbrain's library, for tiers up to 1,000 skills, and for the shortlist up to 10,000.

Example: python3 -m scripts.bench.cost DATA --write

DATA holds the public libraries; evals/README.md says where they come from. --write also draws docs/images/scaling.svg.
"""

import json
import random
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from scripts.common.command import ROOT, RUNTIMES, common_arguments, data_set, fail, find_binary
from scripts.common.results import table

RESULTS = ROOT / "evals" / "cost-results.md"
PICTURE = ROOT / "docs" / "images" / "scaling.svg"
SEED = 1
TIER_A = 35
SIZES = [300, 306, 500, 750, 1000]
# The percentages of turns that tier A does not answer.
UNANSWERED = [5, 20]
LIBRARIES = ["toole", "clinc150", "uipath", "pm-skills", "gbrain"]
DECADES = "10,100,1000,10000"
PICTURED = "10,30,100,199,1000,3000,10000"
# How many real skills are padded back to their library's size, to test the padding.
KEPT = 40

INTRO = """# Token cost

Written by `python3 -m scripts.bench.cost DATA --write`. Counts are o200k and include each runtime's fixed instructions.
They are the same on every machine. [Cut tokens](../docs/tokens.md) says what they mean.
"""


@dataclass(frozen=True)
class Skill:
    name: str
    description: str
    triggers: list[str]


@dataclass(frozen=True)
class Routeval:
    binary: str

    def json(self, *arguments: str | Path, within: Path | None = None) -> Any:
        privacy = [] if arguments[0] == "list" else ["--privacy", "off"]
        command = [self.binary, *map(str, arguments), *privacy, "--format", "json"]
        ran = subprocess.run(command, stdout=subprocess.PIPE, check=False, cwd=within)
        if ran.returncode > 1:
            fail(f"`routeval {arguments[0]}` could not run.")
        return json.loads(ran.stdout)

    def strategies(self, *arguments: str | Path) -> dict[str, Any]:
        return {row["name"]: row for row in self.json("cost", *arguments)["strategies"]}


def gbrain_sections(routeval: Routeval, gbrain: Path) -> str:
    strategies = [
        [name, f"{row['tokens']:,}", str(row["skills_listed"]), f"{row['tokens_per_skill']:.1f}"]
        for name, row in routeval.strategies(gbrain, "--runtime", "openclaw").items()
    ]
    runtimes = []
    for runtime in RUNTIMES:
        report = routeval.json("cost", gbrain, "--runtime", runtime)
        tokens = {row["name"]: f"{row['tokens']:,}" for row in report["strategies"]}
        cuts = [str(len(report["budget"][kind])) for kind in ("shortened", "dropped")]
        name = runtime + (" (estimate)" if report["estimate"] else "")
        runtimes.append([name, tokens["manifest"], tokens["manifest-uncapped"], *cuts])
    plans = {budget: routeval.json("tier", gbrain, "--budget", str(budget)) for budget in (1000, 1500, 4000)}
    states = {"today": plans[1000]["before"]} | {f"`--budget {size}`": plan["after"] for size, plan in plans.items()}
    routers = [router["name"] for router in states["today"]["routers"]]
    planned = [
        [
            label,
            str(state["tiers"]["a"]),
            f"{state['manifest_tokens']:,}",
            f"{state['tokens']:,}",
            *(f"{router['accuracy']:.1%}" for router in state["routers"]),
        ]
        for label, state in states.items()
    ]
    return "\n".join(
        [
            "## gbrain's library\n",
            "On OpenClaw, with every skill in tier A. The files are cut to their frontmatter, so `full-body` is a floor.\n",
            table(["Strategy", "Tokens", "Skills", "Per skill"], strategies),
            table(["Runtime", "Manifest", "Uncapped", "Descriptions shortened", "Skills dropped"], runtimes),
            "`routeval tier` on OpenClaw, with turns shared as in the fixtures, and accuracy by router:\n",
            table(["Plan", "Tier A", "Every turn", "Expected per turn", *routers], planned),
        ]
    )


def skills_of(routeval: Routeval, library: Path) -> list[Skill]:
    """The listed skills in a seeded order, with drafts for those that have no trigger."""
    plan = routeval.json("tier", library, "--budget", "0", "--router", "trigger")["plan"]
    drafts = {skill["name"]: skill.get("draft_triggers", []) for skill in plan}
    skills = [
        Skill(skill["name"], skill["description"], skill["triggers"] or drafts[skill["name"]])
        for skill in routeval.json("list", library)["skills"]
        if skill["tier"] == "A" and re.fullmatch(r"[a-z][a-z0-9-]+", skill["name"])
    ]
    random.Random(SEED).shuffle(skills)
    return [skill for skill in skills if skill.triggers]


def write_library(folder: Path, skills: Sequence[Skill], size: int) -> list[str]:
    """`size` skills, going round `skills` again under numbered names if they run out."""
    names = []
    for index in range(size):
        lap, place = divmod(index, len(skills))
        skill = skills[place]
        names.append(f"{skill.name}-{lap + 1}" if lap else skill.name)
        fields = {"description": skill.description, "triggers": skill.triggers}
        frontmatter = "".join(f"{key}: {json.dumps(value, ensure_ascii=False)}\n" for key, value in fields.items())
        path = folder / "skills" / names[-1] / "SKILL.md"
        path.parent.mkdir(parents=True)
        path.write_text(f"---\n{frontmatter}---\n", encoding="utf-8")
    (folder / "routeval.toml").write_text(f"[runtime.tiers]\na = {json.dumps(names[:TIER_A])}\n", encoding="utf-8")
    return names


def scale_table(routeval: Routeval, skills: Sequence[Skill]) -> str:
    rows = []
    for size in SIZES:
        with tempfile.TemporaryDirectory() as folder:
            names, usage = write_library(Path(folder), skills, size), Path(folder, "usage.csv")
            reports = []
            for percent in UNANSWERED:
                usage.write_text(f"{names[0]},{100 - percent}\nnone,{percent}\n", encoding="utf-8")
                reports.append(routeval.strategies(folder, "--runtime", "openclaw", "--usage", usage))
        capped, tiered = reports[0]["untiered"], reports[0]["tiered"]
        rows.append(
            [
                f"{size:,}",
                f"{reports[0]['untiered-uncapped']['tokens']:,}",
                f"{capped['tokens']:,} ({capped['skills_listed']} listed)",
                f"{tiered['every_turn_tokens']:,} ({reports[0]['manifest-uncapped']['tokens']:,})",
                f"{tiered['on_demand_tokens']:,}",
                *(f"{report['tiered']['tokens']:,}" for report in reports),
                f"{round(tiered['conversation_tokens'] / 20):,}",
            ]
        )
    header = ["Skills", "All listed, uncapped", "All listed, capped", "Tier A (uncapped)", "Tier B's resolver"]
    shares = [f"Tiered, {percent}%" for percent in UNANSWERED]
    return table([*header, *shares, f"Tiered, {UNANSWERED[0]}%, over 20 turns"], rows)


def by_name(point: Any) -> dict[str, Any]:
    return {row["name"]: row for row in point["strategies"]}


def sweep(routeval: Routeval, library: Path, runtime: str, sizes: str, *more: str | Path) -> dict[int, Any]:
    """Run beside the library, so that a picture's title holds only its name."""
    flags = ["--runtime", runtime, "--sizes", sizes, "--router", "trigger"]
    report = routeval.json("sweep", library.name, *flags, *more, within=library.parent)
    return {point["skills"]: point for point in report["points"]}


def curve_table(points: dict[int, Any]) -> str:
    names = ["manifest", "resolver", "tiered", "shortlist"]
    rows = [
        [
            f"{size:,}" + (" (padded)" if point["generated"] else ""),
            *(f"{row['mean_turn_tokens']:,}; {row['on_offer']:.0%}" for row in map(by_name(point).__getitem__, names)),
        ]
        for size, point in points.items()
    ]
    return table(["Skills", *names], rows)


def hook_row(name: str, points: dict[int, Any]) -> list[str]:
    small, large = points[100], points[10000]
    return [
        name,
        *(f"{point['hook']['tokens']:.0f}" for point in (small, large)),
        f"{large['hook']['tokens'] / small['hook']['tokens'] - 1:+.0%}",
        ", ".join(str(point["hook"]["most_tokens"]) for point in (small, large)),
        ", ".join(f"{point['hook']['skills_offered']:.1f}" for point in (small, large)),
        ", ".join(f"{by_name(point)['shortlist']['on_offer']:.0%}" for point in (small, large)),
    ]


def padding_row(routeval: Routeval, library: Path) -> list[str]:
    """The same requests among the library's real skills, and among as many that are mostly generated."""
    names = sorted(skill["name"] for skill in routeval.json("list", library)["skills"])
    kept = set(random.Random(SEED).sample(names, KEPT))
    lines = [
        line for path in sorted(library.rglob("routing-eval.jsonl")) for line in path.read_text("utf-8").splitlines()
    ]
    cases = [line for line in lines if line.startswith("{") and json.loads(line)["expected_skill"] in {*kept, None}]
    with tempfile.TemporaryDirectory() as folder:
        part, usage = Path(folder, "part"), Path(folder, "usage.csv")
        for name in kept:
            (part / "skills" / name).mkdir(parents=True)
            shutil.copy(library / "skills" / name / "SKILL.md", part / "skills" / name)
        (part / "routing-eval.jsonl").write_text("\n".join(cases), encoding="utf-8")
        usage.write_text("".join(f"{name},1\n" for name in sorted(kept)), encoding="utf-8")
        flags = ["--tier-a", "0", "--usage", str(usage)]
        points = [sweep(routeval, path, "pi", str(len(names)), *flags)[len(names)] for path in (library, part)]
    return [
        f"{library.name}, {len(names)}",
        ", ".join(f"{by_name(point)['shortlist']['on_offer']:.1%}" for point in points),
        ", ".join(f"{point['hook']['tokens']:.0f}" for point in points),
    ]


def strangers_row(routeval: Routeval, library: Path, wild: Path) -> list[str]:
    """A library alone, among real skills of other authors, and padded to the same size."""
    with tempfile.TemporaryDirectory() as folder:
        mixed = shutil.copytree(library, Path(folder, "mixed"))
        for path in sorted(wild.rglob("SKILL.md")):
            if not (mixed / "skills" / path.parent.name).exists():
                shutil.copytree(path.parent, mixed / "skills" / path.parent.name)
        own, size = (len(routeval.json("list", path, "--runtime", "pi")["skills"]) for path in (library, mixed))
        runs = [(library, own), (mixed, size), (library, size)]
        points = [sweep(routeval, path, "pi", str(skills), "--tier-a", "0")[skills] for path, skills in runs]
    cells = [f"{point['hook']['tokens']:.0f}; {by_name(point)['shortlist']['on_offer']:.0%}" for point in points]
    return [f"{library.name}, {own} and {size:,}", *cells]


def strangers_table(routeval: Routeval, data: Path) -> str:
    rows = [strangers_row(routeval, data_set(data, name).resolve(), data_set(data, "wild")) for name in LIBRARIES]
    return table(["Library, skills", "Alone", "Among community skills", "Padded"], rows)


def shortlist_sections(routeval: Routeval, data: Path, write: bool) -> str:
    libraries = {name: data_set(data, name).resolve() for name in LIBRARIES}
    picture = ["--brief", "--svg", str(PICTURE)] if write else []
    pi = sweep(routeval, libraries["toole"], "pi", PICTURED, *picture)
    claude = sweep(routeval, libraries["toole"], "claude-code", DECADES)
    hooks = [
        hook_row(name, sweep(routeval, library, "pi", "100,10000", "--tier-a", "0"))
        for name, library in libraries.items()
    ]
    return "\n".join(
        [
            "## The shortlist, from 10 to 10,000 skills\n",
            (
                "`routeval sweep` on toole's 199 skills, with 20 in tier A: the tokens of the mean turn of 20, and the share\n"
                "of requests whose skill was on offer. On pi, which has no budget:\n"
            ),
            curve_table(pi),
            "On Claude Code, which keeps every name listed:\n",
            curve_table(claude),
            (
                "The hook's own text on a first turn, on pi with no skill in tier A. Pairs are at 100 and at 10,000\n"
                "skills. gbrain's cases contain their triggers, which flatters its share.\n"
            ),
            table(["Library", "At 100", "At 10,000", "Growth", "Dearest request", "Skills a turn", "On offer"], hooks),
            (
                f"A test of the padding: the requests for {KEPT} skills, first among their real library, then among as many\n"
                "skills of which the rest are generated.\n"
            ),
            table(
                ["Library, skills", "On offer", "The hook's tokens"],
                [padding_row(routeval, libraries[name]) for name in LIBRARIES[:2]],
            ),
            (
                "Another: the hook's tokens and the share on offer, when wild's skills join a library. They have no cases,\n"
                "and most are on other topics, which makes them easy rivals. Generated ones all share the library's few\n"
                "words, which makes them hard. Nothing tests the padding beyond these sizes.\n"
            ),
            strangers_table(routeval, data),
        ]
    )


def main() -> int:
    parser = common_arguments(__doc__)
    parser.add_argument("data", type=Path, metavar="DATA")
    arguments = parser.parse_args()
    routeval = Routeval(find_binary(arguments.binary))
    gbrain, wild = (data_set(arguments.data, name) for name in ("gbrain", "wild"))
    text = "\n".join(
        [
            INTRO,
            shortlist_sections(routeval, arguments.data, arguments.write),
            gbrain_sections(routeval, gbrain),
            f"## From 300 to 1,000 skills, with {TIER_A} in tier A\n",
            (
                "Tokens per turn on OpenClaw. A percentage is the assumed share of turns that read the resolver. The last\n"
                "column is the mean turn of a conversation, in which a resolver that was read stays.\n"
            ),
            "gbrain's descriptions and triggers, repeated under numbered names:\n",
            scale_table(routeval, skills_of(routeval, gbrain)),
            (
                "A seeded sample of distinct community skills (openclaw/skills at 3a5f649, MIT). Most have no trigger, and get\n"
                "the drafts of `routeval tier`:\n"
            ),
            scale_table(routeval, skills_of(routeval, wild)),
        ]
    )
    print(text, end="")
    if arguments.write:
        RESULTS.write_text(text, encoding="utf-8")
    return 0


if __name__ == "__main__":
    sys.exit(main())
