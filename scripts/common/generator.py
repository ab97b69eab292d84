"""Seeded libraries and cases of any size, in a made-up language."""

import itertools
import json
import random
import re
import sys
import tempfile
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

WORK = Path(tempfile.gettempdir(), "routeval-bench")
SEED = 1
# Part of each generated folder's name. Raise it when the generator changes.
GENERATOR_VERSION = 1
VOCABULARY = 100_000
GRAMMAR = "the to and a for of when with use my in or you i is on can what this me from how it that"


def with_typo(word: str, rng: random.Random) -> str:
    """`word` with two letters swapped, one dropped or one doubled. It always changes."""
    while True:
        at = rng.randrange(len(word))
        before, letter, after = word[:at], word[at], word[at + 1 :]
        swapped = before + after[:1] + letter + after[1:]
        typo = rng.choice([swapped, before + after, before + letter * 2 + after])
        if typo.lower() != word.lower():
            return typo


class Language:
    """Made-up words with English endings. The word of rank r is drawn in proportion to 1/r."""

    def __init__(self) -> None:
        self.rng = rng = random.Random(SEED)
        onsets = re.findall(r"\S+", "b c d f g h j k l m n p r s t v w br ch cl fl gr pl pr sh st tr")
        codas = ["", "", "", "", "n", "r", "l", "s", "t", "m", "ck", "nd"]
        words = dict.fromkeys(GRAMMAR.split())
        while len(words) < VOCABULARY:
            syllables = range(rng.choice([1, 2, 2, 2, 3]))
            stem = "".join(rng.choice(onsets) + rng.choice("aeiou") + rng.choice(codas) for _ in syllables)
            for ending in [
                "",
                *rng.sample(["s", "ed", "ing", "er", "ation"], rng.randrange(3)),
            ]:
                words[stem + ending] = None
        self.words = list(words)
        self.weights = list(itertools.accumulate(1 / (rank + 2) for rank in range(len(words))))

    def common(self, count: int) -> list[str]:
        return self.rng.choices(self.words, cum_weights=self.weights, k=count)

    def topic(self) -> list[str]:
        """What one skill is about: rarer words than those of running text, and still skewed."""
        ranks = (100 + int((VOCABULARY - 100) * self.rng.random() ** 3) for _ in range(6))
        return [self.words[rank] for rank in ranks]

    def sentence(self, topic: Sequence[str], topical: int, common: int) -> str:
        words = self.rng.choices(topic, k=topical) + self.common(common)
        self.rng.shuffle(words)
        return " ".join(words)


def write_library(folder: Path, skills: int, case_counts: Sequence[int]) -> None:
    language = Language()
    rng = language.rng
    library, resolver = [], ["# Resolver\n"]
    for number in range(skills):
        topic = language.topic()
        name = f"{topic[0]}-{topic[1]}-{number}"
        triggers = [language.sentence(topic, 2, rng.randrange(3)) for _ in range(rng.randint(1, 5))]
        library.append((name, topic, triggers))
        sentences = (language.sentence(topic, 3, rng.randint(6, 16)) for _ in range(rng.randint(1, 4)))
        description = " ".join(f"{sentence.capitalize()}." for sentence in sentences)
        text = f"---\nname: {name}\ndescription: {description}\ntriggers: {json.dumps(triggers)}\n---\n"
        (folder / "skills" / name).mkdir(parents=True, exist_ok=True)
        body = f"\n# {name}\n\n{language.sentence(topic, 10, 90)}\n"
        (folder / "skills" / name / "SKILL.md").write_text(text + body, encoding="utf-8")
        if number % 10 == 0:
            resolver.append(f"- **{name}**: {language.sentence(topic, 2, 1)}")
    (folder / "skills/RESOLVER.md").write_text("\n".join(resolver) + "\n", encoding="utf-8")

    def case() -> dict[str, str | None]:
        """A tenth are null, a third echo a trigger, the rest paraphrase. A tenth have a typo."""
        name, topic, triggers = rng.choice(library)
        kind = rng.random()
        if kind < 0.1:
            return {
                "intent": " ".join(language.common(rng.randint(5, 15))),
                "expected_skill": None,
            }
        words = language.sentence(topic, rng.randint(1, 3), rng.randint(4, 14)).split()
        if rng.random() < 0.1:
            longest = max(words, key=len)
            words[words.index(longest)] = with_typo(longest, rng)
        if kind < 0.43:
            words.append(rng.choice(triggers))
        return {"intent": " ".join(words), "expected_skill": name}

    lines = [json.dumps(case()) + "\n" for _ in range(max(case_counts))]
    for count in case_counts:
        unfinished = folder / "cases.part"
        unfinished.write_text("".join(lines[:count]), encoding="utf-8")
        unfinished.replace(folder / f"cases-{count}.jsonl")


def generated(work: Path, skills: int, case_counts: Sequence[int]) -> Path:
    """A library with a `cases-COUNT.jsonl` for each count, reused if `work` has it."""
    folder = work / f"library-v{GENERATOR_VERSION}-{skills}"
    if not all((folder / f"cases-{count}.jsonl").exists() for count in case_counts):
        print(f"generating {folder}", file=sys.stderr)
        # A child's peak memory starts from its parent's, so this process must stay small.
        with ProcessPoolExecutor(1) as pool:
            pool.submit(write_library, folder, skills, case_counts).result()
    return folder
