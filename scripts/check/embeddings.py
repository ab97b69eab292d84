"""Check the `semantic` router's embeddings against onnxruntime's, with the same model file.

It also checks that a text's vector is the same bits in any batch and on any number of threads.
The vectors are read from routeval's cache, whose layout is in src/service/embed/store.rs.

    pip install numpy onnxruntime 'tokenizers<1' huggingface_hub
    python3 -m scripts.check.embeddings --binary target/release/routeval
"""

import argparse
import hashlib
import json
import os
import subprocess
import sys
import tempfile
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy

from scripts.common.command import ROOT

MODEL = "Xenova/all-MiniLM-L6-v2"
LEAST_COSINE = 0.999
LIBRARY = ROOT / "fixtures" / "assistant"
AWKWARD = ["?", "Café STRAßE", "给我推荐一个礼物", "🎁 for mum", "a\tb\nc", "far too long " * 400]


def texts() -> list[str]:
    """The example library's intents. Those with a hyphen may hold a placeholder, which is rewritten."""
    lines = [
        line for path in sorted(LIBRARY.rglob("routing-eval.jsonl")) for line in path.read_text("utf-8").splitlines()
    ]
    intents = [json.loads(line)["intent"] for line in lines if line.startswith("{")]
    return [intent for intent in dict.fromkeys(intents) if "-" not in intent and "@" not in intent] + AWKWARD


def ours(binary: str, model: Path, intents: list[str], jobs: int) -> dict[str, bytes]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "skills/only").mkdir(parents=True)
        (folder / "skills/only/SKILL.md").write_text("---\ndescription: Anything.\n---\n")
        cases = [json.dumps({"intent": intent, "expected_skill": None}) for intent in intents]
        (folder / "routing-eval.jsonl").write_text("\n".join(cases))
        (folder / "routeval.toml").write_text(f"[router.semantic]\nmodel = {json.dumps(str(model))}\n")
        command = [binary, "run", name, "--router", "semantic", "--privacy", "off", "--jobs", str(jobs)]
        environment = {**os.environ, "ROUTEVAL_CACHE_DIR": str(folder / "cache")}
        ran = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
        if ran.returncode not in (0, 1):
            sys.exit(ran.stderr)
        (path,) = folder.glob("cache/embeddings-v3/*/*.vectors")
        data, size = path.read_bytes(), 16 + 4 + 4 * sum(map(int, path.stem.split("+"))) + 8
    stored = {data[start : start + 16]: data[start + 20 : start + size - 8] for start in range(0, len(data), size)}
    # A request that refuses something is embedded without that part, under another key.
    keys = {intent: hashlib.sha256(intent.encode()).digest()[:16] for intent in intents}
    return {intent: stored[key] for intent, key in keys.items() if key in stored}


def theirs(model: Path, intents: list[str]) -> list[Any]:
    tokenizer = import_module("tokenizers").Tokenizer.from_file(str(model / "tokenizer.json"))
    tokenizer.no_padding()
    tokenizer.enable_truncation(256)
    session = import_module("onnxruntime").InferenceSession(str(model / "onnx/model.onnx"))
    vectors = []
    for intent in intents:
        ids = numpy.array([tokenizer.encode(intent).ids])
        inputs = {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}
        mean = session.run(None, inputs)[0][0].mean(axis=0)
        vectors.append(mean / numpy.linalg.norm(mean))
    return vectors


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--binary", default="target/release/routeval", help="a release build")
    binary = parser.parse_args().binary
    download = import_module("huggingface_hub").hf_hub_download
    download(MODEL, "onnx/model.onnx")
    model = Path(download(MODEL, "tokenizer.json")).parent

    together = ours(binary, model, texts(), jobs=2)
    intents = list(together)
    pairs = zip(intents, theirs(model, intents), strict=True)
    lowest = min(float(numpy.frombuffer(together[intent], "<f4", len(vector)) @ vector) for intent, vector in pairs)
    apart = ours(binary, model, intents[::-3], jobs=1) | ours(binary, model, intents[:1], jobs=1)
    changed = sum(vector != together[intent] for intent, vector in apart.items())
    print(f"lowest cosine to onnxruntime over {len(intents)} texts: {lowest:.6f} (at least {LEAST_COSINE})")
    print(f"vectors that changed in other batches: {changed} of {len(apart)}")
    return int(not lowest >= LEAST_COSINE or changed > 0)


if __name__ == "__main__":
    sys.exit(main())
