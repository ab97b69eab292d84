"""Install the prompt hook for the real Claude Code, Codex, pi and Copilot, and exit 1 if a promise is broken.

The model is a script on loopback, so this checks what reaches a model and what it can load, not what a real one chooses.
It needs Linux, npm, and root or user namespaces. It needs no account.
"""

import json
import re
import shlex
import shutil
import sys
from collections.abc import Sequence

from scripts.common.command import fail

from .agents import AGENTS
from .agents.model import Call, Json, strings
from .agents.sandbox import HOME, WORKSPACE, AgentError
from .trial import Checks, Trial, main, read_call, shell_call, skill_call

HOOKED = ("claude-code", "codex", "pi", "copilot")
SKILLS = {
    "tides": "Tell sailors when the sea is high or low in a harbour.",
    "recipes": "Suggest what to cook for dinner from the pantry.",
    "calendar": "Schedule, move and cancel meetings.",
}
TIDES, DINNER = "when is the sea high in the harbour", "what should I cook for dinner from my pantry"
BODY = "The water follows the moon."
PROGRAM = "/it's $(here)/routeval"
SETTINGS = {
    "claude-code": ".claude/settings.json",
    "pi": ".pi/settings.json",
    "copilot": f"{HOME}/.copilot/settings.json",
}
SHORTLIST = re.compile(r"<skill_shortlist>.*?</skill_shortlist>", re.DOTALL)
# These keep an agent from running any hook.
WITHOUT_HOOKS = ("--settings", '{"disableAllHooks": true}', "--no-extensions")


class User:
    """Someone with three skills, who talks to one agent."""

    def __init__(self, trial: Trial, folder: str = WORKSPACE) -> None:
        self.trial, self.runtime, self.sandbox = trial, trial.runtime, trial.sandbox
        for own in (self.sandbox.workspace, self.sandbox.home):
            shutil.rmtree(own)
            own.mkdir()
        self.sandbox.outside(PROGRAM).parent.mkdir()
        self.sandbox.outside("/routeval").rename(self.sandbox.outside(PROGRAM))
        self.agent = AGENTS[self.runtime](self.sandbox, trial.model)
        self.agent.arguments = [word for word in self.agent.arguments if word not in WITHOUT_HOOKS]
        if self.runtime == "codex":
            self.agent.arguments += ["--dangerously-bypass-hook-trust", "--sandbox", "danger-full-access"]
        if self.runtime == "copilot":
            # This trusts the project, whose hooks its settings would switch off.
            self.agent.variables["COPILOT_ALLOW_ALL"] = "true"
            # It would refuse a long paste.
            self.agent.variables["COPILOT_PROVIDER_MAX_PROMPT_TOKENS"] = "1000000"
            (self.sandbox.home / ".copilot/settings.json").unlink()
        skills = ".copilot/skills" if (self.runtime, folder) == ("copilot", HOME) else self.agent.skills_folder
        for name, description in SKILLS.items():
            text = f"---\nname: {name}\ndescription: {description}\n---\n{BODY if name == 'tides' else ''}\n"
            trial.write(f"{folder}/{skills}/{name}/SKILL.md", text)
        trial.model.script = lambda _: ()

    def routeval(self, *arguments: str) -> str:
        done = self.sandbox.run([PROGRAM, *arguments], {})
        self.trial.said = done.stdout + done.stderr
        if done.returncode:
            raise AgentError(f"routeval {shlex.join(arguments)} exited {done.returncode}: {self.trial.said}")
        return done.stdout

    def install(self, *arguments: str) -> None:
        self.routeval("hook", "install", self.runtime, "--write", "--deadline-ms", "20000", *arguments)
        # The first prompt must do without the index that installing built.
        shutil.rmtree(self.sandbox.home / ".cache/routeval", ignore_errors=True)

    def ask(self, request: str, *arguments: str, goes_on: bool = False) -> list[str]:
        """The skills in all the shortlists that the model's last request holds."""
        self.trial.model.requests = []
        resume = ("resume", "--last", "-") if self.runtime == "codex" else ("--continue",)
        self.agent.ask(request, *arguments, *(resume if goes_on else ()))
        self.trial.said = self.shortlists(self.trial.model.requests[-1])
        return re.findall(r"^- ([\w-]+)", self.trial.said, re.MULTILINE)

    def shortlists(self, request: Json) -> str:
        return "\n".join(SHORTLIST.findall("\n".join(strings(request))))

    def follow(self, request: Json) -> Sequence[Call]:
        """What a model does that knows only the shortlist."""
        offer = re.search(r"^- (tides)(?: \(file: (.*?)\))?", self.shortlists(request), re.MULTILINE)
        if not offer or len(self.trial.model.requests) > 1:
            return []
        if not offer[2]:
            return [skill_call(self.runtime, offer[1])]
        if self.runtime in ("pi", "copilot"):
            return [read_call(self.runtime, offer[2])]
        return [shell_call(self.runtime, request, f"cat {shlex.quote(offer[2])}")]

    def merge_plan(self) -> None:
        self.trial.write("usage.csv", "skill,count\ncalendar,100\ntides,0\nrecipes,0\n")
        self.routeval("tier", "--runtime", self.runtime, "--budget", "2000", "--usage", "usage.csv", "--write", "plan")
        plan = self.sandbox.workspace / "plan"
        self.trial.write("routeval.toml", (plan / "routeval.fragment.toml").read_text())
        if self.runtime == "codex":
            with (self.sandbox.home / ".codex/config.toml").open("a") as config:
                config.write((plan / "config.fragment.toml").read_text())
            return
        fragment = (plan / "settings.fragment.json").read_text()
        self.trial.write(SETTINGS[self.runtime], json.loads(fragment))


