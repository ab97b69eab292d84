"""Check routeval's skill reader against PyYAML on a folder of real skills.

Every SKILL.md must be loaded or named in a diagnostic, and each description must equal
PyYAML's wherever PyYAML accepts the frontmatter.

    pip install pyyaml
    python3 -m scripts.check.readers DATA/wild --binary target/release/routeval
"""

import argparse
import json
import re
import subprocess
import sys
from pathlib import Path

import yaml

FRONTMATTER = re.compile(r"\A\s*---[ \t]*\n(.*?)^---[ \t]*$", re.DOTALL | re.MULTILINE)


def yaml_description(path: Path) -> str | None:
    """The description by PyYAML, or None where it has none or rejects the file."""
    block = FRONTMATTER.match(path.read_text(encoding="utf-8-sig", errors="replace"))
    try:
        fields = yaml.safe_load(block[1]) if block else None
    except (yaml.YAMLError, ValueError):
        return None
    description = fields.get("description") if isinstance(fields, dict) else None
    return description.strip() if isinstance(description, str) else None


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("library", type=Path)
    parser.add_argument("--binary", default="target/release/routeval")
    args = parser.parse_args()

    command = [args.binary, "list", str(args.library), "--format", "json"]
    listing = json.loads(subprocess.run(command, capture_output=True, check=False).stdout)
    loaded = {Path(skill["path"]).resolve(): skill["description"] for skill in listing["skills"]}
    named = {Path(diagnostic["file"]).resolve() for diagnostic in listing["diagnostics"]}
    files = {path.resolve() for path in args.library.rglob("*") if path.name.lower() == "skill.md"}

    lost = sorted(files - loaded.keys() - named)
    valid = {path: text for path in loaded if (text := yaml_description(path)) is not None}
    differing = sorted(path for path, text in valid.items() if text != loaded[path])
    for path in lost:
        print(f"neither loaded nor named: {path}")
    for path in differing:
        print(f"{path}:\n  routeval {loaded[path]!r}\n  PyYAML   {valid[path]!r}")
    print(f"{len(files)} files: {len(loaded)} loaded, {len(files) - len(loaded) - len(lost)} named, {len(lost)} lost")
    print(f"{len(valid) - len(differing)} of {len(valid)} descriptions equal PyYAML's")
    return 1 if lost or differing or not files else 0


if __name__ == "__main__":
    sys.exit(main())
