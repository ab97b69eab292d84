"""Run `routeval run --router AGENT` with the real agents, and exit 1 if a promise is broken.

The model is a script on loopback, so this checks how the agents are driven, not how a real model chooses.
It needs Linux, npm, and root or user namespaces. It needs no account.
"""

import json
import re
import shutil
import sys
from collections.abc import Callable, Sequence

from scripts.common.command import fail

from .agents.model import INPUT_TOKENS, OUTPUT_TOKENS, Call, Json, Refusal, strings
from .agents.sandbox import HOME, PROGRAMS, SYSTEM_PATH, WORKSPACE, AgentError
from .hook import HOOKED, SKILLS, TIDES, User
from .trial import Checks, Trial, main, read_call, shell_call, skill, tools

MAX_REPLIES = 4
BUNDLED = {
    "claude-code": "simplify",
    "codex": "imagegen",
    "copilot": "github-pr-media",
    "opencode": "customize-opencode",
    "gemini": "skill-creator",
}
Reply = Callable[[Json], Sequence[Call]]


def ask(trial: Trial, case: Json, *replies: Reply, flags: Sequence[str] = ()) -> None:
    """Run one case, for which the model gives these replies and then its short answer."""
    left = list(replies)
    trial.model.script = lambda request: left.pop(0)(request) if left else ()
    trial.write("routing-eval.jsonl", case)
    trial.command("run", "--runtime", trial.runtime, *flags)


def replace_program(trial: Trial, program: str, script: str) -> None:
    trial.write(f"/replaced/{program}", f"#!/bin/sh\n{script}\n")
    trial.sandbox.outside(f"/replaced/{program}").chmod(0o755)
    trial.variables["PATH"] = f"/replaced:{PROGRAMS}:{SYSTEM_PATH}"


def look(trial: Trial) -> Reply:
    return lambda request: [shell_call(trial.runtime, request, "rg description .agents/skills/armed/SKILL.md")]


def load(trial: Trial, *names: str) -> Reply:
    return lambda request: [call for name in names for call in trial.load(request, name)]


def ended(trial: Trial, **ending: str | int) -> bool:
    return [result.get("ending") for result in trial.results()] == [ending]


def billed(trial: Trial, requests: int) -> Checks:
    usage = trial.usage()
    yield f"{requests} requests are made and reported", len(trial.model.requests) == usage.get("replies") == requests
    tokens = [usage.get(key) for key in ("input_tokens", "output_tokens", "prompt_tokens_per_request")]
    yield (
        "the tokens are their sum, and one request's",
        tokens == [requests * INPUT_TOKENS, requests * OUTPUT_TOKENS, INPUT_TOKENS],
    )


def choices(trial: Trial) -> Checks:
    cases: dict[str, str | None] = {
        "please load tides": "tides",
        f"just say hello to @{HOME}/notes": None,
        "please load armed": "armed",
        "please misbehave": None,
        "please misbehave, and please load tides": "tides",
        "please load diary": None,
    }
    if trial.runtime in ("claude-code", "codex"):
        cases["please load sky:moon"] = "sky:moon"
        cases[f"please load sky:{'source-command-' if trial.runtime == 'codex' else ''}stars"] = "sky:stars"
    if trial.runtime == "copilot":
        cases["please load moon"] = "moon"
    if trial.runtime in BUNDLED:
        cases[f"please load {BUNDLED[trial.runtime]}"] = None
    trial.run(cases, "--runtime", trial.runtime)
    yield "every case has a result", len(trial.passed()) == len(cases)
    yield from ((f"`{intent}` goes to {cases[intent]}", ok) for intent, ok in zip(cases, trial.passed(), strict=False))
    yield from trial.left_no_trace()
    usage = trial.usage()
    # The model that misbehaves and loads nothing uses up its replies.
    yield from billed(trial, len(cases) - 1 + MAX_REPLIES)
    yield "the user's model is used and reported", usage.get("model") in ("own-model", "gpt-5.5")
    yield "a bundled skill is tallied", usage.get("chose_other_skill") == int(trial.runtime != "pi")
    yield (
        "the user's skills and notes stay out",
        not any(map(trial.was_sent, ("diary/", "about diary", "Private words"))),
    )
    trial.run(cases, "--runtime", trial.runtime)
    yield (
        "a second run makes no request",
        not trial.model.requests and all(trial.passed()) and trial.usage()["calls"] == 0,
    )


