"""Read routeval's CI formats back with parsers that share no code with it.

The intents try to be markup, workflow commands and formulas. Each must come back as text.

    pip install junitparser sarif-pydantic markdown-it-py
    python3 -m scripts.check.formats --binary target/debug/routeval
"""

import argparse
import csv
import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from junitparser import JUnitXml
from markdown_it import MarkdownIt
from sarif_pydantic import Sarif

PRINTABLE = ['<b>&"q"</b> ]]>', "::error file=x::boom", "a | b `c` *d* [e](f)", "=SUM(A1:A9)", "back\\slash"]
INTENTS = [*PRINTABLE, "two\nlines", "\x1b[31mred\x00"]


def junit_faults(path: Path) -> Iterator[str]:
    cases = [case for suite in JUnitXml.fromfile(str(path)) for case in suite]
    if sum(not case.is_passed for case in cases) != len(INTENTS):
        yield "wrong number of failures"
    for intent, case in zip([*PRINTABLE, "two\nlines"], cases, strict=False):
        if not str(case.name).startswith(intent):
            yield f"{intent!r} came back as {case.name!r}"


def sarif_faults(path: Path) -> Iterator[str]:
    results = Sarif.model_validate_json(path.read_text(encoding="utf-8")).runs[0].results or []
    if len(results) != len(INTENTS):
        yield "wrong number of results"
    for intent, result in zip(INTENTS, results, strict=False):
        # SARIF escapes a bracket that would otherwise close a link.
        if intent not in str(result.message.text).replace("\\]", "]"):
            yield f"{intent!r} is not in {result.message.text!r}"


def markdown_faults(path: Path) -> Iterator[str]:
    tokens = MarkdownIt("commonmark").enable("table").parse(path.read_text(encoding="utf-8"))
    inline = [child for token in tokens for child in token.children or []]
    if markup := {child.type for child in inline} - {"text"}:
        yield f"intents became markup: {markup}"
    texts = {child.content for child in inline}
    yield from (f"{intent!r} is no cell of its own" for intent in PRINTABLE if f'"{intent}"' not in texts)


def csv_faults(path: Path) -> Iterator[str]:
    with path.open(encoding="utf-8", newline="") as file:
        intents = [row["intent"] for row in csv.DictReader(file)]
    expected = [f"'{intent}" if intent.startswith("=") else intent for intent in INTENTS[:-1]]
    if intents[:-1] != expected:
        yield f"the intents came back as {intents!r}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--binary", type=Path, default=Path("target/release/routeval"))
    binary = parser.parse_args().binary.resolve()
    checks = {"junit": junit_faults, "sarif": sarif_faults, "markdown": markdown_faults, "csv": csv_faults}

    with tempfile.TemporaryDirectory() as scratch:
        library = Path(scratch)
        (library / "skills/gift").mkdir(parents=True)
        (library / "skills/gift/SKILL.md").write_text("---\ndescription: Presents.\ntriggers: [gift]\n---\n")
        cases = (json.dumps({"intent": intent, "expected_skill": "gift"}) for intent in INTENTS)
        (library / "routing-eval.jsonl").write_text("\n".join(cases))
        outputs = [f"--output={name}={name}.out" for name in checks]
        command = [str(binary), "run", "--router=trigger", "--privacy=off", *outputs]
        subprocess.run(command, cwd=library, env={}, stdout=subprocess.DEVNULL, check=False)
        faults = [f"{name}: {fault}" for name, check in checks.items() for fault in check(library / f"{name}.out")]

    print("\n".join(faults) or f"{', '.join(checks)}: every intent came back as text")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
