"""The words in which the ledger says why: a run's reason, and each gate's verdict."""

from enum import StrEnum, auto


class Verdict(StrEnum):
    OPEN = auto()
    CLOSED = auto()
    FORCED = auto()
    HELD = auto()
    ERROR = auto()


class Reason(StrEnum):
    """Why a run had its outcome. The values are stored, and are part of the API."""

    # silent
    WAKE_GATE = auto()
    EMPTY_OUTPUT = auto()
    SAME_KEY = auto()
    PENDING = auto()
    FIRST_RUN = auto()
    NOTHING_NEW = auto()
    NOTHING_HELD = auto()
    HEARTBEAT_QUIET = auto()
    SOURCE_EDITED = auto()
    SCREENED_OUT = auto()
    SILENT_MARKER = auto()

    # held
    BACKOFF = auto()
    BUDGET = auto()
    COOLDOWN = auto()
    OUTSIDE_HOURS = auto()
    SETTLING = auto()
    PAUSED = auto()
    NEXT_PART = auto()
    BACKLOG_FULL = auto()
    SNOOZED = auto()
    APPROVAL = auto()
    CANCELLED = auto()

    # failed
    SCRIPT_ERROR = auto()
    SCRIPT_TIMEOUT = auto()
    MONITOR_ERROR = auto()
    NO_WORKER = auto()
    MODEL_ERROR = auto()
    EMPTY_RESPONSE = auto()
    FAILURE_MARKER = auto()
    TIMEOUT = auto()
    BLOCKED_CONFIG = auto()
    INTERNAL = auto()

    # skipped
    OVERLAP = auto()
    MISSED = auto()

    # cancelled
    DROPPED = auto()
    ACTION = auto()
