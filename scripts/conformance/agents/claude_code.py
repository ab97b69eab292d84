"""Claude Code."""

import re
import tempfile
from functools import cache
from pathlib import Path

from .agent import Agent, Entry
from .model import DUMMY_KEY, Model, serve
from .sandbox import WORKSPACE, AgentError, Sandbox

LISTING = r"with the Skill tool:\n\n(- .*?)(?:\n\n|\n</system-reminder>|\Z)"
# The brackets hold an alias.
ENTRY = re.compile(r"(.+?)(?: \(\S+\))?(?:: (.*))?", re.DOTALL)
SUBAGENTS = r"for the Agent tool:\n(- .*? \(Tools: [^\n]*\))\n(?!- )"
SUBAGENT = re.compile(r"^- ([^\n]+?): (.*?) \(Tools: [^\n]*\)$", re.DOTALL | re.MULTILINE)
BUNDLED_SUBAGENTS = {"claude", "Explore", "general-purpose", "Plan", "statusline-setup"}


class ClaudeCode(Agent):
    runtime = "claude-code"
    package = "@anthropic-ai/claude-code"
    version = "2.1.358"
    program = "claude"
    skills_folder = ".claude/skills"
    marketplaces = (".claude-plugin/marketplace.json",)
    manifests = (".claude-plugin/plugin.json",)
    install_command = "install"

    def __init__(self, sandbox: Sandbox, model: Model) -> None:
        super().__init__(sandbox, model)
        self.variables = {
            "ANTHROPIC_BASE_URL": model.url,
            "ANTHROPIC_API_KEY": DUMMY_KEY,
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        }
        # A library's own hooks and servers would otherwise run unasked.
        self.arguments = ["--print", "--strict-mcp-config", "--settings", '{"disableAllHooks": true}']

    def install_workspace(self, name: str) -> None:
        self.arguments += ["--plugin-dir", WORKSPACE]

    def all_entries(self) -> list[Entry]:
        lines = ("\n" + self.sent(LISTING)).split("\n- ")[1:]
        return [Entry(*match.groups("")) for match in map(ENTRY.fullmatch, lines) if match]

    def entries(self) -> list[Entry]:
        # The bundled skills come last. A library may replace one, and a budget may cut its description.
        entries = self.all_entries()
        for name, whole in reversed(bundled(self.sandbox.agents)):
            if entries and entries[-1].listed_as == name and whole.startswith(entries[-1].shown.removesuffix("…")):
                entries.pop()
        subagents = SUBAGENT.findall(self.sent(SUBAGENTS))
        return entries + [Entry(name, shown) for name, shown in subagents if name not in BUNDLED_SUBAGENTS]


@cache
def bundled(agents: Path) -> list[Entry]:
    """What an empty project lists."""
    with tempfile.TemporaryDirectory() as root, serve() as model:
        agent = ClaudeCode(Sandbox(Path(root), agents), model)
        agent.ask("Hello")
        if entries := agent.all_entries():
            return entries
    raise AgentError(f"Claude Code sent no listing in the known layout. Update LISTING in {__file__}.")
