"""Measure tokens per turn for gbrain's library, for tiers up to 1,000 skills, and for the shortlist among real skills.

Example: python3 -m scripts.bench.cost DATA --write

DATA holds the public libraries; evals/README.md says where they come from. --write also draws docs/images/scaling.svg.
"""

import json
import random
import re
import shutil
import sys
import tempfile
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from scripts.common.command import ROOT, RUNTIMES, Routeval, common_arguments, data_set, find_binary, no_examples
from scripts.common.results import table

RESULTS = ROOT / "evals" / "cost-results.md"
PICTURE = ROOT / "docs" / "images" / "scaling.svg"
SEED = 1
TIER_A = 35
SIZES = [300, 306, 500, 750, 1000]
# The percentages of turns that tier A does not answer.
UNANSWERED = [5, 20]
PICTURED = [50, 100, 200, 400, 800]
CASES_A_SKILL = 5

INTRO = """# Token cost

Written by `python3 -m scripts.bench.cost DATA --write`. Counts are o200k and include each runtime's fixed instructions.
They are the same on every machine. [Cut tokens](../docs/tokens.md) says what they mean.
"""


@dataclass(frozen=True)
class Skill:
    name: str
    description: str
    triggers: list[str]


def gbrain_sections(routeval: Routeval, gbrain: Path) -> str:
    statement = routeval.json("cost", gbrain, "--runtime", "openclaw")
    hook = statement["shortlist"]["hook"]
    nulls = hook["offers"]["everyday"]
    ways = [
        [name, f"{row['tokens']:,}", str(row["skills_listed"]), f"{row['tokens_per_skill']:.1f}"]
        for name, row in by_name(statement).items()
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
            table(["Strategy", "Tokens", "Skills", "Per skill"], ways),
            (
                f"The shortlist rows assume that {hook['skill_share']:.0%} of turns need a skill, as in the fixtures. The hook makes an\n"
                f"offer on {nulls['count']} of {nulls['of']} null cases, most of which are near misses and no everyday prompts.\n"
            ),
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
                reports.append(by_name(routeval.json("cost", folder, "--runtime", "openclaw", "--usage", usage)))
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


def gather(data: Path, folder: Path) -> None:
    """One library of all the real skills, with the cases of the held-out ones and the held-out everyday prompts."""
    held = data_set(data, "held")
    files = [path for name in ("held", "dev", "wild") for path in sorted(data_set(data, name).rglob("SKILL.md"))]
    # Of two skills with one name, the first stays.
    first = {path.parent.name: path for path in reversed(files)}
    for name, path in first.items():
        (folder / "skills" / name).mkdir(parents=True)
        shutil.copyfile(path, folder / "skills" / name / "SKILL.md")
    lines = (held / "everyday.jsonl").read_text(encoding="utf-8").rstrip("\n").split("\n")
    for path in sorted(held.glob("*/routing-eval.jsonl")):
        by_skill = defaultdict(list)
        for line in path.read_text(encoding="utf-8").rstrip("\n").split("\n"):
            by_skill[json.loads(line)["expected_skill"]].append(line)
        for name, own in by_skill.items():
            if name in first and first[name].is_relative_to(path.parent):
                lines += random.Random(SEED).sample(own, min(len(own), CASES_A_SKILL))
    (folder / "routing-eval.jsonl").write_text("\n".join(lines), encoding="utf-8")


def curve(routeval: Routeval, library: Path, runtime: str, sizes: list[int], *more: str) -> str:
    """Run beside the library, so that a picture's title holds only its name."""
    whole = len(routeval.json("list", library, "--runtime", runtime)["skills"])
    flags = ["--runtime", runtime, "--sizes", ",".join(map(str, [*sizes, whole])), "--router", "trigger"]
    flags += ["--tier-a", "0", "--samples", "3", *no_examples(library.parent), *more]
    names, rows = ["manifest", "resolver", "shortlist"], []
    for point in routeval.json("sweep", library.name, *flags, within=library.parent)["points"]:
        offers, ways = point["hook"]["offers"], map(by_name(point).__getitem__, names)
        row = [f"{point['skills']:,}", f"{offers['on_offer']['of']:,}"]
        row += [f"{way['mean_turn_tokens']:,}; {way['on_offer']:.0%}" for way in ways]
        rows.append([*row, f"{offers['everyday']['rate']:.1%}", f"{point['hook']['skill_share']:.0%}"])
    return table(["Skills", "Requests", *names, "Everyday prompts with an offer", "Turns that need a skill"], rows)


def shortlist_sections(routeval: Routeval, data: Path, write: bool) -> str:
    with tempfile.TemporaryDirectory() as folder:
        library = Path(folder, "public-libraries")
        gather(data, library)
        pi = curve(routeval, library, "pi", PICTURED, *(["--brief", "--svg", str(PICTURE)] if write else []))
        claude = curve(routeval, library, "claude-code", [100])
    return "\n".join(
        [
            "## The shortlist, as a library of real skills grows\n",
            (
                "`routeval sweep` on samples of one library that holds every skill of `held`, `dev` and `wild`. None is in\n"
                f"tier A, and the router learns from no case. The requests are up to {CASES_A_SKILL} for each skill of `held`, beside\n"
                "its everyday prompts. Several authors cover the same subjects, and only the labelled skill counts, which\n"
                "lowers the share on offer. The skills of `wild`, two thirds of all, have no bodies, which may raise it.\n"
            ),
            (
                "A pair is the tokens of the mean turn of 20, and the share of requests whose skill was on offer. The tokens\n"
                "assume the last column, which is far above real use. On pi, which has no budget:\n"
            ),
            pi,
            "On Claude Code, which keeps every name listed. It holds back skills with `paths`, as most of `golang` has:\n",
            claude,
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
