"""Recompute routeval's metrics, tests and thresholds with ranx, SciPy and scikit-learn.

    pip install ranx scipy scikit-learn
    python3 -m scripts.check.metrics --binary target/debug/routeval [LIBRARY ...]

Exits 1 if a figure differs.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from scripts.common.command import ROOT

# Compiling ranx's metrics takes far longer than interpreting them on inputs of this size.
os.environ.setdefault("NUMBA_DISABLE_JIT", "1")

import numpy as np
import ranx
from scipy import stats
from sklearn.metrics import cohen_kappa_score, precision_recall_fscore_support

Json = dict[str, Any]

EXAMPLE = ROOT / "fixtures" / "assistant"
RANKING_METRICS = {f"hit_at_{k}": f"hit_rate@{k}" for k in (1, 3, 5)} | {"mrr": "mrr@5", "ndcg_at_5": "ndcg@5"}
# Wins, losses and ties, from the smallest table to one where 2 ** -n underflows.
TABLES = [(1, 0, 0), (3, 0, 17), (6, 0, 4), (12, 8, 80), (9, 9, 2), (40, 71, 300), (0, 900, 100), (5100, 4900, 500)]


@dataclass
class Figure:
    name: str
    ours: float
    theirs: float
    tolerance: float = 0.0

    def agrees(self) -> bool:
        return bool(np.isclose(self.ours, self.theirs, rtol=1e-8, atol=self.tolerance))


def routeval(binary: Path, *arguments: str | Path) -> Json:
    command = [binary, *arguments, "--privacy", "off", "--format", "json"]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", check=False)
    if done.returncode not in (0, 1):
        sys.exit(done.stderr)
    result: Json = json.loads(done.stdout)
    return result


def router_figures(record: Json, router: Json) -> Iterator[Figure]:
    name, metrics = router["name"], router["metrics"]
    results = [(case, case["results"][name]) for case in record["cases"]]
    passed = sum(result["fired"] == expected(case) for case, result in results)
    yield Figure(f"{name} accuracy", metrics["accuracy"], passed / len(results))
    wilson = stats.binomtest(passed, len(results)).proportion_ci(method="wilson")
    for ours, theirs in zip(metrics["accuracy_interval"], wilson, strict=True):
        yield Figure(f"{name} Wilson interval", ours, theirs, 1e-12)

    positives = [(case, result) for case, result in results if expected(case)]
    qrels = {case["id"]: {case["expected_skill"]: 1} for case, _ in positives}
    # Places stand for the scores, because ranx breaks ties its own way. It also needs a candidate for each case.
    run = {
        case["id"]: {"(none)": -9.0}
        | {ranked["skill"]: -float(place) for place, ranked in enumerate(result["ranking"])}
        for case, result in positives
    }
    scores = ranx.evaluate(ranx.Qrels(qrels), ranx.Run(run), list(RANKING_METRICS.values()))
    for field, metric in RANKING_METRICS.items():
        yield Figure(f"{name} {field}", metrics[field], scores[metric])

    skills = [skill["skill"] for skill in metrics["per_skill"]]
    wanted = np.array([[skill in expected(case) for skill in skills] for case, _ in results])
    fired = np.array([[skill in result["fired"] for skill in skills] for _, result in results])
    precisions, recalls, _, _ = precision_recall_fscore_support(wanted, fired, zero_division=0)
    for skill, precision, recall in zip(metrics["per_skill"], precisions, recalls, strict=True):
        yield Figure(f"{name} precision of {skill['skill']}", skill["precision"] or 0, precision)
        yield Figure(f"{name} recall of {skill['skill']}", skill["recall"] or 0, recall)


def expected(case: Json) -> list[str]:
    return [case["expected_skill"]] if case["expected_skill"] else []


def power(wins: int, losses: int, cases: int, size: int, alpha: float) -> float:
    """The chance that the exact test finds the observed gap among `size` cases."""
    differing = stats.binom(size, (wins + losses) / cases)
    counts = np.arange(differing.ppf(1e-9), differing.ppf(1 - 1e-9) + 1)
    most_losses = stats.binom.ppf(alpha / 2, counts, 0.5) - 1
    found = stats.binom.cdf(most_losses, counts, min(wins, losses) / (wins + losses))
    return float(np.sum(differing.pmf(counts) * found))


def lowest_gap(wins: int, losses: int, cases: int, level: float) -> float:
    """The lower end of the gap's interval, from the exact intervals of the share that differs and of its lead."""
    differing, gap = wins + losses, (wins - losses) / cases
    lead = 2 * stats.binomtest(wins, differing).proportion_ci(1 - level).low - 1 if differing else -1
    share, shares = differing / cases, stats.binomtest(differing, cases).proportion_ci(1 - level)
    worst = shares.low if lead > 0 else shares.high
    return max(-1.0, gap - float(np.hypot(gap - share * lead, lead * (share - worst))))


