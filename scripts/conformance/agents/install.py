"""Install the pinned agents from npm."""

import json
import subprocess
import sys
from pathlib import Path

from scripts.common.command import ROOT, fail

from . import AGENTS
from .sandbox import AgentError

# pi needs a newer Node than many systems have.
NODE = "node@22"


def installed_version(folder: Path, package: str) -> str | None:
    manifest = folder / "node_modules" / package / "package.json"
    return str(json.loads(manifest.read_text())["version"]) if manifest.is_file() else None


def is_installed(folder: Path) -> bool:
    return all(installed_version(folder, agent.package) == agent.version for agent in AGENTS.values())


def install(folder: Path) -> None:
    packages = [f"{agent.package}@{agent.version}" for agent in AGENTS.values()]
    command = ["npm", "install", "--save-exact", "--no-audit", "--no-fund", "--prefix", str(folder), NODE, *packages]
    try:
        subprocess.run(command, check=True, stdout=sys.stderr)
    except (OSError, subprocess.CalledProcessError) as error:
        raise AgentError(f"could not install the agents: {error}. Check that npm works.") from error


def find_agents(given: Path | None) -> Path:
    folder = given or ROOT / "target/agents"
    if not is_installed(folder):
        if given:
            fail(f"{given} does not hold the pinned versions. Leave out --agents to install them.")
        install(folder)
    return folder
