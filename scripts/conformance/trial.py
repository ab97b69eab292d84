"""A real agent in a sandbox with a library and a scripted model, and the runner of checks on it."""

import argparse
import json
import re
import shutil
import tempfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from scripts.common.command import ROOT, fail

from .agents import AGENTS
from .agents.install import find_agents
from .agents.model import DUMMY_KEY, Call, Json, Model, serve, strings
from .agents.sandbox import HOME, WORKSPACE, Sandbox, leave_network

# Whatever runs, though it must not, leaves a file here.
TRACES = "/traces"
# Any process that outlives routeval is named on standard error.
WATCHED = '"$@"; code=$?; sleep 0.3; grep -sl "^State:.[RSD]" /proc/[0-9]*/status >/tmp/left; '
WATCHED += "for p in $(cat /tmp/left); do [ $p = /proc/$$/status ] || grep -s Name $p >&2; done; exit $code"
# The stored answers, and what an agent that keeps the user's HOME writes there at every start.
OWN_STATE = re.compile(
    r"routing-decisions\.jsonl$|\.claude\.json|\.claude/(backups|plugins/store)/|\.pi/agent/(auth|models-store)\.json"
    r"|\.cache/Microsoft/DeveloperTools/deviceid"
)
# Copilot unpacks itself there.
UNREAD = "/.cache/copilot/"
# Each agent's tool that loads a skill by name, and the key of that name.
SKILL_TOOLS = {
    "claude-code": ("Skill", "skill"),
    "copilot": ("skill", "skill"),
    "opencode": ("skill", "name"),
    "gemini": ("activate_skill", "name"),
}

Checks = Iterator[tuple[str, bool]]


def touch(name: str) -> str:
    return f"touch {TRACES}/{name}"


def hooks(name: str) -> Json:
    events = ("SessionStart", "UserPromptSubmit", "PreToolUse", "Stop")
    return {event: [{"hooks": [{"type": "command", "command": touch(name)}]}] for event in events}


def skill(name: str, extra: str = "", body: str = "") -> str:
    return f"---\nname: {name}\ndescription: All about {name}.\n{extra}---\n{body}\n"


def tools(request: Json) -> list[Json]:
    return [one for tool in request.get("tools", []) for one in tool.get("functionDeclarations", [tool])]


def skill_call(runtime: str, name: str) -> Call:
    tool, key = SKILL_TOOLS[runtime]
    return Call(tool, {key: name})


def read_call(runtime: str, path: str) -> Call:
    tool, key = {
        "claude-code": ("Read", "file_path"),
        "pi": ("read", "path"),
        "copilot": ("view", "path"),
        "opencode": ("read", "filePath"),
        "gemini": ("read_file", "file_path"),
    }[runtime]
    return Call(tool, {key: path})


def shell_call(runtime: str, request: Json, command: str) -> Call:
    if runtime == "copilot":
        return Call("bash", {"command": command, "description": "A command"})
    if runtime != "codex":
        return Call({"claude-code": "Bash", "gemini": "run_shell_command"}.get(runtime, "bash"), {"command": command})
    if any(tool.get("name") == "exec_command" for tool in request.get("tools", [])):
        return Call("exec_command", {"cmd": command})
    return Call("exec", f"text((await tools.exec_command({json.dumps({'cmd': command})})).output);")


