"""What a job did in Hermes: its output files, its notepad and its monitor's baseline."""

import hashlib
import re
import shutil
import sqlite3
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from datetime import datetime
from pathlib import Path
from zoneinfo import ZoneInfo

from msgspec import Struct

from cron.definition.settings import CronSettings
from cron.gates.reply import read_reply
from cron.records.reasons import Reason
from cron.records.run import Outcome, Run
from cron.support.files import write_file
from cron.support.text import clip, decode
from cron.support.units import MIB, counted
from gateway.importers.hermes.record import Record
from gateway.importers.hermes.source import Hermes
from gateway.importers.notes import ImportNotes

LARGEST_OUTPUT = 16 * MIB
# The ledger's share of a report. Its file has the rest.
_LONGEST_MESSAGE = 64_000
_HEADER = re.compile(r"# Cron Job: (.*)\n+((?:\*\*.*(?:\n|\Z))*)\n*")
_STAMP = "%Y-%m-%d_%H-%M-%S"

Mask = Callable[[str], str]


class PastRun(Struct, frozen=True):
    run: Run
    source: Path

    def copy(self, output: Path, mask: Mask) -> None:
        target = output / self.run.job_id / (self.run.file or "")
        write_file(str(target), mask(decode(self.source.read_bytes())))


def output_folder(hermes: Hermes, job_id: str) -> Path:
    return hermes.root / "cron" / "output" / job_id


def read_runs(
    folder: Path,
    job: Record,
    zone: ZoneInfo,
    keep: CronSettings,
    mask: Mask,
    notes: ImportNotes,
) -> list[PastRun]:
    """Oldest first, and no more than retention would keep."""
    room = {True: keep.keep_quiet_runs, False: keep.keep_runs}
    files, runs, unreadable = sorted(folder.glob("*.md"), reverse=True), [], 0
    for path in files:
        if not any(room.values()):
            break
        if (raw := _read(path)) is None:
            unreadable += 1
            continue
        run = _run(job, path, mask(decode(raw)).replace("\r\n", "\n"), zone)
        if room[run.is_quiet]:
            room[run.is_quiet] -= 1
            runs.append(PastRun(run, path))
    if unreadable:
        notes.differs(f"Unreadable or over 16 MiB: {counted(unreadable, 'file')} in {folder}.")
    if older := len(files) - len(runs) - unreadable:
        notes.differs(f"Past retention, and left in {folder}: {counted(older, 'older run')}.")
    return sorted(runs, key=lambda past: past.run.started_at)


def _run(job: Record, path: Path, text: str, zone: ZoneInfo) -> Run:
    try:
        at = datetime.strptime(path.name[:19], _STAMP).replace(tzinfo=zone).timestamp()
    except ValueError:
        at = path.stat().st_mtime
    # The same on every try, so that an import that was cut short leaves no stray files.
    tag = hashlib.sha256(f"{job.id}/{path.name!a}".encode()).hexdigest()[:8]
    run_id = f"{max(int(at * 1000), 0):011x}{tag}"
    outcome, reason, said = _read_outcome(text, job.prompt)
    said = clip(said.strip(), _LONGEST_MESSAGE)
    return Run(
        run_id,
        job.id,
        "schedule",
        at,
        finished_at=at,
        outcome=outcome,
        reason=reason,
        message=said if outcome == "ok" else None,
        error=said if outcome == "failed" else None,
        file=f"{time.strftime(_STAMP, time.gmtime(at))}_{run_id}.md",
    )


def _read_outcome(text: str, prompt: str) -> tuple[Outcome, Reason | None, str]:
    header = _HEADER.match(text)
    title, labels, body = (header[1], header[2], text[header.end() :]) if header else ("", "", text)
    status = labels.partition("**Status:**")[2].strip().lower()
    if title.endswith("(FAILED)"):
        error = _last_section(body, "Error", prompt).strip()
        return "failed", Reason.MODEL_ERROR, error.removeprefix("```").removesuffix("```")
    if status.startswith("no_change"):
        return "no_change", None, ""
    if "wakeagent" in status or body.startswith("Script gate returned"):
        return "silent", Reason.WAKE_GATE, ""
    if status.startswith("silent") or not (status or body.strip()):
        return "silent", Reason.EMPTY_OUTPUT, ""
    if status:
        reasons = {"script": Reason.SCRIPT_ERROR, "monitor": Reason.MONITOR_ERROR}
        return "failed", reasons.get(status.split()[0], Reason.BLOCKED_CONFIG), body or status
    if "no_agent" in labels:
        return "ok", None, body.removeprefix("---")
    reply = _last_section(body, "Response", prompt).strip()
    reading = read_reply("" if reply == "(No response generated)" else reply, "loose")
    match reading.meaning:
        case "report":
            return "ok", None, reading.text
        case "silent":
            return "silent", Reason.SILENT_MARKER, ""
        case "failure":
            return "failed", Reason.FAILURE_MARKER, reading.text
    return "failed", Reason.EMPTY_RESPONSE, "The model's reply was empty."


def _last_section(body: str, heading: str, prompt: str) -> str:
    """The prompt above it may quote other runs' files, and a reply may hold the heading too."""
    mark = f"\n\n## {heading}\n\n"
    after_prompt = f"{prompt}{mark}"
    return body.rpartition(after_prompt if after_prompt in body else mark)[2]


def read_baseline(folder: Path, job: Record) -> bytes | None:
    if not job.monitor_state or (raw := _read(folder / "monitor_last_output.txt")) is None:
        return None
    # Hermes strips a script's output, and we do not. Nearly every script ends with one line end.
    return raw + b"\n" if job.monitor_script and raw else raw


def read_notepads(hermes: Hermes) -> dict[str, dict[str, str]]:
    """From a copy: SQLite writes beside a database even to read it."""
    database = hermes.root / "cron" / "notepad.db"
    notepads: dict[str, dict[str, str]] = {}
    if not database.is_file():
        return notepads
    try:
        with tempfile.TemporaryDirectory() as folder:
            for path in (database, Path(f"{database}-wal"), Path(f"{database}-journal")):
                if path.is_file():
                    shutil.copyfile(path, Path(folder, path.name))
            with closing(sqlite3.connect(Path(folder, database.name))) as db:
                for job_id, key, value in db.execute("SELECT job_id, key, value FROM cron_notepad"):
                    notepads.setdefault(str(job_id), {})[str(key)] = str(value)
    except (OSError, sqlite3.Error) as error:
        hermes.warnings.append(f"No notepad was imported: {database} cannot be read ({error}).")
    return notepads


def _read(path: Path) -> bytes | None:
    try:
        fits = path.is_file() and path.stat().st_size <= LARGEST_OUTPUT
        return path.read_bytes() if fits else None
    except OSError:
        return None
