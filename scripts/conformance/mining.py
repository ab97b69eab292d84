"""Have the real agents write transcripts, mine them, and exit 1 if `routeval mine` reads one wrong.

The model is a script on loopback, and each agent has a scratch home folder.
It needs Linux, npm, and root or user namespaces. It needs no account.
"""

import argparse
import json
import re
import shutil
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from scripts.common.command import ROOT, fail

from .agents import AGENTS
from .agents.install import find_agents
from .agents.model import Call, Json, Model, serve
from .agents.sandbox import HOME, PROGRAMS, SYSTEM_PATH, WORKSPACE, AgentError, Sandbox, leave_network
from .trial import SKILL_TOOLS, read_call, shell_call, skill, skill_call

SKILLS = ("tides", "recipes", "trains", "knots")
INVOCATIONS = {"claude-code": "/{}", "codex": "${}", "pi": "/skill:{}", "opencode": "/{}"}
RESUME = {"codex": ["resume", "--last", "-"], "gemini": ["--resume", "latest"]}
# These take an invocation, and Copilot a fork, only at a terminal.
NO_INVOCATIONS = ("copilot", "gemini")
RUNTIMES = (*INVOCATIONS, *NO_INVOCATIONS)
EXPORTS = f"{HOME}/exports"

# What the user types, with `@NAME` for an invocation, and what the model then does.
CONVERSATION = [
    ("when is high water today", ["load tides"]),
    ("@recipes something with leeks", []),
    ("which platform does the sleeper leave from", []),
    ("@trains", []),
    ("what goes well with mussels", ["load tides"]),
    ("@recipes what goes well with mussels?", []),
    ("plan a day of fishing and cooking", ["load tides", "load recipes"]),
    ("yes, go on", []),
    ("look up the phases of the moon", ["load moon"]),
    ("which skill mentions rope", ["grep knots"]),
    ("send the ferry times to priya.raman@gmail.com", []),
    ("@tides", []),
]
EXPECTED = [
    ("missed", "which platform does the sleeper leave from", [], "trains"),
    ("missed", "send the ferry times to alice@example.com", [], "tides"),
    ("corrected", "what goes well with mussels", ["tides"], "recipes"),
    ("fired", "when is high water today", ["tides"], "tides"),
    ("fired", "plan a day of fishing and cooking", ["tides", "recipes"], "tides"),
    ("none", "which skill mentions rope", [], None),
    ("none", "tell me a joke about penguins", [], None),
]
LOADS = {"tides": 4, "recipes": 3, "trains": 1}
# What is left of those where the user invokes nothing.
EXPECTED_PLAIN = [
    ("fired", "when is high water today", ["tides"], "tides"),
    ("fired", "what goes well with mussels", ["tides"], "tides"),
    ("fired", "plan a day of fishing and cooking", ["tides", "recipes"], "tides"),
    ("none", "which platform does the sleeper leave from", [], None),
    ("none", "which skill mentions rope", [], None),
    ("none", "send the ferry times to alice@example.com", [], None),
    ("none", "tell me a joke about penguins", [], None),
]
LOADS_PLAIN = {"tides": 3, "recipes": 1}


