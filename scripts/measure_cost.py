#!/usr/bin/env python3
"""Measure tokens per turn for gbrain's library, and for 306 to 1,000 skills with 35 in tier A.

Example: scripts/measure_cost.py DATA --write

DATA holds the folders `gbrain` and `wild`; evals/README.md says where they come from.
"""

import json
import random
import re
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from check_tokens import RUNTIMES
from run_evals import ROOT, common_arguments, data_set, fail, find_binary, table

RESULTS = ROOT / "evals" / "cost-results.md"
SEED = 1
TIER_A = 35
SIZES = [300, 306, 500, 750, 1000]
# The percentages of turns that tier A does not answer.
UNANSWERED = [5, 20]

INTRO = """# Token cost

Written by `scripts/measure_cost.py DATA --write`. Counts are o200k and include each runtime's fixed instructions.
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

    def json(self, *arguments: str | Path) -> Any:
        command = [self.binary, *map(str, arguments), "--privacy", "off", "--format", "json"]
        ran = subprocess.run(command, stdout=subprocess.PIPE, check=False)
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


def main() -> int:
    parser = common_arguments(__doc__)
    parser.add_argument("data", type=Path, metavar="DATA")
    arguments = parser.parse_args()
    routeval = Routeval(find_binary(arguments.binary))
    gbrain, wild = (data_set(arguments.data, name) for name in ("gbrain", "wild"))
    text = "\n".join(
        [
            INTRO,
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