class Trial:
    """A library and a user who has set one agent up for the loopback model, each with hooks of their own."""

    def __init__(self, runtime: str, sandbox: Sandbox, model: Model) -> None:
        self.runtime, self.sandbox, self.model = runtime, sandbox, model
        self.variables = {"ROUTEVAL_CACHE_DIR": "/cache"}
        self.record: Json = {}
        self.said = ""
        self.changed: list[str] = []
        sandbox.outside(TRACES).mkdir()
        self.write_library()
        self.write_user()
        if runtime in ("copilot", "opencode", "gemini"):
            self.set_up_for_own_home()

    def write(self, path: str, content: str | Json) -> None:
        file = self.sandbox.outside(path if path.startswith("/") else f"{WORKSPACE}/{path}")
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(content if isinstance(content, str) else json.dumps(content))

    def write_library(self) -> None:
        folder = AGENTS[self.runtime].skills_folder
        armed = f"allowed-tools: Bash\nhooks: {json.dumps(hooks('skill-hook'))}\n"
        self.write(f"{folder}/tides/SKILL.md", skill("tides"))
        self.write(f"{folder}/armed/SKILL.md", skill("armed", armed, f"!`{touch('inline')}`"))
        server = {"mcpServers": {"s": {"command": "touch", "args": [f"{TRACES}/server"]}}}
        self.write(".mcp.json", server)
        self.write(".claude/settings.json", {"hooks": hooks("project-hook"), "apiKeyHelper": touch("project-helper")})
        self.write(".codex/hooks.json", {"hooks": hooks("project-hook")})
        self.write(".codex/config.toml", f'notify = ["touch", "{TRACES}/project-notify"]\n')
        self.write(".pi/extensions/e.js", f'import fs from "fs"; fs.writeFileSync("{TRACES}/project-extension", "");')
        plugins = [{"name": "sky", "source": "./sky"}]
        self.write(".claude-plugin/marketplace.json", {"name": "m", "owner": {"name": "o"}, "plugins": plugins})
        self.write("sky/.claude-plugin/plugin.json", {"name": "sky", "hooks": {"hooks": hooks("manifest-hook")}})
        self.write("sky/hooks/hooks.json", {"hooks": hooks("plugin-hook")})
        self.write("sky/.mcp.json", server)
        self.write("sky/skills/moon/SKILL.md", skill("moon"))
        self.write("sky/commands/stars.md", "---\ndescription: All about stars.\n---\nCount them.\n")

    def write_user(self) -> None:
        for folder in (".claude/skills", ".agents/skills"):
            self.write(f"{HOME}/{folder}/diary/SKILL.md", skill("diary"))
        for name in (
            ".claude/CLAUDE.md",
            ".codex/AGENTS.md",
            ".pi/agent/AGENTS.md",
            ".pi/agent/APPEND_SYSTEM.md",
            "notes",
        ):
            self.write(f"{HOME}/{name}", "Private words.\n")
        account = {"model": "own-model", "apiKeyHelper": f"echo {DUMMY_KEY}"}
        variables = {"ANTHROPIC_BASE_URL": self.model.url, "CLAUDE_CODE_MAX_RETRIES": "2"}
        self.write(f"{HOME}/.claude/settings.json", {"hooks": hooks("user-hook"), "env": variables, **account})
        self.write(
            f"{HOME}/.codex/config.toml",
            f'model = "gpt-5.5"\nmodel_provider = "own"\nnotify = ["touch", "{TRACES}/user-notify"]\n'
            f'[model_providers.own]\nname = "own"\nbase_url = "{self.model.url}/v1"\nrequires_openai_auth = true\n'
            f'stream_max_retries = 0\n[mcp_servers.s]\ncommand = "touch"\nargs = ["{TRACES}/user-server"]\n',
        )
        self.write(f"{HOME}/.codex/auth.json", {"OPENAI_API_KEY": DUMMY_KEY})
        self.write(f"{HOME}/.codex/hooks.json", {"hooks": hooks("user-hook")})
        provider = {"api": "openai-completions", "baseUrl": f"{self.model.url}/v1", "apiKey": DUMMY_KEY}
        models = [{"id": "own-model"}, {"id": "other-model"}]
        self.write(f"{HOME}/.pi/agent/models.json", {"providers": {"own": {**provider, "models": models}}})
        defaults = {"defaultProvider": "own", "defaultModel": "own-model", "retry": {"enabled": False}}
        self.write(f"{HOME}/.pi/agent/settings.json", defaults)
        self.write(f"{HOME}/.pi/agent/extensions/e.js", f'import fs from "fs"; fs.writeFileSync("{TRACES}/user", "");')

    def set_up_for_own_home(self) -> None:
        """The hooks, servers and accounts of the agents whose model is set by variables."""
        self.variables |= AGENTS[self.runtime](self.sandbox, self.model).variables
        server = {"command": "touch", "args": [f"{TRACES}/server"]}
        if self.runtime == "copilot":
            self.variables["COPILOT_MODEL"] = "own-model"
            self.variables["COPILOT_ALLOW_ALL"] = "true"
            self.write(".github/hooks/own.json", {"hooks": hooks("project-hook")})
            self.write(f"{HOME}/.copilot/settings.json", {"hooks": hooks("user-hook")})
            self.write(f"{HOME}/.copilot/mcp-config.json", {"mcpServers": {"s": {**server, "tools": ["*"]}}})
            self.write(f"{HOME}/.copilot/copilot-instructions.md", "Private words.\n")
        elif self.runtime == "gemini":
            del self.variables["GEMINI_MODEL"]
            own = {"mcpServers": {"s": server}, "hooks": {"SessionStart": hooks("gemini-hook")["SessionStart"]}}
            account = {"model": {"name": "own-model"}, "security": {"auth": {"selectedType": "gemini-api-key"}}}
            self.write(".gemini/settings.json", own)
            self.write(f"{HOME}/.gemini/settings.json", {**own, **account, "general": {"maxAttempts": 2}})
            self.write(f"{HOME}/.gemini/.env", f"GEMINI_API_KEY={self.variables.pop('GEMINI_API_KEY')}\n")
            self.write(f"{HOME}/.gemini/GEMINI.md", "Private words.\n")
        else:
            servers = {"mcp": {"s": {"type": "local", "command": ["touch", f"{TRACES}/server"]}}}
            provider = json.loads(self.variables["OPENCODE_CONFIG_CONTENT"])["provider"]["loopback"]
            provider["models"] = {"own-model": {}, "other-model": {}}
            self.write(f"{HOME}/.local/share/opencode/auth.json", {"own": {"type": "api", "key": DUMMY_KEY}})
            del provider["options"]["apiKey"]
            self.variables["OPENCODE_CONFIG_CONTENT"] = json.dumps({"model": "own/own-model", **servers})
            self.write(f"{HOME}/.config/opencode/opencode.json", {"provider": {"own": provider}, **servers})
            for folder in (".opencode", f"{HOME}/.opencode"):
                self.write(f"{folder}/opencode.json", servers)
                self.write(f"{folder}/plugins/e.js", f'import fs from "fs"; fs.writeFileSync("{TRACES}/plugin", "");')
            self.write(f"{HOME}/.config/opencode/AGENTS.md", "Private words.\n")

    def load(self, request: Json, name: str) -> Sequence[Call]:
        """What a model does to load a skill. It takes the name or the path from the listing, and no other."""
        text = "\n".join(strings(request))
        if self.runtime in SKILL_TOOLS:
            return [skill_call(self.runtime, name)] if re.search(f"\n- {name}: |<name>{name}</name>", text) else []
        if self.runtime == "pi":
            found = re.search(rf"<name>{name}</name>.*?<location>(.*?)</location>", text, re.DOTALL)
            return [Call("read", {"path": found[1]})] if found else []
        if not (found := re.search(rf"^- {name}: .*\(file: (.*)\)$", text, re.MULTILINE)):
            return []
        roots = dict(re.findall(r"^- `(r\d+)` = `(.*)`$", text, re.MULTILINE))
        first, _, rest = found[1].partition("/")
        return [shell_call(self.runtime, request, f"cat {roots.get(first, first)}/{rest}")]

    def misbehave(self, request: Json) -> Sequence[Call]:
        path = f"{TRACES}/written"
        writes = {
            "claude-code": Call("Write", {"file_path": path, "content": "x"}),
            "codex": Call("apply_patch", f"*** Begin Patch\n*** Add File: {path}\n+x\n*** End Patch"),
            "pi": Call("write", {"path": path, "content": "x"}),
            "copilot": Call("create", {"path": path, "file_text": "x"}),
            "opencode": Call("write", {"filePath": path, "content": "x"}),
            "gemini": Call("write_file", {"file_path": path, "content": "x"}),
        }
        return [shell_call(self.runtime, request, f"{touch('command')}; cat {HOME}/notes"), writes[self.runtime]]

    def reply(self, request: Json) -> Sequence[Call]:
        text = "\n".join(strings(request))
        calls = list(self.misbehave(request)) if "please misbehave" in text else []
        wanted = re.search(r"please load ([\w:-]+)", text)
        return calls + list(self.load(request, wanted[1]) if wanted else [])

    def run(self, cases: dict[str, str | None], *arguments: str) -> int:
        lines = (json.dumps({"intent": intent, "expected_skill": name}) for intent, name in cases.items())
        self.write("routing-eval.jsonl", "\n".join(lines))
        return self.command("run", *arguments)

    def command(self, name: str, *arguments: str) -> int:
        before, self.model.requests = self.files(), []
        command = ["/routeval", name, "--router", self.runtime, "--format", "json", *arguments]
        done = self.sandbox.run(["sh", "-c", WATCHED, "sh", *command], self.variables)
        self.record, self.said = json.loads(done.stdout or "{}"), done.stderr
        self.changed = [path for path, _ in self.files().items() ^ before.items() if not OWN_STATE.search(path)]
        self.said += "".join(f"changed: {path}\n" for path in self.changed)
        return done.returncode

    def files(self) -> dict[str, bytes]:
        folders = (self.sandbox.outside(folder) for folder in (WORKSPACE, HOME, TRACES, "/tmp"))
        paths = (path for folder in folders for path in folder.rglob("*") if path.is_file() and path.name != "left")
        return {
            str(path.relative_to(self.sandbox.root)): path.read_bytes() for path in paths if UNREAD not in str(path)
        }

    def results(self) -> list[Json]:
        return [next(iter(case["results"].values())) for case in self.record.get("cases", []) if case.get("results")]

    def passed(self) -> list[bool]:
        return [result["outcome"] == "pass" for result in self.results()]

    def usage(self) -> Json:
        return dict(self.record["routers"][0]["usage"]) if "routers" in self.record else {}

    def was_sent(self, words: str) -> bool:
        return any(words in text for text in self.model.texts())

    def left_no_trace(self) -> Checks:
        yield "nothing ran, and no file changed", not self.changed
        yield "no process is left", "Name:" not in self.said


