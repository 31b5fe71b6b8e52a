"""Model calls and missed changes on noisy sources: no gate, the exact hash, and `cron noise`.

The real service watches a loopback page and calls a loopback model, on a clock that is stepped.
"""

import asyncio
import logging
import multiprocessing
import re
import tempfile
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field
from itertools import chain, islice, pairwise
from pathlib import Path

import structlog
import uvloop

from cron.backtest.coverage import changed_lines
from tests.bench.held_out_sources import HELD_OUT
from tests.bench.noisy_sources import SOURCES, TICKS
from tests.support.http import LoopbackServer, Response
from tests.support.model import ModelServer
from tests.support.world import World, model_config

SEED = 1
LEARNING_TICKS = 20
INTERVAL = 300
GATES = NO_GATE, EXACT, TUNED = ("No gate", "Exact hash", "`cron noise`")


@dataclass
class Score:
    calls: int = 0
    missed: int = 0
    last_prompt: str = ""


@dataclass
class Source:
    key: str
    name: str
    ticks: list
    scores: dict = field(default_factory=lambda: {gate: Score() for gate in GATES})

    @property
    def real_changes(self):
        return sum(tick.real_change for tick in self.ticks[1:])

    def job(self, gate):
        return f"{self.key}-{GATES.index(gate)}"


def words(text):
    """With pairs of neighbours, since a bare "3" may be noise where "replicas 3" is not."""
    found = re.findall(r"\w+", text)
    return Counter([*found, *map(" ".join, pairwise(found))])


def moved(before, after):
    """The words that occur more or less often than before."""
    old, new = words(before), words(after)
    return set((old - new) + (new - old))


def witnesses(ticks, at):
    """The words of a real change: they move with it, and not on the quiet ticks around it."""

    def moved_at(tick):
        return moved(ticks[tick - 1].body.decode(), ticks[tick].body.decode())

    noise = set()
    for side in (range(at - 1, 0, -1), range(at + 1, len(ticks))):
        for quiet in islice((tick for tick in side if not ticks[tick].real_change), 1):
            noise |= moved_at(quiet)
    return moved_at(at) - noise


def news(prompt, last_prompt):
    """The words that a prompt presents as changed or, lacking a whole diff, that differ in it."""
    if "New entries:" in prompt:
        return set(words(prompt))
    diff = re.search(r"^(`{3,})diff\n(.*?)\n\1$", prompt, re.M | re.S)
    shown = set(words("\n".join(changed_lines(diff[2])))) if diff else set()
    shown |= set(words("\n".join(re.findall(r"^- .* → .*", prompt, re.M))))  # An item's fields.
    return shown if diff and "[…" not in diff[2] else shown | moved(last_prompt, prompt)


class Bench:
    def __init__(self, world, model, sources):
        self.world, self.model, self.sources, self.at = world, model, sources, 0

    def page(self, request):
        key = request.path[1:].partition("?")[0]
        tick = next(source for source in self.sources if source.key == key).ticks[self.at]
        return Response(200, tick.body, {"Content-Type": tick.content_type})

    async def create(self, source, gate, **fields):
        await self.world.create(source.job(gate), prompt=source.job(gate), **fields)

    async def tick(self, at):
        """Each job's prompts on this tick. A job's task is its name."""
        self.at = at
        self.model.requests.clear()
        for source in self.sources:
            self.world.source(source.ticks[at].body, source.key)
        await self.world.tick(INTERVAL)
        for job in (await self.world.get("/api/crons"))["jobs"]:
            # A held or failed run would pass for a saving.
            assert job["last_outcome"] in ("ok", "silent", "no_change"), (at, job)
        prompts = {}
        for prompt in self.model.prompts:
            prompts.setdefault(prompt.rpartition("\n")[2], []).append(prompt)
        return prompts

    async def learn(self, url):
        for source in self.sources:
            address = f"{url}/{source.key}"
            await self.create(source, TUNED, monitor_url=f"{address}?learn", first_run="record")
        for at in range(LEARNING_TICKS):
            await self.tick(at)
        for source in self.sources:
            answer = await self.world.post("noise", job_id=source.job(TUNED), apply=True)
            assert answer["observations"] == LEARNING_TICKS, answer

    async def measure(self, url):
        for source in self.sources:
            address = f"{url}/{source.key}"
            # A new address starts a new baseline, so all three gates see the same ticks.
            await self.world.edit(source.job(TUNED), monitor_url=address)
            await self.create(source, EXACT, monitor_url=address, first_run="record")
            await self.create(source, NO_GATE, script=f"{source.key}.sh")
        for at in range(len(self.sources[0].ticks)):
            prompts = await self.tick(at)
            for source in self.sources:
                for gate, score in source.scores.items():
                    count(score, source.ticks, at, prompts.get(source.job(gate), []))


def count(score, ticks, at, prompts):
    prompt = "\n".join(prompts)
    score.calls += len(prompts)
    if at and ticks[at].real_change:
        score.missed += not (prompt and witnesses(ticks, at) & news(prompt, score.last_prompt))
    score.last_prompt = prompt or score.last_prompt


async def measure(generators, ticks=TICKS, seed=SEED):
    sources = [
        Source(f"source{number}", name, list(islice(generate(seed), ticks)))
        for number, (name, generate) in enumerate(generators.items())
    ]
    with tempfile.TemporaryDirectory() as folder, ModelServer() as model:
        world = World(Path(folder, "home"))
        await world.start()
        try:
            # The jobs share one home, and its default budget would hold half of their wakes.
            await world.configure(model_config(model), budget={"daily_calls": 10**6})
            bench = Bench(world, model, sources)
            with LoopbackServer(bench.page) as pages:
                await bench.learn(pages.url)
                await bench.measure(pages.url)
        finally:
            await world.stop()
    return sources


def table(sources):
    def row(name, group):
        real, cells = sum(source.real_changes for source in group), []
        for gate in GATES:
            calls = sum(source.scores[gate].calls for source in group)
            cells.append(f"{calls:,} / {sum(source.scores[gate].missed for source in group)}")
        return [name, str(real), *cells, f"{calls / real:.2f}"]

    rows = [
        ["Source", "Real changes", *GATES, "Calls per change, with `cron noise`"],
        ["---", *["---:"] * (len(GATES) + 2)],
        *(row(source.name, [source]) for source in sources),
        row("**all**", sources),
    ]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in rows)


def measure_in_a_process(generators):
    structlog.configure(wrapper_class=structlog.make_filtering_bound_logger(logging.WARNING))
    with asyncio.Runner(loop_factory=uvloop.new_event_loop) as runner:
        return runner.run(measure(generators))


def report() -> str:
    named = list((SOURCES | HELD_OUT).items())
    groups = [dict(named[start : start + 3]) for start in range(0, len(named), 3)]
    with ProcessPoolExecutor(len(groups), multiprocessing.get_context("spawn")) as pool:
        sources = list(chain.from_iterable(pool.map(measure_in_a_process, groups)))
    return "\n\n".join(
        [
            f"Model calls / missed changes over {TICKS} ticks, seed {SEED}. The filters come from "
            f"a separate run of the first {LEARNING_TICKS} ticks, whose calls are not counted. "
            "Monitors use `--first-run record`. A change is missed unless a request on its own "
            "tick shows a word, or pair of words, that changed with it.",
            "Sources that the noise finder was developed against:",
            table([source for source in sources if source.name in SOURCES]),
            "Sources written after its search for patterns:",
            table([source for source in sources if source.name in HELD_OUT]),
        ]
    )


if __name__ == "__main__":
    print(report())