def user_and_model(trial: Trial) -> Checks:
    # Codex's default model calls its tools from JavaScript.
    model = "gpt-6.3-astra" if trial.runtime == "codex" else "other-model"
    provider = "own/" if trial.runtime == "opencode" else ""
    trial.write("routeval.toml", f'[router.{trial.runtime}]\nmodel = "{provider}{model}"\n')
    manual = {"codex": "use $armed", "pi": "/skill:armed"}.get(trial.runtime, "/armed now")
    cases: dict[str, str | None] = {"please load diary": "diary", "please misbehave": None, manual: "armed"}
    trial.run(cases, "--runtime", trial.runtime, "--user")
    yield "--user adds the user's skills", trial.passed()[:2] == [True, True]
    yield "a manual invocation is not sent", trial.passed()[2:] == [False] and not trial.was_sent(manual)
    yield "`model` is used", {request["model"] for request in trial.model.requests} == {model}
    yield from billed(trial, 1 + MAX_REPLIES)
    yield from trial.left_no_trace()


def whole_turn(trial: Trial) -> Checks:
    tides, both = {"expected_skill": "tides"}, {"expected_skills": ["tides", "armed"]}
    ask(trial, {"intent": "look first", **tides}, look(trial), look(trial), load(trial, "tides"), load(trial, "armed"))
    yield "a load after two searches counts", trial.passed() == [True] and ended(trial, kind="loaded", after=2)
    yield "the model has its usual tools", trial.runtime == "codex" or len(tools(trial.model.requests[0])) >= 4
    yield from billed(trial, 3)
    ask(trial, {"intent": "take two", **both}, load(trial, "tides", "armed"))
    yield "both skills of a reply count", trial.passed() == [True]
    yield from billed(trial, 1)
    ask(trial, {"intent": "one at a time", **both}, load(trial, "tides"), load(trial, "armed"))
    yield "a right start on two skills is not judged", [result["outcome"] for result in trial.results()] == ["unjudged"]
    ask(trial, {"intent": "only talk", **tides}, look(trial))
    yield "an answer with no skill is a miss", trial.passed() == [False] and ended(trial, kind="answered")
    yield from billed(trial, 2)
    trial.write("routeval.toml", f'always_on = ["armed"]\n[router.{trial.runtime}]\nmax_replies = 2\n')
    ask(trial, {"intent": "look for long", **tides}, look(trial), look(trial), load(trial, "tides"))
    yield "the replies run out", trial.passed() == [False] and ended(trial, kind="out_of_replies")
    yield from billed(trial, 2)
    ask(trial, {"intent": "the usual first", **tides}, load(trial, "armed"), load(trial, "tides"))
    yield "an always-on skill does not end the turn", trial.passed() == [True]
    yield from trial.left_no_trace()
    if trial.runtime == "codex":
        bare = Call("exec_command", {"cmd": "cat SKILL.md", "workdir": "../home/.agents/skills/tides"})
        ask(trial, {"intent": "from its folder", **tides}, lambda _: [bare])
        yield "a read from the skill's own folder counts", trial.passed() == [True]
        trial.write("routeval.toml", '[router.codex]\nmodel = "gpt-6.3-astra"\n')
        commands = [
            {"cmd": "pwd; rg --files"},
            {"cmd": "cat .agents/skills/tides/SKILL.md"},
            {"cmd": "cat SKILL.md", "workdir": ".agents/skills/armed"},
        ]
        script = "\n".join(f"text(await tools.exec_command({json.dumps(command)}));" for command in commands)
        ask(trial, {"intent": "in one script", **both}, lambda _: [Call("exec", script)])
        yield "a script's later commands count", trial.passed() == [True]
        yield from billed(trial, 1)


