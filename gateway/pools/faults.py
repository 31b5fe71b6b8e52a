"""Why a message got no reply."""

OTHER_KEY = "has another WAKEGATE_WORKER_KEY. Give it the gateway's."


class Silence(Exception):
    """No worker answered in time. It may or may not have had the message."""


class NoServer(Silence):
    """The server could not be reached, or refused. Its text is a whole explanation."""


class Misfit(Silence):
    """A worker with another key or version took the message. Its text is a whole explanation."""