class User:
    """Talks to one agent, whose model does as it is told."""

    def __init__(self, runtime: str, sandbox: Sandbox, model: Model) -> None:
        self.runtime, self.agent = runtime, AGENTS[runtime](sandbox, model)
        self.steps: list[str] = []
        model.script = self.reply
        for name in SKILLS:
            file = sandbox.workspace / self.agent.skills_folder / name / "SKILL.md"
            file.parent.mkdir(parents=True)
            file.write_text(skill(name, body="Mind the rope."))
        if runtime == "codex":
            # Its own sandbox cannot start inside this one.
            self.agent.arguments += ["--sandbox", "danger-full-access"]
        if runtime in NO_INVOCATIONS:
            self.agent.arguments.append("--yolo")
        if runtime == "opencode":
            # It loads no skill without ripgrep, which it cannot download here. Codex ships one.
            ripgrep = next(sandbox.agents.glob("node_modules/@openai/*/vendor/*/*/rg")).relative_to(sandbox.agents)
            self.agent.variables["PATH"] = f"{PROGRAMS}:{SYSTEM_PATH}:/opt/agents/{ripgrep.parent}"

    def reply(self, request: Json) -> Sequence[Call]:
        if not self.steps:
            return []
        verb, name = self.steps.pop(0).split()
        file = f"{WORKSPACE}/{self.agent.skills_folder}/{name}/SKILL.md"
        if verb == "load" and self.runtime != "codex":
            return [skill_call(self.runtime, name) if self.runtime in SKILL_TOOLS else read_call(self.runtime, file)]
        return [shell_call(self.runtime, request, f"cat {file}" if verb == "load" else f"grep rope {file}")]

    def say(self, words: str, steps: Sequence[str], arguments: Sequence[str]) -> None:
        self.steps = list(steps)
        if self.runtime == "opencode" and words.startswith("@"):
            # Away from a terminal, a flag invokes the skill.
            name, _, words = words[1:].partition(" ")
            arguments = [*arguments, "--command", name]
        self.agent.ask(re.sub(r"^@(\w+)", lambda name: INVOCATIONS[self.runtime].format(name[1]), words), *arguments)

    def fork(self) -> list[str]:
        """The arguments that copy the conversation so far into a new one."""
        if self.runtime == "copilot":
            return ["--continue"]
        if self.runtime == "gemini":
            home = self.agent.sandbox.home
            file = max(home.glob(".gemini/tmp/*/chats/*.jsonl"), key=lambda file: file.stat().st_size)
            return ["--session-file", f"{HOME}/{file.relative_to(home)}"]
        if self.runtime == "claude-code":
            return ["--continue", "--fork-session"]
        if self.runtime == "opencode":
            return ["--continue", "--fork"]
        file = next(self.agent.sandbox.home.glob(f".{self.runtime}/**/sessions/**/*.jsonl"))
        session = file.stem[-36:]
        return ["fork", session, "-"] if self.runtime == "codex" else ["--fork", session]

    def export(self) -> list[str]:
        """Save the sessions of an agent that keeps them in a database, and give the flags that read them."""
        if self.runtime != "opencode":
            return []
        sandbox, variables = self.agent.sandbox, self.agent.variables
        sandbox.outside(EXPORTS).mkdir()
        for session in json.loads(sandbox.run(["opencode", "session", "list", "--format", "json"], variables).stdout):
            done = sandbox.run(["sh", "-c", f'opencode export "$0" > {EXPORTS}/"$0".json', session["id"]], variables)
            if done.returncode:
                raise AgentError(f"opencode export exited {done.returncode}: {done.stderr}")
        return ["--from", EXPORTS]


def faults(runtime: str, options: argparse.Namespace) -> list[str]:
    can_invoke = runtime in INVOCATIONS
    expected, counts = (EXPECTED, LOADS) if can_invoke else (EXPECTED_PLAIN, LOADS_PLAIN)
    with tempfile.TemporaryDirectory() as root, serve() as model:
        sandbox = Sandbox(Path(root), options.agents)
        user = User(runtime, sandbox, model)
        for number, (words, steps) in enumerate(CONVERSATION):
            if can_invoke or not words.startswith("@"):
                user.say(words, steps, RESUME.get(runtime, ["--continue"]) if number else [])
        user.say("tell me a joke about penguins", [], user.fork())
        flags = user.export()
        if options.keep:
            shutil.copytree(sandbox.home, options.keep / runtime, symlinks=True, dirs_exist_ok=True)
        shutil.copy(options.binary, sandbox.outside("/routeval"))
        done = sandbox.run(["/routeval", "mine", "--format", "json", *flags], {})
    if done.returncode:
        return [f"exit {done.returncode}: {done.stderr}"]
    mined = json.loads(done.stdout)
    found = [(one["reason"], one["intent"], one["fired"], one["proposed"]) for one in mined["candidates"]]
    loads = {row["skill"]: row["loads"] for row in mined["usage"]}
    return [
        *(f"lacks {one}" for one in expected if one not in found),
        *(f"should not have {one}" for one in found if one not in expected),
        *([f"counts {loads}, not {counts}"] if loads != counts else []),
        *done.stderr.splitlines(),
    ]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--binary", type=Path, default=ROOT / "target/debug/routeval", help="default: the debug build")
    parser.add_argument("--agents", type=Path, help="an npm prefix that holds the agents (default: install them)")
    parser.add_argument("--runtime", nargs="+", choices=RUNTIMES, default=RUNTIMES, help="default: all")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="copy each scratch home folder there")
    options = parser.parse_args()
    if not options.binary.is_file():
        fail(f"{options.binary} is not a file. Run `cargo build`, or pass --binary.")
    options.agents = find_agents(options.agents)
    leave_network()
    broken = 0
    for runtime in options.runtime:
        found = faults(runtime, options)
        broken += len(found)
        verdict = (
            "".join(f"\n  BROKEN: {fault}" for fault in found) or f" {len(EXPECTED)} candidates and the usage hold"
        )
        print(f"{runtime}:{verdict}", flush=True)
    return 1 if broken else 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except AgentError as error:
        fail(str(error))
