"""Findings as a state machine: whatever happens, each line is read once, or is told of."""

import re
from itertools import count
from zoneinfo import ZoneInfo

from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule
from msgspec.structs import replace

from cron.definition.spec import JobSpec
from cron.gates import backlog, holds
from cron.gates.decide import Tick, decide
from cron.gates.parts import Limits, after_part, next_part
from cron.records.finding import Finding
from cron.records.look import Look, WakeLine
from cron.records.memory import Memory
from cron.records.reasons import Reason
from cron.support.units import Duration

UTC = ZoneInfo("UTC")
RETRY_AFTER = (60, 300, 3600)
ANSWERS = st.sampled_from(
    ["reply", "reply", "refused", "error", "permanent", "unsafe", "budget", "cancel"]
)


def tags(findings, unread_only=False):
    texts = (f.text[f.read :] if unread_only else f.text for f in findings)
    return [int(tag) for text in texts for tag in re.findall(r"<(\d+)>", text)]


class HeldWakes(RuleBasedStateMachine):
    @initialize(
        cooldown=st.sampled_from([None, Duration(900)]),
        hours=st.sampled_from([None, "22:00-06:00"]),
    )
    def start(self, cooldown, hours):
        self.spec = JobSpec(script="gate.sh", cooldown=cooldown, active_hours=hours, max_input=200)
        self.memory, self.findings, self.now = Memory(), (), 1_800_000_000.0
        self.found, self.heard, self.serial = 0, [], count(1)

    def run(self, trigger, line, answer):
        before, tick = self.memory, Tick(self.now, UTC, trigger, True, file=f"{next(self.serial)}")
        decision = decide(self.spec, before, self.findings, Look(script=line), tick)
        self.memory = memory = decision.memory
        self.findings = tuple(
            f if f.id else replace(f, id=(n := next(self.serial)), rank=n)
            for f in decision.findings
        )
        if decision.outcome:
            return
        if trigger != "manual":
            assert not before.hold or self.now >= before.hold.not_before
        if self.spec.cooldown and before.replied_at and not before.batch:
            assert self.now >= before.replied_at + self.spec.cooldown
        limits = Limits(self.spec.max_input, self.spec.max_parts)
        part = next_part(self.findings, memory.batch, limits, lambda finding: finding)
        assert 0 < sum(len(finding.text) for finding in part.shown) <= limits.room
        assert (part.number == part.total) == (not part.rest)
        self.answer(part, answer)

    def answer(self, part, answer):
        memory = self.memory
        if answer == "reply" or (answer == "refused" and len(part.shown) == 1):
            self.heard += tags(part.shown) + tags(part.unread, unread_only=True)
            self.findings = after_part(self.findings, part)
            memory = backlog.summarised(memory, self.findings)
            self.memory = holds.after_release(memory, part, self.now, replied=answer == "reply")
        elif answer == "refused":
            self.memory = holds.after_refusal(memory, part, self.now, unsafe_to_repeat=False)
        elif answer == "budget":
            self.memory = holds.over_budget(memory, self.now + 7200, unsafe_to_repeat=False)
        elif answer == "cancel":
            self.memory = holds.for_next_slot(memory, self.now)
        else:
            kind = {"permanent": answer == "permanent", "unsafe_to_repeat": answer == "unsafe"}
            self.memory = holds.after_failure(memory, self.now, RETRY_AFTER, **kind)

    @rule(
        seconds=st.integers(1, 20_000),
        lines=st.sampled_from([0, 1, 1, 12, 40, 300]),
        manual=st.booleans(),
        answer=ANSWERS,
    )
    def tick(self, seconds, lines, manual, answer):
        self.now += seconds
        text = "\n".join(f"change <{n}>" for n in range(self.found, self.found + lines))
        self.found += lines
        self.run("manual" if manual else "schedule", WakeLine(text, closed=not lines), answer)

    @precondition(lambda self: self.memory.release_at is not None)
    @rule(answer=ANSWERS)
    def release(self, answer):
        self.now, before = max(self.now, self.memory.release_at), (self.memory, self.findings)
        self.run("retry", None, answer)
        is_due = (self.memory.release_at or float("inf")) <= self.now
        assert not (is_due and (self.memory, self.findings) == before), "it would spin"

    @rule()
    def resume(self):
        self.memory = holds.release_now(self.memory, self.now)

    @rule(max_input=st.integers(100, 3000), max_parts=st.integers(1, 8))
    def edit(self, max_input, max_parts):
        self.spec = replace(self.spec, max_input=max_input, max_parts=max_parts)
        self.memory = holds.recounted(self.memory)

    @invariant()
    def nothing_is_lost_or_bought_twice(self):
        assert self.heard + tags(self.findings, unread_only=True) == list(range(self.found))

    @invariant()
    def whatever_is_held_has_a_reason(self):
        assert bool(self.findings) == bool(self.memory.hold)

    def teardown(self):
        for _ in range(48 if hasattr(self, "spec") else 0):
            self.tick(3600, 0, False, "reply")
            while self.memory.hold and self.memory.hold.reason is Reason.NEXT_PART:
                self.release("reply")
        assert not hasattr(self, "spec") or self.heard == list(range(self.found))


TestHeldWakes = HeldWakes.TestCase
TestHeldWakes.settings = settings(max_examples=60, stateful_step_count=25)


def test_repeats_collapse():
    findings = backlog.add((), [Finding.of("script", text, 0) for text in ("down", "up", "down")])
    assert [(f.text, f.times) for f in findings] == [("up", 1), ("down", 2)]


@given(st.lists(st.sampled_from(["a", "word ", "\n", "\n\n", "x" * 90, "y" * 260]), max_size=60))
def test_the_parts_of_any_text_are_the_text_and_split_no_line_that_fits(pieces):
    text, memory, shown = "".join(pieces), Memory(held=1), []
    findings = (Finding.of("script", text, 0, id=1, rank=1),)
    while findings:
        part = next_part(findings, memory.batch, Limits(200, 1000), lambda finding: finding)
        shown.append((part.shown[0].text, part.total))
        findings, memory = (
            after_part(findings, part),
            holds.after_release(memory, part, 0, replied=True),
        )
    assert all(len(piece) <= 200 and total == len(shown) for piece, total in shown)
    assert "".join(piece for piece, _ in shown).replace("\n", "") == text.replace("\n", "")
    whole_lines = {line for piece, _ in shown for line in piece.split("\n")}
    assert {line for line in text.split("\n") if 0 < len(line) < 199} <= whole_lines