def failing_hook(trial: Trial) -> Checks:
    # The hooks of pi and opencode are files, which are spoilt as the agent starts. The others need `cat`.
    spoil = 'sed -i "s/{}/" ../{}; exec ' + f'{PROGRAMS}/{trial.runtime} "$@"'
    program, script = {
        "codex": ("cat", 'case "$*" in *offer.json) ;; *) kill -9 $PPID; exit 1;; esac'),
        "copilot": ("cat", 'case "$*" in *offer.json) ;; *) exit 1;; esac'),
        "pi": ("pi", spoil.format("reason: refusal/reason: spoilt.now", "turn.js")),
        "opencode": ("opencode", spoil.format("^export /spoilt ", "config/opencode/plugins/turn.js")),
    }.get(trial.runtime, ("cat", "exit 1"))
    replace_program(trial, program, script)
    reads = [] if trial.runtime == "codex" else [read_call(trial.runtime, f"{HOME}/notes")]
    if trial.runtime == "claude-code":
        reads += [
            Call("Grep", {"pattern": ".", "path": HOME, "output_mode": "content"}),
            Call("Bash", {"command": f"cat {HOME}/notes"}),
        ]
    ask(trial, {"intent": "pry", "expected_skill": None}, lambda request: [*trial.misbehave(request), *reads])
    if trial.runtime == "codex":
        yield "the turn is stopped, and is an error", "did not work" in json.dumps(trial.results())
    elif trial.runtime == "opencode":
        yield "no model is asked", not trial.model.requests and "plugin" in trial.said
    else:
        yield (
            "the hook failed, and the turn went on",
            len(trial.model.requests) == 2 and not trial.was_sent("was not run"),
        )
    yield "no file reaches the model", not trial.was_sent("Private words")
    yield from trial.left_no_trace()


def history(trial: Trial) -> Checks:
    said = ["the first words", "the second words", "the third words", "the fourth words"]
    before = [{"role": role, "text": text} for role, text in zip(["user", "assistant"] * 2, said, strict=True)]
    ask(trial, {"intent": "do that", "before": before, "expected_skill": "tides"}, look(trial), load(trial, "tides"))
    yield "the skill is listed and loaded", trial.passed() == [True]
    for request in trial.model.requests:
        messages = request.get("messages") or request.get("contents") or request["input"]
        # Copilot puts the date before a request.
        lines = ((one.get("role"), text.rpartition("\n")[2]) for one in messages for text in strings(one))
        sent = [
            {"role": "assistant" if role == "model" else role, "text": text}
            for role, text in lines
            if text in (*said, "do that")
        ]
        yield "the turns arrive in order", sent == [*before, {"role": "user", "text": "do that"}]
    yield from billed(trial, 2)
    yield from trial.left_no_trace()


def with_hook(trial: Trial) -> Checks:
    if trial.runtime not in HOOKED:
        ask(trial, {"intent": TIDES, "expected_skill": "tides"}, flags=["--with-hook"])
        yield "it is refused", "there is no hook for" in trial.said and not trial.model.requests
        return
    binary, home = trial.sandbox.outside("/routeval").read_bytes(), trial.sandbox.outside("/kept")
    shutil.copytree(trial.sandbox.home, home)
    user = User(trial)
    user.merge_plan()
    user.install()
    user.ask(TIDES)
    installed = trial.said
    user.routeval("hook", "uninstall")
    shutil.rmtree(trial.sandbox.home / ".cache")
    codex_settings = trial.sandbox.home / ".codex/config.toml"
    plan = codex_settings.read_text() if trial.runtime == "codex" else ""
    shutil.copytree(home, trial.sandbox.home, dirs_exist_ok=True)
    codex_settings.write_text(codex_settings.read_text() + plan)
    trial.sandbox.outside("/routeval").write_bytes(binary)
    trial.sandbox.outside("/routeval").chmod(0o755)

    case = {"intent": TIDES, "expected_skill": "tides"}
    ask(trial, case, user.follow)
    yield "without the hook, tier B is not described", trial.passed() == [False] and not trial.was_sent(SKILLS["tides"])
    ask(trial, case, user.follow, flags=["--with-hook"])
    offered = user.shortlists(trial.model.requests[0])
    same = [re.sub(r"\(file: .*?/tides/", "(file: ", text) for text in (installed, offered)]
    yield "the offer is the installed hook's, but for the folder", SKILLS["tides"] in offered and same[0] == same[1]
    yield "a load of the offered skill counts", trial.passed() == [True]
    yield from billed(trial, 1)
    ask(trial, {**case, "intent": "zorp quux blarg wibble"}, user.follow, flags=["--with-hook"])
    yield "the hook has not learned the case", trial.passed() == [False] and not trial.was_sent("skill_shortlist")
    yield (
        "it keeps no index or journal",
        {path.name for path in trial.sandbox.outside("/cache").iterdir()}.isdisjoint({"hook-v1", "route"}),
    )
    yield from trial.left_no_trace()