def pair_figures(record: Json, comparison: Json) -> Iterator[Figure]:
    pairs, p_values = comparison["pairs"], []
    for pair in pairs:
        a, b = ([case["results"][pair[side]] for case in record["cases"]] for side in "ab")
        gaps = np.array([(x["outcome"] == "pass") - (y["outcome"] == "pass") for x, y in zip(a, b, strict=True)])
        wins, losses, cases = int(np.sum(gaps > 0)), int(np.sum(gaps < 0)), len(gaps)
        name = f"{pair['a']} vs {pair['b']} ({wins} to {losses})"
        p_values.append(stats.binomtest(wins, wins + losses).pvalue if wins + losses else 1.0)
        yield Figure(f"{name} wins", pair["wins"], wins)
        yield Figure(f"{name} losses", pair["losses"], losses)
        yield Figure(f"{name} McNemar", pair["p_value"], p_values[-1], 1e-300)
        choices = [[" ".join(sorted(result["fired"])) for result in side] for side in (a, b)]
        yield Figure(f"{name} agreement", pair["agreement"], sum(x == y for x, y in zip(*choices, strict=True)) / cases)
        if pair["kappa"] is not None:
            yield Figure(f"{name} kappa", pair["kappa"], cohen_kappa_score(*choices), 1e-12)
        if pair["cases_needed"]:
            chance = power(wins, losses, cases, pair["cases_needed"], 0.05 / len(pairs))
            yield Figure(f"{name} power at the cases needed, from 0.8 up", chance, 0.9, 0.105)
    order = np.argsort(p_values)
    corrected = np.maximum.accumulate(np.array(p_values)[order] * np.arange(len(pairs), 0, -1)).clip(max=1)
    for index, theirs in zip(order, corrected, strict=True):
        pair = pairs[index]
        yield Figure(f"Holm, pair {index}", pair["p_holm"], theirs, 1e-300)
        wins, losses, cases = pair["wins"], pair["losses"], len(record["cases"])
        level = 0.05 / max(sum(p >= p_values[index] for p in p_values), int(np.sum(corrected >= 0.05)))
        interval = lowest_gap(wins, losses, cases, level), -lowest_gap(losses, wins, cases, level)
        for ours, bound in zip(pair["difference_interval"], interval, strict=True):
            yield Figure(f"interval, pair {index}", ours, bound, 1e-7)


def tune_figures(record: Json, tuned: Json) -> Iterator[Figure]:
    best = [case["results"][tuned["name"]].get("best", {"score": -np.inf, "skill": ""}) for case in record["cases"]]
    scores = np.array([candidate["score"] for candidate in best], dtype=np.float32)
    labels = np.array([case["expected_skill"] or "" for case in record["cases"]])
    right, null = labels == np.array([candidate["skill"] for candidate in best]), labels == ""

    def mean_at(threshold: float) -> float:
        fires = scores >= np.float32(threshold)
        return float(np.mean((fires & right)[~null]) + np.mean(~fires[null])) / 2

    highest = max(mean_at(score) for score in np.unique(scores[np.isfinite(scores)]))
    yield Figure(f"{tuned['name']} current mean", tuned["current"]["mean"], mean_at(tuned["current_threshold"]))
    yield Figure(f"{tuned['name']} fitted threshold", mean_at(tuned["fitted_threshold"]), highest)


def library_figures(binary: Path, library: Path, scratch: Path) -> Iterator[Figure]:
    # Only plain cases and no neutral skills, so that a record's top five hold all that a metric needs.
    cases = routeval(binary, "run", library, "--router", "trigger")["cases"]
    plain = {case["intent"]: case["expected_skill"] for case in cases if expected(case) or case["kind"] == "null"}
    fixtures, config = scratch / "plain.jsonl", scratch / "plain.toml"
    fixtures.write_text("".join(json.dumps({"intent": k, "expected_skill": v}) + "\n" for k, v in plain.items()))
    config.write_text("always_on = []\n")
    arguments: list[str | Path] = [library, "--fixtures", fixtures, "--config", config]
    record = routeval(binary, "run", *arguments)
    for router in record["routers"]:
        yield from router_figures(record, router)
    comparison = routeval(binary, "compare", *arguments)
    for router, side in zip(record["routers"], comparison["routers"], strict=True):
        yield Figure(f"{side['name']} nDCG@5 in compare", side["ndcg_at_5"], router["metrics"]["ndcg_at_5"])
    yield from pair_figures(record, comparison)
    if list(plain.values()).count(None) >= 5:
        for tuned in routeval(binary, "tune", *arguments)["routers"]:
            yield from tune_figures(record, tuned)


def table_figures(binary: Path, scratch: Path) -> Iterator[Figure]:
    hit: Json = {"outcome": "pass", "fired": ["x"], "ranking": []}
    miss: Json = {"outcome": "missed", "fired": [], "ranking": []}
    for wins, losses, ties in TABLES:
        rows = [(hit, miss)] * wins + [(miss, hit)] * losses + [(hit, hit)] * ties
        case = {"file": "made-up", "line": 1, "intent": "", "expected_skill": "x"}
        cases = [case | {"id": str(index), "results": {"a": a, "b": b}} for index, (a, b) in enumerate(rows)]
        record = {"version": 1, "routers": [{"name": "a"}, {"name": "b"}], "cases": cases}
        (scratch / "record.json").write_text(json.dumps(record))
        yield from pair_figures(record, routeval(binary, "compare", scratch / "record.json"))


def report(subject: str, figures: list[Figure]) -> bool:
    wrong = [figure for figure in figures if not figure.agrees()]
    print(f"{subject}: {len(figures) - len(wrong)} of {len(figures)} figures agree")
    for figure in wrong:
        print(f"  {figure.name}: routeval has {figure.ours}, the reference {figure.theirs}")
    return not wrong


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--binary", type=Path, required=True)
    parser.add_argument("libraries", type=Path, nargs="*", default=[EXAMPLE], metavar="LIBRARY")
    args = parser.parse_args()
    binary = args.binary.resolve()
    with tempfile.TemporaryDirectory() as folder:
        agreed = [report("made-up tables", list(table_figures(binary, Path(folder))))]
        agreed += [report(path.name, list(library_figures(binary, path, Path(folder)))) for path in args.libraries]
    return 0 if all(agreed) else 1


if __name__ == "__main__":
    sys.exit(main())
