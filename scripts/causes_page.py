#!/usr/bin/env python3
"""Prints docs/reference/causes.md, from data/causes.toml and the log rules."""

import re
import tomllib
from pathlib import Path
from typing import Any

DATA = Path(__file__).resolve().parents[1] / "data"
HEAD = """# Causes

Each finding has one of these ids. An id is never renamed, and new ones may be added. Those with a
usual fix can be read from a log by [`explain`](explain.md), which fits the fix to the case.

This page is made from `data/` by `scripts/causes_page.py > docs/reference/causes.md`.
"""


def load(path: Path) -> dict[str, Any]:
    return tomllib.loads(path.read_text())


def row(cause: dict[str, Any], in_logs: set[str]) -> str:
    has_fix = cause["id"] in in_logs and not re.match(r"A note\b", cause["meaning"])
    usual_fix = cause["usual_fix"] if has_fix else ""
    return f"| `{cause['id']}` | {cause['meaning']} | {usual_fix} |".replace("|  |", "| |")


def page() -> str:
    in_logs = {
        rule["cause"] for path in DATA.glob("log-*.toml") for rule in load(path).get("rule", [])
    }
    lines = [HEAD]
    for group in load(DATA / "causes.toml")["group"]:
        lines += [f"## {group['title']}", "", "| Id | Meaning | Usual fix |", "|---|---|---|"]
        lines += [row(cause, in_logs) for cause in group["cause"]] + [""]
    return "\n".join(lines)


if __name__ == "__main__":
    print(page(), end="")
