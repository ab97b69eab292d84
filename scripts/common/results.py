"""The Markdown tables of evals/."""

from collections.abc import Sequence
from pathlib import Path


def table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def update_results(
    path: Path,
    intro: str,
    header: Sequence[str],
    rows: Sequence[Sequence[str]],
    key_columns: int,
) -> None:
    """Write `rows` into the table at `path`, keeping the rows that were not rerun."""
    lines = path.read_text(encoding="utf-8").splitlines() if path.exists() else []
    old = [line[2:-2].split(" | ") for line in lines if line.startswith("| ")][2:]
    merged = {tuple(row[:key_columns]): row for row in [*old, *rows]}
    path.write_text(f"{intro}\n\n{table(header, list(merged.values()))}", encoding="utf-8")
