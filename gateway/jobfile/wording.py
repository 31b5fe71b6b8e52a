"""Refusals in a jobs file's terms: under a job and a key, with options named by their keys."""

from cron.definition.options import as_key
from cron.support.errors import Refusal
from cron.support.notice import problem_in, worded
from cron.support.text import one_line


def job_refusal(name: str | None, key: str | None, problem: object) -> Refusal:
    """With no `key`, a refusal's own field is used."""
    key = key or (problem.field if isinstance(problem, Refusal) else None)
    table = "[defaults]" if name is None else f"Job '{one_line(name, 80)}'"
    place, problem = (f"{table}, {key}", problem_in(problem)) if key else (table, problem)
    return Refusal(f"{place}: {worded(problem, as_key)}", field=key)
