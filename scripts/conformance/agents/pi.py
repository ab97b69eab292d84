"""pi."""

import json
import re

from .agent import Agent, Entry
from .model import DUMMY_KEY, Model
from .sandbox import Sandbox

ENTRY = re.compile(r"<name>([^<]*)</name>\s*<description>([^<]*)</description>")


class Pi(Agent):
    runtime = "pi"
    package = "@earendil-works/pi-coding-agent"
    version = "1.10.0"
    program = "pi"
    skills_folder = ".agents/skills"

    def __init__(self, sandbox: Sandbox, model: Model) -> None:
        super().__init__(sandbox, model)
        provider = {
            "api": "openai-completions",
            "baseUrl": f"{model.url}/v1",
            "apiKey": DUMMY_KEY,
            # A window that no listing fills, so that pi never compacts.
            "models": [{"id": "model", "contextWindow": 10_000_000}],
        }
        (sandbox.home / ".pi/agent").mkdir(parents=True, exist_ok=True)
        (sandbox.home / ".pi/agent/models.json").write_text(json.dumps({"providers": {"loopback": provider}}))
        # Without --approve, pi ignores the project's skills.
        self.arguments = ["--print", "--approve", "--offline", "--no-extensions", "--model", "loopback/model"]

    def entries(self) -> list[Entry]:
        return [Entry(*found) for found in ENTRY.findall(self.sent(r"<available_skills>(.*)</available_skills>"))]
