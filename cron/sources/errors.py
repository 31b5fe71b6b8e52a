from cron.errors import WakegateError


class SourceError(WakegateError):
    """A script or URL gave no answer. `may_pass`: trying again soon could work."""

    def __init__(
        self, message: str, *, timed_out: bool = False, may_pass: bool = False, printed: bytes = b""
    ) -> None:
        super().__init__(message)
        self.timed_out, self.may_pass, self.printed = timed_out, may_pass, printed
