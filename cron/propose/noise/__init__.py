"""Finds what changes on nearly every tick, and proposes the narrowest filters that hide it.

`finder` picks the format and runs three searches in turn: `logs` for routine log lines,
`rotation` for text that takes turns in one place, and `values` for clocks, tokens and counters.
"""

from cron.propose.noise.finder import Proposal, find_noise

__all__ = ["Proposal", "find_noise"]
