"""Runs the shell steps of a CI file as its service would. Steps that use another action are skipped."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml

from .scratch import Ran, Scratch

BASH = ("bash", "--noprofile", "--norc", "-eo", "pipefail", "-c")


def read(path: Path) -> Any:
    return yaml.safe_load(path.read_text(encoding="utf-8"))


def github_steps(scratch: Scratch, steps: list[Any], cwd: Path, context: Mapping[str, str]) -> Ran:
    files = scratch.folder()
    values = {"runner.temp": str(files), **context}
    names = {name: files / name for name in ["GITHUB_PATH", "GITHUB_OUTPUT", "GITHUB_STEP_SUMMARY"]}
    scratch = scratch.with_env({name: str(path) for name, path in names.items()})
    scratch = scratch.with_env({"GITHUB_ACTIONS": "true", "RUNNER_OS": "Linux"})

    def expand(text: str) -> str:
        return re.sub(r"\$\{\{ (.*?) }}", lambda found: values[found[1]], text)

    output = ""
    for step in (step for step in steps if "run" in step):
        for path in names.values():
            path.write_text("")
        env = {name: expand(value) for name, value in step.get("env", {}).items()}
        ran = scratch.with_env(env).run(*BASH, expand(step["run"]), cwd=cwd)
        output += ran.output
        if ran.code:
            return Ran(ran.code, output)
        for line in names["GITHUB_OUTPUT"].read_text().splitlines():
            name, value = line.split("=", 1)
            values[f"steps.{step['id']}.outputs.{name}"] = value
        for line in names["GITHUB_PATH"].read_text().splitlines():
            scratch = scratch.with_path(Path(line))
    return Ran(0, output)


def github_job(scratch: Scratch, library: Path) -> Ran:
    """As on a pull request against main."""
    job = read(library / ".github/workflows/routeval.yml")["jobs"]["routeval"]
    return github_steps(scratch.with_env(job["env"] | {"GITHUB_BASE_REF": "main"}), job["steps"], library, {})


def gitlab_job(scratch: Scratch, library: Path) -> Ran:
    """As on a merge request against main. One shell runs all its lines."""
    job = read(library / ".gitlab/routeval.yml")["routeval"]
    env = {name: str(value) for name, value in job["variables"].items()}
    env["CI_MERGE_REQUEST_DIFF_BASE_SHA"] = scratch.git(library, "rev-parse", "origin/main")
    return scratch.with_env(env).run(*BASH, "\n".join(job["script"]), cwd=library)


def action(scratch: Scratch, checkout: Path, library: Path, inputs: Mapping[str, str], ref: str = "main") -> Ran:
    """As `uses: OWNER/routeval@REF`, with that ref's files in `checkout`."""
    definition = read(checkout / "action.yml")
    context = {f"inputs.{name}": inputs.get(name, about["default"]) for name, about in definition["inputs"].items()}
    context |= {"github.action_repository": "OWNER/routeval", "github.action_ref": ref}
    env = {"GITHUB_ACTION_PATH": str(checkout), "GITHUB_SERVER_URL": (scratch.top / "forge").as_uri()}
    return github_steps(scratch.with_env(env), definition["runs"]["steps"], library, context)