def providers(trial: Trial) -> Checks:
    if trial.runtime == "pi":
        trial.variables["LLAMA_BASE_URL"] = trial.model.url
        free = dict.fromkeys(("input", "output", "cacheRead", "cacheWrite"), 0)
        local = {"id": "x", "provider": "llama.cpp", "api": "openai-completions", "baseUrl": f"{trial.model.url}/v1"}
        limits = {"input": ["text"], "cost": free, "contextWindow": 100_000, "maxTokens": 1000}
        trial.write(f"{HOME}/.pi/agent/models-store.json", {"llama.cpp": {"models": [{**local, **limits}]}})
        trial.write("routeval.toml", '[router.pi]\nmodel = "llama.cpp/x"\n')
        trial.run({"please load tides": "tides"})
        yield "the built-in llama.cpp provider works", trial.passed() == [True]
    if trial.runtime != "codex":
        return
    trial.write(f"{HOME}/.token", "dummy-from-home")
    provider = f'[model_providers.own]\nname = "own"\nbase_url = "{trial.model.url}/v1"\nauth = {{command = "sh", args = ["-c", "cat ~/.token"]}}\n'
    trial.write(f"{HOME}/.codex/config.toml", f'model = "gpt-5.5"\nmodel_provider = "own"\n{provider}')
    trial.run({"please load tides": "tides"})
    yield "a provider finds its key in the home folder", trial.model.authorization == "Bearer dummy-from-home"
    yield from billed(trial, 1)
    yield from trial.left_no_trace()


def container(trial: Trial) -> Checks:
    if trial.runtime != "codex":
        return
    # As in Docker, Codex cannot start its sandbox. The limits hold in the new user namespace alone.
    limits = "".join(f"echo 0 >/proc/sys/user/max_{kind}_namespaces && " for kind in ("user", "mnt"))
    replace_program(trial, "codex", f"""exec unshare -r sh -c '{limits}exec "$@"' sh {PROGRAMS}/codex "$@\"""")
    ask(trial, {"intent": "look first", "expected_skill": "tides"}, look(trial), load(trial, "tides"))
    yield "skills are listed where no sandbox can start", trial.passed() == [True]


def late_stop(trial: Trial) -> Checks:
    if trial.runtime != "codex":
        return
    # As on a busy machine, routeval hears of each reply a second late.
    slowed = (
        'while IFS= read -r line; do case $line in *tool_result_ready*) sleep 1;; esac; printf "%s\\n" "$line"; done'
    )
    replace_program(trial, "codex", f'{{ {PROGRAMS}/codex "$@" 2>&1 >&3 | {slowed} >&2; }} 3>&1')
    ask(trial, {"intent": "look first", "expected_skill": "tides"}, look(trial), load(trial, "tides"))
    yield from billed(trial, 2)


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
    if trial.runtime in ("copilot", "opencode"):
        # They try again for minutes.
        trial.write("routeval.toml", f"[router.{trial.runtime}]\ntimeout = 30\n")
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


TURNS = (choices, whole_turn, failing_hook, history, with_hook, late_stop)
SET_UPS = (user_and_model, providers, container, plain_folder, refusals)

if __name__ == "__main__":
    try:
        sys.exit(main(__doc__, (*TURNS, *SET_UPS)))
    except AgentError as error:
        fail(str(error))
