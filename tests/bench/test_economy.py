from tests.bench.economy import EXACT, NO_GATE, TUNED, Score, count, measure, table
from tests.bench.noisy_sources import Tick


def bridge(seed):
    """It shuts at tick 22. At tick 25 the news is only in the clock, which a filter hides."""
    for n in range(28):
        clock = f"{11 if n >= 25 else 10}:{n:02}"
        body = f"Updated {clock}\nThe bridge is {'shut' if n >= 22 else 'open'}\n"
        yield Tick(body.encode(), "text/plain", n in (22, 25))


async def test_calls_and_misses_are_counted_at_the_model():
    [source] = await measure({"bridge": bridge})
    scores = {gate: (score.calls, score.missed) for gate, score in source.scores.items()}
    assert scores == {NO_GATE: (28, 0), EXACT: (27, 0), TUNED: (1, 1)}
    assert "| bridge | 2 | 28 / 0 | 27 / 0 | 1 / 1 | 0.50 |" in table([source])


def test_a_wake_that_does_not_show_the_change_has_missed_it():
    score = Score()
    count(score, list(bridge(0)), 22, ["```diff\n-Updated 10:21\n+Updated 10:22\n```"])
    assert (score.calls, score.missed) == (1, 1)
