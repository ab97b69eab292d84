"""A folder outside the checkout, and commands run there."""

import os
import shutil
import subprocess
import tempfile
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from scripts.common.command import ROOT

VERSION: str = tomllib.loads((ROOT / "Cargo.toml").read_text())["package"]["version"]


class Failed(Exception):
    pass


@dataclass
class Ran:
    code: int
    output: str

    def expect(self, code: int = 0, says: str = "", never_says: str | None = None) -> "Ran":
        if self.code != code or says not in self.output or (never_says and never_says in self.output):
            raise Failed(f"expected exit {code} with {says!r}, without {never_says!r}; got {self.code}:\n{self.output}")
        return self


@dataclass
class Scratch:
    top: Path
    env: dict[str, str]

    @classmethod
    def at(cls, top: Path) -> "Scratch":
        """With its own home, and without the variables of a CI service that this may run under."""
        env = {name: value for name, value in os.environ.items() if not name.startswith(("GITHUB_", "CI_", "XDG_"))}
        for name, folder in [("CARGO_HOME", ".cargo"), ("RUSTUP_HOME", ".rustup")]:
            env.setdefault(name, str(Path.home() / folder))
        (top / "home").mkdir()
        (top / "home/.gitconfig").write_text("[user]\nname = test\nemail = test@example.com\n")
        return cls(top, env | {"HOME": str(top / "home")})

    def with_env(self, env: Mapping[str, str]) -> "Scratch":
        return Scratch(self.top, self.env | dict(env))

    def with_path(self, folder: Path) -> "Scratch":
        return self.with_env({"PATH": f"{folder}{os.pathsep}{self.env['PATH']}"})

    def without_rust(self) -> "Scratch":
        """Every other program stays, also one that shares a folder with Rust's."""
        programs = self.folder()
        for folder in map(Path, self.env["PATH"].split(os.pathsep)):
            has_rust = any((folder / name).exists() for name in ["cargo", "rustc"])
            for program in folder.iterdir() if has_rust else []:
                if not program.name.startswith(("cargo", "rust")) and not (programs / program.name).is_symlink():
                    (programs / program.name).symlink_to(program)
        kept = [path for path in self.env["PATH"].split(os.pathsep) if not shutil.which("cargo", path=path)]
        return self.with_env({"PATH": os.pathsep.join([*kept, str(programs)]), "MATURIN_NO_INSTALL_RUST": "1"})

    def folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self.top))

    def run(self, *command: str | Path, cwd: Path | None = None) -> Ran:
        done = subprocess.run(
            command,
            cwd=cwd or self.top,
            env=self.env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            check=False,
        )
        return Ran(done.returncode, done.stdout)

    def git(self, repository: Path, *arguments: str) -> str:
        return self.run("git", *arguments, cwd=repository).expect().output.strip()

    def commit(self, repository: Path) -> str:
        self.git(repository, "init", "--quiet", "--initial-branch=main")
        self.git(repository, "add", "--all")
        self.git(repository, "commit", "--quiet", "--message=A change")
        return self.git(repository, "rev-parse", "HEAD")

    def library(self) -> Path:
        """The example library, as a repository whose `origin/main` is its one commit."""
        library = self.folder()
        shutil.copytree(ROOT / "fixtures/assistant", library, dirs_exist_ok=True)
        self.git(library, "update-ref", "refs/remotes/origin/main", self.commit(library))
        return library


def harm(library: Path) -> None:
    """An edit that only deletes, and that both `check` and `run` must fail."""
    (library / "skills/reminders/SKILL.md").unlink()
