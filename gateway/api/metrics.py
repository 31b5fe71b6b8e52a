"""Prometheus metrics. All but lateness are read from the ledger, so a restart resets none."""

import bisect
import itertools
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal, NamedTuple, get_args

import anyio.to_thread
from starlette.requests import Request
from starlette.responses import Response

from cron.records.run import Outcome
from cron.store import Changes, Tx
from cron.store.tables.totals import ALL_JOBS
from gateway.service.admin.health import is_healthy
from gateway.service.core import Service

if TYPE_CHECKING:
    from prometheus_client import Metric

_BOUNDS = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 10.0, 60.0, 600.0, 3600.0, math.inf)


class _Figure(NamedTuple):
    """One value or, with a `label`, a value for each of the label's."""

    kind: Literal["counter", "gauge"]
    name: str
    help: str
    values: float | Mapping[str, float]
    label: str = ""


@dataclass
class _Lateness:
    """Counted here, so that a gateway that nobody scrapes never loads prometheus_client."""

    counts: list[int] = field(default_factory=lambda: [0] * len(_BOUNDS))
    seconds: float = 0.0


class Metrics:
    def __init__(self, service: Service) -> None:
        self._service = service
        self._lateness = {"schedule": _Lateness(), "catch_up": _Lateness()}

    def hear(self, changes: Changes) -> None:
        for event in changes.events:
            run = event.run if event.reason == "cron_start" else None
            if run and run.scheduled_for and (lateness := self._lateness.get(run.trigger)):
                seconds = max(run.started_at - run.scheduled_for, 0)
                lateness.counts[bisect.bisect_left(_BOUNDS, seconds)] += 1
                lateness.seconds += seconds

    async def serve(self, request: Request) -> Response:
        ticker = self._service.ticker
        age = ticker.heartbeat_age if ticker else math.inf
        figures = [
            _Figure("gauge", "healthy", "1 if /healthz says so.", is_healthy(self._service)),
            _Figure("gauge", "heartbeat_age_seconds", "Since the ticker made progress.", age),
            *await self._service.read(_from_ledger),
        ]
        lateness = {key: _Lateness([*it.counts], it.seconds) for key, it in self._lateness.items()}
        text = await anyio.to_thread.run_sync(_Scrape(figures, lateness).render)
        return Response(text, media_type="text/plain; version=0.0.4")


def _from_ledger(tx: Tx) -> list[_Figure]:
    tallies = tx.totals.by("outcome", ALL_JOBS)

    def total(column: str) -> float:
        return float(sum(getattr(tally, column) for tally in tallies.values()))

    runs = dict.fromkeys(get_args(Outcome), 0) | {
        key: it.ticks for key, it in tallies.items() if key
    }
    tokens = {"input": total("input_tokens"), "output": total("output_tokens")}
    jobs = tx.jobs.count_by_state()
    troubled = jobs.pop("troubled")
    return [
        _Figure("counter", "runs", "Finished runs.", runs, "outcome"),
        _Figure("counter", "wakes", "Runs that woke a model.", total("wakes")),
        _Figure("counter", "gated_ticks", "Runs spared a model call.", total("gated_ticks")),
        _Figure("counter", "model_calls", "Calls to a model.", total("model_calls")),
        _Figure("counter", "tokens", "Tokens that providers reported.", tokens, "direction"),
        _Figure("counter", "cost_usd", "Dollars spent, where priced.", total("cost_usd")),
        _Figure("counter", "unpriced_wakes", "Wakes of unknown cost.", total("unpriced_wakes")),
        _Figure("counter", "saved_usd", "Estimated dollars saved by gates.", total("saved_usd")),
        _Figure("gauge", "outbox_depth", "Unsent mail.", tx.outbox.count_unsent(), "state"),
        _Figure("gauge", "jobs", "Jobs.", jobs, "state"),
        _Figure("gauge", "troubled_jobs", "Jobs that need attention.", troubled),
        _Figure("gauge", "live_runs", "Runs under way.", len(tx.runs.live())),
        _Figure("gauge", "open_incidents", "Open incidents.", tx.incidents.count_open()),
    ]


@dataclass(eq=False)
class _Scrape:
    """A collector of figures already taken. It blocks on its imports."""

    figures: list[_Figure]
    lateness: dict[str, _Lateness]

    def render(self) -> bytes:
        from prometheus_client import CollectorRegistry, ProcessCollector, generate_latest

        registry = CollectorRegistry()
        registry.register(self)
        ProcessCollector(registry=registry)
        return generate_latest(registry)

    def collect(self) -> Iterator["Metric"]:
        from prometheus_client import core

        for kind, name, help, values, label in self.figures:
            build = core.CounterMetricFamily if kind == "counter" else core.GaugeMetricFamily
            family = build(f"wakegate_{name}", help, labels=[label] if label else [])
            for key, value in (values if isinstance(values, Mapping) else {"": values}).items():
                family.add_metric([key], value)
            yield family
        histogram = core.HistogramMetricFamily(
            "wakegate_lateness_seconds", "From a slot's time to its claim.", labels=["trigger"]
        )
        bounds = [*map(str, _BOUNDS[:-1]), "+Inf"]
        for trigger, lateness in self.lateness.items():
            buckets = zip(bounds, itertools.accumulate(lateness.counts), strict=True)
            histogram.add_metric([trigger], list(buckets), lateness.seconds)
        yield histogram
