"""The checkout, and the arguments and errors that the scripts share."""

import argparse
import json
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NoReturn

ROOT = Path(__file__).resolve().parents[2]
RUNTIMES = ["openclaw", "claude-code", "codex", "pi", "typeclaw", "hermes", "agentskills"]


def fail(message: str) -> NoReturn:
    print(f"error: {message}", file=sys.stderr)
    sys.exit(2)


def common_arguments(doc: str | None) -> argparse.ArgumentParser:
    """The flags that every benchmark script takes."""
    parser = argparse.ArgumentParser(description=doc, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument(
        "--binary",
        type=Path,
        help="the routeval to measure (default: build it for release)",
    )
    parser.add_argument("--write", action="store_true", help="update the results in evals/")
    return parser


def find_binary(given: Path | None) -> str:
    if given is not None:
        if not given.is_file():
            fail(f"{given} is not a file. Leave out --binary to build routeval.")
        return str(given.resolve())
    build = [
        "cargo",
        "build",
        "--release",
        "--message-format",
        "json-render-diagnostics",
    ]
    output = subprocess.run(build, cwd=ROOT, check=True, stdout=subprocess.PIPE).stdout
    paths = [json.loads(line).get("executable") for line in output.splitlines()]
    return str(next(path for path in reversed(paths) if path))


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


def no_examples(scratch: Path) -> list[str]:
    """Flags that keep a learned router from the fixtures. A file of examples may not be empty."""
    path = scratch / "no-examples.jsonl"
    path.write_text('{"intent": "zqzq", "expected_skill": null}\n', encoding="utf-8")
    return ["--examples", str(path)]


def data_set(data: Path, name: str) -> Path:
    if not (data / name).is_dir():
        fail(f"{data / name} is not a folder. evals/README.md says what the data folder holds.")
    return (data / name).resolve()
