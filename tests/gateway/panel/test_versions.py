"""Versions side by side, in Chromium."""

import pytest
from playwright.async_api import expect

from tests.support.browser import MARKUP, create, run

pytestmark = pytest.mark.asyncio(loop_scope="session")


async def test_any_two_versions_stand_side_by_side_as_text(panel, gateway, tmp_path):
    terms = tmp_path / "terms.txt"
    job = create(gateway, "terms", monitor_command=f"cat {terms}", message="{finding}")
    for fee, more in (("three", ""), ("four", ""), ("five", f"{MARKUP}\n")):
        terms.write_text(f"Terms\nThe fee is {fee} euros a month.\nEnd\n{more}")
        run(gateway, job["id"])
    await panel.open(f"/jobs/{job['id']}")
    card = panel.page.get_by_role("region", name="Versions")
    await card.get_by_text("Compare side by side").click()
    await expect(card.locator("del")).to_have_text(["four"])
    await expect(card.locator("ins")).to_have_text(["five", MARKUP])
    await card.get_by_label("Earlier version").select_option("1")
    await expect(card.locator("del")).to_have_text(["three"])
    await card.get_by_label("Later version").select_option("1")
    await expect(card).to_contain_text("read the same")
