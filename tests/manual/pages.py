"""The manual's pages, and the generated blocks inside them.

A block lies between `<!-- make docs: KIND [NAME] -->` and `<!-- end -->`. The rest of a page is
written by hand.
"""

import re
from pathlib import Path

from tests.manual.commands import commands
from tests.manual.routes import routes
from tests.manual.settings import config_table, option_group

ROOT = Path(__file__).parents[2]
DOCS = ROOT / "docs"
PAGES = [ROOT / "README.md", *sorted(DOCS.rglob("*.md"))]

BLOCK = re.compile(r"^(<!-- make docs: (\w+) ?([\w.]*) -->\n).*?^(<!-- end -->)$", re.M | re.S)
_WRITERS = {"commands": commands, "routes": routes, "options": option_group, "config": config_table}


def filled(page):
    """The page's text, with each block as the code now declares it."""

    def block(match):
        start, kind, name, end = match.groups()
        return f"{start}\n{_WRITERS[kind](*filter(None, [name]))}\n\n{end}"

    return BLOCK.sub(block, page.read_text())
