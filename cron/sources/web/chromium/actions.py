"""Taking one step on a page."""

import asyncio
import ipaddress
import re
from contextlib import suppress
from functools import cache
from urllib.parse import urljoin, urlsplit

from playwright.async_api import ElementHandle
from publicsuffixlist import PublicSuffixList

from cron.sources.web.chromium.tab import Tab
from cron.sources.web.steps import Step, names_a_password
from cron.support.urls import host_of, is_web_url

_POINT = re.compile(r"(\d+) ?, ?(\d+)")
_suffixes = cache(PublicSuffixList)


class StepFailed(Exception):
    """`may_pass`: the page may only have been slow."""

    def __init__(self, cause: str, *, may_pass: bool = False) -> None:
        super().__init__(cause)
        self.may_pass = may_pass


class Hands:
    def __init__(self, tab: Tab, home: str, patience: float) -> None:
        self._tab, self._home, self._patience = tab, home, patience

    async def target_of(self, step: Step, *, is_optional: bool) -> ElementHandle | None:
        """None if the step needs none, or may do without. Raises StepFailed or Error."""
        if not has_element(step):
            return None
        found = await self._tab.find(step.target, self._patience / (5 if is_optional else 1))
        if not (found or is_optional):
            cause = f"nothing that can be seen matched it in {self._patience:g} s"
            raise StepFailed(cause, may_pass=True)
        return found

    async def take(self, step: Step, element: ElementHandle | None) -> None:
        """One whose element is missing is left out. Raises StepFailed or Error."""
        page, timeout = self._tab.page, self._patience * 1000
        if has_element(step) and not element:
            return
        if step.verb == "goto":
            await self._tab.go(urljoin(self._home, step.target))
        elif step.verb == "press":
            await page.keyboard.press(re.sub(r"\b[a-z](?=\w)", lambda m: m[0].upper(), step.target))
        elif step.verb == "wait":
            await asyncio.sleep(step.seconds)
        elif not element and (point := _POINT.fullmatch(step.target)):
            await page.mouse.click(int(point[1]), int(point[2]))
        elif not element:
            await page.evaluate("scrollTo(0, document.scrollingElement.scrollHeight)")
        elif step.verb == "scroll":
            await element.scroll_into_view_if_needed(timeout=timeout)
        elif step.verb == "click":
            await element.click(timeout=timeout)
        else:
            await self._enter(step, element)
        if step.verb not in ("fill", "goto", "wait"):
            await self._tab.rest()
        for popup in page.context.pages[1:] if step.verb == "click" else ():
            address = popup.url
            await popup.close()
            if is_web_url(address):
                await self._tab.go(address)

    async def _enter(self, step: Step, element: ElementHandle) -> None:
        """The element belongs to one document, so no redirect can come after the check."""
        frame, timeout = await element.owner_frame(), self._patience * 1000
        if step.has_variable and not is_own_site(self._home, where := frame.url if frame else ""):
            raise StepFailed(
                f"the field is on {urlsplit(where).scheme}://{host_of(where)}, and a secret is "
                "typed only on the job's own site. Sign in there with --monitor-cookies"
            )
        if await is_password(step, element) and not step.has_variable:
            raise StepFailed("that is a password. Put it in .env, and write ${PASSWORD} for it")
        if step.verb == "select":
            await element.select_option(step.value, timeout=timeout)
        elif await element.get_attribute("type") in ("checkbox", "radio"):
            is_on = step.value.lower() not in ("off", "no", "false", "0", "")
            await element.set_checked(is_on, timeout=timeout)
        else:
            await element.fill(step.value, timeout=timeout)


def has_element(step: Step) -> bool:
    is_bare = step.verb in ("goto", "press") or step.seconds or _POINT.fullmatch(step.target)
    return bool(step.target) and not is_bare


async def is_password(step: Step, element: ElementHandle | None) -> bool:
    if step.verb != "fill" or not element:
        return False
    kind = await element.get_attribute("type") or ""
    return kind.lower() == "password" or names_a_password(step.target)


def is_own_site(home: str, url: str) -> bool:
    """A site is a domain that someone registered, with its subdomains. It never drops TLS."""
    own, other = urlsplit(home), urlsplit(url)
    if other.scheme not in (own.scheme, "https"):
        return False
    names = [(each.hostname or "").encode("idna").decode() for each in (own, other)]
    with suppress(ValueError):
        ipaddress.ip_address(names[0])
        return names[0] == names[1] and own.port == other.port
    sites = [_suffixes().privatesuffix(name) or name for name in names]
    return sites[0] == sites[1] and own.port == other.port
