"""Kills the gateway around taps and approvals, on each service that listens."""

import random
import re
import shutil
import time
from collections import Counter
from contextlib import ExitStack

from tests.chaos.report import Report
from tests.support.chats import NtfyPhone, SlackChat, TelegramChat
from tests.support.installed import Installed, eventually
from tests.support.mail_servers import ntfy_topic
from tests.support.model import ModelServer, call
from tests.support.world import model_config

# A kill comes this long after a tap, at most. The scale is drawn too, so early moments are hit.
_WINDOWS = (0.005, 0.02, 0.06, 0.3)


def open_chats(stack, folder):
    """By channel name. ntfy is left out if it is not installed."""
    chats = {"telegram": TelegramChat(), "slack": SlackChat()}
    if shutil.which("ntfy"):
        chats["ntfy"] = NtfyPhone(stack.enter_context(ntfy_topic(folder)))
    return {name: stack.enter_context(chat) for name, chat in chats.items()}


def listening_home(root, chats, *config):
    wakegate = Installed(root)
    wakegate.configure(*config, channels={name: chat.table for name, chat in chats.items()})
    for chat in chats.values():
        wakegate.env |= chat.env
    return wakegate


def message_with(chat, text, label, since=0):
    return eventually(
        lambda: next((m for m in chat.sent[since:] if text in m.text and label in m.buttons), None)
    )


class Rounds:
    """Each round has a job of its own, whose model asks to add the job's name to a file."""

    def __init__(self, folder, stack, seed):
        self.chance, self.marks = random.Random(seed), folder / "marks"
        self.marks.touch()
        self.chats, self.model = open_chats(stack, folder), stack.enter_context(ModelServer())
        self.model.answer = self._answer
        self.first_turns, self.told, self.kills, self.tapped_again = Counter(), {}, 0, 0
        retries = {"cron": {"retry_after": ["100ms"] * 5}}
        self.wakegate = listening_home(
            folder / "home", self.chats, model_config(self.model), retries
        )
        stack.callback(self.wakegate.kill)
        self.wakegate.start()

    def _answer(self, request):
        messages = request.json["messages"]
        name = re.search(r"round-\d+", str(messages))[0]
        if messages[-1]["role"] == "tool":
            self.told[name] = messages[-1]["content"]
            return f"Finished {name}."
        self.first_turns[name] += 1
        return call("shell", command=f"echo {name} >> {self.marks}; sleep 0.1; echo ran")

    def play(self, name, channel):
        chat, job = self.chats[channel], {"name": name, "schedule": "manual", "prompt": name}
        tools = {"tools": ["shell"], "approve": ["shell"]}
        self.wakegate.post("/api/crons/create", **job, **tools, deliver=channel)
        self.wakegate.post("/api/crons/run", job_id=name)
        # Every other kill waits for the command to begin, however slow the machine is.
        began = (lambda: name in self.marks.read_text().split()) if self.kills % 2 else None
        self._tap_and_kill(chat, message_with(chat, f"{name} >>", "Approve"), "Approve", began)
        report = message_with(chat, f"Finished {name}.", "Snooze")
        self._tap_and_kill(chat, report, "Snooze")
        self._tap_and_kill(chat, message_with(chat, f"'{name}'", "1 hour"), "1 hour")

    def _tap_and_kill(self, chat, message, label, after=None):
        if is_slack := isinstance(chat, SlackChat):
            eventually(lambda: chat.sockets)
        chat.tap(message, label)
        if after:
            eventually(after)
        time.sleep(self.chance.uniform(0, self.chance.choice(_WINDOWS)))
        self.wakegate.kill()
        self.kills += 1
        self.wakegate.start()
        if is_slack and eventually(lambda: chat.sockets) and chat.failed_taps():
            self.tapped_again += 1
            chat.tap(message, label)

    def history(self, name):
        runs = self.wakegate.runs(name)
        return [run["gates"][0]["detail"] for run in runs if run["reason"] == "action"]


def taps(folder, seed, kills):
    with ExitStack() as stack:
        rounds = Rounds(folder, stack, seed)
        channels = list(rounds.chats)
        names = [f"round-{number}" for number in range(max(kills // 3, len(channels)))]
        for number, name in enumerate(names):
            rounds.play(name, channels[number % len(channels)])
        eventually(lambda: all(len(rounds.history(name)) >= 2 for name in names))
        time.sleep(2)  # For a redelivery to do harm, if it can.
        histories = {name: rounds.history(name) for name in names}
        return _report(rounds, histories, Counter(rounds.marks.read_text().split()))


def _report(rounds, histories, ran):
    unsure = [name for name in histories if "may or may not" in rounds.told[name]]
    lead = (
        f"{rounds.kills} taps on {', '.join(rounds.chats)}, each followed by `kill -9` within "
        f"{_WINDOWS[-1]} s of it or of its command's start. "
        f"Of {len(histories)} approved commands, {len(ran)} ran, and "
        f"{len(unsure)} were cut off by a kill. Slack showed {rounds.tapped_again} taps as failed, "
        "which were made again."
    )

    def is_once(rows):
        return [sum(verb in row for row in rows) for verb in ("approved", "snoozed")] == [1, 1]

    verdicts = {
        "Each tap acts exactly once": [
            f"{name}: {rows}" for name, rows in histories.items() if not is_once(rows)
        ],
        "No approved command runs twice": [name for name in ran if ran[name] > 1],
        "Each one runs, or its model is told that it may not have": [
            name for name in histories if not ran[name] and name not in unsure
        ],
        "No turn before an approval is bought again": [
            name for name, count in rounds.first_turns.items() if count > 1
        ],
    }
    return Report("Kills around taps and approvals", lead, verdicts=verdicts)
