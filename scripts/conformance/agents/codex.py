"""Codex."""

import json
import re
import shutil

from .agent import Agent, Entry
from .model import DUMMY_KEY, Model
from .sandbox import HOME, WORKSPACE, Sandbox

BUNDLED = f"{HOME}/.codex/skills/.system/"


class Codex(Agent):
    runtime = "codex"
    package = "@openai/codex"
    version = "0.177.3"
    program = "codex"
    skills_folder = ".agents/skills"
    marketplaces = (".agents/plugins/marketplace.json", ".claude-plugin/marketplace.json")
    manifests = (".codex-plugin/plugin.json", ".claude-plugin/plugin.json")
    install_command = "add"

    def __init__(self, sandbox: Sandbox, model: Model) -> None:
        super().__init__(sandbox, model)
        self.variables = {"LOOPBACK_KEY": DUMMY_KEY}
        provider = f'{{name="loopback", base_url="{model.url}/v1", env_key="LOOPBACK_KEY"}}'
        self.arguments = ["exec", "--skip-git-repo-check"]
        for setting in ('model_provider="loopback"', f"model_providers.loopback={provider}", "analytics.enabled=false"):
            self.arguments += ["--config", setting]
        # Codex reads a project's settings only once the user's settings trust it.
        (sandbox.home / ".codex").mkdir(exist_ok=True)
        with (sandbox.home / ".codex/config.toml").open("a") as config:
            config.write(f'\n[projects."{WORKSPACE}"]\ntrust_level = "trusted"\n')

    def install_workspace(self, name: str) -> None:
        # Codex installs from marketplaces only.
        marketplace = {"name": "local", "plugins": [{"name": name, "source": "./plugin"}]}
        folder = self.sandbox.outside("/tmp/marketplace")
        shutil.copytree(self.sandbox.workspace, folder / "plugin", symlinks=True)
        file = folder / self.marketplaces[0]
        file.parent.mkdir(parents=True)
        file.write_text(json.dumps(marketplace))
        self.install_marketplace("/tmp/marketplace", marketplace)

    def entries(self) -> list[Entry]:
        listing = self.sent(r"<skills_instructions>(.*)</skills_instructions>")
        roots = dict(re.findall(r"^- `(r\d+)` = `(.*)`$", listing, re.MULTILINE))
        entries = []
        for name, shown, path in re.findall(r"^- (.+?): (?:(.*) )?\(file: (.*)\)$", listing, re.MULTILINE):
            first, _, rest = path.partition("/")
            if not f"{roots.get(first, first)}/{rest}".startswith(BUNDLED):
                entries.append(Entry(name, shown))
        return entries
