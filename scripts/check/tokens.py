"""Check routeval's token counts against js-tiktoken, on the text that `cost --print` prints.

Example: python3 -m scripts.check.tokens fixtures/assistant

Needs node and npm. js-tiktoken is installed into a temporary folder.
"""

import argparse
import itertools
import json
import subprocess
import sys
import tempfile
from pathlib import Path

from scripts.common.command import RUNTIMES, find_binary

PACKAGE = "js-tiktoken@1.0.21"
TOKENIZERS = ["o200k", "cl100k"]
COUNT = """
const encoding = require("js-tiktoken").getEncoding(process.argv[1] + "_base");
const texts = JSON.parse(require("fs").readFileSync(0, "utf8"));
console.log(JSON.stringify(texts.map((text) => encoding.encode(text, [], []).length)));
"""


def cost(binary: str, library: Path, runtime: str, *flags: str) -> str:
    command = [binary, "cost", str(library), "--runtime", runtime, *flags]
    ran = subprocess.run(command, stdout=subprocess.PIPE, check=False)
    if ran.returncode > 1:
        sys.exit(2)
    return ran.stdout.decode()


def reference_counts(texts: list[str], tokenizer: str, folder: str) -> dict[str, int]:
    output = subprocess.check_output(["node", "-e", COUNT, tokenizer], input=json.dumps(texts).encode(), cwd=folder)
    return dict(zip(texts, json.loads(output), strict=True))


def check(binary: str, libraries: list[Path], tokenizer: str, folder: str) -> bool:
    claims: list[tuple[str, str, int]] = []
    for library, runtime in itertools.product(libraries, RUNTIMES):
        report = json.loads(cost(binary, library, runtime, "--tokenizer", tokenizer, "--format", "json"))
        for row in report["strategies"]:
            text = cost(binary, library, runtime, "--print", row["name"])
            claims.append((f"{library} {runtime} {row['name']}", text, row["printed_tokens"]))
    counts = reference_counts(sorted({text for _, text, _ in claims}), tokenizer, folder)
    wrong = [(label, tokens, counts[text]) for label, text, tokens in claims if tokens != counts[text]]
    for label, tokens, expected in wrong:
        print(f"{label}: routeval counts {tokens}, js-tiktoken {expected}")
    print(
        f"{tokenizer}: {len(claims) - len(wrong)} of {len(claims)} listings equal "
        f"({sum(counts.values()):,} tokens in {len(counts)} distinct texts)"
    )
    return not wrong


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("libraries", type=Path, nargs="+", metavar="LIBRARY")
    parser.add_argument("--binary", type=Path, help="the routeval to check (default: build it for release)")
    arguments = parser.parse_args()
    binary = find_binary(arguments.binary)
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(["npm", "install", "--silent", "--ignore-scripts", "--prefix", folder, PACKAGE], check=True)
        passed = [check(binary, arguments.libraries, tokenizer, folder) for tokenizer in TOKENIZERS]
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
