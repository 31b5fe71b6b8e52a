"""Held wakes as a state machine: whatever happens, each finding is answered exactly once."""

from zoneinfo import ZoneInfo

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

from cron.definition.spec import JobSpec
from cron.gates import holds
from cron.gates.decide import Look, Tick, decide
from cron.gates.wake_line import WakeLine
from cron.records.memory import Finding, Memory
from cron.support.units import Duration

UTC = ZoneInfo("UTC")
RETRY_AFTER = (60, 300, 3600)
ANSWERS = st.sampled_from(["reply", "error", "permanent", "unsafe", "budget", "cancel"])


class HeldWakes(RuleBasedStateMachine):
    @initialize(
        cooldown=st.sampled_from([None, Duration(900)]),
        hours=st.sampled_from([None, "22:00-06:00"]),
    )
    def start(self, cooldown, hours):
        self.spec = JobSpec(script="gate.sh", cooldown=cooldown, active_hours=hours)
        self.memory, self.now = Memory(), 1_800_000_000.0
        self.found, self.answered = [], []

    def run(self, trigger, line, answer):
        before = self.memory
        decision = decide(self.spec, before, Look(script=line), Tick(self.now, UTC, trigger, True))
        self.memory = memory = decision.memory
        if decision.outcome:
            return
        assert memory.findings, "a wake with nothing to say"
        if trigger != "manual":
            assert not before.hold or self.now >= before.hold.not_before
        if self.spec.cooldown and before.replied_at:
            assert self.now >= before.replied_at + self.spec.cooldown
        if answer == "reply":
            self.answered += [finding.text for finding in memory.findings]
            self.memory = holds.after_reply(memory, self.now)
        elif answer == "budget":
            self.memory = holds.over_budget(memory, self.now + 7200, unsafe_to_repeat=False)
        elif answer == "cancel":
            self.memory = holds.for_next_slot(memory, self.now)
        else:
            kind = {"permanent": answer == "permanent", "unsafe_to_repeat": answer == "unsafe"}
            self.memory = holds.after_failure(memory, self.now, RETRY_AFTER, **kind)

    @rule(seconds=st.integers(1, 20_000), news=st.booleans(), manual=st.booleans(), answer=ANSWERS)
    def tick(self, seconds, news, manual, answer):
        self.now += seconds
        text = f"change {len(self.found)}"
        self.found += [text] * news
        self.run("manual" if manual else "schedule", WakeLine(text, closed=not news), answer)

    @precondition(lambda self: self.memory.release_at is not None)
    @rule(answer=ANSWERS)
    def release(self, answer):
        self.now = max(self.now, self.memory.release_at)
        self.run("retry", None, answer)
        assert (self.memory.release_at or float("inf")) > self.now, "it would spin"

    @rule()
    def resume(self):
        self.memory = holds.release_now(self.memory, self.now)

    @invariant()
    def nothing_is_lost_or_doubled(self):
        assert self.answered + [finding.text for finding in self.memory.findings] == self.found

    @invariant()
    def whatever_is_held_has_a_reason(self):
        assert bool(self.memory.findings) == bool(self.memory.hold)

    def teardown(self):
        for _ in range(48 if hasattr(self, "spec") else 0):
            self.tick(3600, False, False, "reply")
        assert not hasattr(self, "spec") or self.answered == self.found


TestHeldWakes = HeldWakes.TestCase
TestHeldWakes.settings = settings(max_examples=60, stateful_step_count=25)


def test_repeats_collapse_and_overflow_is_counted():
    memory = holds.keep(Memory(), [Finding("script", "same", n) for n in range(3)], 100)
    assert [(f.text, f.times) for f in memory.findings] == [("same", 3)]
    memory = holds.keep(memory, [Finding("script", f"{n:0100}", n) for n in range(10)], 100)
    assert (len(memory.findings), memory.overflow, memory.held) == (4, 7, 11)
