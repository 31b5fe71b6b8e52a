"""A changed picture in the panel."""

import pytest
from playwright.async_api import expect

from tests.support.browser import run
from tests.support.pictures import menu, saved

pytestmark = pytest.mark.asyncio(loop_scope="session")


async def test_before_and_after_are_shown_on_the_job_and_in_the_news(gateway, panel, tmp_path):
    (file := tmp_path / "menu.png").write_bytes(saved(menu()))
    flags = ("--monitor-path", str(file), "--monitor-image", "--message", "{finding}")
    gateway.cli("cron", "create", "manual", "--name", "menu", *flags)
    run(gateway, "menu")
    file.write_bytes(saved(menu("9.50")))
    job_id = run(gateway, "menu")["job_id"]
    for address in (f"#/jobs/{job_id}", "#/news"):
        await panel.open(address)
        for name in ("before", "after"):
            picture = panel.page.get_by_alt_text(f"The picture {name}").first
            await picture.scroll_into_view_if_needed()
            await expect(picture).to_have_js_property("naturalWidth", 480)
