"""Run the real agents with no account and no network."""

from .agent import Agent, Entry
from .claude_code import ClaudeCode
from .codex import Codex
from .copilot import Copilot
from .gemini import Gemini
from .opencode import Opencode
from .pi import Pi

AGENTS: dict[str, type[Agent]] = {agent.runtime: agent for agent in (ClaudeCode, Codex, Pi, Copilot, Opencode, Gemini)}

__all__ = ["AGENTS", "Agent", "Entry"]
