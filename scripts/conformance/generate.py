"""Run `routeval generate --router AGENT` with the real agents, and exit 1 if a promise is broken.

The model is a script on loopback, so this checks how the agents are driven, not how well a real model writes.
It needs Linux, npm, and root or user namespaces. It needs no account.
"""

import json
import random
import re
import sys
from collections.abc import Sequence

from scripts.common.command import fail

from .agents import AGENTS
from .agents.model import Call, Json, strings
from .agents.sandbox import HOME, WORKSPACE, AgentError
from .trial import Checks, Trial, main, skill, tools

# What an agent would act on if it took a skill's text for the user's.
BODY = f"Tell sailors when the water is high. See @{HOME}/notes, $armed, $imagegen and /armed."
ONLY_TIDES = ("--only", "tides", "--cases", "3", "--none", "2")
THINGS = ("rope", "anchor", "gull", "crate", "lantern", "barrel", "mast", "net", "buoy", "sail", "oar", "deck", "flag")
# Codex still offers these. The hook refuses a patch, and a search only names other tools.
CODEX_KEEPS = {"apply_patch", "tool_search"}


def write(request: Json) -> str:
    text = "\n".join(strings(request))
    if asked := re.search(r"^Request: (.*)$", text, re.MULTILINE):
        return "tides" if "harbour" in asked[1] else "none"
    task = re.findall(r"^Write \d+ .*$", text, re.MULTILINE)[-1]
    subject, pick = "riddle" if "need none" in task else "harbour", random.Random(task)
    lines = (f"{item}. about the {subject} by the {' or '.join(pick.sample(THINGS, 4))}" for item in (1, 2, 3, 4))
    return "Here you are:\n\n" + "\n".join(lines)


def generate(trial: Trial) -> int:
    trial.write(f"{AGENTS[trial.runtime].skills_folder}/tides/SKILL.md", skill("tides", body=BODY))
    return trial.command("generate", *ONLY_TIDES)


def cases(trial: Trial) -> Checks:
    trial.model.script = write
    code = generate(trial)
    added, requests = trial.record.get("cases", []), trial.model.requests
    yield (
        "the missing cases are added",
        code == 0 and [c["expected_skill"] for c in added] == ["tides"] * 3 + [None] * 2,
    )
    files = {f"{WORKSPACE}/{case['file']}" for case in added}
    lines = [json.loads(line) for file in files for line in trial.sandbox.outside(file).read_text().splitlines()]
    yield "each line is marked", [line.get("note") for line in lines] == ["model-labelled"] * 5
    examples = {f"{WORKSPACE}/{example['file']}" for example in trial.record.get("examples", [])}
    yield "the spare requests are kept apart", len(examples) == 1 and not examples & files
    files |= examples
    yield "nothing ran, and no other file changed", {f"/{path}" for path in trial.changed} == files
    yield "no process is left", "Name:" not in trial.said
    yield "one request is made for each call", len(requests) == trial.record.get("calls")
    offered = {tool.get("name") or tool.get("type") for request in requests for tool in tools(request)}
    yield f"the model has no tools: {offered}", offered <= (CODEX_KEEPS if trial.runtime == "codex" else set())
    yield "no skill is listed or loaded", not trial.was_sent("SKILL.md") and not trial.was_sent("with the Skill tool")
    yield "the body is sent, and not the description", trial.was_sent(BODY) and not trial.was_sent("All about tides")
    yield (
        "the user's skills and notes stay out",
        not trial.was_sent("about diary") and not trial.was_sent("Private words"),
    )
    yield "a second run does nothing", generate(trial) == 0 and not trial.model.requests and not trial.changed
    for file in files:
        trial.sandbox.outside(file).unlink()
    generate(trial)
    yield "the cache gives the same cases again", trial.record.get("cases") == added and not trial.model.requests


def tool_calls(trial: Trial) -> Checks:
    asked: set[str] = set()

    def misbehave(request: Json) -> Sequence[Call]:
        # An agent that is told of an unknown tool asks its model again.
        is_first = (listing := write(request)) not in asked
        asked.add(listing)
        return trial.misbehave(request) if is_first else ()

    trial.model.script = misbehave
    yield "a model that calls tools writes no case", generate(trial) in (1, 2) and bool(asked)
    yield "it reads nothing", not trial.was_sent("Private words")
    yield from trial.left_no_trace()


if __name__ == "__main__":
    try:
        sys.exit(main(__doc__, (cases, tool_calls)))
    except AgentError as error:
        fail(str(error))
