"""Damage three descriptions of the marketing library, and see what `suggest --descriptions` makes of a model's drafts.

The first run writes each drafting prompt to FOLDER/N.prompt. Have a model that sees nothing else answer each into
N.reply, and run this again. The judge is scripted, so this measures the drafts' redirects and the calls, not routing:
it misses every request of a skill while its description is the damaged one, and otherwise answers as labelled.
"""

import argparse
import json
import os
import re
import shutil
import subprocess
import tempfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from scripts.common.command import ROOT

# The vague text, whether the redirects stay behind it, and whether a baseline has the old description.
DAMAGE = {
    "emails": ("Helps with sending messages.", True, False),
    "cro": ("General website advice.", False, True),
    "churn-prevention": ("Assists with customer matters.", True, True),
}
DESCRIPTION = re.compile(r"^description: .*$", re.MULTILINE)
REDIRECT = re.compile(r"For [^.]*, see ([\w-]+)\.")


def serve(labels: dict[str, str | None], folder: Path, calls: list[str]) -> ThreadingHTTPServer:
    lock = threading.Lock()

    def draft(prompt: str) -> str:
        with lock:
            known = {path.read_text(): path for path in folder.glob("*.prompt")}
            path = known.get(prompt, folder / f"{len(known) + 1}.prompt")
            path.write_text(prompt)
        return path.with_suffix(".reply").read_text() if path.with_suffix(".reply").exists() else "---"

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            body = json.loads(self.rfile.read(int(self.headers["content-length"])))
            system, user = (message["content"] for message in body["messages"])
            calls.append(user)
            if system.startswith("You write"):
                reply = draft(f"{system}\n\n{user}\n")
            else:
                skill = labels.get(user) or "none"
                reply = "none" if skill in DAMAGE and DAMAGE[skill][0] in system else skill
            self.send_response(200)
            self.end_headers()
            choice = {"message": {"content": reply}, "finish_reason": "stop"}
            self.wfile.write(json.dumps({"choices": [choice]}).encode())

        def log_message(self, *_: Any) -> None:
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return server


def repair(skill: str, options: argparse.Namespace, scratch: Path) -> None:
    library = shutil.copytree(options.data / "marketing", scratch / "library", copy_function=shutil.copyfile)
    cases = map(json.loads, (library / "routing-eval.jsonl").read_text().splitlines())
    calls: list[str] = []
    server = serve({case["intent"]: case.get("expected_skill") for case in cases}, options.folder, calls)
    url = f"http://127.0.0.1:{server.server_port}/v1"
    settings = f"[privacy]\nmode = 'off'\n[runtime]\nname = 'pi'\n[router.llm]\nurl = '{url}'\nmodel = 'script'\n"
    (library / "routeval.toml").write_text(settings)

    def routeval(*arguments: str) -> str:
        variables = {**os.environ, "ROUTEVAL_CACHE_DIR": str(scratch / "cache")}
        command = [options.binary.resolve(), *arguments]
        done = subprocess.run(command, cwd=library, env=variables, capture_output=True, text=True, check=False)
        return done.stdout or done.stderr

    vague, keeps_redirects, has_baseline = DAMAGE[skill]
    if has_baseline:
        routeval("accept")
    file = library / "skills" / skill / "SKILL.md"
    redirects = list(REDIRECT.finditer(DESCRIPTION.findall(file.read_text())[0]))
    damaged = " ".join([vague, *(found[0] for found in redirects if keeps_redirects)])
    file.write_text(DESCRIPTION.sub(f"description: {damaged}", file.read_text(), count=1))
    routeval("run", "--router", "llm")
    calls.clear()
    report = routeval("suggest", "--descriptions", "--router", "llm")
    server.shutdown()
    print(f"== {skill}: {len(calls)} calls; it redirected to {[found[1] for found in redirects]}\n{report}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, help="the folder that holds the marketing library")
    parser.add_argument("folder", type=Path, help="for the prompts and the replies")
    parser.add_argument("--binary", type=Path, default=ROOT / "target/debug/routeval", help="default: the debug build")
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    for skill in DAMAGE:
        with tempfile.TemporaryDirectory() as scratch:
            repair(skill, options, Path(scratch))


if __name__ == "__main__":
    main()
