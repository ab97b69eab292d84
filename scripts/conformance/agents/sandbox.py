"""Where an agent runs: a scratch root file system, an emptied environment, and a network of loopback alone.

The project and the home folder are mounted at the paths that routeval assumes, because Codex charges for paths.
"""

import os
import shutil
import socket
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

WORKSPACE = "/workspace"
HOME = "/home/user"
PROGRAMS = "/opt/agents/node_modules/.bin"
SYSTEM_PATH = "/usr/bin:/bin:/usr/sbin:/sbin"
TIMEOUT_SECONDS = 180

ENTER = """
root=$1 agents=$2 workspace=$3; shift 3
mount --bind "$root" "$root"
cd "$root"
mkdir -p dev proc opt/agents
for name in usr bin sbin lib lib64; do
  if [ -L "/$name" ]; then ln -sfn "$(readlink "/$name")" "$name"
  elif [ -d "/$name" ]; then mkdir -p "$name"; mount --bind -o ro "/$name" "$name"; fi
done
mount --bind -o ro "$agents" opt/agents
mount --rbind /dev dev
mount -t proc proc proc
pivot_root . .
umount -l .
cd "$workspace"
exec env -i "$@"
"""


class AgentError(Exception):
    """An agent could not be installed or run. The message says what to do."""


def is_offline() -> bool:
    return [name for _, name in socket.if_nameindex()] == ["lo"]


def leave_network() -> None:
    """Start this script again in a network namespace, which its model and its agents then share."""
    marker = "ROUTEVAL_LEFT_NETWORK"
    if marker in os.environ:
        return
    if missing := [tool for tool in ("unshare", "ip", "pivot_root") if not shutil.which(tool, path=SYSTEM_PATH)]:
        raise AgentError(f"{missing[0]} is missing. The agents need Linux with util-linux and iproute2.")
    unshare = ["unshare", "--net", *([] if os.geteuid() == 0 else ["--map-root-user"])]
    command = [*unshare, "sh", "-c", 'ip link set lo up && exec "$@"', "sh", sys.executable, *sys.orig_argv[1:]]
    os.execvpe("unshare", command, {"PATH": SYSTEM_PATH, "PYTHONUTF8": "1", marker: "1"})


class Sandbox:
    """A root file system in an empty folder. `workspace` and `home` are its folders as seen from outside."""

    def __init__(self, root: Path, agents: Path) -> None:
        self.root, self.agents = root, agents.resolve()
        self.workspace, self.home = self.outside(WORKSPACE), self.outside(HOME)
        for folder in (self.workspace, self.home, root / "tmp", root / "etc"):
            folder.mkdir(parents=True, exist_ok=True)
        (root / "etc/passwd").write_text(f"user:x:0:0::{HOME}:/bin/bash\n")

    def outside(self, path: str) -> Path:
        return self.root / path.lstrip("/")

    def run(
        self, command: Sequence[str], variables: Mapping[str, str], stdin: str = ""
    ) -> subprocess.CompletedProcess[str]:
        if not is_offline():
            raise AgentError("an agent must not reach a network. Call leave_network() first.")
        environment = {"HOME": HOME, "PATH": f"{PROGRAMS}:{SYSTEM_PATH}", "LANG": "C.UTF-8", **variables}
        unshare = ["unshare", "--mount", "--pid", "--kill-child", "sh", "-ec", ENTER, "sh"]
        arguments = [str(self.root), str(self.agents), WORKSPACE, *(f"{k}={v}" for k, v in environment.items())]
        try:
            return subprocess.run(
                [*unshare, *arguments, *command],
                env={"PATH": SYSTEM_PATH},
                input=stdin,
                check=False,
                capture_output=True,
                encoding="utf-8",
                errors="replace",
                timeout=TIMEOUT_SECONDS,
            )
        except subprocess.TimeoutExpired as error:
            raise AgentError(f"{command[0]} ran for over {TIMEOUT_SECONDS} s. Try again with fewer --jobs.") from error
