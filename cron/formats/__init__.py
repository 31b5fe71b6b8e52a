"""Readers that turn a body into the text worth comparing. Each loads its library on use."""

from cron.support.errors import WakegateError


class FilterError(WakegateError):
    """The body does not fit the filter. Never to be read as "no change"."""
