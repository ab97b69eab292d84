"""opencode."""

import json

from .agent import Agent, Entry
from .model import DUMMY_KEY, Model
from .sandbox import Sandbox


class Opencode(Agent):
    runtime = "opencode"
    package = "opencode-ai"
    version = "1.19.5"
    program = "opencode"
    skills_folder = ".opencode/skills"

    def __init__(self, sandbox: Sandbox, model: Model) -> None:
        super().__init__(sandbox, model)
        provider = {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": f"{model.url}/v1", "apiKey": DUMMY_KEY},
            "models": {"model": {}},
        }
        config = {"model": "loopback/model", "provider": {"loopback": provider}, "autoupdate": False}
        self.variables = {"OPENCODE_CONFIG_CONTENT": json.dumps(config), "OPENCODE_DISABLE_MODELS_FETCH": "true"}
        # Without a title, it asks the model for one.
        self.arguments = ["run", "--pure", "--title", "conformance"]

    def entries(self) -> list[Entry]:
        return [entry for entry, location in self.located_entries() if location.startswith("/")]
