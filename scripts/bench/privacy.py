"""Measure what `routeval scrub` finds and wrongly flags, and write evals/privacy.json.

Usage: eval_privacy.py DATA_DIR ROUTEVAL [SPLITS_DIR]

DATA_DIR holds names/slurp.jsonl and the public libraries. SPLITS_DIR holds dev/ and test/, each a
folder of libraries, wikigold.txt and slurp-test.jsonl; evals/privacy.md says where they come from.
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

from scripts.common.command import ROOT

EVALS = ROOT / "evals"
LABEL = re.compile(r"\[(\w+):(.*?)\]")
# The one real person whom gbrain's fixtures name in full.
INVESTOR = "Paul Graham"
NAMES = ("person", "company", "handle")
PUBLIC = ("uipath", "pm-skills", "agent-skills", "gbrain")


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


def scrub_alone(binary: str, lines: list[str]) -> Any:
    """The findings in these lines of a fixture file, in a library whose one skill excuses no word."""
    with tempfile.TemporaryDirectory() as folder:
        skill = Path(folder) / "skills/helper"
        skill.mkdir(parents=True)
        (skill / "SKILL.md").write_text("---\ndescription: Helps.\n---\n")
        (skill / "routing-eval.jsonl").write_text("\n".join(lines), encoding="utf-8")
        return routeval(binary, "scrub", folder, "--reveal")["findings"]


def detect(binary: str, sentences: list[Sentence]) -> list[list[range]]:
    """The spans flagged in each sentence."""
    # As comments the sentences need no escapes, so a column is an offset.
    findings = scrub_alone(binary, [f"# {sentence.text}" for sentence in sentences])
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


def slurp_original(path: Path) -> list[Sentence]:
    """A split as SLURP publishes it, with `[person : ada]` in each annotation."""
    kinds = {"person": "person", "business_name": "company"}

    def relabel(label: re.Match[str]) -> str:
        return f"[{kinds[label[1]]}:{label[2]}]" if label[1] in kinds else label[2]

    rows = map(json.loads, path.read_text(encoding="utf-8").splitlines())
    return [marked(re.sub(r"\[(\w+) : (.*?)\]", relabel, row["sentence_annotation"].lower())) for row in rows]


def marked(line: str) -> Sentence:
    starts = [(label, len(LABEL.sub(r"\2", line[: label.start()]))) for label in LABEL.finditer(line)]
    labels = [(label[1], range(start, start + len(label[2]))) for label, start in starts]
    return Sentence(LABEL.sub(r"\2", line), labels)


def own_sentences(name: str) -> list[Sentence]:
    lines = (EVALS / name).read_text(encoding="utf-8").splitlines()
    return [marked(line) for line in lines if not line.startswith("#")]


def wikigold(path: Path, half: int) -> list[Sentence]:
    """The sentences of every other article, with their people."""
    sentences = []
    for article in path.read_text(encoding="utf-8").split("-DOCSTART- O")[half::2]:
        for block in filter(str.strip, article.split("\n\n")):
            sentence, previous = Sentence("", []), "O"
            for word, tag in map(str.split, block.strip().splitlines()):
                is_attached = re.fullmatch(r"[,.;:)!?%]|'s", word) or sentence.text[-1:] in "("
                sentence.text += word if is_attached else f" {word}"
                if tag == "I-PER":
                    start = sentence.labels.pop()[1].start if previous == tag else len(sentence.text) - len(word)
                    sentence.labels.append(("person", range(start, len(sentence.text))))
                previous = tag
            sentences.append(sentence)
    return sentences


def flagged_requests(binary: str, name: str, libraries: list[Path], at_most: float = 1.0) -> list[Figure]:
    """Requests with a person, company or handle. Some do hold one, so this bounds the false flags."""

    def lines(findings: Any) -> int:
        return len({(finding["file"], finding["line"]) for finding in findings if finding["kind"] in NAMES})

    at_home, alone, requests = 0, 0, 0
    for path in libraries:
        cases = routeval(binary, "run", path, "--router", "trigger", "--privacy", "off")["cases"]
        requests += len(cases)
        at_home += lines(routeval(binary, "scrub", path)["findings"])
        alone += lines(scrub_alone(binary, [json.dumps({"intent": case["intent"]}) for case in cases]))
    return [
        Figure(f"{name}: flagged, own skills", at_home, requests, at_most=at_most),
        Figure(f"{name}: flagged, no skills", alone, requests),
    ]


def flagged_for_secrets(binary: str, folder: Path) -> Figure:
    lines = [line for path in sorted(folder.glob("*.jsonl")) for line in path.read_text(encoding="utf-8").splitlines()]
    flagged = {finding["line"] for finding in scrub_alone(binary, lines) if finding["kind"] == "secret"}
    return Figure(f"{folder.name}: flagged for a secret", len(flagged), len(lines), at_most=0.005)


def measure(data: Path, binary: str, splits: Path | None) -> list[Figure]:
    spoken, own = slurp(data / "names/slurp.jsonl"), own_sentences("privacy-sentences.txt")
    in_spoken, in_own = detect(binary, spoken), detect(binary, own)
    in_gbrain = [finding["text"] for finding in routeval(binary, "scrub", data / "gbrain", "--reveal")["findings"]]
    figures = [
        Figure("SLURP: people found", *found(spoken, in_spoken, "person"), at_least=0.9),
        Figure("SLURP: companies found", *found(spoken, in_spoken, "company"), at_least=0.6),
        Figure("SLURP: unlabelled lines flagged", *unlabelled_flagged(spoken, in_spoken), at_most=0.05),
        Figure("gbrain: the real investor found", int(INVESTOR in in_gbrain), 1, at_least=1),
        *flagged_requests(binary, "public libraries", [data / name for name in PUBLIC], at_most=0.005),
        Figure("own sentences: people found", *found(own, in_own, "person"), at_least=0.9),
        Figure("own sentences: emails, cards, IBANs", *found(own, in_own, "email", "card", "iban"), at_least=1),
        Figure("own sentences: clean lines flagged", *unlabelled_flagged(own, in_own), at_most=0.05),
        *(flagged_for_secrets(binary, data / name) for name in ("traffic", "uipath", "marketing")),
    ]
    if splits:
        held_out = slurp_original(splits / "slurp-test.jsonl")
        in_held_out = detect(binary, held_out)
        figures += [
            Figure("SLURP, test: people found", *found(held_out, in_held_out, "person"), at_least=0.9),
            Figure("SLURP, test: companies found", *found(held_out, in_held_out, "company"), at_least=0.64),
            Figure("SLURP, test: unlabelled lines flagged", *unlabelled_flagged(held_out, in_held_out), at_most=0.05),
        ]
    for half, split in enumerate(("dev", "test")):
        formal = own_sentences(f"privacy-formal-{split}.txt")
        in_formal = detect(binary, formal)
        figures.append(Figure(f"formal, {split}: people found", *found(formal, in_formal, "person"), at_least=0.88))
        figures.append(Figure(f"formal, {split}: companies found", *found(formal, in_formal, "company"), at_least=0.6))
        if splits:
            articles = wikigold(splits / "wikigold.txt", half)
            figures.append(
                Figure(f"WikiGold, {split}: people found", *found(articles, detect(binary, articles), "person"))
            )
            figures += flagged_requests(binary, f"libraries, {split}", sorted((splits / split).iterdir()))
    return figures


def main() -> None:
    if len(sys.argv) not in (3, 4):
        sys.exit(__doc__)
    figures = measure(Path(sys.argv[1]), sys.argv[2], Path(sys.argv[3]) if sys.argv[3:] else None)
    for figure in figures:
        share = f"{figure.count / figure.of:.1%}" if figure.of else "-"
        verdict = "ok" if figure.is_met() else "MISSED"
        print(f"{figure.name:42}{figure.count:4} of {figure.of:<4}{share:>7}  {verdict}")
    results = {"version": 1, "figures": [asdict(figure) for figure in figures]}
    (EVALS / "privacy.json").write_text(json.dumps(results, indent=2) + "\n")
    sys.exit(0 if all(figure.is_met() for figure in figures) else 1)


if __name__ == "__main__":
    main()
