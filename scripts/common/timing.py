"""The time and memory of a whole process. Needs Linux or macOS."""

import os
import platform
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from scripts.common.command import fail

# The first makes node read a certificate bundle as it starts; the second hides Python's bytecode
# cache. Either would slow a peer down, and flatter routeval.
HANDICAPS = ("NODE_EXTRA_CA_CERTS", "PYTHONDONTWRITEBYTECODE")


@dataclass
class Usage:
    seconds: float
    cpu_seconds: float
    peak_bytes: int


def measure(command: Sequence[str], env: Mapping[str, str] | None = None, most_exit: int = 1) -> Usage:
    """Run a whole process, discarding its output. routeval exits 1 on findings, which is no fault."""
    with tempfile.TemporaryFile() as errors:
        start = time.perf_counter()
        child = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=errors, env=env)
        _, status, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - start
        child.returncode = os.waitstatus_to_exitcode(status)
        if not 0 <= child.returncode <= most_exit:
            errors.seek(0)
            said = errors.read().decode(errors="replace")
            fail(f"`{' '.join(command)}` exited with {child.returncode}\n{said}")
    unit = 1 if sys.platform == "darwin" else 1024
    return Usage(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * unit)


def hardware() -> str:
    cpuinfo = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", cpuinfo.read_text()) if cpuinfo.exists() else None
    return f"{os.cpu_count()} cores of {model[1] if model else platform.machine()}, {platform.system()}"
