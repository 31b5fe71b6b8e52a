"""Judging edits against noise by their backtests."""

from cron.backtest.trial import Load, Trial
from cron.propose.views import Suggestion

# With as many wakes as before, an edit saves something if it sends the model less than this
# share of the characters, and this many fewer a wake.
_SHORTER, _SHORTER_BY = 0.75, 300

Tried = list[tuple[Suggestion, Trial]]


def shortlist(tried: Tried) -> tuple[Tried, Suggestion | None]:
    """Those that improve on every safe one before them, and the quietest of them that is safe."""
    kept: Tried = []
    for suggestion, trial in sorted(tried, key=lambda pair: not pair[0].is_safe):
        # A failed tick wakes nobody, which is no saving.
        is_sound = trial.after.errors <= trial.before.errors + trial.observations // 5
        to_beat = (trial.before, *(safer.after for each, safer in kept if each.is_safe))
        gains = all(_is_quieter(suggestion, trial.after, load) for load in to_beat)
        ties = trial.before.wakes > trial.after.wakes == min(load.wakes for load in to_beat)
        if is_sound and (gains or (ties and suggestion.is_asked_for)):
            kept.append((suggestion, trial))
    return kept, next((each for each, _ in reversed(kept) if each.is_safe), None)


def _is_quieter(suggestion: Suggestion, load: Load, other: Load) -> bool:
    size = other.characters + other.context * suggestion.needs_no_context
    is_shorter = load.characters < min(_SHORTER * size, size - _SHORTER_BY * load.wakes)
    return load.wakes < other.wakes or (load.wakes == other.wakes and is_shorter)
