"""Compare routeval's listings with what the real agents send, and exit 1 on any difference.

With --library, a marketplace that an agent refuses to install is reported, and also gives exit 1.

Examples:
  python3 -m scripts.conformance.listings                    run the agents on every case of fixtures/conformance
  python3 -m scripts.conformance.listings --offline          use their stored answers instead
  python3 -m scripts.conformance.listings --record --only X  store their answers to the cases whose names start with X
  python3 -m scripts.conformance.listings --library PATH     run them on another library

Running the agents needs Linux, npm, and root or user namespaces. It needs no account.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from scripts.common.command import ROOT, fail

from .agents import AGENTS, Entry
from .agents.agent import RefusedMarketplaceError
from .agents.install import find_agents
from .agents.model import serve
from .agents.sandbox import AgentError, Sandbox, leave_network
from .cases import SETUPS, Folder, Vector, abridged, runtime_of

Case = Vector | Folder


def agent_listing(case: Case, setup: str, agents: Path) -> tuple[list[Entry], list[str]]:
    """What the real agent lists, and the plugins that it refused."""
    with tempfile.TemporaryDirectory() as root, serve() as model:
        sandbox = Sandbox(Path(root), agents)
        case.write(setup, sandbox.workspace, sandbox.home)
        agent = AGENTS[runtime_of(setup)](sandbox, model)
        try:
            agent.install_plugins()
        except RefusedMarketplaceError:
            # A case may be about the refusal. Nothing can be learnt of any other library.
            if isinstance(case, Folder):
                raise
        agent.ask("Hello")
        return agent.entries(), agent.refusals


def routeval_listing(case: Case, setup: str, binary: Path, plugins: str) -> list[Entry] | str:
    """What routeval says that the agent lists, or why it does not say."""
    with tempfile.TemporaryDirectory() as root:
        workspace, home = Path(root, "workspace"), Path(root, "home")
        case.write(setup, workspace, home)
        command = [str(binary), "list", "--runtime", runtime_of(setup), "--format", "json"]
        command += ["--user"] if case.has_home else []
        command += ["--plugin", plugins] if plugins else []
        done = subprocess.run(
            command, cwd=workspace, env={"HOME": str(home)}, check=False, capture_output=True, encoding="utf-8"
        )
    try:
        skills = json.loads(done.stdout)["skills"]
        return [Entry(skill["listed_as"], skill["shown"]) for skill in skills if skill["listed_as"] is not None]
    except json.JSONDecodeError:
        return f"routeval exited {done.returncode}: {done.stderr.strip()}"
    except KeyError as field:
        fail(f"{binary} prints no {field}. Build it again.")


def differences(theirs: list[Entry], ours: list[Entry]) -> list[str]:
    """One line for each name under which the two differ. A name may be listed more than once."""
    missing, extra = Counter(theirs) - Counter(ours), Counter(ours) - Counter(theirs)

    def under(name: str, entries: Counter[Entry]) -> str:
        return " and ".join(repr(shown) for listed, shown in entries.elements() if listed == name) or "no such entry"

    names = sorted({entry.listed_as for entry in missing + extra})
    return [f"{name}: the agent has {under(name, missing)}, routeval {under(name, extra)}" for name in names]


def check(case: Case, setup: str, options: argparse.Namespace) -> tuple[list[Entry], list[str], list[str]]:
    """The agent's listing, the differences, and notes."""
    stored = case.stored(setup) if isinstance(case, Vector) else None
    if options.offline:
        if stored is None:
            fail(f"{case.path} has no answer from {setup}. Run with --record.")
        theirs, notes = stored, list[str]()
    else:
        theirs, notes = agent_listing(case, setup, options.agents)
    shorten = abridged if isinstance(case, Vector) else lambda entry: entry
    theirs = [shorten(entry) for entry in theirs]
    if options.record:
        return theirs, [], notes
    ours = routeval_listing(case, setup, options.binary, case.plugins(setup, theirs))
    found = [ours] if isinstance(ours, str) else differences(theirs, [shorten(entry) for entry in ours])
    if isinstance(case, Vector) and stored != sorted(theirs):
        found.append("the stored answer is not the agent's. Run with --record.")
    return theirs, found, notes


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--record", action="store_true", help="store the agents' answers, and compare nothing")
    mode.add_argument("--offline", action="store_true", help="compare with the stored answers, and run no agent")
    mode.add_argument("--library", type=Path, help="a project, marketplace, plugin or skills folder to compare on")
    parser.add_argument("--binary", type=Path, default=ROOT / "target/debug/routeval", help="default: the debug build")
    parser.add_argument("--agents", type=Path, help="an npm prefix that holds the agents (default: install them)")
    parser.add_argument("--cases", type=Path, default=ROOT / "fixtures/conformance", help="another folder of cases")
    parser.add_argument("--only", nargs="+", default=[""], metavar="PREFIX", help="the cases whose names start so")
    parser.add_argument("--runtime", nargs="+", choices=SETUPS, default=SETUPS, help="default: all")
    parser.add_argument("--jobs", type=int, default=1, help="agents to run at once")
    options = parser.parse_args()
    options.binary = options.binary.resolve()
    if not options.record and not options.binary.is_file():
        fail(f"{options.binary} is not a file. Run `cargo build`, or pass --binary.")
    return options


def chosen_cases(options: argparse.Namespace) -> list[Case]:
    if options.library:
        if not options.library.is_dir():
            fail(f"{options.library} is not a folder. Pass a library to --library.")
        return [Folder(options.library.resolve())]
    cases: list[Case] = []
    for path in sorted(options.cases.glob("*.json")):
        try:
            cases += [Vector.read(path)] if path.name.startswith(tuple(options.only)) else []
        except (ValueError, KeyError) as error:
            fail(f"{path} is not a case: {error}. fixtures/conformance/README.md gives the format.")
    return cases


def main() -> int:
    options = arguments()
    runs = [(case, setup) for case in chosen_cases(options) for setup in case.setups if setup in options.runtime]
    if not runs:
        fail("no case is left to run. Check --cases, --only and --runtime.")
    if not options.offline:
        options.agents = find_agents(options.agents)
        leave_network()
    total = entries = refused = 0
    pool = ThreadPoolExecutor(options.jobs)
    try:
        results = [pool.submit(check, case, setup, options) for case, setup in runs]
        for (case, setup), result in zip(runs, results, strict=True):
            try:
                listing, found, notes = result.result()
            except RefusedMarketplaceError as error:
                print(f"{case.path.stem}, {setup}: not installed", error, sep="\n  ", flush=True)
                refused += 1
                continue
            if options.record and isinstance(case, Vector):
                case.store(setup, listing)
            verdict = "recorded" if options.record else f"{len(found)} different"
            lines = [*found, *(f"note: {note}" for note in notes)]
            print(f"{case.path.stem}, {setup}: {len(listing)} listed, {verdict}", *lines, sep="\n  ", flush=True)
            total, entries = total + len(found), entries + len(listing)
    finally:
        pool.shutdown(cancel_futures=True)
    summary = f"{len(runs) - refused} listings, {entries} entries" + ("" if options.record else f", {total} different")
    print(summary + (f", {refused} not installed" if refused else ""))
    return 1 if total or refused else 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except AgentError as error:
        fail(str(error))