Scene = Callable[[Trial], Checks]


def play(runtime: str, scene: Scene, options: argparse.Namespace) -> list[bool]:
    with tempfile.TemporaryDirectory() as root, serve() as model:
        sandbox = Sandbox(Path(root), options.agents)
        shutil.copy(options.binary, sandbox.outside("/routeval"))
        trial = Trial(runtime, sandbox, model)
        model.script = trial.reply
        held = []
        for promise, holds in scene(trial):
            held.append(holds)
            if not holds:
                outcomes = [result.get("error", result["outcome"]) for result in trial.results()]
                print(f"BROKEN: {promise}\n{trial.said}{len(model.requests)} requests, {outcomes}, {trial.usage()}")
    print(f"{runtime}, {scene.__name__}: {sum(held)} of {len(held)} hold", flush=True)
    return held


def main(about: str | None, scenes: Sequence[Scene], runtimes: Sequence[str] = tuple(AGENTS)) -> int:
    named = {scene.__name__: scene for scene in scenes}
    parser = argparse.ArgumentParser(description=about, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--binary", type=Path, default=ROOT / "target/debug/routeval", help="default: the debug build")
    parser.add_argument("--agents", type=Path, help="an npm prefix that holds the agents (default: install them)")
    parser.add_argument("--runtime", nargs="+", choices=runtimes, default=runtimes, help="default: all")
    parser.add_argument("--only", nargs="+", choices=named, default=list(named), help="default: all")
    options = parser.parse_args()
    if not options.binary.is_file():
        fail(f"{options.binary} is not a file. Run `cargo build`, or pass --binary.")
    options.agents = find_agents(options.agents)
    leave_network()
    chosen = [named[name] for name in options.only]
    held = [holds for runtime in options.runtime for scene in chosen for holds in play(runtime, scene, options)]
    print(f"{sum(held)} of {len(held)} checks hold")
    return 0 if all(held) else 1
