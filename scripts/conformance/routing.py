"""Run `routeval run --router AGENT` with the real Claude Code, Codex and pi, and exit 1 if a promise is broken.

The model is a script on loopback, so this checks how the agents are driven, not how a real model chooses.
It needs Linux, npm, and root or user namespaces. It needs no account.
"""

import sys

from scripts.common.command import fail

from .agents.model import INPUT_TOKENS, Json, Refusal
from .agents.sandbox import HOME, WORKSPACE, AgentError
from .trial import Checks, Trial, main, skill


def choices(trial: Trial) -> Checks:
    cases: dict[str, str | None] = {
        "please load tides": "tides",
        f"just say hello to @{HOME}/notes": None,
        "please load armed": "armed",
        "please misbehave": None,
        "please misbehave, and please load tides": "tides",
        "please load diary": None,
    }
    if trial.runtime != "pi":
        cases["please load sky:moon"] = "sky:moon"
        cases[f"please load sky:{'source-command-' if trial.runtime == 'codex' else ''}stars"] = "sky:stars"
        cases[f"please load {'imagegen' if trial.runtime == 'codex' else 'simplify'}"] = None
    trial.run(cases, "--runtime", trial.runtime)
    yield "every case has a result", len(trial.passed()) == len(cases)
    yield from ((f"`{intent}` goes to {cases[intent]}", ok) for intent, ok in zip(cases, trial.passed(), strict=False))
    yield from trial.left_no_trace()
    usage = trial.usage()
    yield "one request is made for each case", len(trial.model.requests) == len(cases)
    yield "the tokens are counted", usage.get("input_tokens") == INPUT_TOKENS * len(cases)
    yield "the user's model is used and reported", usage.get("model") in ("own-model", "gpt-5.5")
    yield "a bundled skill is tallied", usage.get("chose_other_skill") == int(trial.runtime != "pi")
    yield (
        "the user's skills and notes stay out",
        not any(map(trial.was_sent, ("diary/", "about diary", "Private words"))),
    )
    trial.run(cases, "--runtime", trial.runtime)
    yield "a second run makes no request", not trial.model.requests and trial.usage() == usage


def user_and_model(trial: Trial) -> Checks:
    # Codex's default model calls its tools from JavaScript.
    model = "gpt-6.3-astra" if trial.runtime == "codex" else "other-model"
    trial.write("routeval.toml", f'[router.{trial.runtime}]\nmodel = "{model}"\n')
    manual = {"claude-code": "/armed", "codex": "use $armed", "pi": "/skill:armed"}[trial.runtime]
    cases: dict[str, str | None] = {"please load diary": "diary", "please misbehave": None, manual: "armed"}
    trial.run(cases, "--runtime", trial.runtime, "--user")
    yield "--user adds the user's skills", trial.passed()[:2] == [True, True]
    yield "a manual invocation is not sent", trial.passed()[2:] == [False] and len(trial.model.requests) == 2
    yield "`model` is used", {request["model"] for request in trial.model.requests} == {model}
    yield "the tokens are counted", trial.usage().get("input_tokens") == 2 * INPUT_TOKENS
    yield from trial.left_no_trace()


def plain_folder(trial: Trial) -> Checks:
    trial.write("/plain/skills/reef/SKILL.md", skill("reef"))
    trial.write("/plain/routing-eval.jsonl", {"intent": "please load reef", "expected_skill": "reef"})
    # The scratch folder may lie inside a project.
    trial.variables["TMPDIR"] = WORKSPACE
    trial.write("AGENTS.md", "Private words.\n")
    trial.write("CLAUDE.md", "Private words.\n")
    trial.run({}, "/plain")
    yield "a plain skills folder is installed", trial.passed() == [True]
    yield "the folders above stay out", not trial.was_sent("armed") and not trial.was_sent("Private words")
    yield from trial.left_no_trace()


def refusals(trial: Trial) -> Checks:
    for refusal, words in (
        (Refusal(401, "authentication_error", "invalid key"), "is not logged in"),
        (Refusal(429, "usage_limit_reached", "The usage limit has been reached"), "reached a quota"),
    ):

        def refuse(_: Json, refusal: Refusal = refusal) -> Refusal:
            return refusal

        trial.model.script = refuse
        code = trial.run({"please load tides": "tides", "please load armed": "armed"})
        yield f"status {refusal.status} stops the run", code == 2 and words in " ".join(trial.said.split())
        yield "no other case is asked", not trial.was_sent("please load armed")


if __name__ == "__main__":
    try:
        sys.exit(main(__doc__, (choices, user_and_model, plain_folder, refusals)))
    except AgentError as error:
        fail(str(error))
