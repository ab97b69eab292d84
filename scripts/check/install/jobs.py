"""The CI starters and the Action, against a release that the release workflow's own steps pack."""

import platform
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread
from typing import Any

from scripts.common.command import ROOT

from . import runner
from .scratch import VERSION, Failed, Ran, Scratch, harm

TARGET = f"{platform.machine()}-unknown-linux-gnu"
ARCHIVE = f"routeval-v{VERSION}-{TARGET}.tar.gz"
BUILDS = "is built from"
STARTERS = {"github": runner.github_job, "gitlab": runner.gitlab_job}


@dataclass
class Release:
    folder: Path
    binary: Path

    @classmethod
    def pack(cls, scratch: Scratch, wheel: Path) -> "Release":
        work = scratch.folder()
        for name in ["README.md", "LICENSE", "src", "fixtures"]:
            (work / name).symlink_to(ROOT / name)
        (work / "dist").mkdir()
        shutil.copy(wheel, work / "dist")
        jobs = runner.read(ROOT / ".github/workflows/release.yml")["jobs"].values()
        steps = [step for job in jobs for step in job["steps"] if "name" in step]
        tagged = scratch.with_env({"TARGET": TARGET, "GITHUB_REF_NAME": f"v{VERSION}"})
        runner.github_steps(tagged, steps, work, {}).expect()
        folder = scratch.top / f"forge/OWNER/routeval/releases/download/v{VERSION}"
        shutil.move(work / "dist", folder)
        return cls(folder, work / ARCHIVE.removesuffix(".tar.gz") / "routeval")

    def checksum(self) -> str:
        lines = (self.folder / "SHA256SUMS").read_text().splitlines()
        return next(line.split()[0] for line in lines if line.endswith(ARCHIVE))

    def job(self, scratch: Scratch, kind: str, source: dict[str, str]) -> tuple[Path, Callable[[], Ran]]:
        """A library, and its job with that source of routeval."""
        library = scratch.library()
        if kind == "action":
            return library, partial(runner.action, scratch, ROOT, library, source)
        flags = [f"--{name}={value}" for name, value in source.items()]
        scratch.run(self.binary, "init", "--ci", kind, *flags, cwd=library).expect()
        if kind == "github" and shutil.which("actionlint"):
            scratch.run("actionlint", cwd=library).expect()
        return library, partial(STARTERS[kind], scratch, library)


class QuietFiles(SimpleHTTPRequestHandler):
    def log_message(self, *_: Any) -> None:
        pass


@contextmanager
def served(folder: Path) -> Iterator[str]:
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(QuietFiles, directory=folder)) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def from_release(scratch: Scratch, release: Release) -> Iterator[str]:
    scratch = scratch.without_rust()
    with served(release.folder) as url:
        for kind in [*STARTERS, "action"]:
            release.job(scratch, kind, {"release": url, "sha256": release.checksum().upper()})[1]().expect()
            library, job = release.job(scratch, kind, {"release": release.folder.as_uri() + "/"})
            job().expect()
            harm(library)
            job().expect(1, "reminders")
            yield f"{kind}: fetches the release without Rust, passes, and fails a harmful edit"
            release.job(scratch, kind, {"release": f"{url}/none"})[1]().expect(
                2, "no release was fetched" if kind == "action" else "cannot fetch"
            )
            yield f"{kind}: says why when it can neither fetch nor build"
    runner.action(scratch, ROOT, scratch.library(), {"command": "check"}, ref=f"v{VERSION}").expect()
    runner.action(scratch, ROOT, scratch.library(), {"version": f"v{VERSION}"}).expect()
    yield "action: finds its own repository's release by tag or by version"


def stand_in(scratch: Scratch) -> tuple[Path, Callable[[str], str]]:
    """A repository whose routeval builds in a second and only names its commit, and how to add a commit."""
    repository = scratch.folder()
    for name in ["action.yml", "src/app/starter/install.sh"]:
        (repository / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, repository / name)
    package = f'name = "routeval"\nversion = "{VERSION}"\n'
    (repository / "Cargo.toml").write_text(f'[package]\n{package}edition = "2024"\n')
    (repository / "Cargo.lock").write_text(f"version = 4\n\n[[package]]\n{package}")
    (repository / "build.rs").write_text("fn main() {}")

    def commit(name: str) -> str:
        (repository / "src/main.rs").write_text(
            f'fn main() {{ println!("routeval {VERSION}"); eprintln!("at {name}") }}'
        )
        return scratch.commit(repository)

    return repository, commit


def falling_back(scratch: Scratch, release: Release) -> Iterator[str]:
    scratch = scratch.with_env({name: str(scratch.folder()) for name in ["CARGO_HOME", "CARGO_TARGET_DIR"]})
    repository, commit = stand_in(scratch)
    git = {"git": repository.as_uri()}
    first = commit("first")
    commit("second")
    with served(release.folder) as url:
        release.job(scratch, "github", git | {"release": f"{url}/none"})[1]().expect(0, "at second")
    scratch.git(repository, "tag", f"v{VERSION}")
    commit("third")
    release.job(scratch, "action", git)[1]().expect(0, "at second")
    job = release.job(scratch, "gitlab", git | {"rev": first})[1]
    job().expect(0, "at first")
    job().expect(0, "at first", never_says=BUILDS)
    runner.action(scratch, repository, scratch.library(), {}).expect(0, "at third")
    yield "with no release, a job builds its revision, else the version's tag, else the default branch, and only once"

    changed, unlisted, bare = (scratch.folder() for _ in range(3))
    (changed / ARCHIVE).write_bytes((release.folder / ARCHIVE).read_bytes() + b"\0")
    shutil.copy(release.folder / "SHA256SUMS", changed)
    (unlisted / "SHA256SUMS").write_text("")
    for folder in [unlisted, bare]:
        (folder / ARCHIVE).symlink_to(release.folder / ARCHIVE)
    for kind in [*STARTERS, "action"]:
        for source, reason in [
            ({"release": changed.as_uri()}, "checksum mismatch"),
            ({"release": release.folder.as_uri(), "sha256": "0" * 64}, "checksum mismatch"),
            ({"release": unlisted.as_uri()}, "one that SHA256SUMS lists"),
            ({"release": bare.as_uri()}, "has no SHA256SUMS"),
        ]:
            library, job = release.job(scratch, kind, git | source)
            job().expect(2, reason, never_says=BUILDS)
            if any(library.glob(".routeval/bin/*")):
                raise Failed("an unchecked binary was installed")
        yield f"{kind}: a wrong or missing checksum fails, and does not fall back"
