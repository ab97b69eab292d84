#!/usr/bin/env python3
"""A router for routeval's `exec` kind: ranks skills by the words that they share with a request.

Replace `rank` with your own router. docs/routers.md has the protocol. In routeval.toml:

    [router.mine]
    kind = "exec"
    command = ["python3", "example_router.py"]
    threshold = 0.2

Then: routeval run --router mine,bm25
"""

import json
import math
import re
import sys
from collections import Counter


def words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text.lower()))


def rank(intent: str, skills: dict[str, set[str]], rarity: dict[str, float]) -> list[tuple[str, float]]:
    """Each skill's share of the request's words, with rare words counting for more."""
    asked = words(intent)
    unknown = math.log(1 + len(skills))
    total = math.fsum(rarity.get(word, unknown) for word in asked)
    shared = {name: math.fsum(rarity[word] for word in asked & known) for name, known in skills.items()}
    return [(name, weight / total) for name, weight in shared.items() if weight > 0]


def send(message: dict[str, object]) -> None:
    # Without the flush, the answer stays in a buffer until routeval gives up on it.
    print(json.dumps(message), flush=True)


def main() -> None:
    # Read as bytes, because the input is UTF-8 whatever the locale.
    messages = map(json.loads, sys.stdin.buffer)
    library = next(messages)
    if library["version"] != 1:
        sys.exit(f"protocol version {library['version']} is not supported")
    skills = {
        skill["name"]: words(" ".join([skill["name"], skill["description"], *skill["triggers"]]))
        for skill in library["skills"]
    }
    counts = Counter(word for known in skills.values() for word in known)
    rarity = {word: math.log(1 + len(skills) / count) for word, count in counts.items()}
    send({"ready": True})

    for request in messages:
        ranking = [{"skill": name, "score": score} for name, score in rank(request["intent"], skills, rarity)]
        send({"id": request["id"], "ranking": ranking})


if __name__ == "__main__":
    main()
