"""What the launchers share."""

import json
import os
import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import ClassVar, NamedTuple

from .model import Json, Model
from .sandbox import AgentError, Sandbox

XML_LISTING = r"(?m)^<available_skills>\n(.*)^</available_skills>"
XML_ENTRY = r"<name>(.*?)</name>\s*<description>(.*?)</description>\s*<location>(.*?)</location>"


class Entry(NamedTuple):
    """One skill in a listing."""

    listed_as: str
    shown: str


class RefusedMarketplaceError(AgentError):
    """No plugin was installed, so the listing would say nothing about the library."""


class Agent(ABC):
    """One agent in one sandbox, set up to talk to one model."""

    runtime: ClassVar[str]
    package: ClassVar[str]
    version: ClassVar[str]
    program: ClassVar[str]
    skills_folder: ClassVar[str]
    # The first that exists is installed.
    marketplaces: ClassVar[Sequence[str]] = ()
    manifests: ClassVar[Sequence[str]] = ()
    install_command: ClassVar[str]
    # A plugin's skill is listed as `plugin:name`.
    prefixes_plugins: ClassVar[bool] = True

    def __init__(self, sandbox: Sandbox, model: Model) -> None:
        self.sandbox, self.model = sandbox, model
        self.variables: dict[str, str] = {}
        # What makes the program answer the request on its stdin, and exit.
        self.arguments: list[str] = []
        # The plugin commands that failed. For one plugin that is a result, not an error: its skills are not listed.
        self.refusals: list[str] = []

    @abstractmethod
    def entries(self) -> list[Entry]:
        """The listing that the model has received, less the skills that ship with the agent."""

    def ask(self, request: str, *arguments: str) -> str:
        done = self.sandbox.run([self.program, *self.arguments, *arguments], self.variables, request)
        if done.returncode or not self.model.requests:
            said = (done.stderr + done.stdout).strip()[-500:]
            raise AgentError(f"{self.program} exited {done.returncode}, {len(self.model.requests)} requests in: {said}")
        return done.stdout

    def install_plugins(self) -> None:
        """Install the local plugins of the workspace's marketplace, or the plugin that the workspace is."""
        workspace = self.sandbox.workspace
        if found := [workspace / name for name in self.marketplaces if os.path.lexists(workspace / name)]:
            self.install_marketplace("./", json.loads(found[0].read_text("utf-8-sig")) if found[0].exists() else {})
        elif found := [workspace / name for name in self.manifests if (workspace / name).is_file()]:
            self.install_workspace(json.loads(found[0].read_text("utf-8-sig"))["name"])

    def install_workspace(self, name: str) -> None:
        raise NotImplementedError

    def install_marketplace(self, folder: str, marketplace: Json) -> None:
        if not self.plugin_command("marketplace", "add", folder):
            raise RefusedMarketplaceError(f"{self.program} refused the marketplace: {self.refusals[-1]}")
        for plugin in marketplace["plugins"]:
            source = plugin["source"]
            if isinstance(source, str) or ("path" in source and not {"url", "repo"} & set(source)):
                self.plugin_command(self.install_command, f"{plugin['name']}@{marketplace['name']}")

    def plugin_command(self, *arguments: str) -> bool:
        done = self.sandbox.run([self.program, "plugin", *arguments], self.variables)
        if done.returncode:
            self.refusals.append(f"plugin {' '.join(arguments)}: {' '.join((done.stderr or done.stdout).split())}")
        return done.returncode == 0

    def located_entries(self) -> list[tuple[Entry, str]]:
        """Each `<skill>` of `<available_skills>`, with its location."""
        found = re.findall(XML_ENTRY, self.sent(XML_LISTING), re.DOTALL)
        return [(Entry(name, shown), location) for name, shown, location in found]

    def sent(self, pattern: str) -> str:
        """The first group of the first match in what the model has received, or nothing."""
        matches = (re.search(pattern, text, re.DOTALL) for text in self.model.texts())
        return next((match[1] for match in matches if match), "")
