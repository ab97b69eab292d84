"""The programs that routeval is timed against. `python3 -m scripts.bench.speed` runs them.

Usage: peers.py bm25s|rapidfuzz LIBRARY FIXTURES THREADS
       peers.py onnxruntime LIBRARY FIXTURES THREADS MODEL TOKENIZER
       peers.py download    (prints the paths of MODEL and TOKENIZER)

Each reads the same files as routeval and prints the best five skills for every request. It imports
only what it needs, and does no scoring against labels, token counting or reporting.
"""

import json
import sys
from importlib import import_module
from pathlib import Path
from typing import Any

DEPTH = 5
MODEL = "Xenova/all-MiniLM-L6-v2"
BATCH = 8
# For each skill: its name, its description and its triggers.
Phrases = list[list[str]]


def read_skills(library: Path) -> Phrases:
    yaml = import_module("yaml")
    loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
    skills = []
    for path in sorted(library.glob("skills/*/SKILL.md")):
        head = yaml.load(path.read_text(encoding="utf-8").split("---\n")[1], loader)
        name = path.parent.name.replace("-", " ")
        skills.append([name, head["description"], *head.get("triggers", [])])
    return skills


def flatten(skills: Phrases) -> tuple[list[str], Any]:
    """All phrases, and where each skill's start."""
    starts = import_module("numpy").cumsum([0, *map(len, skills[:-1])])
    return [phrase for skill in skills for phrase in skill], starts


def best_by_phrase(scores: Any, starts: Any) -> Any:
    by_skill = import_module("numpy").maximum.reduceat(scores, starts, axis=1)
    return (-by_skill).argsort(axis=1)[:, :DEPTH]


def bm25s(skills: Phrases, intents: list[str], _threads: int) -> Any:
    library = import_module("bm25s")
    stemmer = import_module("Stemmer").Stemmer("english")

    def tokenize(texts: list[str]) -> Any:
        return library.tokenize(texts, stopwords="en", stemmer=stemmer, show_progress=False)

    index = library.BM25(k1=1.2, b=0.75)
    index.index(tokenize([" ".join(skill) for skill in skills]), show_progress=False)
    # Its own threads make it slower on a library this small, so it runs without them.
    return index.retrieve(tokenize(intents), k=DEPTH, show_progress=False).documents


def rapidfuzz(skills: Phrases, intents: list[str], threads: int) -> Any:
    library = import_module("rapidfuzz")
    phrases, starts = flatten(skills)
    scorer, processor = library.fuzz.token_set_ratio, library.utils.default_process
    scores = library.process.cdist(intents, phrases, scorer=scorer, processor=processor, workers=threads)
    return best_by_phrase(scores, starts)


def onnxruntime(skills: Phrases, intents: list[str], threads: int) -> Any:
    numpy, runtime = import_module("numpy"), import_module("onnxruntime")
    model, vocabulary = sys.argv[5:7]
    options = runtime.SessionOptions()
    options.intra_op_num_threads = threads
    session = runtime.InferenceSession(model, options)
    tokenizers = import_module("tokenizers")
    tokenizer = tokenizers.Tokenizer.from_file(vocabulary)
    tokenizer.padding = None
    tokenizer.truncation = tokenizers.Truncation(max_length=256)
    encode = tokenizer.compile().encode

    phrases, starts = flatten(skills)
    tokens = [list(encode(text).ids) for text in phrases + intents]
    # Batches of like length waste little work on padding.
    order = sorted(range(len(tokens)), key=lambda text: len(tokens[text]))
    vectors = numpy.zeros((len(tokens), 384), "float32")
    for start in range(0, len(order), BATCH):
        batch = order[start : start + BATCH]
        width = len(tokens[batch[-1]])
        ids = numpy.array([tokens[text] + [0] * (width - len(tokens[text])) for text in batch])
        mask = (ids != 0).astype("int64")
        inputs = {"input_ids": ids, "attention_mask": mask, "token_type_ids": ids * 0}
        vectors[batch] = (session.run(None, inputs)[0] * mask[..., None]).sum(axis=1)
    vectors /= numpy.linalg.norm(vectors, axis=1, keepdims=True)
    return best_by_phrase(vectors[len(phrases) :] @ vectors[: len(phrases)].T, starts)


def main() -> None:
    if sys.argv[1] == "download":
        for name in ("onnx/model.onnx", "tokenizer.json"):
            print(import_module("huggingface_hub").hf_hub_download(MODEL, name))
        return
    peer, library, fixtures, threads = sys.argv[1:5]
    with open(fixtures, encoding="utf-8") as lines:
        intents = [json.loads(line)["intent"] for line in lines if line.startswith("{")]
    skills = read_skills(Path(library))
    route = {"bm25s": bm25s, "rapidfuzz": rapidfuzz, "onnxruntime": onnxruntime}[peer]
    rankings = route(skills, intents, int(threads)).tolist()
    print(json.dumps([[skills[skill][0] for skill in ranking] for ranking in rankings]))


if __name__ == "__main__":
    main()
