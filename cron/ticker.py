"""Sleeps until the next slot or a nudge, claims what is due, and only dispatches."""

import math
from collections.abc import Callable

import anyio
import anyio.lowlevel
import structlog

from cron.ledger.alerts.outage_mail import send_due
from cron.ledger.runs.claim import Claim, Claimer
from cron.ledger.runs.recover import (
    follow_clock_back,
    follow_config,
    interrupt_orphans,
    note_downtime,
)
from cron.runner import Runner
from cron.store import Changes, Tx
from cron.store.tables.uptime import Gap
from cron.support.errors import StoreError

HEARTBEAT = 5.0
HEALTHY_WITHIN = 15.0
# A burst is claimed in slices, so that its first scripts start at once.
_CLAIMED_AT_ONCE = 64
_CLOCK_STEP = 2.0
_NOTE_ALIVE_EVERY = 60.0

log = structlog.get_logger()


class Ticker:
    def __init__(
        self, runner: Runner, on_beat: Callable[[float], None], heartbeat: float = HEARTBEAT
    ) -> None:
        self._runner, self._engine, self._clock = runner, runner.engine, runner.engine.clock
        self._on_beat, self._heartbeat = on_beat, heartbeat
        self.up_since = self._clock.now()
        self.error: str | None = None
        self._beat_at, self._wall_at_beat = self._clock.monotonic(), self.up_since
        self._swept_at = self._noted_at = -math.inf
        self._due_at, self._nap = 0.0, anyio.CancelScope()
        self._engine.store.listeners.append(self._nudge)

    @property
    def heartbeat_age(self) -> float:
        return self._clock.monotonic() - self._beat_at

    @property
    def is_healthy(self) -> bool:
        return self.error is None and self.heartbeat_age <= HEALTHY_WITHIN

    async def prepare(self) -> None:
        """Before the first tick: account for the time that no gateway was running."""

        def resume(tx: Tx) -> None:
            now, setup = self._clock.now(), self._engine.setup
            last_alive = tx.uptime.last_alive() or 0.0
            if last_alive - now > _CLOCK_STEP:
                follow_clock_back(tx, setup, last_alive - now, now)
            note_downtime(tx, Gap(min(last_alive, now), now, "the gateway was not running"))
            tx.uptime.mark_alive(now)
            follow_config(tx, setup, now)

        await self._engine.store.write(resume)

    async def run(self) -> None:
        while True:
            await anyio.lowlevel.checkpoint_if_cancelled()  # With a backlog, it never sleeps.
            await self.tick()
            await self._sleep()

    async def tick(self) -> None:
        try:
            self._due_at = math.inf
            claims, due_at, self._beat_at, self._wall_at_beat = await self._engine.store.write(
                self._claim
            )
        except StoreError as error:
            self.error, self._due_at = str(error), self._clock.now() + 1
            log.error("ticker_blocked", error=self.error)
            return
        if self.error:
            log.warning("ticker_recovered")
        self.error, self._due_at = None, min(self._due_at, due_at)
        for claim in claims:
            self._runner.start(claim)
        self._on_beat(self._beat_at)

    def _claim(self, tx: Tx) -> tuple[list[Claim], float, float, float]:
        setup, owner = self._engine.setup, self._runner.owner
        elapsed, now = self._clock.monotonic(), self._clock.now()
        step = (now - self._wall_at_beat) - (elapsed - self._beat_at)
        if step < -_CLOCK_STEP:
            log.warning("clock_set_back", seconds=round(-step))
            follow_clock_back(tx, setup, -step, now)
        elif now - self._wall_at_beat > HEALTHY_WITHIN + self._heartbeat:
            reason = (
                self.error or "the machine was asleep, the gateway was frozen, or the clock jumped"
            )
            note_downtime(tx, Gap(self._wall_at_beat, now, reason))
        if elapsed - self._swept_at >= self._heartbeat:
            self._swept_at, abandoned = elapsed, set(self._runner.abandoned)
            interrupt_orphans(tx, setup, owner, now, abandoned)
            tx.after_commit.append(lambda: self._runner.abandoned.difference_update(abandoned))
        send_due(tx, setup, now)
        claimer = Claimer(tx, setup, owner.name, now, min(self.up_since, now), self._engine.is_deaf)
        claims = claimer.claim_due(_CLAIMED_AT_ONCE)
        # With nothing else to write, this would cost an idle machine an fsync.
        if claims or abs(step) > _CLOCK_STEP or elapsed - self._noted_at >= _NOTE_ALIVE_EVERY:
            self._noted_at = elapsed
            tx.uptime.mark_alive(now)
        if step < -_CLOCK_STEP:
            self.up_since = min(self.up_since, now)
        next_due = tx.jobs.next_due()
        return claims, next_due[1] if next_due else math.inf, elapsed, now

    async def _sleep(self) -> None:
        beat_at = self._clock.monotonic() + self._heartbeat
        while (
            wait := min(self._due_at - self._clock.now(), beat_at - self._clock.monotonic())
        ) > 0:
            with anyio.CancelScope() as self._nap:
                await self._clock.sleep(max(wait, 0.001))

    def _nudge(self, changes: Changes) -> None:
        if changes.earliest_due < self._due_at and not self.error:
            self._due_at = changes.earliest_due
            self._nap.cancel()
