"""The manual's links lead to files and headings, and the modules that it names exist."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [
    *(ROOT / name for name in ("README.md", "CHANGELOG.md", "published/README.md")),
    *sorted(ROOT.glob("docs/*.md")),
]


def prose_of(page):
    return re.sub(r"```.*?```", "", page.read_text(encoding="utf-8"), flags=re.S)


def anchors_of(page):
    """As GitHub makes them."""
    headings = re.findall(r"^#+ (.*)", prose_of(page), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links_of(page):
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", prose_of(page)):
        path, _, anchor = link.partition("#")
        yield link, (page.parent / path).resolve() if path else page, anchor


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_its_links_lead_somewhere(page):
    broken = [
        link
        for link, target, anchor in links_of(page)
        if not target.is_file() or (anchor and anchor not in anchors_of(target))
    ]
    assert broken == []


def test_every_page_and_image_is_linked_to():
    linked = {target for page in PAGES for _, target, _ in links_of(page) if target != page}
    files = [*ROOT.glob("docs/*.md"), *ROOT.glob("docs/img/*")]
    assert [file.name for file in files if file.resolve() not in linked] == []


def test_the_architecture_page_names_real_modules():
    paths = re.findall(r"`(\w+/[\w/.]*)`", prose_of(ROOT / "docs" / "architecture.md"))
    folders = (ROOT / "core" / "ctxsweep", ROOT)
    assert len(paths) > 30
    assert [path for path in paths if not any((f / path).exists() for f in folders)] == []
