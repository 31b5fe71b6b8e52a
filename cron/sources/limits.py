"""The size limit that every source keeps."""

from cron.definition.spec import JobSpec
from cron.support.errors import SourceError
from cron.support.units import MIB


def max_bytes(spec: JobSpec) -> int:
    return spec.monitor_max_bytes or 8 * MIB


def too_large(limit: int) -> SourceError:
    return SourceError(
        f"The source is larger than {limit:,} bytes. Raise --monitor-max-bytes, or watch less."
    )


def within_limit(body: bytes, spec: JobSpec) -> bytes:
    if len(body) > max_bytes(spec):
        raise too_large(max_bytes(spec))
    return body
