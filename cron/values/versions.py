"""Versions of software, in the order of their releases."""

import functools
import re
from typing import TYPE_CHECKING, Any

from cron.values.notation import legible

if TYPE_CHECKING:
    from packaging.version import Version

_STAGE = "alpha|beta|preview|pre|rc|dev|post"
_VERSION = re.compile(
    r"(?<![\d.])(?P<v>(?<![a-z])v\.?)?(?P<release>\d{1,18}(?:\.\d{1,18})*)(?!\d)"
    rf"(?:(?P<stage>[-._ ]?(?:{_STAGE})(?![a-z])(?:[-._ ]?\d{{1,18}})?|[ab]\d{{1,18}})"
    r"|-(?P<unstable>snapshot|nightly|canary|next|m(?=\d))[-.]?(?P<count>\d{0,18}))?",
    re.IGNORECASE,
)
# A grouped number, a date, or an IP address.
_SOMETHING_ELSE = re.compile(
    r"[1-9]\d{0,2}(\.\d{3})+|[0-3]?\d\.[01]?\d\.(19|20)\d\d|[0-3]\d\.(0\d|1[0-2])\.\d\d"
    r"|(19|20)\d\d\.[01]\d\.[0-3]\d|\d{2,3}(\.[12]?\d?\d){3}"
)
_READ = 200  # characters of a text


def version(value: Any) -> "Version | None":
    """The one in `v5.1.0-beta.2` or `Python 3.13`. The name of a build is left out."""
    return _parse(str(value)[:_READ]) if type(value) in (str, int, float) else None


def is_plainly_version(value: Any) -> bool:
    """It has a `v`, a pre-release tag, or three parts that are no number, date or address."""
    match = _find(value[:_READ]) if isinstance(value, str) else None
    return match is not None and _is_plain(match)


def _is_plain(match: re.Match[str]) -> bool:
    parts = match["release"].count(".") + 1
    if match["v"] or (parts > 1 and (match["stage"] or match["unstable"])):
        return True
    return parts > 2 and not _SOMETHING_ELSE.fullmatch(match["release"])


def _find(text: str) -> re.Match[str] | None:
    """In `log4j 2.17`, the one with a point."""
    found = _VERSION.finditer(legible(text))
    return max(found, key=lambda match: (_is_plain(match), "." in match["release"]), default=None)


@functools.lru_cache(maxsize=4096)
def _parse(text: str) -> "Version | None":
    from packaging.version import InvalidVersion, Version

    if (match := _find(text)) is None:
        return None
    stage = f".dev{match['count']}" if match["unstable"] else match["stage"] or ""
    try:
        return Version(match["release"] + stage.replace(" ", ""))
    except InvalidVersion:  # digits of another script
        return None
