"""Choosing a job's source."""

from cron.definition.spec import JobSpec
from cron.ports import Source
from cron.sources import command, path, script, url

SOURCES: tuple[Source, ...] = (
    script,
    url,
    command,
    path,
)


def source_of(spec: JobSpec) -> Source | None:
    return next((source for source in SOURCES if getattr(spec, source.OPTION)), None)


def identity_of(spec: JobSpec) -> tuple[object, ...]:
    """What the job's baseline belongs to."""
    source = source_of(spec)
    return (source.OPTION, *source.identity(spec)) if source else ()
