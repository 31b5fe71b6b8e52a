"""The CPU and memory of page checks, beside changedetection.io and beside the parse alone."""

import time
from statistics import mean, median
from typing import NamedTuple

from selectolax.lexbor import LexborHTMLParser

from tests.bench import page_samples
from tests.bench.contenders import watchers
from tests.bench.machine import tree_usage
from tests.bench.report import at_least, at_most, figure, number, ratio, require, section, table
from tests.support.http import LoopbackServer, Response

_PATIENCE = 300
# A process tree is idle when it has used less than this share of a core for a second.
_IDLE = 0.05


class Site(LoopbackServer):
    """Each watch has a URL of its own, so that no two share a fetch."""

    def __init__(self, pages):
        super().__init__()
        self.pages, self.version, self.fetched = pages, 0, set()

    def respond(self, request):
        if not (name := request.path[1:]).isdigit():
            return Response(404)
        self.fetched.add(name)
        body = self.pages[int(name) % len(self.pages)][self.version]
        return Response(200, body, {"Content-Type": "text/html; charset=utf-8"})


class Costs(NamedTuple):
    """Milliseconds of CPU a check in each round, and the most memory in any."""

    changed: list
    same: list
    megabytes: float


def measure(plan, lineup):
    pages = page_samples.recorded(plan.pages) if plan.pages else page_samples.generated()
    parse = [_parse_ms(pages)]
    ours = costs_of(watchers.wakegate, lineup, pages, plan.watches)
    parse.append(_parse_ms(pages))
    peer = costs_of(watchers.changedetection, lineup, pages, plan.peer_watches)
    parse.append(_parse_ms(pages))
    rows = [
        [name, str(count), figure(it.changed, "ms"), figure(it.same, "ms"), _mb(it.megabytes)]
        for name, count, it in (
            ("wakegate", plan.watches, ours),
            ("changedetection.io", plan.peer_watches, peer),
        )
    ]
    rows.append(["Parsing the page, alone", "", figure(parse, "ms"), "", ""])
    sizes = ", ".join(f"{len(page[0]) // 1000} KB" for page in pages)
    return section(
        f"Page checks: the readable text of {'real' if plan.pages else 'generated'} pages",
        f"Pages of {sizes}. CPU is that of the whole process tree, less what it uses when idle.",
        table(["Contender", "Watches", "A changed page", "The same bytes", "Peak memory"], rows),
        [
            at_most("A changed page, against the parse", ratio(ours.changed, parse), 8, "×"),
            at_least("A changed page, less CPU by", ratio(peer.changed, ours.changed), 20, "×"),
            at_most("The same bytes, against the parse", ratio(ours.same, parse), 1.5, "×"),
            at_least("The same bytes, less CPU by", ratio(peer.same, ours.same), 4, "×"),
            at_most("Peak memory", ours.megabytes, peer.megabytes, " MB"),
        ],
    )


def costs_of(contender, lineup, pages, count):
    """After a first look, three rounds serve a new version, and three serve the last again."""
    with Site(pages) as site, contender(lineup, [f"{site.url}/{n}" for n in range(count)]) as it:
        _round(site, it.pid, it.first_look, count)
        it.changes_seen()
        before = tree_usage(it.pid)[0]
        time.sleep(2)
        idle, rounds = (tree_usage(it.pid)[0] - before) / 2, []
        for version in (1, 2, 3, 3, 3, 3):
            wanted, site.version, site.fetched = count * (version != site.version), version, set()
            cpu, seconds, megabytes = _round(site, it.pid, it.check_all, count)
            require((seen := it.changes_seen()) == wanted, f"{seen} changes were seen of {wanted}.")
            rounds.append(((cpu - idle * seconds) / count * 1000, megabytes))
    cpu, megabytes = zip(*rounds, strict=True)
    return Costs(cpu[:3], cpu[3:], max(megabytes))


def _round(site, pid, start, count):
    """CPU seconds, seconds and peak MB, until every page is fetched and the tree is idle."""
    began, (before, peak) = time.monotonic(), tree_usage(pid)
    start()
    used = []
    while len(site.fetched) < count or len(used) < 20 or used[-1] - used[-20] > _IDLE:
        require(time.monotonic() - began < _PATIENCE, f"{len(site.fetched)} pages were fetched.")
        time.sleep(0.05)
        seconds, megabytes = tree_usage(pid)
        used, peak = (
            [*used[-20:], seconds] if len(site.fetched) >= count else [],
            max(peak, megabytes),
        )
    return used[-1] - before, time.monotonic() - began, peak


def _parse_ms(pages):
    """The HTML parser that wakegate uses, from bytes to a tree, and nothing else."""

    def once(body):
        began = time.process_time()
        LexborHTMLParser(body)
        return (time.process_time() - began) * 1000

    return mean(median(once(body) for body in page * 10) for page in pages)


def _mb(megabytes):
    return f"{number(megabytes)} MB"
