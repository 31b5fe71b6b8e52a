"""Faults that must stay contained and be told of. Each yields what went wrong, if anything."""

import shutil
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from cron.support.processes.workers import CORES
from tests.chaos.crowd import MOST_MEGABYTES, crowd, tables
from tests.chaos.largest import largest
from tests.chaos.report import Report
from tests.chaos.rig import PATIENCE, Rig, within
from tests.support.channels import WebhookServer
from tests.support.http import LoopbackServer, Response

PROMPTLY = 5.0
_WEEK = 7 * 86_400


def slow_patterns(rig):
    _start_spinning(rig.start())
    script = rig.script("healthy.sh", "echo b; echo a")
    began = time.monotonic()
    run = _start(rig, "healthy", monitor_script=script, monitor_sort=True)
    outcome = rig.get("/api/crons/wait", run_id=run["id"])["run"]["outcome"]
    if outcome != "ok" or time.monotonic() - began > PROMPTLY:
        yield f"it was {outcome} after {time.monotonic() - began:.1f} s"


def killed_mid_run(rig):
    _start_spinning(rig.start())
    _start(rig, "sleeper", script=rig.script("sleep.sh", "trap '' TERM; sleep 100 & sleep 100"))
    # The workers, the reaper, and the script with its two children.
    if not within(PATIENCE, lambda: len(_descendants(rig.process.pid)) >= CORES + 4):
        yield "the script and the workers did not start"
    children = _descendants(rig.process.pid)
    rig.kill()
    if not within(PROMPTLY, lambda: not children & _parents().keys()):
        yield f"these live on: {children & _parents().keys()}"


def refused_message(rig):
    with WebhookServer() as hook:
        accept = hook.accept
        hook.accept = lambda request: Response(500) if b'"0"' in request.body else accept(request)
        _post_mail(_with_channel(rig, hook).start(), 3)
        if not within(30, lambda: hook.messages == ["1", "2"]):
            yield f"only {hook.messages} arrived"
        if not within(PROMPTLY, lambda: rig.status(PATIENCE)["outbox"]["pending"] == 1):
            yield "the refused message is not in the outbox"


def week_switched_off(rig):
    with WebhookServer() as hook:
        hook.fail_with = Response(503)
        _post_mail(_with_channel(rig, hook).start(), 10)
        rig.kill()
        rig.set_clock(_WEEK)
        tries = len(hook.requests)
        rig.start()
        within(PATIENCE, lambda: len(hook.requests) > tries + 1)
        hook.fail_with = None
        if not within(30, lambda: len(hook.messages) == 10):
            yield f"{len(hook.messages)} of 10 arrived"


def commands_at_once(rig):
    with WebhookServer() as hook, ThreadPoolExecutor() as pool:
        accept = hook.accept
        hook.accept = lambda request: time.sleep(0.5) or accept(request)
        _with_channel(rig, hook)
        for name in "abcd":
            rig.cli("cron", "create", "manual", "--name", name, "--message", name)
        list(pool.map(lambda name: rig.cli("cron", "run", name), "abcd"))
    if sorted(hook.messages) != list("abcd"):
        yield f"these arrived: {hook.messages}"


def failed_reload(rig):
    def spoil():
        rig.home.config.write_text("timezon = 1")
        rig.process.send_signal(signal.SIGHUP)

    return _is_told(rig, spoil, "reload failed", exit_code=0)


def replaced_database(rig):
    def spoil():
        shutil.copy(rig.home.database, rig.folder / "other.db")
        (rig.folder / "other.db").replace(rig.home.database)

    return _is_told(rig, spoil, "was replaced", exit_code=1)


def lost_database(rig):
    rig.cli("cron", "create", "manual", "--message", "News")
    rig.cli("backup", backup := rig.folder / "nightly.tar.gz")
    good = backup.read_bytes()
    shutil.rmtree(rig.home.database.parent)
    for _ in range(2):
        if not rig.cli("backup", backup, code=None).returncode or backup.read_bytes() != good:
            yield "an empty backup replaced it"
        rig.cli("cron", "list")  # This makes a new, empty database.


def _is_told(rig, spoil, words, exit_code):
    """On a clock this fast, a healthy gateway pings every three seconds."""
    rig.env["CHAOS_SPEED"] = "20"
    with LoopbackServer(lambda request: Response(200, "OK")) as checks:
        rig.configure(gateway={"ping_url": checks.url})
        rig.start()
        if not within(PATIENCE, lambda: checks.requests):
            yield "it never pinged"
        spoil()
        within(PROMPTLY, lambda: any(map(rig.status(PATIENCE).get, ("error", "reload_error"))))
        status = rig.cli("cron", "status", code=None)
        if status.returncode != exit_code or words not in status.stdout:
            yield f"status said: {status.stdout}"
        pings = len(checks.requests)
        if within(4, lambda: len(checks.requests) > pings):
            yield "it went on pinging"


def _start(rig, name, message="{full}", **fields):
    rig.create(name=name, schedule="manual", message=message, **fields)
    return rig.post("/api/crons/run", job_id=name)["run"]


def _start_spinning(rig):
    script = rig.script("as.sh", f"echo {'a' * 50}")
    for number in range(CORES):
        _start(rig, f"slow-{number}", monitor_script=script, monitor_ignore=["(a+)+b"])
    time.sleep(0.5)


def _with_channel(rig, hook):
    delivery = {"retry_after": ["1s"]}
    rig.configure(channels={"hook": hook.table}, cron={"deliver": "hook"}, delivery=delivery)
    return rig


def _post_mail(rig, count):
    for number in range(count):
        rig.get("/api/crons/wait", run_id=_start(rig, f"job-{number}", str(number))["id"])


def _parents():
    """The parent of each process that has not ended."""
    parents = {}
    for file in Path("/proc").glob("[0-9]*/stat"):
        try:
            state, parent = file.read_text().rpartition(")")[2].split()[:2]
        except OSError:
            continue
        if state != "Z":
            parents[int(file.parent.name)] = int(parent)
    return parents


def _descendants(root):
    parents, found = _parents(), {root}
    while more := {pid for pid, parent in parents.items() if parent in found} - found:
        found |= more
    return found - {root}


CASES = {
    f"Beside a slow pattern on every core, a healthy monitor ends in {PROMPTLY:g} s": slow_patterns,
    f"No script or worker outlives `kill -9` by {PROMPTLY:g} s": killed_mid_run,
    "Later mail passes a message that is always refused": refused_message,
    "Mail survives a week with no gateway": week_switched_off,
    "Four commands at once send each message once": commands_at_once,
    "A failed reload shows in status, and stops the ping": failed_reload,
    "A replaced database shows in status, and stops the ping": replaced_database,
    "A good backup survives a lost database": lost_database,
    f"120 monitors of 5 MB, all due at once, stay under {MOST_MEGABYTES} MB": crowd,
    f"So do ten CSVs of 100,000 rows: under {MOST_MEGABYTES} MB": tables,
    "So do the largest bodies of each kind, and larger ones are refused": largest,
}


def containment(folder):
    verdicts = {}
    for promise, case in CASES.items():
        (own := folder / case.__name__).mkdir()
        with Rig(own) as rig:
            verdicts[promise] = list(case(rig))
    return Report("Containment", verdicts=verdicts)
