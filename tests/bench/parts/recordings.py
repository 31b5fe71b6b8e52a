"""Recordings of real sources, played through a real gateway, and scored by what the model saw.

A recording is a tar archive of the bodies `000`, `001` and so on, and of `truth.json`:
`{"wish": ..., "content_type": ..., "ticks": [{"news": [[word, ...], ...]}, ...]}`.
"""

import json
import re
import shlex
import tarfile
import tempfile
import tomllib
from collections import Counter
from pathlib import Path

from tests.bench.report import progress, require, table
from tests.support.http import LoopbackServer, Response
from tests.support.installed import Installed, eventually
from tests.support.model import ModelServer
from tests.support.world import model_config

WARM_UP = 20
TITLE = "## Wake economy"
_SCORES = ("wakes", "unseen", "characters")


def measure(plan, lineup):
    if not plan.recordings:
        return f"{TITLE}\n\nNot measured: it needs `--recordings DIR`."
    archives = sorted(plan.recordings.glob("*.tar*"))
    require(archives, f"{plan.recordings} has no .tar archives.")
    flags = tomllib.loads(plan.recording_flags.read_text())
    rows, totals = [], (Counter(), Counter())
    for archive in archives:
        progress(name := archive.name.partition(".tar")[0])
        chosen = replay(archive, shlex.split(flags[name])) if name in flags else Counter()
        learnt = replay(archive, [], learn=True)
        rows.append(_row(name, chosen, learnt))
        for total, score in zip(totals, (chosen, learnt), strict=True):
            total.update(score)
    header = ["Source", "Ticks with news"]
    header += [f"{way}: {score}" for way in ("Flags", "`noise --apply`") for score in _SCORES]
    method = (
        f"The first {WARM_UP} ticks are not scored, and `cron noise --apply` runs after them. A "
        "fact is unseen unless the requests of its own tick hold all of its words."
    )
    return "\n\n".join([TITLE, method, table(header, [*rows, _row("**all**", *totals)])])


def _row(name, chosen, learnt):
    cells = [f"{score[key]:,}" if score else "" for score in (chosen, learnt) for key in _SCORES]
    return [name, f"{learnt['with_news']:,}", *cells]


def replay(archive, flags, *, learn=False, warm_up=WARM_UP):
    with tarfile.open(archive) as tar:
        files = {Path(m.name).name: tar.extractfile(m).read() for m in tar if m.isfile()}
    truth, score = json.loads(files["truth.json"]), Counter()
    page = Response(200, files["000"], {"Content-Type": truth["content_type"]})
    with (
        tempfile.TemporaryDirectory() as folder,
        LoopbackServer(lambda request: page) as source,
        ModelServer("A report.") as model,
    ):
        gateway = Installed(Path(folder))
        gateway.configure(model_config(model))
        try:
            job = ["manual", truth["wish"], "--name", "watch", "--monitor-url", source.url]
            gateway.start().cli("cron", "create", *job, *flags)
            for number, tick in enumerate(truth["ticks"]):
                if learn and number == warm_up:
                    gateway.cli("cron", "noise", "watch", "--apply")
                page.body = files[f"{number:03}"]
                model.requests.clear()
                _tick(gateway, f"{archive.name}, tick {number}")
                if number >= warm_up:
                    score.update(_scored(tick["news"], model.requests))
        finally:
            gateway.kill()
    return score


def _tick(gateway, where):
    """Ends when every part of its change has been read."""
    run = gateway.post("/api/crons/run", job_id="watch")["run"]
    while not run["outcome"]:
        run = gateway.get("/api/crons/wait", run_id=run["id"])["run"]
    require(run["outcome"] != "failed", f"{where} failed: {run['error']}")

    def is_idle():
        job = gateway.get("/api/crons/show", job_id="watch")["job"]
        return not (job["held"] or job["live_run_id"])

    eventually(is_idle)


def _scored(news, requests):
    sent = [" ".join(str(m["content"]) for m in request.json["messages"]) for request in requests]
    shown = _plain(" ".join(sent))
    return {
        "with_news": int(bool(news)),
        "wakes": int(bool(sent)),
        "unseen": sum(any(_plain(word) not in shown for word in fact) for fact in news),
        "characters": sum(map(len, sent)),
    }


def _plain(text):
    return re.sub(r"[\W_]", "", text.lower().replace("&amp;", "&"))
