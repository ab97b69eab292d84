"""GitHub Copilot CLI."""

import json

from .agent import Agent, Entry
from .model import DUMMY_KEY, Model
from .sandbox import WORKSPACE, Sandbox

NAMES_ONLY = r"\nAdditional skills available \(invoke by name\): ([^\n]*?)(?:\.\.\. and \d+ more)?\n</available_skills>"
# Past the budget they have no location to tell them by.
BUILT_IN = ("customize-cloud-agent", "github-pr-media")


class Copilot(Agent):
    runtime = "copilot"
    package = "@github/copilot"
    version = "1.0.102"
    program = "copilot"
    skills_folder = ".github/skills"
    marketplaces = (".github/plugin/marketplace.json", ".claude-plugin/marketplace.json")
    manifests = (".plugin/plugin.json", "plugin.json", ".github/plugin/plugin.json", ".claude-plugin/plugin.json")
    install_command = "install"
    prefixes_plugins = False

    def __init__(self, sandbox: Sandbox, model: Model) -> None:
        super().__init__(sandbox, model)
        self.variables = {
            "COPILOT_PROVIDER_BASE_URL": f"{model.url}/v1",
            "COPILOT_PROVIDER_API_KEY": DUMMY_KEY,
            "COPILOT_MODEL": "model",
            "COPILOT_OFFLINE": "true",
            # It wants some certificates even for plain HTTP, and the sandbox's /etc has none.
            "SSL_CERT_DIR": "/usr/share/ca-certificates/mozilla",
        }
        # A library's own hooks would otherwise run unasked.
        settings = sandbox.home / ".copilot/settings.json"
        settings.parent.mkdir(exist_ok=True)
        own = json.loads(settings.read_text()) if settings.exists() else {}
        settings.write_text(json.dumps({**own, "disableAllHooks": True}))
        self.arguments = ["--silent"]

    def install_workspace(self, name: str) -> None:
        self.arguments += ["--plugin-dir", WORKSPACE]

    def entries(self) -> list[Entry]:
        described = [entry for entry, location in self.located_entries() if location != "builtin"]
        named = self.sent(NAMES_ONLY).split(", ")
        return described + [Entry(name, "") for name in named if name and name not in BUILT_IN]