def tiered(trial: Trial) -> Checks:
    user = User(trial)
    user.merge_plan()
    user.install()
    yield "a greeting gets no shortlist", user.ask("thanks, goodbye") == []
    yield "the manifest has tier A", "calendar" in [entry.listed_as for entry in user.agent.entries()]
    yield "the manifest does not describe tier B", not trial.was_sent(SKILLS["tides"])
    shutil.rmtree(trial.sandbox.home / ".cache/routeval")
    trial.model.script = user.follow
    yield "the shortlist is in the request, with no index yet", user.ask(TIDES) == ["tides"]
    yield "it describes the skill", SKILLS["tides"] in trial.said
    yield "the agent loads the skill", [BODY in json.dumps(sent) for sent in trial.model.requests] == [False, True]
    trial.model.script = lambda _: ()
    yield "a resumed conversation is not told again", user.ask(TIDES, goes_on=True) == ["tides"]
    yield "it is told of another skill", user.ask(DINNER, goes_on=True) == ["tides", "recipes"]
    yield "status shows the calls", "already offered" in " ".join(user.routeval("hook", "status").split())
    user.routeval("hook", "uninstall")
    yield "uninstalling ends it", user.ask(TIDES) == []


def compaction(trial: Trial) -> Checks:
    user = User(trial, HOME)
    user.install("--user")
    yield "the user's hook offers the user's skill", user.ask(TIDES) == ["tides"]
    if trial.runtime == "copilot":
        # It tells the hook of no compaction.
        return
    if trial.runtime == "claude-code":
        user.ask("/compact", goes_on=True)
    elif trial.runtime == "codex":
        user.ask("thanks, goodbye", "--config", "model_auto_compact_token_limit=500", goes_on=True)
    else:
        settings = f"{HOME}/.pi/agent/settings.json"
        trial.write(settings, {"compaction": {"reserveTokens": 9_999_500, "keepRecentTokens": 1}})
        user.ask("thanks, goodbye", goes_on=True)
        trial.write(settings, {})
    yield "compaction drops the shortlist", user.ask("thanks, goodbye", goes_on=True) == []
    yield "the skill is then offered again", user.ask(TIDES, goes_on=True) == ["tides"]


def faults(trial: Trial) -> Checks:
    user = User(trial)
    user.install()
    yield "a long paste gets its shortlist", user.ask(TIDES + "\n" + "0x7f 0x00\n" * 20_000) == ["tides"]
    trial.write("routeval.toml", "broken")
    yield "a request survives broken settings", user.ask(TIDES) == [] and trial.was_sent(TIDES)
    trial.sandbox.outside(PROGRAM).write_text("#!/bin/sh\necho 'unrecognized subcommand' >&2; exit 2\n")
    yield "a request survives a routeval without `hook`", user.ask(TIDES) == [] and trial.was_sent(TIDES)


if __name__ == "__main__":
    try:
        sys.exit(main(__doc__, (tiered, compaction, faults), HOOKED))
    except AgentError as error:
        fail(str(error))
