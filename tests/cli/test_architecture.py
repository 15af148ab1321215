"""The rules of ARCHITECTURE.md that a compiler cannot hold us to."""

import re
import tomllib

from support import ROOT

SOURCE = ROOT / "src"
LAYERS = re.findall(r"(?m)^layer\((\w+)", (ROOT / "CMakeLists.txt").read_text())


def lines_matching(pattern, folders):
    """The name of a file counts as one of its lines."""
    return [
        f"{path.relative_to(ROOT)}: {line.strip()}"
        for folder in folders
        for path in sorted((SOURCE / folder).rglob("*.*"))
        if "__pycache__" not in path.parts
        for line in [path.name, *path.read_text().splitlines()]
        if re.search(pattern, line)
    ]


def test_packages_are_named_in_their_own_folders_alone():
    names = [path.parent.name for path in ROOT.glob("data/packages/*/profile.toml")]
    pattern = rf"(?i){'|'.join(names)}|keras|\btf[-_]"
    assert lines_matching(pattern, ["packages"])
    assert lines_matching(pattern, set(LAYERS) - {"packages", "source_build"}) == []


def test_causes_are_never_spelled_out():
    groups = tomllib.loads((ROOT / "data/causes.toml").read_text())["group"]
    ids = [cause["id"] for group in groups for cause in group["cause"] if "-" in cause["id"]]
    assert len(ids) > 50
    pattern = rf'"({"|".join(ids)})"|cause_id\(\)\s*(\.\w+\(|[=!]=)'
    assert lines_matching(pattern, LAYERS) == []


def test_no_logic_searches_prose():
    prose = r"(\.|->)(summary|why|evidence)\b"
    searches = rf"(?<!\.)(contains|matches|capture)\((join\()?(\w+{prose}|lines_of)"
    assert re.search(searches, 'contains(join(finding.evidence, " "), "x")')
    assert lines_matching(rf"{searches}|{prose}\.(starts_with|ends_with|find)\(", LAYERS) == []


def test_each_folder_uses_only_the_layers_before_it():
    assert sorted(LAYERS) == sorted(path.name for path in SOURCE.iterdir())
    for index, layer in enumerate(LAYERS[:-1]):
        later = "|".join(LAYERS[index + 1 :])
        assert lines_matching(rf'#include "({later})/', [layer]) == []


def test_the_page_lists_the_layers_in_order():
    page = (ROOT / "ARCHITECTURE.md").read_text()
    assert re.findall(r"(?m)^\| `(\w+)` \|", page) == LAYERS
