"""Install routeval in every way that the manual names, outside the checkout, and run `check` and `run` with each.

wheel  pip, pipx, uvx and pre-commit, with no Rust on the PATH
jobs   the steps of the CI starters and the Action, against a local release folder
crate  `cargo package`, then `cargo install` of what it packed
git    `cargo install --git` of the last commit, also as each job's fallback

It runs on Linux. `wheel` and `jobs` share one build, and each other part makes its own.

    pip install maturin pipx pre-commit pyyaml uv
    python3 -m scripts.check.install                                  # all, as users build it
    python3 -m scripts.check.install --dev --target-dir target wheel  # quick, after `cargo build`
"""

import argparse
import shlex
import shutil
import sys
import tarfile
import tempfile
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path

import yaml
from scripts.common.command import ROOT

from . import jobs
from .scratch import VERSION, Failed, Scratch, harm

PARTS = ["wheel", "jobs", "crate", "git"]


def try_out(scratch: Scratch, *routeval: str | Path) -> None:
    library = scratch.library()
    scratch.run(*routeval, "--version").expect(0, f"routeval {VERSION}")
    for command in ["check", "run"]:
        scratch.run(*routeval, command, cwd=library).expect()
    harm(library)
    for arguments in [["check", "--since", "main"], ["run"]]:
        scratch.run(*routeval, *arguments, cwd=library).expect(1, "reminders")


def try_hooks(scratch: Scratch, repository: object) -> None:
    library = scratch.library()
    (library / ".pre-commit-config.yaml").write_text(yaml.safe_dump({"repos": [repository]}))
    scratch.run("pre-commit", "install", cwd=library).expect()
    scratch.git(library, "add", "--all")
    scratch.run("git", "commit", "--message=Add hooks", cwd=library).expect(0, "Passed")
    harm(library)
    scratch.run("git", "commit", "--all", "--message=Only delete", cwd=library).expect(1, "reminders")


def from_wheel(scratch: Scratch, wheel: Path) -> Iterator[str]:
    scratch = scratch.without_rust()
    venv = scratch.folder()
    scratch.run(sys.executable, "-m", "venv", venv).expect()
    scratch.run(venv / "bin/pip", "install", wheel).expect()
    try_out(scratch, venv / "bin/routeval")
    yield "pip installs the wheel"
    scratch.run("pipx", "install", wheel).expect()
    try_out(scratch, scratch.top / "home/.local/bin/routeval")
    yield "pipx installs the wheel"
    try_out(scratch, "uvx", "--from", wheel, "routeval")
    yield "uvx runs the wheel"

    page = (ROOT / "docs/ci.md").read_text(encoding="utf-8")
    example = page.split("## pre-commit")[1].split("```yaml")[1].split("```")[0]
    try_hooks(scratch, yaml.safe_load(example.replace("WHEEL", wheel.as_uri()))["repos"][0])
    yield "pre-commit installs the wheel, as docs/ci.md shows"
    hooks = scratch.folder()
    shutil.copy(ROOT / ".pre-commit-hooks.yaml", hooks)
    ids = [hook["id"] for hook in yaml.safe_load((hooks / ".pre-commit-hooks.yaml").read_text())]
    repository = {"repo": str(hooks), "rev": scratch.commit(hooks)}
    try_hooks(scratch.with_path(venv / "bin"), repository | {"hooks": [{"id": id, "language": "system"} for id in ids]})
    yield "this repository's hooks use an installed routeval"


def from_crate(scratch: Scratch) -> Iterator[str]:
    work = scratch.folder()
    scratch.run("cargo", "package", "--locked", "--no-verify", "--allow-dirty", "--target-dir", work, cwd=ROOT).expect()
    with tarfile.open(work / f"package/routeval-{VERSION}.crate") as crate:
        crate.extractall(work, filter="data")
    scratch.run("cargo", "install", "--locked", "--path", work / f"routeval-{VERSION}", "--root", work).expect()
    try_out(scratch, work / "bin/routeval")
    yield "cargo installs the packaged crate"


def from_git(scratch: Scratch) -> Iterator[str]:
    repository, root = scratch.folder(), scratch.folder()
    scratch.git(repository, "clone", "--quiet", "--no-tags", str(ROOT), ".")
    scratch.git(repository, "tag", f"v{VERSION}")
    url = repository.as_uri()
    scratch.run(
        "cargo", "install", "routeval", "--locked", "--git", url, "--tag", f"v{VERSION}", "--root", root
    ).expect()
    try_out(scratch, root / "bin/routeval")
    yield "cargo installs from a Git URL"
    missing = jobs.Release(scratch.folder(), root / "bin/routeval")
    for kind in [*jobs.STARTERS, "action"]:
        missing.job(scratch, kind, {"release": missing.folder.as_uri(), "git": url})[1]().expect(0, jobs.BUILDS)
        yield f"{kind}: builds routeval from a Git URL when the release is missing"


def with_dev_profile(scratch: Scratch) -> Scratch:
    """`cargo install` takes its profile only as a flag, and the jobs' steps must run unchanged."""
    shim, cargo = scratch.folder() / "cargo", shlex.quote(shutil.which("cargo") or "false")
    shim.write_text(f'#!/bin/sh\n[ "$1" != install ] || set -- "$@" --debug\nexec {cargo} "$@"\n')
    shim.chmod(0o755)
    return scratch.with_path(shim.parent)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", metavar="PART", help="default: all")
    parser.add_argument("--dev", action="store_true", help="build with the dev profile")
    parser.add_argument("--target-dir", type=Path, help="where all builds go; default: a temporary folder")
    parser.add_argument("--wheel", type=Path, help="check this wheel instead of building one")
    args = parser.parse_args()
    if unknown := set(args.parts) - set(PARTS):
        parser.error(f"{', '.join(unknown)} is not one of {', '.join(PARTS)}")

    passed = failed = 0
    with tempfile.TemporaryDirectory(prefix="routeval-install-") as top:
        scratch = Scratch.at(Path(top))
        scratch = scratch.with_env({"CARGO_TARGET_DIR": str((args.target_dir or scratch.folder()).resolve())})
        scratch = with_dev_profile(scratch) if args.dev else scratch

        @cache
        def wheel() -> Path:
            if args.wheel:
                return Path(args.wheel).resolve()
            out, profile = scratch.folder(), "dev" if args.dev else "release"
            scratch.run("maturin", "build", "--profile", profile, "--out", out, cwd=ROOT).expect()
            return next(out.glob("*.whl"))

        def in_jobs() -> Iterator[str]:
            release = jobs.Release.pack(scratch, wheel())
            yield "the release workflow packs an archive, a wheel and their checksums"
            yield from jobs.from_release(scratch, release)
            yield from jobs.falling_back(scratch, release)

        checks: dict[str, Callable[[], Iterator[str]]] = {
            "wheel": lambda: from_wheel(scratch, wheel()),
            "jobs": in_jobs,
            "crate": lambda: from_crate(scratch),
            "git": lambda: from_git(scratch),
        }
        for part in args.parts or PARTS:
            try:
                for finding in checks[part]():
                    passed += 1
                    print(f"ok    {finding}", flush=True)
            except Failed as failure:
                failed += 1
                print(f"FAIL  {part}: {failure}", flush=True)
    print(f"{passed} passed, {failed} failed")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
