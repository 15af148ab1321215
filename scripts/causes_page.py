#!/usr/bin/env python3
"""Prints docs/reference/causes.md, from data/causes.toml."""

import tomllib
from pathlib import Path

CAUSES = Path(__file__).resolve().parents[1] / "data/causes.toml"
HEAD = """# Causes

Each finding has one of these ids, which are never renamed. The finding itself fits the fix to your
case. `scripts/causes_page.py` prints this page from `data/causes.toml`.
"""


def row(cause: dict[str, str]) -> str:
    advice = " ".join(cause[key] for key in ("meaning", "usual_fix") if key in cause)
    return f"| `{cause['id']}` | {advice} |"


def page() -> str:
    lines = [HEAD]
    for group in tomllib.loads(CAUSES.read_text())["group"]:
        lines += [f"## {group['title']}", "", "| Id | Meaning, and the usual fix |", "|---|---|"]
        lines += [row(cause) for cause in group["cause"]] + [""]
    return "\n".join(lines)


if __name__ == "__main__":
    print(page(), end="")
