"""How soon a tap is answered, and what listening costs an idle gateway."""

import time
from contextlib import ExitStack

from tests.bench import machine
from tests.bench.machine import CPU_TICK
from tests.bench.parts.idle import usage_of
from tests.bench.report import at_most, figure, number, require, section, table
from tests.chaos.taps import listening_home, message_with, open_chats
from tests.support.installed import eventually

_TAPS_A_ROUND = 8


def measure(plan, lineup):
    with ExitStack() as stack:
        folder, seconds = stack.enter_context(machine.scratch()), 2 * plan.idle_seconds
        chats = open_chats(stack, folder)
        listening, deaf = listening_home(folder / "on", chats), listening_home(folder / "off", {})
        for wakegate in (listening, deaf):
            stack.callback(wakegate.kill)
            wakegate.start()
        count = min(_TAPS_A_ROUND * plan.repeat, 25)  # Two taps each, under a channel's rate limit.
        waits = {name: _snooze(listening, name, chat, count) for name, chat in chats.items()}
        (memory, cpu), (base_memory, base_cpu) = usage_of(
            [listening.process, deaf.process], seconds
        )
        warnings = listening.get("/api/gateway/status")["warnings"]
        require(not warnings, f"It was not listening: {warnings}")
    rows = [[f"A tap on {name}", figure(each, "ms")] for name, each in waits.items()]
    rows += [
        ["Idle, listening to all of those", f"{cpu:.3f}% of a core, {number(memory)} MB"],
        ["Idle, with no channel", f"{base_cpu:.3f}% of a core, {number(base_memory)} MB"],
    ]
    return section(
        "Chat",
        f"From a tap that snoozes a job until its confirmation reaches the chat, {count} times on "
        "each service. All are on loopback without TLS: ntfy is the real server, and the others "
        f"are stand-ins. Idle figures are over {seconds} s, which resolves "
        f"{CPU_TICK / seconds:.3%} of a core.",
        table(["Measure", "wakegate"], rows),
        [
            at_most("The slowest tap", max(map(max, waits.values())), 1000, " ms"),
            at_most("Share of a core", cpu, 0.1, "%"),
        ],
    )


def _snooze(wakegate, channel, chat, count):
    waits = []
    for job in (f"{channel}-{serial}" for serial in range(count)):
        wakegate.post(
            "/api/crons/create", name=job, schedule="manual", message=job, deliver=channel
        )
        seen = len(chat.sent)
        wakegate.post("/api/crons/run", job_id=job)
        eventually(lambda: getattr(chat, "sockets", True))
        chat.tap(message_with(chat, job, "Snooze", seen), "Snooze")
        menu, began = message_with(chat, job, "1 hour", seen), time.monotonic()
        chat.tap(menu, "1 hour")
        waits.append((message_with(chat, "is snoozed", "End the snooze", seen).at - began) * 1000)
    return waits
