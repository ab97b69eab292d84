"""Run the real Claude Code, Codex and pi with no account and no network."""

from .agent import Agent, Entry
from .claude_code import ClaudeCode
from .codex import Codex
from .pi import Pi

AGENTS: dict[str, type[Agent]] = {agent.runtime: agent for agent in (ClaudeCode, Codex, Pi)}

__all__ = ["AGENTS", "Agent", "Entry"]
