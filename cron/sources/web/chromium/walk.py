"""A job's steps in order, and the sign-in among them.

The sign-in is every step up to the one after which a password's form is gone. While its session
lasts, those steps are left out.
"""

import asyncio
import time
from collections.abc import Iterator
from contextlib import contextmanager

from playwright.async_api import Error

from cron.sources.web.chromium.actions import Hands, StepFailed, has_element, is_password
from cron.sources.web.chromium.tab import Tab
from cron.sources.web.chromium.wire import Order, Session, SignIn
from cron.sources.web.steps import Step
from cron.support.text import one_line, sha256
from cron.support.urls import redirect_note, without_login

_PASSWORD_FIELD = "input[type=password]"
_NO_PROOF = (
    "the site still shows its form. If the sign-in did work, name an element that proves it with "
    "--monitor-wait"
)


class Walk:
    def __init__(self, tab: Tab, order: Order) -> None:
        self._tab, self._order, self._steps = tab, order, order.steps
        self._home = without_login(order.url)
        self._hands = Hands(tab, self._home, order.patience)
        self.session = order.session
        self.sign_in: SignIn = ""

    async def take_all(self) -> None:
        """Raises StepFailed or Error."""
        await self._tab.rest()
        is_walled = not self._is_home() or await _is_wall(self._tab)
        mark, known = sha256(self._home.encode()), self.session
        if known and known.guarded == mark and not is_walled:
            start = await self._carry_on(known)
        else:
            start = await self._up_to_a_password()
            if self.sign_in:
                start = await self._send_password(start, mark if is_walled else None)
        for number in range(start, len(self._steps)):
            with self._naming(number):
                await self._take(self._steps[number])

    async def _up_to_a_password(self) -> int:
        """Returns the number of the first step that is still to take."""
        # With a session, a banner, the link to the form and the form itself may each be gone.
        known, hands = self.session, self._hands
        for number, step in enumerate(self._steps):
            with self._naming(number):
                element = await hands.target_of(step, is_optional=step.is_optional or bool(known))
                if known and step.verb == "fill" and not step.is_optional:
                    if not (element or await _is_wall(self._tab)):
                        return await self._carry_on(known)
                    element, known = await hands.target_of(step, is_optional=False), None
                is_secret = await is_password(step, element)
                if is_secret and not self._order.may_sign_in:
                    self.sign_in = "withheld"
                    raise StepFailed("the password was not typed")
                await hands.take(step, element)
                if is_secret:
                    self.sign_in, self.session = "unsure", None
                    return number + 1
        return len(self._steps)

    async def _send_password(self, number: int, guarded: str | None) -> int:
        """Takes the form's other steps, and returns the number of the first one after them."""
        tab, field, form = self._tab, self._steps[number - 1].target, self._tab.page.url
        answer, first, end = tab.response, number, time.monotonic() + self._order.patience
        while tab.response is answer and await tab.find(field):
            step = self._steps[number] if number < len(self._steps) else None
            with self._naming(min(number, len(self._steps) - 1)):
                if step and await self._is_in_form(step):
                    await self._take(step)
                    number, end = number + 1, time.monotonic() + self._order.patience
                elif time.monotonic() <= end:
                    await asyncio.sleep(0.1)
                elif any(each.verb in ("click", "press") for each in self._steps[first:number]):
                    break
                else:
                    raise StepFailed("the form was not sent. Click its button, or press Enter")
        await tab.rest()
        with self._naming(number - 1):
            if tab.status >= 500:
                raise StepFailed(f"the site answered HTTP {tab.status}", may_pass=True)
        if tab.status >= 400:
            raise self._refused(number, f"the site answered HTTP {tab.status}")
        if await tab.find(field):
            raise self._refused(number, "the site still asks for the password")
        later, landed = self._steps[number:], None if self._is_home() else tab.page.url
        has_proof = self._order.required or any(has_element(s) and not s.is_optional for s in later)
        if not has_proof and await self._is_wall_at(self._home if guarded else form):
            raise self._refused(number, _NO_PROOF)
        self.session = Session(None, number, landed if later else None, guarded)
        # Each look must end on the same page, whether it signed in or not.
        if landed and not later and not await self._is_wall_at(self._home):
            await tab.go(self._home)
        return number

    async def _is_in_form(self, step: Step) -> bool:
        if step.verb in ("goto", "wait", "scroll"):
            return bool(step.seconds)
        return step.is_optional or not has_element(step) or bool(await self._tab.find(step.target))

    def _refused(self, count: int, cause: str) -> StepFailed:
        self.sign_in = "refused"
        last = one_line(self._steps[count - 1].text, 100)
        return StepFailed(f"The sign-in failed after step {count} ({last}): {cause}.")

    async def _carry_on(self, known: Session) -> int:
        """Goes to where the sign-in would have ended."""
        if known.landed or not self._is_home():
            await self._tab.go(known.landed or self._home)
        return known.steps

    async def _take(self, step: Step) -> None:
        element = await self._hands.target_of(step, is_optional=step.is_optional)
        await self._hands.take(step, element)

    def _is_home(self) -> bool:
        return not redirect_note(self._home, self._tab.page.url)

    async def _is_wall_at(self, url: str) -> bool:
        """In another tab, since this one may show what a POST gave."""
        other = await Tab.open(self._tab.page.context, self._order)
        await other.go(url)
        is_wall = await _is_wall(other)
        await other.page.close()
        return is_wall

    @contextmanager
    def _naming(self, number: int) -> Iterator[None]:
        try:
            yield
        except (StepFailed, Error) as error:
            cause = str(error).splitlines()[0]
            if isinstance(error, Error):
                cause = cause.split(": ", 1)[-1].split(" at http")[0].rstrip(".")[:300]
            raise StepFailed(
                f"Step {number + 1} ({one_line(self._steps[number].text, 100)}) failed: {cause}.",
                may_pass=getattr(error, "may_pass", True),
            ) from None


async def _is_wall(tab: Tab) -> bool:
    return tab.status in (401, 403) or bool(await tab.find(_PASSWORD_FIELD))
