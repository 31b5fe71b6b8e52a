"""The guarantees. Each is a function from what was seen outside to the ways it was broken."""

import re
import sqlite3
from collections import Counter, defaultdict
from contextlib import closing
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from tests.chaos.load import CHANNELS, FIXED_TIMES
from tests.chaos.servers import news_in

# A time that comes twice, after the clock is set back, is moved by a millisecond or so.
_SAME_SLOT = 0.02


@dataclass
class Evidence:
    changes: list
    # Job name -> (its first slot, the seconds between slots).
    recurring: dict
    # Job name -> its runs, oldest first.
    ledger: dict
    stamps: list
    mail: list
    # The tags in each model request, in order.
    asked: list
    steps_back: int
    resumed: Counter
    surprises: list
    database: Path

    @property
    def runs(self):
        return [(name, run) for name, runs in self.ledger.items() for run in runs]


def every_change_arrives(seen):
    """The one exception: a one-shot whose gate was interrupted is told of, and not run again."""
    kinds, interrupted = defaultdict(set), set()
    for mail in seen.mail:
        for tag in news_in(mail["message"]):
            kinds[tag, mail["channel"]].add(mail["kind"])
        if "was interrupted" in mail["message"]:
            interrupted.add((mail["job_name"], mail["channel"]))
    for change in seen.changes:
        runs = seen.ledger.get(change.job, [])
        ending = [(run["outcome"], run["gates"]) for run in runs if run["has_script"]]
        was_cut_short = change.job.startswith("once") and ending == [("interrupted", [])]
        for channel in CHANNELS:
            arrived = kinds[change.tag, channel]
            is_told = was_cut_short and (change.job, channel) in interrupted
            if not ("report" in arrived if change.recurring else arrived or is_told):
                yield f"{change.tag} never reached channel {channel}"


def each_is_reported_once(seen):
    """Delivery is at least once, so a message may come again, but only under the same id."""
    ids = defaultdict(set)
    for mail in seen.mail:
        for tag in news_in(mail["message"]) if mail["kind"] == "report" else ():
            ids[tag, mail["channel"]].add(mail["id"])
    for (tag, channel), keys in ids.items():
        if len(keys) > 1:
            yield f"{tag} is in {len(keys)} different reports on channel {channel}"


def no_slot_runs_twice(seen):
    for run_id, count in Counter(seen.stamps).items():
        if count > 1:
            yield f"run {run_id} started its script {count} times"
    for name, runs in seen.ledger.items():
        slots = [_slot(run) for run in runs if run["scheduled_for"] and run["outcome"] != "skipped"]
        if name == FIXED_TIMES:
            slots = [round(slot) for slot in slots]
        if name.startswith("once") and len(slots) > 1:
            yield f"{name} ran {len(slots)} times"
        yield from (f"{name} ran {s} {n} times" for s, n in Counter(slots).items() if n > 1)


def no_slot_is_unaccounted_for(seen):
    known, stamped = {run["id"] for _, run in seen.runs}, set(seen.stamps)
    yield from (f"run {run_id} started a script and has no row" for run_id in stamped - known)
    for name, run in seen.runs:
        has_looked = run["has_script"] and run["outcome"] in ("ok", "silent", "no_change", "held")
        if has_looked and run["id"] not in stamped:
            yield f"{name} has a row for a script that never started: {_brief(run)}"
    for name, (first, seconds) in seen.recurring.items():
        yield from _holes(seen, name, datetime.fromisoformat(first).timestamp(), seconds)


def _holes(seen, name, expected, seconds):
    """Rows must tile the job's grid. A clock set back moves it back, and a resume restarts it."""
    steps_back, resumes = seen.steps_back, seen.resumed[name]
    for run in (run for run in seen.ledger[name] if run["scheduled_for"]):
        off = _slot(run) - expected
        if off < -_SAME_SLOT and steps_back:
            steps_back -= 1
        elif abs(off) > _SAME_SLOT and resumes:
            resumes -= 1
        elif abs(off) > _SAME_SLOT:
            yield f"{name}: a row is {off:+.3f} s from the slot after the last: {_brief(run)}"
        expected = _slot(run) + seconds * (run["missed_slots"] or 1)


def no_reply_is_paid_for_again(seen):
    last_asked = {tag: number for number, tags in enumerate(seen.asked) for tag in tags}
    for name, run in seen.runs:
        if reply := run["outcome"] == "ok" and re.match(r"Reply (\d+)\.", run["message"]):
            for tag in seen.asked[int(reply[1])]:
                if last_asked[tag] > int(reply[1]):
                    yield f"{name}: {tag} was in reply {reply[1]} and request {last_asked[tag]}"


def every_call_is_counted(seen):
    if (counted := sum(run["model_calls"] for _, run in seen.runs)) < len(seen.asked):
        yield f"the model had {len(seen.asked)} requests, and the ledger counts {counted}"


def no_run_stays_live(seen):
    return (f"{name}: {_brief(run)}" for name, run in seen.runs if run["outcome"] is None)


def no_run_crashes(seen):
    return (f"{name}: {run['error']}" for name, run in seen.runs if run["reason"] == "internal")


def the_database_is_sound(seen):
    try:
        with closing(sqlite3.connect(seen.database)) as db:
            problems = [row for row in db.execute("PRAGMA integrity_check") if row != ("ok",)]
            return map(str, problems + db.execute("PRAGMA foreign_key_check").fetchall())
    except sqlite3.DatabaseError as error:
        return [str(error)]


def _slot(run):
    return datetime.fromisoformat(run["scheduled_for"]).timestamp()


def _brief(run):
    return f"{run['id']} ({run['trigger']}, {run['outcome']}, {run['reason']})"


GUARANTEES = {
    "Every change reaches both channels": every_change_arrives,
    "No change is in two different reports": each_is_reported_once,
    "No slot runs twice": no_slot_runs_twice,
    "No slot is unaccounted for": no_slot_is_unaccounted_for,
    "A recorded reply is never paid for again": no_reply_is_paid_for_again,
    "Every model call is in the ledger": every_call_is_counted,
    "No run stays live": no_run_stays_live,
    "No run fails with an internal error": no_run_crashes,
    "The gateway neither dies nor stalls": lambda seen: seen.surprises,
    "The database passes its integrity check": the_database_is_sound,
}


def verdicts(seen):
    return {promise: list(check(seen)) for promise, check in GUARANTEES.items()}
