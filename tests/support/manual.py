"""The manual's commands, as the real parser reads them."""

import re
import shlex
from pathlib import Path

from gateway.cli.flags import fields_given
from gateway.cli.parser import parse

HOW_TO = Path(__file__).parents[2] / "docs" / "how-to"


def documented(page, name, site="https://example.com"):
    """The words of the page's command that creates this job."""
    text = (HOW_TO / page).read_text().replace("\\\n", "").replace("https://example.com", site)
    [line] = re.findall(rf"^wakegate (cron create .*--name {name} .*)$", text, re.M)
    return shlex.split(line)


async def create_documented(world, page, name, site="https://example.com"):
    """As `job`, which runs only when it is asked to."""
    fields = fields_given(parse(documented(page, name, site))[1])
    await world.create(**fields | {"name": "job", "schedule": "manual"})
