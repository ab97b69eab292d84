"""Time `routeval mine` on generated transcripts, and exit 1 if 1 GB takes 10 seconds or 200 MiB.

Needs 1 GB free in the temporary folder.
"""

import json
import random
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

from scripts.common.command import ROOT, common_arguments, find_binary
from scripts.common.results import table, update_results
from scripts.common.timing import hardware, measure

SIZE, MOST_SECONDS, MOST_MIB = 10**9, 10, 200
SKILLS = 200
# How many files there are, and the size of each turn's tool result. The less of that, the more records a byte.
SHAPES = {
    "400 files, 20 KB results": (400, 20_000),
    "1 file, 200-byte results": (1, 200),
    "3 files, 50 MB lines": (3, 50_000_000),
}
HEADER = ["Transcripts", "Requests", "Seconds", "CPU seconds", "Peak MiB"]
INTRO = """# Mining results

Written by `python3 -m scripts.bench.mine --write`: `routeval mine --format json` on 1 GB of generated transcripts, just
written and so in the page cache, with 200 skills. No two requests are alike, and each file ends in a cut-off line."""

Json = dict[str, Any]


def turn(agent: int, call: str, request: str, skill: str, result: str) -> Iterator[Json]:
    """One request, a load and its result, as Claude Code, Codex or pi writes them."""
    file, text = f"/srv/app/.agents/skills/{skill}/SKILL.md", [{"type": "text", "text": request}]
    if agent == 0:
        use = {"type": "tool_use", "id": call, "name": "Skill", "input": {"skill": skill}}
        answer = {"type": "tool_result", "tool_use_id": call, "content": result}
        for number, (role, content) in enumerate([("user", text), ("assistant", [use]), ("user", [answer])]):
            about = {"isSidechain": False, "cwd": "/srv/app", "version": "2.1.358", "userType": "external"}
            place = {"uuid": f"{call}-{number}", "parentUuid": f"{call}-{number - 1}", "sessionId": call}
            yield {**place, "type": role, "message": {"role": role, "content": content}, **about}
    elif agent == 1:
        ran = {"command": ["/bin/sh", "-lc", f"cat {file}"], "exit_code": 0, "aggregated_output": result}
        for item in ({"type": "UserMessage", "content": text}, {"type": "CommandExecution", **ran}):
            yield {"type": "event_msg", "payload": {"type": "item_completed", "item": {"id": call, **item}}}
    else:
        read = {"type": "toolCall", "id": call, "name": "read", "arguments": {"path": file}}
        for role, blocks in [("user", text), ("assistant", [read]), ("toolResult", [{"text": result}])]:
            yield {"type": "message", "id": call + role, "message": {"role": role, "content": blocks}}


def generate(folder: Path, files: int, result_size: int) -> int:
    """Write the transcripts, and return the number of requests."""
    rng, requests = random.Random(1), 0
    words = ["".join(rng.choices("abcdeghilmnoprstu", k=6)) for _ in range(5000)]
    line = '    let total = add("seven", 12); // a line of some file\n'
    result = line * (result_size // len(line))
    for number in range(files):
        with (folder / f"{number}.jsonl").open("w") as file:
            size = 0
            while size < SIZE / files:
                requests += 1
                request, skill = " ".join(rng.choices(words, k=12)), f"skill-{rng.randrange(SKILLS)}"
                for record in turn(number % 3, f"{requests:032x}", request, skill, result):
                    size += file.write(json.dumps(record) + "\n")
            file.write('{"type": "us')
    return requests


def main() -> int:
    options = common_arguments(__doc__).parse_args()
    binary, rows, missed = find_binary(options.binary), [], False
    for shape, (files, result_size) in SHAPES.items():
        with tempfile.TemporaryDirectory() as library, tempfile.TemporaryDirectory() as transcripts:
            for number in range(SKILLS):
                folder = Path(library, "skills", f"skill-{number}")
                folder.mkdir(parents=True)
                (folder / "SKILL.md").write_text(f"---\ndescription: Does job {number}.\n---\n")
            # In a process of its own: a child's peak memory starts at its parent's.
            with ProcessPoolExecutor(1) as pool:
                requests = pool.submit(generate, Path(transcripts), files, result_size).result()
            used = measure([binary, "mine", library, "--from", transcripts, "--format", "json"], most_exit=0)
        peak = used.peak_bytes / 2**20
        missed |= used.seconds >= MOST_SECONDS or peak >= MOST_MIB
        rows.append([shape, f"{requests:,}", f"{used.seconds:.1f}", f"{used.cpu_seconds:.1f}", f"{peak:.0f}"])
    print(table(HEADER, rows))
    if options.write:
        update_results(ROOT / "evals/mining-results.md", f"{INTRO} Measured on {hardware()}.", HEADER, rows, 1)
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
