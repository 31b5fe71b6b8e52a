"""Figures, targets and the Markdown that shows them."""

import math
import statistics
import sys

MISSED = "**no**"


class Unsound(Exception):
    """The work was not done as described, so its timing would mean nothing."""


def require(condition, problem):
    if not condition:
        raise Unsound(problem)


def progress(text):
    print(f"… {text}", file=sys.stderr, flush=True)


def interleaved(contenders, repeat):
    """Each name's results. The order rotates, so that drift in the machine favours nobody."""
    names, results = list(contenders), {name: [] for name in contenders}
    for turn in range(repeat):
        first = turn % len(names)
        for name in names[first:] + names[:first]:
            results[name].append(contenders[name]())
    return results


def percentile(values, share):
    """By nearest rank, so it is a value that was seen."""
    return sorted(values)[math.ceil(len(values) * share) - 1]


def number(value):
    """Three significant digits, or all of the whole ones."""
    places = 2 - math.floor(math.log10(abs(value))) if value else 0
    return f"{value:,.{min(max(places, 0), 3)}f}"


def figure(samples, unit):
    """The median, and the range if there is one."""
    middle = f"{number(statistics.median(samples))} {unit}"
    return f"{middle} ({number(min(samples))}–{number(max(samples))})" if samples[1:] else middle


def ratio(samples, others):
    return statistics.median(samples) / statistics.median(others)


def at_least(name, value, bound, unit):
    return _target(name, value, f"at least {number(bound)}{unit}", unit, value >= bound)


def at_most(name, value, bound, unit):
    return _target(name, value, f"at most {number(bound)}{unit}", unit, value <= bound)


def _target(name, value, wanted, unit, is_met):
    return [name, f"{number(value)}{unit}", wanted, "yes" if is_met else MISSED]


def table(header, rows):
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def section(title, method, figures, targets):
    verdicts = table(["Measure", "wakegate", "Target", "Met"], targets) if targets else None
    return "\n\n".join(filter(None, [f"## {title}", method, figures, verdicts]))
