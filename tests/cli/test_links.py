"""Every link in the manual, and every page that another file names, exists."""

import re

import pytest
from support import ROOT

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])
# A path of another project's, as in tensorflow/docs/x.md, has something before it.
NAMED_PAGE = r"(?<![\w/.-])docs/[\w/-]+\.(?:md|json)"


def prose(page):
    return re.sub(r"(?ms)^```.*?^```", "", page.read_text())


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", prose(page))
    return {re.sub(r"[^\w -]", "", it.lower()).replace(" ", "-") for it in headings}


def links(page):
    for link in re.findall(r"\]\((?!https://)([^)]+)\)", prose(page)):
        path, _, anchor = link.partition("#")
        yield (page.parent / path).resolve() if path else page, anchor


@pytest.mark.parametrize("page", PAGES, ids=lambda it: str(it.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    for target, anchor in links(page):
        assert target.exists()
        assert not anchor or anchor in anchors(target), target


def test_the_readme_leads_to_every_page():
    assert set(PAGES) - {target for target, _ in links(ROOT / "README.md")} == {ROOT / "README.md"}


def test_the_pages_that_other_files_name_exist():
    files = [ROOT / "CMakeLists.txt", ROOT / "pyproject.toml"]
    for folder in ("cmake", "data", "scripts", "src", "tests"):
        files += [it for it in (ROOT / folder).rglob("*") if it.is_file()]
    # Samples stay as their release wrote them, and logs are other programs' words.
    left_out = {"samples", "logs", "__pycache__"}
    named = {
        (page, str(file.relative_to(ROOT)))
        for file in files
        if not left_out & set(file.relative_to(ROOT).parts)
        for page in re.findall(NAMED_PAGE, file.read_text(errors="replace"))
    }
    assert named
    assert [it for it in sorted(named) if not (ROOT / it[0]).exists()] == []
