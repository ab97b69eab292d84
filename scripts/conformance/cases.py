"""The cases of fixtures/conformance, whose README gives the format. tests/it/conformance.rs reads them too."""

import hashlib
import json
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .agents import AGENTS, Entry
from .agents.model import Json

FORMAT = 1
WITH_DESCRIPTIONS = "codex+descriptions"
SETUPS = ["claude-code", "codex", WITH_DESCRIPTIONS, "pi", "copilot", "opencode", "gemini"]
LONGEST_STORED = 100


def runtime_of(setup: str) -> str:
    return setup.partition("+")[0]


def abridged(entry: Entry) -> Entry:
    """A long description as its ends, length and hash: as exact as the whole, and far smaller."""
    text = entry.shown
    if len(text) <= LONGEST_STORED:
        return entry
    digest = hashlib.sha256(text.encode(errors="replace")).hexdigest()[:8]
    return entry._replace(shown=f"{text[:16]}[{len(text)} {digest}]{text[-16:]}")


def content(value: Any) -> bytes:
    match value:
        case str(text):
            return text.encode()
        case {"hex": str(digits)}:
            return bytes.fromhex(digits)
        case {"repeat": str(text), "times": int(times)}:
            return text.encode() * times
        case {"json": document}:
            return json.dumps(document).encode()
        case list(parts):
            return b"".join(map(content, parts))
    raise ValueError(f"{value!r} is not a file's content")


def generated(rule: Json) -> Iterator[tuple[str, str]]:
    for index in range(rule["count"]):
        text = rule["texts"][index % len(rule["texts"])]
        length = rule["shortest"] + index * rule["step"] % (rule["longest"] - rule["shortest"] + 1)
        file = rule["template"].replace("$TEXT", (text * length)[:length])
        yield rule["path"].replace("$N", f"{index:03}"), file.replace("$N", f"{index:03}")


def finish(setup: str, workspace: Path) -> None:
    (workspace / ".git").mkdir(parents=True, exist_ok=True)
    if setup == WITH_DESCRIPTIONS:
        (workspace / ".codex").mkdir(exist_ok=True)
        with (workspace / ".codex/config.toml").open("a") as config:
            config.write("\n[features]\nomit_skill_descriptions = false\n")


@dataclass
class Vector:
    """A library as text, with what the agents listed for it."""

    path: Path
    data: Json

    @classmethod
    def read(cls, path: Path) -> "Vector":
        data = json.loads(path.read_text("utf-8"))
        if data.get("version") != FORMAT:
            raise ValueError(f"its version is not {FORMAT}")
        if unknown := set(data["listings"]) - set(SETUPS):
            raise ValueError(f"{unknown.pop()} is not one of {', '.join(SETUPS)}")
        return cls(path, data)

    @property
    def setups(self) -> list[str]:
        return list(self.data["listings"])

    @property
    def has_home(self) -> bool:
        return any(name.startswith("~/") for name in self.data.get("files", {}))

    def plugins(self, setup: str, listing: list[Entry]) -> str:
        """The value of --plugin under which routeval shares one budget between plugins, as the agent does here."""
        return str(self.data.get("plugin", "")) if AGENTS[runtime_of(setup)].manifests else ""

    def write(self, setup: str, workspace: Path, home: Path) -> None:
        def place(name: str) -> Path:
            name = name.replace("$SKILLS", AGENTS[runtime_of(setup)].skills_folder)
            path = home / name[2:] if name.startswith("~/") else workspace / name
            path.parent.mkdir(parents=True, exist_ok=True)
            return path

        made = [file for rule in self.data.get("generate", []) for file in generated(rule)]
        for name, value in [*made, *self.data.get("files", {}).items()]:
            place(name).write_bytes(content(value))
        for name, target in self.data.get("links", {}).items():
            place(name).symlink_to(target)
        finish(setup, workspace)

    def stored(self, setup: str) -> list[Entry] | None:
        listing = self.data["listings"][setup]
        return None if listing is None else [Entry(*pair) for pair in listing["skills"]]

    def store(self, setup: str, entries: list[Entry]) -> None:
        self.data["listings"][setup] = {"agent_version": AGENTS[runtime_of(setup)].version, "skills": sorted(entries)}
        draft = self.path.with_suffix(".tmp")
        draft.write_text(laid_out(self.data) + "\n", "utf-8")
        draft.replace(self.path)


def laid_out(value: Any, path: tuple[str, ...] = ()) -> str:
    """JSON with one file, link, rule or listed skill to a line."""
    if not value or not isinstance(value, dict | list) or len(path) >= (4 if path[:1] == ("listings",) else 2):
        line = json.dumps(value, ensure_ascii=False)
        return "".join(letter if letter.isprintable() else json.dumps(letter)[1:-1] for letter in line)
    if isinstance(value, dict):
        ends, lines = "{}", [f"{laid_out(key)}: {laid_out(item, (*path, key))}" for key, item in value.items()]
    else:
        ends, lines = "[]", [laid_out(item, (*path, "")) for item in value]
    indent = "\n" + " " * len(path)
    return ends[0] + ",".join(f"{indent} {line}" for line in lines) + indent + ends[1]


@dataclass
class Folder:
    """Any library on disk: a project, a marketplace, a plugin, or else a folder of skills."""

    path: Path
    setups = SETUPS
    has_home = False

    def plugins(self, setup: str, listing: list[Entry]) -> str:
        agent = AGENTS[runtime_of(setup)]
        if not any((self.path / name).exists() for name in (*agent.marketplaces, *agent.manifests)):
            return ""
        if not agent.prefixes_plugins:
            found = [self.path / name for name in agent.marketplaces if (self.path / name).is_file()]
            offers = json.loads(found[0].read_text("utf-8-sig"))["plugins"] if found else []
            folders = {offer["name"]: offer["source"] for offer in offers if isinstance(offer["source"], str)}
            return ",".join(name for name, folder in folders.items() if any((self.path / folder).rglob("SKILL.md")))
        return ",".join(sorted({name.partition(":")[0] for name, _ in listing if ":" in name}))

    def write(self, setup: str, workspace: Path, home: Path) -> None:
        agent = AGENTS[runtime_of(setup)]
        source, target = self.path, workspace
        if not any((source / name).exists() for name in (agent.skills_folder, *agent.marketplaces, *agent.manifests)):
            source = source / "skills" if (source / "skills").is_dir() else source
            target = workspace / agent.skills_folder / (source.name if (source / "SKILL.md").is_file() else "")
        shutil.copytree(source, target, symlinks=True, ignore=shutil.ignore_patterns(".git"), dirs_exist_ok=True)
        if setup == WITH_DESCRIPTIONS:
            # The library's own settings for Codex would clash with those that turn descriptions on.
            if (workspace / ".codex").is_symlink():
                (workspace / ".codex").unlink()
            (workspace / ".codex/config.toml").unlink(missing_ok=True)
        finish(setup, workspace)
