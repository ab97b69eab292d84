"""Gemini CLI."""

import json

from .agent import Agent, Entry
from .model import DUMMY_KEY, Model
from .sandbox import Sandbox

BUILT_IN = "/gemini-cli/bundle/builtin/"


class Gemini(Agent):
    runtime = "gemini"
    package = "@google/gemini-cli"
    version = "0.72.0"
    program = "gemini"
    skills_folder = ".gemini/skills"

    def __init__(self, sandbox: Sandbox, model: Model) -> None:
        super().__init__(sandbox, model)
        self.variables = {
            "GOOGLE_GEMINI_BASE_URL": model.url,
            "GEMINI_API_KEY": DUMMY_KEY,
            "GEMINI_MODEL": "gemini-2.5-pro",
            # --skip-trust comes too late for the project's settings.
            "GEMINI_CLI_TRUST_WORKSPACE": "true",
        }
        # A library's own hooks and servers would otherwise run unasked.
        fixed = {
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "hooksConfig": {"enabled": False},
            "privacy": {"usageStatisticsEnabled": False},
        }
        settings = sandbox.home / ".gemini/settings.json"
        settings.parent.mkdir(exist_ok=True)
        own = json.loads(settings.read_text()) if settings.exists() else {}
        settings.write_text(json.dumps(own | fixed))
        self.arguments = ["--skip-trust", "--allowed-mcp-server-names=none"]

    def entries(self) -> list[Entry]:
        return [entry for entry, location in self.located_entries() if BUILT_IN not in location]
