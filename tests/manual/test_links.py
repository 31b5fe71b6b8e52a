"""The manual's links lead somewhere, and the README leads to every page."""

import re
from urllib.parse import unquote

import pytest
from markdown_it import MarkdownIt

from tests.manual.pages import DOCS, PAGES, ROOT


def tokens_of(page):
    return MarkdownIt().enable("table").parse(page.read_text())


def anchors_of(page):
    """As GitHub makes them. A repeated heading's numbered anchor is too brittle to link to."""
    tokens = tokens_of(page)
    titles = (tokens[n + 1] for n, token in enumerate(tokens) if token.type == "heading_open")
    texts = ("".join(part.content for part in title.children) for title in titles)
    return {re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in texts}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_relative_links_and_anchors_resolve(page):
    parts = [part for token in tokens_of(page) for part in token.children or ()]
    broken = []
    for link in filter(None, (part.attrGet("href") or part.attrGet("src") for part in parts)):
        path, _, anchor = unquote(link).partition("#")
        target = page.parent / path if path else page
        if ":" not in path and not (
            target.exists() and (not anchor or anchor in anchors_of(target))
        ):
            broken.append(link)
    assert broken == []


@pytest.mark.parametrize("name", ["architecture.md", "extending.md", "developing.md"])
def test_the_files_that_developers_are_sent_to_exist(name):
    """A path may be relative to a folder that the page has named. NAME and dns are examples."""
    paths = re.findall(r"`([\w/.]+(?:/|\.py|\.js))`", (DOCS / name).read_text())
    folders = [ROOT / top for top in ("cron", "gateway", "tests", "scripts", "config", "deploy")]
    known = [
        path.as_posix() + "/" * path.is_dir()
        for folder in folders
        for path in (folder, *folder.rglob("*"))
    ]
    wanted = [path for path in paths if not re.search(r"NAME|dns|^\.cache|^docs", path)]
    assert wanted
    assert [path for path in wanted if not any(it.endswith(f"/{path}") for it in known)] == []


def test_the_readme_lists_every_page():
    readme, *pages = PAGES
    names = (page.relative_to(ROOT).as_posix() for page in pages)
    assert [name for name in names if f"]({name})" not in readme.read_text()] == []
