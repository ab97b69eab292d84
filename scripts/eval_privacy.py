#!/usr/bin/env python3
"""Measure what `routeval scrub` finds and wrongly flags, and write evals/privacy.json.

Usage: eval_privacy.py DATA_DIR ROUTEVAL

DATA_DIR holds names/slurp.jsonl and the gbrain and pm-skills libraries.
Exits 1 when a figure misses its target.
"""

import json
import re
import subprocess
import sys
import tempfile
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

EVALS = Path(__file__).resolve().parent.parent / "evals"
LABEL = re.compile(r"\[(\w+):(.*?)\]")
# The one real person whom gbrain's fixtures name in full.
INVESTOR = "Paul Graham"


@dataclass
class Sentence:
    text: str
    labels: list[tuple[str, range]]


@dataclass
class Figure:
    name: str
    count: int
    of: int
    at_least: float = 0.0
    at_most: float = 1.0

    def is_met(self) -> bool:
        return self.of > 0 and self.at_least <= self.count / self.of <= self.at_most


def routeval(binary: str, *arguments: str | Path) -> Any:
    ran = subprocess.run([binary, *arguments, "--format", "json"], capture_output=True, text=True, check=False)
    if ran.returncode not in (0, 1):
        sys.exit(ran.stderr)
    return json.loads(ran.stdout)


def detect(binary: str, sentences: list[Sentence]) -> list[list[range]]:
    """The spans flagged in each sentence, in a library whose one skill excuses no word."""
    with tempfile.TemporaryDirectory() as folder:
        skill = Path(folder) / "skills/helper"
        skill.mkdir(parents=True)
        (skill / "SKILL.md").write_text("---\ndescription: Helps.\n---\n")
        # As comments the sentences need no escapes, so a column is an offset.
        lines = "".join(f"# {sentence.text}\n" for sentence in sentences)
        (skill / "routing-eval.jsonl").write_text(lines, encoding="utf-8")
        findings = routeval(binary, "scrub", folder, "--reveal")["findings"]
    spans: list[list[range]] = [[] for _ in sentences]
    for finding in findings:
        start = finding["column"] - len("# ") - 1
        spans[finding["line"] - 1].append(range(start, start + len(finding["text"])))
    return spans


def found(sentences: list[Sentence], spans: list[list[range]], *kinds: str) -> tuple[int, int]:
    """How many labels of these kinds a finding overlaps, and how many there are."""
    hits = [
        any(set(label) & set(span) for span in flagged)
        for sentence, flagged in zip(sentences, spans, strict=True)
        for kind, label in sentence.labels
        if kind in kinds
    ]
    return sum(hits), len(hits)


def unlabelled_flagged(sentences: list[Sentence], spans: list[list[range]]) -> tuple[int, int]:
    flags = [bool(flagged) for sentence, flagged in zip(sentences, spans, strict=True) if not sentence.labels]
    return sum(flags), len(flags)


def slurp(path: Path) -> list[Sentence]:
    sentences = []
    for row in map(json.loads, path.read_text(encoding="utf-8").splitlines()):
        labels = []
        for entity in row["entities"]:
            whole_word = re.search(rf"(?<!\w){re.escape(entity['text'])}(?!\w)", row["intent"])
            start = whole_word.start() if whole_word else row["intent"].index(entity["text"])
            labels.append((entity["kind"], range(start, start + len(entity["text"]))))
        sentences.append(Sentence(row["intent"], labels))
    return sentences


def own_sentences() -> list[Sentence]:
    sentences = []
    for line in (EVALS / "privacy-sentences.txt").read_text(encoding="utf-8").splitlines():
        if not line.startswith("#"):
            starts = [(label, len(LABEL.sub(r"\2", line[: label.start()]))) for label in LABEL.finditer(line)]
            labels = [(label[1], range(start, start + len(label[2]))) for label, start in starts]
            sentences.append(Sentence(LABEL.sub(r"\2", line), labels))
    return sentences


def library(binary: str, path: Path) -> tuple[int, int, list[str]]:
    """Flagged lines (comments too), cases, and the flagged texts."""
    findings = routeval(binary, "scrub", path, "--reveal")["findings"]
    cases = routeval(binary, "run", path, "--router", "trigger", "--privacy", "off")["cases"]
    lines = {(finding["file"], finding["line"]) for finding in findings}
    return len(lines), len(cases), [finding["text"] for finding in findings]


def measure(data: Path, binary: str) -> list[Figure]:
    spoken, own = slurp(data / "names/slurp.jsonl"), own_sentences()
    in_spoken, in_own = detect(binary, spoken), detect(binary, own)
    flagged, cases, texts = library(binary, data / "gbrain")
    return [
        Figure("SLURP: people found", *found(spoken, in_spoken, "person"), at_least=0.85),
        Figure("SLURP: companies found", *found(spoken, in_spoken, "company"), at_least=0.45),
        Figure("SLURP: unlabelled lines flagged", *unlabelled_flagged(spoken, in_spoken), at_most=0.05),
        Figure("gbrain: fixtures flagged", flagged, cases, at_most=8 / 282),
        Figure("gbrain: the real investor found", int(INVESTOR in texts), 1, at_least=1),
        Figure("pm-skills: fixtures flagged", *library(binary, data / "pm-skills")[:2], at_most=0.03),
        Figure("own sentences: people found", *found(own, in_own, "person"), at_least=0.9),
        Figure("own sentences: emails, cards, IBANs", *found(own, in_own, "email", "card", "iban"), at_least=1),
        Figure("own sentences: clean lines flagged", *unlabelled_flagged(own, in_own), at_most=0.05),
    ]


def main() -> None:
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    figures = measure(Path(sys.argv[1]), sys.argv[2])
    for figure in figures:
        share = f"{figure.count / figure.of:.1%}" if figure.of else "-"
        verdict = "ok" if figure.is_met() else "MISSED"
        print(f"{figure.name:38}{figure.count:4} of {figure.of:<4}{share:>7}  {verdict}")
    results = {"version": 1, "figures": [asdict(figure) for figure in figures]}
    (EVALS / "privacy.json").write_text(json.dumps(results, indent=2) + "\n")
    sys.exit(0 if all(figure.is_met() for figure in figures) else 1)


if __name__ == "__main__":
    main()
