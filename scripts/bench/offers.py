"""Measure `learned` and the prompt hook on libraries that have no cases to learn from, and on everyday prompts.

Example: python3 -m scripts.bench.offers DATA --write

DATA holds `dev`, `held` and `traffic`; evals/README.md says where they come from. It exits 1 if the mean of the
held-out libraries misses a target.
"""

import shutil
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Any

from scripts.common.command import ROOT, Routeval, common_arguments, data_set, find_binary, no_examples
from scripts.common.results import table

SPLITS = {"held": "Held out", "dev": "Tuned on"}
LEAST_HIT_AT_1, LEAST_ON_OFFER, MOST_EVERYDAY = 0.83, 0.80, 0.05
HEADER = ["Library", "Skills", "Requests", "hit@1", "nDCG@5", "On offer", "Everyday", "Long", "Traffic", "Per offer"]
INTRO = """# The hook with no cases

Written by `python3 -m scripts.bench.offers DATA --write`. [Benchmarks](README.md#the-hook) gives the method.
*Everyday*, *long* and *traffic* are the shares of three sets of everyday prompts that get an offer.
"""


@dataclass(frozen=True)
class Measured:
    name: str
    # The metrics of `run`, and the reports of `route` on requests with everyday prompts, on long ones, and on traffic.
    ranking: Any
    offers: Any
    long: Any
    traffic: Any

    def figures(self) -> list[float]:
        rates = [report["everyday"]["rate"] for report in (self.offers, self.long, self.traffic)]
        on_offer, per_offer = (self.offers[name]["rate"] or 0 for name in ("on_offer", "skills_per_offer"))
        return [self.ranking["hit_at_1"], self.ranking["ndcg_at_5"], on_offer, *rates, per_offer]


def measure(routeval: Routeval, library: Path, traffic: Path) -> Measured:
    cases = library / "routing-eval.jsonl"
    with tempfile.TemporaryDirectory() as folder:
        bare = Path(folder, "library")
        shutil.copytree(library / "skills", bare / "skills")

        def offers(*files: Path) -> Any:
            return routeval.json("route", bare, *(f"--fixtures={file}" for file in files))

        record = routeval.json("run", bare, "--router=learned", "--fixtures", cases, *no_examples(Path(folder)))
        everyday, long = (library.parent / name for name in ("everyday.jsonl", "everyday-long.jsonl"))
        ranking = record["routers"][0]["metrics"]
        return Measured(library.name, ranking, offers(cases, everyday), offers(long), offers(traffic))


def means(libraries: list[Measured]) -> list[float]:
    return [fmean(column) for column in zip(*(library.figures() for library in libraries), strict=True)]


def cells(figures: list[float]) -> list[str]:
    hit, ndcg, *shares, per_offer = figures
    return [f"{hit:.1%}", f"{ndcg:.3f}", *(f"{share:.1%}" for share in shares), f"{per_offer:.1f}"]


def section(title: str, libraries: list[Measured]) -> str:
    rows = [
        [one.name, str(one.offers["skills"]), str(one.offers["on_offer"]["of"]), *cells(one.figures())]
        for one in libraries
    ]
    # A library's own null cases count as everyday prompts too.
    short = min(one.offers["everyday"]["of"] for one in libraries)
    long, traffic = (report["everyday"]["of"] for report in (libraries[0].long, libraries[0].traffic))
    counts = f"There are {short:,} everyday prompts, {long:,} long ones and {traffic:,} in traffic."
    return f"\n## {title}\n\n{counts}\n\n" + table(HEADER, [*rows, ["Mean", "", "", *cells(means(libraries))]])


def main() -> int:
    parser = common_arguments(__doc__)
    parser.add_argument("data", type=Path, metavar="DATA")
    arguments = parser.parse_args()
    routeval, traffic = Routeval(find_binary(arguments.binary)), data_set(arguments.data, "traffic") / "prompts.jsonl"
    folders = {split: sorted(data_set(arguments.data, split).glob("*/skills")) for split in SPLITS}
    measured = {split: [measure(routeval, skills.parent, traffic) for skills in folders[split]] for split in SPLITS}
    hit, _, on_offer, everyday, *_ = means(measured["held"])
    targets = [
        ("hit@1", hit, f"at least {LEAST_HIT_AT_1:.0%}", hit >= LEAST_HIT_AT_1),
        ("Requests whose skill is on offer", on_offer, f"at least {LEAST_ON_OFFER:.0%}", on_offer >= LEAST_ON_OFFER),
        ("Everyday prompts with an offer", everyday, f"at most {MOST_EVERYDAY:.0%}", everyday <= MOST_EVERYDAY),
    ]
    rows = [[name, f"{result:.1%}", target, "yes" if is_met else "NO"] for name, result, target, is_met in targets]
    page = f"{INTRO}\n{table(['Mean of the held-out libraries', 'Result', 'Target', 'Met'], rows)}"
    page += "".join(section(title, measured[split]) for split, title in SPLITS.items())
    print(page, end="")
    if arguments.write:
        (ROOT / "evals/offer-results.md").write_text(page, encoding="utf-8")
    return 0 if all(is_met for *_, is_met in targets) else 1


if __name__ == "__main__":
    sys.exit(main())
